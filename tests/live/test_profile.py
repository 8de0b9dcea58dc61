"""The option profile with stand-ins for the driver and cuDNN, and on traces that were recorded on a GPU."""

import json
import re
import sys
import unittest

from support.harness import RECORDINGS, Case, built, maps_fake_memory, rules, unpacked

PRELUDE = f"""
import ctypes as c, os, sys
from support.cudnn_binding import Cudnn
driver = c.CDLL({str(built("libfake_kernels.so"))!r})
os.environ["CUDNN_LIBRARY"] = {str(built("libwilling_cudnn.so"))!r}
cudnn = Cudnn()
handle, one = cudnn.create("Create"), c.byref(c.c_float(1))

def scale(batch, times):
    shape = cudnn.descriptor("Tensor", "SetTensor4dDescriptor", 0, 0, batch, 4, 5, 6)
    for _ in range(times):
        cudnn.call("ScaleTensor", handle, shape, 1 << 44, one)
"""
CONVOLUTIONS = """
from support import graph_binding as api
x, w, y = api.tensor(1, [2, 13, 8, 8]), api.tensor(2, [13, 13, 3, 3]), api.tensor(3, [2, 13, 8, 8])
plan = api.first_plan(api.Handle(handle), api.graph(api.convolution(x, w, y), handle=api.Handle(handle)))
pack = api.pack([1, 2, 3], [(1 << 44) + (place << 20) for place in range(3)])
c.c_uint.in_dll(cudnn.library, "willingMicroseconds").value = 1000
for _ in range(50):
    cudnn.call("BackendExecute", handle, plan, pack)
"""


def program(source="scale(2, 300)\nscale(3, 10)"):
    return [sys.executable, "-c", PRELUDE + source]


class Plumbing(Case):
    def profiled(self, *source, flags=()):
        return self.checked(*program(*source), flags=["--profile", "--profile-seconds", "0", *flags])

    def test_each_configuration_and_line_has_its_calls_and_times(self):
        done, report = self.profiled()
        rows = {row["shape"]: row for row in report["profile"]["configurations"]}
        often = rows["float NCHW [2, 4, 5, 6]"]
        self.assertEqual((often["calls"], often["bytes"], rows["float NCHW [3, 4, 5, 6]"]["calls"]), (300, 960, 10))
        self.assertTrue(6 < often["timed_calls"] < 100, often)
        self.assertGreater(min(often["gpu_seconds"], often["host_seconds"], often["warm_up_seconds"]), 0)
        self.assertEqual(sum(module["calls"] for module in report["profile"]["modules"]), 310)
        self.assertRegex(done.stderr, r"profile, on a fake GPU\n(.*\n)+ .*% +300 .* ScaleTensor, float NCHW \[2, 4")
        self.assertEqual(done.returncode, 0)

    def test_there_is_none_unless_it_is_asked_for(self):
        done, report = self.checked(*program(), flags=["--trace", "traces"])
        self.assertEqual((report["profile"], "GPU time" in done.stderr), (None, False))
        self.assertIn("These traces have no times", self.cudnncheck("report", "--profile", "traces").stdout)

    def test_a_trace_keeps_the_times(self):
        live = self.profiled(flags=["--trace", "traces"])[1]
        self.assertEqual(self.replayed("traces")["profile"], live["profile"])

    def test_the_timeline_has_every_call_on_the_host_and_on_the_gpu(self):
        self.profiled(flags=["--timeline", "run.json", "--trace", "traces"])
        self.cudnncheck("report", "--timeline", "replay.json", "traces")
        self.preloaded(*program(), options="timeline=bare.json")
        for name in ("run.json", "replay.json", "bare.json"):
            events = self.read_report(name)["traceEvents"]
            tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
            spans = [tracks[event["tid"]] for event in events if event["ph"] == "X" and "Scale" in event["name"]]
            self.assertEqual((spans.count("GPU"), spans.count("thread 1")), (310, 310), name)

    def test_what_was_not_timed_is_said(self):
        source = """
cudnn.call("SetStream", handle, 64)  # of which the driver cannot say that it is not being captured
scale(2, 7)
cudnn.call("SetStream", handle, 0)
c.c_bool.in_dll(driver, "fakeIsLate").value = True
scale(3, 5)
"""
        said = self.profiled(source)[0].stderr
        self.assertIn("leaves 7 calls untimed that went into a CUDA graph", said)
        self.assertIn("no GPU time for 5 calls", said)

    @unittest.skipUnless(built("libmeddling_cublas.so").exists(), "needs cuBLAS")
    def test_it_says_that_it_leaves_out_cublaslt(self):
        source = f"c.CDLL({str(built('libmeddling_cublas.so'))!r}).cublasLtMatmul(*[None] * 16)\nscale(2, 1)"
        self.assertIn("The profile leaves out cublasLtMatmul", self.profiled(source)[0].stderr)
        self.assertNotIn("The profile leaves out", self.profiled()[0].stderr)

    def test_shapes_that_never_repeat_share_a_row(self):
        rows = self.profiled("for batch in range(1, 1101): scale(batch, 1)")[1]["profile"]["configurations"]
        (rest,) = (row for row in rows if row["operation"] == "further configurations")
        self.assertEqual((len(rows), rest["calls"]), (1025, 76))

    @maps_fake_memory
    def test_it_goes_with_verify(self):
        report = self.profiled(
            "from support.fake_memory import *\nmap_fake_memory()\nscale(2, 20)", flags=["--verify"]
        )[1]
        self.assertEqual(report["summary"]["verified"]["scanned_calls"], 20)
        self.assertEqual(report["profile"]["configurations"][0]["calls"], 20)

    def test_where_nothing_can_be_measured_the_rest_is_reported(self):
        done, report = self.checked(*program("scale(2, 3000)\nscale(3, 10)"), flags=["--profile"])
        self.assertRegex(report["summary"]["caveats"][0], "^Alternatives could not be timed: .* GPU")
        self.assertEqual((done.returncode, len(report["profile"]["configurations"])), (0, 2))

    @maps_fake_memory
    def test_alternatives_are_run_in_another_process(self):
        self.profiled(CONVOLUTIONS, flags=["--trace", "traces"])
        (trace,) = (self.folder / "traces").iterdir()
        # A stand-in has the path of the cuDNN behind it.
        trace.write_text(re.sub('"library":"[^"]*"', f'"library":"{built("libwilling_cudnn.so")}"', trace.read_text()))
        (self.folder / "libcuda.so.1").symlink_to(built("libfake_kernels.so"))
        self.assertIn("is not on the library path", self.cudnncheck("report", "--profile", trace).stdout)
        (self.folder / "libcudnn.so.8").symlink_to(built("libwilling_cudnn.so"))  # as 9, it would hide the real one
        done = self.cudnncheck("report", "--profile", "--json", "report.json", trace, LD_LIBRARY_PATH=self.folder)
        self.assertRegex(done.stderr, "Timing other layouts.*\n.*Timing other engines")
        self.assertEqual((done.returncode, self.read_report()["summary"]["caveats"]), (0, []))

    def test_random_calls_draw_the_same_findings_with_it(self):
        command, flags = (sys.executable, "-m", "live.random_calls", "1"), ["--fix-seconds", "0"]
        plain, profiled = (self.checked(*command, flags=flags + more)[1] for more in ([], ["--timeline", "spans"]))
        self.assertEqual((rules(profiled), profiled["summary"]["complete"]), (rules(plain), True))
        self.assertGreater(len(profiled["profile"]["configurations"]), 5)

    def test_ranks_are_merged_and_a_slow_one_is_named(self):
        for rank, calls in enumerate((20, 20, 2000)):
            self.preloaded(*program(f"scale(2, {calls})"), options="profile:trace=traces", RANK=rank, WORLD_SIZE=3)
        report = self.replayed("traces")
        self.assertEqual([row["calls"] for row in report["profile"]["configurations"]], [2040])
        self.assertRegex(str(report["summary"]["odd_ranks"]), "Rank 2 is slow")


class Recordings(Case):
    def trace(self, name):
        return unpacked(RECORDINGS / f"profile/{name}.trace.xz", self.folder)

    def test_a_search_for_every_shape_is_found_and_printed_once_with_or_without_notes(self):
        first = self.replayed(self.trace("searching"))["findings"][0]
        self.assertEqual(first["rule"], "search-for-every-shape")
        self.assertIn("the height from 48 to 57", first["details"][0])
        self.assertIn("benchmark = False", first["fix"])
        self.assertGreater(first["gain"]["share"], 0.5)
        for flags in ((), ("--notes",)):
            self.assertEqual(self.cudnncheck("report", *flags, self.trace("searching")).stdout.count(first["rule"]), 1)

    def test_mended_programs_get_no_advice(self):
        for name in ("searching-mended", "new_lengths-mended"):
            self.assertEqual(
                [finding for finding in self.replayed(self.trace(name))["findings"] if "gain" in finding], []
            )

    def test_advice_can_be_suppressed(self):
        (self.folder / "known").write_text("[known]\nrule = search-for-every-shape\n")
        shown = self.cudnncheck("report", "--suppressions", "known", self.trace("searching"))
        self.assertEqual((shown.returncode, "benchmark = False" in shown.stdout), (0, False), shown.stderr)

    def test_calls_that_overlap_on_the_gpu_lie_on_different_tracks(self):
        trace = self.trace("new_lengths-mended")
        records = [json.loads(line) for line in trace.read_text().splitlines()]
        (*_, profile) = (record["profile"] for record in records if "profile" in record)
        profile["processes"][0]["spans"] = [[3, 0, start, 1.5] for start in (1, 0, 2, 2.25, 9)]
        trace.write_text("".join(json.dumps(record) + "\n" for record in records))
        self.cudnncheck("report", "--timeline", "timeline.json", "--profile-seconds", "0", trace)
        tracks = [event["tid"] for event in self.read_report("timeline.json")["traceEvents"] if event["ph"] == "X"]
        self.assertEqual([sorted(set(tracks)).index(track) for track in tracks], [0, 1, 0, 2, 0])

    def test_a_damaged_profile_is_refused_with_its_line(self):
        trace = self.trace("new_lengths-mended")
        records = [json.loads(line) for line in trace.read_text().splitlines()]
        line = next(number for number, record in enumerate(records, 1) if "profile" in record)
        records[line - 1]["profile"]["processes"][0]["names"] = []
        trace.write_text("".join(json.dumps(record) + "\n" for record in records))
        self.assertIn(f":{line}: a span of the timeline has no name", self.cudnncheck("report", trace).stderr)
