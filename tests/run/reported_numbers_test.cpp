#include "support/track.hpp"

namespace tandem::test {
namespace {

/// Reports what it is told to, after each step.
struct Reporter : Track {
  std::function<void(EpisodeInfo&, const Track&)> report;

  void report_info(EpisodeInfo& info) const { report(info, *this); }
};

/// Three cells that look alike, the middle one reversed. No deterministic policy gets through.
struct Corridor {
  int cell = 0;

  static EnvironmentSpec spec() { return {Box({1}), Discrete(2)}; }
  float reset(std::uint64_t /*seed*/) { return static_cast<float>(cell = 0); }
  Step<float> step(const Action& action) {
    cell = std::max(0, cell + (2 * action.index() - 1) * (cell == 1 ? -1 : 1));
    return {0, -1, cell == 3};
  }
};

std::set<std::string> files_in(const std::filesystem::path& folder) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    names.insert(entry.path().filename().string());
  return names;
}

}  // namespace

TEST_CASE("Reported numbers are summed or taken at the end, however environments are stepped",
          "[run]") {
  for (const auto& [name, samplers] : {std::pair{"ppo", "samplers=0"},
                                       {"sac", "samplers=0"},
                                       {"dqn", "samplers=2"},
                                       {"impala", "samplers=2"}}) {
    INFO(name);
    std::int64_t told = 0;
    const Config config = track_config(
        small_algorithm(name), {"env.kwargs.wind=0.25", "environments=4", "threads=3", samplers});
    const Rows rows = rows_of(config, [&](TrainOptions& options) {
      options.on_episode_info = [&](const EpisodeInfoEvent& event) {
        told += event.episode.length == 4 && event.info.find("drift") == 1.0 ? 1 : 0;
      };
    });
    CHECK(static_cast<double>(told) == rows.column("time/episodes").back());
    for (const std::string group : {"rollout/", "eval/", "final/"}) {
      CHECK(rows.distinct(group + "drift") == std::set{1.0});
      CHECK(rows.distinct(group + "time") == std::set{4.0});
    }
  }
}

TEST_CASE("A number's mean is over the episodes that have a finite one", "[run]") {
  int episode = 0;
  Reporter reporter{{}, [&](EpisodeInfo& info, const Track& track) {
                      if (track.time < 4) return;
                      if (++episode % 2 == 0) info.last("even", episode);
                      info.sum("wild", episode % 4 == 0 ? not_a_number : 3);
                    }};
  Ppo agent(reporter.spec());
  Metrics info;
  evaluate(agent.policy(), reporter, {.episodes = 4}, info);
  CHECK((info.find("even") == 3.0 && info.find("wild") == 3.0));

  const Warnings warnings(agent);
  train(agent, reporter, {.steps = 100});
  CHECK(warnings.count("reported nan for 'wild'") == 1);
  for (const char* name : {"mean_reward", "", "two\nlines"}) {
    reporter.report = [&](EpisodeInfo& out, const Track& /*track*/) { out.sum(name, 1); };
    CHECK_REFUSED("name", evaluate(agent.policy(), reporter));
  }
}

TEST_CASE("An episode that breaks does not lower a reported sum", "[run]") {
  struct Fragile : Track {
    int episodes = 0;

    Step<> step(const Action& action) {
      Step<> made = Track::step(action);
      if (time == 1 && ++episodes % 2 == 0) made.reward = not_a_number;
      return made;
    }
  };
  Metrics info;
  evaluate(Ppo(Track().spec()).policy(), Fragile{{{.wind = 1}}},
           {.episodes = 4, .max_bad_episodes = 2}, info);
  CHECK(info.find("drift") == 4.0);
}

TEST_CASE("evaluation.best_by picks the policy, and the return breaks ties", "[run]") {
  const auto best_steps = [](const std::string& best_by) {
    int evaluations = 0;
    // An evaluation is one episode, and its numbers go up and then down.
    const auto make = [&](const EnvironmentContext& context) {
      return Reporter{{}, [&evaluations, context](EpisodeInfo& info, const Track& track) {
                        evaluations += context.evaluation && track.time == 1 ? 1 : 0;
                        info.last("height", -std::abs(evaluations - 3));
                        info.last("level", 1);
                      }};
    };
    std::vector<std::int64_t> steps;
    Ppo agent(Track().spec(), {.batch_size = 32, .rollout_steps = 32});
    train(agent, make,
          {.steps = 192,
           .evaluation = {{.every = 32, .episodes = 1, .final_episodes = 0, .best_by = best_by}},
           .on_evaluation = [&](const EvaluationEvent& event) {
             if (event.best) steps.push_back(event.steps / 32);
           }});
    return steps;
  };
  CHECK(best_steps("height") == std::vector<std::int64_t>{1, 2, 3});
  CHECK(best_steps("-eval/height").back() == 6);
  CHECK(best_steps("level") == best_steps("return"));
  CHECK_REFUSED("Did you mean 'height'?", best_steps("hieght"));
}

TEST_CASE("A run saves its best, its latest and some earlier policies", "[run]") {
  const ScratchFolder folder;
  std::map<std::int64_t, Weights> evaluated;
  const Config config = track_config(small_algorithm("ppo"), {"evaluation.keep=2", "steps=400"});
  Agent agent = config.make_agent();
  TrainOptions options = config.train_options();
  CHECK_REFUSED("set policies.folder", train(agent, config.environment_factory(), options));
  options.policies.folder = folder / "run";
  options.on_evaluation = [&](const EvaluationEvent& event) {
    evaluated[event.steps] = event.policy.weights();
    std::ofstream(folder / "run/policies/step-1.safetensors.mine") << "not Tandem's";
  };
  const TrainResult result = train(agent, config.environment_factory(), options);
  CHECK(files_in(folder / "run/policies") == std::set<std::string>{"step-1.safetensors.mine",
                                                                   "step-320.safetensors",
                                                                   "step-400.safetensors"});
  const auto saved = [&](const char* name) {
    return Policy::load(folder / "run" / name).weights();
  };
  CHECK((saved("policies/step-320.safetensors") == evaluated.at(320)));
  CHECK((saved("latest.safetensors") == agent.policy().weights()));
  CHECK((saved("policy.safetensors") == result.policy.weights()));
}

TEST_CASE("A policy that is far better when it samples gets a warning, and a remedy that works",
          "[run]") {
  for (const double temperature : {0, 1}) {
    Ppo agent(Corridor::spec());
    const Warnings warnings(agent);
    const TrainResult result =
        train(agent, [] { return TimeLimit(Corridor(), 100); },
              {.steps = 4096, .evaluation = {{.every = 0, .temperature = temperature}}});
    CHECK(warnings.count("--temperature 1") == (temperature == 0 ? 1 : 0));
    CHECK(std::abs(result.score.value().mean_return - (temperature == 0 ? -100 : -12)) < 2.5);
  }
  CHECK_REFUSED("cannot sample",
                rows_of(track_config(small_algorithm("td3"), {"evaluation.temperature=1"})));
}

TEST_CASE("A registry's callbacks join those of every config", "[run]") {
  Registry registry = track_registry();
  std::array<int, 2> calls{};
  for (int& count : calls)
    registry.add_callback(&TrainOptions::on_episode, [&count](const EpisodeEvent&) {
      return ++count == 3 ? Flow::stop : Flow::proceed;
    });
  const Config config = Config::parse(
      R"({"algorithm": "ppo", "env": "Track", "steps": 999, "evaluation": null})", {}, registry);
  Agent agent = config.make_agent();
  CHECK(train(agent, config.environment_factory(), config.train_options()).steps == 12);
  CHECK(calls == std::array{3, 3});
}

TEST_CASE("An animation has a frame for each step, and needs an environment that draws", "[run]") {
  const ScratchFolder folder;
  const EvaluateOptions options{.episodes = 2, .animation = folder / "episode.gif"};
  evaluate(Ppo(Track().spec()).policy(), Track(), options);
  const std::string file = contents(folder / "episode.gif");
  CHECK(file.starts_with(std::string("GIF89a\x08\0\x04\0", 10)));
  int frames = 0;
  for (auto at = file.find("!\xF9\x04"); at != std::string::npos;
       at = file.find("!\xF9\x04", at + 1))
    ++frames;
  CHECK(frames == 5);
  CHECK_REFUSED("draw_frame", evaluate(Ppo(Walk().spec()).policy(), Walk(), options));

  Ppo agent(Walk().spec());
  const Warnings warnings(agent);
  train(agent, [] { return Walk(); },
        {.steps = 9, .evaluation = {{.animation = true}}, .policies = {folder / "run"}});
  CHECK(warnings.count("there is no animation") == 1);
}

}  // namespace tandem::test
