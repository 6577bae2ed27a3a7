#pragma once

// The steps that bring pixels or entities together: pooling and attention.

#include <algorithm>

#include "dense/workspace.hpp"

namespace tandem::detail {

/// Over an image, or over lists if it has their presence as a second input.
class PoolingStep final : public DenseStep {
 public:
  PoolingStep(NodePlaces places, PoolType type, const Window& window)
      : places_(std::move(places)), type_(type), window_(window) {}

  void forward(Workspace& space) override {
    space.divide(space.rows, [&](Index sample, Index /*part*/) {
      space.forward_kernels.pool(of(space, sample), space.value(places_.to).row(sample).data());
    });
  }

  void backward(Workspace& space, bool /*carries*/) override {
    space.divide(space.rows, [&](Index sample, Index /*part*/) {
      const std::span<float> below = space.gradient(places_.from[0]).row(sample);
      std::ranges::fill(below, 0.0F);
      space.layer_kernels.pool_backward(
          of(space, sample), space.gradient(places_.to).row(sample).data(), below.data());
    });
  }

 private:
  PoolStep of(Workspace& space, Index sample) const {
    return {&window_, type_ == PoolType::average, space.value(places_.from[0]).row(sample).data(),
            places_.from.size() > 1 ? space.value(places_.from[1]).row(sample).data() : nullptr};
  }

  NodePlaces places_;
  PoolType type_;
  Window window_;
};

class AttendStep final : public DenseStep {
 public:
  AttendStep(NodePlaces places, const Node& list, Index heads)
      : places_(std::move(places)),
        frames_(list.shape[0]),
        entities_(list.shape[1]),
        width_(list.channels()),
        heads_(heads) {}

  void forward(Workspace& space) override {
    const Index lists = space.rows * frames_;
    shares_.resize(space.records ? lists : space.parts_for(lists), entities_ * heads_ * entities_);
    space.divide(lists, [&](Index list, Index part) {
      space.forward_kernels.attend(of(space, list, space.records ? list : part),
                                   row(space.value(places_.to), list).data());
    });
  }

  void backward(Workspace& space, bool /*carries*/) override {
    const Index lists = space.rows * frames_;
    room_.resize(space.parts_for(lists), entities_);
    space.divide(lists, [&](Index list, Index part) {
      const std::span<float> below = row(space.gradient(places_.from[0]), list);
      std::ranges::fill(below, 0.0F);
      space.layer_kernels.attend_backward(of(space, list, list),
                                          row(space.gradient(places_.to), list).data(),
                                          below.data(), room_.row(part).data());
    });
  }

 private:
  std::span<float> row(MatrixView samples, Index list) const {
    return by_position(samples, samples.columns() / frames_).row(list);
  }
  AttentionStep of(Workspace& space, Index list, Index shares) {
    return {entities_,
            heads_,
            width_,
            row(space.value(places_.from[0]), list).data(),
            row(space.value(places_.from[1]), list).data(),
            shares_.row(shares).data()};
  }

  NodePlaces places_;
  Index frames_;
  Index entities_;
  Index width_;
  Index heads_;
  Matrix shares_;
  Matrix room_;
};

}  // namespace tandem::detail
