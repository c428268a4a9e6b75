//! Comparing crops with the stacks of an atlas.

use cuda_driver::{Error, Result, Stream, Texel};

use super::{Atlas, Extent4d};
use crate::kernels::{Source, THREADS, blocks};
use crate::launches::{Cost, launches, pieces};
use crate::{Images, Kernels, Pixel};

const SOURCE: Source = Source { name: "layer_scores", ptx: include_str!("../../ptx/layer_scores.ptx") };

/// The pixels in a block's chunk, as in `cuda/layer_scores.cu`.
const CHUNK: usize = 64 * THREADS;
/// The sums of so many chunks are held at once.
const MOST_CHUNKS: usize = 1 << 18;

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
        let (len, first_stack) = (width * height, (first_stack % images) as u32);
        let (parts, cost) = (len.div_ceil(CHUNK), Cost::plain(300 + 60 * len.min(CHUNK).div_ceil(THREADS)));
        for piece in pieces(scores.len(), MOST_CHUNKS.div_ceil(parts)) {
            let [first_score, count, parts_32] = [piece.start, piece.len(), parts].map(|n| n as u32);
            // SAFETY: each block reads a chunk of one crop, its level and that of one image of the same size, and writes
            // its nine sums; then a thread for each score reads those of its parts.
            unsafe {
                let mut sums = stream.uninit::<[f64; 9]>(piece.len() * parts)?;
                for blocks in launches(stream, [piece.len(), parts], cost)? {
                    let (pixels, first) = (&crops.pixels, blocks.start as u32);
                    let arguments = (
                        &mut sums,
                        pixels,
                        &levels,
                        stacks.texture(),
                        first_stack,
                        first_score,
                        parts_32,
                        first,
                    );
                    self.launch(
                        stream,
                        (&SOURCE, &["layer_sums", P::NAME, S::NAME]),
                        [blocks.len(), 1],
                        arguments,
                    )?;
                }
                let blocks = piece.len().div_ceil(THREADS);
                let arguments = (scores.slice_mut(piece)?, &sums, count, parts_32, len as u32);
                self.launch(stream, (&SOURCE, &["layer_scores"]), [blocks, 1], arguments)?;
            }
        }
        stream.to_vec(&scores)
    }
}
