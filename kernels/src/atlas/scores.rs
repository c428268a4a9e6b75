//! Comparing crops with the stacks of an atlas.

use cuda_driver::{Error, Result, Stream, Texel};

use super::{Atlas, Extent4d};
use crate::kernels::{Source, blocks};
use crate::{Images, Kernels, Pixel};

const SOURCE: Source = Source { name: "layer_scores", ptx: include_str!("../../ptx/layer_scores.ptx") };

#[doc(hidden)]
impl Kernels {
    /// The correlation coefficient of each crop with each layer of its stack, crop by crop. Crop `i` belongs to image
    /// `(first_stack + i) % images`. A pixel that is not finite counts as its image's mean, and a score is NaN if
    /// either image is flat.
    ///
    /// # Errors
    /// If the crops are not of the images' size.
    pub fn layer_scores<P: Pixel, S: Pixel + Texel>(
        &self,
        stream: &Stream,
        crops: &Images<'_, P>,
        stacks: &Atlas<S>,
        first_stack: usize,
    ) -> Result<Vec<f32>> {
        let extent @ Extent4d { width, height, images, layers } = stacks.extent();
        if crops.size() != [width, height, 1] {
            return Err(Error::invalid_input(format_args!(
                "comparing crops of {:?} with {extent}: they must have the images' size",
                crops.size()
            )));
        }
        let (mut scores, levels) = (stream.zeros(blocks(crops.len(), layers)?)?, self.levels(stream, crops)?);
        let arguments =
            (&mut scores, &crops.pixels, &levels, stacks.texture(), (first_stack % images) as u32);
        // SAFETY: each block reads one crop, its level and one image of the same size, and writes one score.
        unsafe {
            self.launch(
                stream,
                (&SOURCE, &["layer_scores", P::NAME, S::NAME]),
                [crops.len(), layers],
                arguments,
            )
        }?;
        stream.to_vec(&scores)
    }
}
