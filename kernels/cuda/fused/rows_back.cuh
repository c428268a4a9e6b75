// Transforms rows back.
#pragma once
#include "layout.cuh"

// Transforms a line back: `z[i].re` is then in its upper row, and `z[i].im` in its lower. Unless it is `WHOLE`, the bins
// at half a cycle per pixel are not read.
template <bool WHOLE, u32 P>
__device__ __forceinline__ void surface_rows(c32 (&z)[P], const LineThread<P>& thread,
                                             const BinPair* __restrict__ spectra, u32 plane, u32 line, Columns columns) {
    const Bins<P> bins(thread, plane, line, columns);
    BinPair loaded[P / 2];
#pragma unroll
    for (u32 i = 0; i < P / 2; i++) loaded[i] = *stepped(spectra + bins.first, i, bins.step);
    const BinPair last = WHOLE && thread.place == 0 ? *stepped(spectra + bins.first, P / 2, bins.step) : BinPair{};
    // A line that is transformed whole may follow another, which some thread still reads.
    if (WHOLE) __syncthreads();
    if (thread.place == 0) thread.row(0)[P / 2] = {last.at[0].value().re, last.at[1].value().re};
#pragma unroll
    for (int i = 0; i < P / 2; i++) {
        const c32 upper = loaded[i].at[0].value(), lower = loaded[i].at[1].value();
        z[i] = upper + lower.times_i();
        thread.opposite()[-i] = upper.conjugate() + lower.conjugate().times_i();
    }
    __syncthreads();
#pragma unroll
    for (u32 i = P / 2; i < P; i++) z[i] = thread.row(thread.place)[i];
    thread.transform_back(z);
}

// Writes each plane's pixels, times `scale`.
template <u32 P>
__device__ void rows_back(f32* __restrict__ out, const BinPair* spectra, f32 scale, u32 count, Columns columns) {
    const LineThread<P> thread;
    const Line line(thread, count, columns.lines());
    c32 z[P];
    surface_rows<false>(z, thread, spectra, line.plane, line.number, columns);
    if (!line.exists) return;
    out += ((u64)line.plane * columns.lines() + line.number) * (2 * thread.len()) + thread.place;
#pragma unroll
    for (u32 i = 0; i < P; i++) {
        out[i * thread.threads] = z[i].re * scale, out[thread.len() + i * thread.threads] = z[i].im * scale;
    }
}
