"""PyTorch and JAX under the bare preload."""

import importlib.util
import re
import sys
from concurrent.futures import ThreadPoolExecutor

from support.harness import TESTS, WORKERS, Case, needs_gpu, serious

PROGRAMS = TESTS / "gpu/frameworks.py"
REPEATABLE = {"XLA_FLAGS": "--xla_gpu_deterministic_ops=true", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


@needs_gpu
class Frameworks(Case):
    def require(self, package):
        if not importlib.util.find_spec(package):
            self.skipTest(f"needs {package}")

    def assert_unharmed(self, name, options="", uses_graphs=True):
        command, path = (sys.executable, PROGRAMS, name), f"{name}{options}.json"
        with ThreadPoolExecutor() as pool:
            plain = pool.submit(self.plain, *command, **REPEATABLE)
            checked = self.preloaded(*command, options=f"json={path}:{options}", **REPEATABLE)
        self.assertEqual(checked.returncode, 0, checked.stderr)
        self.assertEqual(checked.stdout, plain.result().stdout, name)
        summary = self.read_report(path)["summary"]
        self.assertEqual(serious(self.read_report(path)), [], name)
        expected = "holds CUPTI|The profile leaves out cublasLtMatmul" if options == "profile" else "holds CUPTI"
        caveats = [caveat for caveat in summary["caveats"] if not re.search(expected, caveat)]
        self.assertEqual((caveats, summary["unknown_plan_runs"]), ([], 0), name)
        self.assertGreater(summary["graph_api_calls" if uses_graphs else "calls"], 20, name)
        print(name, options, checked.stderr.splitlines()[-1])
        return summary

    def assert_all_unharmed(self, *names, **settings):
        with ThreadPoolExecutor(WORKERS) as pool:
            return list(pool.map(lambda name: self.assert_unharmed(name, **settings), names))

    def test_resnet_training_steps(self):
        self.require("torchvision")
        for summary in self.assert_all_unharmed("resnet", "resnet_channels_last", "resnet_benchmark"):
            self.assertGreater(summary["pointers_with_exact_bounds"], 0.95 * summary["pointers"])
            self.assertGreater(summary["pointers_with_tensor"], 0.4 * summary["pointers"])

    def test_pytorch_on_the_graph_api(self):
        self.require("torch")
        self.assert_all_unharmed("other_convolutions", "attention", "cuda_graphs", "compiled", "data_loader")

    def test_pytorch_on_the_classic_api(self):
        self.require("torch")
        self.assert_all_unharmed("recurrent", "packed_lstm", "torch_medley", uses_graphs=False)

    def test_jax(self):
        self.require("jax")
        self.assertGreater(self.assert_all_unharmed("jax_convolution", "jax_attention")[1]["loaded_plan_runs"], 0)

    def test_jax_names(self):
        self.require("jax")
        self.assert_all_unharmed("jax_convolution", "jax_attention", options="jax_names")
        command = sys.executable, PROGRAMS, "jax_overflow"
        (finding,) = serious(self.checked(*command, flags=["--verify", "--jax-names"], **REPEATABLE)[1])
        self.assertEqual(finding["stack"][0]["layer"], "jit(network)/second/conv_general_dilated")

    def test_exact_bounds_change_no_result(self):
        self.require("torchvision")
        self.require("jax")
        names = ("resnet", "attention", "jax_convolution", "cuda_graphs")
        for summary in self.assert_all_unharmed(*names, options="exact_bounds"):
            self.assertGreater(summary["pointers_with_exact_bounds"], 0)

    def test_the_option_deep(self):
        self.require("torchvision")
        self.require("jax")
        names = ("resnet", "resnet_channels_last", "resnet_benchmark", "other_convolutions", "attention", "cuda_graphs")
        names += ("compiled", "data_loader", "recurrent", "torch_medley", "jax_convolution", "jax_attention")
        self.assert_all_unharmed(*names, options="deep", uses_graphs=False)

    def test_the_option_verify(self):
        self.require("torchvision")
        self.require("jax")
        names = (
            "resnet",
            "resnet_benchmark",
            "other_convolutions",
            "attention",
            "cuda_graphs",
            "compiled",
            "data_loader",
        )
        names += ("recurrent", "torch_medley", "jax_convolution", "jax_attention")
        for summary in self.assert_all_unharmed(*names, options="verify_all", uses_graphs=False):
            self.assertGreater(summary["verified"]["recomputed_calls"], 0)
            print(summary["verified"]["other_configurations"])
            self.assertNotRegex(str(summary["verified"]["other_configurations"]), "hidden state|shape")

    def test_the_option_profile(self):
        self.require("torch")
        self.require("jax")
        names = ("other_convolutions", "attention", "cuda_graphs", "torch_medley", "profiled", "jax_convolution")
        self.assert_all_unharmed(*names, options="profile", uses_graphs=False)
        for name in names:
            rows = self.read_report(f"{name}profile.json")["profile"]["configurations"]
            with self.subTest(name):
                self.assertGreater(sum(row["timed_calls"] for row in rows), 0, rows)
                self.assertEqual(any(row["captured_calls"] for row in rows), name == "cuda_graphs", rows)

    def test_the_option_deep_beside_the_profiler(self):
        self.require("torch")
        for name, loss in (("profiled", "records no GPU activity"), ("profiled_from_the_start", "deep is off")):
            done, report = self.checked(sys.executable, PROGRAMS, name, flags=["--deep"])
            self.assertEqual((done.returncode, serious(report)), (0, []), done.stderr)
            self.assertRegex(done.stdout, r"^\w{40}\n$")
            self.assertIn(loss, report["summary"]["caveats"][0])

    def test_a_short_pytorch_tensor_is_found_with_its_python_line(self):
        self.require("torch")
        (finding,) = serious(self.checked(sys.executable, PROGRAMS, "short_tensor")[1])
        self.assertEqual((finding["rule"], finding["function"]), ("buffer-too-small", "cudnnBackendExecute"))
        self.assertIn("(uid 120) needs 32768 bytes, but its allocation has 16384", finding["message"])
        frame = finding["stack"][0]
        self.assertEqual(frame["file"], str(PROGRAMS))
        self.assertIn("the guilty line", PROGRAMS.read_text().splitlines()[frame["line"] - 1])
