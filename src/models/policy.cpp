#include <algorithm>
#include <cmath>

#include "models/policy_data.hpp"

namespace tandem {
namespace detail {
namespace {

std::vector<float> take(Weights& weights, const std::string& name, Index size) {
  auto entry = weights.extract(name);
  if (entry.empty()) refuse("the weights have no '", name, "'");
  require_fit(name, {size}, entry.mapped());
  return std::move(entry.mapped().values);
}

}  // namespace

PolicyData::PolicyData(PolicySpec described, Weights all, const NetworkMaker& make)
    : spec(std::move(described)), weights(all), layout(spec.layout()), heads(spec.heads()) {
  std::vector<Field> seen;
  for (const Field& field : spec.environment.observation.fields()) {
    if (std::ranges::find(spec.critic_only, field.name) == spec.critic_only.end()) {
      moves.push_back({moves.empty() ? 0 : moves.back().from + moves.back().size, std::ssize(blank),
                       field.size()});
      seen.push_back(field);
    }
    for (Index i = 0; !spec.critic_only.empty() && i < field.size(); ++i)
      blank.push_back(field.kind == Kind::real ? 0 : field.low(i));
  }
  shipped = {Space(std::move(seen)), spec.environment.action, spec.environment.masked};

  if (spec.normalized) {
    standardizer = Standardizer::covering(layout);
    standardizer.means = take(all, means_name, std::ssize(standardizer.words));
    standardizer.scales = take(all, scales_name, std::ssize(standardizer.words));
  }
  const auto plan = std::make_shared<const Plan>(spec.network_spec());
  if (plan->needs_torch.empty()) {
    program.emplace(plan, InstructionSet::automatic);
    block = program->make_block();
    write_all(program->name_parts(block, std::nullopt), all);
    return;
  }
  if (!make) {
    refuse("it needs LibTorch for ", plan->needs_torch,
           "; link tandem::torch and call Policy::load(path, tandem::Torch(), modules)");
  }
  network = make(plan->spec);
  network->write(all);
}

Policy make_policy(PolicySpec spec, Weights weights, const NetworkMaker& make) {
  return Policy(std::make_shared<const PolicyData>(std::move(spec), std::move(weights), make));
}

}  // namespace detail

const EnvironmentSpec& Policy::spec() const { return data_->shipped; }
const EnvironmentSpec& Policy::training_spec() const { return data_->spec.environment; }
const Weights& Policy::weights() const& { return data_->weights; }

Action Policy::act(State& state, const Values& observation, const Values& mask) const {
  const detail::PolicyData& data = *data_;
  const detail::RowLayout& layout = data.layout;
  state.frame_.resize(1, layout.frame_width());
  const bool partial = !data.blank.empty() && observation.size() != std::ssize(data.blank);
  if (partial) {
    detail::require_size(spec().observation, observation);
    state.whole_ = data.blank;
    for (const auto& move : data.moves)
      observation.copy_to(std::span(state.whole_).subspan(move.to, move.size), move.from);
  }
  layout.pack(partial ? Values(state.whole_) : observation, mask, detail::RowLayout::State::live,
              state.frame_.flat());

  // A state that last served another policy starts afresh.
  if (state.owner_ != data_) {
    state.owner_ = data_;
    state.started_ = false;
    state.workspace_.rows = 0;
    state.row_.resize(1, layout.width());
    state.recurrent_.resize(1, data.network ? data.network->state_size() : 0);
  }
  data.standardizer.apply(layout, state.frame_);
  if (state.started_) {
    layout.push(state.frame_.flat(), state.row_.flat());
  } else {
    layout.begin(state.frame_.flat(), state.row_.flat());
    state.recurrent_.fill(0);
    state.started_ = true;
  }

  std::unique_lock<std::mutex> turn;
  if (!data.program) turn = std::unique_lock(data.turn);
  const ConstMatrixView outputs =
      data.program ? data.program->forward(data.block.span().data(), {state.row_}, state.workspace_)
                   : data.network->step(state.row_, state.recurrent_);
  if (!std::ranges::all_of(outputs.row(0), [](float value) { return std::isfinite(value); })) {
    throw DivergenceError("the policy's outputs are not finite for this observation");
  }
  Action action(spec().action);
  data.heads.mode(outputs.row(0), layout.mask(state.row_.flat()), action);
  data.heads.to_environment(action, action);
  return action;
}

}  // namespace tandem
