//! CSV tables that name files, with their series, time points, slices and channels.

use std::path::Path;

use csv::{ReaderBuilder, StringRecord};

use super::{CHANNEL, Labels, Listing, Part, SLICE, text};
use crate::limits::MAX_PLANES;
use crate::{Error, Result, is_image};

/// How many rows are searched for the header.
const TITLE_ROWS: usize = 100;

/// The headings of each column, the likeliest first, in lower case and without spaces.
const FILE: [&str; 9] =
    ["file", "filename", "filepath", "path", "imagename", "image", "name", "tilename", "tile"];
const LABELS: [&[&str]; 3] = [
    &["timepoint", "timeindex", "frame", "time", "t", "times", "timesec", "timems", "timemin", "timeh"],
    &["slice", "sliceindex", "slicenumber", "zslice", "zindex", "zplane", "plane"],
    &["channel", "channelname", "channelindex", "channelnumber", "ch"],
];

/// The rows that are neither empty nor comments, each with its line and whether it goes on below it. Fields are
/// trimmed, but for spaces that quotation marks hold around some text.
pub fn rows(text: &str, separator: u8) -> impl Iterator<Item = (usize, StringRecord, bool)> {
    let mut reader = ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true);
    let numbered = move |row: StringRecord| {
        // The reader places a row at the first of the blank lines above it.
        let start = row.position().expect("a row that was read");
        let blank = text.bytes().skip(start.byte() as usize).take_while(|&byte| byte == b'\n').count();
        let (line, spans_lines) = (start.line() as usize + blank, row.as_slice().contains('\n'));
        let typed = text[start.byte() as usize + blank..].lines().next().unwrap_or_default();
        let is_quoted = |field: &str| typed.contains(&format!("\"{}\"", field.replace('"', "\"\"")));
        let is_kept = |field: &str| ![0, field.len()].contains(&field.trim().len()) && is_quoted(field);
        let fields = row.iter().map(|field| if is_kept(field) { field } else { field.trim() });
        (line, StringRecord::from_iter(fields), spans_lines)
    };
    let is_comment =
        |row: &StringRecord| row[0].trim_start().starts_with('#') && row.iter().skip(1).all(str::is_empty);
    let rows = reader.from_reader(text.as_bytes()).into_records().map_while(Result::ok);
    rows.map(numbered)
        .filter(move |(_, row, _)| row.iter().any(|field| !field.is_empty()) && !is_comment(row))
}

/// The first row near the top of which `recognise` makes something, with its separator and its line.
pub fn find_row<T>(text: &str, recognise: impl Fn(&StringRecord) -> Option<T>) -> Option<(u8, usize, T)> {
    b",;\t|".iter().find_map(|&separator| {
        let mut top = rows(text, separator).take(TITLE_ROWS);
        top.find_map(|(line, row, _)| Some((separator, line, recognise(&row)?)))
    })
}

/// The words of a heading that count, in lower case.
pub fn words(heading: &str) -> Vec<String> {
    let is_filler = |word: &&str| ["", "pos", "position", "stage", "coordinate", "in"].contains(word);
    let heading = heading.to_lowercase();
    heading.split(|c: char| !c.is_alphanumeric()).filter(|word| !is_filler(word)).map(Into::into).collect()
}

/// Which fields of a row tell its [`Part`].
#[derive(Debug, Default)]
pub struct PartColumns {
    file: usize,
    series: Option<usize>,
    labels: [Option<usize>; 3],
}

impl PartColumns {
    /// Only the file, in this field.
    pub fn of_file(file: usize) -> Self {
        Self { file, ..Self::default() }
    }

    /// The columns of a header, if it has one of files.
    pub fn named(row: &StringRecord) -> Option<Self> {
        let headings: Vec<_> = row.iter().map(|heading| words(heading).concat()).collect();
        let find =
            |ranked: &[&str]| ranked.iter().find_map(|known| headings.iter().position(|own| own == known));
        Some(Self { file: find(&FILE)?, series: find(&["series"]), labels: LABELS.map(find) })
    }

    /// Where there are no positions, `z` is the slice, and `c` no column of a grid.
    fn without_positions(row: &StringRecord) -> Option<Self> {
        let mut columns = Self::named(row)?;
        let find = |letter: &str| row.iter().position(|heading| heading.eq_ignore_ascii_case(letter));
        if find("x").is_none() {
            columns.labels[SLICE] = columns.labels[SLICE].or(find("z"));
            columns.labels[CHANNEL] = columns.labels[CHANNEL].or(find("c"));
        }
        Some(columns)
    }

    /// What a row names, or why it names nothing.
    pub fn part(&self, row: &StringRecord) -> Result<Part, String> {
        let field = |field: Option<usize>| field.and_then(|field| row.get(field)).unwrap_or_default();
        Ok(Part {
            series: text::series(field(self.series))?,
            file: text::file(field(Some(self.file)))?,
            labels: self.labels.map(|label| text::label(field(label))),
        })
    }
}

/// What the file at `path` lists, if it is a table with a column of files.
pub(super) fn listing(path: &Path) -> Result<Option<Listing>> {
    let Some(text) = (!is_image(path)).then(|| text::read(path).ok()).flatten() else { return Ok(None) };
    let header = |row: &StringRecord| {
        let columns = PartColumns::without_positions(row).filter(|columns| columns.labels != [None; 3])?;
        Some((columns, row.clone()))
    };
    let Some((separator, first_line, (columns, header))) = find_row(&text, header) else {
        let message =
            "a table of an image's files needs a header that names file, and channel, slice or time";
        return find_row(&text, PartColumns::named).map_or(Ok(None), |_| Err(Error::invalid(path, message)));
    };
    let mut parts = Vec::new();
    for (line, row, spans_lines) in rows(&text, separator).filter(|row| row.0 > first_line && row.1 != header)
    {
        let refuse = |message: &str| Error::invalid(path, format!("line {line}: {message}"));
        let later_lines = row.iter().flat_map(|field| field.lines().skip(1));
        let mut later_words = later_lines.flat_map(|line| line.split([char::from(separator), '"']));
        if spans_lines && later_words.any(|word| crate::Format::names_image(Path::new(word.trim()))) {
            return Err(refuse("a quotation mark hides the files below it; close or remove it"));
        } else if row.iter().skip(header.len()).any(|field| !field.is_empty()) {
            return Err(refuse("it has more fields than the header; write fractions with a point"));
        } else if parts.len() == MAX_PLANES {
            return Err(Error::too_large(path, "the number of files", MAX_PLANES));
        }
        let part = columns.part(&row).map_err(|message| refuse(&message))?;
        if part.labels == Labels::default() {
            return Err(refuse("the channel, slice or time is missing"));
        }
        parts.push(part);
    }
    if parts.is_empty() {
        return Err(Error::invalid(path, "it lists no files; give one on each line below the header"));
    }
    Ok(Some(Listing { folder: path.parent().unwrap_or(path).into(), parts }))
}
