#include "reports/json_line.h"

#include <fmt/format.h>

#include <charconv>

namespace cudnncheck {
namespace {

bool isBlank(char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; }

template <class Number>
bool readWhole(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end();
}

}  // namespace

void JsonLine::Value::refuse(std::string_view wanted) const {
  constexpr size_t longestShown = 40;
  throw std::runtime_error(fmt::format("{} is not {}", node_->text.substr(0, longestShown), wanted));
}

uint64_t JsonLine::Value::bits() const {
  uint64_t number = 0;
  const bool isNegative = node_->text.front() == '-';
  if (!readWhole(node_->text.substr(isNegative ? 1 : 0), number)) refuse("an integer");
  return isNegative ? -number : number;
}

double JsonLine::Value::real() const {
  double number = 0;
  if (!readWhole(isString() ? word() : node_->text, number)) refuse("a number");
  return number;
}

bool JsonLine::Value::flag() const {
  if (node_->text != "true" && node_->text != "false") refuse("true or false");
  return node_->text == "true";
}

std::string_view JsonLine::Value::word() const {
  if (!isString()) refuse("a string");
  return node_->text.substr(1, node_->text.size() - 2);
}

std::vector<int64_t> JsonLine::Value::integers() const {
  if (node_->text.front() != '[') refuse("a list");
  std::vector<int64_t> numbers;
  numbers.reserve(node_->descendants);
  for (const Value element : *this) numbers.push_back(element.integer());
  return numbers;
}

std::optional<JsonLine::Value> JsonLine::Value::find(std::string_view key) const {
  for (const Value member : *this)
    if (member.key() == key) return member;
  return std::nullopt;
}

JsonLine::Value JsonLine::Value::at(std::string_view key) const {
  if (const auto found = find(key)) return *found;
  throw std::runtime_error(fmt::format("'{}' is missing", key));
}

bool JsonLine::take(char letter) {
  while (next_ != end_ && isBlank(*next_)) ++next_;
  if (next_ == end_ || *next_ != letter) return false;
  ++next_;
  return true;
}

/// After its opening quote.
bool JsonLine::takeString() {
  for (const char* at = next_; at != end_; ++at) {
    if (*at == '"') return next_ = at + 1, true;
    if (*at == '\\' && ++at == end_) break;
  }
  return false;
}

bool JsonLine::takeValue(std::string_view key, int depth) {
  if (depth > deepestNesting) throw std::runtime_error(fmt::format("nested deeper than {}", deepestNesting));
  while (next_ != end_ && isBlank(*next_)) ++next_;
  if (next_ == end_) return false;
  const size_t place = nodes_.size();
  nodes_.push_back({key});
  const char* const start = next_++;
  if (*start == '{' || *start == '[') {
    const char closing = *start == '{' ? '}' : ']';
    for (bool isFirst = true; !take(closing); isFirst = false) {
      if (!isFirst && !take(',')) return false;
      if (*start == '{' && !take('"')) return false;
      const char* const name = next_;
      if (*start == '{' && !takeString()) return false;
      const std::string_view member(name, *start == '{' ? next_ - 1 : name);
      if ((*start == '{' && !take(':')) || !takeValue(member, depth + 1)) return false;
    }
  } else if (*start == '"') {
    if (!takeString()) return false;
  } else {
    const char* at = next_;
    while (at != end_ && *at != ',' && *at != '}' && *at != ']' && !isBlank(*at)) ++at;
    const std::string_view text(start, next_ = at);
    if (*start != '-' && (*start < '0' || *start > '9') && text != "true" && text != "false" && text != "null")
      return false;
  }
  nodes_[place].text = {start, next_};
  nodes_[place].descendants = nodes_.size() - place - 1;
  return true;
}

std::optional<JsonLine::Value> JsonLine::parse(std::string_view line) {
  next_ = line.begin();
  end_ = line.end();
  nodes_.clear();
  if (!takeValue({}, 0) || !std::all_of(next_, end_, isBlank)) return std::nullopt;
  return Value(nodes_.data());
}

}  // namespace cudnncheck
