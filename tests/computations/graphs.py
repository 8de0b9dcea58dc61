"""Seeded graphs, each run with one of the engines that the heuristics propose."""

import ctypes as c

import torch
from torch.nn import functional

from computations.bench import NAMES, Computation, RefusedError, at, channels_last, cudnn, handle
from computations.classic import Convolution
from support import graph_binding as api


class Builder:
    def __init__(self, draw):
        self.draw, self.pointers, self.uids = draw, {}, iter(range(1, 100))

    def node(self, tensor, **more):
        usual = {
            "DATA_TYPE": "DATA_" + NAMES[tensor.dtype],
            "DIMENSIONS": list(tensor.shape),
            "STRIDES": list(tensor.stride()),
        }
        uid = next(self.uids)
        made = api.Node("TENSOR", UNIQUE_ID=uid, BYTE_ALIGNMENT=16, **usual | more).done()
        made.dims = tensor.shape
        if "IS_VIRTUAL" not in more:
            self.pointers[uid] = tensor.data_ptr() if more else at(tensor)
        return made

    def virtual(self, like):
        return self.node(like, DATA_TYPE="DATA_FLOAT", IS_VIRTUAL=True)

    def execution(self, *operations, engine=None):
        graph = api.Node("OPERATIONGRAPH", OPS=list(operations), HANDLE=handle)
        if not graph.works():
            raise RefusedError
        return execution(self.draw, graph, self.pointers, engine)


def engine_of(configuration):
    engine = api.Node("ENGINE")
    configuration.get("ENGINE", "BACKEND_DESCRIPTOR", api.encode([engine])[1])
    return engine


def notes_of(configuration):
    notes = (c.c_int * 16)()
    count = engine_of(configuration).get("NUMERICAL_NOTE", "NUMERICAL_NOTE", notes)
    return f"numerical notes {notes[:count]}"


def execution(draw, graph, pointers, engine=None):
    candidates = api.candidates(graph) or api.candidates(graph, "FALLBACK")
    if engine is not None:
        candidates = [one for one in candidates if engine_of(one).number("GLOBAL_INDEX") == engine]
    for configuration in candidates if draw.is_plain else draw.sample(candidates, len(candidates)):
        plan = api.Node("EXECUTION_PLAN", HANDLE=handle, ENGINE_CONFIG=configuration)
        if plan.works():
            draw.plan, draw.note = plan, notes_of(configuration)
            pack = api.pack(list(pointers), pointers.values(), at(draw.space(plan.number("WORKSPACE_SIZE"))))
            return lambda plan=plan, pack=pack: cudnn.status("BackendExecute", handle, plan, pack)
    raise RefusedError


def window_of(layer):
    lists = {
        "PRE_PADDINGS": layer.padding,
        "POST_PADDINGS": layer.padding,
        "DILATIONS": layer.dilation,
        "FILTER_STRIDES": layer.strides,
    }
    return api.window(len(layer.strides), **lists)


def graph_convolution(draw):
    direction, build = draw.choice(("forward", "data", "filter")), Builder(draw)
    layer, (alpha, beta) = Convolution.drawn(draw, draw.dtype()), draw.scales()
    x, w, y = map(build.node, layer[:3])
    if direction == "forward":
        operation = api.convolution(x, w, y, CONV_DESC=window_of(layer), ALPHA=alpha, BETA=beta)
    else:
        ports = {"DX": x, "W": w} if direction == "data" else {"X": x, "DW": w}
        kind = "OPERATION_CONVOLUTION_BACKWARD_" + direction.upper()
        operation = api.Node(kind, **ports, DY=y, CONV_DESC=window_of(layer), ALPHA=alpha, BETA=beta).done()
    output = layer.output(direction)
    return Computation(
        build.execution(operation), [output], lambda: [alpha * layer.result(direction) + beta * output.double()]
    )


ACTIVATIONS = {
    "RELU_FWD": torch.relu,
    "TANH_FWD": torch.tanh,
    "SIGMOID_FWD": torch.sigmoid,
    "GELU_FWD": functional.gelu,
    "GELU_APPROX_TANH_FWD": lambda x: functional.gelu(x, approximate="tanh"),
    "ABS": torch.abs,
    "NEG": torch.neg,
}


def fusion(draw):
    """A convolution or a matmul, a bias, and an activation."""
    build, dtype = Builder(draw), draw.dtype()
    mode = draw.choice(("RELU_FWD", "ABS", "NEG") if draw.is_plain else list(ACTIVATIONS))
    if draw.random() < 0.6:
        layer = Convolution.drawn(draw, dtype, is_channels_last=True)
        y, product = layer.y, layer.result("forward")
        bias = draw.tensor([1, y.shape[1], *[1] * (y.dim() - 2)], dtype, channels_last(y.dim()))
        sums = build.virtual(y)
        first = api.convolution(build.node(layer.x), build.node(layer.w), sums, CONV_DESC=window_of(layer))
    else:
        batch, rows, depth, columns = draw.size(1, 3), *(8 * draw.size(1, 9) for _ in range(3))
        a, b, y, bias = (
            draw.tensor(dims, dtype)
            for dims in ([batch, rows, depth], [batch, depth, columns], [batch, rows, columns], [1, 1, columns])
        )
        product, sums = a.double() @ b.double(), build.virtual(y)
        first = api.matmul(build.node(a), build.node(b), sums)
    biased = build.virtual(y)
    operations = (
        first,
        api.pointwise("ADD", sums, biased, build.node(bias)),
        api.pointwise(mode, biased, build.node(y)),
    )
    return Computation(build.execution(*operations), [y], lambda: [ACTIVATIONS[mode](product + bias.double())])


def layer_norm(draw):
    build, dtype, is_centred = Builder(draw), draw.dtype(), draw.random() < 0.5
    rows, columns = draw.size(1, 40), 64 * draw.choice((1, 2, 4))
    x, y = (draw.tensor([rows, columns, 1, 1], dtype) for _ in range(2))
    scale, bias = (draw.tensor([1, columns, 1, 1], dtype, kind="normal") for _ in range(2))
    mean, inverse = (draw.tensor([rows, 1, 1, 1], torch.float) for _ in range(2))
    epsilon = torch.full([1] * 4, 1e-5)
    ports = {"XDESC": x, "YDESC": y, "SCALE_DESC": scale, "BIAS_DESC": bias, "INV_VARIANCE_DESC": inverse} | (
        {"MEAN_DESC": mean} if is_centred else {}
    )
    operation = api.Node(
        "OPERATION_NORM_FORWARD", PHASE="NORM_FWD_TRAINING", EPSILON_DESC=build.node(epsilon, IS_BY_VALUE=True)
    )
    operation.set(**{name: build.node(tensor) for name, tensor in ports.items()})
    mode = api.CONSTANTS["CUDNN_LAYER_NORM" if is_centred else "CUDNN_RMS_NORM"]
    operation.set_raw("MODE", "TYPE_NORM_MODE", 1, c.byref(c.c_int(mode))).done()

    def results():
        centre = x.double().mean(1, keepdim=True) * is_centred
        factor = ((x - centre).square().mean(1, keepdim=True) + epsilon.item()).rsqrt()
        return [(x - centre) * factor * scale + bias, factor, centre][: 2 + is_centred]

    return Computation(build.execution(operation), [y, inverse, mean][: 2 + is_centred], results)
