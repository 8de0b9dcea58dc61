#include "reports/extract/data.h"

#include <fmt/format.h>

#include "reports/extract/literals.h"

namespace cudnncheck::extract {
namespace {

using RunHeader = std::array<uint64_t, 2>;

void appendRun(std::string& file, size_t offset, std::string_view bytes) {
  const auto header = std::bit_cast<std::array<char, sizeof(RunHeader)>>(RunHeader{offset, bytes.size()});
  file.append(header.begin(), header.end()).append(bytes);
}

/// Two arguments may start at one address, so it takes one that has that many bytes.
std::string pointerTo(uint64_t address, int64_t bytes, const Call& call, Statements& out) {
  const auto fits = [&](const Argument& pointer) { return pointer.bits == address && pointer.bytes >= bytes; };
  for (const Param& param : call.function->deviceData)
    if (fits(call[param])) return out.pointerOf(call[param], "buffer");
  for (const Operand& operand : call.operands)
    if (fits(operand)) return out.pointerOf(operand, "buffer");
  throw CannotRebuild("the trace does not show its buffers");
}

std::string_view bitsOfExponentAndFraction(DataType type) {
  switch (type) {
    case DataType::Half: return "5, 10";
    case DataType::BFloat16: return "8, 7";
    case DataType::Double: return "11, 52";
    default: return "8, 23";
  }
}

std::string literalOf(double value) { return literal(CType::Double, {}, std::bit_cast<uint64_t>(value)); }

}  // namespace

std::string dataFileOf(const WrongCall& wrong) {
  const std::string gap(sizeof(RunHeader), '\0');
  std::string file;
  for (const SavedInput& input : wrong.inputs) {
    const std::string_view bytes = input.bytes;
    for (size_t start = 0, end = 0; (start = bytes.find_first_not_of('\0', end)) != std::string_view::npos;) {
      end = std::min(bytes.find(gap, start), bytes.size());
      appendRun(file, start, bytes.substr(start, end - start));
    }
    appendRun(file, 0, {});
  }
  return file;
}

void addLoading(const WrongCall& wrong, const Call& call, Statements& out) {
  out.add("std::FILE* const savedInputs = openInputs(argc, argv);");
  for (const SavedInput& input : wrong.inputs)
    out.add(fmt::format("load(savedInputs, {}, {});", pointerTo(input.address, std::ssize(input.bytes), call, out),
                        input.bytes.size()));
}

void addJudging(const WrongCall& wrong, const Call& call, Statements& out) {
  const Recomputed& element = wrong.element;
  const std::string output = pointerTo(wrong.output, wrong.offset + elementBytes(wrong.type), call, out);
  out.add("if (outcome != 0) return 2;");
  out.addBlankLine();
  out.add(
      fmt::format("// In the recording, this element was {:g}. The reference was computed in double.", element.got));
  out.add(fmt::format(R"(return judge("[{}]", numberAt({} + {}, {}), {}, {});)", fmt::join(element.index, "]["), output,
                      wrong.offset, bitsOfExponentAndFraction(wrong.type), literalOf(element.expected),
                      literalOf(element.tolerance)));
}

}  // namespace cudnncheck::extract
