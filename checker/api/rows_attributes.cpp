// The attributes of each kind of backend descriptor. The types are those that cuDNN accepts.
#include <algorithm>

#include "checker/api/attributes.h"

namespace cudnncheck {
namespace {

using enum DescriptorRole;
using Kind = BackendKind;
using Words = std::string_view;

constexpr uint64_t bit(AttributeType type) { return 1UL << static_cast<int>(type); }
constexpr uint64_t handleType = bit(AttributeType::Handle), dataType = bit(AttributeType::DataType),
                   flag = bit(AttributeType::Boolean), int64 = bit(AttributeType::Int64),
                   int32 = bit(AttributeType::Int32), real64 = bit(AttributeType::Double),
                   single = bit(AttributeType::Float), real = single | real64, address = bit(AttributeType::Pointer),
                   descriptor = bit(AttributeType::Descriptor), text = bit(AttributeType::Char),
                   ratio = int64 | bit(AttributeType::Fraction);
constexpr uint64_t convolutionMode = 1UL << 7, heuristicsMode = 1UL << 8, knobType = 1UL << 9, nanOption = 1UL << 10,
                   numericalNote = 1UL << 11, layoutType = 1UL << 12, pointwiseMode = 1UL << 14, statsMode = 1UL << 16,
                   finalizeMode = 1UL << 17, reductionOperator = 1UL << 18, behaviorNote = 1UL << 19,
                   reorderingMode = 1UL << 20, resampleMode = 1UL << 21, paddingMode = 1UL << 22,
                   signalMode = 1UL << 25, normMode = 1UL << 27, normPhase = 1UL << 28, distribution = 1UL << 29,
                   expertMode = 1UL << 30, reshapeMode = 1UL << 31, graphMode = 1UL << 32, retention = 1UL << 33;

constexpr AttributeSpec required(AttributeSpec spec) { return spec.need = Need::Required, spec; }
constexpr AttributeSpec optional(AttributeSpec spec) { return spec.need = Need::Optional, spec; }
constexpr AttributeSpec readOnly(AttributeSpec spec) { return spec.need = Need::ReadOnly, spec; }
constexpr AttributeSpec list(AttributeSpec spec) { return spec.isList = true, spec; }
constexpr AttributeSpec expected(int32_t number, Words suffix, uint64_t types, Words otherwise) {
  return {number, suffix, types, Need::Expected, false, Kind::None, Flow::Unknown, otherwise};
}
constexpr AttributeSpec part(int32_t number, Words suffix, Kind kind, Flow flow = Flow::Unknown, Words role = {}) {
  return {number, suffix, descriptor, Need::Required, false, kind, flow, role};
}
constexpr AttributeSpec reads(int32_t number, Words suffix, Words role) {
  return part(number, suffix, Kind::Tensor, Flow::Reads, role);
}
constexpr AttributeSpec gathers(int32_t number, Words suffix, Words role) {
  return part(number, suffix, Kind::Tensor, Flow::Gathers, role);
}
constexpr AttributeSpec writes(int32_t number, Words suffix, Words role) {
  return part(number, suffix, Kind::Tensor, Flow::Writes, role);
}
/// Read in some modes, and written in others.
constexpr AttributeSpec uses(int32_t number, Words suffix, Words role) {
  return optional(part(number, suffix, Kind::Tensor, Flow::Unknown, role));
}
constexpr AttributeSpec mayRead(int32_t number, Words suffix, Words role) {
  return optional(reads(number, suffix, role));
}
constexpr AttributeSpec mayWrite(int32_t number, Words suffix, Words role) {
  return optional(writes(number, suffix, role));
}
constexpr AttributeSpec deviceProperties(int32_t number) {
  return optional(part(number, "DEVICEPROP", Kind::DeviceProperties));
}

// clang-format off
std::vector<DescriptorSpec> olderRows() {
  return {
    {17, Part, "tensor", "TENSOR", {
      required({900, "BYTE_ALIGNMENT", int64}), expected(901, "DATA_TYPE", dataType, "float"),
      required(list({902, "DIMENSIONS", int64})), required(list({903, "STRIDES", int64})),
      {904, "VECTOR_COUNT", int64}, {905, "VECTORIZED_DIMENSION", int64}, expected(906, "UNIQUE_ID", int64, "-1"),
      {907, "IS_VIRTUAL", flag}, {908, "IS_BY_VALUE", flag}, {909, "REORDERING_MODE", reorderingMode},
      mayRead(913, "RAGGED_OFFSET_DESC", "ragged offsets")}},
    {0, Part, "pointwise descriptor", "POINTWISE", {
      expected(0, "MODE", pointwiseMode, "ADD"), {1, "MATH_PREC", dataType}, {2, "NAN_PROPAGATION", nanOption},
      {3, "RELU_LOWER_CLIP", real}, {4, "RELU_UPPER_CLIP", real}, {5, "RELU_LOWER_CLIP_SLOPE", real},
      {6, "ELU_ALPHA", real}, {7, "SOFTPLUS_BETA", real}, {8, "SWISH_BETA", real}, {9, "AXIS", int64}}},
    {1, Part, "convolution descriptor", "CONVOLUTION", {
      {100, "COMP_TYPE", dataType}, expected(101, "CONV_MODE", convolutionMode, "CONVOLUTION, which flips the filter"),
      required(list({102, "DILATIONS", int64})), required(list({103, "FILTER_STRIDES", int64})),
      list({104, "POST_PADDINGS", int64}), list({105, "PRE_PADDINGS", int64}), required({106, "SPATIAL_DIMS", int64})}},
    {18, Part, "matmul descriptor", "MATMUL", {
      {1500, "COMP_TYPE", dataType}, {1503, "PADDING_VALUE", real | int64 | int32}}},
    {21, Part, "reduction descriptor", "REDUCTION", {
      required({1600, "OPERATOR", reductionOperator}), {1601, "COMP_TYPE", dataType},
      {1602, "IS_DETERMINISTIC", flag}}},
    {24, Part, "resample descriptor", "RESAMPLE", {
      {1700, "MODE", resampleMode}, {1701, "COMP_TYPE", dataType}, {1702, "SPATIAL_DIMS", int64},
      list({1703, "POST_PADDINGS", ratio}), list({1704, "PRE_PADDINGS", ratio}), list({1705, "STRIDES", ratio}),
      list({1706, "WINDOW_DIMS", ratio}), {1707, "NAN_PROPAGATION", nanOption}, {1708, "PADDING_MODE", paddingMode}}},
    {32, Part, "random-number descriptor", "RNG", {
      required({2300, "DISTRIBUTION", distribution}), {2301, "NORMAL_DIST_MEAN", real64},
      {2302, "NORMAL_DIST_STANDARD_DEVIATION", real64}, {2303, "UNIFORM_DIST_MAXIMUM", real64},
      {2304, "UNIFORM_DIST_MINIMUM", real64}, {2305, "BERNOULLI_DIST_PROBABILITY", real64}}},
    {15, Part, "graph", "OPERATIONGRAPH", {
      {800, "HANDLE", handleType}, required(list({801, "OPS", descriptor})),
      readOnly({802, "ENGINE_GLOBAL_COUNT", int64}), {803, "IS_DYNAMIC_SHAPE_ENABLED", flag},
      readOnly({804, "IS_SAME_TOPOLOGY", flag})}},
    {16, Part, "variant pack", "VARIANT_PACK", {
      required(list({1000, "UNIQUE_IDS", int64})), required(list({1001, "DATA_POINTERS", address})),
      list({1002, "INTERMEDIATES", address}), {1003, "WORKSPACE", address}, list({1010, "OVERRIDE_UNIQUE_IDS", int64}),
      {1011, "OVERRIDE_SHAPES", address}, {1012, "OVERRIDE_STRIDES", address}}},

    {4, Choice, "heuristics descriptor", "ENGINEHEUR", {
      required({200, "MODE", heuristicsMode}), part(201, "OPERATION_GRAPH", Kind::Graph),
      readOnly(list(part(202, "RESULTS", Kind::EngineConfig))), {203, "SM_COUNT_TARGET", int32}, deviceProperties(204)}},
    {2, Choice, "engine", "ENGINE", {
      part(1300, "OPERATION_GRAPH", Kind::Graph), required({1301, "GLOBAL_INDEX", int64}),
      readOnly(list({1302, "KNOB_INFO", descriptor})), readOnly(list({1303, "NUMERICAL_NOTE", numericalNote})),
      readOnly(list({1304, "LAYOUT_INFO", descriptor})), readOnly(list({1305, "BEHAVIOR_NOTE", behaviorNote})),
      {1306, "SM_COUNT_TARGET", int32}, deviceProperties(1307), {1308, "DISABLE_CLUSTER_COOPERATIVE", flag}}},
    {3, Choice, "engine configuration", "ENGINECFG", {
      part(300, "ENGINE", Kind::Engine), readOnly(list({301, "INTERMEDIATE_INFO", descriptor})),
      optional(list(part(302, "KNOB_CHOICES", Kind::KnobChoice))), readOnly({303, "WORKSPACE_SIZE", int64}),
      {304, "SHARED_MEMORY_USED", int32}}},
    {5, Choice, "plan", "EXECUTION_PLAN", {
      {400, "HANDLE", handleType}, part(401, "ENGINE_CONFIG", Kind::EngineConfig),
      readOnly({402, "WORKSPACE_SIZE", int64}), readOnly(list({403, "COMPUTED_INTERMEDIATE_UIDS", int64})),
      list({404, "RUN_ONLY_INTERMEDIATE_UIDS", int64}), list({405, "JSON_REPRESENTATION", text}),
      optional(part(406, "KERNEL_CACHE", Kind::KernelCache)), deviceProperties(407)}},
    {7, Choice, "knob choice", "KNOB_CHOICE", {{600, "KNOB_TYPE", knobType}, {601, "KNOB_VALUE", int64}}},
    {8, Choice, "knob description", "KNOB_INFO", {
      readOnly({1200, "TYPE", knobType}), readOnly({1201, "MAXIMUM_VALUE", int64}),
      readOnly({1202, "MINIMUM_VALUE", int64}), readOnly({1203, "STRIDE", int64})}},
    {9, Choice, "layout description", "LAYOUT_INFO", {
      readOnly({1100, "TENSOR_UID", int64}), readOnly(list({1101, "TYPES", layoutType}))}},
    {34, Choice, "kernel cache", "KERNEL_CACHE", {
      optional(part(2400, "OPERATION_GRAPH", Kind::Graph)), readOnly({2401, "IS_ENGINECFG_KERNEL_CACHED", descriptor}),
      list({2402, "JSON_REPRESENTATION", text})}},
    {38, Choice, "device description", "DEVICEPROP", {
      {2700, "DEVICE_ID", int32}, {2701, "HANDLE", handleType}, list({2702, "JSON_REPRESENTATION", text})}},

    {10, Operation, "convolution", "CONVOLUTION_FORWARD", {
      gathers(704, "X", "input"), gathers(703, "W", "filter"), writes(705, "Y", "output"),
      part(702, "CONV_DESC", Kind::Convolution), {700, "ALPHA", real | int32}, {701, "BETA", real | int32}}},
    {12, Operation, "backward-data convolution", "CONVOLUTION_BWD_DATA", {
      gathers(711, "DY", "dy"), gathers(709, "W", "filter"), writes(710, "DX", "dx"),
      part(708, "CONV_DESC", Kind::Convolution), {706, "ALPHA", real}, {707, "BETA", real}}},
    {11, Operation, "backward-filter convolution", "CONVOLUTION_BWD_FILTER", {
      gathers(716, "X", "x"), gathers(717, "DY", "dy"), writes(715, "DW", "dw"),
      part(714, "CONV_DESC", Kind::Convolution), {712, "ALPHA", real}, {713, "BETA", real}}},
    {13, Operation, "pointwise", "POINTWISE", {
      reads(751, "XDESC", "input"), mayRead(752, "BDESC", "second input"), mayRead(758, "TDESC", "predicate"),
      mayRead(757, "DYDESC", "dy"), mayWrite(753, "YDESC", "output"), mayWrite(756, "DXDESC", "dx"),
      part(750, "PW_DESCRIPTOR", Kind::Pointwise), {754, "ALPHA1", real}, {755, "ALPHA2", real}}},
    {19, Operation, "matmul", "MATMUL", {
      gathers(1520, "ADESC", "A"), gathers(1521, "BDESC", "B"), writes(1522, "CDESC", "result"),
      optional(part(1523, "DESC", Kind::Matmul)), {1524, "IRREGULARLY_STRIDED_BATCH_COUNT", int64},
      mayRead(1525, "GEMM_M_OVERRIDE_DESC", "M for each batch"), mayRead(1526, "GEMM_N_OVERRIDE_DESC", "N for each batch"),
      mayRead(1527, "GEMM_K_OVERRIDE_DESC", "K for each batch")}},
    {22, Operation, "reduction", "REDUCTION", {
      reads(1610, "XDESC", "input"), writes(1611, "YDESC", "output"), part(1612, "DESC", Kind::Reduction)}},
    {14, Operation, "statistics", "GENSTATS", {
      reads(772, "XDESC", "input"), writes(773, "SUMDESC", "sum"), writes(774, "SQSUMDESC", "sum of squares"),
      {770, "MODE", statsMode}, {771, "MATH_PREC", dataType}}},
    {20, Operation, "batch-norm finalization", "BN_FINALIZE", {
      mayRead(782, "Y_SUM_DESC", "sum"), mayRead(783, "Y_SQ_SUM_DESC", "sum of squares"),
      reads(784, "SCALE_DESC", "scale"), reads(785, "BIAS_DESC", "bias"),
      mayRead(786, "PREV_RUNNING_MEAN_DESC", "old running mean"),
      mayRead(787, "PREV_RUNNING_VAR_DESC", "old running variance"),
      mayWrite(788, "UPDATED_RUNNING_MEAN_DESC", "new running mean"),
      mayWrite(789, "UPDATED_RUNNING_VAR_DESC", "new running variance"), mayWrite(790, "SAVED_MEAN_DESC", "saved mean"),
      mayWrite(791, "SAVED_INV_STD_DESC", "saved inverse deviation"), writes(792, "EQ_SCALE_DESC", "equivalent scale"),
      writes(793, "EQ_BIAS_DESC", "equivalent bias"), mayRead(794, "ACCUM_COUNT_DESC", "count"),
      reads(795, "EPSILON_DESC", "epsilon"), mayRead(796, "EXP_AVERATE_FACTOR_DESC", "averaging factor"),
      {780, "STATS_MODE", finalizeMode}, {781, "MATH_PREC", dataType}}},
    {23, Operation, "batch-norm weight gradient", "BN_BWD_WEIGHTS", {
      reads(1624, "X_DESC", "x"), reads(1625, "DY_DESC", "dy"), reads(1621, "MEAN_DESC", "mean"),
      reads(1622, "INVSTD_DESC", "inverse deviation"), mayRead(1623, "BN_SCALE_DESC", "scale"),
      writes(1626, "DBN_SCALE_DESC", "scale gradient"), writes(1627, "DBN_BIAS_DESC", "bias gradient"),
      mayWrite(1628, "EQ_DY_SCALE_DESC", "equivalent scale of dy"),
      mayWrite(1629, "EQ_X_SCALE_DESC", "equivalent scale of x"), mayWrite(1630, "EQ_BIAS", "equivalent bias"),
      {1620, "MATH_PREC", dataType}}},
    {25, Operation, "resampling", "RESAMPLE_FWD", {
      gathers(1710, "XDESC", "input"), writes(1711, "YDESC", "output"), mayWrite(1712, "IDXDESC", "indices"),
      {1713, "ALPHA", real}, {1714, "BETA", real}, part(1716, "DESC", Kind::Resample)}},
    {26, Operation, "backward resampling", "RESAMPLE_BWD", {
      gathers(1721, "DYDESC", "dy"), mayRead(1722, "IDXDESC", "indices"), mayRead(1726, "XDESC", "x"),
      mayRead(1727, "YDESC", "y"), writes(1720, "DXDESC", "dx"), {1723, "ALPHA", real}, {1724, "BETA", real},
      part(1725, "DESC", Kind::Resample)}},
    {27, Operation, "concatenation", "CONCAT", {
      list(reads(1801, "INPUT_DESCS", "input")), writes(1803, "OUTPUT_DESC", "output"), required({1800, "AXIS", int64}),
      {1802, "INPLACE_INDEX", int64}}},
    {28, Operation, "signal", "SIGNAL", {
      mayRead(1903, "XDESC", "input"), uses(1904, "YDESC", "output"), required(uses(1901, "FLAGDESC", "flag")),
      {1900, "MODE", signalMode}, {1902, "VALUE", int64}}},
    {35, Operation, "paged cache", "PAGED_CACHE_LOAD", {
      gathers(1950, "CONTAINER_DESC", "container"), reads(1952, "SEQUENCE_DESC", "sequence lengths"),
      reads(1953, "PAGE_TABLE_DESC", "page table"), writes(1951, "YDESC", "output")}},
    {29, Operation, "normalization", "NORM_FWD", {
      reads(2002, "XDESC", "input"), mayRead(2005, "SCALE_DESC", "scale"), mayRead(2006, "BIAS_DESC", "bias"),
      mayRead(2007, "EPSILON_DESC", "epsilon"), mayRead(2008, "EXP_AVG_FACTOR_DESC", "averaging factor"),
      mayRead(2009, "INPUT_RUNNING_MEAN_DESC", "old running mean"),
      mayRead(2010, "INPUT_RUNNING_VAR_DESC", "old running variance"), writes(2013, "YDESC", "output"),
      uses(2003, "MEAN_DESC", "mean"), uses(2004, "INV_VARIANCE_DESC", "inverse variance"),
      mayWrite(2011, "OUTPUT_RUNNING_MEAN_DESC", "new running mean"),
      mayWrite(2012, "OUTPUT_RUNNING_VAR_DESC", "new running variance"),
      list(uses(2014, "PEER_STAT_DESCS", "peer statistics")), required({2000, "MODE", normMode}),
      required({2001, "PHASE", normPhase})}},
    {30, Operation, "backward normalization", "NORM_BWD", {
      reads(2104, "DYDESC", "dy"), reads(2101, "XDESC", "x"), mayRead(2102, "MEAN_DESC", "mean"),
      mayRead(2103, "INV_VARIANCE_DESC", "inverse variance"), mayRead(2105, "SCALE_DESC", "scale"),
      mayRead(2106, "EPSILON_DESC", "epsilon"), writes(2109, "DXDESC", "dx"),
      mayWrite(2107, "DSCALE_DESC", "scale gradient"), mayWrite(2108, "DBIAS_DESC", "bias gradient"),
      list(uses(2110, "PEER_STAT_DESCS", "peer statistics")), required({2100, "MODE", normMode})}},
    {31, Operation, "reshape", "RESHAPE", {reads(2200, "XDESC", "input"), writes(2201, "YDESC", "output")}},
    {39, Operation, "band expansion", "EXPAND_BAND_MATRIX", {
      reads(2250, "XDESC", "input"), mayRead(2256, "KV_TOKEN_OFFSET_DESC", "token offsets"),
      mayRead(2257, "SPECULATIVE_MASK_DESC", "mask"), writes(2251, "YDESC", "output"), {2252, "LOWER_BANDWIDTH", int64},
      {2253, "UPPER_BANDWIDTH", int64}, {2254, "AXIS", int64}, {2255, "PAD_VALUE", single}}},
    {40, Operation, "band contraction", "CONTRACT_BAND", {
      reads(2270, "MATRIX_XDESC", "input"), writes(2271, "MATRIX_YDESC", "output"),
      {2272, "MATRIX_LOWER_BANDWIDTH", int64}, {2273, "MATRIX_UPPER_BANDWIDTH", int64}, {2274, "MATRIX_AXIS", int64},
      {2275, "MATRIX_PAD_VALUE", single}, {2276, "MAX_TOKEN_VALUE", int64}}},
    {33, Operation, "random-number generator", "RNG", {
      {2311, "SEED", descriptor | int64, Need::Optional, false, Kind::Tensor, Flow::Reads, "seed"},
      mayRead(2313, "OFFSET_DESC", "offset"), writes(2310, "YDESC", "output"), part(2312, "DESC", Kind::Rng)}},
    {36, Operation, "quantization", "BLOCK_SCALE_QUANTIZE", {
      reads(2500, "XDESC", "input"), writes(2501, "YDESC", "output"), writes(2502, "SCALE_DESC", "scales"),
      {2503, "MATH_PREC", dataType}, required({2504, "BLOCK_SIZE", int32})}},
    {37, Operation, "dequantization", "BLOCK_SCALE_DEQUANTIZE", {
      reads(2600, "XDESC", "input"), reads(2601, "SCALE_DESC", "scales"), writes(2602, "YDESC", "output"),
      {2603, "MATH_PREC", dataType}, required(list({2604, "BLOCK_SIZE", int32})), {2605, "NEG_SCALE", flag}}},
    {41, Operation, "attention", "SDPA_FWD", {
      reads(2800, "QDESC", "Q"), gathers(2801, "KDESC", "K"), gathers(2802, "VDESC", "V"),
      mayRead(2805, "SCALEDESC", "scale"), mayRead(2806, "BLOCK_MASK_DESC", "block mask"),
      mayRead(2807, "PAGE_TABLE_KDESC", "page table of K"), mayRead(2808, "PAGE_TABLE_VDESC", "page table of V"),
      mayRead(2809, "SEQ_LEN_QDESC", "lengths of Q"), mayRead(2810, "SEQ_LEN_KVDESC", "lengths of K and V"),
      writes(2803, "ODESC", "O"), mayWrite(2804, "STATSDESC", "statistics")}},
    {43, Operation, "backward attention", "SDPA_BWD", {
      reads(2851, "QDESC", "Q"), reads(2852, "KDESC", "K"), reads(2853, "VDESC", "V"), reads(2854, "ODESC", "O"),
      reads(2862, "DODDESC", "dO"), reads(2855, "STATSDESC", "statistics"), mayRead(2856, "SCALEDESC", "scale"),
      mayRead(2857, "SEQ_LEN_QDESC", "lengths of Q"), mayRead(2858, "SEQ_LEN_KVDESC", "lengths of K and V"),
      writes(2859, "DQDESC", "dQ"), writes(2860, "DKDESC", "dK"), writes(2861, "DVDESC", "dV")}},
    {42, Operation, "grouped matmul", "MOE_GROUPED_MATMUL", {
      gathers(2902, "TOKEN_DESC", "tokens"), gathers(2903, "WEIGHT_DESC", "weights"),
      reads(2904, "FIRST_TOKEN_OFFSET_DESC", "first token offsets"), mayRead(2906, "TOKEN_INDEX_DESC", "token indices"),
      mayRead(2907, "TOKEN_KS_DESC", "token ranks"), writes(2905, "OUTPUT_DESC", "output"), {2900, "MODE", expertMode},
      {2901, "MATH_PREC", dataType}, {2908, "TOP_K", int32}}},
  };
}
// clang-format on

/// What cuDNN 9.20 to 9.29 have added. A row with no noun adds to an older descriptor.
// clang-format off
std::vector<DescriptorSpec> recentRows() {
  const auto subgraph = [](int32_t number) { return optional(part(number, "SUBGRAPH", Kind::Graph)); };
  return {
    {17, Part, "", "", {{910, "CONSTANT_VALUE", address}, {914, "RAGGED_OFFSET_MULTIPLIER", int64}}},
    {15, Part, "", "", {{805, "IS_OVERRIDE_SHAPE_ENABLED", flag}, {806, "MODE", graphMode}}},
    {4, Choice, "", "", {{205, "SHARED_MEMORY_LIMIT", int32}}},
    {2, Choice, "", "", {{1309, "SHARED_MEMORY_LIMIT", int32}}},
    {5, Choice, "", "", {{408, "CUDA_GRAPH_RETENTION", retention}}},
    {34, Choice, "", "", {readOnly({2403, "REVISION", int64}), readOnly({2404, "ENTRY_COUNT", int64})}},
    {22, Operation, "", "", {
      mayRead(1613, "GROUP_OFFSET_DESC", "group offsets"), list({1640, "DIMS", int64}),
      list({1641, "IDENTITY_VALUES", address}), subgraph(1642), list({1643, "SUBGRAPH_LHS_UIDS", int64}),
      list({1644, "SUBGRAPH_RHS_UIDS", int64}), list({1645, "SUBGRAPH_OUTPUT_UIDS", int64}),
      list({1646, "SUBGRAPH_COMPUTE_TYPES", dataType}), list({1647, "IDENTITY_VALUE_TYPES", dataType})}},
    {31, Operation, "", "", {{2202, "MODE", reshapeMode}}},
    {41, Operation, "", "", {
      subgraph(2811), {2812, "SUBGRAPH_INPUT_UID", int64}, {2813, "SUBGRAPH_OUTPUT_UID", int64},
      optional(part(2814, "SOFTMAX_DESC", Kind::Softmax)), mayRead(2815, "DROPOUT_SEED_DESC", "dropout seed"),
      mayRead(2816, "DROPOUT_OFFSET_DESC", "dropout offset"), mayWrite(2817, "DROPOUT_RNG_DUMP_DESC", "dropout mask"),
      {2818, "DROPOUT_PROBABILITY", single}, {2819, "UNFUSE_FMA", flag},
      mayRead(2820, "CU_SEQ_LEN_QDESC", "summed lengths of Q"), mayRead(2821, "CU_SEQ_LEN_KVDESC", "summed lengths of K and V"),
      mayRead(2822, "DESCALE_QDESC", "descale of Q"), mayRead(2823, "DESCALE_KDESC", "descale of K"),
      mayRead(2824, "DESCALE_VDESC", "descale of V"), mayRead(2825, "DESCALE_SDESC", "descale of the scores"),
      mayRead(2826, "SCALE_SDESC", "scale of the scores"), mayRead(2827, "SCALE_ODESC", "scale of O"),
      mayWrite(2828, "AMAX_SDESC", "largest score"), mayWrite(2829, "AMAX_ODESC", "largest output"),
      {2830, "COMP_TYPE", dataType}}},
    {43, Operation, "", "", {
      mayRead(2863, "SINK_DESC", "sink"), mayWrite(2864, "DSINK_DESC", "sink gradient"),
      {2865, "MAX_TOTAL_SEQ_LEN_Q", int64}, {2866, "MAX_TOTAL_SEQ_LEN_KV", int64}, subgraph(2867),
      {2868, "SUBGRAPH_INPUT_UID", int64}, {2869, "SUBGRAPH_OUTPUT_UID", int64},
      mayRead(2870, "CU_SEQ_LEN_QDESC", "summed lengths of Q"), mayRead(2871, "CU_SEQ_LEN_KVDESC", "summed lengths of K and V"),
      mayRead(2872, "DROPOUT_SEED_DESC", "dropout seed"), mayRead(2873, "DROPOUT_OFFSET_DESC", "dropout offset"),
      {2874, "DROPOUT_PROBABILITY", single}, mayWrite(2875, "DBIAS_DESC", "bias gradient")}},
    {44, Operation, "band mask", "DIAGONAL_BAND_MASK", {
      reads(3000, "XDESC", "input"), reads(3005, "BDESC", "masking value"), mayRead(3001, "SEQ_LEN_KVDESC", "lengths of K and V"),
      mayRead(3002, "SEQ_LEN_QDESC", "lengths of Q"), mayRead(3003, "LEFT_BOUND_DESC", "left bound"),
      mayRead(3004, "SHIFT_RIGHT_BOUND_DESC", "right bound"), mayRead(3008, "CU_SEQ_LEN_KVDESC", "summed lengths of K and V"),
      mayRead(3009, "CU_SEQ_LEN_QDESC", "summed lengths of Q"), writes(3006, "YDESC", "output"),
      {3007, "COMPARISON_MODE", pointwiseMode}}},
    {45, Operation, "softmax", "SOFTMAX", {
      reads(3100, "XDESC", "input"), mayRead(3105, "SINK_DESC", "sink"), writes(3101, "YDESC", "output"),
      mayWrite(3102, "STATS_DESC", "statistics"), mayWrite(3103, "MAX_DESC", "maxima"),
      mayWrite(3104, "SUM_EXP_DESC", "sums of exponentials"), {3106, "STATS_LOG2", flag}}},
    {46, Operation, "transpose", "TRANSPOSE", {
      reads(3200, "XDESC", "input"), writes(3201, "YDESC", "output"), list({3202, "PERMUTATION", int64})}},
    {47, Operation, "slice", "SLICE", {
      reads(3300, "XDESC", "input"), writes(3301, "YDESC", "output"), list({3302, "START_INDICES", int64}),
      list({3303, "LIMIT_INDICES", int64}), list({3304, "STRIDES", int64})}},
    {48, Operation, "backward grouped matmul", "MOE_GROUPED_MATMUL_BWD", {
      gathers(2955, "DOUTPUT_DESC", "output gradient"), gathers(2952, "TOKEN_DESC", "tokens"),
      reads(2954, "FIRST_TOKEN_OFFSET_DESC", "first token offsets"), writes(2953, "DWEIGHT_DESC", "weight gradient"),
      {2951, "MATH_PREC", dataType}}},
    {49, Operation, "rotary embedding", "ROPE_FWD", {
      reads(3400, "XDESC", "input"), reads(3402, "FREQSDESC", "frequencies"), writes(3401, "YDESC", "output"),
      {3403, "OUTPUT_SCALE", single}, {3404, "ROPE_DIM", int64}}},
    {50, Operation, "backward rotary embedding", "ROPE_BWD", {
      reads(3410, "DYDESC", "dy"), reads(3412, "FREQSDESC", "frequencies"), writes(3411, "DXDESC", "dx"),
      {3413, "OUTPUT_SCALE", single}, {3414, "ROPE_DIM", int64}}},
  };
}
// clang-format on

std::vector<DescriptorSpec> allRows() {
  std::vector<DescriptorSpec> rows = olderRows();
  for (DescriptorSpec& recent : recentRows()) {
    for (AttributeSpec& attribute : recent.attributes) attribute.isRecent = true;
    if (const auto older = std::ranges::find(rows, recent.number, &DescriptorSpec::number); older != rows.end())
      older->attributes.insert(older->attributes.end(), recent.attributes.begin(), recent.attributes.end());
    else
      rows.push_back(std::move(recent));
  }
  return rows;
}

}  // namespace

std::span<const DescriptorSpec> descriptorSpecs() {
  static const auto* const rows = new std::vector(allRows());  // leaked: exit handlers still call cuDNN
  return *rows;
}

}  // namespace cudnncheck
