// Resamples images under an affine transform.
//
// A thread makes a column of pixels. It steps through their positions in fixed point, and where all of a pixel's taps lie
// in the image it tests none of them. Other pixels take the exact path, where double precision settles the few positions that
// rounding could move across a pixel's centre or edge.
#include "images.cuh"

// A block of threads makes 32 columns of `WARPS · RUN` rows.
constexpr u32 RUN = 8;
// Half a pixel in fixed point.
constexpr u32 HALF = 1u << 31;

// The weights of four pixels at the fraction `t` past the second, with `u = 1 - t`: a Catmull-Rom spline.
__device__ inline void cubic(f32 t, f32 u, f32 (&weights)[4]) {
    weights[0] = -0.5f * t * u * u, weights[1] = u * (1 + t - 1.5f * t * t);
    weights[3] = -0.5f * u * t * t, weights[2] = t * (1 + u - 1.5f * u * u);
}

// A conversion that stays in its branch. The compiler would move a plain one, and what follows from it, ahead of the loop.
__device__ inline f64 widened(u32 value) {
    f64 wide;
    asm volatile("cvt.rn.f64.u32 %0, %1;" : "=d"(wide) : "r"(value));
    return wide;
}

// A row of the matrix: `Row` in `src/resample.rs`. Fixed point counts in 2^-32 of a pixel.
struct Row {
    f64 entries[4];
    long long fixed[4], step;
    // The next 32 bits of each factor.
    u32 finer[3];
    // A position in fixed point is less than this far from the one in double precision, or equals it.
    u32 doubt;

    __device__ f64 apply(Size at) const {
        return entries[0] * widened(at.x) + entries[1] * widened(at.y) + entries[2] * widened(at.z) + entries[3];
    }

    __device__ long long apply_fixed(Size at, bool is_whole) const {
        const u64 rest = (u64)finer[0] * at.x + (u64)finer[1] * at.y + (u64)finer[2] * at.z + HALF;
        return (u64)fixed[0] * at.x + (u64)fixed[1] * at.y + (u64)fixed[2] * at.z + fixed[3] + (is_whole ? 0 : rest >> 32);
    }

    // Whether rounding may decide on which side of a pixel's centre or edge the position lies.
    __device__ bool is_in_doubt(long long position) const { return (u32(position) + doubt) % HALF < 2 * doubt; }
};

struct Matrix {
    Row rows[3];
};

// The pixels along one axis that make the value at a position, with their weights. `ORDER` is 0 for the nearest pixel, 1
// for a straight line and 3 for a Catmull-Rom spline.
template <u32 ORDER> struct Taps {
    bool is_inside;
    int whole;
    f32 weights[4] = {0, 1, 0, 0};

    __device__ Taps(const Row& row, Size at, u32 side) {
        const long long position = row.apply_fixed(at, false);
        f32 t = u32(position) * 0x1p-32f, u = t == 0 ? 1 : -u32(position) * 0x1p-32f;
        is_inside = u32((position + HALF) >> 32) < side, whole = (position + (ORDER == 0 ? HALF : 0)) >> 32;
        if (row.is_in_doubt(position)) {
            const f64 along = row.apply(at), below = floor(ORDER == 0 ? along + 0.5 : along);
            is_inside = along + 0.5 >= 0 && along + 0.5 < widened(side), whole = below;
            t = along - below, u = 1 - (along - below);
        }
        if (ORDER == 1) weights[1] = u, weights[2] = t;
        if (ORDER == 3) cubic(t, u, weights);
    }

    // A weight of 0 reads nothing, so a whole position copies its pixel exactly, and NaN does not spread.
    template <typename Read> __device__ f32 blend(u32 side, Read read) const {
        f32 sum = 0;
#pragma unroll
        for (int tap = 0; tap < 4; tap++) {
            if (weights[tap] != 0) sum += weights[tap] * read(min(tap < 2 ? max(whole + tap - 1, 0) : u32(whole) + tap - 1, side - 1));
        }
        return sum;
    }
};

template <typename P> __device__ P to_pixel(f32 value) {
    return sizeof(P) <= 2 ? P(min(max(value + 0.5f, 0.0f), sizeof(P) == 1 ? 255.0f : 65535.0f)) : P(value);
}

template <typename P, u32 ORDER, int AXES>
__device__ P exactly(const P* __restrict__ pixels, const Matrix& matrix, P fill, Size size, Size at) {
    const Taps<ORDER> xs(matrix.rows[0], at, size.x), ys(matrix.rows[1], at, size.y);
    const Taps<AXES == 3 ? ORDER : 0> zs(matrix.rows[2], at, size.z);
    if (!(xs.is_inside && ys.is_inside && zs.is_inside)) return fill;
    return to_pixel<P>(zs.blend(size.z, [&](u32 z) {
        return ys.blend(size.y, [&](u32 y) {
            return xs.blend(size.x, [&](u32 x) { return f32(pixels[size.index(x, y, z)]); });
        });
    }));
}

// The weights along one axis, for a position whose taps all lie in the image.
template <u32 ORDER> struct Weights {
    f32 t, of_cubic[4];

    // `fraction` counts in 2^-32 of a pixel.
    __device__ explicit Weights(u32 fraction) : t(__int_as_float(0x3f800000 | fraction >> 9) - 1) {
        if (ORDER == 3) cubic(t, 1 - t, of_cubic);
    }

    template <typename Read> __device__ f32 blend(Read read) const {
        const f32 first = read(0), second = read(1);
        if (ORDER == 1) return first + t * (second - first);
        return of_cubic[0] * first + of_cubic[1] * second + of_cubic[2] * read(2) + of_cubic[3] * read(3);
    }
};

// The value at a position whose taps all lie in the image, from `first` on.
template <typename P, u32 ORDER, int AXES>
__device__ f32 inner(const P* __restrict__ first, Size size, const u32 (&fraction)[3]) {
    const Weights<ORDER> xs(fraction[0]), ys(fraction[1]), zs(fraction[2]);
    const auto in_slice = [&](u32 z) {
        return ys.blend([&](u32 y) {
            const P* line = first + (z * size.x * size.y + y * size.x);
            return xs.blend([&](u32 x) { return to_real<f32>(line[x]); });
        });
    };
    return AXES == 2 ? in_slice(0) : zs.blend(in_slice);
}

// `AXES` is 2 if every position lies exactly in a slice.
template <typename P, u32 ORDER, int AXES>
__device__ void column(P* out, const P* __restrict__ pixels, const Matrix& matrix, bool is_quick, P fill, Size size,
                       Size out_size, Size at) {
    const u32 sides[3] = {size.x, size.y, size.z}, rows = min(RUN, out_size.y - at.y);
    long long position[3], step[3];
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        position[axis] = matrix.rows[axis].apply_fixed(at, axis >= AXES), step[axis] = matrix.rows[axis].step;
    }
    // A column of integers whose two ends have all their taps in the image needs no other test.
    bool is_whole = ORDER == 1 && sizeof(P) <= 2 && is_quick && rows == RUN;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        const u32 near = u32(position[axis] >> 32), far = u32((position[axis] + (RUN - 1) * step[axis]) >> 32);
        is_whole &= max(near, far) < sides[axis] - (axis < AXES);
    }
    if (ORDER == 1 && sizeof(P) <= 2 && __all_sync(__activemask(), is_whole)) {
#pragma unroll
        for (u32 row = 0; row < RUN; row++) {
            const u32 fraction[3] = {u32(position[0]), u32(position[1]), u32(position[2])};
            const u32 first = size.index(u32(position[0] >> 32), u32(position[1] >> 32), u32(position[2] >> 32));
            out[row * out_size.x] = P(inner<P, ORDER, AXES>(pixels + first, size, fraction) + 0.5f);
            position[0] += step[0], position[1] += step[1], position[2] += step[2];
        }
        return;
    }
    // A bit for each row that takes the exact path.
    u32 others = is_quick ? 0 : (1 << rows) - 1;
    if (is_quick && ORDER == 0) {
#pragma unroll 4
        for (u32 row = 0; row < RUN; row++) {
            u32 nearest[3];
            bool is_inside = true, is_in_doubt = false;
#pragma unroll
            for (int axis = 0; axis < 3; axis++) {
                const u32 doubt = matrix.rows[axis].doubt;
                nearest[axis] = u32((position[axis] + HALF) >> 32), is_inside &= nearest[axis] < sides[axis];
                is_in_doubt |= u32(position[axis]) + HALF + doubt < 2 * doubt;
                position[axis] += step[axis];
            }
            const P pixel = pixels[is_inside ? size.index(nearest[0], nearest[1], nearest[2]) : 0];
            if (row < rows) out[row * out_size.x] = is_inside ? pixel : fill, others |= u32(is_in_doubt) << row;
        }
    } else if (is_quick) {
#pragma unroll(ORDER == 1 ? 4 : 1)
        for (u32 row = 0; row < RUN; row++) {
            u32 first[3], fraction[3];
            bool is_inner = row < rows, is_outside = false;
#pragma unroll
            for (int axis = 0; axis < 3; axis++) {
                const u32 whole = u32(position[axis] >> 32), order = axis < AXES ? ORDER : 0;
                first[axis] = whole - order / 2, fraction[axis] = u32(position[axis]);
                is_inner &= first[axis] < sides[axis] - min(order, sides[axis]);
                is_outside |= whole + 1 > sides[axis];
                position[axis] += step[axis];
            }
            // Reading the first pixels for the others spares a branch, so the loads of several rows overlap.
            const P* corner = pixels + (is_inner ? size.index(first[0], first[1], first[2]) : 0);
            const f32 value = ORDER == 1 || is_inner ? inner<P, ORDER, AXES>(corner, size, fraction) : 0;
            if (row >= rows) continue;
            if (is_outside || (is_inner && (sizeof(P) <= 2 || is_finite(value)))) {
                out[row * out_size.x] = is_outside ? fill : to_pixel<P>(value);
            } else {
                others |= 1 << row;
            }
        }
    }
#pragma unroll 1
    for (; others != 0; others &= others - 1) {
        const u32 row = __ffs(others) - 1;
        out[row * out_size.x] = exactly<P, ORDER, AXES>(pixels, matrix, fill, size, {at.x, at.y + row, at.z});
    }
}

// `is_quick` tells that all positions are within 2^30 pixels, and that the image has `ORDER + 1` pixels along each of the axes.
template <typename P, u32 ORDER, int AXES>
__device__ void resample(P* out, const P* __restrict__ pixels, const Matrix& matrix, u32 is_quick, P fill, Size size,
                         Size out_size, Size tiles, u32 first_block) {
    const BlockChunk share(tiles.volume(), first_block);
    const Size tile = tiles.position(share.part);
    const Size at{tile.x * 32 + threadIdx.x % 32, (tile.y * WARPS + threadIdx.x / 32) * RUN, tile.z};
    if (at.x >= out_size.x || at.y >= out_size.y) return;
    out += (u64)share.item * out_size.volume() + out_size.index(at.x, at.y, at.z);
    column<P, ORDER, AXES>(out, pixels + (u64)share.item * size.volume(), matrix, is_quick, fill, size, out_size, at);
}

#define RESAMPLE(P, NAME, ORDER, AXES)                                                                          \
    KERNEL resample_##NAME##_##P(P* out, const P* pixels, Matrix matrix, u32 is_quick, P fill, Size size,        \
                                 Size out_size, Size tiles, u32 first_block) {                                  \
        resample<P, ORDER, AXES>(out, pixels, matrix, is_quick, fill, size, out_size, tiles, first_block);       \
    }
#define RESAMPLE_ALL(P)                                                                                         \
    RESAMPLE(P, nearest, 0, 3) RESAMPLE(P, bilinear, 1, 2) RESAMPLE(P, trilinear, 1, 3)                         \
    RESAMPLE(P, bicubic, 3, 2) RESAMPLE(P, tricubic, 3, 3)
RESAMPLE_ALL(u8)
RESAMPLE_ALL(u16)
RESAMPLE_ALL(f32)
