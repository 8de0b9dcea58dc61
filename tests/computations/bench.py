"""Where the calls of this folder run. On a GPU, cuDNN and cuBLAS compute them. Without one, PyTorch does in double,
into the memory of a fake driver that runs the reference on the CPU.
"""

import ctypes as c
import math
import os
import random
from collections.abc import Callable
from typing import NamedTuple

import torch

from support.fake_memory import BYTES, START, map_fake_memory
from support.harness import built

ON_GPU = torch.cuda.is_available()
NAMES = {
    torch.float: "FLOAT",
    torch.half: "HALF",
    torch.bfloat16: "BFLOAT16",
    torch.double: "DOUBLE",
    torch.int: "INT32",
    torch.long: "INT64",
}

torch.set_num_threads(1)
if ON_GPU:
    torch.backends.cudnn.version()  # its own cuDNN, and no other
    memory = torch.zeros(16 * BYTES, dtype=torch.uint8, device="cuda")
else:
    driver = c.CDLL(built("libfake_kernels.so"))
    map_fake_memory()
    memory = torch.frombuffer((c.c_char * BYTES).from_address(START), dtype=torch.uint8)
BASE = memory.data_ptr() if ON_GPU else START
os.environ["CUDNN_LIBRARY"] = str(built("libmeddling_cudnn.so" if ON_GPU else "libmeddling_stand_in.so"))

from support.graph_binding import Handle, cudnn  # noqa: E402

pending_work = []
after_work = c.CFUNCTYPE(None)(lambda: pending_work.pop()() if pending_work else None)


def meddle_with(library):
    c.c_bool.in_dll(library, "forwards").value = ON_GPU
    c.c_void_p.in_dll(library, "afterWork").value = c.cast(after_work, c.c_void_p).value
    return library


meddle_with(cudnn.library)
handle = Handle(cudnn.create("Create"))


class RefusedError(Exception):
    """The library cannot do what was drawn."""


class Computation(NamedTuple):
    call: Callable  # returns the status
    outputs: list
    results: Callable  # in double, from the inputs as they are before the call

    def run(self, meddle=lambda: None):
        def work():
            if not ON_GPU:
                for output, result in zip(self.outputs, self.results(), strict=True):
                    output.copy_(result.detach().reshape(output.shape))
            meddle()

        pending_work[:] = [work]
        if self.call() != 0:
            raise RefusedError


def at(tensor):
    """Not by data_ptr, so that the calls are those of any program."""
    return BASE + tensor.storage_offset() * tensor.itemsize


def scalar(value, dtype):
    return ((c.c_double if dtype == torch.double else c.c_float) * 2)(value)


def wide(dtype):
    return torch.double if dtype == torch.double else torch.float


def channels_last(rank):
    return (0, *range(2, rank), 1)


def gradients(function, inputs, gradient):
    inputs = [tensor.double().clone().requires_grad_() for tensor in inputs]
    return torch.autograd.grad(function(*inputs), inputs, gradient.double())


class Draw(random.Random):
    """Settings and data for one computation. Plain ones have normal data, and room for a fault to show."""

    def __init__(self, seed, is_plain=False):
        super().__init__(seed)
        torch.manual_seed(seed)
        self.is_plain, self.note = is_plain, ""
        self.used = seed % 4001 * 4096  # so that no call seems to go on from another's
        self.kind = (
            "normal"
            if is_plain
            else self.choice(("normal", "positive", "offset", "wide", "sparse", "tiny", "constant"))
        )

    def size(self, least, most):
        """Larger on a GPU, and often a multiple of 8."""
        size = self.randint(
            max(least, min(4, most)) if self.is_plain else least, most * (self.choice((1, 1, 3)) if ON_GPU else 1)
        )
        return -(-size // 8) * 8 if most >= 16 and self.random() < 0.6 else size

    def dtype(self, *more):
        return self.choice((torch.float, torch.half, torch.bfloat16, *more))

    def scales(self):
        return (
            (1.0, 0.0)
            if self.is_plain or self.random() < 0.6
            else (self.choice((0.5, -1.25)), self.choice((0.0, 1.0, 0.75)))
        )

    def space(self, size):
        start = self.used
        self.used += -(-(size + 1) // 256) * 256
        if self.used > len(memory):
            raise RefusedError
        return memory[start : self.used]

    def strided(self, dims, strides, dtype):
        span = sum((size - 1) * stride for size, stride in zip(dims, strides, strict=True)) + 1
        room = self.space(span * dtype.itemsize).view(dtype)
        return room.as_strided(dims, strides, room.storage_offset())

    def fill(self, tensor, kind=None):
        normal = torch.randn(tensor.shape, device=tensor.device, dtype=torch.double)
        kinds = {
            "normal": lambda: normal,
            "positive": lambda: normal.abs() * 0.25 + 0.01,
            "offset": lambda: normal * 0.05 + 0.5,
            "wide": lambda: normal.sign() * (2 * torch.randn_like(normal)).clamp(max=4).exp() / 16,
            "sparse": lambda: normal * (torch.rand_like(normal) < 0.05),
            "tiny": lambda: normal * 1e-3,
            "constant": lambda: torch.full_like(normal, 0.1),
        }
        return tensor.copy_(kinds[kind or self.kind]())

    def tensor(self, dims, dtype, order=None, kind=None):
        """`order` lists the axes from the outermost."""
        order = list(order or range(len(dims)))
        strides = [math.prod(dims[inner] for inner in order[order.index(axis) + 1 :]) for axis in range(len(dims))]
        return self.fill(self.strided(dims, strides, dtype), kind)
