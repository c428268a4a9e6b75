use imagekit::ndarray::{Array3, array};
use imagekit::stitch::{Blend, FuseOptions, Placement, Position, Scan, estimate_flat};
use imagekit::{Interpolation, Mask};

use crate::{Tiles, fused, model, noise};

#[test]
fn tiles_are_corrected_before_they_are_resampled_and_blended() {
    let flat = noise((1, 9, 21), 1).mapv(|value| 3000.0 + f32::from(value / 32));
    let dark = noise((1, 9, 21), 2).mapv(|value| f32::from(value / 64));
    let positions = [Position::xy(0.0, 0.0), Position::new(13.3, 2.6, 0.8)];
    let tiles: Tiles<u16> = (3..).zip(positions).map(|(seed, at)| (noise((2, 9, 21), seed), at)).collect();
    let light = (&flat - &dark).mapv(f64::from);
    let gain = light.mean().unwrap() / &light;
    let even =
        tiles.iter().map(|(tile, at)| ((tile.mapv(f64::from) - dark.mapv(f64::from)) * &gain, *at)).collect();
    for interpolation in [Interpolation::Nearest, Interpolation::Cubic] {
        let found = fused(
            &tiles,
            FuseOptions::new().interpolation(interpolation).flat(flat.clone()).dark(dark.clone()),
        );
        model::assert_near(
            &found,
            &model::fuse(&even, Blend::Feathered, interpolation),
            [0.0, 65535.0],
            0.53,
        );
    }
}

#[test]
fn either_image_serves_alone_and_dead_pixels_of_the_flat_change_nothing() {
    let tiles = vec![(array![[[10_u8, 20, 30, 40, 50]]], Position::default())];
    let dark = FuseOptions::new().dark(array![[[12.0, 1.0, 2.0, 3.0, f32::NAN]]]);
    assert_eq!(fused(&tiles, dark), array![[[0, 19, 28, 37, 50]]]);
    let flat = FuseOptions::new().flat(array![[[1.0, 2.0, 3.0, 0.0, f32::NAN]]]);
    assert_eq!(fused(&tiles, flat), array![[[20, 20, 20, 40, 50]]]);
}

const SHAPE: (usize, usize, usize) = (1, 70, 90);

/// The estimate over the true shading, at its worst, for a grid of tiles of a slide that are dimmed by a `shading`.
fn worst_error(
    slide: impl Fn(usize, usize) -> f32,
    shading: &Array3<f32>,
    mask: Option<&Array3<bool>>,
) -> f32 {
    let mut random = fastrand::Rng::with_seed(4);
    let mut tile = |[left, top]: [usize; 2]| {
        let pixels = Array3::from_shape_fn(SHAPE, |at @ (_, y, x)| {
            let hidden = if mask.is_none_or(|valid| valid[at]) { 1.0 } else { 0.3 };
            (300.0 + slide(left + x, top + y) * hidden * shading[at] * (0.95 + 0.1 * random.f32())) as u16
        });
        (pixels, Position::xy(left as f64, top as f64))
    };
    let tiles: Vec<_> = (0..42).map(|n| tile([n % 6 * 60, n / 6 * 45])).collect();
    let scan = Scan::from_arrays(tiles.iter().map(|(tile, position)| (tile, *position))).unwrap();
    let (dark, mask) = (Array3::from_elem(SHAPE, 300.0), mask.map(Mask::new));
    let (flat, _) =
        estimate_flat(&scan, Placement::of_layout(&scan).positions(), Some(dark.view()), mask.as_ref())
            .unwrap();
    let ratio = (flat - dark) / shading;
    (&ratio / ratio.mean().unwrap()).fold(0.0_f32, |worst, ratio| worst.max((ratio - 1.0).abs()))
}

#[test]
fn the_estimate_finds_the_shading_among_bright_objects() {
    let shading = Array3::from_shape_fn(SHAPE, |(_, y, x)| {
        let [x, y] = [x as f32 / 90.0 - 0.4, y as f32 / 70.0 - 0.55];
        (1.0 + 0.6 * (x * x + y * y)).powi(-2) * (1.0 + 0.1 * x)
    });
    let worst = worst_error(|x, y| if x % 83 < 20 && y % 67 < 20 { 8000.0 } else { 1000.0 }, &shading, None);
    assert!(worst < 0.01, "{worst}");
}

#[test]
fn neither_a_slope_of_the_specimen_nor_a_masked_band_is_shading() {
    let even = Array3::ones(SHAPE);
    let worst = worst_error(|x, _| 300.0 * (x as f32 / 100.0).exp(), &even, None);
    assert!(worst < 0.01, "{worst}");
    let worst = worst_error(|_, _| 1000.0, &even, Some(&Array3::from_shape_fn(SHAPE, |(_, _, x)| x < 75)));
    assert!(worst < 0.01, "{worst}");
}

#[test]
fn tiles_without_light_give_an_even_estimate() {
    let tile = Array3::<u8>::zeros((600, 1, 3));
    let scan = Scan::from_arrays([(&tile, Position::default())]).unwrap();
    assert_eq!(
        estimate_flat(&scan, &[Position::default()], None, None).unwrap().0,
        Array3::<f32>::ones((1, 1, 3))
    );
}
