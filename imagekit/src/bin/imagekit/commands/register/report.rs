//! Printing registrations.

use imagekit::Shift;
use imagekit::register::Registration;
use serde_json::{Value, json};

use crate::console;
use crate::values::xyz;

pub fn print(found: &[Registration], each_plane: bool, as_json: bool) -> anyhow::Result<()> {
    match (each_plane, as_json) {
        (false, true) => console::print(json(&found[0])),
        (true, true) => console::print(found.iter().map(json).collect::<Value>()),
        (false, false) => console::print(text(&found[0])),
        (true, false) => found
            .iter()
            .enumerate()
            .try_for_each(|(at, one)| console::print(format_args!("plane {at}: {}", text(one)))),
    }
}

fn json(registration: &Registration) -> Value {
    json!({
        "shift": registration.best_guess().map(xyz),
        "correlation": registration.correlation(),
        "status": registration.status().to_string(),
        "standard_error": registration.best_guess().map(|_| xyz(registration.standard_error())),
        "doubt": registration.doubt().map(|doubt| doubt.to_string()),
    })
}

fn text(registration: &Registration) -> String {
    let (status, correlation) = (registration.status(), registration.correlation());
    match registration.best_guess() {
        None => format!("{status}: an image is blank"),
        Some(shift) => {
            // Adding zero turns -0 into 0.
            let Shift { x, y, z } = shift.map(|along| (along * 1e3).round() / 1e3 + 0.0);
            let z = if shift.z == 0.0 { String::new() } else { format!(" z={z:.3}") };
            let why = match registration.doubt() {
                Some(doubt) => format!(" ({doubt})"),
                None if registration.standard_error().z.is_infinite() => {
                    " (the stacks are too shallow or too even to fix z)".into()
                }
                None if correlation < 0.0 => " (the contrast or the shading is inverted)".into(),
                None => String::new(),
            };
            format!("{status}: shift x={x:.3} y={y:.3}{z} px, correlation {correlation:.3}{why}")
        }
    }
}
