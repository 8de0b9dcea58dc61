#include "checker/api/rows.h"

#include "checker/model/extent.h"

namespace cudnncheck::rows {
namespace {

template <class Value, class Given>
Spec with(const Spec& original, Value Param::*field, Given&& value) {
  Spec spec = original;
  spec.param.*field = std::forward<Given>(value);
  return spec;
}

Function leadingRow(std::string_view name, Purpose purpose, const Spec& first, Specs rest, Update update = nullptr) {
  Function function = row(name, purpose, rest);
  function.params.insert(function.params.begin(), first.param);
  function.update = update;
  return function;
}

}  // namespace

// Out of line, like all below: inlined into a thousand uses, they would take minutes to compile.
Spec::Spec(RowName name, Role role, CType type) {
  param.name = name;
  param.role = role;
  param.type = type;
}
Spec::Spec(const Spec&) = default;
Spec::~Spec() = default;

Spec Spec::as(RowName alias) const { return with(*this, &Param::alias, alias); }
Spec Spec::optional() const { return with(*this, &Param::presence, Presence::Optional); }
Spec Spec::ifNeeded() const { return with(*this, &Param::presence, Presence::IfNeeded); }
Spec Spec::usedIf(Condition condition) const { return with(*this, &Param::usedIf, condition); }
Spec Spec::within(double least, double most) const {
  return with(with(*this, &Param::least, least), &Param::most, most);
}
Spec Spec::of(RowName extent) const { return with(*this, &Param::extent, extent); }
Spec Spec::shaped(ShapeRule rule) const { return with(*this, &Param::shape, rule); }
Spec Spec::weightedBy(RowName scale) const { return with(*this, &Param::weight, scale); }
Spec Spec::upTo(RowName returnedCount) const { return with(*this, &Param::returnedCount, returnedCount); }
Spec Spec::inPlace(std::initializer_list<RowName> inputs) const {
  return with(*this, &Param::inPlaceWith, std::vector<Name>(inputs.begin(), inputs.end()));
}
Spec Spec::aligned(AlignmentRule rule) const { return with(*this, &Param::alignment, rule); }
Spec Spec::used(ObjectUse use) const { return with(*this, &Param::use, use); }
Spec Spec::ofEnum(std::string_view type) const { return with(*this, &Param::enumType, type); }

int64_t toFourElements(const Settings& call, const Param& param) {
  const auto layout = call.version >= 91400 ? layoutOf(call, param) : std::nullopt;
  return layout && (layout->type == DataType::Float || layout->type == DataType::Half) ? 4 * elementBytes(layout->type)
                                                                                       : 1;
}

Spec integer(RowName name, CType type) { return {name, Role::Number, type}; }
Spec positive(RowName name) { return integer(name).within(1); }
Spec nonNegative(RowName name) { return integer(name).within(0); }
Spec byteCount(RowName name) { return integer(name, CType::UInt64); }
Spec real(RowName name, CType type) { return {name, Role::Number, type}; }
Spec choice(RowName name, std::string_view enumType) { return Spec(name, Role::Enum, CType::Int32).ofEnum(enumType); }
Spec dataType(RowName name) { return choice(name, "cudnnDataType_t"); }
Spec floatType(RowName name, std::initializer_list<DataType> more) {
  std::vector types{DataType::Float, DataType::Half, DataType::Double};
  types.insert(types.end(), more);
  return with(dataType(name), &Param::types, types);
}
Spec format(RowName name) { return choice(name, "cudnnTensorFormat_t"); }
Spec nanOption(RowName name) { return choice(name, "cudnnNanPropagation_t"); }
Spec opaque(RowName name) { return {name, Role::Opaque}; }

Spec object(RowName name, ObjectKind kind) { return with({name, Role::Object}, &Param::object, kind); }
Spec created(const Spec& object) {
  return with(with(result(object.param.name, CType::Pointer), &Param::role, Role::NewObject), &Param::object,
              object.param.object);
}
Spec handle() { return object("handle", ObjectKind::Handle); }
Spec tensor(RowName name) { return object(name, ObjectKind::Tensor); }
Spec filter(RowName name) { return object(name, ObjectKind::Filter); }
Spec activation() { return object("activationDesc", ObjectKind::Activation); }

Spec in(RowName name) { return {name, Role::DeviceData}; }
Spec out(RowName name) { return with(in(name), &Param::access, Access::Write); }
Spec inOut(RowName name) { return with(in(name), &Param::access, Access::ReadWrite); }
Spec blended(RowName name, RowName beta) { return with(out(name), &Param::beta, beta); }
Spec space(RowName name, RowName size, Access access) { return with(in(name).of(size), &Param::access, access); }

Spec alpha(RowName name) { return {name, Role::Scale}; }
Spec beta(RowName name) { return with(alpha(name), &Param::zeroIsUsual, true); }
Spec hostValue(RowName name) { return with({name, Role::HostValue}, &Param::zeroIsUsual, true); }
Spec hostInts(RowName name, RowName count) {
  return with(Spec(name, Role::HostArray).of(count), &Param::element, CType::Int32);
}
Spec result(RowName name, CType element) {
  return with(with({name, Role::HostResult}, &Param::element, element), &Param::access, Access::Write);
}
Spec enumResult(RowName name, std::string_view enumType) { return result(name).ofEnum(enumType); }
Spec sizeResult(RowName name) { return result(name, CType::UInt64); }
Spec resultInts(RowName name, RowName count) { return result(name).of(count); }

Function row(std::string_view name, Purpose purpose, Specs params) {
  Function function;
  function.name = name;
  function.purpose = purpose;
  for (const Spec& spec : params) function.params.push_back(spec.param);
  return function;
}

Function creates(std::string_view name, const Spec& target, Specs rest, Update update) {
  return leadingRow(name, Purpose::Manage, created(target), rest, update);
}
Function destroys(std::string_view name, const Spec& target) {
  return leadingRow(name, Purpose::Manage, target.used(ObjectUse::Destroy).optional(), {});
}
Function sets(std::string_view name, Update update, const Spec& target, Specs rest) {
  return leadingRow(name, Purpose::Manage, target.used(ObjectUse::Set), rest, update);
}
Function amends(std::string_view name, Update update, const Spec& target, Specs rest) {
  return leadingRow(name, Purpose::Manage, target.used(ObjectUse::Amend), rest, update);
}
Function gets(std::string_view name, const Spec& target, Specs rest) {
  return leadingRow(name, Purpose::Manage, target.used(ObjectUse::Inspect), rest);
}
Function getsSome(std::string_view name, const Spec& target, Specs rest) {
  Function function = gets(name, target, rest);
  for (Param& param : function.params)
    if (param.role == Role::HostResult) param.presence = Presence::Optional;
  return function;
}
Function queries(std::string_view name, Specs rest) {
  return leadingRow(name, Purpose::Query, handle().ifNeeded(), rest);
}
Function searches(std::string_view name, Specs rest) { return leadingRow(name, Purpose::Search, handle(), rest); }
Function computes(std::string_view name, Specs rest) { return leadingRow(name, Purpose::Compute, handle(), rest); }

Function computes(Family family, std::string_view name, Specs rest) {
  Function function = computes(name, rest);
  function.family = family;
  return function;
}

Function returning(CType result, Function function) {
  function.result = result;
  return function;
}
Function since(int64_t version, Function function) {
  function.since = version;
  return function;
}

}  // namespace cudnncheck::rows
