#include "reports/replay.h"

#include <fmt/format.h>

#include "checker/api/table.h"
#include "reports/call_log.h"
#include "reports/text.h"
#include "reports/trace_records.h"
#include "reports/trace_writer.h"

namespace cudnncheck::trace {

/// The lines that are no calls.
struct Replay::Reader {
  static void readHeader(Replay& replay, const Json& record) {
    if (!record.contains("cudnncheck_trace")) throw std::runtime_error("not a cudnncheck trace");
    const int64_t version = record.at("cudnncheck_trace");
    if (version < 1 || version > formatVersion)
      throw std::runtime_error(
          fmt::format("trace format {} needs a newer cudnncheck; this one reads up to {}", version, formatVersion));
    const Process process = readProcess(record);
    replay.process_ = process.pid;
    replay.pipeline_.ledger().setProcess(process);
    if (!record.contains("saved")) return;
    const Json& saved = record.at("saved");
    replay.saved_ = parseFinding(saved.at("finding"));
    replay.saved_->call = saved.at("call");
    replay.saved_->site = saved.at("site");
  }

  static void readRemedies(PlanSearches& searches, const Json& list) {
    for (const PlanSearch& search : searches.failed())
      for (const Json& entry : list)
        if (entry.at("call") == search.lastAttempt->number)
          searches.setRemedy(search.graph->fingerprint, std::make_shared<Remedy>(entry.at("search").get<Remedy>()));
  }

  static void readRare(Replay& replay, const Json& record) {
    Ledger& ledger = replay.pipeline_.ledger();
    if (record.contains("site")) {
      record.at("frames").get_to(replay.sites_[record.at("site")]);
      replay.siteNames_.erase(record.at("site").get<Site>());
    } else if (record.contains("stack")) {
      for (auto [entry, end] = replay.findingsByCall_.equal_range(record.at("stack").get<uint64_t>()); entry != end;
           ++entry)
        ledger.setStack(entry->second, record.at("frames"));
    } else if (record.contains("library")) {
      ledger.addLibrary(record.at("library"));
    } else if (record.contains("caveat")) {
      ledger.addCaveat(record.at("caveat"));
    } else if (record.contains("observed")) {
      replay.pipeline_.observe(record.at("observed").get<Observation>());
    } else if (record.contains("verified")) {
      ledger.setCoverage(record.at("verified"));
    } else if (record.contains("profile")) {
      replay.pipeline_.observe(parseProfile(record.at("profile")));
    } else if (record.contains("loss")) {
      ledger.addLoss(record.at("loss"));
    } else if (record.contains("environment")) {
      ledger.addToEnvironment(record.at("environment"));
    } else if (record.contains("end")) {
      replay.hasEnded_ = true;
      readRemedies(replay.pipeline_.checker().planSearches(), record.value("searches", Json::array()));
      replay.pipeline_.finish(record.value("status", 0));
    } else {
      throw std::runtime_error("unknown kind of record");
    }
  }
};

Replay::Replay(Extras extras)
    : extras_(std::move(extras)),
      json_(std::make_unique<JsonLine>()),
      pipeline_(*this, tally_,
                {.keepsOverview = extras_.overview,
                 .keepsRecipes = static_cast<bool>(extras_.save),
                 .suppressions = extras_.suppressions}),
      verdicts_(extras_.verdicts) {}

Replay::~Replay() = default;

bool Replay::read(std::string_view line) {
  const auto record = json_->parse(line);
  if (!record) return false;
  if (!started()) {
    Reader::readHeader(*this, record->tree());
  } else if (const auto entered = record->find("call")) {
    const std::string_view name = record->at("function").string();
    const Function* function = findFunction(name);
    if (!function) throw std::runtime_error(fmt::format("{} needs a newer cudnncheck", name));
    enter(
        entered->bits(), *function, [&](OwnedCall& call) { readEntry(*record, call); },
        [&](OwnedCall& call) { readScans(*record, call); });
  } else if (const auto returned = record->find("return")) {
    leave(returned->bits(), [&](OwnedCall& call) { readReturn(*record, call); });
  } else if (const auto path = record->find("through")) {
    path_ = path->bits();
  } else if (record->find("event")) {
    pipeline_.observe(readEvent(*record));
  } else {
    Reader::readRare(*this, record->tree());
  }
  return true;
}

void Replay::enter(uint64_t number, const Function& function, const std::function<void(OwnedCall&)>& readFacts,
                   const std::function<void(OwnedCall&)>& readOnceBound) {
  constexpr size_t mostPendingCalls = 16384;
  if (pending_.contains(number)) throw std::runtime_error(fmt::format("call {} begins twice", number));
  if (pending_.size() == mostPendingCalls) throw std::runtime_error("too many calls have begun and not returned");
  if (spare_) spare_.key() = number;
  CheckedCall& checked = spare_ ? pending_.insert(std::move(spare_)).position->second : pending_[number];
  checked.begin(function);
  checked.call.number = number;
  readFacts(checked.call);
  pipeline_.bind(checked, verdicts_);
  checked.call.hold(checked.progress.verdict->shared_from_this());  // other threads' calls share the cache here
  if (readOnceBound) readOnceBound(checked.call);
  if (extras_.log) appendLogEntry(logText_, checked.call, process_, pipeline_.siteNamer());
  writeLog();
  pipeline_.enter(checked, [this] { path_ = 0; });
}

void Replay::leave(uint64_t number, const std::function<void(OwnedCall&)>& readFacts) {
  const auto entry = pending_.find(number);
  if (entry == pending_.end()) throw std::runtime_error("a call returns that never began");
  CheckedCall& checked = entry->second;
  readFacts(checked.call);
  if (extras_.log) appendLogReturn(logText_, checked.call, checked.progress.drewError, process_, pipeline_.siteNamer());
  pipeline_.leave(checked, [this] { path_ = 0; });
  writeLog();
  for (auto [found, end] = findingsByCall_.equal_range(number); extras_.save && found != end; ++found)
    excerpts_.at(found->second).addReturn(checked.call);
  if (extras_.observer) extras_.observer(checked, pipeline_.checker().history());
  spare_ = pending_.extract(entry);
}

void Replay::writeLog() {
  if (!logText_.empty()) extras_.log(logText_);
  logText_.clear();
}

std::string Replay::nameOf(Site site) {
  const auto [name, isNew] = siteNames_.try_emplace(site);
  if (isNew) name->second = sites_[site].empty() ? fmt::format("{:#x}", site) : positionText(sites_[site]);
  return name->second;
}

/// Python's frames come first.
std::string Replay::moduleOf(Site site) {
  const Stack& frames = sites_[site];
  const auto native = std::ranges::find_if(frames, [](const Frame& frame) { return frame.module != "python"; });
  return native == frames.end() ? "" : native->module;
}

void Replay::onNewFinding(const Finding& finding, const Call* call, size_t place) {
  findingsByCall_.emplace(finding.call, place);
  if (extras_.save) excerpts_.emplace(place, excerptFor(finding, call, pipeline_.checker()));
}

void Replay::onNewNetwork(const WeightMap& weights) {
  if (extras_.log) logText_ += logWeights(weights);
}

Report Replay::finish() {
  if (!hasEnded_) pipeline_.noteOpenSearches();
  Report report = pipeline_.report();
  const int64_t rank = report.processes.front().rank;
  for (const auto& [number, checked] : pending_) {
    report.caveats.insert(fmt::format("The trace{} ends inside {} at {}.",
                                      rank < 0 ? "" : fmt::format(" of rank {}", rank), checked.call.function->name,
                                      nameOf(checked.call.site)));
    if (extras_.unfinished) extras_.unfinished(checked, pipeline_.checker().history());
  }
  if (saved_) {
    report.findings = {*saved_};
    return report;
  }
  if (!hasEnded_ && pending_.empty())
    report.caveats.insert(fmt::format(
        "{} has no end: its process was killed, crashed, left without exit() or still runs. It may be incomplete.",
        rank < 0 ? "A trace" : fmt::format("The trace of rank {}", rank)));
  for (const auto& [place, excerpt] : excerpts_)
    extras_.save(report.findings[place], savedFiles(report.findings[place], place, excerpt, report,
                                                    [this](Site site) { return sites_[site]; }));
  return report;
}

}  // namespace cudnncheck::trace
