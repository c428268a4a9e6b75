//! Parsers for the values of options.

use crate::Interpolation;
use crate::Metadata;
use crate::command::usage::WrongUsage;
use clap::builder::{PossibleValuesParser, TypedValueParser};

pub fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    choices: [(&'static str, T); N],
) -> impl TypedValueParser<Value = T> {
    let value =
        move |name: String| choices.iter().find(|choice| choice.0 == name).expect("a possible value").1;
    PossibleValuesParser::new(choices.map(|(name, _)| name)).map(value)
}

pub fn interpolation() -> impl TypedValueParser<Value = Interpolation> {
    one_of([
        ("nearest", Interpolation::Nearest),
        ("linear", Interpolation::Linear),
        ("cubic", Interpolation::Cubic),
    ])
}

pub fn not_negative(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().ok().filter(|&pixels: &f64| pixels >= 0.0).ok_or("expected a number of 0 or more")
}

pub fn positive(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|size: &f64| size.is_finite() && *size > 0.0)
        .ok_or("expected a number above 0")
}

pub fn memory(text: &str) -> Result<usize, &'static str> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let shift = match unit.to_lowercase().as_str() {
        "k" | "kb" | "kib" => Some(10),
        "m" | "mb" | "mib" => Some(20),
        "g" | "gb" | "gib" => Some(30),
        "t" | "tb" | "tib" => Some(40),
        _ => None,
    };
    match (number.trim().parse::<f64>(), shift) {
        (Ok(number), Some(shift)) if number > 0.0 => Ok((number * 2_f64.powi(shift)) as usize),
        _ => Err("expected a number above 0 and K, M or G, as in 500M"),
    }
}

/// A vector in JSON, which has null for what is infinite.
pub fn xyz(crate::Xyz { x, y, z }: crate::Shift) -> serde_json::Value {
    serde_json::json!({"x": x, "y": y, "z": z})
}

/// Refuses a fill that samples of whole numbers cannot hold.
pub fn check_fill(fill: f64, Metadata { sample_type, calibration, .. }: &Metadata) -> Result<(), WrongUsage> {
    let Some((least, most)) = sample_type.range() else { return Ok(()) };
    let [offset, slope] = calibration.value_line();
    // On any other scale, the nearest step will do.
    let has_whole_steps = slope.abs() == 1.0 && offset.fract() == 0.0;
    let stored = if has_whole_steps { calibration.stored(fill) } else { calibration.stored(fill).round() };
    if stored.fract() == 0.0 && (least..=most).contains(&(stored as i128)) {
        return Ok(());
    }
    let [from, to] = [least, most].map(|end| offset + slope * end as f64);
    Err(WrongUsage(format!(
        "--fill {fill} does not fit {sample_type} samples; give a {}number from {from} to {to}",
        if has_whole_steps { "whole " } else { "" }
    )))
}
