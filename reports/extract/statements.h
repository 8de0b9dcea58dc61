// The statements of an extracted program's main function.
#pragma once

#include <set>

#include "reports/extract/buffers.h"

namespace cudnncheck::extract {

class Statements {
 public:
  Statements(std::span<const SlicedRef> steps, const Finding& finding);

  /// The call as an expression. What it needs is declared first.
  std::string callOf(const SlicedCall& step);
  void add(std::string_view statement);
  void addBlankLine();

  /// The variable of the buffer that the pointer lies in.
  std::string bufferOf(const Argument& pointer, std::string_view wantedName);
  std::string pointerOf(const Argument& pointer, std::string_view wantedName);
  std::string streamOf(uint64_t stream);
  /// Leaves that buffer as it is allocated. Before its first use.
  void leaveUnwritten(const Argument& pointer) { unwritten_ = &buffers_.at(pointer, "buffer"); }

  /// The buffers that had been freed when the guilty call was made.
  [[nodiscard]] const std::vector<std::string>& freed() const { return freed_; }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string unusedName(std::string_view wanted);
  void nameObjects();
  std::string objectOf(const SlicedCall& step, const Argument& argument, std::string_view wantedName);
  std::string scalarOf(const Argument& argument, std::optional<DataType> type, std::string_view wantedName);
  std::string attributeArrayOf(const SlicedCall& step, const Param& param);
  std::string hostArrayOf(const SlicedCall& step, const Param& param);
  std::string argumentOf(const SlicedCall& step, const Param& param);

  std::span<const SlicedRef> steps_;
  const Finding& finding_;
  Buffers buffers_;
  const Buffer* unwritten_ = nullptr;
  std::set<std::string> names_;
  std::map<size_t, std::string> objectNames_;  // by the step that makes them
  std::map<const Buffer*, std::string> bufferNames_;
  std::map<uint64_t, std::string> streamNames_;
  std::vector<std::string> freed_;
  std::string searchResults_;
  std::string text_;
};

}  // namespace cudnncheck::extract
