// Whether the installation may be to blame for a call.
#pragma once

#include <functional>
#include <memory>
#include <set>

#include "checker/installation.h"
#include "checker/model/call.h"

namespace cudnncheck {

/// One cuDNN's parts, as they are loaded, or else as the loader would find them.
class InstalledParts {
 public:
  explicit InstalledParts(const std::string& path);

  /// Whether any is missing or out of line. That is no mistake until a call needs it.
  [[nodiscard]] bool areSuspect() const { return areSuspect_; }
  /// Whether cudnnGetVersion can be called without aborting the program.
  [[nodiscard]] bool canBeAsked() const { return found_.parts.empty() || found_.parts.front().isUsable(); }
  /// Whether the process has since loaded another copy of one than was expected.
  [[nodiscard]] bool areOutdated() const;
  [[nodiscard]] const Installation& found() const { return found_; }
  /// Null if they are sound.
  [[nodiscard]] std::shared_ptr<const Installation> factsBefore(const Function& function) const;
  /// Null if the status does not point to the installation.
  [[nodiscard]] std::shared_ptr<const Installation> factsAfterFailure(
      const Call& call, const std::function<int64_t()>& askCudaVersion) const;

 private:
  Installation found_;
  bool areSuspect_ = false;
  std::vector<std::set<std::string>> functions_;  // by part; read only if they are suspect
};

/// For the child of a fork.
void noteFork();
/// That is a fault of the installation, also in a call that may fail.
bool failedToLoadPart(const Call& call);

}  // namespace cudnncheck
