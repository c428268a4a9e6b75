// Points of a surface that wraps around, and a ranking of the highest that a warp keeps.
#pragma once
#include "reduce.cuh"

constexpr u32 NOWHERE = ~0u;

// A height and where it is. Of equal heights, the first in memory counts as higher.
template <typename T> struct Point {
    T height = -infinity();
    u32 index = NOWHERE;

    __device__ bool beats(Point other) const {
        return height > other.height || (height == other.height && index < other.index);
    }
    __device__ Point of_lane(u32 from) const {
        return {__shfl_sync(ALL_LANES, height, from), __shfl_sync(ALL_LANES, index, from)};
    }
};

// Eight words of one size, with no padding.
template <typename T> struct Peak {
    T height, beside[3][2];
    u32 index[sizeof(T) / 4];

    __device__ Point<T> point() const { return {height, index[0]}; }
};

// The best of the threads' points. Every thread of the block must call it.
__device__ inline Point<f32> best_of_block(Point<f32> point) {
#pragma unroll
    for (u32 step = 16; step > 0; step /= 2) {
        const Point<f32> other = point.of_lane(lane() ^ step);
        if (other.beats(point)) point = other;
    }
    __shared__ uint2 of_warps[32];
    __syncthreads();
    if (lane() == 0) of_warps[warp()] = {__float_as_uint(point.height), point.index};
    __syncthreads();
#pragma unroll 2
    for (u32 from = 0; from < blockDim.x / 32; from++) {
        const Point<f32> other = {__uint_as_float(of_warps[from].x), of_warps[from].y};
        if (other.beats(point)) point = other;
    }
    return point;
}

// A ranking in which lane `r` holds rank `r`. All lanes call its methods together.
template <typename T> struct Ranking {
    Point<T> mine;

    // Enters the point of each lane that `offers` one.
    __device__ void enter(Point<T> point, bool offers) {
        for (u32 lanes = __ballot_sync(ALL_LANES, offers); lanes; lanes &= lanes - 1) {
            const Point<T> entered = point.of_lane(__ffs(lanes) - 1), above = mine.of_lane(lane() - 1);
            if (entered.beats(mine)) mine = lane() > 0 && entered.beats(above) ? above : entered;
        }
    }
};

__device__ inline bool within_reach(Size at, Size size, Size reach) {
    return min(at.x, size.x - at.x) <= reach.x && min(at.y, size.y - at.y) <= reach.y &&
           min(at.z, size.z - at.z) <= reach.z;
}

// One step along an axis that wraps around: back for 0, none for 1 and forwards for 2.
__device__ inline u32 step(u32 at, u32 side, u32 way) {
    return way == 0 ? (at == 0 ? side : at) - 1 : way == 1 ? at : at + 1 == side ? 0 : at + 1;
}
