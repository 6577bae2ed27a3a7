#pragma once

// Configs gain shared keys from release to release, and a program's own algorithm may already have
// an option of such a name. The algorithm then keeps it.

#include <any>
#include <set>
#include <string>

#include "io/json.hpp"
#include "tandem/config/registry.hpp"

namespace tandem::detail {

/// The algorithm's keys at the top level, but for those that every config of version 1 had.
inline std::set<std::string> own_keys_of(const AlgorithmEntry& entry) {
  std::any options = entry.defaults;
  JsonWriter writer;
  entry.fields(options, writer);
  std::set<std::string> keys;
  for (const auto& item : writer.document().items()) keys.insert(lower_case(item.key()));
  for (const char* shared : {"algorithm", "env", "backend", "device", "steps", "environments",
                             "threads", "samplers", "evaluation", "checkpoint", "metrics"})
    keys.erase(shared);
  return keys;
}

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
