// The median of a cube of 3³ voxels and any of the three pairs of tips, two steps along an axis. With all, that is the
// ball of radius 2.
//
// A thread marches along z, and shares sorted lists between its results: each 3×3 square is sorted once, and two
// squares are merged once for two results. See Adams, "Fast median filters using separable sorting networks", 2021.
// xtask: sm90, option -default-device
#include "median_tile.cuh"

// The tile has WARPS rows, and a halo of 2.
constexpr int PITCH = 32 + 4, AREA = PITCH * (WARPS + 4);
// A 1 in each key of a word.
constexpr u32 ONES = ~0u / KEY_MASK;

template <int N> struct Sorted {
    u32 at[N ? N : 1];

    // Every other key, from FIRST on.
    template <int FIRST> __device__ auto alternate() const {
        Sorted<(N + 1 - FIRST) / 2> half;
#pragma unroll
        for (int i = FIRST; i < N; i += 2) half.at[i / 2] = at[i];
        return half;
    }
};

__device__ void order(u32& a, u32& b) {
    const u32 least = lesser(a, b);
    b = greater(a, b), a = least;
}

__device__ void order(u32& a, u32& b, u32& c) {
    const u32 least = lesser(lesser(a, b), c), most = greater(greater(a, b), c);
    // The sum may carry from one key into the other, and the differences take that back.
    b = a + b + c - least - most, a = least, c = most;
}

// Batcher's odd-even merge: Knuth, The Art of Computer Programming, 5.3.4. The compiler drops what is not used.
template <int M, int N> __device__ Sorted<M + N> merge(const Sorted<M>& a, const Sorted<N>& b) {
    if constexpr (M == 0) return b;
    else if constexpr (N == 0) return a;
    else if constexpr (M + N == 2) return {lesser(a.at[0], b.at[0]), greater(a.at[0], b.at[0])};
    else {
        constexpr int EVEN = (M + 1) / 2 + (N + 1) / 2, ODD = M + N - EVEN;
        const auto even = merge(a.template alternate<0>(), b.template alternate<0>());
        const auto odd = merge(a.template alternate<1>(), b.template alternate<1>());
        Sorted<M + N> all;
#pragma unroll
        for (int i = 0; i < EVEN; i++) all.at[min(2 * i, M + N - 1)] = even.at[i];
#pragma unroll
        for (int i = 0; i < ODD; i++) {
            all.at[2 * i + 1] = odd.at[i];
            if (i + 1 < EVEN) order(all.at[2 * i + 1], all.at[2 * i + 2]);
        }
        return all;
    }
}

// The key at RANK, from 0, among both lists.
template <int RANK> __device__ u32 select(const Sorted<27>& cube, const Sorted<6>& tips) {
    u32 key = cube.at[RANK];
#pragma unroll
    for (int i = 0; i < 6; i++) key = lesser(key, greater(cube.at[RANK - 1 - i], tips.at[i]));
    return key;
}

__device__ Sorted<9> sorted_square(const u32* middle) {
    Sorted<9> square;
    u32* const keys = square.at;
#pragma unroll
    for (int i = 0; i < 9; i++) keys[i] = middle[(i / 3 - 1) * PITCH + i % 3 - 1];
#pragma unroll
    for (int i = 0; i < 9; i += 3) order(keys[i], keys[i + 1], keys[i + 2]);
#pragma unroll
    for (int i = 0; i < 3; i++) order(keys[i], keys[i + 3], keys[i + 6]);
    order(keys[1], keys[3]), order(keys[5], keys[7]), order(keys[2], keys[4], keys[6]);
    order(keys[2], keys[3]), order(keys[5], keys[6]);
    return square;
}

// Voxels beyond the image take the greatest and the least key, as the squares of a chessboard. This gives the missing
// tips whichever keys leave as many of the greatest as of the least, or one more. It tells where it is one more, which
// makes the count even. `at` is where the first key lies, on a square of the greatest if `is_high`.
__device__ u32 balance(u32 (&tips)[6], const Tile& tile, Size at, Size reach, bool is_high) {
    const Size size = tile.block.size;
    // 7, and how many more of the greatest keys there are.
    u32 excess = 0, missing[6] = {};
#pragma unroll
    for (int key = 0; key < KEYS; key++) {
        const u32 places[] = {at.x, at.y, at.z + key * tile.tiling.depth};
        const u32 sides[] = {size.x, size.y, size.z}, reaches[] = {reach.x, reach.y, reach.z};
        // The sum of the chessboard's signs over the cube is minus the middle one. Over its inside it is a product.
        int inside = 1;
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            const u32 place = places[axis], side = sides[axis];
            inside *= 1 - (place > 0) - (place + 1 < side);
            missing[2 * axis] |= u32(reaches[axis] < 2 || place < 2) << key * KEY_BITS;
            missing[2 * axis + 1] |= u32(reaches[axis] < 2 || place + 2 >= side) << key * KEY_BITS;
        }
        excess += 7 + (is_high ? -1 - inside : 1 + inside) << key * KEY_BITS;
    }
#pragma unroll
    for (int i = 0; i < 6; i++) {
        const u32 low = excess >> 3 & missing[i], high = missing[i] - low;
        tips[i] = tips[i] & ~(low * KEY_MASK) | high * KEY_MASK;
        excess += high - low;
    }
    return excess >> 3 & ONES;
}

// `reach` is 2 along the axes that have tips, and else 1. Of four blocks to a multiprocessor, some sort while
// others load.
extern "C" __global__ __launch_bounds__(THREADS, 4) void TILED(median_of_cube)(void* out, const void* in, Block block,
                                                                               Tiling tiling, Size reach) {
    extern __shared__ u32 words[];
    const Tile tile(block, tiling);
    tile.load<10>(in, [&](u32 index, u32 keys, u32 outside, bool is_odd) {
        words[index] = is_odd ? keys | outside : keys;
    });
    __syncthreads();

    const u32 layers = tile.layers();
    if (layers == 0) return;
    const Size size = block.size;
    const u32 x = tile.corner.x + 2 + threadIdx.x, y = tile.corner.y + 2 + threadIdx.y;
    const bool is_whole = reach.volume() == 8 && x >= 2 && x + 2 < size.x && y >= 2 && y + 2 < size.y;
    const u32* const first = words + (2 * AREA + (threadIdx.y + 2) * PITCH + threadIdx.x + 2);

    const auto finish = [&](u32 layer, const Sorted<27>& cube) {
        const u32* const middle = first + layer * AREA;
        u32 tips[] = {middle[-2], middle[2], middle[-2 * PITCH], middle[2 * PITCH],
                      middle[-2 * AREA], middle[2 * AREA]};
        const auto sorted_tips = [&] {
            order(tips[0], tips[1], tips[2]), order(tips[3], tips[4], tips[5]);
            return merge(Sorted<3>{tips[0], tips[1], tips[2]}, Sorted<3>{tips[3], tips[4], tips[5]});
        };
        const u32 z = tile.corner.z + 2 + layer;
        if (__all_sync(__activemask(), is_whole && z >= 2 && z + (KEYS - 1) * tiling.depth + 2 < size.z)) {
            tile.write(out, layer, 0, select<16>(cube, sorted_tips()), 0);
        } else {
            const u32 is_even = balance(tips, tile, {x, y, z}, reach, (threadIdx.x + threadIdx.y + layer) % 2);
            const Sorted<6> sorted = sorted_tips();
            tile.write(out, layer, select<15>(cube, sorted), select<16>(cube, sorted), is_even);
        }
    };

    Sorted<9> below = sorted_square(first - AREA), own = sorted_square(first);
#pragma unroll 1
    for (u32 layer = 0;; layer += 2) {
        const Sorted<9> next = sorted_square(first + (layer + 1) * AREA);
        const Sorted<18> shared = merge(own, next);
        finish(layer, merge(shared, below));
        if (layer + 1 == layers) return;
        below = next, own = sorted_square(first + (layer + 2) * AREA);
        finish(layer + 1, merge(shared, own));
        if (layer + 2 == layers) return;
    }
}
