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

Workspace::Workspace(InstructionSet set, Index row_work)
    : kernels(detail::kernels(set)),
      forward_kernels(row_kernels(set)),
      layer_kernels(detail::layer_kernels(set)),
      row_work_(row_work) {}

/// Each thread takes some of C. A weight gradient is divided by rows, as the optimizer will divide
/// it, and any other wide C by columns, so that each thread needs only its part of B.
void Workspace::multiply(const Product& product, const Block& summed, float* sums) {
  constexpr Index least_rows = 12;
  constexpr Index cache_line = 16;
  const bool by_columns = product.columns >= 2 * widest_panel &&
                          (product.a_depth_stride == 1 || product.rows < 2 * least_rows);
  const Index size = by_columns ? product.columns : product.rows;
  const Index parts = share_count(size, by_columns ? widest_panel : least_rows, work());
  scratch_.resize(parts,
                  std::max(panel_room, product.b_transposed ? product.depth * widest_panel : 0));
  parallel_for(parts, work(), [&](Index part) {
    Product own = product;
    own.scratch = scratch_.row(part).data();
    if (parts > 1) narrow(own, by_columns, Share(part, parts, size, by_columns ? cache_line : 1));
    kernels.multiply(own);
    if (sums == nullptr) return;
    const auto [first, count] = Share(part, parts, summed.columns, cache_line);
    kernels.column_sums({summed.data + first, summed.rows, count, summed.stride}, sums + first);
  });
}

}  // namespace tandem::detail
