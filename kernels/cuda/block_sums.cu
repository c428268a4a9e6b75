// The sums of Lucas and Kanade's method over blocks of two images, one of which is placed by an affine transform. Both are
// read as cubic B-splines. A warp sums one part of one block, so it needs no barrier.
#include "reduce.cuh"

constexpr u32 TERMS = 30;
// Stacks of fewer slices repeat their first and last.
constexpr u32 THIN = 8;
// Blocks that land further from the origin count from here.
constexpr int FAR = 1000000000;

// As `Row` in `src/block_sums.rs`.
struct Placement {
    f64 rows[3][4];
    u64 first_part;
    u32 images[2], origin[3], size[3], blocks[3], parts;
    f32 gain, rounded[3][3];
};

// Four pixels' weights along one axis, and their derivatives.
struct Spline {
    f32 weights[4], slopes[4];

    __device__ Spline() {}

    __device__ explicit Spline(f32 t) {
        const f32 u = 1 - t;
        weights[0] = u * u * u * (1.0f / 6), weights[1] = t * t * (0.5f * t - 1) + 2.0f / 3;
        weights[3] = t * t * t * (1.0f / 6), weights[2] = u * u * (0.5f * u - 1) + 2.0f / 3;
        slopes[0] = -0.5f * u * u, slopes[1] = t * (1.5f * t - 2);
        slopes[3] = 0.5f * t * t, slopes[2] = u * (2 - 1.5f * u);
    }
};

struct Point {
    f32 value, gradient[3];
};

// The spline over so many pixels from `first`, which lie within the plane. Slices are clamped.
template <int AXES, int TAPS>
__device__ Point evaluate(const f32* __restrict__ image, Size size, const int (&first)[3], const Spline (&along)[3]) {
    Point point{};
#pragma unroll
    for (int k = 0; k < (AXES == 2 ? 1 : TAPS); k++) {
        const u32 z = AXES == 2 ? 0 : min(max(first[2] + k, 0), int(size.z - 1));
        const f32* corner = image + size.index(first[0], first[1], z);
        f32 value = 0, by_x = 0, by_y = 0;
#pragma unroll
        for (int j = 0; j < TAPS; j++) {
            f32 smooth = 0, slope = 0;
#pragma unroll
            for (int i = 0; i < TAPS; i++) {
                const f32 pixel = (corner + j * size.x)[i];
                smooth += along[0].weights[i] * pixel, slope += along[0].slopes[i] * pixel;
            }
            value += along[1].weights[j] * smooth, by_x += along[1].weights[j] * slope, by_y += along[1].slopes[j] * smooth;
        }
        const f32 weight = AXES == 2 ? 1 : along[2].weights[k];
        point.value += weight * value, point.gradient[0] += weight * by_x, point.gradient[1] += weight * by_y;
        if (AXES == 3) point.gradient[2] += along[2].slopes[k] * value;
    }
    return point;
}

template <int AXES>
__device__ void sum_blocks(f32* out, const f32* __restrict__ a, const f32* __restrict__ b,
                           const Placement* __restrict__ placements, Size size_a, Size size_b, u32 parts, u32 first_block) {
    const BlockChunk share(parts, first_block);
    const Placement& placement = placements[share.item];
    const Size blocks{placement.blocks[0], placement.blocks[1], placement.blocks[2]};
    const u32 number = share.part * WARPS + warp(), part = number % placement.parts;
    if (number / placement.parts >= blocks.volume()) return;
    a += (u64)placement.images[0] * size_a.volume(), b += (u64)placement.images[1] * size_b.volume();

    const Size block = blocks.position(number / placement.parts);
    const u32 place[3] = {block.x, block.y, block.z};
    const u32 sides_a[3] = {size_a.x, size_a.y, size_a.z}, sides_b[3] = {size_b.x, size_b.y, size_b.z};
    u32 start[3], len[3];
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        const auto edge = [&](u64 place) { return u32(place * placement.size[axis] / placement.blocks[axis]); };
        start[axis] = placement.origin[axis] + edge(place[axis]), len[axis] = edge(place[axis] + 1) - edge(place[axis]);
    }
    // Positions count from a pixel near the block, so that single precision holds them. Lanes 0 to 2 each find it for
    // an axis.
    const f64* row = placement.rows[min(lane(), 2u)];
    const f64 corner = row[0] * start[0] + row[1] * start[1] + row[2] * start[2] + row[3];
    const int whole = min(max(__double2int_rd(corner), -FAR), FAR);
    const f32 rest = corner - whole;
    int origin[3];
    f32 matrix[3][4], least[3], end[3];
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) {
        const bool is_thin = axis == 2 && size_b.z < THIN;
        origin[axis] = __shfl_sync(ALL_LANES, whole, axis), matrix[axis][3] = __shfl_sync(ALL_LANES, rest, axis);
#pragma unroll
        for (int column = 0; column < 3; column++) matrix[axis][column] = placement.rounded[axis][column];
        least[axis] = (is_thin ? -0.5f : 1.0f) - origin[axis];
        end[axis] = f32((long long)sides_b[axis] - origin[axis]) - (is_thin ? 0.5f : 2.0f);
    }

    const Size extent{len[0], len[1], len[2]};
    const u32 each = (extent.volume() + placement.parts - 1) / placement.parts;
    const u32 stop = min(extent.volume(), (part + 1) * each);
    const f32 gain = placement.gain;
    f32 terms[TERMS] = {};
#pragma unroll 1
    for (u32 index = part * each + lane(); index < stop; index += 32) {
        const Size position = extent.position(index);
        const u32 local[3] = {position.x, position.y, position.z};
        int first_a[3], first_b[3];
        Spline along_a[3], along_b[3];
        bool is_inside = true;
#pragma unroll
        for (int axis = 0; axis < AXES; axis++) {
            const u32 pixel = start[axis] + local[axis];
            const f32* row = matrix[axis];
            const f32 at = row[0] * local[0] + (row[1] * local[1] + row[2] * local[2] + row[3]), whole = floorf(at);
            first_a[axis] = int(pixel) - 1, along_a[axis] = Spline(0);
            first_b[axis] = int(u32(int(whole)) + u32(origin[axis] - 1)), along_b[axis] = Spline(at - whole);
            is_inside &= at >= least[axis] && at < end[axis];
            is_inside &= (pixel >= 1 && pixel + 1 < sides_a[axis]) || (axis == 2 && size_a.z < THIN);
            // Far from the origin the bounds above are rounded.
            if (axis < 2) is_inside &= first_b[axis] >= 0 && u32(first_b[axis]) + 4 <= sides_b[axis];
        }
        if (!is_inside) continue;
        const Point of_a = evaluate<AXES, 3>(a, size_a, first_a, along_a), of_b = evaluate<AXES, 4>(b, size_b, first_b, along_b);
        const f32 s = 0.5f * (gain * of_b.value + of_a.value), r = gain * of_b.value - of_a.value;
        if (s != s) continue;
        f32 m[3] = {}, d[3] = {};
#pragma unroll
        for (int axis = 0; axis < AXES; axis++) {
            f32 placed = 0;
#pragma unroll
            for (int row = 0; row < AXES; row++) placed += of_b.gradient[row] * matrix[row][axis];
            m[axis] = 0.5f * (gain * placed + of_a.gradient[axis]), d[axis] = 0.5f * (gain * placed - of_a.gradient[axis]);
        }
        const f32 energy = m[0] * m[0] + m[1] * m[1] + m[2] * m[2];
        terms[0] += 1, terms[1] += s, terms[2] += r, terms[3] += s * s, terms[4] += r * r, terms[5] += s * r;
#pragma unroll
        for (int axis = 0; axis < AXES; axis++) {
            terms[6 + axis] += m[axis], terms[9 + axis] += m[axis] * s, terms[12 + axis] += m[axis] * r;
            terms[15 + axis] += energy * local[axis];
            terms[18 + axis] += m[axis] * m[axis], terms[24 + axis] += d[axis] * d[axis];
#pragma unroll
            for (int other = axis + 1; other < AXES; other++) {
                terms[20 + axis + other] += m[axis] * m[other], terms[26 + axis + other] += d[axis] * d[other];
            }
        }
    }
    const f32 own = warp_sums(terms);
    if (lane() < TERMS) out[(placement.first_part + number) * TERMS + lane()] = own;
}

#define BLOCK_SUMS(NAME, AXES, BLOCKS)                                                                      \
    KERNEL_FOR(BLOCKS) block_sums_##NAME(f32* out, const f32* a, const f32* b, const Placement* placements, \
                                         Size size_a, Size size_b, u32 parts, u32 first_block) {            \
        sum_blocks<AXES>(out, a, b, placements, size_a, size_b, parts, first_block);                        \
    }
BLOCK_SUMS(planes, 2, 3)
BLOCK_SUMS(stacks, 3, 2)
