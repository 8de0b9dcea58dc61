// Every tensor of a graph as a formula of the tensors in memory.
#pragma once

#include "checker/model/graph/graph.h"
#include "reference/calls/formulas.h"

namespace cudnncheck::reference {

class GraphFields {
 public:
  GraphFields(Formulas& formulas, const EngineNotes& notes);

  /// As the operations that read it get it.
  Field fieldOf(size_t tensor);
  /// What the operation that writes it computes, before that is stored.
  Field resultIn(size_t tensor);
  [[nodiscard]] BufferRole roleOf(size_t tensor) const;
  /// With no `at` unless it is ragged.
  Field offsetsOf(size_t tensor);

 private:
  /// With no `at` if the operation has none there.
  Field portOf(const Operation& operation, std::string_view suffix);
  [[nodiscard]] std::pair<const Operation*, const Port*> writerOf(size_t tensor) const;
  [[nodiscard]] Arithmetic arithmeticOf(const Operation& operation) const;
  Field stored(size_t tensor);

  Field convolutionResult(const Operation& operation, size_t tensor);
  Field pointwiseResult(const Operation& operation, const Tensor& result);
  Field reductionResult(const Operation& operation, Dims result);
  Field reshapeResult(const Operation& operation, const Tensor& result);
  Field resampleResult(const Operation& operation, const Dims& result);
  Field normalizationResult(const Operation& operation, std::string_view port);
  Field normalizationGradientResult(const Operation& operation, std::string_view port);
  Field attentionResult(const Operation& operation, std::string_view port);

  Formulas& out_;
  const Graph& graph_;
  EngineNotes notes_;
  bool isLoaded_;
  Precision coarsestInput_ = Precision::Exact, coarsestOutput_ = Precision::Exact;
  std::map<size_t, Field> fields_;
  std::map<std::vector<int>, Term> elements_;  // by a tensor and the nodes of an index
};

/// A cache of pages as the tensor [batch, head, ...] that it holds. The sequence runs along `axis` of that tensor and
/// `axisInPage` of the pages, which differ where K is loaded transposed.
Field unpaged(const Field& pages, size_t axisInPage, const Field& table, const Dims& dims, size_t axis);

}  // namespace cudnncheck::reference
