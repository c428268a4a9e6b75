// The mean, spread and roughness of each image's finite pixels.
#include "float_pairs.cuh"

// A lane loads 16 bytes this many times, as in `src/levels.rs`.
constexpr u32 LOADS = 8;

// Sums of the pixels less a pivot near them, so that an offset costs no precision and equal pixels give 0.
struct Moments {
    f64 pivot, sum, squares, steps;
    u32 count;

    __device__ void move_to(f64 other) {
        const f64 by = pivot - other, moved = sum + count * by;
        squares += by * (sum + moved), sum = moved, pivot = other;
    }

    __device__ void merge(Moments other) {
        if (other.count == 0) return;
        if (count == 0) pivot = other.pivot;
        other.move_to(pivot);
        count += other.count, sum += other.sum, squares += other.squares, steps += other.steps;
    }

    // Leaves the total of the first `lanes` in lane 0. The others are empty, or repeat those.
    __device__ void merge_lanes(u32 lanes) {
        move_to(__shfl_sync(ALL_LANES, pivot, __ffs(__ballot_sync(ALL_LANES, count != 0)) - 1));
#pragma unroll 1
        for (u32 step = 1; step < lanes; step *= 2) {
            count += __shfl_xor_sync(ALL_LANES, count, step), sum += __shfl_xor_sync(ALL_LANES, sum, step);
            squares += __shfl_xor_sync(ALL_LANES, squares, step), steps += __shfl_xor_sync(ALL_LANES, steps, step);
        }
    }
};

// The pixels that a warp takes, and where it copies them, if anywhere.
template <typename P> struct Tile {
    static constexpr u32 N = 16 / sizeof(P), LEN = 32 * LOADS * N;
    const P* __restrict__ pixels;
    P* __restrict__ copy;
    u32 len;

    __device__ bool has_vectors() const { return is_aligned<uint4>(pixels) && is_aligned<uint4>(copy); }

    // Loads the first so many vectors, and words of `fill` for the rest.
    __device__ void load(Vector<u32, 4> (&loaded)[LOADS], u32 vectors, u32 fill) const {
        const auto* from = reinterpret_cast<const Vector<u32, 4>*>(pixels) + lane();
#pragma unroll
        for (u32 k = 0; k < LOADS; k++) {
            loaded[k] = {fill, fill, fill, fill};
            if (32 * k + lane() < vectors) loaded[k] = from[32 * k];
        }
        if (!copy) return;
#pragma unroll
        for (u32 k = 0; k < LOADS; k++) {
            if (32 * k + lane() < vectors) (reinterpret_cast<Vector<u32, 4>*>(copy) + lane())[32 * k] = loaded[k];
        }
    }

    // Copies the pixels from `first` on, which make no aligned vectors.
    __device__ void copy_rest(u32 first) const {
#pragma unroll 1
        for (u32 at = first + lane(); copy && at < len; at += 32) copy[at] = pixels[at];
    }

    // Copies those, and visits the lane's pairs of them. An odd one out is paired with `fill`.
    template <typename Visit> __device__ void for_each_pair(u32 first, P fill, Visit visit) const {
        copy_rest(first);
        const P* pair = pixels + first + 2 * lane();
#pragma unroll(sizeof(P) <= 2 ? 8 : 2)
        for (u32 left = ((len - first) / 2 + 31 - lane()) / 32; left > 0; left--, pair += 64) visit(pair[0], pair[1], true);
        if (len % 2 == 1 && lane() == 0) visit(pixels[len - 1], fill, false);
    }
};

// A warp's sums. Those of integers are exact.
template <typename P> struct Sums {
    u32 count, sum, steps;
    u64 squares;

    __device__ static Sums of(Tile<P> tile) {
        Sums own{};
        const auto add = [&](u32 a, u32 b, bool is_pair) {
            own.sum += a + b, own.squares += (u64)a * a + (u64)b * b;
            if (is_pair) own.steps = __usad(a, b, own.steps);
        };
        const u32 vectors = tile.has_vectors() ? tile.len / tile.N : 0;
        Vector<u32, 4> loaded[LOADS];
        tile.load(loaded, vectors, 0);
        u32 byte_squares = 0;
#pragma unroll
        for (u32 k = 0; k < 4 * LOADS; k++) {
            const u32 word = loaded[k / 4].at[k % 4];
            if (sizeof(P) == 2) {
                add(word & 0xffff, word >> 16, true);
            } else {
                own.sum = dot(word, 0x01010101, own.sum), byte_squares = dot(word, word, byte_squares);
                own.steps = byte_distance(word, __byte_perm(word, 0, 0x3311), own.steps);
            }
        }
        tile.for_each_pair(vectors * tile.N, 0, add);
        return {tile.len, warp_sum(own.sum), warp_sum(own.steps), warp_sum(own.squares + byte_squares)};
    }

    __device__ Moments moments() const {
        const u32 pivot = sum / max(count, 1u), rest = sum - pivot * count;
        return {f64(pivot), f64(rest), f64(squares - (u64)pivot * (sum + rest)), f64(steps), count};
    }

    // These add the products, and the absolute differences, of four bytes.
    __device__ static u32 dot(u32 a, u32 b, u32 sum) {
        asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
        return sum;
    }
    __device__ static u32 byte_distance(u32 a, u32 b, u32 sum) {
        asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
        return sum;
    }
};

// A lane's 32 pixels, less the pivot, are scaled to within ±4. That bounds their sums, which then keep about 40 bits.
template <> struct Sums<f32> {
    typedef GridSum<384, 15> Linear;
    typedef GridSum<512, 14> Square;
    u32 count;
    f32 pivot;
    Scale scale;
    Linear::Total sum, steps;
    Square::Total squares;

    __device__ static Sums of(Tile<f32> tile) {
        Vector<u32, 4> loaded[LOADS];
        const bool is_in_vectors = tile.has_vectors() && tile.len % 4 == 0;
        tile.load(loaded, is_in_vectors ? tile.len / 4 : 0, ~0u);
        if (!is_in_vectors) {
            const f32* from = tile.pixels + 4 * lane();
            const int left = tile.len - 4 * lane();
#pragma unroll
            for (int k = 0; k < 4 * LOADS; k++) {
                const int at = k / 4 * 128 + k % 4;
                if (at < left) loaded[k / 4].at[k % 4] = __float_as_uint(from[at]);
            }
            tile.copy_rest(0);
        }

        f32 pixels[4 * LOADS], least = infinity(), most = -infinity();
#pragma unroll
        for (u32 k = 0; k < 4 * LOADS; k++) {
            pixels[k] = finite_or_nan(__uint_as_float(loaded[k / 4].at[k % 4]));
            least = fminf(least, pixels[k]), most = fmaxf(most, pixels[k]);
        }
        least = warp_min(least), most = warp_max(most);
        // Differences are exact within a factor of two. Pixels that are further apart need no pivot.
        const f32 pivot = least <= most && most - least <= fminf(fabsf(least), fabsf(most)) ? least : 0;
        const Scale scale = Scale::of(fmaxf(fabsf(least - pivot), fabsf(most - pivot)));

        u32 count = 0;
        Linear sum, steps;
        Square squares;
#pragma unroll
        for (u32 k = 0; k < 4 * LOADS; k += 2) {
            const auto add = [&](f32 pixel) {
                const f32 value = pixel == pixel ? __fmul_rn(pixel - pivot, scale.factor()) : 0;
                count += pixel == pixel, squares.add(value, value);
                return sum.add(value);
            };
            const Split a = add(pixels[k]), b = add(pixels[k + 1]);
            const f32 sign = f32(pixels[k] > pixels[k + 1]) - f32(pixels[k] < pixels[k + 1]);
            steps.add({a.on_grid - b.on_grid, a.rest - b.rest}, sign);
        }
        return {warp_sum(count), pivot, scale, sum.of_warp(), steps.of_warp(), squares.of_warp()};
    }

    __device__ Moments moments() const {
        const f64 unit = scale.inverse();
        return {pivot, sum.value() * unit, squares.value() * unit * unit, steps.value() * unit, count};
    }
};

template <> struct Sums<f64> : Moments {
    __device__ static Sums of(Tile<f64> tile) {
        Sums own{};
        const auto add = [&](f64 a, f64 b, bool) {
            if (own.count == 0) own.pivot = is_finite(a) ? a : is_finite(b) ? b : 0;
            const f64 x = is_finite(a) ? a - own.pivot : 0, y = is_finite(b) ? b - own.pivot : 0;
            own.count += is_finite(a) + is_finite(b), own.sum += x + y, own.squares += x * x + y * y;
            own.steps += is_finite(a - b) ? fabs(a - b) : 0;
        };
        const u32 vectors = tile.has_vectors() ? tile.len / 2 : 0;
        Vector<u32, 4> loaded[LOADS];
        tile.load(loaded, vectors, ~0u);
#pragma unroll
        for (const Vector<u32, 4>& words : loaded) {
            add(__hiloint2double(words.at[1], words.at[0]), __hiloint2double(words.at[3], words.at[2]), true);
        }
        tile.for_each_pair(2 * vectors, infinity(), add);
        own.merge_lanes(32);
        return own;
    }

    __device__ Moments moments() const { return *this; }
};

// A block takes `per_part` pixels: an even number, and at most a tile for each warp. It writes them to `copy` too, if
// there is one.
template <typename P>
__device__ void moments(Moments* out, P* copy, const P* pixels, u32 len, u32 per_part, u32 parts) {
    __shared__ Sums<P> of_warps[WARPS];
    const BlockChunk chunk(parts);
    const u32 start = warp() * Tile<P>::LEN;
    const u64 first = (u64)chunk.item * len + chunk.part * per_part + start;
    len = min(len - chunk.part * per_part, per_part);
    Sums<P> sums{};
    if (start < len) sums = Sums<P>::of({pixels + first, copy ? copy + first : nullptr, min(len - start, Tile<P>::LEN)});
    if (lane() == 0) of_warps[warp()] = sums;
    __syncthreads();
    if (warp() == 0) {
        Moments total = of_warps[lane() % WARPS].moments();
        total.merge_lanes(WARPS);
        if (lane() == 0) out[blockIdx.x] = total;
    }
}

#define MOMENTS(P)                                                                                 \
    KERNEL moments_##P(Moments* out, P* copy, const P* pixels, u32 len, u32 per_part, u32 parts) { \
        moments(out, copy, pixels, len, per_part, parts);                                          \
    }
FOR_PIXELS(MOMENTS)

// A block finishes one image.
KERNEL levels(Level* out, const Moments* __restrict__ moments, u32 parts) {
    __shared__ Moments of_warps[WARPS];
    Moments total{};
    if (32 * warp() < parts) {
#pragma unroll 2
        for (u32 part = threadIdx.x; part < parts; part += THREADS) total.merge(moments[(u64)blockIdx.x * parts + part]);
        total.merge_lanes(min(parts, 32u));
    }
    if (parts > 32) {
        if (lane() == 0) of_warps[warp()] = total;
        __syncthreads();
        if (warp() != 0) return;
        total = lane() < WARPS ? of_warps[lane()] : Moments{};
        total.merge_lanes(WARPS);
    }
    if (threadIdx.x != 0) return;
    // The squares of the smallest doubles are 0.
    if (total.squares == 0 && total.sum == 0 && total.steps == 0) {
        out[blockIdx.x] = {0, 0, 0};
        return;
    }
    const f64 each = 1.0 / total.count, offset = total.sum * each;
    const f64 variance = max(total.squares * each - offset * offset, 0.0);
    out[blockIdx.x] = {total.pivot + offset, min(rsqrt(variance), 3.4028234663852886e38), 2 * total.steps * each};
}
