// Small filters, linear resampling and polar samples of spectra, for batches. NaN marks what is invalid.
#include "images.cuh"

__device__ inline f32 invalid() { return __int_as_float(0x7fc00000); }

// Reads an image standardised, with NaN for what is not finite or lies outside.
template <typename P> struct Valid {
    const P* __restrict__ pixels;
    Size size;
    Standardiser<f32> level;

    __device__ f32 operator()(u32 x, u32 y, u32 z) const {
        return x >= size.x || y >= size.y || z >= size.z ? invalid() : of(pixels[size.index(x, y, z)]);
    }

    __device__ f32 of(P pixel) const {
        const f32 value = (f32(pixel) - level.mean) * level.scale;
        return sizeof(P) <= 2 ? value : finite_or_nan(value);
    }
};

__device__ inline f32 binomial(u32 radius, u32 tap) {
    if (radius == 2) return tap == 2 ? 0.375f : tap % 2 ? 0.25f : 0.0625f;
    return radius == 0 ? 1.0f : tap == 1 ? 0.5f : 0.25f;
}

// The mean of the valid pixels under binomial weights, unless those have half of the weight or less.
template <u32 RADIUS_X, typename P> __device__ f32 mean(const Valid<P>& read, Size at, Size radius) {
    f32 sum = 0, total = 0;
#pragma unroll 1
    for (u32 k = 0; k <= 2 * radius.z; k++) {
#pragma unroll 1
        for (u32 j = 0; j <= 2 * radius.y; j++) {
            const u32 y = at.y + j - radius.y, z = at.z + k - radius.z;
            if (y >= read.size.y || z >= read.size.z) continue;
            const P* centre = read.pixels + read.size.index(at.x, y, z);
            const f32 across = binomial(radius.z, k) * binomial(radius.y, j);
            P row[2 * RADIUS_X + 1] = {};
#pragma unroll
            for (int i = 0; i <= 2 * RADIUS_X; i++) {
                if (at.x + i - RADIUS_X < read.size.x) row[i] = centre[i - int(RADIUS_X)];
            }
#pragma unroll
            for (u32 i = 0; i <= 2 * RADIUS_X; i++) {
                const f32 value = read.of(row[i]), weight = across * binomial(RADIUS_X, i);
                if ((at.x + i - RADIUS_X < read.size.x) & (value == value)) sum += weight * value, total += weight;
            }
        }
    }
    return total > 0.5f ? sum / total : invalid();
}

// As `Stencil::kind` in `src/warp.rs`.
enum Kind : u32 { BINOMIAL, DETAIL, EDGES };

template <typename P> __device__ f32 filtered(const Valid<P>& read, u32 kind, Size radius, Size at) {
    f32 value;
    if (kind == EDGES) {
        const f32 along_x = read(at.x + 1, at.y, at.z) - read(at.x - 1, at.y, at.z);
        const f32 along_y = read(at.x, at.y + 1, at.z) - read(at.x, at.y - 1, at.z);
        value = 0.5f * sqrtf(along_x * along_x + along_y * along_y);
    } else {
        value = radius.x == 2 ? mean<2>(read, at, radius) : radius.x == 1 ? mean<1>(read, at, radius) : mean<0>(read, at, radius);
    }
    if (kind == DETAIL) {
        value = read(at.x, at.y, at.z) - value;
        value = value == value ? value : 0;
    }
    return value;
}

// A thread makes `each` pixels, which share its conversion of the level from double precision.
template <typename P>
__device__ void stencil(f32* out, const P* __restrict__ pixels, const Level* levels, const u32* picks, u32 kind,
                        Size radius, Size step, Size size, Size out_size, u32 each, u32 parts, u32 first_block) {
    const BlockChunk share(parts, first_block);
    const u32 first = share.part * each * THREADS, image = picks[share.item];
    const Valid<P> read{pixels + (u64)image * size.volume(), size, Standardiser<f32>(levels, image)};
    out += (u64)share.item * out_size.volume();
#pragma unroll 1
    for (u32 index = first + threadIdx.x; index < min(first + each * THREADS, out_size.volume()); index += THREADS) {
        const Size place = out_size.position(index);
        out[index] = filtered(read, kind, radius, {place.x * step.x, place.y * step.y, place.z * step.z});
    }
}

#define STENCIL(P)                                                                                               \
    KERNEL stencil_##P(f32* out, const P* pixels, const Level* levels, const u32* picks, u32 kind, Size radius,  \
                       Size step, Size size, Size out_size, u32 each, u32 parts, u32 first_block) {              \
        stencil(out, pixels, levels, picks, kind, radius, step, size, out_size, each, parts, first_block);       \
    }
FOR_PIXELS(STENCIL)

// A row of the matrix, as the nearest floats and what they leave.
struct Row {
    Vector<f32, 4> high, low;

    __device__ f32 apply(Size at) const {
        const f32 x = at.x, y = at.y, z = at.z, rest = low.at[0] * x + low.at[1] * y + low.at[2] * z + low.at[3];
        return fmaf(high.at[1], y, high.at[3]) + fmaf(high.at[0], x, fmaf(high.at[2], z, rest));
    }
};

// As in `src/warp.rs`.
struct Warp {
    Row rows[3];
    u64 image, padding;
};

// The pixels along one axis that make the value at a position.
struct Between {
    u32 first, second;
    f32 fraction;
    bool is_inside;

    __device__ Between(const Row& row, Size at, u32 side) {
        const f32 position = row.apply(at), last = side - 1;
        const f32 within = min(max(position, 0.0f), last);
        is_inside = position >= -0.5f && position < last + 0.5f;
        first = min(u32(within), side - 1), fraction = within - f32(first);
        second = min(first + (fraction > 0), side - 1);
    }

    template <typename Read> __device__ f32 blend(Read read) const {
        const f32 value = read(first);
        return second == first ? value : value + fraction * (read(second) - value);
    }
};

KERNEL warp_linearly(f32* out, const f32* __restrict__ pixels, const Warp* __restrict__ warps, Size size, Size out_size,
                     u32 parts, u32 first_block) {
    const BlockChunk share(parts, first_block);
    const u32 index = share.part * THREADS + threadIdx.x;
    if (index >= out_size.volume()) return;
    const Warp& warp = warps[share.item];
    pixels += warp.image * size.volume();
    const Size at = out_size.position(index);
    const Between xs(warp.rows[0], at, size.x), ys(warp.rows[1], at, size.y), zs(warp.rows[2], at, size.z);
    f32 value = invalid();
    if (xs.is_inside && ys.is_inside && (zs.is_inside || size.z == 1)) {
        value = zs.blend([&](u32 z) {
            return ys.blend([&](u32 y) { return xs.blend([&](u32 x) { return pixels[size.index(x, y, z)]; }); });
        });
    }
    out[(u64)share.item * out_size.volume() + index] = value;
}

// `grid` holds the directions, and then the radii with their weights.
template <typename T>
__device__ void log_polar(f32* out, const T* __restrict__ spectra, const f32* __restrict__ grid, Size shape, Size out_size,
                          u32 parts) {
    const BlockChunk share(parts);
    const u32 index = share.part * THREADS + threadIdx.x, width = shape.x / 2 + 1;
    if (index >= out_size.volume()) return;
    spectra += 2 * (u64)share.item * width * shape.y;
    const Size at = out_size.position(index);
    const f32 *direction = grid + 2 * at.x, *radius = grid + 2 * (out_size.x + at.y);
    const f32 x = radius[0] * direction[0] * shape.x, y = (1 + radius[0] * direction[1]) * shape.y;
    const u32 left = u32(x), top = u32(y);
    const auto along_x = [&](u32 row) {
        const auto power = [&](u32 column) {
            const T* bin = spectra + 2 * ((u64)(row % shape.y) * width + min(column, width - 1));
            return f32(bin[0] * bin[0] + bin[1] * bin[1]);
        };
        return power(left) + (x - left) * (power(left + 1) - power(left));
    };
    const f32 above = along_x(top), below = along_x(top + 1);
    out[(u64)share.item * out_size.volume() + index] = radius[1] * logf(1 + above + (y - top) * (below - above));
}

#define LOG_POLAR(T)                                                                                      \
    KERNEL log_polar_##T(f32* out, const T* spectra, const f32* grid, Size shape, Size out_size, u32 parts) { \
        log_polar(out, spectra, grid, shape, out_size, parts);                                            \
    }
LOG_POLAR(f32)
LOG_POLAR(f64)
