"""Running programs with and without cudnncheck."""

import ctypes
import json
import lzma
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
RECORDINGS = TESTS / "data/format-1"
BUILD = Path(os.environ["CUDNNCHECK_BUILD"]).resolve()
COMMAND = BUILD / "bin/cudnncheck"
PRELOAD = BUILD / "lib/libcudnncheck.so"
CUDNN = os.environ["CUDNN_LIBRARY"]
SANITIZER = os.environ.get("SANITIZER_RUNTIME")
WITH_TSAN = "libtsan" in (SANITIZER or "")
os.environ["CUDNNCHECK_CHECK_LOCKS"] = "1"
WORKERS = 5  # on a GPU, which may be shared. Each takes up to three processes


def built(name):
    return BUILD / "tests" / name


def example(name):
    return BUILD / "libexec/cudnncheck" / name


def recording(name):
    return TESTS.parent / "examples/recordings" / f"{name}.trace"


def unpacked(trace, folder):
    if trace.suffix != ".xz":
        return trace
    (folder / trace.stem).write_bytes(lzma.decompress(trace.read_bytes()))
    return folder / trace.stem


def has_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


needs_gpu = unittest.skipUnless(has_gpu(), "needs a GPU")
maps_fake_memory = unittest.skipIf(SANITIZER, "a sanitizer reserves the addresses of the fake driver's memory")


def python(source):
    """A command that runs this text with `cudnn` bound to the real library."""
    prelude = "import ctypes as c, os\nfrom support.cudnn_binding import *\ncudnn = Cudnn()\n"
    return [sys.executable, "-c", prelude + source]


def serious(report):
    return [f for f in report["findings"] if f["severity"] != "note"]


def totals(report):
    """The summary, without what differs between two runs."""
    return report["summary"] | {"processes": None}


def rules(report):
    return [f["rule"] for f in serious(report)]


def all_rules(report):
    """With the notes, but for the one that every short program draws."""
    return [f["rule"] for f in report["findings"] if f["rule"] != "never-destroyed"]


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def plain(self, *command, given=None, **variables):
        environment = {**os.environ, "PYTHONPATH": str(TESTS), **{k: str(v) for k, v in variables.items()}}
        if SANITIZER and (command[0] in (COMMAND, sys.executable) or "LD_PRELOAD" in environment):
            # The C++ library too, or the runtime finds nothing to pass exceptions on to in a C program.
            environment |= {"LD_PRELOAD": f"{SANITIZER}:libstdc++.so.6:{environment.get('LD_PRELOAD', '')}"}
        options = {"capture_output": True, "text": True, "errors": "replace", "timeout": 280}
        return subprocess.run(command, env=environment, cwd=self.folder, check=False, input=given, **options)

    def preloaded(self, *command, options="", **variables):
        return self.plain(*command, **{"LD_PRELOAD": PRELOAD, "CUDNNCHECK_OPTIONS": options, **variables})

    def cudnncheck(self, *words, **variables):
        return self.plain(COMMAND, *words, **variables)

    def read_report(self, name="report.json"):
        return json.loads((self.folder / name).read_text())

    def checked(self, *command, flags=(), **variables):
        """The finished process and its report."""
        done = self.cudnncheck("run", "--json", "report.json", *flags, "--", *command, **variables)
        return done, self.read_report()

    def replayed(self, *traces, report="replayed.json"):
        done = self.cudnncheck("report", "--json", report, *traces)
        self.assertIn(done.returncode, (0, 1), done.stderr)
        return self.read_report(report)
