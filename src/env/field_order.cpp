#include "env/field_order.hpp"

#include <algorithm>
#include <map>

namespace tandem::detail {
namespace {

/// Moves each field's part of a row from its place in one space to its place in another.
class FieldMoves {
 public:
  FieldMoves(const Space& from, const Space& to, Index (*width)(const Field&)) {
    std::map<std::string_view, Index> starts;
    Index next = 0;
    for (const Field& field : from.fields())
      starts[field.name] = std::exchange(next, next + width(field));
    for (const Field& field : to.fields()) parts_.emplace_back(starts.at(field.name), width(field));
  }

  void apply(std::span<const float> from, std::span<float> to) const {
    if (to.empty()) return;
    auto next = to.begin();
    for (const auto& [first, count] : parts_)
      next = std::ranges::copy(from.subspan(first, count), next).out;
  }

 private:
  std::vector<std::pair<Index, Index>> parts_;  // Where each starts in `from`, and its width.
};

Index values_of(const Field& field) { return field.size(); }
Index mask_values_of(const Field& field) {
  return EnvironmentSpec{.action = Space({field}), .masked = true}.mask_size();
}

class ReorderedBatch final : public EnvironmentBatch {
 public:
  ReorderedBatch(EnvironmentBatch& inner, const EnvironmentSpec& own, EnvironmentSpec shown)
      : inner_(inner),
        spec_(std::move(shown)),
        observation_moves_(own.observation, spec_.observation, values_of),
        mask_moves_(own.action, spec_.action, mask_values_of),
        action_moves_(spec_.action, own.action, values_of),
        observations_(inner.size(), own.observation.size()),
        masks_(inner.size(), own.mask_size()),
        actions_(inner.size(), own.action.size()) {}

  EnvironmentSpec spec() const override { return spec_; }
  Index size() const override { return inner_.size(); }

  void reset(Index index, std::uint64_t seed, const StepBuffers& out) override {
    inner_.reset(index, seed, inner_buffers(out));
    show(index, out);
  }

  void step(ConstMatrixView actions, const StepBuffers& out) override {
    for (Index i = 0; i < actions_.rows(); ++i)
      action_moves_.apply(actions.row(i), actions_.row(i));
    inner_.step(actions_, inner_buffers(out));
    for (Index i = 0; i < actions_.rows(); ++i) show(i, out);
  }

  std::optional<std::vector<std::byte>> save_state(Index index) override {
    return inner_.save_state(index);
  }
  void load_state(Index index, std::span<const std::byte> state) override {
    inner_.load_state(index, state);
  }
  void report_info(std::span<EpisodeInfo> episodes) override { inner_.report_info(episodes); }
  void set_parameters(Index index, const Metrics& values) override {
    inner_.set_parameters(index, values);
  }
  bool draw_frame(Index index, Canvas& canvas) override { return inner_.draw_frame(index, canvas); }

 private:
  StepBuffers inner_buffers(StepBuffers out) {
    out.observations = observations_;
    out.masks = masks_;
    return out;
  }

  void show(Index row, const StepBuffers& out) const {
    observation_moves_.apply(observations_.row(row), out.observations.row(row));
    mask_moves_.apply(masks_.row(row), out.masks.row(row));
  }

  EnvironmentBatch& inner_;
  EnvironmentSpec spec_;
  FieldMoves observation_moves_;
  FieldMoves mask_moves_;
  FieldMoves action_moves_;
  // In the inner batch's order.
  Matrix observations_;
  Matrix masks_;
  Matrix actions_;
};

}  // namespace

std::unique_ptr<EnvironmentBatch> reordered(EnvironmentBatch& batch, const EnvironmentSpec& model) {
  const EnvironmentSpec own = batch.spec();
  EnvironmentSpec shown = ordered_like(own, model);
  if (shown == own) return nullptr;
  return std::make_unique<ReorderedBatch>(batch, own, std::move(shown));
}

}  // namespace tandem::detail
