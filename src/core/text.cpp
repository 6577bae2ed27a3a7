#include "tandem/core/detail/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>

namespace tandem::detail {
namespace {

template <class Number>
void append_number(std::string& out, Number value) {
  std::array<char, 32> digits{};
  out.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
}

char lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < to.size(); ++j) {
      const std::size_t replaced = diagonal + (lower(letter) == lower(to[j]) ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replaced, row[j] + 1, diagonal + 1});
    }
  }
  return row.back();
}

}  // namespace

void append(std::string& out, std::string_view part) { out += part; }
void append(std::string& out, float part) { append_number(out, part); }
void append(std::string& out, double part) { append_number(out, part); }
void append_integer(std::string& out, std::int64_t part) { append_number(out, part); }
void append_integer(std::string& out, std::uint64_t part) { append_number(out, part); }

void append(std::string& out, const std::vector<std::int64_t>& shape) {
  out += '[';
  for (std::size_t i = 0; i < shape.size(); ++i) out += text(i == 0 ? "" : ", ", shape[i]);
  out += ']';
}

void append(std::string& out, const std::vector<std::string>& names) {
  for (std::size_t i = 0; i < names.size(); ++i) out += text(i == 0 ? "" : ", ", names[i]);
}

std::string join_text(std::initializer_list<TextPart> parts) {
  std::string out;
  for (const TextPart& part : parts) {
    if (part.write != nullptr) {
      part.write(out, part.value);
    } else {
      out += static_cast<const char*>(part.value);
    }
  }
  return out;
}

void throw_input_error(std::initializer_list<TextPart> parts) {
  throw InputError(join_text(parts));
}

std::string lower_case(std::string_view name) {
  std::string out(name);
  std::ranges::transform(out, out.begin(), lower);
  return out;
}

bool same_name(std::string_view one, std::string_view other) {
  return std::ranges::equal(one, other, {}, lower, lower);
}

std::string_view trimmed(std::string_view line) {
  constexpr std::string_view blanks = " \t\r\n";
  line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
  return line.substr(0, line.find_last_not_of(blanks) + 1);
}

std::string spelling(std::string_view name, const std::vector<std::string>& known) {
  const auto matches = [&](const std::string& candidate) { return same_name(name, candidate); };
  return std::ranges::count_if(known, matches) == 1 ? *std::ranges::find_if(known, matches)
                                                    : std::string(name);
}

std::string nearest(std::string_view name, const std::vector<std::string>& known) {
  std::string best;
  std::size_t least = std::max<std::size_t>(2, name.size() / 2) + 1;
  for (const std::string& candidate : known) {
    // Comparing takes the product of the lengths.
    constexpr std::size_t longest = 200;
    if (std::max(name.size(), candidate.size()) > longest) continue;
    const std::size_t distance = edit_distance(name, candidate);
    if (distance < least && distance < candidate.size()) {
      least = distance;
      best = candidate;
    }
  }
  return best;
}

std::string unknown_name(std::string_view what, std::string_view name,
                         const std::vector<std::string>& known) {
  std::string message = text("unknown ", what, " '", name, "'.");
  if (const std::string guess = nearest(name, known); !guess.empty()) {
    message += text(" Did you mean '", guess, "'?");
  }
  return known.empty() ? message + " None is available" : text(message, " Choose from: ", known);
}

}  // namespace tandem::detail
