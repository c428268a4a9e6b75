// What the 3D filters share.
#pragma once
#include "images.cuh"

constexpr u32 ALL_LANES = 0xffffffff;

// The input's size, and the rows and planes of it whose results are written, tightly packed.
//
// Positions are unsigned, and every side is below 2^31. So one comparison tests both ends of an axis, and an
// index may wrap on the way if it ends inside.
struct Block {
    Size size;
    u32 first_row, rows, first_plane, planes;
    // How many tiles earlier launches have done.
    u32 first_tile;

    __device__ u32 out_index(u32 x, u32 row, u32 plane) const { return (plane * rows + row) * size.x + x; }

    // Which of `tiles` along x, y and z these threads have. x runs fastest, so that neighbours meet in the cache.
    __device__ Size tile_among(Size tiles) const { return tiles.position(first_tile + blockIdx.x); }
};

__device__ inline f32 not_a_number() { return __int_as_float(0x7fffffff); }

// Adjacent voxels, packed in words. What one load brings is the default.
template <typename P, int N = sizeof(P) == 4 ? 4 : 8> struct Chunk {
    static constexpr int VOXELS = N, PER_WORD = 4 / sizeof(P), WORDS = N / PER_WORD, BITS = 8 * sizeof(P);
    Vector<u32, WORDS> words;

    // Every word is `word`.
    __device__ static Chunk of(u32 word) {
        Chunk chunk;
#pragma unroll
        for (int i = 0; i < WORDS; i++) chunk.words.at[i] = word;
        return chunk;
    }

    // Voxel `i` is `voxel(i)`, which for integers is a word whose low bits count.
    template <typename Voxel> __device__ static Chunk from(Voxel voxel) {
        Chunk chunk;
        const auto pair = [&](int i, u32 bytes) { return __byte_perm(voxel(i), voxel(i + 1), bytes); };
#pragma unroll
        for (int i = 0; i < WORDS; i++) {
            if constexpr (sizeof(P) == 4) chunk.words.at[i] = __float_as_uint(voxel(i));
            else if constexpr (sizeof(P) == 2) chunk.words.at[i] = pair(2 * i, 0x5410);
            else chunk.words.at[i] = __byte_perm(pair(4 * i, 0x40), pair(4 * i + 2, 0x40), 0x5410);
        }
        return chunk;
    }

    __device__ P operator[](int i) const {
        if constexpr (sizeof(P) == 4) return __uint_as_float(words.at[i]);
        else return P(words.at[i / PER_WORD] >> i % PER_WORD * BITS);
    }

    // `sum` plus integer voxel `i`, in one instruction.
    __device__ u32 added_to(u32 sum, int i) const {
        const u32 word = words.at[i / PER_WORD], weights = 1u << i % PER_WORD * 8;
        if constexpr (sizeof(P) == 2) asm("dp2a.lo.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(word), "r"(weights));
        else asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(word), "r"(weights));
        return sum;
    }

    // Writes the first `count` voxels, or all, in wide stores where the address allows.
    __device__ void store(P* to, u32 count) const {
        if (count >= N && is_aligned<Chunk>(to)) {
            *(Chunk*)to = *this;
            return;
        }
#pragma unroll
        for (int i = 0; i < N; i++) {
            if (i < count) to[i] = (*this)[i];
        }
    }
};
