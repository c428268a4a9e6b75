//! The FFT shapes of the fused kernels, and the grids of their launches.

use cuda_driver::{Error, Grid, Result};
use num_complex::Complex;

use crate::kernels::{Source, blocks, source};
use crate::{MAX_PIXELS, Size};

static SOURCES: [Source; 2] = [source!("fused_8"), source!("fused_16")];

/// The largest middle radix of a line, and the most threads of a block, as in `cuda/fused/lines.cuh`.
const MAX_RADIX: usize = 10;
const MAX_THREADS: usize = 320;
/// The most threads that a block of pillars has, as in `cuda/fused/pillars.cuh`.
const MAX_PILLAR_THREADS: usize = 640;

/// An FFT shape that the fused kernels can transform.
///
/// The width and the height are 64 or 256 times a number from 1 to 10. The depth is 1, or 64 times such a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FusedShape {
    pub(super) rows: Lines,
    pub(super) columns: Lines,
    /// The lines along z.
    pub(super) pillars: Option<Lines>,
}

impl FusedShape {
    /// The smallest that holds `size`, if there is one.
    pub fn holding([width, height, depth]: Size) -> Option<Self> {
        let pillars = if depth > 1 { Some(Lines::of(8, depth)?) } else { None };
        let shape = Self { rows: Lines::holding(width)?, columns: Lines::holding(height)?, pillars };
        (shape.scratch_bins() <= MAX_PIXELS).then_some(shape)
    }

    pub(super) fn check_plane(self) -> Result<()> {
        match self.pillars {
            Some(_) => Err(Error::invalid_input(format_args!("the FFT shape {:?} is no plane", self.size()))),
            None => Ok(()),
        }
    }

    /// The same shape with as many threads to a line as can be, which is quicker while the device is idle.
    pub(super) fn spread_out(self) -> Self {
        let spread = |lines: Lines| Lines::of(8, lines.len()).unwrap_or(lines);
        Self { rows: spread(self.rows), columns: spread(self.columns), ..self }
    }

    /// Its size.
    pub fn size(self) -> Size {
        [self.rows.len(), self.columns.len(), self.pillars.map_or(1, Lines::len)]
    }

    /// How many bins the spectrum of one plane takes.
    pub fn plane_bins(self) -> usize {
        self.stored_columns() * self.columns.len()
    }

    /// How many the correlation of a pair takes as scratch.
    pub fn scratch_bins(self) -> usize {
        let surface = self.rows.len() * self.columns.len();
        self.pillars.map_or(self.plane_bins(), |pillars| pillars.len() * (self.plane_bins() + surface))
    }

    /// As `column_pairs` in `cuda/fused/bins.cuh` counts them.
    pub(super) fn stored_columns(self) -> usize {
        self.rows.len() / 2 + 2
    }

    /// The factors by which tapered spectra are stored after the passes along rows and along columns. By Cauchy and
    /// Schwarz, no bin of an image with a mean square of 1 then exceeds 2¹², a sixteenth of what half precision holds.
    pub(super) fn scales(self) -> [f64; 2] {
        let [width, height, depth] = self.size().map(|side| side as f64);
        [
            4096.0 / (width * width * height * depth).sqrt(),
            self.pillars.map_or(1.0, |_| height.sqrt().recip()),
        ]
    }
}

/// Lines of `points² · radix` elements, of which a thread holds `points`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Lines {
    points: usize,
    radix: usize,
}

impl Lines {
    fn of(points: usize, side: usize) -> Option<Self> {
        Some(Self { points, radix: side.div_ceil(points * points).max(1) })
            .filter(|lines| lines.radix <= MAX_RADIX)
    }

    fn holding(side: usize) -> Option<Self> {
        [16, 8].into_iter().filter_map(|points| Self::of(points, side)).min_by_key(|lines| lines.len())
    }

    pub fn len(self) -> usize {
        self.points * self.points * self.radix
    }

    /// The case that reads images of `P` with these widths.
    pub fn reading<P>(self, widths: &[usize]) -> Variant {
        let fills_lines = widths.iter().all(|&width| width == self.len());
        Variant { lines: self, pixel_bytes: size_of::<P>(), fills_lines }
    }

    /// `Columns` in `cuda/fused/layout.cuh`.
    pub fn as_columns(self) -> [u32; 2] {
        [self.points * self.radix, self.points].map(|n| n as u32)
    }

    /// Threads for each of `lines` lines, an even number, of `count` images.
    pub fn covering(self, count: usize, lines: usize) -> Result<Grid> {
        Ok(self.of_usual_blocks(blocks(count, lines / 2)?.div_ceil(self.usual_pairs())))
    }

    /// How many pairs of lines a block usually has: a power of two, which fills whole warps.
    pub fn usual_pairs(self) -> usize {
        let each = 2 * self.points * self.radix;
        128_usize.div_ceil(each).next_multiple_of(if each.is_multiple_of(32) { 1 } else { 2 })
    }

    pub fn of_usual_blocks(self, count: usize) -> Grid {
        self.grid(count, 2, self.usual_pairs())
    }

    /// Threads for each of the `bins` pillars of `count` stacks, and how many blocks a stack has.
    pub fn as_pillars(self, count: usize, bins: usize) -> Result<(Grid, usize)> {
        let sides = if 16 * self.points * self.radix <= MAX_PILLAR_THREADS { 16 } else { 8 };
        Ok((self.grid(blocks(count, bins / sides)?, sides, 1), bins / sides))
    }

    /// `count` blocks that look for peaks.
    pub fn of_peak_blocks(self, count: usize) -> Grid {
        self.grid(count, 2, self.peak_pairs())
    }

    /// How many bands such a block cuts `height` rows into.
    pub fn bands(self, height: usize) -> usize {
        height.div_ceil(4 * self.peak_pairs() - 2)
    }

    /// As in `cuda/fused/bands.cuh`.
    fn peak_pairs(self) -> usize {
        [4, 2].into_iter().find(|pairs| 2 * pairs * self.points * self.radix <= MAX_THREADS).unwrap_or(1)
    }

    /// As `LineThread` in `cuda/fused/lines.cuh` has it.
    fn grid(self, blocks: usize, sides: usize, groups: usize) -> Grid {
        let cells = (self.radix * self.points * (self.points + 1)) | (16 / sides);
        Grid::new([blocks], [sides * groups * self.points * self.radix])
            .with_shared::<Complex<f32>>(sides * groups * cells)
    }
}

/// The one case that a kernel is compiled for: `Variant` in `cuda/fused/lines.cuh`.
#[derive(Clone, Copy)]
pub(super) struct Variant {
    lines: Lines,
    pixel_bytes: usize,
    fills_lines: bool,
}

impl From<Lines> for Variant {
    fn from(lines: Lines) -> Self {
        Self { lines, pixel_bytes: 0, fills_lines: false }
    }
}

impl Variant {
    /// Its PTX, and what the names of its kernels end in.
    pub fn kernels(self) -> (Source, &'static str) {
        if self.lines.points == 8 { (SOURCES[0], "8") } else { (SOURCES[1], "16") }
    }

    pub fn bits(self) -> u32 {
        (self.lines.radix + 16 * self.pixel_bytes + 256 * usize::from(self.fills_lines)) as u32
    }
}
