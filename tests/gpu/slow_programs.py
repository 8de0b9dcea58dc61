"""PyTorch programs that are slow for one reason each:  slow_programs.py NAME [mended]

Each waits for a line of input, and then prints the milliseconds of a step.
"""

import statistics
import sys
import time

import torch
from torch import nn


def training(channels=128, layout=torch.channels_last, dtype=torch.half, batch=64, size=lambda step: 56):
    layers = [part for _ in range(4) for part in (nn.Conv2d(channels, channels, 3, padding=1, bias=False), nn.ReLU())]
    model = nn.Sequential(*layers).to("cuda", dtype, memory_format=layout)
    images = {}

    def step(number):
        if (side := size(number)) not in images:
            images[side] = torch.randn(batch, channels, side, side, device="cuda", dtype=dtype).to(memory_format=layout)
        model(images[side]).mean().backward()

    return step


def searching(mended):
    torch.backends.cudnn.benchmark = not mended
    return training(batch=32, size=lambda step: 48 + step), 10


def new_lengths(mended):
    def step(number):
        length = 1024 if mended else 960 + number
        queries = torch.randn(16, 16, length, 64, device="cuda", dtype=torch.half, requires_grad=True)
        with nn.attention.sdpa_kernel(nn.attention.SDPBackend.CUDNN_ATTENTION):
            nn.functional.scaled_dot_product_attention(queries, queries, queries).mean().backward()

    return step, 12


def half_in_nchw(mended):
    return training(layout=torch.channels_last if mended else torch.contiguous_format), 100


def odd_channels(mended):
    return training(128 if mended else 125), 100


def no_tf32(mended):
    torch.backends.cudnn.allow_tf32 = mended
    return training(dtype=torch.float, batch=32), 40


if __name__ == "__main__":
    step, steps = globals()[sys.argv[1]](len(sys.argv) > 2)
    step(0)
    torch.cuda.synchronize()
    print("ready", flush=True)
    sys.stdin.readline()
    times = []
    for number in range(1, steps):
        start = time.perf_counter()
        step(number)
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    print(statistics.mean(times[steps // 4 :]) * 1e3)
