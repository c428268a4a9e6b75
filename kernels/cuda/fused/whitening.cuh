// Gains by ring of frequency, and the whitened product of two lines.
#pragma once
#include "layout.cuh"
#include "reduce.cuh"

__device__ inline f32 quick_sqrt(f32 value) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

__device__ inline f32 quick_rsqrt(f32 value) {
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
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

// Half precision leaves noise of 4e-8 of a column's mean power in each of its bins, which whitening would raise wherever an
// image is smooth and clean. So bins fade out below this fraction of that power.
constexpr f32 ROUNDING_FLOOR = 2e-6f;

// The mean power in the bins of two columns, which is the sum over their rows, by Parseval's theorem.
struct ColumnPowers {
    // Half a warp holds eight threads of each line of one pair.
    __device__ static f32& of_eight(u32 image, u32 eight) {
        __shared__ f32 sums[MAX_THREADS / 8][2];
        return sums[eight][image];
    }

    template <u32 P> __device__ static void add(u32 image, const c32 (&z)[P], const LineThread<P>& thread) {
        f32 sum = 0;
#pragma unroll
        for (u32 i = 0; i < P; i++) sum = fmaf(z[i].re, z[i].re, fmaf(z[i].im, z[i].im, sum));
#pragma unroll
        for (u32 lanes = 2; lanes < 16; lanes *= 2) sum += __shfl_xor_sync(ALL_LANES, sum, lanes);
        if (thread.place % 8 == 0) of_eight(image, (thread.line() * thread.threads + thread.place) / 8) = sum;
    }

    // After a barrier.
    template <u32 P> __device__ static f32 product(const LineThread<P>& thread) {
        f32 sums[2] = {};
        for (u32 eight = 0; eight < thread.threads / 8; eight++) {
            const u32 at = thread.line() * (thread.threads / 8) + eight;
            sums[0] += of_eight(0, at), sums[1] += of_eight(1, at);
        }
        return sums[0] * sums[1];
    }
};

// Transforms two lines, and leaves in `z` the inverse transform of the whitened and weighted product of the second with
// the conjugate of the first. `across` is the squared frequency along the other axes, in rings. The floor serves
// COLUMNS; in a stack that noise is spread over a whole plane of bins, and does no harm. A block has at least RINGS threads.
template <bool COLUMNS, u32 P>
__device__ __forceinline__ void correlate(c32 (&z)[P], const Bin (&a)[P], const Bin (&b)[P], const LineThread<P>& thread,
                                          f32 across, const f32* __restrict__ gains, f32 guard) {
    __shared__ Slope slopes[RINGS];
    if (threadIdx.x < RINGS - 1) slopes[threadIdx.x] = {gains[threadIdx.x], gains[threadIdx.x + 1] - gains[threadIdx.x]};

    c32 first[P];
    unpack(first, a);
    if (COLUMNS) ColumnPowers::add(0, first, thread);
    thread.transform(first), unpack(z, b);
    if (COLUMNS) ColumnPowers::add(1, z, thread);
    thread.transform(z);
    const f32 floor_squared = COLUMNS ? ROUNDING_FLOOR * ROUNDING_FLOOR * ColumnPowers::product(thread) : 0;
    f32 along[P];
    thread.frequencies(along);
#pragma unroll
    for (u32 i = 0; i < P; i++) {
        // c / (|c| + guard + floor² / |c|)
        const c32 cross = z[i] * first[i].conjugate();
        const f32 power = fmaf(cross.re, cross.re, fmaf(cross.im, cross.im, 1e-37f));
        const f32 gain = gain_at(slopes, across + along[i] * along[i]);
        z[i] = cross * (gain * quick_reciprocal(fmaf(power + floor_squared, quick_rsqrt(power), guard)));
    }
    thread.transform_back(z);
}
