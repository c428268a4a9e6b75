// Folds a neighbourhood of any shape as runs along x, at one aligned load for each run.
//
// A lane holds a chunk of adjacent voxels. It folds the runs' rows into a column, widest run first. Whenever the
// width falls by one, the column joins two totals that then move a voxel to the left and to the right. So a row
// reaches exactly as far as its run does. Nothing is ever subtracted, and the order is the same for every voxel.
#pragma once
#include "filter.cuh"

// Four runs that reach `width` voxels to either side.
struct alignas(16) Step {
    int dy[4], dz[4];
    u32 width;
};

// Every run but the middle one, which is the widest, is in a step.
struct Shape {
    u32 reach_x, reach_z, steps;
};

// The rows of the input are `chunks` long. Every `blockDim.y`-th row is laid end to end, and each warp takes a
// piece of that, with `halo` chunks at either end that it does not write. A thread filters `depth` planes.
struct Layout {
    u32 chunks, halo, depth;
    Size tiles;
};

template <typename T> __device__ T from_lane(T value, u32 lane) {
    u32 words[sizeof(T) / 4];
    memcpy(words, &value, sizeof(T));
#pragma unroll
    for (u32& word : words) word = __shfl_sync(ALL_LANES, word, lane);
    memcpy(&value, words, sizeof(T));
    return value;
}

// The part of a fold whose cells hold one voxel each.
struct CellPerVoxel {
    template <typename Cell> __device__ static Cell moved_up(Cell below, Cell) { return below; }
    template <typename Cell> __device__ static Cell moved_down(Cell, Cell above) { return above; }
};

// The part of a fold whose first results stand.
template <typename Results> struct Once {
    Results results;

    __device__ static bool repeats(bool) { return false; }
};

// How many voxels of each neighbourhood of a chunk lie in the image.
template <int VOXELS> struct Counts {
    u32 x, width, rows = 1, all = 0, beyond[VOXELS] = {};

    // The rows so far reach this far along x.
    __device__ void reach(u32 distance) {
        all += 2 * rows;
        if (x >= distance && x + VOXELS + distance <= width) return;
#pragma unroll
        for (int i = 0; i < VOXELS; i++) {
            if (x + i < distance) beyond[i] += rows;
            if (x + i + distance >= width) beyond[i] += rows;
        }
    }

    __device__ u32 of(int i) const { return all + rows - beyond[i]; }
};

// Where one of a lane's chunks lies.
struct Place {
    u32 chunk, row;
    bool writes;
};

// A `Fold` has CELLS cells for a chunk. `add` folds a row into a `Column`, `join` folds two `Cell`s, and `finish`
// makes the chunk's `results`, unless the fold `repeats`. A warp's piece is LAPS chunks for each lane, 32 apart.
template <int LAPS, typename Fold, typename P, typename Out>
__device__ void fold_runs(Out* __restrict__ out, const Chunk<P>* __restrict__ in, const Step* __restrict__ steps,
                          Block block, Shape shape, Layout layout) {
    constexpr int VOXELS = Chunk<P>::VOXELS, CELLS = Fold::CELLS;
    using Cell = typename Fold::Cell;
    const auto for_each_lap = [](auto work) {
#pragma unroll
        for (int lap = 0; lap < LAPS; lap++) work(lap);
    };
    const Size size = block.size, tile = block.tile_among(layout.tiles);
    const u32 lane = threadIdx.x, written = 32 * LAPS - 2 * layout.halo, plane_chunks = layout.chunks * size.y;
    Place places[LAPS];
    for_each_lap([&](int lap) {
        const u32 along = 32 * lap + lane - layout.halo, place = tile.x * written + along;
        const u32 group = place / layout.chunks;
        // A chunk with no row of its own borrows one. It lies past the end of a row, so nothing takes its totals.
        const bool has_row = (int)place >= 0 && (u64)group * blockDim.y + threadIdx.y < block.rows;
        places[lap].chunk = place - group * layout.chunks;
        places[lap].row = has_row ? group * blockDim.y + threadIdx.y : 0;
        places[lap].writes = has_row && along < written;
    });

    const auto fold_plane = [&](Fold (&folds)[LAPS], u32 z) {
        typename Fold::Column columns[LAPS][CELLS];
        Cell upward[LAPS][CELLS], downward[LAPS][CELLS];
        Counts<VOXELS> counts[LAPS];
        u32 middles[LAPS];
        for_each_lap([&](int lap) {
            const Place place = places[lap];
            middles[lap] = z * plane_chunks + (block.first_row + place.row) * layout.chunks + place.chunk;
            const u32 ahead = shape.reach_z + 2, later = middles[lap] + ahead * plane_chunks;
            if (z + ahead < size.z) asm volatile("prefetch.global.L2 [%0];" ::"l"(in + later));
            counts[lap].x = place.chunk * VOXELS, counts[lap].width = size.x;
            const Chunk<P> own = in[middles[lap]];
#pragma unroll
            for (int i = 0; i < CELLS; i++) {
                columns[lap][i] = folds[lap].add(Fold::empty(), own, i);
                upward[lap][i] = downward[lap][i] = Cell(Fold::empty());
            }
        });

        u32 width = shape.reach_x;
        const auto narrow_to = [&](u32 least) {
#pragma unroll 1
            for (; width > least; width--) {
                Cell up[LAPS][CELLS + 1], down[LAPS][CELLS + 1];
                for_each_lap([&](int lap) {
                    counts[lap].reach(width);
#pragma unroll
                    for (int i = 0; i < CELLS; i++) {
                        up[lap][i + 1] = Fold::join(upward[lap][i], Cell(columns[lap][i]));
                        down[lap][i] = Fold::join(downward[lap][i], Cell(columns[lap][i]));
                    }
                });
                for_each_lap([&](int lap) {
                    // The first and last lanes pass totals from one lap to the next.
                    const Cell rising = lap > 0 && lane == 31 ? up[max(lap - 1, 0)][CELLS] : up[lap][CELLS];
                    const Cell falling = lap + 1 < LAPS && lane == 0 ? down[min(lap + 1, LAPS - 1)][0] : down[lap][0];
                    up[lap][0] = from_lane(rising, lane - 1), down[lap][CELLS] = from_lane(falling, lane + 1);
                    if (places[lap].chunk == 0) up[lap][0] = Cell(Fold::empty());
                    if (places[lap].chunk == layout.chunks - 1) down[lap][CELLS] = Cell(Fold::empty());
#pragma unroll
                    for (int i = 0; i < CELLS; i++) {
                        upward[lap][i] = Fold::moved_up(up[lap][i], up[lap][i + 1]);
                        downward[lap][i] = Fold::moved_down(down[lap][i], down[lap][i + 1]);
                    }
                });
            }
        };

#pragma unroll 1
        for (const Step* next = steps; next != steps + shape.steps; next++) {
            const Step step = *next;
            Chunk<P> rows[LAPS][4];
            u32 inside[LAPS] = {};
            for_each_lap([&](int lap) {
#pragma unroll
                for (int run = 0; run < 4; run++) {
                    rows[lap][run] = Fold::blank();
                    if (block.first_row + places[lap].row + step.dy[run] < size.y && z + step.dz[run] < size.z) {
                        rows[lap][run] = in[middles[lap] + step.dz[run] * plane_chunks + step.dy[run] * layout.chunks];
                        inside[lap]++;
                    }
                }
            });
            narrow_to(step.width);
            for_each_lap([&](int lap) {
                counts[lap].rows += inside[lap];
#pragma unroll
                for (int run = 0; run < 4; run++) {
#pragma unroll
                    for (int i = 0; i < CELLS; i++) {
                        columns[lap][i] = folds[lap].add(columns[lap][i], rows[lap][run], i);
                    }
                }
            });
        }
        narrow_to(0);

        for_each_lap([&](int lap) {
            Cell totals[CELLS];
#pragma unroll
            for (int i = 0; i < CELLS; i++) {
                totals[i] = Fold::join(Fold::join(upward[lap][i], downward[lap][i]), Cell(columns[lap][i]));
            }
            folds[lap].finish(totals, counts[lap]);
        });
    };

    const u32 first = tile.z * layout.depth, end = min(first + layout.depth, block.planes);
#pragma unroll 1
    for (u32 plane = first; plane < end; plane++) {
        Fold folds[LAPS];
#pragma unroll 1
        do fold_plane(folds, block.first_plane + plane);
        while (LAPS == 1 && folds[0].repeats(places[0].writes));
        for_each_lap([&](int lap) {
            const u32 x = places[lap].chunk * VOXELS;
            if (!places[lap].writes) return;
            folds[lap].results.store(out + block.out_index(x, places[lap].row, plane), size.x - x);
        });
    }
}

#define FOLD_RUNS(NAME, P, Out, LAPS, ...)                                                                    \
    KERNEL NAME(Out* out, const Chunk<P>* in, const Step* steps, Block block, Shape shape, Layout layout) {   \
        fold_runs<LAPS, __VA_ARGS__>(out, in, steps, block, shape, layout);                                   \
    }
