"""The attention graphs that PyTorch has built on a GPU, rebuilt from their recording and run on seeded data."""

import copy
import ctypes as c
import functools
import json
import lzma
import struct

import torch

from computations.bench import Computation, at, cudnn, gradients, handle
from computations.graphs import execution
from support import graph_binding as api
from support.harness import RECORDINGS

# PyTorch's UIDs. cudnn-frontend numbers the scratch tensors that it adds.
Q, K, V, OUTPUT, BIAS, SCALE, SEED, OFFSET, STATISTICS, DO, DQ, DK, DV = range(13)
DBIAS = 10**6
PLAIN, WITH_BIAS, GROUPED, INTERLEAVED = 0, 2, 3, 4  # the recorded cases
TYPES = {0: torch.float, 2: torch.half, 4: torch.int, 9: torch.bfloat16, 10: torch.long}
ELEMENTS = {0: c.c_uint64, 2: c.c_bool, 3: c.c_int64, 4: c.c_float, 5: c.c_double, 15: c.c_uint64}


def constant(name):
    return api.CONSTANTS["CUDNN_" + name]


class Recorded:
    def __init__(self, kind):
        self.kind, self.attributes = kind, {}

    def __getitem__(self, name):
        return self.attributes.get(constant("ATTR_" + name), (0, [0]))[1]

    def set(self, name, kind, values):
        self.attributes[constant("ATTR_" + name)] = constant(kind), values

    def given(self, port):
        return self.attributes.get(constant("ATTR_OPERATION_" + port), (0, []))[1]

    def parts(self):
        inner = (
            part
            for kind, values in self.attributes.values()
            if kind == constant("TYPE_BACKEND_DESCRIPTOR")
            for part in values
        )
        return [self, *(found for part in inner for found in part.parts())]

    def rebuilt(self, made):
        if self in made:
            return made[self]
        address = c.c_void_p()
        cudnn.call("BackendCreateDescriptor", self.kind, c.byref(address))
        for attribute, (kind, values) in self.attributes.items():
            if kind == constant("TYPE_BACKEND_DESCRIPTOR"):
                values = [part.rebuilt(made) for part in values]
            elif kind in (constant("TYPE_FLOAT"), constant("TYPE_DOUBLE")):
                values = struct.unpack(f"{len(values)}d", struct.pack(f"{len(values)}q", *values))
            elif kind == constant("TYPE_HANDLE"):
                values = [handle]
            cudnn.call(
                "BackendSetAttribute",
                address.value,
                attribute,
                kind,
                len(values),
                (ELEMENTS.get(kind, c.c_int) * len(values))(*values),
            )
        cudnn.call("BackendFinalize", address.value)
        return made.setdefault(self, int.__new__(api.Node, address.value))


def uid_of(part):
    return part["TENSOR_UNIQUE_ID"][0]


@functools.cache
def recorded_graphs():
    """A forward and a backward one for each case of gpu/frameworks.py's attention."""
    live, graphs, call = {}, [], {}
    for line in lzma.decompress((RECORDINGS / "frameworks/attention.trace.xz").read_bytes()).splitlines():
        record = json.loads(line)
        call = record if "call" in record else call
        function, arguments = call.get("function"), call.get("arguments")
        if function == "cudnnBackendCreateDescriptor" and "return" in record:
            live[record["written"]["descriptor"][0]] = made = Recorded(arguments["descriptorType"])
            graphs += [made] if made.kind == constant("BACKEND_OPERATIONGRAPH_DESCRIPTOR") else []
        elif function == "cudnnBackendSetAttribute" and "call" in record:
            kind, values = arguments["attributeType"], (arguments["arrayOfElements"] or {}).get("values", [])
            values = [live[part] for part in values] if kind == constant("TYPE_BACKEND_DESCRIPTOR") else values
            live[arguments["descriptor"]].attributes[arguments["attributeName"]] = kind, values
    return graphs


@functools.cache
def with_bias_gradient(graph):
    """As cudnn-frontend asks for it: a sum of the scores' gradient, before that is scaled."""
    graph = copy.deepcopy(graph)
    *_, scaling = (
        step for step in graph["OPERATIONGRAPH_OPS"] if any(uid_of(b) == SCALE for b in step.given("POINTWISE_BDESC"))
    )
    gradient = copy.deepcopy(next(part for part in graph.parts() if uid_of(part) == BIAS))
    gradient.set("TENSOR_UNIQUE_ID", "TYPE_INT64", [DBIAS])
    gradient.set("TENSOR_STRIDES", "TYPE_INT64", torch.empty(gradient["TENSOR_DIMENSIONS"]).stride())
    settings = Recorded(constant("BACKEND_REDUCTION_DESCRIPTOR"))
    settings.set("REDUCTION_OPERATOR", "TYPE_REDUCTION_OPERATOR_TYPE", [constant("REDUCE_TENSOR_ADD")])
    settings.set("REDUCTION_COMP_TYPE", "TYPE_DATA_TYPE", [constant("DATA_FLOAT")])
    reduction = Recorded(constant("BACKEND_OPERATION_REDUCTION_DESCRIPTOR"))
    for port, parts in ("XDESC", scaling.given("POINTWISE_XDESC")), ("YDESC", [gradient]), ("DESC", [settings]):
        reduction.set("OPERATION_REDUCTION_" + port, "TYPE_BACKEND_DESCRIPTOR", parts)
    graph["OPERATIONGRAPH_OPS"].append(reduction)
    return graph


def bias_gradient(draw):
    """No recording has one. Its gradients are so small that half has few digits for them."""
    return attention_in(with_bias_gradient(recorded_graphs()[2 * WITH_BIAS + 1]), True, draw, size_of_slopes=1e-3)


def attention(draw):
    case, is_backward = draw.choice((PLAIN, WITH_BIAS, GROUPED, INTERLEAVED)), draw.random() < 0.5
    return attention_in(recorded_graphs()[2 * case + is_backward], is_backward, draw)


def attention_in(graph, is_backward, draw, size_of_slopes=1):
    tensors, pointers = {}, {}
    values = draw.kept = {}  # until the call
    for part in graph.parts():
        uid, layout = uid_of(part), (part["TENSOR_DIMENSIONS"], part["TENSOR_STRIDES"])
        if part.kind != constant("BACKEND_TENSOR_DESCRIPTOR") or part["TENSOR_IS_VIRTUAL"][0] or uid in pointers:
            continue
        if part["TENSOR_IS_BY_VALUE"][0]:
            values[uid] = c.c_float(0.125 if uid == SCALE else 1)
            pointers[uid] = c.addressof(values[uid])
        else:
            dims = [size if stride else 1 for size, stride in zip(*layout, strict=True)]
            tensor = draw.fill(draw.strided(dims, layout[1], TYPES[part["TENSOR_DATA_TYPE"][0]]))
            tensors[uid] = tensor.mT if uid in (K, V) and tensor.stride(3) != 1 else tensor  # as a matmul takes it
            pointers[uid] = at(tensors[uid])

    def spread(heads):
        return heads.repeat_interleave(tensors[Q].shape[1] // heads.shape[1], 1)

    def scores(q, k):
        return q @ spread(k).mT * values[SCALE].value + tensors.get(BIAS, 0)

    q, k, v = (tensors[uid].double() for uid in (Q, K, V))
    forward, results = (
        [tensors[OUTPUT], tensors[STATISTICS]],
        [scores(q, k).softmax(3) @ spread(v), scores(q, k).logsumexp(3, keepdim=True)],
    )
    call = execution(draw, graph.rebuilt({}), pointers)
    if not is_backward:
        return Computation(call, forward, lambda: results)
    for tensor, result in zip(forward, results, strict=True):
        tensor.copy_(result)
    # As the graph says, with the output as it was stored.
    shares, slopes = scores(q, k).softmax(3), tensors[DO].mul_(size_of_slopes).double()
    of_scores = shares * (slopes @ spread(v).mT - (slopes * tensors[OUTPUT]).sum(3, keepdim=True))
    results = [*gradients(scores, (q, k), of_scores), *gradients(lambda v: shares @ spread(v), [v], slopes)]
    draw.statistics = tensors[STATISTICS]
    outputs = [tensors[uid] for uid in (DQ, DK, DV)]
    if DBIAS in tensors:  # from the scaled gradient in half, as cuDNN is taken to do
        parts = (of_scores * values[SCALE].value).half().double() / values[SCALE].value
        outputs, results = [tensors[DBIAS], *outputs], [parts.sum_to_size(tensors[DBIAS].shape), *results]
    return Computation(call, outputs, lambda: results)
