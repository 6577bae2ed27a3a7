#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "agent/agent_core.hpp"

namespace tandem::detail {

/// The agents that one run trains. Only a game has several. Each of them counts the steps of all,
/// so that its schedules follow the run.
class Learners {
 public:
  struct Named {
    std::string name;
    AgentCore* core;
  };

  Learners(AgentCore& only) : all_{{"", &only}} {}
  explicit Learners(std::map<std::string, Agent>& agents) {
    if (agents.empty()) refuse("train needs at least one agent");
    for (auto& [name, agent] : agents) all_.push_back({name, &core_of(agent)});
  }

  auto begin() const { return all_.begin(); }
  auto end() const { return all_.end(); }
  Index size() const { return std::ssize(all_); }
  const Named& operator[](Index index) const { return all_[index]; }
  /// The run takes its seed and its log from this one.
  AgentCore& first() const { return *all_.front().core; }

  std::int64_t steps() const { return first().steps(); }
  // These two take no lock, so they are for the thread that trains.
  std::int64_t updates() const {
    std::int64_t sum = 0;
    for (const Named& one : all_) sum += one.core->driver().updates();
    return sum;
  }
  bool due() const {
    return std::ranges::any_of(all_, [](const Named& one) { return one.core->driver().due(); });
  }

  std::vector<Policy> policies() const {
    std::vector<Policy> made;
    made.reserve(all_.size());
    for (const Named& one : all_) made.push_back(one.core->policy());
    return made;
  }
  /// Of several agents, "train/loss" becomes "train/NAME/loss".
  Metrics metrics() const {
    if (size() == 1) return first().metrics();
    Metrics made;
    for (const Named& one : all_) {
      for (const auto& [name, value] : one.core->metrics())
        made.set(std::string(name).insert(name.find('/') + 1, one.name + "/"), value);
    }
    return made;
  }
  /// What starts the names of that agent's files.
  std::string file_prefix(Index index) const { return size() == 1 ? "" : all_[index].name + "."; }

 private:
  std::vector<Named> all_;
};

}  // namespace tandem::detail
