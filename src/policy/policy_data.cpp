#include "policy/policy_data.hpp"

#include <algorithm>
#include <array>
#include <atomic>

namespace tandem::detail {
namespace {

/// A policy that works in no more floats than this does so on the stack, where all the entities of
/// a thread share the cache lines. A larger one has its room in each entity's memory.
constexpr Index stack_floats = 4096;

/// What an entity keeps between steps: its older frames, then its recurrent state.
Index kept_size(const PolicyData& data) {
  return data.layout.width() - data.layout.frame_width() + data.state_size;
}

/// Puts the older frames before the row's newest, and the recurrent state at the start of the
/// arena.
void recall(const RowLayout& layout, bool started, std::span<const float> frames,
            std::span<const float> recurrent, std::span<float> row, float* arena) {
  if (started) {
    copy_row(frames, row.data());
    copy_row(recurrent, arena);
    return;
  }
  layout.begin(row);
  std::fill_n(arena, recurrent.size(), 0.0F);
}

std::span<const float> run_network(const PolicyData& data, std::span<const float> row,
                                   float* arena) {
  if (data.program) return data.program->run(row, arena);
  const std::scoped_lock lock(data.mutex);
  const auto outputs = data.network->step(as_row(row), {arena, 1, data.state_size}).row(0);
  std::ranges::copy(outputs, arena + data.state_size);
  return {arena + data.state_size, outputs.size()};
}

std::uint64_t new_serial() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

std::vector<float> take(Weights& weights, const std::string& name, Index size) {
  auto entry = weights.extract(name);
  if (entry.empty()) refuse("the weights have no '", name, "'");
  require_fit(name, {size}, entry.mapped());
  return std::move(entry.mapped().values);
}

/// Other statistics would turn empty rows into entities, or make their order matter.
void require_lists_kept(const Plan& plan, const Standardizer& standardizer) {
  for (const Node& node : plan.nodes) {
    const auto* presence = node.as<op::Presence>();
    if (presence == nullptr || plan.inputs[presence->input].field.kind != Kind::real) continue;
    const Field& field = plan.inputs[presence->input].field;
    const auto [means, scales] = standardizer.of(plan.spec.observation, field.name);
    for (Index i = 0; i < field.size(); ++i) {
      if (means[i] != 0 || scales[i] != scales[i % field.shape[1]])
        refuse(describe_element("observation", field, i), " is in a list of entities, so its ",
               means_name, " has to be 0, and its ", scales_name, " the same for every entity");
    }
  }
}

void require_fitting_kind(const PolicyData& data) {
  const auto all_are = [&](Decoding decoding) {
    return std::ranges::count(data.heads, decoding, &Head::decoding) == data.heads.size();
  };
  const PolicyKind kind = data.spec.kind;
  if ((kind == PolicyKind::q_values &&
       (!all_are(Decoding::categorical) || data.spec.extra_outputs % data.heads.outputs() != 0)) ||
      (kind == PolicyKind::dueling_q_values &&
       (!all_are(Decoding::categorical) || data.spec.extra_outputs == 0)) ||
      (kind == PolicyKind::squashed_gaussian &&
       (!all_are(Decoding::tanh) || data.spec.extra_outputs != data.heads.size())))
    refuse("its outputs are not those of the kind '", name_of(kind), "'");
  if (!all_finite(data.log_deviations)) refuse("its log-deviations are not finite");
  if (!data.log_deviations.empty() && std::ssize(data.log_deviations) != data.heads.deviations())
    refuse("it has ", data.log_deviations.size(), " log-deviations, but its action needs ",
           data.heads.deviations());
}

}  // namespace

ShippedObservation::ShippedObservation(const PolicySpec& spec) {
  std::vector<Field> seen;
  for (const Field& field : spec.environment.observation.fields()) {
    if (std::ranges::find(spec.critic_only, field.name) == spec.critic_only.end()) {
      moves_.push_back({moves_.empty() ? 0 : moves_.back().from + moves_.back().size, whole_size(),
                        field.size()});
      seen.push_back(field);
    }
    for (Index i = 0; !spec.critic_only.empty() && i < field.size(); ++i)
      blank_.push_back(field.kind == Kind::real ? 0 : field.low(i));
  }
  space_ = detail::with_fields(spec.environment.observation, std::move(seen));
}

void ShippedObservation::widen(const Values& shipped, std::span<float> whole) const {
  const Space* order = other_order("the observation", space_, extents_of(shipped));
  std::ranges::copy(blank_, whole.begin());
  for (std::size_t i = 0; i < moves_.size(); ++i) {
    const Move& move = moves_[i];
    shipped.copy_to(whole.subspan(move.to, move.size),
                    order != nullptr ? order->find(space_.fields()[i].name).second : move.from);
  }
}

PolicyData::PolicyData(PolicySpec described, Weights all, const NetworkMaker& make,
                       std::vector<float> learned_log_deviations)
    : spec(std::move(described)),
      observation(spec),
      shipped{observation.space(), spec.environment.action, spec.environment.masked},
      log_deviations(std::move(learned_log_deviations)),
      layout(spec.layout()),
      heads(spec.heads()),
      serial(new_serial()) {
  require_fitting_kind(*this);
  if (spec.normalized) {
    // The weights are checked first, so that nothing is made at a size which only the spec claims.
    const Index reals = Standardizer::count(spec.environment.observation.fields());
    std::vector<float> means = take(all, means_name, reals);
    standardizer = Standardizer::covering(layout);
    standardizer.means = std::move(means);
    standardizer.scales = take(all, scales_name, reals);
  }

  const auto plan = std::make_shared<const Plan>(spec.network_spec());
  if (spec.normalized) require_lists_kept(*plan, standardizer);
  if (const auto* module = plan->find<op::Module>(); module == nullptr) {
    program.emplace(plan, all);
  } else if (make) {
    network = make(plan->spec);
    network->write(all);
  } else {
    refuse("it needs LibTorch for the module '", module->recipe.name,
           "'; link tandem::torch and call Policy::load(path, tandem::Torch(), modules)");
  }
  weights = std::move(all);
  if (spec.normalized) add_standardizer(weights, standardizer);
  state_size = plan->state_size;
  arena_size = program ? program->arena_size() : state_size + plan->spec.outputs;
  work_size = arena_size + layout.width() + observation.whole_size();
  memory_size = kept_size(*this) + (work_size > stack_floats ? work_size : 0);
}

void PolicyData::act(Memory memory, const Values& seen, const Values& mask, std::span<float> action,
                     const Inspector& inspect) const {
  alignas(64) std::array<float, stack_floats> stack;
  float* const arena = work_size > stack_floats ? &memory.floats[kept_size(*this)] : stack.data();
  const std::span row(arena + arena_size, layout.width());
  const std::span frame = row.last(layout.frame_width());

  if (observation.whole_size() == 0 || seen.size() == observation.whole_size()) {
    layout.pack(seen, mask, RowLayout::State::live, frame);
  } else {
    const std::span whole(row.data() + row.size(), observation.whole_size());
    observation.widen(seen, whole);
    layout.pack(whole, mask, RowLayout::State::live, frame);
  }
  standardizer.apply(layout, {frame.data(), 1, layout.frame_width()});

  const std::span frames = memory.floats.first(row.size() - frame.size());
  const std::span recurrent = memory.floats.subspan(frames.size(), state_size);
  if (!memory.floats.empty()) recall(layout, memory.started, frames, recurrent, row, arena);

  const std::span<const float> result = run_network(*this, row, arena);
  if (!all_finite(result))
    throw DivergenceError("the policy's outputs are not finite for this observation");
  heads.mode(result, layout.mask(row), action);
  heads.to_environment(action, action);
  if (inspect) inspect(result, layout.mask(row));

  if (memory.floats.empty()) return;
  copy_row(row.last(frames.size()), frames.data());
  copy_row({arena, recurrent.size()}, recurrent.data());
}

Policy make_policy(PolicySpec spec, Weights weights, const NetworkMaker& make,
                   std::vector<float> log_deviations) {
  return Policy(std::make_shared<const PolicyData>(std::move(spec), std::move(weights), make,
                                                   std::move(log_deviations)));
}

const PolicyData& data_of(const Policy& policy) {
  if (!policy.data_) refuse("this policy has been moved from");
  return *policy.data_;
}

}  // namespace tandem::detail
