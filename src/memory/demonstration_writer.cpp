#include <cmath>

#include "core/legal_action.hpp"
#include "io/files.hpp"
#include "io/samples/sample_json.hpp"
#include "tandem/memory/demonstrations.hpp"
#include "tandem/nn/detail/row_layout.hpp"

namespace tandem {

using detail::Json;

struct DemonstrationWriter::State {
  detail::RowLayout layout;
  detail::GrowingFile file;
  std::vector<float> frame = std::vector<float>(layout.frame_width());
  std::vector<float> all_legal = std::vector<float>(layout.spec().mask_size(), 1);

  /// Leaves the checked observation and its mask in `frame`.
  Json observation(const Values& values, const Values& mask) {
    layout.pack(values, mask.size() > 0 ? mask : Values(all_legal), detail::RowLayout::State::live,
                frame);
    const Space& space = layout.spec().observation;
    return detail::write_sample(space, Sample(space, values));
  }
};

DemonstrationWriter::DemonstrationWriter(const std::filesystem::path& path,
                                         const EnvironmentSpec& spec) {
  detail::RowLayout layout(detail::checked(spec));
  std::error_code ignored;  // Creating the file names the cause.
  std::filesystem::create_directories(path.parent_path(), ignored);
  if (!detail::create_file(path, ""))
    detail::refuse(path,
                   " exists already; record into a new file, and give their folder as the data");
  state_ = std::make_unique<State>(State{std::move(layout), detail::GrowingFile(path, 0)});
}

DemonstrationWriter::DemonstrationWriter(DemonstrationWriter&&) noexcept = default;
DemonstrationWriter& DemonstrationWriter::operator=(DemonstrationWriter&&) noexcept = default;
DemonstrationWriter::~DemonstrationWriter() = default;

void DemonstrationWriter::add(const DemonstrationStep& step) {
  if (!state_) detail::refuse("this writer has been moved from");
  const Space& actions = state_->layout.spec().action;
  Json line = Json::object({{"observation", state_->observation(step.observation, step.mask)}});
  const detail::Mask mask = state_->layout.mask(state_->frame);
  const Action action(actions, step.action);
  detail::require_legal_action(actions, action, mask);
  line["action"] = detail::write_sample(actions, action);
  if (!mask.empty()) line["mask"] = std::vector<int>(mask.begin(), mask.end());

  const auto reward = static_cast<float>(step.reward);
  if (!std::isfinite(reward))
    detail::refuse("the reward is ", step.reward, ", but must be finite as a float");
  line["reward"] = detail::write_values(Kind::real, {}, &reward);
  if (step.terminated) line["terminated"] = true;
  if (step.truncated) line["truncated"] = true;
  // Nothing follows a termination, and its observation need not be finite.
  if (const Values& next = step.next_observation;
      step.truncated && !step.terminated && next.size() > 0)
    line["next_observation"] = state_->observation(next, {});
  state_->file.append(detail::dump_json(line) + "\n");
}

}  // namespace tandem
