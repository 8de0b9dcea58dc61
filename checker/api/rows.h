// The vocabulary in which the rows of the API table are written.
#pragma once

#include <initializer_list>
#include <vector>

#include "checker/api/function.h"

namespace cudnncheck::rows {

/// Only a row may spell a name as text, which is what declares it.
struct RowName : Name {
  constexpr RowName(Name name = {}) : Name(name) {}
  consteval RowName(const char* literal) : Name(of(literal)) {}
};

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
Rows causalConvolution();
Rows graphNetworks();
Rows cudnn8();
Rows cublas();

/// Which query tells how large a size argument must be. The query's arguments are the call's of the same names.
struct SizeQuery {
  std::string_view function;
  RowName size;
  std::string_view query;
  RowName answer = "sizeInBytes";
};
std::vector<SizeQuery> sizeQueries();

/// A parameter being described. Each method returns a changed copy.
class Spec {
 public:
  Spec(RowName name, Role role, CType type = CType::Pointer);
  Spec(const Spec&);
  Spec& operator=(const Spec&) = default;
  ~Spec();

  [[nodiscard]] Spec as(RowName alias) const;
  [[nodiscard]] Spec optional() const;
  [[nodiscard]] Spec ifNeeded() const;
  [[nodiscard]] Spec usedIf(Condition condition) const;
  [[nodiscard]] Spec within(double least, double most = std::numeric_limits<double>::infinity()) const;
  [[nodiscard]] Spec of(RowName extent) const;
  [[nodiscard]] Spec shaped(ShapeRule rule) const;
  [[nodiscard]] Spec upTo(RowName returnedCount) const;
  [[nodiscard]] Spec weightedBy(RowName scale) const;
  [[nodiscard]] Spec inPlace(std::initializer_list<RowName> inputs) const;
  [[nodiscard]] Spec aligned(AlignmentRule rule) const;
  [[nodiscard]] Spec used(ObjectUse use) const;
  [[nodiscard]] Spec ofEnum(std::string_view type) const;

  Param param;
};

using Specs = std::initializer_list<Spec>;

template <int64_t bytes>
int64_t to(const Settings& /*call*/, const Param& /*param*/) {
  return bytes;
}
/// For kernels that load four elements at a time without checking, as measured since cuDNN 9.14.
int64_t toFourElements(const Settings& call, const Param& param);

// Values.
Spec integer(RowName name, CType type = CType::Int32);
Spec positive(RowName name);
Spec nonNegative(RowName name);
Spec byteCount(RowName name);
Spec real(RowName name, CType type = CType::Double);
Spec choice(RowName name, std::string_view enumType);
Spec dataType(RowName name = "dataType");
/// Float, half, double, and these.
Spec floatType(RowName name = "dataType", std::initializer_list<DataType> more = {});
Spec format(RowName name = "format");
Spec nanOption(RowName name);
Spec opaque(RowName name);

// Objects.
Spec object(RowName name, ObjectKind kind);
/// The result that receives such an object.
Spec created(const Spec& object);
Spec handle();
Spec tensor(RowName name);
Spec filter(RowName name);
Spec activation();

// Device memory. The extent is the span of `<name>Desc` unless `of` or `shaped` gives another.
Spec in(RowName name);
Spec out(RowName name);
Spec inOut(RowName name);
Spec blended(RowName name, RowName beta = "beta");
/// Untyped memory whose size is an argument.
Spec space(RowName name, RowName size, Access access = Access::ReadWrite);

// Host memory.
Spec alpha(RowName name = "alpha");
Spec beta(RowName name = "beta");
Spec hostValue(RowName name);
Spec hostInts(RowName name, RowName count = {});
Spec result(RowName name, CType element = CType::Int32);
Spec enumResult(RowName name, std::string_view enumType);
Spec sizeResult(RowName name = "sizeInBytes");
Spec resultInts(RowName name, RowName count);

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
Function computes(Family family, std::string_view name, Specs rest);

Function returning(CType result, Function function);
Function since(int64_t version, Function function);

// Shared by the RNN rows of cuDNN 8 and 9.
bool isLstm(const Settings& call);

}  // namespace cudnncheck::rows
