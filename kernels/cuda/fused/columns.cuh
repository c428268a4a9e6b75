// The passes along columns.
#pragma once
#include "whitening.cuh"

// Transforms the columns of two planes, multiplies them and transforms back, but for the last pair: its phase cannot show
// a shift. Of `a` and `b` the first `a_rows` and `b_rows` rows are read. `a_step` is 0 where one plane `a` serves
// every pair, and else 1.
template <u32 P>
__device__ void columns(Bin* __restrict__ out, const Bin* __restrict__ a, u32 a_rows, u32 a_step,
                        const Bin* __restrict__ b, u32 b_rows, const f32* gains, f32 guard, u32 width, u32 count) {
    const LineThread<P> thread;
    const Line line(thread, count, width / 2);
    const Column<P> column = {thread, line.number, width};
    Bin in_a[P], in_b[P];
    column.load_runs(in_a, a, line.plane * a_step, a_rows), column.load_runs(in_b, b, line.plane, b_rows);

    c32 z[P];
    const f32 x = __fdividef(line.number * RINGS, width);
    correlate<true>(z, in_a, in_b, thread, x * x, gains, guard);
    if (line.exists) column.store_runs(out, line.plane, z);
}

// Turns spectra of rows, of which the first `rows` are read, into those of planes, times `scale`.
template <u32 P> __device__ void columns_forward(Bin* spectra, u32 rows, f32 scale, u32 width, u32 count) {
    const LineThread<P> thread;
    const Line line(thread, count, 2 * column_pairs(width));
    const Column<P> column = {thread, line.number, width};
    Bin bins[P];
    column.load_runs(bins, spectra, line.plane, line.exists ? rows : 0);

    c32 z[P];
    unpack(z, bins), thread.transform(z);
    if (!line.exists) return;
    spectra += column.first_in_order(line.plane);
#pragma unroll
    for (u32 i = 0; i < P; i++) spectra[2 * i * thread.threads] = Bin::of(z[i] * scale);
}

// What a plane's spectrum is multiplied by: a gain for each ring, and the phases of a shift.
struct PlaneFilter {
    Slope slopes[RINGS];
    Turns turns;
};

// Turns spectra of planes, times `scale`, into those of rows. With `filters` each plane has its filter, and its unit.
template <u32 P>
__device__ void columns_back(Bin* spectra, const PlaneFilter* __restrict__ filters, const f32* __restrict__ units,
                             f32 scale, u32 width, u32 count) {
    const LineThread<P> thread;
    const Line line(thread, count, 2 * column_pairs(width));
    const Column<P> column = {thread, line.number, width};
    const Bin* first = spectra + column.first_in_order(line.plane);
    Bin bins[P];
#pragma unroll
    for (u32 i = 0; i < P; i++) bins[i] = line.exists ? first[2 * i * thread.threads] : Bin{};

    c32 z[P];
    unpack(z, bins);
    if (filters) {
        const PlaneFilter& filter = filters[line.plane];
        const f32 x = __fdividef(line.number * RINGS, width);
        f32 y[P];
        thread.frequencies(y), scale *= units[line.plane];
#pragma unroll
        for (u32 i = 0; i < P; i++) {
            const c32 phasor = filter.turns.phasor(line.number, thread.place + i * thread.threads);
            z[i] = z[i] * phasor * gain_at(filter.slopes, x * x + y[i] * y[i]);
        }
    }
#pragma unroll
    for (u32 i = 0; i < P; i++) z[i] = z[i] * scale;
    thread.transform_back(z);
    if (line.exists) column.store_runs(spectra, line.plane, z);
}
