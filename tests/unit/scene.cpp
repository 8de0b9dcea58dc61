#include "tests/unit/scene.h"

#include <fmt/format.h>

#include <utility>

#include <deque>
#include <fstream>

#include "checker/api/table.h"
#include "checker/rules/catalog.h"
#include "reports/text.h"

namespace cudnncheck::test {
namespace {

uint64_t newAddress() {
  static uint64_t last = uint64_t{1} << 40;
  return last += uint64_t{1} << 32;
}

}  // namespace

Values held(std::vector<int64_t> values) {
  static std::deque<std::vector<int64_t>> all;
  return all.emplace_back(std::move(values));
}

Argument somewhere(Place place) { return {.bits = newAddress(), .memory = {place}}; }

Argument device(int64_t bytes) {
  Argument argument = somewhere(Place::Device);
  argument.memory.device = 0;
  argument.memory.room = bytes;
  argument.memory.allocation = argument.bits;
  return argument;
}

Argument offset(Argument base, int64_t bytes) {
  base.bits += static_cast<uint64_t>(bytes);
  base.memory.offset += bytes;
  base.memory.room -= bytes;
  return base;
}

Argument ints(std::vector<int64_t> values) {
  Argument argument = somewhere(Place::Stack);
  argument.values = held(std::move(values));
  return argument;
}

Scene::Scene(int64_t cudnnVersion)
    : version(cudnnVersion), checker_(tally_, [](Site site) { return fmt::format("call {}", site); }) {
  handle = create("cudnnCreate");
}

std::unique_ptr<Scene::Begun> Scene::begin(std::string_view function, const std::vector<Given>& arguments) {
  const Function* row = findFunction(function);
  if (!row || row->params.size() != arguments.size())
    throw std::logic_error(fmt::format("wrong name or number of arguments: {}", function));
  auto begun = std::make_unique<Begun>();
  begun->begin(*row);
  OwnedCall& call = begun->call;
  std::copy(arguments.begin(), arguments.end(), call.arguments.begin());
  call.thread = thread;
  call.site = site != 0 ? site : ++lastSite_;
  call.version = version;
  call.device = currentDevice;
  call.deviceReadsHostMemory = pageableAccess;
  call.operands = call.copy<Operand>(std::exchange(operands, {}));
  call.serialisedGraph = call.copy(serialisedGraph);
  call.capturing = capturing;
  call.fromLibrary = fromLibrary;
  checker_.bind(*begun, verdicts_);
  checker_.before(*begun);
  return begun;
}

Found Scene::finish(Begun& begun, int32_t status) {
  OwnedCall& call = begun.call;
  call.result = status;
  call.reason = call.copy(reason);
  call.earlierFault = call.copy(earlierFault);
  if (status != 0) call.remedy = call.hold(std::exchange(remedy, nullptr));
  checker_.after(begun);
  if (onReturn) onReturn(begun);
  return begun.findings;
}

Found Scene::call(std::string_view function, const std::vector<Given>& arguments, int32_t status) {
  return finish(*begin(function, arguments), status);
}

Counts Scene::counts() {
  Report report;
  tally_.copyTo(report);
  return report.counts;
}

Named operator|(const Named& base, Named changes) {
  changes.insert(base.begin(), base.end());
  return changes;
}

std::vector<Given> Scene::inOrder(std::string_view function, const Named& arguments) {
  std::vector<Given> ordered;
  for (const Param& param : findFunction(function)->params) {
    auto given = arguments.find(std::string(param.name.text()));
    if (given == arguments.end()) given = arguments.find(std::string(param.alias.text()));
    if (given != arguments.end())
      ordered.push_back(given->second);
    else if (param.role == Role::Scale)
      ordered.emplace_back(param.zeroIsUsual ? zero : one);
    else if (param.pointsToMemory())
      ordered.emplace_back(param.isHostPointer() ? result() : device());
    else
      ordered.emplace_back(param.isHandle() ? handle : 0);
  }
  return ordered;
}

Found Scene::run(std::string_view function, const Named& arguments, int32_t status) {
  return call(function, inOrder(function, arguments), status);
}

OwnedCall Scene::bound(std::string_view function, const Named& arguments) {
  const auto begun = begin(function, inOrder(function, arguments));
  finish(*begun);
  return OwnedCall(begun->call);
}

uint64_t Scene::create(std::string_view function) {
  const uint64_t address = newAddress();
  call(function, {result({static_cast<int64_t>(address)})});
  return address;
}

uint64_t Scene::descriptor(const std::string& kind, std::string_view setter, std::vector<Given> settings) {
  const uint64_t made = create("cudnnCreate" + kind + "Descriptor");
  settings.insert(settings.begin(), made);
  call(setter, settings);
  return made;
}

uint64_t Scene::tensor(const std::vector<int64_t>& dims, DataType type, Format format) {
  return descriptor("Tensor", "cudnnSetTensorNdDescriptorEx", {format, type, dims.size(), ints(dims)});
}

uint64_t Scene::strided(const std::vector<int64_t>& dims, const std::vector<int64_t>& strides, DataType type) {
  return descriptor("Tensor", "cudnnSetTensorNdDescriptor", {type, dims.size(), ints(dims), ints(strides)});
}

uint64_t Scene::filter(const std::vector<int64_t>& dims, DataType type, Format format) {
  return descriptor("Filter", "cudnnSetFilterNdDescriptor", {type, format, dims.size(), ints(dims)});
}

uint64_t Scene::convolution(int padding, int stride, int dilation, DataType compute) {
  return descriptor("Convolution", "cudnnSetConvolution2dDescriptor",
                    {padding, padding, stride, stride, dilation, dilation, 1, compute});
}

uint64_t Scene::activation(ActivationMode mode) {
  return descriptor("Activation", "cudnnSetActivationDescriptor", {mode, 0, 0.0});
}

uint64_t Scene::rnn(RnnCell cell, int input, int hidden, int auxFlags) {
  return descriptor("RNN", "cudnnSetRNNDescriptor_v8",
                    {0, cell, RnnBias::Double, 0, 0, DataType::Float, DataType::Float, 0, input, hidden, hidden, 1,
                     nullptr, auxFlags});
}

uint64_t Scene::sequences(int vectorSize, const std::vector<int64_t>& lengths, RnnLayout layout) {
  return descriptor("RNNData", "cudnnSetRNNDataDescriptor",
                    {DataType::Float, layout, lengths.front(), lengths.size(), vectorSize, ints(lengths), nullptr});
}

std::string summary(const Found& found) {
  std::vector<std::string> parts;
  for (const Finding& finding : found)
    if (finding.severity != Severity::Note)
      parts.push_back(fmt::format("{}({})", finding.rule, fmt::join(finding.arguments, ",")));
  return fmt::to_string(fmt::join(parts, " "));
}

std::string text(const Found& found) {
  std::string all;
  for (const Finding& finding : found) all += findingText(finding, false);
  return all;
}

bool has(const Found& found, std::string_view rule) { return blames(found, rule, ""); }

bool blames(const Found& found, std::string_view rule, std::string_view argument) {
  return std::any_of(found.begin(), found.end(), [&](const Finding& finding) {
    const auto& blamed = finding.arguments;
    return finding.rule == rule && !finding.fix.empty() &&
           (argument.empty() || std::find(blamed.begin(), blamed.end(), argument) != blamed.end());
  });
}

bool isQuiet(const Found& found, std::string_view rule) {
  return findRule(rule) && !has(found, rule) && summary(found).empty();
}

bool wasSeen(std::string_view behaviour, std::string_view rule, bool seen) {
  if (const char* path = seen ? std::getenv("RULE_COVERAGE") : nullptr)
    std::ofstream(path, std::ios::app) << behaviour << ' ' << rule << '\n';
  return seen;
}

bool mentions(const Found& found, std::string_view words) { return text(found).find(words) != std::string::npos; }

}  // namespace cudnncheck::test
