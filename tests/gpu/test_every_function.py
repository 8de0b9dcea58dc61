"""The rules that derive from the API table, held against every function that computes and every argument of it."""

import sys

from support.api_table import exports
from support.harness import CUDNN, TESTS, Case, built, needs_gpu, serious

PROGRAM = (sys.executable, TESTS / "gpu/every_function.py")
MISTAKES = {
    "host": "host-memory-for-device",
    "device": "device-memory-for-host",
    "freed": "freed-memory",
    "short": "buffer-too-small",
    "misaligned": "misaligned-pointer",
    "blank": "descriptor-never-set",
}
# Atomic additions and algorithm searches do not repeat their results.
UNREPEATABLE = ("Find", "SpatialTfSamplerBackward", "SpatialTfGridGeneratorBackward", "MultiHeadAttnBackward")


@needs_gpu
class EveryFunction(Case):
    def test_valid_calls_are_clean_and_give_the_same_bytes(self):
        for form in (("FLOAT", "NCHW"), ("HALF", "NHWC"), ("DOUBLE", "NCHW")):
            with self.subTest(form):
                done, report = self.checked(*PROGRAM, "valid", *form)
                self.assertEqual((done.returncode, serious(report)), (0, []), done.stderr)
                self.assertEqual(report["summary"]["pointers"], report["summary"]["pointers_with_bounds"])
                results = [d.stdout.splitlines() for d in (done, self.plain(*PROGRAM, "valid", *form))]
                self.assertEqual(*([line for line in lines if not line.startswith(UNREPEATABLE)] for lines in results))

    def test_the_calls_cover_every_function_with_device_data(self):
        table = self.plain(built("print_api_table")).stdout.splitlines()
        wanted = {
            row.split("\t")[0]
            for row in table
            if row.split("\t")[1:2] == ["handle:object:0:cuDNN handle"] and ":device:" in row
        }
        made = {
            "cudnn" + line.split()[0] for line in self.plain(*PROGRAM, "valid", "FLOAT", "NCHW").stdout.splitlines()
        }
        self.assertEqual((wanted & exports(CUDNN)) - made, set())

    def test_each_mistake_is_caught_in_each_argument(self):
        for mistake, rule in MISTAKES.items():
            with self.subTest(mistake):
                done, report = self.checked(*PROGRAM, mistake, "FLOAT", "NCHW", flags=("--on-error", "skip"))
                tried = [line.split() for line in done.stdout.splitlines()]
                self.assertGreater(len(tried), 50, done.stderr[-2000:])
                self.assertEqual([line for line in tried if line[2:] != ["2000", "True"]], [])
                self.assertEqual({f["rule"] for f in serious(report)}, {rule})
                self.assertEqual(sum(f["count"] for f in serious(report)), len(tried))
                blamed = {(f["function"], f["arguments"][0]) for f in serious(report)}
                self.assertLessEqual(blamed, {(function, argument) for function, argument, *_ in tried})
