"""Small framework programs that print a digest of their results:  frameworks.py NAME"""

import hashlib
import sys


def digest(arrays):
    print(hashlib.sha1(b"".join(array.tobytes() for array in arrays)).hexdigest())


def train_one_step(make_model, shape):
    import torch

    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    model = make_model().cuda()
    with torch.autocast("cuda", torch.float16):
        output = model(torch.randn(shape, device="cuda"))
    output = output[0] if isinstance(output, tuple) else output
    output.float().square().mean().backward()
    digest(t.detach().cpu().numpy() for t in [output, *(p.grad for p in model.parameters())])


def resnet():
    import torchvision

    train_one_step(torchvision.models.resnet50, (32, 3, 224, 224))


def lstm():
    import torch

    train_one_step(lambda: torch.nn.LSTM(32, 64, num_layers=2, dropout=0.1, bidirectional=True), (20, 8, 32))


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
    digest(t.detach().cpu().numpy() for t in results)


def jax_convolution():
    import jax

    x = jax.random.normal(jax.random.key(0), (8, 16, 32, 32))
    w = jax.random.normal(jax.random.key(1), (32, 16, 3, 3))
    loss = jax.value_and_grad(lambda x, w: (jax.lax.conv(x, w, (1, 1), "SAME") ** 2).mean(), argnums=(0, 1))
    digest(jax.device_get(jax.tree.leaves(jax.jit(loss)(x, w))))


globals()[sys.argv[1]]()
