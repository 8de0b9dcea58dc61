"""The option deep, with the real driver and CUPTI."""

import sys
from concurrent.futures import ThreadPoolExecutor

from gpu.deep_scenarios import SCENARIOS
from support.harness import WORKERS, Case, needs_gpu, rules

PROGRAM = (sys.executable, "-m", "gpu.deep_scenarios")


@needs_gpu
class DeepScenarios(Case):
    def run_scenario(self, name):
        stem = name.replace("/", ".")
        return stem, self.cudnncheck("run", "--deep", "--json", f"{stem}.json", "--trace", stem, *PROGRAM, name)

    def test_each_draws_its_rule_and_its_trace_the_same(self):
        with ThreadPoolExecutor(WORKERS) as pool:
            for stem, done in pool.map(self.run_scenario, SCENARIOS):
                with self.subTest(stem):
                    rule, report = stem.split(".")[0], self.read_report(f"{stem}.json")
                    self.assertEqual(rules(report), [] if rule == "clean" else [rule], done.stderr)
                    self.assertEqual(self.replayed(stem)["findings"], report["findings"])
                    if stem.endswith("later"):
                        self.assertIn('"begin_scan"', next((self.folder / stem).iterdir()).read_text())
                    if rule == "kernel-fault":
                        self.assertIn("store", report["findings"][0]["function"])
                    if rule == "clean":
                        self.assertEqual((done.stdout, report["summary"]["caveats"]), ("0\n", []), done.stderr)

    def test_the_default_mode_says_that_the_context_was_already_broken(self):
        done, report = self.checked(*PROGRAM, "kernel-fault/far-index")
        self.assertEqual(rules(report), ["context-broken"], done.stderr)
        self.assertIn("--deep", done.stderr)
