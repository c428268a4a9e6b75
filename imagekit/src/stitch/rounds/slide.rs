//! A placed round as registration sees it, and any view of it.

use imagekit_core::Size;
use imagekit_core::executor::Bytes;

use crate::camera::{Fixed, Specimen};
use crate::register::Parameters;
use crate::stitch::fuse::{self, Layer};
use crate::stitch::measure::Registered;
use crate::stitch::{PlaceOptions, Position, Scan, Tile, second_look};
use crate::{
    Crop, Cuboid, Interpolation, Mask, Region, Result, SampleType, Shape, Shift, Source, Transform, Xyz,
};

/// One channel and time point of a round, without what stays with the camera. That would match itself where the slide has
/// hardly moved.
pub(super) struct Slide<'a> {
    pub scan: &'a Scan<'a>,
    pub positions: Vec<Position>,
    crops: Vec<Crop<&'a dyn Source>>,
    mask: Option<Mask>,
    fixed: Fixed,
    has_ripple: bool,
    /// The tiles from left to right, and the greatest width among them.
    by_x: (Vec<usize>, f64),
}

impl<'a> Slide<'a> {
    pub fn new(
        scan: &'a Scan<'a>,
        positions: Vec<Position>,
        channel: usize,
        options: &PlaceOptions,
    ) -> Result<Self> {
        let crop = |n: usize| {
            Crop(&*scan.sources[n] as _, Region::of(options.time, channel, Cuboid::whole(scan.tiles[n].size)))
        };
        let mut by_x = Vec::from_iter(0..positions.len());
        by_x.sort_by(|&a, &b| positions[a].x.total_cmp(&positions[b].x));
        let by_x = (by_x, scan.tiles.iter().map(|tile| tile.size[0] as f64).fold(0.0, f64::max));
        let (crops, mask) = ((0..positions.len()).map(crop).collect(), options.mask.clone());
        let slide = Self { scan, positions, crops, mask, fixed: Fixed::default(), has_ripple: false, by_x };

        let specimens = Vec::from_iter((0..slide.crops.len()).map(|n| slide.tile(n)));
        let sources = &Vec::from_iter(specimens.iter().map(|specimen| specimen as &dyn Source));
        let registered =
            Registered { tiles: &scan.tiles, sources, max_shift: None, parameters: &Parameters::LINK };
        let (fixed, has_ripple) =
            (second_look::find(registered, true)?, second_look::has_ripple(registered)?);
        Ok(Self { fixed, has_ripple, ..slide })
    }

    /// Takes any ripple out of all that is read. It is enough that one of two rounds loses it, whose reads are wide.
    pub fn without_ripple(mut self) -> Self {
        self.fixed.has_ripple = self.has_ripple;
        self
    }

    /// A tile as `f32`, with NaN where it is invalid.
    pub fn tile(&self, n: usize) -> Specimen<'_> {
        Specimen { source: &self.crops[n], mask: self.mask.as_ref(), fixed: Some(&self.fixed) }
    }

    pub fn size(&self, n: usize) -> Size {
        self.scan.tiles[n].size
    }

    pub fn bounds(&self) -> [Position; 2] {
        bounds(&self.scan.tiles, &self.positions)
    }

    /// Where a tile's middle lies.
    pub fn centre_of(&self, n: usize) -> Position {
        self.positions[n] + middle(self.size(n))
    }

    /// The tiles that meet a rectangle between two positions, at any depth.
    pub fn meeting(&self, [least, most]: [Position; 2]) -> impl Iterator<Item = usize> {
        let (order, widest) = &self.by_x;
        let [start, end] =
            [least.x - widest, most.x + 0.5].map(|x| order.partition_point(|&n| self.positions[n].x < x));
        order[start..end.max(start)].iter().copied().filter(move |&n| {
            (0..2).all(|axis| {
                let start = self.positions[n][axis] - 0.5;
                start <= most[axis] && start + self.size(n)[axis] as f64 >= least[axis]
            })
        })
    }
}

/// A slide, fused as a tile of some size would see it: `view(p) = slide(transform(p))`. It is NaN where there is no tile.
pub(super) struct View<'a> {
    pub slide: &'a Slide<'a>,
    pub transform: Transform,
    pub size: Size,
}

impl Source for View<'_> {
    fn shape(&self) -> Shape {
        Shape::of(self.size)
    }

    fn sample_type(&self) -> SampleType {
        SampleType::F32
    }

    fn read(&self, region: &Region, out: &mut [u8]) -> Result<()> {
        let Cuboid { origin, size } = region.cuboid();
        let to_slide = self.transform * Xyz::of(origin).into();
        let tiles = Vec::from_iter(self.slide.meeting(fuse::bounds(to_slide, size)));
        let specimens = Vec::from_iter(tiles.iter().map(|&n| self.slide.tile(n)));
        let mut layer = Layer::new(specimens.iter().map(|tile| tile as _).collect(), SampleType::F32);
        (layer.zero, layer.fill) = (self.slide.scan.metadata.stored_zero(), Some(f64::NAN));
        let transforms = tiles.iter().map(|&n| to_slide.inverse() * self.slide.positions[n].into());
        layer.turn(transforms, Interpolation::Cubic, size);
        layer.fuse(0, 0, Cuboid::whole(size), &mut Bytes::default(), out)
    }
}

/// The middle of an image, among its pixels.
pub(super) fn middle(size: Size) -> Position {
    (Xyz::of(size) - Xyz::all(1.0)) * 0.5
}

/// The least and the greatest position of a pixel, along each axis.
pub(super) fn bounds(tiles: &[Tile], positions: &[Position]) -> [Position; 2] {
    let start = [f64::MAX, f64::MIN].map(Xyz::all);
    tiles.iter().zip(positions).fold(start, |[least, most], (tile, &position)| {
        [least.zip_with(position, f64::min), most.zip_with(position + middle(tile.size) * 2.0, f64::max)]
    })
}

pub(super) fn centre([least, most]: [Position; 2]) -> Position {
    (least + most) * 0.5
}

/// How many of the first round's pixels one of a later round's is along each axis, as far as both are calibrated.
pub(super) fn scale(first: &Scan<'_>, later: &Scan<'_>) -> Xyz<f64> {
    /// Files round their pixel sizes by less than this, and no objective differs from another by more than the second.
    const RATIOS: [f64; 2] = [1.001, 100.0];
    let [own, unit] = [later, first].map(|scan| {
        let size = &scan.metadata.calibration;
        Xyz::new(size.x, size.y.or(size.x), size.z.filter(|_| scan.has_stacks()))
    });
    let differs = |ratio: &f64| (RATIOS[0]..RATIOS[1]).contains(&ratio.max(ratio.recip()));
    own.zip_with(unit, |own, unit| own.zip(unit).map(|(own, unit)| own / unit).filter(differs).unwrap_or(1.0))
}

pub(super) fn scaling(Xyz { x, y, z }: Xyz<f64>) -> Transform {
    Transform::from_rows([[x, 0.0, 0.0, 0.0], [0.0, y, 0.0, 0.0], [0.0, 0.0, z, 0.0]])
}

/// From a later round's positions to the first round's, if the stage is right; but with their centres together if they would
/// not meet, and always along z, since every round is focused anew.
pub(super) fn by_stage(first: [Position; 2], later: [Position; 2], scale: Xyz<f64>) -> Transform {
    let later = later.map(|end| scaling(scale).apply(end));
    let meet = (0..2).all(|axis| later[0][axis] < first[1][axis] && first[0][axis] < later[1][axis]);
    let apart = centre(first) - centre(later);
    Transform::from(if meet { Shift::new(0.0, 0.0, apart.z) } else { apart }) * scaling(scale)
}
