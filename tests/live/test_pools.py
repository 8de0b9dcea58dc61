"""The ways to see inside a memory pool, as far as they need no GPU."""

import os
import sys

from support.harness import BUILD, Case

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
