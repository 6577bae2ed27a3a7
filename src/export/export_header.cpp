#include <algorithm>

#include "export/c_network.hpp"
#include "export/c_sampling.hpp"
#include "export/probe.hpp"
#include "policy/sampling.hpp"
#include "tandem/export/export.hpp"

namespace tandem {
namespace detail {
namespace {

/// A policy that works in more floats than this does so in its state, and not on the stack.
constexpr Index most_on_stack = 16384;

constexpr std::string_view state_text = R"(
/* What one entity remembers. Zero it, or call $_reset, before each episode. */
typedef struct {
  int started;
  float kept[@_KEPT_SIZE + 1];
)";

constexpr std::string_view interface_text = R"(} $_state;

static inline void $_reset($_state *state) { state->started = 0; }

/* Writes the deterministic action, within its bounds. `mask` has a byte for each choice, nonzero
 * where it is legal, and is null if @_MASK_SIZE is 0. Returns 0; or, with nothing changed, 1 for a
 * bad observation, 2 for a mask that leaves no choice, or 3 if the network overflowed. */
static inline int $_act($_state *state, const float *observation, const unsigned char *mask, float *action);

/* Set the first two members. Each action then moves the seed on, and fills the other two. */
typedef struct {
  float temperature; /* 0 gives the deterministic action, and 1 samples as in training. */
  unsigned long long seed;
  /* For each discrete element: one for each choice, or for false and true. At a temperature of 0,
   * they are those of 1. The array has one to spare. */
  float probabilities[@_PROBABILITY_COUNT + 1];
  float value; /* 0 unless @_HAS_VALUE. */
} $_sampling;

/* As $_act, but it draws the action. It returns 4 for a temperature that is not from 0 to 1e6, or
 * that is above 0 when @_CAN_SAMPLE is 0. */
static inline int $_sample($_state *state, const float *observation, const unsigned char *mask, $_sampling *sampling, float *action);

/* The same step, but it writes the network's @_OUTPUT_SIZE outputs in place of an action. */
static inline int $_forward($_state *state, const float *observation, float *outputs);

/* Replays a short episode. Returns 0 if this build gives what Tandem gave, and refuses NaN and
 * infinity in every field. Otherwise it returns 1. */
static inline int $_self_test(void);

/* The rest is private. */

)";

constexpr std::string_view self_test_text = R"(
  unsigned char mask[@_MASK_SIZE + 1];
  float got[@_OUTPUT_SIZE + @_ACTION_SIZE];
  long step, i;
  for (i = 0; i <= @_MASK_SIZE; ++i) mask[i] = 1;
  $_reset(&first);
  $_reset(&second);
  for (step = 0; step < steps; ++step, observation += @_OBSERVATION_SIZE) {
    if ($_forward(&first, observation, got) != 0) return 1;
    if ($_act(&second, observation, mask, got + @_OUTPUT_SIZE) != 0) return 1;
    if (!$_finite(got, @_OUTPUT_SIZE + @_ACTION_SIZE)) return 1;
    for (i = 0; i < @_OUTPUT_SIZE + @_ACTION_SIZE; ++i, ++expected, ++tolerance) {
      if (!(got[i] - *expected <= *tolerance && *expected - got[i] <= *tolerance)) return 1;
    }
  }
)";

/// Macros for where each named field starts: one of its name's ASCII letters and digits, and one
/// that spells out a name which is not ASCII or has none of those.
std::string field_macros(std::string_view role, const Space& space) {
  std::string out;
  std::set<std::string> taken;
  for (const auto spell : {c_identifier, c_spelled_out}) {
    for (std::size_t i = 0; space.named() && i < space.fields().size(); ++i) {
      const Field& field = space.fields()[i];
      const std::string name = spell(field.name);
      if (name.empty()) continue;
      std::string macro = text("@_", role, "_AT_", name);
      while (!taken.insert(CSource::with_prefix(macro, "")).second) macro += text("_", i);
      out += text("#define ", macro, " ", space.find(field.name).second, " /* ",
                  c_comment(field.name), ", ", name_of(field.kind), " ", field.shape, " */\n");
    }
  }
  return out;
}

/// An include guard that tells the same file from another policy's with the same prefix.
std::string guarded(const std::string& body) {
  std::uint32_t hash = 0;
  for (const unsigned char byte : body) hash = (hash * 31U + byte) % 100'000'007U;
  return text(
      "#if defined(@_TANDEM_H) && @_TANDEM_H + 0 != ", hash, "\n",
      "#error \"Another policy has the prefix $. Export one of them with another --name.\"\n",
      "#elif !defined(@_TANDEM_H)\n#define @_TANDEM_H ", hash, "\n\n", body, "\n#endif\n");
}

/// In C a frame is the shipped observation's floats, and the arena is the row program's.
class HeaderWriter {
 public:
  explicit HeaderWriter(const PolicyData& policy)
      : policy_(policy),
        program_(*policy.program),
        frame_(policy.shipped.observation.size()),
        older_((policy.spec.history - 1) * frame_),
        work_(program_.arena_size() + older_ + frame_) {}

  std::string write(const std::string& environment) {
    write_forward();
    write_act();
    write_c_sampling(policy_, source_);
    write_self_test();
    const EnvironmentSpec& spec = policy_.shipped;
    const Index stack = ((is_large() ? 0 : work_) + policy_.output_count()) * Index{sizeof(float)};
    const std::string body = text(
        "#define @_OBSERVATION_SIZE ", frame_, "\n", field_macros("OBSERVATION", spec.observation),
        "#define @_ACTION_SIZE ", spec.action.size(), "\n", field_macros("ACTION", spec.action),
        "#define @_MASK_SIZE ", spec.mask_size(), "\n", "#define @_OUTPUT_SIZE ",
        policy_.heads.outputs(), "\n", "#define @_PROBABILITY_COUNT ", probability_count(policy_),
        "\n", "#define @_CAN_SAMPLE ", can_sample(policy_) ? 1 : 0, "\n", "#define @_HAS_VALUE ",
        has_value(policy_) ? 1 : 0, "\n", "#define @_KEPT_SIZE ", older_ + policy_.state_size, "\n",
        state_text,
        is_large() ? text("  float work[", work_, "]; /* Too large for a stack. */\n") : "",
        interface_text, source_.definitions());
    return text("/* A policy exported by Tandem",
                environment.empty() || environment.starts_with('{')
                    ? ""
                    : ", for " + c_comment(environment),
                ".\n * It is C99, and needs no library. An action takes about ", stack,
                " bytes of stack. */\n\n", guarded(body));
  }

 private:
  bool is_large() const { return work_ > most_on_stack; }

  Index place_of(const Field& field) const {
    return policy_.shipped.observation.find(field.name).second;
  }

  void write_forward() {
    source_.append(
        "\nstatic inline int $_run($_state *state, const float *observation, float *outputs, long "
        "count) {\n");
    if (is_large()) {
      source_.line("float *const arena = state->work, *const row = arena + ", program_.arena_size(),
                   ";");
    } else {
      source_.line("float row[", older_ + frame_, "], arena[", program_.arena_size(), "];");
    }
    source_.line("long i;");
    write_frame();
    source_.line("for (i = 0; i < ", older_,
                 "; ++i) row[i] = state->started ? state->kept[i] : row[", older_, " + i % ",
                 frame_, "];");
    source_.line("for (i = 0; i < ", policy_.state_size,
                 "; ++i) arena[i] = state->started ? state->kept[", older_, " + i] : 0.0f;");
    write_c_network(policy_, source_);
    const RowProgram::Step& last = program_.steps().back();
    source_.line("if (!", source_.call("finite", c_place("arena", last.to), last.size),
                 ") return 3;");
    source_.run("copy", "outputs", c_place("arena", last.to), "count");
    source_.copy("state->kept", c_place("row", frame_), older_);
    source_.copy(c_place("state->kept", older_), "arena", policy_.state_size);
    source_.line("state->started = 1;");
    source_.append(R"(  return 0;
}

static inline int $_forward($_state *state, const float *observation, float *outputs) {
  return $_run(state, observation, outputs, @_OUTPUT_SIZE);
}
)");
  }

  void write_frame() {
    for (const Field& field : policy_.shipped.observation.fields()) {
      const std::string values = c_place("observation", place_of(field));
      source_.line("if (!",
                   field.kind == Kind::real
                       ? source_.call("finite", values, field.size())
                       : source_.call("whole", values, field.size(), source_.bounds_of(field)),
                   ") return 1;");
    }
    source_.copy(c_place("row", older_), "observation", frame_);
    for (const Field& field : policy_.shipped.observation.fields()) {
      move_channels_first(field);
      if (!policy_.spec.normalized || field.kind != Kind::real) continue;
      const auto own = policy_.standardizer.of(policy_.spec.environment.observation, field.name);
      const std::string means = source_.array(own.means);
      source_.run("standardize", c_place("row", older_ + place_of(field)), field.size(), means,
                  source_.array(own.scales), c_float(normalized_limit));
    }
  }

  void move_channels_first(const Field& field) {
    const Space& space = policy_.shipped.observation;
    if (space.channels() != Channels::last || !has_channels(space, field)) return;
    const Index pixels = field.shape.end()[-3] * field.shape.end()[-2];
    const Index channels = field.shape.back();
    for (Index at = place_of(field); at < place_of(field) + field.size(); at += pixels * channels)
      source_.run("transpose", c_place("row", older_ + at), c_place("observation", at), pixels,
                  channels);
  }

  std::string decoded(const Head& head) {
    const std::string output = text("outputs[", head.first, "]");
    const std::string low = c_float(head.low);
    const std::string high = c_float(head.high);
    switch (head.decoding) {
      case Decoding::bernoulli:
        return source_.call("clamp", output + " > 0.0f ? 1.0f : 0.0f", low, high);
      case Decoding::categorical:
        return text(low, " + ",
                    source_.call("best", c_place("outputs", head.first), head.width,
                                 head.mask_width > 0 ? c_place("mask", head.mask_first) : "0"));
      case Decoding::gaussian:
        return source_.call("clamp", output, low, high);
      case Decoding::beta:
        return source_.call(
            "stretch",
            text("2.0f * ", source_.call("beta_mode", c_place("outputs", head.first)), " - 1.0f"),
            low, high);
      default:
        return source_.call("stretch", source_.call("tanh", output), low, high);
    }
  }

  void write_act() {
    source_.append(
        "\nstatic inline int $_decide($_state *state, const float *observation, const unsigned "
        "char "
        "*mask, float *outputs, float *action) {\n");
    source_.line("int status;");
    source_.line(policy_.shipped.masked ? "if (mask == 0) return 2;" : "(void)mask;");
    for (const Head& head : policy_.heads) {
      if (head.mask_width > 0)
        source_.line("if (!",
                     source_.call("any", c_place("mask", head.mask_first), head.mask_width),
                     ") return 2;");
    }
    source_.line("status = $_run(state, observation, outputs, ", policy_.output_count(), ");");
    source_.line("if (status != 0) return status;");
    for (Index i = 0; i < policy_.heads.size(); ++i)
      source_.line("action[", i, "] = ", decoded(policy_.heads[i]), ";");
    source_.append(
        "  return 0;\n}\n\nstatic inline int $_act($_state *state, const float *observation, const "
        "unsigned char *mask, float *action) {\n");
    source_.line("float outputs[", policy_.output_count(), "];");
    source_.append("  return $_decide(state, observation, mask, outputs, action);\n}\n");
  }

  void write_self_test() {
    const Probe probe(policy_);
    source_.append("\nstatic inline int $_self_test(void) {\n");
    source_.line("const float *observation = ", source_.array(probe.observations.flat()), ";");
    source_.line("const float *expected = ", source_.array(probe.expected.flat()), ";");
    source_.line("const float *tolerance = ", source_.array(probe.tolerances.flat()), ";");
    const char* const storage = is_large() ? "static " : "";
    source_.line(storage, "$_state first, second;");
    source_.line(storage, "float bad[@_OBSERVATION_SIZE];");
    source_.append(text("  const long steps = ", probe.observations.rows(), ";", self_test_text));
    for (const Field& field : policy_.shipped.observation.fields()) {
      source_.copy("bad", "observation - @_OBSERVATION_SIZE", frame_);
      source_.line(
          "if (!",
          source_.call("refuses", "&second", "bad", place_of(field) + field.size() - 1, "mask"),
          ") return 1;");
    }
    source_.append("  return 0;\n}\n");
  }

  const PolicyData& policy_;
  const RowProgram& program_;
  Index frame_;
  Index older_;
  Index work_;
  CSource source_;
};

}  // namespace
}  // namespace detail

std::string export_header(const Policy& policy, const HeaderOptions& options) {
  const detail::PolicyData& data = detail::data_of(policy);
  if (!data.program) {
    const detail::Plan plan(data.spec.network_spec());
    detail::refuse("a C header cannot hold the module '",
                   plan.find<detail::op::Module>()->recipe.name,
                   "'; run this policy through tandem::torch");
  }
  std::string prefix = detail::c_identifier(options.name);
  if (prefix.empty() || prefix.front() <= '9') prefix = detail::c_identifier("policy_" + prefix);
  return detail::CSource::with_prefix(detail::HeaderWriter(data).write(policy.environment()),
                                      prefix);
}

}  // namespace tandem
