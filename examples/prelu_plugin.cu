// The kernel of prelu_plugin.cpp.
__global__ void prelu(float* x, const float* slopes, int count, int channels, int area) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count && x[index] < 0) x[index] *= slopes[index / area % channels];
}

void launchPrelu(float* x, const float* slopes, int count, int channels, int area) {
  prelu<<<(count + 255) / 256, 256>>>(x, slopes, count, channels, area);
}
