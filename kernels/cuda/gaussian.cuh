// A Gaussian blur in two passes: along z into floats, then along y and x through shared memory.
#pragma once
#include "filter.cuh"

// The weights at distances from 0 to `reach`.
struct Weights {
    u32 reach;
    f32 at[257];
};

// A thread blurs LINES lines at once, and makes SPAN adjacent results on each. A tuning choice.
constexpr int LINES = 4, SPAN = 8;

template <typename P> struct alignas(sizeof(P) * LINES) Lines {
    P at[LINES];

    __device__ P operator[](int line) const { return at[line]; }
};
using Across = Lines<f32>;

// A load that stays where it is written. The compiler would move a plain one down to its first use.
template <typename P> __device__ Chunk<P, LINES> load_now(const P* from) {
    Chunk<P, LINES> chunk;
    u32* const words = chunk.words.at;
    if constexpr (sizeof(P) == 1) {
        asm volatile("ld.global.nc.u32 %0, [%1];" : "=r"(words[0]) : "l"(from));
    } else if constexpr (sizeof(P) == 2) {
        asm volatile("ld.global.nc.v2.u32 {%0, %1}, [%2];" : "=r"(words[0]), "=r"(words[1]) : "l"(from));
    } else {
        asm volatile("ld.global.nc.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                     : "l"(from));
    }
    return chunk;
}

// Blurs the positions from `first` of lines that end at `last`; `read` gives the lines' voxels at a position.
// They pass through a ring of registers, so each is read once, some taps before it is needed.
template <typename Read>
__device__ void blur(Across (&sums)[SPAN], const Weights& weights, u32 first, u32 last, Read read) {
    constexpr int AHEAD = 2, RING = SPAN + AHEAD;
    const int reach = weights.reach;
    // Relative to `first`, so that nothing overflows.
    const int least = -(int)first, most = min((int)(last - first), reach + SPAN - 1);
    const auto fetch = [&](int offset) { return read(first + min(max(offset, least), most)); };
    decltype(fetch(0)) ring[RING];
    Across values[RING];
#pragma unroll
    for (int i = 0; i < RING - 1; i++) ring[i] = fetch(i - reach);
    const auto convert = [&](int slot) {
#pragma unroll
        for (int line = 0; line < LINES; line++) values[slot].at[line] = ring[slot][line];
    };
#pragma unroll
    for (int i = 0; i < SPAN - 1; i++) convert(i);
#pragma unroll
    for (int i = 0; i < SPAN; i++) sums[i] = {};

#pragma unroll 1
    for (int turn = -reach;; turn += RING) {
#pragma unroll
        for (int slot = 0; slot < RING; slot++) {
            const int tap = turn + slot;
            ring[(slot + RING - 1) % RING] = fetch(tap + RING - 1);
            convert((slot + SPAN - 1) % RING);
            const f32 weight = weights.at[abs(tap)];
#pragma unroll
            for (int i = 0; i < SPAN; i++) {
#pragma unroll
                for (int line = 0; line < LINES; line++) {
                    sums[i].at[line] = fmaf(weight, values[(slot + i) % RING].at[line], sums[i].at[line]);
                }
            }
            // The number of taps is odd.
            if (slot % 2 == 0 && tap == reach) return;
        }
    }
}

// Reads a thread's four adjacent columns, of which `count` exist, in one load if the launch is `IS_ALIGNED`.
template <bool IS_ALIGNED, typename P> __device__ auto read_columns(const P* from, u32 count) {
    if constexpr (IS_ALIGNED) return load_now(from);
    else return Lines<P>{from[0], count > 1 ? from[1] : P(), count > 2 ? from[2] : P(), count > 3 ? from[3] : P()};
}

// Writes the block's rows and planes to `out`, in rows of `pitch` floats, a multiple of LINES.
template <bool IS_ALIGNED, typename P>
__device__ void blur_z(Across* __restrict__ out, const P* __restrict__ in, Block block, u32 pitch, u32 tiles,
                       const Weights& weights) {
    // Tiles along z run fastest, so that those that read the same voxels meet in the cache.
    const Size size = block.size;
    const u32 number = block.first_tile + blockIdx.x, tile = number / tiles, plane = (number - tile * tiles) * SPAN;
    const u32 groups = pitch / LINES, group = tile * blockDim.x + threadIdx.x, row = group / groups;
    if (row >= block.rows) return;
    const u32 x = (group - row * groups) * LINES, column = size.index(x, block.first_row + row, 0);
    const u32 area = size.x * size.y;
    Across sums[SPAN];
    blur(sums, weights, block.first_plane + plane, size.z - 1,
         [&](u32 z) { return read_columns<IS_ALIGNED>(in + (z * area + column), size.x - x); });
#pragma unroll
    for (int i = 0; i < SPAN; i++) {
        if (plane + i < block.planes) out[(plane + i) * block.rows * groups + group] = sums[i];
    }
}

// A tile is SPAN rows of `tile_width` results, a multiple of SPAN. With its halo it has at most LINES columns
// for each thread. `in` has the block's size, in rows of `pitch` floats.
template <typename P>
__device__ void blur_y_and_x(P* __restrict__ out, const Across* __restrict__ in, Block block, u32 pitch, Size tiles,
                             u32 tile_width, const Weights& along_y, const Weights& along_x) {
    // Two bands of LINES rows. A gap after every SPAN columns keeps the threads in different banks.
    extern __shared__ Across bands[];
    const u32 band_len = blockDim.x * LINES / SPAN * (SPAN + 1);
    const auto slot = [](u32 column) { return column + column / SPAN; };
    const Size size = block.size, tile = block.tile_among(tiles);
    const u32 first_x = tile.x * tile_width, first_row = tile.y * SPAN, groups = pitch / LINES;
    const u32 origin = (first_x - min(first_x, along_x.reach)) / LINES * LINES;
    const u32 end = min(first_x + tile_width + along_x.reach, size.x);

    Across sums[SPAN];
    if (origin + threadIdx.x * LINES < end) {
        const u32 column = tile.z * size.y * groups + origin / LINES + threadIdx.x;
        blur(sums, along_y, block.first_row + first_row, size.y - 1,
             [&](u32 y) { return load_now(in[y * groups + column].at); });
#pragma unroll
        for (int band = 0; band < SPAN / LINES; band++) {
            const Across* const rows = sums + band * LINES;
#pragma unroll
            for (int i = 0; i < LINES; i++) {
                bands[band * band_len + slot(threadIdx.x * LINES) + i] = {rows[0].at[i], rows[1].at[i], rows[2].at[i],
                                                                          rows[3].at[i]};
            }
        }
    }
    __syncthreads();

    const u32 band = threadIdx.x >= blockDim.x / 2, along = (threadIdx.x - band * (blockDim.x / 2)) * SPAN;
    const u32 x = first_x + along, row = first_row + band * LINES;
    if (along >= tile_width || x >= size.x || row >= block.rows) return;
    blur(sums, along_x, x - origin, end - 1 - origin,
         [&](u32 column) { return bands[band * band_len + slot(column)]; });
#pragma unroll
    for (int line = 0; line < LINES; line++) {
        const auto results = Chunk<P, SPAN>::from([&](int i) {
            const f32 sum = sums[i].at[line];
            // Adding 2^23 leaves the integer part in the low bits.
            if constexpr (sizeof(P) < 4) return __float_as_uint(__fadd_rd(fminf(sum + 0.5f, P(~0)), 0x1p23f));
            else return sum;
        });
        if (row + line < block.rows) results.store(out + block.out_index(x, row + line, tile.z), size.x - x);
    }
}

#define GAUSSIAN(P)                                                                                           \
    KERNEL blur_z_##P(Across* out, const P* in, Block block, u32 pitch, u32 tiles, Weights weights) {         \
        blur_z<true>(out, in, block, pitch, tiles, weights);                                                  \
    }                                                                                                         \
    KERNEL unaligned_blur_z_##P(Across* out, const P* in, Block block, u32 pitch, u32 tiles, Weights weights) { \
        blur_z<false>(out, in, block, pitch, tiles, weights);                                                 \
    }                                                                                                         \
    KERNEL blur_y_and_x_##P(P* out, const Across* in, Block block, u32 pitch, Size tiles, u32 tile_width,     \
                            Weights along_y, Weights along_x) {                                               \
        blur_y_and_x(out, in, block, pitch, tiles, tile_width, along_y, along_x);                             \
    }
