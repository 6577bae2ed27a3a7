#include "distributed/process_group.hpp"

#include <array>

#include "core/attempt.hpp"
#include "tandem/distributed/ranks.hpp"

namespace tandem {
namespace detail {
namespace {

constexpr std::size_t status_values = 6;

}  // namespace

RankFailure RankFailure::current() {
  try {
    throw;
  } catch (const InputError& error) {
    return {Type::input, error.what()};
  } catch (const DivergenceError& error) {
    return {Type::divergence, error.what()};
  } catch (...) {
    return {Type::other, current_message()};
  }
}

void RankFailure::raise(Index rank) const {
  const std::string described = text("rank ", rank, ": ", message);
  if (type == Type::input) throw InputError(described);
  if (type == Type::divergence) throw DivergenceError(described);
  throw Error(described);
}

void RankFailure::persist(Archive& archive) {
  archive.bits("type", std::span(&type, 1));
  archive.sequence("message", message);
}

void ProcessGroup::together(const std::function<void()>& work) {
  if (depth_++ == 0) failure_shared_ = false;
  try {
    work();
    check_status();
  } catch (...) {
    --depth_;
    if (!std::exchange(failure_shared_, true)) {
      reduce_status({}, /*failed=*/true);
      exchange(RankFailure::current());
    }
    throw;
  }
  --depth_;
}

bool ProcessGroup::reduce_status(std::span<double> values, bool failed) {
  std::array<double, 2 + status_values> status{failed ? 1.0 : 0.0, interrupted_here() ? 1.0 : 0.0};
  std::ranges::copy(values, status.begin() + 2);
  transport_->all_reduce(status);
  std::copy_n(status.begin() + 2, values.size(), values.begin());
  if (status[1] > 0) interrupted_ = true;
  return status[0] > 0;
}

void ProcessGroup::check_status(std::span<double> values) {
  if (!reduce_status(values, /*failed=*/false)) return;
  failure_shared_ = true;
  const auto [first, failure] = exchange(std::nullopt);
  failure.raise(first);
}

std::pair<Index, RankFailure> ProcessGroup::exchange(std::optional<RankFailure> own) {
  Bytes bytes = own ? to_wire([&](Archive& archive) { own->persist(archive); }) : Bytes();
  std::vector<double> sizes(size());
  sizes[rank()] = static_cast<double>(bytes.size());
  transport_->all_reduce(sizes);
  const Index first =
      std::ranges::find_if(sizes, [](double count) { return count > 0; }) - sizes.begin();
  bytes.resize(static_cast<std::size_t>(sizes[first]));
  transport_->broadcast(bytes, first);
  WireReader reader(bytes);
  own.emplace().persist(reader);
  return {first, *own};
}

void ProcessGroup::all_reduce(std::span<double> values) {
  if (values.size() <= status_values) return check_status(values);
  check_status();
  transport_->all_reduce(values);
}

void ProcessGroup::all_reduce(std::span<float> values) {
  check_status();
  transport_->all_reduce(values);
}

void ProcessGroup::broadcast(const std::function<void(Archive&)>& persist) {
  Bytes bytes = rank() == 0 ? to_wire(persist) : Bytes();
  auto count = static_cast<double>(bytes.size());
  check_status({&count, 1});
  bytes.resize(static_cast<std::size_t>(count));
  transport_->broadcast(bytes, 0);
  WireReader reader(bytes);
  if (rank() > 0) persist(reader);
}

std::vector<Bytes> ProcessGroup::gather(std::span<const std::byte> bytes) {
  check_status();
  return transport_->gather(bytes);
}

void ProcessGroup::require_same(const Json& description) {
  const std::string own = dump_json(description);
  std::string first = own;
  broadcast([&](Archive& archive) { archive.sequence("description", first); });
  if (first != own) {
    const Json ours = parse_json(own, "the config").flatten();
    const Json theirs = parse_json(first, "rank 0's config").flatten();
    for (const Json* side : {&ours, &theirs}) {
      for (const auto& item : side->items()) {
        const Json here = ours.value(item.key(), Json());
        const Json there = theirs.value(item.key(), Json());
        if (here == there) continue;
        std::string option = item.key().substr(1);
        std::ranges::replace(option, '/', '.');
        refuse("its ", option, " is ", dump_json(here), ", but rank 0's is ", dump_json(there),
               "; every rank needs the same config");
      }
    }
  }
  check_status();
}

ProcessGroup& process_group_of(Ranks& ranks) { return *ranks.group_; }

}  // namespace detail

Ranks::Ranks(std::unique_ptr<detail::Transport> transport)
    : group_(std::make_unique<detail::ProcessGroup>(std::move(transport))) {}
Ranks::~Ranks() = default;

std::int64_t Ranks::rank() const { return group_->rank(); }
std::int64_t Ranks::size() const { return group_->size(); }

}  // namespace tandem
