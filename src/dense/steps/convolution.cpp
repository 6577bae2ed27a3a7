#include "dense/steps/convolution.hpp"

#include <algorithm>

namespace tandem::detail {

ConvolutionStep::ConvolutionStep(LinearMap map, const Window& window, Slice from, Slice to,
                                 Activation activation, const Plan& plan, const PlannedInput* bytes)
    : map_(std::move(map)),
      window_(window),
      from_(from),
      to_(to),
      activation_(activation),
      plan_(plan),
      input_(bytes) {}

/// Threads take whole groups of samples, and the groups' gradients are added in order. The groups
/// follow from the sizes alone, so the result does not depend on the threads.
Index ConvolutionStep::group_count(Index samples) const {
  constexpr Index fewest_pixels = 512;
  constexpr Index most = 16;
  return std::clamp<Index>(samples * pixels() / fewest_pixels, 1, std::min(samples, most));
}

/// Calls `body(group, part, first, patches)` for blocks of the batch's output pixels, which are
/// counted through all its samples. `patches` has room for the block.
template <class Body>
void ConvolutionStep::each_block(Workspace& space, const Body& body) {
  constexpr Index block_floats = 65536;
  // An odd number of cache lines spreads the rows over all of the cache's sets.
  const Index stride = ((map_.inputs() + 15) / 16 | 1) * 16;
  const Index most = std::clamp<Index>(block_floats / stride / 6, 16, 64) * 6;
  const Index groups = group_count(space.rows);
  rooms_.resize(std::max<std::size_t>(rooms_.size(), space.parts_for(groups)));
  for (Room& room : rooms_) room.image_of = -1;
  space.divide(groups, [&](Index group, Index part) {
    const Share samples(group, groups, space.rows, 1);
    const Index count = samples.length * pixels();
    const Index blocks = (count + most - 1) / most;
    Matrix& patches = rooms_[part].patches;
    patches.resize(most, stride);
    for (Index block = 0; block < blocks; ++block) {
      const Share own(block, blocks, count, 1);
      body(group, part, samples.first * pixels() + own.first,
           MatrixView(patches.flat().data(), own.length, map_.inputs(), stride));
    }
  });
}

/// Calls `body(sample, pixel, patches)` for each sample's part of a block.
template <class Body>
void ConvolutionStep::each_sample(Index first, MatrixView patches, const Body& body) const {
  for (Index done = 0; done < patches.rows();) {
    const Index pixel = (first + done) % pixels();
    const Index count = std::min(patches.rows() - done, pixels() - pixel);
    body((first + done) / pixels(), pixel, as_block(patches.row_range(done, count)));
    done += count;
  }
}

void ConvolutionStep::keep_bytes(ConstMatrixView rows) {
  bytes_.resize(std::max<std::size_t>(bytes_.size(), rows.rows() * input_->size));
  std::uint8_t* next = bytes_.data();
  for (Index row = 0; row < rows.rows(); ++row)
    next = plan_.copy_bytes(*input_, rows.row(row), next);
}

const float* ConvolutionStep::image(Workspace& space, Room& room, Index sample) const {
  if (input_ == nullptr) return space.value(from_).row(sample).data();
  const Index size = input_->size;
  const bool turns = window_.channels > 1;
  room.image.resize(2, size);
  float* const planes = room.image.row(0).data();
  if (std::exchange(room.image_of, sample) != sample) {
    space.layer_kernels.widen(&bytes_[sample * size], size,
                              {input_->rescale, input_->shift, input_->low, input_->high}, planes);
    if (turns)
      space.forward_kernels.transpose(planes, window_.channels, size / window_.channels,
                                      planes + size);
  }
  return turns ? planes + size : planes;
}

void ConvolutionStep::unfold(Workspace& space, Room& room, Index first, MatrixView patches) const {
  each_sample(first, patches, [&](Index sample, Index pixel, const Block& own) {
    space.forward_kernels.unfold(window_, image(space, room, sample), pixel, own);
  });
}

void ConvolutionStep::forward(Workspace& space) {
  if (input_ != nullptr) keep_bytes(space.input->observations);
  const MatrixView outputs = by_position(space.value(to_), map_.outputs());
  each_block(space, [&](Index /*group*/, Index part, Index first, MatrixView patches) {
    unfold(space, rooms_[part], first, patches);
    space.multiply_in(part,
                      map_.forward(patches, outputs.row_range(first, patches.rows()), activation_));
  });
}

void ConvolutionStep::learn(Workspace& space, Index part, ConstMatrixView patches, MatrixView above,
                            std::span<float> sums) {
  Matrix& own = rooms_[part].gradients;
  own.resize(map_.inputs() + 1, map_.outputs());
  space.multiply_in(part, map_.weight_product(patches, above, own.flat().data()));
  space.kernels.column_sums(as_block(above), own.row(map_.inputs()).data());
  space.kernels.mix(std::ssize(sums), sums.data(), 1, own.flat().data(), 1);
}

void ConvolutionStep::backward(Workspace& space, bool carries) {
  const Index weights = map_.inputs() * map_.outputs();
  sums_.resize(space.learns() ? group_count(space.rows) : 0, weights + map_.outputs());
  sums_.fill(0);
  if (carries) map_.prepare_backward(space);
  const MatrixView gradients = by_position(space.gradient(to_), map_.outputs());
  each_block(space, [&](Index group, Index part, Index first, MatrixView patches) {
    const MatrixView above = gradients.row_range(first, patches.rows());
    if (space.learns()) {
      unfold(space, rooms_[part], first, patches);
      learn(space, part, patches, above, sums_.row(group));
    }
    if (!carries) return;
    space.multiply_in(part, map_.prepared_backward(above, patches));
    each_sample(first, patches, [&](Index sample, Index pixel, const Block& own) {
      const std::span<float> below = space.gradient(from_).row(sample);
      if (pixel == 0) std::ranges::fill(below, 0.0F);
      space.layer_kernels.fold(window_, below.data(), pixel, own);
    });
  });
  if (!space.learns()) return;
  space.kernels.column_sums(as_block(sums_.view().column_range(0, weights)),
                            map_.weight_gradient());
  space.kernels.column_sums(as_block(sums_.view().column_range(weights, map_.outputs())),
                            map_.bias_gradient());
}

}  // namespace tandem::detail
