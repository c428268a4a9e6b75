// Sums that keep more digits than `f32` has, without `f64`, which most cards run at 1/64 of the rate.
#pragma once
#include "reduce.cuh"

// A power of two that brings `bound` to between 2 and 4, or lower if it is subnormal.
struct Scale {
    u32 exponent;

    __device__ static Scale of(f32 bound) { return {min(max(__float_as_uint(bound) >> 23, 1u), 254u)}; }
    __device__ f32 factor() const { return __uint_as_float((255 - exponent) << 23); }
    __device__ f64 inverse() const { return __hiloint2double((exponent + 895) << 20, 0); }
};

// A term or a total as a multiple of a grid's spacing, and the rest.
struct Split {
    f32 on_grid, rest;
};

// A warp's total of `GridSum`s.
template <int BIAS, int BITS> struct GridTotal {
    int spacings;
    f32 rest;

    __device__ f64 value() const { return spacings * (1.0 / (1 << BITS)) + rest; }
};

// A sum by Dekker's Fast2Sum. It starts at `BIAS` and must stay in that binade, where floats are 2^-BITS apart. So the
// sums of all lanes lie on one grid, and add up exactly as integers.
template <int BIAS, int BITS> struct GridSum {
    typedef GridTotal<BIAS, BITS> Total;
    f32 biased = BIAS, rest = 0;

    // Adds `a · b`, and returns it.
    __device__ Split add(f32 a, f32 b = 1) {
        const f32 sum = fmaf(a, b, biased), on_grid = sum - biased, lost = fmaf(a, b, -on_grid);
        biased = sum, rest += lost;
        return {on_grid, lost};
    }

    // `sign` is 1, 0 or -1.
    __device__ void add(Split term, f32 sign) { biased += sign * term.on_grid, rest += sign * term.rest; }

    __device__ Total of_warp() const { return {warp_sum(__float_as_int(biased) - __float_as_int(BIAS)), warp_sum(rest)}; }
};

// Knuth's TwoSum: adds `term` to `sum`, and returns what rounding lost.
__device__ inline f32 two_sum(f32& sum, f32 term) {
    const f32 before = sum;
    sum += term;
    const f32 taken = sum - before;
    return (before - (sum - taken)) + (term - taken);
}
