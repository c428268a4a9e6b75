//! Padding, masks and the fill.

use imagekit::Mask;
use imagekit::ndarray::{Array2, Array3, s};
use imagekit::stitch::{FuseOptions, Position};

use crate::{Tiles, fused, noise};

/// Two tiles of a scene of 40 × 100 pixels, which overlap by 20. The last 6 columns of either have one `value`.
fn padded(value: u16) -> (Array3<u16>, Tiles<u16>) {
    let scene = noise((1, 40, 100), 1).mapv(|pixel| 1000 + pixel / 64);
    let tile = |left: usize| {
        let mut pixels = scene.slice(s![.., .., left..left + 60]).to_owned();
        pixels.slice_mut(s![.., .., 54..]).fill(value);
        (pixels, Position::xy(left as f64, 0.0))
    };
    let tiles = vec![tile(0), tile(40)];
    (scene, tiles)
}

#[test]
fn padding_darkens_no_seam_and_only_zeros_take_the_fill() {
    for (value, fill, at_edge) in [(0, None, 0), (0, Some(7.0), 7), (65535, Some(7.0), 65535)] {
        let (mut scene, tiles) = padded(value);
        scene.slice_mut(s![.., .., 94..]).fill(at_edge);
        assert_eq!(fused(&tiles, fill.into_iter().fold(FuseOptions::new(), FuseOptions::fill)), scene);
    }
}

#[test]
fn masked_pixels_come_from_another_tile_or_the_fill() {
    let tiles = vec![
        (Array3::from_elem((1, 1, 4), 1.0_f32), Position::ZERO),
        (Array3::from_elem((1, 1, 4), 2.0), Position::xy(3.0, 0.0)),
    ];
    let options = FuseOptions::new().mask(Mask::new(&Array2::from_shape_fn((1, 4), |(_, x)| x < 3)));
    assert_eq!(
        fused(&tiles, options.clone().fill(9.0)).as_slice().unwrap(),
        [1.0, 1.0, 1.0, 2.0, 2.0, 2.0, 9.0]
    );
    assert!(fused(&tiles, options)[(0, 0, 6)].is_nan());
}
