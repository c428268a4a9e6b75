//! A drift as a table of text, which holds all that it takes to correct a movie.

use std::fmt::Write;

use imagekit_core::{MAX_PIXELS, Size};

use super::files::frames_of;
use super::{Drift, Frame, Model};
use crate::register::Status;
use crate::{Error, Field, Result, Shift, Source, Transform, Xyz};

/// The columns of every table. Those that follow are there only where they are needed.
const PLAIN: [&str; 6] = ["frame", "x", "y", "z", "correlation", "status"];
const LINE_OFFSET: &str = "line_offset";
/// The frames' width, height and depth, to which a turn and a field belong.
const SIZE: &str = "size";
/// The turn in the plane. It must agree with the matrix, if there is one.
const DEGREES: &str = "degrees";
/// The matrix of the turn about the frame's centre, row by row.
const TURN: &str = "turn";
const FIELD: [&str; 6] = ["knots", "origin", "spacing", "field_x", "field_y", "field_z"];
/// So many lines are searched for the header.
const MOST_ABOVE: usize = 100;

/// Numbers between spaces, to so many decimals.
fn listed(values: impl IntoIterator<Item = f64>, decimals: usize) -> String {
    let scale = 10_f64.powi(decimals as i32);
    // Adding zero turns -0 into 0.
    Vec::from_iter(
        values.into_iter().map(|value| format!("{:.decimals$}", (value * scale).round() / scale + 0.0)),
    )
    .join(" ")
}

impl Drift {
    /// A table with the columns `frame,x,y,z,correlation,status`, in pixels. A line offset, turns and fields follow in columns of their
    /// own, so that [`from_csv`](Self::from_csv) reads all back.
    pub fn to_csv(&self) -> String {
        let (has_fields, has_offset) = (self.model() == Model::Piecewise, self.line_offset() != 0.0);
        let has_turns = self.model() == Model::Rigid;
        let mut header = PLAIN.to_vec();
        header.extend(has_turns.then_some(DEGREES));
        header.extend(has_offset.then_some(LINE_OFFSET));
        header.extend((has_turns || has_fields).then_some(SIZE));
        header.extend(has_turns.then_some(TURN));
        header.extend(FIELD.iter().filter(|_| has_fields));
        let mut table = header.join(",") + "\n";
        for (t, Frame { shift, correlation, status, .. }) in self.frames().iter().enumerate() {
            let mut cells = vec![t.to_string()];
            cells.extend(shift.iter().chain([*correlation]).map(|value| listed([value], 4)));
            cells.push(status.to_string());
            cells.extend(has_turns.then(|| listed([self.frames()[t].degrees()], 5)));
            cells.extend(has_offset.then(|| listed([self.line_offset()], 4)));
            cells.extend((has_turns || has_fields).then(|| listed(Xyz::of(self.size).iter(), 0)));
            cells.extend(
                has_turns
                    .then(|| listed(self.transform(t).rows().iter().flat_map(|row| row[..3].to_vec()), 9)),
            );
            if let Some(field) = self.field(t) {
                cells.extend([
                    listed(Xyz::of(field.knots().to_array()).iter(), 0),
                    listed(field.origin().iter(), 4),
                ]);
                cells.push(listed(field.spacing().iter(), 6));
                for axis in 0..3 {
                    let values = field.coefficients().iter().map(|knot| f64::from(knot[axis]));
                    cells.push(if values.clone().all(|value| value == 0.0) {
                        String::new()
                    } else {
                        listed(values, 4)
                    });
                }
            }
            cells.resize(header.len(), String::new());
            _ = writeln!(table, "{}", cells.join(","));
        }
        table
    }

    /// Reads a [table](Self::to_csv), to correct a `movie` whose frames are those of [`track_file`](super::Tracker::track_file).
    ///
    /// Only the columns `x` and `y` are needed. The table may have been through a spreadsheet: it may be UTF-16, have semicolons or tabs with
    /// decimal commas, and have lines above its header. Doubts are not kept, and standard errors are infinite.
    ///
    /// # Errors
    /// [`Error::Layout`], with the line and the cause, if it is no such table, or is of a movie with other frames.
    pub fn from_csv(table: &[u8], movie: &dyn Source) -> Result<Self> {
        let movie = frames_of(movie);
        if movie.shape().samples() == 0 {
            return Err(Error::EmptyImage { size: movie.size() });
        }
        read(&decoded(table), movie.frame_count(), movie.size())
            .map_err(|problem| Error::Layout { problems: vec![problem.into()] })
    }
}

fn decoded(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&Vec::from_iter(rest.as_chunks().0.iter().map(|&pair| unit(pair)))).into()
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest),
    }
}

/// A line's cells, without their quotes.
fn cells(line: &str, separator: char) -> Vec<&str> {
    let mut is_quoted = false;
    let ends = move |letter: char| {
        is_quoted ^= letter == '"';
        letter == separator && !is_quoted
    };
    line.split(ends).map(|cell| cell.trim().trim_matches('"').trim()).collect()
}

struct Row<'a> {
    header: &'a [&'a str],
    cells: Vec<&'a str>,
}

impl Row<'_> {
    /// It is empty if there is no such column.
    fn text(&self, column: &str) -> &str {
        let at = self.header.iter().position(|name| name.eq_ignore_ascii_case(column));
        at.and_then(|at| self.cells.get(at)).copied().unwrap_or_default()
    }

    /// So many numbers, or `None` for an empty cell.
    fn numbers(&self, column: &str, count: usize) -> Result<Option<Vec<f64>>, String> {
        let number = |word: &str| {
            let value = word.replace(',', ".").replace('\u{2212}', "-").parse().ok();
            value
                .filter(|value: &f64| value.abs() <= MAX_PIXELS as f64)
                .ok_or_else(|| format!("'{word:.40}' under {column} is not a number within ±{MAX_PIXELS}"))
        };
        match self.text(column).split_whitespace().map(number).collect::<Result<Vec<_>, _>>()? {
            all if all.is_empty() => Ok(None),
            all if all.len() == count => Ok(Some(all)),
            all => Err(format!(
                "there are {} numbers under {column}, and {count} are needed; the cell may have been cut",
                all.len()
            )),
        }
    }

    fn number(&self, column: &str) -> Result<Option<f64>, String> {
        Ok(self.numbers(column, 1)?.map(|all| all[0]))
    }

    fn vector(&self, column: &str) -> Result<Option<Xyz<f64>>, String> {
        Ok(self.numbers(column, 3)?.map(|all| Xyz::from_fn(|axis| all[axis])))
    }

    fn frame(&self, size: Size) -> Result<Frame, String> {
        if let Some(Xyz { x, y, z }) = self.vector(SIZE)?.filter(|&own| own != Xyz::of(size)) {
            let [width, height, depth] = size;
            return Err(format!(
                "it is of frames of {x}×{y}×{z}, but the movie's are {width}×{height}×{depth}"
            ));
        }
        let along =
            |column: &str| self.number(column)?.ok_or_else(|| format!("there is no number under {column}"));
        let shift = Shift::new(along("x")?, along("y")?, self.number("z")?.unwrap_or(0.0));
        if size[2] == 1 && shift.z != 0.0 {
            return Err("it has a shift along z, but the movie's frames are planes; state its axes".into());
        }
        let status = match &*self.text("status").to_ascii_lowercase() {
            "" | "ok" => Status::Ok,
            "unreliable" => Status::Unreliable,
            "no-signal" => Status::NoSignal,
            other => return Err(format!("the status '{other:.40}' is none of ok, unreliable and no-signal")),
        };
        let turn = self.numbers(TURN, 9)?;
        let turn = turn
            .map(|all| Transform::from_rows([0, 3, 6].map(|at| [all[at], all[at + 1], all[at + 2], 0.0])));
        let degrees = self.number(DEGREES)?;
        let differ = |(turn, degrees): (Transform, f64)| {
            ((turn.degrees() - degrees + 180.0).rem_euclid(360.0) - 180.0).abs() > 0.01
        };
        if turn.zip(degrees).is_some_and(differ) {
            return Err(
                "its degrees are not those of its turn; to change them, delete the column turn".into()
            );
        }
        let turn = turn.or(degrees.map(|degrees| Transform::turn(degrees, 1.0)));
        if turn
            .is_some_and(|turn| !turn.inverse().rows().as_flattened().iter().all(|entry| entry.is_finite()))
        {
            return Err("the turn's matrix has no inverse".into());
        }
        let correlation = self.number("correlation")?.unwrap_or(0.0);
        Ok(Frame { shift, turn, correlation, status, ..Frame::BLANK })
    }

    fn field(&self) -> Result<Option<Field>, String> {
        if FIELD.iter().all(|column| self.text(column).is_empty()) {
            return Ok(None);
        }
        let needed = |column: &str| {
            self.vector(column)?.ok_or_else(|| format!("the field has nothing under {column}"))
        };
        let (knots, origin, spacing) =
            (needed(FIELD[0])?.map(|count| count as usize), needed(FIELD[1])?, needed(FIELD[2])?);
        let count = imagekit_core::volume(knots.to_array());
        let axes =
            FIELD[3..].iter().map(|column| self.numbers(column, count)).collect::<Result<Vec<_>, _>>()?;
        let count = axes.iter().flatten().next().map_or(0, Vec::len);
        let knot =
            |at: usize| [0, 1, 2].map(|axis| axes[axis].as_ref().map_or(0.0, |values| values[at] as f32));
        Field::new(origin, spacing, knots, (0..count).map(knot).collect())
            .map(Some)
            .map_err(|error| error.to_string())
    }
}

fn read(text: &str, count: usize, size: Size) -> Result<Drift, String> {
    let mut lines = (1..).zip(text.lines().flat_map(|line| line.split('\r')));
    let as_header = |(_, line): (usize, _)| {
        let has = |all: &[&str], name| all.iter().any(|cell| cell.eq_ignore_ascii_case(name));
        let tried = [',', ';', '\t'].map(|separator| (cells(line, separator), separator));
        tried.into_iter().find(|(all, _)| has(all, "x") && has(all, "y"))
    };
    let (header, separator) = (lines.by_ref().take(MOST_ABOVE).find_map(as_header))
        .ok_or("it has no header with the columns x and y; give the table of a drift, as text")?;
    let has = |column: &str| header.iter().any(|name| name.eq_ignore_ascii_case(column));
    let has_turns = has(TURN) || has(DEGREES);
    if has_turns && has(FIELD[0]) {
        return Err("it has both turns and fields, which no model has".into());
    } else if let Some(missing) =
        FIELD.iter().find(|column| !has(column)).filter(|_| FIELD.iter().any(|column| has(column)))
    {
        return Err(format!("its fields lack the column {missing}"));
    }

    let (mut rows, mut line_offset) = (Vec::new(), None);
    for (number, line) in lines {
        let row = Row { header: &header, cells: cells(line, separator) };
        if row.cells.iter().all(|cell| cell.is_empty()) || line.starts_with('#') {
            continue;
        }
        let mut read = || {
            let filled =
                |all: &[&str]| all.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
            if filled(&row.cells) > header.len() {
                return Err(
                    "it has more cells than the header; between commas, write fractions with a point"
                        .to_owned(),
                );
            }
            if has(SIZE) && row.cells.len() < header.len() {
                return Err("it has fewer cells than the header; the table may have been cut".into());
            }
            let offset = row.number(LINE_OFFSET)?.unwrap_or(0.0);
            if *line_offset.get_or_insert(offset) != offset {
                return Err("its line offset is not that of the rows above".into());
            }
            Ok((row.number("frame")?.unwrap_or(rows.len() as f64), row.frame(size)?, row.field()?))
        };
        let found = read().map_err(|problem| format!("line {number}: {problem}"))?;
        rows.push(found);
    }
    if rows.len() != count {
        return Err(format!("it has {} frames, but the movie has {count}", rows.len()));
    }
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    if let Some(t) = (0..count).find(|&t| rows[t].0 != t as f64) {
        return Err(format!("frame {t} is not in its place; each is needed once, counted from 0"));
    }
    let model = match has(FIELD[0]) {
        true => Model::Piecewise,
        false if has_turns => Model::Rigid,
        false => Model::Translation,
    };
    let (frames, fields) = rows.into_iter().map(|(_, frame, field)| (frame, field)).unzip();
    Ok(Drift::new(frames, fields, model, line_offset.unwrap_or(0.0), size))
}
