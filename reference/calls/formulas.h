// Gathers the buffers and the formulas of one call.
#pragma once

#include "reference/operations/operations.h"
#include "reference/reference.h"

namespace cudnncheck::reference {

/// Every method may throw Unsupported.
class Formulas {
 public:
  explicit Formulas(const Call& ofCall) : call(ofCall) {}

  const Call& call;
  Terms terms;
  Reference reference;

  /// `offsets` gives where each batch of a ragged tensor starts.
  Field input(const BufferRole& role, const Field& offsets = {});
  void inputOfUnknownLength(const BufferRole& role) { add(role, true); }
  Term scalar(size_t place, DataType type);
  void expect(BufferRole role, const Field& expected, const Field& offsets = {});
  /// Of an input.
  void expectAtLeast(const BufferRole& role, const Field& least, const Field& offsets);
  void scanOnly(const BufferRole& role) { add(role, false); }

  // The same for the parameters of a function of the classic API.
  [[nodiscard]] BufferRole roleOf(Name name) const;
  [[nodiscard]] Dims dims(Name name) const { return roleOf(name).layout.dims; }
  Field input(Name name) { return input(roleOf(name)); }
  Term scalar(Name name);
  [[nodiscard]] bool isZero(Name scale) const;
  /// alpha * result + beta * the output, where it has a beta. An output that is NULL is left out.
  void expect(Name output, const Field& result, Name alpha = {});

 private:
  int add(BufferRole role, bool isRagged);
  Field loaded(int buffer, const Tensor& layout, const Field& offsets);
  void check(int buffer, const Tensor& layout, const Field& expected, const Field& offsets, bool isLowerBound);
};

/// These return false for a function that they do not cover.
bool addClassicFormulas(Formulas& formulas);
bool addNormalizationFormulas(Formulas& formulas);
bool addCtcFormulas(Formulas& formulas);
bool addRnnFormulas(Formulas& formulas);
bool addBlasFormulas(Formulas& formulas);
void addLtFormulas(Formulas& formulas, const LtMatmul& matmul);
void addGraphFormulas(Formulas& formulas, const EngineNotes& notes);

/// A graph's pointwise operation, on its inputs in the order of their ports.
Term pointwise(const Backend& settings, bool isLoaded, const Indices& inputs);
Term geluByTanh(Term x);
double realSetting(const Backend& settings, Attribute attribute, double otherwise);

}  // namespace cudnncheck::reference
