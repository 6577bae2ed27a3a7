#include "distributed/process_group.hpp"

#include <array>

#include "core/attempt.hpp"
#include "tandem/distributed/ranks.hpp"

namespace tandem {
namespace detail {
namespace {

constexpr std::size_t roll_call_values = 6;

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
  const std::string told = text("rank ", rank, ": ", message);
  if (type == Type::input) throw InputError(told);
  if (type == Type::divergence) throw DivergenceError(told);
  throw Error(told);
}

void RankFailure::persist(Archive& archive) {
  archive.bits("type", std::span(&type, 1));
  archive.sequence("message", message);
}

void ProcessGroup::together(const std::function<void()>& work) {
  if (depth_++ == 0) all_know_ = false;
  try {
    work();
    agree();
  } catch (...) {
    --depth_;
    if (!std::exchange(all_know_, true)) {
      call_roll({}, /*failed=*/true);
      exchange(RankFailure::current());
    }
    throw;
  }
  --depth_;
}

bool ProcessGroup::call_roll(std::span<double> values, bool failed) {
  std::array<double, 2 + roll_call_values> roll{failed ? 1.0 : 0.0, interrupted_here() ? 1.0 : 0.0};
  std::ranges::copy(values, roll.begin() + 2);
  transport_->sum(roll);
  std::copy_n(roll.begin() + 2, values.size(), values.begin());
  if (roll[1] > 0) halted_ = true;
  return roll[0] > 0;
}

void ProcessGroup::agree(std::span<double> values) {
  if (!call_roll(values, /*failed=*/false)) return;
  all_know_ = true;
  const auto [first, failure] = exchange(std::nullopt);
  failure.raise(first);
}

std::pair<Index, RankFailure> ProcessGroup::exchange(std::optional<RankFailure> own) {
  Bytes bytes = own ? to_wire([&](Archive& archive) { own->persist(archive); }) : Bytes();
  std::vector<double> sizes(size());
  sizes[rank()] = static_cast<double>(bytes.size());
  transport_->sum(sizes);
  const Index first =
      std::ranges::find_if(sizes, [](double count) { return count > 0; }) - sizes.begin();
  bytes.resize(static_cast<std::size_t>(sizes[first]));
  transport_->broadcast(bytes, first);
  WireReader reader(bytes);
  own.emplace().persist(reader);
  return {first, *own};
}

void ProcessGroup::sum(std::span<double> values) {
  if (values.size() <= roll_call_values) return agree(values);
  agree();
  transport_->sum(values);
}

void ProcessGroup::sum(std::span<float> values) {
  agree();
  transport_->sum(values);
}

void ProcessGroup::share(const std::function<void(Archive&)>& persist) {
  Bytes bytes = rank() == 0 ? to_wire(persist) : Bytes();
  auto count = static_cast<double>(bytes.size());
  agree({&count, 1});
  bytes.resize(static_cast<std::size_t>(count));
  transport_->broadcast(bytes, 0);
  WireReader reader(bytes);
  if (rank() > 0) persist(reader);
}

std::vector<Bytes> ProcessGroup::gather(std::span<const std::byte> bytes) {
  agree();
  return transport_->gather(bytes);
}

void ProcessGroup::require_same(const Json& description) {
  const std::string own = dump_json(description);
  std::string first = own;
  share([&](Archive& archive) { archive.sequence("description", first); });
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
  agree();
}

ProcessGroup& process_group_of(Ranks& ranks) { return *ranks.group_; }

}  // namespace detail

Ranks::Ranks(std::unique_ptr<detail::Transport> transport)
    : group_(std::make_unique<detail::ProcessGroup>(std::move(transport))) {}
Ranks::~Ranks() = default;

std::int64_t Ranks::rank() const { return group_->rank(); }
std::int64_t Ranks::size() const { return group_->size(); }

}  // namespace tandem
