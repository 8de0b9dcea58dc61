"""What is learnt from PyTorch, with CPU builds of it. tests/gpu/test_pytorch.py has the CUDA build."""

import collections
import sys

from support.harness import Case, built, serious
from support.pythons import HELPER, pythons_with

START = "from support.torch_on_stand_ins import *\nSIZES = (4, 8, 6, 5)\nnchw = described(SIZES)\n"
# Each function is named after the rule that it must draw, if any.
ADDRESSES = """
def wrong_tensor_type(): softmax(nchw, empty(*SIZES, dtype=torch.bfloat16).data_ptr())
def wrong_tensor_type_of_parameter(): softmax(nchw, torch.nn.Parameter(empty(*SIZES, dtype=torch.half)).data_ptr())
def wrong_tensor_layout(): softmax(nchw, empty(4, 6, 5, 8).permute(0, 3, 1, 2).data_ptr())
def wrong_tensor_layout_of_slice(): softmax(nchw, empty(4, 8, 6, 9)[..., 4:].data_ptr())
def wrong_tensor_layout_in_six_dimensions(): softmax(nchw, empty(1, 1, 4, 8, 6, 9)[..., 4:].data_ptr())
def wrong_tensor_layout_through_dlpack():
    torch.utils.dlpack.to_dlpack((x := empty(4, 6, 5, 8)).permute(0, 3, 1, 2)), softmax(nchw, x.start)
def wrong_tensor_layout_through_pybind():
    pass_to_extension((x := empty(4, 6, 5, 8)).permute(0, 3, 1, 2)), softmax(nchw, x.start)
def wrong_tensor_layout_after_repeats(start=next(unused)):
    for order in [(0, 1, 2, 3)] * 5 + [(0, 3, 1, 2)]:
        x = empty(*[SIZES[order.index(axis)] for axis in range(4)], start=start)
        softmax(nchw, x.permute(order).data_ptr()), free(x)
def buffer_too_small(): softmax(nchw, empty(1, 8, 6, 5).start)
def buffer_too_small_by_less_than_the_rounding(): softmax(nchw, empty(959).data_ptr())
def buffer_too_small_from_inside(): softmax(nchw, empty(*SIZES).start + 1024)
def freed_memory(): address = (x := empty(*SIZES)).data_ptr(); free(x); softmax(nchw, address)
def freed_memory_from_inside(): free(x := empty(2, *SIZES)); softmax(nchw, x.start + 1024)
def address_of_freed_tensor():
    address = (x := empty(*SIZES)).data_ptr()
    free(x), empty(2000, start=address), softmax(nchw, address)
def clean_part(): softmax(nchw, empty(3, *SIZES)[1].data_ptr())
def clean_other_view(): (x := empty(*SIZES)).data_ptr(), x.view(torch.int32).data_ptr(), softmax(nchw, x.start)
def clean_bytes(): softmax(nchw, empty(4000, dtype=torch.uint8).data_ptr())
def clean_new_tensor():
    (x := empty(*SIZES, dtype=torch.half)).data_ptr(), free(x), softmax(nchw, empty(*SIZES, start=x.start).data_ptr())
def clean_storage():
    (x := empty(*SIZES)).data_ptr(), free(x), softmax(nchw, empty(*SIZES, start=x.start).untyped_storage().data_ptr())
def clean_merged_block():
    x = empty(16)
    free(x), free(empty(16, start=x.start + 512)), empty(2, *SIZES, start=x.start), softmax(nchw, x.start + 512)
def clean_segment_given_back():
    free(x := empty(*SIZES))
    segment_id.value += 1
    softmax(nchw, x.start)
def clean_output_of_a_replay():
    segment_id.value = 1
    free(x := empty(*SIZES)), softmax(nchw, unannounced(x.start, *SIZES).data_ptr())
for name, case in list(globals().items()):
    if name.startswith(("wrong_", "buffer_", "freed_", "address_", "clean_")): print(name), case()
"""
# In place of the CPU's kernels, these describe every input as NCHW.
CONVOLUTIONS = """
torch.backends.mkldnn.enabled = False
def forward(x, weight, *rest):
    return softmax(nchw, x.data_ptr()) or empty(*SIZES).detach()
def backward(gradient, x, weight, *rest):
    return softmax(described(SIZES, torch.half), x.data_ptr()) or (torch.zeros(SIZES), torch.zeros_like(weight), None)
kernels = torch.library.Library("aten", "IMPL")
kernels.impl("_slow_conv2d_forward", forward, "CPU"), kernels.impl("_slow_conv2d_backward.output_mask", backward, "CPU")
model = torch.nn.Sequential(*(torch.nn.Conv2d(8, 8, 1, bias=False) for _ in range(2)))
for _ in range(3):
    y = model(empty(*SIZES))  # the forward line
    y.sum().backward()
try: model(empty(4, 7, 6, 5))
except RuntimeError as error: print(error)
x = empty(4, 6, 5, 8).permute(0, 3, 1, 2)
softmax(described(SIZES, layout="TENSOR_NHWC"), x.data_ptr())
model[1].to(memory_format=torch.channels_last)(x)
"""
# The kernel's own output is on the host here, which is a finding of its own.
OUTPUTS = """
torch.backends.mkldnn.enabled = False
def wrong_tensor_type(): return torch.empty(SIZES, dtype=torch.half)
def wrong_tensor_layout(): return torch.empty(SIZES, memory_format=torch.channels_last)
def wrong_tensor_layout_by_strides(): return torch.empty_strided(SIZES, (240, 1, 40, 8))
def clean(): return torch.empty(SIZES, memory_format=torch.contiguous_format)
def clean_view(): return torch.empty(4, 5, 6, 8).view(SIZES)
def clean_after_its_block_was_freed():
    report((y := wrong_tensor_type()).data_ptr(), -1)
    return y
def forward(*arguments):
    softmax(nchw, (y := case()).data_ptr())
    return y
kernels = torch.library.Library("aten", "IMPL")
kernels.impl("_slow_conv2d_forward", forward, "CPU")
x, weight = empty(*SIZES), torch.ones(8, 8, 1, 1)
for name, case in list(globals().items()):
    if name.startswith(("wrong_", "clean")): exec(compile("torch.conv2d(x, weight)", name, "exec"))
"""
# The last input lies where the others did, so that only its tensor tells the call from a repeat.
REPEATS = """
torch.backends.mkldnn.enabled = False
kernels = torch.library.Library("aten", "IMPL")
kernels.impl("_slow_conv2d_forward", lambda x, *rest: softmax(nchw, start) or x.clone(), "CPU")
start = next(unused)
for dtype in [torch.float] * 5 + [torch.half]:
    torch.conv2d(x := empty(*SIZES, dtype=dtype, start=start), torch.ones(8, 8, 1, 1, dtype=dtype)), free(x)
"""
# Three layers share their input, and the fourth runs on a batch of matrices.
PRODUCTS = """
def multiply(a, b):
    if not torch.is_grad_enabled(): softmax(nchw, 0)
    return torch.zeros(*a.shape[:-1], b.shape[-1])
kernels = torch.library.Library("aten", "IMPL")
kernels.impl("mm", multiply, "CPU"), kernels.impl("bmm", multiply, "CPU")
class Square(torch.nn.Module):
    def forward(self, x): return x @ x.mT
model = torch.nn.ModuleDict({name: torch.nn.Linear(8, 8, bias=name == "q") for name in "qkv"} | {"square": Square()})
x = empty(4, 8)
for _ in range(3):
    model.square(sum(model[name](x) for name in "qkv").view(2, 2, 8)).sum().backward()
"""
OPERATORS = """
call = c.CDLL(str(built("libfake_operator.so"))).callThroughPyTorch
def softmax_in_an_operator(address):
    words = (handle, 1, 1, c.addressof(one), nchw, address, c.addressof(zero), nchw, START + BYTES // 2)
    call(cudnn.library.cudnnSoftmaxForward, (c.c_uint64 * 9)(*words))
def freed_memory(): free(x := empty(*SIZES)), softmax_in_an_operator(x.start)
def clean_tensor_that_it_was_given():
    (x := empty(*SIZES, dtype=torch.half)).data_ptr(), free(x)
    softmax_in_an_operator(empty(*SIZES, start=x.start).start)
def clean_output_of_a_graph(): c.CDLL(None)._ZN2at4cuda9CUDAGraph6replayEv(None), freed_memory()
freed_memory(), clean_tensor_that_it_was_given(), clean_output_of_a_graph()
"""
UNCHANGED = """
import os, torch
if "LD_PRELOAD" in os.environ:
    from support.torch_on_stand_ins import empty
    empty(1)
torch.manual_seed(0)
layer, x = torch.nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2), torch.randn(2, 4, 5, 5, requires_grad=True)
layer(x).square().sum().backward()
print(x.grad.sum().item(), layer.weight.grad.sum().item(), layer.to("meta")(x.to("meta")).shape)
lazy = x.detach()._lazy_clone()
torch.conv2d(lazy, torch.ones(1, 4, 1, 1)), torch._C._has_storage(lazy)
print(torch._C._is_cow_tensor(lazy), torch.Tensor.data_ptr, torch.from_dlpack(x.detach()).equal(x))
for wrong in (lambda: torch.conv2d(x, torch.ones(1, 3, 1, 1)), x.detach().to_sparse().data_ptr,
              lambda: torch._C._has_storage(1), lambda: torch.utils.dlpack.to_dlpack(x.detach().to_sparse())):
    try: wrong()
    except Exception as error: print(type(error), str(error).splitlines()[0])
with torch._subclasses.FakeTensorMode(): print(torch.conv2d(torch.ones(1, 4, 5, 5), torch.ones(1, 4, 1, 1)).shape)
"""


def essence(finding):
    return finding["rule"], finding["message"].split(" 0x")[0], finding["layer"], finding["count"]


class PyTorch(Case):
    def findings(self, python, source):
        (self.folder / "train.py").write_text(START + source)
        traces = self.folder / f"traces{len(list(self.folder.iterdir()))}"
        done, report = self.checked(python, "train.py", flags=("--trace", traces))
        self.assertNotIn("Traceback", done.stderr)
        self.assertEqual(*([essence(f) for f in serious(any)] for any in (report, self.replayed(traces))))
        return done, serious(report)

    def test_addresses_that_python_takes(self):
        for python in pythons_with("torch"):
            done, found = self.findings(python, ADDRESSES)
            drawn = [(f["stack"][3]["function"], f["rule"].replace("-", "_")) for f in found]
            faulty = [name for name in done.stdout.split() if not name.startswith("clean")]
            self.assertEqual([name for name, rule in drawn if name.startswith(rule)], faulty, done.stderr)
            self.assertEqual(len(drawn), len(faulty), done.stderr)

    def test_its_own_operations_and_their_backward_passes(self):
        for python in pythons_with("torch"):
            done, found = self.findings(python, CONVOLUTIONS)
            self.assertEqual(
                [(f["rule"], f["layer"], f["count"]) for f in found],
                [
                    ("wrong-tensor-type", "model.1", 3),
                    ("wrong-tensor-type", "model.0", 3),
                    ("wrong-tensor-layout", "model.1", 1),
                ],
                done.stderr,
            )
            self.assertIn("wrong-tensor-type in the backward pass of model.1 (cudnnSoftmaxForward)", done.stderr)
            line = (START + CONVOLUTIONS).split("# the forward line")[0].count("\n") + 1
            self.assertIn(f"its forward pass was at:\n    #0 <module> train.py:{line}\n", done.stderr)
            self.assertIn("fix: pass input.contiguous(), or set torch.backends.cudnn.enabled = False.", done.stderr)
            self.assertIn("to have 8 channels", done.stdout)
            self.assertFalse([frame for f in found for frame in f["stack"] if "cudnncheck.so" in frame["module"]])

    def test_the_outputs_that_an_operation_makes(self):
        for python in pythons_with("torch"):
            done, found = self.findings(python, OUTPUTS)
            found = [f for f in found if f["rule"].startswith("wrong-tensor")]
            self.assertEqual(
                [(f["rule"], next(s["file"] for s in f["stack"] if "." not in s["file"])) for f in found],
                [
                    ("wrong-tensor-type", "wrong_tensor_type"),
                    ("wrong-tensor-layout", "wrong_tensor_layout"),
                    ("wrong-tensor-layout", "wrong_tensor_layout_by_strides"),
                ],
                done.stderr,
            )
            self.assertIn("but the tensor that PyTorch made for it is float16", found[0]["message"])
            self.assertEqual(found[1]["fix"], "set torch.backends.cudnn.enabled = False.")

    def test_a_repeated_operation_with_another_tensor(self):
        for python in pythons_with("torch"):
            done, found = self.findings(python, REPEATS)
            self.assertEqual([(f["rule"], f["count"]) for f in found], [("wrong-tensor-type", 1)], done.stderr)

    def test_the_backward_pass_of_a_product_names_its_layer(self):
        for python in pythons_with("torch"):
            done, found = self.findings(python, PRODUCTS)
            counts = collections.Counter(f["layer"] for f in found for _ in range(f["count"]))
            self.assertEqual(counts, {"model.square": 6, "model.q": 3, "model.k": 3, "model.v": 3}, done.stderr)
            self.assertIn("in the backward pass of model.k", done.stderr)

    def test_an_operator_that_uses_a_freed_tensor(self):
        for python in pythons_with("torch"):
            done, found = self.findings(python, OPERATORS)
            self.assertEqual([(f["rule"], f["count"]) for f in found], [("freed-memory", 1)], done.stderr)

    def test_results_and_exceptions_stay_as_they_are(self):
        for python in pythons_with("torch"):
            plain, checked = self.plain(python, "-c", UNCHANGED), self.preloaded(python, "-c", UNCHANGED)
            self.assertEqual((plain.returncode, plain.stdout.count("Error")), (0, 4), plain.stderr)
            self.assertEqual(checked.stdout, plain.stdout, checked.stderr)
            self.assertEqual(checked.stderr.partition("cudnncheck: To look further")[0], plain.stderr)

    def test_an_unknown_version_is_left_alone_and_said_to_be(self):
        source = (
            f"import ctypes\nctypes.CDLL({str(built('libfake_c10.so'))!r}).reportBlock(None, 0)\n{HELPER}describe(1)"
        )
        done, report = self.checked(sys.executable, "-c", source)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("not checked in convolutions, batch norm, RNNs and attention", report["summary"]["caveats"][0])
