//! Batched Fourier transforms, correlations, and the sums that judge them.

use std::any::Any;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Comparison, Gains, Measured, Overlap, OverlapSums, Place, RingSums, Surface, Warper, Window};
use crate::{Result, Size, Source};

/// The floating-point type that transforms are computed in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Precision {
    /// Single precision, whose rounding is far below the noise of real images. So is that of half precision, in which a GPU
    /// stores some spectra between two passes.
    #[default]
    F32,
    /// Double precision, which takes twice the memory.
    F64,
}

/// What a backend keeps of a batch, in a type of its own.
pub type Handle = Box<dyn Any + Send + Sync>;

/// Images of one size on a backend. Operations read them standardised to mean 0 and variance 1, with 0 in place of
/// pixels that are not finite.
#[derive(Debug)]
pub struct Images<'a> {
    /// The source's own pixels, where the backend reads those in place.
    pub borrowed: Option<&'a [u8]>,
    /// All else.
    pub handle: Handle,
}

/// The half spectra of real images, on a backend.
#[derive(Debug)]
pub struct Spectra(pub Handle);

impl Images<'_> {
    /// The handle of the backend that made them. No other is given them.
    pub fn own<T: Any>(&self) -> &T {
        self.handle.downcast_ref().expect("images of this backend")
    }
}

impl Spectra {
    /// As [`Images::own`].
    pub fn own<T: Any>(&self) -> &T {
        self.0.downcast_ref().expect("spectra of this backend")
    }

    /// Likewise, by value.
    pub fn into_own<T: Any>(self) -> T {
        *self.0.downcast().expect("spectra of this backend")
    }
}

/// How images are put at the origin of a transform's larger shape, so that their edges do not ring.
#[derive(Clone, Copy, Debug)]
pub enum Apodization<'a> {
    /// Each of these windows, less the mean under it, tapering over this fraction of each side.
    Windows(&'a [Window], f64),
    /// Each of these images, continued by mirror images that fade into one another.
    Mirrored(&'a [usize]),
    /// Every image, tapering over this fraction of each side. The spectra serve only [`Weighting::Phase`], which lets a
    /// backend leave the last pass of the transform to the correlation.
    Tapered(f64),
}

impl Apodization<'_> {
    /// How many spectra it makes of a batch of so many images.
    pub fn count(&self, images: usize) -> usize {
        match self {
            Self::Windows(windows, _) => windows.len(),
            Self::Mirrored(picks) => picks.len(),
            Self::Tapered(_) => images,
        }
    }
}

/// How a cross-power spectrum is weighted before it is transformed back and searched.
#[derive(Clone, Copy, Debug)]
pub enum Weighting<'a> {
    /// By each pair's gains, or by the only ones. Peaks are sought at shifts of at most this size.
    Gains(&'a [Gains], Size),
    /// Phase correlation.
    Phase(&'a Whitening),
}

/// Phase correlation's weighting of a cross-power `c`: `gains · c / (|c| + guard)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Whitening {
    /// The gain of each ring of frequency.
    pub gains: Gains,
    /// It must be positive.
    pub guard: f64,
    /// The largest shift along each axis at which a peak is sought.
    pub reach: Size,
}

/// What [`Correlator::correlate_pair`] finds.
#[derive(Debug)]
pub struct LonePair {
    /// The two images, until the next such call.
    pub images: [Images<'static>; 2],
    /// Their phase correlation.
    pub surface: Surface,
    /// Their overlaps at no shift, and at each that the highest peak can stand for.
    pub measured: Measured,
}

/// One worker's transforms. Wherever two batches meet, a first batch of one item is paired with every item of the second.
///
/// Sources have one channel of `u8`, `u16` or `f32`. Each method fails as those of [`Backend`](super::Backend) do.
pub trait Correlator: Warper + Send + Sync {
    /// Brings frames to the backend, borrowing them where they already are there.
    fn load<'a>(&mut self, source: &'a dyn Source, frames: Range<usize>) -> Result<Images<'a>>;

    /// Copies all the frames of a source to the backend.
    fn keep(&mut self, source: &dyn Source) -> Result<Images<'static>>;

    /// Frees scratch memory and plans.
    fn release(&mut self);

    /// The forward transforms, of this shape.
    fn transform(
        &mut self,
        images: &Images<'_>,
        apodization: Apodization<'_>,
        shape: Size,
    ) -> Result<Spectra>;

    /// A second copy of spectra, for an operation that uses them up.
    fn copy_spectra(&mut self, spectra: &Spectra) -> Result<Spectra>;

    /// Multiplies each spectrum by its gains, and transforms back. The images have the transform's shape, and are read as
    /// they are. Whatever varies along one axis alone takes the gains `on_axes`, if there are any.
    fn inverse(
        &mut self,
        spectra: Spectra,
        gains: &[Gains],
        on_axes: Option<&[Gains]>,
    ) -> Result<Images<'static>>;

    /// The highest peaks of each pair's circular correlation, `F⁻¹(w · B · conj A)`.
    fn correlate(&mut self, a: &Spectra, b: Spectra, weighting: Weighting<'_>) -> Result<Vec<Surface>>;

    /// Those correlations themselves, one after another, on the host.
    fn correlations(&mut self, a: &Spectra, b: Spectra, gains: &[Gains]) -> Result<Vec<f32>>;

    /// Loads, tapers and phase-correlates a single pair. Returns `None` unless that is sooner done than by the separate
    /// operations.
    fn correlate_pair(
        &mut self,
        _pair: [&dyn Source; 2],
        _taper: f64,
        _shape: Size,
        _whitening: &Whitening,
    ) -> Result<Option<LonePair>> {
        Ok(None)
    }

    /// Sums each pair over each [ring](super::ring_count) of frequency, with the cross-power aligned at the pair's shift.
    fn ring_sums(&mut self, a: &Spectra, b: &Spectra, shifts: &[[f64; 3]]) -> Result<Vec<RingSums>>;

    /// The [ring sums](Self::ring_sums) of what lies under each place's [windows](Apodization::Windows).
    fn compare(
        &mut self,
        images: [&Images<'_>; 2],
        places: &[Place],
        taper: f64,
        shape: Size,
    ) -> Result<(Comparison, Vec<RingSums>)> {
        Comparison::in_steps(self, images, places, taper, shape)
    }

    /// [Filters](Self::inverse) what was compared at each place, by gains that leave a mean square of at most 1, and sums
    /// the quadrants of an overlap, row by row. The first has half of its width and height, rounded down.
    fn quadrant_sums(
        &mut self,
        comparison: Comparison,
        pairs: &[([Gains; 2], Overlap)],
    ) -> Result<Vec<[OverlapSums; 4]>> {
        comparison.quadrant_sums(self, pairs)
    }

    /// Sums over overlaps, under a window that tapers over the fraction `taper` of each side.
    fn overlaps(
        &mut self,
        a: &Images<'_>,
        b: &Images<'_>,
        overlaps: &[Overlap],
        taper: f64,
    ) -> Result<Vec<OverlapSums>>;

    /// One image on the host, as it is stored, with its size.
    fn pixels(&mut self, images: &Images<'_>, image: usize) -> Result<(Vec<f32>, Size)>;

    /// Lowers each pixel that is [hot](super::HOT_OVER_RANGE) in both images of a pair, which have one size, to its
    /// brightest neighbour in the plane. Returns `None` if there is no such pixel.
    fn without_hot_pixels(&mut self, a: &Images<'_>, b: &Images<'_>) -> Result<Option<[Images<'static>; 2]>>;
}
