// Sums of powers and of the aligned cross-power over rings of frequency.
#include "reduce.cuh"
#include "spectrum.cuh"

// The numbers in `RingSums` of `src/rings.rs`.
constexpr u32 TERMS = 20;

// By how much the phase turns from one bin to the next along each axis, in units of 2^-64 turns.
// Integer products wrap around just as phases do, so large shifts lose no precision.
struct Turns {
    u64 x, y, z;
};

__device__ void set_phasor(Complex<f32>& z, u64 phase) { sincospif(int(phase >> 32) * 0x1p-31f, &z.im, &z.re); }
__device__ void set_phasor(Complex<f64>& z, u64 phase) { sincospi((long long)phase * 0x1p-63, &z.im, &z.re); }

// The first column of a ring in a row whose squared distance from the x axis is `across`. Each
// operation is rounded by itself, so that a CPU can cut the rings at the same bins.
__device__ u32 first_column(u32 ring, f32 across, u32 width) {
    const f32 radius = f32(ring) / RINGS;
    const f32 column = __fmul_rn(__fsqrt_rn(max(__fsub_rn(__fmul_rn(radius, radius), across), 0.0f)), width);
    return min(u32(ceilf(column)), width / 2 + 1);
}

// A warp sums one ring over one band of rows, with `group` lanes to a row.
// `out` is [pair][band][ring][term].
template <typename T>
__device__ void ring_sums(f64* out, const Complex<T>* __restrict__ a, u32 a_step, const Complex<T>* __restrict__ b,
                          const Turns* turns, Size shape, u32 rings, u32 bands, u32 band_rows, u32 group,
                          u32 parts) {
    const BlockChunk chunk(parts);
    const u32 job = chunk.part * WARPS + warp(), band = job / rings, ring = job - band * rings;
    if (band >= bands) return;
    const Size bins = half_spectrum(shape);
    a += (u64)chunk.item * a_step * bins.volume(), b += (u64)chunk.item * bins.volume();
    const Turns turn = turns[chunk.item];
    const T per_x = T(1) / shape.x, per_y = T(1) / shape.y, per_z = T(1) / shape.z;

    T sums[TERMS] = {};
    const u32 last = min((band + 1) * band_rows, bins.y * bins.z), column = lane() % group;
    for (u32 row = band * band_rows + lane() / group; row < last; row += 32 / group) {
        const u32 plane = bins.z == 1 ? 0 : row / bins.y;
        const int y = cycles(row - plane * bins.y, shape.y), z = cycles(plane, shape.z);
        const f32 rounded_y = __fdiv_rn(y, shape.y), rounded_z = z ? __fdiv_rn(z, shape.z) : 0.0f;
        const f32 across = __fadd_rn(__fmul_rn(rounded_y, rounded_y), __fmul_rn(rounded_z, rounded_z));
        const u32 start = max(first_column(ring, across, shape.x), u32(row == 0));
        const u32 end = first_column(ring + 1, across, shape.x);
        const T fy = y * per_y, fz = z * per_z;
        const u64 row_phase = y * turn.y + z * turn.z;

        for (u32 x = start + column; x < end; x += group) {
            const Complex<T> in_a = a[row * bins.x + x], in_b = b[row * bins.x + x];
            // A bin stands for its conjugate too, unless that is in the half spectrum as well.
            const T copies = x == 0 || 2 * x == shape.x ? 1 : 2, fx = x * per_x;
            Complex<T> phasor;
            set_phasor(phasor, row_phase + x * turn.x);
            const Complex<T> cross = in_b * in_a.conjugate() * phasor * copies;
            const T outer[6] = {fx * fx, fy * fy, fz * fz, fx * fy, fx * fz, fy * fz};
            sums[0] += copies, sums[1] += copies * in_a.power(), sums[2] += copies * in_b.power();
            sums[3] += cross.re, sums[19] += copies * in_a.power() * in_b.power();
            sums[4] += fx * cross.im, sums[5] += fy * cross.im, sums[6] += fz * cross.im;
#pragma unroll
            for (u32 term = 0; term < 6; term++) {
                sums[7 + term] += outer[term] * cross.re, sums[13 + term] += outer[term] * (cross.im * cross.im);
            }
        }
    }

    T mine = 0;
#pragma unroll
    for (u32 term = 0; term < TERMS; term++) {
        const T sum = warp_sum(sums[term]);
        if (lane() == term) mine = sum;
    }
    if (lane() < TERMS) out[((u64)chunk.item * bands * rings + job) * TERMS + lane()] = mine;
}

#define RING_SUMS(T)                                                                                          \
    KERNEL ring_sums_##T(f64* out, const Complex<T>* a, u32 a_step, const Complex<T>* b, const Turns* turns,  \
                         Size shape, u32 rings, u32 bands, u32 band_rows, u32 group, u32 parts) {            \
        ring_sums(out, a, a_step, b, turns, shape, rings, bands, band_rows, group, parts);                   \
    }
RING_SUMS(f32)
RING_SUMS(f64)
