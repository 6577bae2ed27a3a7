#pragma once

// One step of each recurrent cell, forward and backward.

#include "math/kernels/packet.hpp"
#include "math/layer_kernels.hpp"

namespace tandem::detail::TANDEM_SET {

template <class P>
EIGEN_ALWAYS_INLINE P logistic(P x) {
  const P half = simd::broadcast<P>(0.5F);
  return simd::multiply_add(activated<Activation::tanh>(simd::multiply(x, half)), half, half);
}

/// `gradient` times the logistic function's derivative where it gave `gate`.
template <class P>
EIGEN_ALWAYS_INLINE P through_logistic(P gradient, P gate) {
  return simd::multiply(simd::multiply(gradient, gate),
                        simd::subtract(simd::broadcast<P>(1.0F), gate));
}

/// The same units of each part of an array, such as each gate.
template <class P>
struct Parts {
  float* first;
  std::int64_t units;

  EIGEN_ALWAYS_INLINE P operator[](std::int64_t part) const {
    return simd::load<P>(first + part * units);
  }
  EIGEN_ALWAYS_INLINE P set(std::int64_t part, P value) const {
    simd::store(first + part * units, value);
    return value;
  }
};

template <class P>
EIGEN_ALWAYS_INLINE P at_output(const CellGradient& gradient, std::int64_t i) {
  return simd::add(
      simd::add(simd::load<P>(gradient.above + i), simd::load<P>(gradient.through_gates + i)),
      simd::load<P>(gradient.carried + i));
}

TANDEM_DETAIL_FLATTEN inline void lstm_cell(const CellStep& step, float* next) {
  sweep(step.units, [cell = step, next]<class P>(P, std::int64_t i) {
    const Parts<P> gates{cell.gates + i, cell.units};
    const Parts<P> shares{cell.from_state + i, cell.units};
    const auto both = [&](std::int64_t gate) { return simd::add(gates[gate], shares[gate]); };
    const P input = gates.set(0, logistic(both(0)));
    const P forget = gates.set(1, logistic(both(1)));
    const P fresh = gates.set(2, activated<Activation::tanh>(both(2)));
    const P output = gates.set(3, logistic(both(3)));
    const P memory = simd::multiply_add(forget, simd::load<P>(cell.state + cell.units + i),
                                        simd::multiply(input, fresh));
    simd::store(next + cell.units + i, memory);
    simd::store(next + i, simd::multiply(output, activated<Activation::tanh>(memory)));
  });
}

TANDEM_DETAIL_FLATTEN inline void lstm_backward(const CellStep& step,
                                                const CellGradient& gradient) {
  sweep(step.units, [cell = step, gradient]<class P>(P zero, std::int64_t i) {
    const Parts<P> gates{cell.gates + i, cell.units};
    const Parts<P> carried{gradient.carried + i, cell.units};
    const P input = gates[0];
    const P forget = gates[1];
    const P fresh = gates[2];
    const P output = gates[3];
    const P before = simd::load<P>(cell.state + cell.units + i);
    const P shown = activated<Activation::tanh>(
        simd::multiply_add(forget, before, simd::multiply(input, fresh)));
    const P above = at_output<P>(gradient, i);
    const P at_memory = simd::add(
        carried[1], times_derivative<Activation::tanh>(simd::multiply(above, output), shown));
    gates.set(0, through_logistic(simd::multiply(at_memory, fresh), input));
    gates.set(1, through_logistic(simd::multiply(at_memory, before), forget));
    gates.set(2, times_derivative<Activation::tanh>(simd::multiply(at_memory, input), fresh));
    gates.set(3, through_logistic(simd::multiply(above, shown), output));
    carried.set(0, zero);
    carried.set(1, simd::multiply(at_memory, forget));
  });
}

TANDEM_DETAIL_FLATTEN inline void gru_cell(const CellStep& step, float* next) {
  sweep(step.units, [cell = step, next]<class P>(P, std::int64_t i) {
    const Parts<P> gates{cell.gates + i, cell.units};
    const Parts<P> shares{cell.from_state + i, cell.units};
    const P reset = gates.set(0, logistic(simd::add(gates[0], shares[0])));
    const P kept = gates.set(1, logistic(simd::add(gates[1], shares[1])));
    const P fresh =
        gates.set(2, activated<Activation::tanh>(simd::multiply_add(reset, shares[2], gates[2])));
    simd::store(next + i, simd::multiply_add(
                              kept, simd::subtract(simd::load<P>(cell.state + i), fresh), fresh));
  });
}

TANDEM_DETAIL_FLATTEN inline void gru_backward(const CellStep& step, const CellGradient& gradient) {
  sweep(step.units, [cell = step, gradient]<class P>(P, std::int64_t i) {
    const Parts<P> gates{cell.gates + i, cell.units};
    const Parts<P> shares{cell.from_state + i, cell.units};
    const P reset = gates[0];
    const P kept = gates[1];
    const P fresh = gates[2];
    const P above = at_output<P>(gradient, i);
    const P at_state = simd::multiply(above, kept);
    const P at_fresh =
        gates.set(2, times_derivative<Activation::tanh>(simd::subtract(above, at_state), fresh));
    const P change = simd::subtract(simd::load<P>(cell.state + i), fresh);
    shares.set(0, gates.set(0, through_logistic(simd::multiply(at_fresh, shares[2]), reset)));
    shares.set(1, gates.set(1, through_logistic(simd::multiply(above, change), kept)));
    shares.set(2, simd::multiply(at_fresh, reset));
    simd::store(gradient.carried + i, at_state);
  });
}

/// Feng et al. (2024): the state moves toward a candidate, by a gate. Both follow from the input.
TANDEM_DETAIL_FLATTEN inline void mingru_cell(const CellStep& step, float* next) {
  sweep(step.units, [cell = step, next]<class P>(P, std::int64_t i) {
    const Parts<P> gates{cell.gates + i, cell.units};
    const P state = simd::load<P>(cell.state + i);
    simd::store(next + i, simd::multiply_add(gates.set(0, logistic(gates[0])),
                                             simd::subtract(gates[1], state), state));
  });
}

TANDEM_DETAIL_FLATTEN inline void mingru_backward(const CellStep& step,
                                                  const CellGradient& gradient) {
  sweep(step.units, [cell = step, gradient]<class P>(P, std::int64_t i) {
    const Parts<P> gates{cell.gates + i, cell.units};
    const P update = gates[0];
    const P above = at_output<P>(gradient, i);
    const P change = simd::subtract(gates[1], simd::load<P>(cell.state + i));
    gates.set(0, through_logistic(simd::multiply(above, change), update));
    const P at_candidate = gates.set(1, simd::multiply(above, update));
    simd::store(gradient.carried + i, simd::subtract(above, at_candidate));
  });
}

}  // namespace tandem::detail::TANDEM_SET
