#include "worker/rerun/alternatives.h"

#include "checker/model/size_axes.h"

namespace cudnncheck {
namespace {

using Kind = Alternative::Kind;

struct Timed {
  std::string change, engine;
  int64_t engineIndex = -1, workspaceBytes = 0;
  bool usesTensorCores = false, isNondeterministic = false;
  Timing timing;
};

class Search {
 public:
  Search(const Call& call, const RerunRequest& request, const OwnGpu& gpu)
      : call_(call),
        request_(request),
        gpu_(gpu),
        changes_(call.graph ? possibleChanges(*call.graph) : possibleChanges(call)) {
    const auto* x = call.tensor(arg::xDesc);
    if (x) type_ = x->type, rank_ = x->rank();
    for (const GraphTensor& tensor : call.graph ? std::span(call.graph->tensors) : std::span<const GraphTensor>())
      if (tensor.isGathered) type_ = tensor.layout.type, rank_ = tensor.layout.rank();
  }

  Rerun otherShapes() && {
    if (!findOwn(timeAll({}, 0))) return std::move(rerun_);
    addLayouts();
    addPadding();
    return std::move(rerun_);
  }

  /// Attention has few engines, each of which takes long to compile, and PyTorch lets nobody choose.
  Rerun otherEngines() && {
    constexpr size_t most = 8;
    std::vector<Timed> all = timeAll({}, call_.graph && call_.graph->attention ? 0 : most);
    if (!findOwn(all)) return std::move(rerun_);
    for (const Change& change : changes_)
      if (change.kind == Change::Algorithm ||
          (change.kind == Change::Math && change.edits.front().value != convertingMath))
        std::ranges::copy(timeAll({change}, 1), std::back_inserter(all));
    addEngines(all);
    return std::move(rerun_);
  }

 private:
  [[nodiscard]] bool isOwn(int64_t engineIndex) const { return request_.engine < 0 || engineIndex == request_.engine; }

  bool findOwn(const std::vector<Timed>& all) {
    const auto own = std::ranges::find_if(all, [&](const Timed& timed) { return isOwn(timed.engineIndex); });
    if (own == all.end()) return false;
    own_ = *own;
    rerun_ = {Rerun::Status::Ran, "", own_.engine, own_.workspaceBytes, own_.timing};
    return true;
  }

  static Timed timed(const Variant& variant, const Candidate& changes) {
    return {changes.empty() ? "use " + variant.engine : changes.front().text,
            variant.engine,
            variant.engineIndex,
            variant.workspaceBytes,
            variant.usesTensorCores,
            variant.isNondeterministic,
            variant.run.time()};
  }

  template <class Visit>
  void visit(const Candidate& changes, const Visit& visit) const try {
    forEachVariant(call_, changes, request_, gpu_, visit);
  } catch (const LackOfMemory&) {
    if (changes.empty()) throw;
  }

  /// The first few, and the program's own.
  [[nodiscard]] std::vector<Timed> timeAll(const Candidate& changes, size_t most) const {
    std::vector<Timed> all;
    bool hasOwn = false;
    visit(changes, [&](const Variant& variant) {
      if (all.size() < most || isOwn(variant.engineIndex)) all.push_back(timed(variant, changes));
      hasOwn |= isOwn(variant.engineIndex);
      return hasOwn && all.size() >= most;
    });
    return all;
  }

  /// What the program has done without, it is taken to have ruled out.
  template <class Other>
  [[nodiscard]] bool needsTf32(const Other& other) const {
    return type_ == DataType::Float && other.usesTensorCores && !own_.usesTensorCores;
  }

  [[nodiscard]] Kind kindOf(const Timed& other) const {
    if (needsTf32(other)) return Kind::TensorCores;
    if (other.isNondeterministic && !own_.isNondeterministic) return Kind::Nondeterminism;
    return !call_.graph && other.workspaceBytes > call_[arg::workSpace].bytes ? Kind::Workspace : Kind::Engine;
  }

  /// The fastest of each kind. One that asks for more must also beat those that do not.
  void addEngines(std::vector<Timed> all) {
    constexpr double clearlyFaster = 0.9;
    if (!call_.graph && !call_.has(arg::workSpace)) return;
    std::ranges::sort(all, {}, [&](const Timed& other) { return std::pair(kindOf(other), other.timing.seconds); });
    double best = own_.timing.seconds;
    std::optional<Kind> last;
    for (const Timed& other : all) {
      const Kind kind = kindOf(other);
      if (std::exchange(last, kind) == kind || other.timing.seconds > clearlyFaster * best) continue;
      rerun_.alternatives.push_back({kind, other.change, other.timing, other.workspaceBytes});
      best = other.timing.seconds;
    }
  }

  /// As the program would run it: with the heuristics' first choice, or with the fastest if it searches.
  [[nodiscard]] std::optional<Timed> timeChanged(const Candidate& changes) const {
    constexpr int mostSearched = 5;
    std::optional<Timed> best;
    int tried = 0;
    visit(changes, [&](const Variant& variant) {
      if (needsTf32(variant)) return false;
      const Timed other = timed(variant, changes);
      if (!best || other.timing.seconds < best->timing.seconds) best = other;
      return !request_.wasSearched || ++tried == mostSearched;
    });
    return best;
  }

  /// PyTorch gives batch norm the persistent mode with NHWC.
  void addLayouts() {
    const auto persistent = std::ranges::find_if(changes_, [](const Change& change) {
      return change.kind == Change::Mode && change.edits.front().name == "CUDNN_BATCHNORM_SPATIAL_PERSISTENT";
    });
    for (const Change& change : changes_) {
      if (change.kind != Change::Layout || change.edits.front().setting != "format" || rank_ < 4) continue;
      const bool toNhwc = change.edits.front().value == static_cast<int64_t>(Format::Nhwc);
      std::optional<Timed> other;
      if (toNhwc && persistent != changes_.end()) other = timeChanged({change, *persistent});
      if (!other) other = timeChanged({change});
      const char* name = rank_ == 4 ? (toNhwc ? "NHWC" : "NCHW") : (toNhwc ? "NDHWC" : "NCDHW");
      if (other)
        rerun_.alternatives.push_back({Kind::Layout, std::string("make the tensors packed ") + name, other->timing});
    }
  }

  void addPadding() {
    const int64_t multiple = 16 / std::clamp<int64_t>(elementBytes(type_), 1, 4);
    const auto needsIt = [&](const Change& change) {
      return change.kind == Change::Padding &&
             std::ranges::all_of(change.edits, [&](const Edit& edit) { return edit.value % multiple == 0; });
    };
    const auto padding = std::ranges::find_if(changes_, needsIt);
    const auto other = padding == changes_.end() || isAligned(multiple) ? std::nullopt : timeChanged({*padding});
    if (other) rerun_.alternatives.push_back({Kind::Padding, padding->text, other->timing});
  }

  [[nodiscard]] bool isAligned(int64_t multiple) const {
    using enum SizeAxis::Kind;
    return std::ranges::none_of(call_.graph ? sizeAxesOf(*call_.graph) : sizeAxesOf(call_), [&](const SizeAxis& axis) {
      return (axis.kind == Channels || axis.kind == OfMatrix) && axis.size % multiple != 0;
    });
  }

  const Call& call_;
  const RerunRequest& request_;
  const OwnGpu& gpu_;
  std::vector<Change> changes_;
  DataType type_ = DataType::Untyped;
  size_t rank_ = 0;
  Timed own_;
  Rerun rerun_{Rerun::Status::Skipped, "it does not run by itself as it did in the program"};
};

}  // namespace

Rerun timeOtherShapes(const Call& call, const RerunRequest& request, const OwnGpu& gpu) {
  return Search(call, request, gpu).otherShapes();
}

Rerun timeOtherEngines(const Call& call, const RerunRequest& request, const OwnGpu& gpu) {
  return Search(call, request, gpu).otherEngines();
}

}  // namespace cudnncheck
