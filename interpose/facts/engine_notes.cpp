#include "interpose/facts/engine_notes.h"

#include "calling/backend_descriptor.h"
#include "interpose/hooks/last_error.h"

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

reference::EngineNotes readEngineNotes(uint64_t plan, Binding& library) {
  constexpr size_t mostNotes = 32;
  const HeldLastError held(library);
  BackendDescriptor config(library, BackendKind::EngineConfig), engine(library, BackendKind::Engine);
  std::vector<Note> notes(mostNotes);
  if (!config.fillFrom(plan, Attribute::PlanConfig) || !engine.fillFrom(config.address(), Attribute::ConfigEngine) ||
      !engine.get(Attribute::NumericalNotes, AttributeType::NumericalNote, notes))
    return {};
  const auto has = [&](Note note) { return std::find(notes.begin(), notes.end(), note) != notes.end(); };
  return {.usesTensorCores = has(Note::TensorCore),
          .convertsInputs = has(Note::DownConvertInputs),
          .roundsPartialSums = has(Note::ReducedPrecisionReduction) || has(Note::Nondeterministic),
          .transforms = has(Note::Fft) || has(Note::Winograd) || has(Note::WinogradTile4) || has(Note::WinogradTile6) ||
                        has(Note::WinogradTile13),
          .index = engine.number(Attribute::EngineIndex).value_or(-1)};
}

}  // namespace cudnncheck
