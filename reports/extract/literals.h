// Values as C++ source.
#pragma once

#include "checker/model/call.h"

namespace cudnncheck::extract {

/// `bits` as an Argument holds it.
std::string literal(CType type, std::string_view enumType, uint64_t bits);
/// `values<int>({1, 2})`.
std::string arrayOf(std::string_view type, const std::vector<std::string>& elements);
std::string arrayLiteral(CType element, std::string_view enumType, std::span<const int64_t> values);
/// The typedef that the headers give the parameter, if it is an enum.
std::string_view enumTypeOf(const Call& call, const Param& param);
/// "cudnnTensorDescriptor_t", from the function that creates one.
std::string objectTypeOf(const Function& creator);
/// Other labels, which are valid, invalid and repeated in the same places.
std::vector<int64_t> standInLabels(const Call& call);
/// Broken after commas, and indented.
std::string wrappedStatement(std::string_view statement);

}  // namespace cudnncheck::extract
