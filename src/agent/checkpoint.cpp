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

/// What starts the names of that learner's tensors and metadata.
std::string group_of(const Learners& learners, Index index) {
  return index == 0 ? "" : text(learners_key, "/", learners[index].name, "/");
}

void persist_learner(Archive& archive, const Learners& learners, Index index) {
  AgentCore& agent = *learners[index].core;
  if (index == 0) return agent.persist(archive);
  archive.add(text(learners_key, "/", learners[index].name), agent);
}

/// Empty for a lone agent.
std::string listed_names(const Learners& learners) {
  std::vector<std::string> names;
  for (const auto& learner : learners) names.push_back(learner.name);
  return learners.size() > 1 ? text(names) : "";
}

std::vector<std::unique_lock<std::mutex>> lock_all(const Learners& learners, const char* caller) {
  std::vector<std::unique_lock<std::mutex>> locks;
  for (const auto& learner : learners) locks.push_back(learner.core->lock_learner(caller));
  return locks;
}

/// Runs `work` for each learner, and adds to any refusal the options that have changed.
template <class Work>
void naming_changes(const std::vector<OptionChanges>& changes, const Work& work) {
  for (Index i = 0; i < std::ssize(changes); ++i) {
    try {
      work(i);
    } catch (const InputError& error) {
      refuse(error.what(), changes[i].describe());
    }
  }
}

void load(const Learners& learners, TensorFile& file, const RunLoader& run,
          std::vector<std::unique_lock<std::mutex>>& locks) {
  if (const std::string saved = file.metadata(learners_key); saved != listed_names(learners))
    refuse("it holds ", saved.empty() ? "one agent" : "the agents " + saved, ", and not ",
           learners.size() == 1 ? "one agent" : "the agents " + listed_names(learners));
  std::vector<OptionChanges> changes;
  for (Index i = 0; i < learners.size(); ++i) {
    AgentCore& agent = *learners[i].core;
    const std::string saved = file.metadata(group_of(learners, i) + "options");
    changes.emplace_back(saved.empty() ? agent.earlier_options() : saved,
                         options_as_json(agent.spec().options));
  }
  naming_changes(changes, [&](Index i) {
    require_same_policy(learners[i].core->spec().policy,
                        read_policy_spec(file.metadata(group_of(learners, i) + "spec")));
  });
  CheckpointReader reader(file);
  if (run && reader.lacks(run_group))
    refuse("it holds an agent but no run; load() it, and then train without 'resume'");

  std::vector<Backup> backups;
  for (const auto& learner : learners) backups.emplace_back(*learner.core);
  try {
    naming_changes(changes, [&](Index i) {
      persist_learner(reader, learners, i);
      if (i + 1 == learners.size()) reader.require_read_outside(run_group);
    });
    if (run) {
      locks.clear();
      reader.group(run_group, [&] { run(reader, file); });
    } else {
      reader.skip(run_group);
      learners.first().end_locked(Streams::of_train);
    }
    reader.finish();
  } catch (...) {
    if (locks.empty()) locks = lock_all(learners, "load()");
    for (const Backup& backup : backups) backup.restore();
    throw;
  }
  changes.front().warn_of_idle_ones(learners.first().log());
  for (const auto& [name, agent] : learners) {
    if (agent->trained()) agent->learner().monitor().assume_trained();
    // Rollout workers subscribed before the weights were in place.
    if (agent->learner().publisher().has_subscribers()) agent->learner().publish(agent->steps());
  }
}

}  // namespace

void save_checkpoint(const Learners& learners, const std::filesystem::path& path, Contents contents,
                     Metadata metadata, const std::function<void(Archive&)>& run) {
  const auto locks = lock_all(learners, "save()");
  if (learners.size() > 1) metadata[learners_key] = listed_names(learners);
  for (Index i = 0; i < learners.size(); ++i) {
    const SamplerSpec& spec = learners[i].core->spec();
    const std::string group = group_of(learners, i);
    metadata[group + "spec"] = write_policy_spec(spec.policy).json;
    metadata[group + output_notes_key] = write_output_notes({spec.policy.kind, spec.policy.cloned});
    metadata[group + "options"] = options_as_json(spec.options);
  }
  try {
    ArchiveWriter writer(contents);
    for (Index i = 0; i < learners.size(); ++i) persist_learner(writer, learners, i);
    if (run) writer.group(run_group, [&] { run(writer); });
    replace_file(path, [&](const ByteSink& sink) {
      write_tensor_file(checkpoint_format, metadata, writer.tensors(), sink);
    });
    learners.first().own_file() = path;
  } catch (const InputError& error) {
    throw Error(text("cannot save the checkpoint ", path, ": ", error.what()));
  }
}

void persist_policies(Archive& archive, std::string_view name, const Learners& learners,
                      std::vector<Policy>& policies) {
  if (archive.loading()) policies.clear();
  for (Index i = 0; i < learners.size(); ++i) {
    const std::string group = text(name, learners.size() > 1 ? "/" + learners[i].name : "");
    ActingNetwork scratch = make_acting_network(learners[i].core->spec());
    if (archive.loading()) {
      archive.add(group, scratch);
      policies.push_back(scratch.policy());
      continue;
    }
    scratch.become(policies[i]);
    // The parameters are handles, so their numbers outlive the network.
    archive.timed(Archive::Timing::postponed, [&] { archive.add(group, scratch); });
  }
}

TensorFile open_checkpoint(const std::filesystem::path& path, std::string_view failure) {
  ByteSource source(path);
  try {
    return {std::move(source), checkpoint_format};
  } catch (const InputError& error) {
    refuse(failure, path, ": ", error.what());
  }
}

void load_checkpoint(const Learners& learners, const std::filesystem::path& path,
                     const RunLoader& run) {
  const std::string_view failure = run ? resume_failure : "cannot load the checkpoint ";
  TensorFile file = open_checkpoint(path, failure);
  auto locks = lock_all(learners, "load()");
  try {
    load(learners, file, run, locks);
    learners.first().own_file() = path;
  } catch (const InputError& error) {
    refuse(failure, path, ": ", error.what());
  }
}

}  // namespace tandem::detail
