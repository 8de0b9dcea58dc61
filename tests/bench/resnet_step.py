"""Times a ResNet-50 training step with and without the preload:  resnet_step.py PATH/TO/libcudnncheck.so

Four pairs of processes stay alive and take short turns on the same cores, so that all see one state of the machine.
"""

import contextlib
import os
import statistics
import subprocess
import sys
import time

ROUNDS, STEPS, CORES = 16, 4, 4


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


def milliseconds(worker):
    print(file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def compare(preload):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    libraries = ["", os.path.abspath(preload)] * 4
    workers = [
        subprocess.Popen([sys.executable, __file__], env={**os.environ, "LD_PRELOAD": p}, **pipes) for p in libraries
    ]
    for worker in workers:  # they warm up side by side
        print(file=worker.stdin, flush=True)
    for worker in workers:
        worker.stdout.readline()
    rounds = [[milliseconds(worker) for worker in workers] for _ in range(ROUNDS + 1)][1:]
    plain, checked = ([time for times in rounds for time in times[side::2]] for side in (0, 1))
    low, middle, high = statistics.quantiles([c / p for p, c in zip(plain, checked, strict=True)])
    print(f"plain {statistics.median(plain):.2f} ms, checked {statistics.median(checked):.2f} ms")
    print(f"ratio {middle:.3f} (quartiles {low:.3f} to {high:.3f})")
    for worker in workers:
        worker.communicate()


if len(sys.argv) > 1:
    compare(sys.argv[1])
else:
    serve()
