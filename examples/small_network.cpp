// A correct small network whose loss falls: convolution, batch norm, pooling, a cuBLAS dense layer and softmax.
#include <cmath>

#include "support/blas.h"

int main(int argc, char** argv) {
  wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const auto blas = blasHandle();
  constexpr int batch = 6, classes = 3, features = 4 * 3 * 3, steps = 8;
  constexpr float descent = -0.1F;
  const Shape images{batch, 1, 6, 6}, filters{4, 1, 3, 3}, maps{batch, 4, 6, 6}, pooled{batch, 4, 3, 3};
  const auto xDesc = tensor(images), mapDesc = tensor(maps), pooledDesc = tensor(pooled);
  const auto channelDesc = tensor({1, 4}), scoreDesc = tensor({batch, classes});
  const auto wDesc = filter(filters);
  const auto conv = convolution(1);
  const auto pooling = maxPooling2x2();
  const auto mode = CUDNN_BATCHNORM_SPATIAL;

  const Values input = pattern(images.count()), weights = pattern(filters.count(), 1), scales(4, 0.5), biases(4, 0);
  const Values denseWeights = pattern(size_t{features} * classes, 2);
  const Buffer x = upload(input), w = upload(weights), scale = upload(scales), bias = upload(biases);
  const Buffer dense = upload(denseWeights);
  const auto floats = [](size_t count) { return allocate(count * sizeof(float)); };
  const Buffer z = floats(maps.count()), normed = floats(maps.count()), hidden = floats(pooled.count());
  const Buffer dz = floats(maps.count()), dNormed = floats(maps.count()), dHidden = floats(pooled.count());
  const Buffer scores = floats(size_t{batch} * classes), mean = floats(4), invVariance = floats(4), dScale = floats(4),
               dBias = floats(4);

  Values losses;
  for (int step = 0; step < steps; ++step) {
    check(cudnnConvolutionForward(handle, &one, xDesc, x, wDesc, w, conv, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM,
                                  nullptr, 0, &zero, mapDesc, z));
    check(cudnnBatchNormalizationForwardTraining(handle, mode, &one, &zero, mapDesc, z, mapDesc, normed, channelDesc,
                                                 scale, bias, 1, nullptr, nullptr, 1e-5, mean, invVariance));
    check(cudnnPoolingForward(handle, pooling, &one, mapDesc, normed, &zero, pooledDesc, hidden));
    // cuBLAS is column-major, so each product is written with its factors swapped.
    check(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, classes, batch, features, &one, dense.floats(), classes,
                      hidden.floats(), features, &zero, scores.floats(), classes));
    check(cudnnSoftmaxForward(handle, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_CHANNEL, &one, scoreDesc, scores,
                              &zero, scoreDesc, scores));

    Values error = download(scores, size_t{batch} * classes);
    if (step == 0) {
      const Values normal =
          reference::batchNorm(reference::convolve(input, images, weights, filters, 1), maps, scales, biases, 1e-5);
      compare(
          "The first prediction", error,
          reference::softmax(reference::multiply(reference::maxPool(normal, maps), denseWeights, features), classes));
    }
    losses.push_back(0);
    for (int item = 0; item < batch; ++item) {
      double& ofLabel = error[item * classes + item % classes];
      losses.back() -= std::log(ofLabel) / batch;
      ofLabel -= 1;
    }
    for (double& value : error) value /= batch;
    const Buffer dScores = upload(error);

    check(cublasSgemm(blas, CUBLAS_OP_T, CUBLAS_OP_N, features, batch, classes, &one, dense.floats(), classes,
                      dScores.floats(), classes, &zero, dHidden.floats(), features));
    check(cudnnPoolingBackward(handle, pooling, &one, pooledDesc, hidden, pooledDesc, dHidden, mapDesc, normed, &zero,
                               mapDesc, dNormed));
    check(cudnnBatchNormalizationBackward(handle, mode, &one, &zero, &one, &zero, mapDesc, z, mapDesc, dNormed, mapDesc,
                                          dz, channelDesc, scale, dScale, dBias, 1e-5, mean, invVariance));
    // With a negative alpha and a beta of 1, computing a gradient is also the step down it.
    check(cudnnConvolutionBackwardFilter(handle, &descent, xDesc, x, mapDesc, dz, conv,
                                         CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, nullptr, 0, &one, wDesc, w));
    check(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_T, classes, features, batch, &descent, dScores.floats(), classes,
                      hidden.floats(), features, &one, dense.floats(), classes));
    check(cublasSaxpy(blas, 4, &descent, dScale.floats(), 1, scale.floats(), 1));
    check(cublasSaxpy(blas, 4, &descent, dBias.floats(), 1, bias.floats(), 1));
  }
  std::printf("In %d steps the loss goes from %.3f to %.3f\n", steps, losses.front(), losses.back());
  if (!(losses.back() < 0.7 * losses.front())) fail("The program", "the loss should have fallen");
  return verdict();
}
