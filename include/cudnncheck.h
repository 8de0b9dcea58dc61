/* Tells cudnncheck about the blocks of a memory pool, so that it can see an overrun or a use after free inside it.
 * Without cudnncheck, each call is a test of one pointer. For C and C++; before glibc 2.34, link with -ldl. */
#ifndef CUDNNCHECK_H
#define CUDNNCHECK_H

#include <dlfcn.h>
#include <stddef.h>

/* Not for direct use. `known` is 0 before the look-up, and its own address if that has failed. */
static inline void cudnncheck_tell_(const void* start, size_t bytes, int is_live) {
  static void* known;
  union {
    void* address;
    void (*function)(const void*, size_t, int);
  } found;
  found.address = __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (!found.address) {
    found.address = dlsym(NULL, "cudnncheck_declare_block"); /* RTLD_DEFAULT, which needs _GNU_SOURCE */
    if (!found.address) {
      dlerror();
      found.address = &known;
    }
    __atomic_store_n(&known, found.address, __ATOMIC_RELAXED);
  }
  if (found.address != &known) found.function(start, bytes, is_live);
}

/* Call it for every block that the pool hands out, with the size that was asked for. It replaces any that it meets. */
static inline void cudnncheck_block_allocated(const void* start, size_t bytes) { cudnncheck_tell_(start, bytes, 1); }

/* Call it when a block goes back to the pool. */
static inline void cudnncheck_block_freed(const void* start) { cudnncheck_tell_(start, 0, 0); }

#endif
