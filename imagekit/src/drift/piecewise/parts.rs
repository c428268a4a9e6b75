//! Parts of a frame, of every size, in which patches that show little alone are heard together.

use std::array::from_fn;
use std::iter::successors;
use std::ops::Range;

use imagekit_core::engine::Patches;

/// The sides of the smallest squares, and the height of the narrowest bands of rows, in pixels. Each further size is twice the last.
const SQUARE: usize = 48;
const BAND: usize = 32;

/// Those of one size overlap by half, so that whatever moves together mostly fills one.
pub(super) struct Parts {
    /// The columns and rows of each one's patches in a layer, and how many of those a layer has.
    all: Vec<[Range<usize>; 2]>,
    counts: [usize; 2],
}

impl Parts {
    pub fn new(Patches { size, counts }: Patches) -> Self {
        let runs = move |axis: usize, pixels: usize| {
            let length = pixels.div_ceil(size[axis]).min(counts[axis]);
            let last = counts[axis] - length;
            (0..last).step_by(length.div_ceil(2)).chain([last]).map(move |first| first..first + length)
        };
        let doubling =
            |first, most| successors(Some(first), move |&side: &usize| (side < most).then(|| 2 * side));
        let [width, height] = [0, 1].map(|axis| size[axis] * counts[axis]);
        let sides = doubling(SQUARE, width.min(height)).map(|side| [side; 2]);
        let sides = sides.chain(doubling(BAND, height).map(|rows| [width, rows]));
        let all =
            sides.flat_map(|[x, y]| runs(1, y).flat_map(move |y| runs(0, x).map(move |x| [x, y.clone()])));
        Self { all: all.collect(), counts: [counts[0], counts[1]] }
    }

    /// For each patch of some layers, the highest `grade` of the parts that it lies in, by the sums of their patches' `terms`.
    pub fn highest<const N: usize, G: Copy + Default + Ord>(
        &self,
        terms: &[[f32; N]],
        grade: impl Fn(&[f64; N]) -> G,
    ) -> Vec<G> {
        let ([across, down], mut grades) = (self.counts, vec![G::default(); terms.len()]);
        // A summed-area table, with a row and a column of zeros before it.
        let (mut table, at) = (vec![[0.0; N]; (across + 1) * (down + 1)], |x, y| y * (across + 1) + x);
        for (terms, grades) in terms.chunks(across * down).zip(grades.chunks_mut(across * down)) {
            for (y, row) in terms.chunks(across).enumerate() {
                let ((above, own), mut sums) = (table[at(1, y)..].split_at_mut(at(0, 1)), [0.0; N]);
                for ((own, above), terms) in own.iter_mut().zip(&*above).zip(row) {
                    (0..N).for_each(|n| sums[n] += f64::from(terms[n]));
                    *own = from_fn(|n| above[n] + sums[n]);
                }
            }
            for [x, y] in &self.all {
                let [a, b, c, d] = [(x.end, y.end), (x.start, y.end), (x.end, y.start), (x.start, y.start)]
                    .map(|(x, y)| &table[at(x, y)]);
                let own = grade(&from_fn(|n| (a[n] - b[n]) - (c[n] - d[n])));
                for y in y.clone().filter(|_| own > G::default()) {
                    grades[y * across..][x.clone()].iter_mut().for_each(|grade| *grade = own.max(*grade));
                }
            }
        }
        grades
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sums_are_those_of_each_parts_patches() {
        let parts = Parts::new(Patches { size: [16, 8, 1], counts: [7, 11, 2] });
        let mut random = fastrand::Rng::with_seed(1);
        let terms = Vec::from_iter((0..154).map(|_| [(); 2].map(|()| f32::from(random.i8(..)))));
        let grade = |&[a, b]: &[f64; 2]| (a - 2.0 * b) as u16;
        let mut expected = vec![0; 154];
        for (first, [x, y]) in
            [0, 77].into_iter().flat_map(|first| parts.all.iter().map(move |part| (first, part)))
        {
            let own = Vec::from_iter(y.clone().flat_map(|y| x.clone().map(move |x| first + 7 * y + x)));
            let sums = [0, 1].map(|term| own.iter().map(|&patch| f64::from(terms[patch][term])).sum());
            own.iter().for_each(|&patch| expected[patch] = grade(&sums).max(expected[patch]));
        }
        assert!(expected.iter().min() < expected.iter().max());
        assert_eq!(parts.highest(&terms, grade), expected);
    }
}
