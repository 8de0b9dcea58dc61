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


def jax_convolution():
    import jax

    x = jax.random.normal(jax.random.key(0), (8, 16, 32, 32))
    w = jax.random.normal(jax.random.key(1), (32, 16, 3, 3))
    loss = jax.value_and_grad(lambda x, w: (jax.lax.conv(x, w, (1, 1), "SAME") ** 2).mean(), argnums=(0, 1))
    digest(jax.device_get(jax.tree.leaves(jax.jit(loss)(x, w))))


globals()[sys.argv[1]]()
