#include "export/c_sampling.hpp"

#include <cmath>

#include "policy/sampling.hpp"
#include "tandem/math/detail/drawn_actions.hpp"

namespace tandem::detail {
namespace {

constexpr CHelper sampling_helpers[] = {
    {"log", R"(
/* For x > 0: 2 atanh((x - 1) / (x + 1)), once x is near 1. */
static inline float $_log(float x) {
  float t, sum = 0.0f;
  int twos = 0, k;
  for (; x > 1.5f && twos < 200; x *= 0.5f) ++twos;
  for (; x < 0.75f && twos > -200; x *= 2.0f) --twos;
  t = (x - 1.0f) / (x + 1.0f);
  for (k = 11; k > 0; k -= 2) sum = sum * t * t + 2.0f / (float)k;
  return (float)twos * 0.693147181f + sum * t;
}
)"},
    {"root", R"(
static inline float $_root(float x) { return x > 0.0f ? x * $_inverse_root(x) : 0.0f; }
)"},
    {"deviation", R"(
static inline float $_deviation(float x) { return x > 0.0f ? 1.0f / $_exp(-x) : $_exp(x); }
)"},
    {"bits", R"(
/* SplitMix64. */
static inline unsigned long long $_bits(unsigned long long *seed) {
  unsigned long long x = *seed += 0x9E3779B97F4A7C15ULL;
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL;
  return x ^ (x >> 31);
}
)"},
    {"uniform", R"(
static inline float $_uniform(unsigned long long *seed) {
  return ((float)(long)($_bits(seed) >> 41) + 0.5f) / 8388608.0f;
}
)"},
    {"normal", R"(
/* Marsaglia's polar method. */
static inline float $_normal(unsigned long long *seed) {
  for (;;) {
    const float x = 2.0f * $_uniform(seed) - 1.0f;
    const float y = 2.0f * $_uniform(seed) - 1.0f;
    const float square = x * x + y * y;
    if (square < 1.0f) return x * $_root(-2.0f * $_log(square) / square);
  }
}
)"},
    {"gamma", R"(
/* Marsaglia and Tsang's method, for the shape 1 + softplus(output) / temperature. */
static inline float $_gamma(float output, float temperature, unsigned long long *seed) {
  const float d = $_clamp($_softplus(output), 0.0f, 1e12f * temperature) / temperature + 2.0f / 3;
  for (;;) {
    const float x = $_normal(seed), root = 1.0f + x * $_inverse_root(9.0f * d), v = root * root * root;
    if (v > 0.0f && (d > 1000.0f || $_log($_uniform(seed)) <= 0.5f * x * x + d * (1.0f - v + $_log(v)))) return d * v;
  }
}
)"},
    {"draw_beta", R"(
/* Within [-1, 1]. */
static inline float $_draw_beta(const float *x, float temperature, unsigned long long *seed) {
  const float first = $_gamma(x[0], temperature, seed);
  const float second = $_gamma(x[1], temperature, seed);
  return (first - second) / (first + second);
}
)"},
    {"softmax", R"(
static inline void $_softmax(float *to, const float *x, long count, const unsigned char *mask, float temperature) {
  const float top = x[(long)$_best(x, count, mask)];
  float total = 0.0f;
  long i;
  for (i = 0; i < count; ++i) total += to[i] = mask == 0 || mask[i] != 0 ? $_exp((x[i] - top) / temperature) : 0.0f;
  for (i = 0; i < count; ++i) to[i] /= total;
}
)"},
    {"two_sided", R"(
static inline void $_two_sided(float *to, float logit, float temperature) {
  float pair[2];
  pair[0] = 0.0f;
  pair[1] = logit;
  $_softmax(to, pair, 2, 0, temperature);
}
)"},
    {"draw_choice", R"(
static inline float $_draw_choice(const float *probabilities, long count, unsigned long long *seed) {
  float left = $_uniform(seed);
  long i, chosen = 0;
  for (i = 0; i < count && left >= 0.0f; left -= probabilities[i++]) {
    if (probabilities[i] > 0.0f) chosen = i;
  }
  return (float)chosen;
}
)"},
    {"best_q", R"(
/* Unless `value` is null, x holds advantages over it. */
static inline float $_best_q(const float *x, long count, const unsigned char *mask, const float *value) {
  float q = x[(long)$_best(x, count, mask)];
  long i;
  for (i = 0; value != 0 && i < count; ++i) q -= x[i] / (float)count;
  return value != 0 ? q + *value : q;
}
)"},
};

class SamplingWriter {
 public:
  SamplingWriter(const PolicyData& policy, CSource& source) : policy_(policy), source_(source) {}

  void write() {
    source_.append(
        "\nstatic inline int $_sample($_state *state, const float *observation, const unsigned "
        "char "
        "*mask, $_sampling *sampling, float *action) {\n");
    source_.line("float outputs[", policy_.output_count(),
                 "], temperature = sampling->temperature;");
    source_.line("unsigned long long seed;");
    source_.line("int status;");
    source_.line("if (!", source_.call("finite", "&temperature", 1),
                 " || temperature < 0.0f || temperature > ",
                 c_float(can_sample(policy_) ? most_temperature : 0), ") return 4;");
    source_.line("status = $_decide(state, observation, mask, outputs, action);");
    source_.line("if (status != 0) return status;");
    source_.line(
        "temperature = temperature > 0.0f ? ",
        source_.call("clamp", "temperature", c_float(least_temperature), c_float(most_temperature)),
        " : 1.0f;");
    write_probabilities();
    write_value();
    if (can_sample(policy_)) write_draws();
    source_.line("(void)seed;");
    source_.append("  return 0;\n}\n");
  }

 private:
  static std::string outputs_of(const Head& head) { return c_place("outputs", head.first); }
  static std::string mask_of(const Head& head) {
    return head.mask_width > 0 ? c_place("mask", head.mask_first) : "0";
  }

  void write_probabilities() {
    Index first = 0;
    for (const Head& head : policy_.heads) {
      const std::string to = c_place("sampling->probabilities", first);
      if (head.decoding == Decoding::bernoulli)
        source_.run("two_sided", to, text("outputs[", head.first, "]"), "temperature");
      if (head.decoding == Decoding::categorical)
        source_.run("softmax", to, outputs_of(head), head.width, mask_of(head), "temperature");
      first += probability_count(head);
    }
  }

  void write_value() {
    const Index last = policy_.output_count() - 1;
    if (has_value(policy_) && policy_.spec.kind == PolicyKind::stochastic) {
      source_.line("sampling->value = outputs[", last, "];");
      return;
    }
    source_.line("sampling->value = 0.0f;");
    if (!has_value(policy_)) return;
    const bool dueling = policy_.spec.kind == PolicyKind::dueling_q_values;
    for (const Head& head : policy_.heads)
      source_.line("sampling->value += ",
                   source_.call("best_q", outputs_of(head), head.width, mask_of(head),
                                dueling ? c_place("outputs", last) : "0"),
                   " / ", c_float(static_cast<float>(policy_.heads.size())), ";");
  }

  void write_draws() {
    source_.line("if (!(sampling->temperature > 0.0f)) return 0;");
    Index first = 0;
    for (Index i = 0; i < policy_.heads.size(); ++i) {
      source_.line("seed = ", source_.call("bits", "&sampling->seed"), ";");
      source_.line("action[", i, "] = ", drawn(i, first), ";");
      first += probability_count(policy_.heads[i]);
    }
  }

  std::string drawn(Index element, Index first_probability) {
    const Head& head = policy_.heads[element];
    const std::string low = c_float(head.low);
    const std::string high = c_float(head.high);
    if (const Index count = probability_count(head); count > 0) {
      const std::string choice = source_.call(
          "draw_choice", c_place("sampling->probabilities", first_probability), count, "&seed");
      return head.decoding == Decoding::bernoulli ? source_.call("clamp", choice, low, high)
                                                  : text(low, " + ", choice);
    }
    if (head.decoding == Decoding::beta)
      return source_.call("stretch",
                          source_.call("draw_beta", outputs_of(head), "temperature", "&seed"), low,
                          high);
    const std::string deviation =
        head.deviation
            ? c_float(std::exp(policy_.log_deviations[*head.deviation]))
            : source_.call(
                  "deviation",
                  source_.call("clamp", text("outputs[", policy_.heads.outputs() + element, "]"),
                               c_float(DrawnActions::least_log_deviation),
                               c_float(DrawnActions::most_log_deviation)));
    const std::string root = source_.call("root", "temperature");
    const std::string raw = text("outputs[", head.first, "] + ", deviation, " * ", root, " * ",
                                 source_.call("normal", "&seed"));
    if (head.decoding == Decoding::gaussian) return source_.call("clamp", raw, low, high);
    return source_.call("stretch", source_.call("tanh", raw), low, high);
  }

  const PolicyData& policy_;
  CSource& source_;
};

}  // namespace

std::span<const CHelper> c_sampling_helpers() { return sampling_helpers; }

void write_c_sampling(const PolicyData& policy, CSource& source) {
  SamplingWriter(policy, source).write();
}

}  // namespace tandem::detail
