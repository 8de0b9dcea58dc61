#include "reports/json_line.h"

#include <fmt/format.h>

#include <bit>
#include <charconv>

// The lexer calls several small functions for each character, so inlining them matters. It reads bytes here and
// letters elsewhere, so that the linker cannot take another file's.
using ByteLexer =
    nlohmann::detail::lexer<cudnncheck::Json, nlohmann::detail::iterator_input_adapter<const unsigned char*>>;
template __attribute__((flatten)) ByteLexer::token_type ByteLexer::scan();

namespace cudnncheck {

using Type = Json::value_t;

/// Takes the events of nlohmann/json's parser, whose interface gives the methods their names.
class JsonLine::Collector {
 public:
  explicit Collector(JsonLine& line) : nodes_(line.nodes_), texts_(line.texts_) {}

  bool null() { return add(Type::null); }
  bool boolean(bool value) { return add(Type::boolean, value ? 1 : 0); }
  bool number_integer(int64_t value) { return add(Type::number_integer, static_cast<uint64_t>(value)); }
  bool number_unsigned(uint64_t value) { return add(Type::number_unsigned, value); }
  bool number_float(double value, const std::string& /*text*/) {
    return add(Type::number_float, std::bit_cast<uint64_t>(value));
  }
  bool string(const std::string& text) { return add(Type::string, 0, keep(text)); }
  bool key(const std::string& text) { return key_ = keep(text), true; }
  bool start_object(size_t /*size*/) { return open(Type::object); }
  bool start_array(size_t /*size*/) { return open(Type::array); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  static bool binary(const Json::binary_t& /*bytes*/) { return false; }
  static bool parse_error(size_t /*place*/, const std::string& /*token*/, const Json::exception& /*why*/) {
    return false;
  }

 private:
  std::string_view keep(const std::string& text) {
    return std::string_view(texts_ += text).substr(texts_.size() - text.size());
  }

  bool add(Type type, uint64_t bits = 0, std::string_view text = {}) {
    if (depth_ > deepestNesting) throw std::runtime_error(fmt::format("nested deeper than {}", deepestNesting));
    nodes_.push_back({type, std::exchange(key_, {}), text, bits});
    return true;
  }

  bool open(Type type) {
    add(type);
    open_[depth_++] = nodes_.size() - 1;
    return true;
  }

  bool close() {
    const size_t place = open_[--depth_];
    nodes_[place].descendants = nodes_.size() - place - 1;
    return true;
  }

  std::vector<Node>& nodes_;
  std::string& texts_;
  std::string_view key_;
  std::array<size_t, deepestNesting + 1> open_{};
  size_t depth_ = 0;
};

std::optional<JsonLine::Value> JsonLine::parse(std::string_view line) {
  nodes_.clear();
  texts_.clear();
  texts_.reserve(line.size());  // so that it never moves
  Collector collector(*this);
  const auto* bytes = reinterpret_cast<const unsigned char*>(line.data());
  return Json::sax_parse(bytes, bytes + line.size(), &collector) ? std::optional(Value(nodes_.data())) : std::nullopt;
}

void JsonLine::Value::refuse(std::string_view wanted) const {
  constexpr size_t longestShown = 40;
  throw std::runtime_error(fmt::format("{} is not {}", dump(tree()).substr(0, longestShown), wanted));
}

uint64_t JsonLine::Value::bits() const {
  if (node_->type != Type::number_unsigned && node_->type != Type::number_integer) refuse("an integer");
  return node_->bits;
}

double JsonLine::Value::real() const {
  if (tree().is_number()) return tree();
  double number = 0;
  const auto [end, error] = std::from_chars(node_->text.begin(), node_->text.end(), number);
  if (error != std::errc{} || end != node_->text.end()) refuse("a number");
  return number;
}

bool JsonLine::Value::flag() const {
  if (node_->type != Type::boolean) refuse("true or false");
  return node_->bits != 0;
}

std::string_view JsonLine::Value::string() const {
  if (node_->type != Type::string) refuse("a string");
  return node_->text;
}

std::vector<int64_t> JsonLine::Value::integers() const {
  if (node_->type != Type::array) refuse("a list");
  std::vector<int64_t> numbers;
  numbers.reserve(node_->descendants);
  for (const Value element : *this) numbers.push_back(element.integer());
  return numbers;
}

Json JsonLine::Value::tree() const {
  switch (node_->type) {
    case Type::boolean: return flag();
    case Type::number_integer: return integer();
    case Type::number_unsigned: return bits();
    case Type::number_float: return std::bit_cast<double>(node_->bits);
    case Type::string: return string();
    default: break;
  }
  Json whole(node_->type);
  for (const Value part : *this) (isObject() ? whole[std::string(part.key())] : whole.emplace_back()) = part.tree();
  return whole;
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

}  // namespace cudnncheck
