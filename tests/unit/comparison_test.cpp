#include "checker/compare/comparison.h"

#include "tests/unit/catch.h"

namespace cudnncheck::test {
namespace {

using Status = Rerun::Status;

const Rerun usual{.status = Status::Ran, .engine = "engine 1", .workspaceBytes = 64, .timing = {100e-6}, .checksum = 5};

template <class Change>
Rerun usualBut(const Change& change) {
  Rerun changed = usual;
  return change(changed), changed;
}

/// A regression has an exclamation mark.
std::string kindsOf(const Rerun& old, const Rerun& now) {
  Comparison comparison{.tolerance = 0.1};
  comparison.add({"convolution"}, old, now);
  std::string kinds;
  for (const Difference& difference : comparison.differences)
    kinds += std::string(difference.kind) + (difference.isRegression ? "!" : ".");
  return kinds;
}

}  // namespace

TEST_CASE("what stays the same is no difference") {
  CHECK(kindsOf(usual, usual).empty());
  CHECK(kindsOf({Status::Refused}, {Status::Refused}).empty());
  CHECK(kindsOf(usual, usualBut([](Rerun& r) { r.timing = {109e-6}; })).empty());
  CHECK(kindsOf(usualBut([](Rerun& r) { r.timing = {2e-6}; }), usualBut([](Rerun& r) { r.timing = {4e-6}; })).empty());
  CHECK(kindsOf(usualBut([](Rerun& r) { r.checksum.reset(); }), usual).empty());
}

TEST_CASE("each difference between two installations, both ways") {
  const auto bothWays = [](const Rerun& other) { return kindsOf(usual, other) + ' ' + kindsOf(other, usual); };
  CHECK(bothWays({Status::Refused}) == "newly-refused! newly-accepted.");
  CHECK(bothWays({Status::Crashed}) == "crashes! no-longer-crashes.");
  CHECK(bothWays(usualBut([](Rerun& r) { r.wrongResult = "y is 3"; })) == "wrong-result! no-longer-wrong.");
  CHECK(bothWays(usualBut([](Rerun& r) { r.checksum = 6; })) == "not-bit-identical. not-bit-identical.");
  CHECK(bothWays(usualBut([](Rerun& r) { r.timing = {120e-6}; })) == "slower! faster.");
  CHECK(bothWays(usualBut([](Rerun& r) { r.workspaceBytes = 65; })) == "more-workspace. ");
  CHECK(bothWays(usualBut([](Rerun& r) { r.engine = "engine 2"; })) == "other-engine. other-engine.");
  CHECK(bothWays(usualBut([](Rerun& r) { r.defects = {{"sure", true}}; })) == "defect-added! defect-removed.");
  CHECK(bothWays(usualBut([](Rerun& r) { r.defects = {{"possible", false}}; })) == "defect-added. defect-removed.");
}

TEST_CASE("a fault that both have is listed, and is no regression") {
  const Rerun wrong = usualBut([](Rerun& r) { r.wrongResult = "y is 3"; });
  CHECK(kindsOf(wrong, wrong) == "still-wrong.");
  CHECK(kindsOf({Status::Crashed}, {Status::Crashed}) == "still-crashes.");
}

TEST_CASE("a configuration that one side has skipped is counted apart") {
  Comparison comparison;
  comparison.add({"convolution"}, usual, {Status::Skipped, "no memory"});
  CHECK(comparison.configurations == 0);
  CHECK(comparison.notCompared == std::map<std::string, uint64_t>{{"no memory", 1}});
}

}  // namespace cudnncheck::test
