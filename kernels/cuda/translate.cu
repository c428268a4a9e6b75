// Moves images by fractions of a pixel.
#include "images.cuh"

// Along one axis, output pixel `p` is the weighted sum of the four input pixels from `p + offset`,
// provided that it is one of the `len` from `first`.
struct Taps {
    long long offset;
    u32 first, len;
    f32 weights[4];

    // A weight of 0 reads nothing, so a whole shift copies pixels exactly, and NaN does not spread.
    template <typename T, typename Read> __device__ T blend(u32 at, u32 side, Read read) const {
        T sum = 0;
#pragma unroll 1
        for (int tap = 0; tap < 4; tap++) {
            if (weights[tap] != 0) sum += T(weights[tap]) * read(u32(min(max(at + offset + tap, 0ll), side - 1ll)));
        }
        return sum;
    }
};

template <typename P, typename T> __device__ P to_pixel(T value) {
    return sizeof(P) <= 2 ? P(min(max(value + T(0.5), T(0)), T(sizeof(P) == 1 ? 255 : 65535))) : P(value);
}

template <typename P, typename T>
__device__ void translate(P* out, const P* __restrict__ pixels, const Taps* __restrict__ taps, P fill, Size size,
                          Size out_size, u32 parts, u32 first_block) {
    const BlockChunk share(parts, first_block);
    const u32 index = share.part * THREADS + threadIdx.x;
    if (index >= out_size.volume()) return;
    pixels += (u64)share.item * size.volume(), taps += 3 * (u64)share.item;
    const Taps &xs = taps[0], &ys = taps[1], &zs = taps[2];
    const Size at = out_size.position(index);
    if (at.x - xs.first < xs.len && at.y - ys.first < ys.len && at.z - zs.first < zs.len) {
        fill = to_pixel<P>(zs.blend<T>(at.z, size.z, [&](u32 z) {
            return ys.blend<T>(at.y, size.y, [&](u32 y) {
                return xs.blend<T>(at.x, size.x, [&](u32 x) { return T(pixels[size.index(x, y, z)]); });
            });
        }));
    }
    out[(u64)share.item * out_size.volume() + index] = fill;
}

#define TRANSLATE(P, T)                                                                                       \
    KERNEL translate_##P(P* out, const P* pixels, const Taps* taps, P fill, Size size, Size out_size,         \
                         u32 parts, u32 first_block) {                                                        \
        translate<P, T>(out, pixels, taps, fill, size, out_size, parts, first_block);                         \
    }
TRANSLATE(u8, f32)
TRANSLATE(u16, f32)
TRANSLATE(f32, f32)
TRANSLATE(f64, f64)
