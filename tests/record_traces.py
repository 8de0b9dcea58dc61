"""Records the project's own programs on a GPU, for tests/data:  record_traces.py FOLDER

It needs the environment that CTest gives the tests. Paths are cut down to file names.
"""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.harness import BUILD, COMMAND, TESTS, built


def without_folders(entry):
    return {key: Path(value).name if key in ("module", "path", "program") else value for key, value in entry.items()}


def record(name, command):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([COMMAND, "run", "--trace", folder, "--", *command], cwd=TESTS, capture_output=True, check=False)
        (trace,) = Path(folder).iterdir()
        records = [json.loads(line, object_hook=without_folders) for line in trace.read_text().splitlines()]
    target = Path(sys.argv[1], name + ".trace")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))


programs = {f"convolution.{form}": [BUILD / "examples/convolution", form] for form in ("faulty", "fixed")}
for case in subprocess.check_output([built("gpu_memory")], text=True).split():
    programs["gpu_memory/" + case.replace("/", ".")] = [built("gpu_memory"), case]
for form in (("FLOAT", "NCHW"), ("HALF", "NHWC")):
    programs[f"every_function.valid-{form[0].lower()}"] = [sys.executable, "-m", "gpu.every_function", "valid", *form]
with ThreadPoolExecutor(8) as pool:
    list(pool.map(record, programs, programs.values()))
