#include "support/track.hpp"

namespace tandem::test {
namespace {

Config ppo_track(std::vector<std::string> settings) {
  return track_config(small_algorithm("ppo"), std::move(settings));
}

constexpr const char* full_curriculum = R"(env.curriculum={
  "wind": {"stages": [1, 2, 3, 4], "when": "success", "at_least": 1, "episodes": 5},
  "motor.gain": {"low": 1, "high": {"type": "linear", "from": 1, "to": 3, "share": 0.5}},
  "length": {"choices": [3, 7]}})";

/// Each training episode's numbers, by its environment.
std::map<Index, std::vector<Metrics>> episodes_of(const Config& config) {
  std::map<Index, std::vector<Metrics>> all;
  rows_of(config, [&](TrainOptions& options) {
    options.on_episode_info = [&](const EpisodeInfoEvent& event) {
      all[event.episode.environment].push_back(event.info);
    };
  });
  return all;
}

}  // namespace

TEST_CASE("env.kwargs reaches a C++ environment, and evaluation.kwargs overrides it", "[run]") {
  const Config config = ppo_track({"env.kwargs.wind=0.5", "env.kwargs.length=5",
                                   "evaluation.kwargs.wind=2", "environments=2", "threads=2"});
  const Rows rows = rows_of(config);
  CHECK(rows.distinct("rollout/drift") == std::set{2.5});
  CHECK(rows.distinct("eval/drift") == std::set{10.0});
  CHECK(rows.column("final/time") == std::vector{5.0});
  // The stored config has every parameter, and the policy names what it was evaluated on.
  CHECK(Config::parse(config.to_json(), {}, track_registry()).to_json() == config.to_json());
  CHECK(config.env().find(R"("motor":{"gain":1.0})") != std::string::npos);
  CHECK(config.train_options().policies.environment.find(R"("wind":2,)") != std::string::npos);
}

TEST_CASE("A bad parameter is refused by name before anything runs", "[run]") {
  CHECK_REFUSED("in env.kwargs: unknown option 'wnid'. Did you mean 'wind'?",
                ppo_track({"env.kwargs.wnid=1"}));
  CHECK_REFUSED("evaluation.kwargs.wind is 9", ppo_track({"evaluation.kwargs.wind=9"}));
  CHECK_REFUSED("env.kwargs needs an environment that takes parameters",
                ppo_track({"env=CartPole-v1", "env.kwargs.wind=1"}));
  CHECK_REFUSED("evaluation.kwargs needs an environment that takes parameters",
                ppo_track({"env=CartPole-v1", "evaluation.kwargs.wind=1"}));
  CHECK_REFUSED("has 'mask', which only gym:ID", ppo_track({"env.mask=info"}));

  const auto rule = [](const char* json) {
    return ppo_track({detail::text("env.curriculum=", json)});
  };
  CHECK_REFUSED("exactly one of", rule(R"({"wind": {"choices": [1], "low": 0, "high": 1}})"));
  CHECK_REFUSED("both 'low' and 'high'", rule(R"({"wind": {"low": 0}})"));
  CHECK_REFUSED("'low' above its 'high'", rule(R"({"wind": {"low": 1, "high": 0}})"));
  CHECK_REFUSED("needs 'when'", rule(R"({"wind": {"stages": [1, 2]}})"));
  CHECK_REFUSED("Did you mean 'wind'?", rows_of(rule(R"({"wnid": {"choices": [1]}})")));
  CHECK_REFUSED("unknown numeric parameter 'label'",
                rows_of(rule(R"({"label": {"choices": [1]}})")));
  CHECK_REFUSED("wind is 9",
                rows_of(rule(R"({"wind": {"stages": [1, 9], "when": "return", "at_least": 9}})")));
  CHECK_REFUSED("Did you mean 'success'?",
                rows_of(ppo_track({"steps=1000", R"(env.curriculum={"wind": {"stages": [1, 2],
                                                    "when": "sucess", "at_least": 1}})"})));
  CHECK_REFUSED(
      "needs an environment with parameters",
      rows_of(ppo_track({"env=CartPole-v1", R"(env.curriculum={"a": {"choices": [1]}})"})));
}

TEST_CASE("A factory learns each copy's index and seed, and whether it evaluates", "[run]") {
  const auto contexts_with = [](std::int64_t threads, std::int64_t seed) {
    std::vector<std::tuple<bool, Index, std::uint64_t>> seen;
    const auto make = [&](const EnvironmentContext& context) {
      seen.emplace_back(context.evaluation, context.index, context.seed);
      return std::make_unique<Track>();
    };
    Ppo agent(Track().spec(), {.seed = seed});
    train(
        agent, make,
        {.steps = 3, .environments = 3, .threads = threads, .evaluation = {{.final_episodes = 1}}});
    return seen;
  };
  const auto seen = contexts_with(1, 0);
  REQUIRE(seen.size() == 4);
  std::set<std::uint64_t> seeds;
  for (Index i = 0; i < 4; ++i) {
    CHECK(std::get<0>(seen[i]) == (i == 3));
    CHECK(std::get<1>(seen[i]) == i % 3);
    seeds.insert({std::get<2>(seen[i]), std::get<2>(contexts_with(1, 1)[i])});
  }
  CHECK(seeds.size() == 8);
  CHECK((contexts_with(2, 0) == seen));
}

TEST_CASE("A factory of batches takes options and a context too", "[run]") {
  Registry registry;
  registry.add_environment(
      "Tracks", [](const TrackOptions& options, const EnvironmentContext& context) {
        return detail::batch_factory([&] { return Track{options}; })(context.size);
      });
  const Config config = Config::parse(
      R"({"algorithm": "ppo", "env": {"name": "Tracks", "kwargs": {"wind": 1}}, "steps": 300,
          "environments": 3, "evaluation": null})",
      {}, registry);
  CHECK(rows_of(config).distinct("rollout/drift") == std::set{4.0});
}

TEST_CASE("Stages advance only as they are earned, with every algorithm and on threads", "[run]") {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    for (const char* threads : {"threads=1", "threads=2"}) {
      INFO(algorithm.name << ", " << threads);
      const Rows rows = rows_of(track_config(
          algorithm, {full_curriculum, "environments=2", "steps=600", "metrics.every=8", threads}));
      // The third stage is never a success, so the fourth is only evaluated.
      const std::vector<double> stages = rows.column("curriculum/wind");
      CHECK(std::ranges::is_sorted(stages));
      CHECK((stages.front() < 3 && stages.back() == 3));
      CHECK(rows.distinct("eval/success") == std::set{0.0});
      CHECK(rows.column("final/drift").at(0) == 4 * rows.column("final/time").at(0));
    }
  }
}

TEST_CASE("Each episode is played with the parameters that it reports", "[run]") {
  const auto episodes = episodes_of(ppo_track({full_curriculum, "steps=4000"})).at(0);
  std::set<double> lengths;
  double late_gains = 0;
  for (std::size_t i = 0; i < episodes.size(); ++i) {
    const auto number = [&](const char* name) { return episodes[i].find(name).value(); };
    lengths.insert(number("kwargs/length"));
    CHECK(number("time") == number("kwargs/length"));
    CHECK(number("drift") == number("time") * number("kwargs/wind"));
    const double gain = number("kwargs/motor.gain");
    CHECK((gain >= 1 && gain <= (i < 20 ? 1.2 : 3)));
    late_gains += i + 300 >= episodes.size() ? gain : 0;
  }
  CHECK(lengths == std::set{3.0, 7.0});
  CHECK(std::abs(late_gains / 300 - 2) < 0.15);
}

TEST_CASE("A schedule moves a parameter, and evaluation.kwargs takes one out of the curriculum",
          "[run]") {
  const char* schedule =
      R"(env.curriculum.wind.schedule={"type": "linear", "from": 0, "to": 5, "steps": 160})";
  const Rows rows = rows_of(track_config(small_algorithm("dqn"), {schedule, "metrics.every=40"}));
  CHECK(rows.column("curriculum/wind") == std::vector{1.25, 2.5, 3.75, 5.0, 5.0, 5.0, 5.0, 5.0});
  CHECK(rows.distinct("eval/drift") == std::set{20.0});
  const Config fixed = ppo_track({schedule, "evaluation.kwargs.wind=1"});
  CHECK(rows_of(fixed).distinct("eval/drift") == std::set{4.0});
  CHECK(fixed.train_options().policies.environment.ends_with(R"({"wind":{"choices":[1.0]}}})"));
}

TEST_CASE("A setting changes or removes one rule, and never goes unused beside one", "[run]") {
  const auto rules = [](const char* setting) {
    return ppo_track({full_curriculum, setting}).train_options().curriculum;
  };
  CHECK(rules("env.curriculum.motor.gain.low=0.5").at("motor.gain").low.value().at(0) == 0.5);
  CHECK(rules("env.curriculum.motor.gain=null").size() == 2);
  CHECK(rules("env.curriculum=null").empty());
  CHECK(rules("env.kwargs.icy=true").size() == 3);
  CHECK_REFUSED("env.kwargs.motor.gain would do nothing", rules("env.kwargs.motor.gain=2"));
}

TEST_CASE("A float is a parameter too, and its bounds are rounded as it is", "[run]") {
  struct Options {
    float drag = 0;
    void fields(Fields& table) { table.add("drag", drag, {}, Range::between(0, 0.1)); }
  } options;
  Metrics values;
  values.set("drag", 0.1);
  set_options(options, values);
  values.set("drag", 0.1001);
  CHECK_REFUSED("drag is 0.100", set_options(options, values));
  CHECK(options.drag == 0.1F);
}

TEST_CASE("A curriculum and half-played episodes' numbers resume exactly", "[run]") {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    for (const char* threads : {"threads=1", "threads=2"}) {
      INFO(algorithm.name << ", " << threads);
      const Config config =
          track_config(algorithm, {full_curriculum, "environments=2", "samplers=0", threads});
      const ScratchFolder folder;
      train_saving(config, folder / "whole", [](TrainOptions& /*options*/) {});
      for (const std::int64_t pause : {13, 47, 150, 320}) {
        train_saving(config, folder / "parts", [&](TrainOptions& options) {
          options.stop_after = pause;
          if (pause > 13) options.resume = folder / "parts";
        });
      }
      std::array all{tensors_of(folder / "whole"), tensors_of(folder / "parts")};
      // A pause changes the order in which PPO's threads report their episodes.
      for (Tensors& one : all) {
        std::erase_if(one, [&](const auto& entry) {
          return algorithm.has_epochs() && config.train_options().threads > 1 &&
                 (entry.first.starts_with("run/metrics/") || entry.first == "counters/workers");
        });
      }
      INFO(differences(all[0], all[1]));
      CHECK((all[0] == all[1]));
    }
  }
}

TEST_CASE("A teacher teaches at the curriculum's end, and such a run resumes", "[run]") {
  const Config config = ppo_track({full_curriculum});
  const ScratchFolder folder;
  TrainOptions options = config.train_options();
  options.teacher = Teacher{.policy = config.make_agent().policy()};
  options.checkpoint.path = folder / "run";
  options.stop_after = 100;
  std::set<double> winds;
  options.on_episode_info = [&](const EpisodeInfoEvent& event) {
    winds.insert(event.info.find("kwargs/wind").value_or(0));
  };
  for (const bool last : {false, true}) {
    Imitator<Dense> student(config.make_agent());
    CHECK(train(student, config.environment_factory(), options).stopped == !last);
    options.resume = folder / "run";
    options.stop_after.reset();
  }
  CHECK(winds == std::set{4.0});
}

TEST_CASE("A resumed run keeps its stage when the curriculum is changed", "[run]") {
  const ScratchFolder folder;
  train_saving(ppo_track({full_curriculum}), folder / "run", [](TrainOptions& /*options*/) {});
  const auto resumed = [&](const char* curriculum) {
    return rows_of(ppo_track({curriculum, "steps=500"}),
                   [&](TrainOptions& options) { options.resume = folder / "run"; });
  };
  CHECK(resumed(R"(env.curriculum={"icy": {"choices": [1]}, "wind": {"stages": [0, 1, -1, -2],
                   "when": "length", "at_most": 0}})")
            .distinct("curriculum/wind") == std::set{-1.0});
  CHECK(resumed(R"(env.curriculum.wind={"stages": [0, 0.5], "when": "return", "at_least": 0})")
            .distinct("curriculum/wind") == std::set{0.5});
  CHECK(resumed("env.curriculum={}").column("curriculum/wind").empty());
}

TEST_CASE("A run says so if it ends before its curriculum does", "[run]") {
  for (const int bar : {0, 80}) {
    const Config config = ppo_track(
        {"steps=1000",
         detail::text(
             R"(env.curriculum.wind={"stages": [1, 2], "when": "success", "episodes": 2, "at_least": )",
             bar, "}")});
    Agent agent = config.make_agent();
    std::string said;
    agent.set_log([&](LogLevel /*level*/, std::string_view message) { said += message; });
    train(agent, config.environment_factory(), config.train_options());
    CHECK((said.find("ended with wind at stage 1 of 2") != std::string::npos) == (bar == 80));
  }
}

}  // namespace tandem::test
