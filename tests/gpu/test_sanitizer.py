"""Beside compute-sanitizer, which has CUPTI's place."""

import shutil

from support.harness import Case, example, needs_gpu, rules


@needs_gpu
class ComputeSanitizer(Case):
    def test_both_tools_do_their_job(self):
        if not shutil.which("compute-sanitizer"):
            self.skipTest("needs compute-sanitizer")
        done, report = self.checked("compute-sanitizer", example("input_on_host"), "faulty")
        self.assertEqual(rules(report), ["host-memory-for-device"], done.stderr)
        self.assertIn("Invalid __global__ read", done.stdout)
        done, report = self.checked("compute-sanitizer", example("convolution_5x5"), "fixed", flags=["--deep"])
        self.assertEqual((done.returncode, rules(report)), (0, []), done.stdout + done.stderr)
        self.assertIn("ERROR SUMMARY: 0 errors", done.stdout)
        self.assertIn("deep is off", report["summary"]["caveats"][0])
