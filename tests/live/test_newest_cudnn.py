"""The same binary against the newest cuDNN and cudnn-frontend, which are in NEWEST_CUDNN_SITE. It needs no GPU."""

import os
import re
import sys
import unittest
from pathlib import Path

from support.described_gpu import driver_source
from support.harness import BUILD, CUDNN, SANITIZER, TESTS, Case, python, rules, serious
from support.installations import InstallationCase

SITE = Path(os.environ.get("NEWEST_CUDNN_SITE", "/nonexistent"))
HOME, INCLUDE = SITE / "nvidia/cudnn/lib", SITE / "nvidia/cudnn/include"
CUDA = Path(os.environ["CUDA_RUNTIME_LIBRARY"]).parent
NEWEST = {"CUDNN_INCLUDE_DIR": INCLUDE, "CUDNN_LIBRARY": HOME / "libcudnn.so.9", "LD_LIBRARY_PATH": f"{HOME}:{CUDA}"}
OLDER = f"{Path(CUDNN).parent}:{CUDA}"
needs_newest = unittest.skipUnless(HOME.exists(), "needs NEWEST_CUDNN_SITE")

LOAD_PLAN = """
import json
from support.described_gpu import H100
from support.graph_binding import Node
saved = open("plan.bin", "rb").read().decode("latin-1")
plan = json.JSONDecoder().raw_decode(saved, saved.index('{"cudnnVersion"'))[0]
print(plan["schemaVersion"])
gpu = Node("DEVICEPROP", JSON_REPRESENTATION=H100.encode()).done()
Node("EXECUTION_PLAN", DEVICEPROP=gpu, JSON_REPRESENTATION=json.dumps(plan).encode()).done()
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
    def setUp(self):
        super().setUp()
        command = (os.environ["CXX"], "-shared", "-fPIC", "-x", "c", "-", "-o", "libcuda.so.1")
        self.assertEqual(self.plain(*command, given=driver_source()).returncode, 0)
        self.variables = NEWEST | {"PYTHONPATH": f"{TESTS}:{SITE}", "LD_LIBRARY_PATH": f"{HOME}:{CUDA}:{self.folder}"}

    def build(self, variant):
        program = (sys.executable, TESTS / "programs/frontend_attention.py", variant)
        done, report = self.checked(*program, flags=["--log", f"{variant}.log", "--trace", variant], **self.variables)
        self.assertEqual((done.returncode, report["findings"]), (0, []), done.stderr)
        self.assertEqual(self.replayed(variant)["findings"], [])
        return (self.folder / f"{variant}.log").read_text()

    def test_the_parts_of_a_subgraph_are_known(self):
        for variant, parts in {
            "causal": ("the attention's statistics", "the band mask's masking value"),
            "window": ("the band mask's left bound",),
            "bias": ("uid 9, the attention's bias",),
            "causal-backward": ("dQ of the attention", "the band mask's masking value"),
        }.items():
            with self.subTest(variant):
                log = self.build(variant)
                for part in ("uid 1, Q of the attention", *parts):
                    self.assertIn(part, log)

    def test_a_saved_plan_is_read(self):
        self.build("bias")
        done, report = self.checked(*python(LOAD_PLAN), flags=["--log", "loaded.log"], **self.variables)
        self.assertEqual((done.stdout, rules(report)), ("6\n", []))
        self.assertIn("uid 9, the attention's bias", (self.folder / "loaded.log").read_text())

    def test_a_plan_that_another_version_saved(self):
        self.build("bias")
        saved = self.folder / "plan.bin"
        saved.write_bytes(re.sub(rb'"cudnnVersion":\d+', b'"cudnnVersion":92100', saved.read_bytes()))
        (finding,) = serious(self.checked(*python(LOAD_PLAN), **self.variables)[1])
        self.assertIn("refused this saved plan for attention", finding["message"])
        self.assertIn("build the plan again", finding["fix"])

    @unittest.skipIf(SANITIZER, "a sanitizer's dlopen ignores cuDNN's own search path")
    def test_engines_of_an_older_cudnn_on_the_library_path(self):
        self.build("bias")
        variables = self.variables | {"LD_LIBRARY_PATH": f"{OLDER}:{self.folder}"}
        self.assertEqual(rules(self.checked(*python(LOAD_PLAN), **variables)[1]), ["versions-mixed"])


@needs_newest
class Doctor(InstallationCase):
    def test_pips_copy_would_take_its_engines_from_the_library_path(self):
        found = self.doctor(PYTHONPATH=SITE, LD_LIBRARY_PATH=OLDER)[1]
        self.assertRegex(found["versions-mixed"]["message"], r"engines_precompiled.so.9 is .*graph.so.9 is 9\.29")
        self.assertNotIn("versions-mixed", self.doctor(PYTHONPATH=SITE, LD_LIBRARY_PATH=f"{HOME}:{OLDER}")[1])
