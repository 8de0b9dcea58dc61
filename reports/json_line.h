// One line of JSON, indexed in place. A trace has millions, and building a tree for each takes ten times as long as
// checking its call. What is rare or has escapes is left to nlohmann/json, through `Value::tree`.
#pragma once

#include <optional>
#include <vector>

#include "reports/json_values.h"

namespace cudnncheck {

class JsonLine {
  struct Node {
    std::string_view key, text;
    size_t descendants = 0;
  };

 public:
  static constexpr int deepestNesting = 8;

  /// Valid until the next `parse`. Its methods throw if it is not of the type that they take it for.
  class Value {
   public:
    explicit Value(const Node* node) : node_(node) {}

    [[nodiscard]] bool isObject() const { return node_->text.front() == '{'; }
    [[nodiscard]] bool isString() const { return node_->text.front() == '"'; }
    [[nodiscard]] std::string_view key() const { return node_->key; }
    /// Negative ones wrap around.
    [[nodiscard]] uint64_t bits() const;
    [[nodiscard]] int64_t integer() const { return static_cast<int64_t>(bits()); }
    [[nodiscard]] double real() const;
    [[nodiscard]] bool flag() const;
    /// A string as it is written, escapes and all.
    [[nodiscard]] std::string_view word() const;
    [[nodiscard]] std::string string() const { return tree(); }
    [[nodiscard]] std::vector<int64_t> integers() const;
    [[nodiscard]] Json tree() const { return Json::parse(node_->text); }

    [[nodiscard]] std::optional<Value> find(std::string_view key) const;
    [[nodiscard]] Value at(std::string_view key) const;

    // Its elements or members.
    [[nodiscard]] Value begin() const { return Value(node_ + 1); }
    [[nodiscard]] Value end() const { return Value(node_ + 1 + node_->descendants); }
    Value operator*() const { return *this; }
    void operator++() { *this = end(); }
    bool operator==(const Value&) const = default;

   private:
    [[noreturn]] void refuse(std::string_view wanted) const;

    const Node* node_;
  };

  /// Nothing if it is not JSON. Throws if it is nested too deeply.
  std::optional<Value> parse(std::string_view line);

 private:
  bool take(char letter);
  bool takeString();
  bool takeValue(std::string_view key, int depth);

  const char *next_ = nullptr, *end_ = nullptr;
  std::vector<Node> nodes_;
};

}  // namespace cudnncheck
