// The mean of a neighbourhood.
// xtask: option -default-device
#include "filter_pair.cuh"
#include "filter_runs.cuh"

// `sum / count` rounded half up. The estimate is off by far less than a half, so rounding it to the nearest
// integer gives the quotient or one more. The remainder is small, and needs only the low words.
template <typename Sum> __device__ u32 rounded_quotient(Sum sum, u32 count) {
    constexpr f32 TWO_TO_23 = 8388608;
    const Sum raised = sum + count / 2;
    // Converting 64 bits at once is as slow as `f64`.
    const f32 estimate = sizeof(Sum) == 4 ? f32(u32(raised)) : fmaf(8, f32(u32(raised >> 3)), f32(u32(raised) & 7));
    const u32 nearest = __float_as_uint(fmaf(estimate, reciprocal(count), TWO_TO_23)) - __float_as_uint(TWO_TO_23);
    return nearest + (int(u32(raised) - nearest * count) >> 31);
}

// A column has at most 65² voxels, so its sum fits in a word.
template <typename P, typename Sum> struct Mean : CellPerVoxel, Once<Chunk<P>> {
    static constexpr int CELLS = 8;
    using Column = u32;
    using Cell = Sum;

    __device__ static Column empty() { return 0; }
    __device__ static Chunk<P> blank() { return Chunk<P>::of(0); }
    __device__ static Cell join(Cell a, Cell b) { return a + b; }
    __device__ static Column add(Column column, const Chunk<P>& row, int i) { return row.added_to(column, i); }

    __device__ void finish(const Cell (&totals)[CELLS], const Counts<CELLS>& counts) {
        this->results = Chunk<P>::from([&](int i) { return rounded_quotient(totals[i], counts.of(i)); });
    }
};

// 2^-20 brings the largest floats' sums into range.
struct FloatMean : CellPerVoxel, Rescaling<20> {
    static constexpr int CELLS = 4;
    using Column = Pair;
    using Cell = Pair;

    __device__ static Column empty() { return {}; }
    __device__ static Chunk<f32> blank() { return Chunk<f32>::of(0); }
    __device__ static Cell join(Cell a, Cell b) { return a + b; }
    __device__ Column add(Column column, const Chunk<f32>& row, int i) const { return column + scaled(row[i]); }

    __device__ void finish(const Cell (&totals)[CELLS], const Counts<CELLS>& counts) {
#pragma unroll
        for (int i = 0; i < CELLS; i++) {
            // Beside an infinity the low part is NaN.
            const f32 mean = is_finite(totals[i].high) ? quotient(totals[i], {f32(counts.of(i)), 0}) : totals[i].high;
            offer(i, unscaled(mean), is_finite(mean) ? PLAIN : SMALLER);
        }
    }
};

FOLD_RUNS(mean_u8, u8, u8, 1, Mean<u8, u32>)
// For at most 65,535 voxels.
FOLD_RUNS(mean_u16, u16, u16, 1, Mean<u16, u32>)
FOLD_RUNS(large_mean_u16, u16, u16, 1, Mean<u16, u64>)
FOLD_RUNS(mean_f32, f32, f32, 1, FloatMean)
