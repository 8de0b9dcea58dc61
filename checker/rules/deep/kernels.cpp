// The program's own kernels.
#include <set>

#include "checker/rules/deep/deep_rules.h"

namespace cudnncheck {
namespace {

constexpr Rule kernelPointer{
    "kernel-pointer",
    Severity::Error,
    "A kernel is launched with a pointer to host memory or to freed memory",
    "Parameters are counted from 0. Only those that the kernel's C++ name declares as pointers are looked at, not the "
    "members of a structure. Needs the option deep.",
    "CUDA programming guide: Device Memory",
    Reaction::CannotSee};

constexpr Rule kernelFault{"kernel-fault",
                           Severity::Error,
                           "A kernel has faulted, and ruined the CUDA context",
                           "Every later call fails, so cuDNN often gets the blame. The finding names the last kernel "
                           "that had not been seen to "
                           "finish, and lists the others. Needs the option deep.",
                           "CUDA runtime API: cudaErrorIllegalAddress",
                           Reaction::CannotSee};

}  // namespace

std::vector<Finding> checkLaunch(const Event& launch, const DeviceState& state) {
  std::vector<Finding> findings;
  for (const KernelPointer& pointer : launch.pointers) {
    const Allocation *within = state.allocations.find(pointer.address),
                     *before = state.allocations.find(pointer.address - 1);
    const bool isFreed =
        within && within->freedAt && !(before && !before->freedAt);  // else it marks the end of that one
    if (!isFreed && !pointer.isOutOfReach) continue;
    Finding& finding = findings.emplace_back(
        findingAt(launch.site, kernelPointer, launch.name,
                  fmt::format("Parameter {} points to {} memory ({:#x}).", pointer.position, isFreed ? "freed" : "host",
                              pointer.address),
                  isFreed ? "free the buffer only after the last launch that uses it."
                          : "allocate it with cudaMalloc, copy the values there with cudaMemcpy, and pass that copy."));
    finding.arguments = {std::to_string(pointer.position)};
    if (isFreed) finding.related = {{"allocated", within->allocatedAt}, {"freed", within->freedAt.value_or(0)}};
  }
  return findings;
}

Finding reportFault(const Event& fault, const DeviceState& state, const SiteNamer& nameSite) {
  constexpr size_t mostSuspects = 8;
  const PendingKernel& last = state.pendingKernels.back();
  Finding finding =
      findingAt(last.site, kernelFault, last.name, fmt::format("This kernel has faulted with {}.", fault.name),
                "check its indices and pointers; compute-sanitizer gives the line.");
  std::set<std::pair<std::string, Site>> listed{{last.name, last.site}};
  for (auto kernel = state.pendingKernels.rbegin();
       kernel != state.pendingKernels.rend() && listed.size() < mostSuspects; ++kernel)
    if (listed.emplace(kernel->name, kernel->site).second)
      finding.details.push_back(
          fmt::format("It may also have been {}, launched at {}.", kernel->name, nameSite(kernel->site)));
  if (listed.size() > 1) {
    finding.message = fmt::format("This kernel, or one shortly before it, has faulted with {}.", fault.name);
    finding.fix = "run again with CUDA_LAUNCH_BLOCKING=1 to learn which, and check its indices and pointers.";
  }
  return finding;
}

RuleSet kernelRules() { return {{&kernelPointer, &kernelFault}, {}}; }

}  // namespace cudnncheck
