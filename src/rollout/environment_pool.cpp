#include "rollout/environment_pool.hpp"

#include "env/field_order.hpp"
#include "env/kwargs.hpp"
#include "tandem/agent/detail/memory_estimate.hpp"

namespace tandem::detail {

EnvironmentPool::EnvironmentPool(PolicySpec spec, const EnvironmentSource& source,
                                 BatchRequest request)
    : spec_(std::move(spec)), source_(source), request_(std::move(request)) {
  if (source.given != nullptr) {
    given_ = &in_order(*source.given);
  } else if (const BatchMaker* maker = maker_of(source.factory);
             maker != nullptr && maker->single) {
    given_ = &make(request_, "training");
  }
}

EnvironmentBatch& EnvironmentPool::in_order(EnvironmentBatch& batch) {
  auto view = reordered(batch, spec_.environment);
  return view ? *owned_.emplace_back(std::move(view)) : batch;
}

EnvironmentBatch* EnvironmentPool::given(std::optional<Index> wanted) const {
  EnvironmentBatch* const batch = given_;
  if (batch == nullptr || wanted.value_or(batch->size()) != batch->size()) return nullptr;
  require_same(spec_.environment, batch->spec(), "the agent");
  if (batch->size() < 1) refuse("the batch has no environment");
  return batch;
}

std::vector<EnvironmentBatch*> EnvironmentPool::split(std::optional<Index> wanted, Index steppers) {
  const Index total = wanted.value_or(steppers);
  require_room(spec_, {.copies = 0, .streams = static_cast<double>(total)});
  if (EnvironmentBatch* own = given(wanted)) return {own};
  std::vector<EnvironmentBatch*> parts(std::min(total, steppers));
  const Index count = std::ssize(parts);
  BatchRequest request = request_;
  request.drawing = false;
  for (Index i = 0; i < count; ++i, request.first += request.size) {
    request.size = (total + count - 1 - i) / count;
    parts[i] = &make(request, text(total, " environments"));
  }
  return parts;
}

EnvironmentBatch& EnvironmentPool::join(const std::vector<EnvironmentBatch*>& parts,
                                        ThreadPool& threads) {
  return parts.size() == 1 ? *parts.front() : *owned_.emplace_back(parallel_batch(parts, threads));
}

EnvironmentBatch& EnvironmentPool::make_for_evaluation(const std::string& kwargs) {
  BatchRequest request = request_;
  request.first = 0;
  request.evaluation = true;
  request.kwargs = kwargs;
  return make(request, has_kwargs(kwargs)
                           ? "evaluation.kwargs"
                           : "periodic evaluation beside a batch, a sampler thread or other ranks");
}

EnvironmentBatch& EnvironmentPool::make(const BatchRequest& request, std::string_view purpose) {
  if (given_ != nullptr && source_.given == nullptr)
    refuse("env.exclusive is 'machine', so there can be no further copy for ", purpose);
  if (!source_.factory)
    refuse("train needs a factory for ", purpose,
           ", such as [] { return MySimulator(); }, in place of the instance");
  if (source_.copies && !sharing_) sharing_ = find_sharing(source_.factory);
  if (sharing_ == Sharing::found)
    refuse(
        "copies of this environment share their state, as through a pointer or a global, so it "
        "cannot be copied for ",
        purpose,
        ". Pass a factory that creates a new simulator each "
        "time, such as [] { return MySimulator(); }. A factory that copies this one would share "
        "the state too");
  EnvironmentBatch& made = in_order(*owned_.emplace_back(make_batch(source_.factory, request)));
  require_same(spec_.environment, made.spec(), "the agent");
  return made;
}

}  // namespace tandem::detail
