//! Units of length and time, as ImageJ's users and OME-XML spell them, and instruments' dates and colours.

use crate::{Calibration, DateTime, Lut};

/// How many µm a unit of length is.
pub fn micrometres(unit: &str) -> Option<f64> {
    // OME's megametre and petametre differ from smaller units by case alone.
    if matches!(unit, "Mm" | "Pm") {
        return None;
    }
    Some(match normalised(unit).as_str() {
        "pm" | "picometer" | "picometre" => 1e-6,
        "å" | "angstrom" => 1e-4,
        "nm" | "nanometer" | "nanometre" => 1e-3,
        "um" | "micron" | "micrometer" | "micrometre" => 1.0,
        "mm" | "millimeter" | "millimetre" => 1e3,
        "cm" | "centimeter" | "centimetre" => 1e4,
        "dm" => 1e5,
        "m" | "meter" | "metre" => 1e6,
        "km" => 1e9,
        "in" | "inch" | "inche" => 25400.0,
        _ => return None,
    })
}

/// How many seconds a unit of time is.
pub(crate) fn seconds(unit: &str) -> Option<f64> {
    Some(match normalised(unit).as_str() {
        "ps" | "picosecond" => 1e-12,
        "ns" | "nsec" | "nanosecond" => 1e-9,
        "us" | "usec" | "microsecond" => 1e-6,
        "ms" | "msec" | "millisecond" => 1e-3,
        "s" | "sec" | "second" => 1.0,
        "min" | "minute" => 60.0,
        "h" | "hr" | "hour" => 3600.0,
        "d" | "day" => 86400.0,
        _ => return None,
    })
}

/// In lower case, without a plural's `s`, and with `u` for micro. A Latin-1 µ arrives as U+FFFD.
fn normalised(unit: &str) -> String {
    let mut unit = unit.trim().to_lowercase().replace(['\u{b5}', '\u{3bc}', '\u{fffd}'], "u");
    if unit.len() > 2 && unit.ends_with('s') {
        unit.pop();
    }
    unit
}

/// `step`, if it can be the size of a pixel or an interval.
pub(crate) fn positive(step: f64) -> Option<f64> {
    (step.is_finite() && step > 0.0).then_some(step)
}

/// The calibration of pixels that measure `x` by `y` in a `unit` of so many µm, as a picture's resolution tells.
pub(crate) fn by_resolution(x: f64, y: Option<f64>, unit: f64) -> Calibration {
    // What programs write when they know no size: a pixel to the unit or, with libvips, to the mm; a screen's dpi.
    if x == 1.0 || (x * unit - 1e3).abs() < 1e-3 || [72.0, 96.0].contains(&(25400.0 / (x * unit)).round()) {
        return Calibration::default();
    }
    Calibration { x: Some(x * unit), y: y.map(|y| y * unit), ..Calibration::default() }
}

/// The median of the steps between successive times, if it can be an interval.
pub(crate) fn median_interval(times: &[f64]) -> Option<f64> {
    let mut steps: Vec<_> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    steps.sort_by(f64::total_cmp);
    positive(*steps.get(steps.len() / 2)?)
}

/// The date of so many days after 30 December 1899, as Windows programs count them. 0 is none.
pub(crate) fn automation_date(days: f64) -> Option<DateTime> {
    Some(DateTime::from_unix((positive(days)? - 25569.0) * 86400.0)?.without_zone())
}

/// The colour of a name that acquisition programs give to a look-up table.
pub(crate) fn named_color(name: &str) -> Option<[u8; 3]> {
    Some(match name.to_ascii_lowercase().as_str() {
        "red" => [255, 0, 0],
        "green" => [0, 255, 0],
        "blue" => [0, 0, 255],
        "cyan" => [0, 255, 255],
        "magenta" => [255, 0, 255],
        "yellow" => [255, 255, 0],
        "gray" | "grey" => [255; 3],
        _ => return None,
    })
}

/// The ramp to a channel's colour. Black is what programs write when there is none.
pub(crate) fn channel_color(color: [u8; 3]) -> Option<Lut> {
    (color != [0; 3]).then(|| Lut::ramp(color))
}
