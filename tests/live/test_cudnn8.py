"""The same binary against the real cuDNN 8, which CUDNN8_ROOT names. Only what needs no GPU."""

import json
import os
import re
import sys
import unittest
from pathlib import Path

from live.test_descriptors import REFUSED
from live.test_graph_building import PRELUDE
from support.api_table import exports, table
from support.cudnn_headers import Headers
from support.harness import BUILD, CUDNN, PRELOAD, SANITIZER, TESTS, Case, built, python, rules, serious

ROOT = Path(os.environ.get("CUDNN8_ROOT", "/nonexistent"))
LIBRARY = ROOT / "lib/libcudnn.so.8"
WITH_8 = {"CUDNN_INCLUDE_DIR": ROOT / "include", "CUDNN_LIBRARY": LIBRARY}
if SANITIZER:  # whose dlopen ignores cuDNN's own search path
    os.environ["LD_LIBRARY_PATH"] = f"{ROOT / 'lib'}:{os.environ.get('LD_LIBRARY_PATH', '/nonexistent')}"

OLD_RNN = """
rnn = cudnn.create("CreateRNNDescriptor")
handle = c.create_string_buffer(4096)  # these functions only test it for NULL
dropout = cudnn.create("CreateDropoutDescriptor")
def describe():
    cudnn.call("SetRNNDescriptor_v6", handle, rnn, 16, 2, dropout, 0, "BIDIRECTIONAL", "LSTM", 0, "DATA_FLOAT")
x = cudnn.descriptor("Tensor", "SetTensorNdDescriptor", "DATA_FLOAT", 3, [4, 8, 1], [8, 1, 1])
def size():
    answer = c.c_size_t()
    cudnn.call("GetRNNParamsSize", handle, rnn, x, c.byref(answer), "DATA_FLOAT")
    print(answer.value)
describe()
"""

SIZES = """
size()
cudnn.call("SetRNNBiasMode", rnn, "RNN_NO_BIAS")
size()
describe()
cudnn.call("SetRNNProjectionLayers", handle, rnn, 4, 0)
size()
"""

STEPS = """
def workspace(batches):
    steps = [cudnn.descriptor("Tensor", "SetTensorNdDescriptor", 0, 3, [b, 8, 1], [8, 1, 1]) for b in batches]
    array = (c.c_void_p * len(steps))(*steps)
    print(cudnn.status("GetRNNWorkspaceSize", handle, rnn, len(steps), array, c.byref(c.c_size_t())))
workspace([4, 4, 1])
workspace([1, 4, 4])
"""

OFFSETS = """
import itertools, json
found, piece = [], cudnn.create("CreateFilterDescriptor")
for cell, bias, both_ways, projection, skips in itertools.product(range(4), range(4), (0, 1), (8, 3), (0, 1)):
    if projection < 8 and cell != 2:
        continue
    cudnn.call("SetRNNDescriptor_v6", handle, rnn, 8, 3, dropout, skips, both_ways, cell, 0, 0)
    cudnn.call("SetRNNBiasMode", rnn, bias)
    cudnn.call("SetRNNProjectionLayers", handle, rnn, projection, 0)
    w = cudnn.descriptor("Filter", "SetFilterNdDescriptor", 0, 0, 3, [1 << 20, 1, 1])
    found.append([])
    for layer, index, kind in itertools.product(range(3 + 3 * both_ways), range(9), ("Matrix", "Bias")):
        at = c.c_void_p()
        cudnn.status(f"GetRNNLinLayer{kind}Params", handle, rnn, layer, x, w, 1 << 32, index, piece, c.byref(at))
        found[-1] += [[layer, index, at.value - (1 << 32)]] if at.value else []
print(json.dumps([sorted(pieces) for pieces in found]))
"""


@unittest.skipUnless(LIBRARY.exists(), "needs CUDNN8_ROOT")
class Cudnn8(Case):
    def compile(self, *arguments):
        folders = [ROOT / "include", TESTS.parent, *os.environ["CUDA_INCLUDE_DIRS"].split(":")]
        done = self.plain(
            os.environ["CXX"], "-std=c++20", "-w", "-g", *(f"-I{folder}" for folder in folders), *arguments
        )
        self.assertEqual(done.returncode, 0, done.stderr)

    def plugin(self):
        self.compile(
            "-shared", "-fPIC", TESTS / "programs/plugin.cpp", LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}", "-o", "p8.so"
        )
        return self.folder / "p8.so"

    def test_every_function_has_a_row_with_the_headers_signature(self):
        headers = Headers(ROOT / "include")
        self.assertEqual(exports(LIBRARY) - set(table()), set())
        self.assertLessEqual(set(headers.functions), exports(PRELOAD))
        self.assertEqual(len(exports(LIBRARY) - exports(CUDNN)), 55)
        for function, signature in headers.functions.items():
            if function not in exports(CUDNN):
                self.assertEqual([p[0] for p in table()[function]], [p.name for p in signature.parameters])
        self.compile("-fsyntax-only", BUILD / "calling/signature_check.cpp")

    def test_its_statuses_are_known_by_name(self):
        listed = re.findall(
            r'of cuDNN 8", "(\w+)", (\d+)', (TESTS.parent / "checker/api/other_enum_members.inc").read_text()
        )
        self.assertEqual({name: int(value) for name, value in listed}, Headers(ROOT / "include").enums["cudnnStatus_t"])

    def test_linked_and_by_dlsym(self):
        for way, library in (("plugin", self.plugin()), ("dlsym", LIBRARY)):
            with self.subTest(way):
                done, report = self.checked(built("loader"), way, library)
                self.assertEqual(done.stdout, self.plain(built("loader"), way, library).stdout)
                self.assertIn("status 3\n", done.stdout)
                self.assertEqual(rules(report), ["invalid-value"])
                self.assertIn("cuDNN returned CUDNN_STATUS_BAD_PARAM.", report["findings"][0]["details"])
                self.assertEqual([library["version"] // 1000 for library in report["summary"]["libraries"]], [8])

    def test_a_skipped_call_gets_its_status_number(self):
        source = "print(cudnn.status('SetTensor4dDescriptor', None, 0, 0, 1, 1, 1, 1))"
        self.assertEqual(self.preloaded(*python(source), options="on_error=skip", **WITH_8).stdout, "3\n")

    def test_dlsym_finds_only_what_each_version_has(self):
        for library in (LIBRARY, CUDNN):
            command = (built("loader"), "look-up", library, "cudnnGetLastErrorString", "cudnnRNNForwardTraining")
            self.assertEqual(self.preloaded(*command).stdout, self.plain(*command).stdout)

    def test_8_and_9_in_one_process_each_get_their_own_calls(self):
        paths = [str(self.plugin()), str(built("libplugin.so"))]
        for order in (paths, paths[::-1]):
            for scope in ("RTLD_LOCAL", "RTLD_GLOBAL"):
                source = f"import ctypes as c\nplugins = [c.CDLL(path, c.{scope}) for path in {order}]\n"
                source += "print([(p.describeEmptyBatch(), p.cudnnGetVersion() // 1000) for p in plugins * 2])"
                command = (python("")[0], "-c", source)
                done = self.preloaded(*command)
                self.assertEqual((done.returncode, done.stdout), (0, self.plain(*command).stdout), done.stderr)
                self.assertRegex(done.stdout, r"\(3, 8\).*\(2000, 9\d\)")

    def test_a_refused_value_is_named(self):
        for kind, setter, values, guilty in REFUSED:
            source = f"print(cudnn.status('{setter}', cudnn.create('Create{kind}Descriptor'), {values}))"
            if setter.endswith("_v9"):
                continue
            with self.subTest(source):
                done, report = self.checked(*python(source), **WITH_8)
                expected = [] if done.stdout == "0\n" else [("invalid-value", guilty)]
                self.assertEqual([(f["rule"], f["arguments"][0]) for f in serious(report)], expected)

    def test_the_graph_api(self):
        source = PRELUDE + "conv(); T(1, BYTE_ALIGNMENT=None); conv(y=[4, 32, 9, 9]); T(1).set(UNIQUE_ID=2)"
        report = self.checked(sys.executable, "-c", source, CUDNN_LIBRARY=LIBRARY)[1]  # 9's headers number it alike
        self.assertEqual(report["summary"]["libraries"][0]["version"] // 1000, 8)
        self.assertEqual(rules(report), ["attribute-missing", "attribute-inconsistent", "changed-after-finalize"])

    def test_the_older_rnn_descriptor_gives_the_sizes_of_the_map(self):
        done, report = self.checked(*python(OLD_RNN + SIZES), flags=("--log", "log"), **WITH_8)
        self.assertEqual(rules(report), [], done.stderr)
        self.assertEqual([m["bytes"] for m in report["rnn_weights"]], [int(size) for size in done.stdout.split()])
        self.assertEqual(len(report["rnn_weights"]), 3)
        self.assertIn("to which cudnnSetRNNDescriptor_v6 returns", (self.folder / "log").read_text())

    def test_the_map_has_its_offsets(self):
        done, report = self.checked(*python(OLD_RNN + OFFSETS), **WITH_8)
        ours = [
            sorted([p["pseudo_layer"], p["lin_layer_id"], p["offset"]] for p in m["pieces"])
            for m in report["rnn_weights"]
        ]
        self.assertEqual(len(ours), 80)
        self.assertEqual(ours, json.loads(done.stdout))

    def test_descriptors_for_each_step_are_read_and_traced(self):
        done, report = self.checked(*python(OLD_RNN + STEPS), flags=("--log", "log", "--trace", "traces"), **WITH_8)
        self.assertEqual(done.stdout, "0\n3\n", done.stderr)
        self.assertIn("3 steps, batch 4, vector 8, lengths [3, 2, 2, 2]", (self.folder / "log").read_text())
        self.assertEqual([f["message"][:26] for f in serious(report)], ["xDesc[1] has a larger batc"])
        self.assertEqual(self.replayed("traces")["findings"], report["findings"])
