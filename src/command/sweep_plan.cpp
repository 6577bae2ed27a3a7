#include "command/sweep_plan.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "config/setting.hpp"
#include "io/files.hpp"
#include "tandem/core/random.hpp"

namespace tandem::detail {
namespace {

/// One option's range.
class SweptOption {
 public:
  explicit SweptOption(const std::string& written) {
    const Setting setting(written);
    key_ = written.substr(0, written.find('='));
    path_ = setting.path();
    const std::string top = path_.substr(0, path_.find('.'));
    for (const char* fixed : {"env", "evaluation", "steps", "seed", "threads"}) {
      if (top == fixed)
        refuse("--sweep cannot vary ", path_, ", or the trials' scores would not be comparable");
    }
    const Json& value = setting.value();
    if (value.is_array() && !value.empty()) {
      choices_ = value;
      return;
    }
    const std::string ends = value.is_string() ? value.get<std::string>() : "";
    if (const std::size_t dots = ends.find(".."); dots != std::string::npos) {
      low_ = unquoted(ends.substr(0, dots));
      high_ = unquoted(ends.substr(dots + 2));
    }
    if (!low_.is_number() || !high_.is_number() || !(low_ < high_))
      refuse("--sweep ", written, " needs a rising range or a list, such as gamma=0.9..0.99 or ",
             "'epochs=[4, 10]'");
  }

  const std::string& path() const { return path_; }

  /// The setting at that share of the range, from 0 to below 1.
  std::string at(double share) const { return text(key_, "=", value_at(share)); }

 private:
  std::string value_at(double share) const {
    if (!choices_.is_null())
      return dump_json(
          choices_[static_cast<std::size_t>(share * static_cast<double>(choices_.size()))]);
    const bool whole = low_.is_number_integer() && high_.is_number_integer();
    const auto low = low_.get<double>();
    const double high = high_.get<double>() + (whole ? 1 : 0);
    const bool logarithmic = low > 0 && high_.get<double>() > 9.999 * low;
    const double value =
        logarithmic ? low * std::pow(high / low, share) : std::lerp(low, high, share);
    return whole ? text(std::llround(std::floor(value))) : text(static_cast<float>(value));
  }

  std::string key_;
  std::string path_;
  Json choices_;
  Json low_;
  Json high_;
};

}  // namespace

void Trial::fields(Fields& table) {
  table.add("settings", settings, {});
  table.add("scores", scores, {});
}

void SweepPlan::fields(Fields& table) {
  table.add("version", version, {}, Range::between(1, 1));
  table.add("steps", steps, {}, Range::at_least(1));
  table.add("seeds", seeds, {}, Range::between(1, 1000));
  table.add("trials", trials, {});
  table.add("idle_stages", idle_stages, {}, Range::between(0, stages));
}

std::vector<Trial> SweepPlan::draw(const std::vector<std::string>& ranges, Index count,
                                   std::uint64_t seed) {
  Random random(seed);
  std::vector<Trial> drawn(count - 1);
  std::vector<Index> strata(drawn.size());
  std::iota(strata.begin(), strata.end(), 0);
  std::vector<std::string> paths;
  for (const std::string& written : ranges) {
    const SweptOption option(written);
    for (const std::string& earlier : paths) {
      if ((earlier + ".").starts_with(option.path() + ".") ||
          option.path().starts_with(earlier + "."))
        refuse("--sweep has both ", earlier, " and ", option.path(), "; keep one");
    }
    paths.push_back(option.path());
    random.shuffle(std::span(strata));
    for (std::size_t i = 0; i < drawn.size(); ++i) {
      const double share = (static_cast<double>(strata[i]) + 0.5) / static_cast<double>(count - 1);
      drawn[i].settings.push_back(option.at(share));
    }
  }
  std::vector<Trial> different(1);
  for (const Trial& trial : drawn) {
    if (std::ranges::count(different, trial.settings, &Trial::settings) == 0)
      different.push_back(trial);
  }
  return different;
}

SweepPlan SweepPlan::load(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / sweep_file;
  const Json document = parse_json(read_file(path, limits::config_bytes), text(path));
  SweepPlan plan;
  try {
    JsonReader(document).visit(plan);
    if (plan.trials.empty()) refuse("it has no trials");
  } catch (const InputError& error) {
    refuse(path, " is not a sweep's record: ", error.what());
  }
  return plan;
}

void SweepPlan::save(const std::filesystem::path& folder) const {
  SweepPlan copy = *this;
  JsonWriter writer;
  writer.visit(copy);
  replace_file(folder / sweep_file, dump_json(writer.document(), 2) + "\n");
}

std::int64_t SweepPlan::steps_of(std::size_t stage) const {
  return stage + 1 == stages ? steps : std::max<std::int64_t>(1, steps_of(stage + 1) / 3);
}

std::vector<std::size_t> SweepPlan::entrants(std::size_t stage) const {
  std::vector<std::size_t> left(trials.size());
  std::iota(left.begin(), left.end(), 0);
  for (std::size_t done = 0; done < stage; ++done) {
    const auto score = [&](std::size_t trial) {
      return done < trials[trial].scores.size() ? trials[trial].scores[done] : std::nullopt;
    };
    const std::size_t third = std::max<std::size_t>(2, (left.size() + 2) / 3);
    std::erase_if(left, [&](std::size_t trial) { return !score(trial); });
    // Of equal scores, that of the earlier stage decides.
    std::ranges::stable_sort(left, std::greater(), score);
    if (done + 1 == stages) {
      left.resize(std::min<std::size_t>(1, left.size()));
    } else if (left.size() > third && std::cmp_greater_equal(done, idle_stages)) {
      const std::optional<double> least = score(left[third - 1]);
      std::erase_if(left, [&](std::size_t trial) { return score(trial) < least; });
    }
  }
  return left;
}

}  // namespace tandem::detail
