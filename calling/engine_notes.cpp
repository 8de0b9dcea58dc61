#include "calling/engine_notes.h"

#include "calling/backend_descriptor.h"

namespace cudnncheck {
namespace {

/// cudnnBackendNumericalNote_t
enum class Note : int32_t {
  TensorCore,
  DownConvertInputs,
  ReducedPrecisionReduction,
  Fft,
  Nondeterministic,
  Winograd,
  WinogradTile4,
  WinogradTile6,
  WinogradTile13
};

}  // namespace

EngineNotes readEngineNotes(uint64_t plan, Callee& library) {
  constexpr size_t mostNotes = 32;
  BackendDescriptor config(library, BackendKind::EngineConfig), engine(library, BackendKind::Engine);
  std::vector<Note> notes(mostNotes);
  if (!config.fillFrom(plan, Attribute::PlanConfig) || !engine.fillFrom(config.address(), Attribute::ConfigEngine) ||
      !engine.get(Attribute::NumericalNotes, AttributeType::NumericalNote, notes))
    return {};
  const auto has = [&](Note note) { return std::find(notes.begin(), notes.end(), note) != notes.end(); };
  constexpr int32_t runtimeCompilation = 0;
  std::vector<int32_t> behaviours(mostNotes);
  if (!engine.get(Attribute::BehaviorNotes, AttributeType::BehaviorNote, behaviours)) behaviours.clear();
  return {.usesTensorCores = has(Note::TensorCore),
          .convertsInputs = has(Note::DownConvertInputs),
          .roundsPartialSums = has(Note::ReducedPrecisionReduction) || has(Note::Nondeterministic),
          .transforms = has(Note::Fft) || has(Note::Winograd) || has(Note::WinogradTile4) || has(Note::WinogradTile6) ||
                        has(Note::WinogradTile13),
          .isNondeterministic = has(Note::Nondeterministic),
          .compilesAtRunTime = std::ranges::count(behaviours, runtimeCompilation) != 0,
          .index = engine.number(Attribute::EngineIndex).value_or(-1)};
}

}  // namespace cudnncheck
