"""`cudnncheck compare` on recorded runs, and with stand-ins for the driver and for two installations."""

import json
import sys

from support.harness import CUDNN, RECORDINGS, Case, built, maps_fake_memory, unpacked

FAULTY, FIXED = (RECORDINGS / f"convolution.{form}.trace" for form in ("faulty", "fixed"))
WILLING, FUSSY = built("libwilling_cudnn.so"), built("libfussy_cudnn.so")
PROGRAM = f"""
import ctypes as c
from support.cudnn_binding import Cudnn
c.CDLL({str(built("libfake_driver.so"))!r})
cudnn = Cudnn()
handle, one = cudnn.create("Create"), c.byref(c.c_float(1))
for batch, layout in ((2, "TENSOR_NHWC"), (2, "TENSOR_NCHW"), (2, "TENSOR_NHWC"), (3, "TENSOR_NHWC")):
    shape = cudnn.descriptor("Tensor", "SetTensor4dDescriptor", layout, "DATA_FLOAT", batch, 4, 5, 6)
    cudnn.call("AddTensor", handle, one, shape, 1 << 44, one, shape, (1 << 44) + (1 << 22))
"""


class Comparing(Case):
    def compared(self, *words, **variables):
        """The finished command, and the kinds of difference. A regression has an exclamation mark."""
        done = self.cudnncheck("compare", "--json", "report.json", *words, **variables)
        self.assertIn(done.returncode, (0, 1, 3), done.stderr)
        return done, [one["kind"] + "!" * one["regression"] for one in self.read_report()["differences"]]


class Runs(Comparing):
    def test_a_new_error_is_a_regression_and_a_mended_one_is_not(self):
        done, kinds = self.compared(FIXED, FAULTY)
        self.assertEqual((done.returncode, kinds), (1, ["finding-added!"] * 2))
        self.assertIn("buffer-too-small in cudnnConvolutionForward (y), from main", done.stdout)
        done, kinds = self.compared(FAULTY, FIXED)
        self.assertEqual((done.returncode, kinds), (0, ["finding-removed"] * 2))

    def test_a_run_equals_itself(self):
        done, kinds = self.compared(FAULTY, FAULTY)
        self.assertEqual((done.returncode, kinds), (0, []))
        self.assertIn("only if both runs were recorded with the option profile", done.stdout)

    def test_configurations_come_and_go(self):
        old, new = (unpacked(RECORDINGS / f"profile/searching{form}.trace.xz", self.folder) for form in ("", "-mended"))
        self.assertIn("finding-removed", self.compared(old, new)[1])
        kinds = self.compared(FIXED, new)[1]
        self.assertLessEqual({"configuration-added", "configuration-removed"}, set(kinds))

    def test_times_and_engines(self):
        old = unpacked(RECORDINGS / "profile/new_lengths-mended.trace.xz", self.folder)
        records = [json.loads(line) for line in old.read_text().splitlines()]
        row = next(record for record in reversed(records) if "profile" in record)["profile"]["configurations"][0]
        row.update(gpu_seconds=row["gpu_seconds"] * 1.3, engine="engine 99")
        (self.folder / "new.trace").write_text("".join(json.dumps(record) + "\n" for record in records))
        self.assertEqual(self.compared(old, "new.trace")[1], ["slower!", "other-engine"])
        self.assertEqual(self.compared("new.trace", old)[1], ["faster", "other-engine"])
        self.assertEqual(self.compared("--tolerance", " 40% ", old, "new.trace")[1], ["other-engine"])

    def test_a_classic_convolution_with_another_algorithm(self):
        recorded = unpacked(RECORDINGS / "profile/new_lengths-mended.trace.xz", self.folder)
        for name, algorithm, seconds in (("old", "GEMM", 1), ("new", "FFT", 5)):
            records = [json.loads(line) for line in recorded.read_text().splitlines()]
            row = next(record for record in reversed(records) if "profile" in record)["profile"]["configurations"][0]
            settings = ["xDesc: float", f"algo: {algorithm}", f"workSpaceSizeInBytes: {seconds}"]
            row.update(function="cudnnConvolutionForward", settings=settings, engine=algorithm, gpu_seconds=seconds)
            (self.folder / name).write_text("".join(json.dumps(record) + "\n" for record in records))
        self.assertEqual(self.compared("old", "new")[1], ["slower!", "other-engine"])

    def test_wrong_words_are_named(self):
        for words, message in (
            ((FIXED,), "Give two recorded runs"),
            ((FIXED, FIXED, "--cudnn", CUDNN), "Give two recorded runs"),
            ((FIXED, FIXED, "--tolerance", "fast"), "--tolerance must be a number"),
            ((FIXED, "absent"), "cannot read absent"),
            ((FIXED, FAULTY, "--json", FAULTY), "is one of the traces"),
            ((FIXED, "--cudnn", ".", "--cudnn", CUDNN), ". is no libcudnn.so.9"),
            ((FIXED, "--cudnn", FAULTY, "--cudnn", CUDNN), "does not load as a cuDNN 9"),
        ):
            with self.subTest(message):
                done = self.cudnncheck("compare", *words)
                self.assertEqual(done.returncode, 2)
                self.assertIn(message, done.stderr)


class Installations(Comparing):
    def setUp(self):
        super().setUp()
        self.preloaded(sys.executable, "-c", PROGRAM, options="trace=traces", CUDNN_LIBRARY=WILLING)
        (self.folder / "libcuda.so.1").symlink_to(built("libfake_kernels.so"))

    def under(self, old, new, **variables):
        words = ("--cudnn", old, "--cudnn", new, "--tolerance", "10000", "traces")
        done, kinds = self.compared(*words, LD_LIBRARY_PATH=self.folder, **variables)
        return done.returncode, kinds

    @maps_fake_memory
    def test_each_different_configuration_runs_under_both(self):
        self.assertEqual(self.under(WILLING, FUSSY), (1, ["newly-refused!"]))
        self.assertEqual(self.read_report()["configurations"], 3)
        self.assertEqual(self.under(FUSSY, WILLING), (0, ["newly-accepted"]))

    @maps_fake_memory
    def test_a_crash_is_a_result_and_the_rest_go_on(self):
        self.assertEqual(self.under(WILLING, FUSSY, FUSSY_CUDNN="crash")[1], ["crashes!", "crashes!", "newly-refused!"])
        self.assertIn("signal 8", self.read_report()["differences"][0]["after"])

    @maps_fake_memory
    def test_each_result_is_held_against_the_reference(self):
        softmax = PROGRAM.replace('"AddTensor", handle,', '"SoftmaxForward", handle, 1, 1,')  # which computes nothing
        self.preloaded(sys.executable, "-c", softmax, options="trace=traces", CUDNN_LIBRARY=WILLING)
        self.assertEqual(self.under(WILLING, WILLING), (0, ["still-wrong"] * 3))
        self.assertIn("cudnnAddTensor is not covered", self.read_report()["remarks"][0])

    def test_the_folder_of_a_pip_package_names_its_library(self):
        home = self.folder / "site packages/nvidia/cudnn/lib"
        home.mkdir(parents=True)
        (home / "libcudnn.so.9").touch()
        for folder in (home, *home.parents[:3]):
            said = self.cudnncheck("compare", "traces", "--cudnn", folder, "--cudnn", WILLING).stderr
            self.assertIn(f"{home}/libcudnn.so.9: it does not load as a cuDNN 9", said)
