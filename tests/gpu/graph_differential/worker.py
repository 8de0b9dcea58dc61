"""Builds drawn graphs. It reads a JSON list of [seed, edits], and prints how each ended. One with edits is also run."""

import ctypes as c
import json
import sys

from gpu.graph_differential.draws import Graph
from support import graph_binding as api
from support.cudnn_binding import Driver

cudnn, driver = api.cudnn, Driver()
handle = api.Handle(cudnn.create("Create"))
EPSILON = c.c_float(1e-5)


def described(uid, tensor):
    settings = {"STRIDES": tensor.strides, "BYTE_ALIGNMENT": tensor.alignment}
    return api.tensor(
        uid, tensor.dims, None, tensor.type, IS_VIRTUAL=tensor.is_virtual, IS_BY_VALUE=tensor.is_by_value, **settings
    )


def built(operation, tensors):
    made = api.Node("OPERATION_" + operation.kind, **{name: tensors[uid] for name, uid in operation.ports.items()})
    precision = "DATA_" + operation.precision
    if operation.kind.startswith("CONVOLUTION"):
        window = api.window(len(operation.settings["FILTER_STRIDES"]), COMP_TYPE=precision, **operation.settings)
        made.set(CONV_DESC=window, ALPHA=1.0, BETA=0.0)
    elif operation.kind == "POINTWISE":
        mode = "POINTWISE_" + operation.settings["MODE"]
        made.set(PW_DESCRIPTOR=api.Node("POINTWISE", MODE=mode, MATH_PREC=precision).done())
    elif operation.kind == "MATMUL":
        made.set(DESC=api.Node("MATMUL", COMP_TYPE=precision).done())
    elif operation.kind == "NORM_FORWARD":
        made.set(MODE="LAYER_NORM", PHASE="NORM_FWD_TRAINING")
    return made.done()


def plans(operations):
    for mode in ("A", "FALLBACK"):
        for configuration in api.candidates(operations, mode):
            plan = api.Node("EXECUTION_PLAN", HANDLE=handle, ENGINE_CONFIG=configuration)
            if plan.works():
                yield plan


def runs(graph, uids, plan):
    tensors = {uid: graph.tensors[uid] for uid in uids if not graph.tensors[uid].is_virtual}
    sizes = [8 * max(map(int.__mul__, tensor.dims, tensor.strides)) for tensor in tensors.values()]
    *buffers, workspace = memory = [driver.allocate(size + 1) for size in (*sizes, plan.number("WORKSPACE_SIZE"))]
    pointers = [
        c.addressof(EPSILON) if own.is_by_value else at for own, at in zip(tensors.values(), buffers, strict=True)
    ]
    status = cudnn.status("BackendExecute", handle, plan, api.pack(list(tensors), pointers, workspace))
    driver.synchronize()
    for address in memory:
        driver.free(address)
    return status == 0


def outcome_of(seed, edits):
    graph = Graph(seed)
    for edit in edits or ():
        graph.apply(edit)
    api.failures.clear()
    kept = [operation for operation in graph.operations if operation.kind]
    uids = sorted({uid for operation in kept for uid in operation.ports.values()})
    tensors = {uid: described(uid, graph.tensors[uid]) for uid in uids}
    operations = api.Node("OPERATIONGRAPH", OPS=[built(operation, tensors) for operation in kept], HANDLE=handle)
    if api.failures:
        return "invalid"
    if not operations.works():
        return "no plan"
    if edits:
        return "runs" if any(runs(graph, uids, plan) for plan in plans(operations)) else "fails"
    return "planned" if any(plans(operations)) else "no plan"


for seed, edits in json.load(sys.stdin):
    # A finding's stack then tells its seed.
    outcome = eval(compile(f"outcome_of({seed}, {edits})", f"seed {seed}", "eval"))
    print(json.dumps({"seed": seed, "outcome": outcome}), flush=True)
