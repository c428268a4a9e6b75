use std::fmt;

use super::{Options, RegistrarState, Registration, as_intensities};
use crate::{Batch, Engine, Image, Result, Sample, Source};

/// Registers pairs of images. It holds plans and scratch memory, so keep it for repeated work.
///
/// The two images of a pair may differ in size; their first pixels then coincide at a shift of zero.
/// Pixels that are not finite are left out, as are constant rims and overlays. A batch gives the results that its pairs
/// would give one by one, and on a GPU is many times faster.
pub struct Registrar {
    state: RegistrarState,
}

impl Registrar {
    /// A registrar that computes on `engine`.
    ///
    /// # Errors
    /// If an option is out of range, or the driver fails.
    pub fn new(engine: &Engine, options: Options) -> Result<Self> {
        Ok(Self { state: RegistrarState::for_users(engine, options)? })
    }

    /// Finds how far the content moved from `reference` to `moving`.
    ///
    /// # Errors
    /// If an image is empty or too large, or the GPU fails or has no room for the pair. Images that
    /// do not match are no error: see [`Registration::status`].
    pub fn pair<'a, 'b, P: Sample>(
        &mut self,
        reference: impl Into<Image<'a, P>>,
        moving: impl Into<Image<'b, P>>,
    ) -> Result<Registration> {
        Ok(self.state.pairs(reference.into().source(), moving.into().source())?[0])
    }

    /// Registers each moving image against the reference with the same number. A batch that does not
    /// fit in memory is done in parts.
    ///
    /// # Errors
    /// As [`pair`](Self::pair), or if the batches differ in length.
    pub fn pairs<'a, 'b, P: Sample>(
        &mut self,
        references: impl Into<Batch<'a, P>>,
        moving: impl Into<Batch<'b, P>>,
    ) -> Result<Vec<Registration>> {
        self.state.pairs(references.into().source(), moving.into().source())
    }

    /// Registers each moving image against one reference, which is transformed once. To keep it from
    /// call to call, use a [`Reference`](super::Reference).
    ///
    /// # Errors
    /// As [`pair`](Self::pair).
    pub fn against<'a, 'b, P: Sample>(
        &mut self,
        reference: impl Into<Image<'a, P>>,
        moving: impl Into<Batch<'b, P>>,
    ) -> Result<Vec<Registration>> {
        self.against_source(reference.into().source(), moving.into().source())
    }

    /// Registers each time point of a file or any other source against that of `references`, or against its only one.
    /// The two may differ in sample type. The channels of each are added up.
    ///
    /// # Errors
    /// As [`pairs`](Self::pairs), or if a source fails.
    pub fn sources(&mut self, references: &dyn Source, moving: &dyn Source) -> Result<Vec<Registration>> {
        if references.frame_count() == 1 && moving.frame_count() != 1 {
            return as_intensities([references, moving], |[reference, moving]| {
                self.against_source(reference, moving)
            });
        }
        self.state.pairs(references, moving)
    }

    fn against_source(&mut self, reference: &dyn Source, moving: &dyn Source) -> Result<Vec<Registration>> {
        self.state.keep(Some(reference))?;
        let registrations = self.state.against_kept(moving);
        self.state.keep(None).and(registrations)
    }
}

impl fmt::Debug for Registrar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registrar").finish_non_exhaustive()
    }
}
