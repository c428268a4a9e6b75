// Resamples frames under an affine transform and a displacement field; adds them up; and holds them against a template.
#include "reduce.cuh"

// The orders of interpolation, beside 0 for the nearest pixel and 1 for a straight line.
constexpr u32 CATMULL_ROM = 3, LAGRANGE = 4;

// Four weights along one axis, for the pixels or knots from `first`.
struct Taps {
    int first;
    f32 a, b, c, d;

    __device__ f32 weight(int tap) const { return tap == 0 ? a : tap == 1 ? b : tap == 2 ? c : d; }
};

// For the position `by` further on than pixel `at`, which is within 2^30 of the image.
__device__ inline Taps pixel_taps(u32 at, f32 by, u32 order) {
    const f32 whole = floorf(order == 0 ? by + 0.5f : by), t = by - whole, u = 1 - t;
    const int first = int(at + u32(int(whole))) - 1;
    if (order == LAGRANGE) {
        const f32 outer = t * u * (-1.0f / 6), inner = 0.5f * (1 + t) * (1 + u);
        return {first, outer * (1 + u), inner * u, inner * t, outer * (1 + t)};
    }
    if (order == CATMULL_ROM) {
        return {first, -0.5f * t * u * u, u * (1 + t - 1.5f * t * t), t * (1 + u - 1.5f * u * u), -0.5f * u * t * t};
    }
    return {first, 0, order == 0 ? 1 : u, order == 0 ? 0 : t, 0};
}

// For a position that is counted in intervals of a uniform cubic B-spline with 1, or 4 or more, knots.
__device__ inline Taps knot_taps(f32 along, u32 knots) {
    if (knots == 1) return {0, 1, 0, 0, 0};
    along = fminf(fmaxf(along, 0.0f), f32(knots - 3));
    const u32 first = min(u32(along), knots - 4);
    const f32 t = along - f32(first), u = 1 - t;
    return {int(first), u * u * u * (1.0f / 6), 2.0f / 3 - t * t * (1 - 0.5f * t), 2.0f / 3 - u * u * (1 - 0.5f * u),
            t * t * t * (1.0f / 6)};
}

__device__ inline u32 clamped(int at, u32 side) { return min(u32(max(at, 0)), side - 1); }

// A weight of 0 takes nothing, so that NaN does not spread from a whole position's neighbours.
template <typename P> __device__ f32 times(f32 weight, f32 value) { return sizeof(P) > 2 && weight == 0 ? 0 : weight * value; }

typedef Vector<f32, 4> Knot;

// `FrameMove` in `src/deform.rs`.
struct Move {
    // The transform, less the identity.
    f32 rows[3][4];
    f32 origin[3], per_pixel[3];
    // No knot along x is no field.
    Size knots;
    u32 first_knot;
    Size corner;
    u32 order;
    f32 line_offset, fill, offset, gain;

    __device__ void displace(const Knot* __restrict__ all, Size at, f32 (&by)[3]) const {
        const f32 x = f32(at.x), y = f32(at.y), z = f32(at.z);
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            by[axis] = rows[axis][0] * x + rows[axis][1] * y + rows[axis][2] * z + rows[axis][3];
        }
        if (knots.x == 0) return;
        const Taps xs = knot_taps((x - origin[0]) * per_pixel[0], knots.x);
        const Taps ys = knot_taps((y - origin[1]) * per_pixel[1], knots.y);
        const Taps zs = knot_taps((z - origin[2]) * per_pixel[2], knots.z);
        // The taps of an axis with one knot all read that one.
        const u32 step = knots.x == 1 ? 0 : 1, row_step = knots.y == 1 ? 0 : knots.x;
#pragma unroll 1
        for (int k = 0; k < (knots.z == 1 ? 1 : 4); k++) {
            const Knot* plane = all + first_knot + knots.index(xs.first, ys.first, zs.first + k);
#pragma unroll
            for (int j = 0; j < 4; j++) {
                const f32 across = zs.weight(k) * ys.weight(j);
#pragma unroll
                for (int i = 0; i < 4; i++) {
                    const Knot knot = plane[j * row_step + i * step];
                    const f32 share = across * xs.weight(i);
                    by[0] += share * knot.at[0], by[1] += share * knot.at[1], by[2] += share * knot.at[2];
                }
            }
        }
    }

    // Whether output pixel `at` lies in the frame, and if so its value less `pivot`.
    template <typename P>
    __device__ bool sample(const P* __restrict__ frame, Size size, const Knot* __restrict__ all, Size at, u32 kind, f32 pivot,
                           f32& value) const {
        f32 by[3];
        displace(all, at, by);
        const auto is_inside = [](u32 at, f32 by, u32 side) {
            const f32 along = f32(at) + 0.5f + by;
            return along >= 0 && along < f32(side);
        };
        if (!(is_inside(at.x, by[0], size.x) && is_inside(at.y, by[1], size.y) && is_inside(at.z, by[2], size.z))) return false;
        const Taps even = pixel_taps(at.x, by[0], kind), ys = pixel_taps(at.y, by[1], kind);
        const Taps odd = line_offset == 0 ? even : pixel_taps(at.x, by[0] + line_offset, kind);
        const Taps zs = size.z == 1 ? Taps{0, 1, 0, 0, 0} : pixel_taps(at.z, by[2], kind);
        value = 0;
#pragma unroll 1
        for (int k = 0; k < (size.z == 1 ? 1 : 4); k++) {
            if (zs.weight(k) == 0) continue;
            f32 of_plane = 0;
#pragma unroll
            for (int j = 0; j < 4; j++) {
                const u32 y = clamped(ys.first + j, size.y);
                const P* row = frame + size.index(0, y, clamped(zs.first + k, size.z));
                const Taps xs = y % 2 == 1 ? odd : even;
                f32 of_row = 0;
#pragma unroll
                for (int i = 0; i < 4; i++) of_row += times<P>(xs.weight(i), f32(row[clamped(xs.first + i, size.x)]) - pivot);
                of_plane += times<P>(ys.weight(j), of_row);
            }
            value += zs.weight(k) * of_plane;
        }
        return true;
    }

    // The frame's value as it is laid on a template, or NaN.
    template <typename P> __device__ f32 laid(const P* frame, Size size, const Knot* all, Size at) const {
        f32 value;
        return sample(frame, size, all, at, LAGRANGE, offset, value) ? value * gain : __int_as_float(0x7fc00000);
    }
};

template <typename P>
__device__ void deform(P* out, const P* __restrict__ frames, const Move* __restrict__ moves, const Knot* __restrict__ knots,
                       Size size, Size out_size, u32 parts, u32 first_block) {
    const BlockChunk share(parts, first_block);
    const u32 index = share.part * THREADS + threadIdx.x;
    if (index >= out_size.volume()) return;
    const Move& move = moves[share.item];
    f32 value;
    if (!move.sample(frames + (u64)share.item * size.volume(), size, knots, out_size.position(index), move.order, 0, value)) {
        value = move.fill;
    }
    out[(u64)share.item * out_size.volume() + index] =
        sizeof(P) <= 2 ? P(min(max(value + 0.5f, 0.0f), sizeof(P) == 1 ? 255.0f : 65535.0f)) : P(value);
}

// Each thread has one pixel of the sum, and adds the frames from `first` to `end` to those before them.
template <typename P>
__device__ void add_frames(Vector<f32, 2>* sums, const P* __restrict__ frames, const Move* __restrict__ moves,
                           const Knot* __restrict__ knots, Size size, Size out_size, u32 first, u32 end, u32 first_block) {
    const u32 index = (first_block + blockIdx.x) * THREADS + threadIdx.x;
    if (index >= out_size.volume()) return;
    const Size at = out_size.position(index);
    f32 sum = first ? sums[index].at[0] : 0, total = first ? sums[index].at[1] : 0;
#pragma unroll 1
    for (u32 t = first; t < end; t++) {
        const f32 value = moves[t].laid(frames + (u64)t * size.volume(), size, knots, at);
        if (is_finite(value)) sum += value, total += 1;
    }
    sums[index] = {sum, total};
}

// `PatchGrid` in `src/deform.rs`. The template lies as [z, channel, y, x].
struct PatchGrid {
    Size patch, counts, size;
    u32 channels;
    f32 flat;
};

// Each warp has one patch.
template <typename P>
__device__ void patch_sums(f32* out, const P* __restrict__ frames, const Move* __restrict__ moves, const Knot* __restrict__ knots,
                           const f32* __restrict__ templ, const PatchGrid& grid, Size size, u32 parts, u32 first_block) {
    const BlockChunk share(parts, first_block);
    const u32 patch = share.part * WARPS + warp();
    if (patch >= grid.counts.volume()) return;
    const Move& move = moves[share.item];
    const Size place = grid.counts.position(patch);
    const u64 plane = (u64)grid.size.x * grid.size.y;
    f32 sums[15] = {};
#pragma unroll 1
    for (u32 index = lane(); index < grid.patch.volume(); index += 32) {
        const Size in = grid.patch.position(index);
        const Size at = {place.x * grid.patch.x + in.x, place.y * grid.patch.y + in.y, place.z * grid.patch.z + in.z};
        const f32* own = templ + (u64)(move.corner.z + at.z) * grid.channels * plane +
                         ((move.corner.y + at.y) * grid.size.x + move.corner.x + at.x);
        const f32 t = *own, f = move.laid(frames + (u64)share.item * size.volume(), size, knots, at);
        if (!is_finite(f + t)) continue;
        sums[0] += 1, sums[1] += f, sums[2] += t, sums[3] += f * f, sums[4] += t * t, sums[5] += f * t;
#pragma unroll
        for (u32 axis = 0; axis < 3; axis++) {
            const f32 g = axis + 1 < grid.channels ? own[(axis + 1) * plane] : 0;
            sums[6 + 3 * axis] += g, sums[7 + 3 * axis] += g * f, sums[8 + 3 * axis] += g * t;
        }
    }
#pragma unroll
    for (int term = 0; term < 15; term++) sums[term] = warp_sum(sums[term]);
    if (lane() != 0) return;
    out += 9 * ((u64)share.item * grid.counts.volume() + patch);
    const f32 f = sums[1] / fmaxf(sums[0], 1.0f), t = sums[2] / fmaxf(sums[0], 1.0f);
    const f32 square = sums[4] - sums[2] * t, product = sums[5] - sums[1] * t;
    const f32 gain = square > grid.flat * sums[4] ? product / square : 0;
    out[0] = sums[0], out[1] = f, out[2] = t, out[3] = sums[3] - sums[1] * f, out[4] = square, out[5] = product;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        const f32 g = sums[6 + 3 * axis];
        out[6 + axis] = (sums[7 + 3 * axis] - g * f) - gain * (sums[8 + 3 * axis] - g * t);
    }
}

#define DEFORM(P)                                                                                                  \
    KERNEL deform_##P(P* out, const P* frames, const Move* moves, const Knot* knots, Size size, Size out_size,     \
                      u32 parts, u32 first_block) {                                                                \
        deform(out, frames, moves, knots, size, out_size, parts, first_block);                                     \
    }                                                                                                              \
    KERNEL add_frames_##P(Vector<f32, 2>* sums, const P* frames, const Move* moves, const Knot* knots, Size size,  \
                          Size out_size, u32 first, u32 end, u32 first_block) {                                    \
        add_frames(sums, frames, moves, knots, size, out_size, first, end, first_block);                           \
    }                                                                                                              \
    KERNEL patch_sums_##P(f32* out, const P* frames, const Move* moves, const Knot* knots, const f32* templ,       \
                          PatchGrid grid, Size size, u32 parts, u32 first_block) {                                 \
        patch_sums(out, frames, moves, knots, templ, grid, size, parts, first_block);                              \
    }
DEFORM(u8)
DEFORM(u16)
DEFORM(f32)
