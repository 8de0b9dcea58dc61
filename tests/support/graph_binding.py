"""cuDNN's graph API through ctypes. A call that fails is noted in `failures`, and the program carries on."""

import ctypes as c
import math

from support.cudnn_binding import Cudnn

cudnn = Cudnn()
CONSTANTS = cudnn.headers.constants
failures = []

ENUM_TYPES = {
    "DATA": "DATA_TYPE",
    "CROSS": "CONVOLUTION_MODE",
    "POINTWISE": "POINTWISE_MODE",
    "HEUR": "HEUR_MODE",
    "REDUCE": "REDUCTION_OPERATOR_TYPE",
    "LAYER": "NORM_MODE",
    "BATCH": "NORM_MODE",
    "NORM": "NORM_FWD_PHASE",
}
BITS = {"HALF": 16, "BFLOAT16": 16, "FLOAT": 32, "DOUBLE": 64, "INT32": 32, "INT8": 8, "FP4_E2M1": 4}


class Handle(int):
    pass


class Pointer(int):
    pass


def encode(values):
    """The attribute type and the C array for a list of Python values."""
    first = values[0]
    if isinstance(first, str):
        return ENUM_TYPES[first.split("_")[0]], (c.c_int * len(values))(*(CONSTANTS["CUDNN_" + v] for v in values))
    kinds = (
        (Node, "BACKEND_DESCRIPTOR", c.c_uint64),
        (Handle, "HANDLE", c.c_uint64),
        (Pointer, "VOID_PTR", c.c_uint64),
        (bool, "BOOLEAN", c.c_bool),
        (int, "INT64", c.c_int64),
        (float, "FLOAT", c.c_float),
    )
    name, element = next((name, element) for kind, name, element in kinds if isinstance(first, kind))
    return name, (element * len(values))(*values)


def noted(function, *values):
    if status := cudnn.status(function, *values):
        failures.append(f"{function} {status}")
    return status


class Node(int):
    """A backend descriptor. An attribute is named without the part that comes from the descriptor's kind."""

    def __new__(cls, kind, **attributes):
        made = c.c_void_p()
        cudnn.call("BackendCreateDescriptor", f"BACKEND_{kind}_DESCRIPTOR", c.byref(made))
        self = super().__new__(cls, made.value)
        self.prefix = "ATTR_" + kind.replace("BACKWARD", "BWD").replace("NORM_FORWARD", "NORM_FWD") + "_"
        self.attributes = {}
        return self.set(**attributes)

    def set_raw(self, name, kind, count, array):
        noted("BackendSetAttribute", self, name if name.startswith("ATTR") else self.prefix + name, kind, count, array)
        return self

    def set(self, **attributes):
        self.attributes.update(attributes)
        for name, value in attributes.items():
            if isinstance(value, bytes):
                self.set_raw(name, "TYPE_CHAR", len(value), value)
            elif isinstance(value, c.Structure):
                self.set_raw(name, "TYPE_VOID_PTR", 1, c.byref(value))
            elif value is not None:
                kind, array = encode(value if isinstance(value, list) else [value])
                self.set_raw(name, "TYPE_" + kind, len(array), array)
        return self

    def get(self, name, kind, array):
        """Returns how many elements there are."""
        count, wanted = c.c_int64(), len(array) if array else 0
        noted("BackendGetAttribute", self, self.prefix + name, "TYPE_" + kind, wanted, c.byref(count), array)
        return count.value

    def number(self, name):
        value = (c.c_int64 * 1)()
        self.get(name, "INT64", value)
        return value[0]

    def text(self):
        text = c.create_string_buffer(self.get("JSON_REPRESENTATION", "CHAR", None))
        self.get("JSON_REPRESENTATION", "CHAR", text)
        return text.raw

    def done(self):
        noted("BackendFinalize", self)
        return self

    def works(self):
        return cudnn.status("BackendFinalize", self) == 0

    def destroy(self):
        noted("BackendDestroyDescriptor", self)


def tensor(uid, dims, order=None, dtype="HALF", **more):
    """`order` lists the axes from the outermost, and is row-major by default."""
    order = list(order or range(len(dims)))
    strides = [math.prod(dims[inner] for inner in order[order.index(axis) + 1 :]) for axis in range(len(dims))]
    usual = {"DATA_TYPE": "DATA_" + dtype, "DIMENSIONS": dims, "STRIDES": strides, "BYTE_ALIGNMENT": 16}
    made = Node("TENSOR", UNIQUE_ID=uid, **{**usual, **more}).done()
    made.uid, made.dims, made.bytes = uid, dims, math.prod(dims) * BITS.get(dtype, 8) // 8
    return made


def nhwc(uid, dims, dtype="HALF", **more):
    return tensor(uid, dims, (0, *range(2, len(dims)), 1), dtype, **more)


def window(rank=2, **more):
    ones = dict.fromkeys(("PRE_PADDINGS", "POST_PADDINGS", "DILATIONS", "FILTER_STRIDES"), [1] * rank)
    usual = {"COMP_TYPE": "DATA_FLOAT", "CONV_MODE": "CROSS_CORRELATION", "SPATIAL_DIMS": rank, **ones}
    return Node("CONVOLUTION", **{**usual, **more}).done()


def convolution(x, w, y, **more):
    usual = {"X": x, "W": w, "Y": y, "CONV_DESC": window(len(x.dims) - 2), "ALPHA": 1.0, "BETA": 0.0}
    return Node("OPERATION_CONVOLUTION_FORWARD", **{**usual, **more}).done()


def pointwise(mode, x, y, b=None):
    settings = Node("POINTWISE", MODE="POINTWISE_" + mode, MATH_PREC="DATA_FLOAT").done()
    return Node("OPERATION_POINTWISE", PW_DESCRIPTOR=settings, XDESC=x, BDESC=b, YDESC=y).done()


def matmul(a, b, result):
    settings = Node("MATMUL", COMP_TYPE="DATA_FLOAT").done()
    return Node("OPERATION_MATMUL", ADESC=a, BDESC=b, CDESC=result, DESC=settings).done()


def attention(q, k, v, o, **more):
    return Node("OPERATION_SDPA_FWD", QDESC=q, KDESC=k, VDESC=v, ODESC=o, **more).done()


def graph(*operations, handle=None, **more):
    return Node("OPERATIONGRAPH", OPS=list(operations), HANDLE=handle, **more).done()


def candidates(operations, mode="A", into=None):
    """What the heuristics propose."""
    heuristics = Node("ENGINEHEUR", OPERATION_GRAPH=operations, MODE="HEUR_MODE_" + mode)
    if not heuristics.works():
        return []
    configurations = into or [Node("ENGINECFG") for _ in range(16)]
    found = heuristics.get("RESULTS", "BACKEND_DESCRIPTOR", encode(configurations)[1])
    heuristics.destroy()
    return configurations[:found]


def first_plan(handle, operations, least_workspace=0):
    for mode in ("A", "FALLBACK"):
        for configuration in candidates(operations, mode):
            plan = Node("EXECUTION_PLAN", HANDLE=handle, ENGINE_CONFIG=configuration)
            if plan.works() and plan.number("WORKSPACE_SIZE") >= least_workspace:
                return plan
    return None


def pack(uids, pointers, workspace=0, **more):
    pointers = [Pointer(p) for p in pointers]
    return Node("VARIANT_PACK", UNIQUE_IDS=uids, DATA_POINTERS=pointers, WORKSPACE=Pointer(workspace), **more).done()
