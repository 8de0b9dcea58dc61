"""Findings in a Python program start with its own lines."""

import sys
import unittest

from support.harness import Case, serious

PROGRAM = """import ctypes as c, os, sys, threading
cudnn = getattr(c, sys.argv[1])(os.environ["CUDNN_LIBRARY"])
def describe():
    tensor = c.c_void_p()
    cudnn.cudnnCreateTensorDescriptor(c.byref(tensor))
    print(cudnn.cudnnSetTensor4dDescriptor(tensor, 0, 0, 0, 1, 1, 1))
"""


@unittest.skipUnless(sys.version_info < (3, 15), "the layout of this Python is not known")
class PythonFrames(Case):
    def stack_of(self, ending, *arguments, name="model.py"):
        (self.folder / name).write_text(PROGRAM + ending)
        done, report = self.checked(sys.executable, name, *arguments, flags=("--trace", "traces"))
        self.assertEqual((done.returncode, done.stdout), (1, self.plain(sys.executable, name, *arguments).stdout))
        (finding,) = serious(report)
        self.assertEqual(serious(self.replayed("traces"))[0]["stack"], finding["stack"])
        return [
            (f["function"], f["file"].rpartition("/")[2], f["line"])
            for f in finding["stack"]
            if f["module"] == "python"
        ]

    def test_when_the_call_has_given_up_the_lock(self):
        self.assertEqual(
            self.stack_of("describe()", "CDLL"), [("describe", "model.py", 6), ("<module>", "model.py", 7)]
        )

    def test_when_it_holds_the_lock(self):
        self.assertEqual(self.stack_of("describe()", "PyDLL")[0], ("describe", "model.py", 6))

    def test_in_a_thread_while_another_runs(self):
        ending = "thread = threading.Thread(target=describe)\nthread.start()\nwhile thread.is_alive(): pass"
        stack = self.stack_of(ending, "CDLL", name="modèle 1.py")
        self.assertEqual((stack[0], stack[1][1]), (("describe", "modèle 1.py", 6), "threading.py"))

    def test_code_that_is_compiled_where_earlier_code_lay(self):
        cells = """
def cell(number):
    exec(compile(f"cudnn.cudnnSetTensor4dDescriptor(tensor, 0, 0, -{number}, 1, 1, 1)", f"cell {number}", "exec"))
cudnn.cudnnCreateTensorDescriptor(c.byref(tensor := c.c_void_p()))
for number in range(10, 60): cell(number)
"""
        report = self.checked(sys.executable, "-c", PROGRAM + cells, "CDLL")[1]
        self.assertEqual([f["stack"][0]["file"] for f in serious(report)], [f"cell {n}" for n in range(10, 60)])

    def test_a_deep_stack_is_cut(self):
        self.assertEqual(len(self.stack_of("(down := lambda n: down(n - 1) if n else describe())(90)", "CDLL")), 64)

    def test_through_a_generator_and_a_callback_from_c(self):
        stack = self.stack_of("def steps():\n    yield from map(lambda _: describe(), [1])\nlist(steps())", "CDLL")
        self.assertEqual(
            [(name, line) for name, _, line in stack], [("describe", 6), ("<lambda>", 8), ("steps", 8), ("<module>", 9)]
        )
