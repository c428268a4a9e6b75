// Correlations and comparisons in a few passes over memory, which do their work while a line is being transformed.
#pragma once
#include "bands.cuh"
#include "columns.cuh"
#include "quadrants.cuh"
#include "rows.cuh"

#define LINES_KERNEL(BLOCKS) extern "C" __global__ __launch_bounds__(MAX_THREADS, BLOCKS) void

// So many of the largest blocks fit on a multiprocessor, which bounds the registers of the kernels that hold ONE line
// and TWO at once.
#define FUSED(P, ONE, TWO)                                                                                             \
    LINES_KERNEL(ONE) fused_rows_##P(BinPair* out, const void* pixels, const Level* levels,                            \
                                     Window window, f32 scale, u32 count, u32 lines, Columns columns) {                \
        rows<P>(out, pixels, levels, window, scale, count, lines, columns);                                            \
    }                                                                                                                  \
    LINES_KERNEL(ONE) fused_framed_rows_##P(BinPair* out, f32* units, const void* a, const Level* a_levels,            \
                                            Size a_size, const void* b, const Level* b_levels, Size b_size,            \
                                            const Framing* framings, const WindowSums* sums,                           \
                                            u32 parts, u32 count, Columns columns) {                                   \
        framed_rows<P>(out, units, a, a_levels, a_size, b, b_levels, b_size, framings, sums, parts,                    \
                       count, columns);                                                                                \
    }                                                                                                                  \
    LINES_KERNEL(TWO) fused_columns_##P(Bin* out, const Bin* a, u32 a_rows, u32 a_step, const Bin* b, u32 b_rows,      \
                                        const f32* gains, f32 guard, u32 width, u32 count) {                           \
        columns<P>(out, a, a_rows, a_step, b, b_rows, gains, guard, width, count);                                     \
    }                                                                                                                  \
    LINES_KERNEL(ONE) fused_columns_forward_##P(Bin* spectra, u32 rows, f32 scale, u32 width, u32 count) {             \
        columns_forward<P>(spectra, rows, scale, width, count);                                                        \
    }                                                                                                                  \
    LINES_KERNEL(ONE) fused_columns_back_##P(Bin* spectra, const PlaneFilter* filters, const f32* units, f32 scale,    \
                                             u32 width, u32 count) {                                                   \
        columns_back<P>(spectra, filters, units, scale, width, count);                                                 \
    }                                                                                                                  \
    LINES_KERNEL(ONE) fused_rows_back_##P(f32* out, const BinPair* spectra, f32 scale, u32 count, Columns columns) {   \
        rows_back<P>(out, spectra, scale, count, columns);                                                             \
    }                                                                                                                  \
    LINES_KERNEL(TWO) fused_strip_sums_##P(f64* out, const BinPair* spectra, const Strip* strips, f32 scale,           \
                                           Columns columns, u32 parts) {                                               \
        strip_sums<P>(out, spectra, strips, scale, columns, parts);                                                    \
    }                                                                                                                  \
    LINES_KERNEL(ONE) fused_row_maxima_##P(RowMaxima* out, const BinPair* spectra, Size reach, u32 count,              \
                                           Columns columns) {                                                          \
        row_maxima<P>(out, spectra, reach, count, columns);                                                            \
    }                                                                                                                  \
    LINES_KERNEL(2) fused_peaks_##P(Peak<f32>* out, const RowMaxima* maxima, const BinPair* spectra, Size reach,       \
                                    Columns columns, u32 wanted, u32 parts) {                                          \
        peaks<P>(out, maxima, spectra, reach, columns, wanted, parts);                                                 \
    }
