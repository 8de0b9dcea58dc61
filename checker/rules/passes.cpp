// Whether a backward call belongs to the forward pass whose results it is given.
#include "checker/history.h"
#include "checker/rules/catalog.h"

namespace cudnncheck {
namespace {

constexpr Rule backwardDiffers{
    "backward-differs-from-forward",
    Severity::Error,
    "A backward call has other settings or shapes than its forward pass",
    "The two are matched by what one left for the other: the saved mean, the reserve space, or the output. cuDNN "
    "keeps nothing between them, and computes the gradient of whatever the backward call describes. This is a warning "
    "for epsilon, where just one pass is fused, and where only the tensors' addresses link the two.",
    "cuDNN API reference: cudnnBatchNormalizationBackwardEx, cudnnRNNBackwardData_v8, cudnnDropoutBackward",
    Reaction::MayAccept};

constexpr Rule statisticsSwapped{"saved-statistics-swapped",
                                 Severity::Error,
                                 "The saved mean and inverse variance have changed places",
                                 "They have one type and one size, so cuDNN computes a gradient from them either way.",
                                 "cuDNN API reference: cudnnBatchNormalizationBackward",
                                 Reaction::CannotSee};

constexpr Rule afterInference{"backward-after-inference",
                              Severity::Error,
                              "A backward call follows a forward pass in inference mode",
                              "Inference keeps nothing for a backward pass. An RNN's reserve space stays unwritten, "
                              "and a normalization's running "
                              "variance is not the inverse standard deviation that its backward call takes.",
                              "cuDNN API reference: cudnnRNNForward, cudnnBatchNormalizationBackward",
                              Reaction::CannotSee};

constexpr Rule outOfOrder{
    "backward-out-of-order",
    Severity::Error,
    "The weight gradient is computed before the data gradient",
    "For RNNs and attention, BackwardData leaves in the reserve space what BackwardWeights reads. So it has to run "
    "first, even where the data gradient is not wanted.",
    "cuDNN API reference: cudnnRNNBackwardWeights_v8, cudnnMultiHeadAttnBackwardWeights",
    Reaction::CannotSee};

constexpr Rule backwardTwice{
    "backward-twice",
    Severity::Warning,
    "A second backward pass is given a reserve space that the first has used up",
    "An RNN's BackwardData overwrites what the forward pass left in the reserve space, so a second one computes other, "
    "wrong gradients, unless the cell is a ReLU. A program may have put a saved copy back in between, which only the "
    "option deep can see.",
    "cuDNN API reference: cudnnRNNBackwardData_v8; tests/gpu/test_silent_effects.py",
    Reaction::CannotSee};

Findings& pointAt(const Function& forward, Site site, Findings& out) {
  return out.detail("The forward pass is {} at {}.", forward.name, out.siteName(site));
}

[[gnu::cold]] void reportDifference(const Call& call, const NormPass& forward, Name argument, const std::string& now,
                                    const std::string& then, Findings& out) {
  out.add(backwardDiffers, "{} is {}, but the forward pass had {}.", call.param(argument), now, then)
      .blame(argument)
      .fix("pass the forward pass's {}.", argument == arg::xDesc ? "own input and its descriptor" : argument.text());
  pointAt(*forward.function, forward.site, out);
}

void compareNormalization(const Call& call, const NormPass& forward, Findings& out) {
  const auto named = [&](Name name, int64_t value) { return enumName(call.param(name).enumType, value); };
  const FusedOps ops = call.has(arg::ops) ? call.choice<FusedOps>(arg::ops) : FusedOps::None;
  const Tensor* x = call.tensor(arg::xDesc);
  // Both spatial modes save the same statistics.
  if ((call.integer(arg::mode) == 0) != (forward.mode == 0))
    reportDifference(call, forward, arg::mode, named(arg::mode, call.integer(arg::mode)),
                     named(arg::mode, forward.mode), out);
  if (ops != forward.ops && call.has(arg::ops)) {
    reportDifference(call, forward, arg::ops, named(arg::ops, call.integer(arg::ops)),
                     named(arg::ops, static_cast<int64_t>(forward.ops)), out);
    // One pass may do the activation in a call of its own.
    if (ops == FusedOps::None || forward.ops == FusedOps::None) out.severity(Severity::Warning);
  }
  if (x && (x->dims[1] != forward.dims[1] || x->dims.product() != forward.dims.product() || x->type != forward.type))
    reportDifference(call, forward, arg::xDesc, fmt::format("{} {}", typeName(x->type), listed(x->dims)),
                     fmt::format("{} {}", typeName(forward.type), listed(forward.dims)), out);
  if (static_cast<float>(call.real(arg::epsilon)) != static_cast<float>(forward.epsilon)) {
    reportDifference(call, forward, arg::epsilon, fmt::to_string(call.real(arg::epsilon)),
                     fmt::to_string(forward.epsilon), out);
    out.severity(Severity::Warning);
  }
}

void checkNormalization(const Call& call, const OtherCalls& others, Findings& out) {
  const Argument &mean = call[arg::savedMean], &variance = call[arg::savedInvVariance];
  const auto passThatSaved = [&](const Argument& first, const Argument& second) {
    const auto pass = others.history.normPass(first);
    return pass && pass->variance == second.bits && pass->scale == call[arg::scale].bits ? pass : std::nullopt;
  };
  if (mean.bits == 0 || mean.bits == variance.bits) return;
  if (const auto forward = passThatSaved(mean, variance)) {
    if (forward->function->pass != Pass::Inference) return compareNormalization(call, *forward, out);
    out.add(afterInference,
            "savedMean and savedInvVariance are the running statistics that an inference pass was given.")
        .blame(arg::savedInvVariance)
        .blame(arg::savedMean)
        .fix("run the training form forward, and pass what it saves.");
    pointAt(*forward->function, forward->site, out);
  } else if (const auto swapped = passThatSaved(variance, mean)) {
    out.add(statisticsSwapped, "savedMean is the forward pass's inverse variance, and savedInvVariance its mean.")
        .blame(arg::savedMean)
        .blame(arg::savedInvVariance)
        .fix("swap the two.");
    pointAt(*swapped->function, swapped->site, out);
  }
}

/// A buffer that a framework has reused leaves a stale trail, so the two calls must share their other buffers too.
bool continues(const Call& call, const PastCall& forward, std::initializer_list<Name> shared) {
  return forward && forward->params()[1].name == call.params()[1].name &&
         std::all_of(shared.begin(), shared.end(), [&](Name name) {
           return !call.has(name) || (forward->has(name) && (*forward)[name].bits == call[name].bits);
         });
}

/// An RNN may go back with another algorithm than it went forward with, and PyTorch's do.
std::string whatMatters(const Call& call, Name name) {
  const auto* rnn = call.get<Rnn>(name);
  return rnn ? describeNetwork(*rnn) : describeSetting(call, call.param(name));
}

bool differsIn(const Call& call, const Call& forward, std::initializer_list<Name> names, Findings& out) {
  for (const Name name : names) {
    if (!call.has(name) || !forward.has(name)) continue;
    const std::string now = whatMatters(call, name), then = whatMatters(forward, name);
    if (now == then) continue;
    out.add(backwardDiffers, "{} is not as it was in the forward pass.", call.param(name))
        .blame(name)
        .detail("Forward: {}", then)
        .detail("Backward: {}", now)
        .fix("give both passes the same {}.", call.param(name));
    pointAt(*forward.function, forward.site, out);
    return true;
  }
  return false;
}

void checkFirstUse(const Call& call, const Trail& trail, Findings& out) {
  const Scan now = call[arg::reserveSpace].before(), saved = (*trail.forward)[arg::reserveSpace].after();
  const auto* rnn = call.get<Rnn>(arg::rnnDesc);
  if (!rnn || rnn->cell == RnnCell::Relu || call.function->pass != Pass::Backward || !trail.backwardData ||
      trail.backwardData->failed() || (now.isKnown && saved.isKnown && now.checksum == saved.checksum))
    return;
  out.add(backwardTwice,
          "{} at {} has already used reserveSpace, and has overwritten what the forward pass left there.",
          trail.backwardData->function->name, out.siteName(trail.backwardData->site))
      .blame(arg::reserveSpace)
      .fix("run the forward pass again, or give the first backward pass a copy of reserveSpace.");
  pointAt(*trail.forward->function, trail.forward->site, out);
}

void checkOrder(const Call& call, const Trail& trail, Findings& out) {
  checkFirstUse(call, trail, out);
  if (call.function->pass != Pass::BackwardWeights || trail.backwardData) return;
  out.add(outOfOrder, "No BackwardData call has run on reserveSpace since the forward pass.")
      .blame(arg::reserveSpace)
      .fix("call the BackwardData function first, with the same reserveSpace.");
  pointAt(*trail.forward->function, trail.forward->site, out);
}

void checkRnn(const Call& call, const OtherCalls& others, Findings& out) {
  const PastCall wroteY = others.history.trail(call[arg::y]).forward;
  const Trail trail = others.history.trail(call[arg::reserveSpace]);
  if (!continues(call, wroteY, {arg::x, arg::weightSpace})) return;
  if (wroteY == trail.forward) {
    if (!differsIn(call, *wroteY, {arg::rnnDesc, arg::xDesc}, out)) checkOrder(call, trail, out);
  } else if (isInference(*wroteY) && (!trail.forward || trail.backwardData) && call.function->pass == Pass::Backward) {
    out.add(afterInference, "y comes from a forward pass in inference mode, which wrote no reserveSpace.")
        .blame(arg::reserveSpace)
        .fix("run the forward pass in training mode, with this reserveSpace.");
    pointAt(*wroteY->function, wroteY->site, out);
  }
}

void checkAttentionPass(const Call& call, const OtherCalls& others, Findings& out) {
  const Trail trail = others.history.trail(call[arg::reserveSpace]);
  if (continues(call, trail.forward, {arg::queries, arg::keys, arg::weights}) &&
      !differsIn(call, *trail.forward, {arg::attnDesc, arg::qDesc, arg::kDesc, arg::loWinIdx, arg::hiWinIdx}, out))
    checkOrder(call, trail, out);
}

void checkDropout(const Call& call, const OtherCalls& others, Findings& out) {
  const PastCall forward = others.history.trail(call[arg::reserveSpace]).forward;
  if (!continues(call, forward, {arg::dropoutDesc})) return;
  const Tensor *now = call.tensor(arg::xDesc), *then = forward->tensor(arg::xDesc);
  const Dropout *backward = call.get<Dropout>(arg::dropoutDesc), *applied = forward->get<Dropout>(arg::dropoutDesc);
  if (now && then && now->dims.product() != then->dims.product())
    differsIn(call, *forward, {arg::xDesc}, out);
  else if (backward && applied && backward->probability != applied->probability)
    differsIn(call, *forward, {arg::dropoutDesc}, out);
}

/// What a layer computes, without the choices that only change how.
std::array<double, 4> operationOf(const Call& call) {
  const auto numbers = [](auto... values) { return std::array<double, 4>{static_cast<double>(values)...}; };
  if (const auto* activation = call.get<Activation>(arg::activationDesc)) return numbers(activation->mode);
  if (const auto* lrn = call.get<Lrn>(arg::normDesc)) return numbers(lrn->window, lrn->alpha, lrn->beta, lrn->k);
  if (const auto* pooling = call.get<Pooling>(arg::poolingDesc))
    return numbers(pooling->takesMaximum(), pooling->window.product(), pooling->strides.product());
  constexpr int64_t logSoftmax = 2;
  const Tensor* y = call.tensor(arg::yDesc);
  const bool modesAgree = y && y->dims.product() == times(y->dims[0], y->dims[1]);
  return call.has(arg::algo) ? numbers(call.integer(arg::algo) == logSoftmax, modesAgree ? 0 : call.integer(arg::mode))
                             : numbers();
}

void checkLayer(const Call& call, const OtherCalls& others, Findings& out) {
  const PastCall forward = others.history.trail(call[arg::y]).forward;
  if (!continues(call, forward, {arg::x}) || operationOf(call) == operationOf(*forward)) return;
  const Tensor *now = call.tensor(arg::yDesc), *then = forward->tensor(arg::yDesc);
  if (now && then && now->dims == then->dims &&
      differsIn(call, *forward, {arg::activationDesc, arg::normDesc, arg::poolingDesc, arg::algo, arg::mode}, out))
    out.severity(Severity::Warning);
}

bool goesBack(const Function& f, Name marker) {
  return f.purpose == Purpose::Compute && f.isBackward() && f.has(marker);
}

}  // namespace

RuleSet passRules() {
  return {{&backwardDiffers, &statisticsSwapped, &afterInference, &outOfOrder, &backwardTwice},
          {{Stage::Before, checkNormalization, [](const Function& f) { return goesBack(f, arg::savedMean); }},
           {Stage::Before, checkRnn, [](const Function& f) { return goesBack(f, arg::rnnDesc); }},
           {Stage::Before, checkAttentionPass, [](const Function& f) { return goesBack(f, arg::attnDesc); }},
           {Stage::Before, checkDropout, [](const Function& f) { return goesBack(f, arg::dropoutDesc); }},
           {Stage::Before, checkLayer,
            [](const Function& f) { return goesBack(f, arg::y) && !f.has(arg::reserveSpace); }}}};
}

}  // namespace cudnncheck
