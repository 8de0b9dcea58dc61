// The libraries, and what their status numbers mean. cuDNN 8 numbers them differently from 9.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cudnncheck {

enum class Api : uint8_t { Cudnn, Cublas };

enum class Outcome : uint8_t { Success, BadParam, NotSupported, ExecutionFailed, OtherFailure };

inline constexpr int64_t cudnn9 = 90000;
/// Whose functions and attributes the API table has.
inline constexpr int64_t newestKnownCudnn = 92900;
inline constexpr int32_t misalignedPointerStatus = 2003;

constexpr std::string_view libraryName(Api api) { return api == Api::Cudnn ? "cuDNN" : "cuBLAS"; }
Outcome outcomeOf(Api api, int64_t version, int32_t status);
std::string statusName(Api api, int64_t version, int32_t status);
/// What the library returns for a bad argument.
int32_t badParamStatus(Api api, int64_t version);
/// 91900 is "9.19.0" and 8907 is "8.9.7".
std::string versionName(int64_t version);
/// "13.0", for a version of CUDA.
std::string cudaName(int64_t version);

}  // namespace cudnncheck
