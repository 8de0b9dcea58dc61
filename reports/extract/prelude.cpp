#include "reports/extract/prelude.h"

namespace cudnncheck::extract {
namespace {

struct Helper {
  std::string_view usedIf, text;
};

constexpr Helper helpers[] = {
    {"cublas", "#include <cublas_v2.h>\n"},
    {"", R"(#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
)"},
    {"std::thread", "#include <thread>\n"},
    {"", R"(#include <vector>

const char* nameOf(cudnnStatus_t status) { return cudnnGetErrorString(status); }
const char* nameOf(cudaError_t status) { return cudaGetErrorName(status); }
)"},
    {"cublas", "const char* nameOf(cublasStatus_t status) { return cublasGetStatusName(status); }\n"},
    {"", R"(#define CHECK(call) \
  if (const auto status = call) std::printf("line %d: %s\n", __LINE__, nameOf(status))

// Converts to whatever pointer a function takes.
struct Pointer {
  void* address;
  template <class T> operator T*() const { return static_cast<T*>(address); }
  Pointer operator+(size_t bytes) const { return {static_cast<char*>(address) + bytes}; }
};
)"},
    {"values<", R"(
template <class T> Pointer values(std::vector<T> list) {
  return {std::memcpy(std::calloc(list.size() + 2, 8), list.data(), list.size() * sizeof(T))};
}
)"},
    {"hostBuffer(", "\nPointer hostBuffer(size_t bytes) { return {std::calloc(bytes, 1)}; }\n"},
    {"deviceBuffer(", R"(
Pointer deviceBuffer(size_t bytes) {
  void* address = nullptr;
  CHECK(cudaMalloc(&address, bytes));
  CHECK(cudaMemset(address, 0, bytes));
  CHECK(cudaDeviceSynchronize());
  return {address};
}
)"},
    {"unwrittenBuffer(", R"(
Pointer unwrittenBuffer(size_t bytes) {
  void* address = nullptr;
  CHECK(cudaMalloc(&address, bytes));
  return {address};
}
)"},
    {"pinnedBuffer(", R"(
Pointer pinnedBuffer(size_t bytes) {
  void* address = nullptr;
  CHECK(cudaMallocHost(&address, bytes));
  return {std::memset(address, 0, bytes)};
}
)"},
    {"managedBuffer(", R"(
Pointer managedBuffer(size_t bytes) {
  void* address = nullptr;
  CHECK(cudaMallocManaged(&address, bytes, cudaMemAttachGlobal));
  return {std::memset(address, 0, bytes)};
}
)"},
    {"newStream(", R"(
cudaStream_t newStream() {
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}
)"},
    {"blankDescriptors(", R"(
std::vector<cudnnBackendDescriptor_t> blankDescriptors(cudnnBackendDescriptorType_t type, size_t count) {
  std::vector<cudnnBackendDescriptor_t> descriptors(count);
  for (auto& descriptor : descriptors) CHECK(cudnnBackendCreateDescriptor(type, &descriptor));
  return descriptors;
}
)"},
};

}  // namespace

std::string preludeFor(std::string_view statements) {
  std::string text;
  for (const Helper& helper : helpers)
    if (statements.find(helper.usedIf) != std::string_view::npos) text += helper.text;
  return text;
}

}  // namespace cudnncheck::extract
