#include "policy/transfer.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "policy/policy_data.hpp"
#include "policy/policy_spec_json.hpp"

namespace tandem::detail {
namespace {

/// For each row or column of a new weight: where it is in the earlier one, if anywhere.
using Origins = std::vector<std::optional<Index>>;

Origins unmoved(Index count) {
  Origins origins(count);
  for (Index i = 0; i < count; ++i) origins[i] = i;
  return origins;
}

const Field* field_named(const Space& space, const std::string& name) {
  const auto found = std::ranges::find(space.fields(), name, &Field::name);
  return found != space.fields().end() ? &*found : nullptr;
}

/// The layer in which a network's fields meet, and each field's columns of its weight.
struct FirstLayer {
  explicit FirstLayer(const PolicySpec& spec) {
    const Plan plan(spec.network_spec());
    for (const Node& node : plan.nodes) {
      const auto* linear = node.as<op::Linear>();
      const auto* recur = node.as<op::Recur>();
      if (linear == nullptr && recur == nullptr) continue;
      weight =
          plan.parameters[(linear != nullptr ? linear->parameters : recur->of_input).weight].name;
      if (weight.starts_with("embedders.")) continue;
      const Node& joined = plan.nodes[node.inputs.front()];
      Index first = 0;
      for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
        const Index width = (plan.inputs.size() > 1 ? plan.nodes[joined.inputs[i]] : joined).size();
        parts.push_back({plan.inputs[i].field.name, std::exchange(first, first + width), width});
      }
      return;
    }
    refuse("its spaces differ, and a network with a 'module' cannot be carried across that");
  }

  struct Part {
    std::string field;
    Index first;
    Index width;
  };
  std::string weight;
  std::vector<Part> parts;
};

/// Matches the fields of two policies, and copies the weights of those that they share.
class Matching {
 public:
  Matching(const PolicyData& earlier, const PolicyData& fresh)
      : earlier_(earlier), fresh_(fresh), weights_(fresh.weights) {
    match_observations();
    match_actions();
    require_same_layers();
  }

  /// Only once.
  Weights take_weights() {
    for (auto& [name, array] : weights_) {
      if (name == means_name || name == scales_name) {
        copy_statistics(name, array);
      } else if (!is_of_new_field(name)) {
        copy_weight(name, array);
      }
    }
    return std::move(weights_);
  }

  std::vector<std::string> new_sensors() const {
    std::vector<std::string> names;
    for (const Field& field : fresh_.spec.environment.observation.fields()) {
      if (!same_sensor(field.name)) names.push_back(field.name);
    }
    return names;
  }

  std::string summary() const {
    std::string said;
    for (const auto& [title, names] :
         {std::pair{"Kept", &kept_}, {"Added", &added_}, {"Removed", &removed_}}) {
      if (!names->empty()) said += text(said.empty() ? "" : " ", title, ": ", *names, ".");
    }
    return said;
  }

 private:
  static std::string label(std::string_view role, const std::string& name) {
    return text(role, name.empty() ? "" : text(" '", name, "'"));
  }

  /// The bounds of a real sensor play no part in the network.
  bool same_sensor(const std::string& name) const {
    const Space& old_space = earlier_.spec.environment.observation;
    const Space& new_space = fresh_.spec.environment.observation;
    const Field* before = field_named(old_space, name);
    const Field* now = field_named(new_space, name);
    if (before == nullptr || now == nullptr) return false;
    // Three axes of bytes are an image whether or not their channels are declared.
    const bool same_use = has_channels(old_space, *before) == has_channels(new_space, *now) ||
                          now->kind == Kind::byte;
    return before->kind == now->kind && same_use &&
           stored_field(old_space, *before).shape == stored_field(new_space, *now).shape &&
           (now->kind != Kind::integer || *before == *now);
  }

  void match_observations() {
    const FirstLayer before(earlier_.spec);
    const FirstLayer now(fresh_.spec);
    first_weight_ = now.weight;
    for (const auto& part : now.parts) {
      const auto old = std::ranges::find(before.parts, part.field, &FirstLayer::Part::field);
      const bool kept = old != before.parts.end() && same_sensor(part.field);
      for (Index i = 0; i < part.width; ++i)
        columns_.push_back(kept ? std::optional(old->first + i) : std::nullopt);
      (kept ? kept_ : added_).push_back(label("observation", part.field));
      (kept ? kept_fields_ : new_fields_).insert(part.field);
    }
    for (const auto& part : before.parts) {
      if (!kept_fields_.contains(part.field)) removed_.push_back(label("observation", part.field));
    }
    if (kept_fields_.empty()) refuse_unmatched("observation", &EnvironmentSpec::observation);
  }

  void match_actions() {
    const Space& before = earlier_.spec.environment.action;
    const Space& now = fresh_.spec.environment.action;
    rows_.resize(fresh_.heads.outputs() + fresh_.spec.extra_outputs);
    std::set<std::string> kept;
    for (const Field& field : now.fields()) {
      const Field* old = field_named(before, field.name);
      // Other bounds would give a real action's outputs another meaning.
      const bool matches = old != nullptr && old->kind == field.kind && old->shape == field.shape &&
                           (field.kind == Kind::integer || *old == field);
      (matches ? kept_ : added_).push_back(label("action", field.name));
      if (!matches) continue;
      kept.insert(field.name);
      if (*old != field) kept_.back() += " (the choices that it had)";
      for (Index i = 0; i < field.size(); ++i)
        match_element(before.find(field.name).second + i, now.find(field.name).second + i);
    }
    for (const Field& field : before.fields()) {
      if (!kept.contains(field.name)) removed_.push_back(label("action", field.name));
    }
    if (kept.empty()) refuse_unmatched("action", &EnvironmentSpec::action);
    if (has_deviation_outputs()) return;
    match_extra_outputs();
  }

  /// A Q value's quantiles go with it. What follows them keeps its place.
  void match_extra_outputs() {
    const Index count = quantiles_of(fresh_);
    if (quantiles_of(earlier_) != count)
      refuse("it has ", quantiles_of(earlier_), " quantiles, but the agent has ", count,
             "; keep 'quantiles' as it was");
    const Index first = fresh_.heads.outputs();
    const Index old_first = earlier_.heads.outputs();
    for (Index i = 0; i < first * count; ++i) {
      if (const auto old = rows_[i / count])
        rows_[first + i] = old_first + *old * count + i % count;
    }
    for (Index i = first * count; i < fresh_.spec.extra_outputs; ++i)
      rows_[first + i] = old_first * (1 + count) + i - first * count;
  }

  static Index quantiles_of(const PolicyData& policy) {
    const bool dueling = policy.spec.kind == PolicyKind::dueling_q_values;
    if (!dueling && policy.spec.kind != PolicyKind::q_values) return 0;
    return (policy.spec.extra_outputs - (dueling ? 1 : 0)) / policy.heads.outputs();
  }

  void match_element(Index before, Index now) {
    const Head& old_head = earlier_.heads[before];
    const Head& head = fresh_.heads[now];
    if (old_head.decoding != head.decoding)
      refuse("its action[", before, "] is ", name_of(old_head.decoding), ", but the agent's is ",
             name_of(head.decoding), "; is it from another algorithm, or other options?");
    const auto shift = static_cast<Index>(head.low - old_head.low);
    for (Index i = std::max<Index>(0, -shift); i < std::min(head.width, old_head.width - shift);
         ++i)
      rows_[head.first + i] = old_head.first + i + shift;
    if (has_deviation_outputs())
      rows_[fresh_.heads.outputs() + now] = earlier_.heads.outputs() + before;
  }

  bool has_deviation_outputs() const { return fresh_.spec.kind == PolicyKind::squashed_gaussian; }

  [[noreturn]] void refuse_unmatched(std::string_view role, Space EnvironmentSpec::* space) const {
    refuse("it was made for the ", role, " ", describe(earlier_.spec.environment.*space),
           ", which shares no field with the environment's ",
           describe(fresh_.spec.environment.*space),
           ". Fields are matched by name and shape, so give a new sensor or action its own name in "
           "a Dict");
  }

  /// All that is not about the spaces has to be the same.
  void require_same_layers() const {
    PolicySpec before = earlier_.spec;
    PolicySpec now = fresh_.spec;
    before.extra_outputs -= quantiles_of(earlier_) * earlier_.heads.outputs();
    now.extra_outputs -= quantiles_of(fresh_) * fresh_.heads.outputs();
    for (PolicySpec* spec : {&before, &now}) {
      if (has_deviation_outputs()) spec->extra_outputs /= spec->environment.action.size();
      spec->environment = fresh_.spec.environment;
      spec->decodings.clear();
      spec->critic_only.clear();
      std::erase_if(spec->network.embedders,
                    [&](const auto& entry) { return !kept_fields_.contains(entry.first); });
    }
    require_same_policy(now, before);
  }

  /// An embedder's weights are named "embedders.FIELD.", and then a number or "attention".
  bool is_of_new_field(const std::string& weight) const {
    const auto longest_owner = [&](const std::set<std::string>& fields) {
      std::size_t longest = 0;
      for (const std::string& field : fields) {
        const std::string prefix = text("embedders.", field, field.empty() ? "" : ".");
        if (weight.starts_with(prefix)) longest = std::max(longest, prefix.size());
      }
      return longest;
    };
    return longest_owner(new_fields_) > longest_owner(kept_fields_);
  }

  void copy_weight(const std::string& name, ArrayData& array) const {
    const ArrayData& old = earlier_.weights.at(name);
    const bool is_last = name == "output.weight" || name == "output.bias";
    if (!is_last && name != first_weight_) {
      array = old;
      return;
    }
    const Index width = std::ssize(array.values) / array.shape.front();
    const Index old_width = std::ssize(old.values) / old.shape.front();
    const Origins rows = is_last ? rows_ : unmoved(array.shape.front());
    const Origins columns = name == first_weight_ ? columns_ : unmoved(width);
    for (Index i = 0; i < std::ssize(array.values); ++i) {
      const std::optional<Index> row = rows[i / width];
      const std::optional<Index> column = columns[i % width];
      if (row) array.values[i] = column ? old.values[*row * old_width + *column] : 0;
    }
  }

  void copy_statistics(const std::string& name, ArrayData& array) const {
    auto next = array.values.begin();
    for (const Field& field : fresh_.spec.environment.observation.fields()) {
      if (field.kind != Kind::real) continue;
      if (same_sensor(field.name)) {
        const auto old =
            earlier_.standardizer.of(earlier_.spec.environment.observation, field.name);
        std::ranges::copy(name == means_name ? old.means : old.scales, next);
      }
      next += field.size();
    }
  }

  const PolicyData& earlier_;
  const PolicyData& fresh_;
  Weights weights_;
  std::string first_weight_;
  Origins columns_;  // Of that weight.
  Origins rows_;     // Of the last layer.
  std::set<std::string> kept_fields_;
  std::set<std::string> new_fields_;
  std::vector<std::string> kept_;
  std::vector<std::string> added_;
  std::vector<std::string> removed_;
};

}  // namespace

CarriedPolicy transfer(const Policy& earlier, const Policy& fresh) {
  Matching matching(data_of(earlier), data_of(fresh));
  return {fresh.with_weights(matching.take_weights()), matching.summary(), matching.new_sensors()};
}

}  // namespace tandem::detail
