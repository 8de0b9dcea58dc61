"""Calls as plain values, which can be mutated or corrected before they are made."""

import copy
import math
from dataclasses import dataclass, field


@dataclass
class Tensor:
    dataType: str
    dims: list
    format: str = "TENSOR_NCHW"
    strides: list = None  # in place of the format
    kind: str = "Tensor"

    def packed_strides(self):
        order = list(range(len(self.dims)))
        if self.format == "TENSOR_NHWC":
            order = [0, *order[2:], 1]
        return [math.prod(self.dims[a] for a in order[order.index(axis) + 1 :]) for axis in range(len(order))]


@dataclass
class Descriptor:
    """Any other descriptor. The fields are its setter's parameters, then those of `amendments`."""

    kind: str
    setter: str
    fields: dict
    amendments: tuple = ()


@dataclass
class Size:
    """Result number `which` of a query, asked with the call's own arguments under these names. A mutation scales it."""

    query: str
    arguments: dict = field(default_factory=dict)
    which: int = 0
    scale: float = 1


@dataclass
class DeviceInts:
    values: list


@dataclass
class Call:
    """Arguments go by the header's names. The handle, scaling factors, buffers and results may be left out."""

    function: str
    arguments: dict
    before: list = field(default_factory=list)  # calls that have to come first

    def __post_init__(self):
        self.arguments = {name: copy.deepcopy(value) for name, value in self.arguments.items()}

    def named(self, kind):
        return {name: value for name, value in self.arguments.items() if isinstance(value, kind)}

    def correct(self, edit):
        """Applies one edit of a confirmed fix."""
        name, setting = edit["argument"], edit["setting"]
        value = edit["name"].removeprefix("CUDNN_") if edit["name"] and setting != "auxFlags" else edit["value"]
        target = self.arguments.get(name)
        if setting == "value":
            self.arguments[name] = value
        elif setting == "buffer":
            del self.arguments[name]
        elif isinstance(target, Descriptor):
            assert setting in target.fields, edit
            target.fields[setting] = value
        elif setting.startswith("dim"):
            target.dims[int(setting[-1])] = value
            target.strides = target.strides and target.packed_strides()
        elif setting == "format":
            target.format, target.strides = value, None
        else:
            assert setting == "dataType", edit
            target.dataType = value
