#include "agent/checkpoint.hpp"

#include "policy/policy_spec_json.hpp"

namespace tandem::detail {
namespace {

/// The state of an agent, to go back to. Weights and stored frames need none, because they are
/// loaded last.
class Backup {
 public:
  explicit Backup(AgentCore& agent) : agent_(agent) {
    ArchiveWriter writer(Contents::backup);
    agent.persist(writer);
    bytes_ = encode_tensor_file(checkpoint_format, {}, writer.tensors());
  }

  void restore() const {
    TensorFile file(ByteSource(bytes_of(bytes_)), checkpoint_format);
    ArchiveReader reader(file, Contents::backup);
    agent_.persist(reader);
  }

 private:
  AgentCore& agent_;
  std::string bytes_;
};

void load(AgentCore& agent, TensorFile& file, const RunLoader& run,
          std::unique_lock<std::mutex>& lock) {
  const std::string saved = file.metadata("options");
  const OptionChanges changes(saved.empty() ? agent.earlier_options() : saved,
                              options_as_json(agent.spec().options));
  const auto naming_changes = [&](const auto& work) {
    try {
      work();
    } catch (const InputError& error) {
      refuse(error.what(), changes.describe());
    }
  };
  naming_changes(
      [&] { require_same_policy(agent.spec().policy, read_policy_spec(file.metadata("spec"))); });
  CheckpointReader reader(file);
  if (run && reader.lacks(run_group))
    refuse("it holds an agent but no run; load() it, and then train without 'resume'");

  const Backup backup(agent);
  try {
    naming_changes([&] {
      agent.persist(reader);
      reader.require_read_outside(run_group);
    });
    if (run) {
      lock.unlock();
      reader.group(run_group, [&] { run(reader, file); });
    } else {
      reader.skip(run_group);
      agent.end_locked(Streams::of_train);
    }
    reader.finish();
  } catch (...) {
    if (!lock) lock.lock();
    backup.restore();
    throw;
  }
  changes.warn_of_idle_ones(agent.log());
  if (agent.trained()) agent.learner().monitor().assume_trained();
  // Rollout workers subscribed before the weights were in place.
  if (agent.learner().publisher().has_subscribers()) agent.learner().publish(agent.steps());
}

}  // namespace

void save_checkpoint(AgentCore& agent, const std::filesystem::path& path, Contents contents,
                     Metadata metadata, const std::function<void(Archive&)>& run) {
  const auto lock = agent.lock_learner("save()");
  metadata["spec"] = write_policy_spec(agent.spec().policy).json;
  metadata[output_notes_key] = write_output_notes({agent.spec().policy.kind});
  metadata["options"] = options_as_json(agent.spec().options);
  try {
    ArchiveWriter writer(contents);
    agent.persist(writer);
    if (run) writer.group(run_group, [&] { run(writer); });
    replace_file(path, [&](const ByteSink& sink) {
      write_tensor_file(checkpoint_format, metadata, writer.tensors(), sink);
    });
    agent.own_file() = path;
  } catch (const InputError& error) {
    throw Error(text("cannot save the checkpoint ", path.string(), ": ", error.what()));
  }
}

TensorFile open_checkpoint(const std::filesystem::path& path, std::string_view failure) {
  ByteSource source(path);
  try {
    return {std::move(source), checkpoint_format};
  } catch (const InputError& error) {
    refuse(failure, path.string(), ": ", error.what());
  }
}

void load_checkpoint(AgentCore& agent, const std::filesystem::path& path, const RunLoader& run) {
  const std::string_view failure = run ? resume_failure : "cannot load the checkpoint ";
  TensorFile file = open_checkpoint(path, failure);
  auto lock = agent.lock_learner("load()");
  try {
    load(agent, file, run, lock);
    agent.own_file() = path;
  } catch (const InputError& error) {
    refuse(failure, path.string(), ": ", error.what());
  }
}

}  // namespace tandem::detail
