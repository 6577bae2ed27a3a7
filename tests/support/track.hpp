#pragma once

#include <set>

#include "support/walk.hpp"

namespace tandem::test {

struct TrackOptions {
  struct Motor {
    double gain = 1;

    void fields(Fields& table) { table.add("gain", gain, {}); }
  };

  double wind = 0;
  int length = 4;
  bool icy = false;
  Motor motor{};
  std::string label{};

  void fields(Fields& table) {
    table.add("wind", wind, {}, Range::between(-5, 5));
    table.add("length", length, {}, Range::at_least(1));
    table.add("icy", icy, {});
    table.add("motor", motor, {});
    table.add("label", label, {});
  }
};

/// Has every optional member but a mask. What it reports follows from its options alone, except for
/// "place".
struct Track {
  TrackOptions own{};
  Space actions = Discrete(2);
  float x = 0;
  int time = 0;

  EnvironmentSpec spec() const { return {Box({2}), actions}; }
  TrackOptions& options() { return own; }
  std::vector<float> reset(std::uint64_t seed) {
    x = static_cast<float>(Random(seed).uniform(-1, 1));
    time = 0;
    return {x, static_cast<float>(own.wind)};
  }
  Step<> step(const Action& action) {
    x += static_cast<float>(0.1 * own.motor.gain * (action[0] - 0.5) + own.wind / 100);
    return {{x, static_cast<float>(own.wind)}, -std::abs(x), false, ++time >= own.length};
  }
  void report_info(EpisodeInfo& info) const {
    info.sum("drift", own.wind);
    info.last("time", time);
    info.last("place", x);
    info.last("success", own.wind < 2.5 ? 1 : 0);
  }
  void draw_frame(Canvas& canvas) const {
    canvas.start({.width = 8, .height = 4, .step_seconds = 0.1});
    canvas.rectangle({0, 0}, {static_cast<double>(time), 4}, {255, 0, 0});
  }
  std::vector<std::byte> save_state() const { return detail::pack_state(x, time); }
  void load_state(std::span<const std::byte> state) { detail::unpack_state(state, x, time); }
};

/// The stock parts, with a "Track" for discrete actions and a "RealTrack".
inline Registry track_registry() {
  Registry made;
  made.add_environment("Track", [](const TrackOptions& options) { return Track{options}; });
  made.add_environment("RealTrack",
                       [](const TrackOptions& options) { return Track{options, Box({1}, -1, 1)}; });
  return made;
}

inline Config track_config(const SmallAlgorithm& algorithm, std::vector<std::string> settings) {
  settings.insert(settings.begin(), algorithm.settings.begin(), algorithm.settings.end());
  return Config::parse(detail::text(R"({"algorithm": ")", algorithm.name, R"(", "env": ")",
                                    algorithm.discrete ? "Track" : "RealTrack",
                                    R"(", "steps": 320, "network": {"hidden": [8]},
                   "evaluation": {"every": 80, "episodes": 2, "final_episodes": 3}})"),
                       settings, track_registry());
}

/// The rows of metrics of one run.
struct Rows {
  std::vector<Metrics> all;

  void listen(TrainOptions& options) {
    options.on_metrics = [this](const MetricsEvent& event) { all.push_back(event.metrics); };
  }
  std::vector<double> column(std::string_view name) const {
    std::vector<double> values;
    for (const Metrics& row : all) {
      if (const auto value = row.find(name)) values.push_back(*value);
    }
    return values;
  }
  std::set<double> distinct(std::string_view name) const {
    const std::vector<double> values = column(name);
    return {values.begin(), values.end()};
  }
};

inline Rows rows_of(const Config& config, const std::function<void(TrainOptions&)>& change = {}) {
  Rows rows;
  Agent agent = config.make_agent();
  TrainOptions options = config.train_options();
  rows.listen(options);
  if (change) change(options);
  train(agent, config.environment_factory(), options);
  return rows;
}

}  // namespace tandem::test
