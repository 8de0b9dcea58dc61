"""Runs seeded calls under the option verify:  python -m computations.trials FAMILIES FAULTS COUNT [FIRST_SEED]

The first two are lists with commas, or `all`. The fault `none` draws awkward data and settings, and leaves the results
alone. For each pair it prints a line of JSON with the seeds that were reported as wrong, and those that were not.
"""

import functools
import itertools
import json
import sys

import torch

from computations import attention, classic, graphs, paged, products, recurrent, through_pytorch
from computations.bench import Draw, RefusedError
from support.harness import TESTS

sys.path.append(str(TESTS.parent / "python"))
from cudnncheck import _library

FAMILIES = (
    attention.attention,
    classic.convolution,
    graphs.graph_convolution,
    graphs.fusion,
    graphs.layer_norm,
    classic.batch_norm,
)
FAMILIES += (classic.softmax, classic.pooling, classic.activation, products.gemm, products.lt_matmul, classic.ctc)
FAMILIES += (recurrent.rnn,)
THROUGH_PYTORCH = (through_pytorch.pytorch_attention, through_pytorch.pytorch_layers)  # `all` leaves them out


def scattered(output, size=0.1):
    """One element in a hundred is off by that share of the tensor's typical size."""
    chosen = torch.randperm(output.numel(), device=output.device).view(output.shape) % 100 == 0
    output += chosen * size * output.double().square().mean().sqrt().item()


def tile(output):
    output.squeeze()[(-1,) * (output.squeeze().dim() - 2)][-16:, ...][..., -16:] = 0


def stale_row(output):
    row = output.squeeze()[(-1,) * (output.squeeze().dim() - 1)]
    row.copy_(torch.randn(row.shape, device=row.device) * output.double().square().mean().sqrt().item())


def wrong_head(output):
    output[0, -1] = -output[0, 0].clone() - 0.5 * output.double().square().mean().sqrt().item()


FAULTS = {
    "none": lambda _: None,
    "scattered": scattered,
    "tile": tile,
    "stale_row": stale_row,
    "wrong_head": wrong_head,
}


def fault_named(name):
    """A number stands for the scattered fault of that size."""
    return FAULTS.get(name) or (lambda output: scattered(output, float(name)))


def findings_since(counts):
    now = _library.progress()[0]
    grown = [place for place, (count, earlier) in enumerate(itertools.zip_longest(now, counts)) if count != earlier]
    return [
        finding for finding in map(_library.finding, grown) if finding["rule"] in ("wrong-result", "invalid-input-data")
    ]


@functools.cache
def own_caller(*names):
    """Findings with one stack would be folded into one."""
    return eval(compile("lambda run, meddle: run(meddle)", str(names[1:]), "eval"))


def try_seeds(family, fault, count, first):
    reported, passed = {}, []
    for seed in range(first, first + 3 * count):
        draw, counts = Draw(seed, is_plain=fault != "none"), _library.progress()[0]
        try:
            computation = family(draw)
            output = computation.outputs[0]
            own_caller(family, fault, seed)(computation.run, lambda output=output: fault_named(fault)(output))
        except RefusedError:
            continue
        if found := findings_since(counts):
            reported[seed] = f"{draw.kind} {output.dtype} {list(output.shape)} {draw.note}: {found[0]['text']}"
        else:
            passed.append(seed)
        if len(reported) + len(passed) == count:
            break
    return {"family": family.__name__, "fault": fault, "reported": reported, "passed": passed}


if __name__ == "__main__":
    others = (*THROUGH_PYTORCH, paged.paged_attention, attention.bias_gradient)
    named = {family.__name__: family for family in (*FAMILIES, *others)}
    for family in FAMILIES if sys.argv[1] == "all" else map(named.get, sys.argv[1].split(",")):
        for turn, fault in enumerate(FAULTS if sys.argv[2] == "all" else sys.argv[2].split(",")):
            first = 10**6 * turn + int(sys.argv[4]) if sys.argv[4:] else 10**6 * turn
            print(json.dumps(try_seeds(family, fault, int(sys.argv[3]), first)), flush=True)
