#include "reference/terms/compile.h"

#include <bit>

#include "reference/device/interpreter.h"

namespace cudnncheck::reference {
namespace {

constexpr uint64_t allAxes = (1U << mostAxes) - 1;
// A thread takes its terms one after another, and the whole stage waits for it.
constexpr Count termsPerThread = 8, mostPicks = 256;
constexpr double mostThreads = 1e12;

std::vector<int> keptVariablesOf(const Node& node) {
  std::vector<int> kept;
  for (uint64_t bits = node.free & ~allAxes; bits != 0; bits &= bits - 1) kept.push_back(std::countr_zero(bits));
  return kept;
}

double volumeOf(const Terms& terms, const std::vector<int>& variables) {
  double volume = 1;
  for (const int variable : variables) volume *= static_cast<double>(terms.extentOf(variable));
  return volume;
}

/// The instructions of one stage. Each gives a value of its own at first, and value 0 is always zero.
class StageCode {
 public:
  StageCode(const Terms& terms, const std::map<int, int>& stageOfNode, std::vector<int> positional, int counted)
      : terms_(terms), stageOfNode_(stageOfNode), positional_(std::move(positional)), counted_(counted) {}

  int valueOf(int index) {
    if (const auto known = values_.find(index); known != values_.end()) return known->second;
    const Node& node = terms_[index];
    return values_[index] = lower(node, index);
  }

  /// Puts what does not change before the loop, and gives the values registers.
  void finish(int term, int guard, Stage& stage, Program& program) {
    std::vector<size_t> order;
    for (const bool inLoop : {false, true}) {
      if (inLoop) stage.loop = stage.first + static_cast<int>(order.size());
      for (size_t value = 1; value < steps_.size(); ++value)
        if (steps_[value].isInLoop == inLoop) order.push_back(value);
    }
    stage.end = program.instructionCount += static_cast<int>(order.size());
    if (stage.end > mostInstructions) throw Unsupported("the formula is too long");
    std::vector<size_t> lastUse(steps_.size());
    for (size_t place = 0; place < order.size(); ++place)
      for (const int input : steps_[order[place]].inputs)
        lastUse[at(input)] = steps_[order[place]].isInLoop && !steps_[at(input)].isInLoop ? SIZE_MAX : place;
    lastUse[0] = lastUse[at(term)] = lastUse[at(guard)] = SIZE_MAX;
    std::vector<unsigned char> registers(steps_.size());
    uint64_t taken = 1;
    for (size_t place = 0; place < order.size(); ++place) {
      const Step& step = steps_[order[place]];
      for (const int input : step.inputs)
        if (lastUse[at(input)] == place) taken &= ~(uint64_t{1} << registers[at(input)]);
      const auto free = static_cast<unsigned char>(std::countr_one(taken));
      if (free >= mostRegisters) throw Unsupported("the formula is too long");
      taken |= uint64_t{1} << (registers[order[place]] = free);
      program.instructions[at(stage.first) + place] = {step.op,
                                                       step.precision,
                                                       free,
                                                       registers[at(step.inputs[0])],
                                                       registers[at(step.inputs[1])],
                                                       registers[at(step.inputs[2])],
                                                       static_cast<unsigned char>(step.slot),
                                                       step.number};
    }
    stage.term = registers[at(term)];
    stage.guard = registers[at(guard)];
    stage.isGuardInLoop = steps_[at(guard)].isInLoop;
  }

 private:
  struct Step {
    Op op = Op::Constant;
    std::array<int, 3> inputs{};
    double number = 0;
    int slot = 0;
    Precision precision = Precision::Exact;
    bool isInLoop = false;
  };
  using Parts = std::vector<std::pair<int, double>>;  // values with their weights

  static size_t at(int value) { return static_cast<size_t>(value); }

  int emit(Step step) {
    step.isInLoop = step.op == Op::Counter;
    for (const int input : step.inputs) step.isInLoop |= steps_[at(input)].isInLoop;
    steps_.push_back(step);
    return static_cast<int>(steps_.size()) - 1;
  }

  int constant(double number) { return number == 0 ? 0 : emit({.number = number}); }

  int variable(int which) {
    const auto [known, isNew] = variables_.try_emplace(which);
    if (!isNew) return known->second;
    if (which == counted_) return known->second = emit({Op::Counter});
    const double divisor =
        volumeOf(terms_, {std::find(positional_.begin(), positional_.end(), which) + 1, positional_.end()});
    int value = emit({Op::Position});
    if (divisor != 1) value = emit({Op::Quotient, {value}, divisor});
    return known->second = which == positional_.front()
                               ? value
                               : emit({Op::Remainder, {value}, static_cast<double>(terms_.extentOf(which))});
  }

  /// The last addition is made by `last`, which for a load spares an instruction in the loop.
  int weightedSum(Parts parts, double more, Step last) {
    std::stable_partition(parts.begin(), parts.end(),
                          [&](const auto& part) { return !steps_[at(part.first)].isInLoop; });
    int sum = constant(more);
    for (size_t place = 0; place + 1 < parts.size(); ++place)
      sum = emit({Op::MultiplyAdd, {sum, parts[place].first}, parts[place].second});
    last.inputs = {sum, parts.back().first};
    last.number = parts.back().second;
    return emit(last);
  }

  Parts partsOf(const Node& sum) {
    Parts parts;
    for (size_t place = 0; place < sum.inputs.size(); ++place)
      parts.emplace_back(valueOf(sum.inputs[place]), sum.weights[place]);
    return parts;
  }

  int recall(const Node& node, int stage) {
    Parts parts;
    for (const int kept : keptVariablesOf(node)) {
      for (auto& part : parts) part.second *= static_cast<double>(terms_.extentOf(kept));
      parts.emplace_back(variable(kept), 1);
    }
    const int place = parts.empty()       ? 0
                      : parts.size() == 1 ? parts.front().first
                                          : weightedSum(parts, 0, {Op::MultiplyAdd});
    return emit({Op::Recall, {place}, 0, stage});
  }

  int lower(const Node& node, int index) {
    if (node.op == Op::Constant) return constant(node.number);
    if (node.op == Op::Position) return variable(node.slot);
    if (node.op == Op::Recall) return recall(node, stageOfNode_.at(index));
    if (node.op == Op::MultiplyAdd) return weightedSum(partsOf(node), node.number, {Op::MultiplyAdd});
    Step step{node.op, {}, node.number, node.slot, node.precision};
    if (const Node* offset = node.op == Op::Load ? &terms_[node.inputs.front()] : nullptr;
        offset && offset->op == Op::MultiplyAdd)
      return weightedSum(partsOf(*offset), offset->number, step);
    for (size_t place = 0; place < node.inputs.size(); ++place) step.inputs[place] = valueOf(node.inputs[place]);
    return emit(step);
  }

  const Terms& terms_;
  const std::map<int, int>& stageOfNode_;
  std::vector<int> positional_;  // the variables that a thread's position gives, outermost first
  int counted_;
  std::vector<Step> steps_{1};
  std::map<int, int> values_, variables_;
};

/// The depth of every node that this one needs. A reduction is one deeper than what it reduces.
int findDepths(const Terms& terms, int index, std::map<int, int>& depths) {
  if (const auto known = depths.find(index); known != depths.end()) return known->second;
  int depth = 0;
  for (const int input : terms[index].inputs) depth = std::max(depth, findDepths(terms, input, depths));
  return depths[index] = depth + (terms[index].op == Op::Recall ? 1 : 0);
}

/// As many picks as cost no more than the stage that they share.
void chooseGroups(const Terms& terms, const std::vector<int>& reductions, Check& check) {
  const auto termsOf = [&](int node) {
    return volumeOf(terms, terms[node].variables) * volumeOf(terms, keptVariablesOf(terms[node]));
  };
  constexpr double termsOfAnyPick = 16;
  double shared = 0, perPick = termsOfAnyPick, places = 1;
  check.sharedAxes = allAxes;
  for (const int node : reductions)
    if (termsOf(node) > shared) shared = termsOf(node), check.sharedAxes = terms[node].free & allAxes;
  for (const int node : reductions)
    if ((terms[node].free & allAxes & ~check.sharedAxes) != 0) perPick += termsOf(node);
  for (int axis = 0; axis < check.rank; ++axis)
    if ((check.sharedAxes >> axis & 1) == 0) places *= static_cast<double>(check.dims[axis]);
  check.picks = static_cast<Count>(std::clamp(std::min(shared / perPick, 2 * places - 1), 1.0, double{mostPicks}));
  if (check.picks == 1) check.sharedAxes = allAxes;
}

}  // namespace

void addCheck(Compiled& compiled, Check check, Term expected, Term got) {
  const Terms& terms = *expected.terms;
  Program& program = compiled.program;
  std::map<int, int> depths, stageOfNode;
  const int deepest = std::max(findDepths(terms, expected.node, depths), findDepths(terms, got.node, depths));
  std::vector<int> reductions;  // each after those that it needs
  for (const auto& [node, depth] : depths)
    if (terms[node].op == Op::Recall) reductions.push_back(node);
  if (program.checkCount == mostChecks || program.stageCount + std::ssize(reductions) >= mostStages)
    throw Unsupported("the formula is too long");
  chooseGroups(terms, reductions, check);
  const auto number = static_cast<size_t>(program.checkCount++);
  Check& added = program.checks[number] = check;
  added.firstStage = program.stageCount;

  const auto addStage = [&](const Node& node, int depth) {
    std::vector<int> positional = keptVariablesOf(node), reduced = node.variables;
    const double kept = volumeOf(terms, positional);
    if (kept * volumeOf(terms, reduced) > mostThreads) throw Unsupported("one element takes too much work");
    std::stable_sort(reduced.begin(), reduced.end(),
                     [&](int a, int b) { return terms.extentOf(a) < terms.extentOf(b); });
    const int counted = reduced.empty() ? -1 : reduced.back();
    if (counted >= 0) reduced.pop_back();
    positional.insert(positional.end(), reduced.begin(), reduced.end());
    const Count inner = counted < 0 ? 1 : terms.extentOf(counted);
    compiled.depths[static_cast<size_t>(program.stageCount)] = depth;
    Stage& stage = program.stages[program.stageCount] = {
        .fold = node.fold,
        .isPerPick = node.fold == Fold::Sample || (node.free & allAxes & ~added.sharedAxes) != 0,
        .check = static_cast<unsigned char>(number),
        .first = program.instructionCount,
        .kept = static_cast<Count>(kept),
        .outer = static_cast<Count>(volumeOf(terms, reduced)),
        .inner = inner,
        .shares = (inner + termsPerThread - 1) / termsPerThread,
        .firstCell = added.cellsPerGroup,
        .accumulation = node.accumulation};
    added.cellsPerGroup += stage.kept * (stage.isPerPick ? added.picks : 1);
    StageCode code(terms, stageOfNode, positional, counted);
    const int term = code.valueOf(node.inputs[0]);
    code.finish(term, code.valueOf(node.inputs[1]), stage, program);
    constexpr int perThread = 30;  // for finding its place and adding its sums
    const double turns = static_cast<double>(inner) / static_cast<double>(stage.shares);
    compiled.workPerGroup[number] += static_cast<double>(threadsPerGroup(program, stage)) *
                                     (perThread + stage.loop - stage.first + turns * (stage.end - stage.loop + 1));
    return program.stageCount++;
  };
  for (const int node : reductions) stageOfNode[node] = addStage(terms[node], depths[node] - 1);
  added.lastStage = addStage({.op = Op::Recall, .inputs = {expected.node, got.node}, .fold = Fold::Sample}, deepest);
}

}  // namespace cudnncheck::reference
