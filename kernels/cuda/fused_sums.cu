// The sums of a fused comparison that need no transform: under its windows, and over the rings of its spectra.
// xtask: include fused
#include "framing.cuh"
#include "totals.cuh"

// The rows of each window are dealt out to the warps of `parts` blocks.
template <typename P>
__device__ void window_sums(f32* out, const P* a, const Level* a_levels, Size a_size, const P* b, const Level* b_levels,
                            Size b_size, const Framing* __restrict__ framings, u32 parts) {
    constexpr u32 COLUMNS = 8;
    const BlockChunk chunk(parts);
    const bool is_b = chunk.item % 2;
    const Window window = framings[chunk.item / 2].windows[is_b];
    const Size size = is_b ? b_size : a_size;
    const Standardiser<f32> level(is_b ? b_levels : a_levels, window.image);
    const P* __restrict__ pixels = (is_b ? b : a) + (u64)window.image * size.volume();
    const Taper along_x(window.x), along_y(window.y);
    const u32 right = window.x.first + window.x.len, bottom = window.y.first + window.y.len;

    f32 sums[4] = {};
    for (u32 x = window.x.first / 32 * 32 + lane(); x < right; x += 32 * COLUMNS) {
        f32 columns[COLUMNS][3] = {};
#pragma unroll 2
        for (u32 y = window.y.first + chunk.part * WARPS + warp(); y < bottom; y += parts * WARPS) {
            const P* row = pixels + size.index(x, y, 0);
            P loaded[COLUMNS];
#pragma unroll
            for (u32 i = 0; i < COLUMNS; i++) loaded[i] = x + 32 * i < right ? row[32 * i] : 0;
            const f32 weight = along_y.at(y);
#pragma unroll
            for (u32 i = 0; i < COLUMNS; i++) {
                const f32 value = level(loaded[i]), weighted = weight * value;
                columns[i][0] += sizeof(P) <= 2 || is_finite(f32(loaded[i])) ? weight : 0;
                columns[i][1] += weighted, columns[i][2] += weighted * value;
            }
        }
#pragma unroll
        for (u32 i = 0; i < COLUMNS; i++) {
            const f32 weight = along_x.at(x + 32 * i);
#pragma unroll
            for (u32 term = 0; term < 3; term++) sums[term] += weight > 0 ? weight * columns[i][term] : 0;
        }
    }
    const f32 total = total_of_block<WARPS>(sums);
    if (threadIdx.x < 4) out[(u64)blockIdx.x * 4 + threadIdx.x] = total;
}

#define WINDOW_SUMS(P)                                                                                         \
    KERNEL fused_window_sums_##P(f32* out, const P* a, const Level* a_levels, Size a_size, const P* b,         \
                                 const Level* b_levels, Size b_size, const Framing* framings, u32 parts) {     \
        window_sums(out, a, a_levels, a_size, b, b_levels, b_size, framings, parts);                           \
    }
FOR_PIXELS(WINDOW_SUMS)

// The first row, from the x axis, at which column `x` has reached a ring. Both sides are multiples of RINGS, so
// whole numbers tell it exactly.
__device__ u32 first_row(u32 ring, u32 x, u32 width, u32 height) {
    const u32 w = width / RINGS, h = height / RINGS, radius = ring * w * h, across = x * h;
    if (across >= radius) return 0;
    const f32 squared = f32(radius - across) * f32(radius + across);
    const u32 nearest = __float2uint_rn(__fdividef(squared * rsqrtf(squared), w)), along = nearest * w;
    return min(nearest + ((u64)along * along < (u64)(radius - across) * (radius + across)), height / 2 + 1);
}

// `PlaneRing` in `src/fused/comparison.rs`.
enum Term { BINS, POWER_A, POWER_B, CROSS, SLOPE, CURVATURE = SLOPE + 2, SCATTER = CURVATURE + 3, SQUARED = SCATTER + 3, TERMS };

// A block sums one ring of the spectra of one framing, with `group` threads to a column.
KERNEL fused_rings(f32* out, const Bin* __restrict__ spectra, const f32* __restrict__ units,
                   const Framing* __restrict__ framings, u32 width, u32 height, u32 group, u32 rings) {
    const BlockChunk chunk(rings);
    const u32 plane = 2 * column_pairs(width) * height, ring = chunk.part;
    const Turns turns = framings[chunk.item].turns;
    const f32 per_x = __frcp_rn(width), per_y = __frcp_rn(height);
    spectra += (u64)chunk.item * 2 * plane;

    f32 sums[TERMS] = {};
    // Neighbouring threads take the two columns of a pair. Neighbouring pairs, which are about as long, go to all the warps.
    const u32 offset = threadIdx.x / 2 & group - 1, end_x = min((ring + 1) * (width / RINGS), width / 2 + 1);
    for (u32 x = (lane() / (2 * group) * WARPS + warp()) * 2 + lane() % 2; x < end_x; x += THREADS / group) {
        const Bin* column = spectra + (x / 2 * 2 * height + x % 2);
        const u32 end = first_row(ring + 1, x, width, height);
        // Over the column: the bins, both powers and their product; Re c, Im c and its square, each times 1, fy and fy².
        f32 bins = 0, power_a = 0, power_b = 0, squared = 0, re[3] = {}, im[2] = {}, im_squared[3] = {};
#pragma unroll 2
        for (u32 y = max(first_row(ring, x, width, height), u32(x == 0)) + offset; y < end; y += group) {
            const bool has_twin = y != 0 && 2 * y != height;
            const Bin *above = column + 2 * y, *below = column + 2 * (height - y);
            const Bin loaded[2][2] = {{above[0], above[plane]}, {has_twin ? below[0] : Bin{}, has_twin ? below[plane] : Bin{}}};
            bins += has_twin ? 2 : 1;
#pragma unroll
            for (u32 twin = 0; twin < 2; twin++) {
                const int row = twin ? -y : y;
                const c32 a = loaded[twin][0].value(), b = loaded[twin][1].value();
                const c32 cross = b * a.conjugate() * turns.phasor(x, row);
                const f32 fy = f32(row) * per_y, fy_im = fy * cross.im;
                power_a += a.power(), power_b += b.power(), squared += a.power() * b.power();
                re[0] += cross.re, re[1] += fy * cross.re, re[2] += fy * fy * cross.re, im[0] += cross.im, im[1] += fy_im;
                im_squared[0] += cross.im * cross.im, im_squared[1] += fy_im * cross.im, im_squared[2] += fy_im * fy_im;
            }
        }
        // A bin stands for its conjugate too, unless that is in the half spectrum as well.
        const f32 copies = x == 0 || 2 * x == width ? 1 : 2, fx = x * per_x;
        const f32 terms[TERMS] = {bins, power_a, power_b, re[0], fx * im[0], im[1], fx * fx * re[0], re[2], fx * re[1],
                                  copies * fx * fx * im_squared[0], copies * im_squared[2], copies * fx * im_squared[1],
                                  squared};
#pragma unroll
        for (u32 term = 0; term < TERMS; term++) sums[term] += copies * terms[term];
    }

    const f32 total = total_of_block<WARPS>(sums), a = units[2 * chunk.item], b = units[2 * chunk.item + 1];
    const u32 term = threadIdx.x;
    if (term >= TERMS) return;
    const f32 unit = term == BINS ? 1 : term == POWER_A ? a * a : term == POWER_B ? b * b : a * b;
    out[(u64)blockIdx.x * TERMS + term] = total * unit * (term >= SCATTER ? unit : 1);
}
