// Statistics that are taken over one value, in the classic API and in graphs.
#include "checker/rules/graph/graph_findings.h"

namespace cudnncheck {
namespace {

constexpr Rule varianceOfOneValue{
    "variance-of-one-value",
    Severity::Warning,
    "A normalization takes a variance from one value",
    "The running variance is the unbiased one, which divides by the number of values less one. With one value for each "
    "channel it becomes NaN, and inference then gives NaN too. With no running variance this is a note: the output is "
    "then only the bias, whatever the input. A last batch of one sample is the usual cause.",
    "cuDNN API reference: cudnnBatchNormalizationForwardTraining; tests/gpu/test_silent_effects.py",
    Reaction::MayAccept};

/// Returns whether it has reported.
bool reportIfSingle(const Tensor& x, const Tensor& statistics, bool keepsVariance, Findings& out) {
  if (x.dims != statistics.dims || (!keepsVariance && !out.isNews(varianceOfOneValue))) return false;
  out.add(varianceOfOneValue, "The input is {}, so each mean and variance is taken from one value. {}", listed(x.dims),
          keepsVariance ? "The running variance divides by 0, and becomes NaN." : "The output is only the bias.")
      .severity(keepsVariance ? Severity::Warning : Severity::Note)
      .fix("train on batches of two or more, by dropping a last batch of one, or use the inference form for it.");
  return true;
}

void checkValuesPerChannel(const Settings& call, Findings& out) {
  const Tensor *x = call.tensor(arg::xDesc), *parameters = call.tensor(arg::paramDesc);
  const bool keepsVariance = call[arg::resultRunningVariance].bits != 0;
  if (!x || !parameters || !reportIfSingle(*x, *parameters, keepsVariance, out)) return;
  out.blame(arg::xDesc).show(arg::xDesc).show(arg::mode);
  if (keepsVariance) out.blame(arg::resultRunningVariance);
}

void checkNormalizationsIn(const Settings& call, Findings& out) {
  if (!call.graph || call.isWarmUp()) return;
  for (const Operation& operation : call.graph->operations) {
    const GraphTensor *x = call.graph->tensor(operation, "XDESC"),
                      *variance = call.graph->tensor(operation, "OUTPUT_RUNNING_VAR_DESC");
    if (x && variance && !operation.port("PEER_STAT_DESCS") && reportIfSingle(x->layout, variance->layout, true, out))
      out.blameNamed(uidName(x->uid)).blameNamed(uidName(variance->uid)).line(tensorLine(*x));
  }
}

}  // namespace

RuleSet singleValueRules() {
  return {
      {&varianceOfOneValue},
      {{Stage::Accepted, checkValuesPerChannel, [](const Function& f) { return f.has(arg::resultRunningVariance); }},
       {Stage::Accepted, checkNormalizationsIn, isStep<Step::Run>}}};
}

}  // namespace cudnncheck
