#pragma once

#include <cstdint>
#include <memory>

namespace tandem {

class Ranks;

namespace detail {
class ProcessGroup;
class Transport;
ProcessGroup& process_group_of(Ranks& ranks);
}  // namespace detail

/// The processes of a distributed run, as one of them sees them. `Mpi` is the kind to make.
class Ranks {
 public:
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  virtual ~Ranks();

  std::int64_t rank() const;
  std::int64_t size() const;

 protected:
  explicit Ranks(std::unique_ptr<detail::Transport> transport);

 private:
  friend detail::ProcessGroup& detail::process_group_of(Ranks& ranks);
  std::unique_ptr<detail::ProcessGroup> group_;
};

}  // namespace tandem
