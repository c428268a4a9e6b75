use std::fmt;
use std::sync::OnceLock;

use cuda_driver::Extent;
use imagekit_core::Size;
use imagekit_core::engine::Resampling;
use imagekit_core::executor::{self, BufferPool, Bytes, check_cancelled};
use imagekit_cpu::blend::{FlatField, Piece, Placed, Recipe};
use ndarray::ArrayViewMut;
use rayon::prelude::*;

use super::correction::flat_fields;
use super::padding::unpadded;
use super::{Blend, FuseOptions};
use crate::stitch::{Position, Scan, Tile};
use crate::{
    Crop, Cuboid, Error, Interpolation, Mask, Metadata, Rank, Region, Result, Sample, SampleType, Shape,
    Source, ViewMut, Xyz, copy,
};

/// About how much of a mosaic is fused at once, or an eighth of a bound on memory. Only the tiles on a region's border
/// are read twice.
const REGION_BYTES: usize = 128 << 20;
/// Tiles are mostly stored in whole rows, so regions are wider than tall.
const REGION_WIDTH: usize = 16384;
/// Past this height, that of a pyramid's block, they grow in depth first, since interpolation reads neighbouring planes.
const REGION_HEIGHT: usize = 1024;
/// A region is halved until the parts of tiles that it needs take no more than this many times as much.
const PIECES_PER_REGION: usize = 3;

fn region_bytes() -> usize {
    executor::memory_limit().map_or(REGION_BYTES, |limit| REGION_BYTES.min(limit / 8))
}

/// A mosaic may have this many pixels however few its tiles have, and else `MOST_GROWTH` times theirs.
const FREE_PIXELS: f64 = (1_u64 << 36) as f64;
const MOST_GROWTH: f64 = 1000.0;

/// The image that tiles make together. It is a [`Source`], and holds no pixels: each part is fused when it is asked for, on the
/// current rayon pool. Where there is no tile, it has the [fill](FuseOptions::fill).
///
/// ```
/// use imagekit::Xyz;
/// use imagekit::ndarray::{Array2, array};
/// use imagekit::stitch::{Blend, FuseOptions, Mosaic, Position, Scan};
///
/// let (left, right) = (array![[10_u8, 10, 10]], array![[20_u8, 20, 20]]);
/// let positions = [Position::xy(0.0, 0.0), Position::xy(2.0, 0.0)];
/// let scan = Scan::from_arrays([(&left, positions[0]), (&right, positions[1])])?;
///
/// let mosaic = Mosaic::new(&scan, &positions, FuseOptions::new().blend(Blend::Average))?;
/// let mut pixels = Array2::<u8>::zeros((1, 5));
/// mosaic.read_into(0, 0, Xyz::all(0), &mut pixels)?;
/// assert_eq!(pixels, array![[10, 10, 15, 20, 20]]);
/// # Ok::<(), imagekit::Error>(())
/// ```
pub struct Mosaic<'a> {
    pub(in crate::stitch) scan: &'a Scan<'a>,
    pub(super) tiles: Vec<Placed>,
    pub(super) size: Size,
    origin: Position,
    blend: Blend,
    pub(super) flat_fields: Vec<FlatField>,
    mask: Option<Mask>,
    /// As it is stored.
    pub(super) fill: Option<f64>,
    /// For the parts of tiles that a region needs.
    pool: BufferPool<Bytes>,
    described: OnceLock<Metadata>,
}

impl<'a> Mosaic<'a> {
    /// The most pixels along an axis.
    pub const MAX_SIDE: usize = 1 << 24;

    /// Lays out a scan's tiles at `positions`, one for each. No pixel is read yet.
    ///
    /// # Errors
    /// If the positions are too few, too many or not numbers; if a mask, or a flat or dark image, does not fit the tiles;
    /// or if the mosaic is beyond [`MAX_SIDE`](Self::MAX_SIDE), or has over 2³⁶ pixels and over 1000 times as
    /// many as its tiles.
    pub fn new(scan: &'a Scan<'a>, positions: &[Position], options: FuseOptions) -> Result<Self> {
        scan.check_placed_by(positions)?;
        positions.iter().try_for_each(|&position| crate::stitch::position::check(position))?;
        let origin =
            positions.iter().fold(Xyz::all(f64::MAX), |least, &position| least.zip_with(position, f64::min));
        let place = |(&position, tile): (&Position, &Tile)| {
            let (exact, interpolation) = (position - origin, options.interpolation);
            let whole = exact.map(|along| (along - 0.5).ceil());
            let is_whole = |axis: usize| interpolation == Interpolation::Nearest || tile.size[axis] == 1;
            let corner = Xyz::from_fn(|axis| if is_whole(axis) { whole[axis] } else { exact[axis] });
            let cover = Cuboid { origin: whole.map(|along| along as usize).to_array(), size: tile.size };
            Placed { cover, how: Resampling { transform: (-corner).into(), interpolation, fill: 0.0 } }
        };
        let tiles: Vec<_> = positions.iter().zip(&scan.tiles).map(place).collect();
        let size =
            [0, 1, 2].map(|axis| tiles.iter().map(|tile| tile.cover.along(axis).end).fold(0, usize::max));
        check_size(scan, &tiles, size)?;
        let [flat, dark] =
            [&options.flat, &options.dark].map(|image| image.as_ref().map(|image| image.view()));
        let flat_fields = flat_fields(scan, flat, dark)?;
        let FuseOptions { blend, mask, fill, .. } = options;
        mask.iter().try_for_each(|mask| scan.tiles.iter().try_for_each(|tile| mask.check_fits(tile.size)))?;
        let fill = fill.map(|fill| scan.metadata.calibration.stored(fill));
        let (pool, described) = Default::default();
        Ok(Self { scan, tiles, size, origin, blend, flat_fields, mask, fill, pool, described })
    }

    /// Its size in pixels.
    pub fn extent(&self) -> Extent {
        self.size.into()
    }

    /// The position of its first pixel: along each axis, the least of the tiles'.
    pub fn origin(&self) -> Position {
        self.origin
    }

    /// Fuses a region of one time point and channel into `out`, from the mosaic's pixel `start` on.
    ///
    /// `out` is an array or a view, `[y, x]` or `[z, y, x]`, of the tiles' type.
    ///
    /// # Errors
    /// If the mosaic has no such region, `out` has another type, or a tile cannot be read.
    pub fn read_into<'b, P: Sample, D: Rank>(
        &self,
        time: usize,
        channel: usize,
        start: Xyz<usize>,
        out: impl Into<ArrayViewMut<'b, P, D>>,
    ) -> Result<()> {
        self.scan.check_has(time, channel)?;
        let (start, mut out) = (start.to_array(), ViewMut::new(out));
        if P::SAMPLE_TYPE != self.sample_type() {
            let (found, needed) = (P::SAMPLE_TYPE, self.sample_type());
            return Err(Error::WrongType { what: "the mosaic".into(), method: "read_into", found, needed });
        }
        let region = Cuboid { origin: start, size: crate::Sink::shape(&out).size() };
        for (axis, needed) in
            ["within its width", "within its height", "within its depth"].into_iter().enumerate()
        {
            let end = start[axis].saturating_add(region.size[axis]);
            if end > self.size[axis] {
                return Err(Error::InvalidValue {
                    what: "the end of a mosaic's region",
                    value: end as f64,
                    needed,
                });
            }
        }
        copy(&Crop(self, Region::of(time, channel, region)), &mut out, |_| ())
    }

    /// Packs a box of one time point and channel into `out`. The tiles are read into `memory`.
    fn fuse(&self, t: usize, c: usize, region: Cuboid, memory: &mut Bytes, out: &mut [u8]) -> Result<()> {
        let needed = |tile: &Placed| Some(tile.how.needed(tile.cover.size, tile.cover.intersection(region)?));
        let parts = self.tiles.iter().enumerate().filter_map(|(n, tile)| Some((n, needed(tile)?)));
        let parts: Vec<_> = parts.filter(|&(n, _)| !self.scan.absent.contains(&[n, c])).collect();
        let bytes = |part: &Cuboid| part.voxels() * self.sample_type().bytes();
        let total = parts.iter().map(|(_, part)| bytes(part)).sum();
        if total > PIECES_PER_REGION * region_bytes()
            && let Some(axis) = [2, 1].into_iter().find(|&axis| region.size[axis] > 1)
        {
            let (mut first, mut second) = (region, region);
            first.size[axis] /= 2;
            (second.origin[axis], second.size[axis]) =
                (first.along(axis).end, region.size[axis] - first.size[axis]);
            let (first_out, second_out) = out.split_at_mut(bytes(&first));
            self.fuse(t, c, first, memory, first_out)?;
            return self.fuse(t, c, second, memory, second_out);
        }

        let mut memory = memory.resize(total)?;
        let zero = self.scan.metadata.stored_zero();
        let places =
            parts.iter().map(|&(n, held)| (n, held, memory.split_off_mut(..bytes(&held)).expect("counted")));
        let read = |(n, held, pixels): (usize, Cuboid, &'_ mut [u8])| {
            let (tile, part) = (&*self.scan.sources[n], Region::of(t, c, held));
            check_cancelled().and_then(|()| tile.read(&part, pixels))?;
            unpadded(tile, &part, pixels, zero)
        };
        let mut loaded: Vec<_> = places.map(|place| (place, Vec::new())).collect();
        loaded.iter_mut().par_bridge().try_for_each(|((n, held, pixels), unpadded)| {
            read((*n, *held, pixels)).map(|found| *unpadded = found)
        })?;
        let pieces = Vec::from_iter(loaded.into_iter().map(|((n, held, pixels), unpadded)| Piece {
            tile: &self.tiles[n],
            held,
            pixels,
            unpadded,
        }));
        let flat_field = self.flat_fields.get(c).or(self.flat_fields.first());
        let recipe = Recipe {
            blend: self.blend,
            flat_field,
            zero,
            fill: self.fill,
            mask: self.mask.as_ref().map(Mask::view),
        };
        recipe.fuse(self.sample_type(), &pieces, region, out);
        check_cancelled()
    }
}

impl Source for Mosaic<'_> {
    fn shape(&self) -> Shape {
        let [x, y, z] = self.size;
        Shape { x, y, z, ..self.scan.metadata.shape }
    }

    fn sample_type(&self) -> SampleType {
        self.scan.metadata.sample_type
    }

    fn read(&self, region: &Region, out: &mut [u8]) -> Result<()> {
        self.shape().check_holds(region, self.sample_type(), out)?;
        let mut memory = self.pool.lend(0, |_| Bytes::zeros(0))?;
        // The planes of one channel follow one another only if it is alone.
        let depth = if region.c.len() == 1 { region.z.len() } else { 1 };
        let bytes = out.len() / region.shape().plane_count() * depth;
        region.planes().step_by(depth).zip(out.chunks_mut(bytes)).try_for_each(|(first, out)| {
            let voxels = Region { z: first.z..first.z + depth, ..region.clone() }.cuboid();
            self.fuse(first.t, first.c, voxels, &mut memory, out)
        })
    }

    fn metadata(&self) -> Metadata {
        self.described.get_or_init(|| self.describe()).clone()
    }

    fn chunk_shape(&self) -> Shape {
        let ([width, height, depth], pixels) = (self.size, region_bytes() / self.sample_type().bytes());
        let x = width.min(REGION_WIDTH).min(2 * pixels.isqrt()).max(1);
        let z = (pixels / x / height.min(REGION_HEIGHT)).clamp(1, depth);
        Shape::of([x, (pixels / x / z).clamp(1, height), z])
    }
}

fn check_size(scan: &Scan<'_>, tiles: &[Placed], size: Size) -> Result<()> {
    let pixels = |size: Size| size.iter().map(|&side| side as f64).product::<f64>();
    let allowed =
        FREE_PIXELS.max(MOST_GROWTH * tiles.iter().map(|tile| pixels(tile.cover.size)).sum::<f64>());
    if pixels(size) <= allowed && size.iter().all(|&side| side <= Mosaic::MAX_SIDE) {
        return Ok(());
    }
    let longest = (0..3).max_by_key(|&axis| size[axis]).expect("three axes");
    let mut order: Vec<_> = tiles.iter().map(|tile| tile.cover.origin[longest]).zip(&scan.tiles).collect();
    order.sort_by_key(|&(along, _)| along);
    Err(Error::MosaicTooLarge { size, ends: [0, order.len() - 1].map(|end| order[end].1.name.clone()) })
}

impl fmt::Debug for Mosaic<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mosaic")
            .field("scan", self.scan)
            .field("extent", &self.extent())
            .field("origin", &self.origin)
            .finish_non_exhaustive()
    }
}
