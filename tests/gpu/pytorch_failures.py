"""PyTorch programs that die because cuDNN has no plan that runs:  pytorch_failures.py NAME [mended]."""

import sys

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel


def ones(*sizes, dtype=torch.float):
    return torch.ones(*sizes, device="cuda", dtype=dtype)


def convolve(dtype):
    F.conv2d(ones(2, 8, 16, 16, dtype=dtype), ones(8, 8, 3, 3, dtype=dtype))


def convolution_in_int32(mended):
    convolve(torch.float if mended else torch.int)


def convolution_in_int8(mended):
    convolve(torch.float if mended else torch.int8)


def bias_in_double(mended):
    bias = ones(8, dtype=torch.float if mended else torch.double)
    torch.cudnn_convolution_relu(ones(2, 8, 16, 16), ones(8, 8, 3, 3), bias, (1, 1), (0, 0), (1, 1), 1)


def attention_over_a_huge_batch(mended):
    queries = ones(70000, 2, 8, 64, dtype=torch.half).requires_grad_()
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        for part in queries.split(65535) if mended else [queries]:
            F.scaled_dot_product_attention(part, part, part).sum().backward()


if __name__ == "__main__":
    globals()[sys.argv[1]](len(sys.argv) > 2)
    torch.cuda.synchronize()
