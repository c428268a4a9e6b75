// Bins of spectra, as they are stored between passes: in half precision, which halves what memory must carry.
#pragma once
#include "spectrum.cuh"

typedef Complex<f32> c32;

struct Bin {
    u32 bits;

    __device__ static Bin of(c32 z) {
        Bin bin;
        asm("{ .reg .b16 re, im; cvt.rn.f16.f32 re, %1; cvt.rn.f16.f32 im, %2; mov.b32 %0, {re, im}; }"
            : "=r"(bin.bits)
            : "f"(z.re), "f"(z.im));
        return bin;
    }

    __device__ c32 value() const {
        c32 z;
        asm("{ .reg .b16 re, im; mov.b32 {re, im}, %2; cvt.f32.f16 %0, re; cvt.f32.f16 %1, im; }"
            : "=f"(z.re), "=f"(z.im)
            : "r"(bits));
        return z;
    }
};

// The columns of a plane's spectrum go in pairs. The last pair has the one at half a cycle per pixel, and zeros.
__device__ inline u32 column_pairs(u32 width) { return width / 4 + 1; }

// By how much the phase turns from one bin to the next along x and y, in units of 2^-32 turns. Integer products wrap
// around just as phases do.
struct Turns {
    u32 x, y;

    __device__ c32 phasor(u32 at_x, int at_y) const {
        const f32 angle = f32(int(at_x * x + at_y * y)) * (6.2831853f * 0x1p-32f);
        return {__cosf(angle), __sinf(angle)};
    }
};
