#include "reports/python_messages.h"

#include "reports/json_values.h"
#include "reports/text.h"

namespace cudnncheck {

std::string progressMessage(const Report& outline) {
  Json counts = Json::array();
  for (const Finding& finding : std::span(outline.findings).first(outline.keptCount())) counts.push_back(finding.count);
  return dump({{"counts", counts}, {"losses", outline.losses}});
}

std::string findingMessage(const Finding& finding) {
  Json json = wholeFindingJson(finding);
  json["text"] = findingText(finding, false);
  return dump(json);
}

size_t findingCountIn(std::string_view progress) { return Json::parse(progress).at("counts").size(); }
Finding findingIn(std::string_view message) { return parseFinding(Json::parse(message)); }

}  // namespace cudnncheck
