//! Axes that the user states, in place of those that a file names or that are assumed.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::planes::{PlaneReader, Rect};
use crate::{ColorModel, Error, ImageFile, PlaneIndex, Result, Shape};

const NAMES: [&str; 3] = ["t", "z", "c"];

/// How an image's planes divide among t, z and c, for [`ReadOptions::axes`](crate::ReadOptions::axes).
///
/// It is parsed from axes and their lengths, with the slowest first, as in a NumPy shape. One length may be left
/// out, and follows from the number of planes.
///
/// ```
/// use imagekit_io::{Axes, ReadOptions};
///
/// let one_channel_after_another = ReadOptions::new().axes("c=3,z".parse::<Axes>()?);
/// # Ok::<(), imagekit_io::ParseAxesError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Axes {
    /// For each of t, z and c: its place in the list, and its length unless that is left out.
    stated: [Option<(usize, Option<usize>)>; 3],
}

/// Text that does not state [`Axes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParseAxesError;

impl fmt::Display for ParseAxesError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "expected any of t, z and c, once each and the slowest first, as in c=3,z=5; one length may be left \
             out, as in c=3,z",
        )
    }
}

impl std::error::Error for ParseAxesError {}

impl FromStr for Axes {
    type Err = ParseAxesError;

    fn from_str(text: &str) -> Result<Self, ParseAxesError> {
        let mut stated = [None; 3];
        for (place, item) in text.split(',').enumerate() {
            let (name, length) = match item.split_once('=') {
                Some((name, length)) => {
                    (name, Some(length.trim().parse().ok().filter(|&n| n > 0).ok_or(ParseAxesError)?))
                }
                None => (item, None),
            };
            let axis = NAMES.iter().position(|known| known.eq_ignore_ascii_case(name.trim()));
            if stated[axis.ok_or(ParseAxesError)?].replace((place, length)).is_some() {
                return Err(ParseAxesError);
            }
        }
        let left_out = stated.iter().flatten().filter(|(_, length)| length.is_none()).count();
        if left_out > 1 { Err(ParseAxesError) } else { Ok(Self { stated }) }
    }
}

impl Axes {
    /// Regroups the image's t × z planes. Its channels stay as they are, unless the axes cannot do without them: c is
    /// stated, the lengths count them, or the image has no other planes. The colours of a colour image always stay.
    pub(crate) fn apply(self, mut image: ImageFile) -> Result<ImageFile> {
        let (stored, is_color) = (image.shape(), image.metadata.color != ColorModel::Channels);
        let given = self.stated.iter().flatten().filter_map(|axis| axis.1).fold(1, usize::saturating_mul);
        let is_open = self.stated.iter().flatten().any(|axis| axis.1.is_none());
        let takes_channels = self.stated[2].is_some()
            || if is_open { stored.t * stored.z == 1 } else { given == stored.plane_count() };
        if is_color && self.stated[2].is_some() {
            let message = format!("it has {} channels already, its colours; state only t and z", stored.c);
            return Err(Error::invalid(image.path(), message));
        }
        let kept = if takes_channels && !is_color { 1 } else { stored.c };
        let count = stored.plane_count() / kept;
        let lengths = self.stated.map(|axis| axis.map_or(1, |(_, length)| length.unwrap_or(count / given)));
        let [t, z, c] = lengths;
        if lengths.into_iter().fold(1, usize::saturating_mul) != count {
            let each = if kept > 1 { " per channel" } else { "" };
            let message =
                format!("it has {count} planes{each}; state axes whose lengths multiply to {count}");
            return Err(Error::invalid(image.path(), message));
        }
        let places = self.stated.map(|axis| axis.map(|(place, _)| place));
        let strides =
            places.map(|own| (0..3).filter(|&axis| places[axis] > own).map(|axis| lengths[axis]).product());
        let regrouped = Regrouped { reader: image.reader, strides, stored, kept };
        let shape = Shape { t, z, c: c * kept, ..stored };
        image.metadata = image.metadata.rearranged(shape, |plane| regrouped.stored_plane(plane));
        // A name belongs to one channel.
        if shape.c != stored.c {
            image.metadata.channel_names.clear();
        }
        image.has_axes = true;
        image.reader = Box::new(regrouped);
        Ok(image)
    }
}

struct Regrouped {
    reader: Box<dyn PlaneReader>,
    /// The planes between steps along t, z and c.
    strides: [usize; 3],
    stored: Shape,
    /// How many of the source's channels stay channels: all, or 1 if they are regrouped too.
    kept: usize,
}

impl Regrouped {
    fn stored_plane(&self, plane: PlaneIndex) -> PlaneIndex {
        let [t, z, c] = self.strides;
        let n = (plane.t * t + plane.z * z + plane.c / self.kept * c) * self.kept + plane.c % self.kept;
        let Shape { z: slices, c: channels, .. } = self.stored;
        PlaneIndex { t: n / channels / slices, z: n / channels % slices, c: n % channels }
    }
}

impl PlaneReader for Regrouped {
    fn read(&self, plane: PlaneIndex, rect: Rect, out: &mut [u8]) -> Result<()> {
        self.reader.read(self.stored_plane(plane), rect, out)
    }
}
