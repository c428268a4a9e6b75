//! `imagekit stitch --json`.

use imagekit::stitch::{Link, Placement, Scan};
use serde_json::{Value, json};

use super::outputs::Outputs;
use crate::values::xyz;
use crate::wording;

pub fn of(scan: &Scan<'_>, placement: &Placement, outputs: &Outputs) -> Value {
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
    })
}
