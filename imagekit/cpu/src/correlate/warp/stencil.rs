//! Filters of a few neighbours, a row at a time.

use imagekit_core::Size;
use imagekit_core::engine::Stencil;
use imagekit_core::executor::until_cancelled;
use rayon::prelude::*;

use crate::correlate::images::Images;
use crate::correlate::rows;
use crate::resample::update;

/// The weights for each radius.
const BINOMIAL: [&[f32]; 3] = [&[1.0], &[0.25, 0.5, 0.25], &[0.0625, 0.25, 0.375, 0.25, 0.0625]];

pub(super) fn apply(images: &Images<'_>, image: usize, stencil: Stencil, out: &mut [f32]) {
    let [width, height, _] = stencil.size(images.size);
    let per_chunk = rows::per_chunk(width);
    out.par_chunks_mut(per_chunk * width).enumerate().for_each(|(chunk, out)| {
        let mut lines = Lines::new(images, image);
        for (number, out) in (chunk * per_chunk..).zip(until_cancelled(out.chunks_exact_mut(width))) {
            let (y, z) = (number % height, number / height);
            match stencil {
                Stencil::Binomial { radius, step } => {
                    lines.mean(radius, step[0], [y * step[1], z * step[2]], out)
                }
                Stencil::Detail => {
                    lines.mean([2, 2, 0], 1, [y, z], out);
                    let detail = |mean: f32, own: f32| if (own - mean).is_nan() { 0.0 } else { own - mean };
                    update(out, lines.row(y, z).0, detail);
                }
                Stencil::Edges => lines.edges([y, z], out),
            }
        }
    });
}

/// One thread's rows.
struct Lines<'a> {
    images: &'a Images<'a>,
    image: usize,
    /// Standardised rows, each with its number and whether it has an invalid pixel. Neighbours take different places.
    kept: Vec<(usize, Vec<f32>, bool)>,
    /// Sums over y and z, of the valid pixels and of their weights, between two zeros at either end.
    columns: [Vec<f32>; 2],
    /// Their sums over x.
    totals: [Vec<f32>; 2],
}

impl<'a> Lines<'a> {
    const SPAN: usize = BINOMIAL[2].len();

    fn new(images: &'a Images<'a>, image: usize) -> Self {
        let line = |padding: usize| [(); 2].map(|()| vec![0.0; images.size[0] + padding]);
        let kept = vec![(usize::MAX, Vec::new(), false); Self::SPAN * Self::SPAN];
        Self { images, image, kept, columns: line(Self::SPAN - 1), totals: line(0) }
    }

    fn place(&mut self, y: usize, z: usize) -> usize {
        let ([width, height, _], place) = (self.images.size, z % Self::SPAN * Self::SPAN + y % Self::SPAN);
        let (number, row, has_gaps) = &mut self.kept[place];
        if std::mem::replace(number, z * height + y) != z * height + y {
            row.resize(width, 0.0);
            self.images.read_or(f32::NAN, self.image, [0, y, z], row);
            *has_gaps = row.iter().fold(false, |any, pixel| any | pixel.is_nan());
        }
        place
    }

    fn row(&mut self, y: usize, z: usize) -> (&[f32], bool) {
        let place = self.place(y, z);
        (&self.kept[place].1, self.kept[place].2)
    }

    fn mean(&mut self, radius: Size, step: usize, [y, z]: [usize; 2], out: &mut [f32]) {
        let size = self.images.size;
        let taps = move |axis: usize, at: usize| {
            let places = (0..).map(move |tap| (at + tap).wrapping_sub(radius[axis]));
            places.zip(BINOMIAL[radius[axis]]).filter(move |&(at, _)| at < size[axis])
        };
        self.columns.iter_mut().for_each(|column| column.fill(0.0));
        // The weight of the rows that have no gap.
        let mut of_whole = 0.0;
        for ((y, along_y), (z, along_z)) in taps(2, z).flat_map(|z| taps(1, y).map(move |y| (y, z))) {
            let (weight, place) = (along_y * along_z, self.place(y, z));
            let ((_, row, has_gaps), [sums, weights]) = (&self.kept[place], &mut self.columns);
            if *has_gaps {
                update(
                    &mut sums[2..],
                    row,
                    move |sum, pixel| if pixel.is_nan() { sum } else { sum + weight * pixel },
                );
                update(
                    &mut weights[2..],
                    row,
                    move |sum, pixel| if pixel.is_nan() { sum } else { sum + weight },
                );
            } else {
                update(&mut sums[2..], row, move |sum, pixel| sum + weight * pixel);
                of_whole += weight;
            }
        }
        self.columns[1][2..][..size[0]].iter_mut().for_each(|weight| *weight += of_whole);
        for (total, column) in self.totals.iter_mut().zip(&self.columns) {
            total.fill(0.0);
            for (first, &weight) in (2 - radius[0]..).zip(BINOMIAL[radius[0]]) {
                update(total, &column[first..], move |total, value| total + weight * value);
            }
        }
        let [sums, weights] = &mut self.totals;
        update(sums, weights, |sum, weight| if weight > 0.5 { sum / weight } else { f32::NAN });
        if step == 1 {
            out.copy_from_slice(sums);
        } else {
            out.iter_mut().zip(sums.iter().step_by(step)).for_each(|(out, &mean)| *out = mean);
        }
    }

    fn edges(&mut self, [y, z]: [usize; 2], out: &mut [f32]) {
        out.fill(f32::NAN);
        if y == 0 || y + 1 >= self.images.size[1] {
            return;
        }
        let [above, own, below] =
            [y - 1, y, y + 1].map(|y| self.place(y, z)).map(|place| &self.kept[place].1);
        for (x, three) in (1..).zip(own.windows(3)) {
            out[x] = 0.5 * ((three[2] - three[0]).powi(2) + (below[x] - above[x]).powi(2)).sqrt();
        }
    }
}
