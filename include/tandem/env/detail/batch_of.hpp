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
    if constexpr (Saves<Copy>) return copies_[index]->save_state();
    return std::nullopt;
  }

  void load_state(Index index, std::span<const std::byte> state) override {
    if constexpr (Loads<Copy>) {
      copies_[index]->load_state(state);
    } else {
      EnvironmentBatch::load_state(index, state);
    }
  }

  void report_info([[maybe_unused]] std::span<EpisodeInfo> episodes) override {
    if constexpr (Reports<Copy>) {
      for (Index i = 0; i < size(); ++i) copies_[i]->report_info(episodes[i]);
    }
  }

  void set_parameters(Index index, const Metrics& values) override {
    if constexpr (SharesOptions<Copy>) {
      set_options(copies_[index]->options(), values);
    } else {
      EnvironmentBatch::set_parameters(index, values);
    }
  }

  bool draw_frame([[maybe_unused]] Index index, [[maybe_unused]] Canvas& canvas) override {
    if constexpr (Draws<Copy>) copies_[index]->draw_frame(canvas);
    return Draws<Copy>;
  }

 private:
  using Copy = std::remove_reference_t<decltype(*std::declval<Pointer&>())>;
  static_assert(has_sound_members<Copy>());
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
    if constexpr (has_mask)
      write("mask() gave a mask", copies_[index]->mask(), out.masks.row(index));
  }

  std::vector<Pointer> copies_;
  EnvironmentSpec spec_;
  Action action_;
};

}  // namespace tandem::detail
