//! Which time point, slice and channel each file holds, and whether every one has just one file.

use std::collections::HashMap;

/// A file's time point, slice and channel, as a table or its name has them.
pub type Labels = [Option<String>; 3];

/// What messages call each place in [`Labels`].
pub const AXES: [&str; 3] = ["time point", "slice", "channel"];
/// The place of the time point in [`Labels`].
pub const TIME: usize = 0;
/// That of the slice.
pub const SLICE: usize = 1;
/// That of the channel.
pub const CHANNEL: usize = 2;

/// How many faults a message names.
const SHOWN: usize = 10;
/// A step that is this many times the least has skipped a file.
const GAP: f64 = 1.5;

pub(super) fn number(label: &str) -> Option<f64> {
    let number: f64 = label.replace(',', ".").replace('\u{2212}', "-").parse().ok()?;
    // Adding zero turns -0 into 0.
    number.is_finite().then_some(number + 0.0)
}

/// The same for all spellings of a label, such as `01` and `1.0`, or `DAPI` and `dapi`.
pub fn label_key(label: &str) -> String {
    number(label).map_or_else(|| label.to_lowercase(), |number| format!("{number:e}"))
}

/// The time points, slices and channels that some files have between them.
#[derive(Debug, Default)]
pub struct LabelledAxes {
    /// In order. An axis that is not spread over files has none.
    pub(super) labels: [Vec<String>; 3],
    /// The index of each, by its key.
    indices: [HashMap<String, usize>; 3],
    /// What a user should know.
    pub warning: Option<String>,
}

impl LabelledAxes {
    /// Numbers go in rising order, and channels' names in the order given. `name` tells what each file is called.
    pub fn new(files: &[&Labels], name: &dyn Fn(usize) -> String) -> Result<Self, String> {
        let mut axes = Self::default();
        for (axis, what) in AXES.into_iter().enumerate() {
            if files.iter().all(|labels| labels[axis].is_none()) {
                continue;
            }
            // Each label with the first file that has it.
            let (mut found, indices) = (Vec::new(), &mut axes.indices[axis]);
            for (file, labels) in files.iter().enumerate() {
                let label = labels[axis]
                    .as_deref()
                    .ok_or_else(|| format!("{} has no {what}, but other files do; state it", name(file)))?;
                if indices.insert(label_key(label), 0).is_none() {
                    found.push((label, number(label), file));
                }
            }
            match found.iter().find(|(_, number, _)| number.is_none()) {
                None => found.sort_by(|a, b| a.1.unwrap_or(0.0).total_cmp(&b.1.unwrap_or(0.0))),
                Some(_) if axis == CHANNEL => {}
                Some(&(label, _, file)) => {
                    return Err(format!("the {what} of {} is '{label:.40}'; give a number", name(file)));
                }
            }
            indices.extend(found.iter().enumerate().map(|(index, (label, ..))| (label_key(label), index)));
            axes.labels[axis] = found.iter().map(|&(label, ..)| label.into()).collect();

            let step = |n: usize| Some(found[n].1? - found[n - 1].1?);
            let least = (1..found.len()).filter_map(step).fold(f64::INFINITY, f64::min);
            if let Some(n) = (1..found.len()).find(|&n| step(n).is_some_and(|step| step > GAP * least)) {
                let [(from, _, before), (to, _, after)] = [found[n - 1], found[n]];
                let gap = format!(
                    "the {what}s skip from {from:.40} ({}) to {to:.40} ({})",
                    name(before),
                    name(after)
                );
                match axis {
                    SLICE => {
                        return Err(format!("{gap}; add the missing files, as slices are evenly spaced"));
                    }
                    TIME => axes.warning = Some(format!("{gap}; check that no file is missing")),
                    _ => {}
                }
            }
        }
        Ok(axes)
    }

    /// How many files lie along each axis.
    pub(super) fn counts(&self) -> [usize; 3] {
        self.labels.each_ref().map(|labels| labels.len().max(1))
    }

    /// The order of the files of one image: the channel changes fastest, and the time point slowest.
    ///
    /// # Errors
    /// If two files have the same labels, or some labels no file.
    pub fn order(&self, files: &[&Labels], name: &dyn Fn(usize) -> String) -> Result<Vec<usize>, String> {
        let place = |labels: &Labels| {
            [0, 1, 2].map(|axis| {
                let key = labels[axis].as_deref().map(label_key);
                key.and_then(|key| self.indices[axis].get(&key).copied()).unwrap_or(0)
            })
        };
        let mut sorted: Vec<_> = files.iter().map(|labels| place(labels)).zip(0..).collect();
        sorted.sort_unstable();
        let twice: Vec<_> = sorted.windows(2).filter(|pair| pair[0].0 == pair[1].0).collect();
        if !twice.is_empty() {
            let both = |pair: &&[([usize; 3], usize)]| {
                format!("{} and {} are both {}", name(pair[0].1), name(pair[1].1), self.show(pair[0].0))
            };
            let pairs = some_of(twice.iter().map(both), twice.len());
            return Err(format!(
                "{pairs}; leave one out, or tell them apart by their channel, slice or time point"
            ));
        }
        let [times, slices, channels] = self.counts();
        let count = times.saturating_mul(slices).saturating_mul(channels);
        if sorted.len() < count {
            let places = (0..count).map(|n| [n / channels / slices, n / channels % slices, n % channels]);
            let missing = places.filter(|place| sorted.binary_search_by_key(place, |file| file.0).is_err());
            let missing = some_of(missing.map(|place| self.show(place)), count - sorted.len());
            let found = some_of(sorted.iter().map(|&(_, file)| name(file)), sorted.len());
            return Err(format!(
                "no file is {missing}, to go with {found}; add what is missing, or leave the others out"
            ));
        }
        Ok(sorted.into_iter().map(|(_, file)| file).collect())
    }

    fn show(&self, place: [usize; 3]) -> String {
        let label = |axis: usize| Some(format!("{} {:.40}", AXES[axis], self.labels[axis].get(place[axis])?));
        let labels: Vec<_> = [CHANNEL, SLICE, TIME].into_iter().filter_map(label).collect();
        if labels.is_empty() { "in one place".into() } else { labels.join(" of ") }
    }
}

pub(super) fn some_of(items: impl Iterator<Item = String>, count: usize) -> String {
    let shown = items.take(SHOWN).collect::<Vec<_>>().join(", ");
    if count > SHOWN { format!("{shown} and {} more", count - SHOWN) } else { shown }
}
