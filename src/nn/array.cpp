#include "tandem/nn/array.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "nn/stock_optimizers.hpp"
#include "tandem/core/detail/text.hpp"
#include "tandem/platform/detail/parallel_for.hpp"

namespace tandem {
namespace {

void require_size(Index given, Index size) {
  if (given != size)
    detail::refuse("an array of ", size, " numbers was paired with one of ", given);
}

}  // namespace

HostArray::HostArray(Index size, InstructionSet set)
    : size_(size), kernels_(&detail::kernels(set)) {
  if (size < 0) detail::refuse("an array cannot have ", size, " numbers");
  const auto block = std::make_shared<detail::AlignedFloats>(size);
  data_ = {block, block->data()};
}

HostArray HostArray::slice(Index first, Index count) const {
  if (first < 0 || count < 0 || count > size_ - first) {
    detail::refuse("an array of ", size_, " numbers has no ", count, " from position ", first);
  }
  HostArray part = *this;
  part.data_ = {data_, data_.get() + first};
  part.size_ = count;
  return part;
}

HostArray HostArray::zeros(Index count) const { return HostArray(count, kernels_->set); }

void HostArray::read(std::span<float> out) const {
  require_size(std::ssize(out), size_);
  std::ranges::copy(span(), out.begin());
}

void HostArray::write(std::span<const float> in) const {
  require_size(std::ssize(in), size_);
  std::ranges::copy(in, data_.get());
}

void HostArray::blend(const HostArray& other, double weight) const {
  require_size(other.size_, size_);
  if (weight == 1) {
    write(other.span());
  } else {
    kernels_->mix(size_, data_.get(), static_cast<float>(1 - weight), other.data_.get(),
                  static_cast<float>(weight));
  }
}

void HostArray::scale(double factor) const {
  kernels_->mix(size_, data_.get(), static_cast<float>(factor), data_.get(), 0);
}

void HostArray::clamp(double limit) const {
  const auto bound = static_cast<float>(limit);
  for (float& value : span()) value = std::clamp(value, -bound, bound);
}

double HostArray::squared_norm() const {
  // The parts depend on the size alone, or so would the sum on the number of threads.
  constexpr Index grain = 4096;
  std::array<double, 8> sums{};
  const Index parts = std::clamp<Index>(size_ / grain / 2 * 2, 1, sums.size());
  detail::parallel_for(parts, size_ / parts * detail::work_of_a_step, [&](Index part) {
    const detail::Share share(part, parts, size_, 16);
    sums[part] = kernels_->squared_norm(share.length, data_.get() + share.first);
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

void HostArray::descend(const AnyOptimizer& optimizer, const HostArray& gradients,
                        const HostArray& state, double learning_rate, std::int64_t count) const {
  detail::update_on_host(optimizer, {span(), gradients.span(), state.span(), learning_rate, count},
                         *kernels_);
}

}  // namespace tandem
