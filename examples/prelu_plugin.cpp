// A PReLU plugin layer whose slopes stay on the host. Its kernel faults, and the convolution after it gets the blame.
// Draws with --deep: kernel-pointer
#include "support/support.h"

// In prelu_plugin.cu.
void launchPrelu(float* x, const float* slopes, int count, int channels, int area);

class PreluLayer {
 public:
  PreluLayer(const Values& slopes, bool faulty)
      : onHost_(slopes.begin(), slopes.end()),
        onDevice_(upload(slopes)),
        slopes_(faulty ? onHost_.data() : onDevice_.floats()) {}

  void enqueue(float* x, Shape shape) const {
    launchPrelu(x, slopes_, static_cast<int>(shape.count()), shape.c, shape.h * shape.w);
  }

 private:
  std::vector<float> onHost_;
  Buffer onDevice_;
  const float* slopes_;
};

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const Shape images{2, 8, 8, 8}, filters{8, 8, 3, 3};
  const Values input = pattern(images.count()), weights = pattern(filters.count(), 1);
  const Buffer x = upload(input), w = upload(weights), y = allocate(images.count() * sizeof(float));
  const Values slopes(images.c, 0.25);
  const PreluLayer prelu(slopes, faulty);

  prelu.enqueue(x.floats(), images);
  cudaDeviceSynchronize();  // unchecked, as it often is
  check(cudnnConvolutionForward(handle, &one, tensor(images), x, filter(filters), w, convolution(1),
                                CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0, &zero, tensor(images), y));

  compare("y", download(y, images.count()),
          reference::convolve(reference::relu(input, 0.25), images, weights, filters, 1));
  return verdict();
}
