// Every rank of a job of three runs all of these, in their order.

#include <set>

#include "distributed/process_group.hpp"
#include "platform/system.hpp"
#include "support/track.hpp"
#include "tandem/mpi.hpp"

namespace tandem::test {
namespace {

Mpi& world() {
  static Mpi all;
  return all;
}

/// Ranks 0 and 1, on a communicator of the test's own.
void with_two_ranks(const std::function<void(Mpi&)>& work) {
  const bool member = world().rank() < 2;
  MPI_Comm pair = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, member ? 0 : MPI_UNDEFINED, 0, &pair);
  if (member) {
    Mpi ranks(pair);
    MPI_Comm_free(&pair);
    work(ranks);
  }
  detail::process_group_of(world()).together([] {});
}

bool same_everywhere(Ranks& ranks, const std::vector<float>& own) {
  std::vector<float> first = own;
  detail::process_group_of(ranks).broadcast(
      [&](detail::Archive& archive) { archive.sequence("values", first); });
  return first == own;
}

template <class A>
std::vector<float> all_weights(A& agent) {
  std::vector<float> all = flat(agent.policy().weights());
  for (const std::vector<float>& more : {flat(read_weights(agent.model().baseline->network())),
                                         agent.model().policy.log_deviation().read().values})
    all.insert(all.end(), more.begin(), more.end());
  return all;
}

/// Its observation says which rank it is on, and it fails at the step that it is told to.
struct RankProbe {
  std::int64_t fails_at = -1;
  std::int64_t steps = 0;
  float start = 0;
  /// It is set at the 50th step.
  std::atomic<bool>* interrupt = nullptr;

  static EnvironmentSpec spec() { return {Box({2}), Box({1}, -1, 1)}; }
  std::array<float, 2> observation() const {
    return {1000 + 10 * static_cast<float>(world().rank()), start};
  }
  std::array<float, 2> reset(std::uint64_t seed) {
    start = static_cast<float>(Random(seed).uniform());
    return observation();
  }
  Step<std::array<float, 2>> step(const Action& action) {
    if (++steps == fails_at) throw std::logic_error("the belt snapped");
    if (steps == 50 && interrupt != nullptr) *interrupt = true;
    return {observation(), action[0], false, steps % 5 == 0};
  }
};

}  // namespace

TEST_CASE("Two ranks descend along the gradient of their joined batch, and stay alike",
          "[distributed]") {
  with_two_ranks([](Mpi& ranks) {
    const EnvironmentSpec spec{Box({3}), Box({2})};
    const PpoOptions options{.learning_rate = 0.1,
                             .network = {.hidden = {8}},
                             .optimizer = Sgd{},
                             .max_gradient_norm = std::nullopt,
                             .entropy_coefficient = 0.1};
    Ppo alone(spec, options);
    Ppo shared(spec, options);
    Ppo apart(spec, options);
    driver_of<detail::EpochDriver>(shared).join(detail::process_group_of(ranks), 0);
    Random random(1);
    for (int update = 0; update < 5; ++update) {
      // The ranks' parts are unequal.
      const Index first = ranks.rank() == 0 ? 0 : 7;
      const Index count = ranks.rank() == 0 ? 7 : 13;
      const Matrix seen = random_matrix(20, 3, random);
      Matrix records = random_matrix(20, 3, random);
      for (Index row = 0; row < 20; ++row) records(row, 2) = records(row, 2) / 5 - 2.5F;
      const Matrix figures = random_matrix(2, 20, random);
      const auto learn = [&](Agent& agent, Index from, Index rows) {
        std::vector<float> advantages =
            flat(figures.view().row_range(0, 1).column_range(from, rows));
        std::vector<float> returns = flat(figures.view().row_range(1, 1).column_range(from, rows));
        driver_of<detail::EpochDriver>(agent).update(
            minibatch_of(seen.view().row_range(from, rows), records.view().row_range(from, rows),
                         advantages, returns),
            0);
      };
      learn(alone, 0, 20);
      learn(shared, first, count);
      learn(apart, first, count);
      CHECK(distance(all_weights(shared), all_weights(alone)) < 1e-6);
      CHECK(distance(all_weights(apart), all_weights(alone)) > 1e-2);
      CHECK(distance(*shared.metrics().find("train/approx_kl"),
                     *alone.metrics().find("train/approx_kl")) < 1e-6);
      CHECK(same_everywhere(ranks, all_weights(shared)));
    }
  });
}

TEST_CASE("Normalisers hold what every rank has seen, once", "[distributed]") {
  // Of four environments, rank 0 has two.
  Ppo agent(RankProbe::spec(), {.network = {.hidden = {4}},
                                .normalize_observations = true,
                                .normalize_rewards = true,
                                .rollout_steps = 40,
                                .epochs = 2});
  train(agent, [] { return RankProbe(); }, {.steps = 200, .environments = 4, .ranks = &world()});
  const Weights weights = agent.policy().weights();
  CHECK(distance(weights.at("normalizer.mean").values[0], 1007.5) < 1e-6);
  CHECK(distance(weights.at("normalizer.scale").values[0], 1 / std::sqrt(68.75)) < 1e-6);
  CHECK(same_everywhere(world(), all_weights(agent)));
  CHECK(agent.updates() == 10);
}

TEST_CASE("Ranks keep segments whole, and count their bad episodes together", "[distributed]") {
  Walk endless{.length = 1000};
  Ppo agent(endless.spec(), {.network = {.hidden = {4}}, .rollout_steps = 600, .epochs = 1});
  train(agent, [&] { return endless; }, {.steps = 600, .ranks = &world()});
  CHECK(driver_of<detail::EpochDriver>(agent).batch().segments.front().steps == 200);

  for (const char* name : {"ppo", "es", "dqn"}) {
    INFO(name);
    const auto run = [&](std::int64_t allowed) {
      // Ranks 1 and 2 have one each.
      Walk walk;
      if (world().rank() > 0)
        walk.meddle = once_at(3, [](Step<>& step) { step.reward = infinite; });
      Agent own = small_algorithm(name).config().make_agent(walk.spec());
      return train(own, [&] { return walk; },
                   {.steps = 2000, .ranks = &world(), .max_bad_episodes = allowed});
    };
    CHECK(run(2).updates > 0);
    CHECK_REFUSED("more than max_bad_episodes", run(1));
  }
}

TEST_CASE("Every algorithm learns from all the ranks, each with its own random numbers",
          "[distributed]") {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    if (!algorithm.continuous) continue;
    INFO(algorithm.name);
    Agent agent = algorithm.config().make_agent(RankProbe::spec());
    std::map<float, std::int64_t> steps_by_rank;
    std::set<float> starts;
    std::int64_t episodes = 0;
    TrainOptions options{.steps = 600, .ranks = &world()};
    options.on_step = [&](const StepEvent& event) {
      ++steps_by_rank[event.observation[0]];
      starts.insert(event.observation[1]);
    };
    options.on_episode = [&](const EpisodeEvent& event) {
      episodes += event.length == 5 ? 1 : 1000;
    };
    for (int call = 1; call <= 2; ++call) {
      RankProbe instance;
      const TrainResult result = train(agent, instance, options);
      CHECK((result.steps >= 600 && result.steps < 620 && result.updates > 0));
      CHECK(same_everywhere(world(), flat(result.policy.weights())));
    }
    const bool replicas = algorithm.has_epochs() || algorithm.name == "es";
    CHECK(steps_by_rank.size() == (world().rank() > 0 ? 0U : replicas ? 3U : 2U));
    if (world().rank() == 0) CHECK((episodes > 230 && episodes <= std::ssize(starts)));
  }
}

TEST_CASE("Evolution strategies take the step of one process", "[distributed]") {
  struct Fixed {
    static EnvironmentSpec spec() { return {Box({1}), Box({1}, -1, 1)}; }
    static float reset(std::uint64_t /*seed*/) { return 1; }
    static Step<float> step(const Action& action) { return {1, action[0], true}; }
  } task;
  // No step is played in vain, even where there are more ranks than members.
  for (const Index population : {8, 2}) {
    const auto third_generation = [&](Ranks* ranks) {
      Es agent(Fixed::spec(), {.network = {.hidden = {3}}, .population = population});
      train(agent, task, {.steps = 3 * population, .ranks = ranks});
      REQUIRE(agent.updates() == 3);
      return agent.policy().weights();
    };
    CHECK(third_generation(&world()) == third_generation(nullptr));
  }
}

TEST_CASE("An error on one rank reaches all, which can then go on", "[distributed]") {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    for (const std::int64_t culprit : {0, 2}) {
      if (!algorithm.continuous) continue;
      INFO(algorithm.name << " " << culprit);
      Agent agent = algorithm.config().make_agent(RankProbe::spec());
      TrainOptions options{.steps = 1'000'000'000, .ranks = &world()};
      if (culprit == 0)
        options.on_update = [](const UpdateEvent&) { throw std::logic_error("the belt snapped"); };
      const auto make = [&] { return RankProbe{world().rank() == 2 && culprit == 2 ? 77 : -1}; };
      check_throws<std::exception>([&] { train(agent, make, options); },
                                   world().rank() == culprit
                                       ? "the belt snapped"
                                       : detail::text("rank ", culprit, ": the belt snapped"));
      CHECK(train(agent, [] { return RankProbe(); }, {.steps = 100, .ranks = &world()}).steps >=
            100);
    }
  }
}

TEST_CASE("Any rank's interrupt pauses the run", "[distributed]") {
  for (const SmallAlgorithm& algorithm : small_algorithms()) {
    if (!algorithm.continuous) continue;
    Agent agent = algorithm.config().make_agent(RankProbe::spec());
    std::atomic<bool> interrupt = false;
    RankProbe task{.interrupt = world().rank() == 1 ? &interrupt : nullptr};
    const TrainResult result = train(agent, task,
                                     {.steps = 1'000'000'000,
                                      .evaluation = EvaluationSchedule{.every = 0},
                                      .interrupt = &interrupt,
                                      .ranks = &world()});
    CHECK((result.stopped && !result.score));
  }
}

TEST_CASE("Ranks that differ are refused", "[distributed]") {
  RankProbe task;
  Sac agent(RankProbe::spec(), {.gamma = world().rank() == 1 ? 0.5 : 0.99});
  CHECK_REFUSED("its gamma is 0.5, but rank 0's is 0.99",
                train(agent, task, {.steps = 9, .ranks = &world()}));
  CHECK(agent.steps() == 0);
  Ppo same(RankProbe::spec());
  CHECK_REFUSED("leave 'samplers' out",
                train(same, task, {.steps = 9, .threads = 2, .samplers = 1, .ranks = &world()}));
  CHECK_REFUSED("steps is 0", train(same, task, {.steps = world().rank(), .ranks = &world()}));

  // An optimizer whose fields do not tell of its differences stands for other arithmetic.
  struct Skewed {
    float factor = 1;
    static Index state_size() { return 0; }
    void update(const OptimizerStep& step) const {
      for (std::size_t i = 0; i < step.weights.size(); ++i)
        step.weights[i] -= factor * 1e-3F * step.gradients[i];
    }
  };
  Ppo drifting(RankProbe::spec(),
               {.optimizer = Skewed{world().rank() == 2 ? 2.0F : 1.0F}, .rollout_steps = 30});
  check_throws<Error>([&] { train(drifting, task, {.steps = 90, .ranks = &world()}); },
                      "drifted apart");
}

TEST_CASE("Rank 0 warns of any rank that has more threads than cores", "[distributed]") {
  for (const bool crowded : {false, true}) {
    RankProbe task;
    Ppo agent(RankProbe::spec(), {.rollout_steps = 30});
    std::string said;
    agent.set_log([&](LogLevel /*level*/, std::string_view message) { said += message; });
    const Index threads = crowded && world().rank() == 2 ? detail::usable_cores() + 1 : 1;
    train(agent, task, {.steps = 30, .threads = threads, .ranks = &world()});
    CHECK((said.find("1 of 3 ranks have more threads than cores") != std::string::npos) ==
          (crowded && world().rank() == 0));
    CHECK(said.find("thread level") == std::string::npos);
  }
}

TEST_CASE("Every rank numbers its own copies, follows the curriculum and reports",
          "[distributed]") {
  for (const char* name : {"ppo", "dqn"}) {
    INFO(name);
    const Config config = track_config(
        small_algorithm(name),
        {"environments=6", "steps=3000",
         R"(env.curriculum.wind={"stages": [1, 2, 3, 4], "when": "success", "at_least": 1, "episodes": 9})"});
    std::map<Index, double> winds;
    TrainOptions options = config.train_options();
    options.ranks = &world();
    options.on_episode_info = [&](const EpisodeInfoEvent& event) {
      const double length = event.info.find("time").value();
      CHECK(length == static_cast<double>(event.episode.environment + 1));
      winds[event.episode.environment] = event.info.find("drift").value() / length;
    };
    Agent agent = config.make_agent();
    const auto make = [](const EnvironmentContext& context) {
      return Track{{.length = static_cast<int>(context.index) + 1}};
    };
    train(agent, make, options);
    CHECK(winds.size() == (world().rank() == 0 ? 6U : 0U));
    for (const auto& entry : winds) CHECK(entry.second == 3);
  }
}

}  // namespace tandem::test
