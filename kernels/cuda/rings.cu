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

// The bins of one ring in 32 rows, as one list. Each lane knows one row.
struct Arcs {
    // The row's place in the list, and what makes a column of a place.
    u32 first, to_column;
    int y, z;
    u32 len;

    __device__ Arcs(u32 ring, u32 row, bool exists, Size shape) {
        const u32 plane = shape.z == 1 ? 0 : row / shape.y;
        y = cycles(row - plane * shape.y, shape.y), z = cycles(plane, shape.z);
        const f32 rounded_y = __fdiv_rn(y, shape.y), rounded_z = z ? __fdiv_rn(z, shape.z) : 0.0f;
        const f32 across = __fadd_rn(__fmul_rn(rounded_y, rounded_y), __fmul_rn(rounded_z, rounded_z));
        const u32 start = max(first_column(ring, across, shape.x), u32(row == 0));
        const u32 own = exists ? max(first_column(ring + 1, across, shape.x), start) - start : 0;
        u32 end = own;
#pragma unroll
        for (u32 step = 1; step < 32; step *= 2) {
            const u32 before = __shfl_up_sync(ALL_LANES, end, step);
            if (lane() >= step) end += before;
        }
        first = end - own, to_column = start - first, len = __shfl_sync(ALL_LANES, end, 31);
    }

    // The lane whose row holds a place of the list, by bisection.
    __device__ u32 owner(u32 place) const {
        u32 found = 0;
#pragma unroll
        for (u32 step = 16; step > 0; step /= 2) {
            if (__shfl_sync(ALL_LANES, first, found + step) <= place) found += step;
        }
        return found;
    }
};

// A warp sums one ring over one band of rows. `out` is [pair][band][ring][term].
template <int AXES, typename T>
__device__ void ring_sums(f64* out, const Complex<T>* __restrict__ a, u32 a_step, const Complex<T>* __restrict__ b,
                          const Turns* turns, Size shape, u32 rings, u32 bands, u32 band_rows, u32 parts) {
    // So many bins of each spectrum are in flight. A tuning choice.
    constexpr u32 UNROLL = sizeof(T) == 4 ? 4 : 1;
    const BlockChunk chunk(parts);
    const u32 job = chunk.part * WARPS + warp(), band = job / rings, ring = job - band * rings;
    if (band >= bands) return;
    if (AXES == 2) shape.z = 1;
    const Size bins = half_spectrum(shape);
    a += (u64)chunk.item * a_step * bins.volume(), b += (u64)chunk.item * bins.volume();
    const Turns turn = turns[chunk.item];
    const T per_bin[3] = {T(1) / shape.x, T(1) / shape.y, T(1) / shape.z};

    T sums[TERMS] = {};
    const u32 last = min((band + 1) * band_rows, bins.y * bins.z);
#pragma unroll 1
    for (u32 top = band * band_rows; top < last; top += 32) {
        const Arcs arcs(ring, top + lane(), top + lane() < last, shape);
#pragma unroll 1
        for (u32 done = 0; done < arcs.len; done += 32 * UNROLL) {
            Complex<T> in_a[UNROLL] = {}, in_b[UNROLL] = {};
            int at[UNROLL][3];
#pragma unroll
            for (u32 k = 0; k < UNROLL; k++) {
                const u32 place = done + 32 * k + lane(), owner = arcs.owner(place);
                const u32 x = place + __shfl_sync(ALL_LANES, arcs.to_column, owner), index = (top + owner) * bins.x + x;
                if (place < arcs.len) in_a[k] = a[index], in_b[k] = b[index];
                at[k][0] = x, at[k][1] = __shfl_sync(ALL_LANES, arcs.y, owner);
                at[k][2] = AXES == 3 ? __shfl_sync(ALL_LANES, arcs.z, owner) : 0;
            }
#pragma unroll
            for (u32 k = 0; k < UNROLL; k++) {
                if (done + 32 * k + lane() >= arcs.len) break;
                const u32 x = at[k][0];
                // A bin stands for its conjugate too, unless that is in the half spectrum as well.
                const T copies = x == 0 || 2 * x == shape.x ? 1 : 2, of_a = copies * in_a[k].power(), of_b = in_b[k].power();
                Complex<T> phasor;
                set_phasor(phasor, x * turn.x + at[k][1] * turn.y + at[k][2] * turn.z);
                const Complex<T> cross = in_b[k] * in_a[k].conjugate() * phasor * copies;
                sums[0] += copies, sums[1] += of_a, sums[2] += copies * of_b, sums[3] += cross.re, sums[19] += of_a * of_b;
                T f[AXES], slope[AXES];
#pragma unroll
                for (int axis = 0; axis < AXES; axis++) {
                    f[axis] = at[k][axis] * per_bin[axis], slope[axis] = f[axis] * cross.im, sums[4 + axis] += slope[axis];
#pragma unroll
                    for (int other = 0; other <= axis; other++) {
                        const int entry = other == axis ? axis : 2 + axis + other;
                        sums[7 + entry] += f[axis] * cross.re * f[other], sums[13 + entry] += slope[axis] * slope[other];
                    }
                }
            }
        }
    }
    const T own = warp_sums(sums);
    if (lane() < TERMS) out[((u64)chunk.item * bands * rings + job) * TERMS + lane()] = own;
}

#define RING_SUMS(NAME, AXES, T)                                                                                   \
    KERNEL ring_sums_##NAME##_##T(f64* out, const Complex<T>* a, u32 a_step, const Complex<T>* b,                  \
                                  const Turns* turns, Size shape, u32 rings, u32 bands, u32 band_rows, u32 parts) { \
        ring_sums<AXES>(out, a, a_step, b, turns, shape, rings, bands, band_rows, parts);                          \
    }
RING_SUMS(planes, 2, f32)
RING_SUMS(stacks, 3, f32)
RING_SUMS(planes, 2, f64)
RING_SUMS(stacks, 3, f64)
