// The median of a small neighbourhood of any shape: keys go from a tile to registers, and through a sorting
// network, of which the compiler keeps what the middle depends on.
#pragma once
#include "median_tile.cuh"

// Where the neighbours are in the tile, in bytes from the corner of their bounding box.
struct Offsets {
    u32 count, at[125];
};

// Batcher's merge exchange: Knuth, The Art of Computer Programming, 5.2.2, algorithm M.
template <int N, int TOP, int P = TOP, int Q = TOP, int R = 0, int D = P> __device__ void sort(u32 (&keys)[N]) {
#pragma unroll
    for (int i = 0; i < N - D; i++) {
        if ((i & P) != R) continue;
        const u32 a = keys[i], b = keys[i + D];
        keys[i] = lesser(a, b), keys[i + D] = greater(a, b);
    }
    if constexpr (Q != P) sort<N, TOP, P, Q / 2, P, Q - P>(keys);
    else if constexpr (P > 1) sort<N, TOP, P / 2>(keys);
}

__device__ constexpr int power_of_two_below(int n) { return n <= 2 ? 1 : 2 * power_of_two_below((n + 1) / 2); }

// The neighbourhood has from FEWEST to N voxels. The places of those that it lacks, or that are beyond the image,
// take the greatest and the least key in turn, which leaves the middle where it is.
template <int FEWEST, int N>
__device__ void median_by_network(void* out, const void* in, const Tile& tile, const Offsets& offsets) {
    // The keys, and then which of them are beyond the image.
    extern __shared__ u32 words[];
    const u32 volume = tile.sides.volume();
    tile.load<4>(in, [&](u32 index, u32 keys, u32 outside, bool) {
        words[index] = keys, words[volume + index] = outside;
    });
    __syncthreads();

    const Size reach = tile.tiling.reach;
#pragma unroll 1
    for (u32 layer = 0, layers = tile.layers(); layer < layers; layer++) {
        const u32 *const box = words + tile.box(layer), *const outside = box + volume;
        const auto exists = [&](int i) { return i < FEWEST || i < offsets.count; };
        u32 keys[N], is_even = 0;
#pragma unroll
        for (int i = 0; i < N; i++) keys[i] = exists(i) ? word_at(box, offsets.at[i]) : i % 2 ? 0 : ~0u;
        if (outside[0] | outside[tile.sides.index(2 * reach.x, 2 * reach.y, 2 * reach.z)]) {
#pragma unroll
            for (int i = 0; i < N; i++) {
                const u32 is_dropped = exists(i) ? word_at(outside, offsets.at[i]) : 0;
                is_even ^= is_dropped;
                keys[i] |= is_dropped & is_even;
            }
        }
        sort<N, power_of_two_below(N)>(keys);
        tile.write(out, layer, keys[N / 2 - 1], keys[N / 2], is_even);
    }
}

#define MEDIAN_BY_NETWORK(FEWEST, N)                                                                      \
    KERNEL TILED(median_of_##N)(void* out, const void* in, Block block, Tiling tiling, Offsets offsets) { \
        median_by_network<FEWEST, N>(out, in, Tile(block, tiling), offsets);                              \
    }
