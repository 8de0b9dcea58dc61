"""The search for a fix, on the GPU."""

from gpu.differential import pool
from support.harness import PRELOAD, Case, built, needs_gpu, python

CRASHES_NEARBY = 901089  # cuDNN 9.19 refuses this draw, and divides by zero on a configuration near it
BESIDE_A_THREAD = """
import threading
driver, handle, statuses, done = Driver(), cudnn.create("Create"), set(), threading.Event()
def synchronise():
    library = Driver().library
    while not done.wait(1e-4):
        statuses.add(library.cuCtxSynchronize())
def tensor(kind):
    return cudnn.descriptor("Tensor", "SetTensor4dDescriptor", "TENSOR_NCHW", kind, 2, 4, 5, 6), driver.allocate(960)
one, x, y = c.byref(c.c_float(1)), tensor("DATA_HALF"), tensor("DATA_FLOAT")
thread = threading.Thread(target=synchronise)
thread.start()
refused = cudnn.status("SoftmaxForward", handle, "SOFTMAX_ACCURATE", "SOFTMAX_MODE_CHANNEL", one, *x, one, *y)
done.set()
thread.join()
print(refused != 0, statuses)
"""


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

    def test_another_thread_may_synchronise_the_device_meanwhile(self):
        done, report = self.checked(*python(BESIDE_A_THREAD))
        self.assertEqual(done.stdout, "True {0}\n", done.stderr)
        self.assertIsNotNone(report["findings"][0]["confirmed"])

    def test_a_crash_of_cudnn_in_the_search_spares_the_program(self):
        jobs = [[CRASHES_NEARBY, []]]
        self.assertEqual(pool.run(jobs, {"LD_PRELOAD": str(PRELOAD)}), pool.run(jobs, {}))
