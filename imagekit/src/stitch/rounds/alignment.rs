use std::fmt;

use super::slide::{self, centre};
use crate::stitch::{Placement, Position, Scan};
use crate::{Shift, Transform, Warning};

/// What the transform of a later round's tile rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Footing {
    /// It matches the first round.
    Matched,
    /// It matches, but faintly, in one spot or along fibres; or its parts disagree, as where tissue has folded.
    Imprecise,
    /// Nothing in it matches, as where one round has lost its tissue. It follows its neighbours.
    Neighbours,
    /// The first round does not cover it. It follows its neighbours.
    Outside,
    /// No tile of its round matches, so the stage places it.
    Stage,
}

/// Prints `matched`, `imprecise`, `neighbours`, `outside` or `stage`.
impl fmt::Display for Footing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Matched => "matched",
            Self::Imprecise => "imprecise",
            Self::Neighbours => "neighbours",
            Self::Outside => "outside",
            Self::Stage => "stage",
        })
    }
}

/// Where one tile of a later round lies on the first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AlignedTile {
    pub(super) transform: Transform,
    pub(super) footing: Footing,
    pub(super) quality: Option<Quality>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Quality {
    pub standard_error: f64,
    pub correlation: f64,
    pub residual: f64,
}

impl AlignedTile {
    /// Takes a pixel of the tile to its place among the first round's [positions](Placement::positions).
    pub fn transform(&self) -> Transform {
        self.transform
    }

    /// What that rests on.
    pub fn footing(&self) -> Footing {
        self.footing
    }

    /// The standard error of its worst corner in the plane, in pixels. `None` unless it matches.
    pub fn standard_error(&self) -> Option<f64> {
        self.quality.map(|quality| quality.standard_error)
    }

    /// How alike its matching blocks are to the first round, once shading is filtered out: their median, up to 1.
    pub fn correlation(&self) -> Option<f64> {
        self.quality.map(|quality| quality.correlation)
    }

    /// The RMS distance of those blocks from the transform, in pixels.
    pub fn residual(&self) -> Option<f64> {
        self.quality.map(|quality| quality.residual)
    }
}

/// Where the tiles of a later round lie on the [first](super::FirstRound), and how far that can be trusted.
#[derive(Clone, Debug, PartialEq)]
pub struct Alignment {
    pub(super) placement: Placement,
    /// From the round's own positions to the first round's.
    pub(super) to_first: Transform,
    /// Among its own positions.
    pub(super) centre: Position,
    pub(super) tiles: Vec<AlignedTile>,
    pub(super) warnings: Vec<Warning>,
}

impl Alignment {
    /// The tiles where the two layouts put them, with nothing registered. A round that would miss the first is centred on it.
    pub fn of_layout(first: &Scan<'_>, later: &Scan<'_>) -> Self {
        Self::of_stage(first, Placement::of_layout(first).positions(), later, Placement::of_layout(later))
    }

    pub(super) fn of_stage(
        first: &Scan<'_>,
        positions: &[Position],
        later: &Scan<'_>,
        placement: Placement,
    ) -> Self {
        let bounds = slide::bounds(&later.tiles, &placement.positions);
        let to_first =
            slide::by_stage(slide::bounds(&first.tiles, positions), bounds, slide::scale(first, later));
        let tile = |&position: &Position| AlignedTile {
            transform: to_first * position.into(),
            footing: Footing::Stage,
            quality: None,
        };
        let tiles = placement.positions.iter().map(tile).collect();
        Self { placement, to_first, centre: centre(bounds), tiles, warnings: Vec::new() }
    }

    /// Each tile, in the scan's order.
    pub fn tiles(&self) -> &[AlignedTile] {
        &self.tiles
    }

    /// How the slide moved as a whole: this takes one of the first round's positions to that of the same content in this
    /// round's [`placement`](Self::placement). It tells the [turn](Transform::degrees) and the [scale](Transform::scale).
    pub fn movement(&self) -> Transform {
        self.to_first.inverse()
    }

    /// How far the content at the round's centre has moved since the first round.
    pub fn shift(&self) -> Shift {
        self.centre - self.to_first.apply(self.centre)
    }

    /// The round as it was stitched by itself, which tells the channel that was registered.
    pub fn placement(&self) -> &Placement {
        &self.placement
    }

    /// Whether no tile matches the first round.
    pub fn has_failed(&self) -> bool {
        self.tiles.iter().all(|tile| tile.footing == Footing::Stage)
    }

    /// What a user should know, a line each: above all, the tiles that did not match, by name.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

/// Prints a line that sums it up, such as `16 tiles, 1 doubtful; moved by (3.1, -8.0) px, turned by 0.600°, scaled by 1.0030`.
impl fmt::Display for Alignment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tiles, movement) = (self.tiles.len(), self.movement());
        write!(f, "{tiles} {}, ", if tiles == 1 { "tile" } else { "tiles" })?;
        if self.has_failed() {
            return f.write_str("not aligned");
        }
        let doubtful = self.tiles.iter().filter(|tile| tile.footing != Footing::Matched).count();
        // Adding zero turns -0 into 0.
        let (shift, degrees, scale) =
            (self.shift(), (movement.degrees() * 1e3).round() / 1e3 + 0.0, movement.scale());
        write!(
            f,
            "{doubtful} doubtful; moved by {shift:.1} px, turned by {degrees:.3}°, scaled by {scale:.4}"
        )
    }
}
