//! The sums of Lucas and Kanade's method over blocks of two images.

use bytemuck::{Pod, Zeroable};
use cuda_driver::{Error, Result, Stream};

use crate::kernels::{Source, WARPS, source};
use crate::launches::{Cost, launches};
use crate::size::Sides;
use crate::{Images, Kernels, Size};

const SOURCE: Source = source!("block_sums");

/// The sums of a block: 1, s, r, s², r², s r; the vectors m, m s, m r and |m|² p; and the symmetric matrices m mᵀ and d dᵀ.
/// There s is the mean of the two images and r their difference; m = ∇s, d = ∇r / 2, and p counts from the block's corner.
pub const BLOCK_TERMS: usize = 30;
/// A warp sums about this many pixels at most, which keeps single precision exact enough and the device busy.
const PART: usize = 2048;

/// A box of one image, cut evenly into blocks, and where it lands in another.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    /// The two images' numbers in their batches.
    pub images: [usize; 2],
    /// Those of `[A | b]`, from a position in the first image to that in the second.
    pub rows: [[f64; 4]; 3],
    /// What the second is multiplied by.
    pub gain: f64,
    /// The box's first pixel.
    pub origin: Size,
    /// Its sides.
    pub size: Size,
    /// How many blocks there are along each.
    pub blocks: Size,
}

/// `Placement` in `cuda/block_sums.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Row {
    rows: [[f64; 4]; 3],
    first_part: u64,
    images: [u32; 2],
    origin: [u32; 3],
    size: Sides,
    blocks: Sides,
    /// Of each block.
    parts: u32,
    gain: f32,
    /// `A` in single precision.
    rounded: [[f32; 3]; 3],
}

impl Row {
    fn all_parts(&self) -> usize {
        self.blocks.volume() * self.parts as usize
    }
}

#[doc(hidden)]
impl Kernels {
    /// The [sums](BLOCK_TERMS) of each block of each placement, along x first. Both images are read as they are, as the
    /// coefficients of cubic B-splines, and positions that need a NaN or a pixel beyond the edge are left out.
    ///
    /// # Errors
    /// If an image is not in its batch, or a box does not lie in the first image or has fewer pixels than blocks.
    pub fn block_sums(
        &self,
        stream: &Stream,
        [a, b]: [&Images<'_, f32>; 2],
        placements: &[Placement],
    ) -> Result<Vec<[f64; BLOCK_TERMS]>> {
        let (mut table, mut first_part) = (Vec::with_capacity(placements.len()), 0);
        for &Placement { images, rows, gain, origin, size, blocks } in placements {
            let fits = |axis: usize| {
                origin[axis].saturating_add(size[axis]) <= a.size()[axis] && blocks[axis] <= size[axis]
            };
            if !(0..3).all(fits) {
                return Err(Error::invalid_input(format_args!(
                    "{blocks:?} blocks of {size:?} pixels from {origin:?} do not fit an image of {:?}",
                    a.size()
                )));
            }
            let (size, blocks) = (Sides::new(size)?, Sides::new(blocks)?);
            let row = Row {
                rows,
                first_part: first_part as u64,
                images: [a.pick(images[0])?, b.pick(images[1])?],
                origin: origin.map(|first| first as u32),
                size,
                blocks,
                parts: (size.volume() / blocks.volume()).div_ceil(PART) as u32,
                gain: gain as f32,
                rounded: rows.map(|[x, y, z, _]| [x, y, z].map(|entry| entry as f32)),
            };
            first_part += row.all_parts();
            table.push(row);
        }
        let Some(most) = table.iter().map(Row::all_parts).max() else { return Ok(Vec::new()) };
        let (on_device, mut out) =
            (stream.to_device(&table)?, stream.zeros::<f32>(first_part * BLOCK_TERMS)?);
        let (parts, name) = (most.div_ceil(WARPS), if a.size()[2] == 1 { "planes" } else { "stacks" });
        let cost = Cost::plain(if a.size()[2] == 1 { 300 } else { 900 }) * (PART / 32);
        for blocks in launches(stream, [table.len(), parts], cost)? {
            let [parts, first] = [parts, blocks.start].map(|n| n as u32);
            let arguments = (&mut out, &a.pixels, &b.pixels, &on_device, a.sides, b.sides, parts, first);
            // SAFETY: each part has its output and each box lies in an image; the kernel tests every position that it reads.
            unsafe { self.launch(stream, (&SOURCE, &["block_sums", name]), [blocks.len(), 1], arguments) }?;
        }
        let found = stream.to_vec(&out)?;
        let (of_parts, mut sums) = (found.as_chunks::<BLOCK_TERMS>().0, Vec::with_capacity(first_part));
        for row in &table {
            let blocks =
                of_parts[row.first_part as usize..][..row.all_parts()].chunks_exact(row.parts as usize);
            sums.extend(blocks.map(|parts| {
                parts.iter().fold([0.0; BLOCK_TERMS], |sum, part| {
                    std::array::from_fn(|n| sum[n] + f64::from(part[n]))
                })
            }));
        }
        Ok(sums)
    }
}
