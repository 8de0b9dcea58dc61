"""A ResNet-50 training step in several modes. As a program, it is one of the processes that are timed.

All processes stay alive and take short turns on the same cores, so that all see one state of the machine.
"""

import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import time

ROUNDS, STEPS, CORES = 14, 3, 4


def serve():
    import torch
    import torchvision

    model = torchvision.models.resnet50().cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    images, labels = torch.randn(32, 3, 224, 224, device="cuda"), torch.randint(1000, (32,), device="cuda")
    cores = sorted(os.sched_getaffinity(0))[-CORES:]
    for _ in sys.stdin:
        for step in range(STEPS + 1):
            if step == 1:  # the first only takes the GPU and the caches back from the other processes
                torch.cuda.synchronize()
                start = time.perf_counter()
            optimizer.zero_grad()
            with torch.autocast("cuda", torch.float16):
                loss = torch.nn.functional.cross_entropy(model(images), labels)
            loss.backward()
            optimizer.step()
        torch.cuda.synchronize()
        elapsed = time.perf_counter() - start
        for thread in os.listdir("/proc/self/task"):
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), cores)
        print(elapsed / STEPS * 1e3, flush=True)


def start(prefix, variables):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    worker = subprocess.Popen([*prefix, sys.executable, __file__], env=os.environ | variables, **pipes)
    print(file=worker.stdin, flush=True)  # they warm up side by side
    return worker


def milliseconds(worker):
    print(file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def measure(preload, folder, with_sanitizer):
    """The plain times, and each other mode's ratios to the median plain time of their round."""

    def checked(options):
        return [], {"LD_PRELOAD": str(preload), "CUDNNCHECK_OPTIONS": options}

    modes = [("plain", [], {}), ("default", *checked(""))] * 4
    for copy in range(2):
        modes += [(name, *checked(f"{name}={folder}/{name}{copy}")) for name in ("trace", "log")]
        modes.append(("deep", *checked("deep")))
    modes.append(("CUDNN_LOGLEVEL_DBG=3", [], {"CUDNN_LOGLEVEL_DBG": "3", "CUDNN_LOGDEST_DBG": f"{folder}/own"}))
    if with_sanitizer and shutil.which("compute-sanitizer"):
        modes.append(("compute-sanitizer", ["compute-sanitizer", "--log-file", os.devnull], {}))
    workers = [(name, start(*how)) for name, *how in modes]
    for _, worker in workers:
        worker.stdout.readline()
    plain, ratios = [], {name: [] for name, _ in workers if name != "plain"}
    for turn in range(ROUNDS + 1):
        times = [(name, milliseconds(w)) for name, w in workers if name != "compute-sanitizer" or turn % 5 == 1]
        if turn > 0:
            plain.append(statistics.median(taken for name, taken in times if name == "plain"))
            for name, taken in times:
                ratios.get(name, []).append(taken / plain[-1])
    for _, worker in workers:
        worker.stdin.close()
    for _, worker in workers:
        worker.wait()
    return plain, ratios


if __name__ == "__main__":
    serve()
