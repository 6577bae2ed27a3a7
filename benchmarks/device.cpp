// benchmark_device SETTINGS CONFIG... prints each config's steps per second, once it is under way.
// SETTINGS has no spaces within a setting, as in "backend=torch device=cuda".

#include <cstdio>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "slideshows.hpp"
#include "timing.hpp"

namespace {

using namespace tandem;

/// The median of seven spans of whole rounds, or of as many as end within ten seconds. The first
/// round is left out, because a device loads its libraries then.
double steps_per_second(const Config& config) {
  using benchmark::Clock;
  std::vector<double> rates;
  Clock::time_point first;
  Clock::time_point last;
  std::int64_t steps = 0;
  TrainOptions options = config.train_options();
  options.on_update = [&](const UpdateEvent& event) {
    const double seconds = benchmark::seconds_since(last);
    if (steps > 0 && seconds < 0.2) return Flow::proceed;
    if (steps > 0) rates.push_back(static_cast<double>(event.steps - steps) / seconds);
    last = Clock::now();
    if (steps == 0) first = last;
    steps = event.steps;
    return rates.size() >= 7 || benchmark::seconds_since(first) > 10 ? Flow::stop : Flow::proceed;
  };
  Agent agent = config.make_agent();
  train(agent, config.environment_factory(), options);
  std::ranges::sort(rates);
  return rates.at(rates.size() / 2);
}

}  // namespace

int main(int argc, char** argv) {
  std::istringstream words(argc > 1 ? argv[1] : "");
  std::vector<std::string> settings{std::istream_iterator<std::string>(words), {}};
  settings.insert(settings.end(), {"steps=1000000000", "evaluation=null"});
  const Registry registry = benchmark::with_slideshows();
  for (int i = 2; i < argc; ++i) {
    const double rate = steps_per_second(Config::load(argv[i], settings, registry));
    std::printf("%-8s %9.0f steps/s with %s\n",
                std::filesystem::path(argv[i]).stem().string().c_str(), rate, argv[1]);
    std::fflush(stdout);
  }
}
