//! What the report shows of each later round.

use ndarray::{Array3, Axis, stack};

use super::MAX_DOUBTFUL;
use crate::page::png;
use crate::stitch::{AlignedTile, Alignment, Footing, Mosaic, Position, Scan};
use crate::{Error, Result};

/// The most pixels along a side of a round's picture. Heuristic.
const SIDE: usize = 900;
/// In a larger round only the doubtful tiles are outlined, since the others would hide the picture.
const MOST_OUTLINES: usize = 2500;

pub(super) struct Round<'a> {
    pub title: String,
    pub summary: String,
    pub warnings: Vec<&'a str>,
    /// The first round in magenta and this one in green, as a PNG file in Base64.
    pub picture: String,
    /// The picture's width and height, in the mosaic's pixels.
    pub size: [usize; 2],
    pub outlines: Vec<Outline<'a>>,
    pub doubtful: usize,
}

pub(super) struct Outline<'a> {
    pub name: &'a str,
    pub footing: Footing,
    /// Its corners, as SVG lists points.
    pub points: String,
    pub details: String,
}

impl Round<'_> {
    /// The tiles of its table.
    pub fn listed(&self) -> impl Iterator<Item = &Outline<'_>> {
        self.outlines.iter().filter(|outline| outline.footing != Footing::Matched).take(MAX_DOUBTFUL)
    }
}

/// The mosaic's later rounds, each beside a time point and channel of the first.
pub(super) fn of<'a>(
    mosaic: &Mosaic<'a>,
    alignments: &'a [Alignment],
    time: usize,
    channel: usize,
) -> Result<Vec<Round<'a>>> {
    if alignments.is_empty() {
        return Ok(Vec::new());
    } else if alignments.len() + 1 != mosaic.scans().count() {
        let (what, value) = ("the number of alignments", alignments.len() as f64);
        return Err(Error::InvalidValue { what, value, needed: "that of the mosaic's later rounds" });
    }
    let step = mosaic.extent().width.max(mosaic.extent().height).div_ceil(SIDE);
    let plane = |channel: usize| {
        Result::<_>::Ok(mosaic.preview(time, channel..channel + 1, step)?.index_axis_move(Axis(0), 0))
    };
    let first = plane(channel)?;
    let round = |((number, (scan, start)), alignment): ((usize, (&'a Scan<'a>, usize)), &'a Alignment)| {
        scan.check_placed_by(alignment.placement().positions())?;
        let own = alignment.placement().channel();
        let picture: Array3<u8> = stack![Axis(0), first, plane(start + own)?, first];
        let name = scan.metadata.channel_names.get(own).map(|name| format!(" ({name})")).unwrap_or_default();
        let source =
            scan.layout.as_ref().map(|layout| format!(": {}", layout.source.display())).unwrap_or_default();
        let is_shown = |&n: &usize| {
            scan.tiles.len() <= MOST_OUTLINES || alignment.tiles()[n].footing() != Footing::Matched
        };
        let outline = |n: usize| {
            let (tile, aligned) = (&scan.tiles[n], &alignment.tiles()[n]);
            let corner = |[x, y]: [usize; 2]| {
                let edge = Position::of([x * tile.size[0], y * tile.size[1], 0]) - Position::xy(0.5, 0.5);
                let at = aligned.transform().apply(edge) - mosaic.origin();
                format!("{:.0},{:.0}", at.x + 0.5, at.y + 0.5)
            };
            let points = [[0, 0], [1, 0], [1, 1], [0, 1]].map(corner).join(" ");
            Outline { name: &tile.name, footing: aligned.footing(), points, details: details(aligned) }
        };
        Ok(Round {
            title: format!("Round {number}{source}"),
            summary: format!(
                "{alignment}. It is registered on its channel {own}{name}, and begins at the mosaic's channel {start}."
            ),
            warnings: scan
                .warnings
                .iter()
                .chain(alignment.warnings())
                .map(|warning| warning.cause())
                .collect(),
            size: [first.ncols() * step, first.nrows() * step],
            picture: png(picture),
            outlines: (0..scan.tiles.len()).filter(is_shown).map(outline).collect(),
            doubtful: alignment.tiles().iter().filter(|tile| tile.footing() != Footing::Matched).count(),
        })
    };
    mosaic.scans().enumerate().skip(1).zip(alignments).map(round).collect()
}

fn details(tile: &AlignedTile) -> String {
    match (tile.footing(), tile.correlation(), tile.standard_error(), tile.residual()) {
        (_, Some(correlation), Some(error), Some(residual)) => {
            format!(
                "correlation {correlation:.2}, standard error {error:.2} px, blocks {residual:.2} px off the fit"
            )
        }
        (Footing::Outside, ..) => "the first round does not cover it, so it follows its neighbours".into(),
        (Footing::Stage, ..) => "no tile of the round matches, so the stage places it".into(),
        _ => "nothing in it matches, so it follows its neighbours".into(),
    }
}
