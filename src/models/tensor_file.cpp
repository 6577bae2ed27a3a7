#include "models/tensor_file.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cstring>

#include "core/json.hpp"

namespace tandem::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

constexpr std::size_t prefix_size = sizeof(std::uint64_t);
constexpr std::string_view checksum_marker = R"("checksum":")";
constexpr std::size_t checksum_size = 16;

/// FNV-1a over the whole file, with the checksum's own digits taken as '0'.
std::string checksum(std::string_view bytes, std::size_t digits_at) {
  std::uint64_t hash = 0xCBF29CE484222325U;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const char byte = i >= digits_at && i < digits_at + checksum_size ? '0' : bytes[i];
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3U;
  }
  std::string digits(checksum_size, '0');
  for (std::size_t i = checksum_size; i-- > 0; hash >>= 4U)
    digits[i] = "0123456789abcdef"[hash & 0xFU];
  return digits;
}

void require_format(std::map<std::string, std::string>& metadata, FileFormat format) {
  if (metadata["format"] != format.name) {
    refuse("it is a safetensors file, but not in the format '", format.name, "'");
  }
  const std::string& given = metadata["version"];
  int version = 0;
  if (std::from_chars(given.data(), given.data() + given.size(), version).ec != std::errc() ||
      version < 1) {
    refuse("it has been altered: its version is '", given, "'");
  }
  if (version > format.version) {
    refuse("it is version ", version, " of '", format.name,
           "', and this Tandem reads up to version ", format.version, "; upgrade Tandem");
  }
}

/// Reads the tensor that starts at `position` of the data, and moves that on.
ArrayData read_tensor(const Json& entry, std::string_view data, std::size_t& position) {
  ArrayData tensor{entry.at("shape").get<Shape>()};
  double bytes = sizeof(float);
  for (const Index extent : tensor.shape)
    bytes *= extent < 0 ? infinity : static_cast<double>(extent);
  const auto [begin, end] = entry.at("data_offsets").get<std::array<std::uint64_t, 2>>();
  if (entry.at("dtype") != "F32" || begin != position || end < begin ||
      static_cast<double>(end - begin) != bytes) {
    refuse("it has been altered: a tensor's type, shape and place do not agree");
  }
  if (end > data.size()) refuse("it has been shortened: its tensors run past its end");
  tensor.values.resize((end - begin) / sizeof(float));
  if (end > begin) std::memcpy(tensor.values.data(), &data[begin], end - begin);
  position = end;
  return tensor;
}

}  // namespace

std::string encode_tensor_file(const TensorFile& file, FileFormat format) {
  Json header;
  header["__metadata__"] = {{"checksum", std::string(checksum_size, '0')},
                            {"format", format.name},
                            {"version", text(format.version)}};
  for (const auto& [key, value] : file.metadata) header["__metadata__"][key] = value;
  std::string data;
  for (const auto& [name, tensor] : file.tensors) {
    const std::size_t begin = data.size();
    data.append(reinterpret_cast<const char*>(tensor.values.data()),
                tensor.values.size() * sizeof(float));
    header[name] = {
        {"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {begin, data.size()}}};
  }
  std::string json = dump_json(header);
  json.resize((json.size() + prefix_size - 1) / prefix_size * prefix_size, ' ');

  const auto prefix = std::bit_cast<std::array<char, prefix_size>>(std::uint64_t{json.size()});
  std::string bytes = std::string(prefix.begin(), prefix.end()) + json + data;
  const std::size_t digits_at = bytes.find(checksum_marker) + checksum_marker.size();
  return bytes.replace(digits_at, checksum_size, checksum(bytes, digits_at));
}

TensorFile decode_tensor_file(std::string_view bytes, FileFormat format) {
  constexpr std::uint64_t longest_header = 100'000'000;  // The safetensors limit.
  if (bytes.empty()) refuse("it is empty");
  if (bytes.size() <= prefix_size) refuse("it has been shortened, or is not a safetensors file");
  std::uint64_t header_size = 0;
  std::memcpy(&header_size, bytes.data(), prefix_size);
  if (bytes[prefix_size] != '{' || header_size > longest_header)
    refuse("it is not a safetensors file");
  if (header_size > bytes.size() - prefix_size)
    refuse("it has been shortened: its header runs past its end");

  const Json header =
      parse_json(bytes.substr(prefix_size, header_size), "it has been altered: its header");
  TensorFile file;
  try {
    if (header.contains("__metadata__")) header["__metadata__"].get_to(file.metadata);
    require_format(file.metadata, format);
    std::size_t position = 0;
    for (const auto& item : header.items()) {
      if (item.key() == "__metadata__") continue;
      file.tensors[item.key()] =
          read_tensor(item.value(), bytes.substr(prefix_size + header_size), position);
    }
  } catch (const Json::exception&) {
    refuse("it has been altered: its header does not describe tensors");
  }
  const std::size_t marker = bytes.find(checksum_marker);
  if (marker == std::string_view::npos ||
      file.metadata["checksum"] != checksum(bytes, marker + checksum_marker.size())) {
    refuse("it has been altered: its checksum does not match");
  }
  return file;
}

}  // namespace tandem::detail
