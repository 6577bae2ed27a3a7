#include "models/observation_statistics.hpp"

#include "math/layer_kernels.hpp"

namespace tandem::detail {

ObservationStatistics::ObservationStatistics(const PolicySpec& policy) {
  Index first = 0;
  for (const Field& field : policy.environment.observation.fields()) {
    if (!policy.normalized || field.kind != Kind::real) continue;
    const bool list = embedder_of(policy.network, field.name).entities && field.shape.size() == 2;
    names_.push_back(field.name);
    parts_.push_back(
        {std::exchange(first, first + field.size()), field.size(), list ? field.shape[1] : 0});
  }
}

void ObservationStatistics::add(const RowLayout& layout, const Standardizer& covered,
                                ConstMatrixView rows) {
  moments_.resize(covered.words.size());
  const LayerKernels& kernels = layer_kernels();
  const Index newest = layout.width() - layout.frame_width();
  for (const auto& [first, size, features] : parts_) {
    const Index width = features > 0 ? features : size;
    double count = 0;
    sums_.assign(3 * width, 0);
    double* const centres = &sums_[2 * width];
    for (Index row = 0; row < rows.rows(); ++row) {
      for (Index at = 0; at < size; at += width) {
        const auto values = rows.row(row).subspan(newest + covered.words[first] + at, width);
        if (features > 0 && std::ranges::count(values, 0.0F) == width) continue;
        if (count++ == 0) std::ranges::copy(values, centres);
        kernels.add_deviations(values.data(), width, centres, sums_.data(), &sums_[width]);
      }
    }
    for (Index i = 0; count > 0 && i < width; ++i)
      moments_[first + i].merge(Moments::around(centres[i], count, sums_[i], sums_[width + i]));
  }
}

void standardize_rows(const Standardizer& by, const RowLayout& layout, MatrixView rows) {
  const std::vector<Field>& fields = layout.spec().observation.fields();
  for (std::size_t index = 0, first = 0; first < by.words.size(); ++index) {
    if (fields[index].kind != Kind::real) continue;
    const Index size = fields[index].size();
    for (Index word = layout.offset(index); word < rows.columns(); word += layout.frame_width()) {
      layer_kernels().standardize({rows.data() + word, rows.rows(), size, rows.stride()},
                                  &by.means[first], &by.scales[first], normalized_limit);
    }
    first += size;
  }
}

void ObservationStatistics::publish(Standardizer& to, Communicator* ranks) {
  if (ranks != nullptr) moments_.resize(to.words.size());
  merge_over_ranks(moments_, ranks);
  for (const auto& [first, size, features] : parts_) {
    for (Index i = 0; i < size && first + i < std::ssize(moments_); ++i) {
      Moments own = moments_[first + (features > 0 ? i % features : i)];
      if (features > 0) own = {own.count, 0, own.squares + own.count * own.mean * own.mean};
      to.means[first + i] = static_cast<float>(own.mean);
      to.scales[first + i] = observation_scale(own);
    }
  }
  if (is_secondary(ranks)) forget();
}

void ObservationStatistics::assume(const Standardizer& given,
                                   std::span<const std::string> new_fields, double count) {
  moments_.clear();
  for (std::size_t i = 0; i < given.words.size(); ++i) {
    const double deviation = 1 / std::max(1e-30, double{given.scales[i]});
    const double variance = std::max(0.0, deviation * deviation - variance_epsilon);
    moments_.push_back({count, given.means[i], count * variance});
  }
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    if (std::ranges::count(new_fields, names_[i]) > 0)
      std::fill_n(moments_.begin() + parts_[i].first, parts_[i].size, Moments());
  }
}

void ObservationStatistics::persist(Archive& archive, const Standardizer& covered) {
  archive.list("normalizers/observations", moments_,
               [&](Moments& moments) { moments.persist(archive); });
  archive.require(moments_.size() <= covered.words.size(), "normalizers/observations");
}

}  // namespace tandem::detail
