//! The images of one field of view. They are its channels, slices or time points, and make one tile.

use std::collections::HashMap;
use std::ops::Mul;

use imagekit_core::Size;

use super::reader::Header;
use super::{positions, told};
use crate::io::Metadata;
use crate::io::parts::{CHANNEL, FileSet, Join, LabelledAxes, Labels, Part, SLICE, TIME, label_key};
use crate::stitch::layout::{Entry, Unit};
use crate::stitch::{Layout, Position};
use crate::{Error, Remedy, Result, Warning};

/// Images show one field if they are closer than these fractions of their sides. A stage returns less exactly than
/// to the pixel, and an autofocus moves a stack. Heuristic.
pub const SAME_FIELD: [f64; 3] = [0.05, 0.05, 0.5];

/// One tile.
pub struct Field {
    pub entry: Entry,
    /// Which of the layout's entries it is made of, in the order of the join.
    pub members: Vec<usize>,
    pub join: Option<Join>,
    pub metadata: Metadata,
}

/// Whether some of the layout's images may be of one field. Otherwise it lists tiles.
pub fn may_join<'a>(layout: &Layout, headers: impl Iterator<Item = &'a Header>) -> bool {
    let is_flat = is_flat(headers);
    has_fields(layout, is_flat) || (is_flat && varies_in_z(layout.entries.iter()))
}

fn is_flat<'a>(mut headers: impl Iterator<Item = &'a Header>) -> bool {
    headers.all(|header| header.metadata.shape.z == 1)
}

/// Whether all images that lie in one place are of one field, whatever their z.
fn has_fields(layout: &Layout, is_flat: bool) -> bool {
    layout.is_from_stage || has_labels(layout) || repeats_most_places(layout, is_flat)
}

fn varies_in_z<'a>(mut entries: impl Iterator<Item = &'a Entry>) -> bool {
    entries.next().is_some_and(|first| entries.any(|entry| entry.position.z != first.position.z))
}

/// One place for all tiles says only that they are unknown, as in Fiji.
fn repeats_most_places(layout: &Layout, is_flat: bool) -> bool {
    let mut counts = HashMap::<_, usize>::new();
    for &Entry { position: Position { x, y, z }, .. } in &layout.entries {
        // Adding zero turns -0 into 0.
        *counts
            .entry([x, y, if is_flat { 0.0 } else { z }].map(|along| (along + 0.0).to_bits()))
            .or_default() += 1;
    }
    counts.len() > 1 && 2 * counts.values().filter(|&&count| count > 1).count() > counts.len()
}

fn has_labels(layout: &Layout) -> bool {
    layout.entries.iter().any(|entry| entry.image.labels != Labels::default())
}

/// The layout's tiles. There is a header for each entry.
pub fn of(layout: &Layout, headers: &[&Header], warnings: &mut Vec<Warning>) -> Result<Vec<Field>> {
    let entries = &layout.entries;
    let lone = |n: usize| Field {
        entry: entries[n].clone(),
        members: vec![n],
        join: None,
        metadata: headers[n].metadata.clone(),
    };
    if !may_join(layout, headers.iter().copied()) {
        return Ok((0..entries.len()).map(lone).collect());
    }
    let fields = by_position(layout, headers)?;
    // Planes above each other are never tiles, and the z of any others is only their focus.
    let is_stacked = |field: &Vec<usize>| varies_in_z(field.iter().map(|&n| &entries[n]));
    if !has_fields(layout, is_flat(headers.iter().copied())) && !fields.iter().any(is_stacked) {
        return Ok((0..entries.len()).map(lone).collect());
    }
    // Whether a table gives each slice's focus as a length.
    let are_foci = layout.unit == Unit::Micrometre && !layout.is_from_stage && !has_labels(layout);
    let labels =
        if has_labels(layout) { stated(layout, &fields) } else { told::labels(layout, headers, &fields)? };
    let axes = LabelledAxes::new(&Vec::from_iter(&labels), &|n| entries[n].name())
        .map_err(|message| layout.refusal(message))?;
    warnings.extend(axes.warning.iter().map(|warning| layout.remark(None, &**warning)));

    let tile = |members: &[usize]| -> Result<Field, Warning> {
        let own: Vec<_> = members.iter().map(|&n| &labels[n]).collect();
        let order = axes.order(&own, &|n| entries[members[n]].name())?;
        let members: Vec<_> = order.into_iter().map(|n| members[n]).collect();
        let name = &|n: usize| entries[members[n]].name();
        // A file that is named by itself opens as the whole image of its set.
        let in_set = members.iter().position(|&n| entries[n].through.is_none() && headers[n].file_count > 1);
        let (join, mut metadata) = match in_set {
            _ if members.len() == 1 => return Ok(lone(members[0])),
            Some(0) => {
                let (Header { set, metadata, .. }, series) =
                    (headers[members[0]], entries[members[0]].image.series);
                let set =
                    set.as_deref().filter(|_| members.iter().all(|&n| entries[n].image.series == series));
                let files: Vec<_> = members.iter().map(|&n| layout.image(&entries[n]).0).collect();
                FileSet::join(set, metadata, &axes, &files, name)?
            }
            Some(n) => {
                let cause = format!(
                    "{} belongs to a set of files that has axes of its own; name one file for each tile",
                    name(n)
                );
                return Err(Warning::new(cause, Remedy::IgnoreDescription));
            }
            None => Join::new(&axes, &Vec::from_iter(members.iter().map(|&n| &headers[n].metadata)), name)?,
        };
        if are_foci && metadata.shape.z > 1 && headers[members[0]].metadata.shape.z == 1 {
            // The first channel's, since each may have a focus of its own.
            let own = members.iter().filter(|&&n| labels[n][CHANNEL] == labels[members[0]][CHANNEL]);
            let depth =
                own.map(|&n| entries[n].position.z - entries[members[0]].position.z).fold(0.0, f64::max);
            metadata.calibration.z = Some(depth / (metadata.shape.z - 1) as f64);
        }
        let part = |&n: &usize| Part { labels: labels[n].clone(), ..entries[n].image.clone() };
        let entry = Entry { parts: members.iter().map(part).collect(), ..entries[members[0]].clone() };
        Ok(Field { entry, members, join: Some(join), metadata })
    };
    let (mut tiles, mut problems) = (Vec::new(), Vec::new());
    for members in &fields {
        match tile(members) {
            Ok(tile) => tiles.push(tile),
            Err(problem) => problems.push(layout.remark(entries[members[0]].line, problem)),
        }
    }
    if problems.is_empty() { Ok(tiles) } else { Err(Error::Layout { problems }) }
}

/// The entries of each field, as they come.
fn by_position(layout: &Layout, headers: &[&Header]) -> Result<Vec<Vec<usize>>> {
    let sizes: Vec<Size> = headers.iter().map(|header| header.metadata.shape.size()).collect();
    let scale = positions::scale(layout, &sizes, &headers[0].metadata.calibration)?;
    let positions: Vec<_> =
        layout.entries.iter().map(|entry| entry.position.zip_with(scale, f64::mul)).collect();
    let reach = [0, 1, 2].map(|axis| match layout.unit {
        Unit::Cell(_) if axis < 2 => 0.5 * scale[axis],
        _ => SAME_FIELD[axis] * sizes.iter().map(|size| size[axis]).min().unwrap_or(1) as f64,
    });
    // Each field, by the cell of its first image in a grid that is as fine as the reach.
    let (mut fields, mut cells) = (Vec::<Vec<usize>>::new(), HashMap::<[i64; 3], usize>::new());
    for (n, position) in positions.iter().enumerate() {
        let [x, y, z] =
            [0, 1, 2].map(|axis| (position[axis] / reach[axis]).floor().clamp(-1e18, 1e18) as i64);
        let is_near = |&field: &usize| {
            (0..3).all(|axis| (positions[fields[field][0]][axis] - position[axis]).abs() < reach[axis])
        };
        let around = (0..27).map(|step| [x + step % 3 - 1, y + step / 3 % 3 - 1, z + step / 9 - 1]);
        match around.filter_map(|cell| cells.get(&cell).copied()).find(is_near) {
            Some(field) => fields[field].push(n),
            None => {
                cells.insert([x, y, z], fields.len());
                fields.push(vec![n]);
            }
        }
    }
    Ok(fields)
}

/// The labels that the layout gives. A table's slice or time counts only if it tells two images of one field apart: it may
/// as well be the number of a section, or when each tile was taken.
fn stated(layout: &Layout, fields: &[Vec<usize>]) -> Vec<Labels> {
    let mut labels: Vec<_> = layout.entries.iter().map(|entry| entry.image.labels.clone()).collect();
    if layout.entries[0].line.is_none() {
        return labels;
    }
    for (axis, others) in [(SLICE, &[CHANNEL][..]), (TIME, &[CHANNEL, SLICE])] {
        let key = |n: usize, axis: usize| labels[n][axis].as_deref().map(label_key);
        let varies = |field: &Vec<usize>| {
            let mut first = HashMap::new();
            field.iter().any(|&n| {
                let others: Vec<_> = others.iter().map(|&other| key(n, other)).collect();
                *first.entry(others).or_insert_with(|| key(n, axis)) != key(n, axis)
            })
        };
        if !fields.iter().any(varies) {
            labels.iter_mut().for_each(|labels| labels[axis] = None);
        }
    }
    labels
}
