#include "metrics/gif_writer.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <unordered_map>

namespace tandem::detail {
namespace {

/// No colour, and the palette's entry for it, which is transparent.
constexpr std::uint32_t unchanged = 1U << 24U;
constexpr std::uint8_t transparent = 255;

std::array<int, 3> parts_of(std::uint32_t colour) {
  return {static_cast<int>(colour >> 16U & 255U), static_cast<int>(colour >> 8U & 255U),
          static_cast<int>(colour & 255U)};
}

/// With too many colours, similar ones share a bin, for which the commonest of them stands.
std::vector<std::uint32_t> choose_palette(const std::map<std::uint32_t, Index>& counts) {
  struct Bin {
    std::uint32_t colour = 0;
    Index own = 0;
    Index total = 0;
  };
  std::map<std::uint32_t, Bin> bins;
  for (const std::uint32_t bits : {0xFFFFFFU, 0xFCFCFCU, 0xF8F8F8U, 0xF0F0F0U, 0xE0E0E0U}) {
    bins.clear();
    for (const auto& [colour, count] : counts) {
      Bin& bin = bins[colour & bits];
      if (count > bin.own) bin = {colour, count, bin.total};
      bin.total += count;
    }
    if (bins.size() <= transparent) break;
  }
  std::vector<Bin> ranked;
  ranked.reserve(bins.size());
  for (const auto& entry : bins) ranked.push_back(entry.second);
  std::ranges::stable_sort(ranked, std::greater(), &Bin::total);
  std::vector<std::uint32_t> palette(std::min<std::size_t>(ranked.size(), transparent));
  for (std::size_t i = 0; i < palette.size(); ++i) palette[i] = ranked[i].colour;
  return palette;
}

std::uint8_t nearest_entry(const std::vector<std::uint32_t>& palette, std::uint32_t colour) {
  const auto distance = [wanted = parts_of(colour)](std::uint32_t entry) {
    const auto parts = parts_of(entry);
    int sum = 0;
    for (std::size_t i = 0; i < parts.size(); ++i)
      sum += (parts[i] - wanted[i]) * (parts[i] - wanted[i]);
    return sum;
  };
  return std::ranges::min_element(palette, {}, distance) - palette.begin();
}

/// LZW as GIF has it: codes of 9 to 12 bits, packed from the lowest bit up.
std::string compress(std::span<const std::uint8_t> indices) {
  constexpr std::uint32_t clear = 256;
  constexpr std::uint32_t end = 257;
  constexpr std::uint32_t most_codes = 4096;
  std::string out;
  std::uint32_t pending = 0;
  unsigned pending_bits = 0;
  unsigned width = 9;
  std::uint32_t next = end + 1;
  const auto emit = [&](std::uint32_t code) {
    pending |= code << pending_bits;
    for (pending_bits += width; pending_bits >= 8; pending_bits -= 8, pending >>= 8U)
      out += static_cast<char>(pending & 255U);
    // The reader widens its codes when its table, which is one entry behind, fills this width.
    if (next == 1U << width && next < most_codes) ++width;
  };
  std::unordered_map<std::uint32_t, std::uint32_t> codes;  // By a code and the index after it.
  emit(clear);
  std::uint32_t run = indices.front();
  for (const std::uint8_t index : indices.subspan(1)) {
    const auto [found, is_new] = codes.try_emplace(run << 8U | index, next);
    if (!is_new) {
      run = found->second;
      continue;
    }
    emit(run);
    run = index;
    if (++next < most_codes) continue;
    emit(clear);
    codes.clear();
    next = end + 1;
    width = 9;
  }
  emit(run);
  emit(end);
  if (pending_bits > 0) out += static_cast<char>(pending);
  return out;
}

}  // namespace

GifWriter::GifWriter(Index width, Index height)
    : width_(width), height_(height), shown_(width * height, unchanged), bytes_("GIF89a") {
  put_words({width, height});
  put({0x70, 0, 0});  // No palette for the whole file.
  put({'!', 0xFF, 11});
  bytes_ += "NETSCAPE2.0";
  put({3, 1, 0, 0, 0});  // Loop for ever.
}

void GifWriter::put(std::initializer_list<Index> bytes) {
  for (const Index byte : bytes) bytes_ += static_cast<char>(byte);
}

void GifWriter::put_words(std::initializer_list<Index> words) {
  for (const Index word : words) put({word % 256, word / 256});
}

void GifWriter::add(std::span<const std::uint8_t> pixels, int hundredths) {
  std::vector<std::uint32_t> changes(shown_.size(), unchanged);
  std::map<std::uint32_t, Index> counts;
  for (std::size_t i = 0; i < shown_.size(); ++i) {
    const std::uint32_t colour =
        (std::uint32_t{pixels[3 * i]} * 256 + pixels[3 * i + 1]) * 256 + pixels[3 * i + 2];
    if (colour != shown_[i]) ++counts[changes[i] = shown_[i] = colour];
  }
  std::vector<std::uint32_t> palette = choose_palette(counts);
  std::unordered_map<std::uint32_t, std::uint8_t> entries{{unchanged, transparent}};
  for (const auto& entry : counts) entries[entry.first] = nearest_entry(palette, entry.first);
  std::vector<std::uint8_t> indices(changes.size());
  std::ranges::transform(changes, indices.begin(), [&](auto colour) { return entries.at(colour); });

  put({'!', 0xF9, 4, 0x05});  // Drawn over the frame before, with a transparent entry.
  put_words({hundredths});
  put({transparent, 0, ','});
  put_words({0, 0, width_, height_});
  put({0x87});  // A palette of 256 entries follows.
  palette.resize(256);
  for (const std::uint32_t colour : palette) {
    for (const int part : parts_of(colour)) put({part});
  }
  put({8});
  const std::string data = compress(indices);
  for (std::size_t at = 0; at < data.size(); at += 255) {
    const std::string_view block = std::string_view(data).substr(at, 255);
    put({std::ssize(block)});
    bytes_ += block;
  }
  put({0});
}

}  // namespace tandem::detail
