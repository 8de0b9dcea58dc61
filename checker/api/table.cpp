#include "checker/api/table.h"

#include <fmt/format.h>

#include <stdexcept>
#include <unordered_map>

#include "checker/api/rows.h"

namespace cudnncheck {
namespace {

[[noreturn]] void badRow(const Function& function, std::string_view problem, std::string_view param) {
  throw std::logic_error(fmt::format("{}: {} {}", function.name, problem, param));
}

/// `x` is described by `xDesc` unless its row says otherwise.
const Param& ownDescriptor(const Function& function, const Param& data) {
  const std::string_view stem = data.alias ? data.alias.text() : data.name.text();
  const Param* descriptor = function.find(Name::of(fmt::format("{}Desc", stem)));
  if (!descriptor) badRow(function, "nothing gives the extent of", data.name.text());
  return *descriptor;
}

void readName(Function& function) {
  if (function.name.starts_with("cublas")) function.api = Api::Cublas;
  for (const auto& [word, pass] : {std::pair{"Forward", Pass::Forward},
                                   {"Inference", Pass::Inference},
                                   {"Backward", Pass::Backward},
                                   {"BackwardWeights", Pass::BackwardWeights},
                                   {"BackwardFilter", Pass::BackwardWeights}})
    if (function.name.find(word) != std::string_view::npos) function.pass = pass;
}

void indexNames(Function& function) {
  if (function.params.size() > maxParams) badRow(function, "has too many", "parameters");
  for (size_t index = 0; index < function.params.size(); ++index) {
    Param& param = function.params[index];
    param.index = static_cast<uint8_t>(index);
    for (const Name name : {param.name, param.alias}) {
      if (!name) continue;
      if (function.find(name)) badRow(function, "two parameters are called", name.text());
      function.placeOfName[name.id()] = static_cast<uint8_t>(index + 1);
    }
  }
}

void resolveReferences(Function& function) {
  for (Param& param : function.params) {
    if (param.extent)
      param.extentIndex = static_cast<int8_t>(function.param(param.extent).index);
    else if (param.role == Role::DeviceData && !param.shape)
      param.extentIndex = static_cast<int8_t>(ownDescriptor(function, param).index);
    for (const Name other : param.inPlaceWith) param.inPlaceMask |= uint64_t{1} << function.param(other).index;
    for (const Name other : {param.beta, param.weight, param.returnedCount})
      if (other && !function.find(other)) badRow(function, "has no parameter", other.text());
  }
}

void groupParams(Function& function) {
  for (const Param& param : function.params) {
    const bool changes = param.use == ObjectUse::Set || param.use == ObjectUse::Amend || param.use == ObjectUse::Fill ||
                         param.use == ObjectUse::Build;
    const bool isCounted = !param.shape && param.extentIndex >= 0 &&
                           function.params[static_cast<size_t>(param.extentIndex)].role == Role::Number;
    const bool isIndexData =
        param.role == Role::DeviceData && param.isCalled(arg::labelLengths);  // the option deep reads it
    (param.type != CType::Pointer || param.role == Role::Stream ? function.numbers : function.pointers).add(param);
    if (param.isDescriptor() || changes) function.objects.add(param);
    if (param.pointsToMemory()) function.memory.add(param);
    if (param.role == Role::HostArray || isIndexData) function.arrays.add(param);
    if (param.role == Role::HostArray && isCounted) function.countedArrays.add(param);
    if (param.role == Role::DeviceData) function.deviceData.add(param);
    if (param.role == Role::Scale || param.role == Role::HostValue) function.scalars.add(param);
    if (param.role == Role::HostResult || param.role == Role::NewObject) function.results.add(param);
    if (param.role == Role::NewObject || changes) function.changed.add(param);

    if (param.isHandle()) function.handle = &param;
    if (param.role == Role::Object && param.object == ObjectKind::Rnn)
      function.runsNetwork = function.purpose != Purpose::Manage;
    function.bindsTwice |=
        (param.role == Role::HostArray && !isCounted) || (function.api == Api::Cublas && param.role == Role::Scale);
    function.createsHandle |= param.role == Role::NewObject && isHandle(param.object);
    function.destroys |= param.use == ObjectUse::Destroy;
  }
  function.changesSeveral = function.changed.size() > 1;
}

struct Table {
  std::vector<Function> functions;
  std::unordered_map<std::string_view, const Function*> byName;

  Table() {
    for (const auto family : {rows::core, rows::backend, rows::tensors, rows::convolution, rows::layers,
                              rows::normalization, rows::recurrent, rows::attention, rows::ctc, rows::cudnn8,
                              rows::cublas, rows::causalConvolution, rows::graphNetworks})
      for (Function& function : family()) functions.push_back(std::move(function));
    for (Function& function : functions) {
      function.id = static_cast<uint16_t>(byName.size());
      readName(function);
      indexNames(function);
      resolveReferences(function);
      groupParams(function);
      if (!byName.emplace(function.name, &function).second) badRow(function, "has two", "rows");
    }
    for (const std::string_view text : std::span(nameTexts).subspan(1))
      if (std::none_of(functions.begin(), functions.end(), [&](const Function& f) { return f.has(Name::of(text)); }))
        throw std::logic_error(fmt::format("a row speaks of {}, which no function has", text));
    for (const rows::SizeQuery& entry : rows::sizeQueries()) {
      Function& function = functions[byName.at(entry.function)->id];
      Param& size = function.params[function.param(entry.size).index];
      size.query = byName.at(entry.query);
      size.answer = &size.query->param(entry.answer);
    }
  }
};

const Table& table() {
  static const Table* const instance = new Table;  // leaked: exit handlers still call cuDNN
  return *instance;
}

}  // namespace

void Function::refuseName(Name wanted) const { badRow(*this, "has no parameter", wanted.text()); }

std::span<const Function> apiTable() { return table().functions; }

const Function* findFunction(std::string_view name) {
  const auto found = table().byName.find(name);
  return found == table().byName.end() ? nullptr : found->second;
}

}  // namespace cudnncheck
