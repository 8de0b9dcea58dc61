"""The API table and the exports of a library, as plain values."""

import functools
import subprocess

from support.harness import built


@functools.cache
def table():
    """Each function's parameters, as [name, role, writes, enum or object kind]."""
    rows = [line.split("\t") for line in subprocess.check_output([built("print_api_table")], text=True).splitlines()]
    return {name: [parameter.split(":") for parameter in parameters] for name, *parameters in rows}


@functools.cache
def exports(library):
    listed = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return {name.split("@")[0] for _, kind, name in map(str.split, listed.splitlines()) if kind != "A"}
