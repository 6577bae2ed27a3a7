// A four-legged robot that follows velocity commands, on ground of unknown friction, with an
// unknown load, and while it is pushed:
//
//     example_quadruped train examples/mujoco/quadruped.json

#include <mujoco/mujoco.h>

#include <array>
#include <cmath>
#include <cstring>
#include <memory>
#include <numbers>
#include <span>
#include <stdexcept>
#include <string>
#include <tandem/tandem.hpp>
#include <vector>

namespace {

constexpr std::size_t legs = 4;
constexpr std::size_t joints = 3 * legs;
constexpr double trunk_mass = 6;
constexpr double step_seconds = 0.02;
constexpr int episode_steps = 500;
/// A leg's angles when it stands: sideways, hip and knee.
constexpr std::array<double, 3> stance{0, 0.8, -1.6};

std::string robot_xml() {
  std::string bodies;
  std::string motors;
  for (const std::string place : {"0.19 0.12", "0.19 -0.12", "-0.19 0.12", "-0.19 -0.12"}) {
    bodies += "<body pos='" + place + " 0'>";
    bodies += "<joint name='side " + place + "' axis='1 0 0'/>";
    bodies += "<joint name='hip " + place + "'/><geom fromto='0 0 0 0 0 -0.2' mass='1'/>";
    bodies += "<body pos='0 0 -0.2'><joint name='knee " + place + "'/>";
    bodies += "<geom fromto='0 0 0 0 0 -0.2' size='0.013' mass='0.2'/>";
    bodies += "<geom type='sphere' pos='0 0 -0.2' mass='0.05' conaffinity='1'/></body></body>";
    for (const char* joint : {"side ", "hip ", "knee "})
      motors += "<position kp='40' forcerange='-25 25' joint='" + (joint + place) + "'/>";
  }
  return R"(<mujoco><option timestep='0.01' integrator='implicitfast'/>
    <default><joint axis='0 1 0' damping='1' armature='0.02'/>
      <geom type='capsule' size='0.022' contype='0' conaffinity='0'/></default>
    <worldbody><geom type='plane' size='0 0 1' contype='1' priority='1'/>
      <body pos='0 0 0.31'><freejoint/><geom type='box' size='0.22 0.09 0.05' mass='6'/>)" +
         bodies + "</body></worldbody><actuator>" + motors + "</actuator></mujoco>";
}

mjModel* compile_robot() {
  std::array<char, 1000> error{};
  const std::unique_ptr<mjSpec, decltype(&mj_deleteSpec)> spec(
      mj_parseXMLString(robot_xml().c_str(), nullptr, error.data(), error.size()), mj_deleteSpec);
  mjModel* model = spec ? mj_compile(spec.get(), nullptr) : nullptr;
  if (model == nullptr) throw std::runtime_error(spec ? mjs_getError(spec.get()) : error.data());
  return model;
}

struct QuadrupedOptions {
  double speed = 1;
  double push = 0.5;
  double friction = 1;
  double load = 0;

  void fields(tandem::Fields& table) {
    using tandem::Range;
    table.add("speed", speed, "The fastest command: m/s ahead, and rad/s.", Range::at_least(0));
    table.add("push", push, "The hardest push along each axis, in m/s.", Range::at_least(0));
    table.add("friction", friction, "Of the ground.", Range::above(0));
    table.add("load", load, "Kilograms on the trunk.", Range::above(-trunk_mass));
  }
};

/// An episode lasts 10 s, with a new command after 5 s and a push every 2 s. It is a success if the
/// robot stays up, and its mean errors are under 0.2 m/s and 0.2 rad/s.
class Quadruped {
 public:
  explicit Quadruped(const QuadrupedOptions& options) : options_(options) {}

  static tandem::EnvironmentSpec spec() {
    using tandem::Box;
    return {.observation = tandem::Dict({{"command", Box({3})},
                                         {"up", Box({3})},
                                         {"spin", Box({3})},
                                         {"angles", Box({joints})},
                                         {"joint_speeds", Box({joints})},
                                         {"last_action", Box({joints})},
                                         {"clock", Box({2})},
                                         // A real robot has no sensors for these.
                                         {"velocity", Box({3})},
                                         {"world", Box({2})}}),
            .action = Box({joints})};
  }
  QuadrupedOptions& options() { return options_; }

  const tandem::Sample& reset(std::uint64_t seed) {
    episode_ = {.random = tandem::Random(seed)};
    apply_options();
    for (std::size_t i = 0; i < joints; ++i)
      data_->qpos[7 + i] = stance.at(i % 3) + episode_.random.uniform(-0.1, 0.1);
    draw_command();
    mj_kinematics(model_.get(), data_.get());
    return observe();
  }

  tandem::Step<std::span<const float>> step(const tandem::Action& action) {
    for (std::size_t i = 0; i < joints; ++i)
      data_->ctrl[i] = stance.at(i % 3) + 0.25 * std::clamp(action.data()[i], -4.0F, 4.0F);
    for (int substep = 0; substep < 2; ++substep) mj_step(model_.get(), data_.get());
    mj_kinematics(model_.get(), data_.get());
    ++episode_.steps;
    const double reward = score(action);
    action.copy_to(episode_.last_action);

    if (episode_.steps == episode_steps / 2) draw_command();
    for (int axis = 0; axis < 2 && episode_.steps % 100 == 75; ++axis)
      data_->qvel[axis] += episode_.random.uniform(-options_.push, options_.push);
    return {observe(), reward, has_fallen(), episode_.steps == episode_steps};
  }

  void report_info(tandem::EpisodeInfo& info) const {
    for (const auto& [name, value] : terms_) info.sum(name, value);
    const auto steps = static_cast<double>(episode_.steps);
    const double speed_error = episode_.speed_errors / steps;
    const double turn_error = episode_.turn_errors / steps;
    info.last("speed_error", speed_error);
    info.last("turn_error", turn_error);
    info.last("success", !has_fallen() && speed_error < 0.2 && turn_error < 0.2 ? 1 : 0);
  }

  /// From above and to one side, with the command as an arrow.
  void draw_frame(tandem::Canvas& canvas) const {
    canvas.start({.width = 480, .height = 270, .step_seconds = step_seconds});
    const mjtNum* centre = data_->qpos;
    const auto place = [&](double x, double y, double z) {
      return tandem::Canvas::Point{240 + 260 * (x - centre[0]) + 100 * (y - centre[1]),
                                   190 - 260 * z - 110 * (y - centre[1])};
    };
    for (int i = 0; i < 15 * 15; ++i) {
      const auto [row, column] = std::div(i, 15);
      canvas.disc(place((std::round(4 * centre[0]) + column - 7) / 4,
                        (std::round(4 * centre[1]) + row - 7) / 4, 0),
                  2, {190, 195, 205});
    }
    const auto hip = [&](std::size_t leg) { return &data_->xpos[3 * (2 + 2 * leg)]; };
    const auto bone = [&](const mjtNum* a, const mjtNum* b, double width, tandem::Canvas::Rgb rgb) {
      canvas.line(place(a[0], a[1], a[2]), place(b[0], b[1], b[2]), width, rgb);
    };
    for (std::size_t leg = 0; leg < legs; ++leg) {
      canvas.disc(place(foot(leg)[0], foot(leg)[1], 0), 5, {215, 218, 225});
      bone(hip(leg), hip(leg) + 3, 10, {70, 80, 100});
      bone(hip(leg) + 3, foot(leg), 6, {70, 80, 100});
    }
    for (std::size_t pair = 0; pair < legs * legs; ++pair)
      bone(hip(pair / legs), hip(pair % legs), 20, {50, 115, 210});
    std::array<mjtNum, 3> wanted{episode_.command[0], episode_.command[1], 0};
    mju_rotVecQuat(wanted.data(), std::array(wanted).data(), &data_->qpos[3]);
    const auto tip = place(centre[0] + 0.4 * wanted[0], centre[1] + 0.4 * wanted[1], 0.5);
    canvas.line(place(centre[0], centre[1], 0.5), tip, 3, {225, 100, 40});
    canvas.disc(tip, 5, {225, 100, 40});
  }

  std::vector<std::byte> save_state() const {
    std::vector<mjtNum> physics(mj_stateSize(model_.get(), mjSTATE_INTEGRATION));
    mj_getState(model_.get(), data_.get(), physics.data(), mjSTATE_INTEGRATION);
    std::vector<std::byte> bytes(sizeof(episode_) + std::span(physics).size_bytes());
    std::memcpy(bytes.data(), &episode_, sizeof(episode_));
    std::ranges::copy(std::as_bytes(std::span(physics)), &bytes[sizeof(episode_)]);
    return bytes;
  }
  /// Tandem has put the episode's options back by now.
  void load_state(std::span<const std::byte> bytes) {
    std::vector<mjtNum> physics(mj_stateSize(model_.get(), mjSTATE_INTEGRATION));
    if (bytes.size() != sizeof(episode_) + std::span(physics).size_bytes())
      throw std::runtime_error("this is not the state of a Quadruped");
    std::memcpy(static_cast<void*>(&episode_), bytes.data(), sizeof(episode_));
    std::memcpy(physics.data(), &bytes[sizeof(episode_)], std::span(physics).size_bytes());
    apply_options();
    mj_setState(model_.get(), data_.get(), physics.data(), mjSTATE_INTEGRATION);
  }

 private:
  struct Episode {
    tandem::Random random{0};
    /// Ahead, to the left, and turning.
    std::array<double, 3> command{};
    std::array<float, joints> last_action{};
    double speed_errors = 0;
    double turn_errors = 0;
    std::int64_t steps = 0;
  };

  void apply_options() {
    model_->geom_friction[0] = options_.friction;
    model_->body_mass[1] = trunk_mass + options_.load;
    mj_setConst(model_.get(), data_.get());
    mj_resetData(model_.get(), data_.get());
  }

  void draw_command() {
    const auto within = [&](double limit) { return episode_.random.uniform(-limit, limit); };
    episode_.command = {within(options_.speed), within(options_.speed / 2), within(options_.speed)};
  }

  /// A vector of the world's, along the trunk's axes.
  std::array<mjtNum, 3> as_felt(const mjtNum* vector) const {
    std::array<mjtNum, 3> felt{};
    mju_mulMatTVec3(felt.data(), &data_->xmat[9], vector);
    return felt;
  }
  const mjtNum* foot(std::size_t leg) const { return &data_->geom_xpos[3 * (4 + 3 * leg)]; }
  double uprightness() const { return data_->xmat[17]; }
  bool has_fallen() const { return uprightness() < 0.5 || data_->qpos[2] < 0.15; }
  /// Of a trot with 2.5 strides a second.
  double phase() const {
    return 2 * std::numbers::pi * 2.5 * step_seconds * static_cast<double>(episode_.steps);
  }

  double score(const tandem::Action& action) {
    const auto square = [](double x) { return x * x; };
    const auto velocity = as_felt(data_->qvel);
    const auto& command = episode_.command;
    const double speed_error = std::hypot(velocity[0] - command[0], velocity[1] - command[1]);
    const double turn_error = std::abs(data_->qvel[5] - command[2]);
    episode_.speed_errors += speed_error;
    episode_.turn_errors += turn_error;
    double jerks = 0;
    double torques = 0;
    for (std::size_t i = 0; i < joints; ++i) {
      jerks += square(action.data()[i] - episode_.last_action.at(i));
      torques += square(data_->actuator_force[i]);
    }
    double missteps = 0;
    for (std::size_t leg = 0; leg < legs; ++leg) {
      const double swing = leg == 0 || leg == 3 ? std::sin(phase()) : -std::sin(phase());
      missteps += square(foot(leg)[2] - 0.022 - 0.06 * std::max(swing, 0.0));
    }
    terms_ = {{{"reward/speed", std::exp(-square(speed_error) / 0.15)},
               {"reward/turn", 0.6 * std::exp(-square(turn_error) / 0.15)},
               {"reward/gait", 0.5 * std::exp(-missteps / 0.003)},
               {"reward/posture", -5 * (1 - uprightness()) - 20 * square(data_->qpos[2] - 0.28)},
               {"reward/smoothness", -0.005 * jerks},
               {"reward/effort", -1e-4 * torques}}};
    double sum = 0;
    for (const auto& term : terms_) sum += term.second;
    return sum;
  }

  const tandem::Sample& observe() {
    return seen_.set("command", episode_.command)
        .set("up", std::span(&data_->xmat[15], 3))
        .set("spin", std::span(&data_->qvel[3], 3))
        .set("angles", std::span(&data_->qpos[7], joints))
        .set("joint_speeds", std::span(&data_->qvel[6], joints))
        .set("last_action", episode_.last_action)
        .set("clock", {std::sin(phase()), std::cos(phase())})
        .set("velocity", as_felt(data_->qvel))
        .set("world", {options_.friction, options_.load});
  }

  QuadrupedOptions options_;
  // Each copy has its own model, since its friction and mass differ.
  std::unique_ptr<mjModel, decltype(&mj_deleteModel)> model_{compile_robot(), mj_deleteModel};
  std::unique_ptr<mjData, decltype(&mj_deleteData)> data_{mj_makeData(model_.get()), mj_deleteData};
  Episode episode_;
  std::array<std::pair<const char*, double>, 6> terms_{};  // Of the latest reward.
  tandem::Sample seen_{spec().observation};
};

}  // namespace

int main(int argc, char** argv) {
  tandem::Registry registry;
  registry.add_environment("Quadruped-v0",
                           [](const QuadrupedOptions& options) { return Quadruped(options); });
  return tandem::run_command(argc, argv, registry);
}
