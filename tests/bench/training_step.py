"""A training step in several modes. As a program, it is one of the processes that are timed:  training_step.py WORK

All processes stay alive and take short turns on the same cores, so that all see one state of the machine.
"""

import contextlib
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROUNDS, STEPS, CORES = 12, 3, 4
CONTROL = "plain against the other plain ones"


def resnet(torch):
    import torchvision

    model = torchvision.models.resnet50().cuda()
    images, labels = torch.randn(32, 3, 224, 224, device="cuda"), torch.randint(1000, (32,), device="cuda")

    def loss():
        with torch.autocast("cuda", torch.float16):
            return torch.nn.functional.cross_entropy(model(images), labels)

    return model, loss


def lstm(torch):
    """Each step has other lengths, as batches of sentences do."""
    model = torch.nn.LSTM(128, 256, num_layers=2, bidirectional=True).cuda()
    words = torch.randn(50, 32, 128, device="cuda")

    def loss():
        packed = torch.nn.utils.rnn.pack_padded_sequence(words, torch.randint(5, 51, (32,)), enforce_sorted=False)
        return model(packed)[0].data.square().mean()

    return model, loss


def gpt2(torch):
    """The shapes of GPT-2, with cuDNN's attention."""
    nn, width, words = torch.nn, 768, 50304
    block = nn.TransformerEncoderLayer(width, 12, 4 * width, 0, "gelu", batch_first=True, norm_first=True)
    blocks = nn.TransformerEncoder(block, 12, enable_nested_tensor=False)
    model = nn.Sequential(nn.Embedding(words, width), blocks, nn.Linear(width, words, bias=False)).cuda()
    tokens, mask = (
        torch.randint(words, (4, 1024), device="cuda"),
        nn.Transformer.generate_square_subsequent_mask(1024, "cuda"),
    )

    def loss():
        with torch.autocast("cuda", torch.bfloat16), nn.attention.sdpa_kernel(nn.attention.SDPBackend.CUDNN_ATTENTION):
            scores = model[2](blocks(model[0](tokens), mask, is_causal=True))
            return nn.functional.cross_entropy(scores.flatten(0, 1), tokens.roll(-1, 1).flatten())

    return model, loss


def serve(work):
    import torch

    torch.manual_seed(0)
    model, loss = {"resnet": resnet, "lstm": lstm, "gpt2": gpt2}[work](torch)
    torch.autograd.set_detect_anomaly("DETECT_ANOMALY" in os.environ)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    for _ in sys.stdin:
        for step in range(STEPS + 1):
            if step == 1:  # the first only takes the GPU and the caches back from the other processes
                torch.cuda.synchronize()
                start = time.perf_counter()
            optimizer.zero_grad()
            loss().backward()
            optimizer.step()
        torch.cuda.synchronize()
        print((time.perf_counter() - start) / STEPS * 1e3, flush=True)


def start(work, prefix, variables):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    worker = subprocess.Popen([*prefix, sys.executable, __file__, work], env=os.environ | variables, **pipes)
    print(file=worker.stdin, flush=True)  # they warm up side by side
    return worker


def confine(mark):
    """Gives the same few cores to every process with this mark in its environment, cudnncheck's helpers included."""
    cores = sorted(os.sched_getaffinity(0))[-CORES:]
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            for thread in (process / "task").iterdir() if mark in (process / "environ").read_bytes() else ():
                with contextlib.suppress(ProcessLookupError):
                    os.sched_setaffinity(int(thread.name), cores)


def answer_of(worker):
    if line := worker.stdout.readline():
        return float(line)
    raise RuntimeError(f"{worker.args} has ended:\n{worker.stderr.read()}")


def milliseconds(worker):
    print(file=worker.stdin, flush=True)
    return answer_of(worker)


def gpu_mebibytes(workers):
    """What the processes of each mode hold. Empty where nvidia-smi does not know them by their ids."""
    command = ["nvidia-smi", "--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits"]
    held = dict(line.split(", ") for line in subprocess.check_output(command, text=True).splitlines())
    return {name: int(held[str(worker.pid)]) for name, worker in workers if str(worker.pid) in held}


def measure(work, modes):
    """The plain times, each other mode's ratios to the median plain time of their round, and `gpu_mebibytes`.

    A mode is a name, the words before the command, and variables.
    """
    mark = {"TRAINING_STEP_OF": str(os.getpid())}
    modes = random.sample(modes, len(modes))  # so that no mode always gets its memory last
    workers = [(name, start(work, prefix, variables | mark)) for name, prefix, variables in modes]
    for _, worker in workers:
        answer_of(worker)
    plain, ratios = [], {CONTROL: []} | {name: [] for name, _ in workers if name != "plain"}
    for turn in range(ROUNDS + 1):
        confine(f"TRAINING_STEP_OF={os.getpid()}".encode())
        random.Random(turn).shuffle(workers)  # so that no mode always follows the same other one
        times = [(name, milliseconds(w)) for name, w in workers if name != "compute-sanitizer" or turn == 1]
        if turn > 0:
            plains = [taken for name, taken in times if name == "plain"]
            plain.append(statistics.median(plains))
            for place, taken in enumerate(plains):
                ratios[CONTROL].append(taken / statistics.median(plains[:place] + plains[place + 1 :]))
            for name, taken in times:
                ratios.get(name, []).append(taken / plain[-1])
    memory = gpu_mebibytes(workers)
    for _, worker in workers:
        worker.stdin.close()
    for _, worker in workers:
        worker.stderr.read()
        worker.wait()
    return plain, ratios, memory


if __name__ == "__main__":
    serve(sys.argv[1])
