// Whether a convolution's input, filter, output and bias fit each other.
#include "checker/model/convolution.h"
#include "checker/rules/agreement.h"

namespace cudnncheck {
namespace {

constexpr Rule outputShape{
    "convolution-output-shape", Severity::Error, "A convolution's output does not have the size that its input gives",
    "Each spatial size must be exactly 1 + (input + 2 * padding - dilated filter) / stride, rounded down, where the "
    "dilated filter is (filter - 1) * dilation + 1. Padding is the same on both sides. In the backward functions the "
    "same holds between dx and dy.",
    "cuDNN API reference: cudnnGetConvolutionNdForwardOutputDim"};

constexpr Rule channels{
    "convolution-channels", Severity::Error, "The channels of a convolution do not add up",
    "A filter is [K, C / groups, ...] in every layout. The input has C channels, the output K, and both are "
    "multiples of the group count.",
    "cuDNN API reference: cudnnSetConvolutionGroupCount, cudnnConvolutionForward"};

constexpr Rule groupsIgnored{
    "group-count-ignored",
    Severity::Error,
    "A convolution runs with another group count than was set",
    "cuDNN takes the number of groups from the input's channels divided by the filter's, and does not compare it with "
    "the descriptor's. Where no group count was set and the filter implies one, this is a warning.",
    "cuDNN API reference: cudnnSetConvolutionGroupCount; tests/gpu/test_differential.py",
    Reaction::MayAccept};

constexpr Rule biasShape{"bias-shape", Severity::Error,
                         "A bias or its gradient is not described as one value for each channel",
                         "It is [1, K, 1, 1], in the rank of the output, where K is the output's channel count.",
                         "cuDNN API reference: cudnnConvolutionBackwardBias, cudnnConvolutionBiasActivationForward"};

constexpr Rule noUsableAlgorithm{
    "no-usable-algorithm",
    Severity::Warning,
    "An algorithm search succeeds, but every algorithm in its answer has failed",
    "The searches return SUCCESS even for descriptors that do not fit, and put the refusal into each entry's status. "
    "Where the shapes are right, the program may just be probing, and this is a note.",
    "cuDNN API reference: cudnnFindConvolutionForwardAlgorithm",
    Reaction::MayAccept};

struct Parts {
  const Tensor& x;
  const Tensor& w;
  const Convolution& convolution;
};

std::optional<Parts> partsOf(const Call& call) {
  const Tensor *x = call.tensor("xDesc"), *w = call.tensor("wDesc");
  const auto* convolution = call.get<Convolution>("convDesc");
  return x && w && convolution ? std::optional(Parts{*x, *w, *convolution}) : std::nullopt;
}

bool ranksDisagree(const Call& call, const Parts& parts, Findings& out) {
  Agreement agreement(call, out);
  if (agreement.ranksDiffer("wDesc", "xDesc") || agreement.ranksDiffer("yDesc", "xDesc")) return true;
  const size_t spatial = parts.convolution.padding.size();
  if (parts.x.rank() == spatial + 2) return agreement.rankOutside("xDesc", 4, 5);
  out.add(shapeMismatch, "convDesc is a {}-D convolution, which takes tensors of {} dimensions, but they have {}.",
          spatial, spatial + 2, parts.x.rank())
      .blame("convDesc")
      .blame("xDesc")
      .show("convDesc")
      .show("xDesc")
      .fix("give convDesc one entry for each dimension after N and C.");
  return true;
}

bool channelsDisagree(const Call& call, const Parts& parts, Findings& out) {
  const auto& [x, w, convolution] = parts;
  const Tensor* y = call.tensor("yDesc");
  const int64_t inputs = x.dims[1], filters = w.dims[0], groups = convolution.groups;
  const bool fitsSomeCount = y && inputs % w.dims[1] == 0 && filters % (inputs / w.dims[1]) == 0;
  if (!fitsSomeCount && inputs != times(w.dims[1], groups)) {
    out.add(channels, "{} has {}, but {} takes {}{}.", call.param("xDesc"), counted(inputs, "channel"),
            call.param("wDesc"), w.dims[1],
            groups == 1 ? "" : fmt::format(" in each of {} groups, {} in all", groups, times(w.dims[1], groups)))
        .blame("wDesc")
        .blame("xDesc")
        .odd("xDesc", 1)
        .odd("wDesc", 1);
    if (inputs % groups == 0)
      out.fix("make the filter's second dimension {}.", inputs / groups);
    else
      out.blame("convDesc").fix("use a group count that divides {}.", inputs);
    if (y && filters == inputs / groups && w.dims[1] == y->dims[1]) out.detail("Are the filter's K and C swapped?");
  } else if (!fitsSomeCount && filters % groups != 0) {
    out.add(channels, "{} cannot be split into {} groups.", counted(filters, "filter"), groups)
        .blame("wDesc")
        .blame("convDesc")
        .odd("wDesc", 0)
        .fix("make the filter's first dimension a multiple of {}.", groups);
  } else if (y && y->dims[1] != filters) {
    out.add(channels, "{} has {}, but {} holds {}.", call.param("yDesc"), counted(y->dims[1], "channel"),
            call.param("wDesc"), counted(filters, "filter"))
        .blame("yDesc")
        .blame("wDesc")
        .show("yDesc")
        .odd("yDesc", 1)
        .odd("wDesc", 0)
        .fix("give the output one channel for each filter.");
  } else {
    return false;
  }
  out.show("xDesc").show("wDesc").show("convDesc");
  return true;
}

/// The smallest value of one setting that gives the wanted output.
std::optional<int64_t> settingThatFits(Window window, int64_t Window::*setting, int64_t least, int64_t wanted) {
  constexpr int64_t largestWorthSuggesting = 64;
  for (window.*setting = least; window.*setting <= largestWorthSuggesting; ++(window.*setting))
    if (window.output() == wanted) return window.*setting;
  return std::nullopt;
}

std::string otherWayToFit(const Window& window, int64_t wanted) {
  if (const auto padding = settingThatFits(window, &Window::padding, 0, wanted);
      padding && *padding < window.dilatedSize())
    return fmt::format("padding {}", *padding);
  if (const auto stride = settingThatFits(window, &Window::stride, 1, wanted)) return fmt::format("stride {}", *stride);
  return {};
}

void reportOutputSize(const Call& call, const Parts& parts, size_t axis, Findings& out) {
  const Window window = convolutionWindow(parts.x, parts.w, parts.convolution, axis);
  const int64_t given = call.tensor("yDesc")->dims[axis];
  const std::string_view name = std::array{"depth", "height", "width"}.at(axis + 3 - parts.x.rank());
  const std::string other = otherWayToFit(window, given);
  out.add(outputShape, "In {}, padding {} gives {}, but {} has {}{}.", name, window.padding, window.output(),
          call.param("yDesc"), given, other.empty() ? "" : fmt::format("; {} would fit", other))
      .detail("1 + (input {} + 2 * padding {} - filter {}{}) / stride {} = {}", window.input, window.padding,
              window.dilatedSize(), window.dilation == 1 ? "" : " when dilated", window.stride, window.output())
      .blame("yDesc")
      .blame("convDesc")
      .odd("yDesc", *convolutionOutput(parts.x, parts.w, parts.convolution))
      .fix("describe the output as {}{}.", listed(*convolutionOutput(parts.x, parts.w, parts.convolution)),
           other.empty() ? "" : ", or use " + other);
}

bool sizesDisagree(const Call& call, const Parts& parts, Findings& out) {
  const Tensor* y = call.tensor("yDesc");
  const auto wanted = convolutionOutput(parts.x, parts.w, parts.convolution);
  if (!wanted) {
    size_t axis = 2;
    while (convolutionWindow(parts.x, parts.w, parts.convolution, axis).output() != 0) ++axis;
    const Window window = convolutionWindow(parts.x, parts.w, parts.convolution, axis);
    out.add(outputShape, "The filter spans {} in dimension {}, but the padded input only {}.", window.dilatedSize(),
            axis, window.paddedInput())
        .blame("wDesc")
        .blame("convDesc")
        .fix("pad by at least {}, or use a smaller filter.", (window.dilatedSize() - window.input + 1) / 2);
  } else if (!y || y->dims == *wanted) {
    return false;
  } else if (y->dims[0] != parts.x.dims[0]) {
    out.add(shapeMismatch, "{} has a batch of {}, but {} of {}.", call.param("yDesc"), y->dims[0], call.param("xDesc"),
            parts.x.dims[0])
        .blame("yDesc")
        .blame("xDesc")
        .odd("xDesc", 0)
        .odd("yDesc", 0)
        .fix("set both descriptors again when the batch size changes.");
  } else {
    reportOutputSize(
        call, parts,
        static_cast<size_t>(std::mismatch(wanted->begin(), wanted->end(), y->dims.begin()).first - wanted->begin()),
        out);
  }
  out.show("xDesc").show("wDesc").show("convDesc");
  if (y) out.show("yDesc");
  return true;
}

bool biasDisagrees(const Call& call, Name bias, Name output, Findings& out) {
  const Tensor* y = call.tensor(output);
  return y && Agreement(call, out).dimsAreNot(
                  bias, y->perChannel(),
                  fmt::format("{} {} has one bias for each channel", call.param(output), listed(y->dims)), biasShape);
}

bool countDisagrees(const Call& call, const Parts& parts, Findings& out) {
  const int64_t asked = call.has("nbDims") ? call.integer("nbDims") : call.has("h") ? 4 : 0;
  if (asked == 0 || asked == static_cast<int64_t>(parts.x.rank())) return false;
  out.add(shapeMismatch, "The call asks for {} dimensions, but the input has {}.", asked, parts.x.rank())
      .blame(call.has("nbDims") ? Name("nbDims") : Name("xDesc"))
      .show("xDesc")
      .fix("call cudnnGetConvolutionNdForwardOutputDim with nbDims {}.", parts.x.rank());
  return true;
}

bool checkShapes(const Call& call, Findings& out) {
  const auto parts = partsOf(call);
  return parts && (ranksDisagree(call, *parts, out) || countDisagrees(call, *parts, out) ||
                   channelsDisagree(call, *parts, out) || sizesDisagree(call, *parts, out) ||
                   Agreement(call, out).dimsDiffer("zDesc", "yDesc") || biasDisagrees(call, "biasDesc", "yDesc", out));
}

bool checkBiasGradient(const Call& call, Findings& out) {
  return biasDisagrees(call, "dbDesc", "dyDesc", out) || Agreement(call, out).rankOutside("dyDesc", 4, 5);
}

void checkSearchResults(const Call& call, Findings& out) {
  const std::vector<int64_t>& results = call["perfResults"].values;
  for (size_t status = AlgorithmStatus; status < results.size(); status += AlgorithmFields)
    if (results[status] == 0) return;
  if (checkShapes(call, out)) {
    out.relabel(noUsableAlgorithm).detail("So no algorithm in the answer can be used.");
  } else if (out.isNews(noUsableAlgorithm)) {
    out.add(noUsableAlgorithm, "No algorithm in the answer can be used.")
        .severity(Severity::Note)
        .blame("convDesc")
        .fix("try another type or layout, or allow more workspace.");
    for (const Name name : {Name("xDesc"), Name("wDesc"), Name("convDesc"), Name("yDesc")}) out.show(name);
  }
}

void checkGroupCount(const Call& call, Findings& out) {
  const auto parts = partsOf(call);
  if (!parts) return;
  const int64_t inputs = parts->x.dims[1], perGroup = parts->w.dims[1], groups = parts->convolution.groups;
  if (inputs == times(perGroup, groups) || inputs % perGroup != 0) return;
  out.add(groupsIgnored, "convDesc has {}, but cuDNN ran {}: the input has {} and each filter takes {}.",
          counted(groups, "group"), inputs / perGroup, counted(inputs, "channel"), perGroup)
      .blame("wDesc")
      .blame("convDesc")
      .cause(call["convDesc"].object->serial)
      .show("xDesc")
      .show("wDesc")
      .show("convDesc");
  out.odd("xDesc", 1).odd("wDesc", 1);
  if (groups == 1) out.severity(Severity::Warning);
  if (inputs % groups == 0)
    out.fix("make the filter's second dimension {}, or set the group count to {}.", inputs / groups, inputs / perGroup);
  else
    out.fix("set the group count to {}.", inputs / perGroup);
}

}  // namespace

RuleSet convolutionShapeRules() {
  return {
      {&outputShape, &channels, &groupsIgnored, &biasShape, &noUsableAlgorithm},
      {{Stage::Refused, firstOf<checkShapes>, [](const Function& f) { return f.has("convDesc") && f.has("wDesc"); }},
       {Stage::Refused, firstOf<checkBiasGradient>, [](const Function& f) { return f.has("dbDesc"); }},
       {Stage::Accepted, checkSearchResults,
        [](const Function& f) { return f.has("convDesc") && f.has("perfResults"); }},
       {Stage::Accepted, checkGroupCount, convolves}}};
}

}  // namespace cudnncheck
