// Notes on calls that are right, and may still not be what was wanted.
#include "checker/model/convolution.h"
#include "checker/model/graph/execution.h"
#include "checker/rules/catalog.h"

namespace cudnncheck {
namespace {

constexpr Rule nonDeterministic{
    "non-deterministic", Severity::Note, "The result can differ from run to run",
    "The kernel adds with atomic operations, in an order that varies, so the last bits do too.",
    "cuDNN developer guide: Reproducibility"};

constexpr Rule tf32{
    "tf32-allowed", Severity::Note, "Float data may be computed in TF32",
    "On Ampere and later GPUs, the default math type lets cuDNN round float inputs to 10 bits of mantissa. Results "
    "then differ from a CPU's in about the fourth digit. In the graph API, the plan's engine decides.",
    "cuDNN API reference: cudnnMathType_t, cudnnBackendNumericalNote_t"};

constexpr Rule lrnAlphaDivided{
    "lrn-alpha-divided", Severity::Note, "cuDNN divides the alpha of an LRN by its window",
    "cuDNN computes x / (k + alpha / n * sum of squares) ^ beta for a window of n, as Caffe and PyTorch do. TensorFlow "
    "and the paper on AlexNet do not divide by n, so their alpha has to be multiplied by it.",
    "cuDNN API reference: cudnnSetLRNDescriptor"};

constexpr Rule fastPathMissed{
    "fast-path-missed", Severity::Note, "One change would allow a faster kernel",
    "The persistent batch-norm kernel needs half data, packed NHWC, SPATIAL_PERSISTENT and a workspace. Tensor Cores "
    "need channel counts that are multiples of 8 for 16-bit data, or cuDNN pads a copy on every call. The option "
    "profile measures the gain of padding.",
    "cuDNN API reference: cudnnBatchNormalizationForwardTrainingEx; the developer guide: Tensor Core Operations"};

constexpr Rule factorLikeMomentum{
    "factor-like-momentum", Severity::Note, "An averaging factor looks like a momentum",
    "exponentialAverageFactor weighs the new batch: running = (1 - factor) * running + factor * batch. The momentum "
    "of TensorFlow, Keras and Caffe weighs the old value, so their 0.9 is 0.1 here.",
    "cuDNN API reference: cudnnBatchNormalizationForwardTraining"};

constexpr Rule outputLeftUnwritten{
    "output-left-unwritten", Severity::Note, "cuDNN leaves a part of an output as it was",
    "A CTC loss writes no gradient for the steps past a sequence's length. Whatever the buffer held there goes on into "
    "the backward pass. With the option deep, never-written reports a call that reads it, if nothing wrote it before.",
    "tests/gpu/test_silent_effects.py"};

void noteUnwrittenSteps(const Call& call, Findings& out) {
  const Tensor* probabilities = call.tensor(arg::probsDesc);
  const Values lengths = call[arg::inputLengths].values;
  const auto shortest = std::ranges::min_element(lengths);
  if (!probabilities || call[arg::gradients].bits == 0 || lengths.empty() || *shortest >= probabilities->dims[0] ||
      !out.isNews(outputLeftUnwritten))
    return;
  out.add(outputLeftUnwritten,
          "Sequence {} has {} of the {} steps, and cuDNN does not write the gradients of the rest.",
          shortest - lengths.begin(), *shortest, probabilities->dims[0])
      .blame(arg::gradients)
      .fix("zero the gradients before each call, unless that is done already.");
}

void noteAtomicAlgorithm(const Settings& call, Findings& out) {
  const int64_t algorithm = call.integer(arg::algo);
  const bool isCtc = call.has(arg::probsDesc);
  const bool atomic = isCtc ? algorithm == 1 : addsAtomically(call.function->pass, algorithm);
  if (atomic && out.isNews(nonDeterministic))
    out.add(nonDeterministic, "{} is not deterministic.", enumName(call.param(arg::algo).enumType, algorithm))
        .blame(arg::algo)
        .fix("for repeatable results, use {}.", enumName(call.param(arg::algo).enumType, isCtc ? 0 : 1));
}

void noteAtomicPooling(const Settings& call, Findings& out) {
  const auto* pooling = call.get<Pooling>(arg::poolingDesc);
  if (!pooling || pooling->mode != PoolingMode::Max) return;
  const bool disjoint =
      std::equal(pooling->window.begin(), pooling->window.end(), pooling->strides.begin(), std::less_equal<>());
  if (!disjoint && out.isNews(nonDeterministic))
    out.add(nonDeterministic, "The gradient of CUDNN_POOLING_MAX is not deterministic where windows overlap.")
        .blame(arg::poolingDesc)
        .fix("for repeatable results, use CUDNN_POOLING_MAX_DETERMINISTIC.");
}

void noteAtomicSampler(const Settings& /*call*/, Findings& out) {
  if (out.isNews(nonDeterministic))
    out.add(nonDeterministic, "This function is not deterministic.")
        .blame(arg::dx)
        .fix("none; it has no deterministic form.");
}

void noteTf32(const Settings& call, Findings& out) {
  const Tensor* x = call.tensor(arg::xDesc);
  const auto* convolution = call.get<Convolution>(arg::convDesc);
  const auto* rnn = call.get<Rnn>(arg::rnnDesc);
  const bool allowed = rnn ? rnn->type == DataType::Float && rnn->mathType == 0
                           : x && convolution && x->type == DataType::Float && convolution->mathType == 0;
  if (allowed && out.isNews(tf32))
    out.add(tf32, "CUDNN_DEFAULT_MATH lets cuDNN compute this float data in TF32.")
        .blame(rnn ? arg::rnnDesc : arg::convDesc)
        .fix("for full float precision, set the math type CUDNN_FMA_MATH.");
}

void noteTf32InPlan(const Call& call, Findings& out) {
  if (const Backend* plan = planOf(call); !plan || !plan->usesTf32 || !out.isNews(tf32)) return;
  const bool isOfPyTorch =
      std::ranges::any_of(call.operands, [](const Operand& any) { return any.memory.isPyTorchs(); });
  out.add(tf32, "This plan's engine uses tensor cores, and so computes this float data in TF32.")
      .blame(arg::executionPlan)
      .fix("for full float precision, {}.", isOfPyTorch
                                                ? "set torch.backends.cudnn.allow_tf32 = False"
                                                : "leave out the engines that have CUDNN_NUMERICAL_NOTE_TENSOR_CORE");
}

void noteLrnAlpha(const Settings& call, Findings& out) {
  const auto* lrn = call.get<Lrn>(arg::normDesc);
  const Tensor* x = call.tensor(arg::xDesc);
  if (!lrn || !x || lrn->window == 1 || lrn->alpha == 0 || !out.isNews(lrnAlphaDivided)) return;
  const bool isSpatial = call.function->family == Family::DivisiveNormalization;
  const int64_t elements = Dims::filled(isSpatial ? x->rank() - 2 : 1, lrn->window).product();
  out.add(lrnAlphaDivided,
          "cuDNN divides lrnAlpha by the {} elements of the window, so the sum of squares is scaled by {:g}, not {:g}.",
          elements, lrn->alpha / static_cast<double>(elements), lrn->alpha)
      .blame(arg::normDesc)
      .fix("if this alpha comes from TensorFlow or the paper on AlexNet, pass {:g}.",
           lrn->alpha * static_cast<double>(elements));
}

void noteChannelPadding(const Settings& call, Findings& out) {
  constexpr int64_t multiple = 8;
  const Tensor* w = call.tensor(arg::wDesc);
  const auto* convolution = call.get<Convolution>(arg::convDesc);
  if (!w || !convolution || convolution->groups != 1 || elementBytes(w->type) != 2) return;
  for (const int64_t channels : {w->dims[1], w->dims[0]})
    if (channels > multiple && channels % multiple != 0 && out.isNews(fastPathMissed))
      out.add(fastPathMissed, "Tensor Cores take channels in multiples of {}, and there are {}.", multiple, channels)
          .blame(arg::wDesc)
          .fix("use {} channels.", (channels / multiple + 1) * multiple);
}

void notePersistentKernel(const Settings& call, Findings& out) {
  const Tensor* x = call.tensor(arg::xDesc);
  const auto mode = call.choice<BatchNormMode>(arg::mode);
  if (!x || x->type != DataType::Half || mode == BatchNormMode::PerActivation) return;
  const bool lacksLayout = x->nearestFormat() != Format::Nhwc, lacksMode = mode != BatchNormMode::SpatialPersistent;
  const bool lacksSpace = !call.has(arg::workSpace) || (call[arg::workSpace].bits == 0 && !lacksLayout && !lacksMode);
  if (int{lacksLayout} + int{lacksMode} + int{lacksSpace} != 1 || !out.isNews(fastPathMissed)) return;
  const std::string_view lacking = lacksLayout ? "NHWC tensors"
                                   : lacksMode ? "CUDNN_BATCHNORM_SPATIAL_PERSISTENT"
                                               : "the Ex function with a workspace";
  out.add(fastPathMissed, "The persistent batch-norm kernel lacks only {}.", lacking)
      .blame(lacksLayout ? arg::xDesc : arg::mode)
      .fix("use {}; that kernel can overflow on very large inputs.", lacking);
}

void noteFactor(const Settings& call, Findings& out) {
  const double factor = call.real(arg::exponentialAverageFactor);
  if (factor >= 0.8 && factor < 1 && call[arg::resultRunningMean].bits != 0 && out.isNews(factorLikeMomentum))
    out.add(factorLikeMomentum,
            "exponentialAverageFactor is {:g}, so the running statistics are nearly all the last batch's.", factor)
        .blame(arg::exponentialAverageFactor)
        .fix("if it is a momentum, pass {:g}.", 1 - factor);
}

}  // namespace

RuleSet adviceRules() {
  return {{&nonDeterministic, &tf32, &lrnAlphaDivided, &fastPathMissed, &factorLikeMomentum, &outputLeftUnwritten},
          {{Stage::Accepted, noteAtomicAlgorithm,
            [](const Function& f) { return (convolves(f) && f.isBackward()) || f.has(arg::costs); }},
           {Stage::Accepted, noteAtomicPooling, isPassOf<Family::Pooling, Pass::Backward>},
           {Stage::Accepted, noteAtomicSampler, isPassOf<Family::Sampler, Pass::Backward>},
           {Stage::Accepted, noteTf32,
            [](const Function& f) {
              return (convolves(f) || (f.has(arg::rnnDesc) && f.purpose == Purpose::Compute)) && !f.isBackward();
            }},
           {Stage::Accepted, noteUnwrittenSteps, [](const Function& f) { return f.has(arg::costs); }},
           {Stage::Accepted, noteTf32InPlan, isStep<Step::Run>},
           {Stage::Accepted, noteLrnAlpha,
            [](const Function& f) { return f.has(arg::normDesc) && f.purpose == Purpose::Compute && !f.isBackward(); }},
           {Stage::Accepted, noteChannelPadding, [](const Function& f) { return convolves(f) && !f.isBackward(); }},
           {Stage::Accepted, notePersistentKernel, isPassOf<Family::BatchNormalization, Pass::Forward>},
           {Stage::Accepted, noteFactor, [](const Function& f) { return f.has(arg::exponentialAverageFactor); }}}};
}

}  // namespace cudnncheck
