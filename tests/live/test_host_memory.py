"""Host arrays in memory that malloc has given back to the system, after cudnncheck has read arrays there."""

import unittest

from support.harness import SANITIZER, Case, python, rules

# A thread's arena grows to three heaps of 64 MiB, and then loses the last two.
SOURCE = """
import threading
libc = c.CDLL(None)
libc.malloc.restype = c.c_void_p
def describe(dims):
    cudnn.library.cudnnSetTensorNdDescriptor(tensor, 0, 4, c.c_void_p(dims), (c.c_int * 4)(1, 1, 1, 1))
def work():
    blocks = (c.c_void_p * 1600)()
    for hole in [libc.malloc(50_000) for _ in range(20)][::2]:  # for small blocks, which would keep a heap alive
        libc.free(c.c_void_p(hole))
    for place in range(1600):
        blocks[place] = libc.malloc(100_000)
        c.memmove(blocks[place], (c.c_int * 4)(1, 1, 1, 1), 16)
        describe(blocks[place])
    for block in blocks:
        describe(block)
    for block in reversed(blocks):
        libc.free(c.c_void_p(block))
    gone = blocks[{place}]
    assert libc.msync(c.c_void_p(gone & ~4095), 1, 1) != 0, "it is still mapped"
    describe(gone)
tensor = c.c_void_p(cudnn.create("CreateTensorDescriptor"))
threading.Thread(target=work).start()
"""


@unittest.skipIf(SANITIZER, "a sanitizer has its own malloc")
class HostMemory(Case):
    def test_an_array_in_a_heap_that_is_gone_is_reported(self):
        for place in (1000, 1599):
            with self.subTest(place):
                done, report = self.checked(*python(SOURCE.format(place=place)), flags=("--on-error", "skip"))
                self.assertEqual(rules(report), ["invalid-pointer"], done.stderr)
                self.assertEqual((done.returncode, report["findings"][0]["count"]), (1, 1))
