use std::any::Any;
use std::fmt;
use std::sync::OnceLock;

use cuda_driver::Extent;
use imagekit_core::Size;
use imagekit_core::executor::{self, BufferPool, Bytes};
use ndarray::ArrayViewMut;

use super::FuseOptions;
use super::round::Round;
use crate::stitch::{Alignment, Position, Scan};
use crate::{
    Buffer, Converted, Crop, Cuboid, Error, Interpolation, Metadata, Rank, Region, Result, Sample,
    SampleType, Shape, Source, Transform, ViewMut, Xyz, copy, tasks,
};

/// About how much of a mosaic is fused at once, or an eighth of a bound on memory. Only the tiles on a region's border
/// are read twice.
const REGION_BYTES: usize = 128 << 20;
/// Tiles are mostly stored in whole rows, so regions are wider than tall.
const REGION_WIDTH: usize = 16384;
/// Past this height, that of a pyramid's block, they grow in depth first, since interpolation reads neighbouring planes.
const REGION_HEIGHT: usize = 1024;

pub(super) fn region_bytes() -> usize {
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
    /// The first is of `scan`.
    pub(super) rounds: Vec<Round<'a>>,
    pub(super) size: Size,
    origin: Position,
    sample_type: SampleType,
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
        let first = Round::new(scan, positions.iter().map(|&position| position.into()).collect(), options)?;
        let (sample_type, pool) = (scan.metadata.sample_type, BufferPool::default());
        Self {
            scan,
            rounds: vec![first],
            size: [0; 3],
            origin: Position::ZERO,
            sample_type,
            pool,
            described: OnceLock::new(),
        }
        .laid_out()
    }

    /// Adds the channels of a later round, whose tiles are resampled as its `alignment` says. The mosaic grows, by whole
    /// pixels, to hold them. Its sample type becomes the smallest that holds the values of every round.
    ///
    /// # Errors
    /// As [`new`](Self::new); and if the alignment is another scan's, or the round [does not suit](Scan::check_round) the first.
    pub fn with_round(self, scan: &'a Scan<'a>, alignment: &Alignment, options: FuseOptions) -> Result<Self> {
        self.with_transformed(scan, alignment.tiles().iter().map(|tile| tile.transform()).collect(), options)
    }

    /// As [`with_round`](Self::with_round), with the transform of each tile.
    ///
    /// # Errors
    /// As that.
    #[doc(hidden)]
    pub fn with_transformed(
        mut self,
        scan: &'a Scan<'a>,
        transforms: Vec<Transform>,
        options: FuseOptions,
    ) -> Result<Self> {
        self.scan.check_round(scan)?;
        let corners = Vec::from_iter(transforms.iter().map(|transform| transform.apply(Position::ZERO)));
        scan.check_placed_by(&corners)?;
        corners.into_iter().try_for_each(crate::stitch::position::check)?;
        self.rounds.push(Round::new(scan, transforms, options)?);
        let holds_all = |common: &SampleType| {
            self.rounds.iter().all(|round| common.holds_all_of(round.layer.sample_type))
        };
        let common = SampleType::ALL.into_iter().filter(holds_all).min_by_key(|common| common.bytes());
        let cause = "no sample type holds the values of every round; convert them to one type";
        self.sample_type = common.ok_or_else(|| Error::Layout { problems: vec![cause.into()] })?;
        self.laid_out()
    }

    /// Cuts it to the pixels that the first round has alone, whatever later ones show beyond.
    #[must_use]
    pub fn cropped_to_first_round(mut self) -> Self {
        self.origin = self.rounds[0].least();
        self.lay_first();
        self.size = self.rounds[0].layer.end();
        self.lay_later(self.size);
        self
    }

    fn laid_out(mut self) -> Result<Self> {
        let least = self.rounds[0].least();
        let of_all = self.rounds.iter().map(Round::least).fold(least, |a, b| a.zip_with(b, f64::min));
        self.origin = least - (least - of_all).map(f64::round);
        self.lay_first();
        self.lay_later([usize::MAX; 3]);
        let ends = self.rounds.iter().map(|round| Xyz::from_array(round.layer.end()));
        self.size = ends.fold(Xyz::all(0), |a, b| a.zip_with(b, usize::max)).to_array();
        check_size(&self.rounds, self.size).map(|()| self)
    }

    fn lay_first(&mut self) {
        self.described = OnceLock::new();
        // At whole pixels, rounds would lie up to a pixel apart.
        let usual = if self.rounds.len() > 1 { Interpolation::Cubic } else { Interpolation::Nearest };
        let Round { layer, transforms, interpolation, .. } = &mut self.rounds[0];
        let corners = transforms.iter().map(|transform| transform.apply(Position::ZERO) - self.origin);
        layer.shift(corners, interpolation.unwrap_or(usual));
    }

    fn lay_later(&mut self, within: Size) {
        for Round { layer, transforms, interpolation, .. } in &mut self.rounds[1..] {
            let transforms = transforms.iter().map(|&transform| Transform::from(-self.origin) * transform);
            layer.turn(transforms, interpolation.unwrap_or(Interpolation::Cubic), within);
        }
    }

    /// The round that has one of the mosaic's channels, and which of its own that is.
    pub(super) fn round_of(&self, mut channel: usize) -> (&Round<'a>, usize) {
        for round in &self.rounds {
            match channel.checked_sub(round.scan.channel_count()) {
                Some(rest) => channel = rest,
                None => return (round, channel),
            }
        }
        unreachable!("channels are checked first")
    }

    /// Each round's scan, and its first channel in the mosaic.
    #[cfg(feature = "io")]
    pub(in crate::stitch) fn scans(&self) -> impl Iterator<Item = (&'a Scan<'a>, usize)> {
        self.rounds.iter().scan(0, |next, round| {
            Some((round.scan, std::mem::replace(next, *next + round.scan.channel_count())))
        })
    }

    pub(super) fn check_has(&self, time: usize, channel: usize) -> Result<()> {
        Error::check_below("channel", channel, self.shape().c)?;
        self.scan.check_has(time, 0)
    }

    /// Its size in pixels.
    pub fn extent(&self) -> Extent {
        self.size.into()
    }

    /// The position of its first pixel: along each axis, the least of the tiles', less the whole pixels that later
    /// rounds add.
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
        self.check_has(time, channel)?;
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
        let (Round { layer, .. }, c) = self.round_of(c);
        if layer.sample_type == self.sample_type {
            return layer.fuse(t, c, region, memory, out);
        }
        let mut own = Buffer::zeros(Shape::of(region.size), layer.sample_type)?;
        layer.fuse(t, c, region, memory, &mut own.bytes)?;
        Converted::new(&own, self.sample_type).read(&own.shape.whole(), out)
    }
}

impl Source for Mosaic<'_> {
    fn shape(&self) -> Shape {
        let [x, y, z] = self.size;
        let c = self.rounds.iter().map(|round| round.scan.channel_count()).sum();
        Shape { x, y, z, c, ..self.scan.metadata.shape }
    }

    fn sample_type(&self) -> SampleType {
        self.sample_type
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

    fn provide(&self, region: &Region, request: &mut dyn Any) -> Result<()> {
        tasks::answer(region, request, |packer| {
            let (Round { layer, .. }, c) = self.round_of(region.c.start);
            let own = Region { c: c..c + 1, ..region.clone() };
            if region.c.len() == 1 { layer.recipe(packer, &own, self.sample_type) } else { Ok(None) }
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

fn check_size(rounds: &[Round<'_>], size: Size) -> Result<()> {
    let tiles = || rounds.iter().flat_map(|round| round.layer.tiles.iter().zip(&round.scan.tiles));
    let pixels = |size: Size| size.iter().map(|&side| side as f64).product::<f64>();
    let allowed = FREE_PIXELS.max(MOST_GROWTH * tiles().map(|(_, tile)| pixels(tile.size)).sum::<f64>());
    if pixels(size) <= allowed && size.iter().all(|&side| side <= Mosaic::MAX_SIDE) {
        return Ok(());
    }
    let longest = (0..3).max_by_key(|&axis| size[axis]).expect("three axes");
    let mut order: Vec<_> = tiles().map(|(placed, tile)| (placed.cover.origin[longest], tile)).collect();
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
