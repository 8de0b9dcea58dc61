"""Makes drawn calls on the GPU. It reads a JSON list of [seed, edits], and prints a JSON line for each.

After each call it passes the seed to cudnnGetErrorString, which marks that call in a trace. It ends early once a
kernel has faulted.
"""

import ctypes as c
import json
import struct
import sys

from gpu.differential.mutations import draw
from gpu.differential.values import Call, Descriptor, DeviceInts, Size, Tensor
from support.cudnn_binding import Cudnn, Driver

BUFFER, SPACE = 8 << 20, 256 << 20
COUNTS = {"padA": "arrayLength", "seqLengthArray": "seqLengthArraySize"}
COUNTS |= dict.fromkeys(("dimA", "windowDimA", "padBeforeA"), "nbDims")
SCALED = ("dyDesc", "xDesc", "aDesc", "srcDesc", "yDesc")


class RefusedError(Exception):
    """A setter failed, which makes it the drawn call."""


class Caller:
    def __init__(self, cudnn, driver):
        self.cudnn, self.driver = cudnn, driver
        self.handle = cudnn.create("Create")
        self.buffers, self.made, self.taken = {}, {}, set()
        self.results = c.create_string_buffer(4096)
        size = cudnn.sizes("DropoutGetStatesSize", self.handle)
        cudnn.descriptor("Dropout", "SetDropoutDescriptor", self.handle, 0.5, self.buffer("states", False), size, 1)

    def buffer(self, name, const):
        """Inputs are never written, so they stay zero. The pointer is in the middle, to allow for negative strides."""
        key = (name, const and name != "reserveSpace")
        if key not in self.buffers:
            size = BUFFER + (SPACE if "space" in name.lower() else BUFFER)
            self.buffers[key] = self.driver.allocate(size) + BUFFER
            self.driver.call("cuMemsetD8_v2", c.c_uint64(self.buffers[key] - BUFFER), 0, c.c_size_t(size))
        return self.buffers[key]

    def set(self, function, *values):
        if status := self.cudnn.status(function, *values):
            raise RefusedError(function, status)

    def describe(self, value):
        made = self.cudnn.create(f"Create{value.kind}Descriptor")
        if isinstance(value, Descriptor):
            fields = dict(value.fields)
            fields |= {count: len(fields[array]) for array, count in COUNTS.items() if array in fields}
            for setter in (value.setter, *value.amendments):
                self.set(setter, made, *(self.argument(p, fields) for p in self.cudnn.parameters(setter)[1:]))
        elif value.kind == "Filter":
            self.set("SetFilterNdDescriptor", made, value.dataType, value.format, len(value.dims), value.dims)
        elif value.strides:
            self.set("SetTensorNdDescriptor", made, value.dataType, len(value.dims), value.dims, value.strides)
        else:
            self.set("SetTensorNdDescriptorEx", made, value.format, value.dataType, len(value.dims), value.dims)
        return made

    def size(self, size, arguments):
        parameters = self.cudnn.parameters(size.query)
        answers = {p.name: c.c_size_t() for p in parameters if p.type == "size_t*"}
        given = arguments | {name: arguments[own] for name, own in size.arguments.items() if own in arguments}
        given |= {name: c.byref(answer) for name, answer in answers.items()}
        failed = self.cudnn.status(size.query, *(self.argument(p, given) for p in parameters))
        return min(int((SPACE // 8 if failed else list(answers.values())[size.which].value) * size.scale), SPACE)

    def filler(self, parameter, arguments):
        if parameter.name == "handle":
            return self.handle
        if parameter.name.startswith(("alpha", "beta")):
            first = next((arguments[name].dataType for name in SCALED if name in self.taken), None)
            return c.create_string_buffer(
                struct.pack("d" if first == "DATA_DOUBLE" else "f", arguments.get(parameter.name, 1)), 16
            )
        if parameter.type == "void*" and parameter.name != "valuePtr":
            return self.buffer(parameter.name, parameter.const)
        return c.create_string_buffer(16) if parameter.const else self.results

    def argument(self, parameter, arguments):
        if parameter.name not in arguments or parameter.name == "beta":
            return self.filler(parameter, arguments)
        value = arguments[parameter.name]
        if isinstance(value, (Tensor, Descriptor)):
            if id(value) not in self.made:
                self.made[id(value)] = self.describe(value)
            return self.made[id(value)]
        if isinstance(value, DeviceInts):
            address = self.buffer("ints " + parameter.name, True)
            self.driver.write(address, struct.pack(f"{len(value.values)}i", *value.values))
            return address
        if isinstance(value, list):
            return value + [1] * 16  # in case a mutation has made cuDNN read further
        return self.size(value, arguments) if isinstance(value, Size) else value

    def make(self, call):
        """The function that was called last, and its status."""
        self.made, self.taken = {}, {p.name for p in self.cudnn.parameters(call.function)}
        try:
            values = [self.argument(parameter, call.arguments) for parameter in self.cudnn.parameters(call.function)]
        except RefusedError as refusal:
            return refusal.args
        return call.function, self.cudnn.status(call.function, *values)


def main():
    cudnn, driver = Cudnn(), Driver()
    caller = Caller(cudnn, driver)
    for seed, edits in json.load(sys.stdin):
        call, mutations = draw(cudnn.headers, seed)
        if edits:  # a fix has to work with the sizes that the refused call had
            caller.made = {}
            taken = {parameter.name for parameter in cudnn.parameters(call.function)}
            call.arguments |= {
                n: caller.size(size, call.arguments) for n, size in call.named(Size).items() if n in taken
            }
        for edit in edits:
            call.correct(edit)
        for earlier in call.before:
            caller.make(Call(earlier.function, earlier.arguments | call.arguments) if edits else earlier)
        function, status = caller.make(call)
        cudnn.status("GetErrorString", seed)
        faulted = driver.library.cuCtxSynchronize() != 0 or status // 1000 == 5
        outcome = {"seed": seed, "function": "cudnn" + function, "mutations": mutations, "status": status}
        print("\n" + json.dumps(outcome | {"faulted": faulted}), flush=True)
        if faulted:
            return


if __name__ == "__main__":
    main()
