#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tandem/core/detail/archive.hpp"

namespace tandem {

/// The latest value of each named diagnostic, in the order of first appearance.
class Metrics {
 public:
  void set(std::string_view name, double value) {
    for (auto& entry : entries_) {
      if (entry.first == name) {
        entry.second = value;
        return;
      }
    }
    entries_.emplace_back(name, value);
  }

  std::optional<double> find(std::string_view name) const {
    for (const auto& entry : entries_) {
      if (entry.first == name) return entry.second;
    }
    return std::nullopt;
  }

  bool empty() const { return entries_.empty(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  friend detail::Archive;
  void persist(detail::Archive& archive) {
    archive.list("entries", entries_, [&](auto& entry) {
      archive.sequence("name", entry.first);
      archive.bits("value", std::span(&entry.second, 1));
    });
  }

  std::vector<std::pair<std::string, double>> entries_;
};

}  // namespace tandem
