// Multi-head attention and the CTC loss.
#include "checker/rules/agreement.h"

namespace cudnncheck {
namespace {

constexpr Rule ctcTargets{
    "ctc-targets",
    Severity::Error,
    "The labels or lengths of a CTC loss do not fit its probabilities",
    "An input length is at most the number of time steps. A label is less than the alphabet's size, and is not "
    "negative. cudnnCTCLoss takes at most 255 labels for a sample. Only that function's arrays are checked, "
    "because those of cudnnCTCLoss_v8 are on the device.",
    "cuDNN API reference: cudnnCTCLoss",
    Reaction::MayAccept};

struct SequenceRole {
  Name name;
  std::string_view size;  // what gives its vector size
  int64_t vector;
  bool hasKeySteps;
};

std::array<SequenceRole, 4> rolesIn(const Attention& a) {
  const int64_t values = a.projections[2] != 0 ? a.projections[2] : a.sizes[2];
  const bool projected = a.projections[3] != 0;
  return {{{arg::qDesc, "qSize", a.sizes[0], false},
           {arg::kDesc, "kSize", a.sizes[1], true},
           {arg::vDesc, "vSize", a.sizes[2], true},
           {arg::oDesc, projected ? "oProjSize" : "nHeads * the projected vSize",
            projected ? a.projections[3] : a.heads * values, false}}};
}

bool exceedsDescriptor(const Settings& call, const SequenceRole& role, const SeqData& data, const Attention& a,
                       Findings& out) {
  const Param& param = call.param(role.name);
  const auto exceeds = [&](SeqData::Axis axis, std::string_view what, std::string_view limit, int64_t most) {
    if (data.dims[axis] > most)
      out.add(shapeMismatch, "{} has a {} of {}, but the {} of attnDesc is {}.", param, what, data.dims[axis], limit,
              most)
          .fix("make {} at least {}, and query the buffers again.", limit, data.dims[axis]);
    return data.dims[axis] > most;
  };
  if (data.dims[SeqData::Vector] != role.vector)
    out.add(shapeMismatch, "{} has vectors of {}, but {} is {}.", param, data.dims[SeqData::Vector], role.size,
            role.vector)
        .fix("make the two equal.");
  else if (!exceeds(SeqData::Time, "length", role.hasKeySteps ? "kvMaxSeqLength" : "qoMaxSeqLength",
                    role.hasKeySteps ? a.maxKeySteps : a.maxQuerySteps) &&
           !exceeds(SeqData::Batch, "batch", "maxBatchSize", a.maxBatch) &&
           !exceeds(SeqData::Beam, "beam", "maxBeamSize", a.maxBeam))
    return false;
  out.blame(param).blame(arg::attnDesc).show(param).show(arg::attnDesc);
  return true;
}

bool attentionSequencesDisagree(const Settings& call, Name subject, Name model, bool inLengths, Findings& out) {
  const SeqData *a = call.get<SeqData>(subject), *b = call.get<SeqData>(model);
  if (!a || !b) return false;
  const auto differ = [&](SeqData::Axis axis) { return a->dims[axis] != b->dims[axis]; };
  const std::string_view what =
      a->axes != b->axes       ? "order of axes"
      : differ(SeqData::Batch) ? "batch"
      : inLengths && (differ(SeqData::Time) || differ(SeqData::Beam) || a->lengths != b->lengths)
          ? "steps, beam and lengths"
          : "";
  if (what.empty()) return false;
  out.add(shapeMismatch, "{} and {} must have the same {}.", call.param(subject), call.param(model), what)
      .blame(subject)
      .blame(model)
      .show(subject)
      .show(model)
      .fix("set both from the same values.");
  return true;
}

bool stepMisfits(const Settings& call, Findings& out) {
  const auto* queries = call.get<SeqData>(arg::qDesc);
  if (!queries || !call.has(arg::currIdx) || call.integer(arg::currIdx) < 0) return false;
  if (call[arg::reserveSpace].bits != 0)
    out.add(invalidValue, "currIdx is {}, but a single step is only for inference, and a reserveSpace means training.",
            call.integer(arg::currIdx))
        .fix("pass -1 for all steps, or no reserveSpace.");
  else if (call.integer(arg::currIdx) >= queries->dims[SeqData::Time])
    out.add(invalidValue, "currIdx is {}, but qDesc has {}.", call.integer(arg::currIdx),
            counted(queries->dims[SeqData::Time], "step"))
        .fix("count the steps from 0.");
  else
    return false;
  out.blame(arg::currIdx);
  return true;
}

bool checkAttentionSequences(const Settings& call, Findings& out) {
  if (const auto* attention = call.get<Attention>(arg::attnDesc))
    for (const SequenceRole& role : rolesIn(*attention))
      if (const auto* data = call.get<SeqData>(role.name);
          data && exceedsDescriptor(call, role, *data, *attention, out))
        return true;
  return attentionSequencesDisagree(call, arg::vDesc, arg::kDesc, true, out) ||
         attentionSequencesDisagree(call, arg::oDesc, arg::qDesc, true, out) ||
         attentionSequencesDisagree(call, arg::kDesc, arg::qDesc, false, out) || stepMisfits(call, out);
}

bool checkAttentionTypes(const Settings& call, Findings& out) {
  const auto* attention = call.get<Attention>(arg::attnDesc);
  for (const Param& param : call.function->objects) {
    const auto* data = call.get<SeqData>(param);
    if (!attention || !data || data->type == attention->type) continue;
    out.add(typeMismatch, "{} is {}, but attnDesc is {}.", param, typeName(data->type), typeName(attention->type))
        .blame(param)
        .blame(arg::attnDesc)
        .cause(out.objectOf(param).serial)
        .show(param)
        .fix("give both one type.");
    return true;
  }
  return false;
}

bool checkCtcShapes(const Settings& call, Findings& out) {
  Agreement agreement(call, out);
  return agreement.rankOutside(arg::probsDesc, 3, 3) || agreement.dimsDiffer(arg::gradientsDesc, arg::probsDesc);
}

bool checkCtcSupport(const Settings& call, Findings& out) {
  return Agreement(call, out).typeIsNotAmong(arg::probsDesc, {DataType::Float});
}

bool holdsValueOutside(const Settings& call, Name name, int64_t least, int64_t most, std::string_view why,
                       Findings& out) {
  const Values values = call[name].values;
  const auto odd =
      std::find_if(values.begin(), values.end(), [&](int64_t value) { return value < least || value > most; });
  if (odd == values.end()) return false;
  out.add(ctcTargets, "{}[{}] is {}, but {}.", call.param(name), odd - values.begin(), *odd, why)
      .blame(name)
      .show(arg::probsDesc)
      .fix("keep each entry from {} to {}; probsDesc is [time, batch, alphabet].", least, most);
  return true;
}

bool checkCtcTargets(const Settings& call, Findings& out) {
  constexpr int64_t mostLabels = 255;
  const Tensor* probabilities = call.tensor(arg::probsDesc);
  if (!probabilities || probabilities->rank() != 3) return false;
  return holdsValueOutside(call, arg::inputLengths, 0, probabilities->dims[0], "there are not that many time steps",
                           out) ||
         holdsValueOutside(call, arg::labels, 0, probabilities->dims[2] - 1, "the alphabet has no such label", out) ||
         (call.failed() && holdsValueOutside(call, arg::labelLengths, 0, mostLabels,
                                             "that is more labels than this function takes", out));
}

bool takesTargetsOnHost(const Function& f) {
  return f.has(arg::labels) && f.param(arg::labels).role == Role::HostArray;
}

}  // namespace

RuleSet sequenceRules() {
  return {{&ctcTargets},
          {{Stage::Before, firstOf<checkCtcTargets>,
            [](const Function& f) { return takesTargetsOnHost(f) && f.launchesWork(); }},
           {Stage::Refused, firstOf<checkAttentionSequences>,
            [](const Function& f) { return f.has(arg::attnDesc) && f.has(arg::qDesc); }},
           {Stage::Accepted, unchecked<checkAttentionTypes>,
            [](const Function& f) { return f.has(arg::attnDesc) && f.has(arg::qDesc); }},
           {Stage::Refused, firstOf<checkCtcShapes>, [](const Function& f) { return f.has(arg::probsDesc); }},
           {Stage::Refused, firstOf<checkCtcTargets>, takesTargetsOnHost},
           {Stage::Suspected, firstOf<checkCtcSupport>, [](const Function& f) { return f.has(arg::probsDesc); }}}};
}

}  // namespace cudnncheck
