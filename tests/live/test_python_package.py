"""The Python package: findings(), check(), the pytest plugin and notebooks."""

import os
import sys
import xml.etree.ElementTree as xml

from support.harness import BUILD, TESTS, Case, rules
from support.pythons import HELPER, pythons_with

PACKAGE = {"PYTHONPATH": TESTS.parent / "python", "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"}
PLUGIN = ("-m", "pytest", "-p", "cudnncheck.pytest_plugin", "-p", "no:cacheprovider", "--strict-markers")
SUITE = """
import pytest, threading, unittest
@pytest.fixture
def faulty_at_the_end():
    yield
    describe(-5)
def test_clean(): describe(1)
@pytest.mark.parametrize("batch", [0, 1, -1])
def test_batch(batch): describe(batch)
def test_on_another_thread():
    thread = threading.Thread(target=describe, args=[-2])
    thread.start(), thread.join()
def test_failing_anyway(): describe(-3); assert False
def test_teardown(faulty_at_the_end): pass
class TestOldStyle(unittest.TestCase):
    def test_case(self): describe(-6)
@pytest.mark.cudnncheck_allow("invalid-value")
def test_allowed(): describe(-4)
@pytest.mark.cudnncheck_allow("freed-memory")
def test_another_is_allowed(): describe(-7)
@pytest.mark.cudnncheck_allow(["freed-memory", "invalid-value"])
def test_allowed_in_a_list(): describe(-8)
@pytest.mark.cudnncheck_allow(allow="freed-memory")
def test_by_keyword(): describe(-9)
"""
FAILING = {"batch[0]", "batch[-1]", "on_another_thread", "failing_anyway", "teardown", "case", "another_is_allowed"}
FAILING |= {"by_keyword"}
NOTEBOOK = """
import sys
from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel(extra_arguments=sys.argv[2:])
for cell in (sys.argv[1], "describe(1)", "work()", "describe(1)", "again()"):
    shown = []
    client.execute_interactive(cell + "\\nimport time; time.sleep(0.5)", timeout=200, output_hook=shown.append)
    print("".join(message["content"].get("text", "") for message in shown).count("error: invalid-value"), end="")
manager.shutdown_kernel()
"""


class Package(Case):
    def script(self, source, *flags):
        return self.checked(sys.executable, "-c", f"import cudnncheck\n{HELPER}{source}", flags=flags, **PACKAGE)

    def test_findings(self):
        source = """
assert cudnncheck.findings() == []
for _ in range(2): describe(0)
cudnn.cudnnCreateTensorDescriptor(c.byref(c.c_void_p()))
(found,) = cudnncheck.findings()
print(found.rule, found.arguments, found.count, found.stack[0].function, str(found).splitlines()[1])"""
        done, _ = self.script(source)
        self.assertEqual(done.stdout, "invalid-value ('n',) 2 describe   n is 0, but must be at least 1.\n")

    def test_check_raises_for_its_own_block_and_for_repeats(self):
        source = """
describe(-1)
for batch in (1, 0, 0, 1):
    try:
        with cudnncheck.check():
            describe(batch)
        print("clean")
    except cudnncheck.FindingError as error:
        print(len(error.findings), error.findings[0].count, "before" in str(error))"""
        self.assertEqual(self.script(source)[0].stdout, "clean\n1 1 False\n1 1 True\nclean\n")

    def test_the_blocks_own_exception_is_kept(self):
        for batch, last in ((1, "ZeroDivisionError"), (0, "direct cause")):
            done, _ = self.script(f"with cudnncheck.check(): describe({batch}), 1 / 0")
            self.assertEqual(("ZeroDivisionError" in done.stderr, last in done.stderr), (True, True))

    def test_what_is_allowed_passes_unless_it_also_happens_elsewhere(self):
        source = """
import contextlib
for block in [cudnncheck.check(allow="Invalid_Value")] + [contextlib.nullcontext()] * {}:
    with block: describe(0)"""
        for elsewhere in (0, 1):
            done, report = self.script(source.format(elsewhere))
            self.assertEqual((done.returncode, len(report["suppressed"])), (elsewhere, 1 - elsewhere), done.stderr)

    def test_a_suppressed_finding_is_none(self):
        (self.folder / "s").write_text("[known]\nrule = *")
        done, _ = self.script("with cudnncheck.check(): describe(0)\nprint(cudnncheck.findings())", "--suppressions=s")
        self.assertEqual((done.returncode, done.stdout), (0, "[]\n"))

    def test_without_the_library_it_says_how_to_start(self):
        done = self.plain(sys.executable, "-c", "import cudnncheck; cudnncheck.findings()", **PACKAGE)
        self.assertIn("Start it as `cudnncheck run -- python", done.stderr)

    def test_in_a_notebook_each_cell_shows_its_own(self):
        start = f"import cudnncheck\n{HELPER}def work(): describe(0)\ndef again(): [work() for _ in '12']"
        for python in pythons_with("ipykernel"):
            for copies in (True, False):
                setting = f"--IPKernelApp.capture_fd_output={copies}"
                homes = {"IPYTHONDIR": self.folder, "JUPYTER_RUNTIME_DIR": self.folder}
                done, _ = self.checked(python, "-c", NOTEBOOK, start, setting, **PACKAGE, **homes)
                self.assertEqual(done.stdout[-5:], "00101", done.stderr)


class Plugin(Case):
    def pytest(self, python, *words, suite=SUITE, launcher=()):
        first = "import torch\n" if "torch" in suite else ""  # it needs a newer C++ library than cuDNN would load
        (self.folder / "test_model.py").write_text(first + HELPER + suite)
        return self.plain(*launcher, python, *PLUGIN, "--junitxml=results.xml", *words, **PACKAGE)

    def assert_the_right_tests_fail(self, done):
        cases = xml.parse(self.folder / "results.xml").iter("testcase")
        failed = {case.get("name").removeprefix("test_") for case in cases if len(case)}
        self.assertEqual((done.returncode, failed), (1, FAILING), done.stdout + done.stderr)
        failures = done.stdout.partition("short test summary")[0]  # which repeats them whole if CI is set
        self.assertEqual([failures.count(f"\n  n is {n}, but must") for n in (-2, -3)], [1, 1], done.stdout)
        self.assertNotIn("fix:", done.stderr)

    def test_a_finding_fails_its_test_with_no_launcher(self):
        for python in pythons_with("pytest"):
            self.assert_the_right_tests_fail(self.pytest(python, "--cudnncheck"))

    def test_with_xdist(self):
        for python in pythons_with("xdist"):
            self.assert_the_right_tests_fail(self.pytest(python, "--cudnncheck", "-n2"))

    def test_from_a_backward_pass(self):
        suite = """
class Faulty(torch.autograd.Function):
    forward = staticmethod(lambda context, x: x.clone())
    backward = staticmethod(lambda context, dy: describe(0) or dy)
def test_backward(): Faulty.apply(torch.ones(1, requires_grad=True)).backward()"""
        for python in pythons_with("torch"):
            self.assertRegex(self.pytest(python, "--cudnncheck", suite=suite).stdout, "FAILED .*test_backward")

    def test_clean_and_allowed_tests_pass(self):
        for python in pythons_with("pytest"):
            for suite, words in ((SUITE, ["-k", "clean or test_allowed"]), ("def test_nothing(): pass", [])):
                done = self.pytest(python, "--cudnncheck", *words, suite=suite)
                self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_a_finding_outside_any_test_fails_the_run(self):
        done = self.pytest(pythons_with("pytest")[-1], "--cudnncheck", suite="describe(0)\ndef test_nothing(): pass")
        self.assertEqual((done.returncode, "1 passed" in done.stdout, done.stderr.count("n is 0")), (1, True, 1))

    def test_under_a_plain_run_the_capture_swallows_nothing(self):
        launcher = (BUILD / "bin/cudnncheck", "run", "--json", "report.json", "--")
        for words in (["-k", "batch"], ["-k", "batch", "-s"]):
            done = self.pytest(pythons_with("pytest")[-1], *words, launcher=launcher)
            self.assertEqual((done.stderr.count("n is 0"), rules(self.read_report())), (1, ["invalid-value"]))

    def test_a_program_that_calls_pytest_is_not_run_twice(self):
        source = "import pytest; exit(pytest.main(['-p', 'cudnncheck.pytest_plugin', '--cudnncheck']))"
        done = self.plain(pythons_with("pytest")[-1], "-c", source, **PACKAGE)
        self.assertEqual((done.returncode, "cudnncheck run --" in done.stderr), (4, True))
