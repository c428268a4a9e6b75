use imagekit::Interpolation;
use imagekit::ndarray::{Array3, array};
use imagekit::stitch::{Blend, FuseOptions, Position, Scan, estimate_flat};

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

#[test]
fn the_estimate_finds_the_shading_among_bright_objects() {
    let shape = (1, 70, 90);
    let shading = Array3::from_shape_fn(shape, |(_, y, x)| {
        let [x, y] = [x as f32 / 90.0 - 0.4, y as f32 / 70.0 - 0.55];
        (1.0 + 0.6 * (x * x + y * y)).powi(-2) * (1.0 + 0.1 * x)
    });
    let mut random = fastrand::Rng::with_seed(4);
    let mut tile = |_| {
        let (level, [left, top]) = (500.0 + 2000.0 * random.f32(), [random.usize(..110), random.usize(..90)]);
        Array3::from_shape_fn(shape, |(_, y, x)| {
            let object = if (x..x + 20).contains(&left) && (y..y + 20).contains(&top) { 8.0 } else { 1.0 };
            (300.0 + level * object * shading[[0, y, x]] * (0.95 + 0.1 * random.f32())) as u16
        })
    };
    let mut tiles: Vec<_> = (0..40).map(&mut tile).collect();
    tiles.push(Array3::zeros(shape));
    let scan = Scan::from_arrays(tiles.iter().map(|tile| (tile, Position::default()))).unwrap();
    let dark = Array3::from_elem(shape, 300.0);
    let ratio = (estimate_flat(&scan, Some(dark.view())).unwrap() - dark) / shading;
    let ratio = &ratio / ratio.mean().unwrap();
    let worst = ratio.fold(0.0_f32, |worst, ratio| worst.max((ratio - 1.0).abs()));
    assert!(worst < 0.01, "{worst}");
}

#[test]
fn tiles_without_light_give_an_even_estimate() {
    let tile = Array3::<u8>::zeros((600, 1, 3));
    let scan = Scan::from_arrays([(&tile, Position::default())]).unwrap();
    assert_eq!(estimate_flat(&scan, None).unwrap(), Array3::<f32>::ones((1, 1, 3)));
}
