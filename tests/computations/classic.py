"""Seeded calls of the classic API."""

import ctypes as c
import itertools
import math
from typing import NamedTuple

import torch
from torch.nn import functional

from computations.bench import (
    NAMES,
    ON_GPU,
    Computation,
    RefusedError,
    at,
    channels_last,
    cudnn,
    gradients,
    handle,
    scalar,
    wide,
)


def described(tensor):
    settings = ("DATA_" + NAMES[tensor.dtype], tensor.dim(), list(tensor.shape), list(tensor.stride()))
    return cudnn.descriptor("Tensor", "SetTensorNdDescriptor", *settings)


def both(tensor):
    return described(tensor), at(tensor)


def calling(function, *arguments):
    return lambda: cudnn.status(function, handle, *arguments)


class Convolution(NamedTuple):
    x: torch.Tensor
    w: torch.Tensor
    y: torch.Tensor
    strides: list
    padding: list
    dilation: list
    groups: int
    is_channels_last: bool

    @classmethod
    def drawn(cls, draw, dtype, is_channels_last=None):
        rank, groups = draw.choice((2, 2, 2, 3)), draw.choice((1, 1, 1, 2, 4))
        is_usual = draw.random() < 0.5
        window = (
            [draw.choice((3, 3, 5 if rank == 2 else 3))] * rank
            if is_usual
            else [draw.randint(1, 4) for _ in range(rank)]
        )
        strides, dilation = ([1 if is_usual else draw.randint(1, 2) for _ in window] for _ in range(2))
        padding = [draw.randint(0, size // 2) for size in window]
        output = [draw.size(1, 14 if rank == 2 else 5) for _ in window]
        sizes = [
            max(1, (o - 1) * s + (k - 1) * d + 1 - 2 * p)
            for o, s, k, d, p in zip(output, strides, window, dilation, padding, strict=True)
        ]
        output = [
            (i + 2 * p - (k - 1) * d - 1) // s + 1
            for i, s, k, d, p in zip(sizes, strides, window, dilation, padding, strict=True)
        ]
        batch, inner, outer = draw.size(1, 4), draw.size(1, 16), draw.size(1, 16)
        is_channels_last = draw.random() < 0.5 if is_channels_last is None else is_channels_last
        shapes = ([batch, inner * groups, *sizes], [outer * groups, inner, *window], [batch, outer * groups, *output])
        x, w, y = (draw.tensor(shape, dtype, channels_last(rank + 2) if is_channels_last else None) for shape in shapes)
        return cls(x, w, y, strides, padding, dilation, groups, is_channels_last)

    def forward(self, x, w):
        return torch.convolution(
            x, w, None, self.strides, self.padding, self.dilation, False, [0] * len(self.strides), self.groups
        )

    def output(self, direction):
        return {"forward": self.y, "data": self.x, "filter": self.w}[direction]

    def result(self, direction, flips=False):
        def forward(x, w):
            return self.forward(x, w.flip(list(range(2, w.dim()))) if flips else w)

        if direction == "forward":
            return forward(self.x.double(), self.w.double())
        return gradients(forward, (self.x, self.w), self.y)[direction == "filter"]


def convolution(draw):
    dtype, direction, flips = draw.dtype(torch.double), draw.choice(("forward", "data", "filter")), draw.random() < 0.2
    layer, (alpha, beta) = Convolution.drawn(draw, dtype), draw.scales()
    mode, sums = "CONVOLUTION" if flips else "CROSS_CORRELATION", "DATA_" + NAMES[wide(dtype)]
    if dtype == torch.half and not draw.is_plain and draw.random() < 0.2:
        sums = "DATA_HALF"
    geometry = (len(layer.strides), layer.padding, layer.strides, layer.dilation)
    settings = cudnn.descriptor("Convolution", "SetConvolutionNdDescriptor", *geometry, mode, sums)
    cudnn.call("SetConvolutionGroupCount", settings, layer.groups)
    cudnn.call("SetConvolutionMathType", settings, draw.randrange(4))
    layout = "TENSOR_NHWC" if layer.is_channels_last else "TENSOR_NCHW"
    w = (
        cudnn.descriptor(
            "Filter", "SetFilterNdDescriptor", "DATA_" + NAMES[dtype], layout, layer.w.dim(), list(layer.w.shape)
        ),
        at(layer.w),
    )
    x, y = both(layer.x), both(layer.y)
    name, first, second, result, algorithms = {
        "forward": ("ConvolutionForward", x, w, y, [0, 1, 2, 4, 5, 6, 7]),
        "data": ("ConvolutionBackwardData", w, y, x, list(range(6))),
        "filter": ("ConvolutionBackwardFilter", x, y, w, [0, 1, 2, 3, 5, 6]),
    }[direction]
    size = c.c_size_t()
    for algorithm in draw.sample(algorithms, len(algorithms)) if ON_GPU and not draw.is_plain else [1]:
        if (
            not ON_GPU
            or cudnn.status(
                f"Get{name}WorkspaceSize", handle, first[0], second[0], settings, result[0], algorithm, c.byref(size)
            )
            == 0
        ):
            break
    else:
        raise RefusedError
    draw.note = f"{name} {algorithm}"
    space, output = at(draw.space(size.value)), layer.output(direction)
    call = calling(
        name,
        scalar(alpha, dtype),
        *first,
        *second,
        settings,
        algorithm,
        space,
        size.value,
        scalar(beta, dtype),
        *result,
    )
    return Computation(call, [output], lambda: [alpha * layer.result(direction, flips) + beta * output.double()])


def images(draw, dtype, count):
    dims, order = (
        [draw.size(2, 6), draw.size(1, 16), draw.size(2, 9), draw.size(2, 9)],
        draw.choice((None, channels_last(4))),
    )
    return [draw.tensor(dims, dtype, order) for _ in range(count)]


def batch_norm(draw):
    dtype, phase, epsilon = (
        draw.dtype(torch.double),
        draw.choice(("inference", "training", "backward")),
        draw.choice((1e-5, 1e-3)),
    )
    x, y, dx = images(draw, dtype, 3)
    mode = draw.choice(("BATCHNORM_SPATIAL", "BATCHNORM_SPATIAL_PERSISTENT", "BATCHNORM_PER_ACTIVATION"))
    axes = (0,) if "PER_ACTIVATION" in mode else (0, 2, 3)
    dims = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    order = channels_last(4) if x.stride(1) == 1 else None
    scale, bias, mean, saved_mean, inverse = (draw.tensor(dims, wide(dtype), order, "normal") for _ in range(5))
    variance, count = draw.tensor(dims, wide(dtype), order, "positive"), math.prod(x.shape[axis] for axis in axes)
    one, zero = scalar(1, dtype), scalar(0, dtype)

    def normalized(x, scale, bias, statistics=None):
        spread, centre = statistics or torch.var_mean(x, axes, correction=0, keepdim=True)
        return (x - centre) * (spread + epsilon).rsqrt() * scale + bias

    own_variance, own_mean = torch.var_mean(x.double(), axes, correction=0, keepdim=True)
    usual = (mode, one, zero, *both(x), *both(y), *both(scale), at(bias))
    if phase == "inference":
        call = calling("BatchNormalizationForwardInference", *usual, at(mean), at(variance), epsilon)
        return Computation(call, [y], lambda: [normalized(x.double(), scale, bias, (variance.double(), mean))])
    if phase == "training":
        call = calling(
            "BatchNormalizationForwardTraining",
            *usual,
            0.1,
            at(mean),
            at(variance),
            epsilon,
            at(saved_mean),
            at(inverse),
        )
        averages = (
            0.9 * mean.double() + 0.1 * own_mean,
            0.9 * variance.double() + 0.1 * own_variance * count / (count - 1),
        )
        results = [normalized(x.double(), scale, bias), *averages, own_mean, (own_variance + epsilon).rsqrt()]
        return Computation(call, [y, mean, variance, saved_mean, inverse], lambda: results)
    saved_mean.copy_(own_mean), inverse.copy_((own_variance + epsilon).rsqrt())
    saved = draw.choice(((at(saved_mean), at(inverse)), (0, 0)))
    call = calling(
        "BatchNormalizationBackward",
        mode,
        one,
        zero,
        one,
        zero,
        *both(x),
        *both(y),
        *both(dx),
        *both(scale),
        at(mean),
        at(variance),
        epsilon,
        *saved,
    )
    return Computation(call, [dx, mean, variance], lambda: gradients(normalized, (x, scale, bias), y))


def softmax(draw):
    dtype, algorithm, mode = (
        draw.dtype(torch.double),
        draw.choice(("FAST", "ACCURATE", "LOG")),
        draw.choice(("CHANNEL", "INSTANCE")),
    )
    (x, y, dy, dx), (alpha, beta) = images(draw, dtype, 4), draw.scales()
    settings = ("SOFTMAX_" + algorithm, "SOFTMAX_MODE_" + mode, scalar(alpha, dtype))
    axes = (1,) if mode == "CHANNEL" else (1, 2, 3)
    logarithms = x.double() - x.double().logsumexp(axes, keepdim=True)
    forward = logarithms if algorithm == "LOG" else logarithms.exp()
    if draw.random() < 0.5:
        call = calling("SoftmaxForward", *settings, *both(x), scalar(beta, dtype), *both(y))
        return Computation(call, [y], lambda: [alpha * forward + beta * y.double()])
    shares, slopes = y.copy_(forward).double(), dy.double()
    if algorithm == "LOG":
        backward = slopes - shares.exp() * slopes.sum(axes, keepdim=True)
    else:
        backward = shares * (slopes - (shares * slopes).sum(axes, keepdim=True))
    call = calling("SoftmaxBackward", *settings, *both(y), *both(dy), scalar(beta, dtype), *both(dx))
    return Computation(call, [dx], lambda: [alpha * backward + beta * dx.double()])


def activation(draw):
    dtype = draw.dtype(torch.double)
    (x, y), (alpha, beta) = images(draw, dtype, 2), draw.scales()
    y = draw.choice((x, y)) if beta == 0 else y
    functions = {
        "RELU": torch.relu,
        "SIGMOID": torch.sigmoid,
        "TANH": torch.tanh,
        "CLIPPED_RELU": lambda v: v.clamp(0, 0.75),
        "ELU": lambda v: functional.elu(v, 0.75),
    }
    mode = draw.choice(list(functions))
    settings = cudnn.descriptor("Activation", "SetActivationDescriptor", "ACTIVATION_" + mode, "PROPAGATE_NAN", 0.75)
    call = calling("ActivationForward", settings, scalar(alpha, dtype), *both(x), scalar(beta, dtype), *both(y))
    return Computation(call, [y], lambda: [alpha * functions[mode](x.double()) + beta * y.double()])


def pooling(draw):
    dtype, mode = (
        draw.dtype(torch.double),
        draw.choice(("MAX", "AVERAGE_COUNT_INCLUDE_PADDING", "AVERAGE_COUNT_EXCLUDE_PADDING")),
    )
    (x,), (alpha, beta) = images(draw, dtype, 1), draw.scales()
    window = [draw.randint(1, min(3, size)) for size in x.shape[2:]]
    strides, padding = [draw.randint(1, 2) for _ in window], [draw.randint(0, size // 2) for size in window]
    if mode == "MAX":
        pooled = functional.max_pool2d(x.double(), window, strides, padding)
    else:
        pooled = functional.avg_pool2d(x.double(), window, strides, padding, count_include_pad="INCLUDE" in mode)
    y = draw.tensor(pooled.shape, dtype, channels_last(4) if x.stride(1) == 1 else None)
    settings = cudnn.descriptor(
        "Pooling", "SetPoolingNdDescriptor", "POOLING_" + mode, "PROPAGATE_NAN", 2, window, padding, strides
    )
    call = calling("PoolingForward", settings, scalar(alpha, dtype), *both(x), scalar(beta, dtype), *both(y))
    return Computation(call, [y], lambda: [alpha * pooled + beta * y.double()])


def ctc(draw, spare_steps=0):
    """With its labels on the host or on the device. Its costs are shaped like an image, for the faults."""
    steps, batch, classes = draw.size(8, 40), 16, draw.size(3, 30)
    scores, gradient = (draw.tensor([steps, batch, classes], torch.float) for _ in range(2))
    sequences = [[draw.randrange(1, classes) for _ in range(draw.randint(1, steps // 2))] for _ in range(batch)]
    needed = [len(labels) + sum(a == b for a, b in itertools.pairwise(labels)) for labels in sequences]
    lengths = [least + spare_steps if spare_steps else draw.randint(least, steps) for least in needed]
    targets, costs = (
        (list(itertools.chain(*sequences)), list(map(len, sequences)), lengths),
        draw.tensor([1, 2, 2, 4], torch.float),
    )
    settings = cudnn.descriptor(
        "CTCLoss", "SetCTCLossDescriptor_v8", "DATA_FLOAT", "LOSS_NORMALIZATION_SOFTMAX", "PROPAGATE_NAN", 255
    )
    algorithm, size, results = draw.randrange(2), 1 << 24, (at(costs), *both(gradient))
    if draw.random() < 0.5:
        call = calling("CTCLoss", *both(scores), *targets, *results, algorithm, settings, at(draw.space(size)), size)
    else:
        lists = [at(draw.strided([len(values)], [1], torch.int).copy_(torch.tensor(values))) for values in targets]
        call = calling("CTCLoss_v8", algorithm, settings, *both(scores), *lists, *results, size, at(draw.space(size)))

    def losses(scores):
        return functional.ctc_loss(
            scores.log_softmax(2), torch.tensor(targets[0]), lengths, targets[1], reduction="none", zero_infinity=True
        )

    return Computation(
        call, [costs, gradient], lambda: [losses(scores.double()), *gradients(losses, [scores], torch.ones(batch))]
    )
