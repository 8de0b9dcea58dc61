#include "checker/api/enums.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <unordered_map>

namespace cudnncheck {
namespace {

constexpr EnumMember allMembers[] = {
#include "enum_members.inc"  // written by cmake/EnumMembers.cmake
// After those, which may have some of them.
#include "checker/api/other_enum_members.inc"
};

struct EnumType {
  std::vector<EnumMember> members;
  size_t sharedPrefix = 0;  // of their names
};

const EnumType& enumType(std::string_view name) {
  static const auto* const types = [] {  // leaked: exit handlers still call cuDNN
    auto* all = new std::unordered_map<std::string_view, EnumType>{{"", {}}};
    for (const EnumMember& member : allMembers)
      if (auto& members = (*all)[member.type].members; std::ranges::count(members, member.name, &EnumMember::name) == 0)
        members.push_back(member);
    for (auto& [typeName, type] : *all) {
      if (type.members.empty()) continue;
      std::string_view prefix = type.members.front().name.substr(0, type.members.front().name.rfind('_') + 1);
      for (const EnumMember& member : type.members)
        while (!member.name.starts_with(prefix)) prefix = prefix.substr(0, prefix.rfind('_', prefix.size() - 2) + 1);
      type.sharedPrefix = prefix.size();
    }
    return all;
  }();
  const auto found = types->find(name);
  return found == types->end() ? types->at("") : found->second;
}

const EnumMember* findMember(std::string_view type, int64_t value) {
  for (const EnumMember& member : enumType(type).members)
    if (member.value == value) return &member;
  return nullptr;
}

}  // namespace

std::vector<EnumMember> enumMembers(std::string_view type) { return enumType(type).members; }

bool isEnumValue(std::string_view type, int64_t value) { return findMember(type, value) != nullptr; }

std::string enumName(std::string_view type, int64_t value) {
  const EnumMember* member = findMember(type, value);
  return member ? std::string(member->name) : std::to_string(value);
}

std::string shortEnumName(std::string_view type, int64_t value) {
  const EnumMember* member = findMember(type, value);
  return member ? std::string(member->name.substr(enumType(type).sharedPrefix)) : std::to_string(value);
}

int64_t elementBytes(DataType type) {
  switch (type) {
    case DataType::Untyped:
    case DataType::Int8:
    case DataType::UInt8:
    case DataType::Fp8E4M3:
    case DataType::Fp8E8M0:
    case DataType::Fp8E5M3:
    case DataType::ByteBoolean:
    case DataType::Fp8E5M2: return 1;
    case DataType::Half:
    case DataType::BFloat16: return 2;
    case DataType::Float:
    case DataType::FastFloatForFp8:
    case DataType::Int32:
    case DataType::UInt32:
    case DataType::Int8x4:
    case DataType::UInt8x4: return 4;
    case DataType::Double:
    case DataType::ComplexFloat:
    case DataType::Int64: return 8;
    case DataType::ComplexDouble: return 16;
    case DataType::Int8x32: return 32;
    default: return 0;
  }
}

int64_t elementBits(DataType type) {
  if (type == DataType::Fp4E2M1 || type == DataType::Int4 || type == DataType::UInt4) return 4;
  return type == DataType::Boolean ? 1 : 8 * elementBytes(type);
}

int64_t vectorWidth(DataType type) {
  const bool vector = type == DataType::Int8x4 || type == DataType::UInt8x4 || type == DataType::Int8x32;
  return vector ? elementBytes(type) : 1;
}

bool isInteger(DataType type) {
  using enum DataType;
  return type == Int8 || type == UInt8 || type == Int32 || type == UInt32 || type == Int64 || vectorWidth(type) > 1;
}

std::string typeName(DataType type) {
  if (type == DataType::Untyped) return "byte";
  std::string name = shortEnumName("cudnnDataType_t", static_cast<int64_t>(type));
  std::transform(name.begin(), name.end(), name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return name;
}

}  // namespace cudnncheck
