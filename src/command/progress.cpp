#include "command/progress.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "platform/system.hpp"

namespace tandem::detail {
namespace {

std::string duration(double seconds) {
  const auto whole = std::llround(std::min(seconds, 1e9));
  if (whole >= 3600) return text(whole / 3600, "h ", whole % 3600 / 60, "m");
  return whole >= 60 ? text(whole / 60, "m ", whole % 60, "s") : text(whole, "s");
}

std::string score(double value) { return fixed(value, std::abs(value) < 10 ? 2 : 1); }

std::string progress_line(const Progress& progress, std::optional<double> mean_return) {
  const double speed = static_cast<double>(progress.steps) / std::max(progress.seconds, 1e-9);
  const auto left =
      static_cast<double>(std::max<std::int64_t>(0, progress.total_steps - progress.steps));
  std::string line = text(progress.steps, "/", progress.total_steps, " | ", fixed(speed, 0),
                          " steps/s | ", duration(left / speed), " left | ",
                          mean_return ? "return " + score(*mean_return) : "no episode ended");
  if (const auto played = progress.metrics.find("eval/steps_played")) {
    return text(progress.steps, "/", progress.total_steps, " | evaluating: ",
                fixed(progress.metrics.find("eval/episodes_played").value_or(0), 0),
                " episodes and ", fixed(*played, 0), " steps played");
  }
  if (progress.evaluation) line += " | eval " + score(*progress.evaluation);
  if (const auto loss = progress.metrics.find("train/held_out_loss"))
    line += " | held-out loss " + fixed(*loss, 4);
  if (const auto rating = progress.metrics.find("self_play/elo"))
    line += " | Elo " + fixed(*rating, 0);
  if (const auto lag = progress.metrics.find("train/policy_lag"))
    line += " | lag " + fixed(*lag, 1);
  if (const auto bad = progress.metrics.find("rollout/bad_episodes"); bad > 0)
    line += " | bad episodes " + fixed(*bad, 0);
  return line;
}

}  // namespace

std::string fixed(double value, int decimals) {
  std::array<char, 32> digits{};
  const auto written = std::to_chars(digits.data(), digits.data() + digits.size(), value,
                                     std::chars_format::fixed, decimals);
  return written.ec == std::errc() ? std::string(digits.data(), written.ptr) : text(value);
}

ProgressDisplay::ProgressDisplay(CommandLog log, Screen screen)
    : log_(std::move(log)), terminal_(screen == Screen::alone && terminal_width() > 0) {}

void ProgressDisplay::show(const Progress& progress) {
  if (!terminal_) {
    log_.show({progress_line(progress, progress.mean_return)});
    return;
  }
  // The bar is redrawn more often than episodes end, so it keeps the last return.
  if (progress.mean_return) last_return_ = progress.mean_return;
  const int room = std::max(terminal_width() - 1, 0);
  const int cells = std::clamp(room - 86, 8, 30);
  const double done = std::min(
      1.0, static_cast<double>(progress.steps) / static_cast<double>(progress.total_steps));
  const auto filled = static_cast<std::size_t>(done * cells);
  const std::string line = text("[", std::string(filled, '#'), std::string(cells - filled, '-'),
                                "] ", progress_line(progress, last_return_));
  log_.show({.line = line.substr(0, room), .in_place = true});
}

}  // namespace tandem::detail
