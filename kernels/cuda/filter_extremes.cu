// The minimum and the maximum of a neighbourhood.
// xtask: sm90, option -default-device
#include "filter_runs.cuh"

// Integers are folded two to a word.
template <typename P, bool IS_MAX> struct Extreme : Once<Chunk<P>> {
    static constexpr int CELLS = 4;
    using Column = u32;
    using Cell = u32;

    __device__ static Cell empty() { return IS_MAX ? 0 : ~0u; }
    __device__ static Chunk<P> blank() { return Chunk<P>::of(empty()); }
    __device__ static Cell join(Cell a, Cell b) { return IS_MAX ? __vmaxu2(a, b) : __vminu2(a, b); }
    __device__ static Cell moved_up(Cell below, Cell own) { return __byte_perm(below, own, 0x5432); }
    __device__ static Cell moved_down(Cell own, Cell above) { return __byte_perm(own, above, 0x5432); }

    __device__ static Column add(Column column, const Chunk<P>& row, int i) {
        if constexpr (sizeof(P) == 2) return join(column, row.words.at[i]);
        else return join(column, __byte_perm(row.words.at[i / 2], 0, i % 2 ? 0x4342 : 0x4140));
    }

    __device__ void finish(const Cell (&totals)[CELLS], const Counts<8>&) {
        if constexpr (sizeof(P) == 2) this->results = {{totals[0], totals[1], totals[2], totals[3]}};
        else this->results = {{__byte_perm(totals[0], totals[1], 0x6420), __byte_perm(totals[2], totals[3], 0x6420)}};
    }
};

// `fminf` and `fmaxf` pass over NaN.
template <bool IS_MAX> struct Extreme<f32, IS_MAX> : CellPerVoxel, Once<Chunk<f32>> {
    static constexpr int CELLS = 4;
    using Column = f32;
    using Cell = f32;

    __device__ static Cell empty() { return not_a_number(); }
    __device__ static Chunk<f32> blank() { return Chunk<f32>::of(__float_as_uint(empty())); }
    __device__ static Cell join(Cell a, Cell b) { return IS_MAX ? fmaxf(a, b) : fminf(a, b); }
    __device__ static Column add(Column column, const Chunk<f32>& row, int i) { return join(column, row[i]); }

    __device__ void finish(const Cell (&totals)[CELLS], const Counts<4>&) {
        results = Chunk<f32>::from([&](int i) { return totals[i]; });
    }
};

// A wide neighbourhood's halo would fill a warp's piece, so there a lane takes four chunks.
#define EXTREMES(P)                                          \
    FOLD_RUNS(minimum_##P, P, P, 1, Extreme<P, false>)       \
    FOLD_RUNS(maximum_##P, P, P, 1, Extreme<P, true>)        \
    FOLD_RUNS(wide_minimum_##P, P, P, 4, Extreme<P, false>)  \
    FOLD_RUNS(wide_maximum_##P, P, P, 4, Extreme<P, true>)
EXTREMES(u8)
EXTREMES(u16)
EXTREMES(f32)
