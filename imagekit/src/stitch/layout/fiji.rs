//! Fiji's `TileConfiguration.txt`: settings such as `dim = 2`, then `name; series; (x, y)` for each tile.
//!
//! The format has one file to a tile. Where there are more, comments below the tile list them all, and Fiji passes over those.

use super::positions::Row;
use super::{Draft, Entry, text};
use crate::io::parts::{CHANNEL, Part, SLICE, TIME};
use crate::stitch::Position;

/// What comes before `name; series; channel; slice; time`.
const PART: &str = "# imagekit part:";
const LABELS: [usize; 3] = [CHANNEL, SLICE, TIME];

/// Whether only this format has such a line.
pub fn is_telling(line: &str) -> bool {
    let has_tuple = line.split(';').skip(1).any(|field| field.trim_start().starts_with('('));
    !line.starts_with('#')
        && (has_tuple || setting(line).is_some_and(|(key, value)| key == "dim" && value.len() == 1))
}

/// The key and value of `key = value`, in lower case.
fn setting(line: &str) -> Option<(String, String)> {
    let line = line.split(" #").next()?.trim().trim_end_matches(';');
    let (key, value) = line.split_once('=').filter(|_| !line.contains(';'))?;
    Some((key.trim().to_lowercase(), value.trim().to_lowercase()))
}

#[derive(Default)]
struct Settings {
    /// As stated, or else the first tile's.
    dimensions: Option<usize>,
    multiseries: bool,
}

pub fn parse(text: &str, draft: &mut Draft) {
    let mut settings = Settings::default();
    let is_title = |line: &str| !line.contains([';', '=']) && !text::names_image(line);
    let lines = (1..).zip(text.lines().map(str::trim));
    let lines =
        lines.filter(|(_, line)| line.starts_with(PART) || !(line.is_empty() || line.starts_with('#')));
    let mut lines = lines.skip_while(|(_, line)| is_title(line)).peekable();
    while let Some((number, line)) = lines.next() {
        let outcome = match setting(line) {
            Some((key, value)) => settings.set(&key, &value).map(|()| None),
            None if line.trim_matches([';', ' ']).is_empty() => Ok(None),
            None if line.starts_with(PART) => Err("this part follows no tile; remove it too".into()),
            None => settings.tile(line).map(Some),
        };
        let position = outcome.as_ref().ok().and_then(|tile| Some(tile.as_ref()?.position));
        let Some(position) =
            position.filter(|_| lines.peek().is_some_and(|(_, next)| next.starts_with(PART)))
        else {
            draft.take(number, outcome);
            continue;
        };
        while let Some((number, line)) = lines.next_if(|(_, next)| next.starts_with(PART)) {
            let entry = |image| Some(Entry { image, position, ..Entry::default() });
            draft.take(number, part(&line[PART.len()..]).map(entry));
        }
    }
}

fn part(text: &str) -> Result<Part, String> {
    let mut fields = text.split(';');
    let mut next = || fields.next().unwrap_or_default().trim();
    let mut part = Part { file: text::file(next())?, series: text::series(next())?, ..Part::default() };
    LABELS.into_iter().for_each(|axis| part.labels[axis] = text::label(next()));
    Ok(part)
}

impl Settings {
    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        match (key, value) {
            ("dim", "2" | "3") => self.dimensions = value.parse().ok(),
            ("multiseries", "true" | "false") => self.multiseries = value == "true",
            // Paths show by themselves whether they are absolute.
            ("absolutepath", "true" | "false") => {}
            _ => {
                return Err(format!(
                    "'{key:.40} = {value:.40}' is no setting; dim is 2 or 3, and multiseries and absolutepath are \
                     true or false"
                ));
            }
        }
        Ok(())
    }

    fn tile(&mut self, line: &str) -> Result<Entry, String> {
        let (name, series, rest) = match line.splitn(3, ';').collect::<Vec<_>>()[..] {
            [name, rest] => (name, "", rest),
            [name, series, rest] => (name, series, rest),
            _ => return Err(format!("'{line:.60}' is not a tile; write it as: name.tif; ; (298.5, -1)")),
        };
        let coordinates = text::tuple(rest.split('#').next().unwrap_or(rest).trim_end_matches([';', ' ']))?;
        let (found, needed) = (coordinates.len(), *self.dimensions.get_or_insert(coordinates.len()));
        if found != needed {
            return Err(format!("the position has {found} coordinates, but the layout has dim = {needed}"));
        }
        let series = match text::series(series) {
            series if self.multiseries => series?,
            Ok(Some(1..)) => return Err("it names a series; add the line 'multiseries = true' above".into()),
            _ => None,
        };
        let position = Position::from_fn(|axis| coordinates.get(axis).copied().unwrap_or(0.0));
        let image = Part { file: text::file(name.trim())?, series, ..Part::default() };
        Ok(Entry { image, position, ..Entry::default() })
    }
}

pub fn write(rows: &[Row], dimensions: usize) -> String {
    let mut text = format!("dim = {dimensions}\n");
    if rows.iter().any(|row| row.parts[0].series.is_some()) {
        text += "multiseries = true\n";
    }
    let series = |part: &Part| part.series.map(|series| series.to_string()).unwrap_or_default();
    for row in rows {
        let (name, position) = (row.name(), row.coordinates(dimensions).join(", "));
        // Fiji takes any line that begins with one of its keys for that setting.
        let folder = if ["dim", "multiseries"].iter().any(|key| name.starts_with(key)) { "./" } else { "" };
        text += &format!("{folder}{name}; {}; ({position})\n", series(&row.parts[0]));
        for part in row.parts.iter().filter(|_| row.parts.len() > 1) {
            let labels = LABELS.map(|axis| text::written_label(part.labels[axis].as_deref())).join("; ");
            text += format!("{PART} {}; {}; {labels}", part.file.display(), series(part)).trim_end();
            text.push('\n');
        }
    }
    text
}
