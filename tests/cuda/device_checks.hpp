#pragma once

// These tests use no test library, so that they build against any LibTorch.

#include <cstdio>
#include <string>

#include "support/helpers.hpp"

namespace tandem::test {

/// Prints each check's outcome. One that throws fails, and the others still run.
class DeviceChecks {
 public:
  explicit DeviceChecks(std::string device) : device_(std::move(device)) {}

  const std::string& device() const { return device_; }
  bool passed() const { return passed_; }

  /// `measure` returns an error, which must not be over `most`.
  template <class Measure>
  void at_most(double most, const std::string& what, const Measure& measure) {
    try {
      const double error = measure();
      report(error <= most,
             detail::text(what, " ", static_cast<float>(error), " (at most ", most, ")"));
    } catch (const std::exception& error) {
      report(false, detail::text(what, ": ", std::string_view(error.what()).substr(0, 300)));
    }
  }

 private:
  void report(bool passed, const std::string& what) {
    passed_ = passed_ && passed;
    std::printf("%s %s\n", passed ? "passed" : "FAILED", what.c_str());
    std::fflush(stdout);
  }

  std::string device_;
  bool passed_ = true;
};

void check_networks(DeviceChecks& checks);
void check_algorithms(DeviceChecks& checks);

}  // namespace tandem::test
