"""The option jax_names, with NVTX's own client in a program that names its ranges as XLA does."""

import unittest

from support.harness import Case, built, serious

PROGRAM = built("xla_ranges")
NAMES = ["jit(loss)/conv1/conv_general_dilated", "jit(loss)/<a,b>/conv_general_dilated", None]


def operations(report):
    return [(finding["stack"][0].get("layer") or None, finding["count"]) for finding in serious(report)]


@unittest.skipUnless(PROGRAM.exists(), "needs NVTX's headers")
class JaxNames(Case):
    def test_each_operation_has_a_finding_of_its_own_live_and_in_a_trace(self):
        done, report = self.checked(PROGRAM, flags=("--jax-names", "--trace", "traces"))
        self.assertEqual(done.stdout, "heard\n")
        self.assertIn(f" in {NAMES[0]} (cudnnSetTensor4dDescriptor)", done.stderr)
        self.assertEqual(operations(report), [(name, 2) for name in NAMES])
        self.assertEqual(operations(self.replayed("traces")), operations(report))

    def test_without_the_option_xla_finds_no_listener(self):
        done, report = self.checked(PROGRAM)
        self.assertEqual((done.stdout, operations(report)), ("unheard\n", [(None, 6)]))

    def test_another_listener_stays(self):
        done, report = self.checked(PROGRAM, flags=("--jax-names",), NVTX_INJECTION64_PATH="libanother.so")
        self.assertEqual((done.stdout, operations(report)), ("unheard\n", [(None, 6)]))
        self.assertIn("JAX's operations are not named", report["summary"]["caveats"][0])
