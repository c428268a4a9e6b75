// Voxels as unsigned keys that sort as they do.
#pragma once
#include "filter.cuh"

__device__ inline u32 key_of(u8 voxel) { return voxel; }
__device__ inline u32 key_of(u16 voxel) { return voxel; }

// NaN of either sign sorts last.
__device__ inline u32 key_of(f32 voxel) {
    const int bits = __float_as_int(voxel);
    return voxel != voxel ? 0xffc00000 : bits ^ (bits >> 31 | 0x80000000);
}

// The median, from the keys of the middle two voxels. Of an odd number, `upper` is the middle one.
template <typename P> __device__ P median_of(u32 lower, u32 upper, bool is_even) {
    if constexpr (sizeof(P) < 4) {
        return is_even ? (lower + upper + 1) / 2 : upper;
    } else {
        const auto voxel = [](u32 key) { return __int_as_float(key ^ (~(int(key) >> 31) | 0x80000000)); };
        return is_even ? 0.5f * (voxel(lower) + voxel(upper)) : voxel(upper);
    }
}

// Calls `use` with a voxel of the type that is `bytes` long.
template <bool MAY_BE_FLOAT = true, typename Use> __device__ void with_voxel_type(u32 bytes, Use use) {
    if (bytes == 2) use(u16());
    else if (!MAY_BE_FLOAT || bytes == 1) use(u8());
    else use(f32());
}

// Where the voxels decide between two methods, both are launched with their level, and one returns at once.
__device__ inline bool is_smoother(const Level* level, f32 rough) { return level && level->roughness < rough; }
