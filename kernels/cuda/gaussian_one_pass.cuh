// A Gaussian blur of short reach in one pass over memory.
//
// A block marches along z through a tile. It blurs a few planes along y into shared memory, two columns to a thread.
// Then each thread blurs a span of a row along x, and feeds that to a transposed FIR filter along z, in its registers.
#pragma once
#include "filter.cuh"

// Tuning choices. PLANES are in shared memory at a time: as many as have a thread for every two columns.
constexpr int TILE_WIDTH = 64, TILE_ROWS = 16, SPAN = 8, PLANES = 3;
constexpr int SPANS = TILE_WIDTH / SPAN, TILE_THREADS = SPANS * TILE_ROWS;

// Along x and y the weights are by distance. Along z they run from one end to the other. Zeros follow.
struct Taps {
    u32 reach_z;
    f32 x[11], y[11], z[17];
};

using Two = Vector<f32, 2>;
using Four = Vector<f32, 4>;

// Reads two adjacent columns, with the image's edges repeated: in one load if rows and the image are aligned to two
// voxels. Integers are not converted. Their bits make a subnormal float 2^-149 times as large, and the weights make up
// for that, exactly.
template <typename P, bool IS_ALIGNED> struct TwoColumns {
    struct Loaded {
        u32 first, second;
    };
    // Where the first load is along x, and how far the second lies from it.
    u32 x, step, selectors[2];

    // `left` is even, and may lie beyond the image, or wrap if it `is_before` it.
    __device__ TwoColumns(u32 left, bool is_before, u32 width) {
        const u32 first = is_before ? 0 : min(left, width - 1), second = is_before ? 0 : min(left + 1, width - 1);
        x = IS_ALIGNED ? first / 2 * 2 : first, step = second - first;
        constexpr u32 EVEN = sizeof(P) == 1 ? 0x4440 : sizeof(P) == 2 ? 0x4410 : 0x3210;
        constexpr u32 ODD = sizeof(P) == 1 ? 0x4441 : sizeof(P) == 2 ? 0x4432 : 0x7654;
        selectors[0] = first % 2 ? ODD : EVEN, selectors[1] = second % 2 ? ODD : EVEN;
    }

    // Zero-extends. A plain load would be moved down to its first use.
    template <int BYTES> __device__ static Loaded load_now(const P* from) {
        Loaded to = {};
        if constexpr (BYTES == 1) asm volatile("ld.global.nc.u8 %0, [%1];" : "=r"(to.first) : "l"(from));
        if constexpr (BYTES == 2) asm volatile("ld.global.nc.u16 %0, [%1];" : "=r"(to.first) : "l"(from));
        if constexpr (BYTES == 4) asm volatile("ld.global.nc.u32 %0, [%1];" : "=r"(to.first) : "l"(from));
        if constexpr (BYTES == 8) {
            asm volatile("ld.global.nc.v2.u32 {%0, %1}, [%2];" : "=r"(to.first), "=r"(to.second) : "l"(from));
        }
        return to;
    }

    __device__ Loaded load(const P* in, u32 index) const {
        if constexpr (IS_ALIGNED) return load_now<2 * sizeof(P)>(in + index);
        else return {load_now<sizeof(P)>(in + index).first, load_now<sizeof(P)>(in + (index + step)).first};
    }

    __device__ f32 voxel(Loaded loaded, int column) const {
        u32 bits = column ? loaded.second : loaded.first;
        if constexpr (IS_ALIGNED) {
            const u32 selector = selectors[column];
            asm("prmt.b32 %0, %1, %2, %3;" : "=r"(bits) : "r"(loaded.first), "r"(loaded.second), "r"(selector));
        }
        return __uint_as_float(bits);
    }
};

// Blurs the span that lies REACH into `window`.
template <int REACH> __device__ void blur_span(f32 (&sums)[SPAN], const Four* window, const f32* weights) {
    static_assert(REACH % 2 == 0);
#pragma unroll
    for (int at = 0; at < SPAN + 2 * REACH; at += 4) {
        const Four four = window[at / 4];
#pragma unroll
        for (int k = 0; k < 4; k++) {
#pragma unroll
            for (int i = 0; i < SPAN; i++) {
                const int distance = abs(at + k - REACH - i);
                if (distance <= REACH) sums[i] = fmaf(weights[distance], four.at[k], sums[i]);
            }
        }
    }
}

// The sums along z that a span has begun. Each step adds a plane to them all, and completes the oldest.
template <typename P, int TAPS> struct AlongZ {
    f32 sums[TAPS][SPAN];

    __device__ AlongZ() {
        // Integers round half up.
#pragma unroll
        for (int i = 0; i < TAPS * SPAN; i++) sums[i / SPAN][i % SPAN] = sizeof(P) < 4 ? 0.5f : 0;
    }

    __device__ Chunk<P, SPAN> step(const f32 (&values)[SPAN], const f32* weights) {
        const auto results = Chunk<P, SPAN>::from([&](int i) {
            const f32 sum = fmaf(weights[0], values[i], sums[0][i]);
            // Adding 2^23 leaves the integer part in the low bits. So few taps cannot round past the type's range.
            if constexpr (sizeof(P) < 4) return __float_as_uint(__fadd_rd(sum, 0x1p23f));
            else return sum;
        });
#pragma unroll
        for (int tap = 1; tap < TAPS; tap++) {
#pragma unroll
            for (int i = 0; i < SPAN; i++) sums[tap - 1][i] = fmaf(weights[tap], values[i], sums[tap][i]);
        }
        return results;
    }
};

// The filter reaches at most REACH along x and y, and REACH_Z along z. A block makes `depth` planes of its tile.
template <bool IS_ALIGNED, int REACH, int REACH_Z, typename P>
__device__ void blur_in_one_pass(P* __restrict__ out, const P* __restrict__ in, Block block, Size tiles, u32 depth,
                                 const Taps& taps) {
    constexpr int PAIRS = TILE_WIDTH / 2 + REACH, HEIGHT = TILE_ROWS + 2 * REACH;
    static_assert(PLANES * PAIRS <= TILE_THREADS);
    // An odd pitch keeps two rows, which a quarter of a warp reads at once, in different banks.
    __shared__ Four blurred[PLANES][TILE_ROWS][PAIRS / 2 | 1];

    const Size size = block.size, tile = block.tile_among(tiles);
    const u32 first_x = tile.x * TILE_WIDTH, first_row = tile.y * TILE_ROWS, first_y = block.first_row + first_row;
    const u32 first_plane = tile.z * depth, planes = min(depth, block.planes - first_plane);
    const u32 first_z = block.first_plane + first_plane;
    const u32 begin = first_z - min(first_z, taps.reach_z), end = min(first_z + planes + taps.reach_z, size.z);

    // Spare threads repeat the last one's columns.
    const u32 unit = min(threadIdx.x, PLANES * PAIRS - 1), own_plane = unit / PAIRS, pair = unit % PAIRS;
    const TwoColumns<P, IS_ALIGNED> columns(first_x + 2 * pair - REACH, first_x + 2 * pair < REACH, size.x);
    typename decltype(columns)::Loaded loaded[HEIGHT] = {};
    // Calls `use` with each row of the thread's columns, and replaces it with that of the planes from `z` on.
    const auto advance = [&](u32 z, auto use) {
        const u32 top = size.index(columns.x, 0, min(z + own_plane, end - 1)), bottom = top + (size.y - 1) * size.x;
        u32 index = top + (first_y - min(first_y, REACH)) * size.x;
#pragma unroll
        for (int i = 0; i < HEIGHT; i++) {
            use(i, columns.voxel(loaded[i], 0), columns.voxel(loaded[i], 1));
            loaded[i] = columns.load(in, index);
            if (i >= REACH) index = min(index + size.x, bottom);
            else if (first_y + i >= REACH) index += size.x;
        }
    };
    advance(begin, [](int, f32, f32) {});

    const u32 span = threadIdx.x / 2 % SPANS, row = threadIdx.x / (2 * SPANS) * 2 + threadIdx.x % 2;
    const u32 x = first_x + span * SPAN, count = x < size.x && first_row + row < block.rows ? size.x - x : 0;
    AlongZ<P, 2 * REACH_Z + 1> along_z;
    // Which of the tile's planes the next step along z completes, and where that goes.
    int plane = -2 * (int)taps.reach_z;
    u32 out_index = block.out_index(x, first_row + row, first_plane + plane);

#pragma unroll 1
    for (u32 z = begin; z < end; z += PLANES) {
        Two sums[TILE_ROWS] = {};
        advance(z + PLANES, [&](int i, f32 left, f32 right) {
#pragma unroll
            for (int j = 0; j < TILE_ROWS; j++) {
                if (abs(i - REACH - j) > REACH) continue;
                const f32 weight = taps.y[abs(i - REACH - j)];
                sums[j].at[0] = fmaf(weight, left, sums[j].at[0]), sums[j].at[1] = fmaf(weight, right, sums[j].at[1]);
            }
            if (i >= 2 * REACH) ((Two*)blurred[own_plane][i - 2 * REACH])[pair] = sums[i - 2 * REACH];
        });
        __syncthreads();

        // The planes that these complete. The image's first and last also stand for those beyond them.
        const int first = z - first_z - taps.reach_z, last = z + PLANES >= end ? planes - 1 : first + PLANES - 1;
#pragma unroll 1
        for (; plane <= last; plane++, out_index += block.rows * size.x) {
            const Four* const window = blurred[min(max(plane - first, 0), int(end - 1 - z))][row] + span * (SPAN / 4);
            f32 values[SPAN] = {};
            blur_span<REACH>(values, window, taps.x);
            const auto results = along_z.step(values, taps.z);
            if (plane >= 0) results.store(out + out_index, count);
        }
        __syncthreads();
    }
}

#define BLUR_IN_ONE_PASS(NAME, P, ...)                                                                         \
    extern "C" __global__ __launch_bounds__(TILE_THREADS, 2) void NAME##_##P(P* out, const P* in, Block block, \
                                                                             Size tiles, u32 depth, Taps taps) { \
        blur_in_one_pass<__VA_ARGS__>(out, in, block, tiles, depth, taps);                                     \
    }
#define BLURS_OF_REACH(P, REACH, REACH_Z)                               \
    BLUR_IN_ONE_PASS(blur_##REACH##_##REACH_Z, P, true, REACH, REACH_Z) \
    BLUR_IN_ONE_PASS(unaligned_blur_##REACH##_##REACH_Z, P, false, REACH, REACH_Z)
#define GAUSSIAN_IN_ONE_PASS(P) BLURS_OF_REACH(P, 4, 4) BLURS_OF_REACH(P, 8, 8) BLURS_OF_REACH(P, 10, 4)
