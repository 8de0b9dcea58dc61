#include "checker/api/status.h"

#include <fmt/format.h>

#include "checker/api/enums.h"

namespace cudnncheck {
namespace {

/// Each status by its name, or by its category where there are categories.
struct Numbering {
  std::string_view enumType;
  int32_t badParam, notSupported, archMismatch, executionFailed;
  int32_t categorySize = 1;
};

Numbering numberingOf(Api api, int64_t version) {
  if (api == Api::Cublas) return {"cublasStatus_t", 7, 15, 8, 13};
  if (version > 0 && version < cudnn9) return {"cudnnStatus_t of cuDNN 8", 3, 9, 6, 8};
  return {"cudnnStatus_t", 2000, 3000, 3000, 5000, 1000};
}

}  // namespace

Outcome outcomeOf(Api api, int64_t version, int32_t status) {
  if (status == 0) return Outcome::Success;
  const Numbering numbers = numberingOf(api, version);
  const int32_t category = status - status % numbers.categorySize;
  if (category == numbers.badParam) return Outcome::BadParam;
  if (category == numbers.notSupported || category == numbers.archMismatch) return Outcome::NotSupported;
  return category == numbers.executionFailed ? Outcome::ExecutionFailed : Outcome::OtherFailure;
}

std::string statusName(Api api, int64_t version, int32_t status) {
  return enumName(numberingOf(api, version).enumType, status);
}

int32_t badParamStatus(Api api, int64_t version) { return numberingOf(api, version).badParam; }

std::string versionName(int64_t version) {
  const int64_t majorUnit = version >= cudnn9 ? 10000 : 1000;
  return fmt::format("{}.{}.{}", version / majorUnit, version % majorUnit / 100, version % 100);
}

std::string cudaName(int64_t version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

}  // namespace cudnncheck
