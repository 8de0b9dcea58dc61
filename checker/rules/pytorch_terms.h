// Types, tensors and fixes as a user of PyTorch knows them.
#pragma once

#include "checker/model/call.h"

namespace cudnncheck {

inline constexpr std::string_view keepTheTensor =
    "keep the tensor in a variable until the call has returned. A temporary, as in x.contiguous().data_ptr(), is freed "
    "at once.";

/// "float32". Empty if PyTorch has none.
std::string_view dtypeName(DataType type);
/// "float32 [4, 8, 16, 16], channels-last".
std::string describeForPython(const Tensor& tensor);
/// How to have PyTorch compute the same without cuDNN: "call torch.backends...".
std::string_view wayAroundCudnn(const Graph* graph);
/// What to do about a graph that cuDNN cannot run, as the end of a sentence. The remedy may be null.
std::string remedyInPyTorch(const Graph& graph, const Remedy* remedy);

}  // namespace cudnncheck
