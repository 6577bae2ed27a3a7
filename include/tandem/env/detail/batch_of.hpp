#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "tandem/env/batch.hpp"
#include "tandem/env/detail/optional_members.hpp"

namespace tandem::detail {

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

/// What copies of an environment and of a game have in common: their optional members. `Base` is
/// `EnvironmentBatch`, or derives from it.
template <class Pointer, class Base>
class CopiesOf : public Base {
 protected:
  using Copy = std::remove_reference_t<decltype(*std::declval<Pointer&>())>;
  static_assert(has_sound_members<Copy>());

  explicit CopiesOf(std::vector<Pointer> copies) : copies_(std::move(copies)) {}
  Copy& copy(Index index) { return *copies_[index]; }

 public:
  Index size() const final { return std::ssize(copies_); }

  std::optional<std::vector<std::byte>> save_state([[maybe_unused]] Index index) override {
    if constexpr (Saves<Copy>) return copy(index).save_state();
    return std::nullopt;
  }

  void load_state(Index index, std::span<const std::byte> state) override {
    if constexpr (Loads<Copy>) {
      copy(index).load_state(state);
    } else {
      EnvironmentBatch::load_state(index, state);
    }
  }

  void set_parameters(Index index, const Metrics& values) override {
    if constexpr (SharesOptions<Copy>) {
      set_options(copy(index).options(), values);
    } else {
      EnvironmentBatch::set_parameters(index, values);
    }
  }

  bool draw_frame([[maybe_unused]] Index index, [[maybe_unused]] Canvas& canvas) override {
    if constexpr (Draws<Copy>) copy(index).draw_frame(canvas);
    return Draws<Copy>;
  }

 private:
  std::vector<Pointer> copies_;
};

/// Ordinary environments, behind pointers of any kind, as a batch.
template <EnvironmentPointer Pointer>
class BatchOf final : public CopiesOf<Pointer, EnvironmentBatch> {
  using Copies = CopiesOf<Pointer, EnvironmentBatch>;
  using Copies::copy;

 public:
  using Copies::size;

  explicit BatchOf(std::vector<Pointer> copies)
      : Copies(std::move(copies)), spec_(checked(copy(0).spec())), action_(spec_.action) {
    for (Index i = 0; i < size(); ++i) require_same(spec_, copy(i).spec(), "the first environment");
    if (spec_.masked && !has_mask) refuse("the spec is masked, but the environment has no mask()");
    if (!spec_.masked && has_mask)
      refuse("the environment has mask(), but its spec's 'masked' is false");
  }

  EnvironmentSpec spec() const override { return spec_; }

  void reset(Index index, std::uint64_t seed, const StepBuffers& out) override {
    write_observation("reset() gave an observation", copy(index).reset(seed),
                      out.observations.row(index));
    write_mask(index, out);
  }

  void step(ConstMatrixView actions, const StepBuffers& out) override {
    for (Index i = 0; i < size(); ++i) {
      copy_row(actions.row(i), action_.data());
      const auto& result = copy(i).step(std::as_const(action_));
      write_observation("step() gave an observation", result.observation, out.observations.row(i));
      out.rewards[i] = static_cast<float>(result.reward);
      out.terminated[i] = result.terminated ? 1 : 0;
      out.truncated[i] = result.truncated ? 1 : 0;
      if (!result.terminated) write_mask(i, out);
    }
  }

  void report_info([[maybe_unused]] std::span<EpisodeInfo> episodes) override {
    if constexpr (Reports<Copy>) {
      for (Index i = 0; i < size(); ++i) copy(i).report_info(episodes[i]);
    }
  }

 private:
  using Copy = typename Copies::Copy;
  static constexpr bool has_mask = Masks<Copy>;

  static void write(const char* what, const Values& values, std::span<float> row) {
    if (values.size() != std::ssize(row)) {
      refuse(what, " of ", values.size(), " values, but the spec has ", row.size());
    }
    values.copy_to(row);
  }
  void write_observation(const char* what, const Values& values, std::span<float> row) const {
    write(what, values, row);
    if (const Space* order = other_order("the observation", spec_.observation, extents_of(values)))
      copy_by_name(*order, values, spec_.observation, row);
  }
  void write_mask([[maybe_unused]] Index index, [[maybe_unused]] const StepBuffers& out) {
    if constexpr (has_mask) write("mask() gave a mask", copy(index).mask(), out.masks.row(index));
  }

  EnvironmentSpec spec_;
  Action action_;
};

}  // namespace tandem::detail
