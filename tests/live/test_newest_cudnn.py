"""The same binary against the newest cuDNN and cudnn-frontend, in the folder that NEWEST_CUDNN_SITE names. It needs no GPU."""

import json
import os
import sys
import unittest
from pathlib import Path

from support.api_table import exports, table
from support.cudnn_headers import Headers
from support.described_gpu import driver_source
from support.harness import BUILD, CUDNN, TESTS, Case, python, rules, serious

SITE = Path(os.environ.get("NEWEST_CUDNN_SITE", "/nonexistent"))
HOME, INCLUDE = SITE / "nvidia/cudnn/lib", SITE / "nvidia/cudnn/include"
CUDA = Path(os.environ["CUDA_RUNTIME_LIBRARY"]).parent
NEWEST = {"CUDNN_INCLUDE_DIR": INCLUDE, "CUDNN_LIBRARY": HOME / "libcudnn.so.9", "LD_LIBRARY_PATH": f"{HOME}:{CUDA}"}
needs_newest = unittest.skipUnless(HOME.exists(), "needs NEWEST_CUDNN_SITE")

LOAD_PLAN = """
import json
from support.graph_binding import *
saved = open("plan.bin", "rb").read()
text = saved[saved.index(b'{"cudnnVersion"'):]
"""


@needs_newest
class Api(Case):
    def test_the_suites_that_lean_on_cudnn_pass_with_it(self):
        for suite in ("api_table", "descriptors", "graph_building", "rnn_layout", "installation"):
            with self.subTest(suite):
                done = self.plain(sys.executable, TESTS / "run_suite.py", f"live/test_{suite}.py", **NEWEST)
                self.assertEqual(done.returncode, 0, done.stderr)

    def test_the_wrappers_have_its_signatures(self):
        folders = [INCLUDE, TESTS.parent, *os.environ["CUDA_INCLUDE_DIRS"].split(":")]
        command = (os.environ["CXX"], "-std=c++20", "-w", "-fsyntax-only", *(f"-I{folder}" for folder in folders))
        done = self.plain(*command, BUILD / "calling/signature_check.cpp")
        self.assertEqual(done.returncode, 0, done.stderr)


@needs_newest
class Attention(Case):
    def build(self, variant):
        command = (os.environ["CXX"], "-shared", "-fPIC", "-x", "c", "-", "-o", "libcuda.so.1")
        self.assertEqual(self.plain(*command, given=driver_source()).returncode, 0)
        variables = NEWEST | {"PYTHONPATH": f"{TESTS}:{SITE}", "LD_LIBRARY_PATH": f"{HOME}:{CUDA}:{self.folder}"}
        program = (sys.executable, TESTS / "programs/frontend_attention.py", variant)
        return self.checked(*program, flags=["--log", "log", "--trace", variant], **variables)
