// The graph neural networks of libcudnn_ext. The sizes of their buffers lie in structures that are not read, so only
// where each pointer points is checked.
#include "checker/api/rows.h"

namespace cudnncheck::rows {
namespace {

std::optional<Tensor> unknownExtent(const Settings& /*call*/) { return std::nullopt; }
Spec read(RowName name) { return in(name).shaped(unknownExtent).optional(); }
Spec written(RowName name) { return out(name).shaped(unknownExtent).optional(); }

Function launch(std::string_view name, Specs rest) {
  Function function = row(name, Purpose::Compute, {Spec("stream", Role::Stream), opaque("graph")});
  for (const Spec& spec : rest) function.params.push_back(spec.param);
  return since(newestKnownCudnn, std::move(function));
}

}  // namespace

Rows graphNetworks() {
  return {
      launch("cudnnGnnAggHgBasisPostForward",
             {read("edgeTypes"), integer("nEdgeTypes"), read("srcFeatures"), read("weightsComb"), written("output"),
              integer("dim"), integer("nBases"), integer("concatOwn"), integer("normByEdgeType")}),
      launch("cudnnGnnAggHgBasisPostBackward",
             {read("edgeTypes"), integer("nEdgeTypes"), read("gradOutput"), read("srcFeatures"), read("weightsComb"),
              written("gradSrcFeatures"), written("gradWeights"), integer("dim"), integer("nBases"),
              integer("concatOwn"), integer("normByEdgeType")}),
      launch("cudnnGnnAggSimpleForward",
             {read("nodeFeatures"), read("edgeFeatures"), read("concatFeatures"), written("output"),
              written("outPositions"), integer("nodeFeatDim"), integer("edgeFeatDim"), integer("concatFeatDim"),
              dataType("dataType"), choice("aggOp", "cudnnGnnAggOp_t")}),
      launch("cudnnGnnAggSimpleBackward",
             {read("gradOutput"), read("outPositions"), written("gradNodeFeatures"), written("gradEdgeFeatures"),
              written("gradConcatFeatures"), integer("nodeFeatDim"), integer("edgeFeatDim"), integer("concatFeatDim"),
              dataType("dataType"), choice("aggOp", "cudnnGnnAggOp_t")}),
      launch("cudnnGnnMhaGatForward", {read("srcFeatures"), read("dstFeatures"), read("edgeFeatures"),
                                       read("attnWeights"), read("dropoutMask"), written("output"), written("smScores"),
                                       integer("dimNode"), integer("dimEdge"), opaque("params"), dataType("dataType")}),
      launch("cudnnGnnMhaGatBackward", {read("gradOut"),
                                        read("srcFeatures"),
                                        read("dstFeatures"),
                                        read("edgeFeatures"),
                                        read("attnWeights"),
                                        read("smScores"),
                                        read("dropoutMask"),
                                        read("gradAttention"),
                                        written("gradSrcFeatures"),
                                        written("gradDstFeatures"),
                                        written("gradEdgeFeatures"),
                                        written("gradWeights"),
                                        written("gradSmScores"),
                                        written("gradWspaceFeat"),
                                        written("gradWspaceWeights"),
                                        integer("dimNode"),
                                        integer("dimEdge"),
                                        opaque("params"),
                                        dataType("dataType"),
                                        dataType("gradDataType"),
                                        dataType("gradWeightType")}),
      launch("cudnnGnnMhaGatV2Forward",
             {read("srcFeatures"), read("dstFeatures"), read("edgeFeatures"), read("attnWeights"), read("dropoutMask"),
              written("output"), written("smScores"), written("actScores"), integer("dimNode"), opaque("params"),
              dataType("dataType")}),
      launch(
          "cudnnGnnMhaGatV2Backward",
          {read("gradOut"),        read("srcFeatures"),        read("dstFeatures"),        read("edgeFeatures"),
           read("attnWeights"),    read("smScores"),           read("actScores"),          read("dropoutMask"),
           read("gradAttention"),  written("gradSrcFeatures"), written("gradDstFeatures"), written("gradEdgeFeatures"),
           written("gradWeights"), written("gradSmScores"),    written("gradWspaceFeat"),  written("gradWspaceWeights"),
           integer("dimNode"),     opaque("params"),           dataType("dataType"),       dataType("gradType")}),
      launch("cudnnGnnMhaSimpleForward",
             {read("keyFeatures"), read("queryFeatures"), read("valueFeatures"), read("edgeFeatures"),
              read("scoreBias"), read("scoreWeight"), read("dropoutMask"), written("output"), written("smScores"),
              integer("dimNode"), integer("normByDim"), opaque("params"), dataType("dataType")}),
      launch("cudnnGnnMhaSimpleBackward", {read("gradOutput"),
                                           read("keyFeatures"),
                                           read("queryFeatures"),
                                           read("valueFeatures"),
                                           read("edgeFeatures"),
                                           read("scoreWeight"),
                                           read("smScores"),
                                           read("dropoutMask"),
                                           read("gradAttention"),
                                           written("gradKeyFeatures"),
                                           written("gradQueryFeatures"),
                                           written("gradValueFeatures"),
                                           written("gradEdgeFeatures"),
                                           written("gradWorkspace"),
                                           written("gradSmScores"),
                                           written("gradScoreBias"),
                                           written("gradScoreWeight"),
                                           integer("dimNode"),
                                           integer("normByDim"),
                                           opaque("params"),
                                           dataType("dataType"),
                                           dataType("gradType")}),
  };
}

}  // namespace cudnncheck::rows
