"""PyTorch's own blocks and tensors, with its usual allocator."""

import importlib.util
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

from support.harness import TESTS, WORKERS, Case, needs_gpu, serious

SCENARIOS = (sys.executable, TESTS / "gpu/pytorch_scenarios.py")


@needs_gpu
@unittest.skipUnless(importlib.util.find_spec("torch"), "needs torch")
class PyTorch(Case):
    def findings_of(self, name, **variables):
        done = self.preloaded(*SCENARIOS, name, options=f"json={name}.json", **variables)
        self.assertNotIn("Traceback", done.stderr, name)
        return serious(self.read_report(f"{name}.json"))

    def test_a_graph_that_cannot_run_gets_a_fix_that_works(self):
        expected = {
            "convolution_in_int32": ("no-plan-found", ".to(torch.float32)"),
            "convolution_in_int8": ("no-plan-found", ".to(torch.float32)"),
            "bias_in_double": ("no-plan-found", ".to(torch.float32)"),
            "attention_over_a_huge_batch": ("unsupported-configuration", ".split(65535, dim=0)"),
        }

        def run(name, *form):
            report = "-".join([name, *form])
            done = self.preloaded(
                sys.executable, TESTS / "gpu/pytorch_failures.py", name, *form, options=f"json={report}"
            )
            return done, serious(self.read_report(report))

        with ThreadPoolExecutor(WORKERS) as pool:
            faulty, mended = pool.map(run, expected), pool.map(lambda name: run(name, "mended"), expected)
        for (name, (rule, fix)), (failed, findings), (done, left) in zip(expected.items(), faulty, mended, strict=True):
            with self.subTest(name):
                self.assertEqual([(f["severity"], f["rule"]) for f in findings], [("error", rule)], failed.stderr)
                self.assertIn(fix, findings[0]["fix"])
                self.assertEqual((failed.returncode, done.returncode, left), (1, 0, []), done.stderr)

    def assert_each_draws_its_rule(self, names, **variables):
        with ThreadPoolExecutor(WORKERS) as pool:
            found = dict(zip(names, pool.map(lambda name: self.findings_of(name, **variables), names), strict=True))
        for name, findings in found.items():
            with self.subTest(name):
                drawn = [name.startswith(finding["rule"].replace("-", "_")) for finding in findings]
                self.assertEqual(drawn, [] if name.startswith("clean") else [True], findings)
                for finding in findings:
                    self.assertIn(name, [frame["function"] for frame in finding["stack"]])
        return found

    def test_each_scenario(self):
        found = self.assert_each_draws_its_rule(self.plain(*SCENARIOS).stdout.split())
        (backward,) = found["wrong_tensor_layout_of_a_gradient"]
        self.assertEqual((backward["layer"], backward["operation"]), ("model.0", "backward attention"))

    def test_the_backward_pass_of_a_product_names_its_layer(self):
        report = self.checked(*SCENARIOS, "overflow_in_the_backward_pass_of_a_linear_layer", flags=["--verify"])[1]
        self.assertEqual([(f["rule"], f["layer"]) for f in serious(report)], [("result-overflows", "model.1")])

    def test_with_expandable_segments(self):
        names = [
            name for name in self.plain(*SCENARIOS).stdout.split() if name.startswith(("buffer", "freed", "clean"))
        ]
        self.assert_each_draws_its_rule(names, PYTORCH_CUDA_ALLOC_CONF="expandable_segments:True")
