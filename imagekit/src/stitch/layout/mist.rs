//! MIST's positions: `file: a.tif; corr: 0.9; position: (477, 6); grid: (2, 0);` for each tile.

use super::positions::Row;
use super::{Draft, Entry, text};
use crate::stitch::Position;

const SEPARATORS: [char; 2] = [';', '\t'];
/// What separates the fields of a line with none of those. Names and positions may hold these too.
const OTHER_SEPARATORS: [char; 2] = [',', '|'];

pub fn is_tile(line: &str) -> bool {
    // A table's title or notes may name a file and a position too.
    let is_telling = |position: &str| line.contains(SEPARATORS) || position.trim_start().starts_with('(');
    !line.trim_start().starts_with('#')
        && field(line, "file").is_some()
        && field(line, "position").is_some_and(is_telling)
}

fn field<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let mut named = fields(line).into_iter().filter_map(|field| field.split_once(':'));
    named.find(|(key, _)| key.trim().eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

fn fields(line: &str) -> Vec<&str> {
    if line.contains(SEPARATORS) {
        return line.split(SEPARATORS).map(|field| field.trim().trim_matches('"')).collect();
    }
    let has_key = |rest: &str| {
        rest.trim_start_matches(|c: char| c.is_alphabetic() || " \"".contains(c)).starts_with(':')
    };
    let ends = line.match_indices(OTHER_SEPARATORS).map(|(at, _)| at).filter(|at| has_key(&line[at + 1..]));
    let is_padding = |c: char| c.is_whitespace() || c == '"' || OTHER_SEPARATORS.contains(&c);
    let mut start = 0;
    ends.chain([line.len()])
        .map(|end| line[std::mem::replace(&mut start, end)..end].trim_matches(is_padding))
        .collect()
}

pub fn parse(text: &str, draft: &mut Draft) {
    let is_title = |line: &str| !line.contains('(') && !text::names_image(line);
    for (number, line) in text::lines(text).skip_while(|(_, line)| is_title(line)) {
        if fields(line).iter().any(|field| !field.is_empty()) {
            draft.take(number, tile(line).map(Some));
        }
    }
}

fn tile(line: &str) -> Result<Entry, String> {
    let needed = |name| {
        field(line, name)
            .ok_or_else(|| format!("'{name}:' is missing; write a tile as: file: a.tif; position: (477, 6);"))
    };
    let file = text::file(needed("file")?.trim())?;
    let [x, y] = text::tuple(needed("position")?)?[..] else {
        return Err("the position has 3 coordinates, but MIST's have 2".into());
    };
    let cell =
        field(line, "grid").map(text::tuple).transpose()?.map(|cell| [cell[0] as usize, cell[1] as usize]);
    Ok(Entry { cell, ..Entry::new(file, Position::xy(x, y)) })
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
        let (name, correlation) = (row.name(), row.correlation.unwrap_or(-1.0));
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
