// The pieces that reports and traces have in common. Internal to this folder.
#pragma once

#include <nlohmann/json.hpp>

#include "checker/installation.h"
#include "checker/report.h"

namespace cudnncheck {

using Json = nlohmann::ordered_json;

/// Paths and symbols need not be UTF-8, and JSON must be.
inline std::string dump(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

// nlohmann/json finds these by name.
inline void to_json(Json& json, const Frame& frame) {
  json = {{"function", frame.function},
          {"file", frame.file},
          {"line", frame.line},
          {"module", frame.module},
          {"offset", frame.offset}};
  if (!frame.layer.empty()) json["layer"] = frame.layer;
  if (frame.isOfForwardPass) json["forward_pass"] = true;
}
inline void from_json(const Json& json, Frame& frame) {
  frame = {json.at("function"),
           json.at("file"),
           json.at("line"),
           json.at("module"),
           json.at("offset"),
           json.value("layer", ""),
           json.value("forward_pass", false)};
}
inline void to_json(Json& json, const Library& library) {
  json = {{"name", library.name},
          {"version", library.version},
          {"path", library.path},
          {"unknown_functions", library.unknownFunctions}};
}
inline void from_json(const Json& json, Library& library) {
  library = {json.at("version"), json.at("path"), json.at("unknown_functions"), json.value("name", "cuDNN")};
}
inline void to_json(Json& json, const Edit& edit) {
  json = {{"argument", edit.argument}, {"setting", edit.setting}, {"value", edit.value}, {"name", edit.name}};
}
inline void from_json(const Json& json, Edit& edit) {
  edit = {json.at("argument"), json.at("setting"), json.at("value"), json.at("name")};
}
inline void to_json(Json& json, const Remedy& remedy) {
  json = {{"library", remedy.library}, {"gpu", remedy.gpu},     {"changes", remedy.changes},  {"needs", remedy.needs},
          {"edits", remedy.edits},     {"tried", remedy.tried}, {"complete", remedy.complete}};
  if (!remedy.kinds.empty()) json["kinds"] = remedy.kinds;
  if (!remedy.limit.empty()) json["limit"] = remedy.limit;
}
inline void from_json(const Json& json, Remedy& remedy) {
  remedy = {
      json.at("tried"),       json.at("complete"), json.at("library"), json.at("gpu"),
      json.at("changes"),     json.at("edits"),    json.at("needs"),   json.value("kinds", std::vector<std::string>()),
      json.value("limit", "")};
}

/// With what only an HTML report shows of it.
Json wholeFindingJson(const Finding& finding);
Finding parseFinding(const Json& json);

Json profileJson(const Profile& profile);
/// With what only the advice and the timeline need.
Json wholeProfileJson(const Profile& profile);
std::shared_ptr<const Profile> parseProfile(const Json& json);
struct RerunRequest;
void to_json(Json& json, const RerunRequest& request);
void from_json(const Json& json, RerunRequest& request);

void to_json(Json& json, const Observation& seen);
void from_json(const Json& json, Observation& seen);
void to_json(Json& json, const Coverage& coverage);
void from_json(const Json& json, Coverage& coverage);
void to_json(Json& json, const Installation& installation);
void from_json(const Json& json, Installation& installation);

}  // namespace cudnncheck
