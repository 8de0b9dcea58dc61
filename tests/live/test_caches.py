"""The caches change no finding. tests/unit/verdict_cache_test.cpp shows the same for recordings from a GPU."""

import sys

from support.harness import Case, built, python, rules

PROGRAM = (sys.executable, "-m", "live.random_calls")


def essence(report):
    """Without what differs from process to process."""
    keys = ("rule", "function", "arguments", "count")
    counts = {key: value for key, value in report["summary"].items() if isinstance(value, int)}
    return counts, [[finding[key] for key in keys] for finding in report["findings"]]


class Caches(Case):
    def test_random_calls_draw_the_same_with_and_without_them_live_and_replayed(self):
        for seed in "1234":
            with self.subTest(seed):
                flags = ("--fix-seconds", "0")
                done, uncached = self.checked(*PROGRAM, seed, flags=flags, CUDNNCHECK_CACHE_SIZE=0)
                self.assertNotIn("Traceback", done.stderr)
                self.assertGreater(len(set(rules(uncached))), 7)
                self.assertEqual(essence(self.checked(*PROGRAM, seed, flags=flags)[1]), essence(uncached))
                for size in (5, 4096):
                    traces = f"traces{seed}-{size}"
                    live = self.checked(*PROGRAM, seed, flags=(*flags, "--trace", traces), CUDNNCHECK_CACHE_SIZE=size)
                    self.assertEqual(essence(live[1]), essence(uncached))
                    self.assertEqual(essence(self.replayed(traces)), essence(uncached))

    def test_a_repeated_call_notices_that_its_handle_is_gone(self):
        source = """
handle = cudnn.create("Create")
for turn in range(8):
    cudnn.status("SetStream", handle, None)
    if turn == 5:
        cudnn.status("Destroy", handle)
"""
        report = self.checked(*python(source), CUDNN_LIBRARY=built("libwilling_cudnn.so"))[1]
        self.assertEqual([(f["rule"], f["count"]) for f in report["findings"]], [("used-after-destroy", 2)])

    def test_threads_meet_in_a_trace_as_often_as_they_did_live(self):
        source = f"""
import threading
c.CDLL({str(built("libfake_driver.so"))!r})
handle, one = cudnn.create("Create"), c.byref(c.c_float(1))
shape = cudnn.descriptor("Tensor", "SetTensor4dDescriptor", 0, 0, 1, 1, 1, 1)
arguments = (*map(c.c_void_p, (handle, shape, 1 << 44)), one)
for _ in range(4):
    threading.Thread(target=lambda: [cudnn.library.cudnnScaleTensor(*arguments) for _ in range(4000)]).start()
"""
        live = self.checked(*python(source), flags=("--trace", "traces"), CUDNN_LIBRARY=built("libwilling_cudnn.so"))[1]
        self.assertEqual(rules(live), ["handle-shared-by-threads"])
        self.assertEqual(essence(self.replayed("traces")), essence(live))
