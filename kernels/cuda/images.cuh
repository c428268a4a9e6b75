// Batches of tightly packed images, and how their pixels are read.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

// Calls DEFINE for each pixel type, or each pair of a pixel type and a precision.
#define FOR_PIXELS(DEFINE) DEFINE(u8) DEFINE(u16) DEFINE(f32) DEFINE(f64)
#define FOR_PIXELS_AND_REALS(DEFINE) \
    DEFINE(u8, f32) DEFINE(u16, f32) DEFINE(f32, f32) DEFINE(f64, f32) \
    DEFINE(u8, f64) DEFINE(u16, f64) DEFINE(f32, f64) DEFINE(f64, f64)

// Every kernel is launched on a row of blocks of this many threads, a common choice in CUDA.
constexpr u32 THREADS = 256;
constexpr u32 WARPS = THREADS / 32;
#define KERNEL extern "C" __global__ __launch_bounds__(THREADS) void
// One that leaves registers for so many blocks on a multiprocessor: at most 4, which is all that Turing holds.
#define KERNEL_FOR(BLOCKS) extern "C" __global__ __launch_bounds__(THREADS, BLOCKS) void

// An image has fewer than 2^31 pixels, so an index within one fits in 32 bits.
struct Size {
    u32 x, y, z;

    __device__ u32 volume() const { return x * y * z; }
    __device__ u32 index(u32 at_x, u32 at_y, u32 at_z) const { return (at_z * y + at_y) * x + at_x; }
    __device__ Size position(u32 index) const {
        const u32 row = index / x, plane = z == 1 ? 0 : row / y;
        return {index - row * x, row - plane * y, plane};
    }
};

// The blocks of a launch are divided evenly among the items of a batch. This block has chunk `part` of `item`.
struct BlockChunk {
    u32 item, part;

    // Work that is cut into several launches tells each its `first_block`.
    __device__ explicit BlockChunk(u32 parts, u32 first_block = 0)
        : item((first_block + blockIdx.x) / parts), part(first_block + blockIdx.x - item * parts) {}
};

struct Level {
    f64 mean, scale, roughness;
};

template <typename T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Vector {
    T at[N];
};

template <typename V> __device__ bool is_aligned(const void* address) { return (u64)address % alignof(V) == 0; }

__device__ inline f32 infinity() { return __int_as_float(0x7f800000); }
template <typename T> __device__ bool is_finite(T value) { return fabs(value) < T(infinity()); }
template <typename T> __device__ T finite_or_nan(T value) { return fma(value, T(0), value); }

// A pixel's value. Converting an integer takes four times as long as this.
template <typename T, typename P> __device__ T to_real(P pixel) {
    return sizeof(P) <= 2 && sizeof(T) == 4 ? T(__int_as_float(0x4b000000 | u32(pixel)) - 8388608.0f) : T(pixel);
}

// Reads pixels with mean 0 and variance 1, and 0 in place of those that are not finite.
template <typename T> struct Standardiser {
    T mean, scale;

    // With no `levels`, pixels keep their values.
    __device__ Standardiser(const Level* levels, u32 image)
        : mean(levels ? T(levels[image].mean) : T(0)), scale(levels ? T(levels[image].scale) : T(1)) {}

    template <typename P> __device__ T operator()(P pixel) const {
        const T value = (T(pixel) - mean) * scale;
        return sizeof(P) <= 2 || is_finite(value) ? value : T(0);
    }
};
