// Converts images to floating point, under a window, padded with zeros to the FFT shape.
#include "window.cuh"

// A thread writes four columns of this many rows of one plane. A tuning choice.
constexpr u32 ROWS = 8;

// Item `i` takes `windows[i]` less the mean in `sums`; or, without those, image `i` under `whole`.
// `sums` holds the terms of an overlap for each window, starting with its weight and its weighted sum.
template <typename P, typename T>
__device__ void window(T* __restrict__ out, const P* __restrict__ pixels, const Level* levels,
                       const Window* windows, const f64* sums, Window whole, Size size, Size shape, u32 parts) {
    const BlockChunk chunk(parts);
    const Size tiles = {shape.x / 4, (shape.y + ROWS - 1) / ROWS, shape.z};
    const u32 tile = chunk.part * THREADS + threadIdx.x;
    if (tile >= tiles.volume()) return;
    const Size at = tiles.position(tile);
    const u32 x = 4 * at.x, top = ROWS * at.y, z = at.z;

    whole.image = chunk.item;
    const Window window = windows ? windows[chunk.item] : whole;
    const f64* own = sums + OVERLAP_TERMS * (u64)chunk.item;
    const T weight = sums ? T(own[0]) : 0, mean = weight > 0 ? T(own[1]) / weight : 0;
    const Standardiser<T> standardise(levels, window.image);
    bool inside[4];
#pragma unroll
    for (u32 i = 0; i < 4; i++) inside[i] = window.x.covers(x + i) & window.z.covers(z);

    // All loads are started before the first is needed.
    Vector<P, 4> loaded[ROWS] = {};
    pixels += (u64)window.image * size.volume() + size.index(x, top, z);
    if (inside[0] && inside[3] && size.x % 4 == 0 && is_aligned<Vector<P, 4>>(pixels)) {
#pragma unroll
        for (u32 row = 0; row < ROWS; row++) {
            if (window.y.covers(top + row)) loaded[row] = *reinterpret_cast<const Vector<P, 4>*>(pixels + row * size.x);
        }
    } else {
#pragma unroll
        for (u32 row = 0; row < ROWS; row++) {
            const P* line = pixels + row * size.x;
#pragma unroll
            for (u32 i = 0; i < 4; i++) {
                if (inside[i] & window.y.covers(top + row)) loaded[row].at[i] = line[i];
            }
        }
    }

    T along_x[4];
#pragma unroll
    for (u32 i = 0; i < 4; i++) {
        along_x[i] = T(inside[i]) * window.x.weight<T>(x + i - window.x.first) * window.z.weight<T>(z - window.z.first);
    }
    out += (u64)chunk.item * shape.volume() + shape.index(x, top, z);
#pragma unroll
    for (u32 row = 0; row < ROWS; row++) {
        const T along_y = T(window.y.covers(top + row)) * window.y.weight<T>(top + row - window.y.first);
        Vector<T, 4> values;
#pragma unroll
        for (u32 i = 0; i < 4; i++) values.at[i] = (standardise(loaded[row].at[i]) - mean) * (along_x[i] * along_y);
        if (top + row < shape.y) *reinterpret_cast<Vector<T, 4>*>(out + row * shape.x) = values;
    }
}

#define WINDOW(P, T)                                                                                          \
    KERNEL window_##P##_##T(T* out, const P* pixels, const Level* levels, const Window* windows,              \
                            const f64* sums, Window whole, Size size, Size shape, u32 parts) {               \
        window(out, pixels, levels, windows, sums, whole, size, shape, parts);                               \
    }
FOR_PIXELS_AND_REALS(WINDOW)
