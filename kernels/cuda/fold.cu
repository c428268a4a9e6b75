// Adds up the partial sums that other kernels leave.
#include "reduce.cuh"

// `partial` is [item][part][term] and `totals` is [item][term]. `1 << group_bits` lanes make one total.
KERNEL fold(f64* totals, const f64* __restrict__ partial, u64 count, u32 parts, u32 terms, u32 group_bits) {
    const u32 group = 1 << group_bits;
    const u64 total = ((u64)blockIdx.x * THREADS + threadIdx.x) >> group_bits, item = total / terms;
    const f64* first = partial + item * parts * terms + (total - item * terms);
    f64 sum = 0;
#pragma unroll 8
    for (u32 part = total < count ? lane() & (group - 1) : parts; part < parts; part += group) sum += first[(u64)part * terms];
#pragma unroll 1
    for (u32 step = group / 2; step > 0; step /= 2) sum += __shfl_xor_sync(ALL_LANES, sum, step);
    if (total < count && (lane() & (group - 1)) == 0) totals[total] = sum;
}
