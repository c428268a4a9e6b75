// Separable windows that rise from each edge along a smoothstep.
#pragma once
#include "images.cuh"

template <typename T> __device__ T smoothstep(T t) { return t * t * (T(3) - T(2) * t); }

// A window along one axis. It covers `len` pixels from `first`, where `start` and `end` count from.
struct Span {
    u32 first, len;
    f32 start, end, steepness;

    // How far up a slope the pixel is, from 0 to 1.
    template <typename T> __device__ T rise(T from_first) const {
        const T centre = from_first + T(0.5);
        const T inside = min(centre - T(start), T(end) - centre);
        return min(max(inside * T(steepness), T(0)), T(1));
    }

    template <typename T> __device__ T weight(u32 from_first) const { return smoothstep(rise(T(from_first))); }

    __device__ bool covers(u32 pixel) const { return pixel - first < len; }
};

struct Window {
    u32 image;
    Span x, y, z;
};

// The numbers in `OverlapSums` of `src/overlap.rs`.
constexpr u32 OVERLAP_TERMS = 7;

// A window in one image, and where it lands in another.
struct Overlap {
    Window in_a;
    u32 image_b;
    Size first_b;
};
