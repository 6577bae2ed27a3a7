#include "torch/queue.hpp"

#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>

#include <algorithm>

#include "tandem/math/detail/drawn_actions.hpp"
#include "tandem/torch/array.hpp"
#include "torch/transfer.hpp"

namespace tandem::detail {

TorchQueue& TorchQueue::of(Transfers& transfers) {
  if (!transfers.queue) transfers.queue = std::make_shared<TorchQueue>();
  return static_cast<TorchQueue&>(*transfers.queue);
}

void TorchQueue::fetch(const at::Tensor& tensor, MatrixView to) {
  const at::Tensor plain = tensor.detach();
  fetches_.push_back({plain, to.data()});
  // The view may have held the outputs of an earlier pass.
  std::erase_if(kept_, [&](const auto& entry) { return entry.first.data == to.data(); });
  keep({to.data(), to.rows()}, plain);
}

at::Tensor TorchQueue::find(const Source& source) const {
  const auto found = std::ranges::find(kept_, source, &decltype(kept_)::value_type::first);
  return found != kept_.end() ? found->second : at::Tensor();
}

at::Tensor& TorchQueue::resident(std::int64_t serial, const RowPart& part) {
  if (std::exchange(serial_, serial) != serial) resident_.clear();
  const auto found = std::ranges::find(resident_, part, &decltype(resident_)::value_type::first);
  return found != resident_.end() ? found->second
                                  : resident_.emplace_back(part, at::Tensor()).second;
}

void TorchQueue::wait() {
  const GradientScope scope(Record::no);
  const std::vector<Fetch> fetches = std::exchange(fetches_, {});
  std::vector<at::Tensor> parts;
  for (const Fetch& each : fetches) {
    if (each.tensor.is_cpu()) {
      TorchArray(each.tensor).read({each.to, static_cast<std::size_t>(each.tensor.numel())});
    } else {
      parts.push_back(
          each.tensor.reshape({-1}).to((parts.empty() ? each.tensor : parts[0]).device()));
    }
  }
  if (parts.empty()) return;
  const at::Tensor all = parts.size() == 1 ? parts[0] : at::cat(parts);
  const at::Tensor arrived = staging(all.sizes(), at::kFloat, all.device()).copy_(all);
  const float* next = arrived.data_ptr<float>();
  for (const Fetch& each : fetches) {
    if (each.tensor.is_cpu()) continue;
    std::copy_n(next, each.tensor.numel(), each.to);
    next += each.tensor.numel();
  }
}

void TorchQueue::draw(ConstMatrixView outputs, ConstMatrixView noise, ConstMatrixView actions) {
  const GradientScope scope(Record::no);
  const at::Tensor given = find({outputs.data(), outputs.rows()});
  const at::Tensor drawn = noise.columns() > 0 ? upload(noise, given.device()) : at::Tensor();
  at::Tensor made;
  if (outputs.columns() > actions.columns()) {
    const std::vector<at::Tensor> halves = given.chunk(2, 1);
    const at::Tensor deviations =
        halves[1].clamp(DrawnActions::least_log_deviation, DrawnActions::most_log_deviation).exp();
    made = (halves[0] + deviations * drawn).tanh();
  } else {
    made = drawn.defined() ? (given.tanh() + drawn).clamp(-1, 1) : given.tanh();
  }
  keep({actions.data(), actions.rows()}, made);
}

void TorchQueue::end_batch() noexcept {
  std::erase_if(fetches_, [](const Fetch& each) { return !each.owner; });
  kept_.clear();
}

void TorchQueue::measure(const at::Tensor& gradient, std::optional<double> most_value) {
  const GradientScope scope(Record::no);
  const at::Tensor raw = gradient.square().sum();
  const at::Tensor both =
      at::stack({raw, most_value ? gradient.clamp(-*most_value, *most_value).square().sum() : raw});
  measured_ = measured_.defined() ? measured_ + both.to(measured_.device()) : both;
}

std::shared_ptr<const SquaredNorms> TorchQueue::end_norm() {
  const auto place = std::make_shared<SquaredNorms>();
  norms_ = std::exchange(measured_, {});
  fetches_.push_back({norms_, place->data(), place});
  return place;
}

}  // namespace tandem::detail
