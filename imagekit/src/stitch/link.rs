use std::fmt;

use super::Position;

/// What became of a [`Link`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// The overlap matches at one offset, which the fit uses.
    Trusted,
    /// The overlap matches at several offsets, or in one spot only. The fit uses the offset that agrees with
    /// the other links and the stage.
    Chosen,
    /// The overlap matches, but at an offset that the other links contradict.
    Rejected,
    /// Nothing matches.
    Failed,
}

/// Prints `trusted`, `chosen`, `rejected` or `failed`.
impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Trusted => "trusted",
            Self::Chosen => "chosen",
            Self::Rejected => "rejected",
            Self::Failed => "failed",
        })
    }
}

/// Two neighbouring tiles, and how they fit together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub(super) tiles: [usize; 2],
    pub(super) verdict: Verdict,
    pub(super) found: Option<Found>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Found {
    pub offset: Position,
    pub errors: Position,
    pub correlation: f64,
    pub residual: f64,
}

impl Link {
    /// The two tiles, by their numbers in the scan.
    pub fn tiles(&self) -> [usize; 2] {
        self.tiles
    }

    /// Whether the fit uses it.
    pub fn is_used(&self) -> bool {
        matches!(self.verdict, Verdict::Trusted | Verdict::Chosen)
    }

    /// What became of it.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// Where the overlap puts the second tile, if the first is at the origin. `None` if the link failed.
    ///
    /// It is the opposite of the [`Shift`](crate::Shift) of their content.
    pub fn offset(&self) -> Option<Position> {
        self.found.map(|found| found.offset)
    }

    /// The standard error of that offset along each axis, in pixels. It is infinite along an axis that the overlap does
    /// not fix, such as one that fibres run along; the stage model then gives the rest.
    pub fn standard_error(&self) -> Option<Position> {
        self.found.map(|found| found.errors)
    }

    /// How alike the overlaps are at that offset, once shading is filtered out: up to 1.
    pub fn correlation(&self) -> Option<f64> {
        self.found.map(|found| found.correlation)
    }

    /// How far the fitted positions are from that offset, in pixels.
    pub fn residual(&self) -> Option<f64> {
        self.found.map(|found| found.residual)
    }
}
