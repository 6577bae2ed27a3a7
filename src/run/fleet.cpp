#include "run/fleet.hpp"

#include "run/distributed_run.hpp"

namespace tandem::detail {
namespace {

/// The threads that sample. No more than there are batches to step.
Index sampler_count(const UpdateSchedule& cadence, const EnvironmentPool& pool,
                    const TrainOptions& options) {
  if (process_group_in(options) != nullptr) return 0;
  const Index count = options.samplers.value_or(cadence.asynchronous ? options.threads - 1 : 0);
  if (count > 0 && cadence.lockstep) {
    refuse(
        "this algorithm learns only from its current weights, so it cannot have samplers; "
        "leave them out, and its threads still step the environments");
  }
  return std::min(count, pool.given(options.environments) != nullptr
                             ? 1
                             : options.environments.value_or(count));
}

}  // namespace

std::int64_t evaluation_interval(const TrainOptions& options) {
  constexpr std::int64_t usual_count = 20;
  if (!options.evaluation) return 0;
  return options.evaluation->every.value_or(std::max<std::int64_t>(1, options.steps / usual_count));
}

Fleet::Fleet(AgentCore& agent, const EnvironmentSource& source, const TrainOptions& options)
    : agent_(agent),
      pool_(agent.recipe().policy, source),
      samplers_(sampler_count(agent.cadence(), pool_, options)),
      threads_(options.threads - samplers_) {
  const EnvironmentBatch* stepped =
      process_group_in(options) != nullptr ? make_rank_feed(options) : make_feed(options);
  if (!options.evaluation) return;

  // A lone instance is borrowed between its episodes, and anything given is free after the run.
  EnvironmentBatch* given = pool_.given();
  const bool lone = given != nullptr && given->size() == 1 && samplers_ == 0 &&
                    process_group_in(options) == nullptr;
  borrows_ = given != nullptr && given == stepped && (evaluation_interval(options) == 0 || lone);
  const bool spare = given != nullptr && stepped == nullptr;
  evaluated_ =
      borrows_ || spare
          ? given
          : &pool_.make(1, "periodic evaluation beside a batch, a sampler thread or other ranks");
}

const EnvironmentBatch* Fleet::make_feed(const TrainOptions& options) {
  std::vector<EnvironmentBatch*> batches =
      pool_.split(options.environments, samplers_ > 0 ? samplers_ : options.threads);
  const bool one_stepper =
      samplers_ == 0 && (batches.size() == 1 || !agent_.cadence().fixed_rounds());
  if (one_stepper) batches = {&pool_.join(batches, threads_)};
  arrangement_ = {samplers_};
  for (const EnvironmentBatch* batch : batches) arrangement_.push_back(batch->size());

  const StepperOptions stepping = stepper_options(agent_, options);
  if (one_stepper) {
    feed_ = inline_source(agent_, *batches.front(), stepping);
  } else {
    feed_ = samplers_ > 0 ? asynchronous_source(agent_, batches, stepping)
                          : lockstep_source(agent_, batches, stepping, threads_);
  }
  return batches.front();
}

const EnvironmentBatch* Fleet::make_rank_feed(const TrainOptions& options) {
  const RankContext context(agent_.recipe(), options, pool_, threads_, &agent_);
  feed_ = agent_.cadence().lockstep ? replica_source(agent_, context)
                                    : sampler_rank_source(agent_, context);
  return context.batch;
}

void Fleet::persist(Archive& archive) {
  std::vector<Index> saved = arrangement_;
  archive.sequence("arrangement", saved);
  if (archive.loading() && (saved != arrangement_ || saved.empty())) {
    archive.skip("feed");
    agent_.end(Streams::of_train);
    if (saved == arrangement_) return;
    agent_.log().write(
        LogLevel::warning,
        "the checkpoint has another number of environments, threads or ranks, so its open "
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

}  // namespace tandem::detail
