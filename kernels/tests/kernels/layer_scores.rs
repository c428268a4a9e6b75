use kernels::{Extent4d, Rows};

use crate::batch::{Batch, noise};
use crate::compare::assert_within;
use crate::rig::open;

/// Each pixel less the mean of the finite ones, or 0.
fn centred(image: &[f32]) -> Vec<f64> {
    let finite = || image.iter().filter(|pixel| pixel.is_finite()).map(|&pixel| f64::from(pixel));
    let mean = finite().sum::<f64>() / finite().count() as f64;
    image.iter().map(|&pixel| if pixel.is_finite() { f64::from(pixel) - mean } else { 0.0 }).collect()
}

#[test]
fn layers_of_several_blocks_at_any_offset_and_magnitude() {
    let (stream, kernels) = open();
    let (width, height, most) = (200, 170, f64::from(f32::MAX));
    let crop = Batch::<f32>::new(&stream, [width, height, 1], 0, noise(0).take(width * height));
    let layer = |(offset, contrast, invalid): (f64, f64, usize)| {
        let pixel = move |(at, (&shared, own)): (usize, (&f32, f64))| {
            let value = 0.4 * f64::from(shared) + 0.2 * own + 0.4 * at as f64 / (width * height) as f64;
            if at < invalid { [f32::NAN, f32::INFINITY][at % 2] } else { (offset + contrast * value) as f32 }
        };
        crop.pixels.iter().zip(noise(1)).enumerate().map(pixel).collect::<Vec<_>>()
    };
    let layers = [
        (0.0, 1.0, 0),
        (1e6, 1.0, 0),
        (1e6, 1.0, 20_000),
        (-most, 2.0 * most, 5),
        (most, -1e-5 * most, 0),
        (0.0, 1e-40, 0),
        (0.1, 0.0, 7),
    ]
    .map(layer);
    let mut atlas =
        kernels.atlas::<f32>(Extent4d { width, height, images: 1, layers: layers.len() }).unwrap();
    kernels
        .upload(&stream, &layers.concat(), &mut atlas, &Rows::new(0, 1, 0..layers.len() * height))
        .unwrap();

    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let a = centred(&crop.pixels);
    let expected =
        layers.map(|layer| centred(&layer)).map(|b| dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt());
    assert_within(&kernels.layer_scores(&stream, &crop.images(false), &atlas, 0).unwrap(), &expected, 1e-7);
}
