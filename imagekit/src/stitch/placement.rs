use std::fmt;

use super::{Link, Position, Scan, StageAxes, Tile};
use crate::Warning;

/// What a tile's position rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Basis {
    /// Links tie it to the main part of the scan.
    Links,
    /// Links tie it to the main part, but they are imprecise, or fit several offsets, among which the stage chose.
    Ambiguous,
    /// Links tie it to some tiles, and the stage model places that group.
    Group,
    /// It has no trustworthy link, and the stage model places it.
    Stage,
}

/// Prints `links`, `ambiguous`, `group` or `stage`.
impl fmt::Display for Basis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Links => "links",
            Self::Ambiguous => "ambiguous",
            Self::Group => "group",
            Self::Stage => "stage",
        })
    }
}

/// Where the tiles of a scan lie, and how far that can be trusted.
#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    pub(super) positions: Vec<Position>,
    pub(super) bases: Vec<Basis>,
    pub(super) links: Vec<Link>,
    pub(super) warnings: Vec<Warning>,
    pub(super) channel: usize,
    /// How many of the used links close a loop.
    pub(super) loops: usize,
    pub(super) has_failed: bool,
    pub(super) stage_axes: StageAxes,
}

impl Placement {
    /// The tiles where their layout puts them, with nothing registered.
    pub fn of_layout(scan: &Scan<'_>) -> Self {
        let positions = scan.tiles.iter().map(Tile::position).collect();
        Self {
            positions,
            bases: vec![Basis::Stage; scan.tiles.len()],
            links: Vec::new(),
            warnings: Vec::new(),
            channel: usize::from(scan.is_rgb()),
            loops: 0,
            has_failed: false,
            stage_axes: StageAxes::default(),
        }
    }

    /// A position for each tile. The first tile stays where the layout, read by the [stage's axes](Self::stage_axes), puts it.
    pub fn positions(&self) -> &[Position] {
        &self.positions
    }

    /// What each tile's position rests on.
    pub fn bases(&self) -> &[Basis] {
        &self.bases
    }

    /// Every pair of neighbours.
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// The channel that was registered on.
    pub fn channel(&self) -> usize {
        self.channel
    }

    /// How the layout's x and y were read.
    pub fn stage_axes(&self) -> StageAxes {
        self.stage_axes
    }

    /// Whether tiles were to be registered, and no two of them matched.
    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// The RMS distance of the used links from the fit, in pixels. `None` if they close no loop, and so fit whatever they are.
    pub fn rms_residual(&self) -> Option<f64> {
        let residuals: Vec<_> =
            self.links.iter().filter(|link| link.is_used()).filter_map(Link::residual).collect();
        let squares: f64 = residuals.iter().map(|residual| residual * residual).sum();
        (self.loops > 0).then(|| (squares / residuals.len() as f64).sqrt())
    }

    /// What a user should know, a line each: the doubtful tiles by name, and the likely cause if most links
    /// fail.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

/// Prints a line that sums it up, such as `4 tiles, 0 doubtful; 4 of 4 links used, which agree to 0.02 px RMS`.
impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let doubtful = self.bases.iter().filter(|&&basis| basis != Basis::Links).count();
        let (tiles, used, links) =
            (self.bases.len(), self.links.iter().filter(|link| link.is_used()).count(), self.links.len());
        let noun = if tiles == 1 { "tile" } else { "tiles" };
        write!(f, "{tiles} {noun}, {doubtful} doubtful; {used} of {links} links used")?;
        match self.rms_residual() {
            Some(rms) => write!(f, ", which agree to {rms:.2} px RMS"),
            None if used > 0 => write!(f, ", with no loop to check them"),
            None => Ok(()),
        }
    }
}
