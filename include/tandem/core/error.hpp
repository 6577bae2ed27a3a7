#pragma once

#include <stdexcept>

namespace tandem {

/// The base of everything that Tandem throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A bad option, value, file or call order. The refused call has changed nothing.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A gradient or a network's output is not finite. That gradient has not reached the weights.
class DivergenceError : public Error {
 public:
  using Error::Error;
};

}  // namespace tandem
