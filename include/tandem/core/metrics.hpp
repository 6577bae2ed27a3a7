#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<std::pair<std::string, double>> entries_;
};

}  // namespace tandem
