// Finds the peaks of a surface by transforming back, once more, the few rows that can hold one.
#pragma once
#include "row_maxima.cuh"
#include "ranking.cuh"

// The rows of a surface that a block holds at once, in shared memory. All but the outer two make up a band,
// in which peaks can be told. Bands start at row 1, so the last one ends with row 0.
struct Band {
    Size size;
    // Its rows, the points of each that a thread has, and which band it is.
    u32 rows, per_row, number;

    __device__ u32 first() const { return number * rows + 1; }
    __device__ u32 end() const { return min(first() + rows, size.y + 1); }
    __device__ u32 wrapped(u32 y) const { return y < size.y ? y : y - size.y; }
    __device__ f32* row(u32 y) const { return reinterpret_cast<f32*>(tile) + (y + 1 - first()) * size.x; }

    __device__ f32 maximum(const RowMaxima* maxima) const {
        f32 highest = -infinity();
#pragma unroll 7
        for (u32 y = first(); y < end(); y++) {
            const RowMaxima line = maxima[wrapped(y) / 2];
            // A blank line has no peaks.
            if (line.squares > 0) highest = max(highest, y % 2 ? line.of_row[1] : line.of_row[0]);
        }
        return highest;
    }

    __device__ Point<f32> point(u32 x, u32 y) const { return {row(y)[x], size.index(x, wrapped(y), 0)}; }

    __device__ bool wins_ties(u32 x, u32 y) const {
        bool highest = true;
#pragma unroll 1
        for (u32 way = 0; way < 9; way++) {
            highest &= !point(step(x, size.x, way % 3), y + way / 3 - 1).beats(point(x, y));
        }
        return highest;
    }

    __device__ Peak<f32> peak(u32 x, u32 y) const {
        const f32 height = row(y)[x], left = row(y)[step(x, size.x, 0)], right = row(y)[step(x, size.x, 2)];
        return {height, {{left, right}, {row(y - 1)[x], row(y + 1)[x]}, {height, height}}, {point(x, y).index}};
    }

    // A thread has at most 32 points, each of which has a mark.
    __device__ u32 x_of(u32 mark) const { return threadIdx.x + mark % per_row * (size.x / per_row); }
    __device__ u32 y_of(u32 mark) const { return first() + mark / per_row; }

    // The marks of the thread's peaks that are at least so high.
    __device__ u32 marks_from(f32 least, Size reach) const {
        u32 marks = 0;
#pragma unroll 1
        for (u32 column = 0; column < per_row; column++) {
            const u32 x = x_of(column), left = step(x, size.x, 0), right = step(x, size.x, 2);
            const auto beside = [&](u32 y) { return max(row(y)[left], row(y)[right]); };
            f32 above = max(beside(first() - 1), row(first() - 1)[x]), sides = beside(first()), here = row(first())[x];
#pragma unroll 2
            for (u32 y = first(); y < end(); y++) {
                const f32 next_sides = beside(y + 1), next = row(y + 1)[x];
                const f32 around = max(max(above, sides), max(next_sides, next));
                if (here >= max(around, least) && within_reach({x, wrapped(y), 0}, size, reach) &&
                    (here > around || wins_ties(x, y))) {
                    marks |= 1u << (y - first()) * per_row + column;
                }
                above = max(sides, here), sides = next_sides, here = next;
            }
        }
        return marks;
    }

    // Enters the band's peaks among the `wanted` `best`, in shared memory. The whole block calls it.
    __device__ void search(Peak<f32>* best, Size reach, u32 wanted) const {
        u32 marks = marks_from(best[wanted - 1].height, reach);
        for (u32 round = 0; round < wanted; round++) {
            Point<f32> mine;
            u32 my_mark = 0;
            for (u32 rest = marks; rest != 0; rest &= rest - 1) {
                const u32 mark = __ffs(rest) - 1;
                const Point<f32> here = point(x_of(mark), y_of(mark));
                if (here.beats(mine)) mine = here, my_mark = mark;
            }
            const Point<f32> last = best[wanted - 1].point(), top = best_of_block(mine);
            if (!top.beats(last)) break;
            if (mine.index == top.index) {
                u32 rank = wanted - 1;
#pragma unroll 1
                for (; rank > 0 && top.beats(best[rank - 1].point()); rank--) best[rank] = best[rank - 1];
                best[rank] = peak(x_of(my_mark), y_of(my_mark)), marks ^= 1u << my_mark;
            }
            __syncthreads();
        }
    }
};

// The bands of a surface are dealt out to `parts` blocks. Each writes the `wanted` peaks of its own, and then a record
// whose height, in the first, is the surface's RMS. It looks at its bands from the highest down, until none is left
// that could hold a better peak.
template <u32 P>
__device__ void peaks(Peak<f32>* out, const RowMaxima* __restrict__ maxima, const BinPair* spectra, Size reach,
                      Columns columns, u32 wanted, u32 parts) {
    const u32 lines = columns.lines();
    const LineThread<P> thread;
    const BlockChunk chunk(parts);
    maxima += (u64)chunk.item * lines, out += (u64)blockIdx.x * (wanted + 1);
    // As `peak_pairs` in `src/fused/shape.rs` has it.
    const u32 pairs = 8 * thread.threads <= MAX_THREADS ? 4 : 4 * thread.threads <= MAX_THREADS ? 2 : 1;
    Band band = {{thread.len(), 2 * lines, 1}, 4 * pairs - 2, P / (2 * pairs)};

    __shared__ Peak<f32> best[32];
    if (threadIdx.x < wanted) best[threadIdx.x] = {-infinity(), {}, {NOWHERE}};
    Point<f32> last = {infinity(), 0};
    for (bool begun = false;; begun = true) {
        Point<f32> mine;
        Band other = {band.size, band.rows, band.per_row, chunk.part + threadIdx.x * parts};
        for (; other.first() <= band.size.y; other.number += blockDim.x * parts) {
            const Point<f32> top = {other.maximum(maxima), other.number};
            if ((!begun || last.beats(top)) && top.height > mine.height) mine = top;
        }
        last = best_of_block(mine), band.number = last.index;
        if (band.number == NOWHERE || last.height < best[wanted - 1].height) break;

        c32 z[P];
        surface_rows<false>(z, thread, spectra, chunk.item, (band.first() / 2 + thread.line()) % lines, columns);
        __syncthreads();
        f32* upper = band.row(band.first() - 1 + 2 * thread.line()) + thread.place;
#pragma unroll
        for (u32 i = 0; i < P; i++) {
            upper[i * thread.threads] = z[i].re, upper[thread.len() + i * thread.threads] = z[i].im;
        }
        __syncthreads();
        band.search(best, reach, wanted);
    }

    if (warp() != 0) return;
    f32 squares = 0;
#pragma unroll 8
    for (u32 line = lane(); chunk.part == 0 && line < lines; line += 32) squares += maxima[line].squares;
    const Peak<f32> rms = {sqrtf(warp_sum(squares) / band.size.volume()), {}, {NOWHERE}};
    if (lane() <= wanted) out[lane()] = lane() < wanted ? best[lane()] : rms;
}
