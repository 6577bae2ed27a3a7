#pragma once

// Configs gain shared keys from release to release, and a program's own algorithm may already have
// an option of such a name. The algorithm then keeps it.

#include <any>
#include <set>
#include <string>

#include "io/json.hpp"
#include "tandem/config/registry.hpp"

namespace tandem::detail {

/// Visits the algorithm's default options, up to any that is refused, as one that a config has to
/// set may be. Returns whether it visited them all.
inline bool visit_defaults(const AlgorithmEntry& entry, FieldVisitor& visitor) {
  std::any options = entry.defaults;
  try {
    entry.fields(options, visitor);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

/// Collects the names of the top level's members, without looking at their values.
class KeyLister final : public FieldVisitor {
 public:
  std::set<std::string> keys;

 private:
  bool open_member(const Member& declared) override {
    keys.insert(lower_case(declared.name));
    return false;
  }
};

/// The algorithm's keys at the top level, but for those that every config of version 1 had.
inline std::set<std::string> own_keys_of(const AlgorithmEntry& entry) {
  KeyLister lister;
  visit_defaults(entry, lister);
  for (const char* shared : {"algorithm", "env", "backend", "device", "steps", "environments",
                             "threads", "samplers", "evaluation", "checkpoint", "metrics"})
    lister.keys.erase(shared);
  return lister.keys;
}

/// The command's flag, as the key of a setting. It becomes the config's `from`, but keeps this
/// spelling if the algorithm has an option of that name.
inline constexpr std::string_view from_flag = "--from";

/// A JSON reader or writer that passes over the top level's members that `withheld` names.
template <class Visitor>
class Withholding : public Visitor {
 public:
  using Visitor::Visitor;

  std::set<std::string> withheld;

 private:
  bool open_member(const FieldVisitor::Member& declared) override {
    return !withheld.contains(this->path()) && Visitor::open_member(declared);
  }
};

}  // namespace tandem::detail
