// Gains by ring of frequency, and the whitened product of two lines.
#pragma once
#include "layout.cuh"

__device__ inline f32 quick_sqrt(f32 value) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

__device__ inline f32 quick_reciprocal(f32 value) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

// A ring's gain, and the step to the next ring's.
struct alignas(8) Slope {
    f32 gain, step;
};

// The gain at a frequency whose square, in rings, is given.
__device__ __forceinline__ f32 gain_at(const Slope* slopes, f32 squared) {
    // Added to a small number, this leaves its whole part in the low bits.
    constexpr f32 SHIFT = 1 << 23;
    const f32 radius = max(quick_sqrt(squared) - 0.5f, 0.0f), shifted = __fadd_rz(radius, SHIFT);
    const Slope slope = slopes[__float_as_uint(shifted) - __float_as_uint(SHIFT)];
    return slope.gain + slope.step * (radius - (shifted - SHIFT));
}

// Transforms two lines, and leaves in `z` the inverse transform of the whitened and weighted product of the second with
// the conjugate of the first. `across` is the squared frequency along the other axes, in rings. A block has at
// least RINGS threads.
template <u32 P>
__device__ __forceinline__ void correlate(c32 (&z)[P], const Bin (&a)[P], const Bin (&b)[P], const LineThread<P>& thread,
                                          f32 across, const f32* __restrict__ gains, f32 guard) {
    __shared__ Slope slopes[RINGS];
    if (threadIdx.x < RINGS - 1) slopes[threadIdx.x] = {gains[threadIdx.x], gains[threadIdx.x + 1] - gains[threadIdx.x]};

    c32 first[P];
    unpack(first, a), thread.transform(first);
    unpack(z, b), thread.transform(z);
    f32 along[P];
    thread.frequencies(along);
#pragma unroll
    for (u32 i = 0; i < P; i++) {
        const c32 cross = z[i] * first[i].conjugate();
        const f32 gain = gain_at(slopes, across + along[i] * along[i]);
        z[i] = cross * (gain * quick_reciprocal(quick_sqrt(cross.power()) + guard));
    }
    thread.transform_back(z);
}
