"""Small framework programs that print a digest of their results:  frameworks.py NAME"""

import hashlib
import sys


def digest(arrays):
    print(hashlib.sha1(b"".join(array.tobytes() for array in arrays)).hexdigest())


def repeatable_torch():
    import torch

    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    return torch


def digest_tensors(tensors):
    digest(t.detach().double().cpu().numpy() for t in tensors)


def train_one_step(model, inputs, half=True):
    """Returns the output and the gradients."""
    import torch

    with torch.autocast("cuda", torch.float16, enabled=half, cache_enabled=False):
        output = model(inputs)
    output = output[0] if isinstance(output, tuple) else output
    output.float().square().mean().backward()
    return [output, *(p.grad for p in model.parameters())]


def resnet_step(layout):
    import torchvision

    torch = repeatable_torch()
    model, images = torchvision.models.resnet50().cuda(), torch.randn(32, 3, 224, 224, device="cuda")
    layout = getattr(torch, layout)
    return train_one_step(model.to(memory_format=layout), images.to(memory_format=layout))


def resnet():
    digest_tensors(resnet_step("contiguous_format"))


def resnet_channels_last():
    digest_tensors(resnet_step("channels_last"))


def resnet_benchmark():
    """Timing chooses the engines, so the last bits differ from run to run."""
    torch = repeatable_torch()
    torch.backends.cudnn.benchmark = True
    results = resnet_step("contiguous_format")
    print(f"{results[0].float().square().mean():.2g}", all(t.isfinite().all() for t in results))


def small_network():
    from torch import nn

    layers = (nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Conv2d(16, 16, 3, 2, groups=4), nn.Flatten())
    return nn.Sequential(*layers, nn.Linear(16 * 14 * 14, 10)).cuda()


def other_convolutions():
    torch = repeatable_torch()
    layers = {
        torch.nn.Conv3d(8, 16, 3, padding=1): (2, 8, 6, 10, 12),
        torch.nn.ConvTranspose2d(8, 6, 3, stride=2, output_padding=1, groups=2): (2, 8, 9, 7),
        torch.nn.ConvTranspose3d(4, 4, 2, stride=2): (1, 4, 3, 5, 5),
        torch.nn.Conv1d(8, 4, 5, dilation=2): (3, 8, 40),
        torch.nn.Conv2d(1, 1, 1): (1, 1, 1, 1),
    }
    results = []
    for half in (False, True):
        for layer, shape in layers.items():
            results += train_one_step(layer.cuda(), torch.randn(shape, device="cuda", requires_grad=True), half)
    x, w, b = (torch.randn(shape, device="cuda").half() for shape in ((2, 8, 6, 6), (8, 8, 3, 3), (8,)))
    results.append(torch.cudnn_convolution_relu(x, w, b, (1, 1), (1, 1), (1, 1), 1))
    results.append(torch.cudnn_convolution_add_relu(x, w, x, 0.5, b, (1, 1), (1, 1), (1, 1), 1))
    digest_tensors(results)


def recurrent():
    torch = repeatable_torch()
    results = []
    for kind in (torch.nn.LSTM, torch.nn.GRU):
        model = kind(32, 64, num_layers=2, dropout=0.1, bidirectional=True).cuda()
        steps = torch.randn(20, 4, 32, device="cuda")
        model(torch.nn.utils.rnn.pack_padded_sequence(steps, [20, 11, 11, 2]))[0].data.square().sum().backward()
        results += train_one_step(model, steps)
    logits = torch.randn(12, 2, 6, device="cuda", requires_grad=True)
    on_host = [torch.tensor([1, 2, 3, 4, 5], dtype=torch.int), [12, 12], [3, 2]]
    for targets in (on_host, [torch.as_tensor(values, dtype=torch.int, device="cuda") for values in on_host]):
        results.append(torch.nn.functional.ctc_loss(logits.log_softmax(2), *targets))
        results[-1].backward()
    digest_tensors([*results, logits.grad])


def packed_lstm():
    """As in a real loop, the lengths differ from step to step."""
    torch = repeatable_torch()
    model, words = torch.nn.LSTM(16, 32).cuda(), torch.randn(12, 4, 16, device="cuda")
    for longest in (12, 9, 12):
        model(torch.nn.utils.rnn.pack_padded_sequence(words, [longest, 7, 7, 2]))[0].data.square().sum().backward()
    digest_tensors([weight.grad for weight in model.parameters()])


def attention():
    """With one block of keys, the backward pass adds in one order."""
    torch = repeatable_torch()
    attend, results = torch.nn.functional.scaled_dot_product_attention, []

    def random(*shape, dtype=torch.half):
        return torch.randn(shape, device="cuda", dtype=dtype, requires_grad=True)

    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.CUDNN_ATTENTION):
        for heads, options in (
            (4, {}),
            (4, {"is_causal": True, "dropout_p": 0.1}),
            (4, {"attn_mask": random(1, 1, 96, 64).detach()}),
            (2, {"enable_gqa": True}),
            (4, {}),  # a plan that has run before
        ):
            inputs = [random(2, 4, 96, 64), random(2, heads, 64, 64), random(2, heads, 64, 64)]
            results.append(attend(*inputs, **options))
            results += torch.autograd.grad(results[-1].square().sum(), inputs)
        fused = random(2, 48, 3, 4, 32, dtype=torch.bfloat16)
        results.append(attend(*fused.permute(2, 0, 3, 1, 4)))
        results += torch.autograd.grad(results[-1].sum(), fused)
        rows, offsets = random(80, 4, 64), torch.tensor([0, 16, 80], device="cuda")
        ragged = torch.nested.nested_tensor_from_jagged(rows, offsets, min_seqlen=16, max_seqlen=64).transpose(1, 2)
        results.append(attend(ragged, ragged, ragged).values())
        results += torch.autograd.grad(results[-1].square().sum(), rows)
    digest_tensors(results)


def cuda_graphs():
    torch = repeatable_torch()
    model, images = small_network(), torch.randn(8, 3, 32, 32, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        train_one_step(model, images)
        torch.cuda.synchronize()
    model.zero_grad()
    with torch.cuda.graph(captured := torch.cuda.CUDAGraph()):
        results = train_one_step(model, images)
    for _ in range(2):
        images.normal_()
        captured.replay()
    digest_tensors(results)


def compiled():
    torch = repeatable_torch()
    model = torch.compile(small_network(), options={"deterministic": True})
    digest_tensors(train_one_step(model, torch.randn(8, 3, 32, 32, device="cuda")))


def data_loader():
    """The second epoch forks its workers from a process that has used cuDNN."""
    torch = repeatable_torch()
    model, results = small_network(), []
    loader = torch.utils.data.DataLoader(torch.randn(20, 3, 32, 32), 8, num_workers=2, pin_memory=True)
    for images in (batch for _ in range(2) for batch in loader):
        results += train_one_step(model, images.cuda(non_blocking=True))
    digest_tensors(results)


def profiled(cudnn_first=True):
    """The profiler wants CUPTI too."""
    torch = repeatable_torch()
    model, images = small_network(), torch.randn(8, 3, 32, 32, device="cuda")
    results = train_one_step(model, images) if cudnn_first else []
    with torch.profiler.profile():
        results += train_one_step(model, images)
    digest_tensors(results + train_one_step(model, images))


def profiled_from_the_start():
    profiled(cudnn_first=False)


def short_tensor():
    """The storage of its images has shrunk to half."""
    torch = repeatable_torch()
    layer, images = torch.nn.Conv2d(8, 8, 3).cuda(), torch.ones(4, 8, 16, 16, device="cuda")
    images.untyped_storage().resize_(images.nbytes // 2)
    torch.cudnn_convolution(images, layer.weight, (1, 1), (1, 1), (1, 1), 1, False, True, True)  # the guilty line


def torch_medley():
    """What could look like a mistake across calls, or in cuBLAS's arguments."""
    import torch
    from torch.nn import functional

    torch.manual_seed(0)
    results = []
    for dtype in (torch.float, torch.half, torch.double):
        a, b = (torch.randn(shape, device="cuda", dtype=dtype) for shape in ((4, 6, 8), (8, 6)))
        results += [a @ b, a[0].t() @ b.t(), torch.bmm(a, b.expand(4, 8, 6)), a[0, :, :3] @ b[:3], a[0] @ b[:, 0]]
        results += [a[0, :1] @ b, a[0, :, :0] @ b[:0], torch.addmm(a[0, :, :6], a[1], b, alpha=0, beta=2)]
    networks = [kind(8, 8, 2, dropout=0.2).cuda() for kind in (torch.nn.GRU, torch.nn.LSTM)]
    norm = torch.nn.BatchNorm2d(8).cuda()
    for size in (5, 3, 5, 7):
        x = torch.randn(size, 4, 8, device="cuda", requires_grad=True)
        images = torch.randn(size, 8, size, 4, device="cuda", requires_grad=True)
        loss = sum(network(x)[0].square().sum() for network in networks * 2)
        loss = loss + norm(images).square().sum() + norm(images[:2]).sum()
        with torch.no_grad():
            results += [networks[0].eval()(x)[0], norm.eval()(images)]
        for module in (networks[0], norm):
            module.train()
        loss.backward(retain_graph=True)
        loss.backward()
        grid = functional.affine_grid(torch.randn(size, 2, 3, device="cuda"), [size, 8, 3, 5], align_corners=True)
        results += [x.grad, images.grad.clone(), functional.grid_sample(images, grid, align_corners=True)]
        results[-1].sum().backward()
    for dtype in (torch.float, torch.half):  # at this size it goes forward and back with different algorithms
        wide = torch.nn.LSTM(160, 160).to("cuda", dtype)
        wide(torch.randn(24, 8, 160, device="cuda", dtype=dtype))[0].sum().backward()
    square = torch.randn(96, 96, device="cuda")
    results += [torch.linalg.solve(square, square.t()), torch.linalg.qr(square)[1], torch.linalg.svdvals(square)]
    logits = torch.randn(12, 2, 6, device="cuda").log_softmax(2)
    results.append(functional.ctc_loss(logits, torch.tensor([1, 2, 3, 4, 5], dtype=torch.int), [12, 12], [3, 2]))
    digest_tensors(results)


def jax_convolution():
    import jax

    x = jax.random.normal(jax.random.key(0), (8, 16, 32, 32))
    w = jax.random.normal(jax.random.key(1), (32, 16, 3, 3))
    loss = jax.value_and_grad(lambda x, w: (jax.lax.conv(x, w, (1, 1), "SAME") ** 2).mean(), argnums=(0, 1))
    step = jax.jit(loss)
    digest(jax.device_get(jax.tree.leaves([step(x, w) for _ in range(3)])))


def jax_overflow():
    """The results of its second layer do not fit in half."""
    import jax

    def network(x, weights):
        for name in ("first", "second"):
            with jax.named_scope(name):
                x = jax.nn.gelu(jax.lax.conv(x, weights, (1, 1), "SAME"))
        return x

    inputs = [jax.numpy.full(shape, 2, "float16") for shape in ((2, 16, 8, 8), (16, 16, 3, 3))]
    jax.jit(network)(*inputs).block_until_ready()


def jax_attention():
    import jax

    def loss(inputs, **options):
        return (jax.nn.dot_product_attention(*inputs, implementation="cudnn", **options).astype("float32") ** 2).sum()

    inputs = [jax.random.normal(jax.random.key(seed), (2, 64, 4, 64), "bfloat16") for seed in range(3)]
    lengths = dict.fromkeys(("query_seq_lengths", "key_value_seq_lengths"), jax.numpy.full(2, 64))
    results = []
    for options in ({}, {"is_causal": True, "local_window_size": (16, 0)}, lengths):
        results += jax.tree.leaves(jax.jit(jax.value_and_grad(lambda x, o=options: loss(x, **o)))(inputs))
    digest(jax.device_get(results))


globals()[sys.argv[1]]()
