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
    {"openInputs(", R"(
void require(bool holds, const char* complaint) {
  if (!holds) std::fprintf(stderr, "%s\n", complaint), std::exit(2);
}

std::FILE* openInputs(int argc, char** argv) {
  std::FILE* const file = argc == 2 ? std::fopen(argv[1], "rb") : nullptr;
  require(file != nullptr, "Give the path of the .data file that came with this program.");
  return file;
}

// An input is a list of runs, each an offset, a length and its bytes. Inputs may overlap, so a zero changes nothing.
void load(std::FILE* file, Pointer buffer, size_t bytes) {
  const char* const damaged = "The .data file is cut short, or belongs to another program.";
  std::vector<unsigned char> contents(bytes);
  CHECK(cudaMemcpy(contents.data(), buffer, bytes, cudaMemcpyDefault));
  for (uint64_t run[2] = {0, 1}; run[1] != 0;) {
    require(std::fread(run, sizeof run, 1, file) == 1 && run[0] <= bytes && run[1] <= bytes - run[0], damaged);
    for (uint64_t place = run[0]; place < run[0] + run[1]; ++place) {
      const int byte = std::fgetc(file);
      require(byte != EOF, damaged);
      contents[place] |= byte;
    }
  }
  CHECK(cudaMemcpy(buffer, contents.data(), bytes, cudaMemcpyDefault));
  CHECK(cudaDeviceSynchronize());
}

double numberAt(Pointer element, int exponentBits, int fractionBits) {
  uint64_t bits = 0;
  require(cudaMemcpy(&bits, element, (1 + exponentBits + fractionBits) / 8, cudaMemcpyDefault) == cudaSuccess,
          "The result cannot be read.");
  const int top = (1 << exponentBits) - 1, exponent = bits >> fractionBits & top;
  const double fraction = std::ldexp(bits & ((uint64_t{1} << fractionBits) - 1), -fractionBits);
  const double size = exponent == top ? (fraction == 0 ? INFINITY : NAN)
                      : exponent == 0 ? std::ldexp(fraction, 1 - top / 2)
                                      : std::ldexp(1 + fraction, exponent - top / 2);
  return bits >> (exponentBits + fractionBits) ? -size : size;
}

int judge(const char* index, double result, double reference, double tolerance) {
  const bool isRight = std::fabs(result - reference) <= tolerance;
  std::printf("Element %s is %.9g. It should be %.9g, within %.3g: %s.\n", index, result, reference, tolerance,
              isRight ? "right" : "WRONG");
  return isRight ? 0 : 1;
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
