use kernels::{Real, Size, Window};
use proptest::prelude::*;

use crate::batch::{Batch, Sample, noise, positions, sizes, volume};
use crate::compare::{assert_refused, assert_within};
use crate::rig::{few_cases, open, written};

pub fn smoothstep(t: f64) -> f64 {
    3.0 * t.powi(2) - 2.0 * t.powi(3)
}

/// The window's weight at the centre of a pixel.
pub fn weight(Window { start, end, .. }: &Window, taper: f64, at: Size) -> f64 {
    let along = |axis: usize| {
        let centre = at[axis] as f64 + 0.5;
        let inside = (centre - start[axis]).min(end[axis] - centre);
        if inside <= 0.0 {
            0.0
        } else {
            smoothstep((inside / (taper * (end[axis] - start[axis]) / 2.0)).min(1.0))
        }
    };
    (0..3).map(along).product()
}

pub fn tapers() -> impl Strategy<Value = f64> {
    prop_oneof![Just(0.0), Just(1.0), 0.05..1.0]
}

/// Slopes are in single precision.
pub fn tolerance<T: Sample>(taper: f64) -> f64 {
    T::TOLERANCE.max(if taper > 0.0 { 1e-6 } else { 0.0 })
}

fn shape_for([width, height, depth]: Size, [right, below, behind]: Size) -> Size {
    [(width + right).next_multiple_of(4), height + below, depth + behind]
}

fn check_whole<P: Sample, T: Sample + Real>(
    size: Size,
    shape: Size,
    taper: f64,
    standardised: bool,
    seed: u64,
) {
    let (stream, kernels) = open();
    let batch = Batch::<P>::random(&stream, size, 2, seed);
    let value = |image, at| match weight(&Window::whole(image, size), taper, at) {
        0.0 => 0.0,
        weight => weight * batch.read(image, at, standardised),
    };
    let expected: Vec<_> =
        (0..2).flat_map(|image| positions(shape).map(move |at| value(image, at))).collect();
    let images = batch.images(standardised);
    let found: Vec<T> =
        written(&stream, expected.len(), |out| kernels.window(&stream, &images, taper, shape, out));
    assert_within(&found, &expected, tolerance::<T>(taper) * batch.magnitude(standardised));
}

fn check_centred<P: Sample, T: Sample + Real>(
    size: Size,
    shape: Size,
    taper: f64,
    standardised: bool,
    seed: u64,
) {
    let (stream, kernels) = open();
    let batch = Batch::<P>::random(&stream, size, 2, seed);
    // Edges lie on quarters, so that some pass through the centres of pixels.
    let mut numbers = noise(seed);
    let mut inset = |side: usize| (numbers.next().unwrap() * 2.0 * side as f64).floor() / 4.0;
    let mut window = |image| Window {
        image,
        start: size.map(&mut inset),
        end: size.map(|side| side as f64 - inset(side)),
    };
    let corner = size.map(|side| side as f64);
    let windows =
        [window(1), window(0), Window { image: 1, start: corner, end: corner }, Window::whole(1, size)];

    let mut expected = Vec::new();
    for window in &windows {
        let (weight, read) =
            (|at| weight(window, taper, at), |at| batch.read(window.image, at, standardised));
        let mean = positions(size).map(|at| weight(at) * read(at)).sum::<f64>()
            / positions(size)
                .filter(|&at| batch.at(window.image, at).is_finite())
                .map(weight)
                .sum::<f64>()
                .max(1e-300);
        expected.extend(
            positions(shape).map(|at| if weight(at) > 0.0 { weight(at) * (read(at) - mean) } else { 0.0 }),
        );
    }
    let images = batch.images(standardised);
    let found: Vec<T> = written(&stream, windows.len() * volume(shape), |out| {
        kernels.window_centred(&stream, &images, &windows, taper, shape, out)
    });
    assert_within(&found, &expected, tolerance::<T>(taper) * batch.magnitude(standardised));
}

proptest! {
    #![proptest_config(few_cases())]

    #[test]
    fn whole_images_lie_on_zeros(
        size in sizes(), spare in [0..6_usize, 0..9, 0..2], taper in tapers(), standardised: bool, seed: u64,
    ) {
        for_pixels_and_reals!(check_whole(size, shape_for(size, spare), taper, standardised, seed));
    }

    #[test]
    fn boxes_lose_their_weighted_mean(
        size in sizes(), spare in [0..6_usize, 0..9, 0..2], taper in tapers(), standardised: bool, seed: u64,
    ) {
        for_pixels_and_reals!(check_centred(size, shape_for(size, spare), taper, standardised, seed));
    }
}

#[test]
fn shapes_of_several_blocks_with_rows_aligned_or_not() {
    for seed in [0, 1] {
        for_pixels_and_reals!(check_whole([128, 67, 1], [132, 67, 1], 0.3, true, seed));
        check_centred::<u16, f32>([260, 67, 1], [260, 70, 1], 0.3, true, seed);
    }
}

#[test]
fn a_pixel_on_the_edge_has_no_part_in_the_mean() {
    let (stream, kernels) = open();
    let batch = Batch::<u8>::new(&stream, [4, 1, 1], 0, [200.0, 1.0, 3.0, 200.0]);
    let window = Window { image: 0, start: [0.5, 0.0, 0.0], end: [3.5, 1.0, 1.0] };
    let found: Vec<f32> = written(&stream, 4, |out| {
        kernels.window_centred(&stream, &batch.images(false), &[window], 0.0, [4, 1, 1], out)
    });
    assert_eq!(found, [0.0, -1.0, 1.0, 0.0]);
}

#[test]
fn bad_shapes_and_tapers_are_refused() {
    let (stream, kernels) = open();
    let batch = Batch::<u8>::random(&stream, [3, 2, 1], 1, 0);
    let (images, windows) = (batch.images(false), [Window::whole(0, batch.size)]);
    let mut out = stream.zeros::<f32>(20).unwrap();
    for (taper, shape, range, words) in [
        (0.5, [4, 1, 1], 0..4, "cannot hold"),
        (0.5, [3, 2, 1], 0..6, "multiple of 4"),
        (0.5, [4, 2, 1], 1..9, "address of 16"),
        (0.5, [4, 2, 1], 0..7, "not a whole number"),
        (0.5, [4, 2, 1], 0..16, "the padded images number 2"),
        (0.5, [4, usize::MAX, 1], 0..8, "it must have from 1 to"),
        (1.1, [4, 2, 1], 0..8, "taper"),
        (-0.1, [4, 2, 1], 0..8, "taper"),
        (f64::NAN, [4, 2, 1], 0..8, "taper"),
    ] {
        let mut out = out.slice_mut(range).unwrap();
        assert_refused(kernels.window(&stream, &images, taper, shape, &mut out), words);
        assert_refused(kernels.window_centred(&stream, &images, &windows, taper, shape, &mut out), words);
    }
}

#[test]
fn windows_outside_their_image_are_refused() {
    let (stream, kernels) = open();
    let batch = Batch::<u8>::random(&stream, [4, 1, 1], 2, 0);
    let mut out = stream.zeros::<f32>(4).unwrap();
    let mut centre =
        |window| kernels.window_centred(&stream, &batch.images(false), &[window], 0.5, batch.size, &mut out);
    for (start, end) in
        [(-0.1, 2.0), (0.0, 4.1), (3.0, 2.0), (f64::NAN, 2.0), (0.0, f64::NAN), (0.0, f64::INFINITY)]
    {
        assert_refused(
            centre(Window { image: 0, start: [start, 0.0, 0.0], end: [end, 1.0, 1.0] }),
            "does not lie within",
        );
    }
    assert_refused(centre(Window::whole(2, batch.size)), "no image 2");
}
