"""A CPU build of PyTorch whose tensors lie in the fake driver's memory, and a cuDNN that does nothing.

Each tensor is announced as PyTorch's CUDA allocator would announce it. For the plumbing only.
"""

import ctypes as c
import math
import os

import torch

from support.cudnn_binding import Cudnn
from support.fake_memory import BYTES, START, map_fake_memory, report
from support.harness import built

TYPES = {torch.float: "DATA_FLOAT", torch.half: "DATA_HALF", torch.bfloat16: "DATA_BFLOAT16"}

map_fake_memory()
segment_id = c.c_uint64.in_dll(c.CDLL(built("libfake_driver.so")), "fakeBufferId")
segment_id.value = 1
os.environ["CUDNN_LIBRARY"] = str(built("libwilling_cudnn.so"))
cudnn = Cudnn()
handle, one, zero = cudnn.create("Create"), (c.c_float * 2)(1), (c.c_float * 2)(0)
unused = iter(range(START, START + BYTES, 1 << 18))


def unannounced(start, *sizes, dtype=torch.float):
    memory = (c.c_char * (math.prod(sizes) * dtype.itemsize)).from_address(start)
    tensor = torch.frombuffer(memory, dtype=dtype).view(sizes)
    tensor.start = start
    return tensor


def empty(*sizes, dtype=torch.float, start=None):
    tensor = unannounced(start or next(unused), *sizes, dtype=dtype)
    report(tensor.start, -(-tensor.nbytes // 512) * 512)
    return tensor


def free(tensor):
    report(tensor.start, -1)


def pass_to_extension(tensor):
    """As pybind11 does, into a tensor that is undefined so far."""
    undefined = c.c_char.in_dll(c.CDLL("libc10.so"), "_ZN3c1019UndefinedTensorImpl10_singletonE")
    load = c.pythonapi._ZN8pybind116detail11type_casterIN2at6TensorEvE4loadENS_6handleEb
    load(c.byref(c.c_void_p(c.addressof(undefined))), c.py_object(tensor), False)


def described(sizes, dtype=torch.float, layout="TENSOR_NCHW"):
    return cudnn.descriptor("Tensor", "SetTensor4dDescriptor", layout, TYPES[dtype], *sizes)


def softmax(description, address):
    """Into memory that nothing is known of."""
    output = START + BYTES // 2
    arguments = (one, description, address, zero, description, output)
    cudnn.call("SoftmaxForward", handle, "SOFTMAX_ACCURATE", "SOFTMAX_MODE_CHANNEL", *arguments)
