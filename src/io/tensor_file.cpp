#include "io/tensor_file.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "io/json.hpp"

namespace tandem::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

constexpr std::size_t prefix_size = sizeof(std::uint64_t);
constexpr std::string_view checksum_marker = R"("checksum":")";
constexpr std::size_t checksum_size = 16;
constexpr std::array<std::string_view, 5> type_names{"F64", "I64", "F32", "I32", "U8"};

/// 64-bit FNV-1a.
class Checksum {
 public:
  void add(std::span<const std::byte> bytes) {
    std::uint64_t hash = hash_;
    for (const std::byte byte : bytes)
      hash = (hash ^ std::to_integer<std::uint64_t>(byte)) * 0x100000001B3U;
    hash_ = hash;
  }

  std::string digits() const {
    std::string out(checksum_size, '0');
    for (std::size_t i = 0; i < checksum_size; ++i)
      out[checksum_size - 1 - i] = "0123456789abcdef"[(hash_ >> 4 * i) & 0xFU];
    return out;
  }

 private:
  std::uint64_t hash_ = 0xCBF29CE484222325U;
};

void require_limits(std::uint64_t header_bytes, std::size_t tensors) {
  if (header_bytes > limits::header_bytes)
    refuse("its header has ", header_bytes, " bytes, which is over the limit of ",
           limits::header_bytes);
  if (tensors > limits::tensors)
    refuse("it has ", tensors, " tensors, which is over the limit of ", limits::tensors);
}

/// Its offset is within the data.
TensorFile::Entry read_entry(const std::string& name, const Json& described) {
  const auto whole = [](const Json& value) {
    if (!value.is_number_unsigned() || value.get<std::uint64_t>() > Archive::greatest_count)
      refuse("it has been altered: a tensor's shape or place is not a count");
    return value.get<Index>();
  };
  const auto type_name = described.at("dtype").get<std::string>();
  const auto type = std::ranges::find(type_names, type_name) - type_names.begin();
  if (type == std::ssize(type_names))
    refuse("its '", name, "' is of the type ", type_name,
           ", which Tandem does not read; save it as float32");
  const Index begin = whole(described.at("data_offsets").at(0));
  const Index end = whole(described.at("data_offsets").at(1));
  TensorFile::Entry entry{.type = static_cast<NumberType>(type),
                          .offset = static_cast<std::uint64_t>(begin),
                          .size = static_cast<std::uint64_t>(end - begin)};
  auto bytes = static_cast<double>(width_of(entry.type));
  for (const Json& extent : described.at("shape"))
    bytes *= static_cast<double>(entry.shape.emplace_back(whole(extent)));
  if (static_cast<double>(end - begin) != bytes)
    refuse("it has been altered: a tensor's type, shape and place do not agree");
  return entry;
}

void send_tensors(const std::vector<const TensorView*>& tensors, const ByteSink& sink) {
  for (const TensorView* tensor : tensors) {
    const std::vector<float> made = tensor->make ? tensor->make() : std::vector<float>();
    sink(tensor->make ? std::as_bytes(std::span(made)) : tensor->bytes);
  }
}

}  // namespace

Index width_of(NumberType type) {
  if (type == NumberType::u8) return 1;
  return type == NumberType::f64 || type == NumberType::i64 ? 8 : 4;
}

void write_tensor_file(FileFormat format, const Metadata& metadata, std::vector<TensorView> tensors,
                       const ByteSink& sink) {
  Json about{{"checksum", std::string(checksum_size, '0')},
             {"format", format.name},
             {"version", text(format.version)},
             {"producer", "tandem " TANDEM_VERSION}};
  for (const auto& [key, value] : metadata) about[key] = value;
  std::string header = text(R"({"__metadata__":)", dump_json(about));

  // Wide types go first, so that every tensor is aligned.
  std::vector<const TensorView*> data;
  std::uint64_t position = 0;
  for (std::size_t type = 0; type < type_names.size(); ++type) {
    for (TensorView& tensor : tensors) {
      if (tensor.type != static_cast<NumberType>(type)) continue;
      const std::uint64_t size =
          tensor.make ? element_count(tensor.shape) * sizeof(float) : tensor.bytes.size();
      header += text(",", dump_json(std::move(tensor.name)), R"(:{"dtype":")", type_names[type],
                     R"(","shape":)", tensor.shape, R"(,"data_offsets":[)", position, ",",
                     position + size, "]}");
      position += size;
      data.push_back(&tensor);
    }
  }
  header += '}';
  header.resize((header.size() + prefix_size - 1) / prefix_size * prefix_size, ' ');
  require_limits(header.size(), tensors.size());
  const auto prefix = std::bit_cast<std::array<char, prefix_size>>(std::uint64_t{header.size()});
  header.insert(0, prefix.data(), prefix.size());

  Checksum checksum;
  checksum.add(bytes_of(header));
  send_tensors(data, [&](std::span<const std::byte> bytes) { checksum.add(bytes); });
  sink(bytes_of(header.replace(header.find(checksum_marker) + checksum_marker.size(), checksum_size,
                               checksum.digits())));
  send_tensors(data, sink);
}

std::string encode_tensor_file(FileFormat format, const Metadata& metadata,
                               std::vector<TensorView> tensors) {
  std::string file;
  write_tensor_file(format, metadata, std::move(tensors), [&](std::span<const std::byte> bytes) {
    if (!bytes.empty()) file.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  });
  return file;
}

TensorFile::TensorFile(ByteSource source, FileFormat format) : source_(std::move(source)) {
  std::string header = read_header();
  const Json described =
      parse_json(std::string_view(header).substr(prefix_size), "it has been altered: its header");
  require_limits(0, described.size() - (described.contains("__metadata__") ? 1 : 0));
  try {
    if (const auto about = described.find("__metadata__");
        about != described.end() && !about->is_null())
      about->get_to(metadata_);
    if (!format.name.empty()) require_format(format);
    const std::uint64_t room = source_.size() - header.size();
    std::uint64_t total = 0;
    for (const auto& item : described.items()) {
      if (item.key() == "__metadata__") continue;
      Entry& entry = tensors_[item.key()] = read_entry(item.key(), item.value());
      // The total also keeps tensors that overlap from taking more memory than the file.
      total += entry.size;
      if (total > room || entry.offset + entry.size > room)
        refuse("it has been shortened: its tensors run past its end");
      entry.offset += header.size();
    }
  } catch (const Json::exception&) {
    refuse("it has been altered: its header does not describe tensors");
  }
  if (metadata("format").starts_with("tandem.")) require_checksum(std::move(header));
}

std::string TensorFile::metadata(const std::string& key) const {
  const auto found = metadata_.find(key);
  return found != metadata_.end() ? found->second : "";
}

/// With the length before it.
std::string TensorFile::read_header() {
  constexpr std::uint64_t safetensors_limit = 100'000'000;
  if (source_.size() == 0) refuse("it is empty");
  if (source_.size() <= prefix_size) refuse("it has been shortened, or is a foreign file");
  std::string header(prefix_size + 1, '\0');
  source_.read(0, std::as_writable_bytes(std::span(header)));
  std::uint64_t size = 0;
  std::memcpy(&size, header.data(), prefix_size);
  if (header.back() != '{' || size > safetensors_limit)
    refuse("it is a foreign file, not a safetensors file");
  if (size > source_.size() - prefix_size)
    refuse("it has been shortened: its header runs past its end");
  require_limits(size, 0);
  header.resize(prefix_size + size);
  source_.read(0, std::as_writable_bytes(std::span(header)));
  return header;
}

void TensorFile::require_format(FileFormat format) {
  if (const std::string name = metadata("format"); name != format.name) {
    if (name == "tandem.policy" || name == "tandem.checkpoint")
      refuse("it is a '", name, "' file, where a '", format.name,
             "' is due; a run's folder has both");
    refuse("it is a foreign file: safetensors, but not in the format '", format.name, "'",
           name.empty() ? "" : text(" (it says '", name, "')"));
  }
  const std::string given = metadata("version");
  if (std::from_chars(given.data(), given.data() + given.size(), version_).ec != std::errc() ||
      version_ < 1) {
    refuse("it has been altered: its version is '", given, "'");
  }
  if (version_ > format.version) {
    refuse("it is version ", version_, " of '", format.name,
           "', which is newer than this Tandem's version ", format.version, "; upgrade Tandem");
  }
}

void TensorFile::require_checksum(std::string header) {
  const std::size_t marker = header.find(checksum_marker);
  if (marker == std::string::npos) refuse("it has been altered: it has no checksum");
  std::uint64_t position = header.size();
  Checksum checksum;
  checksum.add(
      bytes_of(header.replace(marker + checksum_marker.size(), checksum_size, checksum_size, '0')));
  std::vector<std::byte> chunk(std::min<std::uint64_t>(source_.size(), 1U << 16U));
  while (position < source_.size()) {
    const auto part =
        std::span(chunk).first(std::min<std::uint64_t>(chunk.size(), source_.size() - position));
    source_.read(position, part);
    checksum.add(part);
    position += part.size();
  }
  if (metadata("checksum") != checksum.digits())
    refuse("it has been altered: its checksum does not match");
}

}  // namespace tandem::detail
