//! TIFF in no other dialect: pages of one size and type are a z stack, unless tifffile has described their arrays.

use std::collections::HashMap;

use serde_json::Value;
use tiff_reader::Ifd;
use tiff_reader::constants::TAG_NEW_SUBFILE_TYPE;

use super::container::{Container, descriptions};
use super::reader::{Pages, Series, page_count};
use super::{layout, tags};
use crate::units::positive;
use crate::{Calibration, Format, ReadOptions, Remedy, Result, Warning};

/// What tifffile itself puts into its JSON.
pub const SHAPE_KEYS: [&str; 3] = ["shape", "axes", "truncated"];

pub fn series(file: &Container, options: ReadOptions) -> Result<Series> {
    let ifds = file.tiff.ifds();
    let mut stacks = stacks(file);
    if !options.ignore_description {
        stacks = stacks
            .into_iter()
            .flat_map(|pages| arrays(file, &pages).unwrap_or_else(|| vec![pages]))
            .collect();
        stacks.sort_by_key(|pages| pages[0]);
    }
    let count = stacks.len();
    let pixels = |pages: &[usize]| {
        let first = &ifds[pages[0]];
        pages.len() as u128 * u128::from(first.width()) * u128::from(first.height())
    };
    let largest = (0..count).rev().max_by_key(|&n| pixels(&stacks[n])).unwrap_or(0);
    let index = options.checked_series(&file.path, count)?.unwrap_or(largest);
    let pages = stacks.swap_remove(index);
    let first = &ifds[pages[0]];

    let notes =
        |page: usize| descriptions(&ifds[page]).filter(|text| !options.ignore_description && is_note(text));
    let info: Vec<_> = notes(pages[0]).collect();
    let has_other_notes = pages.iter().flat_map(|&page| notes(page)).any(|text| !info.contains(&text));

    let described = if options.ignore_description { None } else { Some(described(file, &pages, options)?) };
    let mut series = described.flatten().unwrap_or_else(|| Series {
        has_axes: false,
        ..Series::new(Format::Tiff, [1, pages.len(), 1], Pages::listed(pages))
    });
    series.warnings.extend(open_end(file));
    series.details.info = (!info.is_empty()).then(|| info.join("\n").into());
    series.details.has_annotations = has_other_notes;
    Ok(Series { calibration: calibration(first), index, count, ..series })
}

/// Whether a description says more than the shape of tifffile's array.
fn is_note(text: &str) -> bool {
    let is_shape = |keys: serde_json::Map<String, Value>| keys.keys().all(|key| SHAPE_KEYS.contains(&&**key));
    !text.trim().is_empty() && !serde_json::from_str(text).is_ok_and(is_shape)
}

/// A warning if pages may have been lost, for a dialect that does not count them.
pub fn open_end(file: &Container) -> Option<Warning> {
    let count = file.tiff.ifd_count();
    let pages = if count == 1 { "1 page".into() } else { format!("{count} pages") };
    file.is_open_ended().then(|| {
        format!("its last page links to another that is not there; if it should have more than {pages}, it is truncated").into()
    })
}

/// The pages that are not thumbnails or masks; all of them if there are no others.
pub fn full_pages(file: &Container) -> Vec<usize> {
    let ifds = file.tiff.ifds();
    let flags = |ifd: &Ifd| ifd.tag(TAG_NEW_SUBFILE_TYPE).and_then(|tag| tag.value.as_u32()).unwrap_or(0);
    let full: Vec<_> =
        (0..ifds.len()).filter(|&n| flags(&ifds[n]) & tags::SUBFILE_REDUCED_OR_MASK == 0).collect();
    if full.is_empty() { (0..ifds.len()).collect() } else { full }
}

/// The full pages, grouped by size and type in order of appearance.
fn stacks(file: &Container) -> Vec<Vec<usize>> {
    let (mut stacks, mut by_kind) = (Vec::new(), HashMap::new());
    for page in full_pages(file) {
        let ifd = &file.tiff.ifds()[page];
        let kind = layout::of(&file.path, ifd).ok().map(|layout| {
            (
                layout.width,
                layout.height,
                layout.samples_per_pixel,
                layout.bits_per_sample,
                layout.sample_format,
            )
        });
        let stack = *by_kind.entry(kind).or_insert(stacks.len());
        if stack == stacks.len() {
            stacks.push(Vec::new());
        }
        stacks[stack].push(page);
    }
    stacks
}

/// Splits a stack into the arrays that tifffile wrote one after another, if its descriptions account for every page.
/// Single planes that were appended one by one stay a stack.
fn arrays(file: &Container, pages: &[usize]) -> Option<Vec<Vec<usize>>> {
    let (mut arrays, mut rest, mut has_stack) = (Vec::new(), pages, false);
    while let Some(&first) = rest.first() {
        let first = &file.tiff.ifds()[first];
        let json = tifffile_json(first)?;
        let total =
            page_axes(&json, first)?.iter().try_fold(1, |total: usize, axis| total.checked_mul(axis.1))?;
        has_stack |= total > 1;
        arrays.push(rest.split_off(..if json["truncated"] == true { 1 } else { total.max(1) })?.to_vec());
    }
    has_stack.then_some(arrays)
}

fn tifffile_json(page: &Ifd) -> Option<Value> {
    descriptions(page).find_map(|text| serde_json::from_str(text).ok())
}

/// The stack as tifffile's JSON describes it, if that does.
fn described(file: &Container, pages: &[usize], options: ReadOptions) -> Result<Option<Series>> {
    let first = &file.tiff.ifds()[pages[0]];
    let Some(json) = tifffile_json(first) else { return Ok(None) };
    let Some(axes) = page_axes(&json, first) else { return Ok(None) };
    let total = axes.iter().fold(1, |total: usize, &(_, length)| total.saturating_mul(length));
    let unlisted = pages.len() == 1 && json["truncated"] == true;
    if total > pages.len() && !unlisted && file.is_open_ended() {
        return Err(file.missing_pages(format!("it has {} of its {total} pages", pages.len())));
    }
    if total == 0 || (total != pages.len() && !unlisted) {
        return Ok(None);
    }
    page_count(&file.path, [1, total, 1])?;

    // The length of each of t, z and c, and the pages between its steps.
    let named = ['T', 'Z', 'C'].map(|name| {
        let at = axes.iter().position(|&(axis, _)| axis == name);
        at.map_or((1, 0), |at| (axes[at].1, axes[at + 1..].iter().map(|&(_, length)| length).product()))
    });
    let has_axes = named.iter().map(|&(length, _)| length).product::<usize>() == total;
    let [t, z, c] = if has_axes { named } else { [(1, 0), (total, 1), (1, 0)] };
    let places = (0..total).map(|n| n / c.0 / z.0 * t.1 + n / c.0 % z.0 * z.1 + n % c.0 * c.1);
    let pages = if unlisted {
        Pages::Unlisted { first: pages[0], places: places.collect() }
    } else {
        Pages::listed(places.map(|n| pages[n]))
    };
    let lengths: Vec<_> = axes.iter().map(|&(_, length)| length).filter(|&length| length > 1).collect();
    let is_guess = !has_axes && lengths.len() > 1 && options.axes.is_none();
    let warnings = Vec::from_iter(is_guess.then(|| {
        let example = match lengths[..] {
            [t, z, c] => format!("t={t},z={z},c={c}"),
            [t, c @ ..=4] if c < t => format!("t={t},c={c}"),
            _ => format!("c={},z={}", lengths[0], total / lengths[0]),
        };
        let cause = format!(
            "its planes form an array of {lengths:?} whose axes are not named as t, z and c, so all are taken as \
             z={total}, which may mix channels or time points"
        );
        Warning::new(cause, Remedy::Axes(vec![example]))
    }));
    Ok(Some(Series {
        has_axes: has_axes && total > 1,
        warnings,
        ..Series::new(Format::Tiff, [t.0, z.0, c.0], pages)
    }))
}

/// The name and length of each of tifffile's axes that runs across pages, slowest first.
fn page_axes(json: &Value, page: &Ifd) -> Option<Vec<(char, usize)>> {
    let names = json["axes"].as_str().unwrap_or_default().chars().chain(std::iter::repeat('?'));
    let lengths = json["shape"].as_array()?.iter().map(|length| usize::try_from(length.as_u64()?).ok());
    let mut axes: Vec<_> =
        names.zip(lengths).map(|(name, length)| Some((name, length?))).collect::<Option<_>>()?;
    let mut within_page =
        u128::from(page.width()) * u128::from(page.height()) * u128::from(page.samples_per_pixel());
    while within_page > 1 {
        let length = axes.pop()?.1 as u128;
        within_page = (within_page.checked_rem(length)? == 0).then(|| within_page / length)?;
    }
    Some(axes)
}

/// The width and height of a pixel, in whatever unit the resolution is in.
pub fn pixel_size(ifd: &Ifd) -> [Option<f64>; 2] {
    // Micro-Manager divides by an unknown size of 0, and stores the most that the tag holds.
    let is_saturated = |ratio: f64| [f64::from(u32::MAX), f64::from(i32::MAX)].contains(&ratio.round());
    [tags::X_RESOLUTION, tags::Y_RESOLUTION].map(|code| {
        let value = &ifd.tag(code)?.value;
        let [pixels, length] = match value.as_rational_slice() {
            Some(fractions) => fractions.first()?.map(f64::from),
            None => [*value.as_f64_vec()?.first()?, 1.0],
        };
        positive(length / pixels).filter(|&size| !is_saturated(size) && !is_saturated(size.recip()))
    })
}

pub fn resolution_unit(ifd: &Ifd) -> Option<u16> {
    ifd.tag(tags::RESOLUTION_UNIT)?.value.as_u16()
}

/// The calibration by the resolution tags alone.
pub fn calibration(ifd: &Ifd) -> Calibration {
    let [Some(x), y] = pixel_size(ifd) else { return Calibration::default() };
    match resolution_unit(ifd) {
        Some(tags::UNIT_CENTIMETRE) => crate::units::by_resolution(x, y, 1e4),
        Some(tags::UNIT_INCH) => crate::units::by_resolution(x, y, 25400.0),
        _ => Calibration::default(),
    }
}
