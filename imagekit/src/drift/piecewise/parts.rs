//! Parts of a frame, of every size, in which patches that show little alone are heard together.

use std::iter::successors;
use std::ops::Range;

use imagekit_core::engine::Patches;
use imagekit_core::volume;

/// The sides of the smallest squares, and the height of the narrowest bands of rows, in pixels. Each further size is twice the last.
const SQUARE: usize = 48;
const BAND: usize = 32;

/// The columns and rows of some patches in one layer.
type Part = [Range<usize>; 2];

/// Those of one size overlap by half, so that whatever moves together mostly fills one.
fn parts(&Patches { size, counts }: &Patches) -> Vec<Part> {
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
    sides.flat_map(|[x, y]| runs(1, y).flat_map(move |y| runs(0, x).map(move |x| [x, y.clone()]))).collect()
}

/// Tells for each patch whether it lies in a part whose sums pass a `test`. Each patch has equally many of the `terms`, one after another.
pub(super) fn passing(patches: &Patches, terms: &[f32], test: impl Fn(&[f64]) -> bool) -> Vec<bool> {
    let ([across, down, _], parts) = (patches.counts, parts(patches));
    let count = terms.len() / volume(patches.counts);
    let (mut passes, mut sums) = (vec![false; volume(patches.counts)], vec![0.0; count]);
    // A summed-area table, with a row and a column of zeros before it.
    let (mut table, at) =
        (vec![0.0; (across + 1) * (down + 1) * count], |x, y| (y * (across + 1) + x) * count);
    for (terms, passes) in terms.chunks(across * down * count).zip(passes.chunks_mut(across * down)) {
        for (y, row) in terms.chunks(across * count).enumerate() {
            let (above, own) = table[at(1, y)..].split_at_mut(at(0, 1));
            sums.fill(0.0);
            for ((own, above), terms) in own.chunks_mut(count).zip(above.chunks(count)).zip(row.chunks(count))
            {
                for (((own, above), sum), &term) in own.iter_mut().zip(above).zip(&mut sums).zip(terms) {
                    *sum += f64::from(term);
                    *own = above + *sum;
                }
            }
        }
        for [x, y] in &parts {
            let [a, b, c, d] = [(x.end, y.end), (x.start, y.end), (x.end, y.start), (x.start, y.start)]
                .map(|(x, y)| &table[at(x, y)..][..count]);
            sums.iter_mut().enumerate().for_each(|(n, sum)| *sum = (a[n] - b[n]) - (c[n] - d[n]));
            if test(&sums) {
                y.clone().for_each(|y| passes[y * across..][x.clone()].fill(true));
            }
        }
    }
    passes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sums_are_those_of_each_parts_patches() {
        let patches = &Patches { size: [16, 8, 1], counts: [7, 11, 2] };
        let mut random = fastrand::Rng::with_seed(1);
        let terms = Vec::from_iter((0..2 * 154).map(|_| f32::from(random.i8(..))));
        let test = |sums: &[f64]| sums[0] > 300.0 && sums[1] < 0.0;
        let mut expected = vec![false; 154];
        for (first, [x, y]) in
            [0, 77].into_iter().flat_map(|first| parts(patches).into_iter().map(move |part| (first, part)))
        {
            let own = Vec::from_iter(y.flat_map(|y| x.clone().map(move |x| first + 7 * y + x)));
            let sums = [0, 1].map(|term| own.iter().map(|patch| f64::from(terms[2 * patch + term])).sum());
            own.iter().for_each(|&patch| expected[patch] |= test(&sums));
        }
        assert!(expected.contains(&true) && expected.contains(&false));
        assert_eq!(passing(patches, &terms, test), expected);
    }
}
