"""`cudnncheck compare` with the real cuDNN. OTHER_CUDNN may name the folder of another version."""

import importlib.util
import os
import sys
import unittest

from support.harness import CUDNN, TESTS, Case, needs_gpu

CLASSIC = (sys.executable, "-m", "gpu.every_function", "valid", "HALF", "NHWC")
ATTENTION = (sys.executable, TESTS / "gpu/frameworks.py", "attention")


@needs_gpu
class Compare(Case):
    def compared(self, program, old):
        self.assertEqual(self.cudnncheck("run", "--trace", "traces", "--", *program).returncode, 0)
        words = ("traces", "--cudnn", old, "--cudnn", CUDNN, "--json", "report.json", "--tolerance", "10000")
        done = self.cudnncheck("compare", *words)
        self.assertIn(done.returncode, (0, 1), done.stderr)
        return self.read_report()

    def test_every_classic_function_equals_itself(self):
        report = self.compared(CLASSIC, CUDNN)
        self.assertGreater(report["configurations"], 30)
        self.assertEqual(report["differences"], [])

    @unittest.skipUnless(
        importlib.util.find_spec("torch") and "OTHER_CUDNN" in os.environ, "needs torch and OTHER_CUDNN"
    )
    def test_attention_is_right_under_both(self):
        report = self.compared(ATTENTION, os.environ["OTHER_CUDNN"])
        self.assertGreater(report["configurations"], 5)
        self.assertNotEqual(report["before"].split()[1], report["after"].split()[1])
        self.assertEqual([one for one in report["differences"] if "wrong" in one["kind"] or "crash" in one["kind"]], [])
