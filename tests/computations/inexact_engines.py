"""Reproduces two engines of cuDNN that are less exact than their numerical notes say. It needs a Hopper GPU.

For each, it prints a line of JSON with the largest error of that engine and of a sound one, as shares of the result's
typical size.
"""

import json

import torch

from computations.bench import Draw
from computations.classic import Convolution
from computations.graphs import Builder, window_of
from support import graph_binding as api


def error_in_filter_gradient(engine, dtype, window, groups):
    draw, images = Draw(1, is_plain=True), [32, 64, 28, 28]
    x, w, y = (draw.tensor(dims, dtype) for dims in (images, [64, 64 // groups, window, window], images))
    layer, build = Convolution(x, w, y, [1, 1], [window // 2] * 2, [1, 1], groups, False), Builder(draw)
    ports = {"X": build.node(x), "DW": build.node(w), "DY": build.node(y), "CONV_DESC": window_of(layer)}
    operation = api.Node("OPERATION_CONVOLUTION_BACKWARD_FILTER", **ports, ALPHA=1.0, BETA=0.0).done()
    exact = layer.result("filter")
    assert build.execution(operation, engine=engine)() == 0
    return ((w - exact).abs().max() / exact.square().mean().sqrt()).item(), draw.note


def compare(inexact, sound, *settings):
    error, notes = error_in_filter_gradient(inexact, *settings)
    sound_error, _ = error_in_filter_gradient(sound, *settings)
    print(json.dumps({"engine": inexact, "notes": notes, "error": error, "sound_error": sound_error}))


if __name__ == "__main__":
    compare(17, 18, torch.float, 5, 1)
    compare(61, 19, torch.half, 3, 64)
