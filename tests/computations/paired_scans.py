"""Two calls inside a CPU convolution's backward pass, on the stand-ins:  python -m computations.paired_scans EVENT

In step 50 the first call overflows. EVENT says what follows that call, and the output is the number of shared launches.
"""

import ctypes as c
import functools
import sys

import torch

from computations import bench
from computations.bench import Computation, Draw, cudnn, scalar
from computations.classic import both
from support.fake_memory import report
from support.harness import built

draw, event, pytorch = Draw(0, is_plain=True), sys.argv[1], c.CDLL(built("libtorch_stand_in.so"))
x, first, other, second = (draw.tensor([2, 4, 8, 8], torch.half) for _ in range(4))
relu = cudnn.descriptor("Activation", "SetActivationDescriptor", "ACTIVATION_RELU", "PROPAGATE_NAN", 0)
two, zero = scalar(2, x.dtype), scalar(0, x.dtype)


def double(source, target):
    words = (c.c_uint64 * 8)(bench.handle, relu, c.addressof(two), *both(source), c.addressof(zero), *both(target))
    caller = pytorch.tryAsPyTorch if step == 1 else pytorch.callAsPyTorch
    call = functools.partial(caller, cudnn.library.cudnnActivationForward, words)
    Computation(call, [target], lambda: [2 * source.double().relu()]).run()


def gradients(_gradient, data, weight, *_):
    x[1, 2, 3, 4] = 40000 if step == 50 else 1
    double(x, first)
    if event == "free":
        report(bench.at(x), -x.nbytes), report(bench.at(x), x.nbytes)
        x[1, 2, 3, 4] = 1
    if event != "return":
        double(other, first if event == "overwrite" else second)
    return data.detach(), weight.detach(), None


for tensor in (x, first, other, second):
    report(bench.at(tensor), tensor.nbytes)
library = torch.library.Library("aten", "IMPL")
library.impl("_slow_conv2d_backward.output_mask", gradients, "CPU")
layer = torch.nn.Conv2d(1, 1, 1, bias=False).double()
for step in range(1, 61):  # noqa: B007
    layer(torch.ones(1, 1, 2, 2, dtype=torch.double, requires_grad=True)).sum().backward()
    first.zero_()
print(c.c_int.in_dll(bench.driver, "fakePairs").value)
