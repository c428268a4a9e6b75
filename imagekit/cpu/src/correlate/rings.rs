//! Sums over rings of frequency.

use std::f64::consts::TAU;

use num_complex::Complex;

use super::spectra::{bins_of_rows, frequency, parts, row_len};
use super::{Real, rows, vectorised};
use imagekit_core::Size;
use imagekit_core::engine::{RINGS_PER_CYCLE, RingSums, half_spectrum, ring_count};

/// The first column of ring `ring` in a row whose squared distance from the x axis is `across`.
/// It is worked out in single precision, as the GPU does, so that both cut the rings alike.
fn first_column(ring: usize, across: f32, width: usize) -> usize {
    let radius = ring as f32 / RINGS_PER_CYCLE as f32;
    let column = (radius * radius - across).max(0.0).sqrt() * width as f32;
    (column.ceil() as usize).min(width / 2 + 1)
}

pub(super) fn sums<T: Real>(a: &[T], b: &[T], shape: Size, shift: [f64; 3]) -> Vec<RingSums> {
    let [width, height, depth] = half_spectrum(shape);
    let phasor = |cycles: f64| {
        let (sin, cos) = (TAU * cycles).sin_cos();
        Complex::new(T::nearest(cos), T::nearest(sin))
    };
    // A column stands for its conjugate too, unless it is its own.
    let copies = |x: usize| if x == 0 || 2 * x == shape[0] { 1.0 } else { 2.0 };
    let along_x = (0..width).map(|x| frequency(x, shape[0]));
    let phasors: Vec<_> = along_x.clone().map(|fx| phasor(fx * shift[0])).collect();
    let column = |(x, fx): (usize, f64)| [1.0, fx, fx * fx, 0.0].map(|power| T::nearest(copies(x) * power));
    let columns: Vec<_> = along_x.enumerate().map(column).collect();
    let (rings, len, bins_of) = (ring_count(shape), row_len(shape), bins_of_rows(shape));

    let chunks = rows::map_chunks(height * depth, width, |chunk| {
        let (mut sums, mut terms) = (vec![RingSums::default(); rings], vec![[T::zero(); 4]; width]);
        for number in chunk {
            let [y, z] = bins_of(number);
            let (fy, fz) = (frequency(y, height), frequency(z, depth));
            let turn = phasor(fy * shift[1] + fz * shift[2]);
            let across = fy as f32 * fy as f32 + fz as f32 * fz as f32;
            let [a, b] = [a, b].map(|spectrum| parts(&spectrum[number * len..][..len], width));
            find_terms(a, b, &phasors, turn, &mut terms);
            let mut start = usize::from(number == 0);
            for (ring, sums) in sums.iter_mut().enumerate() {
                let end = first_column(ring + 1, across, shape[0]);
                if end > start {
                    add_run(sums, run_sums(&terms[start..end], &columns[start..end]), fy, fz);
                    start = end;
                }
            }
        }
        sums
    });
    (0..rings)
        .map(|ring| chunks.iter().fold(RingSums::default(), |sum, chunk| merge(sum, &chunk[ring])))
        .collect()
}

/// Sums along a run of one row, where only the x frequency changes.
struct Run {
    bins: f64,
    power: [f64; 2],
    cross_squared: f64,
    /// `Re c`, `Im c` and `(Im c)²`, each times 1, fx and fx².
    real: [f64; 3],
    imaginary: [f64; 2],
    squared: [f64; 3],
}

/// For each bin of a row, `Re c` and `Im c` of the aligned cross-power, and the power of either image.
fn find_terms<T: Real>(
    a: [&[T]; 2],
    b: [&[T]; 2],
    phasors: &[Complex<T>],
    turn: Complex<T>,
    terms: &mut [[T; 4]],
) {
    vectorised(
        #[inline(always)]
        move || {
            let bins = a[0].iter().zip(a[1]).zip(b[0].iter().zip(b[1]));
            for ((terms, (a, b)), phasor) in terms.iter_mut().zip(bins).zip(phasors) {
                let (a, b) = (Complex::new(*a.0, *a.1), Complex::new(*b.0, *b.1));
                let Complex { re, im } = b * a.conj() * (phasor * turn);
                *terms = [re, im, a.norm_sqr(), b.norm_sqr()];
            }
        },
    );
}

/// `columns` has 1, fx and fx², each times the number of columns that it stands for.
fn run_sums<T: Real>(terms: &[[T; 4]], columns: &[[T; 4]]) -> Run {
    let [mut plain, mut real, mut imaginary, mut squared] = [[T::zero(); 4]; 4];
    let (mut bins, mut cross_squared) = (T::zero(), T::zero());
    for (terms @ &[re, im, of_a, of_b], column) in terms.iter().zip(columns) {
        bins += column[0];
        cross_squared += column[0] * of_a * of_b;
        for lane in 0..4 {
            plain[lane] += terms[lane] * column[0];
            real[lane] += re * column[lane];
            imaginary[lane] += im * column[lane];
            squared[lane] += im * im * column[0] * column[lane];
        }
    }
    let [[_, _, power @ ..], [real @ .., _], [imaginary @ .., _, _], [squared @ .., _]] =
        [plain, real, imaginary, squared].map(|sums| sums.map(Into::into));
    Run { bins: bins.into(), power, cross_squared: cross_squared.into(), real, imaginary, squared }
}

fn add_run(sums: &mut RingSums, run: Run, fy: f64, fz: f64) {
    let outer =
        |[plain, x, xx]: [f64; 3]| [xx, fy * fy * plain, fz * fz * plain, fy * x, fz * x, fy * fz * plain];
    let [plain, x] = run.imaginary;
    let run = RingSums {
        bins: run.bins,
        power: run.power,
        cross: run.real[0],
        slope: [x, fy * plain, fz * plain],
        curvature: outer(run.real),
        scatter: outer(run.squared),
        cross_squared: run.cross_squared,
    };
    *sums = merge(*sums, &run);
}

fn merge(a: RingSums, b: &RingSums) -> RingSums {
    const TERMS: usize = size_of::<RingSums>() / size_of::<f64>();
    let [a, b] = [a, *b].map(bytemuck::cast::<_, [f64; TERMS]>);
    bytemuck::cast::<[f64; TERMS], _>(std::array::from_fn(|term| a[term] + b[term]))
}
