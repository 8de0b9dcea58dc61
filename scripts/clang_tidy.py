"""Runs clang-tidy on every tracked C++ file:  clang_tidy.py BUILD_FOLDER

Most of its time goes to the standard headers, so the files of one folder are read as one.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

KEPT_FLAGS = ("-I", "-D", "-std=")


def clang_flags(commands: list[str]) -> list[str]:
    """The part of these GCC command lines that clang needs. It could not read GCC's precompiled headers."""
    words = [word for command in commands for word in shlex.split(command)]
    system_folders = [words[at + 1] for at, word in enumerate(words) if word == "-isystem"]
    # libbacktrace's header is among GCC's own.
    gcc_folder = subprocess.check_output([words[0], "-print-file-name=include"], text=True).strip()
    kept = [word for word in words if word.startswith(KEPT_FLAGS)]
    flags = [*kept, *(f"-isystem{folder}" for folder in system_folders), f"-idirafter{gcc_folder}", "-w"]
    return list(dict.fromkeys(flags))


def as_one_unit(files: list[Path]) -> str:
    includes = [f'#include "{file}"  // NOLINT(bugprone-suspicious-include)\n' for file in files]
    if files[0].parent.name != "examples":
        return "".join(includes)
    # Each example has a main of its own.
    shared = "#include <cmath>\n" + "".join(f'#include "{header}"\n' for header in files[0].parent.glob("support/*.h"))
    return shared + "".join(f"namespace example{number} {{\n{line}}}\n" for number, line in enumerate(includes))


def passes(files: list[Path], commands: list[str]) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.write(as_one_unit(files))
        unit.flush()
        tidy = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", unit.name, "--", *clang_flags(commands)]
        done = subprocess.run(tidy, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def sources_of(unit: Path) -> list[Path]:
    """CMake's unity files include them."""
    names = re.findall(r'#include "(.*)"', unit.read_text()) if unit.parent.name == "Unity" else [str(unit)]
    return [Path(name).resolve() for name in names]


def main(build: Path) -> int:
    entries = json.loads((build / "compile_commands.json").read_text())
    entries = {source: entry for entry in entries for source in sources_of(Path(entry["file"]))}
    files = [
        Path(name).resolve() for name in subprocess.check_output(["git", "ls-files", "*.cpp"], text=True).splitlines()
    ]
    batches: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    for file in files:
        target = entries[file]["command"].split(".dir/")[0].split("/")[-1]
        batches[file.parent, "" if file.parent.name == "examples" else target].append(file)
    largest_first = sorted(batches.values(), key=len, reverse=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        commands = ([entries[file]["command"] for file in batch] for batch in largest_first)
        results = list(pool.map(passes, largest_first, commands))
    print(f"clang-tidy: {len(files)} files, in {len(results)} batches of which {sum(results)} are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
