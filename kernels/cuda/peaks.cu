// The highest local maxima of surfaces that wrap around.
//
// `run_maxima` reads each surface once, and keeps the highest value of every short run. `candidates` then
// looks at the runs of one region, highest first, until none is left that could hold a better peak.
// `peaks` merges the regions.
#include "ranking.cuh"

// A run is four elements for each lane of a warp. The other two are tuning choices.
constexpr u32 RUN = 128;
constexpr u32 RUNS_PER_WARP = 8;
constexpr u32 RUNS_PER_REGION = 512;

template <typename T> __device__ bool is_peak(const T* __restrict__ surface, Size size, Size reach, Point<T> point) {
    const Size at = size.position(point.index);
    const auto tops = [&](u32 z) {
        bool highest = true;
#pragma unroll
        for (u32 way = 0; way < 9; way++) {
            const u32 index = size.index(step(at.x, size.x, way % 3), step(at.y, size.y, way / 3), z);
            highest &= !Point<T>{surface[index], index}.beats(point);
        }
        return highest;
    };
    // Its own plane rules most points out.
    return within_reach(at, size, reach) && tops(at.z) &&
           (size.z == 1 || (tops(step(at.z, size.z, 0)) & tops(step(at.z, size.z, 2))));
}

// Writes the highest value within reach of each run, and the sum of squares of each warp's runs.
template <typename T>
__device__ void run_maxima(T* out, T* squares, const T* __restrict__ surface, Size size, Size reach, u32 parts) {
    const BlockChunk chunk(parts);
    const u32 len = size.volume();
    const u32 first = (chunk.part * WARPS + warp()) * RUNS_PER_WARP * RUN + 4 * lane();
    surface += (u64)chunk.item * len;

    Vector<T, 4> heights[RUNS_PER_WARP];
    T sum = 0;
    const bool whole = (chunk.part + 1) * WARPS * RUNS_PER_WARP * RUN <= len && is_aligned<Vector<T, 4>>(surface);
    if (whole && within_reach({size.x / 2, size.y / 2, size.z / 2}, size, reach)) {
#pragma unroll
        for (u32 run = 0; run < RUNS_PER_WARP; run++) {
            heights[run] = reinterpret_cast<const Vector<T, 4>*>(surface + first)[run * RUN / 4];
#pragma unroll
            for (u32 i = 0; i < 4; i++) sum += heights[run].at[i] * heights[run].at[i];
        }
    } else {
#pragma unroll
        for (u32 run = 0; run < RUNS_PER_WARP; run++) {
            T highest = -infinity();
#pragma unroll 1
            for (u32 index = first + run * RUN; index < min(first + run * RUN + 4, len); index++) {
                sum += surface[index] * surface[index];
                if (within_reach(size.position(index), size, reach)) highest = max(highest, surface[index]);
            }
            heights[run] = {highest, highest, highest, highest};
        }
    }

    T mine = 0;
#pragma unroll
    for (u32 run = 0; run < RUNS_PER_WARP; run++) {
        const T(&four)[4] = heights[run].at;
        const T highest = warp_max(max(max(four[0], four[1]), max(four[2], four[3])));
        if (lane() == run) mine = highest;
    }
    sum = warp_sum(sum);
    const u64 slot = (u64)blockIdx.x * WARPS + warp();
    if (lane() < RUNS_PER_WARP) out[slot * RUNS_PER_WARP + lane()] = mine;
    if (lane() == 0) squares[slot] = sum;
}

// A warp finds the `wanted` best peaks of one region, and then a point whose height is its sum of squares. Each surface
// has `runs` maxima.
template <typename T>
__device__ void candidates(Point<T>* out, const T* __restrict__ maxima, const T* __restrict__ squares,
                           const T* __restrict__ surface, Size size, Size reach, u32 count, u32 runs, u32 regions,
                           u32 wanted) {
    const u32 job = blockIdx.x * WARPS + warp(), item = job / regions;
    if (item >= count) return;
    surface += (u64)item * size.volume(), maxima += (u64)item * runs;

    constexpr u32 PER_LANE = RUNS_PER_REGION / 32;
    const u32 first_run = (job - item * regions) * RUNS_PER_REGION + lane();
    T waiting[PER_LANE];
#pragma unroll
    for (u32 i = 0; i < PER_LANE; i++) waiting[i] = first_run + 32 * i < runs ? maxima[first_run + 32 * i] : -infinity();

    Ranking<T> ranking;
    while (true) {
        Point<T> mine;
#pragma unroll
        for (u32 i = 0; i < PER_LANE; i++) {
            if (waiting[i] > mine.height) mine = {waiting[i], (first_run + 32 * i) * RUN};
        }
        const T height = warp_max(mine.height);
        const Point<T> next = {height, warp_min(mine.height == height ? mine.index : NOWHERE)};
        if (!next.beats(ranking.mine.of_lane(wanted - 1))) break;
#pragma unroll
        for (u32 i = 0; i < PER_LANE; i++) {
            if ((first_run + 32 * i) * RUN == next.index) waiting[i] = -infinity();
        }
        // Each lane offers its four points from the highest down, so that the first offers raise the bar for the rest.
        Point<T> four[4];
#pragma unroll
        for (u32 i = 0; i < 4; i++) {
            const u32 index = next.index + 4 * lane() + i;
            four[i] = {index < size.volume() ? surface[index] : -infinity(), index};
        }
        while (true) {
            Point<T> point;
#pragma unroll
            for (u32 i = 0; i < 4; i++) point = four[i].height > point.height ? four[i] : point;
            const bool may_enter = point.beats(ranking.mine.of_lane(wanted - 1));
            if (!__any_sync(ALL_LANES, may_enter)) break;
            ranking.enter(point, may_enter && is_peak(surface, size, reach, point));
#pragma unroll
            for (u32 i = 0; i < 4; i++) four[i].height = four[i].index == point.index ? -infinity() : four[i].height;
        }
    }
    constexpr u32 SLOTS = RUNS_PER_REGION / RUNS_PER_WARP;
    const u32 slots = runs / RUNS_PER_WARP, first_slot = (job - item * regions) * SLOTS;
    T sum = 0;
    for (u32 slot = first_slot + lane(); slot < min(first_slot + SLOTS, slots); slot += 32) sum += squares[(u64)item * slots + slot];
    sum = warp_sum(sum);
    if (lane() <= wanted) out[(u64)job * (wanted + 1) + lane()] = lane() < wanted ? ranking.mine : Point<T>{sum};
}

// A warp writes the `wanted` peaks of one surface, and then a record whose height is its RMS.
template <typename T>
__device__ void peaks(Peak<T>* out, const Point<T>* __restrict__ candidates, const T* __restrict__ surface, Size size,
                      u32 count, u32 regions, u32 wanted) {
    constexpr u32 AT_ONCE = 8;
    const u32 item = blockIdx.x * WARPS + warp(), len = regions * (wanted + 1);
    if (item >= count) return;
    surface += (u64)item * size.volume(), out += (u64)item * (wanted + 1), candidates += (u64)item * len;

    Ranking<T> ranking;
    f64 sum = 0;
    for (u32 first = lane(); first - lane() < len; first += 32 * AT_ONCE) {
        Point<T> points[AT_ONCE];
#pragma unroll
        for (u32 i = 0; i < AT_ONCE; i++) points[i] = first + 32 * i < len ? candidates[first + 32 * i] : Point<T>{};
#pragma unroll
        for (u32 i = 0; i < AT_ONCE; i++) {
            const bool is_sum = first + 32 * i < len && (first + 32 * i) % (wanted + 1) == wanted;
            sum += is_sum ? points[i].height : 0;
            const Point<T> to_beat = ranking.mine.of_lane(wanted - 1);
            ranking.enter(points[i], !is_sum && points[i].beats(to_beat));
        }
    }
    sum = warp_sum(sum);
    if (lane() > wanted) return;

    Peak<T> peak = {T(sqrt(sum / size.volume())), {}, {NOWHERE}};
    if (lane() < wanted && ranking.mine.index != NOWHERE) {
        const Size at = size.position(ranking.mine.index);
        peak.height = ranking.mine.height, peak.index[0] = ranking.mine.index;
#pragma unroll
        for (u32 side = 0; side < 2; side++) {
            peak.beside[0][side] = surface[size.index(step(at.x, size.x, 2 * side), at.y, at.z)];
            peak.beside[1][side] = surface[size.index(at.x, step(at.y, size.y, 2 * side), at.z)];
            peak.beside[2][side] = surface[size.index(at.x, at.y, step(at.z, size.z, 2 * side))];
        }
    }
    out[lane()] = peak;
}

#define PEAKS(T)                                                                                              \
    KERNEL run_maxima_##T(T* out, T* squares, const T* surface, Size size, Size reach, u32 parts) {           \
        run_maxima(out, squares, surface, size, reach, parts);                                                \
    }                                                                                                         \
    KERNEL candidates_##T(Point<T>* out, const T* maxima, const T* squares, const T* surface, Size size,      \
                          Size reach, u32 count, u32 runs, u32 regions, u32 wanted) {                         \
        candidates(out, maxima, squares, surface, size, reach, count, runs, regions, wanted);                 \
    }                                                                                                         \
    KERNEL peaks_##T(Peak<T>* out, const Point<T>* candidates, const T* surface, Size size, u32 count,        \
                     u32 regions, u32 wanted) {                                                               \
        peaks(out, candidates, surface, size, count, regions, wanted);                                        \
    }
PEAKS(f32)
PEAKS(f64)
