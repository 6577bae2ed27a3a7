#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tandem/core/detail/archive.hpp"

namespace tandem::detail {

/// What a learner keeps for each slot. Slots mostly come round in the order of their first
/// appearance, and are then found without hashing, side by side in memory.
template <class T>
class BySlot {
 public:
  /// A new slot starts as `fresh`. The reference lives until the next call.
  T& at(std::uint64_t slot, const T& fresh = {}) {
    if (++last_ >= entries_.size()) last_ = 0;
    if (entries_.empty() || entries_[last_].first != slot) {
      const auto [place, added] = places_.try_emplace(slot, entries_.size());
      if (added) entries_.emplace_back(slot, fresh);
      last_ = place->second;
    }
    return entries_[last_].second;
  }

  /// In the order of the slots.
  template <class Each>
  void persist(Archive& archive, std::string_view name, const Each& each) {
    std::vector<std::uint64_t> sorted;
    sorted.reserve(entries_.size());
    for (const auto& entry : entries_) sorted.push_back(entry.first);
    std::sort(sorted.begin(), sorted.end());
    if (archive.loading()) *this = {};
    archive.list(name, sorted, [&](std::uint64_t& slot) {
      archive.add("slot", slot);
      each(at(slot));
    });
  }

 private:
  std::vector<std::pair<std::uint64_t, T>> entries_;
  std::unordered_map<std::uint64_t, std::size_t> places_;
  std::size_t last_ = 0;
};

}  // namespace tandem::detail
