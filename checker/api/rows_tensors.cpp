// Tensor and filter descriptors, and the operations on whole tensors.
#include "checker/api/rows.h"
#include "checker/model/settings.h"
#include "checker/model/updates.h"

namespace cudnncheck::rows {
namespace {

bool isBinaryOperation(const Settings& call) {
  const auto* operation = call.get<OpTensor>(arg::opTensorDesc);
  return operation && operation->op != TensorOp::Sqrt && operation->op != TensorOp::Not;
}

/// A unary operation needs none, but checks one that it is given.
bool looksAtSecondDescriptor(const Settings& call) { return call[arg::bDesc].bits != 0 || isBinaryOperation(call); }

bool writesIndices(const Settings& call) {
  const auto* reduction = call.get<Reduction>(arg::reduceTensorDesc);
  return reduction && reduction->wantsIndices &&
         (reduction->op == ReduceOp::Min || reduction->op == ReduceOp::Max || reduction->op == ReduceOp::AbsMax);
}

std::optional<Tensor> onePerSpatialDimension(const Settings& call) {
  const int64_t rank = call.integer(arg::nbDims);
  if (rank < 3 || rank > 8) return std::nullopt;
  return Tensor::dense(DataType::Int32, {rank - 2});
}

}  // namespace

Rows tensors() {
  const Spec t = tensor("tensorDesc");
  const Spec f = filter("filterDesc");
  const Spec transform = object("transformDesc", ObjectKind::TensorTransform);
  const Spec transformToApply = object("transDesc", ObjectKind::TensorTransform);
  const Spec op = object("opTensorDesc", ObjectKind::OpTensor);
  const Spec reduce = object("reduceTensorDesc", ObjectKind::ReduceTensor);
  const Spec n = positive("n"), c = positive("c"), h = positive("h"), w = positive("w");
  const Spec rank = integer("nbDims").within(2, 8);
  const Spec dims = hostInts("dimA", "nbDims").within(1);
  const Spec typeResult = enumResult("dataType", "cudnnDataType_t");
  const Spec formatResult = enumResult("format", "cudnnTensorFormat_t");
  const Spec aDesc = tensor("aDesc"), cDesc = tensor("cDesc");
  const Spec a = in("A").as("a");
  const Spec blendedC = blended("C").as("c");
  const Spec source = in("srcData").as("x"), destination = blended("destData").as("y");
  return {
      creates("cudnnCreateTensorDescriptor", t),
      destroys("cudnnDestroyTensorDescriptor", t),
      sets("cudnnSetTensor4dDescriptor", updates::tensor4d, t, {format(), dataType(), n, c, h, w}),
      sets("cudnnSetTensor4dDescriptorEx", updates::tensor4d, t,
           {dataType(), n, c, h, w, integer("nStride"), integer("cStride"), integer("hStride"), integer("wStride")}),
      sets("cudnnSetTensorNdDescriptor", updates::tensorNd, t, {dataType(), rank, dims, hostInts("strideA", "nbDims")}),
      sets("cudnnSetTensorNdDescriptorEx", updates::tensorNd, t, {format(), dataType(), rank, dims}),
      gets("cudnnGetTensor4dDescriptor", t,
           {typeResult, result("n"), result("c"), result("h"), result("w"), result("nStride"), result("cStride"),
            result("hStride"), result("wStride")}),
      gets("cudnnGetTensorNdDescriptor", t,
           {nonNegative("nbDimsRequested"), typeResult, result("nbDims"),
            resultInts("dimA", "nbDimsRequested").upTo("nbDims"),
            resultInts("strideA", "nbDimsRequested").upTo("nbDims")}),
      gets("cudnnGetTensorSizeInBytes", t, {sizeResult("size")}),

      creates("cudnnCreateFilterDescriptor", f),
      destroys("cudnnDestroyFilterDescriptor", f),
      sets("cudnnSetFilter4dDescriptor", updates::tensor4d, f, {dataType(), format(), positive("k").as("n"), c, h, w}),
      sets("cudnnSetFilterNdDescriptor", updates::tensorNd, f,
           {dataType(), format(), rank.within(3, 8), hostInts("filterDimA", "nbDims").within(1).as("dimA")}),
      gets("cudnnGetFilter4dDescriptor", f,
           {typeResult, formatResult, result("k"), result("c"), result("h"), result("w")}),
      gets("cudnnGetFilterNdDescriptor", f,
           {nonNegative("nbDimsRequested"), typeResult, formatResult, result("nbDims"),
            resultInts("filterDimA", "nbDimsRequested").upTo("nbDims")}),
      gets("cudnnGetFilterSizeInBytes", f, {sizeResult("size")}),

      creates("cudnnCreateTensorTransformDescriptor", transform),
      destroys("cudnnDestroyTensorTransformDescriptor", transform),
      sets("cudnnSetTensorTransformDescriptor", updates::tensorTransform, transform,
           {integer("nbDims", CType::UInt32).within(3, 8), format("destFormat"),
            hostInts("padBeforeA", "nbDims").optional(), hostInts("padAfterA", "nbDims").optional(),
            hostInts("foldA").shaped(onePerSpatialDimension).optional(),
            choice("direction", "cudnnFoldingDirection_t")}),
      getsSome("cudnnGetTensorTransformDescriptor", transform,
               {integer("nbDimsRequested", CType::UInt32), enumResult("destFormat", "cudnnTensorFormat_t"),
                resultInts("padBeforeA", "nbDimsRequested"), resultInts("padAfterA", "nbDimsRequested"),
                result("foldA", CType::Void), enumResult("direction", "cudnnFoldingDirection_t")}),
      row("cudnnInitTransformDest", Purpose::Manage,
          {transform, tensor("srcDesc"), tensor("destDesc").used(ObjectUse::Fill),
           sizeResult("destSizeInBytes").ifNeeded()}),
      computes(Family::Transform, "cudnnTransformTensor",
               {alpha(), tensor("xDesc"), in("x"), beta(), tensor("yDesc"), blended("y")}),
      computes(Family::Transform, "cudnnTransformTensorEx",
               {transformToApply, alpha(), tensor("srcDesc").as("xDesc"), source, beta(),
                tensor("destDesc").as("yDesc"), destination}),
      computes(Family::Transform, "cudnnTransformFilter",
               {transformToApply, alpha(), filter("srcDesc").as("xDesc"), source, beta(),
                filter("destDesc").as("yDesc"), destination}),

      computes(Family::Fill, "cudnnSetTensor", {tensor("yDesc"), out("y"), hostValue("valuePtr")}),
      computes(Family::Fill, "cudnnScaleTensor", {tensor("yDesc"), inOut("y"), alpha()}),
      computes("cudnnAddTensor", {alpha(), aDesc, a, beta(), cDesc, blendedC.inPlace({"A"})}),

      creates("cudnnCreateOpTensorDescriptor", op),
      destroys("cudnnDestroyOpTensorDescriptor", op),
      sets("cudnnSetOpTensorDescriptor", updates::opTensor, op,
           {choice("opTensorOp", "cudnnOpTensorOp_t"), floatType("opTensorCompType"), nanOption("opTensorNanOpt")}),
      gets("cudnnGetOpTensorDescriptor", op,
           {enumResult("opTensorOp", "cudnnOpTensorOp_t"), enumResult("opTensorCompType", "cudnnDataType_t"),
            enumResult("opTensorNanOpt", "cudnnNanPropagation_t")}),
      computes("cudnnOpTensor", {op, alpha("alpha1"), aDesc, a, beta("alpha2").usedIf(isBinaryOperation),
                                 tensor("bDesc").usedIf(looksAtSecondDescriptor),
                                 in("B").as("b").usedIf(isBinaryOperation).weightedBy("alpha2"), beta(), cDesc,
                                 blendedC.inPlace({"A"})}),

      creates("cudnnCreateReduceTensorDescriptor", reduce),
      destroys("cudnnDestroyReduceTensorDescriptor", reduce),
      sets("cudnnSetReduceTensorDescriptor", updates::reduction, reduce,
           {choice("reduceTensorOp", "cudnnReduceTensorOp_t"), floatType("reduceTensorCompType"),
            nanOption("reduceTensorNanOpt"), choice("reduceTensorIndices", "cudnnReduceTensorIndices_t"),
            choice("reduceTensorIndicesType", "cudnnIndicesType_t")}),
      gets(
          "cudnnGetReduceTensorDescriptor", reduce,
          {enumResult("reduceTensorOp", "cudnnReduceTensorOp_t"), enumResult("reduceTensorCompType", "cudnnDataType_t"),
           enumResult("reduceTensorNanOpt", "cudnnNanPropagation_t"),
           enumResult("reduceTensorIndices", "cudnnReduceTensorIndices_t"),
           enumResult("reduceTensorIndicesType", "cudnnIndicesType_t")}),
      queries("cudnnGetReductionIndicesSize", {reduce, aDesc, cDesc, sizeResult()}),
      queries("cudnnGetReductionWorkspaceSize", {reduce, aDesc, cDesc, sizeResult()}),
      computes(
          "cudnnReduceTensor",
          {reduce, space("indices", "indicesSizeInBytes", Access::Write).usedIf(writesIndices).aligned(to<4>),
           byteCount("indicesSizeInBytes"), space("workspace", "workspaceSizeInBytes").as("workSpace").aligned(to<4>),
           byteCount("workspaceSizeInBytes"), alpha(), aDesc, a, beta(), cDesc, blendedC}),
  };
}

}  // namespace cudnncheck::rows
