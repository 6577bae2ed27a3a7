/** \file
 * Tandem for C, and for any language that can call it. Link tandem::c, or `pkg-config tandem`.
 *
 * A function that can fail returns a status; no exception leaves the library. After a failure its
 * handles are still good, and `tandem_last_error` names the cause. Strings are UTF-8. An array
 * comes with its length, and holds a space's flat form. A mask has a byte for each choice, 1 where
 * it is legal; without masks, pass NULL and 0.
 *
 * Threads may share an agent or a policy, but not a state, and not while it is being destroyed. */

#ifndef TANDEM_C_H
#define TANDEM_C_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using, readability-identifier-naming, performance-enum-size) */

/** Later releases may add kinds of failure, so treat anything but TANDEM_OK as one. */
typedef int32_t tandem_status;
enum {
  TANDEM_OK = 0,
  /** Anything that is not listed below, such as a file that cannot be written. */
  TANDEM_FAILED = 1,
  /** A bad config, value, length, file or call order. The call has changed nothing. */
  TANDEM_BAD_INPUT = 2,
  /** A gradient or a network's output is not finite. The weights are intact. */
  TANDEM_DIVERGED = 3,
  TANDEM_OUT_OF_MEMORY = 4
};

/** The flags of `tandem_agent_save`. */
enum { TANDEM_SAVE_WITHOUT_REPLAY = 1 };

typedef int32_t tandem_log_level;
enum { TANDEM_LOG_INFO = 0, TANDEM_LOG_WARNING = 1, TANDEM_LOG_ERROR = 2 };
typedef void (*tandem_log_sink)(void* user, tandem_log_level level, const char* message);

typedef struct tandem_agent tandem_agent;
typedef struct tandem_policy tandem_policy;
typedef struct tandem_recording tandem_recording;
/** What one entity of a policy remembers between steps. */
typedef struct tandem_state tandem_state;

/* NOLINTEND(modernize-use-using, readability-identifier-naming, performance-enum-size) */

const char* tandem_version(void);
/** The latest failure on this thread. The text lives until its next one. */
const char* tandem_last_error(void);

/** `config` is JSON as for the tandem command. `spaces` is JSON such as
 *
 *     {"observation": {"type": "box", "shape": [3]}, "action": {"type": "discrete", "count": 2}}
 *
 * or NULL for those of the config's "env". Every function that makes a handle stores NULL if it
 * fails, and every one that destroys a handle takes NULL. */
tandem_status tandem_agent_create(const char* config, const char* spaces, tandem_agent** agent);
void tandem_agent_destroy(tandem_agent* agent);

/** Here and below, a result that you do not want may be NULL. */
tandem_status tandem_agent_sizes(const tandem_agent* agent, size_t* observation, size_t* action,
                                 size_t* mask);
tandem_status tandem_agent_counts(const tandem_agent* agent, int64_t* steps, int64_t* updates);

/** A diagnostic of the latest round, such as "train/loss"; NaN until there is one of that name. */
tandem_status tandem_agent_metric(const tandem_agent* agent, const char* name, double* value);

/** `sink` may be called on the background learner's thread, and must not call this agent. */
tandem_status tandem_agent_set_log(tandem_agent* agent, tandem_log_sink sink, void* user);

/** Chooses an exploring action for a stream: an entity or an environment, numbered from 0 up. */
tandem_status tandem_agent_act(tandem_agent* agent, int64_t stream, const float* observation,
                               size_t observation_size, const uint8_t* mask, size_t mask_size,
                               float* action, size_t action_size);
/** Answers that action. */
tandem_status tandem_agent_observe(tandem_agent* agent, int64_t stream, double reward,
                                   const float* next_observation, size_t observation_size,
                                   const uint8_t* next_mask, size_t mask_size, int terminated,
                                   int truncated);

/** The same for `count` different streams. Each array has their rows one after another, and its
 * size is that of the whole. `terminated` and `truncated` hold 0 or 1, and may be NULL for none. */
tandem_status tandem_agent_act_batch(tandem_agent* agent, const int64_t* streams, size_t count,
                                     const float* observations, size_t observations_size,
                                     const uint8_t* masks, size_t masks_size, float* actions,
                                     size_t actions_size);
tandem_status tandem_agent_observe_batch(tandem_agent* agent, const int64_t* streams, size_t count,
                                         const float* rewards, const float* next_observations,
                                         size_t observations_size, const uint8_t* next_masks,
                                         size_t masks_size, const uint8_t* terminated,
                                         const uint8_t* truncated);

/** For `count` different players of a game, whose rewards may come long after their actions. It
 * answers each one's previous action, if there is one, with its observation and the rewards added
 * since. Then it acts, as `tandem_agent_act_batch` does. */
tandem_status tandem_agent_take_turns(tandem_agent* agent, const int64_t* players, size_t count,
                                      const float* observations, size_t observations_size,
                                      const uint8_t* masks, size_t masks_size, float* actions,
                                      size_t actions_size);
/** Adds to the reward of each player's open action. A player without one is refused. */
tandem_status tandem_agent_add_reward(tandem_agent* agent, const int64_t* players, size_t count,
                                      double reward);
/** The game is over: each player's open action gets its rewards, and is its episode's last. It
 * passes over a player who has not moved. For a game that is cut short, observe a truncation. */
tandem_status tandem_agent_finish(tandem_agent* agent, const int64_t* players, size_t count);
tandem_status tandem_agent_has_open_action(const tandem_agent* agent, int64_t stream, int* has);

/** An agent that learns the policy of `student` from demonstrated actions. `options` is JSON as a
 * config's "imitation", or NULL. With "data", each update is one minibatch, and does none once it
 * has finished. The student then goes on by `tandem_agent_start_from` the imitator's policy. */
tandem_status tandem_imitator_create(const tandem_agent* student, const char* options,
                                     tandem_agent** imitator);
/** For an imitator: `shown` is the action to learn in that state. `action` gets its own choice, and
 * may be NULL. Call `tandem_agent_finish` when the episode ends. */
tandem_status tandem_agent_demonstrate(tandem_agent* imitator, int64_t stream,
                                       const float* observation, size_t observation_size,
                                       const uint8_t* mask, size_t mask_size, const float* shown,
                                       float* action, size_t action_size);

/** Abandons a stream's episode: its finished steps are kept, and an unanswered action is dropped.
 */
tandem_status tandem_agent_end(tandem_agent* agent, int64_t stream);

tandem_status tandem_agent_end_all(tandem_agent* agent);

/** Abandons a broken episode and forgets its steps, in place of the observe that would end it.
 * Updates that have already used them, and what they added to the normalisers, stay. `was_open`
 * gets 0 if the stream was in no episode, and nothing is then done. */
tandem_status tandem_agent_discard(tandem_agent* agent, int64_t stream, int* was_open);

/** Writes a checkpoint of the whole agent. `flags` is 0 or TANDEM_SAVE_WITHOUT_REPLAY. These three
 * are refused while the agent learns in the background. */
tandem_status tandem_agent_save(const tandem_agent* agent, const char* path, uint32_t flags);
/** Open episodes go on. If your simulator starts afresh, call `tandem_agent_end_all` next. */
tandem_status tandem_agent_load(tandem_agent* agent, const char* path);
/** Before the first action: takes the weights of a policy with the same spaces and layers. */
tandem_status tandem_agent_start_from(tandem_agent* agent, const tandem_policy* policy);

/** Does the learning that is due. */
tandem_status tandem_agent_update(tandem_agent* agent, int64_t* minibatches_done);
/** The same within a budget, which the next call goes on from. INT64_MAX and INFINITY set no limit.
 */
tandem_status tandem_agent_update_within(tandem_agent* agent, int64_t minibatches, double seconds,
                                         int64_t* minibatches_done);

/** Between these two calls the agent learns on a thread of its own. */
tandem_status tandem_agent_start_background(tandem_agent* agent);
tandem_status tandem_agent_stop_background(tandem_agent* agent);

/** A copy of the agent's policy. */
tandem_status tandem_agent_policy(const tandem_agent* agent, tandem_policy** policy);
tandem_status tandem_policy_load(const char* path, tandem_policy** policy);
tandem_status tandem_policy_from_bytes(const void* file, size_t size, tandem_policy** policy);
tandem_status tandem_policy_save(const tandem_policy* policy, const char* path);
void tandem_policy_destroy(tandem_policy* policy);
tandem_status tandem_policy_sizes(const tandem_policy* policy, size_t* observation, size_t* action,
                                  size_t* mask);

tandem_status tandem_state_create(const tandem_policy* policy, tandem_state** state);
/** Starts a new episode. */
tandem_status tandem_state_reset(tandem_state* state);
void tandem_state_destroy(tandem_state* state);

/** Takes no lock, and allocates only if it fails. A state that last served another policy starts a
 * new episode, and may have to grow. */
tandem_status tandem_policy_act(const tandem_policy* policy, tandem_state* state,
                                const float* observation, size_t observation_size,
                                const uint8_t* mask, size_t mask_size, float* action,
                                size_t action_size);

/** Makes this state's later actions samples. A temperature of 0 gives the deterministic action, as
 * a new state does, and 1 samples as in training. Acting then fails if the policy cannot sample. */
tandem_status tandem_state_set_sampling(tandem_state* state, double temperature, uint64_t seed);
/** `probabilities` gets their count: one for each choice of each discrete element of the action,
 * and two for a bool. The other two get 0 or 1. */
tandem_status tandem_policy_abilities(const tandem_policy* policy, size_t* probabilities,
                                      int* can_sample, int* has_value);
/** `tandem_policy_act`, which also writes the probabilities: those of the temperature, or of 1 when
 * that is 0. For none, pass NULL and 0. `value` gets NaN from a policy that has none. */
tandem_status tandem_policy_act_in_detail(const tandem_policy* policy, tandem_state* state,
                                          const float* observation, size_t observation_size,
                                          const uint8_t* mask, size_t mask_size, float* action,
                                          size_t action_size, float* probabilities,
                                          size_t probabilities_size, float* value);

/** Starts a new file of demonstrations. `spaces` is as for `tandem_agent_create`. One thread at a
 * time may use a recording. */
tandem_status tandem_recording_create(const char* path, const char* spaces,
                                      tandem_recording** recording);
/** The step is in the file when this returns. `next_observation` is read only after a truncation,
 * and may be NULL. */
tandem_status tandem_recording_add(tandem_recording* recording, const float* observation,
                                   size_t observation_size, const uint8_t* mask, size_t mask_size,
                                   const float* action, size_t action_size, double reward,
                                   int terminated, int truncated, const float* next_observation);
void tandem_recording_destroy(tandem_recording* recording);

#ifdef __cplusplus
}
#endif

#endif
