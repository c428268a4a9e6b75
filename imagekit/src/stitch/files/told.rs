//! What their own headers tell of images that share a stage position: which channel, slice or time point each is.

use std::collections::{BTreeMap, HashMap};

use super::reader::Header;
use crate::io::parts::{CHANNEL, Labels, SLICE, TIME};
use crate::stitch::Layout;
use crate::stitch::layout::some_of;
use crate::{Metadata, PlaneIndex, Remedy, Result, Warning};

/// Planes within this many µm have the same focus.
const SAME_FOCUS: f64 = 0.01;
/// The steps between slices differ from their mean by at most this fraction. Heuristic.
const EVEN: f64 = 0.05;

/// Labels that count from 0, for each of the layout's images.
///
/// # Errors
/// If two images of a field cannot be told apart.
pub fn labels(layout: &Layout, headers: &[&Header], fields: &[Vec<usize>]) -> Result<Vec<Labels>> {
    let mut labels = vec![Labels::default(); headers.len()];
    let mut known = HashMap::new();
    let mut number = |name: String| {
        let next = known.len();
        *known.entry(name).or_insert(next)
    };
    let channels: Vec<_> = headers.iter().map(|header| channel(&header.metadata).map(&mut number)).collect();
    let has_channels = fields.iter().any(|field| field.iter().any(|&n| channels[n] != channels[field[0]]));

    // Each round of imaging has several channels, and a file of its own.
    let file = |n: usize| layout.image(&layout.entries[n]).0;
    let may_be_rounds = |[first, n]: [usize; 2]| {
        [first, n].iter().all(|&n| headers[n].metadata.shape.c > 1) && file(n) != file(first)
    };
    let refusal = |pair: [usize; 2]| {
        let [first, other] = pair.map(|n| layout.entries[n].name());
        let cause = format!(
            "{other} and {first} share a position, but each has several channels, and they may need aligning"
        );
        Err(layout.refusal(Warning::new(cause, Remedy::PartsOrRounds)))
    };
    let mut pairs = fields.iter().flat_map(|field| field.iter().map(|&n| [field[0], n]));
    if let Some(pair) = pairs.find(|&[first, n]| channels[n] != channels[first] && may_be_rounds([first, n]))
    {
        return refusal(pair);
    }

    // A stage that is moved by hand gives every tile the same position, and a time of its own.
    let has_moved = fields.len() > 1 || layout.scene.is_some();

    let mut blended = Vec::new();
    for field in fields {
        let mut by_channel = BTreeMap::<_, Vec<_>>::new();
        field.iter().for_each(|&n| by_channel.entry(channels[n]).or_default().push(n));
        if by_channel.len() > 1 && by_channel.contains_key(&None) {
            blended.extend(field[1..].iter().map(|&n| [field[0], n]));
            continue;
        }
        for (channel, images) in by_channel {
            let Some(slices) = slices(layout, headers, &images) else {
                blended.extend(images[1..].iter().map(|&n| [images[0], n]));
                continue;
            };
            for (z, mut images) in slices.into_iter().enumerate() {
                // Rounds mostly use the same filters, so whole scans that differ only in time may be rounds too.
                if let [first, n, ..] = images[..]
                    && may_be_rounds([first, n])
                    && layout.entries[first].image.series.is_some()
                {
                    return refusal([first, n]);
                }
                // Unnamed channels are taken one after another too.
                if images.len() > 1 && !(has_moved && channel.is_some() && sort_by_time(headers, &mut images))
                {
                    blended.extend(images[1..].iter().map(|&n| [images[0], n]));
                }
                for (t, n) in images.into_iter().enumerate() {
                    labels[n][CHANNEL] = channel.filter(|_| has_channels).map(|c| c.to_string());
                    (labels[n][SLICE], labels[n][TIME]) = (Some(z.to_string()), Some(t.to_string()));
                }
            }
        }
    }
    if !blended.is_empty() {
        let name = |n: usize| layout.entries[n].name();
        let pairs = blended.iter().map(|&[first, n]| format!("{} with {}", name(n), name(first)));
        let as_tiles = match layout.is_from_stage {
            true => "check the pixel size, or give their positions in a layout",
            false => "check their x and y, and leave z out if those are unknown",
        };
        let cause = format!(
            "images share a position, but do not tell which channel, slice or time point they are, and would be \
             blended: {}; if they are tiles, {as_tiles}",
            some_of(pairs, blended.len())
        );
        return Err(layout.refusal(Warning::new(cause, Remedy::PartsOrRounds)));
    }
    for axis in [SLICE, TIME] {
        if labels.iter().all(|labels| labels[axis].as_deref() == Some("0")) {
            labels.iter_mut().for_each(|labels| labels[axis] = None);
        }
    }
    Ok(labels)
}

/// What an image's channels are known by: their names, or else their wavelengths.
fn channel(image: &Metadata) -> Option<String> {
    let wavelengths: Vec<_> = image.channels.iter().map(|each| [each.excitation, each.emission]).collect();
    if image.channel_names.iter().any(|name| !name.is_empty()) {
        Some(format!("{:?}", image.channel_names))
    } else {
        wavelengths.iter().flatten().any(Option::is_some).then(|| format!("{wavelengths:?}"))
    }
}

/// The images at each focus. `None` if the focus differs, but not as that of slices does: two planes, or uneven ones, may
/// as well be an autofocus's. Stacks are all at one.
fn slices(layout: &Layout, headers: &[&Header], images: &[usize]) -> Option<Vec<Vec<usize>>> {
    let (mut images, focus) = (images.to_vec(), |n: usize| layout.entries[n].position.z);
    if images.iter().any(|&n| headers[n].metadata.shape.z > 1) {
        return Some(vec![images]);
    }
    images.sort_by(|&a, &b| focus(a).total_cmp(&focus(b)));
    let slices: Vec<_> =
        images.chunk_by(|&a, &b| focus(b) - focus(a) < SAME_FOCUS).map(<[_]>::to_vec).collect();
    let steps: Vec<_> = slices.windows(2).map(|pair| focus(pair[1][0]) - focus(pair[0][0])).collect();
    let mean = steps.iter().sum::<f64>() / steps.len() as f64;
    (steps.len() != 1 && steps.iter().all(|step| (step / mean - 1.0).abs() <= EVEN)).then_some(slices)
}

/// Whether each image tells when it was taken, and began after the one before it ended.
fn sort_by_time(headers: &[&Header], images: &mut [usize]) -> bool {
    let began = headers[images[0]].metadata.acquired;
    let time = |n: usize, t: usize| {
        let image = &headers[n].metadata;
        let within = image.planes.get(PlaneIndex { t, z: 0, c: 0 }).time;
        match (image.acquired, began) {
            (Some(own), Some(began)) => Some(own.since(began) + within.unwrap_or(0.0)),
            (None, None) => within,
            _ => None,
        }
    };
    images.sort_by(|&a, &b| time(a, 0).unwrap_or(0.0).total_cmp(&time(b, 0).unwrap_or(0.0)));
    images.windows(2).all(|pair| {
        let end = time(pair[0], headers[pair[0]].metadata.shape.t - 1);
        end.zip(time(pair[1], 0)).is_some_and(|(end, start)| end < start)
    })
}
