#include "checker/rules/graph/defect_table.h"

namespace cudnncheck {
namespace {

using enum Severity;
using enum Defect::Gpus;
constexpr int64_t notMended = Defect::notMended;
constexpr std::string_view supportSurface = "cudnn-frontend 1.35.1, sdpa_support_surface.h",
                           flashAttention = "cudnn-frontend 1.35.1, scaled_dot_product_flash_attention.h",
                           backendGuard = "cudnn-frontend 1.35.1, backend_guard.py",
                           inexactEngines =
                               "tests/computations/inexact_engines.py, run with 9.19.0, and its calls with 9.14.0";

constexpr std::array defects{
    Defect{90800, 91500, Note, "3-D convolution in half or bfloat16, on some GPUs and for large outputs",
           "pytorch/pytorch#163539, #166643",
           [](const Workload& w) { return w.convolves3d && w.isHalfWide() && w.hasWideFilter; }},
    Defect{91002, 91600, Note, "3-D convolution in float, if the engine uses TF32", "pytorch/pytorch#167024",
           [](const Workload& w) { return w.convolves3d && w.type == DataType::Float && w.allowsTf32; }},
    Defect{0, 8907, Warning, "a fused backward-data convolution with both stride and dilation",
           "cuDNN 8.9.7 release notes", [](const Workload& w) { return w.isFusedStridedDilatedBackwardData; }},
    Defect{91000, 91002, Warning, "attention in half or bfloat16", "cudnn-frontend, sdpa_support_surface.h",
           [](const Workload& w) { return w.attention && w.isHalfWide(); }},
    Defect{91000, 91001, Warning, "attention in fp8", "cudnn-frontend, sdpa_support_surface.h",
           [](const Workload& w) { return w.attention && elementBits(w.type) == 8; }},
    Defect{91400, 91401, Warning, "attention over more than 1024 keys with a sliding window and no causal mask",
           "cudnn-frontend, sdpa_support_surface.h",
           [](const Workload& w) {
             return w.attention && w.attention->keys > 1024 && w.attention->hasLeftBound && !w.attention->hasRightBound;
           }},
    Defect{91100, 91300, Note, "backward attention with these head sizes, on Hopper",
           "cudnn-frontend 1.14.1 release notes",
           [](const Workload& w) {
             if (!w.attendsBackward()) return false;
             const int64_t keys = w.attention->keySize, values = w.attention->valueSize;
             return keys > 128 && keys <= 192 && values > 64 && values <= 128 && (keys != 192 || values != 128);
           },
           Hopper},
    Defect{90000, 91501, Note,
           "backward attention over a number of keys that is no multiple of 128, with no padding mask",
           "cudnn-frontend, scaled_dot_product_flash_attention.h",
           [](const Workload& w) { return w.attendsBackward() && w.hasLooseEnd(128); }},
    Defect{0, 90000, Note, "attention over a number of keys that is no multiple of 64, unless the rest is masked",
           "cudnn-frontend, scaled_dot_product_flash_attention.h", [](const Workload& w) { return w.hasLooseEnd(64); }},
    Defect{0, 90501, Warning, "backward attention whose dO has other strides than O", "pytorch/pytorch#141147",
           [](const Workload& w) { return w.gradientStridesDiffer; }},
    Defect{0, 92600, Note,
           "backward attention whose statistics are not packed as batch, head, step, on Ampere and Blackwell",
           "NVIDIA/cudnn-frontend#304", [](const Workload& w) { return w.attendsBackward() && w.statisticsAreStrided; },
           Ampere | Blackwell | ConsumerBlackwell},
    Defect{91400, 91500, Warning, "3-D convolution in half or bfloat16 with an output of more than 2 GiB",
           "pytorch/pytorch#163539, and a run of it with 9.14.0",
           [](const Workload& w) {
             return w.convolves3d && w.isHalfWide() && w.hasWideFilter && w.outputElements > 1 << 30;
           },
           Any, "split the depth or the batch into smaller calls"},
    Defect{0, notMended, Note, "a convolution whose filter has more than 2^31 elements",
           "cudnn-frontend 1.35.1, conv_fprop.h", [](const Workload& w) { return w.forwardFilterElements > INT32_MAX; },
           Any, "split the output channels into several calls"},
    Defect{0, 91200, Warning, "attention whose statistics are not packed as batch, head, step", flashAttention,
           [](const Workload& w) { return w.attendsForward() && w.statisticsAreStrided; }, Any, "pack the statistics"},
    Defect{0, 92600, Note, "attention with a block mask that hides the first block of keys", supportSurface,
           [](const Workload& w) { return w.hasBlockMask; }, Blackwell},
    Defect{92200, 92800, Note,
           "attention with dropout and statistics as one operation, whose mask may differ from the backward pass's",
           supportSurface,
           [](const Workload& w) {
             return w.attendsForward() && w.isOneOperation && w.hasDropout && w.attention->statistics;
           },
           Blackwell},
    Defect{0, 92600, Note, "backward attention with a sink and ragged tensors, for some head sizes", flashAttention,
           [](const Workload& w) { return w.attendsBackward() && w.hasSink && (w.isRagged || w.keysAreRagged); }},
    Defect{92600, 93000, Warning, "the sink's gradient in ragged attention whose statistics are not ragged",
           flashAttention,
           [](const Workload& w) { return w.hasSinkGradient && w.isRagged && !w.statisticsAreRagged && w.batch > 1; },
           Any, "make the statistics ragged too"},
    Defect{0, 92501, Note, "attention in fp8 for one query, if all its scores are very low", backendGuard,
           [](const Workload& w) {
             return w.attendsForward() && w.isFp8() && w.hasOneQuery() && !w.attention->masksPadding && !w.isPaged;
           },
           Blackwell},
    Defect{92301, 92900, Note, "attention with a head size of at most 128 for Q and a larger one for V", backendGuard,
           [](const Workload& w) {
             return w.attendsForward() && w.attention->keySize <= 128 && w.attention->valueSize > 128;
           },
           Blackwell},
    Defect{92800, notMended, Note, "attention for one query with grouped heads, where only K and V are ragged",
           backendGuard,
           [](const Workload& w) {
             return w.attendsForward() && w.isHalfWide() && w.hasOneQuery() && w.heads != w.keyHeads &&
                    w.keysAreRagged && !w.isRagged && !w.isPaged;
           },
           Blackwell, "make Q and O ragged too"},
    Defect{92800, notMended, Note, "attention in half or bfloat16 with a bias in float", backendGuard,
           [](const Workload& w) { return w.attendsForward() && w.isHalfWide() && w.biasType == DataType::Float; },
           Blackwell, "give the bias the type of Q"},
    Defect{0, 92501, Note, "ragged backward attention with head sizes of 193 to 256 for Q and 65 to 128 for V",
           backendGuard,
           [](const Workload& w) {
             return w.attendsBackward() && w.isRagged && w.attention->keySize > 192 && w.attention->keySize <= 256 &&
                    w.attention->valueSize > 64 && w.attention->valueSize <= 128;
           },
           Hopper},
    Defect{92400, 92500, Note, "attention from fp8 to bfloat16 over 4096 keys or more", "NVIDIA/cudnn-frontend#414",
           [](const Workload& w) {
             return w.attendsForward() && w.isFp8() && w.outputType == DataType::BFloat16 &&
                    w.attention->keys >= 4096 && !w.hasOneQuery() && !w.isPaged && !w.isRagged &&
                    !w.attention->hasLeftBound && !w.attention->hasRightBound;
           },
           Blackwell},
    Defect{92600, 92700, Warning, "backward attention in bfloat16 for one query, one head and a batch of one",
           "NVIDIA/cudnn-frontend#1071",
           [](const Workload& w) {
             return w.attendsBackward() && w.type == DataType::BFloat16 && w.hasOneQuery() && w.batch == 1 &&
                    w.heads == 1;
           },
           Any, "treat that case without cuDNN", true},
    Defect{91900, notMended, Note,
           "backward attention for one query with no padding mask, if all its scores are very low",
           "NVIDIA/cudnn-frontend#1072, and a run of it with 9.19.0",
           [](const Workload& w) {
             return w.attendsBackward() && w.isHalfWide() && w.hasOneQuery() && !w.attention->masksPadding;
           },
           Hopper, "add a padding mask with the full lengths"},
    Defect{92600, notMended, Warning, "the ragged statistics of attention for one query with grouped heads",
           "NVIDIA/cudnn-frontend#1083",
           [](const Workload& w) {
             return w.attendsForward() && w.isOneOperation && w.statisticsAreRagged && w.hasOneQuery() &&
                    w.heads > w.keyHeads;
           },
           Any, "use statistics that are not ragged"},
    Defect{91800, 92100, Warning, "a grouped matmul in fp8, of which only the first expert is computed",
           "flashinfer-ai/flashinfer#3792", [](const Workload& w) { return w.isFp8() && w.experts > 1; },
           ConsumerBlackwell},
    Defect{92400, notMended, Note, "backward attention whose tensors for intermediate sums are not packed",
           "JuliaGPU/CUDA.jl#3238", [](const Workload& w) { return w.scratchIsStrided; }, Blackwell | ConsumerBlackwell,
           "pack them as batch, head, step, size"},
    Defect{91900, 92600, Note,
           "backward attention with a mask over 64 more keys than a multiple of 128, if all of a row's scores are "
           "below -88",
           "pytorch/pytorch#196678, and a run of it with 9.19.0",
           [](const Workload& w) {
             return w.attendsBackward() && w.isHalfWide() && w.attention->bias && w.attention->keys % 128 == 64;
           },
           Hopper, "pad the keys to a multiple of 128"},
    Defect{91400, notMended, Note, "the gradient of a 5x5 filter in float, which engine 17 gets wrong by a few percent",
           inexactEngines,
           [](const Workload& w) {
             const Dims& dw = w.filterGradient;
             return w.type == DataType::Float && dw.size() == 4 && dw[2] == 5 && dw[3] == 5;
           },
           Hopper, "list engine 17 of ConvBwdFilter in the file that CUDNN_ERRATA_JSON_FILE names"},
    Defect{91400, notMended, Note,
           "the gradient of a depthwise filter in half, which engine 61 gets wrong by about a percent", inexactEngines,
           [](const Workload& w) {
             return w.type == DataType::Half && w.isGrouped && w.filterGradient.size() == 4 && w.filterGradient[1] == 1;
           },
           Hopper, "use the channels-last layout"},
};

}  // namespace

std::span<const Defect> knownDefects() { return defects; }

}  // namespace cudnncheck
