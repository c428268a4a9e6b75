use std::f64::consts::TAU;

use kernels::num_complex::Complex;
use kernels::{RINGS_PER_CYCLE, Real, RingSums, Size, half_spectrum, ring_count};
use proptest::prelude::*;

use crate::batch::{Sample, dft, frequency, index, noise, positions, random_bins, upload_bins, volume};
use crate::compare::{assert_close, assert_refused, assert_within};
use crate::rig::{few_cases, open};

type Spectrum = Vec<Complex<f64>>;

/// A bin on the edge between two rings belongs to the outer one.
fn ring_of(f: [f64; 3]) -> usize {
    (f.iter().map(|f| f * f).sum::<f64>().sqrt() * RINGS_PER_CYCLE as f64 + 1e-12) as usize
}

/// Whether single precision might put a bin in another ring than its own.
fn has_doubtful_bins(shape: Size) -> bool {
    positions(shape).map(|bin| frequency(shape, bin)).any(|f| {
        let is_exact = f.iter().all(|f| (f * 1024.0).fract() == 0.0);
        !is_exact && ring_of(f.map(|f| f * (1.0 - 4e-7))) != ring_of(f.map(|f| f * (1.0 + 4e-7)))
    })
}

fn opposite(shape: Size, bin: Size) -> Size {
    [0, 1, 2].map(|axis| (shape[axis] - bin[axis]) % shape[axis])
}

fn half_of(shape: Size, whole: &Spectrum) -> Spectrum {
    positions(half_spectrum(shape)).map(|bin| whole[index(shape, bin)]).collect()
}

/// The terms of each ring of two whole spectra, in the order of their fields.
pub fn reference(shape: Size, a: &Spectrum, b: &Spectrum, shift: [f64; 3]) -> Vec<[f64; 20]> {
    let mut rings = vec![[0.0; 20]; ring_count(shape)];
    for (at, bin) in positions(shape).enumerate().skip(1) {
        // Half a cycle has either sign. A bin that is not stored takes the one opposite to its conjugate's.
        let is_stored = 2 * bin[0] <= shape[0];
        let f = if is_stored {
            frequency(shape, bin)
        } else {
            frequency(shape, opposite(shape, bin)).map(|f| -f)
        };
        let c =
            b[at] * a[at].conj() * Complex::cis(TAU * (0..3).map(|axis| f[axis] * shift[axis]).sum::<f64>());
        let outer = [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)].map(|(i, j)| f[i] * f[j]);
        // Two bins that are stored as one vary together, which doubles their variance.
        let together = if opposite(shape, bin)[0] == bin[0] { 1.0 } else { 2.0 };
        let terms = [1.0, a[at].norm_sqr(), b[at].norm_sqr(), c.re]
            .into_iter()
            .chain(f.map(|f| f * c.im))
            .chain(outer.map(|outer| outer * c.re))
            .chain(outer.map(|outer| outer * together * c.im * c.im))
            .chain([c.norm_sqr()]);
        rings[ring_of(f)].iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
    }
    rings
}

fn ring_sums<T: Sample + Real>(
    shape: Size,
    a: &[Spectrum],
    b: &[Spectrum],
    shifts: &[[f64; 3]],
) -> Vec<RingSums> {
    let (stream, kernels) = open();
    let [a, b] = [a, b].map(|all| {
        upload_bins::<T>(&stream, &all.iter().flat_map(|whole| half_of(shape, whole)).collect::<Vec<_>>())
    });
    kernels.ring_sums(&stream, &a, &b, shape, shifts).unwrap()
}

/// Random bins, of which those that a half spectrum leaves out are the conjugates of their opposites.
fn random_spectrum(shape: Size, seed: u64) -> Spectrum {
    let bins = random_bins(volume(shape), seed);
    let value = |bin: Size| match 2 * bin[0] <= shape[0] {
        true => bins[index(shape, bin)],
        false => bins[index(shape, opposite(shape, bin))].conj(),
    };
    positions(shape).map(value).collect()
}

fn check<T: Sample + Real>(shape: Size, firsts: u64, shifts: &[[f64; 3]], seed: u64) -> Vec<RingSums> {
    let a: Vec<_> = (0..firsts).map(|item| random_spectrum(shape, seed ^ item)).collect();
    let b: Vec<_> = (0..shifts.len()).map(|item| random_spectrum(shape, !seed ^ item as u64)).collect();
    let found = ring_sums::<T>(shape, &a, &b, shifts);
    let expected: Vec<_> =
        (0..b.len()).flat_map(|pair| reference(shape, &a[pair % a.len()], &b[pair], shifts[pair])).collect();
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        let terms = [
            &[found.bins][..],
            &found.power,
            &[found.cross],
            &found.slope,
            &found.curvature,
            &found.scatter,
            &[found.cross_squared],
        ];
        assert_within(&terms.concat(), &expected, T::TOLERANCE / 10.0 * expected[0]);
    }
    found
}

proptest! {
    #![proptest_config(few_cases())]

    #[test]
    fn sums_are_those_of_the_whole_spectra(
        shape in crate::batch::sizes(), firsts in 1..3_u64, shifts in [[-50.0..50.0, -9.0..9.0, -2.0..2.0], [-1.0..1.0, -1.0..1.0, -1.0..1.0]], seed: u64,
    ) {
        prop_assume!(!has_doubtful_bins(shape));
        check::<f32>(shape, firsts, &shifts, seed);
        check::<f64>(shape, firsts, &shifts, seed);
    }
}

#[test]
fn wide_shapes_and_several_bands_repeat_exactly() {
    for shape in [[1; 3], [2, 2, 2], [2048, 1, 1], [1, 1031, 1], [2, 32, 64], [128, 4, 1], [515, 3, 1]] {
        assert!(!has_doubtful_bins(shape), "{shape:?}");
        let sums = || check::<f32>(shape, 1, &[[700.25, -3.5, 0.125]], 0);
        assert_eq!(sums(), sums());
    }
}

#[test]
fn every_bin_is_in_one_ring() {
    for shape in [[40, 30, 1], [10, 20, 6], [192, 5, 1]] {
        let spectra = [random_spectrum(shape, 0)];
        let bins: f64 =
            ring_sums::<f32>(shape, &spectra, &spectra, &[[0.0; 3]]).iter().map(|ring| ring.bins).sum();
        assert_eq!(bins, (volume(shape) - 1) as f64);
    }
    assert_eq!([[1, 1, 1], [1, 9, 1], [8, 8, 1], [8, 8, 8]].map(ring_count), [1, 33, 46, 56]);
}

#[test]
fn the_true_shift_makes_the_cross_power_real_and_positive() {
    let shape = [9, 6, 3];
    let a: Vec<_> = noise(0).take(volume(shape)).collect();
    let b: Vec<_> =
        positions(shape).map(|[x, y, z]| a[index(shape, [(x + 7) % 9, (y + 1) % 6, (z + 2) % 3])]).collect();
    for ring in ring_sums::<f64>(shape, &[dft(shape, &a)], &[dft(shape, &b)], &[[2.0, -1.0, 1.0]]) {
        assert_close(&[ring.cross, ring.power[1]], &[ring.power[0]; 2], 1e-11);
        assert_within(&ring.slope, &[0.0; 3], 1e-11 * ring.cross);
    }
}

#[test]
fn bad_counts_and_shifts_are_refused() {
    let (stream, kernels) = open();
    let bins = stream.zeros::<Complex<f32>>(9).unwrap();
    let sum =
        |len, shape, shifts| kernels.ring_sums(&stream, bins.slice(..len).unwrap(), &bins, shape, shifts);
    assert_refused(sum(9, [4, 1, 1], &[[0.0; 3]; 2]), "the second spectra number 3, but 2");
    assert_refused(sum(6, [4, 1, 1], &[[0.0; 3]; 3]), "the first spectra number 2");
    assert_refused(sum(9, [4, 0, 1], &[]), "it must have from 1 to");
    assert_refused(sum(9, [4, 3, 1], &[[0.0, f64::NAN, 0.0]]), "must be finite");
    assert_refused(sum(9, [4, 3, 1], &[[f64::INFINITY, 0.0, 0.0]]), "must be finite");
}
