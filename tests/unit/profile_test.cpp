#include "checker/model/graph/building.h"
#include "checker/profile/profile_builder.h"
#include "checker/rules/profile/speed_rules.h"
#include "reports/profile/profile_text.h"
#include "tests/unit/graph_scene.h"

namespace cudnncheck::test {
namespace {

constexpr double millisecond = 1e-3;

bool isNear(double value, double wanted) { return std::abs(value - wanted) <= 0.02 * wanted; }

/// Gives a builder the calls of a scene, by a clock of its own.
struct TimedScene : GraphScene {
  TimedScene() {
    onReturn = [this](const CheckedCall& checked) { add(checked.call, *checked.progress.verdict); };
  }

  void add(const Call& call, const Verdict& verdict) {
    if (call.function->launchesWork()) {
      const auto launch = builder.bind(call, verdict, true, now);
      if (const auto sample = builder.sampleOf(launch); sample && hasGpuTimes)
        builder.addGpuTime(*sample, now, runSeconds, true);
      builder.addLaunch(launch, 1, 1, now, launch.isSearch ? runSeconds : runSeconds / 10);
      now += runSeconds;
    } else if (call.function->step == Step::Finalize && call.graph && targetOf(call)->kind == BackendKind::Plan) {
      const EngineNotes notes{.compilesAtRunTime = true, .index = engine};
      builder.addPreparation(call, verdict, &notes, now, planSeconds);
      now += planSeconds;
    }
  }

  int64_t graphOfHeight(int64_t height) {
    return graph(
        {convolve(graphTensor(1, {4, 32, height, 16}), graphTensor(2, filters), graphTensor(3, {4, 32, height, 16}))});
  }
  void runTimes(int64_t chosen, int times) {
    for (int run = 0; run < times; ++run) execute(chosen, {{1, device()}, {2, device()}, {3, device()}});
  }
  /// As PyTorch does with benchmark=True. Returns the first.
  int64_t search(int64_t built) {
    std::vector<int64_t> plans;
    for (engine = 0; engine < 4; ++engine) plans.push_back(plan(built));
    for (const int64_t tried : plans) runTimes(tried, 3);
    return plans.front();
  }
  /// Each shape is planned once, and a step runs its plan once.
  void train(int steps, int heights, bool searches) {
    std::map<int, int64_t> plans;
    for (int step = 0; step < steps; ++step) {
      const int height = 16 + step % heights;
      if (!plans.contains(height))
        plans[height] = searches ? search(graphOfHeight(height)) : plan(graphOfHeight(height));
      runTimes(plans[height], 1);
      run("cudnnScaleTensor", {{"yDesc", tensor(images)}});
    }
  }
  Profile profile() {
    builder.endTrial();
    return builder.snapshot().profile;
  }
  Found advice() { return adviceOnPlanning(profile()); }

  ProfileBuilder builder{{}};
  double now = 0, planSeconds = 20 * millisecond, runSeconds = millisecond;
  int64_t engine = 0;
  bool hasGpuTimes = true;
};

Profile profileOfOneSecond(bool isOfPyTorch = true) {
  Profile profile{.seconds = 1, .steadySeconds = 1, .queuedCalls = 200};
  for (const char* operation : {"convolution", "BatchNormalizationBackwardEx"})
    profile.configurations.push_back(
        {.operation = operation, .times = {100, 0.4}, .timedCalls = 100, .isOfPyTorch = isOfPyTorch});
  return profile;
}

Rerun offering(Alternative::Kind kind, double milliseconds, std::string change = "use engine 5", double spread = 0) {
  return {.timing = {4 * millisecond},
          .alternatives = {{kind, std::move(change), {milliseconds * millisecond, spread}, 4096}}};
}

}  // namespace

TEST_CASE("slow first calls count once, though they are all in the sample") {
  TimedScene s;
  const int64_t plan = s.plan(s.graphOfHeight(16));
  s.runSeconds = 10 * millisecond;
  s.runTimes(plan, 6);
  s.runSeconds = millisecond;
  s.runTimes(plan, 200);
  CHECK(isNear(s.profile().configurations.at(0).times.gpuSeconds, 260 * millisecond));
}

TEST_CASE("the times of a configuration are estimated from a sample of its calls") {
  TimedScene s;
  s.engine = 7;
  s.runTimes(s.plan(s.graphOfHeight(16)), 400);
  const Profile profile = s.profile();
  const TimedConfiguration& row = profile.configurations.at(0);
  CHECK(row.times.calls == 400);
  CHECK((row.timedCalls > 30 && row.timedCalls < 90));
  CHECK(isNear(row.times.gpuSeconds, 0.4));
  CHECK(isNear(row.warmUpSeconds, millisecond / 10));
  CHECK(row.engine == "engine 7");
  CHECK(row.work.flops == 2.0 * 4 * 32 * 16 * 16 * 32 * 9);
  CHECK(row.work.bytes == 2 * imageBytes + 32 * 32 * 9 * 2);
  CHECK(std::abs(profile.seconds - profile.steadySeconds - s.planSeconds) <= s.runSeconds);
  CHECK(isNear(profile.preparation[static_cast<size_t>(Preparation::Compilation)].warmUpSeconds, s.planSeconds));
}

TEST_CASE("the runs of a search are neither timed nor counted as calls") {
  TimedScene s;
  const int64_t chosen = s.search(s.graphOfHeight(16));
  CHECK(s.builder.snapshot().profile.timedCalls() == 0);
  s.runTimes(chosen, 50);
  const Profile profile = s.profile();
  CHECK(profile.total().calls == 50);
  CHECK(profile.timedCalls() > 0);
  CHECK(profile.configurations.at(0).engine == "engine 0");
  CHECK(isNear(profile.preparation[static_cast<size_t>(Preparation::Search)].warmUpSeconds, 12 * millisecond));
}

TEST_CASE("a search for every new shape") {
  TimedScene s, fixed, buckets;
  s.train(20, 20, true);
  FIRES("search-for-every-shape", "", s.advice());
  CHECK(s.advice().size() == 1);
  CHECK(mentions(s.advice(), "the height from 16 to 35"));
  CHECK(mentions(s.advice(), "benchmark = False"));
  CHECK(isNear(s.advice().at(0).gain->share, 72.0 / 94));  // the first plan of each would still be built
  fixed.train(20, 1, true);
  QUIET("search-for-every-shape", fixed.advice());
  buckets.train(40, 8, true);
  CHECK(buckets.advice().empty());
}

TEST_CASE("a plan for every new shape") {
  TimedScene s, buckets, quick;
  s.train(20, 20, false);
  FIRES("plan-for-every-shape", "", s.advice());
  CHECK(mentions(s.advice(), "pad the height to a few fixed sizes"));
  buckets.train(40, 8, false);
  QUIET("plan-for-every-shape", buckets.advice());
  quick.planSeconds = millisecond;
  quick.train(20, 20, false);
  CHECK(quick.advice().empty());
}

TEST_CASE("a pause in the warm-up hides no planning, with or without the GPU's times") {
  for (const bool hasGpuTimes : {true, false}) {
    TimedScene s;
    s.hasGpuTimes = hasGpuTimes;
    s.runTimes(s.plan(s.graphOfHeight(8)), 1);
    s.now += 60;
    s.train(20, 20, false);
    CHECK(isNear(s.advice().at(0).gain->share, 20.0 / 22));
  }
}

TEST_CASE("one plan that is built in every step") {
  TimedScene s, oneAfterAnother;
  for (int step = 0; step < 20; ++step) s.runTimes(s.plan(s.graphOfHeight(16)), 1);
  FIRES("plan-built-again", "", s.advice());
  CHECK(mentions(s.advice(), "19 times"));
  for (TimedScene& tuner = oneAfterAnother; tuner.engine < 20; ++tuner.engine)
    tuner.runTimes(tuner.plan(tuner.graphOfHeight(16)), 3);
  QUIET("plan-built-again", oneAfterAnother.advice());
}

TEST_CASE("an alternative is advised if it gains more than the noise, and a share of the run") {
  using enum Alternative::Kind;
  for (const auto& [kind, rule] : {std::pair{Layout, "faster-layout"},
                                   {Padding, "faster-when-padded"},
                                   {Engine, "faster-engine"},
                                   {Workspace, "faster-with-workspace"},
                                   {TensorCores, "faster-with-tensor-cores"},
                                   {Nondeterminism, "faster-without-determinism"}}) {
    const Found found = adviceOnAlternatives(profileOfOneSecond(), {{0, offering(kind, 1)}});
    FIRES(rule, "", found);
    CHECK(isNear(found.at(0).gain->share, 0.3));
    CHECK(mentions(found, "This alters the numbers") == (kind == TensorCores || kind == Nondeterminism));
    QUIET(rule, adviceOnAlternatives(profileOfOneSecond(), {{0, offering(kind, 3.7)}}));
    QUIET(rule, adviceOnAlternatives(profileOfOneSecond(), {{0, offering(kind, 2, "", millisecond)}}));
  }
  CHECK(mentions(adviceOnAlternatives(profileOfOneSecond(false), {{0, offering(Workspace, 1)}}),
                 "use engine 5, with a workspace of 4096 bytes"));
}

TEST_CASE("the gain of a layout is net of the calls that it slows, and of the time that the GPU waits") {
  const auto layout = [](double milliseconds) {
    return offering(Alternative::Kind::Layout, milliseconds, "make the tensors packed NHWC");
  };
  Profile profile = profileOfOneSecond();
  const Found found = adviceOnAlternatives(profile, {{0, layout(1)}, {1, layout(5)}});
  CHECK(isNear(found.at(0).gain->share, 0.2));
  CHECK(mentions(found, "memory_format=torch.channels_last)"));
  CHECK(adviceOnAlternatives(profile, {{0, layout(1)}, {1, layout(7)}}).empty());
  profile.queuedCalls = 20;
  CHECK(adviceOnAlternatives(profile, {{0, layout(1)}}).empty());
}

TEST_CASE("ranks are merged, and a slow one is named") {
  Profile all;
  for (const int64_t rank : {0, 1, 2}) {
    Profile own = profileOfOneSecond();
    own.processes = {{.rank = rank, .gpuSeconds = rank == 1 ? 1.2 : 0.8}};
    all += own;
    CHECK(describeSlowRanks(all).empty() == (rank == 0));
  }
  CHECK(all.configurations.size() == 2);
  CHECK(all.total().calls == 600);
  CHECK(describeSlowRanks(all) ==
        std::vector<std::string>{"Rank 1 is slow: its calls took the GPU 1.2 s, against a median of 800 ms."});
}

TEST_CASE("a rate is held against the peak that limits it") {
  const TimedGpu h100{.capability = 90, .multiprocessors = 132, .hertz = 1.83e9, .bytesPerSecond = 3.35e12};
  CHECK(isNear(h100.peakFlops(DataType::Half), 989e12));
  const Reached computing = reachedBy({.work = {4.945e11, 1e6, DataType::Half}, .times = {1, millisecond}}, h100);
  CHECK((computing.rate.ends_with("TFLOP/s") && isNear(computing.share, 0.5)));
  const Reached moving = reachedBy({.work = {1e9, 3.35e8, DataType::Half}, .times = {1, millisecond}}, h100);
  CHECK((moving.rate == "335 GB/s" && isNear(moving.share, 0.1)));
}

}  // namespace cudnncheck::test
