// The median of a neighbourhood of any size, from histograms.
//
// A block filters 32 adjacent voxels at a time, one for each lane, and its warps share out the neighbours. So loads
// are coalesced, and each voxel's histogram has a bank of shared memory to itself.
//
// A search finds the median a byte at a time, in a pass over the neighbourhood for each. The last histogram counts
// single values near the median. For integers it then slides along y, at the cost of the neighbourhood's surface,
// until a median leaves it.
#include "median.cuh"

// The offsets within `half` of the middle along x or y, at `across` on the other of the two, and at `dz`.
struct alignas(16) Line {
    int across, dz, half;
};

// The neighbourhood as `runs` lines along x, and then once more as `columns` lines along y.
struct Shape {
    u32 runs, columns;
};

// The 256 values of a byte, and a margin on either side. The first and last bins also count all that is beyond.
constexpr u32 MARGIN = 32, BINS = 256 + 2 * MARGIN, BINS_PER_WARP = BINS / WARPS;

// The first bin is that of `least`.
__device__ inline u32 bin_of(u32 value, u32 least) { return min(max(value, least) - least, BINS - 1); }

struct Histograms {
    alignas(16) u32 counts[BINS][32];
    u32 subtotals[WARPS][32], middle_bins[2][32], is_even[32], successors[32];

    __device__ void clear() {
        uint4* const own = (uint4*)counts[threadIdx.y * BINS_PER_WARP];
#pragma unroll
        for (u32 i = 0; i < BINS_PER_WARP / 4; i++) own[i * 32 + threadIdx.x] = {};
        __syncthreads();
    }

    __device__ void add(u32 bin, u32 amount) { atomicAdd(&counts[0][threadIdx.x] + 32 * bin, amount); }

    // Finds the bins of the lower and the upper middle, a warp for each.
    __device__ void find_middle() {
        const u32 lane = threadIdx.x, warp = threadIdx.y;
        __syncthreads();
        u32 subtotal = 0;
#pragma unroll
        for (u32 i = 0; i < BINS_PER_WARP; i++) subtotal += counts[warp * BINS_PER_WARP + i][lane];
        subtotals[warp][lane] = subtotal;
        __syncthreads();
        if (warp < 2) {
            u32 total = 0;
#pragma unroll
            for (u32 i = 0; i < WARPS; i++) total += subtotals[i][lane];
            const int rank = (total - 1 + warp) / 2;
            // `left` is how many more than those counted so far lie below the rank.
            int left = rank, left_at_first = rank;
            u32 bin = 0;
#pragma unroll
            for (u32 i = 0; i < WARPS - 1; i++) {
                left -= subtotals[i][lane];
                if (left >= 0) bin += BINS_PER_WARP, left_at_first = left;
            }
            const u32* const first = &counts[bin][lane];
            left = left_at_first, bin += BINS_PER_WARP - 1;
#pragma unroll
            for (u32 i = 0; i < BINS_PER_WARP - 1; i++) left -= first[32 * i], bin += left >> 31;
            middle_bins[warp][lane] = bin;
            if (warp == 0) is_even[lane] = total % 2 == 0;
        }
        __syncthreads();
    }
};

template <int N, typename P, typename Visit> __device__ void visit_next(const P* __restrict__& voxels, Visit visit) {
    u32 keys[N];
#pragma unroll
    for (int i = 0; i < N; i++) keys[i] = key_of(__ldg(voxels + i));
#pragma unroll
    for (int i = 0; i < N; i++) visit(keys[i]);
    voxels += N;
}

// The neighbours of a lane's voxel that are its warp's to visit.
template <typename P> struct Neighbours {
    const P* in;
    const Line* lines;
    Shape shape;
    Size size, at;

    // Calls `visit` with each key.
    template <typename Visit> __device__ void all(Visit visit) const {
#pragma unroll 1
        for (u32 i = threadIdx.y; i < shape.runs; i += WARPS) {
            const Line run = lines[i];
            const u32 y = at.y + run.across, z = at.z + run.dz;
            if (y >= size.y || z >= size.z) continue;
            const u32 before = min(at.x, run.half);
            u32 left = before + 1 + min(size.x - 1 - at.x, run.half);
            const P* __restrict__ voxels = in + size.index(at.x - before, y, z);
#pragma unroll 1
            for (; left >= 8; left -= 8) visit_next<8>(voxels, visit);
            // The length is odd, except at the image's edge.
            if (left == 7) visit_next<7>(voxels, visit);
            else if (left == 5) visit_next<5>(voxels, visit);
            else if (left == 3) visit_next<3>(voxels, visit);
            else {
#pragma unroll 1
                for (; left > 0; left--) visit_next<1>(voxels, visit);
            }
        }
    }

    // Calls `visit` with each key that the row before did not have and 1, each that only it had and -1, and
    // perhaps with others and 0.
    template <typename Visit> __device__ void changes(Visit visit) const {
#pragma unroll 2
        for (u32 i = threadIdx.y; i < shape.columns; i += WARPS) {
            const Line column = lines[shape.runs + i];
            const u32 x = at.x + column.across, z = at.z + column.dz, top = size.index(x, 0, z);
            const u32 rows = x < size.x && z < size.z ? size.y : 0;
            const u32 entering = at.y + column.half, leaving = at.y - column.half - 1;
            const u32 entered = key_of(__ldg(in + (entering < rows ? top + entering * size.x : 0)));
            const u32 left = key_of(__ldg(in + (leaving < rows ? top + leaving * size.x : 0)));
            visit(entered, entering < rows), visit(left, -u32(leaving < rows));
        }
    }
};

// A tile is 32 voxels by `height` rows.
template <typename P>
__device__ void median_by_histogram(P* __restrict__ out, const P* in, const Line* lines, Shape shape, Block block,
                                    Size tiles, u32 height) {
    __shared__ Histograms histograms;
    const Size size = block.size, tile = block.tile_among(tiles);
    const u32 lane = threadIdx.x, x = tile.x * 32 + lane, first_row = tile.y * height;
    // A lane past the image repeats the last voxel.
    Neighbours<P> neighbours = {in, lines, shape, size, {min(x, size.x - 1), 0, block.first_plane + tile.z}};

    // Where sliding has failed twice running, it is tried only at every fourth row.
    u32 least = 0, failures = 0;
#pragma unroll 1
    for (u32 row = first_row; row < min(first_row + height, block.rows); row++) {
        neighbours.at.y = block.first_row + row;
        bool must_search = true;
        if (sizeof(P) < 4 && row != first_row && (failures < 2 || row % 4 == 0)) {
            neighbours.changes([&](u32 key, u32 amount) {
                histograms.add(sizeof(P) == 1 ? key : bin_of(key, least), amount);
            });
            histograms.find_middle();
            const u32 bin = histograms.middle_bins[0][lane];
            must_search = __any_sync(ALL_LANES, (bin == 0 && least != 0) || bin == BINS - 1);
            failures = must_search ? failures + 1 : 0;
        }
        if (must_search) {
            least = 0;
#pragma unroll
            for (int byte = sizeof(P) - 1; byte >= 0; byte--) {
                histograms.clear();
                neighbours.all([&](u32 key) {
                    histograms.add(byte == sizeof(P) - 1 ? key >> 8 * byte : bin_of(key >> 8 * byte, least), 1);
                });
                histograms.find_middle();
                if (byte > 0) least = max((least + histograms.middle_bins[0][lane]) << 8, MARGIN) - MARGIN;
            }
        }

        const u32 lower = least + histograms.middle_bins[0][lane], upper_bin = histograms.middle_bins[1][lane];
        u32 upper = least + upper_bin;
        // An upper middle beyond the histogram is the least key that is.
        if (sizeof(P) > 1 && __any_sync(ALL_LANES, upper_bin == BINS - 1)) {
            if (threadIdx.y == 0) histograms.successors[lane] = ~0u;
            __syncthreads();
            u32 successor = ~0u;
            neighbours.all([&](u32 key) { successor = key >= upper ? min(successor, key) : successor; });
            atomicMin(&histograms.successors[lane], successor);
            __syncthreads();
            upper = histograms.successors[lane];
        }
        if (threadIdx.y == 0 && x < size.x) {
            out[block.out_index(x, row, tile.z)] = median_of<P>(lower, upper, histograms.is_even[lane]);
        }
    }
}

#define MEDIAN_BY_HISTOGRAM(P)                                                                                \
    KERNEL median_by_histogram_##P(P* out, const P* in, const Line* lines, Shape shape, Block block,          \
                                   Size tiles, u32 height, const Level* level, f32 rough) {                   \
        if (level && !is_smoother(level, rough)) return;                                                      \
        median_by_histogram(out, in, lines, shape, block, tiles, height);                                     \
    }
MEDIAN_BY_HISTOGRAM(u8)
MEDIAN_BY_HISTOGRAM(u16)
MEDIAN_BY_HISTOGRAM(f32)
