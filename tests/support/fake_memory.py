"""Makes the memory of the fake driver real, and hands it out as PyTorch would."""

import ctypes as c
import mmap

START, BYTES, MAP_FIXED_NOREPLACE = 1 << 44, 1 << 26, 0x100000


def map_fake_memory():
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_FIXED_NOREPLACE
    c.CDLL(None).mmap(c.c_void_p(START), c.c_size_t(BYTES), mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, c.c_long(0))


def report(start, size):
    """As PyTorch's CUDA allocator reports a block. A free has a negative size."""
    words = (c.c_void_p(start), c.c_int64(size), c.c_size_t(0), c.c_size_t(BYTES), c.c_uint16(1))
    c.CDLL(None)._ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE(*words)
