#include "runner/rnn_layout.h"

#include <fmt/format.h>

#include "reports/json.h"
#include "reports/typed_words.h"
#include "reports/weight_map.h"
#include "runner/commands.h"
#include "runner/outputs.h"

namespace cudnncheck {
namespace {

template <class Enum>
CLI::Option* addChoice(CLI::App& command, const std::string& flag, Enum& value, const std::string& help,
                       const std::vector<std::pair<std::string, Enum>>& choices) {
  std::vector<std::string> names;
  for (const auto& choice : choices) names.push_back(choice.first);
  const auto set = [&value, flag, choices, names](const std::string& typed) {
    const auto found = std::find(names.begin(), names.end(), normalised(typed));
    if (found == names.end())
      throw UsageError(fmt::format("{} must be one of {}, not '{}'", flag, fmt::join(names, ", "), typed));
    value = choices[static_cast<size_t>(found - names.begin())].second;
  };
  return command.add_option_function<std::string>(flag, set, help)->type_name(fmt::to_string(fmt::join(names, "|")));
}

CLI::Option* addSize(CLI::App& command, const std::string& flag, int64_t& value, const std::string& help,
                     int64_t most = 1 << 24) {
  // Decimal only: CLI11's own conversion takes 010 for 8.
  const auto set = [&value, flag, most](const std::string& typed) {
    if (!parseNumber(typed, 1, most, value))
      throw UsageError(fmt::format("{} must be a number from 1 to {}, not '{}'", flag, most, typed));
  };
  return command.add_option_function<std::string>(flag, set, help)->type_name("N");
}

}  // namespace

RnnLayoutCommand::RnnLayoutCommand(CLI::App& command) {
  addChoice(command, "--cell", rnn_.cell, "The kind of cell",
            {{"lstm", RnnCell::Lstm}, {"gru", RnnCell::Gru}, {"tanh", RnnCell::Tanh}, {"relu", RnnCell::Relu}})
      ->required();
  addSize(command, "--input", rnn_.inputSize, "inputSize")->required();
  addSize(command, "--hidden", rnn_.hiddenSize, "hiddenSize")->required();
  addSize(command, "--layers", rnn_.layers, "numLayers; 1 by default", mostMappedLayers);
  addSize(command, "--projection", rnn_.projectionSize, "projSize, for an LSTM");
  addChoice(command, "--bias", rnn_.bias, "The bias mode; double by default",
            {{"double", RnnBias::Double},
             {"input", RnnBias::Input},
             {"recurrent", RnnBias::Recurrent},
             {"none", RnnBias::None}});
  addChoice(command, "--type", rnn_.type, "The data type; float by default",
            {{"float", DataType::Float},
             {"half", DataType::Half},
             {"bfloat16", DataType::BFloat16},
             {"double", DataType::Double}});
  command.add_flag("--bidirectional", rnn_.bidirectional, "CUDNN_BIDIRECTIONAL");
  command.add_flag("--skip-input", rnn_.skipsInput, "CUDNN_SKIP_INPUT");
  command.add_option("--json", jsonPath_, "Write the map as JSON")->type_name("FILE");
}

int RnnLayoutCommand::run() const {
  Rnn rnn = rnn_;
  if (rnn.projectionSize == 0) rnn.projectionSize = rnn.hiddenSize;
  if (rnn.projectionSize > rnn.hiddenSize) throw UsageError("--projection cannot be larger than --hidden");
  if (rnn.projectionSize < rnn.hiddenSize && rnn.cell != RnnCell::Lstm)
    throw UsageError("only an LSTM has a --projection");
  if (rnn.skipsInput && rnn.inputSize != rnn.hiddenSize)
    throw UsageError("--skip-input needs --input equal to --hidden");
  if (weightBytes(rnn) == hugeSize) throw UsageError("these weights would take more than 2^63 bytes");
  if (jsonPath_.empty())
    fmt::print("{}", weightMapText(mapWeights(rnn)));
  else
    writeFile(jsonPath_, weightMapJson(mapWeights(rnn)));
  return Clean;
}

}  // namespace cudnncheck
