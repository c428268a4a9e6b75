// The median of a large neighbourhood, by radix selection: a bit at a time, among 32 neighbours at once.
//
// The image is cut into bricks of 32 voxels. A slice has a word for each brick, which holds one bit of each of its
// keys. A voxel's candidates are a mask over the bricks around it, in registers. From the highest bit down, it counts
// the candidates that have the bit, and keeps either those or the others.
#pragma once
#include "median.cuh"

// Before the slices of bits come three others: the voxels that are in the image, and the bits that are set, and that
// are clear, in any of their keys.
constexpr u32 INSIDE = 0, SET = 1, CLEAR = 2, BITS = 3;

struct Bricks {
    // The logarithms of a brick's sides, and how many bricks lie along each axis.
    Size powers, counts;

    // Where voxel `i` of `brick` is.
    __device__ Size voxel(Size brick, u32 i) const {
        const auto along = [](u32 brick, u32 i, u32 power) { return brick << power | i & (1 << power) - 1; };
        return {along(brick.x, i, powers.x), along(brick.y, i >> powers.x, powers.y),
                along(brick.z, i >> powers.x + powers.y, powers.z)};
    }

    template <typename T> __device__ T* slice(T* slices, u32 number) const {
        return slices + (u64)number * counts.volume();
    }
};

// The results come in tiles, which are the bricks moved back by `shift`. `counts` of them are wanted, from `first` on.
struct Tiles {
    Size shift, first, counts;
};

// From a tile to one of the bricks around it.
struct alignas(4) Step {
    signed char x, y, z;
};

typedef Vector<u32, 4> Quad;

// The function of three bits that has this truth table, in one instruction.
template <u32 TABLE> __device__ u32 logic(u32 a, u32 b, u32 c) {
    asm("lop3.b32 %0, %0, %1, %2, %3;" : "+r"(a) : "r"(b), "r"(c), "n"(TABLE));
    return a;
}
constexpr u32 PARITY = 0x96, MAJORITY = 0xe8, A_AND_B_XOR_C = 0x60;

// Counting bits is slow, and an adder saves one count in four.
__device__ inline u32 count_bits(u32 a, u32 b, u32 c, u32 d) {
    return __popc(logic<PARITY>(a, b, c)) + 2 * __popc(logic<MAJORITY>(a, b, c)) + __popc(d);
}

// Calls `visit` with every fourth number below `held`, a multiple of 8, and the four of `words` from there on.
template <u32 HELD, typename Visit> __device__ void for_each_quad(const Quad* words, u32 held, Visit visit) {
#pragma unroll
    for (u32 i = 0; i < HELD; i += 4) {
        visit(i, Quad(words[i / 4]).at);
        if (i % 8 == 4 && i + 4 >= held) break;
    }
}

// A block filters `blockDim.x` voxels of a tile. Each row of its threads takes `held` of the `steps`, at most HELD, and
// has their words of `staged` slices at a time in shared memory. `masks` has, for each step, the neighbours in that
// brick of each voxel of the tile.
template <u32 HELD>
__device__ void median_by_bits(void* out, u32 voxel_bytes, const u32* __restrict__ slices,
                               const Step* __restrict__ steps, const u32* __restrict__ masks, u32 held, u32 staged,
                               Block block, Bricks bricks, Tiles tiles) {
    extern __shared__ Quad rows[];
    __shared__ u32 totals[2][32], set, clear;
    if (threadIdx.y == 0) totals[0][threadIdx.x] = totals[1][threadIdx.x] = set = clear = 0;
    __syncthreads();
    // Adds up a voxel's counts. The two totals take turns and only grow, so one barrier will do.
    u32 turn = 0, last = 0, before_last = 0;
    const auto of_all_rows = [&](u32 count) {
        if (blockDim.y == 1) return count;
        u32& total = totals[turn ^= 1][threadIdx.x];
        atomicAdd(&total, count);
        __syncthreads();
        count = total - before_last, before_last = last, last = total;
        return count;
    };

    // An odd step keeps the rows of a warp in different banks.
    Quad* const row = rows + threadIdx.y * (staged * (HELD / 4) | 1);
    const Size among = block.tile_among(tiles.counts), counts = bricks.counts;
    const Size tile = {tiles.first.x + among.x, tiles.first.y + among.y, tiles.first.z + among.z};
    // Calls `stage` with where each of this thread's words goes, and its brick. In place of a brick that is beyond the
    // image, and so holds no candidate, comes the nearest one.
    const auto for_each_brick = [&](auto stage) {
        __syncwarp();
#pragma unroll 1
        for (u32 i = threadIdx.x; i < held; i += blockDim.x) {
            const Step step = steps[threadIdx.y * held + i];
            const Size at = {tile.x + step.x, tile.y + step.y, tile.z + step.z};
            const auto nearest = [](int at, int count) { return min(max(at, 0), count - 1); };
            stage((u32*)row + i,
                  slices + counts.index(nearest(at.x, counts.x), nearest(at.y, counts.y), nearest(at.z, counts.z)),
                  at.x < counts.x && at.y < counts.y && at.z < counts.z);
        }
        __syncwarp();
    };

    const u32 voxel = blockIdx.y * blockDim.x + threadIdx.x;
    const Size moved = bricks.voxel(tile, voxel);
    const u32 x = moved.x - tiles.shift.x, y = moved.y - tiles.shift.y - block.first_row;
    const u32 z = moved.z - tiles.shift.z - block.first_plane;
    const bool is_wanted = x < block.size.x && y < block.rows && z < block.planes;

    // The first search finds the upper middle. A second follows if any lower middle is another key.
    u32 upper, key;
    bool is_even;
#pragma unroll 1
    for (bool is_second = false;; is_second = true) {
        u32 own_set = 0, own_clear = 0;
        for_each_brick([&](u32* to, const u32* brick, bool exists) {
            *to = exists ? *bricks.slice(brick, INSIDE) : 0;
            own_set |= *bricks.slice(brick, SET), own_clear |= *bricks.slice(brick, CLEAR);
        });
        atomicOr(&set, own_set), atomicOr(&clear, own_clear);
        u32 candidates[HELD], left = 0;
        const u32* const own_masks = masks + (threadIdx.y * held * 32 + voxel);
        for_each_quad<HELD>(row, held, [&](u32 at, const u32* inside) {
            u32* const four = candidates + at;
#pragma unroll
            for (u32 i = 0; i < 4; i++) four[i] = own_masks[32 * (at + i)] & inside[i];
            left += count_bits(four[0], four[1], four[2], four[3]);
        });
        const bool is_busy = __any_sync(ALL_LANES, left);
        __syncthreads();

        // Of the candidates that are `left`, the one at `rank` from the greatest is sought. The bits above and below
        // those in which keys differ need no count.
        left = of_all_rows(left), is_even = left % 2 == 0, key = set & ~clear;
        u32 rank = (left + 1 + is_second) / 2;
        const int lowest = __ffs(set & clear) - 1;
        for (int top = 31 - __clz(set & clear); top >= max(lowest, 0); top -= staged) {
            const u32 slots = min(staged, top - lowest + 1);
            for_each_brick([&](u32* to, const u32* brick, bool) {
                brick = bricks.slice(brick, BITS + top);
#pragma unroll 8
                for (u32 slot = 0; slot < slots; slot++, brick -= counts.volume()) to[slot * HELD] = *brick;
            });
#pragma unroll 1
            for (u32 slot = 0; slot < slots; slot++) {
                const Quad* const words = row + slot * (HELD / 4);
                u32 count = 0;
                if (is_busy) {
                    for_each_quad<HELD>(words, held, [&](u32 at, const u32* have) {
                        const u32* const four = candidates + at;
                        count += count_bits(four[0] & have[0], four[1] & have[1], four[2] & have[2], four[3] & have[3]);
                    });
                }
                count = of_all_rows(count);
                const u32 flip = count >= rank ? 0 : ~0u;
                key |= 1 << top - slot & ~flip, left = flip ? left - count : count, rank -= count & flip;
                if (!is_busy) continue;
                for_each_quad<HELD>(words, held, [&](u32 at, const u32* have) {
                    u32* const four = candidates + at;
#pragma unroll
                    for (u32 i = 0; i < 4; i++) four[i] = logic<A_AND_B_XOR_C>(four[i], have[i], flip);
                });
            }
        }
        if (is_second) break;
        upper = key;
        if (!__syncthreads_or(is_wanted && is_even && rank == left)) break;
    }

    with_voxel_type(voxel_bytes, [&](auto voxel) {
        using P = decltype(voxel);
        if (is_wanted && threadIdx.y == 0) ((P*)out)[block.out_index(x, y, z)] = median_of<P>(key, upper, is_even);
    });
}

// A multiprocessor has room for BLOCKS blocks of MAX_THREADS, which bounds the registers.
#define MEDIAN_BY_BITS(HELD, MAX_THREADS, BLOCKS)                                                                    \
    extern "C" __global__ __launch_bounds__(MAX_THREADS, BLOCKS) void median_bits_##HELD(                            \
        void* out, u32 voxel_bytes, const u32* slices, const Step* steps, const u32* masks, u32 held, u32 staged,     \
        Block block, Bricks bricks, Tiles tiles, const Level* level, f32 rough) {                                     \
        if (is_smoother(level, rough)) return;                                                                        \
        median_by_bits<HELD>(out, voxel_bytes, slices, steps, masks, held, staged, block, bricks, tiles);             \
    }
