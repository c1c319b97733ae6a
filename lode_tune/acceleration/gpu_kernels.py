"""Triton kernels for batch norm by part, with the shortcut and the ReLU. `fused_norm.py` launches them.

The maps are channels-last, so they form a matrix of pixels by channels, and each part is a range of its rows.
The grid is (blocks, parts, groups of LANES channels). Each direction takes two launches: in the first, every
block sums its own pixels, and in the second, every block adds up those sums in a fixed order and uses them.
There are no atomic operations, so equal inputs give equal bits.

Sizes are arguments and not constants, so that one compiled kernel serves every layer and batch size.
"""

# Triton reads a kernel's annotations as its own types.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators

import triton
import triton.language as tl

LANES = tl.constexpr(32)  # channels that a block handles
TILE = tl.constexpr(128)  # pixels that a block handles at a time
MOST_BLOCKS = tl.constexpr(64)  # for one part and one group of channels


@triton.jit
def _own_channels(channels):
    lanes = tl.program_id(2) * LANES + tl.arange(0, LANES)
    return lanes, lanes < channels


@triton.jit
def _own_pixels(edges):
    """Where this block's share of its part starts and stops."""
    first, last = tl.load(edges + tl.program_id(1)), tl.load(edges + tl.program_id(1) + 1)
    share = tl.cdiv(last - first, tl.num_programs(0))
    start = first + tl.program_id(0) * share
    return start, tl.minimum(start + share, last)


@triton.jit
def _tile(start, stop, channels):
    """The offsets of the tile that begins at pixel `start`, and which of them exist."""
    pixels = start + tl.arange(0, TILE)
    lanes, used = _own_channels(channels)
    return pixels[:, None] * channels + lanes[None, :], (pixels < stop)[:, None] & used[None, :]


@triton.jit
def _read(tensor, offsets, inside):
    return tl.load(tensor + offsets, inside, 0.0).to(tl.float32)


@triton.jit
def _pixel_count(edges, part):
    return (tl.load(edges + part + 1) - tl.load(edges + part)).to(tl.float32)


@triton.jit
def _write_sums(sums, first, second, channels):
    lanes, used = _own_channels(channels)
    offsets = (tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)) * 2 * channels + lanes
    tl.store(sums + offsets, tl.sum(first, 0), used)
    tl.store(sums + offsets + channels, tl.sum(second, 0), used)


@triton.jit
def _add_up_sums(sums, part, channels):
    lanes, used = _own_channels(channels)
    blocks = tl.arange(0, MOST_BLOCKS)
    offsets = (part * tl.num_programs(0) + blocks)[:, None] * 2 * channels + lanes[None, :]
    inside = (blocks < tl.num_programs(0))[:, None] & used[None, :]
    return tl.sum(_read(sums, offsets, inside), 0), tl.sum(_read(sums, offsets + channels, inside), 0)


@triton.jit
def _pivot(maps, edges, part, channels):
    """The part's first pixel. Sums are taken about it, so that a large mean doesn't cancel the variance."""
    lanes, used = _own_channels(channels)
    return _read(maps, tl.load(edges + part) * channels + lanes, used)


@triton.jit
def _mean_and_variance(maps, sums, edges, part, channels):
    count = _pixel_count(edges, part)
    total, squares = _add_up_sums(sums, part, channels)
    offset = total / count
    return _pivot(maps, edges, part, channels) + offset, tl.maximum(squares / count - offset * offset, 0.0)


@triton.jit
def _saved_statistics(statistics, channels):
    lanes, used = _own_channels(channels)
    offsets = tl.program_id(1) * 2 * channels + lanes
    return _read(statistics, offsets, used), _read(statistics, offsets + channels, used)


@triton.jit
def _gradient_before_relu(gradient, result, offsets, inside, RELU: tl.constexpr):
    values = _read(gradient, offsets, inside)
    if RELU:
        values = tl.where(_read(result, offsets, inside) <= 0, 0.0, values)
    return values


@triton.jit
def sum_maps(maps, sums, edges, channels):
    start, stop = _own_pixels(edges)
    pivot = _pivot(maps, edges, tl.program_id(1), channels)
    total, squares = tl.zeros((TILE, LANES), tl.float32), tl.zeros((TILE, LANES), tl.float32)
    for pixel in range(start, stop, TILE):
        offsets, inside = _tile(pixel, stop, channels)
        values = tl.where(inside, _read(maps, offsets, inside) - pivot[None, :], 0.0)
        total += values
        squares += values * values
    _write_sums(sums, total, squares, channels)


@triton.jit
def normalise_maps(
    maps,
    shortcut,
    result,
    weight,
    bias,
    running_mean,
    running_var,
    statistics,
    sums,
    edges,
    channels,
    momentum,
    epsilon,
    ADD: tl.constexpr,
    RELU: tl.constexpr,
):
    part = tl.program_id(1)
    lanes, used = _own_channels(channels)
    start, stop = _own_pixels(edges)
    mean, variance = _mean_and_variance(maps, sums, edges, part, channels)
    inverse_deviation = 1 / tl.sqrt(variance + epsilon)
    scale, shift = _read(weight, lanes, used) * inverse_deviation, _read(bias, lanes, used)
    for pixel in range(start, stop, TILE):
        offsets, inside = _tile(pixel, stop, channels)
        values = (_read(maps, offsets, inside) - mean[None, :]) * scale[None, :] + shift[None, :]
        if ADD:
            values += _read(shortcut, offsets, inside)
        if RELU:
            values = tl.where(values < 0, 0.0, values)  # `maximum` would hide a NaN
        tl.store(result + offsets, values, inside)
    if tl.program_id(0) == 0:
        tl.store(statistics + part * 2 * channels + lanes, mean, used)
        tl.store(statistics + (part * 2 + 1) * channels + lanes, inverse_deviation, used)
        if part == 0:
            # One block moves the running statistics part by part, as separate passes would.
            moving_mean, moving_variance = _read(running_mean, lanes, used), _read(running_var, lanes, used)
            for each in range(tl.num_programs(1)):
                its_mean, its_variance = _mean_and_variance(maps, sums, edges, each, channels)
                count = _pixel_count(edges, each)
                moving_mean += momentum * (its_mean - moving_mean)
                moving_variance += momentum * (its_variance * count / (count - 1) - moving_variance)
            # Several warps may hold a channel, and all must have read it before one of them writes it.
            tl.debug_barrier()
            tl.store(running_mean + lanes, moving_mean, used)
            tl.store(running_var + lanes, moving_variance, used)


@triton.jit
def sum_gradients(gradient, maps, result, statistics, sums, edges, channels, RELU: tl.constexpr):
    start, stop = _own_pixels(edges)
    mean, inverse_deviation = _saved_statistics(statistics, channels)
    total, products = tl.zeros((TILE, LANES), tl.float32), tl.zeros((TILE, LANES), tl.float32)
    for pixel in range(start, stop, TILE):
        offsets, inside = _tile(pixel, stop, channels)
        values = _gradient_before_relu(gradient, result, offsets, inside, RELU)
        total += values
        products += values * (_read(maps, offsets, inside) - mean[None, :]) * inverse_deviation[None, :]
    _write_sums(sums, total, products, channels)


@triton.jit
def pass_gradients_back(
    gradient,
    maps,
    result,
    weight,
    to_maps,
    to_shortcut,
    to_weight,
    to_bias,
    statistics,
    sums,
    edges,
    channels,
    ADD: tl.constexpr,
    RELU: tl.constexpr,
):
    part = tl.program_id(1)
    lanes, used = _own_channels(channels)
    start, stop = _own_pixels(edges)
    count = _pixel_count(edges, part)
    mean, inverse_deviation = _saved_statistics(statistics, channels)
    total, products = _add_up_sums(sums, part, channels)
    scale = _read(weight, lanes, used) * inverse_deviation
    for pixel in range(start, stop, TILE):
        offsets, inside = _tile(pixel, stop, channels)
        values = _gradient_before_relu(gradient, result, offsets, inside, RELU)
        if ADD:
            tl.store(to_shortcut + offsets, values, inside)
        standardised = (_read(maps, offsets, inside) - mean[None, :]) * inverse_deviation[None, :]
        centred = values - (total / count)[None, :] - standardised * (products / count)[None, :]
        tl.store(to_maps + offsets, centred * scale[None, :], inside)
    if (tl.program_id(0) == 0) & (part == 0):
        for each in range(1, tl.num_programs(1)):
            its_total, its_products = _add_up_sums(sums, each, channels)
            total += its_total
            products += its_products
        tl.store(to_bias + lanes, total, used)
        tl.store(to_weight + lanes, products, used)
