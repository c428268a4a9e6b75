//! Fusing tiles, against a model that takes one pixel at a time.

mod blending;
#[cfg(feature = "io")]
mod files;
mod flat_field;
mod invalid;
mod model;
mod preview;
mod refusals;

use imagekit::ndarray::Array3;
use imagekit::stitch::{FuseOptions, Mosaic, Position, Scan};
use imagekit::{Sample, Xyz};

/// Tiles as `[z, y, x]`, with their positions.
type Tiles<P> = Vec<(Array3<P>, Position)>;

fn with_mosaic<P: Sample, R>(
    tiles: &Tiles<P>,
    options: FuseOptions,
    work: impl FnOnce(Mosaic<'_>) -> imagekit::Result<R>,
) -> imagekit::Result<R> {
    let scan = Scan::from_arrays(tiles.iter().map(|(pixels, position)| (pixels, *position)))?;
    work(Mosaic::new(&scan, &Vec::from_iter(tiles.iter().map(|tile| tile.1)), options)?)
}

fn whole<P: Sample>(mosaic: &Mosaic<'_>, time: usize, channel: usize) -> imagekit::Result<Array3<P>> {
    let extent = mosaic.extent();
    let mut pixels = Array3::from_elem((extent.depth, extent.height, extent.width), P::zeroed());
    mosaic.read_into(time, channel, Xyz::all(0), pixels.view_mut())?;
    Ok(pixels)
}

fn fused<P: Sample>(tiles: &Tiles<P>, options: FuseOptions) -> Array3<P> {
    with_mosaic(tiles, options, |mosaic| whole(&mosaic, 0, 0)).unwrap()
}

/// A tile of random values.
fn noise(shape: (usize, usize, usize), seed: u64) -> Array3<u16> {
    let mut random = fastrand::Rng::with_seed(seed);
    Array3::from_shape_simple_fn(shape, || random.u16(..))
}
