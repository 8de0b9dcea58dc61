#include "checker/rules/findings.h"

#include "checker/model/graph/describe_graph.h"
#include "checker/model/rnn.h"

#include <algorithm>

namespace cudnncheck {

Findings& Findings::start(const Rule& rule, std::string message) {
  Finding& finding = all_.emplace_back();
  finding.rule = rule.id;
  finding.severity = rule.severity;
  finding.function = call_.function->name;
  finding.message = std::move(message);
  finding.site = call_.site;
  if (call_.function->step == Step::Run && call_[arg::executionPlan].object)
    finding.planSite = call_[arg::executionPlan].object->changedAt;
  return *this;
}

Findings& Findings::blame(const Param& param) { return blameNamed(param.name.text()); }

Findings& Findings::blameNamed(std::string_view name) {
  constexpr size_t mostBlamed = 4;
  std::vector<std::string>& blamed = all_.back().arguments;
  if (blamed.size() < mostBlamed && std::find(blamed.begin(), blamed.end(), name) == blamed.end())
    blamed.emplace_back(name);
  return *this;
}

bool Findings::hasBlamed(std::string_view name) const {
  return std::any_of(all_.begin(), all_.end(), [&](const Finding& finding) {
    return std::count(finding.arguments.begin(), finding.arguments.end(), name) != 0;
  });
}

Findings& Findings::line(std::string text) {
  if (!text.empty()) all_.back().details.push_back(std::move(text));
  return *this;
}

std::string Findings::shown(const Param& param) const {
  return fmt::format("{}: {}", param, describeArgument(call_, param, [this](Site site) { return siteName(site); }));
}

Findings& Findings::show(const Param& param) {
  if (const Tensor* tensor = param.role == Role::Object ? call_.get<Tensor>(param) : nullptr)
    shapeOf(std::string(param.name.text()), *tensor);
  return line(shown(param));
}

Figure::Shape& Findings::shapeOf(std::string name, const Tensor& tensor) {
  std::vector<Figure::Shape>& shapes = all_.back().figure.shapes;
  for (Figure::Shape& shape : shapes)
    if (shape.name == name) return shape;
  return shapes.emplace_back(
      Figure::Shape{std::move(name), typeName(tensor.type), {tensor.dims.begin(), tensor.dims.end()}});
}

Findings& Findings::odd(Name tensor, size_t axis) {
  if (const Tensor* given = call_.tensor(tensor))
    shapeOf(std::string(call_.param(tensor).name.text()), *given).odd.insert(axis);
  return *this;
}

Findings& Findings::odd(Name tensor, const Dims& wanted) {
  const Tensor* given = call_.tensor(tensor);
  return given ? drawShape(std::string(call_.param(tensor).name.text()), *given, wanted) : *this;
}

Findings& Findings::drawShape(std::string name, const Tensor& tensor, const Dims& wanted) {
  for (size_t axis = 0; axis < std::max(tensor.rank(), wanted.size()); ++axis)
    if (tensor.dims[axis] != wanted[axis]) shapeOf(name, tensor).odd.insert(axis);
  shapeOf(std::move(name) + " should be", {tensor.type, tensor.format, wanted});
  return *this;
}

Findings& Findings::drawBounds(std::string name, int64_t needed, int64_t available) {
  all_.back().figure.bounds.push_back({std::move(name), needed, available});
  return *this;
}

Findings& Findings::relate(std::string what, Site site) {
  all_.back().related.push_back({std::move(what), site});
  return *this;
}

Findings& Findings::cause(uint64_t identity) {
  all_.back().cause = identity;
  return *this;
}

Findings& Findings::severity(Severity severity) {
  all_.back().severity = severity;
  return *this;
}

Findings& Findings::relabel(const Rule& rule) {
  all_.back().rule = rule.id;
  return severity(rule.severity);
}

bool AdvisedSites::add(const Rule& rule, const Call& call) {
  const uint64_t key = mixed(mixed(call.site, call.function->id), std::hash<std::string_view>{}(rule.id));
  const std::lock_guard lock(lock_);
  return keys_.insert(key).second;
}

bool Findings::isNews(const Rule& rule) { return !advised_ || advised_->add(rule, call_); }

void illustrate(const Call& call, Finding& finding) {
  const auto isAboutWeights = [](const std::string& name) { return name.find("weightSpace") != std::string::npos; };
  if (call.function->runsNetwork && std::any_of(finding.arguments.begin(), finding.arguments.end(), isAboutWeights))
    if (const auto rnn = rnnOf(call)) finding.figure.network = mapWeights(*rnn).network;
  if (!call.graph) return;
  drawGraph(*call.graph, finding.figure);
  finding.operation = describe(*call.graph);
}

std::string withArticle(std::string_view noun) {
  const bool vowelSound = std::string_view("aeiouRL").find(noun.front()) != std::string_view::npos;  // RNN, LRN
  return fmt::format("{} {}", vowelSound ? "an" : "a", noun);
}

}  // namespace cudnncheck
