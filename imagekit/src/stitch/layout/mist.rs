//! MIST's positions: `file: a.tif; corr: 0.9; position: (477, 6); grid: (2, 0);` for each tile.

use super::positions::Row;
use super::{Draft, Entry, text};

pub fn is_tile(line: &str) -> bool {
    !line.starts_with('#') && field(line, "file").is_some() && field(line, "position").is_some()
}

fn field<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let mut named = fields(line).filter_map(|field| field.trim().trim_matches('"').split_once(':'));
    named.find(|(key, _)| key.trim().eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

/// A line with no semicolon or tab is split at the commas and bars that are outside quotes and brackets.
fn fields(line: &str) -> impl Iterator<Item = &str> {
    let (has_semicolons, mut closing) = (line.contains([';', '\t']), None);
    line.split(move |mark| {
        if has_semicolons {
            return matches!(mark, ';' | '\t');
        }
        closing = match (closing, mark) {
            (None, '"') => Some('"'),
            (None, '(') => Some(')'),
            _ => closing.filter(|&awaited| awaited != mark),
        };
        closing.is_none() && matches!(mark, ',' | '|')
    })
}

pub fn parse(text: &str, draft: &mut Draft) {
    let is_title = |line: &str| !line.contains('(') && !text::names_image(line);
    for (number, line) in text::lines(text).skip_while(|(_, line)| is_title(line)) {
        if fields(line).any(|field| !field.trim().is_empty()) {
            draft.take(number, tile(line).map(Some));
        }
    }
}

fn tile(line: &str) -> Result<Entry, String> {
    let needed = |name| {
        field(line, name)
            .ok_or_else(|| format!("'{name}:' is missing; write a tile as: file: a.tif; position: (477, 6);"))
    };
    let file = text::file(needed("file")?)?;
    let [x, y] = text::tuple(needed("position")?)?[..] else {
        return Err("the position has 3 coordinates, but MIST's have 2".into());
    };
    let cell =
        field(line, "grid").map(text::tuple).transpose()?.map(|cell| [cell[0] as usize, cell[1] as usize]);
    Ok(Entry { file, position: [x, y, 0.0], cell, ..Entry::default() })
}

/// As MIST has them: in whole pixels from 0, and with a correlation of -1 where there is none.
pub fn write(rows: &[Row], tile_size: [usize; 2]) -> String {
    let along = |axis: usize| rows.iter().map(|row| row.position[axis]).collect::<Vec<_>>();
    let [columns, lines] = [0, 1].map(|axis| ranks(&along(axis), tile_size[axis] as f64 / 2.0));
    let least = [0, 1].map(|axis| along(axis).into_iter().fold(f64::INFINITY, f64::min).round());
    let mut text = String::new();
    for (n, row) in rows.iter().enumerate() {
        let [x, y] = [0, 1].map(|axis| (row.position[axis].round() - least[axis]) as i64);
        let [column, line] = row.cell.unwrap_or([columns[n], lines[n]]);
        let (name, correlation) = (&row.name, row.correlation.unwrap_or(-1.0));
        text += &format!(
            "file: {name}; corr: {correlation:.10}; position: ({x}, {y}); grid: ({column}, {line});\n"
        );
    }
    text
}

/// Which column or row each coordinate is in, if none is wider than `spread`.
fn ranks(coordinates: &[f64], spread: f64) -> Vec<usize> {
    let mut starts = coordinates.to_vec();
    starts.sort_by(f64::total_cmp);
    starts.dedup_by(|later, start| *later - *start < spread);
    coordinates.iter().map(|along| starts.partition_point(|start| start <= along).saturating_sub(1)).collect()
}
