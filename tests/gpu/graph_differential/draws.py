"""Seeded graphs as plain data, valid and then mutated, and the edits of a confirmed fix applied to them."""

import math
import random
from dataclasses import dataclass, field

FLOATS = ("HALF", "BFLOAT16", "FLOAT")
TYPES = (*FLOATS, "DOUBLE", "INT8", "INT32")
ACTIVATIONS = ("RELU_FWD", "TANH_FWD", "SIGMOID_FWD", "GELU_FWD", "ABS")


def channels_last(rank):
    return [1, *reversed(range(2, rank)), 0]


def row_major(rank):
    return list(reversed(range(rank)))


@dataclass
class Tensor:
    dims: list
    type: str
    order: list  # from the innermost
    is_virtual: bool = False
    is_by_value: bool = False
    alignment: int = 16
    gap: int = 0  # elements after each innermost row

    @property
    def strides(self):
        sizes = [self.dims[axis] + self.gap * (axis == self.order[0]) for axis in self.order]
        return [math.prod(sizes[: self.order.index(axis)]) for axis in range(len(self.dims))]


@dataclass
class Operation:
    kind: str
    ports: dict  # UIDs
    precision: str = "FLOAT"
    settings: dict = field(default_factory=dict)


class Graph(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.tensors, self.operations = {}, []
        self.type, self.mutations = self.choice(FLOATS), self.choices(MUTATIONS, k=self.choice((1, 1, 2)))
        self.choice((convolution, convolution, fused_convolution, product, attention, layer_norm, elementwise))(self)
        for mutation in self.mutations:
            mutation(self)

    def __repr__(self):
        return f"{self.operations} {self.tensors}"

    def width(self, most=64):
        """Of channels, rows or a head."""
        odd = self.randint(1, 7) if odd_widths in self.mutations and self.random() < 0.6 else 0
        return 8 * self.randint(1, most // 8) + odd

    def batch(self):
        return self.randint(65536, 80000) if large_batch in self.mutations else self.randint(1, 4)

    def tensor(self, dims, order=row_major, **more):
        self.tensors[len(self.tensors) + 1] = Tensor(list(dims), more.pop("type", self.type), order(len(dims)), **more)
        return len(self.tensors)

    def like(self, uid, **more):
        return self.tensor(self.tensors[uid].dims, lambda _: list(self.tensors[uid].order), **more)

    def append(self, mode, uid, other=None):
        """A pointwise operation on what has been the output."""
        output = self.like(uid)
        self.tensors[uid].is_virtual, self.tensors[uid].type = True, "FLOAT"
        ports = {"XDESC": uid, "YDESC": output} | ({"BDESC": other} if other else {})
        self.operations.append(Operation("POINTWISE", ports, settings={"MODE": mode}))
        return output

    def any_tensor(self):
        return self.choice([own for own in self.tensors.values() if not own.is_virtual and not own.is_by_value])

    def apply(self, edit):
        kind, _, number = edit["argument"].partition(" ")
        setting, value, type_name = edit["setting"], edit["value"], edit["name"].removeprefix("CUDNN_DATA_")
        if kind == "operation" and setting == "removed":
            self.operations[int(number)].kind = None
        elif kind == "operation":
            self.operations[int(number)].precision = type_name
        elif kind == "uid":
            edit_tensor(self.tensors[int(number)], setting, value, type_name)


def edit_tensor(tensor, setting, value, type_name):
    rank = len(tensor.dims)
    if setting in ("dataType", "alignment", "virtual"):
        name = {"dataType": "type", "virtual": "is_virtual"}.get(setting, setting)
        setattr(tensor, name, {"dataType": type_name, "virtual": bool(value)}.get(setting, value))
        return
    tensor.gap = 0
    if setting == "format":
        tensor.order = channels_last(rank) if value == 1 else row_major(rank)
    elif setting == "innermost":
        tensor.order = [value, *(axis for axis in row_major(rank) if axis != value)]
    else:
        tensor.dims[int(setting.removeprefix("dim"))] = value


def convolution(graph, directions=("FORWARD", "BACKWARD_DATA", "BACKWARD_FILTER"), orders=(channels_last, row_major)):
    batch, rank, window, stride = graph.batch(), graph.choice((2, 2, 3)), graph.choice((1, 3)), graph.choice((1, 1, 2))
    inputs, outputs, order = graph.width(), graph.width(), graph.choice(orders)
    image = [graph.randint(2, 12 if batch < 100 else 3) for _ in range(rank)]
    x, w, y = (
        graph.tensor(dims, order)
        for dims in (
            [batch, inputs, *image],
            [outputs, inputs, *[window] * rank],
            [batch, outputs, *((size - 1) // stride + 1 for size in image)],
        )
    )
    direction = graph.choice(directions)
    names = {"FORWARD": "X W Y", "BACKWARD_DATA": "DX W DY", "BACKWARD_FILTER": "X DW DY"}[direction].split()
    settings = {
        "PRE_PADDINGS": [window // 2] * rank,
        "POST_PADDINGS": [window // 2] * rank,
        "FILTER_STRIDES": [stride] * rank,
    }
    graph.operations.append(
        Operation("CONVOLUTION_" + direction, dict(zip(names, (x, w, y), strict=True)), settings=settings)
    )
    return y


def fused_convolution(graph):
    y = convolution(graph, ["FORWARD"], [channels_last])
    dims = graph.tensors[y].dims
    bias = graph.tensor([1, dims[1], *[1] * (len(dims) - 2)], channels_last)
    graph.append(graph.choice(ACTIVATIONS), graph.append("ADD", y, bias))


def product(graph):
    batch, rows, depth, columns = graph.batch(), graph.width(), graph.width(), graph.width()
    a, b, c = (graph.tensor([batch, *dims]) for dims in ((rows, depth), (depth, columns), (rows, columns)))
    graph.operations.append(Operation("MATMUL", {"ADESC": a, "BDESC": b, "CDESC": c}))
    if graph.random() < 0.6:
        graph.append(graph.choice(ACTIVATIONS), graph.append("ADD", c, graph.tensor([1, 1, columns])))


def attention(graph):
    graph.type, batch = graph.choice(("HALF", "BFLOAT16")), graph.batch()
    head = graph.choice((264, 384, 512)) if graph.random() < 0.1 and batch < 100 else graph.width(128)
    dims = [batch, graph.randint(1, 2), graph.choice((130, 200)) if batch < 100 else 2, head]
    graph.operations.append(Operation("SDPA_FWD", {name + "DESC": graph.tensor(dims) for name in "QKVO"}))


def layer_norm(graph):
    rows, columns = graph.batch() + 1, 64 + graph.width()
    ports = {name: graph.tensor([rows, columns, 1, 1]) for name in ("XDESC", "YDESC")}
    ports |= {name: graph.tensor([1, columns, 1, 1]) for name in ("SCALE_DESC", "BIAS_DESC")}
    ports |= {name: graph.tensor([rows, 1, 1, 1], type="FLOAT") for name in ("MEAN_DESC", "INV_VARIANCE_DESC")}
    ports["EPSILON_DESC"] = graph.tensor([1] * 4, type="FLOAT", is_by_value=True)
    graph.operations.append(Operation("NORM_FORWARD", ports))


def elementwise(graph):
    x = graph.tensor([graph.batch(), graph.width(), graph.randint(2, 3), 4], channels_last)
    ports = {"XDESC": x, "BDESC": graph.like(x), "YDESC": graph.like(x)}
    graph.operations.append(Operation("POINTWISE", ports, settings={"MODE": graph.choice(("ADD", "MUL", "MAX"))}))
    if graph.random() < 0.5:
        graph.append(graph.choice(ACTIVATIONS), ports["YDESC"])


def odd_widths(_):
    """Takes effect while the graph is drawn."""


def large_batch(_):
    """The same."""


def one_type(graph):
    graph.any_tensor().type = graph.choice(TYPES)


def all_types(graph):
    other = graph.choice(TYPES)
    for tensor in graph.tensors.values():
        tensor.type = other if tensor.type == graph.type and not tensor.is_by_value else tensor.type


def precision(graph):
    graph.choice(graph.operations).precision = graph.choice(("HALF", "BFLOAT16", "DOUBLE", "INT32"))


def one_layout(graph):
    graph.shuffle(graph.any_tensor().order)


def all_layouts(graph):
    order = graph.choice((row_major, channels_last))
    for tensor in graph.tensors.values():
        tensor.order = order(len(tensor.dims))


def gaps(graph):
    graph.any_tensor().gap = graph.randint(1, 5)


def alignment(graph):
    graph.any_tensor().alignment = graph.choice((4, 8))


def further_operation(graph):
    ports = graph.operations[-1].ports
    output = next(ports[name] for name in ("YDESC", "CDESC", "ODESC", "DW", "DX", "Y") if name in ports)
    graph.append(graph.choice(("ERF", "SIN", "CEIL", "RELU_FWD")), output)


MUTATIONS = (
    odd_widths,
    large_batch,
    one_type,
    one_type,
    all_types,
    precision,
    one_layout,
    all_layouts,
    gaps,
    alignment,
)
MUTATIONS += (further_operation,)
