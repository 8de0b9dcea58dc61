"""The process that searches for fixes, with stand-ins for the driver and for the refusing function."""

import os
import shutil
import sys

from support.harness import BUILD, PRELOAD, Case, built, rules, serious

PRELUDE = f"""
import ctypes as c, os, signal, sys
from support.cudnn_binding import Cudnn
c.CDLL({str(built("libfake_driver.so"))!r})
os.environ["CUDNN_LIBRARY"] = {str(built("libfussy_cudnn.so"))!r}
cudnn = Cudnn()
handle, one = cudnn.create("Create"), c.byref(c.c_float(1))

def tensor(batch, layout="TENSOR_NCHW"):
    return cudnn.descriptor("Tensor", "SetTensor4dDescriptor", layout, "DATA_FLOAT", batch, 4, 5, 6)

def refused(batch=2, *layout):
    shape = tensor(batch, *layout)
    print(cudnn.status("AddTensor", handle, one, shape, 1 << 44, one, shape, (1 << 44) + (1 << 22)), flush=True)
"""
FIX = "make aDesc and cDesc packed NHWC. Confirmed by cuDNN .* on a fake GPU"


def program(source="refused()"):
    return [sys.executable, "-c", PRELUDE + source]


class FixSearch(Case):
    def searchers(self):
        return len((self.folder / "starts").read_text().split()) - 1

    def assert_given_up(self, done, report, reason):
        self.assertEqual((done.stdout, rules(report)), ("3000\n", ["call-failed"]), done.stderr)
        self.assertRegex(report["summary"]["caveats"][0], f"^The search for a fix was given up: .*{reason}")

    def test_a_fix_is_found_once_and_the_program_notices_no_process(self):
        source = """
signal.signal(signal.SIGCHLD, lambda *_: print("SIGCHLD"))
files = os.listdir("/proc/self/fd")
refused(); refused()
print(os.listdir("/proc/self/fd") == files)
try: os.waitpid(-1, os.WNOHANG | 0x40000000)
except ChildProcessError: print("no child")
"""
        done = self.preloaded(*program(source))
        self.assertEqual(done.stdout, "3000\n3000\nTrue\nno child\n", done.stderr)
        self.assertRegex(done.stderr, FIX)
        self.assertEqual(self.searchers(), 1)

    def test_a_query_gets_a_fix_too(self):
        source = """
reduction = cudnn.descriptor("ReduceTensor", "SetReduceTensorDescriptor", 0, "DATA_FLOAT", 0, 0, 0)
cudnn.status("GetReductionIndicesSize", handle, reduction, tensor(2), tensor(1), c.byref(c.c_size_t()))
"""
        self.assertRegex(self.preloaded(*program(source), options="notes=1").stderr, FIX)

    def test_a_limit_on_a_size_is_named(self):
        done = self.preloaded(*program("refused(2500, 'TENSOR_NHWC')"))
        self.assertIn("the batch is 2500, and this cuDNN's limit here is 1000.", done.stderr)
        self.assertIn("split the batch into 3 calls, with at most 1000 in each", done.stderr)

    def test_a_crash_in_the_search_spares_the_program(self):
        self.assert_given_up(*self.checked(*program(), FUSSY_CUDNN="crash"), "cuDNN crashed")

    def test_a_search_that_hangs_is_left(self):
        done, report = self.checked(*program(), flags=["--fix-seconds", "1"], FUSSY_CUDNN="hang")
        self.assert_given_up(done, report, "took too long")

    def test_a_gpu_that_has_no_room_is_left_alone(self):
        self.assert_given_up(*self.checked(*program(), FAKE_GPU="full"), "less than 2 GiB free")
        self.assertEqual(self.searchers(), 0)

    def test_a_gpu_in_exclusive_mode(self):
        self.assert_given_up(*self.checked(*program(), FAKE_GPU="exclusive"), "does not admit a second process")

    def test_a_library_that_was_copied_alone_says_what_it_lacks(self):
        done = self.preloaded(*program(), options="json=report.json", LD_PRELOAD=shutil.copy(PRELOAD, self.folder))
        self.assert_given_up(done, self.read_report(), "libexec/cudnncheck/fix-search: No such file")

    def test_a_relative_path_and_a_change_of_folder(self):
        (self.folder / "tree").symlink_to(BUILD)
        source = "os.mkdir('other'); os.chdir('other'); os.close(0); os.environ.clear(); refused()"
        self.assertRegex(self.preloaded(*program(source), LD_PRELOAD=f"tree/lib/{PRELOAD.name}").stderr, FIX)

    def test_only_with_notes_does_one_process_serve_many_searches(self):
        for flags, searchers in (([], 3), (["--notes"], 1)):
            report = self.checked(*program("for batch in (2, 3, 4): refused(batch)"), flags=flags)[1]
            self.assertEqual(self.searchers(), searchers)
            self.assertRegex(serious(report)[0]["fix"], FIX)
            os.remove(self.folder / "starts")

    def test_a_program_that_takes_over_our_descriptor_gets_nothing_written_there(self):
        source = """
refused(2)
own = os.open("own", os.O_CREAT | os.O_RDWR)
for number in range(own + 1, 600): os.dup2(own, number)
refused(3)
for number in range(own + 1, 600): os.fstat(number)
"""
        done = self.preloaded(*program(source), options="notes=1")
        self.assertEqual(
            (done.returncode, self.searchers(), (self.folder / "own").read_text()), (0, 2, ""), done.stderr
        )
