#include "policy/json_samples.hpp"

#include "io/loose_json.hpp"
#include "io/samples/sample_json.hpp"
#include "io/text_lines.hpp"

namespace tandem::detail {
namespace {

Json with_details(const Json& action, const ActionDetails& details) {
  const auto write = [](const Shape& shape, const float* first) {
    return write_values(Kind::real, shape, first);
  };
  Json line = Json::object({{"action", action}});
  if (!details.probabilities.empty())
    line["probabilities"] =
        write({std::ssize(details.probabilities)}, details.probabilities.data());
  if (details.value) line["value"] = write({}, &*details.value);
  return line;
}

}  // namespace

MaskedObservation read_observation(const EnvironmentSpec& spec, const Json& input) {
  if (!spec.masked) return {read_sample(spec.observation, input, "the observation")};
  require_keys(input, "a masked policy's input", {"observation", "mask"});
  return {read_sample(spec.observation, *find_member(input, "observation"), "the observation"),
          read_mask(spec.action, *find_member(input, "mask"))};
}

void answer_lines(const Policy& policy, std::streambuf& input,
                  const std::function<void(std::string_view)>& answer,
                  const AnswerOptions& options) {
  constexpr std::int64_t bytes_a_value = 64;
  const Index values = policy.spec().observation.size() + policy.spec().mask_size();
  TextLines lines(input, limits::config_bytes + bytes_a_value * values);
  Policy::State state(policy);
  state.set_sampling(options.sampling);
  ActionDetails details;
  for (std::int64_t number = 1;; ++number) {
    try {
      std::optional<std::string> line = lines.next();
      if (!line) return;
      const LooseJson source(std::move(*line), "it", LooseJson::Extent::one_line);
      if (source.blank()) continue;
      const Json parsed = source.parse(limits::json_values + 4 * values);
      if (parsed.is_null()) {
        state.reset();
        continue;
      }
      const MaskedObservation given = read_observation(policy.spec(), parsed);
      if (options.details) {
        const Action action = policy.act(state, given.observation, given.mask, details);
        answer(dump_json(with_details(write_action(action), details)));
      } else {
        answer(dump_json(write_action(policy.act(state, given.observation, given.mask))));
      }
    } catch (const InputError& error) {
      refuse("line ", number, ": ", error.what());
    }
  }
}

Json write_numbers(const Metrics& numbers) {
  Json named = Json::object();
  for (const auto& [name, value] : numbers) named[name] = value;
  return named;
}

Json write_action(const Action& action) { return write_sample(action.space(), action); }

}  // namespace tandem::detail
