#include "checker/history.h"

#include "checker/api/table.h"
#include "checker/model/packing.h"
#include "checker/model/rnn.h"

namespace cudnncheck {
namespace {

constinit thread_local History::Reads threadsReads;

constexpr size_t mostRemembered = 4096;
constexpr size_t mostInShard = 128;
constexpr size_t mostNetworks = 256;

/// Of a shard's table, which starts afresh when it is full.
template <class Entry>
Entry& entryIn(FlatTable<Entry>& table, uint64_t key) {
  if (Entry* known = table.find(key)) return *known;
  if (table.size() >= mostInShard) table = {};
  return table.add(key);
}

template <class Map>
typename Map::mapped_type foundIn(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? typename Map::mapped_type{} : found->second;
}

uint64_t sizeKey(const Param& answer, int64_t bytes) { return mixed(reinterpret_cast<uint64_t>(&answer), bytes); }

/// Whether it was made from the same site on the same buffers.
bool hasSameAddresses(const Call& earlier, const Call& call) {
  if (earlier.function != call.function || earlier.site != call.site) return false;
  for (const size_t index : call.function->deviceData.places())
    if (earlier.arguments[index].bits != call.arguments[index].bits) return false;
  return true;
}

Name meanOf(const Function& forward) { return forward.pass == Pass::Inference ? arg::estimatedMean : arg::savedMean; }
Name varianceOf(const Function& forward) {
  return forward.pass == Pass::Inference ? arg::estimatedVariance : arg::savedInvVariance;
}

bool answersSizes(const Function& query) {
  return std::any_of(apiTable().begin(), apiTable().end(), [&](const Function& function) {
    return std::any_of(function.params.begin(), function.params.end(),
                       [&](const Param& p) { return p.query == &query; });
  });
}

/// A layer is known by its filter and its window. There are few algorithms, so one that was written into the program is
/// often what some other layer's search has answered.
uint64_t choiceKey(const Call& call, int64_t algorithm) {
  uint64_t key = mixed(static_cast<uint64_t>(call.function->pass), algorithm);
  if (const Tensor* filter = call.tensor(arg::wDesc)) key = mixed(key, filter->dims);
  if (const auto* c = call.get<Convolution>(arg::convDesc))
    key = mixed(mixed(mixed(key, c->padding), c->strides), c->dilation);
  return key;
}

}  // namespace

class History::Access {
 public:
  explicit Access(const History& history) : Access(history, Part{shardCount}) {}
  Access(const History& history, uint64_t address) : Access(history, Part{slotOf(mixed(0, address), shardCount)}) {}

  Shard* operator->() const { return &shard_; }
  void noteChange() const { revision_.store(revision_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }

 private:
  enum class Part : size_t;

  Access(const History& history, Part part)
      : shard_(history.shards_[static_cast<size_t>(part)]),
        revision_(history.revisions_[static_cast<size_t>(part)]),
        lock_(shard_.lock) {
    const uint64_t bit = uint64_t{1} << static_cast<size_t>(part);
    if ((threadsReads.parts & bit) == 0) threadsReads = {threadsReads.parts | bit, threadsReads.revisions + revision_};
  }

  Shard& shard_;
  std::atomic<uint32_t>& revision_;
  std::lock_guard<SpinLock> lock_;
};

History::Reads History::takeReads() { return std::exchange(threadsReads, {}); }

History::Recording History::recordingFor(const Function& function) {
  if (function.has(arg::rnnDesc) &&
      (function.has(arg::linLayerID) || (function.purpose == Purpose::Query && function.has(arg::weightSpaceSize))))
    return &History::recordWeightQuery;
  if (function.has(arg::convDesc) && function.has(arg::perfResults)) return &History::recordSearch;
  if (function.purpose == Purpose::Query) return answersSizes(function) ? &History::recordSizes : nullptr;
  if (function.purpose != Purpose::Compute || function.api != Api::Cudnn) return nullptr;
  if (function.has(arg::paramDesc)) return function.isBackward() ? nullptr : &History::recordNormPass;
  if (function.pass == Pass::Backward && (function.has(arg::rnnDesc) || function.has(arg::attnDesc)))
    return &History::recordBackwardData;
  const bool leavesTrail = function.isForward() && !function.has(arg::convDesc) && !function.has(arg::stDesc);
  return leavesTrail ? &History::recordForward : nullptr;
}

void History::recordNormPass(const Call& call, Verdict& verdict) {
  const Argument& mean = call[meanOf(*call.function)];
  const Tensor* x = call.tensor(arg::xDesc);
  if (mean.bits == 0) return;
  // One that was refused still shows what its backward pass is meant to follow.
  const NormPass pass = !x ? NormPass{}
                           : NormPass{call.function,
                                      call.site,
                                      call[arg::scale].bits,
                                      call[varianceOf(*call.function)].bits,
                                      mean.memory.allocation,
                                      call.integer(arg::mode),
                                      call.has(arg::ops) ? call.choice<FusedOps>(arg::ops) : FusedOps::None,
                                      call.real(arg::epsilon),
                                      x->type,
                                      x->dims};
  const Access shard(*this, mean.bits);
  NormEntry* known = shard->normPasses.find(mean.bits);
  const bool onlyReadsWhatWasSaved = known && x && call.function->pass == Pass::Inference && known->isAbout(mean) &&
                                     known->pass.function->pass != Pass::Inference;
  if (onlyReadsWhatWasSaved || (known && known->pass == pass)) return;
  shard.noteChange();
  entryIn(shard->normPasses, mean.bits) = {mean.bits, pass, exampleOf(call, verdict)};
}

void History::recordForward(const Call& call, Verdict& verdict) {
  PastCall forward;
  for (const Name name : {arg::y, arg::reserveSpace}) {
    if (!call.has(name) || !call[name].used || call[name].bits == 0) continue;
    const uint64_t address = call[name].bits, allocation = call[name].memory.allocation;
    const Access shard(*this, address);
    // A loop makes the same pass over and over, and the copy that is there will do.
    const TrailEntry* known = call.failed() || call.has(arg::reserveSpace) ? nullptr : shard->trails.find(address);
    if (known && known->allocation == allocation && known->configuration == verdict.configuration &&
        known->trail.forward && !known->trail.backwardData && hasSameAddresses(*known->trail.forward, call))
      continue;
    if (!forward && !call.failed()) forward = std::make_shared<OwnedCall>(call);
    shard.noteChange();
    entryIn(shard->trails, address) = {address, allocation, verdict.configuration, {forward}};
  }
}

void History::recordBackwardData(const Call& call, Verdict& /*verdict*/) {
  const Access shard(*this, call[arg::reserveSpace].bits);
  shard.noteChange();
  if (TrailEntry* entry = shard->trails.find(call[arg::reserveSpace].bits))
    entry->trail.backwardData = std::make_shared<OwnedCall>(call);
}

void History::recordSizes(const Call& call, Verdict& /*verdict*/) {
  for (const Param& answer : call.function->results) {
    if (call[answer].values.empty()) continue;
    const uint64_t key = sizeKey(answer, call[answer].values.front());
    const Access rest(*this);
    if (sizes_.size() >= mostRemembered && !sizes_.contains(key)) sizes_.clear();
    PastCall& known = sizes_[key];
    // A framework asks the same before every call.
    if (known && known->site == call.site) continue;
    rest.noteChange();
    known = std::make_shared<OwnedCall>(call);
  }
}

void History::recordSearch(const Call& call, Verdict& verdict) {
  const Values results = call[arg::perfResults].values;
  if (results.size() < AlgorithmFields) return;
  const PastCall search = std::make_shared<OwnedCall>(call);
  const Access rest(*this);
  rest.noteChange();
  tooManySearches_ |= searches_.size() >= mostRemembered;
  if (tooManySearches_) return;
  searches_[verdict.convolution] = firstChoices_[choiceKey(call, results[AlgorithmId])] = search;
}

void History::recordWeightQuery(const Call& call, Verdict& verdict) {
  const bool isOffset = call.has(arg::linLayerID);
  if (!isOffset) recordSizes(call, verdict);
  const auto rnn = rnnOf(call);
  if (!rnn || call.failed() || (!isOffset && call[arg::weightSpaceSize].values.empty())) return;
  const uint64_t value =
      isOffset ? call[arg::weightSpace].bits : static_cast<uint64_t>(call[arg::weightSpaceSize].values.front());
  const uint64_t descriptor = call[arg::rnnDesc].object->serial;
  const auto isReplaced = [&](const WeightQuery& q) { return q.isOffset == isOffset && haveSameWeights(q.rnn, *rnn); };
  const Access rest(*this);
  // PyTorch asks a hundred times in a row for each piece.
  if (const WeightQuery* last = weightQueries_.empty() ? nullptr : &weightQueries_.back();
      last && last->site == call.site && last->descriptor == descriptor && last->value == value && isReplaced(*last))
    return;
  rest.noteChange();
  std::erase_if(weightQueries_, isReplaced);
  tooManyNetworks_ |= weightQueries_.size() >= mostNetworks;
  if (!tooManyNetworks_)
    weightQueries_.push_back(
        {call.function, call.site, *rnn, descriptor, isOffset, value, std::make_shared<OwnedCall>(call)});
}

std::optional<NormPass> History::normPass(const Argument& mean) const {
  const Access shard(*this, mean.bits);
  const NormEntry* entry = shard->normPasses.find(mean.bits);
  return entry && entry->isAbout(mean) ? std::optional(entry->pass) : std::nullopt;
}

PastCall History::normCall(const Call& backward, Name mean) const {
  const Access shard(*this, backward[mean].bits);
  const NormEntry* entry = shard->normPasses.find(backward[mean].bits);
  if (!entry || !entry->isAbout(backward[mean])) return nullptr;
  const auto call = std::make_shared<OwnedCall>(*entry->example);
  for (const auto& [name, address] : {std::pair{meanOf(*call->function), entry->key},
                                      {varianceOf(*call->function), entry->pass.variance},
                                      {arg::scale, entry->pass.scale}}) {
    Argument& buffer = (*call)[call->param(name)];
    buffer.bits = address;
    for (const Param& same : backward.function->deviceData)
      if (backward[same].bits == address) buffer.memory = backward[same].memory;
  }
  return call;
}

Trail History::trail(const Argument& buffer) const {
  const Access shard(*this, buffer.bits);
  const TrailEntry* entry = shard->trails.find(buffer.bits);
  return entry && !buffer.memory.replaces(entry->allocation) ? entry->trail : Trail{};
}

PastCall History::queryThatGave(const Param& size, int64_t bytes) const {
  const Access rest(*this);
  return foundIn(sizes_, sizeKey(*size.answer, bytes));
}

AlgorithmSearch History::algorithmSearch(const Call& call, uint64_t convolution) const {
  const Access rest(*this);
  if (tooManySearches_ || searches_.empty()) return {};
  if (PastCall same = foundIn(searches_, convolution)) return {std::move(same), true};
  return {foundIn(firstChoices_, choiceKey(call, call.integer(arg::algo)))};
}

std::vector<WeightQuery> History::weightQueries() const {
  const Access rest(*this);
  return tooManyNetworks_ ? std::vector<WeightQuery>{} : weightQueries_;
}

}  // namespace cudnncheck
