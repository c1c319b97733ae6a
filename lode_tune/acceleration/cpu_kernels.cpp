// The two hot layers of a ResNet on one CPU core, for channels-last float32 tensors.
//
// A 3 x 3, stride-1 convolution by Winograd's F(4 x 4, 3 x 3) (Lavin and Gray, 2016): each 6 x 6 tile is
// transformed, 36 matrix products mix the channels, and the result is transformed back. That takes a
// quarter of the multiplications. And batch norm with its shortcut and ReLU, in as few passes as it can be.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

using Index = long;
using Vec = float __attribute__((vector_size(32)));
#define INLINE static inline __attribute__((always_inline))

constexpr Index LANES = 8, POINTS = 36, ROWS = 4;
constexpr Index SKEW = 16;  // keeps the 36 planes out of each other's cache sets

INLINE Vec load(const float* from) { Vec v; std::memcpy(&v, from, sizeof v); return v; }
INLINE void store(float* to, Vec v) { std::memcpy(to, &v, sizeof v); }
INLINE Index vectors(Index channels) { return (channels + LANES - 1) / LANES; }
// A ragged last vector overlaps the one before it, and writes the same values there.
INLINE Index offset(Index vector, Index channels) { return std::min(vector * LANES, channels - LANES); }

// The one-dimensional transforms, for the points 0, 1, -1, 2, -2 and infinity.
struct Input {
  static constexpr int FROM = 6, TO = 6;
  INLINE void apply(const Vec* d, Vec* r) {
    Vec a = d[4] - 4.f * d[2], b = d[3] - 4.f * d[1], c = d[4] - d[2], e = d[3] - d[1];
    r[0] = 4.f * d[0] - 5.f * d[2] + d[4];
    r[1] = a + b; r[2] = a - b; r[3] = c + 2.f * e; r[4] = c - 2.f * e;
    r[5] = 4.f * d[1] - 5.f * d[3] + d[5];
  }
};
struct Filter {
  static constexpr int FROM = 3, TO = 6;
  INLINE void apply(const Vec* g, Vec* r) {
    Vec a = (g[0] + g[2]) * (-1.f / 6), b = g[1] * (-1.f / 6);
    Vec c = g[0] * (1.f / 24) + g[2] * (1.f / 6), e = g[1] * (1.f / 12);
    r[0] = g[0] * .25f; r[1] = a + b; r[2] = a - b; r[3] = c + e; r[4] = c - e; r[5] = g[2];
  }
};
struct Output {
  static constexpr int FROM = 6, TO = 4;
  INLINE void apply(const Vec* m, Vec* r) {
    Vec a = m[1] + m[2], b = m[1] - m[2], c = m[3] + m[4], e = m[3] - m[4];
    r[0] = m[0] + a + c; r[1] = b + 2.f * e; r[2] = a + 4.f * c; r[3] = b + 8.f * e + m[5];
  }
};
// The transposes of the last two, through which the weights' gradient flows.
struct OutputGradient {
  static constexpr int FROM = 4, TO = 6;
  INLINE void apply(const Vec* y, Vec* r) {
    Vec a = y[0] + y[2], b = y[1] + y[3], c = y[0] + 4.f * y[2], e = 2.f * y[1] + 8.f * y[3];
    r[0] = y[0]; r[1] = a + b; r[2] = a - b; r[3] = c + e; r[4] = c - e; r[5] = y[3];
  }
};
struct FilterGradient {
  static constexpr int FROM = 6, TO = 3;
  INLINE void apply(const Vec* u, Vec* r) {
    Vec a = (u[1] + u[2]) * (-1.f / 6), c = u[3] + u[4];
    r[0] = u[0] * .25f + a + c * (1.f / 24);
    r[1] = (u[2] - u[1]) * (1.f / 6) + (u[3] - u[4]) * (1.f / 12);
    r[2] = a + c * (1.f / 6) + u[5];
  }
};

// Down the columns, then along the rows: read(row, column) gives a vector, write(row, column, v) takes one.
template <class T, class Read, class Write> INLINE void transform(Read read, Write write) {
  Vec half[T::TO][T::FROM], in[T::FROM], out[T::TO];
  for (int column = 0; column < T::FROM; column++) {
    for (int row = 0; row < T::FROM; row++) in[row] = read(row, column);
    T::apply(in, out);
    for (int row = 0; row < T::TO; row++) half[row][column] = out[row];
  }
  for (int row = 0; row < T::TO; row++) {
    T::apply(half[row], out);
    for (int column = 0; column < T::TO; column++) write(row, column, out[column]);
  }
}

// c (m x n) takes, or gains, a (m x k) times b (k x n). m is a multiple of ROWS.
struct Product {
  const float* a; Index a_row, a_step;
  const float* b; bool b_packed;  // packed: vector by vector, k rows each
  float* c; Index m, n, k; bool add;

  template <int WIDTH> void columns(Index first) const {
    const Index b_step = b_packed ? LANES : n;
    Index at[WIDTH], b_at[WIDTH];
    for (int v = 0; v < WIDTH; v++) {
      at[v] = offset(first + v, n);
      b_at[v] = b_packed ? (first + v) * k * LANES : at[v];
    }
    for (Index i = 0; i < m; i += ROWS) {
      Vec sum[ROWS][WIDTH];
      for (int r = 0; r < ROWS; r++)
        for (int v = 0; v < WIDTH; v++) sum[r][v] = add ? load(c + (i + r) * n + at[v]) : Vec{};
      const float *left = a + i * a_row, *right = b;
      for (Index p = 0; p < k; p++, left += a_step, right += b_step) {
        Vec row[WIDTH];
        for (int v = 0; v < WIDTH; v++) row[v] = load(right + b_at[v]);
        for (int r = 0; r < ROWS; r++)
          for (int v = 0; v < WIDTH; v++) sum[r][v] += left[r * a_row] * row[v];
      }
      for (int r = 0; r < ROWS; r++)
        for (int v = 0; v < WIDTH; v++) store(c + (i + r) * n + at[v], sum[r][v]);
    }
  }

  // Overlapping vectors must share a call, or `add` would count them twice: so a ragged n is at most 24.
  void run() const {
    for (Index first = 0, left = vectors(n); left;) {
      Index width = left == 4 ? 2 : std::min<Index>(left, 3);
      width == 3 ? columns<3>(first) : width == 2 ? columns<2>(first) : columns<1>(first);
      first += width, left -= width;
    }
  }
};

// A batch of maps cut into 4 x 4 tiles, which are worked through a cache-sized block at a time.
struct Tiling {
  Index height, width, channels, across, down, count, block, plane;

  Tiling(Index images, Index h, Index w, Index c)
      : height(h), width(w), channels(c), across((w + 3) / 4), down((h + 3) / 4), count(images * across * down),
        block(c <= 40 ? 32 : 128), plane(std::min(block, count + ROWS) * c + SKEW) {}

  // Calls visit(the tile's place in a plane, its first pixel's place, its top, its left) for each vector.
  template <class Visit> void each(Index first, Index tiles, Visit visit) const {
    for (Index t = 0; t < tiles; t++) {
      Index tile = first + t, top = tile / across % down * 4, left = tile % across * 4;
      Index pixel = ((tile / (across * down) * height + top) * width + left) * channels;
      for (Index v = 0; v < vectors(channels); v++)
        visit(t * channels + offset(v, channels), pixel + offset(v, channels), top, left);
    }
  }

  bool inside(Index y, Index x) const { return size_t(y) < size_t(height) && size_t(x) < size_t(width); }

  template <class T> void gather(const float* maps, float* planes, Index first, Index tiles) const {
    const Tiling s = *this;
    constexpr Index margin = (T::FROM - 4) / 2;
    each(first, tiles, [=](Index place, Index pixel, Index top, Index left) {
      auto write = [=](Index y, Index x, Vec v) { store(planes + (y * 6 + x) * s.plane + place, v); };
      auto read = [=](Index y, Index x) { return load(maps + pixel + ((y - margin) * s.width + x - margin) * s.channels); };
      if (s.inside(top - margin, left - margin) && s.inside(top + 3 + margin, left + 3 + margin))
        transform<T>(read, write);
      else
        transform<T>([=](Index y, Index x) { return s.inside(top + y - margin, left + x - margin) ? read(y, x) : Vec{}; }, write);
    });
  }

  void scatter(const float* planes, float* maps, Index first, Index tiles) const {
    const Tiling s = *this;
    each(first, tiles, [=](Index place, Index pixel, Index top, Index left) {
      transform<Output>([=](Index y, Index x) { return load(planes + (y * 6 + x) * s.plane + place); },
                        [=](Index y, Index x, Vec v) {
                          if (s.inside(top + y, left + x)) store(maps + pixel + (y * s.width + x) * s.channels, v);
                        });
    });
  }
};

struct Scratch { float *filters, *inputs, *outputs; Index filter_plane; };

static Scratch scratch_for(const Tiling& tiling) {
  thread_local std::vector<float> kept;
  Index filter_plane = tiling.channels * vectors(tiling.channels) * LANES + SKEW;
  kept.resize(std::max<size_t>(kept.size(), POINTS * (filter_plane + 2 * tiling.plane) + SKEW));
  float* start = kept.data() + (-reinterpret_cast<size_t>(kept.data()) % 64) / sizeof(float);
  return {start, start + POINTS * filter_plane, start + POINTS * (filter_plane + tiling.plane), filter_plane};
}

// Weights are [output][3][3][input], with as many outputs as inputs. `backward` gives the input's gradient.
extern "C" void convolve(const float* maps, const float* weights, float* result,
                         Index images, Index height, Index width, Index c, Index backward) {
  const Tiling tiling(images, height, width, c);
  const Scratch s = scratch_for(tiling);
  for (Index v = 0; v < vectors(c); v++)
    for (Index from = 0, to = offset(v, c); from < c; from++) {
      auto write = [=](Index y, Index x, Vec u) { store(s.filters + (y * 6 + x) * s.filter_plane + (v * c + from) * LANES, u); };
      if (backward)
        transform<Filter>([=](Index y, Index x) { return load(weights + (from * 9 + 8 - y * 3 - x) * c + to); }, write);
      else
        transform<Filter>([=](Index y, Index x) {
          const float* w = weights + (to * 9 + y * 3 + x) * c + from;
          return Vec{w[0], w[9 * c], w[18 * c], w[27 * c], w[36 * c], w[45 * c], w[54 * c], w[63 * c]};
        }, write);
    }
  for (Index first = 0; first < tiling.count; first += tiling.block) {
    // The rows that round a block up hold leftovers, and their results are never read.
    Index tiles = std::min(tiling.block, tiling.count - first), rows = (tiles + ROWS - 1) / ROWS * ROWS;
    tiling.gather<Input>(maps, s.inputs, first, tiles);
    for (Index p = 0; p < POINTS; p++)
      Product{s.inputs + p * tiling.plane, c, 1, s.filters + p * s.filter_plane, true,
              s.outputs + p * tiling.plane, rows, c, c, false}.run();
    tiling.scatter(s.outputs, result, first, tiles);
  }
}

extern "C" void weight_gradient(const float* maps, const float* gradient, float* result,
                                Index images, Index height, Index width, Index c) {
  const Tiling tiling(images, height, width, c);
  const Scratch s = scratch_for(tiling);
  for (Index first = 0; first < tiling.count; first += tiling.block) {
    Index tiles = std::min(tiling.block, tiling.count - first);
    tiling.gather<Input>(maps, s.inputs, first, tiles);
    tiling.gather<OutputGradient>(gradient, s.outputs, first, tiles);
    for (Index p = 0; p < POINTS; p++)
      Product{s.outputs + p * tiling.plane, 1, c, s.inputs + p * tiling.plane, false,
              s.filters + p * s.filter_plane, c, c, tiles, first > 0}.run();
  }
  for (Index output = 0; output < c; output++)
    for (Index v = 0; v < vectors(c); v++) {
      Index input = offset(v, c);
      transform<FilterGradient>(
          [=](Index y, Index x) { return load(s.filters + (y * 6 + x) * s.filter_plane + output * c + input); },
          [=](Index y, Index x, Vec g) { store(result + (output * 9 + y * 3 + x) * c + input, g); });
    }
}

// Two sums for each channel, of what add(place, channel, first, second) adds: in floats over a few rows, and
// in doubles over the rest.
template <class Add> INLINE std::vector<double> channel_sums(Index rows, Index c, Add add) {
  constexpr Index CHUNK = 32;
  std::vector<double> sums(2 * c);
  for (Index start = 0; start < rows; start += CHUNK)
    for (Index v = 0; v < vectors(c); v++) {
      Vec first{}, second{};
      Index at = offset(v, c);
      for (Index row = start; row < std::min(rows, start + CHUNK); row++) add(row * c + at, at, first, second);
      for (Index lane = v * LANES - at; lane < LANES; lane++)
        sums[at + lane] += first[lane], sums[c + at + lane] += second[lane];
    }
  return sums;
}

// Training-mode batch norm of one part. `statistics` takes each channel's mean, then its 1 / deviation.
extern "C" void normalise(const float* maps, const float* shortcut, const float* weight, const float* bias,
                          float* running_mean, float* running_variance, float* statistics, float* result,
                          Index rows, Index c, Index relu) {
  constexpr double MOMENTUM = 0.1, EPSILON = 1e-5;
  float *mean = statistics, *inverse = statistics + c;
  auto sums = channel_sums(rows, c, [=](Index place, Index, Vec& total, Vec&) { total += load(maps + place); });
  for (Index i = 0; i < c; i++) mean[i] = sums[i] / rows;
  sums = channel_sums(rows, c, [=](Index place, Index at, Vec& total, Vec&) {
    Vec centred = load(maps + place) - load(mean + at);
    total += centred * centred;
  });
  std::vector<float> scales(c);
  float* scale = scales.data();
  for (Index i = 0; i < c; i++) {
    inverse[i] = 1 / std::sqrt(sums[i] / rows + EPSILON);
    scale[i] = weight[i] * inverse[i];
    running_mean[i] += MOMENTUM * (mean[i] - running_mean[i]);
    running_variance[i] += MOMENTUM * (sums[i] / (rows - 1) - running_variance[i]);
  }
  for (Index row = 0; row < rows; row++)
    for (Index v = 0; v < vectors(c); v++) {
      Index at = offset(v, c), place = row * c + at;
      Vec y = (load(maps + place) - load(mean + at)) * load(scale + at) + load(bias + at);
      if (shortcut) y += load(shortcut + place);
      store(result + place, relu ? (y < 0 ? Vec{} : y) : y);  // written so that NaN stays NaN
    }
}

// `result` is the forward one, or null without a ReLU. The weight's and the bias's gradients are added to.
extern "C" void normalise_gradient(const float* gradient, const float* maps, const float* result,
                                   const float* weight, const float* statistics, float* maps_gradient,
                                   float* shortcut_gradient, float* weight_gradient, float* bias_gradient,
                                   Index rows, Index c) {
  const float *mean = statistics, *inverse = statistics + c;
  auto passed = [=](Index place) {
    return result ? (load(result + place) <= 0 ? Vec{} : load(gradient + place)) : load(gradient + place);
  };
  auto sums = channel_sums(rows, c, [=](Index place, Index at, Vec& total, Vec& along) {
    Vec g = passed(place);
    total += g, along += g * (load(maps + place) - load(mean + at));
  });
  std::vector<float> factors(3 * c);
  float *scale = factors.data(), *level = scale + c, *slope = level + c;
  for (Index i = 0; i < c; i++) {
    bias_gradient[i] += sums[i];
    weight_gradient[i] += sums[c + i] * inverse[i];
    scale[i] = weight[i] * inverse[i];
    level[i] = sums[i] / rows;
    slope[i] = sums[c + i] / rows * inverse[i] * inverse[i];
  }
  for (Index row = 0; row < rows; row++)
    for (Index v = 0; v < vectors(c); v++) {
      Index at = offset(v, c), place = row * c + at;
      Vec g = passed(place), centred = load(maps + place) - load(mean + at);
      store(maps_gradient + place, (g - load(level + at) - centred * load(slope + at)) * load(scale + at));
      if (shortcut_gradient) store(shortcut_gradient + place, g);
    }
}
