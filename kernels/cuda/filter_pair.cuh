// Sums in pairs of floats, for cards on which `f64` is slow. See Ogita, Rump and Oishi, "Accurate sum and dot
// product", 2005.
#pragma once
#include "filter.cuh"

// The number `high + low`. `high` is what plain arithmetic gives, and `low` gathers its rounding errors.
struct Pair {
    f32 high, low;
};

// Knuth's TwoSum, which is exact.
__device__ inline Pair two_sum(f32 a, f32 b) {
    const f32 sum = a + b, from_b = sum - a;
    return {sum, (a - (sum - from_b)) + (b - from_b)};
}

// Dekker's FastTwoSum, which is exact if `a` is a multiple of the last place of `b`.
__device__ inline Pair fast_two_sum(f32 a, f32 b) {
    const f32 sum = a + b;
    return {sum, b - (sum - a)};
}

__device__ inline Pair two_product(f32 a, f32 b) {
    const f32 product = __fmul_rn(a, b);
    return {product, fmaf(a, b, -product)};
}

__device__ inline Pair operator+(Pair a, f32 b) {
    const Pair sum = two_sum(a.high, b);
    return {sum.high, sum.low + a.low};
}

__device__ inline Pair operator+(Pair a, Pair b) { return Pair{a.high, a.low + b.low} + b.high; }

__device__ inline f32 reciprocal(f32 value) {
    f32 inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(value));
    return inverse;
}

// An estimate and one Newton step, which leave little more than half of the last place.
__device__ inline f32 quotient(Pair dividend, Pair divisor) {
    const Pair tidy = two_sum(dividend.high, dividend.low);
    const f32 inverse = reciprocal(divisor.high), estimate = __fmul_rn(tidy.high, inverse);
    const f32 remainder = fmaf(-estimate, divisor.low, fmaf(-estimate, divisor.high, tidy.high) + tidy.low);
    return fmaf(remainder, inverse, estimate);
}

// The part of a fold of floats whose sums may leave their range. The voxels are then folded again, times a power of
// two. Which one a result is taken from depends on its own neighbourhood alone.
template <int DOWN, int UP = 0> struct Rescaling {
    enum Scale { PLAIN, SMALLER, LARGER };
    Scale scale = PLAIN, wanted[4] = {};
    Chunk<f32> results;

    __device__ static f32 two_to(int power) { return __int_as_float(127 + power << 23); }
    __device__ int power() const { return scale == PLAIN ? 0 : scale == SMALLER ? -DOWN : UP; }
    __device__ f32 scaled(f32 voxel) const { return __fmul_rn(voxel, two_to(power())); }
    __device__ f32 unscaled(f32 result) const { return __fmul_rn(result, two_to(-power())); }

    // Result `i` at this scale, and the scale that it calls for if this is the first.
    __device__ void offer(int i, f32 result, Scale better) {
        if (scale == wanted[i]) results.words.at[i] = __float_as_uint(result);
        if (scale == PLAIN) wanted[i] = better;
    }

    // Goes on to the next scale that any lane that `writes` wants.
    __device__ bool repeats(bool writes) {
        const auto is_due = [&](Scale next) {
            const bool wants = wanted[0] == next || wanted[1] == next || wanted[2] == next || wanted[3] == next;
            return scale < next && __any_sync(ALL_LANES, writes && wants);
        };
        scale = is_due(SMALLER) ? SMALLER : UP && is_due(LARGER) ? LARGER : PLAIN;
        return scale != PLAIN;
    }
};
