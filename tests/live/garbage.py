"""Calls every function of cuDNN with seeded garbage.

garbage.py FIRST COUNT  prints the seeds whose calls return, each tried in a process of its own.
garbage.py              makes the calls of the seeds on its input, and prints what each returns.
garbage.py gpu          the same with a real handle and device memory. It ends once the context is ruined.

FAKE_DRIVER names a library that stands in for the driver, so that the checker looks at device pointers without a GPU.
"""

import ctypes as c
import mmap
import os
import random
import signal
import sys

from support.cudnn_binding import VALUE_TYPES, Cudnn, Driver

PAGE = mmap.PAGESIZE
NUMBERS = (0, 1, 1, 2, 3, 4, 4, 8, 9, -1, 77, 2**31 - 1, -(2**31), 2**32, 2**62, 2**63 - 1)
cudnn = Cudnn()
# A callback with a wild address would crash only in a later call.
FUNCTIONS = sorted(n[5:] for n in cudnn.headers.functions if hasattr(cudnn.library, n) and n != "cudnnSetCallback")
HANDLE = DEVICE_MEMORY = None
if "FAKE_DRIVER" in os.environ:
    c.CDLL(os.environ["FAKE_DRIVER"])
    DEVICE_MEMORY = 1 << 44
if sys.argv[1:] == ["gpu"]:
    driver = Driver()
    HANDLE, DEVICE_MEMORY = cudnn.create("Create"), driver.allocate(1 << 26)
    FUNCTIONS = [n for n in FUNCTIONS if n != "Destroy" and any(p.type == "cudnnHandle_t" for p in cudnn.parameters(n))]
CREATORS = [
    name
    for name in (n[5:] for n in cudnn.headers.functions)
    if name.startswith("Create") and name.endswith("Descriptor")
]


def guarded_page():
    """Its address. The pages on both sides cannot be read."""
    libc = c.CDLL(None)
    libc.mmap.restype = c.c_void_p
    start = libc.mmap(None, c.c_size_t(3 * PAGE), 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, c.c_long(0)) + PAGE
    libc.mprotect(c.c_void_p(start), c.c_size_t(PAGE), mmap.PROT_READ | mmap.PROT_WRITE)
    return start


def descriptor(kind, draw):
    if kind == "Backend":
        made = c.c_void_p()
        cudnn.status("BackendCreateDescriptor", draw.choice((1, 5, 10, 15, 16, 16, 17, 17)), c.byref(made))
        return made.value
    made = cudnn.create(f"Create{kind}Descriptor" if f"Create{kind}Descriptor" in CREATORS else draw.choice(CREATORS))
    size = draw.choice((1, 2, 215, 2**31 - 1))
    if kind in ("Tensor", "Filter") and draw.random() < 0.8:
        cudnn.status(f"Set{kind}4dDescriptor", made, 0, 0, size, size, size, size)
    if kind == "Convolution" and draw.random() < 0.8:
        cudnn.status("SetConvolution2dDescriptor", made, size, 0, 1, size, size, 1, 1, 0)
    return made


def argument(parameter, draw):
    if parameter.type.endswith("Descriptor_t") and draw.random() < 0.85:
        return c.c_void_p(descriptor(parameter.type[5:].removesuffix("Descriptor_t"), draw))
    if parameter.type == "cudnnHandle_t" and draw.random() < 0.9:
        return c.c_void_p(HANDLE)
    is_data = parameter.type == "void*" and not parameter.name.startswith(("alpha", "beta", "arrayOf"))
    if DEVICE_MEMORY and is_data and draw.random() < 0.9:
        return c.c_void_p(DEVICE_MEMORY + (draw.randrange(8) << 22))
    if parameter.type == "cudnnBackendAttributeName_t":
        return draw.choice((103, 405, 801, 902, 903, 906, 1000, 1001, 1003, 1011, 77777))
    if parameter.type == "cudnnBackendAttributeType_t":
        return draw.choice((0, 3, 3, 4, 6, 6, 15, 24, 26, -1))
    if not parameter.type.endswith(("*", "Descriptor_t", "Handle_t", "Stream_t", "Pack_t", "Plan_t", "Graph_t")):
        is_real = parameter.type in ("float", "double")
        return VALUE_TYPES.get(parameter.type, c.c_int)(
            draw.choice((0, 1, -1e308, float("nan")) if is_real else NUMBERS)
        )
    page = guarded_page()
    (c.c_int32 * (PAGE // 4)).from_address(page)[:] = [draw.choice((0, 1, 2, -1, 2**31 - 1))] * (PAGE // 4)
    return c.c_void_p(draw.choice((*[page] * 6, 0, 16, page - 8, page + PAGE - 4, page + PAGE - 1, 2**63, 2**64 - 1)))


def call(seed):
    draw = random.Random(seed)
    name = (
        FUNCTIONS[seed % len(FUNCTIONS)]
        if seed % 4 or HANDLE
        else draw.choice(("BackendSetAttribute", "SetTensorNdDescriptor"))
    )
    status = cudnn.status(name, *(argument(parameter, draw) for parameter in cudnn.parameters(name)))
    return name, 0 if "ErrorString" in name else status


def returns(seed):
    if os.fork() == 0:
        signal.alarm(2)
        call(seed)
        os._exit(0)
    return os.wait()[1] == 0


if len(sys.argv) > 2:
    for creator in CREATORS:  # so that each child finds the libraries loaded
        cudnn.create(creator)
    first, count = map(int, sys.argv[1:])
    print(*filter(returns, range(first, first + count)))
else:
    for word in sys.stdin.read().split():
        signal.alarm(10 if HANDLE else 0)
        outcome = call(int(word))
        if HANDLE:
            driver.synchronize()
        print(word, *outcome, flush=True)
