// Vectors of one pixel's channels. The file that includes this sets LANES first.

#include <algorithm>
#include <cstring>

#define INLINE static inline __attribute__((always_inline))

using Index = long;
using Vec = float __attribute__((vector_size(LANES * sizeof(float))));

INLINE Vec load(const float* from) { Vec v; std::memcpy(&v, from, sizeof v); return v; }
INLINE void store(float* to, Vec v) { std::memcpy(to, &v, sizeof v); }
INLINE Index vectors(Index channels) { return (channels + LANES - 1) / LANES; }
// A ragged last vector overlaps the one before it, and writes the same values there.
INLINE Index offset(Index vector, Index channels) { return std::min(vector * LANES, channels - LANES); }
