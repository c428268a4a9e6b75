// The pass along z, through the spectra of a stack's planes.
#pragma once
#include "whitening.cuh"

// A block has 16 of the shorter lines, or 8 of the longer, which lie side by side in memory.
constexpr u32 MAX_PILLAR_THREADS = 640;

// As `columns`, for stacks of which `a_planes` and `b_planes` are stored. The last pair of columns becomes zero.
template <u32 P>
__device__ void pillars(Bin* __restrict__ out, const Bin* __restrict__ a, u32 a_planes, u32 a_step,
                        const Bin* __restrict__ b, u32 b_planes, const f32* gains, f32 guard, u32 width, u32 height,
                        u32 parts) {
    const LineThread<P> thread(16 * P * Variant().radix() <= MAX_PILLAR_THREADS ? 16 : 8);
    const BlockChunk chunk(parts);
    const u32 plane = 2 * column_pairs(width) * height, bin = chunk.part * thread.sides + thread.side;
    const u32 pair = bin / (2 * height), row = bin / 2 - pair * height;
    const auto first = [&](u32 stack, u32 planes) { return ((u64)stack * planes + thread.place) * plane + bin; };
    a += first(chunk.item * a_step, a_planes), b += first(chunk.item, b_planes), out += first(chunk.item, thread.len());

    Bin in_a[P], in_b[P];
    const u32 step = thread.threads * plane;
#pragma unroll
    for (u32 i = 0; i < P; i++) {
        const u32 z = 4 * pair < width ? thread.place + i * thread.threads : ~0u;
        in_a[i] = z < a_planes ? *stepped(a, i, step) : Bin{}, in_b[i] = z < b_planes ? *stepped(b, i, step) : Bin{};
    }

    c32 z[P];
    const f32 x = __fdividef((2 * pair + bin % 2) * RINGS, width), y = __fdividef(cycles(row, height) * int(RINGS), height);
    correlate<false>(z, in_a, in_b, thread, x * x + y * y, gains, guard);
#pragma unroll
    for (u32 i = 0; i < P; i++) *stepped(out, i, step) = Bin::of(z[i]);
}
