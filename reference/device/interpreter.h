// Runs one thread's share of a stage.
#pragma once

#include "estimate.h"
#include "sampling.h"

namespace cudnncheck::reference {

/// The groups of one check, in one run.
struct Groups {
  const Program* program;
  Cell* cells;
  Count count;
};

/// Bits that are ordered as the numbers are, with 0 below all and NaN above.
PORTABLE Bits ordered(double number) {
  const auto bits = bitsAs<Bits>(isNan(number) ? notANumber() : number);
  return bits >> 63 != 0 ? ~bits : bits | 1ULL << 63;
}

PORTABLE double unordered(double cell) {
  const auto bits = bitsAs<Bits>(cell);
  return bits == 0 ? -infinity() : bitsAs<double>(bits >> 63 != 0 ? bits ^ 1ULL << 63 : ~bits);
}

PORTABLE Estimate resultIn(const Cell& cell, const Stage& stage) {
  if (stage.fold == Fold::Maximum) {
    const double value = unordered(cell.value), upper = unordered(cell.error);
    return {value, upper == value ? 0 : upper - value};
  }
  if (!isFinite(cell.value)) return {cell.value, isNan(cell.error) ? cell.error : 0};
  const Accumulation& sum = stage.accumulation;
  const double size = fabs(cell.value), norm = sqrt(cell.squares);
  constexpr double deviations = 4;
  if (sum.limit != 0 && size + deviations * norm > sum.limit) return {cell.value, cell.error + infinity()};
  return {cell.value,
          cell.error + sum.least + sum.ofMagnitudes * cell.magnitudes + sum.ofResult * size + sum.ofNorm * norm};
}

PORTABLE Cell* cellsOf(const Groups& groups, const Stage& stage, Count group, Count pick) {
  const Count firstOfGroup = group * groups.program->checks[stage.check].cellsPerGroup;
  return groups.cells + firstOfGroup + stage.firstCell + (stage.isPerPick ? pick * stage.kept : 0);
}

struct Place {
  Count group, pick, position, counter;
};

template <class... OnLoad>
PORTABLE Estimate resultOf(const Instruction& step, const Estimate* registers, const Run& run, const Groups& groups,
                           const Stage& stage, const Place& at, const OnLoad&... onLoad) {
  const Estimate a = registers[step.first], b = registers[step.second];
  switch (step.op) {
    case Op::Constant: return {step.number, 0};
    case Op::Scalar: return {run.scalars[step.slot], 0};
    case Op::Coordinate:
      return {static_cast<double>(
                  coordinateOf(run, groups.program->checks[stage.check], groups.count, at.group, at.pick, step.slot)),
              0};
    case Op::Position: return {static_cast<double>(at.position), 0};
    case Op::Counter: return {static_cast<double>(at.counter), 0};
    case Op::Largest:
      return {bitsAs<double>(static_cast<const volatile Scanned&>(run.outcome->scanned[step.slot]).largest + 0), 0};
    case Op::Load: {
      const Buffer& buffer = run.buffers[step.slot];
      const double offset = a.value + b.value * step.number;
      if (!(offset >= 0 && offset < static_cast<double>(buffer.span)) || a.error + b.error != 0)
        return {0, notANumber()};
      (onLoad(step.slot, static_cast<Count>(offset)), ...);
      return {elementAt(buffer, static_cast<Count>(offset)), 0};
    }
    case Op::Recall: {
      const Stage& earlier = groups.program->stages[step.slot];
      return resultIn(cellsOf(groups, earlier, at.group, at.pick)[static_cast<Count>(a.value)], earlier);
    }
    case Op::MultiplyAdd: return {a.value + b.value * step.number, a.error + b.error};
    case Op::Quotient: return {floor(a.value / step.number), a.error};
    case Op::Remainder: return {a.value - floor(a.value / step.number) * step.number, a.error};
    case Op::Within: return {a.value >= 0 && a.value < step.number ? 1.0 : 0.0, a.error};
    // A kernel may have scaled the two before it adds them.
    case Op::Add: return rounded(a.value + b.value, a.error + b.error, fabs(a.value) + fabs(b.value), step.precision);
    case Op::Subtract:
      return rounded(a.value - b.value, a.error + b.error, fabs(a.value) + fabs(b.value), step.precision);
    case Op::Multiply: return product(a, b, step.precision);
    case Op::Round: return rounded(a.value, a.error, fabs(a.value), step.precision);
    case Op::Widen: return {a.value, a.error + fabs(b.value) + b.error};
    case Op::Select: return selected(a, b, registers[step.third]);
    case Op::Only: return b.value != 0 && b.error == 0 ? a : Estimate{0, notANumber()};
    default: return applied(step.op, a, b, step.precision);
  }
}

PORTABLE Count threadsPerGroup(const Program& program, const Stage& stage) {
  return (stage.isPerPick ? program.checks[stage.check].picks : 1) * stage.kept * stage.outer * stage.shares;
}

PORTABLE Cell folded(const Cell& a, const Cell& b, Fold fold) {
  const auto higher = [](double x, double y) { return bitsAs<Bits>(x) > bitsAs<Bits>(y) ? x : y; };
  if (fold == Fold::Maximum) return {higher(a.value, b.value), higher(a.error, b.error), 0, 0};
  return {a.value + b.value, a.error + b.error, a.magnitudes + b.magnitudes, a.squares + b.squares};
}

PORTABLE Cell cellOf(Estimate term, Fold fold) {
  if (fold == Fold::Sum) return {term.value, term.error, fabs(term.value), term.value * term.value};
  return {bitsAs<double>(ordered(term.value)), bitsAs<double>(ordered(term.value + term.error)), 0, 0};
}

/// What one thread has for a cell.
struct Share {
  Cell* target;
  Cell cell;
};

template <class... OnLoad>
OUTLINED Share runThread(const Run& run, const Groups& groups, const Stage& stage, Count thread,
                         const OnLoad&... onLoad) {
  const Count positions = stage.kept * stage.outer,
              picks = stage.isPerPick ? groups.program->checks[stage.check].picks : 1;
  const Count item = thread / stage.shares;
  Place at{item / positions / picks, item / positions % picks, item % positions, thread % stage.shares};
  Estimate registers[mostRegisters];
  registers[0] = {0, 0};
  Share own{cellsOf(groups, stage, at.group, at.pick) + at.position / stage.outer, {}};
  for (int next = stage.first; at.counter < stage.inner; at.counter += stage.shares, next = stage.loop) {
    for (; next < stage.end; ++next) {
      if (next == stage.loop && stage.fold != Fold::Sample && !stage.isGuardInLoop && registers[stage.guard].value == 0)
        return own;
      const Instruction step = groups.program->instructions[next];
      registers[step.result] = resultOf(step, registers, run, groups, stage, at, onLoad...);
    }
    const Estimate term = registers[stage.term], guard = registers[stage.guard];
    if (stage.fold == Fold::Sample) return {own.target, {term.value, term.error + guard.error, guard.value, 0}};
    if (guard.value != 0) own.cell = folded(own.cell, cellOf(term, stage.fold), stage.fold);
  }
  return own;
}

PORTABLE void deliver(const Share& share, Fold fold) {
  Cell& cell = *share.target;
  const Cell& own = share.cell;
  if (fold == Fold::Sample) {
    cell = own;
  } else if (fold == Fold::Maximum) {
    raiseBitsTo(cell.value, bitsAs<Bits>(own.value));
    raiseBitsTo(cell.error, bitsAs<Bits>(own.error));
  } else {
    addTo(cell.value, own.value);
    if (own.error != 0) addTo(cell.error, own.error);
    addTo(cell.magnitudes, own.magnitudes);
    addTo(cell.squares, own.squares);
  }
}

/// `onLoad`, if there is one, hears the buffer and the offset of each element that is read.
template <class... OnLoad>
PORTABLE void runStage(const Run& run, const Groups& groups, const Stage& stage, const Team& team,
                       const OnLoad&... onLoad) {
  const Count threads = groups.count * threadsPerGroup(*groups.program, stage);
  for (Count first = team.number * team.size; first < threads; first += team.count * team.size) {
    Share own = first + team.thread < threads ? runThread(run, groups, stage, first + team.thread, onLoad...) : Share{};
    // Thousands of threads would otherwise take turns at the cell of a long sum.
    const auto fold = [&](const Cell& a, const Cell& b) { return folded(a, b, stage.fold); };
    if (gather(own.target, own.cell, fold) && own.target) deliver(own, stage.fold);
  }
}

}  // namespace cudnncheck::reference
