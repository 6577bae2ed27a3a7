#include "dense/workspace.hpp"

#include <algorithm>

namespace tandem::detail {
namespace {

void narrow(Product& product, bool by_columns, Share share) {
  const Index corner = by_columns ? share.first : share.first * product.c_stride;
  product.c += corner;
  if (product.outputs != nullptr) product.outputs += corner;
  if (by_columns) {
    product.columns = share.length;
    product.b += product.b_transposed ? share.first * product.b_stride : share.first;
    if (product.bias != nullptr) product.bias += share.first;
  } else {
    product.rows = share.length;
    product.a += share.first * product.a_row_stride;
  }
}

}  // namespace

Workspace::Workspace(Arithmetic arithmetic, Index row_work)
    : kernels(detail::kernels(arithmetic.set)),
      forward_kernels(row_kernels(arithmetic.set)),
      layer_kernels(detail::layer_kernels(arithmetic.set)),
      bfloat16_(arithmetic.precision == Precision::bfloat16 ? bfloat16_kernels(arithmetic.set)
                                                            : nullptr),
      row_work_(row_work) {}

void Workspace::compute(Index part, Product product, bool rounded) {
  const Index panel = std::max(panel_room, product.b_transposed ? product.depth * widest_panel : 0);
  Matrix& scratch = scratch_[part];
  scratch.resize(1, panel + (rounded ? room_for_pairs(product) : 0));
  product.scratch = scratch.flat().data();
  if (rounded) {
    bfloat16_->multiply(product, product.scratch + panel);
  } else {
    kernels.multiply(product);
  }
}

/// Each thread takes some of C. A weight gradient is divided by rows, as the optimizer will divide
/// it, and any other wide C by columns, so that each thread needs only its part of B.
void Workspace::multiply(const Product& product, const Block& summed, float* sums) {
  constexpr Index least_rows = 12;
  constexpr Index cache_line = 16;
  const bool by_columns = product.columns >= 2 * widest_panel &&
                          (product.a_depth_stride == 1 || product.rows < 2 * least_rows);
  const Index size = by_columns ? product.columns : product.rows;
  const Index parts = share_count(size, by_columns ? widest_panel : least_rows, work());
  make_room(parts);
  parallel_for(parts, work(), [&](Index part) {
    Product own = product;
    if (parts > 1) narrow(own, by_columns, Share(part, parts, size, by_columns ? cache_line : 1));
    compute(part, own, rounds(product));
    if (sums == nullptr) return;
    const auto [first, count] = Share(part, parts, summed.columns, cache_line);
    kernels.column_sums({summed.data + first, summed.rows, count, summed.stride}, sums + first);
  });
}

}  // namespace tandem::detail
