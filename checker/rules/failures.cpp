// Failures that no other rule explains, and what the search for a fix adds to those that one does.
#include "checker/rules/failures.h"

#include "checker/rules/graph/graph_findings.h"

namespace cudnncheck {

constexpr Rule unsupportedConfiguration{
    "unsupported-configuration", Severity::Error, "cuDNN refuses this configuration, and accepts one close to it",
    "No limit that cudnncheck knows explains the refusal, but a dry run has found a change that the installed cuDNN "
    "accepts on this GPU. What is supported differs between versions and GPUs.",
    "The installed cuDNN"};

constexpr Rule callFailed{
    "call-failed", Severity::Error, "A call failed, and no other rule says why",
    "The finding lists the call's descriptors and settings, and the reason that cuDNN gave. Probes are left out: "
    "NOT_SUPPORTED from a size query, an algorithm search, the graph API or cuBLAS, any status in the search for a "
    "plan, and the first run of a plan that a library has built, if the program then gets its work done.",
    "cuDNN API reference: cudnnStatus_t, cudnnGetLastErrorString"};

namespace {

constexpr Rule queryRefused{
    "query-refused", Severity::Note, "A query was answered with NOT_SUPPORTED",
    "Programs ask about algorithms and configurations in order to find one that works, so this is normal. It matters "
    "only if the program then stops, or uses that configuration all the same. The same goes for cuBLAS's products, "
    "whose algorithms can only be tried. If the program fails and there is no error, the last of these notes is "
    "printed. A fix is searched for only when all notes are.",
    "cuDNN API reference: cudnnGetConvolutionForwardWorkspaceSize"};

constexpr Rule contextBroken{
    "context-broken", Severity::Error, "A call failed because an earlier kernel had faulted",
    "A fault ruins the CUDA context, and shows only in a later call, which is innocent. With the option deep, "
    "kernel-fault names the kernel instead.",
    "CUDA runtime API: cudaErrorIllegalAddress"};

void showSettings(const Call& call, Findings& out) {
  for (const Param& param : call.params()) {
    const bool isSetting = param.role == Role::Number || param.role == Role::Enum || param.role == Role::HostArray ||
                           (param.role == Role::Object && param.use != ObjectUse::Set && param.use != ObjectUse::Fill);
    if (call[param].used && (isSetting || (param.role == Role::DeviceData && call[param].bits == 0))) out.show(param);
  }
  if (call.graph) showGraph(*call.graph, out);
  if (const Backend* target = targetOf(call); target && !call.graph && call.function->step == Step::Finalize)
    for (const Setting& setting : withAddresses(*call[arg::descriptor].object).settings) out.line(describe(setting));
}

void addFruitlessSearch(Finding& finding, const Remedy& remedy, bool isGuess) {
  if (remedy.tried == 0 && !remedy.complete) finding.details.emplace_back("The search for a fix ran out of time.");
  if (remedy.tried == 0) return;
  finding.details.push_back(
      fmt::format("cuDNN accepted none of {} {}{}.", counted(remedy.tried, "configuration"),
                  remedy.kinds.empty() ? "near this one" : "that differ in " + joinedWithAnd(remedy.kinds),
                  remedy.complete ? "" : ", and then time ran out"));
  if (!remedy.complete) return;
  finding.fix = isGuess
                    ? "none was found. Compare these values with cuDNN's reference, or try another version of cuDNN."
                    : finding.fix + " That may not be all, since cuDNN accepted no small change to the call.";
}

}  // namespace

void reportFailure(const Call& call, Findings& out) {
  if (!call.earlierFault.empty()) {
    out.add(contextBroken,
            "This call is not to blame: an earlier kernel has faulted with {}, and ruined the CUDA context.",
            call.earlierFault)
        .cause(1)
        .fix("run with --deep, which names the kernel.");
    return;
  }
  if (call.remedy && call.remedy->isFound()) {
    out.add(unsupportedConfiguration, "cuDNN returned {} for this configuration.", call.statusName());
    if (call.graph) blameEdited(*call.graph, *call.remedy, out);
    for (const Edit& edit : call.remedy->edits)
      if (const Param* param = call.function->find(Name::of(edit.argument));
          param && !param->query && param->role != Role::DeviceData)
        out.blame(*param);
    return showSettings(call, out);
  }
  out.add(callFailed, "{} returned {}.", call.library(), call.statusName());
  showSettings(call, out);
  switch (call.outcome()) {
    case Outcome::BadParam:
      out.fix("compare these values with each other, and with the reference for the function.");
      break;
    case Outcome::NotSupported: out.fix("try another layout, data type, algorithm or mode."); break;
    case Outcome::ExecutionFailed:
      out.fix(
          "check cudaDeviceSynchronize() just before this call: an earlier kernel may have faulted, which the option "
          "deep would name.");
      break;
    default:
      out.fix("check the driver, the free GPU memory, and that all {} libraries are of one version.", call.library());
  }
}

bool isCatchAll(const Finding& finding) { return finding.rule == callFailed.id; }

bool isRefusedQuery(const Finding& finding) {
  return !finding.isSuppressed() && (finding.rule == queryRefused.id || finding.rule == noPlanFound.id);
}

bool fitsRemedy(const Finding& finding, const Remedy* remedy) {
  return !remedy || !remedy->isFound() ||
         std::any_of(remedy->edits.begin(), remedy->edits.end(), [&](const Edit& edit) {
           return std::find(finding.arguments.begin(), finding.arguments.end(), edit.argument) !=
                  finding.arguments.end();
         });
}

void blameEdited(const Graph& graph, const Remedy& remedy, Findings& out) {
  constexpr size_t mostBlamed = 3;
  for (const GraphTensor& tensor : graph.tensors)
    if (const std::string name = uidName(tensor.uid);
        !tensor.isVirtual && out.all().back().arguments.size() < mostBlamed && !out.hasBlamed(name) &&
        std::ranges::count(remedy.edits, name, &Edit::argument) != 0)
      out.blameNamed(name);
}

void addRemedy(Finding& finding, const Remedy& remedy, bool isGuess) {
  if (!remedy.limit.empty()) finding.details.insert(finding.details.begin(), remedy.limit);
  if (!remedy.isFound()) return addFruitlessSearch(finding, remedy, isGuess);
  finding.fix = remedy.changes.size() == 1 ? remedy.changes.front()
                                           : fmt::format("{}: {} are needed", fmt::join(remedy.changes, ", and "),
                                                         remedy.changes.size() == 2 ? "both" : "all");
  if (!remedy.needs.empty()) finding.fix += ", with " + joinedWithAnd(remedy.needs);
  finding.fix += fmt::format(". Confirmed by {} on {}.", remedy.library, remedy.gpu);
  finding.confirmed = remedy;
}

void markAsProbe(Finding& finding) {
  if (finding.rule == callFailed.id) finding.fix = "nothing, if the program goes on to try something else.";
  finding.rule = queryRefused.id;
  finding.severity = queryRefused.severity;
}

RuleSet failureRules() { return {{&unsupportedConfiguration, &callFailed, &contextBroken, &queryRefused}, {}}; }

}  // namespace cudnncheck
