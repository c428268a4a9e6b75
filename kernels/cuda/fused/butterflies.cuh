// Short forward Fourier transforms in registers. Every loop unrolls, so every root of unity is a constant.
#pragma once
#include "bins.cuh"

// The cosine and sine of each `R`th of a turn, by their Taylor series.
template <u32 R> struct Roots {
    f32 cosine[R] = {}, sine[R] = {};

    __device__ constexpr Roots() {
        for (u32 n = 0; n < R; n++) {
            const f64 angle = 6.283185307179586 * n / R;
            f64 sums[4] = {}, term = 1;
            for (u32 power = 0; power < 40; power++) sums[power % 4] += term, term *= angle / (power + 1);
            cosine[n] = f32(sums[0] - sums[2]), sine[n] = f32(sums[1] - sums[3]);
        }
    }
};

// Multiplies `z` by the twiddle factor exp(-2 pi i n / R), where `n < R`.
template <u32 R> __device__ __forceinline__ c32 twiddled(c32 z, u32 n) {
    constexpr Roots<R> roots;
    if (n == 0) return z;
    if (4 * n == R) return {z.im, -z.re};
    if (2 * n == R) return {-z.re, -z.im};
    return z * c32{roots.cosine[n], -roots.sine[n]};
}

template <u32 R> __device__ __forceinline__ void butterfly(c32 (&z)[R]) {
    constexpr u32 OUTER = R % 4 == 0 && R > 4 ? 4 : R % 2 == 0 ? 2 : R % 3 == 0 ? 3 : R, INNER = R / OUTER;
    if constexpr (R == 2) {
        const c32 difference = z[0] - z[1];
        z[0] = z[0] + z[1], z[1] = difference;
    } else if constexpr (INNER == 1) {
        // An odd prime: outputs `k` and `R - k` share their cosine terms, and their sine terms but for the sign.
        constexpr Roots<R> roots;
        c32 sums[R / 2], differences[R / 2];
#pragma unroll
        for (u32 n = 0; n < R / 2; n++) sums[n] = z[n + 1] + z[R - 1 - n], differences[n] = z[n + 1] - z[R - 1 - n];
#pragma unroll
        for (u32 k = 1; k <= R / 2; k++) {
            c32 even = z[0] + sums[0] * roots.cosine[k], odd = differences[0] * roots.sine[k];
#pragma unroll
            for (u32 n = 1; n < R / 2; n++) {
                even = even + sums[n] * roots.cosine[k * (n + 1) % R];
                odd = odd + differences[n] * roots.sine[k * (n + 1) % R];
            }
            z[k] = even - odd.times_i(), z[R - k] = even + odd.times_i();
        }
#pragma unroll
        for (u32 n = 0; n < R / 2; n++) z[0] = z[0] + sums[n];
    } else {
        c32 rows[OUTER][INNER];
#pragma unroll
        for (u32 n = 0; n < INNER; n++) {
            c32 column[OUTER];
#pragma unroll
            for (u32 k = 0; k < OUTER; k++) column[k] = z[k * INNER + n];
            butterfly(column);
#pragma unroll
            for (u32 k = 0; k < OUTER; k++) rows[k][n] = twiddled<R>(column[k], k * n);
        }
#pragma unroll
        for (u32 k = 0; k < OUTER; k++) {
            butterfly(rows[k]);
#pragma unroll
            for (u32 n = 0; n < INNER; n++) z[k + OUTER * n] = rows[k][n];
        }
    }
}

// `root` to the powers below `R`. Each is the product of two halves, which keeps the rounding small.
template <u32 R> __device__ __forceinline__ void powers(c32 (&power)[R], c32 root) {
    // Without this the compiler would keep all the powers in registers from one transform to the next.
    asm volatile("" : "+f"(root.re), "+f"(root.im));
    power[0] = {1, 0}, power[1] = root;
#pragma unroll
    for (u32 n = 2; n < R; n++) power[n] = power[n / 2] * power[n - n / 2];
}
