// What lies between the filters that make up another: subtracting, and turning voxels into floats.
#include "images.cuh"

typedef short i16;

// Replaces each voxel of `out` by a function of the input's and its own. `out` has runs of `len` voxels, tightly packed,
// and those of the input are `stride` apart. Each run has `parts` blocks, and each thread writes 16 bytes.
template <typename P, typename Out, typename New>
__device__ void update(Out* out, const P* input, u32 len, u32 stride, u32 parts, New new_voxel) {
    constexpr u32 N = 16 / sizeof(Out);
    const BlockChunk chunk(parts);
    const u32 first = (chunk.part * THREADS + threadIdx.x) * N;
    if (first >= len) return;
    out += chunk.item * len + first;
    input += chunk.item * stride + first;
    if (len - first >= N && is_aligned<Vector<Out, N>>(out) && is_aligned<Vector<P, N>>(input)) {
        const Vector<P, N> voxels = *(const Vector<P, N>*)input;
        Vector<Out, N> results = *(Vector<Out, N>*)out;
#pragma unroll
        for (u32 i = 0; i < N; i++) results.at[i] = new_voxel(voxels.at[i], results.at[i]);
        *(Vector<Out, N>*)out = results;
        return;
    }
#pragma unroll 1
    for (u32 i = 0; i < min(N, len - first); i++) out[i] = new_voxel(input[i], out[i]);
}

// Integers stop at the ends of their range.
__device__ inline u8 less(u8 a, u8 b) { return max(a - b, 0); }
__device__ inline u16 less(u16 a, u16 b) { return max(a - b, 0); }
__device__ inline i16 less(i16 a, i16 b) { return min(max(a - b, -32768), 32767); }
__device__ inline f32 less(f32 a, f32 b) { return a - b; }

#define DEFINE(P) \
    KERNEL subtract_from_##P(P* out, const P* input, u32 len, u32 stride, u32 parts) { \
        update(out, input, len, stride, parts, [](P voxel, P own) { return less(voxel, own); }); \
    } \
    KERNEL to_f32_##P(f32* out, const P* input, u32 len, u32 stride, u32 parts) { \
        update(out, input, len, stride, parts, [](P voxel, f32) { return f32(voxel); }); \
    }
DEFINE(u8) DEFINE(u16) DEFINE(i16) DEFINE(f32)
