//! A radius or sigma: reading it, turning it into voxels, and saying where it falls short.

use std::str::FromStr;

use crate::filter::{Chain, Filter, Kind};
use crate::io::ImageFile;
use crate::{Error, Xyz};
use anyhow::Context;

use super::Unit;
use super::step::Step;
use crate::command::console;
use crate::command::usage::{WrongUsage, tip_on_decimal_comma};

const AXES: [char; 3] = ['x', 'y', 'z'];

/// Below this sigma, a neighbour weighs less than 0.04%.
const LEAST_SIGMA: f32 = 0.25;

/// The value of `--radius` or `--sigma`.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub values: Xyz<f32>,
    /// One number stands for whichever axes the image has.
    is_single: bool,
}

impl FromStr for Sizes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let size =
            |text: &str| text.trim().parse().ok().filter(|size: &f32| size.is_finite() && *size >= 0.0);
        let Some(sizes) = text.split(',').map(size).collect::<Option<Vec<_>>>() else {
            return Err("expected numbers of 0 or more, as in 2 or 2,2,1; for µm, add --unit um".into());
        };
        match sizes[..] {
            [all] => Ok(Self { values: Xyz::all(all), is_single: true }),
            [x, y, z] => Ok(Self { values: Xyz { x, y, z }, is_single: false }),
            [_, _] => Err(format!(
                "expected one number or three, as in 2 or 2,2,1; for each plane alone, give X,Y,0; {}for µm, add \
                 --unit um",
                tip_on_decimal_comma(text)
            )),
            _ => Err("expected one number or three, as in 2.5 or 2.5,2.5,1; for µm, add --unit um".into()),
        }
    }
}

impl Sizes {
    /// The larger along each axis.
    pub fn larger(self, other: Self) -> Self {
        let values = self.values.zip_with(other.values, f32::max);
        Self { values, is_single: self.is_single || other.is_single }
    }
}

/// What the filter's size is called, and the least that has an effect.
fn bounds(filter: Filter) -> (&'static str, f32) {
    if filter.kind().has_sigmas() { ("sigma", LEAST_SIGMA) } else { ("radius", 1.0) }
}

/// The radii or sigmas; of two sigmas, the larger.
fn largest(filter: Filter) -> Xyz<f32> {
    filter.radii().zip_with(filter.second_sigmas(), f32::max)
}

/// Refuses a step, in voxels, that is past the limit.
pub fn check_limit(&Step { filter, asked }: &Step, place: &str, unit: Unit) -> Result<(), WrongUsage> {
    let Err(Error::FilterSize { what, axis, value, most, in_plane }) = filter.check() else { return Ok(()) };
    let or = in_plane
        .map_or(String::new(), |most| format!(", or of at most {most} as X,Y,0 for each plane alone"));
    let along = AXES.iter().position(|&name| name == axis).unwrap_or(0);
    let in_um = match unit {
        Unit::Um => format!(" ({:.3} µm)", most * asked.values[along] / largest(filter)[along]),
        Unit::Voxel => String::new(),
    };
    let default = if what == "sigma2" { "; by default it is 1.6 times --sigma" } else { "" };
    Err(WrongUsage(format!(
        "{place}the {what} along {axis} is {value} voxels; give a --{what} of at most {most} voxels{in_um}{or}{default}"
    )))
}

/// Warns of each axis that was asked for and that a step, in voxels, leaves out.
pub fn warn_of_idle_axes(&Step { filter, asked }: &Step, place: &str, image: &ImageFile) {
    let (kind, (what, least)) = (filter.kind(), bounds(filter));
    let (lengths, sizes) = (image.shape().size(), largest(filter));
    let not = if kind.has_sigmas() { "hardly" } else { "not" };
    let what = if kind == Kind::DifferenceOfGaussians { "larger sigma" } else { what };
    let warn = |text: String| console::warn(format_args!("{place}{text}"));
    for (axis, name) in AXES.into_iter().enumerate().filter(|&(axis, _)| asked.values[axis] > 0.0) {
        if lengths[axis] == 1 && !asked.is_single {
            warn(format!("the image has {name}=1, so the {what} along {name} has no effect"));
        } else if lengths[axis] > 1 && sizes[axis] < least {
            warn(format!(
                "the {what} along {name} is {} voxels, so {name} is {not} filtered; that takes {least} or more",
                sizes[axis]
            ));
        }
    }
    let is_equal = |axis: usize| lengths[axis] == 1 || filter.radii()[axis] == filter.second_sigmas()[axis];
    if (0..3).all(|axis| lengths[axis] == 1 || sizes[axis] < least) {
        let result = match kind {
            Kind::Variance | Kind::TopHat => "is 0 everywhere",
            Kind::DifferenceOfGaussians => "is all but 0 everywhere",
            Kind::Gaussian => "is all but a copy of its input",
            _ => "is a copy of its input",
        };
        warn(format!("no axis is filtered, so the result {result}"));
    } else if kind == Kind::DifferenceOfGaussians && (0..3).all(is_equal) {
        warn("the two sigmas are equal, so the result is 0 everywhere".into());
    }
}

/// What begins each message on a step, unless it is the only one.
pub fn places(steps: &[Step]) -> Vec<String> {
    let place = |(number, step): (usize, &Step)| match steps.len() {
        1 => String::new(),
        _ => format!("in step {number}, the {}, ", step.filter.kind()),
    };
    (1..).zip(steps).map(place).collect()
}

/// Warns if a chain, in voxels, mixes planes that are only assumed to be slices.
pub fn warn_of_assumed_depth(chain: &Chain, image: &ImageFile) {
    let mixes = |filter: &&Filter| {
        if filter.kind().has_sigmas() { largest(**filter).z > 0.0 } else { filter.radii().z >= 1.0 }
    };
    let Some((what, _)) = chain.filters().iter().find(mixes).copied().map(bounds) else { return };
    // Of a folder of stacks, it is time that is assumed.
    if image.metadata().has_assumed_axes && image.shape().t == 1 {
        console::warn(format_args!(
            "{}: it does not name its axes, so its {} planes are taken as z and filtered together; say what they \
             are with --axes z, --axes c or --axes t, or give a {what} of 0 along z",
            image.path().display(),
            image.shape().z
        ));
    }
}

/// Turns radii in µm into voxels, and says what they come to.
pub fn in_voxels(filter: Filter, place: &str, image: &ImageFile) -> anyhow::Result<Filter> {
    let (shape, calibration) = (image.shape(), image.calibration());
    let step = |name: char, step: Option<f64>, length: usize, radius: f32| {
        // An axis that the filter does not move along needs no calibration, and gets a radius of 0.
        let unused = (length == 1 || radius == 0.0).then_some(f64::INFINITY);
        unused.or(step).with_context(|| {
            format!(
                "{}: it has no voxel size along {name}; give the size in voxels, or set one with `imagekit convert \
                 --voxel-size`",
                image.path().display()
            )
        })
    };
    let Xyz { x, y, z } = largest(filter);
    let filter = filter.in_micrometres(Xyz {
        x: step('x', calibration.x, shape.x, x)?,
        y: step('y', calibration.y, shape.y, y)?,
        z: step('z', calibration.z, shape.z, z)?,
    });
    let tell =
        |what: &str, Xyz { x, y, z }| console::note(format_args!("{place}the {what} is {x},{y},{z} voxels"));
    tell(bounds(filter).0, filter.radii());
    if filter.kind() == Kind::DifferenceOfGaussians {
        tell("sigma2", filter.second_sigmas());
    }
    Ok(filter)
}
