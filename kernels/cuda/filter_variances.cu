// The sample variance of a neighbourhood: `(n Σv² - (Σv)²) / (n (n - 1))`.
// xtask: option -default-device
#include "filter_pair.cuh"
#include "filter_runs.cuh"

template <typename Sum, typename Squares> struct Moments {
    Sum sum;
    Squares squares;

    Moments() = default;
    __device__ Moments(Sum sum, Squares squares) : sum(sum), squares(squares) {}
    template <typename S, typename Q>
    __device__ explicit Moments(Moments<S, Q> from) : Moments(from.sum, from.squares) {}
};

// `top · 2^64 + bottom`, which is below 2^72. Converting 64 bits at once is as slow as `f64`.
__device__ Pair pair_of(u32 top, u64 bottom) {
    const f32 high = f32(top << 16 | u32(bottom >> 48)) * 0x1p48f, middle = f32(u32(bottom >> 24) & 0xffffff) * 0x1p24f;
    const Pair upper = fast_two_sum(high, middle), all = fast_two_sum(upper.high, f32(u32(bottom) & 0xffffff));
    return {all.high, all.low + upper.low};
}

// Integers' moments are exact. A column has at most 65² voxels, and a `Sum` of 32 bits takes 65,535.
template <typename P, typename Square, typename Sum> struct Variance : CellPerVoxel, Once<Chunk<f32, 8>> {
    static constexpr int CELLS = 8;
    static constexpr bool IS_LARGE = sizeof(Sum) == 8;
    using Column = Moments<u32, Square>;
    using Cell = Moments<Sum, decltype(Sum() + Square())>;

    __device__ static Column empty() { return {0, 0}; }
    __device__ static Chunk<P> blank() { return Chunk<P>::of(0); }
    __device__ static Cell join(Cell a, Cell b) { return {a.sum + b.sum, a.squares + b.squares}; }

    __device__ static Column add(Column column, const Chunk<P>& row, int i) {
        const u32 value = row[i];
        return {column.sum + value, column.squares + Square(value) * value};
    }

    __device__ void finish(const Cell (&totals)[CELLS], const Counts<CELLS>& counts) {
        results = Chunk<f32, CELLS>::from([&](int i) {
            const u32 n = counts.of(i);
            const u64 sum = totals[i].sum, squares = totals[i].squares, first = n * squares, second = sum * sum;
            const u32 top = IS_LARGE ? __umul64hi(n, squares) - __umul64hi(sum, sum) - (first < second) : 0;
            return quotient(pair_of(top, first - second), two_product(n, max(n - 1, 1)));
        });
    }
};

// The rounded squares and their rounding errors are summed apart. Where the voxels are nearly equal, which is where
// the variance is a small difference of large numbers, each sum then fits in its pair, and is exact.
struct FloatMoments {
    Pair sum, squares, errors;
};

// 2^-84 brings the largest floats' sums into range. 2^64 lifts the errors of tiny squares out of the subnormals.
struct FloatVariance : CellPerVoxel, Rescaling<84, 64> {
    static constexpr int CELLS = 4;
    using Column = FloatMoments;
    using Cell = FloatMoments;

    __device__ static Column empty() { return {}; }
    __device__ static Chunk<f32> blank() { return Chunk<f32>::of(0); }

    __device__ static Cell join(Cell a, Cell b) {
        const auto tidy = [](Pair sum) { return fast_two_sum(sum.high, sum.low); };
        return {tidy(a.sum + b.sum), tidy(a.squares + b.squares), tidy(a.errors + b.errors)};
    }

    __device__ Column add(Column column, const Chunk<f32>& row, int i) const {
        const f32 value = scaled(row[i]);
        const Pair square = two_product(value, value), errors = fast_two_sum(column.errors.high, square.low);
        return {column.sum + value, column.squares + square.high, {errors.high, errors.low + column.errors.low}};
    }

    // `n Σv² - (Σv)²` is `n Σ(v - m)² - r²`, with any m and `r = Σv - n m`. An m near the mean leaves little to cancel.
    __device__ static f32 variance(const Cell& total, f32 n) {
        const f32 m = __fmul_rn(total.sum.high, reciprocal(n)), r = fmaf(-n, m, total.sum.high) + total.sum.low;
        // Σ(v - m)² is Σv² - n m² - 2 m r.
        const Pair nm = two_product(n, m);
        const Pair large = two_product(-m, nm.high), small = two_product(-m, nm.low);
        const Pair cross = two_product(-2 * m, r);
        const Pair rest = two_sum(total.squares.high, large.high) + total.squares.low + large.low;
        const Pair all = rest + total.errors + small + cross, about_m = two_sum(all.high, all.low);
        const Pair scaled = two_product(n, about_m.high);
        const Pair spread = Pair{scaled.high, fmaf(n, about_m.low, scaled.low)} + two_product(-r, r);
        return quotient(spread, two_product(n, n - 1));
    }

    __device__ void finish(const Cell (&totals)[CELLS], const Counts<CELLS>& counts) {
#pragma unroll
        for (int i = 0; i < CELLS; i++) {
            const u32 n = counts.of(i);
            const f32 result = n == 1 ? 0 : variance(totals[i], n), squares = totals[i].squares.high;
            const bool is_tiny = squares > 0 && squares < 0x1p-80f;
            const Scale better = !is_finite(result) ? SMALLER : is_tiny ? LARGER : PLAIN;
            offer(i, result < 0 ? 0 : unscaled(unscaled(result)), better);
        }
    }
};

FOLD_RUNS(variance_u8, u8, f32, 1, Variance<u8, u32, u32>)
FOLD_RUNS(variance_u16, u16, f32, 1, Variance<u16, u64, u32>)
FOLD_RUNS(large_variance_u8, u8, f32, 1, Variance<u8, u32, u64>)
FOLD_RUNS(large_variance_u16, u16, f32, 1, Variance<u16, u64, u64>)
FOLD_RUNS(variance_f32, f32, f32, 1, FloatVariance)
