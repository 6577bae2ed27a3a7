#include "tandem/memory/demonstrations.hpp"

#include "c/boundary.hpp"
#include "io/spaces_json.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
struct tandem_recording {
  tandem::DemonstrationWriter writer;
};

using namespace tandem::detail;

tandem_status tandem_recording_create(const char* path, const char* spaces,
                                      tandem_recording** recording) {
  return make_handle(recording, [&] {
    const Json document =
        parse_json(required(spaces, "the text of the spaces"), "the text of the spaces");
    return tandem::DemonstrationWriter(given_path(path), read_spaces(document));
  });
}

void tandem_recording_destroy(tandem_recording* recording) { delete recording; }

tandem_status tandem_recording_add(tandem_recording* recording, const float* observation,
                                   size_t observation_size, const uint8_t* mask, size_t mask_size,
                                   const float* action, size_t action_size, double reward,
                                   int terminated, int truncated, const float* next_observation) {
  return guarded([&] {
    required(recording, "the recording")
        ->writer.add(
            {array_of(observation, observation_size, "the observation"),
             array_of(action, action_size, "the action"), reward, terminated != 0, truncated != 0,
             array_of(mask, mask_size, "the mask"),
             std::span(next_observation, next_observation != nullptr ? observation_size : 0)});
  });
}
