// Mixed-radix Cooley-Tukey FFTs of lines of N = `P * P * radix` points, which the threads of a block do together:
// X[k] = sum over n of x[n] exp(-2 pi i n k / N).
//
// `P * radix` threads share a line. Before and after a transform, the thread at `place` holds the points
// `place + i * threads` for each `i` below `P`. In between are three passes, of radix `P`, `radix` and `P`,
// through shared memory. There a line is `radix` squares of `P` rows, so every stride is a constant.
#pragma once
#include "butterflies.cuh"

// The largest middle radix is a design choice. A pair of the longest lines has 2 * 16 * 10 threads.
constexpr u32 MAX_RADIX = 10, MAX_THREADS = 320;

// `Variant` in `src/fused/shape.rs`, which is written into the PTX. So the driver compiles one case, and divides by constants.
struct Variant {
    u32 bits;

    __device__ Variant() { asm("mov.u32 %0, 10; // specialised" : "=r"(bits)); }

    // The middle radix.
    __device__ u32 radix() const { return bits % 16; }
    // Where pixels are read: the bytes of one, and whether each row is as long as a line.
    __device__ u32 pixel_bytes() const { return bits / 16 % 16; }
    __device__ bool fills_lines() const { return bits / 256; }
};

extern __shared__ c32 tile[];

__device__ inline c32 swapped(c32 z) { return {z.im, z.re}; }

// A thread's part in its block's lines. Lines go in groups of `sides`, at most 16, whose threads take turns.
template <u32 P> struct LineThread {
    // The spare cell of each row, and the gap between lines, keep half a warp in different banks.
    static constexpr u32 ROW = P + 1, SQUARE = P * ROW;

    u32 radix, sides, threads, line_cells;
    // Which of the block's groups, which of its lines, and where in that.
    u32 group, side, place;
    c32 outer_root, inner_root;

    __device__ explicit LineThread(u32 sides = 2)
        : radix(Variant().radix()), sides(sides), threads(P * radix), line_cells(radix * SQUARE | 16 / sides),
          group(threadIdx.x / (sides * threads)), side(threadIdx.x % sides),
          place(threadIdx.x / sides - group * threads) {
        // Their powers err by less than 10^-5, which is far below the rounding of a stored bin.
        const f32 step = __fdividef(-6.2831853f, P * threads), outer = step * place, inner = step * (place % P * P);
        outer_root = {__cosf(outer), __sinf(outer)}, inner_root = {__cosf(inner), __sinf(inner)};
    }

    __device__ u32 len() const { return P * threads; }
    __device__ u32 groups() const { return blockDim.x / (sides * threads); }
    __device__ u32 line() const { return sides * group + side; }

    // The frequency of each of the thread's points, in rings, from minus to plus half a cycle per pixel.
    __device__ __forceinline__ void frequencies(f32 (&out)[P]) const {
        f32 first = __fdividef(place * RINGS, len());
        asm volatile("" : "+f"(first)); // Keeps what follows from being worked out, and held, before the transforms.
#pragma unroll
        for (int i = 0; i < P; i++) out[i] = first + f32(i < P / 2 ? i : i - int(P)) * (RINGS / P);
    }

    // The row that the thread at `at` reads in the last pass.
    __device__ c32* row(u32 at) const { return tile + line() * line_cells + at * ROW; }

    // `opposite()[-i]` is the cell of the point whose number is minus that of this thread's point `i`.
    // Point 0 of the line gets a spare cell.
    __device__ c32* opposite() const { return place == 0 ? row(0) + P : row(threads - place) + P - 1; }

    // Every thread of the block must call it. Afterwards a thread may write its own row at once.
    __device__ __forceinline__ void transform(c32 (&z)[P]) const {
        c32 twiddle[P];
        butterfly(z), powers(twiddle, outer_root);
        c32* column = row(place - place % P) + place % P;
        __syncthreads();
#pragma unroll
        for (u32 i = 0; i < P; i++) column[i * ROW] = i == 0 ? z[0] : z[i] * twiddle[i];
        __syncthreads();
        if (radix > 1) middle_pass<2>(), __syncthreads();
#pragma unroll
        for (u32 i = 0; i < P; i++) z[i] = row(place)[i];
        butterfly(z);
    }

    // Unscaled. It is the forward transform with the real and imaginary parts swapped before and after.
    __device__ __forceinline__ void transform_back(c32 (&z)[P]) const {
#pragma unroll
        for (u32 i = 0; i < P; i++) z[i] = swapped(z[i]);
        transform(z);
#pragma unroll
        for (u32 i = 0; i < P; i++) z[i] = swapped(z[i]);
    }

    template <u32 R> __device__ __forceinline__ void middle_pass() const {
        if constexpr (R < MAX_RADIX) {
            if (radix != R) return middle_pass<R + 1>();
        }
        c32 twiddle[R], z[R];
        powers(twiddle, inner_root);
        c32* first = tile + line() * line_cells + place + place / P;
#pragma unroll
        for (u32 cell = 0; cell < P * P; cell += P * R, first += R * ROW) {
            if (cell + P * R > P * P && cell + place >= P * P) break;
#pragma unroll
            for (u32 j = 0; j < R; j++) z[j] = first[j * SQUARE];
            butterfly(z);
#pragma unroll
            for (u32 j = 0; j < R; j++) first[j * SQUARE] = j == 0 ? z[0] : z[j] * twiddle[j];
        }
    }
};
