//! The highest local maxima of surfaces.

use cuda_driver::{Result, Stream};

use crate::kernels::{Source, WARPS, blocks, source};
use crate::size::Sides;
use crate::{Images, Kernels, Real, Size};

pub(crate) static SOURCE: Source = source!("peaks");

// As in `cuda/peaks.cu` and `cuda/ranking.cuh`.
const RUN: usize = 128;
const RUNS_PER_WARP: usize = 8;
const RUNS_PER_REGION: usize = 512;
const NOWHERE: u32 = u32::MAX;

/// A local maximum of a surface that wraps around.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Peak {
    /// The element that it lies on.
    pub position: Size,
    /// That element's value.
    pub height: f64,
    /// The values before and after it along each axis.
    pub beside: [[f64; 2]; 3],
}

/// The `K` highest peaks of a surface.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Surface<const K: usize> {
    /// Highest first. Of equal heights, the first in memory counts as higher, so a plateau has few peaks.
    pub peaks: [Option<Peak>; K],
    /// The root mean square of the whole surface.
    pub rms: f64,
}

#[doc(hidden)]
impl Kernels {
    /// Finds each surface's `K` highest peaks (1 to 31) among the elements at most `reach` from the
    /// origin along each axis. Distances and neighbours wrap around. NaN and -∞ are never peaks.
    ///
    /// # Errors
    /// If the driver fails.
    pub fn peaks<T: Real, const K: usize>(
        &self,
        stream: &Stream,
        surfaces: &Images<'_, T>,
        reach: Size,
    ) -> Result<Vec<Surface<K>>> {
        const { assert!(1 <= K && K < 32, "from 1 to 31 peaks can be found") };
        let (count, size, heights) = (surfaces.len(), surfaces.sides, &surfaces.pixels);
        let reach = reach.map(|reach| u32::try_from(reach).unwrap_or(u32::MAX));
        let parts = size.volume().div_ceil(WARPS * RUNS_PER_WARP * RUN);
        let runs = parts * WARPS * RUNS_PER_WARP;
        let regions = runs.div_ceil(RUNS_PER_REGION);
        let (warps, jobs) = (blocks(count, parts)? * WARPS, blocks(count, regions)?);
        let [count_32, runs, regions, wanted] = [count, runs, regions, K].map(|n| n as u32);

        // SAFETY: every warp of the first kernel writes its run maxima and its sum; every job of the second
        // its K points, which are NOWHERE or within the surface, and its sum; and the third K + 1 records a surface.
        let records = unsafe {
            let (mut maxima, mut squares) =
                (stream.uninit::<T>(warps * RUNS_PER_WARP)?, stream.uninit::<T>(warps)?);
            let arguments = (&mut maxima, &mut squares, heights, size, reach, parts as u32);
            self.launch(stream, (&SOURCE, &["run_maxima", T::NAME]), [count, parts], arguments)?;

            let mut points = stream.uninit::<[T; 2]>(jobs * (K + 1))?;
            let arguments =
                (&mut points, &maxima, &squares, heights, size, reach, count_32, runs, regions, wanted);
            self.launch(stream, (&SOURCE, &["candidates", T::NAME]), [jobs.div_ceil(WARPS), 1], arguments)?;

            let mut records = stream.uninit::<[T; 8]>(count * (K + 1))?;
            let arguments = (&mut records, &points, heights, size, count_32, regions, wanted);
            self.launch(stream, (&SOURCE, &["peaks", T::NAME]), [count.div_ceil(WARPS), 1], arguments)?;
            stream.to_vec(&records)?
        };

        Ok(surfaces_from(&records, size))
    }
}

/// Reads `Peak`s of `cuda/ranking.cuh`: for each surface `K` peaks, and one whose height is the RMS.
pub(crate) fn surfaces_from<T: Real, const K: usize>(records: &[[T; 8]], size: Sides) -> Vec<Surface<K>> {
    let [width, height, _] = size.0;
    let peak = |&[top, x0, x1, y0, y1, z0, z1, index]: &[T; 8]| {
        let index = Some(index.low_word()).filter(|&index| index != NOWHERE)?;
        Some(Peak {
            position: [index % width, index / width % height, index / width / height].map(|at| at as usize),
            height: top.into(),
            beside: [[x0, x1], [y0, y1], [z0, z1]].map(|both| both.map(Into::into)),
        })
    };
    let surface = |records: &[[T; 8]]| Surface {
        peaks: std::array::from_fn(|rank| peak(&records[rank])),
        rms: records[K][0].into(),
    };
    records.chunks_exact(K + 1).map(surface).collect()
}
