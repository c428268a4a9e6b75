//! Resampling under a displacement field on both engines, against interpolation by its definition.

use imagekit::ndarray::{Array3, Array4, Axis, Ix4, arr2};
use imagekit::{
    Buffer, Crop, Deformer, Engine, Field, Interpolation, Metadata, Region, Resampled, Resampler, Resident,
    SampleType, Shift, Source, Transform, View, Xyz,
};
use test_support::scene::noise;

use crate::gpu;

const FILL: f64 = 7.0;

fn field(seed: u64, knots: Xyz<usize>) -> Field {
    let mut random = fastrand::Rng::with_seed(seed);
    let knot =
        |_| [3.0, 3.0, if knots.z > 1 { 1.5 } else { 0.0 }].map(|most| most * (2.0 * random.f32() - 1.0));
    let coefficients = (0..knots.x * knots.y * knots.z).map(knot).collect();
    Field::new(Xyz::new(2.5, -1.0, 0.0), Xyz::new(6.3, 5.0, 3.0), knots, coefficients).unwrap()
}

fn by_definition(image: &Array3<f32>, at: Xyz<f64>, interpolation: Interpolation, line_offset: f64) -> f64 {
    let (depth, height, width) = image.dim();
    if at.iter().zip([width, height, depth]).any(|(along, side)| !(0.0..side as f64).contains(&(along + 0.5)))
    {
        return FILL;
    }
    let taps = |along: f64, side: usize| {
        interpolation.taps(along).map(move |(tap, weight)| (tap.clamp(0, side as isize - 1) as usize, weight))
    };
    let mut sum = 0.0;
    for (z, along_z) in taps(at.z, depth) {
        for (y, along_y) in taps(at.y, height) {
            for (x, along_x) in taps(at.x + (y % 2) as f64 * line_offset, width) {
                sum += along_x * along_y * along_z * f64::from(image[[z, y, x]]);
            }
        }
    }
    sum
}

#[test]
fn batches_of_frames_are_interpolated_as_defined() {
    let slant = Transform::from_rows([[1.02, 0.1, 0.0, -0.6], [-0.1, 0.97, 0.0, 1.3], [0.0, 0.0, 1.0, 0.0]]);
    for (depth, knots) in [(1, Xyz::new(6, 5, 1)), (1, Xyz::new(1, 4, 1)), (4, Xyz::new(5, 1, 4))] {
        let movie: Array4<f32> = noise(1, Ix4(3, depth, 11, 27), 50.0);
        let cases =
            [(Interpolation::Cubic, 0.0), (Interpolation::Linear, -1.4), (Interpolation::Nearest, 2.2)];
        let fields = [1, 2, 3].map(|seed| field(seed, knots));
        let each = |t: usize| {
            Resampler::undoing(slant)
                .interpolation(cases[t].0)
                .fill(FILL)
                .field(fields[t].clone())
                .line_offset(cases[t].1)
        };
        for engine in [Engine::cpu(), gpu()] {
            let frames = Resident::new(&engine, View::frames(&movie), |_| ()).unwrap();
            assert_eq!(frames.is_on_device(), engine.context().is_some());
            let metadata = Metadata::new(frames.shape(), SampleType::F32);
            let moved = Resampled::new(&engine, &frames, Vec::from_iter((0..3).map(each)), metadata).unwrap();
            let corner = Region { y: 9..11, x: 24..27, ..moved.shape().whole() };
            for region in [moved.shape().whole(), corner] {
                let found = Buffer::of(&Crop(&moved, region.clone())).unwrap();
                let found = View::<f32>::packed_as(region.shape(), &found.bytes).0;
                for ((t, z, _, y, x), &value) in found.indexed_iter() {
                    let pixel = Xyz::of([region.x.start + x, region.y.start + y, z]);
                    let (image, at) =
                        (movie.index_axis(Axis(0), t).to_owned(), slant.apply(pixel) + fields[t].at(pixel));
                    let wanted = by_definition(&image, at, cases[t].0, cases[t].1);
                    assert!(
                        (f64::from(value) - wanted).abs() < 0.01,
                        "{engine}: {value}, not {wanted}, at {pixel} of {t}"
                    );
                }
            }
        }
    }
}

#[test]
fn integers_are_rounded_and_whole_moves_keep_nan_in_its_place() {
    let whole = Field::new(Xyz::ZERO, Xyz::all(1.0), Xyz::all(1), vec![[1.0, 0.0, 0.0]]).unwrap();
    let halved = Resampler::undoing(Shift::xy(-0.5, 0.0))
        .interpolation(Interpolation::Linear)
        .fill(300.0)
        .field(whole.clone());
    let row = |values: [f32; 4]| arr2(&[values]);
    for engine in [Engine::cpu(), gpu()] {
        let image = row([0.0, 3.0, 10.0, 255.0]);
        assert_eq!(
            halved.apply(&engine, &image.mapv(|value| value as u8)).unwrap().into_raw_vec_and_offset().0,
            [2, 7, 133, 255]
        );
        assert_eq!(
            halved.apply(&engine, &image.mapv(|value| value as i32)).unwrap().into_raw_vec_and_offset().0,
            [2, 7, 133, 300]
        );
        let rows = Deformer::from(Resampler::undoing(Shift::ZERO)).line_offset(1.0);
        assert_eq!(
            rows.apply(&engine, &arr2(&[[1_u16, 2, 3], [4, 5, 6]])).unwrap(),
            arr2(&[[1, 2, 3], [5, 6, 6]])
        );
        let moved = Resampler::undoing(Shift::ZERO)
            .field(whole.clone())
            .apply(&engine, &row([1.0, 2.0, f32::NAN, 4.0]))
            .unwrap();
        assert_eq!(format!("{moved}"), "[[2, NaN, 4, 0]]");
    }
}

#[test]
fn a_large_pedestal_stays_as_it_is() {
    let image = Array3::from_elem((1, 11, 27), 2_000_000_001_u32);
    let moved =
        Resampler::undoing(Shift::ZERO).fill(2e9 + 1.0).field(field(1, Xyz::new(6, 5, 1))).line_offset(0.3);
    assert_eq!(moved.apply(&Engine::cpu(), &image).unwrap(), image);
}

#[test]
fn refusals() {
    let new = |knots, spacing, value| {
        Field::new(Xyz::ZERO, Xyz::all(spacing), Xyz::new(knots, 1, 1), vec![[value; 3]; 4])
    };
    let offset = Deformer::from(Resampler::undoing(Shift::ZERO)).line_offset(f64::NAN);
    for (error, text) in [
        (new(2, 1.0, 0.0).unwrap_err(), "1, or 4 or more, not 2"),
        (new(5, 1.0, 0.0).unwrap_err(), "that of its knots, not 4"),
        (new(4, 0.0, 0.0).unwrap_err(), "0.5 pixels or more"),
        (new(4, 1.0, f32::NAN).unwrap_err(), "finite"),
        (
            offset.apply(&Engine::cpu(), &Array3::<u8>::zeros((1, 2, 2))).unwrap_err(),
            "the line offset must be finite",
        ),
    ] {
        assert!(error.to_string().contains(text), "{error}");
    }
}
