"""The option deep where CUPTI cannot work, and its plumbing with stand-ins."""

import os
import unittest

from support.harness import Case, built, has_gpu, python, rules, serious

AFTER_FIRST_RUNS = """
import os
handle, one, zero = cudnn.create("Create"), c.byref(c.c_float(1)), c.byref(c.c_float(0))
shape, x, y = cudnn.descriptor("Tensor", "SetTensor4dDescriptor", 0, 0, 1, 1, 1, 1), 1 << 44, (1 << 44) + 256
bad, slow, fault = (
    kind.in_dll(driver, name)
    for kind, name in ((c.c_uint64, "fakeBadBuffer"), (c.c_int, "fakeIsSlow"), (c.c_int, "fakeFault"))
)
def add():
    cudnn.status("AddTensor", handle, one, shape, x, zero, shape, y)
add(), add(), add()
slow.value = 1
"""


@unittest.skipIf(has_gpu(), "needs a machine with no GPU")
class WithoutCupti(Case):
    def test_it_says_what_goes_unchecked_and_carries_on(self):
        done, report = self.checked(built("no_plan"), "0", flags=["--deep"])
        self.assertEqual((done.returncode, rules(report)), (0, ["no-plan-found"]))
        (caveat,) = report["summary"]["caveats"]
        self.assertRegex(caveat, "^The option deep is off, because .* go unchecked")


@unittest.skipIf(has_gpu(), "needs a machine with no GPU")
class WithStandIns(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "libcuda.so.1").symlink_to(built("libfake_cupti.so"))

    def deep(self, source, *flags):
        return self.checked(
            *python('driver = c.CDLL("libcuda.so.1")' + source),
            flags=["--deep", *flags],
            CUDNN_LIBRARY=built("libwilling_cudnn.so"),
            LD_LIBRARY_PATH=f"{self.folder}:{os.environ.get('LD_LIBRARY_PATH', '')}",
        )

    def test_threads_that_start_together_are_all_scanned_with_nothing_loaded_under_a_lock(self):
        source = """
import threading
def work(number):
    handle, one = cudnn.create("Create"), c.byref(c.c_float(1))
    shape = cudnn.descriptor("Tensor", "SetTensor4dDescriptor", 0, 0, 1, 1, 1, 1)
    cudnn.library.cudnnScaleTensor(*map(c.c_void_p, (handle, shape, (1 << 44) + 256 * number)), one)
threads = [threading.Thread(target=work, args=[number]) for number in range(4)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
print(driver.fakeLaunches())
"""
        done, report = self.deep(source)
        self.assertEqual((done.stdout, rules(report), report["summary"]["caveats"]), ("8\n", [], []), done.stderr)

    def test_a_nan_from_a_later_run_has_its_own_line_and_is_replayed_and_saved(self):
        source = (
            AFTER_FIRST_RUNS
            + """
bad.value = y
def second():
    add()
second()
cudnn.call("DestroyTensorDescriptor", shape)
driver.fakeWait()
os.abort()
"""
        )
        done, report = self.deep(source, "--trace", "traces", "--save", "saved")
        (finding,) = serious(report)
        self.assertEqual((finding["rule"], finding["arguments"]), ("first-non-finite", ["C"]), done.stderr)
        self.assertIn("second", [frame["function"] for frame in finding["stack"]])
        self.assertIn('"end_scan"', next((self.folder / "traces").iterdir()).read_text())
        self.assertEqual(self.replayed("traces")["findings"], [finding])
        self.assertIn('"function":"cudnnAddTensor","thread"', next((self.folder / "saved").iterdir()).read_text())

    def test_the_results_of_a_later_run_are_not_lost(self):
        for name, source, expected in (
            ("at exit", "slow.value = 0; bad.value = y; add()", ["first-non-finite"]),
            (
                "before another call",
                "bad.value = y; add(); bad.value = 0; add(); driver.fakeWait()",
                ["first-non-finite"],
            ),
            ("of finite values", "add(); driver.fakeWait()", []),
        ):
            with self.subTest(name):
                done, report = self.deep(AFTER_FIRST_RUNS + source)
                self.assertEqual((rules(report), report["summary"]["caveats"]), (expected, []), done.stderr)
        (caveat,) = self.deep(AFTER_FIRST_RUNS + "add()")[1]["summary"]["caveats"]
        self.assertIn("the GPU had not finished it", caveat)

    def test_a_fault_is_put_down_to_the_call_only_if_its_scan_never_ran(self):
        for between, culprit in (("", "cudnnAddTensor"), ("driver.cuStreamSynchronize(None)", "gather")):
            with self.subTest(culprit):
                source = f"add(); driver.fakeLaunch(b'gather')\n{between}\nfault.value = 700; driver.fakeWait()"
                done, report = self.deep(AFTER_FIRST_RUNS + source, "--trace", culprit)
                (finding,) = serious(report)
                self.assertEqual((finding["rule"], finding["function"]), ("kernel-fault", culprit), done.stderr)
                self.assertEqual((finding["details"], report["summary"]["caveats"]), ([], []))
                self.assertEqual(serious(self.replayed(culprit)), [finding])
