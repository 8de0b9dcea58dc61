"""Makes the calls of valid_calls.py:  every_function.py valid|MISTAKE TYPE LAYOUT [FAMILY...]

With a mistake, each call is made once for each argument that can have it, and "function argument" is printed. That
needs on_error=skip.
"""

import ctypes as c
import hashlib
import sys

from gpu.valid_calls import Data, ValidCalls
from support.cudnn_binding import Cudnn, Driver

cudnn, driver = Cudnn(), Driver()
HOST = c.create_string_buffer(1 << 20)


def freed(size):
    address = driver.allocate(size)
    driver.free(address)
    return address


def blank(parameter):
    kind = parameter.type.removeprefix("cudnn").removesuffix("Descriptor_t")
    return None if kind == "LRN" else cudnn.create(f"Create{kind}Descriptor")


def spoil(mistake, parameter, value):
    """The argument with that mistake, or None if it cannot have it."""
    if isinstance(value, Data):
        size = len(value.contents)
        spoilers = {
            "host": lambda: c.addressof(HOST),
            "freed": lambda: freed(size),
            "short": lambda: None if parameter.name == "labels" else driver.allocate(size - 1),
            "misaligned": lambda: driver.allocate(size + 1) + 1 if value.format else None,
        }
        return spoilers.get(mistake, lambda: None)()
    if mistake == "device" and value is not None and parameter.type.endswith("*"):
        return driver.allocate(1024)
    if mistake == "blank" and value is not None and parameter.type.endswith("Descriptor_t"):
        return blank(parameter)
    return None


def main(mistake, data_type, layout, *families):
    calls = ValidCalls(cudnn, driver, data_type, layout)
    uploaded = {}

    def place(value):
        if not isinstance(value, Data):
            return value
        if id(value) not in uploaded:
            uploaded[id(value)] = driver.allocate(len(value.contents)), value
            driver.write(uploaded[id(value)][0], value.contents)
        return uploaded[id(value)][0]

    for call in (call for family in families or calls.FAMILIES for call in getattr(calls, family)()):
        arguments = {name: place(value) for name, value in call.arguments.items()}
        if mistake == "valid":
            cudnn.call(call.function, *arguments.values())
            driver.synchronize()
            buffers = [
                (arguments[n], len(v.contents)) for n, v in call.arguments.items() if isinstance(v, Data) and v.format
            ]
            print(call.function, hashlib.sha1(b"".join(driver.read(*buffer) for buffer in buffers)).hexdigest())
            continue
        for parameter in cudnn.parameters(call.function):
            if spoiled := spoil(mistake, parameter, call.arguments[parameter.name]):
                status = cudnn.status(call.function, *{**arguments, parameter.name: spoiled}.values())
                print("cudnn" + call.function, parameter.name, status, "skipped" in cudnn.last_error())


main(*sys.argv[1:])
