#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "tandem/core/fields.hpp"
#include "tandem/core/metrics.hpp"

namespace tandem {
namespace detail {

/// An options struct, known only by its field table.
using FieldTable = std::function<void(Fields&)>;

template <class Options>
concept HasFields = requires(Options& options, Fields& table) { options.fields(table); };

template <HasFields Options>
FieldTable table_of(Options& options) {
  return [&options](Fields& table) { options.fields(table); };
}

void set_numbers(const FieldTable& options, const Metrics& values);
/// Reads a JSON object into the options, and returns all of them as one. Messages call it `key`.
std::string read_kwargs(const FieldTable& options, std::string_view kwargs, std::string_view key);

}  // namespace detail

/// Writes named numbers into a struct that has a field table, for an `EnvironmentBatch`'s
/// `set_parameters`. An integer member takes the nearest whole number, and a bool is true unless
/// the number is 0. An unknown name or a value out of range is refused, and changes nothing.
template <detail::HasFields Options>
void set_options(Options& options, const Metrics& values) {
  Options changed = options;
  detail::set_numbers(detail::table_of(changed), values);
  options = std::move(changed);
}

}  // namespace tandem
