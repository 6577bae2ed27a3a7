#include "metrics/event_files.hpp"

#include <array>
#include <bit>
#include <chrono>
#include <cstring>

#include "io/protobuf.hpp"

namespace tandem::detail {
namespace {

constexpr std::string_view events_prefix = "events.out.tfevents.";
constexpr std::string_view events_suffix = ".tandem";

constexpr auto crc32c_table = [] {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    table[byte] = byte;
    for (int bit = 0; bit < 8; ++bit)
      table[byte] = (table[byte] >> 1U) ^ (table[byte] % 2 * 0x82F63B78U);
  }
  return table;
}();

/// The bytes, then their CRC-32C, masked as TFRecord has it.
std::string with_checksum(std::string bytes) {
  std::uint32_t crc = ~0U;
  for (const char byte : bytes)
    crc = crc32c_table[(crc ^ static_cast<unsigned char>(byte)) & 0xFFU] ^ (crc >> 8U);
  return bytes.append(std::bit_cast<std::array<char, 4>>(std::rotr(~crc, 15) + 0xA282EAD8U).data(),
                      4);
}

std::string as_record(const Protobuf& event) {
  const auto size = std::bit_cast<std::array<char, 8>>(std::uint64_t{event.bytes().size()});
  return with_checksum({size.data(), size.size()}) + with_checksum(event.bytes());
}

double wall_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// Every event starts with its time and its step.
Protobuf new_event(std::int64_t step) { return Protobuf().real(1, wall_time()).integer(2, step); }

std::uint64_t step_of_event(std::span<const std::byte> event) {
  constexpr std::size_t first = 1 + sizeof(double) + 1;
  std::uint64_t step = 0;
  for (std::size_t i = 0; i < 9 && first + i < event.size(); ++i) {
    const auto byte = std::to_integer<std::uint64_t>(event[first + i]);
    step |= (byte & 0x7FU) << 7 * i;
    if (byte < 0x80) break;
  }
  return step;
}

/// The bytes of the whole records up to that step.
std::uint64_t size_up_to(const std::filesystem::path& path, std::int64_t step) {
  constexpr std::size_t head = 12;
  constexpr std::size_t framing = head + 4;
  ByteSource source(path);
  std::uint64_t kept = 0;
  while (source.size() - kept > framing) {
    std::array<std::byte, head + 20> start{};
    source.read(
        kept, std::span(start).first(std::min<std::uint64_t>(start.size(), source.size() - kept)));
    std::uint64_t size = 0;
    std::memcpy(&size, start.data(), sizeof(size));
    if (size == 0 || size > source.size() - kept - framing ||
        std::cmp_greater(step_of_event(std::span(start).subspan(head)), step))
      break;
    kept += size + framing;
  }
  return kept;
}

}  // namespace

std::vector<std::filesystem::path> EventFiles::own_files() const {
  std::error_code ignored;
  std::vector<std::filesystem::path> found;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder_, ignored)) {
    const std::string name = text(path.filename());
    if (name.starts_with(events_prefix) && name.ends_with(events_suffix)) found.push_back(path);
  }
  return found;
}

void EventFiles::write(std::int64_t step, const Metrics& metrics, std::int64_t previous) {
  if (!file_) {
    // TensorBoard reads the files in the order of their names, and at a session's start forgets
    // what it has from that step on.
    const std::string number = text(own_files().size() + 100'000'000).substr(1);
    file_.emplace(folder_ / text(events_prefix, static_cast<std::int64_t>(wall_time()), ".", number,
                                 events_suffix),
                  0);
    file_->append(as_record(new_event(0).string(3, "brain.Event:2")) +
                  as_record(new_event(previous + 1).message(7, Protobuf().integer(1, 1))));
  }
  Protobuf summary;
  for (const auto& [name, value] : metrics)
    summary.message(1, Protobuf().string(1, name).real(2, static_cast<float>(value)));
  file_->append(as_record(new_event(step).message(5, summary)));
}

void EventFiles::rewind(std::int64_t step) {
  file_.reset();
  for (const std::filesystem::path& path : own_files())
    const GrowingFile cut(path, size_up_to(path, step));
}

}  // namespace tandem::detail
