"""PyTorch and JAX under the bare preload."""

import importlib.util
import sys
from concurrent.futures import ThreadPoolExecutor

from support.harness import TESTS, Case, needs_gpu, serious

REPEATABLE = {"XLA_FLAGS": "--xla_gpu_deterministic_ops=true", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


@needs_gpu
class Frameworks(Case):
    def assert_unharmed(self, package, name):
        if not importlib.util.find_spec(package):
            self.skipTest(f"needs {package}")
        command = (sys.executable, TESTS / "gpu/frameworks.py", name)
        with ThreadPoolExecutor() as pool:
            plain = pool.submit(self.plain, *command, **REPEATABLE)
            checked = self.preloaded(*command, options="json=report.json", **REPEATABLE)
        self.assertEqual(checked.returncode, 0, checked.stderr)
        self.assertEqual(checked.stdout, plain.result().stdout)
        report = self.read_report()
        self.assertEqual(serious(report), [])
        self.assertEqual(report["summary"]["caveats"], [])
        self.assertGreater(report["summary"]["calls"], 20)
        print(name, checked.stderr.splitlines()[-1])

    def test_resnet_training_step(self):
        self.assert_unharmed("torchvision", "resnet")

    def test_lstm(self):
        self.assert_unharmed("torch", "lstm")

    def test_medley(self):
        self.assert_unharmed("torch", "torch_medley")

    def test_jax_convolution(self):
        self.assert_unharmed("jax", "jax_convolution")
