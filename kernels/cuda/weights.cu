// Weights spectra, and products of spectra, by a function of the frequency's magnitude.
#include "spectrum.cuh"

// Elements for each thread. A tuning choice.
constexpr u32 PER_THREAD = 4;

// Interpolates between gains that are given for the middle of each ring.
template <typename T> struct Gains {
    const T* __restrict__ table;
    Size shape;
    f32 per_x, per_y, per_z;

    __device__ Gains(const T* table, Size shape)
        : table(table), shape(shape), per_x(__fdividef(RINGS, shape.x)), per_y(__fdividef(RINGS, shape.y)),
          per_z(__fdividef(RINGS, shape.z)) {}

    __device__ T at(Size bin) const {
        const f32 x = per_x * bin.x, y = per_y * cycles(bin.y, shape.y), z = per_z * cycles(bin.z, shape.z);
        const f32 squared = max(x * x + y * y + z * z, 0.25f), radius = max(squared * rsqrtf(squared) - 0.5f, 0.0f);
        const u32 ring = min(u32(radius), RINGS - 2);
        return table[ring] + (table[ring + 1] - table[ring]) * T(radius - ring);
    }
};

// `gain * cross / (|cross| + guard)`. Scaling both terms keeps the square within single precision.
__device__ Complex<f32> whitened(Complex<f32> cross, f32 gain, f32 guard) {
    const f32 unscaled = cross.power(), scale = unscaled > 1e30f ? 0x1p-80f : unscaled < 1e-30f ? 0x1p80f : 1.0f;
    cross = cross * scale;
    const f32 power = cross.power();
    return cross * __fdividef(gain, power * rsqrtf(max(power, 1e-37f)) + guard * scale);
}
__device__ Complex<f64> whitened(Complex<f64> cross, f64 gain, f64 guard) {
    return cross * (gain / (sqrt(cross.power()) + guard));
}

// Replaces `b` by its weighted product with the conjugate of `a`, which a positive `guard` whitens.
// The steps are 0 where one spectrum `a`, or one table of gains, serves every pair, and else 1.
template <typename T>
__device__ void cross_power(Complex<T>* __restrict__ b, const Complex<T>* __restrict__ a, u32 a_step,
                            const T* tables, u32 table_step, T guard, Size shape, u32 parts) {
    const BlockChunk chunk(parts);
    const Size bins = half_spectrum(shape);
    const u32 len = bins.volume(), first = chunk.part * THREADS * PER_THREAD + threadIdx.x;
    a += (u64)chunk.item * a_step * len + first, b += (u64)chunk.item * len + first;
    const Gains<T> gains(tables + (u64)chunk.item * table_step * RINGS, shape);

    Complex<T> in_a[PER_THREAD] = {}, in_b[PER_THREAD] = {};
#pragma unroll
    for (u32 i = 0; i < PER_THREAD; i++) {
        if (first + i * THREADS < len) in_a[i] = a[i * THREADS], in_b[i] = b[i * THREADS];
    }
#pragma unroll
    for (u32 i = 0; i < PER_THREAD; i++) {
        if (first + i * THREADS >= len) break;
        const Complex<T> cross = in_b[i] * in_a[i].conjugate();
        const T gain = gains.at(bins.position(first + i * THREADS));
        b[i * THREADS] = guard > 0 ? whitened(cross, gain, guard) : cross * gain;
    }
}

// The bins on the three axes, which hold all that varies along one axis alone, take the `axis_tables`.
template <typename T>
__device__ void filter(Complex<T>* __restrict__ spectra, const T* tables, const T* axis_tables, Size shape, u32 parts) {
    const BlockChunk chunk(parts);
    const Size bins = half_spectrum(shape);
    spectra += (u64)chunk.item * bins.volume();
    Gains<T> gains(tables, shape);
    const u32 first = chunk.part * THREADS * PER_THREAD + threadIdx.x;
    Complex<T> loaded[PER_THREAD] = {};
#pragma unroll
    for (u32 i = 0; i < PER_THREAD; i++) {
        if (first + i * THREADS < bins.volume()) loaded[i] = (spectra + first)[i * THREADS];
    }
#pragma unroll
    for (u32 i = 0; i < PER_THREAD; i++) {
        const u32 index = first + i * THREADS;
        if (index >= bins.volume()) break;
        const Size bin = bins.position(index);
        const bool is_on_axis = (bin.x != 0) + (bin.y != 0) + (bin.z != 0) <= 1;
        gains.table = (axis_tables && is_on_axis ? axis_tables : tables) + (u64)chunk.item * RINGS;
        spectra[index] = loaded[i] * gains.at(bin);
    }
}

#define WEIGHTS(T)                                                                                            \
    KERNEL cross_power_##T(Complex<T>* b, const Complex<T>* a, u32 a_step, const T* tables, u32 table_step,   \
                           T guard, Size shape, u32 parts) {                                                 \
        cross_power(b, a, a_step, tables, table_step, guard, shape, parts);                                  \
    }                                                                                                         \
    KERNEL filter_##T(Complex<T>* spectra, const T* tables, const T* axis_tables, Size shape, u32 parts) {   \
        filter(spectra, tables, axis_tables, shape, parts);                                                  \
    }
WEIGHTS(f32)
WEIGHTS(f64)
