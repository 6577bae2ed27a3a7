#include "run/fleet.hpp"

#include <algorithm>

namespace tandem::detail {
namespace {

bool uses_given(const EnvironmentSource& source, const TrainOptions& options) {
  return source.given != nullptr &&
         options.environments.value_or(source.given->size()) == source.given->size();
}

/// No more than there are batches to step.
Index sampler_count(const Cadence& cadence, const EnvironmentSource& source,
                    const TrainOptions& options) {
  const Index count = options.samplers.value_or(cadence.asynchronous ? options.threads - 1 : 0);
  if (count > 0 && cadence.lockstep) {
    refuse(
        "this algorithm learns only from its current weights, so it cannot have samplers; "
        "leave them out, and its threads still step the environments");
  }
  return std::min(count, uses_given(source, options) ? 1 : options.environments.value_or(count));
}

}  // namespace

std::int64_t evaluation_interval(const TrainOptions& options) {
  constexpr std::int64_t usual_count = 20;
  if (!options.evaluation) return 0;
  return options.evaluation->every.value_or(std::max<std::int64_t>(1, options.steps / usual_count));
}

Fleet::Fleet(AgentCore& agent, const EnvironmentSource& source, const TrainOptions& options)
    : agent_(agent),
      spec_(agent.recipe().policy.environment),
      samplers_(sampler_count(agent.cadence(), source, options)),
      team_(options.threads - samplers_) {
  const Index steppers = samplers_ > 0 ? samplers_ : options.threads;
  const Index wanted = options.environments.value_or(steppers);
  const bool use_given = uses_given(source, options);
  require_room(agent.recipe().policy, {.copies = 0, .streams = static_cast<double>(wanted)});
  if (use_given) {
    require_same(spec_, source.given->spec(), "the agent");
    if (source.given->size() < 1) refuse("the batch has no environment");
    parts_.push_back(source.given);
  } else {
    const Index count = std::min(wanted, steppers);
    for (Index i = 0; i < count; ++i)
      parts_.push_back(
          make(source, (wanted + count - 1 - i) / count, text(wanted, " environments")));
  }

  // A lone instance is borrowed between its episodes, and anything given is free after the run.
  const bool periodic = evaluation_interval(options) > 0;
  borrows_ = use_given && (!periodic || (samplers_ == 0 && source.given->size() == 1));
  if (borrows_) {
    evaluated_ = source.given;
  } else if (options.evaluation) {
    evaluated_ = make(source, 1, "periodic evaluation beside a batch or a sampler thread");
  }
  feed_ = make_feed(agent, options);
}

std::unique_ptr<Feed> Fleet::make_feed(AgentCore& agent, const TrainOptions& options) {
  const StepperOptions stepping{
      .seed = derive_seed(agent.recipe().seed, SeedUse::training, agent.steps()),
      .detailed = static_cast<bool>(options.on_step)};
  const bool one_stepper =
      samplers_ == 0 && (parts_.size() == 1 || !agent.cadence().fixed_rounds());
  if (one_stepper && parts_.size() > 1) joined_ = parallel_batch(parts_, team_);
  const std::vector<EnvironmentBatch*> batches = joined_ ? std::vector{joined_.get()} : parts_;
  arrangement_ = {samplers_};
  for (const EnvironmentBatch* batch : batches) arrangement_.push_back(batch->size());
  if (one_stepper) return local_feed(agent, *batches.front(), stepping);
  return samplers_ > 0 ? sampler_feed(agent, batches, stepping)
                       : lockstep_feed(agent, batches, stepping, team_);
}

void Fleet::persist(Archive& archive) {
  std::vector<Index> saved = arrangement_;
  archive.sequence("arrangement", saved);
  if (saved != arrangement_) {
    archive.skip("feed");
    agent_.end(Streams::of_train);
    agent_.log().write(LogLevel::warning,
                       "the checkpoint has another number of environments or threads, so its open "
                       "episodes end as truncated");
    return;
  }
  Index cut = 0;
  archive.group("feed", [&] { cut = feed_->persist(archive); });
  if (cut == 0) return;
  agent_.log().write(LogLevel::warning,
                     "the environment has no save_state() and load_state(), so its open episodes (",
                     cut, ") end as truncated");
}

EnvironmentBatch* Fleet::make(const EnvironmentSource& source, Index size,
                              std::string_view purpose) {
  if (!source.factory)
    refuse("train needs a factory for ", purpose,
           ", such as [] { return MySimulator(); }, in place of the instance");
  EnvironmentBatch* made = owned_.emplace_back(make_batch(source.factory, size)).get();
  require_same(spec_, made->spec(), "the agent");
  return made;
}

}  // namespace tandem::detail
