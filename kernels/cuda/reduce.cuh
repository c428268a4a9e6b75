// Sums over warps and blocks, in a fixed order, so that results do not change from run to run.
#pragma once
#include "images.cuh"

constexpr u32 ALL_LANES = 0xffffffff;

__device__ inline u32 lane() { return threadIdx.x % 32; }
__device__ inline u32 warp() { return threadIdx.x / 32; }

template <typename T, typename Combine> __device__ T warp_reduce(T value, Combine combine) {
#pragma unroll
    for (int step = 16; step > 0; step /= 2) value = combine(value, __shfl_xor_sync(ALL_LANES, value, step));
    return value;
}

template <typename T> __device__ T warp_sum(T value) {
    return warp_reduce(value, [](T a, T b) { return a + b; });
}
template <typename T> __device__ T warp_max(T value) {
    return warp_reduce(value, [](T a, T b) { return max(a, b); });
}
template <typename T> __device__ T warp_min(T value) {
    return warp_reduce(value, [](T a, T b) { return min(a, b); });
}

// Gives each of the first N lanes the warp's total of that term. At each step a lane hands half of its terms to another,
// so this takes about N shuffles, not 5 N.
template <int STEP = 1, typename T, int N> __device__ T warp_sums(const T (&terms)[N]) {
    if constexpr (STEP == 32) {
        return terms[0];
    } else {
        T kept[(N + 1) / 2];
#pragma unroll
        for (int k = 0; k < N; k += 2) {
            const T even = terms[k], odd = terms[k + 1 < N ? k + 1 : k];
            kept[k / 2] = (lane() & STEP ? odd : even) + __shfl_xor_sync(ALL_LANES, lane() & STEP ? even : odd, STEP);
        }
        return warp_sums<2 * STEP>(kept);
    }
}

// Writes the block's total of each of N terms to `out`. Every thread of the block must call it.
template <typename T, int N> __device__ void block_sums(const T (&terms)[N], f64* out) {
    static_assert(N <= 8 && WARPS == 8, "a lane takes one term of two warps");
    __shared__ T of_warp[WARPS][8];
    const T own = warp_sums(terms);
    if (lane() < 8) of_warp[warp()][lane()] = own;
    __syncthreads();
    if (warp() != 0) return;
    f64 sum = f64(of_warp[lane() / 8][lane() % 8]) + f64(of_warp[4 + lane() / 8][lane() % 8]);
    sum += __shfl_xor_sync(ALL_LANES, sum, 8);
    sum += __shfl_xor_sync(ALL_LANES, sum, 16);
    if (lane() < N) out[lane()] = sum;
}
