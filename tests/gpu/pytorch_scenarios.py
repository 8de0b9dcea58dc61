"""PyTorch programs in which cuDNN returns SUCCESS:  pytorch_scenarios.py NAME

A name starts with the rule that the program must draw, or with `clean`. Without one, it lists them.
"""

import ctypes as c
import os
import sys

PREFIXES = ("wrong_", "buffer_", "freed_", "address_", "misaligned_", "clean_")
SIZES, HEADS = (4, 8, 6, 5), (2, 4, 128, 64)

if sys.argv[1:]:
    import torch

    from support.cudnn_binding import Cudnn

    torch.backends.cudnn.version()
    os.environ["CUDNN_LIBRARY"] = "libcudnn.so.9"  # PyTorch's own


def random(*sizes, dtype=None):
    return torch.randn(sizes, device="cuda", dtype=dtype)


def softmax(address):
    """As a binding does it, of floats in NCHW."""
    cudnn, output = Cudnn(), random(*SIZES)
    nchw = cudnn.descriptor("Tensor", "SetTensor4dDescriptor", "TENSOR_NCHW", "DATA_FLOAT", *SIZES)
    arguments = (c.byref(c.c_float(1)), nchw, address(), c.byref(c.c_float(0)), nchw, output.data_ptr())
    cudnn.call("SoftmaxForward", cudnn.create("Create"), "SOFTMAX_ACCURATE", "SOFTMAX_MODE_CHANNEL", *arguments)


def attend(q, **options):
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.CUDNN_ATTENTION):
        return torch.nn.functional.scaled_dot_product_attention(q, q, q, **options)


def wrong_tensor_type_of_a_mask():
    attend(random(*HEADS, dtype=torch.half), attn_mask=random(2, 1, 128, 128))


def wrong_tensor_layout_of_a_gradient():
    class Attention(torch.nn.Module):
        def forward(self, q):
            return attend(q)

    model, q = torch.nn.Sequential(Attention()), random(*HEADS, dtype=torch.half).requires_grad_()
    for gradient in (random(*HEADS), random(2, 128, 4, 64).transpose(1, 2)):
        model(q).backward(gradient.half())


def misaligned_attention_rows():
    attend(random(2, 4, 128, 76, dtype=torch.half)[..., :64])


def misaligned_pointer_to_attention():
    attend(random(65540, dtype=torch.half)[4:].view(HEADS))


def wrong_tensor_type_in_a_binding():
    softmax(random(*SIZES, dtype=torch.double).data_ptr)


def wrong_tensor_layout_in_a_binding():
    softmax(random(4, 8, 6, 9)[..., :5].data_ptr)


def buffer_too_small_in_a_binding():
    softmax(random(3, *SIZES[1:]).data_ptr)


def freed_memory_in_a_binding():
    softmax(lambda: random(*SIZES).data_ptr())


def address_of_freed_tensor_in_a_binding():
    kept = []
    softmax(lambda: (random(*SIZES).data_ptr(), kept.append(random(*SIZES)))[0])


OPERATOR = """
#include <ATen/core/Tensor.h>
#include <torch/library.h>

void softmax(const at::Tensor& x, at::IntArrayRef words) {
  const void* address = x.contiguous().data_ptr();
  const float one = 1, zero = 0;
  reinterpret_cast<int (*)(...)>(words[0])(words[1], 1, 1, &one, words[2], address, &zero, words[2], words[3]);
}
TORCH_LIBRARY(own, library) { library.def("softmax", softmax); }
"""


def freed_memory_in_an_operator():
    from torch.utils.cpp_extension import load_inline

    load_inline("own", OPERATOR, is_python_module=False, no_implicit_headers=True, build_directory=".")
    cudnn, output = Cudnn(), random(*SIZES)
    nchw = cudnn.descriptor("Tensor", "SetTensor4dDescriptor", "TENSOR_NCHW", "DATA_FLOAT", *SIZES)
    words = [
        c.cast(cudnn.library.cudnnSoftmaxForward, c.c_void_p).value,
        cudnn.create("Create"),
        nchw,
        output.data_ptr(),
    ]
    torch.ops.own.softmax(random(*SIZES), words)
    torch.ops.own.softmax(random(4, 8, 5, 6).mT, words)


def overflow_in_the_backward_pass_of_a_linear_layer():
    model = torch.nn.Sequential(*(torch.nn.Linear(64, 64, bias=False) for _ in range(3))).cuda()
    model[1].weight.data *= 1e30
    model(random(32, 64) * 1e-30).backward(random(32, 64) * 1e20)


def clean_part_in_a_binding():
    softmax(random(3, *SIZES)[2].data_ptr)


def clean_outputs_of_replayed_graphs():
    first, second = (torch.nn.Conv2d(8, 8, 3, padding=1).cuda() for _ in range(2))
    graphed = torch.compile(first, backend="cudagraphs")
    for _ in range(5):
        torch.compiler.cudagraph_mark_step_begin()
        first.zero_grad()
        output = graphed(random(*SIZES))
        softmax(output.data_ptr)
        second(output).sum().backward()


if sys.argv[1:]:
    globals()[sys.argv[1]]()
    torch.cuda.synchronize()
else:
    print(*(name for name in list(globals()) if name.startswith(PREFIXES)))
