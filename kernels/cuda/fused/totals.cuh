// Sums over a block of any size, in single precision.
#pragma once
#include "reduce.cuh"

// The total of each term, which the thread with that term's number gets. Every thread of the block must call it.
template <u32 MOST_WARPS, int N> __device__ f32 total_of_block(const f32 (&terms)[N]) {
    __shared__ f32 of_warps[MOST_WARPS][N];
    const f32 own = warp_sums(terms);
    if (lane() < N) of_warps[warp()][lane()] = own;
    __syncthreads();
    f32 total = 0;
    for (u32 from = 0; threadIdx.x < N && from < blockDim.x / 32; from++) total += of_warps[from][threadIdx.x];
    return total;
}
