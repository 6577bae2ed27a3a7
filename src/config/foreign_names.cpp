#include "config/foreign_names.hpp"

#include <algorithm>

#include "tandem/core/detail/text.hpp"

namespace tandem::detail {
namespace {

struct ForeignName {
  /// With spaces between them.
  std::string_view theirs;
  std::string_view ours;
  /// How the meaning differs.
  std::string_view note{};
};

constexpr std::string_view in_steps = "It counts environment steps, over all environments together";
constexpr std::string_view not_for_each =
    "It counts the steps of all environments together, not of each, so multiply by 'environments'";

/// A name may have several rows. The first whose option the algorithm has is the answer.
constexpr ForeignName foreign_names[] = {
    {"env_id env_name", "env"},
    {"env_config env_kwargs", "env", "Put them in env.kwargs"},
    {"algo", "algorithm"},
    {"cuda", "device", "It is cpu, cuda or cuda:N"},
    {"total_timesteps n_timesteps timesteps_total", "steps"},
    {"max_iterations", "steps", in_steps},
    {"n_envs num_envs", "environments"},
    {"num_envs_per_env_runner num_envs_per_worker", "environments",
     "It counts the copies of all threads together"},
    {"num_env_runners num_rollout_workers num_workers", "threads",
     "It includes the learner's thread"},
    {"eval_freq evaluation_interval", "evaluation.every", in_steps},
    {"n_eval_episodes eval_episodes evaluation_duration", "evaluation.episodes"},
    {"save_freq save_interval checkpoint_freq", "checkpoint.every", in_steps},
    {"log_interval", "metrics.every", in_steps},
    {"lr policy_lr actor_lr", "learning_rate"},
    {"anneal_lr lr_schedule", "learning_rate",
     R"(Give it a schedule, such as {"type": "linear", "from": 3e-4, "to": 0, "share": 1})"},
    {"q_lr critic_lr", "critic_learning_rate"},
    {"max_grad_norm grad_clip", "max_gradient_norm"},
    {"optimizer_class optimizer_kwargs", "optimizer"},
    {"policy_kwargs", "network"},
    {"net_arch fcnet_hiddens actor_hidden_dims hidden_dims", "network.hidden"},
    {"critic_hidden_dims", "critic_network", R"(Write {"hidden": [...]})"},
    {"activation_fn fcnet_activation", "network.activation"},
    {"ortho_init", "network.initializer", "It takes a name, such as orthogonal"},
    {"n_stack frame_stack", "history_len"},
    {"norm_obs empirical_normalization actor_obs_normalization observation_filter",
     "normalize_observations"},
    {"norm_reward", "normalize_rewards"},
    {"n_steps num_steps num_steps_per_env rollout_fragment_length", "rollout_steps", not_for_each},
    {"n_steps num_steps rollout_fragment_length", "unroll_steps"},
    {"train_batch_size train_batch_size_per_learner", "rollout_steps"},
    {"train_batch_size train_batch_size_per_learner minibatch_size sgd_minibatch_size",
     "batch_size"},
    {"num_minibatches num_mini_batches", "batch_size",
     "It is the size of one minibatch, so divide the steps of a rollout by their number"},
    {"n_epochs update_epochs num_epochs num_sgd_iter num_learning_epochs", "epochs"},
    {"gae_lambda lambda_ lam", "lambda"},
    {"clip_coef clip_param", "clip_range"},
    {"clip_range_vf", "value_clip_range"},
    {"clip_vloss use_clipped_value_loss", "value_clip_range",
     "It is how far a value may move, and null turns it off"},
    {"vf_clip_param", "value_clip_range", "It limits how far a value may move, not the loss"},
    {"desired_kl kl_target", "target_kl",
     "It ends a rollout's epochs early, and adapts neither the learning rate nor a penalty"},
    {"ent_coef entropy_coef entropy_coeff", "entropy_coefficient"},
    {"vf_coef vf_loss_coeff value_loss_coef", "value_coefficient"},
    {"normalize_advantage norm_adv", "normalize_advantages"},
    {"vf_share_layers", "shared_trunk"},
    {"init_noise_std", "distribution.initial_deviation", "Also set distribution.type to gaussian"},
    {"log_std_init", "distribution.initial_deviation",
     "It is the deviation, not its logarithm. Also set distribution.type to gaussian"},
    {"max_seq_len", "sequence_steps"},
    {"vtrace_clip_rho_threshold", "rho_bar"},
    {"buffer_size", "replay.capacity"},
    {"replay_buffer_config replay_buffer_kwargs", "replay"},
    {"prioritized_replay", "replay.prioritized", "{} turns it on"},
    {"learning_starts num_steps_sampled_before_learning_starts", "warmup_steps"},
    {"n_steps", "n_step"},
    {"train_freq train_frequency", "update_every", not_for_each},
    {"gradient_steps", "updates_per_round"},
    {"target_update_interval target_network_frequency target_network_update_freq", "target_every",
     "It counts updates, whereas other libraries' DQN counts environment steps"},
    {"exploration_initial_eps exploration_final_eps exploration_fraction start_e end_e", "epsilon",
     R"(It is one schedule, such as {"type": "linear", "from": 1, "to": 0.05, "share": 0.1})"},
    {"action_noise", "noise"},
    {"exploration_noise", "noise.sigma"},
    {"policy_frequency", "policy_delay"},
    {"target_policy_noise policy_noise", "target_noise"},
    {"noise_clip", "target_noise_clip"},
    {"twin_q", "n_critics", "It is a number"},
    {"ent_coef initial_alpha", "alpha",
     "It is the temperature at the start, and learn_alpha says whether it is tuned"},
    {"autotune", "learn_alpha"},
    {"noise_stdev", "sigma"},
    {"episodes_per_batch", "population"},
};

}  // namespace

std::string advise_foreign_name(std::string_view key, std::string_view algorithm,
                                const std::vector<std::string>& options) {
  if (key.find(' ') != std::string_view::npos) return {};
  std::string word = text(" ", key, " ");
  std::ranges::replace(word, '-', '_');  // As in CleanRL's flags.
  bool known = false;
  for (const auto& [theirs, ours, note] : foreign_names) {
    if (text(" ", theirs, " ").find(word) == std::string::npos) continue;
    known = true;
    if (std::ranges::find(options, ours) != options.end())
      return text("Tandem's name for it is '", ours, "'", note.empty() ? "" : ". ", note);
  }
  return known
             ? text("It is another library's name for an option that ", algorithm, " does not have")
             : "";
}

}  // namespace tandem::detail
