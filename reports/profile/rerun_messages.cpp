#include "reports/profile/rerun_messages.h"

#include "checker/model/graph/graph_recipe.h"
#include "checker/model/recipe.h"
#include "reports/json_values.h"
#include "reports/save/excerpt.h"
#include "reports/trace_writer.h"

namespace cudnncheck {

// nlohmann/json finds these by name.
void to_json(Json& json, const RerunRequest& r) {
  json = {{"trace", r.trace}, {"scalars", r.scalars}, {"engine", r.engine}, {"searched", r.wasSearched}};
}
void from_json(const Json& json, RerunRequest& r) {
  r = {json.at("trace"), json.at("scalars"), json.at("engine"), json.at("searched")};
}
void to_json(Json& json, const Timing& t) { json = {t.seconds, t.spread}; }
void from_json(const Json& json, Timing& t) { t = {json.at(0), json.at(1)}; }
void to_json(Json& json, const Alternative& a) { json = {a.kind, a.change, a.timing, a.workspaceBytes}; }
void from_json(const Json& json, Alternative& a) { a = {json.at(0), json.at(1), json.at(2), json.at(3)}; }

namespace {

constexpr std::string_view needsIndices = "its work depends on lengths or indices in the program's device memory";

/// Any seed will do for dropout, which is one element.
bool holdsIndices(const GraphTensor& tensor) {
  const DataType type = tensor.layout.type;
  return !tensor.isVirtual && !tensor.isByValue && !tensor.isWritten && !tensor.isGathered &&
         (type == DataType::Int32 || (type == DataType::Int64 && tensor.layout.dims.product() > 1));
}

}  // namespace

std::string_view whyNoRerun(const Call& call) {
  if (call.function->api != Api::Cudnn) return "it is a call of cuBLAS";
  if (call.version < cudnn9) return "it is a call of cuDNN 8";
  if (call.function->isBackend()) {
    if (!call.graph || !canBeBuiltAgain(*call.graph))
      return "its plan was loaded, or its graph has a subgraph, a reordered tensor or an unknown part";
    return std::ranges::any_of(call.graph->tensors, holdsIndices) ? needsIndices : "";
  }
  if (!canBeRunAgain(call)) return "not all of its descriptors are known";
  return call.has(arg::ctcLossDesc) || call.has(arg::attnDesc) ? needsIndices : "";
}

void describeForRerun(const Call& call, RerunRequest& request) {
  trace::Excerpt excerpt;
  excerpt.add(call.graph ? finalizationOf(*call.graph, call.version) : OwnedCall(call));
  request.trace = trace::header({}) + excerpt.lines();
  for (const Operand& operand : call.operands)
    if (operand.isByValue) request.scalars[operand.uid] = operand.scalar.bits;
}

std::string requestLine(const RerunRequest& request) { return dump(request) + '\n'; }
RerunRequest parseRequest(std::string_view line) { return Json::parse(line).get<RerunRequest>(); }

std::string rerunLine(const Rerun& rerun) {
  return dump({{"status", rerun.status},
               {"why", rerun.why},
               {"engine", rerun.engine},
               {"workspace", rerun.workspaceBytes},
               {"timing", rerun.timing},
               {"alternatives", rerun.alternatives},
               {"checksum", rerun.checksum ? Json(*rerun.checksum) : Json()},
               {"wrong", rerun.wrongResult},
               {"defects", rerun.defects}}) +
         '\n';
}

Rerun parseRerun(std::string_view line) {
  const Json json = Json::parse(line);
  const Json& checksum = json.at("checksum");
  return {json.at("status"),
          json.at("why"),
          json.at("engine"),
          json.at("workspace"),
          json.at("timing"),
          json.at("alternatives"),
          checksum.is_null() ? std::nullopt : std::optional(checksum.get<uint64_t>()),
          json.at("wrong"),
          json.at("defects")};
}

}  // namespace cudnncheck
