#include "reports/trace_reader.h"

#include <fmt/format.h>

#include <map>

#include "checker/api/table.h"
#include "checker/checker.h"
#include "checker/ledger.h"
#include "checker/survey.h"
#include "reports/call_log.h"
#include "reports/json_values.h"
#include "reports/text.h"
#include "reports/trace_writer.h"

namespace cudnncheck::trace {
namespace {

constexpr size_t longestLine = size_t{16} << 20;
constexpr int deepestNesting = 8;

Place parsePlace(const std::string& name) {
  for (auto place = static_cast<int>(Place::Unknown); place <= static_cast<int>(Place::Wild); ++place)
    if (placeName(static_cast<Place>(place)) == name) return static_cast<Place>(place);
  throw std::runtime_error(fmt::format("unknown kind of memory '{}'", name));
}

void readArgument(const Json& json, CType type, Argument& argument) {
  if (type == CType::Float || type == CType::Double) {
    argument.bits = std::bit_cast<uint64_t>(json.is_string() ? std::stod(json.get<std::string>()) : json.get<double>());
    return;
  }
  if (!json.is_object()) {
    argument.bits = json.get<uint64_t>();
    return;
  }
  argument.bits = json.at("at");
  argument.memory = {parsePlace(json.at("in")),       json.value("reachable", true),
                     json.value("device", -1),        json.value("offset", int64_t{0}),
                     json.value("room", int64_t{-1}), json.value("allocation", uint64_t{0}),
                     json.value("declared", false)};
  argument.scalar = {json.value("bits", uint64_t{0}), json.value("bytes", uint8_t{0})};
  if (json.contains("values")) json.at("values").get_to(argument.values);
}

void readScans(const Json& record, Call& call) {
  for (const Json& scan : record.value("scans", Json::array())) {
    const size_t place = scan.at(0), count = call.arguments.size();
    if (place >= count + call.operands.size()) continue;
    Argument& argument = place < count ? call.arguments[place] : call.operands[place - count];
    (scan.at(1) == 0 ? argument.before : argument.after) = {true, scan.at(2), scan.at(3)};
  }
}

void readInstallation(const Json& record, Call& call) {
  if (const auto facts = record.find("installation"); facts != record.end())
    call.installation = std::make_shared<Installation>(facts->get<Installation>());
}

Event readEvent(const Json& record) {
  const std::string name = record.at("event");
  const auto* kind = std::find(eventNames.begin(), eventNames.end(), name);
  if (kind == eventNames.end()) throw std::runtime_error(fmt::format("the event '{}' needs a newer cudnncheck", name));
  const auto number = [&](const char* key) { return record.value(key, uint64_t{0}); };
  Event event{static_cast<EventKind>(kind - eventNames.begin()),
              record.value("name", ""),
              number("from"),
              number("stream"),
              number("target"),
              number("source"),
              static_cast<int64_t>(number("bytes")),
              record.value("blocks", false)};
  for (const Json& pointer : record.value("pointers", Json::array()))
    event.pointers.push_back({pointer.at("position"), pointer.at("at"), pointer.at("const"), pointer.at("host")});
  return event;
}

/// Plays the records of one trace through a checker.
class Replay {
 public:
  explicit Replay(const Extras& extras) : extras_(extras), log_(extras.log) {}

  void read(const Json& record) {
    if (process_ < 0)
      readHeader(record);
    else if (record.contains("call"))
      enter(record);
    else if (record.contains("return"))
      leave(record);
    else if (record.contains("event"))
      keep(nullptr, checker_.deep().observe(readEvent(record)));
    else if (record.contains("site"))
      record.at("frames").get_to(sites_[record.at("site")]);
    else if (record.contains("stack"))
      attachStack(record.at("stack"), record.at("frames"));
    else if (record.contains("library"))
      ledger_.addLibrary(record.at("library"));
    else if (record.contains("caveat"))
      ledger_.addCaveat(record.at("caveat"));
    else if (record.contains("environment"))
      ledger_.addToEnvironment(record.at("environment"));
    else if (record.contains("end"))
      end(record.value("status", 0));
    else
      throw std::runtime_error("unknown kind of record");
  }

  [[nodiscard]] bool started() const { return process_ >= 0; }

  Report finish() {
    std::vector<Finding> provisional = hasEnded_ ? std::vector<Finding>() : checker_.provisional();
    for (Finding& finding : provisional) finding.stack = sites_[finding.site];
    ledger_.setProvisional(std::move(provisional));
    Report report = ledger_.report();
    survey_.copyTo(report);
    const int64_t rank = report.processes.front().rank;
    for (const auto& [number, pending] : pending_) {
      report.caveats.insert(fmt::format("The trace{} ends inside {} at {}.",
                                        rank < 0 ? "" : fmt::format(" of rank {}", rank), pending.call.function->name,
                                        nameSite_(pending.call.site)));
      if (extras_.unfinished) extras_.unfinished(pending.call);
    }
    return report;
  }

 private:
  struct Pending {
    Call call;
    std::vector<Argument> arguments;
    std::vector<Finding> findings;
  };

  void readHeader(const Json& record) {
    if (!record.contains("cudnncheck_trace")) throw std::runtime_error("not a cudnncheck trace");
    const int64_t version = record.at("cudnncheck_trace");
    if (version < 1 || version > formatVersion)
      throw std::runtime_error(
          fmt::format("trace format {} needs a newer cudnncheck; this one reads up to {}", version, formatVersion));
    process_ = record.at("pid").get<uint32_t>();
    ledger_.setProcess({record.value("host", ""), process_, record.value("program", ""),
                        std::clamp(record.value("rank", int64_t{-1}), int64_t{-1}, mostRanks),
                        record.value("world_size", int64_t{0})});
  }

  void enter(const Json& record) {
    const std::string name = record.at("function");
    const Function* function = findFunction(name);
    if (!function) throw std::runtime_error(fmt::format("{} needs a newer cudnncheck", name));
    const auto [entry, isNew] = pending_.try_emplace(record.at("call"));
    if (!isNew) throw std::runtime_error(fmt::format("call {} begins twice", entry->first));
    auto& [call, arguments, findings] = entry->second;
    arguments.resize(function->params.size());
    call.function = function;
    call.arguments = arguments;
    call.number = entry->first;
    call.thread = record.at("thread");
    call.site = record.at("from");
    call.version = record.at("version");
    call.device = record.value("device", -1);
    call.deviceReadsHostMemory = record.value("pageable", false);
    for (const Param& param : function->params)
      readArgument(record.at("arguments").at(std::string(param.name.text)), param.type, call[param]);
    call.fromLibrary = record.value("from_library", false);
    call.capturing = record.value("capturing", false);
    call.serialisedGraph = record.value("graph", "");
    if (const auto operands = record.find("operands"); operands != record.end() && function->isBackend())
      for (const Json& operand : *operands) readArgument(operand, CType::Pointer, call.operands.emplace_back());
    readInstallation(record, call);
    checker_.bind(call);
    readScans(record, call);
    if (log_) *log_ << logEntry(call, process_, nameSite_);
    keep(&call, findings = checker_.before(call));
  }

  void leave(const Json& record) {
    const auto entry = pending_.find(record.at("return"));
    if (entry == pending_.end()) throw std::runtime_error("a call returns that never began");
    Call& call = entry->second.call;
    call.result = record.at("result");
    readScans(record, call);
    readInstallation(record, call);
    call.skipped = record.value("skipped", false);
    call.reason = record.value("reason", "");
    call.earlierFault = record.value("earlier_fault", "");
    call.device = record.value("device", call.device);
    if (record.contains("search")) call.remedy = std::make_shared<Remedy>(record.at("search").get<Remedy>());
    if (const auto written = record.find("written"); written != record.end())
      for (const Param& param : call.params())
        if (const auto values = written->find(std::string(param.name.text)); values != written->end())
          values->get_to(call[param].values);
    if (log_) *log_ << logReturn(call, process_, nameSite_);
    const std::vector<Finding> later = checker_.after(call);
    keep(&call, later);
    if (const auto map = ledger_.addNetwork(call, nameSite_); map && log_) *log_ << logWeights(*map);
    std::vector<Finding>& findings = entry->second.findings;
    findings.insert(findings.end(), later.begin(), later.end());
    if (extras_.survey) survey_.add(call);
    if (extras_.observer) extras_.observer(call, findings);
    pending_.erase(entry);
  }

  void end(int exitStatus) {
    hasEnded_ = true;
    ledger_.setExitStatus(exitStatus);
    keep(nullptr, checker_.finish(exitStatus));
  }

  /// Until a stack record says more, a finding has the frames of its call site.
  void keep(const Call* call, std::vector<Finding> findings) {
    const auto complete = [&](Finding& finding) {
      finding.stack = sites_[finding.site];
      for (RelatedStack& related : finding.related) related.stack = sites_[related.site];
      if (!call) return;
      finding.call = call->number;
      finding.callsBefore = survey_.latestCalls();
      illustrate(*call, finding);
    };
    for (Finding& finding : findings)
      if (ledger_.add(finding, complete)) findingsByCall_.emplace(finding.call, ledger_.size() - 1);
  }

  void attachStack(uint64_t call, const Stack& stack) {
    for (auto [entry, end] = findingsByCall_.equal_range(call); entry != end; ++entry)
      ledger_.setStack(entry->second, stack);
  }

  const Extras& extras_;
  std::ostream* log_;
  int64_t process_ = -1;
  bool hasEnded_ = false;
  std::map<Site, Stack> sites_;
  SiteNamer nameSite_ = [this](Site site) {
    const Stack& frames = sites_[site];
    return frames.empty() ? fmt::format("{:#x}", site) : positionText(frames);
  };
  Survey survey_{nameSite_};
  Tally tally_{};
  Checker checker_{tally_, nameSite_};
  Ledger ledger_{tally_};
  std::map<uint64_t, Pending> pending_;
  std::multimap<uint64_t, size_t> findingsByCall_;
};

Json parseRecord(std::string_view line) {
  const auto limitNesting = [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
    if (depth > deepestNesting) throw std::runtime_error(fmt::format("nested deeper than {}", deepestNesting));
    return true;
  };
  return Json::parse(line, limitNesting, false);
}

}  // namespace

Report check(std::istream& input, const std::string& name, const Extras& extras) {
  const auto replay = std::make_unique<Replay>(extras);
  const auto buffer = std::make_unique_for_overwrite<std::array<char, longestLine + 1>>();
  size_t number = 0;
  std::string cutOff;
  try {
    while (!input.eof()) {
      ++number;
      input.getline(buffer->data(), std::ssize(*buffer));
      if (input.bad()) throw std::runtime_error("cannot be read");
      if (input.fail() && !input.eof()) throw std::runtime_error("the line is longer than 16 MiB");
      const std::string_view line(buffer->data(), static_cast<size_t>(input.gcount()) - (input.eof() ? 0 : 1));
      if (line.find_first_not_of(" \t\r") == std::string_view::npos) continue;
      const Json record = parseRecord(line);
      if (!record.is_discarded())
        replay->read(record);
      else if (input.eof() && replay->started())
        cutOff = fmt::format("{} is cut off in line {}, and was read up to there.", name, number);
      else
        throw std::runtime_error(replay->started() ? "not valid JSON" : "not a cudnncheck trace");
    }
    if (!replay->started()) throw std::runtime_error("empty, so not a cudnncheck trace");
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("{}:{}: {}", name, number, error.what()));
  }
  Report report = replay->finish();
  if (!cutOff.empty()) report.caveats.insert(cutOff);
  return report;
}

}  // namespace cudnncheck::trace
