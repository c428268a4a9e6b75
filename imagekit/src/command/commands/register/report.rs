//! Printing registrations.

use crate::register::{Model, Registration};
use crate::{Shift, Transform, Xyz};
use serde_json::{Value, json};

use super::Args;
use crate::command::console;
use crate::command::values::xyz;

/// Only a match between images that differ is trusted with a larger standard error, in pixels.
const EXACT: f64 = 0.5;

pub fn print(found: &[Registration], args: &Args, is_3d: bool, voxel: Xyz<f64>) -> anyhow::Result<()> {
    let json = |one| json(one, is_3d);
    let text = |one| text(one, args.model(), is_3d.then_some(voxel));
    match (args.each_plane, args.json) {
        (false, true) => console::print(json(&found[0])),
        (true, true) => console::print(found.iter().map(json).collect::<Value>()),
        (false, false) => console::print(text(&found[0])),
        (true, false) => found
            .iter()
            .enumerate()
            .try_for_each(|(at, one)| console::print(format_args!("plane {at}: {}", text(one)))),
    }
}

/// The rows of the homogeneous matrix.
fn matrix(transform: Transform, is_3d: bool) -> Vec<Vec<f64>> {
    let ([x, y, z], kept) = (transform.rows(), if is_3d { &[0, 1, 2, 3][..] } else { &[0, 1, 3] });
    let rows = [x, y, z, [0.0, 0.0, 0.0, 1.0]];
    kept.iter().map(|&row| kept.iter().map(|&column| rows[row][column]).collect()).collect()
}

/// What a transform does beside shifting. A stack comes with the sides of its voxels.
fn turn(transform: Transform, model: Model, voxel: Option<Xyz<f64>>) -> String {
    let (degrees, scale) = voxel.map_or((transform.degrees(), transform.scale()), |voxel| {
        let entry = |row: usize, column: usize| transform.rows()[row][column] * voxel[row] / voxel[column];
        let twist = Xyz::new(entry(2, 1) - entry(1, 2), entry(0, 2) - entry(2, 0), entry(1, 0) - entry(0, 1));
        let scale = ((0..9).map(|at| entry(at / 3, at % 3).powi(2)).sum::<f64>() / 3.0).sqrt();
        (twist.length().atan2(entry(0, 0) + entry(1, 1) + entry(2, 2) - scale).to_degrees(), scale)
    });
    let degrees = (degrees * 1e3).round() / 1e3 + 0.0;
    match model {
        Model::Translation => String::new(),
        Model::Rigid => format!(", turn {degrees:.3}°"),
        Model::Similarity => format!(", turn {degrees:.3}°, scale {scale:.5}"),
        _ => format!(", matrix {:.5?}", matrix(transform, voxel.is_some())),
    }
}

fn json(registration: &Registration, is_3d: bool) -> Value {
    json!({
        "shift": registration.best_guess().map(xyz),
        "correlation": registration.correlation(),
        "status": registration.status().to_string(),
        "standard_error": registration.best_guess().map(|_| xyz(registration.standard_error())),
        "doubt": registration.doubt().map(|doubt| doubt.to_string()),
        "matrix": registration.best_transform().map(|transform| matrix(transform, is_3d)),
    })
}

fn text(registration: &Registration, model: Model, voxel: Option<Xyz<f64>>) -> String {
    let (status, correlation) = (registration.status(), registration.correlation());
    match registration.best_guess().zip(registration.best_transform()) {
        None => format!("{status}: an image is blank"),
        Some((shift, transform)) => {
            // Adding zero turns -0 into 0.
            let Shift { x, y, z } = shift.map(|along| (along * 1e3).round() / 1e3 + 0.0);
            let z = if shift.z == 0.0 { String::new() } else { format!(" z={z:.3}") };
            let error = registration.standard_error().x.hypot(registration.standard_error().y);
            let why = match registration.doubt() {
                Some(doubt) => format!(" ({doubt})"),
                None if registration.standard_error().z.is_infinite() => {
                    " (the stacks are too shallow or too even to fix z)".into()
                }
                None if error > EXACT => {
                    format!(" (the images differ, so the corners are known only to about {error:.1} px)")
                }
                None if correlation < 0.0 => " (the contrast or the shading is inverted)".into(),
                None => String::new(),
            };
            let turn = turn(transform, model, voxel);
            format!("{status}: shift x={x:.3} y={y:.3}{z} px{turn}, correlation {correlation:.3}{why}")
        }
    }
}
