"""What the option profile says, held against what is measured without its help:  advice.py BUILD_FOLDER [KEEP_FOLDER]

It needs a GPU to itself, and PyTorch. The reports and traces stay in KEEP_FOLDER.
"""

import collections
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import training_step

PROGRAMS = Path(__file__).parent.parent / "gpu/slow_programs.py"
NAMES = ("searching", "new_lengths", "half_in_nchw", "odd_channels", "no_tf32")
STEPS = 30


def start(command, stem, *words):
    flags = ("--profile", "--json", f"{stem}.json", "--trace", stem, "--profile-seconds", "10")
    with open(f"{stem}.txt", "w") as errors:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors, "text": True}
        return subprocess.Popen([command, "run", *flags, "--", sys.executable, *words], **pipes), stem


def finish(process, stem):
    """What it has printed, and its report."""
    return process.communicate("\n")[0], json.loads(Path(f"{stem}.json").read_text())


def advice_in(report):
    return [(finding["rule"], finding["gain"]["share"]) for finding in report["findings"] if "gain" in finding]


def slow_programs(command, folder):
    """They start side by side, and run one at a time."""
    print("| Program | First advice | Promised | Gained | Advice once mended |\n|---|---|---|---|---|")
    for group in (NAMES[:2], NAMES[2:]):  # so that the GPU has few processes
        forms = [(name, *form) for name in group for form in ((), ("mended",))]
        started = [start(command, folder / "-".join(form), PROGRAMS, *form) for form in forms]
        for process, _ in started:
            process.stdout.readline()
        results = [finish(*one) for one in started]
        for name, (slow, report), (quick, mended) in zip(group, results[::2], results[1::2], strict=True):
            rule, share = (advice_in(report) or [("none", 0)])[0]
            gained = f"{1 - float(quick) / float(slow):.0%} ({float(slow):.1f} to {float(quick):.1f} ms)"
            print(f"| {name} | {rule} | {share:.0%} | {gained} | {advice_in(mended) or 'none'} |", flush=True)


def resnet_steps(with_profiler):
    """With torch.profiler, it prints the GPU's seconds in a step for each operation, input and filter."""
    import torch

    _, loss = training_step.resnet(torch)
    loss().backward()
    print(flush=True)
    sys.stdin.readline()
    with torch.profiler.profile(record_shapes=True) if with_profiler else torch.enable_grad() as profiler:
        for _ in range(STEPS - 1):
            loss().backward()
        torch.cuda.synchronize()
    places = {
        "aten::cudnn_convolution": slice(0, 2),
        "aten::convolution_backward": slice(1, 3),
        "aten::cudnn_batch_norm": slice(0, 1),
        "aten::cudnn_batch_norm_backward": slice(0, 1),
    }
    seconds = collections.Counter()
    for event in profiler.key_averages(group_by_input_shape=True) if with_profiler else ():
        if event.key in places:
            name = f"{event.key} {event.input_shapes[places[event.key]]}"
            seconds[name] += event.self_device_time_total / 1e6 / (STEPS - 1)
    print(json.dumps(seconds))


def name_in_pytorch(row):
    shapes = [json.loads(shape) for shape in re.findall(r"\[.*?\]", row["shape"])]
    is_backward = "backward" in row["operation"].lower()
    if "BatchNorm" in row["operation"]:
        return f"aten::cudnn_batch_norm{'_backward' * is_backward} {shapes}"
    return f"aten::{'convolution_backward' if is_backward else 'cudnn_convolution'} {shapes}"


def agreement(command, folder):
    ours = start(command, folder / "resnet", __file__, "--steps")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    theirs = subprocess.Popen([sys.executable, __file__, "--steps", "with torch.profiler"], **pipes)
    ours[0].stdout.readline()
    theirs.stdout.readline()
    expected = collections.Counter(json.loads(theirs.communicate("\n")[0]))
    seconds = collections.Counter()
    for row in finish(*ours)[1]["profile"]["configurations"]:
        seconds[name_in_pytorch(row)] += row["gpu_seconds"] / STEPS
    print("\n| ResNet-50's largest | torch.profiler | Ours, as a ratio |\n|---|---|---|")
    for name, wanted in expected.most_common(10):
        print(f"| {name} | {wanted * 1e6:.0f} us | {seconds[name] / wanted:.3f} |")


if sys.argv[1] == "--steps":
    resnet_steps(len(sys.argv) > 2)
else:
    with tempfile.TemporaryDirectory() as scratch:
        for part in (slow_programs, agreement):
            part(Path(sys.argv[1], "bin/cudnncheck"), Path((*sys.argv, scratch)[2]))
