// A 3 x 3, stride-1 convolution on one CPU core, for channels-last float32 tensors.
//
// It is Winograd's F(4 x 4, 3 x 3) (Lavin and Gray, 2016): each 6 x 6 tile is transformed, 36 matrix products
// mix the channels, and the result is transformed back. That takes a quarter of the multiplications.

#include <utility>
#include <vector>

// A lane holds a channel and no sum crosses lanes, so a vector's width changes the speed and not the result.
// ROWS rows of WIDEST vectors are as many running sums as the registers hold.
#ifdef __AVX512F__
constexpr long LANES = 16, WIDEST = 5;
#else
constexpr long LANES = 8, WIDEST = 3;
#endif
#include "cpu_vectors.h"

constexpr Index POINTS = 36, ROWS = 4;
constexpr Index SKEW = 16;  // keeps the 36 planes out of each other's cache sets

template <size_t... LANE> INLINE Vec load_every(const float* from, Index step, std::index_sequence<LANE...>) {
  return Vec{from[LANE * step]...};
}

// When it tunes for Zen, GCC would load the vector again for each product.
INLINE Vec in_a_register(Vec v) {
#ifdef __AVX__
  asm("" : "+v"(v));
#endif
  return v;
}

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

// In a plane, each vector of a row has an aligned place of its own, so a ragged last one is moved along.
INLINE Index padded(Index channels) { return vectors(channels) * LANES; }
INLINE Index unmoved(Index channels) { return channels / LANES * LANES; }
INLINE Index slot(Index channel, Index channels) { return channel < unmoved(channels) ? channel : channel + padded(channels) - channels; }

// The running sums of ROWS rows of a matrix product, WIDTH vectors wide.
template <int WIDTH> struct Sums {
  Vec sum[ROWS][WIDTH];

  template <class Visit> __attribute__((always_inline)) void each(Visit visit) {
    for (int r = 0; r < ROWS; r++)
      for (int v = 0; v < WIDTH; v++) visit(sum[r][v], r, v * LANES);
  }
  // Adds `steps` products of a column of a and a row of b.
  __attribute__((always_inline)) void gain(const float* a, Index a_row, Index a_step, const float* b, Index b_step, Index steps) {
    for (Index p = 0; p < steps; p++, a += a_step, b += b_step) {
      Vec row[WIDTH];
      for (int v = 0; v < WIDTH; v++) row[v] = in_a_register(load(b + v * LANES));
      each([&](Vec& total, int r, Index at) { total += a[r * a_row] * row[at / LANES]; });
    }
  }
};

// Calls visit(empty Sums, their first place in a row) until a row of `left` vectors is covered.
template <int WIDTH = WIDEST, class Visit> INLINE void across_a_row(Index left, Visit visit, Index first = 0) {
  // A single vector would leave too few sums to hide the latency.
  for (; left >= WIDTH && (left != WIDTH + 1 || WIDTH <= 2); left -= WIDTH, first += WIDTH * LANES) visit(Sums<WIDTH>{}, first);
  if constexpr (WIDTH > 1) across_a_row<WIDTH - 1>(left, visit, first);
}

// outputs (tiles x c) = inputs (tiles x c) times filters (c x c). `tiles` is a multiple of ROWS.
static void mix_channels(const float* inputs, const float* filters, float* outputs, Index tiles, Index c) {
  const Index row = padded(c), whole = unmoved(c);
  across_a_row(vectors(c), [=](auto empty, Index first) {
    for (Index t = 0; t < tiles; t += ROWS) {
      auto sums = empty;
      sums.gain(inputs + t * row, row, 1, filters + first, row, whole);
      sums.gain(inputs + t * row + slot(whole, c), row, 1, filters + whole * row + first, row, c - whole);
      sums.each([=](Vec total, int r, Index at) { store(outputs + (t + r) * row + first + at, total); });
    }
  });
}

// filters (c x c) take, or gain, the transpose of outputs (tiles x c) times inputs (tiles x c).
static void sum_over_tiles(const float* outputs, const float* inputs, float* filters, Index tiles, Index c, bool add) {
  const Index row = padded(c);
  across_a_row(vectors(c), [=](auto empty, Index first) {
    for (Index output = 0; output < c; output += ROWS) {
      auto sums = empty;
      float* kept = filters + output * row + first;
      if (add) sums.each([=](Vec& total, int r, Index at) { total = load(kept + r * row + at); });
      sums.gain(outputs + slot(output, c), 1, row, inputs + first, row, tiles);
      sums.each([=](Vec total, int r, Index at) { store(kept + r * row + at, total); });
    }
  });
}

// A batch of maps cut into 4 x 4 tiles, which are worked through a cache-sized block at a time.
struct Tiling {
  Index height, width, channels, across, down, count, block, plane;

  Tiling(Index images, Index h, Index w, Index c)
      : height(h), width(w), channels(c), across((w + 3) / 4), down((h + 3) / 4), count(images * across * down),
        block(c <= 40 ? 32 : 128), plane(std::min(block, count + ROWS) * padded(c) + SKEW) {}

  // Calls visit(the tile's place in a plane, its first pixel's place, its top, its left) for each vector.
  template <class Visit> void each(Index first, Index tiles, Visit visit) const {
    for (Index t = 0; t < tiles; t++) {
      Index tile = first + t, top = tile / across % down * 4, left = tile % across * 4;
      Index pixel = ((tile / (across * down) * height + top) * width + left) * channels;
      for (Index v = 0; v < vectors(channels); v++)
        visit(t * padded(channels) + v * LANES, pixel + offset(v, channels), top, left);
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
  Index filter_plane = tiling.channels * padded(tiling.channels) + SKEW;
  kept.resize(std::max<size_t>(kept.size(), POINTS * (filter_plane + 2 * tiling.plane) + SKEW));
  float* start = kept.data() + (-reinterpret_cast<size_t>(kept.data()) % 64) / sizeof(float);
  return {start, start + POINTS * filter_plane, start + POINTS * (filter_plane + tiling.plane), filter_plane};
}

// Weights are [output][3][3][input], with as many outputs as inputs. `backward` gives the input's gradient.
extern "C" void convolve(const float* maps, const float* weights, float* result,
                         Index images, Index height, Index width, Index c, Index backward) {
  const Tiling tiling(images, height, width, c);
  const Scratch s = scratch_for(tiling);
  for (Index from = 0; from < c; from++)
    for (Index v = 0; v < vectors(c); v++) {
      const Index to = offset(v, c);
      auto write = [=](Index y, Index x, Vec u) { store(s.filters + (y * 6 + x) * s.filter_plane + from * padded(c) + v * LANES, u); };
      if (backward)
        transform<Filter>([=](Index y, Index x) { return load(weights + (from * 9 + 8 - y * 3 - x) * c + to); }, write);
      else
        transform<Filter>([=](Index y, Index x) {
          const float* w = weights + (to * 9 + y * 3 + x) * c + from;
          return load_every(w, 9 * c, std::make_index_sequence<LANES>{});
        }, write);
    }
  for (Index first = 0; first < tiling.count; first += tiling.block) {
    // The rows that round a block up hold leftovers, and their results are never read.
    Index tiles = std::min(tiling.block, tiling.count - first), rows = (tiles + ROWS - 1) / ROWS * ROWS;
    tiling.gather<Input>(maps, s.inputs, first, tiles);
    for (Index p = 0; p < POINTS; p++)
      mix_channels(s.inputs + p * tiling.plane, s.filters + p * s.filter_plane, s.outputs + p * tiling.plane, rows, c);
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
      sum_over_tiles(s.outputs + p * tiling.plane, s.inputs + p * tiling.plane, s.filters + p * s.filter_plane, tiles, c, first > 0);
  }
  for (Index output = 0; output < c; output++)
    for (Index v = 0; v < vectors(c); v++) {
      Index input = offset(v, c);
      transform<FilterGradient>(
          [=](Index y, Index x) { return load(s.filters + (y * 6 + x) * s.filter_plane + output * padded(c) + v * LANES); },
          [=](Index y, Index x, Vec g) { store(result + (output * 9 + y * 3 + x) * c + input, g); });
    }
}
