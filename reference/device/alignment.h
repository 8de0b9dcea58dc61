// The forward recursion of a CTC loss, which no formula for one element can express. One team takes each sequence.
#pragma once

#include "estimate.h"

namespace cudnncheck::reference {

PORTABLE double logOfSum(double a, double b) {
  const double larger = fmax(a, b);
  return larger == -infinity() ? a + b : larger + log(exp(a - larger) + exp(b - larger));
}

/// One sequence of the batch. State 2i + 1 is label i, and the others are blanks.
struct Sequence {
  const Run& run;
  const Alignment& loss;
  Count number, firstLabel = 0;

  PORTABLE Count integerAt(Alignment::Place place, Count offset) const {
    return offset >= 0 && offset < run.buffers[place].span ? static_cast<Count>(elementAt(run.buffers[place], offset))
                                                           : -1;
  }
  PORTABLE Count classOf(Count state) const {
    return state % 2 == 0 ? 0 : integerAt(Alignment::Labels, firstLabel + state / 2);
  }
  PORTABLE double scoreOf(Count step, Count choice) const {
    const double given = elementAt(run.buffers[Alignment::Scores],
                                   step * loss.strides[0] + number * loss.strides[1] + choice * loss.strides[2]);
    return loss.takesSoftmax ? given : log(given);
  }
  /// -1 if a label is no class but the blank.
  PORTABLE Count stepsNeededFor(Count labels) const {
    Count steps = labels;
    for (Count state = 1; state < 2 * labels; state += 2) {
      if (classOf(state) < 1 || classOf(state) >= loss.classes) return -1;
      steps += state > 1 && classOf(state) == classOf(state - 2) ? 1 : 0;
    }
    return steps;
  }
};

PORTABLE void alignStep(const Run& run, const Alignment& loss, const Team& team) {
  if (run.buffers[Alignment::Derived].span == 0 || run.buffers[Alignment::Scores].span == 0) return;
  Sequence own{run, loss, team.number};
  for (Count earlier = 0; earlier < own.number; ++earlier)
    own.firstLabel += own.integerAt(Alignment::LabelLengths, earlier);
  const Count labels = own.integerAt(Alignment::LabelLengths, own.number),
              steps = own.integerAt(Alignment::InputLengths, own.number);
  const Count needed = own.stepsNeededFor(labels), states = 2 * labels + 1;
  double* const row = reinterpret_cast<double*>(run.buffers[Alignment::Derived].address) + own.number * loss.rowLength;
  if (team.thread == 0) row[Alignment::Cost] = notANumber(), row[Alignment::NeededSteps] = static_cast<double>(needed);
  if (needed < 1 || needed > steps || steps > loss.steps) return;

  double *const sums = row + Alignment::FirstSum, *const paths = sums + loss.steps;
  for (Count step = team.thread; step < steps; step += team.size) {
    double sum = loss.takesSoftmax ? -infinity() : 0;
    for (Count choice = 0; loss.takesSoftmax && choice < loss.classes; ++choice)
      sum = logOfSum(sum, own.scoreOf(step, choice));
    sums[step] = sum;
  }
  for (Count step = 0; step < steps; ++step) {
    meet();
    const double* before = paths + (step + 1) % 2 * states;
    for (Count state = team.thread; state < states; state += team.size) {
      double ways = step > 0 ? before[state] : state < 2 ? 0 : -infinity();
      if (step > 0 && state > 0) ways = logOfSum(ways, before[state - 1]);
      if (step > 0 && state > 1 && own.classOf(state) != own.classOf(state - 2))
        ways = logOfSum(ways, before[state - 2]);
      paths[step % 2 * states + state] = ways + own.scoreOf(step, own.classOf(state)) - sums[step];
    }
  }
  meet();
  const double* last = paths + (steps - 1) % 2 * states;
  if (team.thread == 0) row[Alignment::Cost] = -logOfSum(last[states - 1], last[states - 2]);
}

}  // namespace cudnncheck::reference
