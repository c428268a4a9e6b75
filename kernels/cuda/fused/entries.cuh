// Correlation in the plane with three passes over memory, none of which stores the surface.
#pragma once
#include "bands.cuh"
#include "columns.cuh"
#include "rows.cuh"

#define LINES_KERNEL(BLOCKS) extern "C" __global__ __launch_bounds__(MOST_THREADS, BLOCKS) void

// So many of the largest blocks of each pass fit on a multiprocessor, which bounds the registers.
#define FUSED(P, ROW_BLOCKS, CREST_BLOCKS, COLUMN_BLOCKS)                                                         \
    LINES_KERNEL(ROW_BLOCKS) fused_rows_##P(Twin* out, const void* pixels, u32 pixel_bytes, const Level* levels,  \
                                            Window window, u32 count, u32 lines, Columns columns, u32 slabs) {    \
        rows<P>(out, pixels, pixel_bytes, levels, window, count, lines, columns, slabs);                          \
    }                                                                                                             \
    LINES_KERNEL(COLUMN_BLOCKS) fused_columns_##P(c32* out, const c32* a, u32 a_rows, u32 a_step, const c32* b,   \
                                                  u32 b_rows, const f32* gains, f32 guard, u32 width, u32 count,  \
                                                  u32 slabs) {                                                    \
        columns<P>(out, a, a_rows, a_step, b, b_rows, gains, guard, width, count, slabs);                         \
    }                                                                                                             \
    LINES_KERNEL(CREST_BLOCKS) fused_crests_##P(Crest* out, const Twin* spectra, Size reach, u32 count,           \
                                                Columns columns, u32 slabs) {                                     \
        crests<P>(out, spectra, reach, count, columns, slabs);                                                    \
    }                                                                                                             \
    LINES_KERNEL(2) fused_peaks_##P(Peak<f32>* out, const Crest* crests, const Twin* spectra, Size reach,         \
                                    Columns columns, u32 slabs, u32 wanted, u32 parts) {                          \
        peaks<P>(out, crests, spectra, reach, columns, slabs, wanted, parts);                                     \
    }
