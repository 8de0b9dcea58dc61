// Whether a convolution runs as it was when its algorithm was chosen.
#include "checker/history.h"
#include "checker/rules/catalog.h"

namespace cudnncheck {
namespace {

constexpr Rule chosenElsewhere{
    "algorithm-chosen-elsewhere", Severity::Error,
    "An algorithm is used with other descriptors or another math type than it was chosen for",
    "A search's answer holds for the descriptors that it was given, and each entry has a math type that must be set "
    "on the convolution descriptor. This is an error if cuDNN refuses the call. If it runs, it may only be slower, and "
    "this is a note. Only a search with the same filter shape, padding, stride and dilation is taken for the source.",
    "cuDNN API reference: cudnnConvolutionFwdAlgoPerf_t, cudnnFindConvolutionForwardAlgorithm"};

/// The math type that the search gave with the call's algorithm, unless it also gave the call's own.
std::optional<int64_t> otherMathType(const Call& call, const Call& search) {
  const auto* convolution = call.get<Convolution>(arg::convDesc);
  std::optional<int64_t> other;
  for (std::span entry(search[arg::perfResults].values); entry.size() >= AlgorithmFields;
       entry = entry.subspan(AlgorithmFields)) {
    if (entry[AlgorithmId] != call.integer(arg::algo) || entry[AlgorithmStatus] != 0) continue;
    if (!convolution || entry[AlgorithmMathType] == convolution->mathType) return std::nullopt;
    if (!other) other = entry[AlgorithmMathType];
  }
  return other;
}

void checkChoice(const Call& call, const OtherCalls& others, Findings& out) {
  const auto [search, same] = others.history.algorithmSearch(call, others.convolution);
  // Without an accepted change to go by, any other cause of a refusal is as likely.
  if (!search || (call.failed() && call.remedy && !call.remedy->isFound())) return;
  const auto math = same ? otherMathType(call, *search) : std::nullopt;
  if ((same && !math) || (!call.failed() && !out.isNews(chosenElsewhere))) return;
  const std::string algorithm = shortEnumName(call.param(arg::algo).enumType, call.integer(arg::algo));
  if (math) {
    out.add(chosenElsewhere, "{} at {} chose the algorithm {} together with {}, which convDesc does not have.",
            search->function->name, out.siteName(search->site), algorithm, enumName("cudnnMathType_t", *math))
        .blame(arg::convDesc)
        .show(arg::convDesc)
        .fix("pass the chosen entry's mathType to cudnnSetConvolutionMathType.");
  } else {
    out.add(chosenElsewhere, "{} at {} chose the algorithm {} for other descriptors:", search->function->name,
            out.siteName(search->site), algorithm)
        .fix("choose the algorithm again whenever a descriptor changes.");
    for (const std::string& change : differences(*search, call)) out.detail("  {}", change);
  }
  out.blame(arg::algo);
  if (!call.failed()) out.severity(Severity::Note);
}

}  // namespace

RuleSet algorithmRules() {
  return {{&chosenElsewhere}, {{Stage::Accepted, checkChoice, convolves}, {Stage::Suspected, checkChoice, convolves}}};
}

}  // namespace cudnncheck
