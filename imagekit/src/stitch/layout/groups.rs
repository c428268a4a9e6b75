//! Groups of tiles that lie far apart, such as the wells of a file that names none, and files that are scans of their own.

use std::collections::{HashMap, HashSet};

use super::{Entry, Layout, Unit};
use crate::io::Format;
use crate::stitch::solve::connect;

/// Tiles are of one group if the gap between them is within the first of these that leaves groups of two tiles or more, on
/// average. It counts a tile's longer side, since the stage's axes may be swapped. Heuristic.
const GAPS: [i64; 3] = [1, 2, 4];
/// Groups stay together if they fill this fraction of the rectangle around them all. Heuristic.
const FILLED: f64 = 0.5;
/// Positions are rounded to so many steps along a tile's side.
const STEPS: i64 = 8;

type Point = [i64; 2];

impl Layout {
    /// Where several of a vendor's files hold tiles, each is a scan: of another slide, perhaps at much the same stage positions.
    /// Those that begin at one position are the channels or time points of one.
    pub(super) fn name_scans(&mut self) {
        let (files, places) = numbered(self.entries.iter().map(|entry| &entry.image.file));
        let mut members = vec![Vec::new(); files.len()];
        places.into_iter().enumerate().for_each(|(n, file)| members[file].push(n));
        members.retain(|tiles| {
            tiles.len() > 1 && Format::from_name(&self.entries[tiles[0]].image.file).is_none()
        });

        let firsts: Vec<_> = members.iter().map(|tiles| &self.entries[tiles[0]]).collect();
        let (points, places) = numbered(self.points(&firsts).into_iter());
        let scans = components(&points, 1);
        let (mut names, mut taken) = (HashMap::new(), HashSet::new());
        for (first, &place) in firsts.iter().zip(&places) {
            let file = &first.image.file;
            names.entry(scans[place]).or_insert_with(|| {
                let stem = file.with_extension("");
                if taken.insert(stem.clone()) { &stem } else { file }.display().to_string()
            });
        }
        for (tiles, place) in members.into_iter().zip(places).filter(|_| names.len() > 1) {
            tiles.into_iter().for_each(|n| self.entries[n].scan = Some(names[&scans[place]].clone()));
        }
    }

    /// Names what each tile is stitched with, if there is more than one such thing.
    pub(super) fn grouped(mut self) -> Self {
        if !self.splits {
            return self;
        }
        let (scans, places) = numbered(self.entries.iter().map(|entry| &entry.scan));
        let mut members = vec![Vec::new(); scans.len()];
        places.into_iter().enumerate().for_each(|(n, scan)| members[scan].push(n));
        let mut names = vec![None; self.entries.len()];
        for (scan, members) in scans.iter().zip(members) {
            let (named, unnamed): (Vec<usize>, Vec<usize>) =
                members.iter().partition(|&&n| self.entries[n].scene.is_some());
            let groups = groups(&self.points(&Vec::from_iter(unnamed.iter().map(|&n| &self.entries[n]))));
            named.into_iter().for_each(|n| names[n].clone_from(&self.entries[n].scene));
            unnamed.iter().zip(groups).for_each(|(&n, group)| names[n] = Some(format!("group{}", group + 1)));
            let is_one = members.iter().all(|&n| names[n] == names[members[0]]);
            for n in members {
                names[n] = match (scan, names[n].take()) {
                    (Some(scan), Some(own)) if !is_one => Some(format!("{scan}/{own}")),
                    (Some(scan), _) => Some(scan.clone()),
                    (None, own) => own.filter(|_| !is_one || scans.len() > 1),
                };
            }
        }
        self.entries.iter_mut().zip(names).for_each(|(entry, name)| entry.group = name);
        self
    }

    /// Where they lie, in steps of the largest one's side. If that is unknown, all lie at one point.
    fn points(&self, entries: &[&Entry]) -> Vec<Point> {
        let side = |entry: &&Entry| {
            let extent = entry.extent?;
            let pixel = if self.unit == Unit::Sample { 1.0 } else { self.pixel_size.or(extent.pixel_size)? };
            Some(pixel * extent.pixels[0].max(extent.pixels[1]) as f64).filter(|&side| side > 0.0)
        };
        let step = entries.iter().filter_map(side).reduce(f64::max).unwrap_or(f64::INFINITY) / STEPS as f64;
        let point =
            |entry: &&Entry| [0, 1].map(|axis| i64::from((entry.position[axis] / step).round() as i32));
        entries.iter().map(point).collect()
    }
}

/// The group of each point, counted from 0 as they first come.
fn groups(all: &[Point]) -> Vec<usize> {
    let (points, places) = numbered(all.iter().copied());
    let with_gap = |gap: i64| numbered(components(&points, STEPS * (1 + gap)).into_iter());
    let found = GAPS.into_iter().map(with_gap).find(|(firsts, _)| 2 * firsts.len() <= points.len());
    let (firsts, groups) = found.unwrap_or_else(|| with_gap(GAPS[0]));

    let mut members = vec![Vec::new(); firsts.len()];
    points.iter().zip(&groups).for_each(|(&point, &group)| members[group].push(point));
    let is_filled = members.iter().map(|points| area(points)).sum::<f64>() >= FILLED * area(&points);
    places.into_iter().map(|place| if is_filled { 0 } else { groups[place] }).collect()
}

/// The distinct values as they first come, and which of them each is.
fn numbered<T: Copy + Eq + std::hash::Hash>(values: impl Iterator<Item = T>) -> (Vec<T>, Vec<usize>) {
    let (mut distinct, mut places) = (Vec::new(), HashMap::new());
    let place = |value| {
        *places.entry(value).or_insert_with(|| {
            distinct.push(value);
            distinct.len() - 1
        })
    };
    let numbers = values.map(place).collect();
    (distinct, numbers)
}

/// For each point, the first that steps of up to `reach` along each axis lead to.
fn components(points: &[Point], reach: i64) -> Vec<usize> {
    let cell = |point: Point| point.map(|along| along.div_euclid(reach));
    let mut cells = HashMap::<_, Vec<_>>::new();
    points.iter().enumerate().for_each(|(n, &point)| cells.entry(cell(point)).or_default().push(n));
    // The points of a cell are all within reach of each other, so one of them stands for the rest.
    let (cells, is_near) =
        (&cells, move |a: Point, b: Point| (0..2).all(|axis| (a[axis] - b[axis]).abs() <= reach));
    let joins = points.iter().enumerate().flat_map(|(n, &point)| {
        let [x, y] = cell(point);
        let around = (0..9).filter_map(move |step| cells.get(&[x + step % 3 - 1, y + step / 3 - 1]));
        around.filter_map(move |others| {
            Some([n, *others.iter().find(|&&other| is_near(point, points[other]))?])
        })
    });
    connect(points.len(), joins)
}

/// That of the rectangle around the tiles at these points.
fn area(points: &[Point]) -> f64 {
    let side = |axis: usize| {
        let along = || points.iter().map(|point| point[axis]);
        (along().max().unwrap_or(0) - along().min().unwrap_or(0) + STEPS) as f64
    };
    side(0) * side(1)
}
