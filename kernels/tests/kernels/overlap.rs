use kernels::{Overlap, OverlapSums, Real, Size, Window};
use proptest::prelude::*;

use crate::batch::{Batch, Sample, noise, positions, sizes};
use crate::compare::{assert_refused, assert_within};
use crate::rig::{few_cases, open};
use crate::window::{tapers, tolerance, weight};

fn random_overlap([in_a, in_b]: [Size; 2], images: [usize; 2], seed: u64) -> Overlap {
    let mut numbers = noise(seed);
    let mut up_to = |most: usize| (numbers.next().unwrap() * (most + 1) as f64) as usize;
    let size = [0, 1, 2].map(|axis| in_a[axis].min(in_b[axis])).map(|side| side - up_to(side / 3));
    let start = [0, 1, 2].map(|axis| up_to(in_a[axis] - size[axis]));
    let shift = [0, 1, 2].map(|axis| up_to(in_b[axis] - size[axis]) as isize - start[axis] as isize);
    Overlap { images, start, size, shift }
}

fn check<P: Sample, T: Sample + Real>(sizes: [Size; 2], taper: f64, standardised: bool, seed: u64) {
    let (stream, kernels) = open();
    let (a, b) =
        (Batch::<P>::random(&stream, sizes[0], 2, seed), Batch::<P>::random(&stream, sizes[1], 3, !seed));
    let overlaps = [
        random_overlap(sizes, [1, 2], seed),
        Overlap { images: [0, 0], start: [usize::MAX; 3], size: [5, 0, 1], shift: [isize::MIN; 3] },
        random_overlap(sizes, [0, 1], !seed),
    ];
    let batches = [&a.images(standardised), &b.images(standardised)];
    let found = kernels.overlap_sums::<P, T>(&stream, batches, &overlaps, taper).unwrap();
    assert_eq!(found.len(), overlaps.len());

    let (of_a, of_b) = (a.magnitude(standardised), b.magnitude(standardised));
    for (&found, Overlap { images, start, size, shift }) in found.iter().zip(overlaps) {
        let mut expected = [0.0; 7];
        for at in positions(size) {
            let in_a = [0, 1, 2].map(|axis| start[axis] + at[axis]);
            let in_b = [0, 1, 2].map(|axis| in_a[axis].wrapping_add_signed(shift[axis]));
            if !(a.at(images[0], in_a) + b.at(images[1], in_b)).is_finite() {
                continue;
            }
            let (x, y) = (a.read(images[0], in_a, standardised), b.read(images[1], in_b, standardised));
            for (sum, term) in expected.iter_mut().zip([1.0, x, y, x * x, y * y, x * y, x * y * x * y]) {
                *sum += weight(&Window::whole(0, size), taper, at) * term;
            }
        }
        let OverlapSums { weight, sums, squares, product, product_squared } = found;
        let found = [weight, sums[0], sums[1], squares[0], squares[1], product, product_squared];
        for (term, magnitude) in
            [1.0, of_a, of_b, of_a * of_a, of_b * of_b, of_a * of_b, (of_a * of_b).powi(2)]
                .into_iter()
                .enumerate()
        {
            assert_within(&[found[term]], &[expected[term]], tolerance::<T>(taper) * magnitude * expected[0]);
        }
    }
    let alone = kernels.overlap_sums::<P, T>(&stream, batches, &overlaps[2..], taper).unwrap();
    assert_eq!(alone, found[2..], "the sums depend on the other boxes, or on the run");
}

proptest! {
    #![proptest_config(few_cases())]

    #[test]
    fn sums_are_those_under_the_window(sizes in [sizes(), sizes()], taper in tapers(), standardised: bool, seed: u64) {
        for_pixels_and_reals!(check(sizes, taper, standardised, seed));
    }
}

#[test]
fn long_rows_and_several_blocks() {
    for taper in [0.0, 0.4] {
        check::<u16, f32>([[3300, 5, 2], [3200, 6, 2]], taper, true, 2);
        check::<f32, f64>([[3, 600, 3], [2, 700, 3]], taper, false, 3);
    }
}

#[test]
fn boxes_outside_either_image_are_refused() {
    let (stream, kernels) = open();
    let (a, b) =
        (Batch::<u8>::random(&stream, [6, 1, 1], 2, 0), Batch::<u8>::random(&stream, [4, 1, 1], 2, 0));
    let sum = |images, start, len, shift, taper| {
        let overlap = Overlap { images, start: [start, 0, 0], size: [len, 1, 1], shift: [shift, 0, 0] };
        kernels.overlap_sums::<_, f32>(&stream, [&a.images(false), &b.images(false)], &[overlap], taper)
    };
    assert_eq!(sum([1, 1], 2, 4, -2, 0.0).unwrap()[0].weight, 4.0);
    for (start, len, shift) in
        [(3, 4, -3), (2, 4, -1), (2, 4, -3), (1, usize::MAX, 0), (1 << 63, 1, isize::MIN), (0, 1, 1 << 32)]
    {
        assert_refused(sum([0, 0], start, len, shift, 0.0), "does not lie within");
    }
    assert_refused(sum([2, 0], 0, 1, 0, 0.0), "no image 2");
    assert_refused(sum([0, 2], 0, 0, 0, 0.0), "no image 2");
    assert_refused(sum([0, 0], 0, 0, 0, f64::NAN), "taper");
}
