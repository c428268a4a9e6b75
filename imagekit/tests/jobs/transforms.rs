//! Resampling under any affine transform, and into device memory.

use imagekit::ndarray::{Array2, Array3, s};
use imagekit::{
    Buffer, Crop, Cuboid, Extent, Image, Interpolation, Output, Region, Resampled, Resampler, Shift, Source,
    Transform, View,
};

use crate::{engines, texture};

const ROWS: [[f64; 4]; 3] = [[0.9, -0.3, 0.1, 4.2], [0.25, 1.1, 0.0, -1.7], [0.05, 0.0, 0.8, 0.6]];

#[test]
fn a_quarter_turn_moves_pixels_exactly() {
    let image = Array2::from_shape_fn((5, 7), |(y, x)| texture(y, x));
    let turn = Transform::from_rows([[0.0, -1.0, 0.0, 4.0], [1.0, 0.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]]);
    for engine in engines() {
        let mut turned = Array2::zeros((7, 5));
        Resampler::by(turn).apply_into(&engine, &image, &mut turned).unwrap();
        assert_eq!(turned, image.t().slice(s![.., ..;-1]));
    }
}

#[test]
fn polynomials_are_reproduced_and_the_outside_is_filled() {
    for (interpolation, bend) in [(Interpolation::Linear, 0.0), (Interpolation::Cubic, 0.3)] {
        let field = |[x, y, z]: [f64; 3]| 3.0 * x - 2.0 * y + z + x * y + bend * (x * x - z * z);
        let volume =
            Array3::from_shape_fn((7, 12, 14), |(z, y, x)| field([x, y, z].map(|at| at as f64)) as f32);
        for engine in engines() {
            let resampler =
                Resampler::undoing(Transform::from_rows(ROWS)).interpolation(interpolation).fill(-99.0);
            let mut seen = [0; 2];
            for ((z, y, x), &value) in resampler.apply(&engine, &volume).unwrap().indexed_iter() {
                let from = ROWS.map(|[a, b, c, d]| a * x as f64 + b * y as f64 + c * z as f64 + d);
                let depth = from
                    .iter()
                    .zip([13.0, 11.0, 6.0])
                    .map(|(at, last)| at.min(last - at))
                    .fold(9.0, f64::min);
                if depth >= 1.0 {
                    assert!((f64::from(value) - field(from)).abs() < 1e-3, "{value} at {from:?} on {engine}");
                    seen[0] += 1;
                } else if depth < -0.51 {
                    assert_eq!(value, -99.0);
                    seen[1] += 1;
                }
            }
            assert!(seen[0] > 200 && seen[1] > 200, "{seen:?}");
        }
    }
}

#[test]
fn turns_take_the_taps_of_their_interpolation_and_no_others() {
    let mut volume = Array3::from_shape_fn((5, 70, 37), |(z, y, x)| f32::from(texture(y + 70 * z, x)));
    volume[[2, 30, 20]] = f32::NAN;
    let halves = Transform::from_rows([[0.5, 0.0, 0.0, 9.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, -1.0]]);
    let turn = Transform::turn(-31.0, 1.1).about(Shift::xy(18.0, 33.0));
    let expected = |volume: &Array3<f32>, interpolation: Interpolation, at: Shift| {
        let side = |axis: usize| volume.shape()[2 - axis] as isize;
        let taps = |axis: usize| {
            interpolation
                .taps(at[axis])
                .map(move |(tap, weight)| (tap.clamp(0, side(axis) - 1) as usize, weight))
        };
        let row = |z, y| taps(0).map(|(x, weight)| weight * f64::from(volume[[z, y, x]])).sum::<f64>();
        let plane = |z| taps(1).map(|(y, weight)| weight * row(z, y)).sum::<f64>();
        let is_inside = (0..3).all(|axis| (0.0..side(axis) as f64).contains(&(at[axis] + 0.5)));
        if is_inside { taps(2).map(|(z, weight)| weight * plane(z)).sum() } else { 7.0 }
    };
    let words = volume.mapv(|pixel| pixel as u16);
    let as_floats = words.mapv(f32::from);
    for engine in engines() {
        for transform in [halves, turn, Transform::from(Shift::new(0.013, 0.017, 0.41)) * turn] {
            for interpolation in [Interpolation::Linear, Interpolation::Cubic] {
                let resampler = Resampler::undoing(transform).interpolation(interpolation).fill(7.0);
                let rounded = resampler.apply(&engine, &words).unwrap();
                for (place @ (z, y, x), &found) in resampler.apply(&engine, &volume).unwrap().indexed_iter() {
                    let at = transform.apply(Shift::of([x, y, z]));
                    let [exact, whole] =
                        [&volume, &as_floats].map(|image| expected(image, interpolation, at));
                    assert!(
                        (f64::from(found) - exact).abs() < 0.05 || (found.is_nan() && exact.is_nan()),
                        "{at}"
                    );
                    assert!(
                        (f64::from(rounded[place]) - whole.clamp(0.0, 65535.0)).abs() < 0.55,
                        "{at} on {engine}"
                    );
                }
            }
        }
    }
}

#[test]
fn any_region_of_a_resampled_movie_is_that_of_the_whole() {
    let volume = Array3::from_shape_fn((7, 30, 40), |(z, y, x)| f32::from(texture(y + 30 * z, x)));
    let part = Cuboid { origin: [25, 3, 2], size: [15, 6, 3] };
    for engine in engines() {
        for transform in
            [Transform::from_rows(ROWS), Shift::new(2.5, -4.25, 0.5).into(), Shift::xy(3.0, -5.0).into()]
        {
            let (resampler, source) = (Resampler::undoing(transform), View::new(&volume));
            let movie = Resampled::new(&engine, &source, vec![resampler], source.metadata()).unwrap();
            let found = Buffer::of(&Crop(&movie, Region::of(0, 0, part))).unwrap();
            let whole = resampler.apply(&engine, &volume).unwrap();
            let expected = whole.slice(s![2..5, 3..9, 25..]);
            assert!(
                bytemuck::cast_slice::<_, f32>(&found.bytes)
                    .iter()
                    .zip(expected)
                    .all(|(a, b)| (a - b).abs() < 1e-2)
            );
        }
    }
}

#[test]
fn either_engine_reads_and_writes_device_memory() {
    let engines = engines();
    let stream = engines[1].stream().unwrap();
    let image = stream.to_device(&[0_u16, 10, 20, 30]).unwrap();
    for engine in &engines {
        for (shift, expected) in [(0.5, [5, 15, 25]), (2.0, [20, 30, 0])] {
            let mut out = stream.zeros::<u16>(3).unwrap();
            let (from, to) = (
                Image::on_device(&image, Extent::from([4, 1, 1])).unwrap(),
                Output::on_device(&mut out, [3, 1, 1].into()),
            );
            Resampler::undoing(Shift::xy(shift, 0.0))
                .interpolation(Interpolation::Linear)
                .apply_into(engine, from, to)
                .unwrap();
            assert_eq!(stream.to_vec(&out).unwrap(), expected);
        }
    }
}
