"""Seeded forward passes of RNNs."""

import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from computations.bench import NAMES, ON_GPU, Computation, at, cudnn, handle, wide
from computations.classic import calling, described

LAYOUTS = ("SEQ_MAJOR_PACKED", "SEQ_MAJOR_UNPACKED", "BATCH_MAJOR_UNPACKED")


def network_of(cell, **sizes):
    if cell.startswith("RNN_"):
        return torch.nn.RNN(nonlinearity=cell.removeprefix("RNN_").lower(), **sizes)
    return getattr(torch.nn, cell)(**sizes)


def weight_space(draw, network, bias, dtype):
    """Draws the network's weights, and lays them out as cuDNN does: all matrices, and then all biases."""
    absent = {"SINGLE_INP": "bias_hh", "SINGLE_REC": "bias_ih"}.get(bias, ())
    gain, pieces = 1 if draw.is_plain else draw.choice((0.3, 1, 1, 3)), []
    for name, piece in sorted(network.named_parameters(), key=lambda named: named[0].startswith("bias")):
        if name.startswith(absent):
            piece.zero_()
        else:
            pieces.append(piece.copy_((gain * piece).to(dtype)).flatten())
    flat = torch.cat(pieces)
    return draw.strided([len(flat)], [1], dtype).copy_(flat)


def rnn(draw):
    dtype, cell, layout = (
        draw.dtype(torch.double),
        draw.choice(("RNN_RELU", "RNN_TANH", "LSTM", "GRU")),
        draw.choice(LAYOUTS),
    )
    bias = draw.choice(("DOUBLE", "DOUBLE", "NO", "SINGLE_INP", "SINGLE_REC"))
    layers, directions = draw.randint(1, 3), draw.randint(1, 2)
    steps, batch, width, hidden = draw.size(1, 20), draw.size(1, 8), draw.size(1, 24), draw.size(2, 24)
    projected = draw.randint(hidden // 2, hidden) if cell == "LSTM" and draw.random() < 0.4 else hidden
    lengths = [steps] + [steps if draw.is_plain else draw.randint(1, steps) for _ in range(batch - 1)]
    is_packed, is_batch_first = layout == "SEQ_MAJOR_PACKED", layout == "BATCH_MAJOR_UNPACKED"
    lengths.sort(reverse=True) if is_packed else draw.shuffle(lengths)
    draw.note = f"{cell} {layout} {bias} {layers} x {directions}"

    sizes = {"input_size": width, "hidden_size": hidden, "num_layers": layers, "bidirectional": directions == 2}
    network = network_of(cell, bias=bias != "NO", **sizes, **({"proj_size": projected} if projected < hidden else {}))
    weights = weight_space(draw, network.double().requires_grad_(False), bias, dtype)
    rows = (
        [batch, steps] if is_batch_first else [sum(lengths)] if is_packed and min(lengths) < steps else [steps, batch]
    )
    x, y = (draw.tensor([*rows, size], dtype) for size in (width, directions * projected))
    for sequence, length in enumerate(() if is_packed else lengths):
        (x[sequence, length:] if is_batch_first else x[length:, sequence]).fill_(torch.nan)
    hx, hy, cx, cy = (
        draw.tensor([layers * directions, batch, size], dtype) for size in (projected, projected, hidden, hidden)
    )
    starts, ends = draw.random() < 0.7, draw.random() < 0.7

    kind = (
        "RNN_ALGO_STANDARD",
        cell,
        f"RNN_{bias}_BIAS",
        ("UNIDIRECTIONAL", "BIDIRECTIONAL")[directions - 1],
        "LINEAR_INPUT",
    )
    types = ("DATA_" + NAMES[dtype], "DATA_" + NAMES[wide(dtype)], draw.choice(("DEFAULT_MATH", "TENSOR_OP_MATH")))
    settings = cudnn.descriptor("RNN", "SetRNNDescriptor_v8", *kind, *types, width, hidden, projected, layers, None, 1)
    x_data, y_data = (
        cudnn.descriptor(
            "RNNData",
            "SetRNNDataDescriptor",
            types[0],
            "RNN_DATA_LAYOUT_" + layout,
            steps,
            batch,
            tensor.shape[-1],
            lengths,
            None,
        )
        for tensor in (x, y)
    )
    mode = draw.choice(("FWD_MODE_INFERENCE", "FWD_MODE_TRAINING"))
    work, reserve = (
        cudnn.sizes("GetRNNTempSpaceSizes", handle, settings, mode, x_data, count=2) if ON_GPU else (256, 256)
    )

    def states(first, last):
        """PyTorch describes them with five dimensions."""
        return (
            described(first[..., None, None] if batch % 2 else first),
            at(first) if starts else None,
            at(last) if ends else None,
        )

    call = calling(
        "RNNForward", settings, mode, None, x_data, at(x), y_data, at(y), *states(hx, hy), *states(cx, cy),
        weights.nbytes, at(weights), work, at(draw.space(work)), reserve, at(draw.space(reserve)),
    )  # fmt: skip
    # The tolerance must also hold for a run that rounds at every step.
    precision, state_count = dtype if draw.random() < 0.5 else torch.double, 2 if cell == "LSTM" else 1

    def results():
        given = pack_padded_sequence(
            torch.zeros(steps, batch, width) if is_packed else x, lengths, is_batch_first, is_packed
        )
        given = given._replace(data=(x.view(-1, width) if is_packed else given.data).to(precision))
        first = [state.to(precision) * starts for state in (hx, cx)]
        sequences, last = network.to(precision)(given, first if cell == "LSTM" else first[0])
        outputs = sequences.data if is_packed else pad_packed_sequence(sequences, is_batch_first, torch.nan)[0]
        return [outputs, *(last if cell == "LSTM" else [last])][: 1 + ends * state_count]

    return Computation(call, [y, hy, cy][: 1 + ends * state_count], results)
