// A program that is linked with cuDNN. Its argument names what it does; none of it needs a GPU.
#include <cudnn.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cfenv>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "tests/programs/describe_batch.h"

namespace {

void printLastError(size_t capacity) {
  std::array<char, 256> text{};
  cudnnGetLastErrorString(text.data(), capacity);
  std::printf("'%s'\n", text.data());
}

/// Prints everything that the program can observe of its calls.
void observe() {
  for (const int batch : {1, 0, 1}) {
    errno = EDOM;
    const int status = describeBatch(batch);
    std::printf("status %d, errno %d\n", status, errno);
  }
  std::thread(printLastError, 256).join();
  printLastError(256);
  printLastError(256);
  describeBatch(0);
  printLastError(9);
  describeBatch(0);

  cudnnTensorDescriptor_t tensor = nullptr, derived = nullptr;
  cudnnCreateTensorDescriptor(&tensor);
  cudnnCreateTensorDescriptor(&derived);
  cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF, 2, 3, 4, 5);
  cudnnDeriveBNTensorDescriptor(derived, tensor, CUDNN_BATCHNORM_SPATIAL);
  printLastError(256);
  size_t bytes = 0;
  cudnnGetTensorSizeInBytes(derived, &bytes);

  cudnnLRNDescriptor_t lrn = nullptr;
  unsigned window = 0;
  double alpha = 0, beta = 0, k = 0;
  cudnnCreateLRNDescriptor(&lrn);
  cudnnSetLRNDescriptor(lrn, 3, 0.1, 0.7, 1e-3);
  cudnnGetLRNDescriptor(lrn, &window, &alpha, &beta, &k);
  std::printf("%zu %u %a %a %a %zu %s\n", bytes, window, alpha, beta, k, cudnnGetVersion(),
              cudnnGetErrorString(CUDNN_STATUS_BAD_PARAM));
  std::printf("next descriptor %d\n", open("/dev/null", O_RDONLY));
}

void useDestroyed() {
  cudnnTensorDescriptor_t tensor = nullptr;
  cudnnCreateTensorDescriptor(&tensor);
  cudnnDestroyTensorDescriptor(tensor);
  std::printf("status %d\n", cudnnDestroyTensorDescriptor(tensor));
}

void crashInsideCall() {
  describeBatch(1);
  cudnnTensorDescriptor_t tensor = nullptr;
  cudnnCreateTensorDescriptor(&tensor);
  const auto* wild = reinterpret_cast<const int*>(0x10);
  std::printf("status %d\n", cudnnSetTensorNdDescriptorEx(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 4, wild));
}

void manyThreads() {
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads)
    thread = std::thread([] {
      for (int round = 0; round < 500; ++round) describeBatch(round % 100);
    });
  for (std::thread& thread : threads) thread.join();
}

/// Descriptors are made in one thread, and set, read and destroyed in others, while all read a shared one.
void passDescriptorsAround() {
  cudnnTensorDescriptor_t shared = nullptr;
  cudnnCreateTensorDescriptor(&shared);
  cudnnSetTensor4dDescriptor(shared, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2, 3, 4, 5);
  std::array<std::atomic<cudnnTensorDescriptor_t>, 61> shelf{};
  const auto work = [&](size_t thread) {
    for (size_t round = 0; round < 600; ++round) {
      cudnnTensorDescriptor_t own = nullptr;
      cudnnBackendDescriptor_t pack = nullptr;
      const int64_t uid = 1;
      size_t bytes = 0;
      cudnnCreateTensorDescriptor(&own);
      cudnnDeriveBNTensorDescriptor(own, shared, CUDNN_BATCHNORM_SPATIAL);
      cudnnBackendCreateDescriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, &pack);
      cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, 1, &uid);
      cudnnBackendDestroyDescriptor(pack);
      cudnnTensorDescriptor_t other = shelf[(thread + 7 * round) % shelf.size()].exchange(own);
      if (!other) continue;
      cudnnGetTensorSizeInBytes(other, &bytes);
      cudnnSetTensor4dDescriptor(other, CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF, round % 100 == 99 ? 0 : 1, 2, 3, 4);
      cudnnDestroyTensorDescriptor(other);
    }
  };
  std::vector<std::jthread> threads;
  while (threads.size() < 32) threads.emplace_back(work, threads.size());
}

void endAfterMistake(int signal) {
  describeBatch(0);
  signal == 0 ? _exit(0) : void(kill(signal == SIGINT ? 0 : getpid(), signal));
}

void forkBesideThread(bool isStillCalling) {
  cudnnTensorDescriptor_t inherited = nullptr;
  cudnnCreateTensorDescriptor(&inherited);
  describeBatch(1);  // a function's first call takes a lock in cuDNN, which a child could inherit
  std::thread busy([] {
    for (int round = 1; round < 2000; ++round) describeBatch(1);
  });
  if (!isStillCalling) busy.join();
  for (int child = 0; child < 5; ++child) {
    if (fork() != 0) continue;
    cudnnSetTensor4dDescriptor(inherited, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 1, 1);
    describeBatch(0);
    _exit(0);
  }
  if (isStillCalling) busy.join();
  for (int status = 0; wait(&status) > 0;) std::printf("child %d\n", status);
}

/// Each look-up makes cudnncheck go through the list of modules.
void forkAmidLookUps() {
  const std::jthread busy([](const std::stop_token& stop) {
    while (!stop.stop_requested()) dlsym(RTLD_DEFAULT, "cudnnGetVersion");
  });
  for (int child = 0; child < 200; ++child) {
    if (fork() == 0)
      alarm(20),
          _exit(dl_iterate_phdr([](dl_phdr_info* /*module*/, size_t /*size*/, void* /*data*/) { return 0; }, nullptr));
    if (int status = 0; wait(&status) < 0 || status != 0) std::exit(1);
  }
}

void execAfterMistake() {
  describeBatch(0);
  execl("/proc/self/exe", "linked", "clean", nullptr);
}

struct LateUser {
  bool armed = false;
  ~LateUser() {
    if (armed) describeBatch(1);
  }
} lateUser;

void callWhileExiting() {
  lateUser.armed = true;
  std::atexit([] { describeBatch(0); });
  std::thread([] {
    thread_local LateUser user;
    user.armed = true;
  }).join();
}

void closeEveryDescriptor() {
  describeBatch(1);
  for (int descriptor = 3; descriptor < 1024; ++descriptor) close(descriptor);
  const int own = open("own.txt", O_WRONLY | O_CREAT, 0644);
  for (int descriptor = own + 1; descriptor < 600; ++descriptor) dup2(own, descriptor);
  describeBatch(0);
}

void trapInvalidArithmetic() {
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  cudnnRNNDataDescriptor_t data = nullptr;
  cudnnCreateRNNDataDescriptor(&data);
  alignas(8) std::array<uint32_t, 2> zeroBesideNan{0, 0x7FF00001};
  const int length = 1;
  std::printf("status %d\n", cudnnSetRNNDataDescriptor(data, CUDNN_DATA_FLOAT, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED,
                                                       1, 1, 1, &length, zeroBesideNan.data()));
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenes{
      {"idle", [] {}},
      {"clean", [] { describeBatch(1); }},
      {"mistake", [] { std::printf("status %d\n", describeBatch(0)); }},
      {"mistake-then-fail", [] { describeBatch(0), std::exit(9); }},
      {"mistake-then-kill", [] { describeBatch(0), describeBatch(0), describeBatch(1), std::raise(SIGKILL); }},
      {"mistake-elsewhere", [] { chdir("/") == 0 && clearenv() == 0 ? describeBatch(0) : 0; }},
      {"observe", observe},
      {"destroy-twice", useDestroyed},
      {"crash", crashInsideCall},
      {"mistake-then-exit", [] { endAfterMistake(0); }},
      {"mistake-then-fault", [] { endAfterMistake(SIGSEGV); }},
      {"mistake-then-interrupt", [] { endAfterMistake(SIGINT); }},
      {"stress", passDescriptorsAround},
      {"threads", manyThreads},
      {"fork-amid-calls", [] { forkBesideThread(true); }},
      {"fork-after-calls", [] { forkBesideThread(false); }},
      {"fork-amid-look-ups", forkAmidLookUps},
      {"exec", execAfterMistake},
      {"exit-handlers", callWhileExiting},
      {"close-descriptors", closeEveryDescriptor},
      {"trap-arithmetic", trapInvalidArithmetic},
  };
  if (argc != 2 || !scenes.contains(argv[1])) return 2;
  scenes.find(argv[1])->second();
}
