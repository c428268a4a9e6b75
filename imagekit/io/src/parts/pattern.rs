//! File names with fields in them, such as `img_r{rr}_c{cc}_{ch}_*.tif`.

use std::collections::HashSet;
use std::path::Path;

use imagekit_core::executor::is_cancelled;

use super::labels::{CHANNEL, Labels, SLICE, TIME, some_of};
use crate::folder::{image_files, natural_key};
use crate::limits::MAX_PLANES;
use crate::{Error, ErrorKind, Result};

const MAX_BYTES: usize = 4096;
const MAX_FIELDS: usize = 12;
const MAX_DIGITS: usize = 9;
/// The most steps in which one name is matched. Only a pattern of many wildcards takes more than a few hundred.
const MAX_STEPS: usize = 1 << 17;

/// The letters of each kind of number: those of [`Numbers`], the time point and the slice.
const LETTERS: [&str; 5] = ["cx", "ry", "pi", "t", "z"];

/// A tile's column, row and running number.
pub type Numbers = [Option<usize>; 3];

/// What the fields stand for in one name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fields {
    /// Which tile it is.
    pub numbers: Numbers,
    /// Which part of its tile or image.
    pub labels: Labels,
}

#[derive(Debug, PartialEq)]
enum Piece {
    /// It is not empty.
    Text(String),
    /// `kind` is a place in [`LETTERS`].
    Number {
        kind: usize,
        digits: usize,
    },
    Channel,
    Any,
}

/// The pieces of each folder's name, and last the file's.
#[derive(Debug)]
pub struct Pattern(Vec<Vec<Piece>>);

impl Pattern {
    /// Parses a pattern, or tells why it is none.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("it is longer than {MAX_BYTES} bytes"));
        }
        let parts = text.split(['/', '\\']).filter(|part| !["", "."].contains(part));
        let pattern = Self(parts.map(pieces).collect::<Result<_, _>>()?);
        if pattern.0.iter().flatten().filter(|piece| !matches!(piece, Piece::Text(_))).count() > MAX_FIELDS {
            return Err(format!("it has more than {MAX_FIELDS} fields"));
        }
        Ok(pattern)
    }

    /// Which of the [`Numbers`] it has a field for.
    pub fn numbers(&self) -> [bool; 3] {
        [0, 1, 2].map(|wanted| {
            self.0
                .iter()
                .flatten()
                .any(|piece| matches!(piece, Piece::Number { kind, .. } if *kind == wanted))
        })
    }

    /// The name that these numbers give, with `*` for the other fields.
    pub fn name(&self, numbers: Numbers) -> String {
        let piece = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Number { kind: kind @ ..3, digits } => format!("{:0digits$}", numbers[*kind].unwrap_or(0)),
            _ => "*".into(),
        };
        self.0.iter().map(|pieces| pieces.iter().map(piece).collect()).collect::<Vec<String>>().join("/")
    }

    /// What to do about a pattern that matches nothing in `folder`.
    pub fn advice(folder: &Path) -> Result<String> {
        Ok(match image_files(&Path::new(".").join(folder))?.first().and_then(|path| path.file_name()) {
            Some(name) => format!("compare it with a name there, such as {}", name.display()),
            None => "give the folder that holds the files".into(),
        })
    }

    /// What matches in `folder`, by its name from there, in the natural order of the channels and then of the names.
    ///
    /// # Errors
    /// Also if a file would be dropped only for its padding or its letters' case.
    pub fn find(&self, folder: &Path) -> Result<Vec<(Fields, String)>> {
        // Each with whether it matches exactly.
        let mut found = vec![(Fields::default(), String::new(), true)];
        for (depth, pieces) in self.0.iter().enumerate() {
            let mut deeper = Vec::new();
            for (known, above, is_exact) in found {
                let path = Path::new(".").join(folder).join(&above);
                if depth > 0 && !path.is_dir() {
                    continue;
                }
                let failed = |error| Error::reading(if depth > 0 { &path } else { folder }, error);
                for entry in path.read_dir().map_err(failed)? {
                    if is_cancelled() {
                        return Err(failed(std::io::ErrorKind::Interrupted.into()));
                    }
                    let stored = entry.map_err(failed)?.file_name();
                    let name = &*stored.to_string_lossy();
                    let matched = match Matcher::run(pieces, name, &known, true, folder)? {
                        Some(fields) => Some((fields, is_exact)),
                        None => Matcher::run(pieces, name, &known, false, folder)?.zip(Some(false)),
                    };
                    let path = || if depth > 0 { format!("{above}/{name}") } else { name.into() };
                    if matched.is_some() && stored.to_str().is_none() {
                        let message = format!("the name {} is in an old encoding; rename it", path());
                        return Err(Error::invalid(folder, message));
                    }
                    deeper.extend(matched.map(|(fields, is_exact)| (fields, path(), is_exact)));
                    if deeper.len() > MAX_PLANES {
                        let message = format!("more than {MAX_PLANES} names match; take them in parts");
                        return Err(Error::new(folder, ErrorKind::TooLarge, message));
                    }
                }
            }
            found = deeper;
        }
        found.sort_by_cached_key(|(fields, name, _)| {
            (
                natural_key(fields.labels[CHANNEL].as_deref().unwrap_or_default()),
                natural_key(name),
                name.clone(),
            )
        });
        let (exact, near): (Vec<_>, Vec<_>) = found.into_iter().partition(|&(.., is_exact)| is_exact);
        let taken: HashSet<_> = exact.iter().map(|(fields, ..)| fields).collect();
        let is_dropped = |fields: &Fields| *fields == Fields::default() || !taken.contains(fields);
        let dropped: Vec<_> = near.into_iter().filter(|(fields, ..)| is_dropped(fields)).collect();
        if !dropped.is_empty() && !exact.is_empty() {
            let names = some_of(dropped.iter().map(|(_, name, _)| name.clone()), dropped.len());
            let message = format!(
                "the pattern would drop {names}, for the padding of a number or the case of a letter; write the field \
                 with one letter, or rename the files"
            );
            return Err(Error::invalid(folder, message));
        }
        Ok(exact.into_iter().map(|(fields, name, _)| (fields, name)).collect())
    }
}

fn pieces(mut text: &str) -> Result<Vec<Piece>, String> {
    let mut pieces = Vec::new();
    while let Some(start) = text.find(['{', '*']) {
        pieces.push(Piece::Text(text[..start].into()));
        if text[start..].starts_with('*') {
            pieces.push(Piece::Any);
            text = text[start..].trim_start_matches('*');
            continue;
        }
        let (field, after) = text[start + 1..].split_once('}').ok_or("a brace is not closed")?;
        let letters = field.to_lowercase();
        let is_run_of =
            |letter| (1..=MAX_DIGITS).contains(&letters.len()) && letters.chars().all(|c| c == letter);
        pieces.push(match LETTERS.iter().position(|kind| kind.chars().any(is_run_of)) {
            Some(kind) => Piece::Number { kind, digits: letters.len() },
            None if letters == "ch" => Piece::Channel,
            None => return Err(format!("{{{field:.20}}} is no field")),
        });
        text = after;
    }
    pieces.push(Piece::Text(text.into()));
    pieces.retain(|piece| *piece != Piece::Text(String::new()));
    Ok(pieces)
}

fn begins_with_guid(text: &str) -> bool {
    text.bytes().take_while(u8::is_ascii_hexdigit).count() == 8 && text[8..].starts_with('-')
}

/// The values of the fields so far.
#[derive(Clone, Copy)]
struct Values<'a> {
    numbers: [Option<usize>; LETTERS.len()],
    channel: Option<&'a str>,
}

/// Tries every way in which one name matches, and keeps the first with the shortest channel.
struct Matcher<'a> {
    pieces: &'a [Piece],
    name: &'a str,
    /// Whether the padding and the case of letters count.
    is_exact: bool,
    steps: usize,
    best: Option<Values<'a>>,
}

impl<'a> Matcher<'a> {
    /// The fields of `name`, if it matches and they agree with those `known`.
    fn run(
        pieces: &'a [Piece],
        name: &'a str,
        known: &'a Fields,
        is_exact: bool,
        folder: &Path,
    ) -> Result<Option<Fields>> {
        // As in a shell, a hidden file is taken only if the pattern has its dot.
        if name.starts_with('.') && !matches!(pieces.first(), Some(Piece::Text(_))) {
            return Ok(None);
        }
        let ([column, row, running], labels) = (known.numbers, &known.labels);
        let [t, z] = [TIME, SLICE].map(|axis| labels[axis].as_ref().and_then(|label| label.parse().ok()));
        let mut matcher = Self { pieces, name, is_exact, steps: 0, best: None };
        matcher.go(
            0,
            0,
            Values { numbers: [column, row, running, t, z], channel: labels[CHANNEL].as_deref() },
        );
        if matcher.steps > MAX_STEPS {
            let message = format!("{name} may match the pattern in too many ways; write fewer wildcards");
            return Err(Error::invalid(folder, message));
        }
        Ok(matcher.best.map(|Values { numbers: [column, row, running, t, z], channel }| {
            let [t, z] = [t, z].map(|number| number.map(|number| number.to_string()));
            Fields { numbers: [column, row, running], labels: [t, z, channel.map(Into::into)] }
        }))
    }

    /// Matches the pieces from `index` on, with the name from the byte `at` on.
    fn go(&mut self, index: usize, at: usize, values: Values<'a>) {
        self.steps += 1;
        if self.steps > MAX_STEPS || self.best.is_some_and(|best| best.channel.is_none()) {
            return;
        }
        let (pieces, name) = (self.pieces, self.name);
        let (rest, next) = (&name[at..], pieces.get(index + 1));
        let ends = rest.char_indices().map(|(offset, _)| at + offset).chain([name.len()]);
        match pieces.get(index) {
            None => {
                let length = |values: Values<'_>| values.channel.map(str::len);
                if rest.is_empty() && self.best.is_none_or(|best| length(values) < length(best)) {
                    self.best = Some(values);
                }
            }
            Some(Piece::Text(text)) => {
                let is_same = |own: &str| own == text || (!self.is_exact && own.eq_ignore_ascii_case(text));
                if rest.get(..text.len()).is_some_and(is_same) {
                    self.go(index + 1, at + text.len(), values);
                }
            }
            Some(&Piece::Number { kind, digits }) => {
                // A number may outgrow its padding. Where two meet, only that tells them apart.
                let is_number = |piece: Option<&Piece>| matches!(piece, Some(Piece::Number { .. }));
                let before = index.checked_sub(1).map(|before| &pieces[before]);
                let is_padded = self.is_exact || is_number(before) || is_number(next);
                let run = rest.bytes().take(MAX_DIGITS).take_while(u8::is_ascii_digit).count();
                for length in if is_padded { digits } else { 1 }..=run {
                    let (mut values, value) = (values, rest[..length].parse().unwrap_or_default());
                    let is_cut =
                        matches!(next, Some(Piece::Any)) && self.splits(at + length, char::is_numeric);
                    if !is_cut && *values.numbers[kind].get_or_insert(value) == value {
                        self.go(index + 1, at + length, values);
                    }
                }
            }
            Some(Piece::Channel) => {
                // Before a wildcard it is a whole word or number, unless a GUID follows at once, as in MetaXpress's names.
                let is_word = !rest.starts_with(|c: char| c.is_ascii_digit());
                for end in ends.skip(1) {
                    let is_cut = matches!(next, Some(Piece::Any))
                        && self.splits(end, if is_word { char::is_alphanumeric } else { char::is_numeric })
                        && !begins_with_guid(&name[end..]);
                    let channel = &name[at..end];
                    if !is_cut && values.channel.is_none_or(|known| known == channel) {
                        self.go(index + 1, end, Values { channel: Some(channel), ..values });
                    }
                }
            }
            Some(Piece::Any) => {
                for end in ends {
                    let is_cut = match next {
                        Some(Piece::Number { .. }) => self.splits(end, char::is_numeric),
                        Some(Piece::Channel) => end > at && self.splits(end, char::is_alphanumeric),
                        _ => false,
                    };
                    if !is_cut {
                        self.go(index + 1, end, values);
                    }
                }
            }
        }
    }

    /// Whether the characters on both sides of the byte `at` are of this kind.
    fn splits(&self, at: usize, kind: fn(char) -> bool) -> bool {
        self.name[..at].ends_with(kind) && self.name[at..].starts_with(kind)
    }
}
