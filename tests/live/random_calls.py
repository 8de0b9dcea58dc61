"""A loop of calls to stand-ins, in which now and then one thing changes:  random_calls.py SEED"""

import ctypes as c
import os
import random
import sys

from support.harness import built

driver, pool = c.CDLL(built("libfake_driver.so")), c.CDLL(built("libfake_c10.so"))
os.environ["CUDNN_LIBRARY"] = str(built("libwilling_cudnn.so"))

from support import graph_binding as g  # noqa: E402

cudnn, chance = g.cudnn, random.Random(int(sys.argv[1]))
allocations = (c.c_uint64 * 64).in_dll(driver, "fakeAllocations")
status, workspace = c.c_int.in_dll(cudnn.library, "willingStatus"), c.c_size_t.in_dll(cudnn.library, "willingWorkspace")
BUFFERS, AMPLE, DIMS = 12, 1 << 19, [2, 8, 4, 4]
handle, answer = g.Handle(cudnn.create("Create")), c.c_size_t()
one, zero = (c.c_float * 2)(1), (c.c_float * 2)(0)


def address(buffer):
    return (1 << 44) + (buffer << 20)


def allocate(buffer, size):
    """With an even seed, the buffers are blocks of PyTorch's."""
    if int(sys.argv[1]) % 2 == 0:
        for change in (-1, size):
            pool.reportBlock(c.c_void_p(address(buffer)), c.c_int64(change))
    else:
        allocations[buffer] = size


def tensor(dims=DIMS):
    return cudnn.descriptor("Tensor", "SetTensor4dDescriptor", "TENSOR_NCHW", "DATA_FLOAT", *dims)


for each in range(BUFFERS):
    allocate(each, AMPLE)
x, y, dx, dy, w, scale, mean, variance, dscale, dbias, space, spare = map(address, range(BUFFERS))
workspace.value = 4096
shape, channels = tensor(), tensor([1, 8, 1, 1])
relu = cudnn.descriptor("Activation", "SetActivationDescriptor", "ACTIVATION_RELU", 0, 0.0)
filters = cudnn.descriptor("Filter", "SetFilter4dDescriptor", "DATA_FLOAT", "TENSOR_NCHW", 8, 8, 3, 3)
window = cudnn.descriptor("Convolution", "SetConvolution2dDescriptor", *[1] * 6, "CROSS_CORRELATION", "DATA_FLOAT")
plan = g.first_plan(handle, g.graph(g.convolution(g.nhwc(1, DIMS), g.nhwc(2, [8, 8, 3, 3]), g.nhwc(3, DIMS))))
matrices = [g.tensor(uid, [1, 2, 16, 64]) for uid in range(1, 5)]
factor = g.tensor(5, [1, 1, 1, 1], dtype="FLOAT", IS_BY_VALUE=True)
attention, factors = g.first_plan(handle, g.graph(g.attention(*matrices, SCALEDESC=factor))), []


def rarely(usual, *others):
    return chance.choice(others) if chance.random() < 0.02 else usual


def buffer(usual):
    return rarely(usual, x, spare, usual + 1, usual + AMPLE - 16, 0)


def activate():
    other = tensor(rarely(DIMS, [2, 8, 4, 5]))
    cudnn.status("ActivationForward", handle, relu, one, shape, buffer(x), zero, other, buffer(y))
    cudnn.status("ActivationBackward", handle, relu, one, shape, y, shape, dy, shape, buffer(x), zero, shape, dx)
    cudnn.call("DestroyTensorDescriptor", other)


def normalize():
    mode = rarely("BATCHNORM_SPATIAL", "BATCHNORM_SPATIAL_PERSISTENT")
    saved = rarely((mean, variance), (variance, mean))
    arguments = (shape, x, shape, y, channels, scale, scale, 0.1, 0, 0, rarely(1e-5, 1e-3), *saved)
    cudnn.status("BatchNormalizationForwardTraining", handle, mode, one, zero, *arguments)


def normalize_backward():
    arguments = (shape, x, shape, dy, shape, dx, channels, scale, dscale, dbias, 1e-5, mean, variance)
    cudnn.status("BatchNormalizationBackward", handle, "BATCHNORM_SPATIAL", one, zero, one, zero, *arguments)


def convolve():
    cudnn.status("GetConvolutionForwardWorkspaceSize", handle, shape, filters, window, shape, 1, c.byref(answer))
    given = (buffer(space), answer.value)
    cudnn.status("ConvolutionForward", handle, one, shape, x, filters, buffer(w), window, 1, *given, zero, shape, y)


def execute():
    pack = g.pack(rarely([1, 2, 3], [1, 2, 4]), [buffer(x), buffer(w), buffer(y)], buffer(space))
    cudnn.status("BackendExecute", handle, plan, pack)
    pack.destroy()


def attend():
    """As in a framework, the scale has another address each time, and other bytes after it."""
    eighth = 0x3E000000 + (chance.getrandbits(16) << 32)
    tenth_as_double, half_as_double = 0x3FB999999999999A, 0x3FE << 52
    factors.append(c.c_uint64(rarely(eighth, 0x9999999A, tenth_as_double, 1 << 32, half_as_double)))
    pack = g.pack([1, 2, 3, 4, 5], [x, w, dx, y, rarely(c.addressof(factors[-1]), spare, 0)], space)
    cudnn.status("BackendExecute", handle, attention, pack)
    pack.destroy()


def disturb():
    """Changes what no argument shows, and returns how to put that right."""
    victim = chance.randrange(BUFFERS)
    change, wrong, right = chance.choice(
        [
            (lambda size: allocate(victim, size), 16, AMPLE),
            (lambda size: setattr(workspace, "value", size), 2 * AMPLE, 4096),
            (lambda code: setattr(status, "value", code), 2000, 0),
            (lambda bits: setattr(c.c_uint64.from_buffer(one), "value", bits), 0x3FF << 52, 0x3F800000),
            (lambda batch: cudnn.call("SetTensor4dDescriptor", shape, 0, 0, batch, *DIMS[1:]), 4096, DIMS[0]),
            (lambda size: cudnn.call("SetFilter4dDescriptor", filters, 0, 0, 8, 8, size, size), 5, 3),
        ]
    )
    change(wrong)
    return lambda: change(right)


steps = (activate, normalize, normalize_backward, convolve, execute, attend)
for _ in range(120):
    restore = disturb() if chance.random() < 0.4 else lambda: None
    for step in chance.choices(steps, k=10):
        step()
    restore()
