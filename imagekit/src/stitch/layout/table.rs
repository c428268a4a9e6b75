//! A CSV table of file, x, y and perhaps z, series, channel, slice and time, with or without a header.

use csv::StringRecord;

use super::positions::Row;
use super::{Draft, Entry, Unit, text};
use crate::io::parts::table::{PartColumns, find_row, rows, words};
use crate::io::parts::{CHANNEL, Part, SLICE, TIME};
use crate::io::units;
use crate::stitch::Position;

/// Which field holds what.
struct Columns {
    part: PartColumns,
    /// The field of x, y and perhaps z, and how many µm its unit is, unless it is the pixel.
    axes: Vec<(usize, Option<f64>)>,
    /// How many fields a row may fill.
    width: usize,
}

pub fn parse(text: &str, draft: &mut Draft) {
    let header = find_row(text, Columns::named);
    let has_header = header.is_some();
    let Some((separator, first_line, columns)) = header.or_else(|| find_row(text, Columns::unnamed)) else {
        if text::lines(text).next().is_some() {
            let forms =
                "'name.tif; ; (x, y)' as Fiji has them, MIST's positions, or a CSV table of file, x and y";
            draft.refuse(None, format!("it is no known layout; give lines of {forms}"));
        }
        return;
    };
    let columns = match columns {
        Ok(columns) => columns,
        Err(message) => return draft.refuse(Some(first_line), message),
    };
    if columns.axes[0].1.is_some() {
        draft.layout.unit = Unit::Micrometre;
    }
    let body = || rows(text, separator).filter(|&(line, ..)| line > first_line || !has_header);
    let has_decimal_commas =
        body().any(|(_, row, _)| {
            columns.axes.iter().filter_map(|&(field, _)| row.get(field)).map(str::trim).any(|text| {
                text.matches(',').count() == 1 && !text.contains('.') && !may_be_thousands(text, ',')
            })
        });
    for (line, row, spans_lines) in body() {
        let fields: Vec<_> = row.iter().filter(|field| !field.is_empty()).collect();
        let is_tile = |line: &str| {
            columns
                .tile(&line.split(char::from(separator)).map(str::trim).collect(), has_decimal_commas)
                .is_ok()
        };
        if spans_lines && fields.iter().flat_map(|field| field.lines()).any(is_tile) {
            draft.refuse(Some(line), "a quotation mark hides the tiles below it; close or remove it");
        } else if line < first_line && !fields.iter().any(|field| text::names_image(field)) {
            // Above a table with no header of ours, one field is a title, and more are another header.
            if fields.len() > 2 {
                return draft.refuse(Some(line), "these columns are not known; name them file, x and y");
            }
        } else if Columns::named(&row).is_none() {
            draft.take(line, columns.tile(&row, has_decimal_commas).map(Some));
        }
    }
}

impl Columns {
    /// The columns of a header, if `row` is one. A name may have a unit, as in `Stage X (µm)`.
    fn named(row: &StringRecord) -> Option<Result<Self, String>> {
        let (part, mut axes) = (PartColumns::named(row)?, [const { Vec::new() }; 3]);
        for (field, name) in row.iter().enumerate() {
            let words = words(name);
            let words: Vec<_> = words.iter().map(String::as_str).collect();
            for (axis, found) in ["x", "y", "z"].into_iter().zip(&mut axes) {
                let is_axis = |word: &&str| {
                    matches!(word.strip_suffix(axis), Some("" | "pos" | "position" | "stage"))
                        || matches!(word.strip_prefix(axis), Some("pos" | "position"))
                };
                let Some(at) = words.iter().position(is_axis) else { continue };
                match [&words[..at], &words[at + 1..]].concat()[..] {
                    [] | ["px" | "pixel" | "pixels"] => found.push((field, None)),
                    [unit] => found.extend(units::micrometres(unit).map(|factor| (field, Some(factor)))),
                    _ => {}
                }
            }
        }
        if axes[0].is_empty() || axes[1].is_empty() {
            return None;
        }
        if let Some(twice) = axes.iter().find(|found| found.len() > 1) {
            let [a, b] = [0, 1].map(|n| &row[twice[n].0]);
            return Some(Err(format!(
                "both '{a:.40}' and '{b:.40}' could be the position; keep one of them"
            )));
        }
        let axes = axes.concat();
        if axes.iter().any(|(_, unit)| unit.is_some() != axes[0].1.is_some()) {
            return Some(Err(
                "only some coordinates are lengths; give all in pixels, or each with its unit".into()
            ));
        }
        Some(Ok(Self { part, axes, width: row.len() }))
    }

    /// The columns of a table without a header, if `row` is a name and numbers.
    fn unnamed(row: &StringRecord) -> Option<Result<Self, String>> {
        let filled: Vec<_> = (0..row.len()).filter(|&field| !row[field].is_empty()).collect();
        let (&file, axes) = filled.split_first().filter(|(_, axes)| axes.len() >= 2)?;
        axes.iter().all(|&field| text::number(&row[field].replace(',', ".")).is_ok()).then(|| match axes {
            [_, _, _, _, ..] => Err(
                "it has more than 3 numbers; add a header that names file, x and y, and write fractions with a point"
                    .into(),
            ),
            _ => {
                let width = axes[axes.len() - 1] + 1;
                let axes = axes.iter().map(|&field| (field, None)).collect();
                Ok(Self { part: PartColumns::of_file(file), axes, width })
            }
        })
    }

    fn tile(&self, row: &StringRecord, has_decimal_commas: bool) -> Result<Entry, String> {
        if row.iter().skip(self.width).any(|field| !field.is_empty()) {
            let width = self.width;
            return Err(format!("it has more than the table's {width} fields; write fractions with a point"));
        }
        let field = |field| row.get(field).unwrap_or_default();
        let mut position = [0.0; 3];
        for ((&(at, unit), along), axis) in self.axes.iter().zip(&mut position).zip(['x', 'y', 'z']) {
            if field(at).is_empty() {
                return Err(format!("{axis} is missing"));
            }
            *along = number(field(at), has_decimal_commas)? * unit.unwrap_or(1.0);
        }
        Ok(Entry {
            image: self.part.part(row)?,
            position: Position::from_array(position),
            ..Entry::default()
        })
    }
}

/// Whether `mark` could separate thousands in `text`, as in 1,234.
fn may_be_thousands(text: &str, mark: char) -> bool {
    let groups = text.trim_start_matches(['-', '+', '\u{2212}']).split_once(mark);
    groups
        .is_some_and(|(high, low)| (1..=3).contains(&high.len()) && !high.starts_with('0') && low.len() == 3)
}

/// A number as a spreadsheet shows it.
fn number(text: &str, has_decimal_commas: bool) -> Result<f64, String> {
    // Some locales group digits with a space that does not break.
    let text = &text.trim().replace(['\u{a0}', '\u{202f}'], "");
    let other_mark = if has_decimal_commas { '.' } else { ',' };
    if may_be_thousands(text, other_mark) {
        return Err(format!(
            "'{text:.40}' may be a fraction or thousands; write numbers with a decimal point and no other mark"
        ));
    }
    // Before the decimal mark, the other mark may separate groups of three digits.
    let is_comma_last = text.rfind(',') > text.rfind('.');
    let (decimal, grouping) = if is_comma_last { (',', '.') } else { ('.', ',') };
    let whole = text.split(decimal).next().unwrap_or(text);
    let is_grouped_well = whole.split(grouping).skip(1).all(|group| group.len() == 3);
    let plain = text.replace(grouping, "").replace(decimal, ".");
    text::number(&plain)
        .ok()
        .filter(|_| is_grouped_well)
        .ok_or_else(|| format!("'{text:.40}' is not a number"))
}

/// A tile of several files has a row for each.
pub fn write(rows: &[Row], dimensions: usize) -> String {
    let any = |has: &dyn Fn(&Part) -> bool| rows.iter().flat_map(|row| &row.parts).any(has);
    let has_series = any(&|part| part.series.is_some());
    let mut labelled = vec![(CHANNEL, "channel"), (SLICE, "slice"), (TIME, "time")];
    labelled.retain(|&(axis, _)| any(&|part| part.labels[axis].is_some()));

    let mut table = csv::Writer::from_writer(Vec::new());
    let mut header = vec!["file"];
    header.extend(has_series.then_some("series"));
    header.extend(&["x", "y", "z"][..dimensions]);
    header.extend(labelled.iter().map(|&(_, heading)| heading).chain(["basis", "correlation"]));
    table.write_record(header).expect("in memory");
    for (row, part) in rows.iter().flat_map(|row| row.parts.iter().map(move |part| (row, part))) {
        let mut fields = vec![part.file.to_string_lossy().into_owned()];
        fields.extend(has_series.then(|| part.series.map(|series| series.to_string()).unwrap_or_default()));
        fields.extend(row.coordinates(dimensions));
        fields.extend(labelled.iter().map(|&(axis, _)| text::written_label(part.labels[axis].as_deref())));
        fields.push(row.basis.to_string());
        fields.push(row.correlation.map(|value| format!("{value:.4}")).unwrap_or_default());
        table.write_record(fields).expect("rows of one length, in memory");
    }
    String::from_utf8(table.into_inner().expect("in memory")).expect("made of text")
}
