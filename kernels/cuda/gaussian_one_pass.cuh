// A Gaussian blur of short reach in one pass over memory.
//
// A block marches along z through a tile. It blurs a few planes along y into shared memory, a column to a thread. Then
// each thread blurs a span of a row along x, and feeds that to a transposed FIR filter along z, in its registers.
#pragma once
#include "filter.cuh"

#ifndef ROWS_
#define ROWS_ 16
#define SPAN_ 8
#define UNITS_ 2
#define BLOCKS_ 2
#endif
constexpr int TILE_WIDTH = 64, TILE_ROWS = ROWS_, SPAN_X = SPAN_, UNITS = UNITS_, TILE_THREADS = TILE_WIDTH / SPAN_X * TILE_ROWS;
// The planes that are in shared memory at a time: as many as have a thread for each column.
constexpr int PLANES = 3;

// Along x and y the weights are by distance. Along z they run from one end to the other. Zeros follow.
struct Taps {
    u32 reach_z;
    f32 x[11], y[11], z[17];
};

// An integer's bits, read as a float, are a subnormal 2^-149 times as large. The weights make up for that.
template <typename P> __device__ f32 load_as_float(const P* from) {
    u32 bits;
    if constexpr (sizeof(P) == 4) asm volatile("ld.global.nc.u32 %0, [%1];" : "=r"(bits) : "l"(from));
    else if constexpr (sizeof(P) == 2) asm volatile("ld.global.nc.u16 %0, [%1];" : "=r"(bits) : "l"(from));
    else asm volatile("ld.global.nc.u8 %0, [%1];" : "=r"(bits) : "l"(from));
    return __uint_as_float(bits);
}

// The filter reaches at most REACH along x and y, and REACH_Z along z. A block makes `depth` planes of its tile.
template <int REACH, int REACH_Z, typename P>
__device__ void blur_in_one_pass(P* __restrict__ out, const P* __restrict__ in, Block block, Size tiles, u32 depth,
                                 const Taps& taps) {
    constexpr int COLUMNS = TILE_WIDTH + 2 * REACH, HEIGHT = TILE_ROWS + 2 * REACH, WINDOW = SPAN_X + 2 * REACH;
    // Two rows, which a quarter of a warp reads at once, lie in different banks.
    constexpr int PITCH = COLUMNS / 8 * 8 + 4;
    static_assert(PLANES * COLUMNS <= TILE_THREADS * UNITS && WINDOW % 4 == 0);
    using Quad = Vector<f32, 4>;
#ifdef DOUBLE
    __shared__ Quad both[2][PLANES][TILE_ROWS][PITCH / 4];
    u32 turn = 0;
#else
    __shared__ Quad blurred[PLANES][TILE_ROWS][PITCH / 4];
#endif

    const Size size = block.size, tile = block.tile_among(tiles);
    const u32 first_x = tile.x * TILE_WIDTH, first_row = tile.y * TILE_ROWS, first_y = block.first_row + first_row;
    const u32 first_plane = tile.z * depth, planes = min(depth, block.planes - first_plane);
    const u32 first_z = block.first_plane + first_plane, end_z = first_z + planes + taps.reach_z;
    const u32 begin = first_z - min(first_z, taps.reach_z), end = min(end_z, size.z);

    // Along y.
#ifdef PAIR
    const u32 unit = min(threadIdx.x, PLANES * COLUMNS / 2 - 1), own_plane = unit / (COLUMNS / 2), own_column = unit % (COLUMNS / 2) * 2;
    const u32 own_x = min(max(first_x + own_column, u32(REACH)) - REACH, size.x - 2);
    const u32 sel0 = first_x + own_column >= size.x + REACH ? 0x4432 : 0x4410, sel1 = first_x + own_column < REACH ? 0x4410 : 0x4432;
    u32 column[HEIGHT];
    const auto advance = [&](u32 z, auto use) {
        const u32 top = size.index(own_x, 0, min(z + own_plane, end - 1)), bottom = top + (size.y - 1) * size.x;
        u32 index = top + (first_y - min(first_y, REACH)) * size.x;
#pragma unroll
        for (int i = 0; i < HEIGHT; i++) {
            use(i, column[i]);
            column[i] = __float_as_uint(load_as_float((const f32*)(in + index)));
            if (i >= REACH) index = min(index + size.x, bottom);
            else if (first_y + i >= REACH) index += size.x;
        }
    };
    advance(begin, [](int, u32) {});
#else
    u32 own_plane[UNITS], own_column[UNITS], own_x[UNITS];
#pragma unroll
    for (int u = 0; u < UNITS; u++) {
        const u32 unit = min(threadIdx.x + u * TILE_THREADS, PLANES * COLUMNS - 1);
        own_plane[u] = unit / COLUMNS, own_column[u] = unit % COLUMNS;
        own_x[u] = min(max(first_x + own_column[u], u32(REACH)) - REACH, size.x - 1);
    }
    f32 column[UNITS][HEIGHT];
    // Calls `use` with each voxel of the column, and replaces it with that of the planes from `z` on.
    const auto advance = [&](int u, u32 z, auto use) {
        const u32 top = size.index(own_x[u], 0, min(z + own_plane[u], end - 1)), bottom = top + (size.y - 1) * size.x;
        u32 index = top + (first_y - min(first_y, REACH)) * size.x;
#pragma unroll
        for (int i = 0; i < HEIGHT; i++) {
            use(i, column[u][i]);
            column[u][i] = load_as_float(in + index);
            if (i >= REACH) index = min(index + size.x, bottom);
            else if (first_y + i >= REACH) index += size.x;
        }
    };
#pragma unroll
    for (int u = 0; u < UNITS; u++) advance(u, begin, [](int, f32) {});
#endif

    // Along x and z. Integers round half up.
    constexpr int SPANS = TILE_WIDTH / SPAN_X;
    const u32 span = SPAN_X == 8 ? threadIdx.x / 2 % SPANS : threadIdx.x % SPANS;
    const u32 row = SPAN_X == 8 ? threadIdx.x / (2 * SPANS) * 2 + threadIdx.x % 2 : threadIdx.x / SPANS;
    const u32 x = first_x + span * SPAN_X, count = x < size.x && first_row + row < block.rows ? size.x - x : 0;
    constexpr f32 START = sizeof(P) < 4 ? 0.5f : 0;
    f32 partial[2 * REACH_Z + 1][SPAN_X];
#pragma unroll
    for (int tap = 0; tap <= 2 * REACH_Z; tap++) {
#pragma unroll
        for (int i = 0; i < SPAN_X; i++) partial[tap][i] = START;
    }
    // Which of the block's planes the next step along z completes, and where that goes.
    int done = -2 * (int)taps.reach_z;
    u32 out_index = block.out_index(x, first_row + row, first_plane + done);

#pragma unroll 1
    for (u32 z = begin; z < end; z += PLANES) {
#ifdef DOUBLE
        auto& blurred = both[turn ^= 1];
#endif
#ifdef PAIR
        Vector<f32, 2> sums[TILE_ROWS] = {};
        f32* const to = blurred[own_plane][0][0].at + own_column;
        advance(z + PLANES, [&](int i, u32 word) {
            f32 a, b;
            asm("prmt.b32 %0, %1, 0, %2;" : "=f"(a) : "r"(word), "r"(sel0));
            asm("prmt.b32 %0, %1, 0, %2;" : "=f"(b) : "r"(word), "r"(sel1));
#pragma unroll
            for (int j = 0; j < TILE_ROWS; j++) {
                const int distance = abs(i - REACH - j);
                if (distance <= REACH) sums[j] = {fmaf(taps.y[distance], a, sums[j].at[0]), fmaf(taps.y[distance], b, sums[j].at[1])};
            }
            if (i >= 2 * REACH) *(Vector<f32, 2>*)(to + (i - 2 * REACH) * PITCH) = sums[i - 2 * REACH];
        });
#else
#pragma unroll
        for (int u = 0; u < UNITS; u++) {
            f32 sums[TILE_ROWS] = {};
            f32* const to = blurred[own_plane[u]][0][0].at + own_column[u];
            advance(u, z + PLANES, [&](int i, f32 voxel) {
#pragma unroll
                for (int j = 0; j < TILE_ROWS; j++) {
                    const int distance = abs(i - REACH - j);
                    if (distance <= REACH) sums[j] = fmaf(taps.y[distance], voxel, sums[j]);
                }
                if (i >= 2 * REACH) to[(i - 2 * REACH) * PITCH] = sums[i - 2 * REACH];
            });
        }
#endif
        __syncthreads();

        // The image's first and last planes stand for those beyond them.
        const int last = z + PLANES >= end ? planes - 1 : z + PLANES - 1 - first_z - taps.reach_z;
        const int before_first = z - first_z - taps.reach_z, deepest = end - 1 - z;
#pragma unroll 1
        for (; done <= last; done++, out_index += block.rows * size.x) {
            const Quad* const from = blurred[min(max(done - before_first, 0), deepest)][row] + span * (SPAN_X / 4);
            f32 values[SPAN_X] = {}, results[SPAN_X];
#pragma unroll
            for (int quad = 0; quad < WINDOW / 4; quad++) {
                const Quad four = from[quad];
#pragma unroll
                for (int k = 0; k < 4; k++) {
#pragma unroll
                    for (int i = 0; i < SPAN_X; i++) {
                        const int distance = abs(4 * quad + k - REACH - i);
                        if (distance <= REACH) {
                            values[i] = fmaf(taps.x[distance], four.at[k], values[i]);
                        }
                    }
                }
            }
#pragma unroll
            for (int i = 0; i < SPAN_X; i++) results[i] = fmaf(taps.z[0], values[i], partial[0][i]);
#pragma unroll
            for (int tap = 1; tap <= 2 * REACH_Z; tap++) {
#pragma unroll
                for (int i = 0; i < SPAN_X; i++) {
                    partial[tap - 1][i] = fmaf(taps.z[tap], values[i], partial[tap][i]);
                }
            }
            const auto chunk = Chunk<P, SPAN_X>::from([&](int i) {
                // Adding 2^23 leaves the integer part in the low bits. So few taps cannot round past the type's range.
                if constexpr (sizeof(P) < 4) return __float_as_uint(__fadd_rd(results[i], 0x1p23f));
                else return results[i];
            });
            if (done >= 0) chunk.store(out + out_index, count);
        }
#ifndef DOUBLE
        __syncthreads();
#endif
    }
}

#define BLUR_IN_ONE_PASS(P, REACH, REACH_Z)                                                                \
    extern "C" __global__ __launch_bounds__(TILE_THREADS, BLOCKS_) void blur_##REACH##_##REACH_Z##_##P(    \
        P* out, const P* in, Block block, Size tiles, u32 depth, Taps taps) {                              \
        blur_in_one_pass<REACH, REACH_Z>(out, in, block, tiles, depth, taps);                              \
    }
