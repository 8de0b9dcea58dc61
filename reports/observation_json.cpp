// The facts of the option verify, in traces and reports.
#include <fmt/format.h>

#include "reports/json_values.h"

namespace cudnncheck {
namespace {

/// JSON has no NaN and no infinity.
Json realJson(double number) { return std::isfinite(number) ? Json(number) : Json(fmt::to_string(number)); }
double realOf(const Json& json) { return json.is_string() ? std::stod(json.get<std::string>()) : json.get<double>(); }

constexpr std::array<std::string_view, 3> directionNames{"forward", "backward", "unknown"};

}  // namespace

void to_json(Json& json, const Recomputed& sample) {
  json = {{"index", sample.index},
          {"got", realJson(sample.got)},
          {"expected", realJson(sample.expected)},
          {"tolerance", realJson(sample.tolerance)}};
}

void from_json(const Json& json, Recomputed& sample) {
  sample = {json.at("index"), realOf(json.at("got")), realOf(json.at("expected")), realOf(json.at("tolerance"))};
}

void to_json(Json& json, const ObservedTensor& tensor) {
  json = {{"name", tensor.name},
          {"label", tensor.label},
          {"type", tensor.type},
          {"dims", tensor.dims},
          {"output", tensor.isOutput},
          {"scanned", tensor.isScanned},
          {"bad", tensor.bad},
          {"negative_infinite", tensor.negativeInfinite},
          {"first_bad", tensor.firstBad},
          {"bad_value", realJson(tensor.badValue)},
          {"largest", tensor.largest},
          {"judged", tensor.judged},
          {"wrong", tensor.wrong},
          {"lowest_wrong", tensor.lowestWrong},
          {"highest_wrong", tensor.highestWrong}};
  if (tensor.worst) json["worst"] = *tensor.worst;
  if (tensor.atFirstBad) json["at_first_bad"] = *tensor.atFirstBad;
}

void from_json(const Json& json, ObservedTensor& tensor) {
  tensor = {json.at("name"),         json.at("label"),
            json.at("type"),         json.at("dims"),
            json.at("output"),       json.at("scanned"),
            json.at("bad"),          json.at("negative_infinite"),
            json.at("first_bad"),    realOf(json.at("bad_value")),
            json.at("largest"),      json.at("judged"),
            json.at("wrong"),        json.at("lowest_wrong"),
            json.at("highest_wrong")};
  if (json.contains("worst")) tensor.worst = json.at("worst").get<Recomputed>();
  if (json.contains("at_first_bad")) tensor.atFirstBad = json.at("at_first_bad").get<Recomputed>();
}

void to_json(Json& json, const SecondRun& again) {
  json = {{"value", realJson(again.value)},
          {"tried_others", again.hasTriedOthers},
          {"right_other", again.rightOther},
          {"wrong_others", again.wrongOthers}};
}

void from_json(const Json& json, SecondRun& again) {
  again = {realOf(json.at("value")), json.at("tried_others"), json.at("right_other"), json.at("wrong_others")};
}

void to_json(Json& json, const Observation& seen) {
  json = {{"function", seen.function},
          {"operation", seen.operation},
          {"library", seen.library},
          {"from", seen.site},
          {"path", seen.path},
          {"sequence", seen.sequence},
          {"run", seen.run},
          {"configuration", seen.configuration},
          {"direction", directionNames.at(static_cast<size_t>(seen.direction))},
          {"pytorch", seen.isOfPyTorch},
          {"padded", seen.isPadded},
          {"uses_half", seen.processUsesHalf},
          {"follows_finding", seen.followsFinding},
          {"last_clean", seen.lastClean},
          {"engine", seen.engine},
          {"tensors", seen.tensors}};
  if (seen.secondRun) json.update({{"second_run", *seen.secondRun}, {"gpu", seen.gpu}});
}

void from_json(const Json& json, Observation& seen) {
  const auto* direction =
      std::find(directionNames.begin(), directionNames.end() - 1, json.at("direction").get<std::string>());
  seen = {json.at("function"),
          json.at("operation"),
          json.at("library"),
          json.at("from"),
          json.at("path"),
          json.at("sequence"),
          json.at("run"),
          json.at("configuration"),
          static_cast<Direction>(direction - directionNames.begin()),
          json.at("pytorch"),
          json.at("padded"),
          json.at("uses_half"),
          json.at("follows_finding"),
          json.at("last_clean"),
          json.at("engine"),
          json.at("tensors")};
  if (json.contains("second_run")) seen.secondRun = json.at("second_run").get<SecondRun>();
  seen.gpu = json.value("gpu", "");
}

void to_json(Json& json, const Magnitudes& magnitudes) {
  Json points = Json::array();
  for (const double point : magnitudes.points) points.push_back(realJson(point));
  json = {{"name", magnitudes.name},
          {"type", magnitudes.type},
          {"runs_per_point", magnitudes.runsPerPoint},
          {"points", points}};
}

void from_json(const Json& json, Magnitudes& magnitudes) {
  magnitudes = {json.at("name"), json.at("type"), json.at("runs_per_point")};
  for (const Json& point : json.at("points")) magnitudes.points.push_back(realOf(point));
}

void to_json(Json& json, const Coverage& coverage) {
  json = {{"scanned_calls", coverage.scannedCalls},
          {"recomputed_calls", coverage.recomputedCalls},
          {"recomputed_configurations", coverage.recomputedConfigurations},
          {"other_configurations", coverage.otherConfigurations},
          {"unscanned_calls", coverage.unscannedCalls},
          {"closest", coverage.closest},
          {"magnitudes", coverage.magnitudes}};
}

void from_json(const Json& json, Coverage& coverage) {
  coverage = {json.at("scanned_calls"),
              json.at("recomputed_calls"),
              json.at("recomputed_configurations"),
              json.at("other_configurations"),
              json.at("unscanned_calls"),
              json.at("closest"),
              json.at("magnitudes")};
}

}  // namespace cudnncheck
