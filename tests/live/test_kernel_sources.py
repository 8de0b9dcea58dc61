"""A build without nvcc has NVRTC compile the kernels, and NVRTC accepts less."""

import ctypes as c
import os
import unittest
from pathlib import Path

from support.harness import TESTS

NVRTC = next(iter(sorted(Path(os.environ["CUDA_RUNTIME_LIBRARY"]).parent.glob("libnvrtc.so*"))), None)
KERNELS = ("reference/device/kernels.cu", "interpose/facts/scan/scan_kernel.cu", "interpose/profile/stamp_kernels.cu")


def strings(texts):
    return (c.c_char_p * len(texts))(*texts)


@unittest.skipUnless(NVRTC, "needs NVRTC")
class KernelSources(unittest.TestCase):
    def test_nvrtc_compiles_each(self):
        nvrtc = c.CDLL(NVRTC)
        for source in (TESTS.parent / name for name in KERNELS):
            with self.subTest(source.name):
                headers, program = list(source.parent.glob("*.h")), c.c_void_p()
                texts, names = strings([h.read_bytes() for h in headers]), strings([h.name.encode() for h in headers])
                nvrtc.nvrtcCreateProgram(c.byref(program), source.read_bytes(), b"kernels", len(headers), texts, names)
                status = nvrtc.nvrtcCompileProgram(program, 2, strings([b"-arch=compute_80", b"--std=c++17"]))
                size = c.c_size_t()
                nvrtc.nvrtcGetProgramLogSize(program, c.byref(size))
                log = c.create_string_buffer(size.value)
                nvrtc.nvrtcGetProgramLog(program, log)
                self.assertEqual(status, 0, log.value.decode())
