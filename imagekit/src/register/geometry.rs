//! The sizes of a pair, and the shifts and overlaps that they allow.

use imagekit_core::engine::{fused_shape, smooth_shape};

use super::{Doubt, Match, Matches, Method, Options, Precision, Registration};
use crate::{Cuboid, Error, Result, Shift, Xyz};
use imagekit_core::engine::{Overlap, Peak, Window};
use imagekit_core::{Size, volume};

/// The room for mirror images along each axis, where the image is at least this large: about the reach of a whitening filter.
const MIRROR_ROOM: usize = 32;
/// The first pass takes an FFT shape up to this many times as large, at which the fused kernels are still the quicker. It
/// does so on either engine, so that their results agree.
const FUSED_PADDING: f64 = 1.6;
/// Stacks of fewer slices than this are shallow: they may say nothing of z, which is no reason to doubt x and y.
pub(crate) const SHALLOW: usize = 16;
/// A trusted shift has at most this standard error along z, in slices, so that it is seldom a slice off.
const LARGEST_ERROR: f64 = 0.42;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Geometry {
    pub reference: Size,
    pub moving: Size,
    /// Holds either image, and transforms quickly.
    pub fft_shape: Size,
    /// The same for the first pass.
    pub first_shape: Size,
    /// The same with room for mirror images.
    pub wide_fft_shape: Size,
    max_shift: f64,
}

impl Geometry {
    pub fn new(reference: Size, moving: Size, options: &Options) -> Result<Self> {
        if let Some(&size) = [reference, moving].iter().find(|size| size.contains(&0)) {
            return Err(Error::EmptyImage { size });
        }
        let both = [0, 1, 2].map(|axis| reference[axis].max(moving[axis]));
        let too_large = || Error::TooLarge { size: both };
        let fft_shape = smooth_shape(both).ok_or_else(too_large)?;
        let pays = |fused: &Size| volume(*fused) as f64 <= FUSED_PADDING * volume(fft_shape) as f64;
        let is_fused = both[2] == 1 || options.precision == Precision::F32;
        let first_shape = fused_shape(both).filter(|fused| is_fused && pays(fused)).unwrap_or(fft_shape);
        let wide_fft_shape = match options.method {
            Method::Fast => fft_shape,
            Method::Robust => {
                let mirrored = both.map(|side| if side > 1 { side + side.min(MIRROR_ROOM) } else { 1 });
                smooth_shape(mirrored).ok_or_else(too_large)?
            }
        };
        let max_shift = options.max_shift.unwrap_or(f64::INFINITY);
        Ok(Self { reference, moving, fft_shape, first_shape, wide_fft_shape, max_shift })
    }

    /// The size that holds either image.
    pub fn either(&self) -> Size {
        [0, 1, 2].map(|axis| self.reference[axis].max(self.moving[axis]))
    }

    /// An upper estimate of the scratch memory that a pair takes.
    pub fn bytes_per_pair(&self, options: &Options) -> usize {
        let buffers = match options.method {
            Method::Fast => 6,
            Method::Robust => 14,
        };
        let real = match options.precision {
            Precision::F32 => 4,
            Precision::F64 => 8,
        };
        /// For the sums that come back, which outweigh the pixels of small images. Heuristic.
        const MEASURES: usize = 32 << 10;
        buffers * real * volume(self.wide_fft_shape).max(volume(self.first_shape)) + MEASURES
    }

    /// Along how many axes there is more than one pixel.
    pub fn dimensions(&self) -> usize {
        (0..3).filter(|&axis| self.reference[axis].min(self.moving[axis]) > 1).count()
    }

    /// The largest whole shift to look at along each axis.
    pub fn reach(&self) -> Size {
        self.first_shape.map(|side| side.min(self.max_shift.round() as usize))
    }

    /// The allowed shifts that a peak of a circular correlation of this `shape` may stand for, among those that
    /// overlap by at least `least_overlap`, which is positive.
    pub fn unwrap_peak(
        &self,
        peak: &Peak,
        shape: Size,
        least_overlap: f64,
    ) -> impl Iterator<Item = Shift> + use<'_> {
        let (subpixel, reach) = (peak.fraction(), self.reach());
        // Along each axis, the shift and the fraction of the side that overlaps, without and with a wrap.
        let ways = Xyz::from_fn(|axis| {
            [0, shape[axis]].map(|wrap| {
                let whole = peak.position[axis] as f64 - wrap as f64;
                let fraction =
                    if whole.abs() <= reach[axis] as f64 { self.fraction_along(axis, whole) } else { 0.0 };
                (whole + subpixel[axis].clamp(-0.499, 0.499), fraction)
            })
        });
        (0..8_usize).filter_map(move |wraps| {
            let way = Xyz::from_fn(|axis| ways[axis][wraps >> axis & 1]);
            (way.x.1 * way.y.1 * way.z.1 >= least_overlap)
                .then(|| self.whole_where_thin(way.map(|way| way.0)))
        })
    }

    /// Rounds the shift along the axes on which it cannot be told to a fraction of a pixel.
    fn whole_where_thin(&self, shift: Shift) -> Shift {
        shift.zip_with(self.thick_axes(shift), |along, is_thick| if is_thick { along } else { along.round() })
    }

    /// The axes along which the overlap is long enough to show a fraction of a pixel.
    pub fn thick_axes(&self, shift: Shift) -> Xyz<bool> {
        Xyz::from_array(self.overlap([0; 2], shift).size).map(|side| side >= 4)
    }

    pub fn is_shallow(&self) -> bool {
        self.reference[2].min(self.moving[2]) < SHALLOW
    }

    /// The logarithm of how many independent shifts were as likely as this one, if a pixel is worth so many `samples`. A
    /// shift is taken to be as likely as its overlap is wide. The factor counts the bands that are tried.
    pub fn log_shifts(&self, shift: Shift, samples: f64) -> f64 {
        let reach = |side: usize| (side as f64).min(2.0 * self.max_shift + 1.0);
        let pixels: f64 = self.either().map(reach).iter().product();
        (3.0 * (1.0 + samples * pixels) / self.overlap_fraction(shift).max(1e-3)).ln()
    }

    /// Brings a shift within the maximum.
    pub fn limit(&self, shift: Shift) -> Shift {
        shift.map(|along| along.clamp(-self.max_shift, self.max_shift))
    }

    /// The answer for a pair. The maximum takes the blame if the shift is past it to the nearest pixel,
    /// or if it kept shifts out of a search that found nothing.
    pub fn conclude(&self, matches: &Matches, correlation: f64) -> Registration {
        let Some(&Match { shift, covariance, .. }) = matches.all.first() else {
            return Registration::NO_SIGNAL;
        };
        let errors = covariance.errors();
        let is_precise = covariance.is_within_a_pixel() && (errors.z <= LARGEST_ERROR || self.is_shallow());
        let is_limited =
            !matches.explains_all && self.either().iter().any(|&side| self.max_shift < (side - 1) as f64);
        let doubt = match matches.is_sure {
            _ if shift.iter().any(|along| along.abs() > self.max_shift + 0.5) => Some(Doubt::TooFar),
            true => (!is_precise).then_some(Doubt::Imprecise),
            false => Some(if is_limited { Doubt::TooFar } else { matches.doubt }),
        };
        // A free direction is seldom quite along z.
        let shift = Shift { z: if errors.z.is_finite() { shift.z } else { shift.z.round() + 0.0 }, ..shift };
        Registration::new(self.limit(shift), errors, correlation, doubt, matches)
    }

    /// Where the overlap starts and ends in the reference.
    fn span_along(&self, axis: usize, shift: f64) -> (f64, f64) {
        let start = (-shift).clamp(0.0, self.reference[axis] as f64);
        (start, (self.moving[axis] as f64 - shift).clamp(start, self.reference[axis] as f64))
    }

    /// The overlap as a fraction of the largest that the two sizes allow.
    pub fn overlap_fraction(&self, shift: Shift) -> f64 {
        (0..3).map(|axis| self.fraction_along(axis, shift[axis])).product()
    }

    fn fraction_along(&self, axis: usize, shift: f64) -> f64 {
        let (start, end) = self.span_along(axis, shift);
        (end - start) / self.reference[axis].min(self.moving[axis]) as f64
    }

    /// The overlap of two images at the nearest whole shift.
    pub fn overlap(&self, images: [usize; 2], shift: Shift) -> Overlap {
        let shift = shift.map(|along| along.round() as isize).to_array();
        let [Cuboid { origin: start, size }, _] = Cuboid::shared(self.reference, self.moving, shift);
        Overlap { images, start, size, shift }
    }

    /// Windows in the reference and the moving image that frame the same content.
    pub fn windows(&self, image: usize, shift: Shift) -> [Window; 2] {
        let spans = Xyz::from_fn(|axis| self.span_along(axis, shift[axis]));
        let (start, end) = (spans.map(|span| span.0), spans.map(|span| span.1));
        let moved =
            |edge: Shift| (edge + shift).zip_with(Shift::of(self.moving), |at, side| at.clamp(0.0, side));
        [[start, end], [start, end].map(moved)].map(|[start, end]| Window {
            image,
            start: start.to_array(),
            end: end.to_array(),
        })
    }
}
