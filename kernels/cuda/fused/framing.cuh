// The windows on the two images of each pair, which refinement compares.
#pragma once
#include "bins.cuh"
#include "reduce.cuh"
#include "window.cuh"

// A window along one axis, in a form that is cheap for the points of one thread. It is 0 outside.
struct Taper {
    f32 middle, steepness, top;

    __device__ explicit Taper(Span span)
        : middle(f32(span.first) + 0.5f * (span.start + span.end)), steepness(span.steepness),
          top(0.5f * (span.end - span.start) * steepness) {}

    __device__ f32 from_middle(u32 pixel) const { return f32(pixel) + 0.5f - middle; }
    __device__ f32 weight(f32 from_middle) const { return smoothstep(__saturatef(top - fabsf(from_middle) * steepness)); }
    __device__ f32 at(u32 pixel) const { return weight(from_middle(pixel)); }
};

struct Framing {
    Window windows[2];
    // Of the shift at which they are compared.
    Turns turns;
};

// Over the finite pixels under a window w: the sums of w, w x and w x².
struct alignas(16) WindowSums {
    f32 weight, sum, squares, unused;
};
