#include "metrics/metrics_csv.hpp"
#include "support/checkpoints.hpp"
#include "tandem/math/detail/statistics.hpp"

namespace tandem::test {
namespace {

Metrics row_of(const std::vector<std::pair<std::string, double>>& values) {
  Metrics row;
  for (const auto& [name, value] : values) row.set(name, value);
  return row;
}

/// Every cell but the times.
std::string cells_in(const std::filesystem::path& folder) {
  std::string cells;
  for (detail::CsvReader reader(folder / "metrics.csv"); reader.next();) {
    for (std::size_t i = 0; i < reader.names().size(); ++i) {
      const std::string& name = reader.names()[i];
      if (name != "time/fps" && name != "time/time_elapsed")
        cells += detail::text(reader.step(), " ", name, " ", reader.values()[i], "\n");
    }
  }
  return cells;
}

}  // namespace

TEST_CASE("The table gains columns, keeps names as text, and survives a torn row", "[metrics]") {
  const ScratchFolder folder;
  const std::vector<std::string> names{"a", "=1+1", "x,\"y\"\r\nz", "'quoted"};
  MetricsWriter(folder / "").write(5, row_of({{"a", 0.1}}));
  std::ofstream(folder / "metrics.csv", std::ios::app) << "7,0.";
  MetricsWriter writer(folder / "");
  writer.write(6, row_of({{names[1], -2}, {names[2], 1e-9}, {names[3], infinite}}));
  writer.write(9, row_of({{"a", 3}}));
  const std::string start =
      "step,a,\"'=1+1\",\"x,\"\"y\"\"\r\nz\",\"''quoted\"\n5,0.1,,,\n6,,-2,1e-09,inf\n";
  CHECK(contents(folder / "metrics.csv") == start + "9,3,,,\n");
  CHECK(detail::CsvReader(folder / "metrics.csv").names() == names);

  CHECK_REFUSED("reach step 9 already", writer.write(9, {}));
  CHECK_REFUSED("other than 'step'", writer.write(10, row_of({{"step", 1}})));
  CHECK_REFUSED("not UTF-8", writer.write(10, row_of({{"\xFF", 1}})));
  writer.write(10, {});
  writer.rewind(8);
  writer.write(7, row_of({{"a", 4}}));
  CHECK(contents(folder / "metrics.csv") == start + "7,4,,,\n");

  std::ofstream(folder / "metrics.csv") << "step,a,\n1,2,\n";
  MetricsWriter(folder / "").write(2, row_of({{"b", 3}}));
  CHECK(contents(folder / "metrics.csv") == "step,a,,b\n1,2,,\n2,,,3\n");

  std::ofstream(folder / "metrics.csv") << "step,\"a\n1,2\n";
  CHECK_REFUSED("never closed", MetricsWriter(folder / ""));
  std::ofstream(folder / "metrics.csv", std::ios::binary) << "name;score\n";
  CHECK_REFUSED("not a table of metrics", MetricsWriter(folder / ""));
  CHECK(contents(folder / "metrics.csv") == "name;score\n");
}

TEST_CASE("A run that goes back to a checkpoint writes the rows of one that never stopped",
          "[metrics]") {
  for (const Config& config : stateful_configs<Dense>({"metrics.every=25"})) {
    INFO(config.algorithm());
    const ScratchFolder folder;
    train_saving(config, folder / "first", [&](TrainOptions& options) {
      options.metrics.folder = folder / "rows";
      options.checkpoint.every = 120;
      options.on_checkpoint = [&](const CheckpointEvent& event) {
        if (event.steps == 120) std::filesystem::copy_file(event.path, folder / "middle");
      };
    });
    const std::string whole = cells_in(folder / "rows");
    CHECK(whole.find("train/gradient_norm") != std::string::npos);
    for (const std::int64_t pause : {133, 150, 240}) {
      train_saving(config, folder / "middle", [&](TrainOptions& options) {
        options.metrics.folder = folder / "rows";
        options.resume = folder / "middle";
        options.stop_after = pause;
      });
      CHECK((cells_in(folder / "rows") == whole) == (pause == 240));
    }
  }
}

TEST_CASE("Rows hold the run's own figures, and the user's", "[metrics]") {
  const ScratchFolder folder;
  int calls = 0;
  Registry own;
  own.add_metric("own/calls", [&] { return ++calls; });
  const Config config = Config::parse(
      R"({"algorithm": "ppo", "env": "CartPole-v1", "steps": 6000, "rollout_steps": 256, "epochs": 1,
          "learning_rate": 1e-5, "metrics": {"every": 3000}, "evaluation": {"every": 4000, "final_episodes": 3}})",
      {}, own);
  std::vector<double> returns;
  std::map<std::int64_t, Metrics> rows;
  TrainOptions options = config.train_options();
  options.metrics.folder = folder / "";
  options.on_episode = [&](const EpisodeEvent& event) { returns.push_back(event.episode_return); };
  options.on_metrics = [&, registered = options.on_metrics](const MetricsEvent& event) {
    registered(event);
    rows[event.steps] = event.metrics;
  };
  Agent agent = config.make_agent();
  const TrainResult result = train(agent, config.environment_factory(), options);

  REQUIRE((rows.size() == 3 && returns.size() > 200));
  CHECK(rows[6000].find("rollout/ep_rew_mean") ==
        std::accumulate(returns.end() - 100, returns.end(), 0.0) / 100);
  CHECK(rows[6000].find("eval/final_reward") == result.score->mean_return);
  CHECK(rows[6000].find("train/learning_rate") == 1e-5);
  CHECK(distance(*rows[4000].find("eval/mean_ep_length"), *rows[4000].find("eval/mean_reward")) ==
        0);
  CHECK_FALSE(rows[3000].find("eval/mean_reward"));
  CHECK(cells_in(folder / "").find("4000 own/calls 2\n") != std::string::npos);

  train(agent, config.environment_factory(), options);
  CHECK(rows.contains(12'000));
  Agent another = config.make_agent();
  CHECK_REFUSED("metrics of another run", train(another, config.environment_factory(), options));
}

TEST_CASE("Summaries have their textbook values", "[metrics]") {
  detail::ExplainedVariance fit;
  CHECK(fit.value() == 0);
  // scikit-learn's own example.
  for (const auto& [prediction, target] : {std::pair{2.5, 3.0}, {0, -0.5}, {2, 2}, {8, 7}})
    fit.add(prediction, target);
  CHECK(distance(fit.value(), 0.957173) < 1e-6);

  CHECK(detail::interquartile_mean({9, 1, -50, 3, 1000}) == 13.0 / 3);
  // A quarter of the draws from two values are the lower twice, and a quarter the higher.
  CHECK(detail::interquartile_interval({4, 2}) == std::array{2.0, 4.0});
}

}  // namespace tandem::test
