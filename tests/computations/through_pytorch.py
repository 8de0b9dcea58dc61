"""Seeded layers of PyTorch at real sizes, forward and backward. They need a GPU, and take no fault."""

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from computations.bench import Computation, RefusedError


def made(draw, dims, dtype, kind=None):
    return draw.fill(torch.empty(dims, dtype=dtype, device="cuda"), kind)


def forward_and_back(draw, function, *inputs):
    def call():
        try:
            output = function(*(tensor.requires_grad_() for tensor in inputs))
        except RuntimeError as error:
            raise RefusedError from error
        output.backward(made(draw, output.shape, output.dtype, draw.choice((draw.kind, "normal", "tiny"))))
        return 0

    return Computation(call, inputs, None)


def pytorch_attention(draw):
    dtype, batch, width = draw.choice((torch.half, torch.bfloat16)), draw.randint(1, 3), draw.choice((32, 64, 72, 128))
    heads, group, queries = draw.randint(1, 3), draw.choice((1, 1, 2, 4)), draw.randint(2, 700)
    keys = draw.choice((queries, draw.randint(2, 700), 128 * draw.randint(1, 16)))
    q = made(draw, (batch, heads * group, queries, width), dtype) * draw.choice((1, 1, 4))
    k, v = (made(draw, (batch, keys, heads, width), dtype).transpose(1, 2) for _ in range(2))
    hidden = torch.rand(batch, 1, queries, keys, device="cuda") < 0.5
    hidden[..., 0] = False
    masks = (
        {},
        {"is_causal": True},
        {"attn_mask": ~hidden},
        {"attn_mask": made(draw, (1, heads * group, queries, keys), dtype)},
        {"dropout_p": 0.2},
    )
    options = {"enable_gqa": group > 1, "scale": draw.choice((None, None, 0.3)), **draw.choice(masks)}
    draw.note = f"{keys} keys {list(options)[2:]}"

    def attend(*inputs):
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            return functional.scaled_dot_product_attention(*inputs, **options)

    return forward_and_back(draw, attend, q, k, v)


def pytorch_layers(draw):
    dtype, channels, size = draw.dtype(), draw.choice((3, 32, 64, 100, 256)), draw.randint(7, 56)
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = draw.random() < 0.5
    layout = draw.choice((torch.contiguous_format, torch.channels_last))
    x = made(draw, (draw.randint(2, 32), channels, size, size), dtype).to(memory_format=layout)
    window, stride, groups = draw.choice((1, 3, 3, 5, 7)), draw.randint(1, 2), draw.choice((1, 1, channels))
    draw.note = kind = draw.choice(("convolution", "convolution", "transposed", "batch_norm", "linear"))
    if kind == "batch_norm":
        scale, bias, mean, variance = (made(draw, [channels], torch.float, "positive") for _ in range(4))
        return forward_and_back(
            draw, lambda x, *weights: functional.batch_norm(x, mean, variance, *weights, training=True), x, scale, bias
        )
    if kind == "linear":
        weights = (made(draw, (channels, size * size), dtype) / size, made(draw, [channels], dtype))
        return forward_and_back(draw, functional.linear, x.flatten(2).contiguous(), *weights)
    w = made(draw, (channels, channels // groups, window, window), dtype).to(memory_format=layout) / window
    convolve = functional.conv2d if kind == "convolution" else functional.conv_transpose2d
    return forward_and_back(draw, lambda x, w: convolve(x, w, None, stride, window // 2, groups=groups), x, w)
