// A profile, in reports and traces. docs/profile.md describes the fields.
#include "checker/profile/profile.h"
#include "reports/json_values.h"

namespace cudnncheck {

// nlohmann/json finds these by name.
void to_json(Json& json, const Times& t) {
  json = {{"calls", t.calls}, {"gpu_seconds", t.gpuSeconds}, {"host_seconds", t.hostSeconds}};
}
void from_json(const Json& json, Times& t) { t = {json.at("calls"), json.at("gpu_seconds"), json.at("host_seconds")}; }

void to_json(Json& json, const TimedModule& module) {
  json = {{"name", module.name}};
  json.update(Json(module.times));
}
void from_json(const Json& json, TimedModule& module) { module = {json.at("name"), json.get<Times>()}; }

void to_json(Json& json, const TimedConfiguration& c) {
  json = {{"function", c.function}, {"operation", c.operation}, {"shape", c.shape}, {"settings", c.settings}};
  json.update(Json(c.times));
  json.update({{"warm_up_seconds", c.warmUpSeconds},
               {"timed_calls", c.timedCalls},
               {"captured_calls", c.capturedCalls},
               {"engine", c.engine},
               {"workspace_bytes", c.workspaceBytes},
               {"flops", c.work.flops},
               {"bytes", c.work.bytes},
               {"data_type", c.work.type}});
}
void from_json(const Json& json, TimedConfiguration& c) {
  c = {json.at("function"),
       json.at("operation"),
       json.at("shape"),
       json.at("settings"),
       json.at("engine"),
       json.at("workspace_bytes"),
       {json.at("flops"), json.at("bytes"), json.at("data_type")},
       json.get<Times>(),
       json.at("timed_calls"),
       json.at("captured_calls"),
       json.at("warm_up_seconds"),
       json.at("pytorch"),
       json.at("stack")};
  if (json.contains("request")) c.request = json.at("request").get<RerunRequest>();
}

void to_json(Json& json, const PreparationTimes& t) {
  json = {{"calls", t.calls}, {"warm_up_seconds", t.warmUpSeconds}, {"steady_seconds", t.steadySeconds}};
}
void from_json(const Json& json, PreparationTimes& t) {
  t = {json.at("calls"), json.at("warm_up_seconds"), json.at("steady_seconds")};
}

void to_json(Json& json, const Planning::Costs& c) {
  json = {{"runs", c.runs},
          {"shapes", c.shapes},
          {"rebuilds", c.rebuilds},
          {"shape_seconds", c.shapeSeconds},
          {"search_seconds", c.searchSeconds},
          {"rebuild_seconds", c.rebuildSeconds},
          {"seconds", c.seconds}};
}
void from_json(const Json& json, Planning::Costs& c) {
  c = {json.at("runs"),           json.at("shapes"),          json.at("rebuilds"), json.at("shape_seconds"),
       json.at("search_seconds"), json.at("rebuild_seconds"), json.at("seconds")};
}
void to_json(Json& json, const Planning::Range& r) { json = {{"name", r.name}, {"least", r.least}, {"most", r.most}}; }
void from_json(const Json& json, Planning::Range& r) { r = {json.at("name"), json.at("least"), json.at("most")}; }
void to_json(Json& json, const Planning& p) {
  json = {{"function", p.function},
          {"operation", p.operation},
          {"pytorch", p.isOfPyTorch},
          {"stack", p.stack},
          {"callers", p.callers},
          {"sizes", p.sizes},
          {"all", p.all},
          {"late", p.late}};
}
void from_json(const Json& json, Planning& p) {
  p = {json.at("function"), json.at("operation"), json.at("pytorch"), json.at("stack"),
       json.at("callers"),  json.at("sizes"),     json.at("all"),     json.at("late")};
}

void to_json(Json& json, const TimedGpu& g) {
  json = {{"name", g.name},
          {"uuid", g.uuid},
          {"capability", g.capability},
          {"multiprocessors", g.multiprocessors},
          {"hertz", g.hertz},
          {"bytes_per_second", g.bytesPerSecond}};
}
void from_json(const Json& json, TimedGpu& g) {
  g = {json.at("name"),       json.at("uuid"),
       json.at("capability"), json.at("multiprocessors"),
       json.at("hertz"),      json.at("bytes_per_second")};
}

void to_json(Json& json, const TimedProcess::Span& s) { json = {s.name, s.thread, s.start, s.seconds}; }
void from_json(const Json& json, TimedProcess::Span& s) { s = {json.at(0), json.at(1), json.at(2), json.at(3)}; }
void to_json(Json& json, const TimedProcess& p) {
  json = {
      {"rank", p.rank}, {"pid", p.pid}, {"gpu_seconds", p.gpuSeconds}, {"preparation_seconds", p.preparationSeconds}};
}
void from_json(const Json& json, TimedProcess& p) {
  p = {json.at("rank"),  json.at("pid"),   json.at("gpu_seconds"), json.at("preparation_seconds"),
       json.at("start"), json.at("names"), json.at("spans")};
  for (const TimedProcess::Span& span : p.spans)
    if (span.name >= p.names.size()) throw std::runtime_error("a span of the timeline has no name");
}

namespace {

constexpr std::array<const char*, preparationKinds> preparationKeys{"heuristics", "building", "compilation", "search"};

}  // namespace

Json profileJson(const Profile& profile) {
  Json json{{"seconds", profile.seconds},          {"steady_seconds", profile.steadySeconds},
            {"queued_calls", profile.queuedCalls}, {"gpu", profile.gpu},
            {"library", profile.library},          {"configurations", profile.configurations},
            {"modules", profile.modules},          {"processes", profile.processes}};
  for (size_t kind = 0; kind < preparationKinds; ++kind)
    json["preparation"][preparationKeys[kind]] = profile.preparation[kind];
  for (size_t place = 0; const TimedConfiguration& configuration : profile.configurations)
    json["configurations"][place++]["peak_flops"] = profile.gpu.peakFlops(configuration.work.type);
  return json;
}

Json wholeProfileJson(const Profile& profile) {
  Json json = profileJson(profile);
  json["planning"] = profile.planning;
  for (size_t place = 0; const TimedConfiguration& configuration : profile.configurations) {
    Json& own = json["configurations"][place++];
    own.update({{"pytorch", configuration.isOfPyTorch}, {"stack", configuration.stack}});
    if (configuration.request) own["request"] = *configuration.request;
  }
  for (size_t place = 0; const TimedProcess& process : profile.processes)
    json["processes"][place++].update({{"start", process.start}, {"names", process.names}, {"spans", process.spans}});
  return json;
}

std::shared_ptr<const Profile> parseProfile(const Json& json) {
  auto profile = std::make_shared<Profile>(Profile{json.at("configurations"),
                                                   json.at("modules"),
                                                   {},
                                                   json.at("planning"),
                                                   json.at("processes"),
                                                   json.at("gpu"),
                                                   json.at("library"),
                                                   json.at("seconds"),
                                                   json.at("steady_seconds"),
                                                   json.at("queued_calls")});
  for (size_t kind = 0; kind < preparationKinds; ++kind)
    json.at("preparation").at(preparationKeys[kind]).get_to(profile->preparation[kind]);
  return profile;
}

}  // namespace cudnncheck
