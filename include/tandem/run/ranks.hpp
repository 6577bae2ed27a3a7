#pragma once

#include <cstdint>
#include <memory>

namespace tandem {

class Ranks;

namespace detail {
class Party;
class Transport;
Party& party_of(Ranks& ranks);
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
  friend detail::Party& detail::party_of(Ranks& ranks);
  std::unique_ptr<detail::Party> party_;
};

}  // namespace tandem
