#include "config/setting.hpp"

#include <cmath>

#include "io/loose_json.hpp"

namespace tandem::detail {
namespace {

Json read_value(std::string_view written, const std::string& what) {
  const bool structured =
      written.starts_with('{') || written.starts_with('[') || written.starts_with('"');
  if (structured || same_name(written, "null"))
    return LooseJson(std::string(written), what, LooseJson::Extent::one_line).parse();
  // A word that spells a number or a bool is one. C's own spellings, such as nan(1), stay words.
  if (auto number = verbatim_number(written)) return std::move(*number);
  const Json value = unquoted(written);
  return value.is_number_float() && !std::isfinite(value.get<double>()) ? Json(written) : value;
}

/// The key at `index`. If `object` has a member that joins it to the next ones with dots, as a
/// curriculum may, that is the key, and `index` moves to its last part.
std::string take_key(const Json& object, const std::vector<std::string>& keys, std::size_t& index) {
  std::string joined = keys[index];
  for (std::size_t last = index + 1; !object.contains(keys[index]) && last < keys.size(); ++last) {
    joined += "." + keys[last];
    if (!object.contains(joined)) continue;
    index = last;
    return joined;
  }
  return keys[index];
}

}  // namespace

Setting::Setting(std::string_view written) {
  if (std::ssize(written) > limits::config_bytes)
    refuse("a setting is over the limit of ", limits::config_bytes, " bytes");
  const std::string setting = decode_text(written);
  const std::size_t equals = setting.find('=');
  if (equals == std::string::npos)
    refuse("the setting '", setting, "' needs the form KEY=VALUE, such as gamma=0.9");
  for (std::size_t begin = 0; begin <= equals;) {
    const std::size_t end = std::min(setting.find('.', begin), equals);
    if (keys_.emplace_back(trimmed(setting.substr(begin, end - begin))).empty())
      refuse("the setting '", setting, "' has an empty key");
    if (keys_.size() > limits::nesting)
      refuse("a setting is nested more than ", limits::nesting, " deep");
    begin = end + 1;
  }
  value_ = read_value(trimmed(std::string_view(setting).substr(equals + 1)),
                      text("the value of ", path()));
}

std::string Setting::path() const {
  std::string joined;
  for (const std::string& key : keys_) joined += text(joined.empty() ? "" : ".", lower_case(key));
  return joined;
}

void Setting::apply(Json& document, KeyLines& lines) const {
  Json* place = &document;
  bool within_kwargs = false;  // An environment's own values have no shorthand.
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    const std::string key = take_key(*place, keys_, i);
    if (place->is_null()) *place = Json::object();
    if (!place->is_object() && within_kwargs)
      refuse("cannot set ", path(), ", because what holds '", key,
             "' is not an object; set all of that value");
    within_kwargs = within_kwargs || same_name(key, "kwargs");
    if (!place->is_object()) *place = Json::object({{shorthand_key, *place}});
    const auto found = find_member(*place, key);
    place = &(*place)[found != place->cend() ? found.key() : key];
  }
  *place = value_;
  const std::string own = path();
  std::erase_if(lines, [&](const auto& entry) {
    return entry.first == own || entry.first.starts_with(own + ".") ||
           entry.first.starts_with(own + "[");
  });
}

void refuse_repeats(const std::vector<std::string>& settings) {
  std::map<std::string, Json> values;
  for (const std::string& written : settings) {
    const Setting setting(written);
    if (const auto inner = values.lower_bound(setting.path() + ".");
        inner != values.end() && inner->first.starts_with(setting.path() + "."))
      refuse("setting ", setting.path(), " would undo the earlier ", inner->first,
             "; put that one last");
    const Json& first = values.try_emplace(setting.path(), setting.value()).first->second;
    if (dump_json(first) != dump_json(setting.value()))
      refuse(setting.path(), " is set twice, to ", dump_json(first), " and to ",
             dump_json(setting.value()), "; keep one");
  }
}

}  // namespace tandem::detail
