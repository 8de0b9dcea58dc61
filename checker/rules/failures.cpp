// Failures that no other rule explains.
#include "checker/rules/catalog.h"

namespace cudnncheck {
namespace {

constexpr Rule callFailed{
    "call-failed", Severity::Error, "cuDNN refused a call, and no other rule says why",
    "The finding lists the call's descriptors and settings, and the reason that cuDNN gave. Probes are left out: "
    "NOT_SUPPORTED from a size query, an algorithm search or a graph, and any status from cudnnBackendFinalize or "
    "cudnnBackendGetAttribute.",
    "cuDNN API reference: cudnnStatus_t, cudnnGetLastErrorString"};

constexpr Rule queryRefused{
    "query-refused", Severity::Note, "A query was answered with NOT_SUPPORTED",
    "Programs ask about algorithms and configurations in order to find one that works, so this is normal. It matters "
    "only if the program then stops, or uses that configuration all the same.",
    "cuDNN API reference: cudnnGetConvolutionForwardWorkspaceSize"};

void showSettings(const Call& call, Findings& out) {
  for (const Param& param : call.params()) {
    const bool isSetting = param.role == Role::Number || param.role == Role::Enum || param.role == Role::HostArray ||
                           (param.role == Role::Object && param.use != ObjectUse::Set && param.use != ObjectUse::Fill);
    if (call[param].used && (isSetting || (param.role == Role::DeviceData && call[param].bits == 0))) out.show(param);
  }
}

void reportFailure(const Call& call, Findings& out) {
  out.add(callFailed, "cuDNN returned {}.", call.statusName());
  showSettings(call, out);
  switch (call.outcome()) {
    case Outcome::BadParam:
      out.fix("compare these values with each other, and with the reference for the function.");
      break;
    case Outcome::NotSupported: out.fix("try another layout, data type, algorithm or mode."); break;
    case Outcome::ExecutionFailed:
      out.fix("check cudaDeviceSynchronize() just before this call: an earlier kernel may have faulted.");
      break;
    default: out.fix("check the driver, the free GPU memory, and that all cuDNN libraries are of one version.");
  }
}

void noteRefusal(const Call& call, Findings& out) {
  out.add(queryRefused, "cuDNN answered {}.", call.statusName());
  showSettings(call, out);
  out.fix("nothing, if the program goes on to try something else.");
}

}  // namespace

RuleSet failureRules() {
  return {{&callFailed, &queryRefused},
          {{Stage::LastResort, reportFailure},
           {Stage::Probed, noteRefusal, [](const Function& function) { return !function.isBackend(); }}}};
}

}  // namespace cudnncheck
