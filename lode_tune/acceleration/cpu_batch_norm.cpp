// Batch norm with its shortcut and ReLU on one CPU core, in as few passes over the memory as it can be.

#include <cmath>
#include <vector>

constexpr long LANES = 8;  // it waits for memory, so wider vectors gain nothing
#include "cpu_vectors.h"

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
