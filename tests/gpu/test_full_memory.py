"""A GPU whose memory is used up. No other test can run meanwhile."""

import subprocess

from support.harness import TESTS, needs_gpu, python, rules
from support.installations import InstallationCase

FILL = """
driver, size = Driver(), 1 << 36
while size >= 1 << 21:
    try:
        driver.allocate(size)
    except RuntimeError:
        size //= 2
print(flush=True)
input()
"""


@needs_gpu
class FullMemory(InstallationCase):
    def test_doctor_and_the_preload_name_it(self):
        with subprocess.Popen(python(FILL), cwd=TESTS, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            holder.stdout.readline()
            found = self.doctor()[1]
            done, report = self.checked(*python("cudnn.status('Create', c.byref(c.c_void_p()))"))
            holder.communicate(b"\n")
        self.assertEqual(list(found), ["gpu-memory-full"])
        self.assertEqual(rules(report), ["gpu-memory-full"], done.stderr)
