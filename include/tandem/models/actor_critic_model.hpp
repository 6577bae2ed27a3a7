#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "tandem/math/detail/drawn_actions.hpp"
#include "tandem/math/losses.hpp"
#include "tandem/models/detail/checks.hpp"
#include "tandem/models/detail/critic_scratch.hpp"
#include "tandem/models/q_model.hpp"
#include "tandem/nn/detail/blocks.hpp"
#include "tandem/nn/target_sync.hpp"
#include "tandem/platform/detail/parallel_for.hpp"

namespace tandem {

struct ActorCriticOptions {
  TargetSyncOptions target{.tau = 0.005};
  AnyLoss loss = SquaredError{};
  /// A factor on each critic's loss.
  double loss_weight = 1;
  /// Each critic has an output for each quantile (Kuznetsov et al., 2020). In place of the least
  /// critic's value, a target then pools all their quantiles, and an action's worth is their mean.
  std::optional<QuantileOptions> quantiles{};

  void fields(Fields& table) {
    table.add("loss", loss, "The loss on the error of a critic.");
    table.add("loss_weight", loss_weight, "A factor on it.", Range::above(0));
    table.add("quantiles", quantiles, "Learns each return's distribution.");
  }
};

/// Minus the mean value of some actions, and the gradient of that at them.
struct ActionCritique {
  double loss = 0;
  MatrixView gradient{};
};

/// How a loss draws the actor's actions. A deterministic actor acts clamp(tanh(output) + noise),
/// and a stochastic one tanh(mean + deviation * noise).
struct ActionDraw {
  /// A number for each element of each row's action. A deterministic actor needs none.
  ConstMatrixView noise{};
  /// What a stochastic actor's entropy is worth in reward.
  float temperature = 0;
};

/// The actor's loss, and an estimate of a stochastic actor's entropy. Both are means over the rows.
struct ActorReport {
  double loss = 0;
  double entropy = 0;
};

/// An actor and critics of continuous actions within [-1, 1]. A critic takes them as its second
/// input, has one output unless it learns quantiles, and has a target.
///
/// An actor with an output for each element is deterministic: its action is their tanh, and it has
/// a target too. One with twice as many gives means and log-deviations, and has no target.
/// A returned view lives until the next call of the same function.
template <Network Actor, Network Critic = Actor>
class ActorCriticModel {
 public:
  ActorCriticModel(Actor actor, std::vector<Critic> critics, const ActorCriticOptions& options = {})
      : options_(detail::validated(options)),
        actor_(std::move(actor)),
        critics_(std::move(critics)) {
    if (critics_.empty()) detail::refuse("the model needs at least one critic");
    const Index size = critic().spec().actions;
    scratch_.emplace_back(critics_.size(), options.quantiles);
    for (Critic& one : critics_) {
      detail::require_outputs("a critic", one.spec(),
                              options.quantiles ? options.quantiles->count : 1);
      critic_syncs_.emplace_back(one, target_critics_.emplace_back(one.twin()), options.target);
    }
    if (actor_.spec().outputs == 2 * size) return;
    detail::require_outputs("the actor", actor_.spec(), size);
    actor_sync_.emplace(actor_, target_actor_.emplace(actor_.twin()), options.target);
  }
  ActorCriticModel(Actor actor, Critic only_critic, const ActorCriticOptions& options = {})
      : ActorCriticModel(std::move(actor), listed(std::move(only_critic)), options) {}

  Actor& actor() { return actor_; }
  Actor& target_actor() {
    if (!target_actor_) detail::refuse("a stochastic actor has no target");
    return *target_actor_;
  }
  Index critic_count() const { return std::ssize(critics_); }
  Critic& critic(Index index = 0) { return critics_.at(index); }
  Critic& target_critic(Index index = 0) { return target_critics_.at(index); }

  /// The target actor's actions, which the caller may change.
  MatrixView target_actions(ConstMatrixView observations) {
    const ConstMatrixView outputs = target_actor().evaluate({observations});
    target_actions_.resize(outputs.rows(), outputs.columns());
    target_actions_.draw(outputs, {});
    return target_actions_.actions();
  }

  /// The least of the target critics' values, which the caller may change.
  std::span<float> target_values(ConstMatrixView observations, ConstMatrixView actions) {
    detail::require_actions(actions, observations.rows(), action_size());
    target_values_.resize(observations.rows());
    start({observations, actions}, target_critics_)
        .run(scratch_, [&](const Rows& block, Scratch& own) {
          evaluate_targets(block, block.input, own);
          block.wait();
          const ConstMatrixView next = own.next_values();
          for (Index row = 0; row < block.rows; ++row)
            target_values_[block.first + row] = detail::mean_of_quantiles(next.row(row));
        });
    return target_values_;
  }

  /// Leaves in each critic the gradient of its mean loss against
  /// reward + discount * next value. The reported loss is their sum.
  QReport critic_backward(const Transitions& batch, std::span<const float> next_values) {
    const Index rows = detail::checked_rows(batch, action_size());
    detail::require_rows("next values", std::ssize(next_values), rows);
    start({batch.observations, batch.actions}, critics_);
    return regress(
        batch, [](const Rows&, Scratch&) {},
        [&](const Rows& block, Scratch&) { return detail::as_column(block.of(next_values)); });
  }

  /// The same, where the next value is the least target critic's, less the temperature times the
  /// log-probability. The next action is the target actor's, or a stochastic actor's own.
  QReport td_backward(const Transitions& batch, const ActionDraw& draw) {
    require_noise(draw, detail::checked_rows(batch, action_size()));
    Actor& acting = target_actor_ ? *target_actor_ : actor_;
    start({batch.observations, batch.actions}, critics_).add(acting);
    for (Critic& one : target_critics_) blocks_.add(one);
    const ConstMatrixView next = batch.next_observations;
    const auto ask = [&](const Rows& block, Scratch& own) {
      begin_draw(block, block.evaluate(acting, {block.of(next)}), draw, own);
      evaluate_targets(block, {block.of(next), own.drawn.actions()}, own);
    };
    return regress(batch, ask, [&](const Rows& block, Scratch& own) {
      finish_draw(block, draw, own);
      const MatrixView values = own.next_values();
      for (Index row = 0; row < block.rows; ++row) {
        for (float& value : values.row(row)) value -= draw.temperature * own.drawn.log_probs()[row];
      }
      return values;
    });
  }

  /// Values each action by the least of the first `count` critics. Their gradients are left alone.
  ActionCritique critique(ConstMatrixView observations, ConstMatrixView actions, Index count) {
    const Judging judging(*this, count);
    const Index rows = observations.rows();
    detail::require_actions(actions, rows, action_size());
    action_gradient_.resize(rows, actions.columns());
    const std::span<const double> sums =
        start({observations, actions}, judging.critics)
            .run(scratch_, [&](const Rows& block, Scratch& own) {
              judge(block, block.input, count, rows, own);
              detail::copy_rows(own.at_actions,
                                action_gradient_.view().row_range(block.first, block.rows));
            });
    return {-sums[0] / static_cast<double>(rows), action_gradient_};
  }

  /// Leaves in a deterministic actor the gradient of minus the first critic's mean value, and
  /// returns that loss.
  double actor_backward(ConstMatrixView observations) {
    return actor_backward(observations, {}, 1).loss;
  }

  /// The same for any actor, valued by the least of the first `count` critics. The loss also has
  /// the temperature times a stochastic actor's log-probability. A deterministic one takes no noise
  /// here.
  ActorReport actor_backward(ConstMatrixView observations, const ActionDraw& draw, Index count) {
    const Judging judging(*this, count);
    const Index rows = observations.rows();
    require_noise(draw, rows);
    if (target_actor_ && draw.noise.columns() > 0)
      detail::refuse("a deterministic actor's loss takes no noise");
    const auto body = [&](const Rows& block, Scratch& own) {
      begin_draw(block, block.forward(actor_, block.input), draw, own);
      judge(block, {block.input.observations, own.drawn.actions()}, count, rows, own);
      finish_draw(block, draw, own);
      const std::span<const float> log_probs = own.drawn.log_probs();
      block.sums[1] = std::accumulate(log_probs.begin(), log_probs.end(), 0.0);
      block.backward(
          actor_, own.drawn.gradient(own.at_actions, draw.temperature / static_cast<float>(rows)));
    };
    const std::span<const double> sums =
        start({observations}, judging.critics).add(actor_).run(scratch_, body);
    const double entropy = -sums[1] / static_cast<double>(rows);
    return {-sums[0] / static_cast<double>(rows) - draw.temperature * entropy, entropy};
  }

  /// Counts one update towards every target's next move.
  void update_targets() {
    if (actor_sync_) actor_sync_->update();
    // On the threads that have the critics in their caches.
    detail::parallel_for(critic_count(), detail::work_of(critic(), detail::work_of_a_step),
                         [&](Index i) { critic_syncs_[i].update(); });
  }

  /// Makes any target of the actor an exact copy again, after the actor has been overwritten.
  void copy_actor_to_target() {
    if (actor_sync_) actor_sync_->copy();
  }

  /// For an algorithm that acts with this model: the actor as its policy, the critics and all
  /// targets.
  void declare(StateDict& state) {
    state.add_policy(actor_);
    if (actor_sync_) state.add_target("target_actor", *target_actor_, *actor_sync_, actor_);
    for (Index i = 0; i < critic_count(); ++i) {
      state.add(detail::text("critic", i), critics_[i]);
      state.add_target(detail::text("target_critic", i), target_critics_[i], critic_syncs_[i],
                       critics_[i]);
    }
  }

 private:
  static std::vector<Critic> listed(Critic one) {
    std::vector<Critic> list;
    list.push_back(std::move(one));
    return list;
  }

  using Rows = detail::RowBlock;
  using Scratch = detail::CriticScratch;

  /// Whether the actor's actions can go to the critics without coming to the host.
  static constexpr bool stay_on_device =
      detail::BlockSupport<Actor>::defers && detail::BlockSupport<Critic>::defers;

  /// While it lives, the critics that judge the actor neither drop units nor learn batch
  /// statistics.
  struct Judging {
    Judging(ActorCriticModel& model, Index count) {
      if (count < 1 || count > model.critic_count())
        detail::refuse("the model has ", model.critic_count(), " critics, not ", count);
      critics = std::span(model.critics_).first(count);
      for (Critic& one : critics) one.set_mode(Mode::evaluation);
    }
    Judging(const Judging&) = delete;
    Judging& operator=(const Judging&) = delete;
    ~Judging() {
      for (Critic& one : critics) one.set_mode(Mode::training);
    }

    std::span<Critic> critics;
  };

  friend detail::Transfers& transfers_of(ActorCriticModel& model) {
    return model.blocks_.transfers();
  }

  Index action_size() { return critic().spec().actions; }

  void require_noise(const ActionDraw& draw, Index rows) {
    if (target_actor_ && draw.noise.columns() == 0) return;
    if (draw.noise.rows() != rows || draw.noise.columns() != action_size())
      detail::refuse("the actions need noise of ", Shape{rows, action_size()}, ", not ",
                     Shape{draw.noise.rows(), draw.noise.columns()});
  }

  detail::Blocks& start(const NetworkInput& input, std::span<Critic> critics) {
    blocks_.start(input, 2);
    for (Critic& one : critics) blocks_.add(one);
    return blocks_;
  }

  template <class Body>
  void each_critic(Index count, const Rows& block, const Body& body) {
    detail::parallel_for(count, detail::work_of(critic(), block.rows), body);
  }

  /// After this the critics can take `own.drawn.actions()`. The host has them after `finish_draw`.
  void begin_draw(const Rows& block, ConstMatrixView outputs, const ActionDraw& draw,
                  Scratch& own) {
    own.actor_outputs = outputs;
    own.drawn.resize(block.rows, action_size());
    if constexpr (stay_on_device) {
      blocks_.transfers().queue->draw(outputs, block.of(draw.noise), own.drawn.actions());
    } else {
      block.wait();
      own.drawn.draw(outputs, block.of(draw.noise));
    }
  }
  /// After the block's `wait`.
  static void finish_draw(const Rows& block, const ActionDraw& draw, Scratch& own) {
    if (stay_on_device) own.drawn.draw(own.actor_outputs, block.of(draw.noise));
  }

  void evaluate_targets(const Rows& block, const NetworkInput& input, Scratch& own) {
    each_critic(critic_count(), block, [&](Index i) {
      own.critics[i].targets = block.evaluate(target_critics_[i], input);
    });
  }

  /// After `start`. For each block, `ask` makes any passes that `next_values` needs the outputs of.
  template <class Ask, class NextValues>
  QReport regress(const Transitions& batch, const Ask& ask, const NextValues& next_values) {
    const auto rows = static_cast<double>(batch.observations.rows());
    errors_.assign(batch.observations.rows(), 0);
    if (!detail::is_stock(options_.loss)) blocks_.in_turn();
    const std::span<const double> sums =
        blocks_.run(scratch_, [&](const Rows& block, Scratch& own) {
          ask(block, own);
          each_critic(critic_count(), block, [&](Index i) {
            own.critics[i].values = block.forward(critics_[i], block.input);
          });
          block.wait();
          const Transitions steps{.rewards = block.of(batch.rewards),
                                  .discounts = block.of(batch.discounts),
                                  .weights = block.of(batch.weights)};
          block.sums[1] =
              own.find_td_errors(steps, next_values(block, own), block.of(std::span(errors_)));
          block.sums[0] = own.find_loss(options_.loss, steps, options_.loss_weight / rows);
          each_critic(critic_count(), block,
                      [&](Index i) { block.backward(critics_[i], own.critics[i].at_values); });
        });
    return {.loss = sums[0],
            .mean_value = sums[1] / (rows * static_cast<double>(critic_count())),
            .errors = errors_};
  }

  /// Sums each row's worth, and leaves the gradient of minus their mean in `own.at_actions`.
  void judge(const Rows& block, const NetworkInput& input, Index count, Index all_rows,
             Scratch& own) {
    Matrix& at_values = own.critics.front().at_values;
    at_values.resize(block.rows, critic().spec().outputs);
    at_values.fill(-1 / static_cast<float>(all_rows * at_values.columns()));
    each_critic(count, block, [&](Index i) {
      own.critics[i].values = block.forward(critics_[i], input, Gradient::input);
      own.critics[i].at_actions = block.input_gradient(critics_[i], at_values);
    });
    block.wait();
    block.sums[0] = own.take_judgement(count);
  }

  ActorCriticOptions options_;
  Actor actor_;
  std::optional<Actor> target_actor_;
  std::optional<TargetSync<Actor>> actor_sync_;
  std::vector<Critic> critics_;
  std::vector<Critic> target_critics_;
  std::vector<TargetSync<Critic>> critic_syncs_;
  detail::Blocks blocks_;
  std::vector<Scratch> scratch_;
  detail::DrawnActions target_actions_;
  std::vector<float> target_values_;
  std::vector<float> errors_;
  Matrix action_gradient_;
};

}  // namespace tandem
