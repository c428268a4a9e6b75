use imagekit_core::engine::Deformation;
use imagekit_core::executor::array_of_zeros;
use imagekit_core::ndarray::{Array, AsArray};

use super::Resampler;
use crate::{Engine, Error, Field, Image, Output, Rank, Result, Sample, Sink, Source};

/// A [`Resampler`] with a displacement [`Field`]: `out(p) = image(transform(p) + field(p))`, in one interpolation.
///
/// ```
/// use imagekit::ndarray::array;
/// use imagekit::{Engine, Field, Resampler, Shift, Xyz};
///
/// // Each pixel is taken from twice as far along x.
/// let coefficients = [-3.0, 0.0, 3.0, 6.0].map(|x| [x, 0.0, 0.0]);
/// let field = Field::new(Xyz::ZERO, Xyz::all(3.0), Xyz::new(4, 1, 1), coefficients.to_vec())?;
/// let squeezed = Resampler::undoing(Shift::ZERO).field(field).apply(&Engine::cpu(), &array![[0_u8, 10, 20, 30]])?;
/// assert_eq!(squeezed, array![[0, 20, 0, 0]]);
/// # Ok::<(), imagekit::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Deformer(pub(crate) Deformation);

impl From<Resampler> for Deformer {
    fn from(resampler: Resampler) -> Self {
        Self(resampler.0.into())
    }
}

impl Resampler {
    /// Takes each pixel from further on in the image, by the field's displacement at that pixel of the output.
    pub fn field(self, field: Field) -> Deformer {
        Deformer(Deformation { field: Some(field), ..self.0.into() })
    }
}

impl Deformer {
    /// Also undoes the [offset of odd rows](crate::drift::line_offset), whose content lies so many pixels further right.
    pub fn line_offset(self, pixels: f64) -> Self {
        Self(Deformation { line_offset: pixels, ..self.0 })
    }

    /// As [`Resampler::apply`].
    ///
    /// # Errors
    /// As that.
    pub fn apply<'a, P: Sample, D: Rank>(
        &self,
        engine: &Engine,
        image: impl AsArray<'a, P, D>,
    ) -> Result<Array<P, D>> {
        let image = image.into();
        let mut out = array_of_zeros(image.raw_dim())?;
        self.apply_into(engine, image, &mut out).map(|()| out)
    }

    /// As [`Resampler::apply_into`].
    ///
    /// # Errors
    /// As that.
    pub fn apply_into<'a, 'b, P: Sample>(
        &self,
        engine: &Engine,
        image: impl Into<Image<'a, P>>,
        out: impl Into<Output<'b, P>>,
    ) -> Result<()> {
        let image = image.into();
        let mut sink = out.into().into_sink(image.source().size())?;
        self.run(engine, image.source(), &mut *sink)
    }

    pub(crate) fn run(&self, engine: &Engine, image: &dyn Source, sink: &mut dyn Sink) -> Result<()> {
        self.check([image.size(), sink.shape().size()])?;
        engine.deform(image, std::slice::from_ref(&self.0), sink)
    }

    pub(super) fn check(&self, sizes: [imagekit_core::Size; 2]) -> Result<()> {
        match self.0.line_offset {
            value if !value.is_finite() => {
                Err(Error::InvalidValue { what: "the line offset", value, needed: "finite" })
            }
            _ => Resampler(self.0.how).checked(sizes).map(drop),
        }
    }
}
