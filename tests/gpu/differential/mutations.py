"""Draws a call, and makes up to two mistakes in it. The mutations know nothing of any function."""

import random

from gpu.differential.draws import Draws
from gpu.differential.values import Descriptor, Size, Tensor

TYPES = ("DATA_FLOAT", "DATA_HALF", "DATA_DOUBLE", "DATA_BFLOAT16", "DATA_INT8", "DATA_INT32")
# cuDNN crashes on a NULL in some other places, which tests/gpu/test_every_function.py covers.
NULLABLE = ("resultRunningMean", "resultRunningVariance", "resultSaveMean", "resultSaveInvVariance", "savedMean")
NULLABLE += ("savedInvVariance", "workSpace", "workspace", "reserveSpace", "hx", "cx", "gradients", "means")


def mutate_tensor(draws, tensor):
    pick, dims = draws.pick, tensor.dims
    axis = draws.random.randrange(len(dims))
    kinds = ["size"] * 4 + ["swap", "type", "type", "layout", "rank"] + ["gaps", "reversed"] * (tensor.kind == "Tensor")
    kind = pick(*kinds)
    if kind == "size":
        dims[axis] = pick(*sorted({1, dims[axis] + 1, dims[axis] * 2, max(1, dims[axis] - 1)} - {dims[axis]}))
    elif kind == "swap":
        dims[axis], dims[1] = dims[1], dims[axis]
    elif kind == "rank":
        tensor.dims = pick([*dims, 1], dims[:-1] if len(dims) > 3 else [*dims, 1])
    elif kind == "type":
        tensor.dataType = pick(*(name for name in TYPES if name != tensor.dataType))
    elif kind == "layout":
        tensor.format = "TENSOR_NCHW" if tensor.format == "TENSOR_NHWC" else "TENSOR_NHWC"
    if tensor.strides or kind in ("gaps", "reversed"):
        tensor.strides = tensor.packed_strides()
    if kind == "gaps":
        tensor.strides = [stride * (2 if stride >= tensor.strides[axis] else 1) for stride in tensor.strides]
    if kind == "reversed":
        tensor.strides[axis] *= -1
    return kind


def mutate_setting(draws, values, parameter):
    pick, value = draws.pick, values[parameter.name]
    if isinstance(value, Size):
        value.scale = pick(0, 0.5)
    elif parameter.type == "cudnnDataType_t":
        values[parameter.name] = pick(*TYPES)
    elif isinstance(value, str):
        values[parameter.name] = draws.member(parameter.type.removeprefix("cudnn").removesuffix("_t"))
    elif isinstance(value, list):
        index = draws.random.randrange(min(len(value), 4))
        value[index] = pick(value[index] + 1, value[index] + 1, value[index] * 2, value[index] - 1)
    else:
        values[parameter.name] = -value if isinstance(value, float) else pick(value + 1, value * 2, value - 1)


def settings_of(draws, values, *functions):
    parameters = [p for function in functions for p in draws.headers.functions["cudnn" + function].parameters]
    return [p for p in parameters if isinstance(values.get(p.name), (Size, str, list, int, float))]


def mutate(draws, call):
    """Returns what it changed."""
    taken = [p.name for p in draws.headers.functions["cudnn" + call.function].parameters]
    tensors, descriptors = ([name for name in call.named(kind) if name in taken] for kind in (Tensor, Descriptor))
    settings = settings_of(draws, call.arguments, call.function)
    nullable = [name for name in taken if name in NULLABLE]
    targets = {"tensor": tensors, "descriptor": descriptors, "setting": settings, "null": nullable}
    weights = {"tensor": min(len(tensors), 4) * 2, "descriptor": len(descriptors) * 3, "setting": 3, "null": 1}
    kind = draws.pick(*(kind for kind, choices in targets.items() if choices for _ in range(weights[kind])))
    target = draws.pick(*targets[kind])
    if kind == "tensor":
        return f"{target}.{mutate_tensor(draws, call.arguments[target])}"
    if kind == "null":
        call.arguments[target] = None
        return f"{target}.null"
    if kind == "setting":
        mutate_setting(draws, call.arguments, target)
        return target.name
    held = call.arguments[target]
    parameter = draws.pick(*settings_of(draws, held.fields, held.setter, *held.amendments))
    mutate_setting(draws, held.fields, parameter)
    return f"{target}.{parameter.name}"


def draw(headers, seed):
    """The call for that seed, and its mutations."""
    draws = Draws(random.Random(seed), headers)
    call = getattr(draws, draws.pick(*draws.FAMILIES))()
    return call, [mutate(draws, call) for _ in range(draws.pick(0, 0, 0, 1, 1, 1, 1, 1, 1, 2))]
