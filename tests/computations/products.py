"""Seeded products of cuBLAS and cuBLASLt."""

import ctypes as c

import torch
from torch.nn import functional

from computations.bench import ON_GPU, Computation, at, meddle_with, scalar, wide
from support.harness import built

TYPES = {torch.float: 0, torch.double: 1, torch.half: 2, torch.bfloat16: 14}
IN_FLOAT, IN_DOUBLE, IN_TF32 = 68, 70, 77

cublas = meddle_with(c.CDLL(built("libmeddling_cublas.so")))
handle = c.c_void_p(8)
if cublas.cublasCreate_v2(c.byref(handle)) != 0:
    raise RuntimeError("cublasCreate failed")


def pointer(tensor):
    return c.c_void_p(at(tensor))


def matrices(draw, dtype):
    """As [batch, row, column], with the columns first in memory unless the call is to transpose one."""
    batch, rows, columns = draw.size(1, 3), draw.size(1, 48), draw.size(1, 48)
    depth = draw.size(1, 4096 if ON_GPU and not draw.is_plain and draw.random() < 0.3 else 64)
    shapes = ([batch, rows, depth], [batch, depth, columns], [batch, rows, columns], [batch, rows, columns])
    transposes = [draw.randrange(2), draw.randrange(2), 0, 0]
    made = [
        draw.tensor(dims, dtype, None if transposed else (0, 2, 1))
        for dims, transposed in zip(shapes, transposes, strict=True)
    ]
    return made, transposes, [matrix.shape[1 + transposed] for matrix, transposed in zip(made, transposes, strict=True)]


def compute_type(draw, dtype):
    return (
        IN_DOUBLE if dtype == torch.double else draw.choice((IN_FLOAT, IN_TF32)) if dtype == torch.float else IN_FLOAT
    )


def gemm(draw):
    dtype, (alpha, beta) = draw.dtype(torch.double), draw.scales()
    (a, b, result, _), transposes, leading = matrices(draw, dtype)

    def passed(matrix, place):
        return pointer(matrix), TYPES[dtype], leading[place], c.c_int64(matrix[0].numel())

    sizes = (a.shape[1], b.shape[2], a.shape[2])
    factors = (scalar(alpha, dtype), *passed(a, 0), *passed(b, 1), scalar(beta, dtype), *passed(result, 2))
    arguments = (handle, *transposes[:2], *sizes, *factors, len(a), compute_type(draw, dtype), -1)
    return Computation(
        lambda: cublas.cublasGemmStridedBatchedEx(*arguments),
        [result],
        lambda: [alpha * a.double() @ b.double() + beta * result.double()],
    )


def lt_matmul(draw):
    dtype, (alpha, beta) = draw.dtype(), draw.scales()
    (a, b, addend, result), transposes, leading = matrices(draw, dtype)
    epilogues = {1: lambda x: x, 4: lambda x: x, 6: torch.relu, 36: lambda x: functional.gelu(x, approximate="tanh")}
    epilogue, bias, settings = (
        draw.choice([1, 4] if draw.is_plain else list(epilogues)),
        draw.tensor([1, a.shape[1], 1], dtype),
        c.c_void_p(),
    )
    cublas.cublasLtMatmulDescCreate(c.byref(settings), compute_type(draw, dtype), TYPES[wide(dtype)])
    for attribute, value in (
        (3, c.c_int(transposes[0])),
        (4, c.c_int(transposes[1])),
        (7, c.c_int(epilogue)),
        (8, pointer(bias)),
    ):
        cublas.cublasLtMatmulDescSetAttribute(settings, attribute, c.byref(value), c.c_size_t(c.sizeof(value)))

    def passed(matrix, place):
        layout, rows = c.c_void_p(), leading[place]
        cublas.cublasLtMatrixLayoutCreate(
            c.byref(layout), TYPES[dtype], *map(c.c_int64, (rows, matrix[0].numel() // rows, rows))
        )
        for attribute, value in ((5, c.c_int(len(matrix))), (6, c.c_int64(matrix[0].numel()))):
            cublas.cublasLtMatrixLayoutSetAttribute(layout, attribute, c.byref(value), c.c_size_t(c.sizeof(value)))
        return pointer(matrix), layout

    space = draw.space(1 << 22)
    factors = (
        scalar(alpha, dtype),
        *passed(a, 0),
        *passed(b, 1),
        scalar(beta, dtype),
        *passed(addend, 2),
        *passed(result, 3),
    )
    arguments = (handle, settings, *factors, None, pointer(space), c.c_size_t(1 << 22), None)
    sums = alpha * a.double() @ b.double() + beta * addend.double() + bias.double() * (epilogue != 1)
    return Computation(lambda: cublas.cublasLtMatmul(*arguments), [result], lambda: [epilogues[epilogue](sums)])
