// MuJoCo, through its C API, as an environment of the tandem command:
//
//     example_mujoco train sac-inverted-pendulum --set env=InvertedPendulum-v5

#include <mujoco/mujoco.h>

#include <array>
#include <cmath>
#include <memory>
#include <span>
#include <stdexcept>
#include <tandem/tandem.hpp>

namespace {

/// Keep the pole within 0.2 radians of upright for 1,000 steps, each of which pays 1.
class InvertedPendulum {
 public:
  using Observation = std::array<mjtNum, 4>;

  tandem::EnvironmentSpec spec() const {
    const mjtNum* range = model_->actuator_ctrlrange;
    return {.observation = tandem::Box({4}), .action = tandem::Box({1}, range[0], range[1])};
  }

  Observation reset(std::uint64_t seed) {
    tandem::Random random(seed);
    mj_resetData(model_.get(), data_.get());
    for (int joint = 0; joint < 2; ++joint) {
      data_->qpos[joint] = random.uniform(-0.01, 0.01);
      data_->qvel[joint] = random.uniform(-0.01, 0.01);
    }
    steps_ = 0;
    return observe();
  }

  tandem::Step<Observation> step(const tandem::Action& action) {
    action.copy_to(std::span(data_->ctrl, 1));
    for (int substep = 0; substep < 2; ++substep) mj_step(model_.get(), data_.get());
    const bool fell = std::abs(data_->qpos[1]) > 0.2;
    return {.observation = observe(),
            .reward = fell ? 0.0 : 1.0,
            .terminated = fell,
            .truncated = ++steps_ == 1000};
  }

 private:
  static mjModel* load() {
    std::array<char, 1000> error{};
    mjModel* model = mj_loadXML(MODEL_PATH, nullptr, error.data(), error.size());
    if (model == nullptr) throw std::runtime_error(error.data());
    return model;
  }

  Observation observe() const {
    return {data_->qpos[0], data_->qpos[1], data_->qvel[0], data_->qvel[1]};
  }

  std::unique_ptr<mjModel, decltype(&mj_deleteModel)> model_{load(), mj_deleteModel};
  std::unique_ptr<mjData, decltype(&mj_deleteData)> data_{mj_makeData(model_.get()), mj_deleteData};
  int steps_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  tandem::Registry registry;
  registry.add_environment("InvertedPendulum-v5", [] { return InvertedPendulum(); });
  return tandem::run_command(argc, argv, registry);
}
