"""Reads function signatures and enum values out of the installed cuDNN headers."""

import re
from pathlib import Path
from typing import NamedTuple

PARTS = ("graph", "ops", "cnn", "adv")
PARTS += tuple(f"{part}_{use}" for part in PARTS[1:] for use in ("infer", "train"))  # cuDNN 8
PARTS += ("backend",)  # likewise
PARTS += ("subquadratic_ops", "gnn_ops")


class Parameter(NamedTuple):
    name: str
    type: str  # without const; an array is a pointer
    const: bool


class Signature(NamedTuple):
    result: str
    parameters: list


def parse_parameter(text):
    declared, name, array = re.fullmatch(r"(.*?)(\w+)(\[\])?", text.strip()).groups()
    bare = re.sub(r"\bconst\b", "", declared).strip().replace(" *", "*")
    return Parameter(name, bare + ("*" if array else ""), "const" in declared)


class Headers:
    def __init__(self, folder):
        text = "".join(path.read_text() for part in PARTS if (path := Path(folder, f"cudnn_{part}.h")).exists())
        text = re.sub(r"/\*.*?\*/|//[^\n]*|CUDNN_DEPRECATED(_ENUM)?\b", "", text, flags=re.DOTALL)
        text = " ".join(re.sub(r"^#.*$", "", text, flags=re.MULTILINE).split())
        self.functions = {}
        for result, name, listed in re.findall(r"(\w+ \*|\w+) ?CUDNNWINAPI (cudnn\w+) ?\((.*?)\);", text):
            self.functions[name] = Signature(result, [parse_parameter(p) for p in listed.split(",") if p != "void"])
        self.enums = {}
        for body, name in re.findall(r"typedef enum \{(.*?)\} ?(\w+)", text):
            self.enums[name] = {key: int(value) for key, value in re.findall(r"(\w+) *= *(\d+)", body)}
        self.constants = {key: value for members in self.enums.values() for key, value in members.items()}
