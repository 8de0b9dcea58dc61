// The vocabulary in which the rows of the API table are written.
#pragma once

#include <initializer_list>
#include <vector>

#include "checker/api/function.h"

namespace cudnncheck::rows {

using Rows = std::vector<Function>;

Rows core();
Rows backend();
Rows tensors();
Rows convolution();
Rows layers();
Rows normalization();
Rows recurrent();
Rows attention();
Rows ctc();
Rows cudnn8();
Rows cublas();

/// Which query tells how large a size argument must be. The query's arguments are the call's of the same names.
struct SizeQuery {
  std::string_view function;
  Name size;
  std::string_view query;
  Name answer = "sizeInBytes";
};
std::vector<SizeQuery> sizeQueries();

/// A parameter being described. Each method returns a changed copy.
class Spec {
 public:
  Spec(Name name, Role role, CType type = CType::Pointer);
  Spec(const Spec&);
  Spec& operator=(const Spec&) = default;
  ~Spec();

  [[nodiscard]] Spec as(Name alias) const;
  [[nodiscard]] Spec optional() const;
  [[nodiscard]] Spec ifNeeded() const;
  [[nodiscard]] Spec usedIf(Condition condition) const;
  [[nodiscard]] Spec within(double least, double most = std::numeric_limits<double>::infinity()) const;
  [[nodiscard]] Spec of(Name extent) const;
  [[nodiscard]] Spec shaped(ShapeRule rule) const;
  [[nodiscard]] Spec upTo(Name returnedCount) const;
  [[nodiscard]] Spec inPlace(std::initializer_list<Name> inputs) const;
  [[nodiscard]] Spec aligned(AlignmentRule rule) const;
  [[nodiscard]] Spec used(ObjectUse use) const;
  [[nodiscard]] Spec ofEnum(std::string_view type) const;

  Param param;
};

using Specs = std::initializer_list<Spec>;

template <int64_t bytes>
int64_t to(const Call& /*call*/, const Param& /*param*/) {
  return bytes;
}
/// For kernels that load four elements at a time without checking, as measured since cuDNN 9.14.
int64_t toFourElements(const Call& call, const Param& param);

// Values.
Spec integer(Name name, CType type = CType::Int32);
Spec positive(Name name);
Spec nonNegative(Name name);
Spec byteCount(Name name);
Spec real(Name name, CType type = CType::Double);
Spec choice(Name name, std::string_view enumType);
Spec dataType(Name name = "dataType");
/// Float, half, double, and these.
Spec floatType(Name name = "dataType", std::initializer_list<DataType> more = {});
Spec format(Name name = "format");
Spec nanOption(Name name);
Spec opaque(Name name);

// Objects.
Spec object(Name name, ObjectKind kind);
/// The result that receives such an object.
Spec created(const Spec& object);
Spec handle();
Spec tensor(Name name);
Spec filter(Name name);
Spec activation();

// Device memory. The extent is the span of `<name>Desc` unless `of` or `shaped` gives another.
Spec in(Name name);
Spec out(Name name);
Spec inOut(Name name);
Spec blended(Name name, Name beta = "beta");
/// Untyped memory whose size is an argument.
Spec space(Name name, Name size, Access access = Access::ReadWrite);

// Host memory.
Spec alpha(Name name = "alpha");
Spec beta(Name name = "beta");
Spec hostValue(Name name);
Spec hostInts(Name name, Name count = {});
Spec result(Name name, CType element = CType::Int32);
Spec enumResult(Name name, std::string_view enumType);
Spec sizeResult(Name name = "sizeInBytes");
Spec resultInts(Name name, Name count);

// Functions. `target` is the first parameter.
Function row(std::string_view name, Purpose purpose, Specs params);
Function creates(std::string_view name, const Spec& target, Specs rest = {}, Update update = nullptr);
Function destroys(std::string_view name, const Spec& target);
Function sets(std::string_view name, Update update, const Spec& target, Specs rest);
Function amends(std::string_view name, Update update, const Spec& target, Specs rest);
Function gets(std::string_view name, const Spec& target, Specs rest);
/// A getter that skips the results for which it is given NULL.
Function getsSome(std::string_view name, const Spec& target, Specs rest);
/// These three put the handle first.
Function queries(std::string_view name, Specs rest);
Function searches(std::string_view name, Specs rest);
Function computes(std::string_view name, Specs rest);

Function returning(CType result, Function function);
Function since(int64_t version, Function function);

// Shared by the RNN rows of cuDNN 8 and 9.
bool isLstm(const Call& call);

}  // namespace cudnncheck::rows
