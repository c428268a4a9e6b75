// The fused transforms along sides of 64 to 640 pixels.
// xtask: include fused
#include "entries.cuh"
#include "pillars.cuh"

FUSED(8, 3, 3)

extern "C" __global__ __launch_bounds__(MAX_PILLAR_THREADS) void fused_pillars_8(
    Bin* out, const Bin* a, u32 a_planes, u32 a_step, const Bin* b, u32 b_planes, const f32* gains, f32 guard, u32 width,
    u32 height, u32 parts) {
    pillars<8>(out, a, a_planes, a_step, b, b_planes, gains, guard, width, height, parts);
}
