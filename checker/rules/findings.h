// What a rule writes its findings with.
#pragma once

#include <fmt/format.h>

#include <array>
#include <unordered_set>

#include "checker/finding.h"
#include "checker/model/describe.h"
#include "checker/model/locks.h"
#include "checker/model/settings.h"

template <>
struct fmt::formatter<cudnncheck::Param> : fmt::formatter<std::string_view> {
  auto format(const cudnncheck::Param& param, fmt::format_context& context) const {
    return fmt::formatter<std::string_view>::format(param.name.text(), context);
  }
};

namespace cudnncheck {

/// The call sites that have had a note. Thread-safe.
class AdvisedSites {
 public:
  /// Returns whether it is new.
  bool add(const Rule& rule, const Call& call);

 private:
  SpinLock lock_;
  std::unordered_set<uint64_t> keys_;
};

/// The findings of one call.
class Findings {
 public:
  explicit Findings(const Call& call, const SiteNamer* nameSite = nullptr, AdvisedSites* advised = nullptr)
      : call_(call), nameSite_(nameSite), advised_(advised) {}

  /// True the first time that it is asked for this rule and call site. It keeps notes off the path of a good call.
  [[nodiscard]] bool isNews(const Rule& rule);

  /// Starts a finding. The methods below add to the latest one. Cold, so that reporting is compiled out of the checks'
  /// way.
  template <class... Values>
  [[gnu::cold, gnu::noinline]] Findings& add(const Rule& rule, fmt::format_string<Values...> text, Values&&... values) {
    return start(rule, fmt::vformat(text, fmt::make_format_args(values...)));
  }
  template <class... Values>
  Findings& detail(fmt::format_string<Values...> text, Values&&... values) {
    all_.back().details.push_back(fmt::vformat(text, fmt::make_format_args(values...)));
    return *this;
  }
  template <class... Values>
  Findings& fix(fmt::format_string<Values...> text, Values&&... values) {
    all_.back().fix = fmt::vformat(text, fmt::make_format_args(values...));
    return *this;
  }

  Findings& blame(const Param& param);
  Findings& blame(Name name) { return blame(call_.param(name)); }
  /// For what is no parameter: "uid 3", or an attribute.
  Findings& blameNamed(std::string_view name);
  /// A detail as it is, unless it is empty.
  Findings& line(std::string text);
  /// Adds a line with the argument's value.
  Findings& show(const Param& param);
  Findings& show(Name name) { return show(call_.param(name)); }
  /// For the report's picture: that tensor's odd axis, or what it should have been.
  Findings& odd(Name tensor, size_t axis);
  Findings& odd(Name tensor, const Dims& wanted);
  Findings& drawBounds(std::string name, int64_t needed, int64_t available);
  /// A tensor of a graph, with what it should have been.
  Findings& drawShape(std::string name, const Tensor& tensor, const Dims& wanted);
  Findings& relate(std::string what, Site site);
  Findings& cause(uint64_t identity);
  Findings& severity(Severity severity);
  /// For what one rule's check has found in a call that falls under another.
  Findings& relabel(const Rule& rule);

  /// Whether a finding of this call blames it already.
  [[nodiscard]] bool hasBlamed(std::string_view name) const;
  /// The line that `show` adds.
  [[nodiscard]] std::string shown(const Param& param) const;
  [[nodiscard]] std::string siteName(Site site) const { return nameSite_ ? (*nameSite_)(site) : ""; }
  /// These are for a finding's words and its cause. A check on settings decides nothing by them.
  [[nodiscard]] const Call& call() const { return call_; }
  [[nodiscard]] const Object& objectOf(const Param& param) const { return *call_[param].object; }
  [[nodiscard]] const Object& objectOf(Name name) const { return objectOf(call_.param(name)); }

  /// Whether the call had already drawn an error before it was forwarded.
  bool followsError = false;

  [[nodiscard]] std::vector<Finding>& all() { return all_; }

 private:
  [[gnu::cold]] Findings& start(const Rule& rule, std::string message);

  Figure::Shape& shapeOf(std::string name, const Tensor& tensor);

  const Call& call_;
  const SiteNamer* nameSite_;
  AdvisedSites* advised_;
  std::vector<Finding> all_;
};

/// Adds the graph or the network that the call runs to the finding's picture.
void illustrate(const Call& call, Finding& finding);

/// "a tensor descriptor", "an RNN descriptor".
std::string withArticle(std::string_view noun);

}  // namespace cudnncheck
