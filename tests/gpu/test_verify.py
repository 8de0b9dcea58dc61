"""The option verify against the real cuDNN and cuBLAS."""

import importlib.util
import json
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

from computations.expectations import Expectations
from computations.saved_data import SavedData
from support.extraction import ExtractionCase
from support.harness import WORKERS, needs_gpu, serious

# Fewer where cuDNN compiles a kernel for each.
VALID_CALLS = {
    "attention": 400,
    "fusion": 150,
    "layer_norm": 80,
    "pytorch_attention": 25,
    "pytorch_layers": 150,
    "graph_convolution": 1600,
    "convolution": 2400,
    "batch_norm": 1400,
    "gemm": 1200,
    "lt_matmul": 1200,
    "softmax": 800,
    "ctc": 500,
    "rnn": 400,
    "pooling": 400,
    "activation": 400,
}
PROCESSES = 3 * WORKERS


@needs_gpu
@unittest.skipUnless(importlib.util.find_spec("torch"), "needs torch")
class OnTheGpu(Expectations, SavedData, ExtractionCase):
    python = sys.executable

    def test_valid_calls_draw_no_false_alarm(self):
        with ThreadPoolExecutor(PROCESSES) as pool:
            results = list(pool.map(lambda family: self.trials(family, "none", VALID_CALLS[family]), VALID_CALLS))
        for family, ((line,), covered) in zip(VALID_CALLS, results, strict=True):
            print(
                family,
                len(line["passed"]),
                "seeds,",
                covered["recomputed_calls"],
                f"recomputed, closest {covered['closest']:.2f}",
            )
            with self.subTest(family):
                self.assertEqual(line["reported"], {})
        self.assertGreaterEqual(
            sum(min(len(lines[0]["passed"]), covered["recomputed_calls"]) for lines, covered in results), 10_000
        )

    def test_spoiled_results_are_caught(self):
        families = [family for family in VALID_CALLS if not family.startswith("pytorch")]
        with ThreadPoolExecutor(PROCESSES) as pool:
            results = list(
                pool.map(lambda family: self.trials(family, "scattered,tile,stale_row,wrong_head", 25)[0], families)
            )
        for family, lines in zip(families, results, strict=True):
            caught = sum(len(line["reported"]) for line in lines)
            print(family, caught, "of 100 caught")
            with self.subTest(family):
                self.assertGreaterEqual(caught, 99, [line["passed"] for line in lines])

    def test_two_scans_in_one_launch_find_what_each_would(self):
        (finding,) = serious(self.scenario("overflow_in_the_first_of_two_gradients"))
        self.assertEqual(finding["rule"], "result-overflows")
        self.assertRegex(" ".join([finding["message"], *finding["details"]]), r"true value is [\d.]+e\+50.*run 50 of")

    def test_the_inexact_engines_are_in_the_table_and_within_the_tolerance(self):
        done, report = self.checked(self.python, "-m", "computations.inexact_engines", flags=["--verify-all"])
        defects = " ".join(f["message"] for f in report["findings"] if f["rule"] == "known-defect")
        if "engine 17" not in defects and "RefusedError" in done.stderr:
            self.skipTest("this GPU has other engines")
        lines = [json.loads(line) for line in done.stdout.splitlines()]
        self.assertEqual((len(lines), serious(report)), (2, []), done.stderr)
        for line in lines:
            print(line)
            self.assertIn(f"engine {line['engine']}", defects)
            self.assertEqual(line["notes"], "numerical notes []")
            self.assertGreater(line["error"], 10 * line["sound_error"])

    def test_a_fault_that_does_not_come_again_names_the_gpu(self):
        self.assert_says(
            "last_image_spoiled_once", "wrong-result", r"a race or a fault of the hardware. It ran on GPU 0 \("
        )

    def test_a_defect_of_one_engine_names_another(self):
        self.assert_says("idle_engine", "wrong-result", "a defect of cuDNN", r"It is right with engine \d+")

    def test_a_defect_of_one_algorithm_names_another(self):
        self.assert_says("idle_algorithm", "wrong-result", "a defect of cuDNN", "use CUDNN_CONVOLUTION_FWD_ALGO_")
