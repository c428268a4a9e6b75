// Correlates crops with every layer of their stacks in an atlas.
#include "image4d.cuh"
#include "float_pairs.cuh"

// The pixels in a block's chunk, as in `src/atlas/scores.rs`.
constexpr u32 CHUNK = 64 * THREADS;

// Of the crop `a`: Σ a and Σ a². Where `b = (layer - pivot) / unit` is finite: the count, Σ a, Σ b, Σ b² and Σ a b.
struct Sums {
    f64 terms[7], pivot, unit;
};

// A block takes a chunk of one crop and layer. It finds about the layer's mean there first, so that an offset costs no
// precision.
template <typename P, typename S>
__device__ void layer_sums(Sums* out, const P* __restrict__ crops, const Level* levels, const Image4dTexture<S>& stacks,
                           u32 first_stack, u32 first_score, u32 parts, u32 first_block) {
    const BlockChunk chunk(parts, first_block);
    const u32 score = first_score + chunk.item, crop = score / stacks.layers, layer = score - crop * stacks.layers;
    const u32 len = stacks.width * stacks.height, first = chunk.part * CHUNK + threadIdx.x;
    const u32 end = min((chunk.part + 1) * CHUNK, len);
    const int3 corner = stacks.place(layer * stacks.images + (first_stack + crop) % stacks.images);
    const auto plane = [&](u32 index) {
        const u32 y = index / stacks.width, x = index - y * stacks.width;
        const S pixel = tex2DLayered<S>(stacks.texture, corner.x + x + 0.5f, corner.y + y + 0.5f, corner.z);
        return sizeof(S) <= 2 ? to_real<f32>(pixel) : finite_or_nan(f32(pixel));
    };

    // Both sums are in fractions of the chunk, which cannot overflow.
    f32 sum = 0, share = 0, least = infinity(), most = -infinity();
#pragma unroll 4
    for (u32 index = first; index < end; index += THREADS) {
        const f32 value = plane(index);
        if (value == value) sum += value * (1.0f / CHUNK), share += 1.0f / CHUNK;
        least = fminf(least, value), most = fmaxf(most, value);
    }
    __shared__ Vector<f32, 4> of_warps[WARPS];
    const Vector<f32, 4> own = {warp_sum(sum), warp_sum(share), warp_min(least), warp_max(most)};
    if (lane() == 0) of_warps[warp()] = own;
    __syncthreads();
    sum = share = 0;
#pragma unroll
    for (const Vector<f32, 4> other : of_warps) {
        sum += other.at[0], share += other.at[1], least = fminf(least, other.at[2]), most = fmaxf(most, other.at[3]);
    }
    const f32 pivot = share > 0 ? fminf(fmaxf(sum / share, least), most) : 0;
    const Scale scale = Scale::of(fmaxf(fabsf(least), fabsf(most)));
    const f32 scaled_pivot = pivot * scale.factor();

    const Standardiser<f32> standardise(levels, crop);
    crops += (u64)crop * len;
    f32 terms[7] = {};
#pragma unroll 4
    for (u32 index = first; index < end; index += THREADS) {
        const f32 a = standardise(crops[index]), centred = fmaf(plane(index), scale.factor(), -scaled_pivot);
        const f32 weight = centred == centred, b = centred == centred ? centred : 0;
        terms[0] += a, terms[1] += a * a, terms[2] += weight, terms[3] += weight * a;
        terms[4] += b, terms[5] += b * b, terms[6] += a * b;
    }
    out += first_block + blockIdx.x;
    block_sums(terms, out->terms);
    if (threadIdx.x == 0) out->pivot = pivot, out->unit = scale.inverse();
}

#define LAYER_SUMS(P, S)                                                                                      \
    KERNEL layer_sums_##P##_##S(Sums* out, const P* crops, const Level* levels, Image4dTexture<S> stacks,     \
                                u32 first_stack, u32 first_score, u32 parts, u32 first_block) {               \
        layer_sums(out, crops, levels, stacks, first_stack, first_score, parts, first_block);                 \
    }
#define FOR_STACKS(P) LAYER_SUMS(P, u8) LAYER_SUMS(P, u16) LAYER_SUMS(P, f32)
FOR_PIXELS(FOR_STACKS)

// A thread makes one score from the sums of its `parts`. Each image has `len` pixels.
KERNEL layer_scores(f32* scores, const Sums* __restrict__ sums, u32 count, u32 parts, u32 len) {
    const u32 score = blockIdx.x * THREADS + threadIdx.x;
    if (score >= count) return;
    f64 pivot = 0, a = 0, aa = 0, valid = 0, valid_a = 0, b = 0, bb = 0, ab = 0;
#pragma unroll 2
    for (u32 part = 0; part < parts; part++) {
        const Sums own = sums[score * parts + part];
        pivot = valid == 0 ? own.pivot : pivot;
        const f64 by = own.pivot - pivot, sum = own.unit * own.terms[4], moved = sum + own.terms[2] * by;
        a += own.terms[0], aa += own.terms[1], valid += own.terms[2], valid_a += own.terms[3];
        b += moved, bb += own.unit * own.unit * own.terms[5] + by * (sum + moved);
        ab += own.unit * own.terms[6] + by * own.terms[3];
    }
    const f64 of_a = aa - a * a / len, mean = b / valid, of_b = bb - b * mean;
    // The crop has had its mean taken off, so little more than rounding is left of a flat one.
    const bool is_flat = !(of_a > 1e-3 * aa && of_b > 0);
    const f64 correlation = (ab - valid_a * mean) * rsqrt(of_a * of_b);
    scores[score] = is_flat ? __int_as_float(0x7fc00000) : f32(min(max(correlation, -1.0), 1.0));
}
