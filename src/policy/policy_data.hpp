#pragma once

#include <mutex>
#include <optional>

#include "dense/row_program.hpp"
#include "tandem/models/detail/normalizer.hpp"
#include "tandem/policy/policy.hpp"

namespace tandem::detail {

// The names of a standardizer's arrays among a policy's weights.
inline constexpr const char* means_name = "normalizer.mean";
inline constexpr const char* scales_name = "normalizer.scale";

inline void add_standardizer(Weights& weights, const Standardizer& standardizer) {
  const Shape shape{std::ssize(standardizer.words)};
  weights[means_name] = {shape, standardizer.means};
  weights[scales_name] = {shape, standardizer.scales};
}

/// An observation without the fields that only the critic saw, and how to fill those in again.
class ShippedObservation {
 public:
  explicit ShippedObservation(const PolicySpec& spec);

  const Space& space() const { return space_; }
  /// The size of the whole observation if any field is left out, and otherwise 0.
  Index whole_size() const { return std::ssize(blank_); }
  void widen(const Values& shipped, std::span<float> whole) const;

 private:
  /// Where a field starts in the shipped flat form, and in the whole one.
  struct Move {
    Index from;
    Index to;
    Index size;
  };

  Space space_;
  std::vector<Move> moves_;
  std::vector<float> blank_;  // A whole observation with a valid value in every field.
};

struct PolicyData {
  /// An entity's floats, `memory_size` of them, and whether they hold an episode under way.
  struct Memory {
    std::span<float> floats;
    bool started;
  };

  /// Sees all of the network's outputs, and the mask.
  using Inspector = std::function<void(std::span<const float> outputs, Mask mask)>;

  PolicyData(PolicySpec described, Weights all, const NetworkMaker& make,
             std::vector<float> learned_log_deviations);

  Index output_count() const { return heads.outputs() + spec.extra_outputs; }
  /// Writes the deterministic action, and then calls `inspect` unless that is empty. Changes the
  /// memory only if it succeeds.
  void act(Memory memory, const Values& seen, const Values& mask, std::span<float> action,
           const Inspector& inspect) const;

  PolicySpec spec;
  ShippedObservation observation;
  EnvironmentSpec shipped;
  Weights weights;
  /// One for each Gaussian head, or none if they are not known.
  std::vector<float> log_deviations;
  RowLayout layout;
  Heads heads;
  Standardizer standardizer;
  /// Tells it from every other policy, which an address would not once that is reused.
  std::uint64_t serial;
  Index state_size = 0;
  Index memory_size = 0;
  /// Floats that one `act` works in: the arena, the row, and the whole observation.
  Index arena_size = 0;
  Index work_size = 0;

  // Either Tandem's own kernels run it,
  std::optional<RowProgram> program;
  // or another backend does, for one thread at a time.
  std::unique_ptr<AnyNetwork> network;
  mutable std::mutex mutex;
};

/// `Policy::with_weights`, with other log-deviations too.
Policy rebuilt(const Policy& policy, Weights replacement, std::vector<float> log_deviations);

}  // namespace tandem::detail
