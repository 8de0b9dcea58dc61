"""The option verify with its kernels on the CPU, where PyTorch computes the results in double."""

import unittest

from computations.expectations import Expectations
from computations.saved_data import SavedData
from support.extraction import ExtractionCase
from support.harness import built, has_gpu, serious
from support.pythons import pythons_with


@unittest.skipIf(has_gpu(), "tests/gpu/test_verify.py has the same on a GPU")
@unittest.skipUnless(built("libmeddling_cublas.so").exists(), "needs cuBLAS")
class OnTheCpu(Expectations, SavedData, ExtractionCase):
    @classmethod
    def setUpClass(cls):
        cls.python = pythons_with("torch")[-1]

    def test_the_reference_agrees_with_pytorch_in_double(self):
        lines, covered = self.trials("all", "none", 12)
        self.assertEqual([line["reported"] for line in lines], [{}] * 13)
        self.assertEqual(covered["recomputed_calls"], 13 * 12)

    def test_it_agrees_on_every_recorded_graph_of_attention(self):
        (line,), _ = self.trials("attention", "none", 40)
        self.assertEqual(line["reported"], {})

    def test_paged_attention_with_a_sink(self):
        (valid, spoiled), covered = self.trials("paged_attention", "none,wrong_head", 8)
        report = self.checked(
            self.python, "-m", "computations.trials", "paged_attention", "none", "2", flags=["--verify"]
        )[1]
        self.assertEqual(serious(report), [])
        self.assertEqual((valid["reported"], spoiled["passed"], covered["recomputed_calls"]), ({}, [], 16))

    def test_a_small_gradient_of_the_bias_may_be_rounded_after_it_is_scaled(self):
        (valid, spoiled), covered = self.trials("bias_gradient", "none,wrong_head", 4)
        self.assertEqual((valid["reported"], spoiled["passed"], covered["recomputed_calls"]), ({}, [], 8))

    def test_spoiled_results_are_caught(self):
        lines, _ = self.trials("all", "scattered,tile,stale_row,wrong_head", 2)
        self.assertEqual([line["passed"] for line in lines], [[]] * 52)

    def test_a_wrong_result_says_where_it_lies(self):
        self.assert_says(
            "last_image_spoiled_once", "wrong-result", r"samples are wrong, at \[\d+, 0 to", "A second run gave"
        )

    def test_a_saved_finding_is_read_again(self):
        found = serious(self.scenario("nan_in_a_batch", "--save", "saved"))
        self.assertEqual([finding["message"] for finding in serious(self.replayed("saved"))], [found[0]["message"]])

    def test_a_scan_that_waits_for_the_next_call_sees_what_its_own_call_left(self):
        for event in ("call", "return", "free", "overwrite"):
            with self.subTest(event):
                done, report = self.checked(self.python, "-m", "computations.paired_scans", event, flags=["--verify"])
                self.assertNotIn("Traceback", done.stderr)
                (finding,) = serious(report)
                self.assertRegex(" ".join([finding["message"], *finding["details"]]), "true value is 80000.*run 50 of")
                self.assertEqual(report["summary"]["verified"]["scanned_calls"], 61 if event == "return" else 122)
                self.assertEqual(int(done.stdout) > 30, event == "call")

    def test_the_exit_takes_the_results_that_have_come_and_counts_the_rest(self):
        report = self.scenario("results_that_come_late")
        self.assertEqual([finding["rule"] for finding in serious(report)], ["non-finite-input"])
        self.assertEqual(report["summary"]["verified"]["unscanned_calls"], {"the GPU had not finished it": 1})

    def test_nans_that_may_not_be_read_leave_their_samples_unjudged(self):
        report = self.scenario("nans_that_are_scaled_by_zero")
        self.assertEqual(serious(report), [])
        self.assertRegex(str(report["summary"]["verified"]["other_configurations"]), "no sample could be judged")

    def test_a_full_gpu_is_left_alone(self):
        report = self.scenario("nan_in_a_batch", FAKE_GPU="full")
        self.assertEqual(serious(report), [])
        self.assertEqual(report["summary"]["verified"]["unscanned_calls"], {"the GPU had less than 512 MiB free": 600})
