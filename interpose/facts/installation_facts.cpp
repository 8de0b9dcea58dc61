#include "interpose/facts/installation_facts.h"

#include "checker/model/updates.h"
#include "installation/inspect.h"
#include "installation/loader_path.h"

namespace cudnncheck {
namespace {

constinit bool isForked = false;

bool isOutOfLine(const Component& part, int64_t version) {
  return part.version != 0 && version != 0 && part.version != version;
}

}  // namespace

void noteFork() { isForked = true; }

bool failedToLoadPart(const Call& call) { return call.statusName().ends_with("SUBLIBRARY_LOADING_FAILED"); }

InstalledParts::InstalledParts(const std::string& path) : found_(inspectCudnn(path, false)) {
  if (found_.parts.empty() || !found_.parts.front().name.ends_with(".9")) return;
  for (size_t index = 0; index < found_.parts.size(); ++index) {
    const Component& part = found_.parts[index];
    areSuspect_ |= isOutOfLine(part, found_.version) || (index < partsWithFunctions && !part.isUsable());
  }
  for (size_t index = 0; areSuspect_ && index < partsWithFunctions; ++index)
    functions_.push_back(functionsOf(found_.parts[index]));
}

bool InstalledParts::areOutdated() const {
  return std::ranges::any_of(found_.parts, [](const Component& part) {
    std::error_code absent;
    const std::string loaded = loadedAs(part.name);
    return !loaded.empty() && loaded != part.path && !std::filesystem::equivalent(loaded, part.path, absent);
  });
}

std::shared_ptr<const Installation> InstalledParts::factsBefore(const Function& function) const {
  if (!areSuspect_) return nullptr;
  const auto hasIt = [&](const std::set<std::string>& names) { return names.contains(std::string(function.name)); };
  const auto owner =
      static_cast<size_t>(std::find_if(functions_.begin(), functions_.end(), hasIt) - functions_.begin());
  auto facts = std::make_shared<Installation>(found_);
  bool isToBlame = false;
  for (size_t index = 0; index < facts->parts.size(); ++index) {
    Component& part = facts->parts[index];
    const bool isOdd = isOutOfLine(part, found_.version);
    if (index >= partsWithFunctions)
      part.isNeeded = isOdd && function.launchesWork() && !loadedAs(part.name).empty();
    else if (owner == partsWithFunctions)
      part.isNeeded = !part.isUsable();
    else
      part.isNeeded = index == owner || index < std::min<size_t>(owner, 2);  // each links the graph and ops libraries
    isToBlame |= part.isNeeded && (isOdd || !part.isUsable());
  }
  return isToBlame ? facts : nullptr;
}

std::shared_ptr<const Installation> InstalledParts::factsAfterFailure(
    const Call& call, const std::function<int64_t()>& askCudaVersion) const {
  const std::string status = call.statusName();
  const auto says = [&](std::string_view word) { return status.find(word) != std::string::npos; };
  const bool creates = call.function->createsHandle;
  // Engines of another version do not load, and cuDNN then only finds that nothing supports the call.
  const auto isOddEngine = [&](const Component& part) {
    return &part >= found_.parts.data() + partsWithFunctions && isOutOfLine(part, found_.version);
  };
  const bool lacksEngines = call.function->handle && call.outcome() != Outcome::BadParam &&
                            std::any_of(found_.parts.begin(), found_.parts.end(), isOddEngine);
  if (!creates && !lacksEngines && !says("SUBLIBRARY") && !says("PREREQUISITE") && !says("ARCH_MISMATCH"))
    return nullptr;
  if (creates && call.outcome() == Outcome::BadParam) return nullptr;
  auto facts = std::make_shared<Installation>(says("SUBLIBRARY") ? inspectCudnn(found_.path, true) : found_);
  facts->version = call.version;
  facts->cudaVersion = askCudaVersion();
  for (Component& part : facts->parts)
    part.isNeeded =
        part.isUsable() ? lacksEngines || says("SUBLIBRARY") : says("SUBLIBRARY") && !says("VERSION_MISMATCH");
  if (says("PREREQUISITE")) findHelpers(*facts);
  for (Component& helper : facts->helpers) helper.isNeeded = true;
  if (creates || says("ARCH_MISMATCH")) {
    facts->driver = inspectDriver(creates);
    facts->driver->isForked = isForked;
  }
  return facts;
}

}  // namespace cudnncheck
