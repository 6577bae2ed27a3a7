#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "tandem/env/environment.hpp"

namespace tandem {

/// Where a batch writes its results, a row or an entry for each environment.
struct StepBuffers {
  /// In the space's flat form.
  MatrixView observations{};
  /// 1 for each legal choice and 0 for the others. No columns unless the spec is masked.
  MatrixView masks{};
  std::span<float> rewards{};
  std::span<std::uint8_t> terminated{};
  std::span<std::uint8_t> truncated{};
};

/// Several copies of a task that step together. Derive from it when your simulator is natively
/// batched. Like an `Environment`, it never resets itself.
class EnvironmentBatch {
 public:
  virtual ~EnvironmentBatch() = default;

  virtual EnvironmentSpec spec() const = 0;
  virtual Index size() const = 0;
  /// Starts an episode in one copy, and writes its row of observations and of masks.
  virtual void reset(Index index, std::uint64_t seed, const StepBuffers& out) = 0;
  /// Steps every copy with its row of `actions`, and writes all of `out`.
  virtual void step(ConstMatrixView actions, const StepBuffers& out) = 0;

  /// Override both for a run to resume in the middle of an episode. They carry all that decides
  /// what one copy will do, and `load_state` may come before any `reset`.
  virtual std::optional<std::vector<std::byte>> save_state(Index /*index*/) { return std::nullopt; }
  virtual void load_state(Index /*index*/, std::span<const std::byte> /*state*/) {
    detail::refuse("it holds the state of an environment, but this one has no load_state()");
  }
};

/// Makes a batch of the given size.
using BatchFactory = std::function<std::unique_ptr<EnvironmentBatch>(Index size)>;

namespace detail {

template <class Pointer>
concept EnvironmentPointer = requires(Pointer& pointer) {
  requires Environment<std::remove_reference_t<decltype(*pointer)>>;
};

/// Owns the memory behind a `StepBuffers`.
class StepStorage {
 public:
  StepStorage(const EnvironmentSpec& spec, Index size)
      : observations_(size, spec.observation.size()),
        masks_(size, spec.mask_size()),
        rewards_(size),
        terminated_(size),
        truncated_(size) {}

  StepBuffers buffers() { return {observations_, masks_, rewards_, terminated_, truncated_}; }

 private:
  Matrix observations_;
  Matrix masks_;
  std::vector<float> rewards_;
  std::vector<std::uint8_t> terminated_;
  std::vector<std::uint8_t> truncated_;
};

/// Ordinary environments, behind pointers of any kind, as a batch.
template <EnvironmentPointer Pointer>
class BatchOf final : public EnvironmentBatch {
 public:
  explicit BatchOf(std::vector<Pointer> copies)
      : copies_(std::move(copies)), spec_(checked(copies_.at(0)->spec())), action_(spec_.action) {
    for (Pointer& copy : copies_) require_same(spec_, copy->spec(), "the first environment");
    if (spec_.masked && !has_mask) refuse("the spec is masked, but the environment has no mask()");
    if (!spec_.masked && has_mask)
      refuse("the environment has mask(), but its spec's 'masked' is false");
  }

  EnvironmentSpec spec() const override { return spec_; }
  Index size() const override { return std::ssize(copies_); }

  void reset(Index index, std::uint64_t seed, const StepBuffers& out) override {
    write_observation("reset() gave an observation", copies_[index]->reset(seed),
                      out.observations.row(index));
    write_mask(index, out);
  }

  void step(ConstMatrixView actions, const StepBuffers& out) override {
    for (Index i = 0; i < size(); ++i) {
      copy_row(actions.row(i), action_.data());
      const auto& result = copies_[i]->step(std::as_const(action_));
      write_observation("step() gave an observation", result.observation, out.observations.row(i));
      out.rewards[i] = static_cast<float>(result.reward);
      out.terminated[i] = result.terminated ? 1 : 0;
      out.truncated[i] = result.truncated ? 1 : 0;
      if (!result.terminated) write_mask(i, out);
    }
  }

  std::optional<std::vector<std::byte>> save_state([[maybe_unused]] Index index) override {
    if constexpr (saves) return copies_[index]->save_state();
    return std::nullopt;
  }

  void load_state(Index index, std::span<const std::byte> state) override {
    if constexpr (loads) {
      copies_[index]->load_state(state);
    } else {
      EnvironmentBatch::load_state(index, state);
    }
  }

 private:
  static constexpr bool saves = requires(Pointer& pointer) {
    { pointer->save_state() } -> std::convertible_to<std::vector<std::byte>>;
  };
  static constexpr bool loads =
      requires(Pointer& pointer, std::span<const std::byte> state) { pointer->load_state(state); };
  static_assert(saves == loads,
                "an environment needs both `std::vector<std::byte> save_state()` and "
                "`load_state(std::span<const std::byte>)`, or neither");
  static constexpr bool has_mask = requires(Pointer& pointer) { pointer->mask(); };

  static void write(const char* what, const Values& values, std::span<float> row) {
    if (values.size() != std::ssize(row)) {
      refuse(what, " of ", values.size(), " values, but the spec has ", row.size());
    }
    values.copy_to(row);
  }
  void write_observation(const char* what, const Values& values, std::span<float> row) const {
    write(what, values, row);
    if (!extents_of(values).flat())
      require_extents("the observation", spec_.observation, extents_of(values));
  }
  void write_mask([[maybe_unused]] Index index, [[maybe_unused]] const StepBuffers& out) {
    if constexpr (has_mask)
      write("mask() gave a mask", copies_[index]->mask(), out.masks.row(index));
  }

  std::vector<Pointer> copies_;
  EnvironmentSpec spec_;
  Action action_;
};

template <Environment E>
BatchOf<E*> borrow(E& environment) {
  return BatchOf<E*>({&environment});
}

}  // namespace detail

/// Makes one environment a call, by value or behind a smart pointer; or else it is a
/// `BatchFactory`.
template <class F>
concept EnvironmentFactory =
    std::convertible_to<F, BatchFactory> ||
    (std::invocable<F&> && (Environment<std::invoke_result_t<F&>> ||
                            detail::EnvironmentPointer<std::invoke_result_t<F&>>));

namespace detail {

template <EnvironmentFactory F>
BatchFactory batch_factory(F make) {
  if constexpr (std::convertible_to<F, BatchFactory>) {
    return make;
  } else {
    return [make = std::move(make)](Index size) mutable -> std::unique_ptr<EnvironmentBatch> {
      const auto make_pointer = [&] {
        using Made = std::invoke_result_t<F&>;
        if constexpr (Environment<Made>) {
          // Not make_unique, which would need the simulator to be movable.
          return std::unique_ptr<Made>(new Made(make()));
        } else {
          auto pointer = make();
          if (!pointer) refuse("the environment factory returned null");
          return pointer;
        }
      };
      std::vector<decltype(make_pointer())> copies;
      copies.reserve(size);
      for (Index i = 0; i < size; ++i) copies.push_back(make_pointer());
      return std::make_unique<BatchOf<decltype(make_pointer())>>(std::move(copies));
    };
  }
}

/// Calls the factory and checks what it made.
inline std::unique_ptr<EnvironmentBatch> make_batch(const BatchFactory& factory, Index size) {
  auto batch = factory(size);
  if (!batch || batch->size() != size) {
    refuse("the factory was asked for ", size, " environments and made ",
           batch ? batch->size() : 0);
  }
  return batch;
}

}  // namespace detail
}  // namespace tandem
