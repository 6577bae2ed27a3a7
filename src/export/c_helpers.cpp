#include "export/c_source.hpp"

namespace tandem::detail {
namespace {

constexpr CHelper arithmetic[] = {
    {"clamp", R"(
static inline float $_clamp(float x, float low, float high) {
  return x < low ? low : x > high ? high : x;
}
)"},
    {"exp", R"(
/* For x <= 0: a Taylor series near 0, times a power of two. */
static inline float $_exp(float x) {
  float r, sum, half = 0.5f;
  int halvings;
  if (!(x > -87.0f)) return x < 0.0f ? 0.0f : x;
  halvings = (int)(0.5f - x * 1.44269504f);
  r = (x + (float)halvings * 0.693359375f) - (float)halvings * 2.12194440e-4f;
  sum = 1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040)));
  sum = 1.0f + r * (1.0f + r * (0.5f + r * (1.0f / 6 + r * sum)));
  for (; halvings > 0; halvings /= 2, half *= half) {
    if (halvings % 2 != 0) sum *= half;
  }
  return sum;
}
)"},
    {"tanh", R"(
/* A ratio of polynomials, fitted to a relative error of 3e-8. */
static inline float $_tanh(float given) {
  const float x = $_clamp(given, -9.0f, 9.0f), s = x * x;
  const float above = 1.0f + s * (0.133839805f + s * (3.49899632e-3f + s * (2.06612667e-5f + s * 1.34198277e-8f)));
  const float below = 1.0f + s * (0.46717302f + s * (2.58902073e-2f + s * (3.29103878e-4f + s * 7.80473173e-7f)));
  return x * above / below;
}
)"},
    {"logistic", R"(
static inline float $_logistic(float x) { return 0.5f + 0.5f * $_tanh(0.5f * x); }
)"},
    {"relu", R"(
static inline float $_relu(float x) { return x < 0.0f ? 0.0f : x; }
)"},
    {"elu", R"(
/* exp(x) - 1 is 2 t / (1 - t), with t = tanh(x / 2). */
static inline float $_elu(float x) {
  const float t = $_tanh(0.5f * (x > 0.0f ? 0.0f : x));
  return $_relu(x) + 2.0f * t / (1.0f - t);
}
)"},
    {"silu", R"(
static inline float $_silu(float x) { return (x < -18.0f ? -18.0f : x) * $_logistic(x); }
)"},
    {"gelu", R"(
/* The normal distribution function, as tanh of a polynomial that is fitted to an error of 7e-8. */
static inline float $_gelu(float x) {
  const float z = $_clamp(x, -6.0f, 6.0f), s = z * z;
  float sum = -5.52779531e-5f + s * (3.97311483e-6f + s * (-1.33646971e-7f + s * 1.80936562e-9f));
  sum = 0.797884493f + s * (3.63339113e-2f + s * (-3.2954725e-5f + s * sum));
  return (x < z ? z : x) * (0.5f + 0.5f * $_tanh(z * sum));
}
)"},
    {"softplus", R"(
/* log(1 + e) is 2 atanh(e / (2 + e)). */
static inline float $_softplus(float x) {
  const float e = $_exp(x < 0.0f ? x : -x), t = e / (2.0f + e);
  float sum = 0.0f;
  int k;
  for (k = 15; k > 0; k -= 2) sum = sum * t * t + 2.0f / (float)k;
  return (x > 0.0f ? x : 0.0f) + sum * t;
}
)"},
    {"inverse_root", R"(
/* For x > 0: Newton's method, once x is within [1, 4]. */
static inline float $_inverse_root(float x) {
  float scale = 1.0f, y = 0.7f;
  int i;
  for (i = 0; i < 64 && x > 4.0f; ++i, x *= 0.25f) scale *= 0.5f;
  for (i = 0; i < 64 && x < 1.0f; ++i, x *= 4.0f) scale *= 2.0f;
  for (i = 0; i < 6; ++i) y *= 1.5f - 0.5f * x * y * y;
  return y * scale;
}
)"},
};

constexpr CHelper input_helpers[] = {
    {"copy", R"(
static inline void $_copy(float *to, const float *from, long count) {
  while (count-- > 0) *to++ = *from++;
}
)"},
    {"finite", R"(
/* By the bits, read through a volatile, so that no fast-math flag can assume the answer. The bits of
 * 1 and of 2 together are the exponent's, whatever the order of the bytes. */
static inline int $_finite(const float *x, long count) {
  static const float one = 1.0f, two = 2.0f;
  const unsigned char *a = (const unsigned char *)&one, *b = (const unsigned char *)&two;
  const volatile unsigned char *bytes = (const volatile unsigned char *)x;
  for (; count > 0; --count, bytes += sizeof(float)) {
    unsigned i, clear = 0;
    for (i = 0; i < sizeof(float); ++i) clear |= (unsigned)(a[i] | b[i]) & ~(unsigned)bytes[i];
    if (clear == 0) return 0;
  }
  return 1;
}
)"},
    {"refuses", R"(
/* Whether infinity, minus infinity and NaN at `place` are each a bad observation. They are the bits
 * of 2 together with those of 1, -1 and 1.5. */
static inline int $_refuses($_state *state, float *observation, long place, const unsigned char *mask) {
  static const float parts[4] = {2.0f, 1.0f, -1.0f, 1.5f};
  const unsigned char *from = (const unsigned char *)parts;
  volatile unsigned char *to = (volatile unsigned char *)(observation + place);
  float action[@_ACTION_SIZE];
  unsigned kind, i;
  for (kind = 1; kind < 4; ++kind) {
    for (i = 0; i < sizeof(float); ++i) to[i] = (unsigned char)(from[i] | from[kind * sizeof(float) + i]);
    if ($_act(state, observation, mask, action) != 1) return 0;
  }
  return 1;
}
)"},
    {"whole", R"(
/* The bounds move on by `step` from one element to the next. */
static inline int $_whole(const float *x, long count, const float *low, const float *high, int step) {
  if (!$_finite(x, count)) return 0;
  for (; count > 0; --count, ++x, low += step, high += step) {
    if (*x < *low || *x > *high || *x != (float)(long)*x) return 0;
  }
  return 1;
}
)"},
    {"standardize", R"(
static inline void $_standardize(float *x, long count, const float *mean, const float *scale, float limit) {
  long i;
  for (i = 0; i < count; ++i) x[i] = $_clamp((x[i] - mean[i]) * scale[i], -limit, limit);
}
)"},
    {"one_hot", R"(
static inline void $_one_hot(float *to, const float *x, long count, const float *low, const float *high, int step) {
  long choice;
  for (; count > 0; --count, ++x, low += step, high += step) {
    for (choice = (long)*low; choice <= (long)*high; ++choice) *to++ = choice == (long)*x ? 1.0f : 0.0f;
  }
}
)"},
    {"rescale", R"(
static inline void $_rescale(float *x, long count, float divisor, float shift, float low, float high) {
  for (; count > 0; --count, ++x) *x = $_clamp(*x / divisor - shift, low, high);
}
)"},
};

constexpr CHelper layer_helpers[] = {
    {"linear", R"(
/* The outputs come in groups of 16, then of 4, then of 1. A group has its weights side by side for
 * each input, so that a compiler can keep its sums in vector registers. */
static inline void $_linear(float *y, long outputs, const float *x, long inputs, const float *weight, const float *bias) {
  float a[4], b[4], c[4], d[4];
  long i;
  int k;
  for (; outputs >= 16; outputs -= 16, y += 16, bias += 16) {
    for (k = 0; k < 4; ++k) a[k] = bias[k], b[k] = bias[4 + k], c[k] = bias[8 + k], d[k] = bias[12 + k];
    for (i = 0; i < inputs; ++i, weight += 16) {
      for (k = 0; k < 4; ++k) a[k] += x[i] * weight[k];
      for (k = 0; k < 4; ++k) b[k] += x[i] * weight[4 + k];
      for (k = 0; k < 4; ++k) c[k] += x[i] * weight[8 + k];
      for (k = 0; k < 4; ++k) d[k] += x[i] * weight[12 + k];
    }
    for (k = 0; k < 4; ++k) y[k] = a[k], y[4 + k] = b[k], y[8 + k] = c[k], y[12 + k] = d[k];
  }
  for (; outputs >= 4; outputs -= 4, y += 4, bias += 4) {
    for (k = 0; k < 4; ++k) a[k] = bias[k];
    for (i = 0; i < inputs; ++i, weight += 4) {
      for (k = 0; k < 4; ++k) a[k] += x[i] * weight[k];
    }
    for (k = 0; k < 4; ++k) y[k] = a[k];
  }
  for (; outputs > 0; --outputs) {
    float sum = *bias++;
    for (i = 0; i < inputs; ++i) sum += x[i] * *weight++;
    *y++ = sum;
  }
}
)"},
    {"layer_norm", R"(
static inline void $_layer_norm(float *x, long count, const float *gain, const float *bias) {
  float mean = 0.0f, squares = 0.0f, scale;
  long i;
  for (i = 0; i < count; ++i) mean += x[i];
  mean /= (float)count;
  for (i = 0; i < count; ++i) squares += (x[i] - mean) * (x[i] - mean);
  scale = $_inverse_root(squares / (float)count + 1e-5f);
  for (i = 0; i < count; ++i) x[i] = (x[i] - mean) * scale * gain[i] + bias[i];
}
)"},
    {"lstm", R"(
/* `x` and `h` are the input's and the state's shares of the gates. */
static inline void $_lstm(float *state, long n, const float *x, const float *h) {
  long i;
  for (i = 0; i < n; ++i, ++x, ++h) {
    state[n + i] = $_logistic(x[n] + h[n]) * state[n + i] +
                   $_logistic(x[0] + h[0]) * $_tanh(x[2 * n] + h[2 * n]);
    state[i] = $_logistic(x[3 * n] + h[3 * n]) * $_tanh(state[n + i]);
  }
}
)"},
    {"gru", R"(
/* `x` and `h` are the input's and the state's shares of the gates. */
static inline void $_gru(float *state, long n, const float *x, const float *h) {
  long i;
  for (i = 0; i < n; ++i, ++x, ++h) {
    const float fresh = $_tanh(x[2 * n] + $_logistic(x[0] + h[0]) * h[2 * n]);
    state[i] = fresh + $_logistic(x[n] + h[n]) * (state[i] - fresh);
  }
}
)"},
    {"mingru", R"(
static inline void $_mingru(float *state, long n, const float *x) {
  long i;
  for (i = 0; i < n; ++i) state[i] += $_logistic(x[i]) * (x[n + i] - state[i]);
}
)"},
};

constexpr CHelper image_and_list_helpers[] = {
    {"transpose", R"(
static inline void $_transpose(float *to, const float *from, long rows, long columns) {
  long i, j;
  for (i = 0; i < rows; ++i) {
    for (j = 0; j < columns; ++j) to[j * rows + i] = *from++;
  }
}
)"},
    {"patch", R"(
/* What a window of `lines` by `span` covers, with zeros off the image. Channels are last. */
static inline void $_patch(float *to, const float *image, long height, long width, long channels, long top, long left, long lines, long span) {
  const long first = left * channels, end = (left + span) * channels, line = width * channels;
  long y, i;
  for (y = top; y < top + lines; ++y) {
    const int on_image = y >= 0 && y < height;
    if (on_image && first >= 0 && end <= line) {
      for (i = first; i < end; ++i) *to++ = image[y * line + i];
    } else {
      for (i = first; i < end; ++i) *to++ = on_image && i >= 0 && i < line ? image[y * line + i] : 0.0f;
    }
  }
}
)"},
    {"pool", R"(
/* Over the same window. Unless `present` is null, it says which pixels count. */
static inline void $_pool(float *to, const float *image, long height, long width, long channels, long top, long left, long lines, long span, int average, const float *present) {
  long y, x, c, count = 0;
  for (c = 0; c < channels; ++c) to[c] = 0.0f;
  for (y = top < 0 ? 0 : top; y < top + lines && y < height; ++y) {
    for (x = left < 0 ? 0 : left; x < left + span && x < width; ++x) {
      const float *pixel = image + (y * width + x) * channels;
      if (present != 0 && !(present[y * width + x] > 0.0f)) continue;
      if (average || count == 0) {
        for (c = 0; c < channels; ++c) to[c] += pixel[c];
      } else {
        for (c = 0; c < channels; ++c) to[c] = to[c] > pixel[c] ? to[c] : pixel[c];
      }
      ++count;
    }
  }
  if (present == 0) count = lines * span;
  for (c = 0; average && count > 0 && c < channels; ++c) to[c] /= (float)count;
}
)"},
    {"presence", R"(
static inline void $_presence(float *to, const float *x, long entities, long features) {
  long i;
  for (; entities > 0; --entities, ++to, x += features) {
    *to = 0.0f;
    for (i = 0; i < features; ++i) *to = x[i] < 0.0f || x[i] > 0.0f ? 1.0f : *to;
  }
}
)"},
    {"attend", R"(
/* Each entity of `x` has its queries, keys and values, `width` of each, in heads of `size`. */
static inline void $_attend(float *to, const float *x, const float *present, long entities, long width, long size, float scale, float *shares) {
  long own, head, other, i;
  for (i = 0; i < entities * width; ++i) to[i] = 0.0f;
  for (own = 0; own < entities; ++own) {
    for (head = 0; head < width && present[own] > 0.0f; head += size) {
      const float *query = x + own * 3 * width + head;
      float *out = to + own * width + head, best = -3.4e38f, total = 0.0f;
      for (other = 0; other < entities; ++other) {
        const float *key = x + (other * 3 + 1) * width + head;
        float score = 0.0f;
        if (!(present[other] > 0.0f)) continue;
        for (i = 0; i < size; ++i) score += query[i] * key[i];
        shares[other] = scale * score;
        best = shares[other] > best ? shares[other] : best;
      }
      for (other = 0; other < entities; ++other) {
        const float *value = x + (other * 3 + 2) * width + head;
        float share;
        if (!(present[other] > 0.0f)) continue;
        share = $_exp(shares[other] - best);
        total += share;
        for (i = 0; i < size; ++i) out[i] += share * value[i];
      }
      for (i = 0; i < size; ++i) out[i] /= total;
    }
  }
}
)"},
};

constexpr CHelper action_helpers[] = {
    {"any", R"(
static inline int $_any(const unsigned char *mask, long count) {
  while (count-- > 0) {
    if (mask[count] != 0) return 1;
  }
  return 0;
}
)"},
    {"best", R"(
static inline float $_best(const float *x, long count, const unsigned char *mask) {
  long i, best = -1;
  for (i = 0; i < count; ++i) {
    if ((mask == 0 || mask[i] != 0) && (best < 0 || x[i] > x[best])) best = i;
  }
  return (float)best;
}
)"},
    {"beta_mode", R"(
static inline float $_beta_mode(const float *x) {
  const float top = x[0] > x[1] ? x[0] : x[1];
  const float a = $_softplus(top < -20.0f ? x[0] - top - 20.0f : x[0]);
  const float b = $_softplus(top < -20.0f ? x[1] - top - 20.0f : x[1]);
  return a / (a + b);
}
)"},
    {"stretch", R"(
/* From [-1, 1] to the bounds. */
static inline float $_stretch(float x, float low, float high) {
  return $_clamp((0.5f * low + 0.5f * high) + x * (0.5f * high - 0.5f * low), low, high);
}
)"},
};

}  // namespace

std::map<std::string_view, std::string_view> c_helpers() {
  std::map<std::string_view, std::string_view> all;
  for (const auto group : std::initializer_list<std::span<const CHelper>>{
           arithmetic, input_helpers, layer_helpers, image_and_list_helpers, action_helpers,
           c_sampling_helpers()})
    all.insert(group.begin(), group.end());
  return all;
}

}  // namespace tandem::detail
