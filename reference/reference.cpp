#include "reference/reference.h"

#include "checker/deep/uses.h"
#include "checker/model/extent.h"
#include "checker/model/graph/describe_graph.h"
#include "checker/model/rnn.h"
#include "checker/model/scalar.h"
#include "reference/calls/formulas.h"

namespace cudnncheck::reference {
namespace {

/// Outputs are scanned only if it can be told whether a NaN came in.
Reference scanOnly(const Call& call, std::string whyNot) {
  Formulas formulas(call);
  formulas.reference.whyNot = std::move(whyNot);
  for (const BufferUse& use : usesOf(call)) {
    auto layout = use.isPadded ? std::nullopt : use.layout;
    if (const Rnn* rnn = call.get<Rnn>(arg::rnnDesc);
        rnn && layout && layout->type == DataType::Untyped && !use.isScratch && elementBytes(rnn->type) != 0)
      layout = Tensor::dense(rnn->type, {std::min(weightElements(*rnn), use.bytes() / elementBytes(rnn->type))});
    if (use.isScratch || !layout || precisionOf(layout->type) == Precision::Exact || layout->dims.product() < 1)
      continue;
    const Operand* operand = call.function->step == Step::Run ? static_cast<const Operand*>(use.argument) : nullptr;
    const std::string name = use.name.text();
    const std::string label =
        operand && operand->tensor && !operand->tensor->role.empty() ? operand->tensor->role : name;
    try {
      if (use.isRead) formulas.scanOnly({use.place, name, label, *layout});
      if (use.isWritten) formulas.scanOnly({use.place, name, label, *layout, {.isOutput = true}});
    } catch (const Unsupported&) {
      return {.whyNot = formulas.reference.whyNot};
    }
  }
  return std::move(formulas.reference);
}

template <class Add>
Reference gather(const Call& call, const Add& add) {
  Reference reference;
  try {
    Formulas formulas(call);
    if (!add(formulas) || !formulas.reference.compiled)
      throw Unsupported(std::string(call.function->name) + " is not covered");
    reference = std::move(formulas.reference);
  } catch (const Unsupported& why) {
    reference = scanOnly(call, why.what());
  }
  reference.direction = directionOf(call);
  if (call.graph) reference.operation = describe(*call.graph);
  return reference;
}

}  // namespace

Reference referenceFor(const Call& call, const EngineNotes& notes) {
  return gather(call, [&](Formulas& formulas) {
    if (call.function->step == Step::Run) return addGraphFormulas(formulas, notes), true;
    if (call.function->api == Api::Cublas) return addBlasFormulas(formulas);
    for (const Name data : {arg::xDesc, arg::yDesc, arg::dyDesc})
      if (const Tensor* tensor = call.tensor(data); tensor && tensor->type == DataType::Double)
        formulas.terms.precision = Precision::Double;
    return addNormalizationFormulas(formulas) || addCtcFormulas(formulas) || addRnnFormulas(formulas) ||
           addClassicFormulas(formulas);
  });
}

Reference referenceFor(const Call& call, const LtMatmul& matmul) {
  return gather(call, [&](Formulas& formulas) { return addLtFormulas(formulas, matmul), true; });
}

uint64_t zeroScalarsOf(const Call& call) {
  uint64_t zeros = 0;
  for (const Param& param : call.function->scalars) zeros = zeros << 1 | (scalarValue(call, param) == 0.0 ? 1 : 0);
  return zeros;
}

}  // namespace cudnncheck::reference
