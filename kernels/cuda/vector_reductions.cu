// The sum, the product and the extremes of a vector. Each block leaves the answer for its chunk.
#include "float_pairs.cuh"

// Calls `visit(element, index, ends_word)` for the thread's elements, by rising index, reading 16 bytes at a time.
// `ends_word` holds for the last, and at least once in four bytes.
template <typename P, typename Visit> __device__ void visit_chunk(const P* __restrict__ x, u64 len, Visit visit) {
    constexpr u32 N = 16 / sizeof(P);
    const u64 thread = (u64)blockIdx.x * THREADS + threadIdx.x, threads = (u64)gridDim.x * THREADS;
    const u64 head = min(len, -(u64)x % 16 / sizeof(P)), groups = (len - head) / N, tail = head + groups * N;
    if (thread < head) visit(x[thread], thread, true);
#pragma unroll 2
    for (u64 group = thread; group < groups; group += threads) {
        const Vector<P, N> elements = reinterpret_cast<const Vector<P, N>*>(x + head)[group];
#pragma unroll
        for (u32 k = 0; k < N; k++) visit(elements.at[k], head + group * N + k, (k + 1) * sizeof(P) % 4 == 0);
    }
    if (tail + thread < len) visit(x[tail + thread], tail + thread, true);
}

template <typename Total, typename P> __device__ f64 plain_sum(const P* x, u64 len) {
    Total total = 0;
    visit_chunk(x, len, [&](P element, u64, bool) { total += element; });
    return total;
}

template <typename P> __device__ f64 thread_sum(const P* x, u64 len) { return plain_sum<u64>(x, len); }
__device__ inline f64 thread_sum(const f64* x, u64 len) { return plain_sum<f64>(x, len); }

// Three floats hold more digits than a double, but not its range.
__device__ inline f64 thread_sum(const f32* x, u64 len) {
    f32 high = 0, middle = 0, low = 0, shrunk = 0;
    visit_chunk(x, len, [&](f32 element, u64, bool) {
        low += two_sum(middle, two_sum(high, element)), shrunk += element * 0x1p-64f;
    });
    // This sum cannot overflow, so it is the infinity or NaN of the elements.
    if (!is_finite(shrunk)) return shrunk;
    return is_finite(high + middle + low) ? f64(low) + middle + high : plain_sum<f64>(x, len);
}

template <typename P> __device__ void sum(f64* partial, const P* x, u64 len) {
    block_sums({thread_sum(x, len)}, partial + blockIdx.x);
}

// A product of integers, cut to its first 64 bits: `digits · 2^exponent`.
struct Product {
    u64 digits = 1ull << 63;
    int exponent = -63;

    __device__ void multiply(u32 factor) {
        const u64 low = (u64)u32(digits) * factor, high = (digits >> 32) * factor + (low >> 32);
        const u32 zeros = __clz(high >> 32);
        digits = (u64)__funnelshift_lc(high, high >> 32, zeros) << 32 | __funnelshift_lc(low, high, zeros);
        exponent += 32 - zeros;
    }

    __device__ f64 value() const { return ldexp(f64(digits), exponent); }
};

template <typename P> __device__ f64 thread_product(const P* x, u64 len) {
    Product total;
    u32 word = 1;
    visit_chunk(x, len, [&](P element, u64, bool ends_word) {
        word *= element;
        if (ends_word) total.multiply(word), word = 1;
    });
    return total.value();
}

__device__ inline f64 thread_product(const f32* x, u64 len) {
    Product total;
    u32 signs = 0, largest = 0;
    visit_chunk(x, len, [&](f32 element, u64, bool) {
        const u32 bits = __float_as_uint(element), magnitude = bits & 0x7fffffff, power = max(magnitude >> 23, 1u) - 1;
        total.multiply(magnitude - (power << 23)), total.exponent += power - 149;
        signs ^= bits, largest = max(largest, magnitude);
    });
    const f32 extreme = __uint_as_float(largest), sign = copysignf(1, __uint_as_float(signs));
    // Infinity times 0 is NaN.
    return is_finite(extreme) ? sign * total.value() : sign * extreme * f32(total.digits != 0);
}

__device__ inline f64 thread_product(const f64* x, u64 len) {
    f64 total = 1;
    visit_chunk(x, len, [&](f64 element, u64, bool) { total *= element; });
    return total;
}

template <typename P> __device__ void product(f64* partial, const P* x, u64 len) {
    f64 total = thread_product(x, len);
    total = warp_reduce(total, [](f64 a, f64 b) { return a * b; });
    __shared__ f64 of_warp[WARPS];
    if (lane() == 0) of_warp[warp()] = total;
    __syncthreads();
    if (threadIdx.x != 0) return;
    for (u32 from = 1; from < WARPS; from++) total *= of_warp[from];
    partial[blockIdx.x] = total;
}

constexpr u64 NOWHERE = ~0ull;

// The first of the largest or smallest elements seen, NaNs aside.
template <typename T, bool LARGEST> struct Extreme {
    T value;
    u64 index;

    __device__ bool is_beaten_by(T other) const { return LARGEST ? other > value : other < value; }

    __device__ void join(Extreme other) {
        const bool wins = is_beaten_by(other.value) || (other.value == value && other.index < index);
        if (other.index != NOWHERE && (index == NOWHERE || wins)) *this = other;
    }
};

// What a block found: the index, and the element's bytes followed by zeros.
struct Found {
    u64 index, bits;
};

// T is a type that holds every P and can be shuffled.
template <typename T, bool LARGEST, typename P> __device__ void extreme(Found* partial, const P* x, u64 len) {
    using Best = Extreme<T, LARGEST>;
    Best best{0, NOWHERE};
    visit_chunk(x, len, [&](T element, u64 index, bool) {
        if (best.index == NOWHERE ? element == element : best.is_beaten_by(element)) best = {element, index};
    });
    for (int step = 16; step > 0; step /= 2) {
        best.join({__shfl_xor_sync(ALL_LANES, best.value, step), __shfl_xor_sync(ALL_LANES, best.index, step)});
    }
    __shared__ Best of_warp[WARPS];
    if (lane() == 0) of_warp[warp()] = best;
    __syncthreads();
    if (threadIdx.x != 0) return;
    for (u32 from = 1; from < WARPS; from++) best.join(of_warp[from]);
    Found found{best.index, 0};
    const P value = best.value;
    memcpy(&found.bits, &value, sizeof value);
    partial[blockIdx.x] = found;
}

#define DEFINE(P, WIDE) \
    KERNEL vector_sum_##P(f64* partial, const P* x, u64 len) { sum(partial, x, len); } \
    KERNEL vector_product_##P(f64* partial, const P* x, u64 len) { product(partial, x, len); } \
    KERNEL vector_min_##P(Found* partial, const P* x, u64 len) { extreme<WIDE, false>(partial, x, len); } \
    KERNEL vector_max_##P(Found* partial, const P* x, u64 len) { extreme<WIDE, true>(partial, x, len); }

DEFINE(u8, u32)
DEFINE(u16, u32)
DEFINE(f32, f32)
DEFINE(f64, f64)
