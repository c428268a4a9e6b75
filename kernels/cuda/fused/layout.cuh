// How a plane lies in memory between the passes. Each pair of columns lies together.
//
// Two real rows make one complex line. Spectra of rows are in runs of eight rows, which are ordered as the threads of a
// column want them. A run is [row / 2][column][row % 2], so a pair of lines moves whole sectors too. Spectra of whole
// planes are [row][column].
#pragma once
#include "lines.cuh"

// One bin of two rows.
typedef Vector<Bin, 2> BinPair;

// `first + i * step` for a constant `i`. Left to itself the compiler spends four instructions on it, not one.
template <typename T> __device__ __forceinline__ T* stepped(T* first, u32 i, u32 step) {
    asm("mad.wide.u32 %0, %1, %2, %0;" : "+l"(first) : "r"(step), "r"(u32(i * sizeof(T))));
    __builtin_assume(__isGlobal(first));
    return first;
}

// The bins in a run.
constexpr u32 RUN = 16;

// The columns of a spectrum, as the passes along rows see them.
struct Columns {
    // A column has this many threads, each with this many points.
    u32 threads, points;

    __device__ u32 lines() const { return threads * points / 2; }
};

// Where the thread's first bin of a line is, and the step to its next, in `BinPair`s.
template <u32 P> struct Bins {
    u64 first;
    u32 step;

    __device__ Bins(const LineThread<P>& thread, u32 plane, u32 line, Columns columns)
        : step(thread.threads * columns.lines()) {
        const u32 point = 2 * line / columns.threads, place = 2 * line - point * columns.threads;
        const u32 in_pair = (place / 8 * columns.points + point) * (RUN / 2) + place % 8 + thread.place % 2;
        first = ((u64)plane * column_pairs(thread.len()) + thread.place / 2) * (2 * columns.lines()) + in_pair;
    }
};

// The line that a thread works on, when the blocks of a launch cover `count` planes of an even number of `lines`.
struct Line {
    u32 plane, number;
    bool exists;

    template <u32 P> __device__ Line(const LineThread<P>& thread, u32 count, u32 lines) {
        const u32 pair = blockIdx.x * thread.groups() + thread.group;
        plane = pair / (lines / 2), number = 2 * pair - plane * lines + thread.side, exists = plane < count;
        if (!exists) plane = 0;
    }
};

// The thread's points of a column, in either order.
template <u32 P> struct Column {
    const LineThread<P>& thread;
    u32 number, width;

    __device__ u64 pair(u32 plane) const { return ((u64)plane * column_pairs(width) + number / 2) * (2 * thread.len()); }
    __device__ u64 first_in_runs(u32 plane) const {
        return pair(plane) + (thread.place / 8 * P * RUN + thread.place % 8 / 2 * 4 + thread.side * 2 + thread.place % 2);
    }
    __device__ u64 first_in_order(u32 plane) const { return pair(plane) + (2 * thread.place + thread.side); }

    // Zeros stand for all but the first `rows`.
    __device__ __forceinline__ void load_runs(Bin (&bins)[P], const Bin* spectra, u32 plane, u32 rows) const {
        spectra += first_in_runs(plane);
#pragma unroll
        for (u32 i = 0; i < P; i++) bins[i] = thread.place + i * thread.threads < rows ? spectra[i * RUN] : Bin{};
    }

    __device__ __forceinline__ void store_runs(Bin* spectra, u32 plane, const c32 (&z)[P]) const {
        spectra += first_in_runs(plane);
#pragma unroll
        for (u32 i = 0; i < P; i++) spectra[i * RUN] = Bin::of(z[i]);
    }
};

template <u32 P> __device__ __forceinline__ void unpack(c32 (&z)[P], const Bin (&bins)[P]) {
#pragma unroll
    for (u32 i = 0; i < P; i++) z[i] = bins[i].value();
}
