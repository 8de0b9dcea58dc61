// Whether a backend descriptor has the attributes that it needs, each given in the right way.
#include "checker/rules/agreement.h"
#include "checker/rules/graph/graph_findings.h"

namespace cudnncheck {
namespace {

constexpr Rule attributeMissing{
    "attribute-missing",
    Severity::Error,
    "A backend descriptor lacks an attribute",
    "cudnnBackendFinalize refuses most such descriptors without naming the attribute. It lets a few through with a "
    "default that is rarely meant, such as float for a tensor's type, and those are warnings.",
    "cuDNN API reference: cudnnBackendDescriptorType_t; tests/live/test_graph_building.py",
    Reaction::MayAccept};

constexpr Rule attributeMistyped{
    "attribute-mistyped",
    Severity::Error,
    "An attribute is given with the wrong type or count, or to the wrong descriptor",
    "Each attribute belongs to one kind of descriptor, and takes certain values of attributeType. The array is a "
    "void*, "
    "so cuDNN accepts 32-bit integers that are declared as CUDNN_TYPE_INT64, and reads them in pairs.",
    "cuDNN API reference: cudnnBackendSetAttribute; tests/live/test_graph_building.py",
    Reaction::MayAccept};

std::string attributeTypeName(int64_t type) { return enumName("cudnnBackendAttributeType_t", type); }

std::string acceptedTypes(const AttributeSpec& spec) {
  std::vector<std::string> names;
  for (int64_t type = 0; type < std::numeric_limits<uint64_t>::digits; ++type)
    if (spec.takes(type)) names.push_back(attributeTypeName(type));
  return fmt::to_string(fmt::join(names, " or "));
}

void checkHowItIsGiven(const Settings& call, Findings& out) {
  const Backend* target = targetOf(call);
  const AttributeSpec* spec = findAttributeSpec(attributeOf(call));
  if (!target || !spec) return;
  const bool sets = call.function->step == Step::Set;
  const std::string name = attributeName(spec->id());
  const Param& count = call.param(sets ? arg::elementCount : arg::requestedElementCount);
  const int64_t type = call.integer(arg::attributeType), given = call[count].integer();
  if (const BackendKind owner = ownerOf(spec->id())->kind(); owner != target->kind)
    out.add(attributeMistyped, "{} belongs to {}, but descriptor is {}.", name, withArticle(nounOf(owner)),
            withArticle(nounOf(target->kind)))
        .blame(arg::descriptor)
        .fix("pass the {}, or name one of this descriptor's own attributes.", nounOf(owner));
  else if (sets && spec->need == Need::ReadOnly)
    out.add(attributeMistyped, "{} can only be read.", name)
        .fix("leave it out, and read it after cudnnBackendFinalize.");
  else if (!spec->takes(type) && call.outcome() == Outcome::BadParam)
    out.add(attributeMistyped, "{} takes {}, but attributeType is {}.", name, acceptedTypes(*spec),
            attributeTypeName(type))
        .blame(arg::attributeType)
        .fix("pass {}, with an array of that type.", acceptedTypes(*spec));
  else if (spec->isList ? sets && given < 1 : given != 1 && (sets || given > 1))
    out.add(attributeMistyped, "{} takes {}, but {} is {}.", name,
            spec->isList ? "at least one element" : "one element", count, given)
        .blame(count)
        .fix("pass the number of elements, not of bytes.");
  else
    return;
  out.blameNamed(name);
}

/// Two numbers of 32 bits in each of the first two elements, where no size can be that large.
bool holdsPairsOfInts(std::span<const int64_t> values, Attribute attribute) {
  const auto isPair = [](int64_t value) { return value >> 32 != 0 && value > 0; };
  if (values.size() < 2 || !isPair(values[0])) return false;
  if (attribute == Attribute::Dimensions) return isPair(values[1]) || values[1] <= 0 || values[1] > 4096;
  return ownerOf(attribute)->kind() == BackendKind::Convolution;
}

void checkElements(const Settings& call, Findings& out) {
  const AttributeSpec* spec = findAttributeSpec(attributeOf(call));
  if (!spec || !spec->takes(call.integer(arg::attributeType))) return;
  const ArgumentSetting array = call[arg::arrayOfElements];
  const AttributeType type = attributeTypeOf(call);
  if (type == AttributeType::Int64 && holdsPairsOfInts(array.values, spec->id())) {
    std::vector<int64_t> halves;
    for (size_t index = 0; index < array.values.size(); ++index)
      halves.push_back(static_cast<int32_t>(array.values[index / 2] >> (index % 2 * 32)));
    out.add(attributeMistyped, "cuDNN reads {} as {}, but the bytes are the 32-bit integers {}.",
            attributeName(spec->id()), listed(array.values), listed(halves))
        .blameNamed(attributeName(spec->id()))
        .blame(arg::arrayOfElements)
        .fix("declare the array as int64_t.");
  }
  // cuDNN accepts any number here, and crashes later. A small one may be a type that is newer than this build.
  constexpr int64_t mostTypes = 64;
  if (const int64_t value = array.values.empty() ? 0 : array.values.front();
      type == AttributeType::DataType && (value < 0 || value > mostTypes))
    out.add(invalidValue, "{} is {}, which is no cudnnDataType_t.", attributeName(spec->id()), value)
        .blameNamed(attributeName(spec->id()))
        .fix("pass the address of a cudnnDataType_t that has been given a value.");
}

void checkScale(const Call& call, Findings& out) {
  const Argument& array = call[arg::arrayOfElements];
  const AttributeSpec* spec = array.scalar.count == 0 ? nullptr : findAttributeSpec(attributeOf(call));
  if (!spec || !spec->takes(call.integer(arg::attributeType)) || !spec->suffix.starts_with("ALPHA")) return;
  const AttributeType type = attributeTypeOf(call);
  const DataType read = type == AttributeType::Double ? DataType::Double : DataType::Float;
  const ScalarContext context{.address = array.bits,
                              .onStack = array.memory.place == Place::Stack,
                              .outputWouldBeZero = spec->suffix == "ALPHA"};
  if (const auto meant = array.scalar.bits == 0 ? std::nullopt : misreadAs(read, array.scalar, context))
    reportMisread({array, attributeName(spec->id()), attributeName(spec->id())}, read, *meant, out)
        .blame(arg::arrayOfElements);
}

/// The tensors that a pointwise operation needs depend on its mode.
bool isNeededByMode(const Backend& operation, const AttributeSpec& spec) {
  if (operation.kind != BackendKind::PointwiseOperation) return false;
  int64_t mode = -1;
  for (const Setting& setting : operation.settings)
    for (const ObjectRef& object : setting.parts)
      if (const Backend* part = backendOf(object); part && part->kind == BackendKind::Pointwise)
        mode = part->number(Attribute::PointwiseMode, 0);
  const bool isBackward = mode / 100 == 2, selects = mode == static_cast<int64_t>(PointwiseMode::Select);
  constexpr std::array binary{0, 1, 2, 3, 5, 6, 7, 8, 9, 23, 24, 300, 301, 302, 303, 304, 305, 400, 401};
  if (spec.suffix == "BDESC") return selects || std::count(binary.begin(), binary.end(), mode) != 0;
  if (spec.suffix == "DXDESC" || spec.suffix == "DYDESC") return isBackward;
  return spec.suffix == "TDESC" ? selects : spec.suffix == "YDESC" && !isBackward;
}

/// The attributes of the target that it lacks and that pass the test.
template <class Test>
std::vector<const AttributeSpec*> lacking(const Settings& call, const Test& test) {
  std::vector<const AttributeSpec*> found;
  const Backend* target = targetOf(call);
  const DescriptorSpec* row = target && !target->isReady() ? findDescriptorSpec(target->kind) : nullptr;
  if (row && !target->isLoaded && !target->followsFailure)
    for (const AttributeSpec& spec : row->attributes)
      if (!target->find(spec.id()) && test(spec)) found.push_back(&spec);
  return found;
}

void checkRequiredAttributes(const Settings& call, Findings& out) {
  const auto missing = lacking(call, [&](const AttributeSpec& spec) {
    return spec.need == Need::Required || isNeededByMode(*targetOf(call), spec);
  });
  if (missing.empty()) return;
  std::vector<std::string> names;
  for (const AttributeSpec* spec : missing) names.push_back(attributeName(spec->id()));
  out.add(attributeMissing, "The {} has no {}.", nounOf(targetOf(call)->kind), fmt::join(names, " and no "))
      .detail("It was created at {}.", out.siteName(out.objectOf(arg::descriptor).createdAt));
  for (const std::string& name : names) out.blameNamed(name);
  if (missing.size() > 1)
    out.fix("set them before cudnnBackendFinalize.");
  else if (missing.front()->id() == Attribute::Alignment)
    out.fix("set it to the alignment of the tensor's pointer, which is 16 for the start of an allocation.");
  else
    out.fix("set it before cudnnBackendFinalize, as {}.", acceptedTypes(*missing.front()));
}

/// cuDNN 9.29 crashes on a plan with no configuration, so this cannot wait for a refusal.
void checkPlanIsConfigured(const Settings& call, Findings& out) {
  const Backend* target = targetOf(call);
  if (target && target->kind == BackendKind::Plan && !target->find(Attribute::PlanConfig))
    checkRequiredAttributes(call, out);
}

void checkExpected(const Settings& call, Findings& out) {
  for (const AttributeSpec* spec : lacking(call, [](const AttributeSpec& own) { return own.need == Need::Expected; }))
    out.add(attributeMissing, "The {} has no {}, so cuDNN takes {}.", nounOf(targetOf(call)->kind),
            attributeName(spec->id()), spec->meaning)
        .severity(Severity::Warning)
        .blameNamed(attributeName(spec->id()))
        .fix("set it before cudnnBackendFinalize, as {}.", acceptedTypes(*spec));
}

}  // namespace

RuleSet attributeRules() {
  return {{&attributeMissing, &attributeMistyped},
          {{Stage::Before, checkElements, isStep<Step::Set>},
           {Stage::Before, checkScale, isStep<Step::Set>},
           {Stage::Before, checkPlanIsConfigured, isStep<Step::Finalize>},
           {Stage::Refused, checkHowItIsGiven, isStep<Step::Set, Step::Get>},
           {Stage::Refused, checkRequiredAttributes, isStep<Step::Finalize>},
           {Stage::Accepted, checkExpected, isStep<Step::Finalize>}}};
}

}  // namespace cudnncheck
