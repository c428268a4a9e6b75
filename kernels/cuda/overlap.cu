// The weighted sums from which the correlation of two overlapping images follows.
#include "reduce.cuh"
#include "window.cuh"

// Rows are cut into runs of this many pixels at most, which keeps sums in single precision short. A tuning choice.
constexpr u32 RUN = 2048;

// Adds the pixels of a run from `start` to `end` that are finite in both images: weight, a, b, a², b², ab and a²b².
template <bool TAPERED, typename P, typename T>
__device__ void add_run(T (&sums)[OVERLAP_TERMS], const P* __restrict__ a, const P* __restrict__ b, Standardiser<T> of_a,
                        Standardiser<T> of_b, const Span& span, T across, u32 start, u32 end) {
    // So many loads of each image are in flight. A tuning choice.
    constexpr int UNROLL = sizeof(P) == 8 || sizeof(T) == 8 ? 4 : 8;
#pragma unroll 1
    for (u32 first = start + lane(); first < end; first += 32 * UNROLL) {
        const int left = end - first;
        P in_a[UNROLL] = {}, in_b[UNROLL] = {};
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
            if (32 * i < left) in_a[i] = (a + first)[32 * i], in_b[i] = (b + first)[32 * i];
        }
        const T position = T(first);
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
            if (32 * i >= left) break;
            T x = (T(in_a[i]) - of_a.mean) * of_a.scale, y = (T(in_b[i]) - of_b.mean) * of_b.scale;
            const bool is_valid = sizeof(P) <= 2 || (is_finite(x) & is_finite(y));
            x = is_valid ? x : 0, y = is_valid ? y : 0;
            // A product, because NVRTC 12.0 orders the registers of a branch here differently in each run.
            const T weight = T(is_valid) * (TAPERED ? across * smoothstep(span.rise(position + 32 * i)) : T(1));
            const T weighted_x = TAPERED ? weight * x : x, weighted_y = TAPERED ? weight * y : y;
            sums[0] += weight, sums[1] += weighted_x, sums[2] += weighted_y;
            sums[3] += weighted_x * x, sums[4] += weighted_y * y, sums[5] += weighted_x * y;
            sums[6] += (weighted_x * y) * (x * y);
        }
    }
}

// A block takes `runs_per_part` runs of one overlap, a warp at a time, and writes its sums.
template <bool TAPERED, typename P, typename T>
__device__ void overlap(f64* out, const P* a, const Level* a_levels, Size a_size, const P* b, const Level* b_levels,
                        Size b_size, const Overlap* __restrict__ overlaps, u32 runs_per_part, u32 parts,
                        u32 first_block) {
    const BlockChunk chunk(parts, first_block);
    const Overlap overlap = overlaps[chunk.item];
    const Window& window = overlap.in_a;
    const Size runs = {(window.x.len + RUN - 1) / RUN, window.y.len, window.z.len};
    out += OVERLAP_TERMS * (u64)(first_block + blockIdx.x);
    // The largest box sets the number of parts.
    if (chunk.part * runs_per_part >= runs.volume()) {
        if (threadIdx.x < OVERLAP_TERMS) out[threadIdx.x] = 0;
        return;
    }
    const Standardiser<T> of_a(a_levels, window.image), of_b(b_levels, overlap.image_b);
    a += (u64)window.image * a_size.volume() + a_size.index(window.x.first, window.y.first, window.z.first);
    b += (u64)overlap.image_b * b_size.volume() + b_size.index(overlap.first_b.x, overlap.first_b.y, overlap.first_b.z);

    T sums[OVERLAP_TERMS] = {};
    const u32 last = min((chunk.part + 1) * runs_per_part, runs.volume());
#pragma unroll 1
    for (u32 run = chunk.part * runs_per_part + warp(); run < last; run += WARPS) {
        const Size at = runs.x == 1 && runs.z == 1 ? Size{0, run, 0} : runs.position(run);
        const T across = TAPERED ? window.y.weight<T>(at.y) * window.z.weight<T>(at.z) : T(1);
        add_run<TAPERED>(sums, a + a_size.index(0, at.y, at.z), b + b_size.index(0, at.y, at.z), of_a, of_b, window.x,
                         across, at.x * RUN, min((at.x + 1) * RUN, window.x.len));
    }
    block_sums(sums, out);
}

#define OVERLAP_KERNEL(NAME, TAPERED, P, T)                                                                   \
    KERNEL NAME(f64* out, const P* a, const Level* a_levels, Size a_size, const P* b, const Level* b_levels,  \
                Size b_size, const Overlap* overlaps, u32 runs_per_part, u32 parts, u32 first_block) {        \
        overlap<TAPERED, P, T>(out, a, a_levels, a_size, b, b_levels, b_size, overlaps, runs_per_part, parts, \
                               first_block);                                                                  \
    }
#define OVERLAP(P, T) \
    OVERLAP_KERNEL(flat_##P##_##T, false, P, T) OVERLAP_KERNEL(tapered_##P##_##T, true, P, T)
FOR_PIXELS_AND_REALS(OVERLAP)
