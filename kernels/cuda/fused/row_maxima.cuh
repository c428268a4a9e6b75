// The last pass of a correlation in the plane: transforms rows back, and keeps only the highest value of each.
#pragma once
#include "reduce.cuh"
#include "rows_back.cuh"

// The highest value within reach of each row of a line, and the sum of both rows' squares.
struct alignas(16) RowMaxima {
    f32 of_row[2], squares, unused;

    __device__ void merge(RowMaxima other) {
        *this = {{max(of_row[0], other.of_row[0]), max(of_row[1], other.of_row[1])}, squares + other.squares};
    }
};

// `reach` is no larger than the FFT shape.
template <u32 P>
__device__ void row_maxima(RowMaxima* __restrict__ out, const BinPair* spectra, Size reach, u32 count, Columns columns) {
    const u32 lines = columns.lines();
    const LineThread<P> thread;
    const Line line(thread, count, lines);
    c32 z[P];
    surface_rows<false>(z, thread, spectra, line.plane, line.number, columns);

    RowMaxima maxima = {{-infinity(), -infinity()}, 0};
    const int below = reach.x - thread.place, from = thread.len() - reach.x - thread.place;
#pragma unroll
    for (u32 i = 0; i < P; i++) {
        maxima.squares = fmaf(z[i].re, z[i].re, fmaf(z[i].im, z[i].im, maxima.squares));
        if (i < P / 2 ? int(i * thread.threads) <= below : int(i * thread.threads) >= from) {
            maxima.of_row[0] = max(maxima.of_row[0], z[i].re), maxima.of_row[1] = max(maxima.of_row[1], z[i].im);
        }
    }

    // Half a warp holds eight threads of each line of one pair.
    __shared__ RowMaxima of_eights[MAX_THREADS / 8];
#pragma unroll
    for (u32 lanes = 2; lanes < 16; lanes *= 2) {
        const auto across = [&](f32 value) { return __shfl_xor_sync(ALL_LANES, value, lanes); };
        maxima.merge({{across(maxima.of_row[0]), across(maxima.of_row[1])}, across(maxima.squares)});
    }
    RowMaxima* eights = of_eights + thread.line() * (thread.threads / 8);
    if (thread.place % 8 == 0) eights[thread.place / 8] = maxima;
    __syncthreads();
    if (thread.place != 0 || !line.exists) return;
#pragma unroll 4
    for (u32 eight = 1; eight < thread.threads / 8; eight++) maxima.merge(eights[eight]);
#pragma unroll
    for (u32 row = 0; row < 2; row++) {
        if (min(2 * line.number + row, 2 * (lines - line.number) - row) > reach.y) maxima.of_row[row] = -infinity();
    }
    out[(u64)line.plane * lines + line.number] = maxima;
}
