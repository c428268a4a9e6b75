//! Comparing what lies under two windows, by ring of frequency and then by quadrant, with no image stored on the way.

use bytemuck::{Pod, Zeroable};
use cuda_driver::{DeviceBuffer, DeviceSliceMut, Error, Result, Stream};

use super::columns::{PlaneFilter, Turns};
use super::{Bin, FusedShape};
use crate::kernels::{Source, blocks, source};
use crate::size::check_count;
use crate::window::{Spans, check_taper, holding};
use crate::{
    Gains, Images, Kernels, Overlap, OverlapSums, Pixel, RINGS_PER_CYCLE, RingSums, Window, ring_count,
};

pub(super) static SOURCE: Source = source!("fused_sums");

/// About how many pixels of a window a block sums, a tuning choice; and the most blocks that share one.
const CHUNK: usize = 16384;
const MOST_PARTS: usize = 32;
/// Filtered spectra of rows are stored at this scale. Those of a mean square of 1 are at most the root of the height,
/// which leaves room for gains that are a hundred times too high.
const FILTERED: f64 = 8.0;
/// `STRIP_TERMS` in `cuda/fused/quadrants.cuh`.
const STRIP_TERMS: usize = 6;

/// `Framing` in `cuda/fused/framing.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Framing {
    windows: [Spans; 2],
    turns: Turns,
}

/// The [`RingSums`] of a plane, whose matrices are xx, yy and xy.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PlaneRing {
    bins: f32,
    power: [f32; 2],
    cross: f32,
    slope: [f32; 2],
    curvature: [f32; 3],
    scatter: [f32; 3],
    cross_squared: f32,
}

impl From<PlaneRing> for RingSums {
    fn from(
        PlaneRing { bins, power, cross, slope: [x, y], curvature, scatter, cross_squared }: PlaneRing,
    ) -> Self {
        let matrix = |[xx, yy, xy]: [f32; 3]| [xx, yy, 0.0, xy, 0.0, 0.0].map(f64::from);
        Self {
            bins: bins.into(),
            power: power.map(f64::from),
            cross: cross.into(),
            slope: [x, y, 0.0].map(f64::from),
            curvature: matrix(curvature),
            scatter: matrix(scatter),
            cross_squared: cross_squared.into(),
        }
    }
}

/// What it takes to read the spectra that [`Kernels::compare`] has left.
#[derive(Debug)]
pub struct Comparison {
    shape: FusedShape,
    /// What each spectrum must be multiplied by.
    units: DeviceBuffer<f32>,
}

#[doc(hidden)]
impl Kernels {
    /// Gives the [`ring_sums`](Self::ring_sums) of the spectra of [`window_centred`](Self::window_centred), for pairs of
    /// windows on planes. It leaves those in `spectra`, which has [`plane_bins`](FusedShape::plane_bins) for each window.
    ///
    /// # Errors
    /// Those of the two, and if the shape is a stack's.
    pub fn compare<'o, P: Pixel>(
        &self,
        stream: &Stream,
        [a, b]: [&Images<'_, P>; 2],
        places: &[([Window; 2], [f64; 3])],
        taper: f64,
        shape: FusedShape,
        spectra: impl Into<DeviceSliceMut<'o, Bin>>,
    ) -> Result<(Comparison, Vec<RingSums>)> {
        let (mut spectra, planes, size @ [width, height, _]) =
            (spectra.into(), 2 * places.len(), shape.size());
        shape.check_plane()?;
        check_taper(taper)?;
        check_count(super::count(spectra.as_slice(), shape.plane_bins())?, planes, "the spectra")?;
        for images in [a, b] {
            holding([1, 1, images.size()[2]], size)?;
            images.check_disjoint(&spectra)?;
        }
        let framing = |(windows, shift): &([Window; 2], [f64; 3])| {
            if !shift.iter().all(|along| along.is_finite()) {
                return Err(Error::invalid_input(format_args!("a shift must be finite, not {shift:?}")));
            }
            let spans = [Spans::new(&windows[0], a, taper)?, Spans::new(&windows[1], b, taper)?];
            spans.iter().try_for_each(|spans| holding(spans.along.map(|span| span.end()), size).map(drop))?;
            Ok(Framing { windows: spans, turns: Turns::of(*shift, shape) })
        };
        let framings = stream.to_device(&places.iter().map(framing).collect::<Result<Vec<_>>>()?)?;
        let (parts, rings) = ((width * height).div_ceil(CHUNK).min(MOST_PARTS), ring_count(size));
        let (a_levels, b_levels) = (a.levels.as_ref(), b.levels.as_ref());
        // About half as many threads share a column as a ring is wide.
        let group = (height / (2 * RINGS_PER_CYCLE)).next_power_of_two().min(16);

        // SAFETY: the windows lie within their images, whose rows alone are read. Each has its sums, its unit and its
        // spectrum, and each pair its rings; all are written before they are read.
        unsafe {
            let mut sums = stream.uninit::<[f32; 4]>(blocks(planes, parts)?)?;
            let arguments = (
                &mut sums,
                &a.pixels,
                a_levels,
                a.sides,
                &b.pixels,
                b_levels,
                b.sides,
                &framings,
                parts as u32,
            );
            self.launch(stream, (&SOURCE, &["fused_window_sums", P::NAME]), [planes, parts], arguments)?;

            let mut units = stream.uninit(planes)?;
            let arguments = (
                &mut spectra,
                &mut units,
                &a.pixels,
                a_levels,
                a.sides,
                &b.pixels,
                b_levels,
                b.sides,
                &framings,
                &sums,
                parts as u32,
                planes as u32,
                shape.columns.as_columns(),
            );
            let grid = shape.rows.covering(planes, height / 2)?;
            let variant = shape.rows.reading::<P>(&[a.size()[0], b.size()[0]]);
            self.launch_lines(stream, ("framed_rows", variant), grid, arguments)?;
            self.columns_forward(
                stream,
                shape,
                spectra.slice_mut(..)?,
                height,
                (height as f64).sqrt().recip(),
            )?;

            let mut found = stream.uninit::<PlaneRing>(blocks(places.len(), rings)?)?;
            let [width, height, group, rings_32] = [width, height, group, rings].map(|n| n as u32);
            let arguments = (&mut found, &spectra, &units, &framings, width, height, group, rings_32);
            self.launch(stream, (&SOURCE, &["fused_rings"]), [places.len(), rings], arguments)?;
            Ok((
                Comparison { shape, units },
                stream.to_vec(&found)?.into_iter().map(RingSums::from).collect(),
            ))
        }
    }

    /// Gives the untapered [`overlap_sums`](Self::overlap_sums) of the compared images, as
    /// [`filter_spectra`](Self::filter_spectra) and an unscaled transform back leave them: for each pair those over the
    /// quadrants of its overlap, row by row, of which the first has half of each side, rounded down. The gains must
    /// leave each image a mean square of about 1 or less. The spectra are used up.
    ///
    /// # Errors
    /// If the spectra, the gains and the overlaps are not one for each pair, or an overlap is outside the shape.
    pub fn quadrant_sums<'s>(
        &self,
        stream: &Stream,
        Comparison { shape, units }: Comparison,
        spectra: impl Into<DeviceSliceMut<'s, Bin>>,
        pairs: &[([Gains; 2], Overlap)],
    ) -> Result<Vec<[OverlapSums; 4]>> {
        let (mut spectra, FusedShape { rows, columns, .. }) = (spectra.into(), shape);
        check_count(super::count(spectra.as_slice(), shape.plane_bins())?, units.len(), "the spectra")?;
        check_count(pairs.len(), units.len() / 2, "the overlaps")?;
        let (mut filters, mut strips) = (Vec::with_capacity(units.len()), Vec::with_capacity(units.len()));
        for ([in_a, in_b], overlap) in pairs {
            filters.extend([
                PlaneFilter::new(in_a, [0; 3], shape),
                PlaneFilter::new(in_b, overlap.shift, shape),
            ]);
            strips.extend(Strip::halves(overlap, shape)?);
        }
        self.columns_back(
            stream,
            shape,
            &mut spectra,
            Some((&stream.to_device(&filters)?, &units)),
            FILTERED,
        )?;

        // Half of the rows, which may start anywhere in a pair of lines.
        let parts = (shape.size()[1] / 2 + 3).div_ceil(4 * rows.usual_pairs());
        let (table, count) = (stream.to_device(&strips)?, blocks(strips.len(), parts)?);
        // SAFETY: a block reads lines of its own pair's planes, and writes its sums.
        let partial = unsafe {
            let mut partial = stream.uninit::<f64>(2 * STRIP_TERMS * count)?;
            let arguments =
                (&mut partial, &spectra, &table, FILTERED.recip() as f32, columns.as_columns(), parts as u32);
            self.launch_lines(stream, ("strip_sums", rows), rows.of_usual_blocks(count), arguments)?;
            partial
        };
        let totals = stream.to_vec(&self.fold(stream, partial, parts, 2 * STRIP_TERMS)?)?;
        let (totals, strips) =
            (bytemuck::cast_slice::<_, [[[f64; STRIP_TERMS]; 2]; 2]>(&totals), strips.chunks(2));
        let quadrants = |(totals, strips): (&[[[f64; STRIP_TERMS]; 2]; 2], &[Strip])| {
            std::array::from_fn(|number| strips[number / 2].sums(number % 2, totals[number / 2][number % 2]))
        };
        Ok(totals.iter().zip(strips).map(quadrants).collect())
    }
}

/// `Strip` in `cuda/fused/quadrants.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Strip {
    rows: [u32; 2],
    columns: [u32; 3],
}

impl Strip {
    /// The upper and the lower half of an overlap.
    fn halves(
        overlap @ &Overlap { start, size, shift, .. }: &Overlap,
        shape: FusedShape,
    ) -> Result<[Self; 2]> {
        let fits = |axis: usize, shift: isize| {
            let end = start[axis].checked_add_signed(shift).and_then(|start| start.checked_add(size[axis]));
            end.is_some_and(|end| end <= shape.size()[axis])
        };
        if size.contains(&0) {
            return Ok([Self::zeroed(); 2]);
        } else if !(0..3).all(|axis| fits(axis, 0) && fits(axis, shift[axis])) {
            return Err(Error::invalid_input(format_args!(
                "{overlap:?} does not lie within {:?}",
                shape.size()
            )));
        }
        let [columns, [top, middle, bottom]] =
            [0, 1].map(|axis| [0, size[axis] / 2, size[axis]].map(|along| (start[axis] + along) as u32));
        Ok([[top, middle], [middle, bottom]].map(|rows| Self { rows, columns }))
    }

    fn sums(&self, half: usize, [a, b, aa, bb, product, product_squared]: [f64; STRIP_TERMS]) -> OverlapSums {
        let pixels = (self.rows[1] - self.rows[0]) * (self.columns[half + 1] - self.columns[half]);
        OverlapSums { weight: pixels.into(), sums: [a, b], squares: [aa, bb], product, product_squared }
    }
}
