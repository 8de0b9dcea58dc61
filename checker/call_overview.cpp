#include "checker/call_overview.h"

#include <fmt/format.h>

#include "checker/model/graph/describe_graph.h"
#include "checker/model/hash.h"

namespace cudnncheck {
namespace {

/// Creating descriptors and building graphs would crowd out the rest, and shows in the calls that use them.
bool isWorthListing(const Call& call) {
  const Function& function = *call.function;
  if (function.purpose == Purpose::BackendBuild)
    return call.failed() || (function.step == Step::Finalize && call.graph);
  return function.handle || function.launchesWork() || function.update || function.purpose == Purpose::Query ||
         call.failed();
}

}  // namespace

std::vector<std::string> settingsOf(const Call& call) {
  constexpr size_t mostOperations = 12;
  if (call.graph) return listGraph(*call.graph, mostOperations);
  std::vector<std::string> settings;
  for (const Param& param : call.params())
    if (const std::string text = describeSetting(call, param);
        !text.empty() && text != "NULL" && !call.function->changed.has(param))
      settings.push_back(fmt::format("{}: {}", param.name.text(), text));
  return settings;
}

CallOverview::Listing CallOverview::listingOf(const Call& call, Verdict& verdict) {
  return isWorthListing(call) ? Listing{exampleOf(call, verdict), verdict.configuration} : Listing{};
}

[[gnu::hot]] void CallOverview::add(Listing listing) {
  if (!listing.example) return;
  const Call& call = *listing.example;
  const std::lock_guard lock(lock_);
  latest_[listed_++ % latest_.size()].swap(listing.example);
  if (listing.configuration == 0) return;
  Place* place = places_.find(listing.configuration);
  if (!place && configurations_.size() == Report::mostConfigurations) return void(++unlistedCalls_);
  if (!place) {
    configurations_.push_back({std::string(call.function->name), settingsOf(call)});
    (place = &places_.add(listing.configuration))->configuration = configurations_.size() - 1;
  }
  ++configurations_[place->configuration].calls;
  configurations_[place->configuration].failures += call.failed() ? 1 : 0;
}

std::vector<CallSummary> CallOverview::latestCalls() const {
  std::unique_lock lock(lock_);
  auto calls = latest_;
  std::rotate(calls.begin(), calls.begin() + listed_ % calls.size(), calls.end());
  lock.unlock();  // naming a site is slow
  std::vector<CallSummary> summaries;
  for (const PastCall& call : calls)
    if (call)
      summaries.push_back({std::string(call->function->name), nameSite_(call->site), call->thread, call->statusName(),
                           settingsOf(*call)});
  return summaries;
}

void CallOverview::copyTo(Report& report) const {
  const std::lock_guard lock(lock_);
  report.configurations = configurations_;
  report.unlistedCalls = unlistedCalls_;
}

}  // namespace cudnncheck
