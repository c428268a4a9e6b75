// Converts images to floating point, and pads them to the FFT shape with their mirror images.
#include "window.cuh"

// A thread loads this many rows of its column at once, as in `src/mirror.rs`.
constexpr u32 BATCH = 4;

// One axis of the output. Past the image's end, its mirror image (tap 0) fades into that of its start (tap 1), so that the
// output repeats without an edge.
template <typename T> struct Axis {
    u32 side, shape;
    T per_pixel;

    __device__ Axis(u32 side, u32 shape) : side(side), shape(shape), per_pixel(T(1) / T(max(shape - side, 1u))) {}

    __device__ u32 pixel(u32 at, u32 tap) const {
        return tap ? min(shape - 1 - at, side - 1) : at < side ? at : side - 1 - min(at - side, side - 1);
    }

    __device__ T weight(u32 at, u32 tap) const {
        const T fade = smoothstep(max((T(int(at - side)) + T(0.5)) * per_pixel, T(0)));
        return tap ? fade : 1 - fade;
    }
};

// A thread writes a column of so many `rows`, which is a multiple of `BATCH`.
template <typename P, typename T>
__device__ void mirror(T* __restrict__ out, const P* __restrict__ pixels, const Level* levels, const u32* picks, Size size,
                       Size shape, u32 rows, u32 parts) {
    const BlockChunk chunk(parts);
    const Size tiles = {shape.x, (shape.y + rows - 1) / rows, shape.z};
    const u32 tile = chunk.part * THREADS + threadIdx.x;
    if (tile >= tiles.volume()) return;
    const u32 image = picks[chunk.item];
    const Standardiser<T> standardise(levels, image);
    pixels += (u64)image * size.volume(), out += (u64)chunk.item * shape.volume();

    const Size at = tiles.position(tile);
    const Axis<T> xs(size.x, shape.x), ys(size.y, shape.y), zs(size.z, shape.z);
#pragma unroll 1
    for (u32 top = at.y * rows; top < min((at.y + 1) * rows, shape.y); top += BATCH) {
        T sums[BATCH] = {};
        // A bit for each axis that has a second tap. The loop goes through its subsets.
        const u32 doubled = u32(at.x >= size.x) | u32(top + BATCH > size.y) << 1 | u32(at.z >= size.z) << 2;
        u32 taps = 0;
#pragma unroll 1
        do {
            const P* column = pixels + size.index(xs.pixel(at.x, taps & 1), 0, zs.pixel(at.z, taps & 4));
            const T across = xs.weight(at.x, taps & 1) * zs.weight(at.z, taps & 4);
#pragma unroll
            for (u32 row = 0; row < BATCH; row++) {
                sums[row] += across * ys.weight(top + row, taps & 2) * standardise(column[ys.pixel(top + row, taps & 2) * size.x]);
            }
            taps = (taps - doubled) & doubled;
        } while (taps != 0);
#pragma unroll
        for (u32 row = 0; row < BATCH; row++) {
            if (top + row < shape.y) out[shape.index(at.x, top + row, at.z)] = sums[row];
        }
    }
}

#define MIRROR(P, T)                                                                                          \
    KERNEL_FOR(4) mirror_##P##_##T(T* out, const P* pixels, const Level* levels, const u32* picks, Size size, \
                                   Size shape, u32 rows, u32 parts) {                                         \
        mirror(out, pixels, levels, picks, size, shape, rows, parts);                                         \
    }
FOR_PIXELS_AND_REALS(MIRROR)
