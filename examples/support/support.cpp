#include "support.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace {

bool hasFailed = false, hasDiffered = false;

/// Values below the normal range become 0.
uint16_t toHalf(double value) {
  int exponent = 0;
  const double fraction = std::frexp(std::abs(value), &exponent);
  if (value == 0 || exponent < -13) return 0;
  return static_cast<uint16_t>((value < 0 ? 0x8000 : 0) + (exponent + 13) * 1024 + std::lround(fraction * 2048));
}

double fromHalf(uint16_t bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const double size =
      exponent == 31 ? NAN : std::ldexp(fraction + (exponent == 0 ? 0 : 1024), std::max(exponent, 1) - 25);
  return bits >= 0x8000 ? -size : size;
}

template <class T>
Buffer uploadElements(const std::vector<T>& elements) {
  Buffer buffer = allocate(elements.size() * sizeof(T));
  check(cudaMemcpy(buffer, elements.data(), elements.size() * sizeof(T), cudaMemcpyHostToDevice));
  check(cudaDeviceSynchronize());
  return buffer;
}

template <class T>
std::vector<T> downloadElements(const void* buffer, size_t count) {
  std::vector<T> elements(count);
  check(cudaDeviceSynchronize());
  check(cudaMemcpy(elements.data(), buffer, count * sizeof(T), cudaMemcpyDeviceToHost));
  return elements;
}

}  // namespace

bool wantsFault(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // so that a crash loses no line
  const std::string_view form = argc == 2 ? argv[1] : "";
  if (form == "faulty" || form == "fixed") return form == "faulty";
  std::fprintf(stderr, "usage: %s faulty|fixed\n", argv[0]);
  std::exit(2);
}

void requireGpu() {
  constexpr int noGpuStatus = 77;
  int devices = 0;
  if (cudaGetDeviceCount(&devices) == cudaSuccess && devices > 0) return;
  std::puts("no GPU");
  std::exit(noGpuStatus);
}

void fail(const char* who, const char* what) {
  static std::string_view last;
  if (last != what) std::printf("%s says: %s\n", who, what);
  last = what;
  hasFailed = true;
}

void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) fail("cuDNN", cudnnGetErrorString(status));
}

void check(cudaError_t status) {
  if (status != cudaSuccess) fail("CUDA", cudaGetErrorName(status));
}

void compare(const char* name, const Values& got, const Values& expected, double tolerance) {
  double largest = 0;
  for (const double value : expected) largest = std::max(largest, std::abs(value));
  const auto isClose = [&](double a, double b) { return std::abs(a - b) <= tolerance * largest; };
  const auto [wrong, wanted] = std::mismatch(got.begin(), got.end(), expected.begin(), expected.end(), isClose);
  hasDiffered |= wanted != expected.end();
  if (wanted == expected.end())
    std::printf("%s matches the CPU reference\n", name);
  else if (wrong == got.end())
    std::printf("%s has %zu elements, and should have %zu\n", name, got.size(), expected.size());
  else
    std::printf("%s is wrong: element %td is %g, and should be %g\n", name, wrong - got.begin(), *wrong, *wanted);
}

int verdict() {
  if (!hasFailed) std::puts("Every call returned SUCCESS.");
  return hasFailed || hasDiffered ? 1 : 0;
}

Owned<cudnnContext> gpuHandle() {
  requireGpu();
  return make<cudnnCreate, cudnnDestroy>();
}

Owned<CUstream_st> nonBlockingStream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {{stream, [](cudaStream_t made) { cudaStreamDestroy(made); }}};
}

Owned<cudnnTensorStruct> tensor(Shape shape, cudnnDataType_t type, cudnnTensorFormat_t format) {
  auto made = make<cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor>();
  check(cudnnSetTensor4dDescriptor(made, format, type, shape.n, shape.c, shape.h, shape.w));
  return made;
}

Owned<cudnnFilterStruct> filter(Shape shape, cudnnDataType_t type, cudnnTensorFormat_t format) {
  auto made = make<cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor>();
  check(cudnnSetFilter4dDescriptor(made, type, format, shape.n, shape.c, shape.h, shape.w));
  return made;
}

Owned<cudnnConvolutionStruct> convolution(int padding) {
  auto made = make<cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor>();
  check(cudnnSetConvolution2dDescriptor(made, padding, padding, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  check(cudnnSetConvolutionMathType(made, CUDNN_FMA_MATH));
  return made;
}

Owned<cudnnActivationStruct> reluActivation() {
  auto made = make<cudnnCreateActivationDescriptor, cudnnDestroyActivationDescriptor>();
  check(cudnnSetActivationDescriptor(made, CUDNN_ACTIVATION_RELU, CUDNN_PROPAGATE_NAN, 0));
  return made;
}

Owned<cudnnPoolingStruct> maxPooling2x2() {
  auto made = make<cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor>();
  check(cudnnSetPooling2dDescriptor(made, CUDNN_POOLING_MAX_DETERMINISTIC, CUDNN_PROPAGATE_NAN, 2, 2, 0, 0, 2, 2));
  return made;
}

Buffer allocate(size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return {{{memory, [](void* made) { cudaFree(made); }}}};
}

Buffer upload(const Values& values, cudnnDataType_t type) {
  if (type == CUDNN_DATA_FLOAT) return uploadElements(std::vector<float>(values.begin(), values.end()));
  std::vector<uint16_t> halves(values.size());
  std::transform(values.begin(), values.end(), halves.begin(), toHalf);
  return uploadElements(halves);
}

Values download(const void* buffer, size_t count, cudnnDataType_t type) {
  Values values(count);
  if (type == CUDNN_DATA_FLOAT)
    std::copy_n(downloadElements<float>(buffer, count).begin(), count, values.begin());
  else
    for (size_t index = 0; const uint16_t bits : downloadElements<uint16_t>(buffer, count))
      values[index++] = fromHalf(bits);
  return values;
}
