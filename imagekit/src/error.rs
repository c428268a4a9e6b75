//! What can go wrong.

use std::fmt;

use cuda_driver::ErrorKind;
use kernels::MAX_PIXELS;

/// The result of a call that can fail with an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, displayed as one line with its cause and remedy. Sizes are `[width, height, depth]`.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The driver is missing or failed, or device memory ran out.
    #[error(transparent)]
    Driver(#[from] cuda_driver::Error),

    /// cuFFT is missing or failed.
    #[error(transparent)]
    Fft(#[from] cufft::Error),

    /// A file cannot be read, written or filtered.
    #[cfg(feature = "io")]
    #[error(transparent)]
    File(#[from] crate::io::Error),

    /// A layout, or the tiles that it names, cannot be used. It displays as a line for each of the first
    /// problems.
    #[cfg(feature = "io")]
    #[error("{}", show_first(problems))]
    #[non_exhaustive]
    Layout {
        /// Each with its file, line, cause and remedy.
        problems: Vec<String>,
    },

    /// The GPU is older than Turing.
    #[error("{name} has compute capability {}.{}, and 7.5 is needed; use the CPU", capability.0, capability.1)]
    #[non_exhaustive]
    OldDevice {
        /// The GPU's name.
        name: String,
        /// Its compute capability.
        capability: (u32, u32),
    },

    /// The device has no room for even one pair.
    #[error(
        "out of device memory: one pair of {} takes up to {} MiB; stop other programs on the GPU, crop the \
         images, or use the CPU",
        show(size),
        bytes.div_ceil(1 << 20)
    )]
    #[non_exhaustive]
    OutOfMemory {
        /// The size that holds either image.
        size: [usize; 3],
        /// An upper estimate of the memory needed.
        bytes: usize,
    },

    /// The host has no room for a result or a slab.
    #[error(
        "out of memory for {} MiB; stop other programs, set a lower memory limit, or work from file to file",
        bytes.div_ceil(1 << 20)
    )]
    #[non_exhaustive]
    OutOfHostMemory {
        /// The memory that was asked for.
        bytes: usize,
    },

    /// The system would start no more threads.
    #[error("no thread to read with: {reason}; stop other programs")]
    #[non_exhaustive]
    NoThreads {
        /// What the system said.
        reason: String,
    },

    /// Even one voxel with its halo takes more than the memory limit, or than the device has free.
    #[error(
        "a filter of this size needs at least {} KiB of memory, and only {} KiB are allowed or free; raise the \
         memory limit to {} MiB for a fair speed, or take a smaller filter",
        needed.div_ceil(1 << 10),
        limit >> 10,
        workable.div_ceil(1 << 20)
    )]
    #[non_exhaustive]
    MemoryLimit {
        /// The fewest bytes that would do.
        needed: usize,
        /// The bytes that give a fair speed, which the fewest do not.
        workable: usize,
        /// The bytes that may be used.
        limit: usize,
    },

    /// A filter's radius or sigma is out of range.
    #[error("the {what} along {axis} is {value} voxels; give one from 0 to {most}")]
    #[non_exhaustive]
    FilterSize {
        /// `radius` or `sigma`.
        what: &'static str,
        /// `x`, `y` or `z`.
        axis: char,
        /// The value given, in voxels.
        value: f32,
        /// The largest that is allowed.
        most: f32,
    },

    /// An output has another pixel type than the filter's result.
    #[error("the {kind} of {input} is {needed}, not {found}; give `apply_into` an output of {needed}")]
    #[non_exhaustive]
    WrongType {
        /// What is computed.
        kind: crate::filter::Kind,
        /// The image's type.
        input: &'static str,
        /// The output's type.
        found: &'static str,
        /// The result's type.
        needed: &'static str,
    },

    /// An output has another pixel type than the images that it is made from.
    #[error("the pixels are {needed}, so the output must be too, not {found}")]
    #[non_exhaustive]
    WrongOutputType {
        /// The output's type.
        found: &'static str,
        /// The images' type.
        needed: &'static str,
    },

    /// Tiles lie so far apart that their mosaic is beyond the limits.
    #[error(
        "a mosaic of {} pixels, from {:?} to {:?}, is too large or nearly all empty; check their positions, and \
         that these are in pixels",
        show(size),
        ends[0],
        ends[1]
    )]
    #[non_exhaustive]
    MosaicTooLarge {
        /// The mosaic's size.
        size: [usize; 3],
        /// The names of the tiles at the ends of its longest axis.
        ends: [String; 2],
    },

    /// An image has no pixels.
    #[error("an image of {} is empty; it needs a pixel or more along each axis", show(size))]
    #[non_exhaustive]
    EmptyImage {
        /// The image's size.
        size: [usize; 3],
    },

    /// An image has more pixels than can be transformed at once.
    #[error(
        "images of {} are too large: with padding the limit is {MAX_PIXELS} pixels; crop or bin them",
        show(size)
    )]
    #[non_exhaustive]
    TooLarge {
        /// The size that holds either image.
        size: [usize; 3],
    },

    /// An image's size differs from the one needed.
    #[error("{what} is {}, but {} is needed", show(found), show(needed))]
    #[non_exhaustive]
    WrongSize {
        /// Which image it is.
        what: String,
        /// Its size.
        found: [usize; 3],
        /// The size that it should have.
        needed: [usize; 3],
    },

    /// Two batches that are paired item by item differ in length.
    #[error("{references} references cannot be paired with {moving} moving images; give as many of each")]
    #[non_exhaustive]
    Unpaired {
        /// How many references there are.
        references: usize,
        /// How many moving images there are.
        moving: usize,
    },

    /// Half of a flat image or more is no brighter than the dark image, or than 0.
    #[error("the flat image is mostly no brighter than {}", if *has_dark {
        "the dark one; are the two swapped?"
    } else {
        "0; give an image of an evenly lit field"
    })]
    #[non_exhaustive]
    UnlitFlat {
        /// Whether a dark image was given.
        has_dark: bool,
    },

    /// A channel or a time point does not exist.
    #[error("there is no {what} {number}; choose from 0 to {}", count - 1)]
    #[non_exhaustive]
    OutOfRange {
        /// `channel` or `time point`.
        what: &'static str,
        /// The one asked for, from 0.
        number: usize,
        /// How many there are.
        count: usize,
    },

    /// A setting or an argument is out of its range.
    #[error("{what} must be {needed}, not {value}")]
    #[non_exhaustive]
    InvalidValue {
        /// Which value it is.
        what: &'static str,
        /// The value given.
        value: f64,
        /// The values allowed.
        needed: &'static str,
    },
}

impl Error {
    /// Whether device memory ran out. The engine is still usable.
    pub fn is_out_of_memory(&self) -> bool {
        match self {
            Self::Driver(error) => error.kind() == ErrorKind::OutOfMemory,
            Self::Fft(error) => error.kind() == cufft::ErrorKind::OutOfMemory,
            Self::OutOfMemory { .. } => true,
            _ => false,
        }
    }
}

fn show([width, height, depth]: &[usize; 3]) -> String {
    if *depth == 1 { format!("{width}×{height}") } else { format!("{width}×{height}×{depth}") }
}

#[cfg(feature = "io")]
fn show_first(problems: &[String]) -> String {
    const SHOWN: usize = 10;
    match problems.len() {
        1 => problems[0].clone(),
        count @ ..=SHOWN => format!("{count} problems:\n  {}", problems.join("\n  ")),
        count => format!("{count} problems, of which the first are:\n  {}", problems[..SHOWN].join("\n  ")),
    }
}

/// The same line as `Display`, since this is what `?` prints in `main` and in tests.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}
