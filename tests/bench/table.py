"""Prints the table of docs/performance.md:  table.py BUILD_FOLDER [PART...]

The parts are the functions in PARTS; all by default. Rows that need a GPU are left out without one.
"""

import collections
import contextlib
import importlib.util
import lzma
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import training_step

BUILD = Path(sys.argv[1]).resolve()
PRELOAD, COSTS = BUILD / "lib/libcudnncheck.so", BUILD / "tests/call_costs"
RECORDING = Path(__file__).parent.parent / "data/format-1/frameworks/resnet.trace.xz"
HAS_GPU = subprocess.run([BUILD / "libexec/cudnncheck/softmax_axis", "fixed"], capture_output=True).returncode == 0


def row(work, values, unit, digits):
    low, middle, high = (f"{value:.{digits}f}" for value in statistics.quantiles(values, method="inclusive"))
    print(f"| {work} | {middle}{unit} | {low} to {high} |", flush=True)


def numbers(*arguments, preload=PRELOAD):
    output = subprocess.check_output(
        [COSTS, *arguments], env=os.environ | {"LD_PRELOAD": str(preload)}, stderr=subprocess.DEVNULL
    )
    return [[float(word) for word in line.split()] for line in output.splitlines()]


def preloaded(name, options=""):
    return name, [], {"LD_PRELOAD": str(PRELOAD), "CUDNNCHECK_OPTIONS": options}


def steps(title, work, modes_in, launches=2, plains=5):
    """`modes_in` gives the modes for a folder in which they may write.

    A process keeps a speed of its own for as long as it lives, so new ones tell more than further rounds would.
    """
    if not HAS_GPU or not importlib.util.find_spec("torchvision"):
        return
    plain, ratios = [], collections.defaultdict(list)
    for _ in range(launches):
        with tempfile.TemporaryDirectory() as folder:
            times, measured, memory = training_step.measure(work, [("plain", [], {})] * plains + modes_in(folder))
        plain += times
        for mode, values in measured.items():
            ratios[mode] += values
    row(f"{title}, plain", plain, " ms", 1)
    for mode, values in ratios.items():
        row(f"The same, {mode}", values, "x", 3)
    for mode in sorted(memory.keys() & {"verify", "verify_all"}):
        print(f"| GPU memory added by {mode} | {memory[mode] - memory['plain']} MiB | |", flush=True)


def copies(option, folder, count=2):
    return [preloaded(option, f"{option}={folder}/{option}{copy}") for copy in range(count)]


def resnet():
    def modes(folder):
        return [preloaded("default")] * 4 + copies("save", folder, 4) + copies("html", folder)

    steps("ResNet-50 step", "resnet", modes, launches=6)


def recording():
    def modes(folder):
        own = {"CUDNN_LOGLEVEL_DBG": "3", "CUDNN_LOGDEST_DBG": f"{folder}/own"}
        others = [preloaded("profile", "profile")] * 2 + [preloaded("deep", "deep"), ("CUDNN_LOGLEVEL_DBG=3", [], own)]
        return copies("trace", folder) + copies("log", folder) + others

    steps("ResNet-50 step", "resnet", modes)


def verify():
    modes = [preloaded("verify", "verify")] * 3 + [
        preloaded("verify_all", "verify_all"),
        ("detect_anomaly", [], {"DETECT_ANOMALY": "1"}),
    ]
    if shutil.which("compute-sanitizer"):
        modes.append(("compute-sanitizer", ["compute-sanitizer", "--log-file", os.devnull], {}))
    steps("ResNet-50 step", "resnet", lambda _: modes)
    steps("GPT-2 step", "gpt2", lambda _: modes[1:], plains=3)  # more would not fit into 80 GB


def lstm():
    steps("LSTM step", "lstm", lambda folder: [preloaded("default")] * 4 + copies("trace", folder))


def calls():
    for kind in ("descriptor", "compute") if HAS_GPU else ("descriptor",):
        for threads in sorted({1, min(8, len(os.sched_getaffinity(0)))}):
            turns = numbers(kind, str(threads))
            work = f"A {kind} call on {threads} thread{'s' * (threads > 1)}"
            row(f"{work}: cuDNN's own", [plain for plain, _ in turns], " ns", 0)
            row(f"{work}: added", [checked - plain for plain, checked in turns], " ns", 0)


def start():
    def milliseconds(preload):
        before = time.perf_counter()
        subprocess.run(["/bin/true"], env={"LD_PRELOAD": str(preload)}, check=True)
        return (time.perf_counter() - before) * 1e3

    row(
        "A process that never calls cuDNN: added",
        [milliseconds(PRELOAD) - milliseconds("") for _ in range(200)],
        " ms",
        2,
    )


def forks():
    with tempfile.TemporaryDirectory() as folder:
        for work, batch, variables in (
            ("A forked child that makes three calls, plain", "1", {}),
            ("The same, default", "1", preloaded("")[2]),
            ("The same, with a finding", "0", preloaded("")[2]),
            ("The same, with a finding and a trace", "0", preloaded("", f"trace={folder}")[2]),
        ):
            command = [BUILD / "tests/fork_costs", batch]
            output = subprocess.check_output(command, env=os.environ | variables, stderr=subprocess.DEVNULL)
            row(work, [float(word) for word in output.split()], " ms", 1)


def findings():
    def seconds(count):
        before = time.perf_counter()
        subprocess.run([BUILD / "bin/cudnncheck", "run", BUILD / "tests/callers", str(count)], capture_output=True)
        return time.perf_counter() - before

    for count in (100, 1000):
        row(f"`run` with {count:,} different findings", [seconds(count) for _ in range(5)], " s", 2)


def memory():
    plain, checked = (numbers("shapes", "10", preload=preload) for preload in ("", PRELOAD))
    added = [with_it[0] - without[0] for without, with_it in zip(plain, checked, strict=True)]
    print(
        f"| Memory added by 10 million calls | {added[-1]:.1f} MiB | {added[0]:.1f} after 1, {added[4]:.1f} after 5 |",
        flush=True,
    )


def descriptors():
    plain, checked = (numbers("living", "1", preload=preload)[0][0] for preload in ("", PRELOAD))
    print(f"| Memory added by a million live descriptors | {checked - plain:.0f} MiB | to {plain:.0f} |", flush=True)


def time_report(header, body, millions, flags):
    """Seconds and MiB. The trace comes through a pipe, since ten million calls take gigabytes."""
    repeats = -(-millions * 10**6 // body.count(b'{"call"'))
    before = time.perf_counter()
    command = [BUILD / "bin/cudnncheck", "report", *flags, "/dev/stdin"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, pipesize=1 << 20) as process:
        with contextlib.closing(process.stdin):
            process.stdin.write(header)
            for _ in range(repeats):
                process.stdin.write(body)
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"{command} failed")
    return (time.perf_counter() - before) * millions * 10**6 / (
        repeats * body.count(b'{"call"')
    ), usage.ru_maxrss / 1024


def report():
    header, *lines = lzma.decompress(RECORDING.read_bytes()).splitlines(keepends=True)
    body = b"".join(line for line in lines if not line.startswith(b'{"end"'))
    for flags in ([], ["--html", os.devnull]):
        runs = [time_report(header, body, 1, flags) for _ in range(3)]
        row(
            f"`{' '.join(['report', *flags[:1]])}` on a million calls, in {max(m for _, m in runs):.0f} MiB",
            [s for s, _ in runs],
            " s",
            2,
        )
    seconds, mebibytes = time_report(header, body, 10, [])
    print(f"| `report` on ten million calls, in {mebibytes:.0f} MiB | {seconds:.1f} s | |")


PARTS = (resnet, recording, verify, lstm, calls, start, forks, findings, memory, descriptors, report)
print("| Work | Median | Quartiles |\n|---|---|---|")
for part in PARTS:
    if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
        part()
