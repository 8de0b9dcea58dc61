"""cuDNN and the CUDA driver through ctypes, which reaches them by dlopen and dlsym."""

import ctypes as c
import os

from support.cudnn_headers import Headers

VALUE_TYPES = {
    "float": c.c_float,
    "double": c.c_double,
    "size_t": c.c_size_t,
    "int64_t": c.c_int64,
    "unsigned long long": c.c_uint64,
}


def ints(values):
    return (c.c_int * len(values))(*values)


class Cudnn:
    """Functions are named without `cudnn`. A str argument is an enum value without `CUDNN_`; a list is an int array."""

    def __init__(self):
        self.headers = Headers(os.environ["CUDNN_INCLUDE_DIR"])
        self.library = c.CDLL(os.environ["CUDNN_LIBRARY"])

    def parameters(self, function):
        return self.headers.functions["cudnn" + function].parameters

    def convert(self, parameter, value):
        if isinstance(value, str):
            return c.c_int(self.headers.constants["CUDNN_" + value])
        if isinstance(value, list):
            return ints(value)
        if not isinstance(value, (int, float)):
            return value
        if parameter.type.endswith(("*", "Descriptor_t", "Handle_t", "Stream_t")):
            return c.c_void_p(value)
        return VALUE_TYPES.get(parameter.type, c.c_int)(value)

    def status(self, function, *values):
        arguments = [self.convert(p, v) for p, v in zip(self.parameters(function), values, strict=True)]
        return getattr(self.library, "cudnn" + function)(*arguments)

    def last_error(self, size=1024):
        text = c.create_string_buffer(size)
        self.status("GetLastErrorString", text, size)
        return text.value.decode()

    def call(self, function, *values):
        if status := self.status(function, *values):
            raise RuntimeError(f"cudnn{function} returned {status}: {self.last_error()}")

    def create(self, function):
        made = c.c_void_p()
        self.call(function, c.byref(made))
        return made.value

    def descriptor(self, kind, setter, *values):
        made = self.create(f"Create{kind}Descriptor")
        self.call(setter, made, *values)
        return made

    def sizes(self, function, *values, count=1):
        answers = [c.c_size_t() for _ in range(count)]
        self.call(function, *values, *map(c.byref, answers))
        return answers[0].value if count == 1 else [a.value for a in answers]


class Driver:
    def __init__(self):
        self.library = c.CDLL("libcuda.so.1")
        context = c.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", c.byref(context), 0)
        self.call("cuCtxSetCurrent", context)

    def call(self, function, *arguments):
        if status := getattr(self.library, function)(*arguments):
            raise RuntimeError(f"{function} returned {status}")

    def allocate(self, size):
        address = c.c_uint64()
        self.call("cuMemAlloc_v2", c.byref(address), c.c_size_t(size))
        return address.value

    def free(self, address):
        self.call("cuMemFree_v2", c.c_uint64(address))

    def write(self, address, data):
        self.call("cuMemcpyHtoD_v2", c.c_uint64(address), data, c.c_size_t(len(data)))

    def read(self, address, size):
        data = c.create_string_buffer(size)
        self.call("cuMemcpyDtoH_v2", data, c.c_uint64(address), c.c_size_t(size))
        return data.raw

    def synchronize(self):
        self.call("cuCtxSynchronize")
