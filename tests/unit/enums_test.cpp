#include "checker/api/enums.h"

#include <cudnn.h>

#include <cstddef>

#include "checker/api/table.h"
#include "checker/model/extent.h"
#include "tests/unit/catch.h"

namespace cudnncheck {
namespace {

/// Whether the members of one of our enums, which count up from 0, are these of the header.
template <class... Header>
constexpr bool countUp(Header... members) {
  int next = 0;
  return ((static_cast<int>(members) == next++) && ...);
}

static_assert(countUp(CUDNN_DATA_FLOAT, CUDNN_DATA_DOUBLE, CUDNN_DATA_HALF, CUDNN_DATA_INT8, CUDNN_DATA_INT32,
                      CUDNN_DATA_INT8x4, CUDNN_DATA_UINT8, CUDNN_DATA_UINT8x4, CUDNN_DATA_INT8x32, CUDNN_DATA_BFLOAT16,
                      CUDNN_DATA_INT64, CUDNN_DATA_BOOLEAN, CUDNN_DATA_FP8_E4M3, CUDNN_DATA_FP8_E5M2));
static_assert(countUp(CUDNN_TENSOR_NCHW, CUDNN_TENSOR_NHWC, CUDNN_TENSOR_NCHW_VECT_C));
static_assert(countUp(CUDNN_ACTIVATION_SIGMOID, CUDNN_ACTIVATION_RELU, CUDNN_ACTIVATION_TANH,
                      CUDNN_ACTIVATION_CLIPPED_RELU, CUDNN_ACTIVATION_ELU, CUDNN_ACTIVATION_IDENTITY,
                      CUDNN_ACTIVATION_SWISH));
static_assert(countUp(CUDNN_POOLING_MAX, CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING,
                      CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING, CUDNN_POOLING_MAX_DETERMINISTIC));
static_assert(countUp(CUDNN_OP_TENSOR_ADD, CUDNN_OP_TENSOR_MUL, CUDNN_OP_TENSOR_MIN, CUDNN_OP_TENSOR_MAX,
                      CUDNN_OP_TENSOR_SQRT, CUDNN_OP_TENSOR_NOT));
static_assert(countUp(CUDNN_REDUCE_TENSOR_ADD, CUDNN_REDUCE_TENSOR_MUL, CUDNN_REDUCE_TENSOR_MIN,
                      CUDNN_REDUCE_TENSOR_MAX, CUDNN_REDUCE_TENSOR_AMAX));
static_assert(countUp(CUDNN_BATCHNORM_OPS_BN, CUDNN_BATCHNORM_OPS_BN_ACTIVATION,
                      CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION));
static_assert(countUp(CUDNN_NORM_OPS_NORM, CUDNN_NORM_OPS_NORM_ACTIVATION, CUDNN_NORM_OPS_NORM_ADD_ACTIVATION));
static_assert(countUp(CUDNN_RNN_RELU, CUDNN_RNN_TANH, CUDNN_LSTM, CUDNN_GRU));
static_assert(countUp(CUDNN_RNN_NO_BIAS, CUDNN_RNN_SINGLE_INP_BIAS, CUDNN_RNN_DOUBLE_BIAS, CUDNN_RNN_SINGLE_REC_BIAS));
static_assert(countUp(CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED,
                      CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED));
static_assert(countUp(CUDNN_FWD_MODE_INFERENCE, CUDNN_FWD_MODE_TRAINING));
static_assert(misalignedPointerStatus == CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER);
static_assert(offsetof(cudnnConvolutionFwdAlgoPerf_t, memory) == 16 &&
              offsetof(cudnnConvolutionFwdAlgoPerf_t, mathType) == 28);

}  // namespace

TEST_CASE("enum values have names") {
  CHECK(enumName("cudnnRNNMode_t", 2) == "CUDNN_LSTM");
  CHECK(enumName("cudnnRNNMode_t", 9) == "9");
  CHECK(shortEnumName("cudnnConvolutionFwdAlgo_t", 5) == "FFT_TILING");
  CHECK(!isEnumValue("cudnnConvolutionFwdAlgo_t", CUDNN_CONVOLUTION_FWD_ALGO_COUNT));
  CHECK(typeName(DataType::BFloat16) == "bfloat16");
  CHECK(versionName(91900) == "9.19.0");
  CHECK(versionName(8907) == "8.9.7");
  CHECK(sizeOf(CType::AlgorithmResult) == sizeof(cudnnConvolutionFwdAlgoPerf_t));
  for (const Function& function : apiTable())
    for (const Param& param : function.params) {
      INFO(param.enumType);
      CHECK((param.enumType.empty() || !enumMembers(param.enumType).empty()));
    }
}

}  // namespace cudnncheck
