"""cuBLAS's rows against its headers, and the way in. Without a GPU it gets no further than a failed cublasCreate."""

import os
import re
import sys
import unittest
from pathlib import Path

from support.api_table import table
from support.harness import TESTS, Case, rules

FOLDERS = [Path(folder) for folder in os.environ["CUDA_INCLUDE_DIRS"].split(":")]
HEADERS = {
    f / name for f in FOLDERS for name in ("cublas_api.h", "cublasLt.h", "library_types.h") if (f / name).exists()
}
LIBRARY = os.environ["CUBLAS_LIBRARY"]


@unittest.skipUnless(len(HEADERS) >= 3 and Path(LIBRARY).exists(), "needs cuBLAS")
class Cublas(Case):
    def setUp(self):
        super().setUp()
        self.text = re.sub(
            r"/\*.*?\*/|//[^\n]*", "", "".join(header.read_text() for header in HEADERS), flags=re.DOTALL
        )

    def test_parameters_have_the_headers_names_and_kinds(self):
        rows = {name: parameters for name, parameters in table().items() if name.startswith("cublas")}
        self.assertEqual(len(rows), 21)
        for name, parameters in rows.items():
            declared = re.search(rf"CUBLASWINAPI\s+{name}\((.*?)\);", self.text, re.DOTALL)[1].split(",")
            expected = [
                (re.search(r"\w+$", d.strip())[0], bool(re.search(r"\*|(Handle|Stream|Desc|Layout)_t", d)))
                for d in declared
            ]
            self.assertEqual([(p[0], p[1] != "value") for p in parameters], expected, name)

    def test_enum_values_are_the_headers(self):
        listed = re.findall(
            r'"(CUBLAS_\w+|CUDA_\w+)", (\d+)', (TESTS.parent / "checker/api/other_enum_members.inc").read_text()
        )
        self.assertGreater(len(listed), 30)
        for name, value in listed:
            self.assertRegex(self.text, rf"\b{name}\s*=\s*{value}\b")

    def test_a_call_is_seen_and_keeps_its_status(self):
        source = f"import ctypes as c; print(c.CDLL({LIBRARY!r}).cublasSetPointerMode_v2(None, 0))"
        done, report = self.checked(sys.executable, "-c", source)
        self.assertEqual(done.stdout, self.plain(sys.executable, "-c", source).stdout)
        self.assertEqual((rules(report), report["summary"]["libraries"][0]["name"]), (["null-pointer"], "cuBLAS"))
        self.assertEqual(self.preloaded(sys.executable, "-c", source, options="on_error=skip").stdout, "7\n")
