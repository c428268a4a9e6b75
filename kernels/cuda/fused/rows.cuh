// The first pass: windows images and transforms their rows.
#pragma once
#include "framing.cuh"
#include "layout.cuh"

// Two rows of a plane, and how they are read: as `(standardised - mean) * scale`, under a window.
struct RowPair {
    const void* pixels;
    // Which plane of all that lie there, and which line.
    u32 plane, line, width, height;
    Standardiser<f32> level;
    f32 mean, scale;
    Taper along_x, along_y;

    template <u32 P, typename Pixel>
    __device__ __forceinline__ void read_as(c32 (&z)[P], const LineThread<P>& thread) const {
        const u32 y = 2 * line;
        // A row past the last is read as the last, and gets no weight.
        const Pixel* upper = (const Pixel*)pixels + ((u64)plane * height + min(y, height - 1)) * width + thread.place;
        const Pixel* lower = y + 1 < height ? upper + width : upper;
        const int left = width - thread.place;
#pragma unroll
        for (u32 i = 0; i < P; i++) {
            const bool inside = Variant().fills_lines() || int(i * thread.threads) < left;
            const Pixel above = inside ? upper[i * thread.threads] : 0, below = inside ? lower[i * thread.threads] : 0;
            z[i] = {f32(above), f32(below)};
        }

        // Parting the two rows' spectra doubles them.
        const f32 weights[2] = {0.5f * scale * along_y.at(y), 0.5f * scale * along_y.at(y + 1)};
        const f32 first = along_x.from_middle(thread.place);
        const auto read = [&](f32 pixel, u32 row) {
            if (sizeof(Pixel) <= 2) return fmaf(pixel - level.mean, level.scale * weights[row], -mean * weights[row]);
            return (level(pixel) - mean) * weights[row];
        };
#pragma unroll
        for (u32 i = 0; i < P; i++) {
            z[i] = c32{read(z[i].re, 0), read(z[i].im, 1)} * along_x.weight(first + f32(i * thread.threads));
        }
    }

    // Writes their spectra to a plane of `out`, if it `exists`. The pixels are u8, u16, f32 or f64, by their size.
    template <u32 P>
    __device__ __forceinline__ void transform(BinPair* __restrict__ out, const LineThread<P>& thread, Line to,
                                              Columns columns) const {
        const u32 pixel_bytes = Variant().pixel_bytes();
        c32 z[P];
        if (pixel_bytes == 1) read_as<P, u8>(z, thread);
        else if (pixel_bytes == 2) read_as<P, u16>(z, thread);
        else if (pixel_bytes == 4) read_as<P, f32>(z, thread);
        else read_as<P, f64>(z, thread);
        thread.transform(z);

#pragma unroll
        for (u32 i = P / 2; i <= P; i++) thread.row(thread.place)[i] = z[i % P];
        __syncthreads();
        if (!to.exists) return;
        const Bins<P> bins(thread, to.plane, to.number, columns);
#pragma unroll
        for (int i = 0; i < P / 2; i++) {
            const c32 opposite = thread.opposite()[-i].conjugate();
            *stepped(out + bins.first, i, bins.step) = {Bin::of(z[i] + opposite), Bin::of((opposite - z[i]).times_i())};
        }
        if (thread.place >= 2) return;
        const c32 last = thread.place == 0 ? z[P / 2] * 2.0f : c32{};
        *stepped(out + bins.first, P / 2, bins.step) = {Bin::of({last.re, 0}), Bin::of({last.im, 0})};
    }
};

// `window` frames a whole image. Of each of the batch's `count` planes, `lines` are written.
template <u32 P>
__device__ void rows(BinPair* out, const void* pixels, const Level* levels, Window window, f32 scale, u32 count,
                     u32 lines, Columns columns) {
    const LineThread<P> thread;
    const Line line(thread, count, lines);
    const u32 image = window.z.len == 1 ? line.plane : line.plane / window.z.len;
    scale *= Taper(window.z).at(line.plane - image * window.z.len);
    const RowPair rows = {pixels, line.plane, line.number, window.x.len, window.y.len, Standardiser<f32>(levels, image),
                          0, scale, Taper(window.x), Taper(window.y)};
    rows.transform(out, thread, line, columns);
}

// Planes `2 n` and `2 n + 1` get what lies under the windows of framing `n`, less its weighted mean. Each has `parts`
// sums, at most 32. It is scaled so that no bin can exceed 2^15, now or when `columns_forward` has divided by the root
// of the height; its unit undoes both.
template <u32 P>
__device__ void framed_rows(BinPair* out, f32* units, const void* a, const Level* a_levels, Size a_size, const void* b,
                            const Level* b_levels, Size b_size, const Framing* __restrict__ framings,
                            const WindowSums* __restrict__ sums, u32 parts, u32 count, Columns columns) {
    const LineThread<P> thread;
    // A block has lines of one plane.
    const Line line(thread, count, columns.lines());
    const bool is_b = line.plane % 2;
    const Window& window = framings[line.plane / 2].windows[is_b];

    const WindowSums part = lane() < parts ? sums[line.plane * parts + lane()] : WindowSums{};
    const f32 weight = warp_sum(part.weight), sum = warp_sum(part.sum), mean = weight > 0 ? sum / weight : 0;
    const f32 energy = warp_sum(part.squares) + mean * mean * f32(window.x.len * window.y.len);
    const f32 scale = 0x1p15f * rsqrtf(max(energy, 1e-30f)) * rsqrtf(thread.len());
    if (line.number == 0 && thread.place == 0) units[line.plane] = sqrtf(2 * columns.lines()) / scale;

    const Size size = is_b ? b_size : a_size;
    const RowPair rows = {is_b ? b : a, window.image, line.number, size.x, size.y,
                          Standardiser<f32>(is_b ? b_levels : a_levels, window.image), mean, scale, Taper(window.x),
                          Taper(window.y)};
    rows.transform(out, thread, line, columns);
}
