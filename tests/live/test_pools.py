"""The ways to see inside a memory pool, as far as they need no GPU."""

import os
import sys

from support.harness import BUILD, Case, built, python, serious

VARIABLES = ("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF", "XLA_PYTHON_CLIENT_ALLOCATOR")
SHOW = (sys.executable, "-c", f"import os; print(*map(os.environ.get, {VARIABLES}))")
POOL = """
#include <cudnncheck.h>
int main(void) {
  static char pool[64];
  cudnncheck_block_allocated(pool, 16);
  cudnncheck_block_freed(pool);
  return dlerror() != NULL;
}
"""


class Pools(Case):
    def test_exact_bounds_chooses_the_frameworks_allocators(self):
        self.assertEqual(self.preloaded(*SHOW).stdout, "None None None\n")
        chosen = "backend:cudaMallocAsync None cuda_async\n"
        self.assertEqual(self.preloaded(*SHOW, options="exact_bounds=1").stdout, chosen)
        self.assertEqual(self.cudnncheck("run", "--exact-bounds", "env", *SHOW).stdout, chosen)

    def test_exact_bounds_keeps_what_the_user_has_set(self):
        given = {"PYTORCH_ALLOC_CONF": "max_split_size_mb:64", "XLA_PYTHON_CLIENT_ALLOCATOR": "platform"}
        done = self.preloaded(*SHOW, options="exact_bounds", **given)
        self.assertEqual(done.stdout, "None max_split_size_mb:64,backend:cudaMallocAsync platform\n")
        done = self.preloaded(*SHOW, options="exact_bounds", PYTORCH_CUDA_ALLOC_CONF="backend:native")
        self.assertEqual(done.stdout, "backend:native None cuda_async\n")

    def test_the_installed_header_is_silent_with_and_without_cudnncheck(self):
        installed = self.plain("cmake", "--install", BUILD, "--prefix", self.folder / "prefix")
        self.assertEqual(installed.returncode, 0, installed.stderr)
        (self.folder / "pool.c").write_text(POOL)
        for language in (("-xc", "-std=c99"), ("-xc++", "-no-pie")):
            flags = (*language, "-Wall", "-Wextra", "-pedantic", "-Werror", "-Iprefix/include")
            self.assertEqual(self.plain(os.environ["CXX"], *flags, "pool.c", "-o", "pool", "-ldl").stderr, "")
            for done in (self.plain("./pool"), self.preloaded("./pool")):
                self.assertEqual((done.returncode, done.stderr), (0, ""))


class PyTorchsBlocks(Case):
    def test_a_block_has_its_latest_size_however_many_changes_came_after(self):
        source = f"""
import random
c.CDLL({str(built("libfake_driver.so"))!r})
pool, chance, sizes, overruns = c.CDLL({str(built("libfake_c10.so"))!r}), random.Random(1), {{}}, 0
handle, one = cudnn.create("Create"), c.byref((c.c_float * 2)(1))
shape = cudnn.descriptor("Tensor", "SetTensor4dDescriptor", 0, 0, 1, 1, 16, 16)
for _ in range(200):
    for _ in range(chance.choice([1, 15, 17, 255, 257, 600])):
        start = (1 << 44) + 4096 * chance.randrange(40)
        change = -sizes.pop(start) if start in sizes else sizes.setdefault(start, chance.choice([512, 1024]))
        pool.reportBlock(c.c_void_p(start), c.c_int64(change))
    if sizes:
        start = chance.choice(list(sizes))
        overruns += sizes[start] < 1024
        cudnn.library.cudnnScaleTensor(*map(c.c_void_p, (handle, shape, start)), one)
print(overruns)
"""
        done, report = self.checked(*python(source), CUDNN_LIBRARY=built("libwilling_cudnn.so"))
        self.assertGreater(int(done.stdout), 50, done.stderr)
        self.assertEqual([(f["rule"], f["count"]) for f in serious(report)], [("buffer-too-small", int(done.stdout))])
