//! The fused correlation, against rustfft in double precision.

use std::f64::consts::PI;

use kernels::cuda_driver::{DeviceBuffer, ErrorKind, Stream};
use kernels::num_complex::Complex;
use kernels::{Bin, FusedShape, Kernels, PairInput, Size, Surface, TaperedSpectra, Whitening};
use rustfft::{FftDirection, FftPlanner};

use crate::batch::{Batch, Sample, frequency, index, noise, positions, volume};
use crate::compare::assert_close;
use crate::rig::{open, written};

const K: usize = 4;
const TAPER: f64 = 0.5;

/// Spectra are rounded to half precision, by up to 2⁻¹¹, after each of at most four passes. Whitening raises the error of the
/// faintest bins, so that a point of a surface may be off by several such steps of its RMS.
const ROUNDING: f64 = 12.0 / 2048.0;

pub fn transform(shape: Size, values: &mut [Complex<f64>], direction: FftDirection) {
    for axis in 0..3 {
        let (plan, step) =
            (FftPlanner::new().plan_fft(shape[axis], direction), shape[..axis].iter().product());
        for first in positions(shape).filter(|at| at[axis] == 0).map(|at| index(shape, at)) {
            let mut line: Vec<_> = values[first..].iter().step_by(step).take(shape[axis]).copied().collect();
            plan.process(&mut line);
            values[first..].iter_mut().step_by(step).zip(line).for_each(|(old, new)| *old = new);
        }
    }
}

fn spectrum<P: Sample>(batch: &Batch<P>, image: usize, shape: Size) -> Vec<Complex<f64>> {
    let mut values = vec![Complex::default(); volume(shape)];
    for at in positions(batch.size) {
        let weight = |axis: usize| {
            let (centre, side) = (at[axis] as f64 + 0.5, batch.size[axis] as f64);
            let t = (centre.min(side - centre) / (0.5 * TAPER * side)).min(1.0);
            t * t * (3.0 - 2.0 * t)
        };
        values[index(shape, at)] = (batch.read(image, at, true) * weight(0) * weight(1) * weight(2)).into();
    }
    transform(shape, &mut values, FftDirection::Forward);
    values
}

/// Gains that fall in a straight line with the ring's number.
fn gain(ring: f64) -> f64 {
    1.0 - ring / 60.0
}

fn whitening(guard: f64, reach: Size) -> Whitening {
    Whitening { gains: std::array::from_fn(|ring| gain(ring as f64)), guard, reach }
}

fn surface([a, b]: [Vec<Complex<f64>>; 2], shape: Size, guard: f64) -> Vec<f64> {
    let weighted = |((at, a), b): ((Size, Complex<f64>), Complex<f64>)| {
        let ([x, y, z], cross) = (frequency(shape, at), b * a.conj());
        let gain = if x == 0.5 { 0.0 } else { gain((64.0 * x.hypot(y).hypot(z) - 0.5).max(0.0)) };
        cross * gain / (cross.norm() + guard)
    };
    let mut values: Vec<_> = positions(shape).zip(a).zip(b).map(weighted).collect();
    transform(shape, &mut values, FftDirection::Inverse);
    values.iter().map(|value| value.re).collect()
}

fn assert_describes(found: &Surface<K>, surface: &[f64], shape: Size, reach: Size) {
    let beside = |at: Size, ways: Size| {
        surface[index(shape, [0, 1, 2].map(|axis| (at[axis] + shape[axis] + ways[axis] - 1) % shape[axis]))]
    };
    let rms = (surface.iter().map(|height| height * height).sum::<f64>() / surface.len() as f64).sqrt();
    let close = |found: f64, expected: f64| {
        assert!(
            (found - expected).abs() < ROUNDING * rms,
            "{found} ≠ {expected} on {shape:?}, where the RMS is {rms}"
        );
    };
    let is_near = |at: &Size| (0..3).all(|axis| at[axis].min(shape[axis] - at[axis]) <= reach[axis]);
    // No point below the last peak that was found can matter.
    let least = found.peaks[K - 1].map_or(f64::NEG_INFINITY, |last| last.height - ROUNDING * rms);
    let high = positions(shape).zip(surface).filter(|&(_, &height)| height > least).map(|(at, _)| at);
    let is_peak = |&at: &Size| positions([3; 3]).all(|ways| beside(at, ways) <= beside(at, [1; 3]));
    let mut peaks: Vec<_> = high.filter(is_near).filter(is_peak).collect();
    peaks.sort_by(|&a, &b| beside(b, [1; 3]).total_cmp(&beside(a, [1; 3])));

    assert!((found.rms / rms - 1.0).abs() < 1e-4, "{} ≠ {rms} on {shape:?}", found.rms);
    for (rank, peak) in found.peaks.iter().enumerate() {
        assert_eq!(peak.is_some(), rank < peaks.len(), "rank {rank} on {shape:?}");
        let Some(peak) = peak else { continue };
        // Two whose heights differ by rounding may change places.
        assert!(peaks.contains(&peak.position), "{peak:?} is no peak of {shape:?}");
        assert!(found.peaks[..rank].iter().flatten().all(|other| other.position != peak.position));
        close(peak.height, beside(peaks[rank], [1; 3]));
        close(peak.height, beside(peak.position, [1; 3]));
        for [side, axis, _] in positions([2, 3, 1]) {
            let ways = [0, 1, 2].map(|along| if along == axis { 2 * side } else { 1 });
            close(peak.beside[axis][side], beside(peak.position, ways));
        }
    }
}

fn tapered<P: Sample>(
    (stream, kernels): (&Stream, &Kernels),
    batch: &Batch<P>,
    shape: FusedShape,
) -> DeviceBuffer<Bin> {
    let images = batch.images(true);
    let len = images.len() * batch.size[2] * shape.plane_bins();
    let bins = written(stream, len, |out| kernels.tapered_spectra(stream, &images, TAPER, shape, out));
    stream.to_device(&bins).unwrap()
}

fn check<P: Sample>(batches: [&Batch<P>; 2], guard: f64, reach: Size) {
    let (stream, kernels) = open();
    let sizes = batches.map(|batch| batch.size);
    let shape = FusedShape::holding([0, 1, 2].map(|axis| sizes[0][axis].max(sizes[1][axis]))).unwrap();
    let bins = batches.map(|batch| tapered((&stream, kernels), batch, shape));
    let spectra = [0, 1].map(|side| TaperedSpectra::new(&bins[side], shape, sizes[side]).unwrap());
    let counts = batches.map(|batch| batch.levels.len());

    let mut found = Vec::new();
    written(&stream, counts[1] * shape.scratch_bins(), |scratch| {
        found = kernels.fused_peaks(&stream, spectra, &whitening(guard, reach), scratch)?;
        Ok(())
    });
    assert_eq!(found.len(), counts[1]);
    for (pair, found) in found.iter().enumerate() {
        let both = [0, 1].map(|side| spectrum(batches[side], pair % counts[side], shape.size()));
        assert_describes(found, &surface(both, shape.size(), guard), shape.size(), reach);
    }
}

fn check_random<P: Sample>(sizes: [Size; 2], counts: [usize; 2], guard: f64, reach: Size) {
    let (stream, _) = open();
    let [a, b] = [0, 1].map(|side| Batch::<P>::random(&stream, sizes[side], counts[side], 7 + side as u64));
    check([&a, &b], guard, reach);
}

const ALL: Size = [usize::MAX; 3];

pub fn sides() -> impl Iterator<Item = usize> {
    (1..=10).map(|radix| 64 * radix).chain((3..=10).map(|radix| 256 * radix))
}

#[test]
fn every_width_is_transformed() {
    sides().for_each(|side| check_random::<u16>([[side, 61, 1]; 2], [1, 1], 1.0, ALL));
}

#[test]
fn every_height_is_transformed() {
    sides().for_each(|side| check_random::<u16>([[61, side, 1]; 2], [1, 1], 1.0, ALL));
}

#[test]
fn stacks_are_transformed() {
    check_random::<u16>([[70, 33, 9], [41, 50, 20]], [1, 2], 1.0, ALL);
    check_random::<f32>([[20, 65, 70]; 2], [1, 1], 100.0, [9, 4, 7]);
}

#[test]
#[ignore = "needs a GPU, since the simulator would take minutes"]
fn every_depth_is_transformed() {
    (1..=10).for_each(|radix| check_random::<u8>([[60, 50, 64 * radix - 3]; 2], [1, 1], 1.0, ALL));
    check_random::<u16>([[250, 60, 30]; 2], [2, 2], 1.0, ALL);
    check_random::<u16>([[60, 250, 30]; 2], [2, 2], 1.0, ALL);
}

#[test]
fn batches_of_every_type_and_of_unequal_sizes_are_paired() {
    for_pixels!(check_random([[70, 33, 1], [41, 66, 1]], [3, 3], 5000.0, ALL));
    check_random::<u8>([[5, 3, 1], [150, 7, 1]], [1, 5], 0.5, ALL);
}

#[test]
fn peaks_beyond_the_reach_are_passed_over() {
    for reach in [[5, 9, 0], [0, 20, 0], [31, 0, 0], [1, 1, 0], [0; 3]] {
        for count in [1, 5] {
            check_random::<f32>([[64, 128, 1]; 2], [1, count], 1.0, reach);
        }
    }
}

#[test]
fn a_peak_is_found_in_every_row_and_at_the_edges() {
    let ((stream, _), size) = (open(), [64, 64, 1]);
    let scene: Vec<_> = noise(3).take(volume(size)).map(|value| 1000.0 * value).collect();
    let mut grain = noise(4);
    let moved = (0..64)
        .flat_map(|shift| positions(size).map(move |[x, y, _]| [(x + shift) % 64, (y + shift) % 64, 0]));
    let moved: Vec<_> = moved.map(|at| scene[index(size, at)] + 100.0 * grain.next().unwrap()).collect();
    let [a, b] = [scene, moved].map(|pixels| Batch::<f32>::new(&stream, size, 0, pixels));
    check([&a, &b], 1.0, ALL);
}

#[test]
fn a_plan_gives_each_pair_its_peaks_and_overlaps() {
    let ((stream, kernels), sizes) = (open(), [[200, 33, 1], [41, 66, 1]]);
    let shape = FusedShape::holding([200, 66, 1]).unwrap();
    let plan =
        |on_host| kernels.plan_pair::<u16, K>(&stream, sizes, on_host, TAPER, shape, &whitening(1.0, ALL));
    let mut plans = [[true, false], [false, true]].map(|on_host| plan(on_host).unwrap());
    for (seed, plan) in [(0, 0), (2, 1), (4, 0), (6, 1)] {
        let pair = [0, 1].map(|side| Batch::<u16>::random(&stream, sizes[side], 1, seed + side as u64));
        let (mut inputs, run) = plans[plan].begin();
        let write = |side: usize| {
            let bytes: &[u8] = bytemuck::cast_slice(&pair[side].pixels);
            match &mut inputs[side] {
                PairInput::Host(out) => stream.copy(bytes, &mut **out),
                PairInput::Device(out) => stream.copy(bytes, out),
            }
        };
        let (found, overlaps) = run.correlate(&stream, write).unwrap();
        let both = pair.each_ref().map(|batch| spectrum(batch, 0, shape.size()));
        assert_describes(&found, &surface(both, shape.size(), 1.0), shape.size(), ALL);

        let [x, y, _] = found.peaks[0].unwrap().position.map(|at| at as isize);
        let shifts = [[x, y, 0], [x - 256, y, 0], [x, y - 128, 0], [x - 256, y - 128, 0], [0; 3]];
        assert_eq!(overlaps.map(|(shift, _)| shift), shifts);
        for (shift, sums) in overlaps {
            let mut expected = [0.0; 2];
            for at in positions(sizes[0]) {
                let moved = [0, 1, 2].map(|axis| at[axis].wrapping_add_signed(shift[axis]));
                if (0..3).all(|axis| moved[axis] < sizes[1][axis]) {
                    expected[0] += 1.0;
                    expected[1] += pair[0].read(0, at, true) * pair[1].read(0, moved, true);
                }
            }
            assert_close(&[sums.weight, sums.product], &expected, 1e-5);
        }
    }
}

#[test]
fn rounding_does_not_move_the_peak_of_a_smooth_clean_spot() {
    let ((stream, kernels), size) = (open(), [256, 256, 1]);
    let shape = FusedShape::holding(size).unwrap();
    // These give the peak the form of a Gaussian, whose summit three points tell.
    let gains = std::array::from_fn(|ring| (-2.0 * (PI * (ring as f64 + 0.5) / 64.0).powi(2)).exp());
    let whitening = Whitening { gains, guard: 1e-7 * volume(size) as f64, reach: ALL };
    // With spectra in single precision, NumPy's worst errors for such spots are 0.011 and 0.11 px.
    for (width, shift, most) in [(5.0, [3.3, 6.8], 0.011), (8.0, [7.6, 2.25], 0.11)] {
        let bins = [[0.0; 2], shift].map(|[right, down]| {
            let distance = |[x, y, _]: Size| (x as f64 - 121.4 - right).hypot(y as f64 - 130.7 - down);
            let spot = positions(size).map(|at| 6e4 * (-0.5 * (distance(at) / width).powi(2)).exp());
            tapered((&stream, kernels), &Batch::<u16>::new(&stream, size, 0, spot), shape)
        });
        let spectra = bins.each_ref().map(|bins| TaperedSpectra::new(bins, shape, size).unwrap());
        let mut scratch = stream.zeros(shape.scratch_bins()).unwrap();
        let peak = kernels.fused_peaks::<1>(&stream, spectra, &whitening, &mut scratch).unwrap()[0].peaks[0]
            .unwrap();
        for axis in 0..2 {
            let [before, after] = peak.beside[axis].map(|side| (peak.height / side).ln());
            let found = peak.position[axis] as f64 + 0.5 * (before - after) / (before + after);
            assert!((found - shift[axis]).abs() < most, "{found} ≠ {shift:?} at a width of {width}");
        }
    }
}

#[test]
fn a_blank_image_has_no_peaks() {
    let ((stream, kernels), size) = (open(), [64, 64, 1]);
    let shape = FusedShape::holding(size).unwrap();
    let bins = tapered((&stream, kernels), &Batch::<u8>::new(&stream, size, 0, [9.0; 4096]), shape);
    let spectra = [TaperedSpectra::new(&bins, shape, [64, 64, 1]).unwrap(); 2];
    let mut scratch = stream.zeros(shape.plane_bins()).unwrap();
    let found = kernels.fused_peaks(&stream, spectra, &whitening(1.0, ALL), &mut scratch).unwrap();
    assert_eq!(found, [Surface { peaks: [None; 2], rms: 0.0 }]);
}

#[test]
fn the_smallest_shape_is_chosen() {
    for side in 0..3000 {
        let found = FusedShape::holding([side, 1, 1]).map(|shape| shape.size());
        assert_eq!(found, sides().find(|&len| len >= side).map(|len| [len, 64, 1]));
    }
    for (depth, expected) in [(2, Some(64)), (65, Some(128)), (640, Some(640)), (641, None)] {
        assert_eq!(FusedShape::holding([64, 64, depth]).map(|shape| shape.size()[2]), expected);
    }
    assert_eq!(FusedShape::holding([2560, 2560, 640]), None);
    assert_eq!(FusedShape::holding([64, usize::MAX, 1]), None);
}

#[test]
fn buffers_that_do_not_fit_are_refused() {
    let (stream, kernels) = open();
    let [shape, wider] = [64, 128].map(|width| FusedShape::holding([width, 64, 1]).unwrap());
    let (len, batch) = (shape.plane_bins(), Batch::<u8>::random(&stream, [65, 64, 1], 1, 0));
    let [bins, mut out] = [(); 2].map(|()| stream.zeros::<Bin>(6 * len + 1).unwrap());
    let spectra = |count: usize, shape| {
        TaperedSpectra::new(bins.slice(..count * len).unwrap(), shape, [64, 64, 1]).unwrap()
    };
    let mut peaks = |spectra, scratch: usize| {
        let scratch = out.slice_mut(..scratch * len).unwrap();
        kernels.fused_peaks::<1>(&stream, spectra, &whitening(1.0, ALL), scratch).map(drop)
    };
    assert!(peaks([spectra(0, shape); 2], 0).is_ok());
    for outcome in [
        peaks([spectra(2, shape); 2], 1),
        peaks([spectra(2, shape), spectra(3, shape)], 3),
        peaks(
            [
                TaperedSpectra::new(bins.slice(..wider.plane_bins()).unwrap(), wider, [1; 3]).unwrap(),
                spectra(1, shape),
            ],
            1,
        ),
        TaperedSpectra::new(bins.slice(1..=len).unwrap(), shape, [64, 64, 1]).map(drop),
        TaperedSpectra::new(bins.slice(..len - 2).unwrap(), shape, [64, 64, 1]).map(drop),
        TaperedSpectra::new(bins.slice(..shape.plane_bins()).unwrap(), shape, [64, 65, 1]).map(drop),
        kernels.tapered_spectra(&stream, &batch.images(true), TAPER, shape, out.slice_mut(..len).unwrap()),
        kernels.tapered_spectra(&stream, &batch.images(true), TAPER, wider, out.slice_mut(..len).unwrap()),
    ] {
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}
