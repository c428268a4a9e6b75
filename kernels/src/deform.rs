//! Resampling frames under displacement fields, adding them up, and holding them against a template.

use bytemuck::{Pod, Zeroable};
use cuda_driver::{ByValue, DeviceBuffer, DeviceSlice, DeviceSliceMut, Error, Result, Stream};

use crate::kernels::{Source, THREADS, WARPS, source};
use crate::launches::{Cost, launches, pieces};
use crate::size::{Sides, check_count};
use crate::{Images, Kernels, Size, Voxel};

const SOURCE: Source = source!("deform");

/// A thread adds this many frames in one launch at most, since it does so one after another.
const FRAMES_AT_ONCE: usize = 4096;

/// The cost of one pixel from a frame of this size.
fn sample_cost([.., depth]: Size) -> Cost {
    Cost::plain(if depth == 1 { 600 } else { 2000 })
}

/// Where each output pixel `p` lies in one frame: at `p + rows · (p, 1) + field(p)`. This is `Move` in `cuda/deform.cu`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct FrameMove {
    /// The affine part, less the identity.
    pub rows: [[f32; 4]; 3],
    /// Where the field, a uniform cubic B-spline, has its second knot.
    pub origin: [f32; 3],
    /// One over the spacing of its knots.
    pub per_pixel: [f32; 3],
    /// How many it has along each axis: 1, or 4 or more. All are 0 if there is no field.
    pub knots: [u32; 3],
    /// Where they begin among those of the batch.
    pub first_knot: u32,
    /// The template's pixel that the output's first is held against.
    pub corner: [u32; 3],
    /// 0 for the nearest pixel, 1 for a straight line and 3 for a Catmull-Rom spline. Sums take Lagrange's cubic.
    pub order: u32,
    /// What is added to x in the frame's odd rows.
    pub line_offset: f32,
    /// The value outside the frame. Sums leave such pixels out.
    pub fill: f32,
    /// Sums take a value as `(value − offset) · gain`.
    pub offset: f32,
    /// See `offset`.
    pub gain: f32,
}

/// A move for each frame of a batch, and the knots of all their fields, each as `[x, y, z, unused]`.
#[derive(Clone, Debug, Default)]
pub struct FrameMoves {
    /// One for each frame.
    pub moves: Vec<FrameMove>,
    /// With x changing fastest within a field.
    pub knots: Vec<[f32; 4]>,
}

impl FrameMoves {
    /// Checks that there are `count` moves, whose knots exist, and uploads both.
    fn upload(
        &self,
        stream: &Stream,
        count: usize,
    ) -> Result<(DeviceBuffer<FrameMove>, DeviceBuffer<[f32; 4]>)> {
        check_count(self.moves.len(), count, "the moves")?;
        for FrameMove { knots, first_knot, .. } in self.moves.iter().filter(|each| each.knots[0] != 0) {
            let end = Sides::new(knots.map(|count| count as usize))?.volume() + *first_knot as usize;
            if knots.iter().any(|count| (2..4).contains(count)) || end > self.knots.len() {
                return Err(Error::invalid_input(format_args!(
                    "a field of {knots:?} knots from number {first_knot} of {} is refused: each axis needs 1, or 4 or more",
                    self.knots.len()
                )));
            }
        }
        Ok((stream.to_device(&self.moves)?, stream.to_device(&self.knots)?))
    }
}

/// A template, and the window of equal patches that frames are held against it in.
#[derive(Clone, Copy, Debug)]
pub struct PatchTemplate<'a> {
    /// As `[z, channel, y, x]`: the template, and its gradient along one to three axes.
    pub pixels: DeviceSlice<'a, f32>,
    /// The size of each channel.
    pub size: Size,
    /// The size of a patch.
    pub patch: Size,
    /// How many patches the window has along each axis.
    pub counts: Size,
    /// A patch of the template is flat if its variance is below this fraction of its mean square.
    pub flat: f32,
}

/// This is `PatchGrid` in `cuda/deform.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PatchGrid {
    patch: Sides,
    counts: Sides,
    size: Sides,
    channels: u32,
    flat: f32,
}

#[doc(hidden)]
impl Kernels {
    /// Resamples each frame under its move, into an image of `out_size`. Integers are rounded, and clamped to their range.
    ///
    /// # Errors
    /// If `out_size` is empty or too large, there is not a move and an output for each frame, a field lacks knots, or `out`
    /// overlaps the frames.
    pub fn deform<'o, P: Voxel>(
        &self,
        stream: &Stream,
        frames: &Images<'_, P>,
        moves: &FrameMoves,
        out_size: Size,
        out: impl Into<DeviceSliceMut<'o, P>>,
    ) -> Result<()> {
        let (mut out, out_sides) = (out.into(), Sides::new(out_size)?);
        out_sides.check_len(out.len(), frames.len(), "the resampled frames")?;
        frames.check_disjoint(&out)?;
        let ((moves, knots), parts) =
            (moves.upload(stream, frames.len())?, out_sides.volume().div_ceil(THREADS));
        for blocks in launches(stream, [frames.len(), parts], sample_cost(frames.size()))? {
            let (pixels, first) = (&frames.pixels, blocks.start as u32);
            let arguments = (&mut out, pixels, &moves, &knots, frames.sides, out_sides, parts as u32, first);
            // SAFETY: each frame has its move and its output, and the kernel clamps every tap to the frame or to its field's knots.
            unsafe { self.launch(stream, (&SOURCE, &["deform", P::NAME]), [blocks.len(), 1], arguments) }?;
        }
        Ok(())
    }

    /// For each pixel of an image of `size`: the sum of the moved frames that are finite there, and their number.
    ///
    /// # Errors
    /// As [`deform`](Self::deform).
    pub fn add_frames<P: Voxel>(
        &self,
        stream: &Stream,
        frames: &Images<'_, P>,
        moves: &FrameMoves,
        size: Size,
    ) -> Result<Vec<[f32; 2]>> {
        let (sides, (moves, knots)) = (Sides::new(size)?, moves.upload(stream, frames.len())?);
        if frames.is_empty() {
            return Ok(vec![[0.0; 2]; sides.volume()]);
        }
        let parts = sides.volume().div_ceil(THREADS);
        // SAFETY: a thread writes each sum for the first frames, and only later ones read it; frames are read as `deform` does.
        unsafe {
            let mut sums = stream.uninit::<[f32; 2]>(sides.volume())?;
            for added in pieces(frames.len(), FRAMES_AT_ONCE) {
                for blocks in launches(stream, [1, parts], sample_cost(frames.size()) * added.len())? {
                    let [first, end, block] = [added.start, added.end, blocks.start].map(|n| n as u32);
                    let arguments =
                        (&mut sums, &frames.pixels, &moves, &knots, frames.sides, sides, first, end, block);
                    self.launch(stream, (&SOURCE, &["add_frames", P::NAME]), [blocks.len(), 1], arguments)?;
                }
            }
            stream.to_vec(&sums)
        }
    }

    /// For each patch of each moved frame `f`, over the pixels where it and the template `T` are finite: their number; the means of `f`
    /// and `T`; about those, `Σ f²`, `Σ T²` and `Σ f T`; and `Σ g (f − a T)` for each gradient `g`, with `a = Σ f T / Σ T²`.
    ///
    /// # Errors
    /// As [`deform`](Self::deform); and if the template has not 2 to 4 channels, or a window reaches outside it.
    pub fn patch_sums<P: Voxel>(
        &self,
        stream: &Stream,
        frames: &Images<'_, P>,
        moves: &FrameMoves,
        template: &PatchTemplate<'_>,
    ) -> Result<Vec<[f32; 9]>> {
        let &PatchTemplate { pixels, size, patch, counts, flat } = template;
        let [sides, patch_sides, count_sides] = [Sides::new(size)?, Sides::new(patch)?, Sides::new(counts)?];
        let channels = sides.count_in(pixels.len(), "the template's channels")?;
        let fits = |each: &FrameMove| {
            (0..3).all(|axis| each.corner[axis] as usize + patch[axis] * counts[axis] <= size[axis])
        };
        if !(2..=4).contains(&channels) || !moves.moves.iter().all(fits) {
            return Err(Error::invalid_input(format_args!(
                "a template of {size:?} in {channels} channels is refused: it needs 2 to 4, and must hold each window of \
                 {counts:?} patches of {patch:?}"
            )));
        }
        let grid = PatchGrid {
            patch: patch_sides,
            counts: count_sides,
            size: sides,
            channels: channels as u32,
            flat,
        };
        let ((moves, knots), parts) =
            (moves.upload(stream, frames.len())?, count_sides.volume().div_ceil(WARPS));
        // SAFETY: a warp writes the sums of each patch; every window lies in the template, and frames are read as `deform` does.
        unsafe {
            let mut sums = stream.uninit::<[f32; 9]>(frames.len() * count_sides.volume())?;
            let cost = sample_cost(frames.size()) * patch_sides.volume().div_ceil(32);
            for blocks in launches(stream, [frames.len(), parts], cost)? {
                let arguments = (
                    &mut sums,
                    &frames.pixels,
                    &moves,
                    &knots,
                    &pixels,
                    ByValue(grid),
                    frames.sides,
                    parts as u32,
                    blocks.start as u32,
                );
                self.launch(stream, (&SOURCE, &["patch_sums", P::NAME]), [blocks.len(), 1], arguments)?;
            }
            stream.to_vec(&sums)
        }
    }
}
