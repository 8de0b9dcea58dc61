"""The attention graphs that PyTorch has built on a GPU, rebuilt from their recording and run on seeded data."""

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
TYPES = {0: torch.float, 2: torch.half, 4: torch.int, 9: torch.bfloat16, 10: torch.long}
ELEMENTS = {0: c.c_uint64, 2: c.c_bool, 3: c.c_int64, 4: c.c_float, 5: c.c_double, 15: c.c_uint64}


def constant(name):
    return api.CONSTANTS["CUDNN_" + name]


class Recorded:
    def __init__(self, kind):
        self.kind, self.attributes = kind, {}

    def __getitem__(self, name):
        return self.attributes.get(constant("ATTR_" + name), (0, [0]))[1]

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


def attention(draw):
    plain, with_bias, grouped, interleaved = 0, 2, 3, 4
    case, is_backward = draw.choice((plain, with_bias, grouped, interleaved)), draw.random() < 0.5
    graph, tensors, pointers = recorded_graphs()[2 * case + is_backward], {}, {}
    values = draw.kept = {}  # until the call
    for part in graph.parts():
        uid, layout = part["TENSOR_UNIQUE_ID"][0], (part["TENSOR_DIMENSIONS"], part["TENSOR_STRIDES"])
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
    shares, slopes = scores(q, k).softmax(3), tensors[DO].double()
    of_scores = shares * (slopes @ spread(v).mT - (slopes * tensors[OUTPUT]).sum(3, keepdim=True))
    results = [*gradients(scores, (q, k), of_scores), *gradients(lambda v: shares @ spread(v), [v], slopes)]
    draw.statistics = tensors[STATISTICS]
    return Computation(call, [tensors[uid] for uid in (DQ, DK, DV)], lambda: results)
