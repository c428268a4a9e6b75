// Cuts an image into the slices of its bits.
// xtask: option -default-device
#include "median_bits.cuh"

// A warp writes one brick's words.
KERNEL median_slices(u32* __restrict__ slices, const void* in, u32 voxel_bytes, Size size, Bricks bricks,
                     const Level* level, f32 rough) {
    const u32 brick = blockIdx.x * WARPS + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (brick >= bricks.counts.volume() || is_smoother(level, rough)) return;
    const Size at = bricks.voxel(bricks.counts.position(brick), lane);
    const bool is_inside = at.x < size.x && at.y < size.y && at.z < size.z;
    u32 word = 0;
    with_voxel_type(voxel_bytes, [&](auto voxel) {
        if (is_inside) word = key_of(__ldg((const decltype(voxel)*)in + size.index(at.x, at.y, at.z)));
    });
    // Transposes the warp's square of bits, so that each lane has the word of one bit.
#pragma unroll
    for (u32 step = 16, low = 0xffff; step > 0; step /= 2, low ^= low << step) {
        const u32 other = __shfl_xor_sync(ALL_LANES, word, step);
        word = lane & step ? word & ~low | other >> step & low : word & low | other << step & ~low;
    }
    const u32 inside = __ballot_sync(ALL_LANES, is_inside);
    const u32 set = __ballot_sync(ALL_LANES, word != 0), clear = __ballot_sync(ALL_LANES, word != inside);
    if (lane < BITS) bricks.slice(slices, lane)[brick] = lane == INSIDE ? inside : lane == SET ? set : clear;
    if (lane < 8 * voxel_bytes) bricks.slice(slices, BITS + lane)[brick] = word;
}
