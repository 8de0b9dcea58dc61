"""The search for a fix, on the GPU."""

from support.harness import Case, built, needs_gpu


@needs_gpu
class Fixes(Case):
    def fused(self, report):
        return next(f for f in report["findings"] if f["rule"] == "fused-normalization")

    def test_the_search_finds_both_changes_and_disturbs_nothing(self):
        done, report = self.checked(built("gpu_fixes"), flags=("--trace", "traces"))
        self.assertEqual(done.stdout, self.plain(built("gpu_fixes")).stdout)
        self.assertIn("1 node captured, memory untouched, CUDA error 0", done.stdout)
        finding = self.fused(report)
        self.assertRegex(finding["fix"], "NHWC, and .*SPATIAL_PERSISTENT.*: both.*Confirmed by cuDNN 9.* on NVIDIA")
        self.assertEqual(finding["count"], 3)
        self.assertEqual(self.replayed("traces")["findings"], report["findings"])

    def test_the_search_can_be_turned_off(self):
        self.assertIsNone(self.fused(self.checked(built("gpu_fixes"), flags=("--fix-seconds", "0"))[1])["confirmed"])
