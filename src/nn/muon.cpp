#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "nn/stock_optimizers.hpp"
#include "tandem/nn/detail/descent_group.hpp"

namespace tandem {
namespace {

/// Replaces a matrix's singular values with numbers near 1, by Newton-Schulz iteration.
class Orthogonalizer {
 public:
  void apply(Matrix& matrix) {
    const detail::Kernels& kernels = detail::kernels();
    const Index size = matrix.rows() * matrix.columns();
    float* const values = matrix.flat().data();
    // Then no singular value is above 1. The largest element goes first, so no square underflows.
    float largest = 0;
    for (const float value : matrix.flat()) largest = std::max(largest, std::abs(value));
    if (largest < 1e-30F) return;
    kernels.mix(size, values, 1 / largest, values, 0);
    kernels.mix(size, values, static_cast<float>(1 / std::sqrt(kernels.squared_norm(size, values))),
                values, 0);

    // X becomes (a + b G + c G^2) X, where G is X X^T. A tall X takes the smaller X^T X on its
    // right.
    constexpr float a = 3.4445F;
    constexpr float b = -4.7750F;
    constexpr float c = 2.0315F;
    const bool tall = matrix.rows() > matrix.columns();
    for (int iteration = 0; iteration < 5; ++iteration) {
      multiply(matrix, matrix, gram_, tall ? Transposed::left : Transposed::right);
      multiply(gram_, gram_, factor_);
      kernels.mix(std::ssize(gram_.flat()), factor_.flat().data(), c, gram_.flat().data(), b);
      for (Index i = 0; i < factor_.rows(); ++i) factor_(i, i) += a;
      multiply(tall ? matrix : factor_, tall ? factor_ : matrix, next_);
      std::ranges::copy(next_.flat(), values);
    }
  }

 private:
  enum class Transposed : std::uint8_t { neither, left, right };

  void multiply(const Matrix& left, const Matrix& right, Matrix& product,
                Transposed transposed = Transposed::neither) {
    const bool of_left = transposed == Transposed::left;
    const bool of_right = transposed == Transposed::right;
    const Index depth = of_left ? left.rows() : left.columns();
    product.resize(of_left ? left.columns() : left.rows(),
                   of_right ? right.rows() : right.columns());
    scratch_.resize(1, detail::panel_room + depth * detail::widest_panel);
    detail::kernels().multiply({.rows = product.rows(),
                                .columns = product.columns(),
                                .depth = depth,
                                .a = left.flat().data(),
                                .a_row_stride = of_left ? 1 : left.columns(),
                                .a_depth_stride = of_left ? left.columns() : 1,
                                .b = right.flat().data(),
                                .b_stride = right.columns(),
                                .b_transposed = of_right,
                                .c = product.flat().data(),
                                .c_stride = product.columns(),
                                .scratch = scratch_.flat().data()});
  }

  Matrix gram_;
  Matrix factor_;
  Matrix next_;
  Matrix scratch_;
};

/// Muon over one group's weights, where it knows the matrices. Its copies share their scratch.
class PlacedMuon {
 public:
  PlacedMuon(const Muon& rule, std::vector<detail::WeightMatrix> matrices)
      : rule_(rule), matrices_(std::move(matrices)) {
    std::ranges::sort(matrices_, {}, &detail::WeightMatrix::first);
  }

  static int state_size() { return Muon::state_size(); }

  void update(const OptimizerStep& step) const {
    Index done = 0;
    for (const detail::WeightMatrix& matrix : matrices_) {
      step_vectors(step, done, matrix.first);
      step_matrix(step, matrix);
      done = matrix.first + matrix.rows * matrix.columns;
    }
    step_vectors(step, done, std::ssize(step.weights));
  }

 private:
  struct Scratch {
    Matrix direction;
    Orthogonalizer orthogonalizer;
  };

  void step_vectors(const OptimizerStep& step, Index first, Index end) const {
    float* const means = step.state.data() + first;
    detail::kernels().moment_step(
        {end - first, step.weights.data() + first, step.gradients.data() + first, means,
         means + step.weights.size()},
        detail::stock_step_of(rule_, step).step);
  }

  void step_matrix(const OptimizerStep& step, const detail::WeightMatrix& matrix) const {
    const detail::Kernels& kernels = detail::kernels();
    const Index size = matrix.rows * matrix.columns;
    const float* const gradient = step.gradients.data() + matrix.first;
    float* const mean = step.state.data() + matrix.first;
    const auto momentum = static_cast<float>(rule_.momentum);
    kernels.mix(size, mean, momentum, gradient, 1 - momentum);
    // Nesterov's momentum looks one step further.
    Matrix& direction = scratch_->direction;
    direction.assign({gradient, matrix.rows, matrix.columns});
    kernels.mix(size, direction.flat().data(), 1 - momentum, mean, momentum);
    scratch_->orthogonalizer.apply(direction);

    const double like_adam =
        0.2 * std::sqrt(static_cast<double>(std::max(matrix.rows, matrix.columns)));
    kernels.mix(size, step.weights.data() + matrix.first,
                static_cast<float>(1 - step.learning_rate * rule_.weight_decay),
                direction.flat().data(), static_cast<float>(-step.learning_rate * like_adam));
  }

  Muon rule_;
  std::vector<detail::WeightMatrix> matrices_;
  std::shared_ptr<Scratch> scratch_ = std::make_shared<Scratch>();
};

}  // namespace

AnyOptimizer detail::placed(const Muon& rule, std::vector<WeightMatrix> matrices) {
  return PlacedMuon(rule, std::move(matrices));
}

}  // namespace tandem
