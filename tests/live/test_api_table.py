"""The API table and the exports, held against the installed headers and library."""

import os
import re

from support.api_table import exports, table
from support.cudnn_headers import Headers
from support.harness import CUDNN, PRELOAD, SANITIZER, Case

HEADERS = Headers(os.environ["CUDNN_INCLUDE_DIR"])


class ApiTable(Case):
    def test_every_export_of_cudnn_has_a_row(self):
        self.assertGreater(len(exports(CUDNN)), 200)
        self.assertEqual(exports(CUDNN) - set(table()), set())

    def test_the_preload_exports_what_it_wraps_and_nothing_else(self):
        self.assertLessEqual(set(HEADERS.functions), exports(PRELOAD))
        others = {
            "dlsym",
            "exit",
            "pthread_setcanceltype",
            "cudnncheck_declare_block",
            "__asan_default_options",
            "cudnncheck_progress",
            "cudnncheck_finding",
            "cudnncheck_acknowledge",
        }
        pytorchs = {
            name for name in exports(PRELOAD) if name.startswith(("_ZN2at", "_ZN3c10", "_ZN5torch", "_ZN8pybind11"))
        }
        self.assertEqual(exports(PRELOAD) - set(table()) - pytorchs, others)

    def test_the_preload_needs_only_glibc(self):
        if SANITIZER:
            self.skipTest("it needs the sanitizer too")
        needed = set(re.findall(r"NEEDED.*\[(\w+)", self.plain("readelf", "-d", PRELOAD).stdout))
        self.assertIn("libc", needed)
        self.assertLessEqual(needed, {"libc", "libm", "libdl", "libpthread", "ld"})

    def test_parameters_have_the_headers_names_and_types(self):
        kinds = {}
        for function, signature in HEADERS.functions.items():
            with self.subTest(function):
                self.assertEqual([p[0] for p in table()[function]], [p.name for p in signature.parameters])
                for (name, role, writes, detail), declared in zip(table()[function], signature.parameters, strict=True):
                    bare = declared.type.removesuffix("*")
                    if bare in HEADERS.enums:
                        self.assertEqual(detail, bare, name)
                    if role == "object":
                        self.assertEqual(kinds.setdefault(bare, detail), detail, name)
                    if role in ("device", "host") and declared.const:
                        self.assertEqual(writes, "0", name)
                    if role == "device" and not declared.const and name not in ("reserveSpace", "states"):
                        self.assertEqual(writes, "1", name)
        self.assertEqual(len(set(kinds.values())), len(kinds))
