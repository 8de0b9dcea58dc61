"""Programs for the option verify:  python -m computations.scenarios NAME"""

import contextlib
import ctypes as c
import itertools
import json
import math
import sys

import torch

from computations import attention, bench, classic, graphs
from computations.bench import Computation, Draw, cudnn, scalar
from computations.classic import both, calling
from computations.trials import own_caller


def first_that(is_wanted, family):
    for draw in (Draw(seed, is_plain=True) for seed in itertools.count()):
        with contextlib.suppress(bench.RefusedError):
            if is_wanted(draw, computation := family(draw)):
                return draw, computation


def two_layers():
    """Each doubles its input, in half."""
    draw = Draw(0, is_plain=True)
    tensors = [draw.tensor([2, 4, 6, 8], torch.half) for _ in range(3)]
    relu = cudnn.descriptor("Activation", "SetActivationDescriptor", "ACTIVATION_RELU", "PROPAGATE_NAN", 0)

    def layer(x, y):
        call = calling("ActivationForward", relu, scalar(2, x.dtype), *both(x), scalar(0, x.dtype), *both(y))
        return Computation(call, [y], lambda: [2 * x.double().relu()])

    return tensors[0], *itertools.starmap(layer, itertools.pairwise(tensors))


def saved_statistics_spoiled():
    _, norm = first_that(lambda *_: True, graphs.layer_norm)
    norm.run(lambda: norm.outputs[1].mul_(1.1))


def train(odd_value, steps=300):
    x, first, second = two_layers()
    for step in range(1, steps + 1):
        x[1, 2, 3, 4] = odd_value if step >= 200 else 1
        first.run()
        second.run()


def nan_in_a_batch():
    train(math.nan)


def overflow_in_the_second_layer():
    train(20000)


def overflow_in_the_first_of_two_gradients():
    """Through PyTorch, on a GPU."""
    x, w = (torch.full([8, 8, 3, 3], value, device="cuda", requires_grad=True) for value in (1e-20, 1e20))
    for step in range(1, 61):
        y = torch.nn.functional.conv2d(x, w)
        y.backward(torch.full_like(y, 1e30 if step == 50 else 1))
        x.grad = w.grad = None


def clean_steps():
    train(1)


def results_that_come_late():
    """On the stand-ins, whose inputs must stay as they are meanwhile."""
    x, first, _ = two_layers()
    first.run()
    c.c_bool.in_dll(bench.driver, "fakeIsLate").value = True
    x[1, 2, 3, 4] = math.nan
    first.run()
    bench.driver.fakeCatchUp()
    first.run()


def nans_that_are_scaled_by_zero():
    """As torch.cudnn_convolution_relu passes its output, unwritten, to be added."""
    build = graphs.Builder(draw := Draw(0, is_plain=True))
    x, y = (draw.tensor([2, 8, 4, 4], torch.half) for _ in range(2))
    sums, api, result = build.virtual(y.fill_(math.nan)), graphs.api, build.node(y)
    adding = api.Node("POINTWISE", MODE="POINTWISE_ADD", MATH_PREC="DATA_FLOAT").done()
    add = api.Node(
        "OPERATION_POINTWISE", PW_DESCRIPTOR=adding, XDESC=build.node(x), BDESC=build.node(y), YDESC=sums, ALPHA2=0.0
    )
    Computation(
        build.execution(add.done(), api.pointwise("RELU_FWD", sums, result)), [y], lambda: [x.double().relu()]
    ).run()


def negative_variance():
    draw = Draw(0, is_plain=True)
    x, y = (draw.tensor([2, 4, 6, 8], torch.float) for _ in range(2))
    ones, variance = (draw.tensor([1, 4, 1, 1], torch.float).fill_(1) for _ in range(2))
    variance[0, 2] = -0.5
    scales, parameters = (scalar(1, x.dtype), scalar(0, x.dtype)), map(bench.at, (ones, ones, variance))
    call = calling(
        "BatchNormalizationForwardInference",
        "BATCHNORM_SPATIAL",
        *scales,
        *both(x),
        *both(y),
        *both(ones),
        *parameters,
        1e-5,
    )
    Computation(call, [y], lambda: [(x.double() - 1) * (variance.double() + 1e-5).rsqrt() + 1]).run()


def statistics_of_other_keys():
    draw, computation = first_that(lambda draw, _: hasattr(draw, "statistics"), attention.attention)
    draw.statistics.sub_(1)
    computation.run()


def labels_that_cannot_be_aligned():
    classic.ctc(Draw(0, is_plain=True), spare_steps=-1).run()


def last_image_spoiled_once():
    _, computation = first_that(lambda _, made: len(made.outputs[0]) > 1, graphs.graph_convolution)
    computation.run(lambda: computation.outputs[0][-1].add_(100))


def idle_engine():
    draw, computation = first_that(lambda _, made: made.outputs[0].dim() == 4, graphs.graph_convolution)
    c.c_uint64.in_dll(cudnn.library, "idlePlan").value = draw.plan
    computation.run()


def idle_algorithm():
    _, computation = first_that(
        lambda draw, made: "Forward" in draw.note and made.outputs[0].dim() == 4 and made.outputs[0].is_contiguous(),
        classic.convolution,
    )
    c.c_uint64.in_dll(cudnn.library, "idleAlgorithm").value = 1
    computation.run()


def idle_pointwise_convolution():
    """An element of y depends on 64 elements of x and as many of w."""
    draw = Draw(0, is_plain=True)
    x, w, y = (draw.tensor(dims, torch.float) for dims in ([4, 64, 16, 16], [32, 64, 1, 1], [4, 32, 16, 16]))
    settings = cudnn.descriptor(
        "Convolution", "SetConvolutionNdDescriptor", 2, [0, 0], [1, 1], [1, 1], "CROSS_CORRELATION", "DATA_FLOAT"
    )
    layout = cudnn.descriptor("Filter", "SetFilterNdDescriptor", "DATA_FLOAT", "TENSOR_NCHW", 4, list(w.shape))
    one, zero = scalar(1, x.dtype), scalar(0, x.dtype)
    call = calling("ConvolutionForward", one, *both(x), layout, bench.at(w), settings, 0, None, 0, zero, *both(y))
    c.c_uint64.in_dll(cudnn.library, "idleAlgorithm").value = 0
    Computation(call, [y], lambda: [y]).run(lambda: y.fill_(100))
    print(json.dumps({"x": x.tolist(), "w": w.tolist()}))


def spoiled_in_place():
    """Each call should leave its tensor as it is, and so a library that does nothing is right."""
    draw = Draw(0, is_plain=True)
    relu = cudnn.descriptor("Activation", "SetActivationDescriptor", "ACTIVATION_RELU", "PROPAGATE_NAN", 0)
    for dtype in (torch.half, torch.bfloat16, torch.float, torch.double):
        x = draw.tensor([2, 4, 6, 8], dtype, kind="positive")
        call = calling("ActivationForward", relu, scalar(1, dtype), *both(x), scalar(0, dtype), *both(x))
        own_caller(spoiled_in_place, dtype)(Computation(call, [x], lambda x=x: [x]).run, lambda x=x: x.add_(1))


def spoiled_in_the_second_run():
    _, layer, _ = two_layers()
    layer.run()
    layer.run(lambda: layer.outputs[0].add_(1))


globals()[sys.argv[1]]()
