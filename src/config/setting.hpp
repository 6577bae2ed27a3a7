#pragma once

#include "io/json.hpp"

namespace tandem::detail {

/// One `a.b=VALUE`, where VALUE is JSON as people write it, or a bare word.
class Setting {
 public:
  explicit Setting(std::string_view written);

  /// In lower case.
  std::string path() const;
  const Json& value() const { return value_; }
  /// Also forgets the lines of what it replaces.
  void apply(Json& document, KeyLines& lines) const;

 private:
  std::vector<std::string> keys_;
  Json value_;
};

/// Refuses settings that give one key two values.
void refuse_repeats(const std::vector<std::string>& settings);

}  // namespace tandem::detail
