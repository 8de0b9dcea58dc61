// Preloaded beside cudnncheck, it says whether a signal could arrive each time that cudnncheck reads the list of
// modules.
#include <dlfcn.h>
#include <link.h>

#include <csignal>
#include <cstdio>
#include <cstring>

int dl_iterate_phdr(int (*callback)(dl_phdr_info*, size_t, void*), void* data) {
  static auto* const real = reinterpret_cast<decltype(&dl_iterate_phdr)>(dlsym(RTLD_NEXT, "dl_iterate_phdr"));
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  if (Dl_info caller{};
      dladdr(__builtin_return_address(0), &caller) != 0 && std::strstr(caller.dli_fname, "libcudnncheck"))
    std::puts(sigismember(&blocked, SIGALRM) != 0 ? "held" : "open");
  return real(callback, data);
}
