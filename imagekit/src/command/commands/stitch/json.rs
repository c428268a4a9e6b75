//! `imagekit stitch --json`.

use crate::Transform;
use crate::stitch::{AlignedTile, Alignment, Link, Placement, Scan, Tile};
use serde_json::{Value, json};

use super::Job;
use super::rounds::Later;
use crate::command::values::xyz;
use crate::command::wording;

pub fn of(job: &Job, placement: &Placement, alignments: &[Alignment]) -> Value {
    let Job { scan, later, outputs } = job;
    let axes = placement.stage_axes();
    let tiles = scan.tiles().iter().zip(placement.positions()).zip(placement.bases());
    let tiles = tiles.map(|((tile, &position), basis)| json!({"name": tile.name(), "position": xyz(position), "basis": basis.to_string()}));
    let link = |link: &Link| {
        json!({
            "tiles": link.tiles(),
            "verdict": link.verdict().to_string(),
            "offset": link.offset().map(xyz),
            "standard_error": link.standard_error().map(xyz),
            "correlation": link.correlation(),
            "residual": link.residual(),
        })
    };
    json!({
        "scene": scan.scene(),
        "outputs": outputs.paths().map(|path| path.display().to_string()).collect::<Value>(),
        "stage_axes": {"swap_xy": axes.swap_xy, "flip_x": axes.flip_x, "flip_y": axes.flip_y},
        "tiles": tiles.collect::<Value>(),
        "links": placement.links().iter().map(link).collect::<Value>(),
        "channel": placement.channel(),
        "rms_residual": placement.rms_residual(),
        "warnings": scan.warnings().iter().chain(placement.warnings()).map(wording::warning).collect::<Value>(),
        "rounds": later.iter().zip(alignments).zip(job.channels().skip(1)).map(|((later, alignment), channels)| round(later, alignment, channels.start)).collect::<Value>(),
    })
}

fn round(Later { scan, layout, .. }: &Later, alignment: &Alignment, first_channel: usize) -> Value {
    let tile = |(tile, aligned): (&Tile, &AlignedTile)| {
        json!({
            "name": tile.name(),
            "footing": aligned.footing().to_string(),
            "matrix": matrix(aligned.transform(), scan),
            "standard_error": aligned.standard_error(),
            "correlation": aligned.correlation(),
            "residual": aligned.residual(),
        })
    };
    json!({
        "layout": layout.display().to_string(),
        "first_channel": first_channel,
        "channel": alignment.placement().channel(),
        "aligned": !alignment.has_failed(),
        "shift": xyz(alignment.shift()),
        "degrees": alignment.movement().degrees(),
        "scale": alignment.movement().scale(),
        "tiles": scan.tiles().iter().zip(alignment.tiles()).map(tile).collect::<Value>(),
        "warnings": scan.warnings().iter().chain(alignment.warnings()).map(wording::warning).collect::<Value>(),
    })
}

/// Homogeneous: 3×3 for planes, and 4×4 for stacks.
fn matrix(transform: Transform, scan: &Scan<'_>) -> Value {
    let [x, y, z] = transform.rows();
    match scan.metadata().shape.z {
        1 => json!([[x[0], x[1], x[3]], [y[0], y[1], y[3]], [0.0, 0.0, 1.0]]),
        _ => json!([x, y, z, [0.0, 0.0, 0.0, 1.0]]),
    }
}
