// What the results of a call hold, against a reference.
#include <cmath>

#include "checker/rules/catalog.h"
#include "checker/rules/verify/result_rules.h"

namespace cudnncheck {
namespace {

constexpr Rule wrongResult{"wrong-result",
                           Severity::Error,
                           "A result differs from the reference by more than rounding explains",
                           "Samples of each output are recomputed in double from the call's own inputs. A NaN counts "
                           "too if the reference is finite. The fault is "
                           "the library's or the GPU's, unless another stream "
                           "writes to the same memory during the call. Needs the option verify.",
                           "The formulas of the cuDNN and cuBLAS API references; docs/verify.md",
                           Reaction::CannotSee};

constexpr Rule resultOverflows{"result-overflows",
                               Severity::Warning,
                               "The true result does not fit its type",
                               "It becomes infinite, and soon a NaN. The inputs are finite, and the library has done "
                               "nothing wrong. For a gradient in a "
                               "program that uses half it is a note, since loss scaling "
                               "overflows on purpose. Needs the option verify.",
                               "IEEE 754; NVIDIA's guide Train With Mixed Precision",
                               Reaction::CannotSee};

constexpr Rule nonFiniteInput{"non-finite-input",
                              Severity::Warning,
                              "A NaN or an infinity arrives in an input",
                              "It was made outside cuDNN and cuBLAS, or came with the data. Only the first call that "
                              "passes it on is reported. Minus infinity in a mask "
                              "draws nothing. Needs the option verify.",
                              "IEEE 754",
                              Reaction::CannotSee};

constexpr Rule invalidInputData{
    "invalid-input-data",
    Severity::Error,
    "An input holds values that the operation is not defined for",
    "That is a negative variance, attention statistics that no forward pass on these queries and keys can have given, "
    "or CTC labels that cannot be aligned. The last is a warning, since a program may mean to ignore such sequences. "
    "The result is usually a NaN or an infinity. "
    "Needs the option verify.",
    "cuDNN API reference: cudnnBatchNormalizationForwardInference; cudnn-frontend's documentation of attention",
    Reaction::CannotSee};

Finding start(const Observation& seen, const Rule& rule, const ObservedTensor& blamed, std::string message,
              std::string fix) {
  Finding finding{std::string(rule.id), rule.severity, seen.function, {blamed.name}, std::move(message), {},
                  std::move(fix)};
  finding.operation = seen.operation;
  finding.site = seen.site;
  finding.path = seen.path;
  return finding;
}

std::string numberText(double number) {
  if (std::isnan(number)) return "NaN";
  return std::isinf(number) ? number > 0 ? "infinity" : "minus infinity" : fmt::format("{:.6g}", number);
}

std::string nameOf(const ObservedTensor& tensor) {
  return tensor.label == tensor.name ? tensor.name : fmt::format("{} ({})", tensor.label, tensor.name);
}

std::string elementText(const ObservedTensor& tensor, std::span<const int64_t> index, double value) {
  return fmt::format("Element {} of {} is {}", listed(index), nameOf(tensor), numberText(value));
}

std::string badCountText(const ObservedTensor& tensor) {
  return fmt::format("{} of the {} of {} {} NaN or infinite.", tensor.bad,
                     counted(Dims(tensor.dims).product(), "element"), tensor.label, tensor.bad == 1 ? "is" : "are");
}

std::string whereWrong(const ObservedTensor& tensor) {
  std::vector<std::string> ranges;
  for (size_t axis = 0; axis < std::min(tensor.lowestWrong.size(), tensor.highestWrong.size()); ++axis) {
    const int64_t lowest = tensor.lowestWrong[axis], highest = tensor.highestWrong[axis];
    ranges.push_back(lowest == highest ? std::to_string(lowest) : fmt::format("{} to {}", lowest, highest));
  }
  return fmt::format("{} of {} {} wrong, at [{}] of the {} {}.", tensor.wrong,
                     counted(static_cast<int64_t>(tensor.judged), "sample"), tensor.wrong == 1 ? "is" : "are",
                     fmt::join(ranges, ", "), typeName(tensor.type), listed(tensor.dims));
}

bool attends(const Observation& seen) { return seen.operation.find("attention") != std::string::npos; }

std::string withoutCudnn(const Observation& seen) {
  if (!seen.isOfPyTorch || !seen.function.starts_with("cudnn"))
    return "compute this in another way, or try a newer library.";
  return attends(seen) ? "call torch.backends.cuda.enable_cudnn_sdp(False), or try a newer cuDNN."
                       : "run this layer under torch.backends.cudnn.flags(enabled=False), or try a newer cuDNN.";
}

std::string wayAround(const Observation& seen) {
  constexpr std::pair<std::string_view, std::string_view> errataNames[] = {
      {"convolution", "ConvFwd"},
      {"backward-data convolution", "ConvBwdData"},
      {"backward-filter convolution", "ConvBwdFilter"}};
  for (const auto& [operation, inErrata] : errataNames)
    if (seen.operation == operation && seen.engine >= 0)
      return fmt::format(
          R"(avoid engine {0}. PyTorch skips it if CUDNN_ERRATA_JSON_FILE names a file with {{"version":1,"rules":[{{"operation":"{1}","engine":{0}}}]}}.)",
          seen.engine, inErrata);
  return seen.isOfPyTorch ? withoutCudnn(seen) : "use another algorithm or engine, or try a newer library.";
}

void addOtherEngines(const SecondRun& again, const Observation& seen, Finding& finding) {
  if (!again.wrongOthers.empty())
    finding.details.push_back(fmt::format("That element is also wrong with {}.", joinedWithAnd(again.wrongOthers)));
  if (!again.rightOther.empty()) {
    finding.details.push_back(fmt::format("It is right with {}.", again.rightOther));
    if (!seen.isOfPyTorch) finding.fix = fmt::format("use {}, or try a newer cuDNN.", again.rightOther);
  } else if (again.hasTriedOthers) {
    finding.details.emplace_back("No other engine or algorithm was found that gets it right.");
    finding.fix = withoutCudnn(seen);
  }
}

const ObservedTensor* largestInput(const Observation& seen) {
  const ObservedTensor* largest = nullptr;
  for (const ObservedTensor& tensor : seen.tensors)
    if (!tensor.isOutput && tensor.isScanned && (!largest || tensor.largest > largest->largest)) largest = &tensor;
  return largest;
}

}  // namespace

Finding reportWrongResult(const Observation& seen, const ObservedTensor& output) {
  const Recomputed worst = output.worst.value_or(Recomputed{});
  Finding finding = start(seen, wrongResult, output,
                          fmt::format("{}. The reference, in double from the same inputs, gives {}.",
                                      elementText(output, worst.index, worst.got), numberText(worst.expected)),
                          wayAround(seen));
  finding.cause = seen.configuration;
  finding.figure.spreads.push_back({nameOf(output), output.dims, output.lowestWrong, output.highestWrong});
  if (std::isfinite(worst.got))
    finding.details.push_back(fmt::format("Rounding explains a difference of at most {:.2g}.", worst.tolerance));
  finding.details.push_back(output.bad != 0 ? badCountText(output) : whereWrong(output));
  for (const ObservedTensor& other : seen.tensors)
    if (&other != &output && other.isOutput && other.wrong != 0)
      finding.details.push_back(fmt::format("In {}, {}", nameOf(other), whereWrong(other)));
  if (!seen.secondRun) return finding;
  const double again = seen.secondRun->value;
  if (worst.isLike(again)) {
    finding.details.push_back(
        fmt::format("A second run gave the same, so this is a defect of {}, and not of your program.", seen.library));
    addOtherEngines(*seen.secondRun, seen, finding);
    return finding;
  }
  finding.details.push_back(
      fmt::format("A second run gave {}, so this is a race or a fault of the hardware. It ran on {}.",
                  numberText(again), seen.gpu));
  finding.fix =
      "look for another stream that uses these buffers, with the option deep. If there is none, try another GPU.";
  return finding;
}

Finding reportOtherStatistics(const Observation& seen, const ObservedTensor& statistics) {
  const Recomputed worst = statistics.worst.value_or(Recomputed{});
  Finding finding =
      start(seen, invalidInputData, statistics,
            fmt::format("{}, but a forward pass on this Q and K gives at least {}.",
                        elementText(statistics, worst.index, worst.got), numberText(worst.expected)),
            "give the backward pass the very Q, K, mask and scale of the forward pass that made the statistics.");
  finding.details.push_back(whereWrong(statistics));
  return finding;
}

Finding reportUnalignedLabels(const Observation& seen, const ObservedTensor& lengths) {
  const Recomputed worst = lengths.worst.value_or(Recomputed{});
  Finding finding = start(
      seen, invalidInputData, lengths,
      fmt::format("{}, but the labels of that sequence need {} steps, so they cannot be aligned.",
                  elementText(lengths, worst.index, worst.got), numberText(worst.expected)),
      "leave such sequences out, or give them more steps. A label takes one, and two if it repeats the one before.");
  finding.severity = Severity::Warning;
  finding.details.emplace_back("Its true loss is infinite, but cuDNN gives 0, so nothing is learnt from it.");
  return finding;
}

Finding reportNegativeVariance(const Observation& seen, const ObservedTensor& variance) {
  return start(seen, invalidInputData, variance,
               fmt::format("{}, but a variance cannot be negative. The result has NaNs.",
                           elementText(variance, variance.firstBad, variance.badValue)),
               fmt::format("find what has written {}, such as a checkpoint or an average of weights.",
                           seen.isOfPyTorch ? "running_var" : variance.name));
}

Finding reportArrival(const Observation& seen, const ObservedTensor& input, Site scaledAt) {
  const bool isBackward = seen.direction == Direction::Backward;
  Finding finding = start(seen, nonFiniteInput, input,
                          fmt::format("{}. It arrived in this input{}, and was not made by this call.",
                                      elementText(input, input.firstBad, input.badValue),
                                      isBackward ? " of the gradient's computation" : ""),
                          isBackward ? "look at the loss, and at the gradients of what follows this layer. A square "
                                       "root or a logarithm at 0 is the usual cause."
                                     : "look at the data, the weights, and the operations since the last clean call.");
  finding.details.push_back(badCountText(input));
  if (scaledAt != 0) {
    finding.details.emplace_back(
        "A gradient has overflowed before this forward pass, so it seems to have reached the weights.");
    finding.related.push_back({"the gradient overflowed", scaledAt});
    finding.fix = "skip the optimizer's step when a gradient is not finite, as torch.amp.GradScaler's step does.";
  } else if (seen.lastClean != 0) {
    finding.related.push_back({"the last clean call", seen.lastClean});
  }
  return finding;
}

Finding reportNonFinite(const Observation& seen, const ObservedTensor& output, bool mayHaveArrived) {
  const Recomputed sample = output.atFirstBad.value_or(Recomputed{.tolerance = NAN});
  const std::string element = elementText(output, output.firstBad, output.badValue);
  const ObservedTensor* large = largestInput(seen);
  const std::string smaller =
      fmt::format("make {} smaller, or use {}.", large ? large->label : "the inputs",
                  output.type == DataType::Half ? "bfloat16 or float here" : "a type with a wider range");
  const bool hasValue = !std::isnan(sample.tolerance) && std::isfinite(sample.expected);
  Finding finding = start(seen, resultOverflows, output,
                          fmt::format("{}. Its true value is {}, and {} ends at {:g}.", element,
                                      numberText(sample.expected), typeName(output.type), limitOf(output.type)),
                          smaller);
  if (hasValue && std::fabs(sample.expected) < 0.99 * limitOf(output.type))
    finding.message = fmt::format("{}. The reference gives {}, but a step on the way to it overflows. {} ends at {:g}.",
                                  element, numberText(sample.expected), typeName(output.type), limitOf(output.type));
  if (!hasValue) {
    finding.rule = "first-non-finite";
    finding.message = fmt::format("{}{}.", element,
                                  mayHaveArrived ? ". An input could not be scanned, so it may have arrived there"
                                                 : ", though no input is NaN or infinite");
    finding.details.emplace_back(
        std::isnan(sample.tolerance)
            ? "No reference was computed for it, so the fault may also be the library's."
            : "The reference has no finite value either. A division by 0 or a row that is wholly masked does that.");
  }
  finding.details.push_back(badCountText(output));
  return finding;
}

Finding noteScaledGradient(const Observation& seen, const ObservedTensor& output) {
  Finding finding =
      start(seen, resultOverflows, output,
            fmt::format("{}. Loss scaling makes gradients in half overflow on purpose.",
                        elementText(output, output.firstBad, output.badValue)),
            "nothing, if the optimizer's step is skipped. It becomes a warning once it reaches a forward pass.");
  finding.severity = Severity::Note;
  return finding;
}

void addCircumstances(const Observation& seen, const std::function<std::string(Site)>& layerAt, Finding& finding) {
  std::vector<std::string> sizes;
  for (const ObservedTensor& tensor : seen.tensors)
    if (!tensor.isOutput && tensor.isScanned)
      sizes.push_back(fmt::format("{:.3g} in {}", tensor.largest, tensor.label));
  if (!sizes.empty())
    finding.details.push_back(fmt::format("The largest finite {} {}.",
                                          sizes.size() == 1 ? "magnitude is" : "magnitudes are", joinedWithAnd(sizes)));
  const std::string layer = layerAt(seen.path);
  finding.details.push_back(fmt::format("This was run {} of {}.", seen.run, layer.empty() ? "this call" : layer));
}

RuleSet resultRules() { return {{&wrongResult, &resultOverflows, &nonFiniteInput, &invalidInputData}, {}}; }

}  // namespace cudnncheck
