// The last pass of a comparison: transforms the rows of two planes back, and keeps only sums over parts of them.
#pragma once
#include "rows_back.cuh"
#include "totals.cuh"

// The rows from `top` to `bottom`, cut in two at the column `middle`.
struct Strip {
    u32 top, bottom, left, middle, right;
};

// a, b, a², b², ab and a²b².
constexpr u32 STRIP_TERMS = 6;

// Strips `2 n` and `2 n + 1` lie on the planes `2 n` and `2 n + 1`, which are read times `scale`. Each of a strip's
// `parts` blocks writes the sums over its own lines: those of the left half, and those of the right.
template <u32 P>
__device__ void strip_sums(f64* out, const BinPair* spectra, const Strip* __restrict__ strips, f32 scale, Columns columns,
                           u32 parts) {
    const LineThread<P> thread;
    const BlockChunk chunk(parts);
    const Strip strip = strips[chunk.item];
    const u32 first = (strip.top / 4 + chunk.part * thread.groups()) * 2, line = first + thread.line();
    out += (u64)blockIdx.x * (2 * STRIP_TERMS) + threadIdx.x;
    if (2 * first >= strip.bottom) {
        if (threadIdx.x < 2 * STRIP_TERMS) *out = 0;
        return;
    }

    c32 a[P], b[P];
    surface_rows<true>(a, thread, spectra, chunk.item & ~1u, min(line, columns.lines() - 1), columns);
    surface_rows<true>(b, thread, spectra, chunk.item | 1u, min(line, columns.lines() - 1), columns);

    const auto weight = [&](u32 y) { return strip.top <= y && y < strip.bottom ? scale : 0.0f; };
    const f32 upper = weight(2 * line), lower = weight(2 * line + 1);
    f32 sums[2 * STRIP_TERMS] = {};
#pragma unroll
    for (u32 i = 0; i < P; i++) {
        const c32 u = {a[i].re * upper, a[i].im * lower}, v = {b[i].re * upper, b[i].im * lower};
        const c32 product = {u.re * v.re, u.im * v.im};
        const f32 terms[] = {u.re + u.im, v.re + v.im, u.power(), v.power(), product.re + product.im, product.power()};
        const u32 x = thread.place + i * thread.threads;
        const f32 left = strip.left <= x && x < strip.middle, right = strip.middle <= x && x < strip.right;
#pragma unroll
        for (u32 term = 0; term < STRIP_TERMS; term++) {
            sums[term] += left * terms[term], sums[STRIP_TERMS + term] += right * terms[term];
        }
    }

    const f32 total = total_of_block<MAX_THREADS / 32>(sums);
    if (threadIdx.x < 2 * STRIP_TERMS) *out = total;
}
