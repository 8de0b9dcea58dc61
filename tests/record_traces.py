"""Records the project's own programs on a GPU, for tests/data:  record_traces.py FOLDER [PART_OF_NAME...]

What it writes to FOLDER/examples belongs in examples/recordings.
It needs the environment that CTest gives the tests. Paths are cut down to file names.
"""

import json
import lzma
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gpu.deep_scenarios import SCENARIOS as DEEP_SCENARIOS
from gpu.differential.mutations import draw
from gpu.graph_scenarios import SCENARIOS as GRAPH_SCENARIOS
from gpu.scenarios import SCENARIOS
from support.cudnn_headers import Headers
from support.harness import COMMAND, TESTS, WORKERS, built, example

EXAMPLES = TESTS.parent / "examples"
# A NULL space can make a kernel fault, which would end the recording.
HEADERS = Headers(os.environ["CUDNN_INCLUDE_DIR"])
SAMPLE = [[seed, []] for seed in range(1000) if not any("pace.null" in m for m in draw(HEADERS, seed)[1])]


def without_folders(entry):
    def is_path(key, value):
        return (key in ("module", "path", "program", "library") and isinstance(value, str)) or (
            key == "file" and value.startswith("/")
        )

    return {
        key: Path(value).name if is_path(key, value) else "" if key == "uuid" else value
        for key, value in entry.items()
        if key != "host" or isinstance(value, bool)
    }


def record(name, command):
    with tempfile.TemporaryDirectory() as folder:
        options = {"input": json.dumps(SAMPLE), "text": True, "cwd": TESTS, "capture_output": True, "check": False}
        mode = "--deep" if name.startswith("deep") else "--exact-bounds"
        if name.startswith("examples") and "--deep" in (EXAMPLES / f"{command[0].name}.cpp").read_text():
            mode = "--deep"
        mode = {"pytorch": "--notes", "verify": "--verify", "profile": "--profile"}.get(name.split("/")[0], mode)
        subprocess.run([COMMAND, "run", "--notes", mode, "--trace", folder, "--", *command], **options)
        (trace,) = Path(folder).iterdir()
        records = [json.loads(line, object_hook=without_folders) for line in trace.read_text().splitlines()]
    if command[0] == sys.executable and not name.startswith(
        ("frameworks", "pytorch")
    ):  # its stacks are only the interpreter's
        records = [record for record in records if "stack" not in record]
    if name.startswith("profile"):  # a search makes too many calls to keep, and the profile has all their times
        records = [record for record in records if record.get("call", record.get("return", 0)) <= 5000]
    target = Path(sys.argv[1], name + ".trace")
    target.parent.mkdir(parents=True, exist_ok=True)
    text = "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    if name.startswith(("differential", "graph", "frameworks", "deep", "pytorch", "verify", "profile")):
        target.with_suffix(".trace.xz").write_bytes(lzma.compress(text.encode()))
    else:
        target.write_text(text)
    if name.startswith("examples"):
        alone = subprocess.run(command, capture_output=True, text=True, check=False)
        status = alone.returncode if alone.returncode >= 0 else 128 - alone.returncode
        target.with_suffix(".txt").write_text(f"{status}\n{alone.stdout}")


programs = {}
for source in EXAMPLES.glob("*.cpp"):
    for form in ("faulty", "fixed") if "// Draws" in source.read_text() else ("fixed",):
        programs[f"examples/{source.stem}.{form}"] = [example(source.stem), form]
for case in subprocess.check_output([built("gpu_memory")], text=True).split():
    programs["gpu_memory/" + case.replace("/", ".")] = [built("gpu_memory"), case]
for form in (("FLOAT", "NCHW"), ("HALF", "NHWC")):
    programs[f"every_function.valid-{form[0].lower()}"] = [sys.executable, "-m", "gpu.every_function", "valid", *form]
for scenario in SCENARIOS:
    programs["scenarios/" + scenario.replace("/", ".")] = [sys.executable, "-m", "gpu.scenarios", scenario]
for scenario in GRAPH_SCENARIOS:
    programs["graph_scenarios/" + scenario.replace("/", ".")] = [sys.executable, "-m", "gpu.graph_scenarios", scenario]
FRAMEWORKS = (
    "resnet",
    "packed_lstm",
    "attention",
    "other_convolutions",
    "cuda_graphs",
    "jax_attention",
    "short_tensor",
)
for program in FRAMEWORKS:
    programs["frameworks/" + program] = [sys.executable, "-m", "gpu.frameworks", program]
for scenario in (
    "wrong_tensor_type_of_a_mask",
    "wrong_tensor_layout_of_a_gradient",
    "freed_memory_in_a_binding",
    "clean_part_in_a_binding",
):
    programs["pytorch/" + scenario] = [sys.executable, "-m", "gpu.pytorch_scenarios", scenario]
for failure in ("convolution_in_int32", "bias_in_double", "attention_over_a_huge_batch"):
    programs["pytorch_failures/" + failure] = [sys.executable, "-m", "gpu.pytorch_failures", failure]
for scenario in ("overflow_in_the_second_layer", "statistics_of_other_keys", "idle_engine"):
    programs["verify/" + scenario] = [sys.executable, "-m", "computations.scenarios", scenario]
for form in (("searching",), ("searching", "mended"), ("new_lengths", "mended"), ("half_in_nchw",)):
    programs["profile/" + "-".join(form)] = [sys.executable, "-m", "gpu.slow_programs", *form]
for scenario in DEEP_SCENARIOS:
    programs["deep_scenarios/" + scenario.replace("/", ".")] = [sys.executable, "-m", "gpu.deep_scenarios", scenario]
programs["deep_cuda_graphs"] = programs["frameworks/cuda_graphs"]
programs["fused_batch_norm"] = [built("gpu_fixes")]
programs["differential"] = [sys.executable, "-m", "gpu.differential.worker"]
programs = {name: command for name, command in programs.items() if any(part in name for part in sys.argv[2:] or [""])}
with ThreadPoolExecutor(WORKERS) as pool:
    list(pool.map(record, programs, programs.values()))
