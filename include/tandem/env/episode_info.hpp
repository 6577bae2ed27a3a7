#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/core/metrics.hpp"

namespace tandem {

/// The numbers that an environment reports of one episode, such as its success or each term of its
/// reward. Tandem passes it to the environment after every step:
///
///     void report_info(tandem::EpisodeInfo& info) const {
///       info.sum("energy", energy_);
///       info.last("success", arrived_);
///     }
class EpisodeInfo {
 public:
  EpisodeInfo() = default;
  /// Explicit, so that a `report_info` which takes it by value does not compile.
  explicit EpisodeInfo(const EpisodeInfo&) = default;
  EpisodeInfo(EpisodeInfo&&) = default;
  EpisodeInfo& operator=(const EpisodeInfo&) = default;
  EpisodeInfo& operator=(EpisodeInfo&&) = default;
  ~EpisodeInfo() = default;

  /// The episode's number is the sum of all that is reported under this name.
  void sum(std::string_view name, double value) { entry(name, /*summed=*/true).value += value; }
  /// The episode's number is the last that is reported under this name.
  void last(std::string_view name, double value) { entry(name, /*summed=*/false).value = value; }

  /// Reports again all that `later` has been told, as a wrapper does for several inner steps.
  void add(const EpisodeInfo& later);
  /// What has been reported since the last `clear`.
  Metrics numbers() const;
  /// Keeps the names, so that the next episode does not allocate.
  void clear() {
    for (Entry& one : entries_) one.reported = false;
  }

 private:
  friend detail::Archive;

  struct Entry {
    std::string name{};
    double value = 0;
    bool summed = false;
    bool reported = false;
  };

  // Most environments report the same names in the same order at every step.
  Entry& entry(std::string_view name, bool summed) {
    if (++latest_ >= entries_.size()) latest_ = 0;
    if (entries_.empty() || entries_[latest_].name != name) latest_ = find_or_add(name);
    Entry& found = entries_[latest_];
    if (!found.reported) found.value = 0;
    found.summed = summed;
    found.reported = true;
    return found;
  }
  std::size_t find_or_add(std::string_view name);
  void persist(detail::Archive& archive);

  std::vector<Entry> entries_;
  std::size_t latest_ = 0;
};

}  // namespace tandem
