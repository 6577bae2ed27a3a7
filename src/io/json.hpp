#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/core/fields.hpp"

namespace tandem::detail {

using Json = nlohmann::ordered_json;

struct JsonRules {
  std::int64_t most_values = limits::json_values;
  /// The line of each key in turn, where that is known.
  std::span<const int> key_lines{};
};

/// Parses JSON, or refuses it with `what` it was meant to be and the place of the fault. It is
/// strict, except that it takes the words of `verbatim_number`.
Json parse_json(std::string_view source, std::string_view what, const JsonRules& rules = {});

/// A number that a `Json` would lose: an integer beyond 64 bits, or inf, infinity or nan, in any
/// letter case and with any sign. It is held as a binary value, of the text that `dump_json`
/// writes: the digits, or Infinity, -Infinity or NaN, as in Python and JSON5. Empty for any other
/// word.
std::optional<Json> verbatim_number(std::string_view word);

/// The number that a verbatim one, or a string such as "1e5", spells; any other value as it is.
Json unquoted(const Json& value);
/// Whether it is a string that would be a number but for its commas.
bool has_decimal_comma(const Json& value);
inline constexpr std::string_view comma_advice =
    "a comma in a number is ambiguous; write decimals with a point, and no thousands separator";

/// The member whose key is `name`, or failing that differs from it only in letter case.
Json::const_iterator find_member(const Json& object, std::string_view name);

/// By the option's path in lower case.
using KeyLines = std::map<std::string, int>;
/// Text that is not UTF-8 is written with replacement characters, and a double that is not finite
/// as null.
std::string dump_json(const Json& value, int indent = -1);

/// The key under which a shorthand value stands once further members have been set beside it.
inline constexpr std::string_view shorthand_key{};

/// Fills structs from a document, refusing any key that none of them declares. Keys may be in any
/// letter case, and numbers and bools may be in quotes.
class JsonReader : public FieldVisitor {
 public:
  explicit JsonReader(const Json& document, KeyLines lines = {})
      : places_{{.node = &document}}, lines_(std::move(lines)) {}

  bool reading() const override { return true; }
  /// Accepts the object that is being visited, whatever its keys are.
  Json take_whole();

 protected:
  /// Advice on a key that is not valid where it stands; empty when there is none.
  virtual std::string advise(std::string_view /*key*/) const { return {}; }
  bool open_member(const Member& declared) override;

 private:
  struct Place {
    const Json* node = nullptr;
    std::string_view shorthand{};
    std::vector<std::string> declared{};
    std::vector<const Json*> read{};
  };

  const Json& node() const { return *places_.back().node; }
  [[noreturn]] void expected(std::string_view what) const;
  Json number(std::string_view what) const;
  std::string place(const std::string& option) const override;

  void open_element(std::size_t index) override { places_.push_back({.node = &node()[index]}); }
  void close() override { places_.pop_back(); }
  void begin_object(std::string_view shorthand) override;
  void end_object() override;
  std::vector<std::string> given_keys() override;
  bool present(bool /*has_value*/) override { return !node().is_null(); }
  bool is_word(std::string_view word, bool current) override;
  std::size_t list(std::size_t size) override;
  void boolean(bool& value) override;
  void string(std::string& value) override;
  void integer(std::int64_t& value) override;
  void real(double& value) override;

  std::vector<Place> places_;
  KeyLines lines_;
};

/// Turns structs into a document.
class JsonWriter : public FieldVisitor {
 public:
  struct Option {
    std::string path;
    std::string help;
    Range range;
  };

  const Json& document() const { return document_; }
  /// Every member that was visited, in order.
  const std::vector<Option>& options() const { return options_; }
  /// In place of the object that is being visited.
  void put(Json object) { node() = std::move(object); }

 protected:
  bool open_member(const Member& declared) override;

 private:
  Json& node() { return *places_.back(); }

  void open_element(std::size_t /*index*/) override { places_.push_back(&node().emplace_back()); }
  void close() override { places_.pop_back(); }
  void begin_object(std::string_view shorthand) override;
  void end_object() override;
  bool is_word(std::string_view word, bool current) override;
  std::size_t list(std::size_t size) override;
  void boolean(bool& value) override { node() = value; }
  void string(std::string& value) override { node() = value; }
  void integer(std::int64_t& value) override { node() = value; }
  void real(double& value) override;

  Json document_;
  std::vector<Json*> places_{&document_};
  std::vector<std::string_view> shorthands_;
  std::vector<Option> options_;
};

}  // namespace tandem::detail
