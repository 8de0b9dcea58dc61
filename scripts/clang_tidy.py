"""Runs clang-tidy on every tracked C++ file:  clang_tidy.py BUILD_FOLDER"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

KEPT_FLAGS = ("-I", "-D", "-std=")


def clang_flags(command: str) -> list[str]:
    """The part of a GCC command line that clang needs. It could not read GCC's precompiled headers."""
    words = shlex.split(command)
    system_folders = [words[at + 1] for at, word in enumerate(words) if word == "-isystem"]
    # libbacktrace's header is among GCC's own.
    gcc_folder = subprocess.check_output([words[0], "-print-file-name=include"], text=True).strip()
    kept = [word for word in words if word.startswith(KEPT_FLAGS)]
    return [*kept, *(f"-isystem{folder}" for folder in system_folders), f"-idirafter{gcc_folder}", "-w"]


def passes(file: str, command: str) -> bool:
    done = subprocess.run(
        ["clang-tidy", "--quiet", file, "--", *clang_flags(command)], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main(build: Path) -> int:
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    files = subprocess.check_output(["git", "ls-files", "*.cpp"], text=True).splitlines()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, files, (commands[Path(file).resolve()] for file in files)))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
