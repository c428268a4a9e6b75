// Tiles of keys in shared memory, for the median of small neighbourhoods.
//
// For compute_90 a word holds the keys of two integer voxels, `depth` planes apart, and one instruction orders
// both. Otherwise it holds one key, of any type. Either way a module has one kernel, so loading it is quick.
#pragma once
#include "median.cuh"

#if __CUDA_ARCH__ >= 900
#define TILED(NAME) paired_##NAME
constexpr int KEYS = 2;
__device__ inline u32 lesser(u32 a, u32 b) { return __vminu2(a, b); }
__device__ inline u32 greater(u32 a, u32 b) { return __vmaxu2(a, b); }
#else
#define TILED(NAME) NAME
constexpr int KEYS = 1;
__device__ inline u32 lesser(u32 a, u32 b) { return min(a, b); }
__device__ inline u32 greater(u32 a, u32 b) { return max(a, b); }
#endif
constexpr u32 KEY_BITS = 32 / KEYS, KEY_MASK = ~0u >> (32 - KEY_BITS);

// A block of threads filters `blockDim.x` by `blockDim.y` by `KEYS * depth` voxels.
struct Tiling {
    Size reach, tiles;
    u32 depth, voxel_bytes;
};

__device__ inline u32 key_in(u32 word, int key) { return word >> key * KEY_BITS & KEY_MASK; }

// A block's chunk of the image. Each thread has a column of it, and filters one layer of words after another.
struct Tile {
    Block block;
    Tiling tiling;
    // The words along each side, with the halo.
    Size sides;
    // Where the tile begins in the result, and in the input with its halo.
    Size first, corner;

    __device__ Tile(Block block, Tiling tiling) : block(block), tiling(tiling) {
        const Size reach = tiling.reach, at = block.tile_among(tiling.tiles);
        sides = {blockDim.x + 2 * reach.x, blockDim.y + 2 * reach.y, tiling.depth + 2 * reach.z};
        first = {at.x * blockDim.x, at.y * blockDim.y, at.z * KEYS * tiling.depth};
        corner = {first.x - reach.x, block.first_row + first.y - reach.y, block.first_plane + first.z - reach.z};
    }

    // Calls `keep` with the index of each word that is this thread's to load, its keys, a mask of those that are
    // beyond the image, which are 0, and whether the sum of its coordinates in the tile is odd. The loads of
    // AT_ONCE words are in flight together.
    template <int AT_ONCE, typename Keep> __device__ void load(const void* in, Keep keep) const {
        const Size size = block.size;
        const u32 area = sides.x * sides.y, plane = size.x * size.y;
        with_voxel_type<KEYS == 1>(tiling.voxel_bytes, [&](auto voxel) {
#pragma unroll 1
            for (u32 cell = threadIdx.y * blockDim.x + threadIdx.x; cell < area; cell += blockDim.x * blockDim.y) {
                const u32 row = cell / sides.x, x = corner.x + cell - row * sides.x, y = corner.y + row;
                const u32 planes = x < size.x && y < size.y ? size.z : 0, column = y * size.x + x;
#pragma unroll AT_ONCE
                for (u32 layer = 0; layer < sides.z; layer++) {
                    u32 keys = 0, outside = 0;
#pragma unroll
                    for (int key = 0; key < KEYS; key++) {
                        const u32 z = corner.z + layer + key * tiling.depth;
                        const auto* const from = (const decltype(voxel)*)in + (z * plane + column);
                        if (z < planes) keys += key_of(__ldg(from)) << key * KEY_BITS;
                        else outside |= KEY_MASK << key * KEY_BITS;
                    }
                    keep(layer * area + cell, keys, outside, (x - corner.x + row + layer) % 2);
                }
            }
        });
    }

    // How many layers this thread has results in.
    __device__ u32 layers() const {
        const bool has_column = first.x + threadIdx.x < block.size.x && first.y + threadIdx.y < block.rows;
        return has_column ? min(tiling.depth, block.planes - first.z) : 0;
    }

    // Where the bounding box of this thread's neighbours begins.
    __device__ u32 box(u32 layer) const { return sides.index(threadIdx.x, threadIdx.y, layer); }

    // Writes the medians of a layer. The arguments are those of `median_of`, for each key.
    __device__ void write(void* out, u32 layer, u32 lower, u32 upper, u32 is_even) const {
        with_voxel_type<KEYS == 1>(tiling.voxel_bytes, [&](auto voxel) {
            using P = decltype(voxel);
#pragma unroll
            for (int key = 0; key < KEYS; key++) {
                const u32 plane = first.z + layer + key * tiling.depth;
                const u32 index = block.out_index(first.x + threadIdx.x, first.y + threadIdx.y, plane);
                const P median = median_of<P>(key_in(lower, key), key_in(upper, key), key_in(is_even, key));
                if (plane < block.planes) ((P*)out)[index] = median;
            }
        });
    }
};

__device__ inline u32 word_at(const u32* from, u32 bytes) { return *(const u32*)((const char*)from + bytes); }
