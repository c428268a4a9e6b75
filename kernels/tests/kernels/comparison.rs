//! The fused comparison, against rustfft in double precision.

use kernels::num_complex::Complex;
use kernels::{Bin, FusedShape, Gains, Overlap, OverlapSums, RingSums, Size, Window};
use rustfft::FftDirection;

use crate::batch::{Batch, Sample, frequency, index, noise, positions, volume};
use crate::compare::assert_refused;
use crate::fused::transform;
use crate::rig::{open, written};
use crate::rings::reference;

const TAPER: f64 = 0.4;
/// Twice the step of half precision, to which a spectrum is rounded after each of its passes.
const ROUNDING: f64 = 2.0 / 1024.0;

/// The whole spectrum of what lies under a window, less the weighted mean of its finite pixels.
fn spectrum<P: Sample>(
    batch: &Batch<P>,
    window: &Window,
    standardised: bool,
    shape: Size,
) -> Vec<Complex<f64>> {
    let weight = |at: Size| {
        let along = |axis: usize| {
            let (centre, start, end) = (at[axis] as f64 + 0.5, window.start[axis], window.end[axis]);
            let t = ((centre - start).min(end - centre) / (0.5 * TAPER * (end - start))).clamp(0.0, 1.0);
            t * t * (3.0 - 2.0 * t)
        };
        along(0) * along(1)
    };
    let image = window.image % batch.levels.len();
    let finite = positions(batch.size).filter(|&at| batch.at(image, at).is_finite());
    let mean = finite.clone().map(|at| weight(at) * batch.read(image, at, standardised)).sum::<f64>()
        / finite.map(weight).sum::<f64>();
    let mut values = vec![Complex::default(); volume(shape)];
    for at in positions(batch.size) {
        values[index(shape, at)] = (weight(at) * (batch.read(image, at, standardised) - mean)).into();
    }
    transform(shape, &mut values, FftDirection::Forward);
    values
}

/// Gains that fall in a straight line and leave a mean square of 1, and the image that they leave.
fn filtered(spectrum: &[Complex<f64>], shape: Size) -> (Gains, Vec<f64>) {
    let gain = |ring: f64| 1.0 - ring / 70.0;
    let at_bin = |at: Size| {
        let [x, y, _] = frequency(shape, at);
        gain((64.0 * x.hypot(y) - 0.5).max(0.0))
    };
    let mut values = Vec::from_iter(positions(shape).zip(spectrum).map(|(at, bin)| bin * at_bin(at)));
    let scale = values.iter().map(Complex::norm_sqr).sum::<f64>().sqrt().recip();
    transform(shape, &mut values, FftDirection::Inverse);
    (
        std::array::from_fn(|ring| scale * gain(ring as f64)),
        values.iter().map(|value| scale * value.re).collect(),
    )
}

fn assert_rings(found: &[RingSums], expected: &[[f64; 20]], shape: Size) {
    let mean_power = |term: usize| expected.iter().map(|ring| ring[term]).sum::<f64>() / volume(shape) as f64;
    for (ring, (found, expected)) in
        bytemuck::cast_slice::<_, [f64; 20]>(found).iter().zip(expected).enumerate()
    {
        // A faint bin also has the rounding of the others in its column.
        let [a, b] = [1, 2].map(|term| expected[term] + expected[0] * mean_power(term));
        let (f, cross, squared) =
            ((ring + 1) as f64 / 64.0, (a * b).sqrt(), expected[19] + a * b / expected[0].max(1.0));
        // What each term would be if none of its parts cancelled.
        let most = |term: usize| match term {
            0 => 0.0,
            1 => a,
            2 => b,
            3 => cross,
            4..7 => f * cross,
            7..13 => f * f * cross,
            13..19 => 4.0 * f * f * squared,
            _ => 2.0 * squared,
        };
        for term in 0..20 {
            let is_close = (found[term] - expected[term]).abs() <= ROUNDING * most(term);
            assert!(is_close, "term {term} of ring {ring} of {shape:?}: {found:?} ≠ {expected:?}");
        }
    }
}

fn assert_quadrants(found: &[OverlapSums; 4], [a, b]: &[Vec<f64>; 2], overlap: &Overlap, shape: Size) {
    let (mut expected, mut most) = ([[0.0; 7]; 4], [[0.0; 7]; 4]);
    for at in positions(overlap.size) {
        let quadrant =
            usize::from(at[0] >= overlap.size[0] / 2) + 2 * usize::from(at[1] >= overlap.size[1] / 2);
        let in_a = [0, 1, 2].map(|axis| overlap.start[axis] + at[axis]);
        let in_b = [0, 1, 2].map(|axis| in_a[axis].wrapping_add_signed(overlap.shift[axis]));
        let (a, b) = (a[index(shape, in_a)], b[index(shape, in_b)]);
        for (term, value) in [1.0, a, b, a * a, b * b, a * b, (a * b).powi(2)].into_iter().enumerate() {
            expected[quadrant][term] += value;
            most[quadrant][term] += if term == 0 { 0.0 } else { value.abs() };
        }
    }
    let found = bytemuck::cast::<_, [f64; 28]>(*found);
    for ((found, expected), most) in found.iter().zip(expected.as_flattened()).zip(most.as_flattened()) {
        assert!((found - expected).abs() <= ROUNDING * most, "{found} ≠ {expected} on {shape:?}");
    }
}

/// Compares each image of `b` with the same one of `a`, or the only one, at a shift.
fn check<P: Sample>(batches @ [a, b]: [&Batch<P>; 2], shifts: &[[f64; 2]], standardised: bool) {
    let (stream, kernels) = open();
    let fused = FusedShape::holding([0, 1, 2].map(|axis| a.size[axis].max(b.size[axis]))).unwrap();
    let (shape, mut places, mut pairs, mut expected) = (fused.size(), Vec::new(), Vec::new(), Vec::new());
    for (image, &[x, y]) in shifts.iter().enumerate() {
        let span = |shift: [f64; 3]| {
            let end = [0, 1, 2].map(|axis| (a.size[axis] as f64).min(b.size[axis] as f64 - shift[axis]));
            (shift.map(|along| (-along).max(0.0)), end)
        };
        let (shift, (start, end)) = ([x, y, 0.0], span([x, y, 0.0]));
        let moved = |edge: [f64; 3]| [0, 1, 2].map(|axis| edge[axis] + shift[axis]);
        let windows = [Window { image, start, end }, Window { image, start: moved(start), end: moved(end) }];
        let spectra = [0, 1].map(|side| spectrum(batches[side], &windows[side], standardised, shape));
        let [(a_gains, in_a), (b_gains, in_b)] = spectra.each_ref().map(|spectrum| filtered(spectrum, shape));
        let (start, end) = span(shift.map(f64::round));
        let overlap = Overlap {
            images: [image; 2],
            start: start.map(|at| at as usize),
            size: [0, 1, 2].map(|axis| (end[axis] - start[axis]) as usize),
            shift: shift.map(|along| along.round() as isize),
        };
        places.push((windows, shift));
        pairs.push(([a_gains, b_gains], overlap));
        expected.push((reference(shape, &spectra[0], &spectra[1], shift), [in_a, in_b]));
    }
    written(&stream, 2 * shifts.len() * fused.plane_bins(), |mut bins| {
        let images = batches.map(|batch| batch.images(standardised));
        let (comparison, rings) =
            kernels.compare(&stream, images.each_ref(), &places, TAPER, fused, &mut bins)?;
        let quadrants = kernels.quadrant_sums(&stream, comparison, bins, &pairs)?;
        assert_eq!([rings.len(), quadrants.len()], [shifts.len() * expected[0].0.len(), shifts.len()]);
        for (pair, (of_rings, images)) in expected.iter().enumerate() {
            assert_rings(&rings[pair * of_rings.len()..], of_rings, shape);
            assert_quadrants(&quadrants[pair], images, &pairs[pair].1, shape);
        }
        Ok(())
    });
}

fn check_random<P: Sample>(sizes: [Size; 2], references: usize, shifts: &[[f64; 2]]) {
    let (stream, counts) = (open().0, [references, shifts.len()]);
    let [a, b] = [0, 1].map(|side| Batch::<P>::random(&stream, sizes[side], counts[side], 7 + side as u64));
    check([&a, &b], shifts, true);
}

#[test]
fn batches_of_every_type_and_of_unequal_sizes_are_compared() {
    for_pixels!(check_random([[70, 33, 1], [41, 66, 1]], 2, &[[-3.25, 7.75], [11.625, -0.375]]));
    check_random::<u16>([[64, 64, 1]; 2], 1, &[[0.0, 0.0], [-40.25, -3.0], [1.0, 57.375]]);
}

#[test]
fn long_sides_are_compared() {
    for side in [192, 256, 320, 768] {
        check_random::<u16>([[side, 61, 1]; 2], 1, &[[-20.25, 2.375]]);
        check_random::<u16>([[61, side, 1]; 2], 1, &[[2.375, -21.25]]);
    }
}

#[test]
#[ignore = "needs a GPU, since the simulator would take minutes"]
fn every_side_is_compared() {
    for side in crate::fused::sides() {
        check_random::<u16>([[side, 61, 1]; 2], 1, &[[-20.25, 2.375]]);
        check_random::<u16>([[61, side, 1]; 2], 1, &[[2.375, -21.25]]);
    }
    check_random::<f32>([[1024, 768, 1]; 2], 1, &[[300.25, -100.375]]);
}

#[test]
fn neither_large_values_nor_a_lone_bright_row_overflow() {
    let ((stream, _), size) = (open(), [256, 64, 1]);
    for (scale, row) in [(1e6, 0.0), (1e-9, 0.0), (1.0, 20.0)] {
        let pixels = |seed| {
            let bright = move |[_, y, _]: Size| if y == 30 { row } else { 0.0 };
            positions(size).zip(noise(seed)).map(move |(at, value)| scale * (value + bright(at)))
        };
        let [a, b] = [1, 2].map(|seed| Batch::<f32>::new(&stream, size, 0, pixels(seed)));
        check([&a, &b], &[[1.25, 0.0]], scale != 1e6);
    }
}

#[test]
fn what_does_not_fit_is_refused() {
    let (stream, kernels) = open();
    let [plane, stack] = [1, 2].map(|depth| FusedShape::holding([64, 64, depth]).unwrap());
    let batch = Batch::<u8>::random(&stream, [70, 64, 1], 1, 0);
    let (images, mut bins) = (batch.images(true), stream.zeros::<Bin>(2 * plane.plane_bins()).unwrap());
    let place = |width, shift| ([Window::whole(0, [width, 64, 1]); 2], [shift, 0.0, 0.0]);
    let mut compare =
        |places: &[_], shape| kernels.compare(&stream, [&images; 2], places, TAPER, shape, &mut bins);
    assert_refused(compare(&[place(64, 0.0)], stack), "no plane");
    assert_refused(compare(&[place(70, 0.0)], plane), "cannot hold");
    assert_refused(compare(&[place(64, f64::NAN)], plane), "finite");
    assert_refused(compare(&[place(64, 0.0); 2], plane), "4 are needed");
    let (comparison, _) = compare(&[place(64, 0.0)], plane).unwrap();
    let overlap = Overlap { images: [0; 2], start: [0; 3], size: [64, 64, 1], shift: [1, 0, 0] };
    assert_refused(
        kernels.quadrant_sums(&stream, comparison, &mut bins, &[([[0.0; 64]; 2], overlap)]),
        "within",
    );
}
