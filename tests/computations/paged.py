"""Seeded attention on paged K and V with a sink, in the operations and shapes that cudnn-frontend uses for them.

It has no padding mask, without which cuDNN finds no plan, so it runs only on the CPU.
"""

import math

import torch

from computations.bench import Computation
from computations.graphs import Builder
from support import graph_binding as api


def paged_attention(draw):
    batch, heads, queries, pages = (draw.randint(2, 4) for _ in range(4))
    page = 8
    width, keys, build = draw.choice((8, page * pages)), page * pages, Builder(draw)
    q, output = (draw.tensor([batch, heads, queries, width], torch.half) for _ in range(2))
    k, v = (draw.tensor([batch * pages, heads, page, width], torch.half) for _ in range(2))
    sink = draw.tensor([1, heads, 1, 1], torch.float)
    mask = draw.tensor([1, 1, queries, keys], torch.float).zero_()
    mask[..., 0, :] = -math.inf
    statistics = draw.tensor([batch, heads, queries, 1], torch.float)
    table, lengths = (draw.tensor([batch, 1, count, 1], torch.int) for count in (pages, 1))
    table.copy_(torch.randperm(batch * pages).view_as(table))
    lengths.fill_(keys)

    def in_order(container):
        return container[table[:, 0, :, 0].long()].transpose(1, 2).flatten(2, 3).double()

    all_scores = q.double() @ in_order(k).mT
    operations, ports = [], {"PAGE_TABLE_DESC": build.node(table), "SEQUENCE_DESC": build.node(lengths)}

    def step(like, make):
        operations.append(make(result := build.virtual(like)))
        return result

    def load(container, like):
        source = build.node(container)
        return step(
            like, lambda y: api.Node("OPERATION_PAGED_CACHE_LOAD", CONTAINER_DESC=source, YDESC=y, **ports).done()
        )

    def reduced(how, x, like):
        settings = api.Node("REDUCTION", OPERATOR="REDUCE_TENSOR_" + how, COMP_TYPE="DATA_FLOAT").done()
        return step(like, lambda y: api.Node("OPERATION_REDUCTION", XDESC=x, YDESC=y, DESC=settings).done())

    def applied(mode, like, x, b=None):
        return step(like, lambda y: api.pointwise(mode, x, y, b))

    rows, sinks = all_scores.sum(3, keepdim=True), build.node(sink)
    columns = load(k, in_order(k).contiguous().mT)
    products = step(all_scores, lambda y: api.matmul(build.node(q), columns, y))
    scores = applied("ADD", all_scores, products, build.node(mask))
    largest = applied("MAX", rows, reduced("MAX", scores, all_scores), sinks)
    powers = applied("EXP", all_scores, applied("SUB", all_scores, scores, largest))
    of_sink = applied("EXP", rows, applied("SUB", rows, sinks, largest))
    sums = applied("ADD", rows, reduced("ADD", powers, rows), of_sink)
    operations.append(api.pointwise("ADD", largest, build.node(statistics), applied("LOG", rows, sums)))
    shares = applied("DIV", all_scores, powers, sums)
    operations.append(api.matmul(shares, load(v, in_order(v).contiguous()), build.node(output)))
    with_sink = torch.cat([all_scores + mask, sink.expand_as(rows)], 3)
    # As cuDNN does, the statistics of the masked row leave the sink out.
    results = [with_sink.softmax(3)[..., :-1] @ in_order(v), with_sink.logsumexp(3, keepdim=True) + mask[..., :1]]
    return Computation(build.execution(*operations), [output, statistics], lambda: results)
