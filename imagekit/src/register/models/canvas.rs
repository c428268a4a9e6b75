//! Laying both images of a pair on one grid, so that only a shift is left between them.

use glam::{DAffine3, DMat3, DVec3};
use imagekit_core::engine::{Correlator, Images, Stencil, Warp};
use imagekit_core::{Size, volume};

use super::pyramid::{Level, Pyramid, vector};
use crate::Result;
use crate::register::{Geometry, Options};

/// However small the pairs are, this many pixels of canvases may be worked on at once.
const PIXELS_AT_ONCE: usize = 1 << 20;

/// A grid of square pixels that frames one image of each pair. The finer of the two images is shrunk to the other's scale.
pub(super) struct Canvas<'a> {
    pyramid: &'a Pyramid,
    level: &'a Level,
    /// The side that it frames.
    framed: usize,
    unit: DVec3,
    pub size: Size,
    pub geometry: Geometry,
}

impl<'a> Canvas<'a> {
    /// It frames the larger image, in which the other may lie anywhere.
    pub fn around_larger(pyramid: &'a Pyramid, level: usize) -> Result<Self> {
        Self::new(pyramid, level, usize::from(volume(pyramid.sizes[1]) > volume(pyramid.sizes[0])))
    }

    /// It frames the smaller, and so holds the overlap.
    pub fn around_smaller(pyramid: &'a Pyramid, level: usize) -> Result<Self> {
        Self::new(pyramid, level, usize::from(volume(pyramid.sizes[1]) < volume(pyramid.sizes[0])))
    }

    fn new(pyramid: &'a Pyramid, level: usize, framed: usize) -> Result<Self> {
        let level = &pyramid.levels[level];
        let unit = DVec3::splat(level.unit.x.max(level.unit.y)).with_z(level.unit.z);
        let size =
            (vector(level.sizes[framed]) * level.unit / unit).ceil().to_array().map(|side| side as usize);
        Ok(Self { pyramid, level, framed, unit, size, geometry: Geometry::new(size, size, &Options::new())? })
    }

    /// How many fit in the memory that was reckoned for the pairs.
    pub fn at_once(&self) -> usize {
        let pixels =
            self.pyramid.count() * volume(self.pyramid.sizes[0]).max(volume(self.pyramid.sizes[1])) / 2;
        (pixels.max(PIXELS_AT_ONCE) / volume(self.geometry.first_shape)).max(1)
    }

    /// The map with this linear part that lays the middles of the images on one another.
    pub fn centred(&self, linear: DMat3) -> DAffine3 {
        DAffine3::from_mat3_translation(linear, self.pyramid.centre(1) - linear * self.pyramid.centre(0))
    }

    /// From its pixels to the points of either image.
    fn views(&self, map: DAffine3) -> [DAffine3; 2] {
        let to_other = if self.framed == 0 { map } else { map.inverse() };
        let shrink = to_other.matrix3.determinant().powf(-1.0 / self.pyramid.axes as f64).max(1.0);
        // Without a change of scale, the pixels of the framed image are copied.
        let sides = self.unit * if shrink < 1.05 { 1.0 } else { shrink };
        let middle = 0.5 * (vector(self.level.sizes[self.framed]) - 1.0) * self.level.unit;
        let own = DAffine3::from_mat3_translation(
            DMat3::from_diagonal(sides),
            middle - 0.5 * (vector(self.size) - 1.0) * sides,
        );
        if self.framed == 0 { [own, to_other * own] } else { [to_other * own, own] }
    }

    /// The map that is right if, under this one, the content has moved by so many of its pixels.
    pub fn shifted(&self, map: DAffine3, shift: DVec3) -> DAffine3 {
        DAffine3::from_translation(self.views(map)[1].transform_vector3(shift)) * map
    }

    /// Both images of each pair under its map, with NaN where they have no pixel.
    pub fn lay(
        &self,
        correlator: &mut dyn Correlator,
        maps: &[(usize, DAffine3)],
    ) -> Result<[Images<'static>; 2]> {
        let mut of = |side: usize| {
            let warp = |&(image, map): &(usize, DAffine3)| Warp {
                image,
                transform: self.pyramid.in_pixels(self.views(map)[side], [DVec3::ONE, self.level.unit]),
            };
            correlator.warp(&self.level.images[side], &Vec::from_iter(maps.iter().map(warp)), self.size)
        };
        Ok([of(0)?, of(1)?])
    }

    /// Their detail, which has no step where they end.
    pub fn detail(
        &self,
        correlator: &mut dyn Correlator,
        maps: &[(usize, DAffine3)],
    ) -> Result<[Images<'static>; 2]> {
        let ([a, b], all) = (self.lay(correlator, maps)?, Vec::from_iter(0..maps.len()));
        let mut of = |laid: Images<'_>| correlator.stencil(&laid, &all, Stencil::Detail);
        Ok([of(a)?, of(b)?])
    }
}
