// Finds and lowers the pixels that are hot in both images of a pair.
#include "images.cuh"

// Pixels for each thread, as in `src/hot_pixels.rs`.
constexpr u32 RUN = 16;

struct Rule {
    f64 over_roughness, over_range;
};

// It holds every pixel exactly.
template <typename P> using Real = decltype(P() + f32());

// A step of no more than this is below the margin, however it was rounded.
template <typename P> __device__ Real<P> surely_below(f64 margin) {
    return sizeof(P) == 8 ? Real<P>(margin) : __fmul_rd(__double2float_rd(margin), 0.99f);
}

template <typename P> __device__ Real<P> value_or_nan(P pixel) {
    return sizeof(P) <= 2 ? to_real<Real<P>>(pixel) : finite_or_nan(Real<P>(pixel));
}

// If the pixel is hot, sets `lowered` to its brightest finite neighbour in the plane.
template <typename P>
__device__ bool is_hot(const P* __restrict__ pixel, Size size, Size at, f64 margin, Real<P> too_small, f64 over_range,
                       P& lowered) {
    Real<P> brightest = -infinity(), darkest = infinity();
#pragma unroll
    for (int around = 0; around < 9; around++) {
        const int right = around % 3 - 1, down = around / 3 - 1;
        if (around == 4) continue;
        const bool exists = (at.x + right < size.x) & (at.y + down < size.y);
        const Real<P> neighbour = value_or_nan(pixel[exists ? down * int(size.x) + right : 0]);
        brightest = exists ? fmax(brightest, neighbour) : brightest, darkest = exists ? fmin(darkest, neighbour) : darkest;
    }
    if (!(value_or_nan(*pixel) - brightest > too_small)) return false;
    // Only the few peaks that are left take double precision.
    const f64 excess = f64(*pixel) - brightest;
    lowered = P(brightest);
    return is_finite(excess) && excess > margin && excess > over_range * (f64(brightest) - darkest);
}

// A bit for each pixel of the run from `first` that the pixels beside it do not rule out. The run may reach outside the image.
template <typename P> __device__ u32 suspects(const P* __restrict__ image, Size size, u32 first, Real<P> too_small) {
    const u32 len = size.volume();
    const auto clamped = [&](u32 index) { return image[min(index, len - 1)]; };
    Vector<P, RUN> run;
    if (first < len && first + RUN <= len) {
        run = *reinterpret_cast<const Vector<P, RUN>*>(image + first);
    } else {
#pragma unroll
        for (u32 i = 0; i < RUN; i++) run.at[i] = clamped(first + i);
    }
    u32 over_last = 0, over_next = 0, valid = 0;
    Real<P> last = value_or_nan(clamped(first - 1));
#pragma unroll
    for (u32 i = 0; i <= RUN; i++) {
        const Real<P> value = value_or_nan(i < RUN ? run.at[i] : clamped(first + RUN)), step = value - last;
        if (!(step <= too_small)) over_last |= 1 << i;
        if (!(-step <= too_small)) over_next |= 1 << i >> 1;
        if (sizeof(P) <= 2 || value == value) valid |= 1 << i;
        last = value;
    }
    valid &= (1 << RUN) - 1;
    if (((over_last | over_next) & valid) == 0) return 0;
    // At the end of a row only one of the two is a neighbour.
    const u32 x = first % size.x;
    return valid & (first >= len || x == 0 || x + RUN >= size.x ? over_last | over_next : over_last & over_next);
}

// Sets `*found`, and changes the hot pixels in `out_a` and `out_b` if they are given. `a_step` is 0
// if one image `a` is paired with each of `b`, and else 1.
template <typename P>
__device__ void hot_pixels(u32* found, P* out_a, P* out_b, const P* __restrict__ a, const Level* a_levels,
                           const P* __restrict__ b, const Level* b_levels, u32 a_step, Size size, Rule rule,
                           u32 parts) {
    const BlockChunk chunk(parts);
    const u32 len = size.volume();
    const u64 offset = (u64)chunk.item * len;
    a += offset * a_step, b += offset;
    // Runs start at multiples of 16 bytes, so the first may start before the image.
    const u32 lead = (u64)a % 16 / sizeof(P), start = (chunk.part * THREADS + threadIdx.x) * RUN, first = start - lead;
    if (start >= len + lead) return;
    const f64 a_margin = rule.over_roughness * a_levels[chunk.item * a_step].roughness;
    const Real<P> too_small = surely_below<P>(a_margin);
#pragma unroll 1
    for (u32 left = suspects(a, size, first, too_small); left; left &= left - 1) {
        const u32 index = first + __ffs(left) - 1;
        if (index >= len) continue;
        const Size at = size.position(index);
        P in_a, in_b;
        if (is_hot(a + index, size, at, a_margin, too_small, rule.over_range, in_a) &&
            is_hot(b + index, size, at, rule.over_roughness * b_levels[chunk.item].roughness, 0, rule.over_range, in_b)) {
            atomicOr(found, 1u);
            if (out_a) out_a[offset + index] = in_a, out_b[offset + index] = in_b;
        }
    }
}

// Copies `a` for each pair, and `b`.
template <typename P>
__device__ void copy_pairs(P* out_a, P* out_b, const P* __restrict__ a, const P* __restrict__ b, u32 a_step,
                           u32 len, u32 parts) {
    const BlockChunk chunk(parts);
    const u64 offset = (u64)chunk.item * len;
    const u32 first = chunk.part * RUN * THREADS, end = min(first + RUN * THREADS, len);
    out_a += offset, out_b += offset, a += offset * a_step, b += offset;
#pragma unroll 4
    for (u32 index = first + threadIdx.x; index < end; index += THREADS) out_a[index] = a[index], out_b[index] = b[index];
}

#define HOT_PIXELS(P)                                                                                          \
    KERNEL hot_pixels_##P(u32* found, P* out_a, P* out_b, const P* a, const Level* a_levels, const P* b,       \
                          const Level* b_levels, u32 a_step, Size size, Rule rule, u32 parts) {                \
        hot_pixels(found, out_a, out_b, a, a_levels, b, b_levels, a_step, size, rule, parts);                  \
    }                                                                                                          \
    KERNEL copy_pairs_##P(P* __restrict__ out_a, P* __restrict__ out_b, const P* a, const P* b, u32 a_step,    \
                          u32 len, u32 parts) {                                                                \
        copy_pairs(out_a, out_b, a, b, a_step, len, parts);                                                    \
    }
FOR_PIXELS(HOT_PIXELS)
