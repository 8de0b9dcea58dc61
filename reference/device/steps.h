// The steps of a run: a scan, and if it is recomputed, its stages and then the comparison.
#pragma once

#include "alignment.h"
#include "interpreter.h"
#include "recurrence.h"
#include "scan.h"

namespace cudnncheck::reference {

OUTLINED Sample sampleAt(const Run& run, const Groups& groups, const Check& check, Count number, bool withIndex) {
  const Count group = number / check.picks, pick = number % check.picks;
  const Cell& cell = *cellsOf(groups, groups.program->stages[check.lastStage], group, pick);
  Sample sample{{}, cell.magnitudes, cell.value, toleranceOf({cell.value, cell.error}, check.precision)};
  for (int axis = 0; withIndex && axis < check.rank; ++axis)
    sample.index[axis] = coordinateOf(run, check, groups.count, group, pick, axis);
  return sample;
}

PORTABLE void compare(const Run& run, const Groups& groups, int which, const Team& team) {
  const Check& check = groups.program->checks[which];
  Compared& compared = run.outcome->compared[which];
  Bits judged = 0, worstKey = 0;
  for (Count number = team.thread; number < groups.count * check.picks; number += team.size) {
    const double excess = excessOf(sampleAt(run, groups, check, number, false), check.precision, check.isLowerBound);
    if (excess < 0) continue;
    ++judged;
    const Bits key = Bits{bitsAs<unsigned>(static_cast<float>(excess))} << 32 | static_cast<Bits>(number);
    worstKey = key > worstKey ? key : worstKey;
    if (excess <= 1) continue;
    addTo(compared.wrong, Bits{1});
    const Sample sample = sampleAt(run, groups, check, number, true);
    for (int axis = 0; axis < check.rank; ++axis) {
      raiseTo(compared.lowest[axis], ~static_cast<Bits>(sample.index[axis]));
      raiseTo(compared.highest[axis], static_cast<Bits>(sample.index[axis]));
    }
  }
  if (judged != 0) addTo(compared.judged, judged), raiseTo(compared.worstKey, worstKey);
  meet();
  if (team.thread != 0) return;
  const Bits worst = static_cast<volatile Compared&>(compared).worstKey;
  compared.worst = sampleAt(run, groups, check, static_cast<Count>(worst & 0xFFFFFFFF), true);
  compared.atFirstBad = sampleAt(run, groups, check, 0, run.outcome->scanned[check.buffer].bad != 0);
}

PORTABLE Team alone(const Team& team) { return {team.thread, team.size, 0, 1}; }

PORTABLE bool hasBadInput(const Run& run) {
  bool any = false;
  for (int place = 0; place < run.bufferCount; ++place) {
    const volatile Scanned& scanned = run.outcome->scanned[place];
    if (!run.buffers[place].isOutput) any |= scanned.bad != scanned.negativeInfinite;
  }
  return any;
}

/// By the time that the host hears of a NaN, the inputs are gone. So one team recomputes that element here and now.
OUTLINED void recomputeFirstBad(const Run& run, const Team& team, Scanned& shared) {
  Spare& spare = *run.spare;
  meet();
  if (team.thread == 0) shared.bad = take(spare.isTaken) ? 1 : 0;
  meet();
  if (shared.bad == 0) return;
  copyWords(team, &spare.program, run.original, sizeof(Program));
  const Groups one{&spare.program, spare.cells, 1};
  for (int which = 0; which < spare.program.checkCount; ++which) {
    const Check& check = spare.program.checks[which];
    const Count bytes = check.cellsPerGroup * Count{sizeof(Cell)};
    const volatile Scanned& scanned = run.outcome->scanned[check.buffer];
    if (scanned.bad == 0 || bytes > Count{sizeof spare.cells}) continue;
    copyWords(team, spare.cells, nullptr, bytes);
    for (int stage = check.firstStage; stage <= check.lastStage; ++stage) {
      runStage(run, one, spare.program.stages[stage], team);
      showToOtherTeams();  // which also makes this team read the sums afresh
      meet();
    }
    compare(run, one, which, team);
    meet();
  }
  if (team.thread == 0) static_cast<volatile Spare&>(spare).isTaken = 0;
}

PORTABLE void notify(const Run& run, const Team& team, Notice notice, float largest) {
  if (team.thread == 0)
    *static_cast<volatile Bits*>(run.notice) = Bits{bitsAs<unsigned>(largest)} << 32 | static_cast<unsigned>(notice);
}

PORTABLE void publish(const Run& run, const Team& team, bool hasOutcome) {
  Outcome& outcome = *run.outcome;
  for (Count place = team.thread; hasOutcome && place < run.bufferCount; place += team.size)
    if (const Bits first = static_cast<volatile Scanned&>(outcome.scanned[place]).firstBad)
      outcome.scanned[place].badValue = elementAt(run.buffers[place], static_cast<Count>(~first));
  int output = 0;
  while (output + 1 < run.bufferCount && !run.buffers[output].isOutput) ++output;
  const Bits largest = static_cast<volatile Scanned&>(outcome.scanned[output]).largest;
  meet();
  if (hasOutcome) {
    copyWords(team, run.published, &outcome, sizeof outcome);
    showToHost();
  }
  copyWords(team, &outcome, nullptr,
            hasOutcome ? Count{sizeof outcome} : Count{sizeof(Bits)} + run.bufferCount * Count{sizeof(Scanned)});
  showToOtherTeams();
  meet();
  notify(run, team, hasOutcome ? Notice::HasOutcome : Notice::Clean, static_cast<float>(bitsAs<double>(largest)));
}

/// How a launch stands when a team leaves it.
struct Finish {
  bool isLast, hasSeenBad;  // the second is of all teams, and only the last one knows it
};

/// The last team also sees all that the others have written. That takes longer than the rest of a short scan, so it is
/// left out if they have written nothing.
PORTABLE Finish finish(const Run& run, const Team& team, Scanned& shared, bool hasSeenBad) {
  constexpr int badShift = 32;
  const auto finishAt = [](Bits sum) { return Finish{static_cast<unsigned>(sum) == 0, sum >> badShift != 0}; };
  meet();
  if (team.thread == 0) {
    // The first team takes their number off, so that the count ends at zero again.
    const Bits own = (Bits{hasSeenBad} << badShift) + 1 - static_cast<Bits>(team.number == 0 ? team.count : 0);
    if (hasSeenBad || run.isMeasured) showToOtherTeams();
    const Finish all = finishAt(shared.nextChunk = addTo(run.outcome->finishedTeams, own) + own);
    if (all.isLast && (all.hasSeenBad || run.isMeasured)) showToOtherTeams();
  }
  meet();
  return finishAt(shared.nextChunk);
}

PORTABLE bool isAlwaysScanned(const Run& run, int place) { return (run.alwaysScanned >> place & 1) != 0; }

/// Returns whether this team has seen a bad element.
PORTABLE bool scanInShares(const Run& run, Team team, Scanned& shared) {
  bool hasSeenBad = false;
  for (int place = 0; place < run.bufferCount; ++place) {
    if (!isAlwaysScanned(run, place)) continue;
    const Count chunks = chunksOf(run.buffers[place]);
    if (team.number < chunks) {
      const Scanned own = scanShare(run.buffers[place], team);
      hasSeenBad |= own.bad != 0;
      if (run.isMeasured) record(own, team, shared, run.outcome->scanned[place]);
    }
    // The next buffer starts with the team after the last one of this.
    team.number -= static_cast<unsigned>(chunks) % static_cast<unsigned>(team.count);
    if (team.number < 0) team.number += team.count;
  }
  return holdsForAny(hasSeenBad);
}

/// For the teams that have seen a bad element.
OUTLINED void recordTheRest(const Run& run, const Team& team, Scanned& shared) {
  for (int place = 0; place < run.bufferCount; ++place) {
    if (!run.buffers[place].isScanned || (run.isMeasured && isAlwaysScanned(run, place))) continue;
    Scanned& all = run.outcome->scanned[place];
    record(scanWhatIsLeft(run.buffers[place], team, shared, all), team, shared, all);
  }
}

PORTABLE void scanStep(const Run& run, const Team& team, Scanned& shared) {
  if (run.isRecomputed) {
    copyWords(team, run.program, run.original, run.programBytes);
    for (Count cell = team.number * team.size + team.thread; cell < run.cellCount; cell += team.count * team.size)
      run.cells[cell] = {};
  }
  const bool hasSeenBad = scanInShares(run, team, shared);
  if (run.isRecomputed) return;
  if (hasSeenBad) recordTheRest(run, team, shared);
  const Finish all = finish(run, team, shared, hasSeenBad);
  if (!all.isLast) return;
  if (!all.hasSeenBad && !run.isMeasured) return notify(run, team, Notice::Clean, 0);
  if (all.hasSeenBad && run.original && (run.isPadded || !hasBadInput(run)))
    recomputeFirstBad(run, alone(team), shared);
  publish(run, alone(team), all.hasSeenBad);
}

PORTABLE Groups groupsOf(const Run& run, int check) {
  return {run.program, run.cells + run.firstCells[check], run.groups[check]};
}

PORTABLE void stageStep(const Run& run, int stage, const Team& team) {
  runStage(run, groupsOf(run, run.program->stages[stage].check), run.program->stages[stage], team);
}

/// One team for each check.
PORTABLE void compareStep(const Run& run, const Team& team, Scanned& shared) {
  const auto check = static_cast<int>(team.number);
  compare(run, groupsOf(run, check), check, team);
  if (finish(run, team, shared, false).isLast) publish(run, alone(team), true);
}

}  // namespace cudnncheck::reference
