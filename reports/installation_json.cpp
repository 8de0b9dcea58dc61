// An installation as JSON, for traces and for the processes of `cudnncheck doctor`.
#include "reports/json.h"
#include "reports/json_values.h"

namespace cudnncheck {

void to_json(Json& json, const Component& c) {
  json = {{"name", c.name},       {"path", c.path},       {"version", c.version},
          {"problem", c.problem}, {"needed", c.isNeeded}, {"missing_at_home", c.isMissingAtHome}};
}
void from_json(const Json& json, Component& c) {
  c = {json.at("name"),    json.at("path"),   json.at("version"),
       json.at("problem"), json.at("needed"), json.at("missing_at_home")};
}

void to_json(Json& json, const Gpu& g) {
  json = {{"name", g.name}, {"capability", g.capability}, {"bytes", g.totalBytes}, {"free_bytes", g.freeBytes}};
}
void from_json(const Json& json, Gpu& g) {
  g = {json.at("name"), json.at("capability"), json.at("bytes"), json.at("free_bytes")};
}

void to_json(Json& json, const DriverState& d) {
  json = {{"load_error", d.loadError}, {"status", d.status}, {"status_name", d.statusName},
          {"version", d.version},      {"gpus", d.gpus},     {"current", d.current},
          {"forked", d.isForked}};
  if (d.visibleDevices) json["visible_devices"] = *d.visibleDevices;
}
void from_json(const Json& json, DriverState& d) {
  d = {json.at("load_error"),
       json.at("status"),
       json.at("status_name"),
       json.at("version"),
       json.at("gpus"),
       json.at("current"),
       {},
       json.at("forked")};
  if (json.contains("visible_devices")) d.visibleDevices = json.at("visible_devices").get<std::string>();
}

void to_json(Json& json, const Installation& installation) {
  json = {{"path", installation.path},       {"load_error", installation.loadError},
          {"version", installation.version}, {"cuda_version", installation.cudaVersion},
          {"parts", installation.parts},     {"helpers", installation.helpers}};
  if (installation.driver) json["driver"] = *installation.driver;
}
void from_json(const Json& json, Installation& installation) {
  installation = {json.at("path"),         json.at("load_error"), json.at("version"),
                  json.at("cuda_version"), json.at("parts"),      json.at("helpers")};
  if (json.contains("driver")) installation.driver = json.at("driver").get<DriverState>();
}

std::string installationJson(const Installation& installation) { return dump(installation); }
Installation parseInstallation(std::string_view text) { return Json::parse(text); }

}  // namespace cudnncheck
