#include <set>

#include "support/checkpoints.hpp"

namespace tandem::test {
namespace {

namespace fs = std::filesystem;

const fs::path tests_folder = fs::path(TANDEM_ROOT) / "tests";
constexpr std::array first_algorithms{"dqn", "ddpg", "td3", "sac", "es", "ppo", "impala"};

/// The names of the tensors of `old` whose numbers no tensor of `migrated` has.
std::string lost_tensors(const Tensors& old, const Tensors& migrated) {
  std::multiset<std::vector<std::byte>> kept;
  for (const auto& entry : migrated) kept.insert(entry.second);
  std::string lost;
  for (const auto& [name, bytes] : old) {
    // Version 1 stored zeros in place of these.
    if (name == "run/selection/best/log_deviations") continue;
    lost += kept.extract(bytes).empty() ? name + " " : "";
  }
  return lost;
}

/// Resumes a stored run with no step, so that `path` gets the same state in today's format.
TrainResult save_again(const fs::path& run, const fs::path& path) {
  return train_saving(Config::load((run / "config.json").string()), path,
                      [&](TrainOptions& options) {
                        options.resume = run / "checkpoint.safetensors";
                        options.stop_after = 0;
                      });
}

std::int64_t updates_at_the_end(const fs::path& run, const fs::path& path) {
  return train_saving(Config::load((run / "config.json").string()), path,
                      [&](TrainOptions& options) { options.resume = path; })
      .updates;
}

}  // namespace

TEST_CASE("Each algorithm's run of version 1 opens whole, and goes on", "[io]") {
  for (const char* name : first_algorithms) {
    INFO(name);
    const fs::path run = tests_folder / "compatibility/v1/runs" / name;
    const ScratchFolder folder;
    const TrainResult paused = save_again(run, folder / "again");
    CHECK(lost_tensors(tensors_of(run / "checkpoint.safetensors"), tensors_of(folder / "again"))
              .empty());
    CHECK(paused.policy.weights() == Policy::load(run / "policy.safetensors").weights());
    CHECK(updates_at_the_end(run, folder / "again") > paused.updates);
  }
}

TEST_CASE("A threaded run of version 1 keeps its workers' episodes", "[io]") {
  for (const char* name : {"ppo-threads", "impala-samplers"}) {
    INFO(name);
    const fs::path run = tests_folder / "data/version-1" / name;
    const ScratchFolder folder;
    const TrainResult paused = save_again(run, folder / "again");
    const Tensors old = tensors_of(run / "checkpoint.safetensors");
    const Tensors again = tensors_of(folder / "again");
    CHECK(again.at("run/workers/state") == old.at("run/fleet/feed/state"));
    CHECK(again.at("run/workers/episodes/random/state") ==
          old.at("run/fleet/feed/collector/random/state"));
    CHECK(updates_at_the_end(run, folder / "again") > paused.updates);
  }
}

TEST_CASE("A round that version 1 left half done ends where version 1 ended it", "[io]") {
  for (const char* name : {"ppo-mid-epoch", "es-mid-generation", "dqn-mid-round"}) {
    INFO(name);
    const fs::path run = tests_folder / "data/version-1" / name;
    Agent agent = Config::load((run / "config.json").string()).make_agent();
    agent.load(run / "checkpoint.safetensors");
    CHECK(lost_tensors(tensors_of(run / "checkpoint.safetensors"), tensors_of(agent)).empty());
    const std::vector<float> expected = flat(Policy::load(run / "policy.safetensors").weights());
    CHECK(distance(flat(agent.policy().weights()), expected) > 1e-3);
    agent.update();
    // Another processor rounds differently.
    CHECK(distance(flat(agent.policy().weights()), expected) < 1e-5);
  }
}

TEST_CASE("A checkpoint's tensors have the names that its version promises", "[io]") {
  std::set<std::string> names;
  const auto add = [&](const Tensors& tensors) {
    // A network's own names are PyTorch's, and depend on its layers.
    for (const auto& [name, bytes] : tensors) {
      const bool of_network = name.ends_with(".weight") || name.ends_with(".bias");
      names.insert(of_network ? name.substr(0, name.rfind('/')) + "/*" : name);
    }
  };
  for (const char* name : first_algorithms) {
    const ScratchFolder folder;
    save_again(tests_folder / "compatibility/v1/runs" / name, folder / "again");
    add(tensors_of(folder / "again"));
  }
  for (const auto& entry : fs::directory_iterator(tests_folder / "data/version-1")) {
    const ScratchFolder folder;
    if (fs::exists(entry.path() / "policy.safetensors")) {
      Agent agent = Config::load((entry.path() / "config.json").string()).make_agent();
      agent.load(entry.path() / "checkpoint.safetensors");
      agent.save(folder / "again");
    } else {
      save_again(entry.path(), folder / "again");
    }
    add(tensors_of(folder / "again"));
  }

  std::string listed = detail::text("version ", detail::checkpoint_format.version, "\n");
  for (const std::string& name : names) listed += name + "\n";
  INFO("A changed name needs a migration; see checkpoint_migrations.hpp. The names now are:\n"
       << listed);
  CHECK((listed == contents(tests_folder / "io/checkpoint_names.txt")));
}

}  // namespace tandem::test
