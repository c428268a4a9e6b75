use std::fmt;

/// How a viewer is to turn or mirror the stored pixels: the orientation of TIFF and EXIF. Jobs work on the stored ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Orientation {
    /// As stored.
    #[default]
    Upright = 1,
    /// Left and right change places.
    MirroredX,
    /// Half a turn.
    HalfTurn,
    /// Top and bottom change places.
    MirroredY,
    /// Rows become columns.
    Transposed,
    /// A quarter turn clockwise.
    Clockwise,
    /// Transposed, and half a turn.
    Transverse,
    /// A quarter turn anticlockwise.
    Anticlockwise,
}

impl Orientation {
    /// The one of this value of the tag. A value that means nothing is upright, as in viewers.
    pub fn from_code(code: u16) -> Self {
        use Orientation::*;
        [MirroredX, HalfTurn, MirroredY, Transposed, Clockwise, Transverse, Anticlockwise]
            .into_iter()
            .find(|each| each.code() == code)
            .unwrap_or(Upright)
    }

    /// The value of the tag, from 1 to 8.
    pub fn code(self) -> u16 {
        self as u16
    }
}

impl fmt::Display for Orientation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Upright => "upright",
            Self::MirroredX => "mirrored left to right",
            Self::HalfTurn => "turned by 180°",
            Self::MirroredY => "mirrored top to bottom",
            Self::Transposed => "transposed",
            Self::Clockwise => "turned clockwise by 90°",
            Self::Transverse => "transposed and turned by 180°",
            Self::Anticlockwise => "turned anticlockwise by 90°",
        })
    }
}
