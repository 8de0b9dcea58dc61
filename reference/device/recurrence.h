// The forward pass of an RNN, which no formula for one element can express. One team takes each sequence.
//
// A bound on the error would multiply at every step, and soon say nothing. So the network is also run several times
// with errors put in wherever a library rounds, and the tolerance follows how far those runs stray.
#pragma once

#include "estimate.h"
#include "sampling.h"

namespace cudnncheck::reference {

/// One number of the network, in the exact run and then in the perturbed ones.
struct alignas(16) Ensemble {
  static constexpr int runs = 7;
  static constexpr Count words = runs + 1;

  double in[runs];
  double error;  // of a result, once all steps are done
};

template <class ValueIn>
PORTABLE Ensemble ensembleOf(const ValueIn& valueIn) {
  Ensemble made{};
  for (int run = 0; run < Ensemble::runs; ++run) made.in[run] = valueIn(run);
  return made;
}

/// Sets the errors of one vector. A unit may stray little by chance, so it also gets what the others do on average.
PORTABLE void judge(Ensemble* units, Count width) {
  double squares = 0;
  for (Count unit = 0; unit < width; ++unit) {
    Ensemble& own = units[unit];
    own.error = 0;
    for (int run = 1; run < Ensemble::runs; ++run)
      own.error = isFinite(own.in[run] - own.in[0]) ? fmax(own.error, fabs(own.in[run] - own.in[0])) : infinity();
    squares += own.error * own.error;
  }
  const double average = sqrt(squares / static_cast<double>(width));
  for (Count unit = 0; unit < width; ++unit)
    units[unit].error = isFinite(units[unit].in[0]) ? units[unit].error + average : notANumber();
}

/// One unit of one layer, at one step.
struct Unit {
  const Run& run;
  const Network& network;
  const int* pieces;  // of its layer
  Count number, step;
  const Ensemble *inputs, *earlier;
  Count inputCount;
  Bits place;  // which differs for each rounding

  /// A library's errors may all have one sign, cut towards 0, come again at each step, or be random.
  PORTABLE Ensemble perturbed(const Ensemble& given, double error, double size) {
    const double bound = error + network.unit * size + network.tiniest;
    const Bits lasting = scrambled(++place, 0), passing = scrambled(lasting, static_cast<Bits>(step));
    return ensembleOf([&](int run) {
      if (run == 0) return given.in[0];
      const bool rises = run == 1 || (run == 2 ? given.in[0] < 0 : ((run < 5 ? lasting : passing) >> run & 1) != 0);
      return size + bound < network.largest ? given.in[run] + (rises ? bound : -bound) : notANumber();
    });
  }
  PORTABLE Ensemble stored(const Ensemble& given) { return perturbed(given, 0, fabs(given.in[0])); }

  PORTABLE Ensemble rowTimes(Network::Piece matrix, Network::Piece bias, Count gate, const Ensemble* vector,
                             Count length) {
    const Buffer& weights = run.buffers[Network::Weights];
    const Count row = gate * network.hidden + number;
    const double first = bias == Network::Pieces || pieces[bias] < 0 ? 0 : elementAt(weights, pieces[bias] + row);
    Ensemble sum = ensembleOf([&](int /*run*/) { return first; });
    double squares = first * first;
    for (Count column = 0; column < length; ++column) {
      const double weight = elementAt(weights, pieces[matrix] + row * length + column);
      const Ensemble factor = vector[column];
      for (int run = 0; run < Ensemble::runs; ++run) sum.in[run] += weight * factor.in[run];
      squares += weight * factor.in[0] * weight * factor.in[0];
    }
    const double size = fabs(sum.in[0]), norm = sqrt(squares), terms = static_cast<double>(length);
    return perturbed(sum, network.unitOfSums * (terms / 8 * size + sqrt(terms) * norm) + sqrt(terms) * network.tiniest,
                     size + norm);
  }
  PORTABLE Ensemble ofInputs(Count gate) {
    return rowTimes(Network::InputMatrix, Network::InputBias, gate, inputs, inputCount);
  }
  PORTABLE Ensemble ofEarlier(Count gate) {
    return rowTimes(Network::RecurrentMatrix, Network::RecurrentBias, gate, earlier, network.outputs);
  }
  PORTABLE Ensemble sumOf(Count gate) {
    const Ensemble a = ofInputs(gate), b = ofEarlier(gate);
    return stored(ensembleOf([&](int run) { return a.in[run] + b.in[run]; }));
  }

  PORTABLE Ensemble squashed(const Ensemble& given, bool isSigmoid = false) {
    const Ensemble result = ensembleOf([&](int run) {
      const double value = exactly(Op::Tanh, isSigmoid ? given.in[run] / 2 : given.in[run], 0);
      return isSigmoid ? (value + 1) / 2 : value;
    });
    return perturbed(result, network.errorOfTanh, fabs(result.in[0]));
  }
  PORTABLE Ensemble gate(Count which) { return squashed(sumOf(which), true); }
  PORTABLE Ensemble times(const Ensemble& a, const Ensemble& b) {
    return stored(ensembleOf([&](int run) { return a.in[run] * b.in[run]; }));
  }

  PORTABLE Ensemble lstm(Ensemble& cell) {
    const Ensemble input = gate(0), added = times(input, squashed(sumOf(2))), forget = gate(1);
    cell = stored(ensembleOf([&](int run) { return forget.in[run] * cell.in[run] + added.in[run]; }));
    const Ensemble output = gate(3);
    return times(output, squashed(cell));
  }

  PORTABLE Ensemble gru() {
    const Ensemble reset = gate(0), kept = times(reset, ofEarlier(2)), given = ofInputs(2);
    const Ensemble fresh = squashed(stored(ensembleOf([&](int run) { return given.in[run] + kept.in[run]; })));
    const Ensemble update = gate(1), before = earlier[number];
    const Ensemble blend =
        ensembleOf([&](int run) { return (1 - update.in[run]) * fresh.in[run] + update.in[run] * before.in[run]; });
    return perturbed(blend, 0, fabs(fresh.in[0]) + fabs(before.in[0]));
  }

  PORTABLE Ensemble next(Ensemble& cell) {
    if (network.cell == Network::Cell::Lstm) return lstm(cell);
    if (network.cell == Network::Cell::Gru) return gru();
    const Ensemble sum = sumOf(0);
    if (network.cell == Network::Cell::Tanh) return squashed(sum);
    return ensembleOf([&](int run) { return sum.in[run] < 0 ? 0 : sum.in[run]; });
  }
};

/// One sequence of the batch, and its part of the derived buffer.
struct Recurrence {
  const Run& run;
  const Network& network;
  const Team& team;
  const int* table;
  Count steps;
  Ensemble* memory;

  PORTABLE Count rowAt(Count step) const { return table[2 * network.batch + step] + team.number * network.batchStride; }
  /// Layer 0 has the inputs, and each other one the outputs of the layer below.
  PORTABLE Ensemble* vectorAt(Count layer, Count step) const {
    return memory + network.firstVector + (layer % 2 * network.mostSteps + step) * network.widest;
  }
  PORTABLE Ensemble* hiddenOf(Count pass) const { return memory + pass * network.outputs; }
  PORTABLE Ensemble* cellsOf(Count pass) const { return memory + network.firstCell + pass * network.hidden; }

  /// Zeros for a buffer that the call does not have, and NaNs for one that it has overwritten.
  PORTABLE void read(Ensemble* units, Count width, int buffer, Count row) const {
    for (Count unit = team.thread; unit < width; unit += team.size) {
      const double value = buffer < 0                      ? 0
                           : run.buffers[buffer].span == 0 ? notANumber()
                                                           : elementAt(run.buffers[buffer], row * width + unit);
      units[unit] = ensembleOf([&](int /*run*/) { return value; });
    }
  }

  /// A pass is one direction of one layer.
  PORTABLE void runPass(Count pass) const {
    const Count layer = pass / network.directions, direction = pass % network.directions;
    const Count inputCount = layer == 0 ? network.inputs : network.directions * network.outputs;
    const int* pieces = table + 2 * network.batch + network.steps + pass * Network::Pieces;
    const bool projects = network.outputs < network.hidden;
    Ensemble* const unprojected = cellsOf(network.layers * network.directions);
    read(hiddenOf(pass), network.outputs, network.firstHidden, pass * network.batch + team.number);
    read(cellsOf(pass), network.hidden, network.firstCells, pass * network.batch + team.number);
    const Ensemble* earlier = hiddenOf(pass);
    for (Count turn = 0; turn < steps; ++turn) {
      const Count step = direction == 0 ? turn : steps - 1 - turn;
      Ensemble* const results = vectorAt(layer + 1, step) + direction * network.outputs;
      const auto unitAt = [&](Count number, Count stage) {
        const Bits place = static_cast<Bits>((2 * pass + stage) * network.hidden + number) << 8;
        return Unit{run, network, pieces, number, step, vectorAt(layer, step), earlier, inputCount, place};
      };
      meet();
      for (Count number = team.thread; number < network.hidden; number += team.size)
        (projects ? unprojected : results)[number] = unitAt(number, 0).next(cellsOf(pass)[number]);
      meet();
      for (Count number = team.thread; projects && number < network.outputs; number += team.size)
        results[number] =
            unitAt(number, 1).rowTimes(Network::Projection, Network::Pieces, 0, unprojected, network.hidden);
      earlier = results;
    }
    meet();
    for (Count unit = team.thread; unit < network.outputs; unit += team.size) hiddenOf(pass)[unit] = earlier[unit];
  }
};

PORTABLE void recurStep(const Run& run, const Network& network, const Team& team) {
  if (run.buffers[Network::Table].span == 0 || run.buffers[Network::Derived].span == 0) return;
  const auto* table = reinterpret_cast<const int*>(run.buffers[Network::Table].address);
  auto* const derived = reinterpret_cast<double*>(run.buffers[Network::Derived].address);
  const Count length = table[team.number], start = table[network.batch + team.number];
  const bool isFollowed = start >= 0 && run.buffers[Network::Weights].span != 0;
  const Count steps = !isFollowed ? 0 : length < network.mostSteps ? length : network.mostSteps;
  const Recurrence own{run,   network, team,
                       table, steps,   reinterpret_cast<Ensemble*>(derived + (isFollowed ? start : 0))};

  for (Count step = team.thread; step < (network.isPacked ? length : network.steps); step += team.size)
    derived[network.batch + own.rowAt(step)] =
        step < steps ? static_cast<double>(own.vectorAt(network.layers, step)->in - derived) : notANumber();
  if (team.thread == 0)
    derived[team.number] = isFollowed && steps == length ? static_cast<double>(start) : notANumber();
  if (steps == 0) return;

  const Count passes = network.layers * network.directions;
  for (Count step = 0; step < steps; ++step)
    own.read(own.vectorAt(0, step), network.inputs, Network::Inputs, own.rowAt(step));
  for (Count pass = 0; pass < passes; ++pass) own.runPass(pass);
  meet();
  for (Count which = team.thread; which < steps * network.directions; which += team.size)
    judge(own.vectorAt(network.layers, which / network.directions) + which % network.directions * network.outputs,
          network.outputs);
  for (Count pass = team.thread; pass < passes; pass += team.size)
    judge(own.hiddenOf(pass), network.outputs), judge(own.cellsOf(pass), network.hidden);
}

}  // namespace cudnncheck::reference
