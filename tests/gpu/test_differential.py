"""Random calls, valid and mutated: the checker against the real cuDNN."""

import os
import shutil

from gpu.differential import pool
from gpu.differential.verdict import Verdict
from support.harness import PRELOAD, Case, needs_gpu

DRAWS = 12000
FIRST_SEED = int(os.environ.get("DIFFERENTIAL_SEED", "0"))


@needs_gpu
class Differential(Case):
    def test_refusals_are_explained_and_fixes_work(self):
        options = f"trace={self.folder}:notes=1:fix_seconds=600"
        jobs = [[seed, []] for seed in range(FIRST_SEED, FIRST_SEED + DRAWS)]
        outcomes = pool.run(jobs, {"LD_PRELOAD": str(PRELOAD), "CUDNNCHECK_OPTIONS": options})
        if kept := os.environ.get("DIFFERENTIAL_TRACES"):
            shutil.copytree(self.folder, kept)
        verdict = Verdict(self.folder.glob("*.trace"))
        corrected = pool.run(list(verdict.fixes.items()), {})
        failed_fixes = [outcome for outcome in corrected.values() if outcome["status"] != 0 or outcome["faulted"]]

        # A call that ends its process must do so without the checker too.
        fatal = [[seed, []] for seed, outcome in outcomes.items() if outcome["faulted"]]
        survivors = [outcome for outcome in pool.run(fatal, {}).values() if not outcome["faulted"]]
        missed = [outcomes[seed] for seed, _ in fatal if seed in verdict.passed_as_sound] + verdict.crashed_unwarned

        print(f"\n{verdict}, of which {len(failed_fixes)} failed; {len(fatal)} calls crashed or faulted")
        wrong = {"survivors": survivors, "missed": missed, "false alarms": verdict.false_alarms, "fixes": failed_fixes}
        for name, found in wrong.items():
            with self.subTest(name):
                self.assertEqual(found, [])
        self.assertGreater(min(verdict.counts["accepted"], verdict.counts["refused"]), DRAWS / 4)
        self.assertGreaterEqual(verdict.share_explained, 0.98, verdict.unexplained)
