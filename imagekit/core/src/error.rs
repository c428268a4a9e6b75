//! What can go wrong.

use std::{fmt, io};

use crate::{MAX_PIXELS, Region, SampleType, Shape, Size, Warning, executor};

/// The result of a call that can fail with an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, displayed as one line with its cause and remedy.
///
/// A message gives sizes as width × height × depth. Any error that converts to a [`std::io::Error`] converts to this.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file, the driver, cuFFT, or a source or sink of yours failed. [`downcast_ref`](Self::downcast_ref) gives its own
    /// error.
    #[error(transparent)]
    External(io::Error),

    /// The job was [cancelled](executor::Executor::cancel).
    #[error("the job was cancelled")]
    Cancelled,

    /// A layout, or the tiles that it names, cannot be used. It displays as a line for each of the first
    /// problems.
    #[error("{}", show_first(problems))]
    Layout {
        /// Each with its file, line, cause and remedy.
        problems: Vec<Warning>,
    },

    /// The GPU is older than Turing.
    #[error("{name} has compute capability {}.{}, and 7.5 is needed; use the CPU", capability.0, capability.1)]
    OldDevice {
        /// The GPU's name.
        name: String,
        /// Its compute capability: major and minor.
        capability: (u32, u32),
    },

    /// The driver is older than CUDA 12.0.
    #[error("the driver supports CUDA {version}, and 12.0 is needed; update it, or use the CPU")]
    OldDriver {
        /// The newest CUDA that it supports.
        version: String,
    },

    /// The host or the device has no room for even one pair.
    #[error("out of {}memory: one pair of {} takes up to {} MiB; {}", if *is_device { "device " } else { "" }, show(size),
        bytes.div_ceil(1 << 20), if *is_device {
            "stop other programs on the GPU, crop the images, or use the CPU"
        } else {
            "stop other programs, allow this one more, or crop or bin the images"
        })]
    PairBeyondMemory {
        /// The size that holds either image.
        size: Size,
        /// An upper estimate of the memory needed.
        bytes: usize,
        /// Whether it is the device's.
        is_device: bool,
    },

    /// The host has no room for a result or a slab.
    #[error(
        "out of memory for {} MiB; stop other programs, set a lower memory limit, or work in parts or from file to file",
        bytes.div_ceil(1 << 20)
    )]
    OutOfHostMemory {
        /// The memory that was asked for.
        bytes: usize,
    },

    /// The system would start no more threads.
    #[error(
        "no thread could be started: {reason}; stop other programs, or allow this one more memory or processes"
    )]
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
    MemoryLimit {
        /// The fewest bytes that would do.
        needed: usize,
        /// The bytes that give a fair speed, which the fewest do not.
        workable: usize,
        /// The bytes that may be used.
        limit: usize,
    },

    /// A filter's radius or sigma is out of range.
    #[error("the {what} along {axis} is {value} voxels; give one from 0 to {most}{}", in_plane.map_or(String::new(), |most| format!(", or to {most} with a radius of 0 along z")))]
    FilterSize {
        /// `radius`, `sigma` or `sigma2`.
        what: &'static str,
        /// `x`, `y` or `z`.
        axis: char,
        /// The value given, in voxels.
        value: f32,
        /// The largest that is allowed.
        most: f32,
        /// The largest that would be if z were left out, where that is more.
        in_plane: Option<f32>,
    },

    /// An output has another pixel type than the result.
    #[error("{what} is {wanted}, not {given}; give `{method}` an output of {wanted}", wanted = needed.rust_name(), given = found.rust_name())]
    WrongType {
        /// What is computed.
        what: String,
        /// The method that takes an output.
        method: &'static str,
        /// The output's type.
        found: SampleType,
        /// The result's type.
        needed: SampleType,
    },

    /// A sink is not made for the result.
    #[error("the output was created for {} {}, but the result is {} {}; create it for that", found.0, found.1, needed.0, needed.1)]
    WrongOutput {
        /// The sink's shape and type.
        found: (Shape, SampleType),
        /// The result's.
        needed: (Shape, SampleType),
    },

    /// A region, or the memory for it, does not fit an image.
    #[error(
        "{region:?}, in {bytes} bytes, is no region of {shape} {sample_type}; give one inside it, and aligned memory of its size"
    )]
    WrongRegion {
        /// The region asked for.
        region: Box<Region>,
        /// The image's shape.
        shape: Shape,
        /// The image's type.
        sample_type: SampleType,
        /// The size of the memory.
        bytes: usize,
    },

    /// Tiles lie so far apart that their mosaic is beyond the limits.
    #[error(
        "a mosaic of {} pixels, from {:?} to {:?}, is too large or nearly all empty; check their positions, and \
         that these are in pixels",
        show(size),
        ends[0],
        ends[1]
    )]
    MosaicTooLarge {
        /// The mosaic's size.
        size: Size,
        /// The names of the tiles at the ends of its longest axis.
        ends: [String; 2],
    },

    /// An image with a palette was opened without saying whether its colours or their numbers are meant.
    #[error(
        "the samples number the colours of a palette, so the result would have unrelated colours; open the file with \
         `ReadOptions::apply_palette`: `true` for the colours, or `false` for the numbers, as of a label image"
    )]
    UndecidedPalette,

    /// An image has no pixels.
    #[error("an image of {} is empty; it needs a pixel or more along each axis", show(size))]
    EmptyImage {
        /// The image's size.
        size: Size,
    },

    /// An image has more pixels than can be transformed at once.
    #[error(
        "images of {} are too large: with padding the limit is {MAX_PIXELS} pixels; crop or bin them",
        show(size)
    )]
    TooLarge {
        /// The size that holds either image.
        size: Size,
    },

    /// An image's size differs from the one needed.
    #[error("{what} is {}, but {} is needed (width first)", show(found), show(needed))]
    WrongSize {
        /// Which image it is.
        what: String,
        /// Its size.
        found: Size,
        /// The size that it should have.
        needed: Size,
    },

    /// Two batches that are paired item by item differ in length.
    #[error("{references} references cannot be paired with {moving} moving images; give as many of each")]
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
    UnlitFlat {
        /// Whether a dark image was given.
        has_dark: bool,
    },

    /// A channel, a time point or a frame does not exist.
    #[error("there is no {what} {number}; {}", match count.checked_sub(1) {
        Some(last) => format!("choose from 0 to {last}"),
        None => "there are none".into(),
    })]
    OutOfRange {
        /// `channel`, `time point` or `frame`.
        what: &'static str,
        /// The one asked for, from 0.
        number: usize,
        /// How many there are.
        count: usize,
    },

    /// A setting or an argument is out of its range.
    #[error("{what} must be {needed}, not {value}")]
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
    /// [`WrongSize`](Self::WrongSize).
    pub fn wrong_size(what: impl Into<String>, found: Size, needed: Size) -> Self {
        Self::WrongSize { what: what.into(), found, needed }
    }

    /// [`WrongSize`](Self::WrongSize), unless the sizes are equal.
    pub fn check_size(what: &str, found: Size, needed: Size) -> Result<()> {
        if found == needed { Ok(()) } else { Err(Self::wrong_size(what, found, needed)) }
    }

    /// [`OutOfRange`](Self::OutOfRange), unless `number` is below `count`.
    pub fn check_below(what: &'static str, number: usize, count: usize) -> Result<()> {
        if number < count { Ok(()) } else { Err(Self::OutOfRange { what, number, count }) }
    }

    /// The [external](Self::External) error, if it is an `E`: of `imagekit::io`, `cuda_driver` or `cufft`, say.
    pub fn downcast_ref<E: std::error::Error + 'static>(&self) -> Option<&E> {
        let Self::External(error) = self else { return None };
        error.get_ref()?.downcast_ref()
    }

    /// The message, with the remedies of a layout's problems [in other words](Warning::worded).
    pub fn worded(&self, word: impl Fn(&crate::Remedy) -> String) -> String {
        let Self::Layout { problems } = self else { return self.to_string() };
        show_first(&Vec::from_iter(problems.iter().map(|problem| problem.worded(&word))))
    }

    /// Whether device memory ran out. The engine is still usable.
    pub fn is_out_of_device_memory(&self) -> bool {
        match self {
            Self::External(error) => error.kind() == io::ErrorKind::OutOfMemory,
            other => matches!(other, Self::PairBeyondMemory { is_device: true, .. }),
        }
    }
}

impl<E> From<E> for Error
where
    io::Error: From<E>,
{
    fn from(error: E) -> Self {
        match io::Error::from(error) {
            error if error.kind() == io::ErrorKind::Interrupted && executor::is_cancelled() => {
                Self::Cancelled
            }
            error => Self::External(error),
        }
    }
}

fn show([width, height, depth]: &Size) -> String {
    if *depth == 1 { format!("{width}×{height}") } else { format!("{width}×{height}×{depth}") }
}

fn show_first(problems: &[impl std::borrow::Borrow<str>]) -> String {
    const SHOWN: usize = 10;
    match problems.len() {
        1 => problems[0].borrow().into(),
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
