//! A radius or sigma: reading it, turning it into voxels, and saying where it falls short.

use std::str::FromStr;

use crate::Xyz;
use crate::filter::{Filter, Kind, MAX_RADIUS, MAX_SIGMA};
use crate::io::ImageFile;
use anyhow::Context;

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
                "expected one number or three, as in 2 or 2,2,1; {}for each plane alone, give X,Y,0; for µm, add \
                 --unit um",
                tip_on_decimal_comma(text)
            )),
            _ => Err("expected one number or three, as in 2.5 or 2.5,2.5,1; for µm, add --unit um".into()),
        }
    }
}

/// What the filter's size is called, the least that has an effect, and the most that is allowed.
fn bounds(filter: Filter) -> (&'static str, f32, f32) {
    if filter.kind() == Kind::Gaussian {
        ("sigma", LEAST_SIGMA, MAX_SIGMA)
    } else {
        ("radius", 1.0, MAX_RADIUS)
    }
}

/// Refuses a filter, in voxels, that is past the limit.
pub fn check_limit(filter: Filter) -> Result<(), WrongUsage> {
    let (what, _, most) = bounds(filter);
    match AXES.into_iter().zip(filter.radii().iter()).find(|&(_, size)| size > most) {
        Some((axis, size)) => Err(WrongUsage(format!(
            "the {what} along {axis} is {size} voxels; give a --{what} of at most {most} voxels"
        ))),
        None => Ok(()),
    }
}

/// Warns of each axis that was asked for and that `filter`, in voxels, leaves out.
pub fn warn_of_idle_axes(asked: Sizes, filter: Filter, image: &ImageFile) {
    let (what, least, _) = bounds(filter);
    let (lengths, sizes) = (image.shape().size(), filter.radii());
    let not = if filter.kind() == Kind::Gaussian { "hardly" } else { "not" };
    for (axis, name) in AXES.into_iter().enumerate().filter(|&(axis, _)| asked.values[axis] > 0.0) {
        if lengths[axis] == 1 && !asked.is_single {
            console::warn(format_args!("the image has {name}=1, so the {what} along {name} has no effect"));
        } else if lengths[axis] > 1 && sizes[axis] < least {
            console::warn(format_args!(
                "the {what} along {name} is {} voxels, so {name} is {not} filtered; that takes {least} or more",
                sizes[axis]
            ));
        }
    }
    if (0..3).all(|axis| lengths[axis] == 1 || sizes[axis] < least) {
        let result = match filter.kind() {
            Kind::Variance => "is 0 everywhere",
            Kind::Gaussian => "is all but a copy of the input",
            _ => "is a copy of the input",
        };
        console::warn(format_args!("no axis is filtered, so the output {result}"));
    }
}

/// Warns if `filter`, in voxels, mixes planes that are only assumed to be slices.
pub fn warn_of_assumed_depth(filter: Filter, image: &ImageFile) {
    let (what, least, _) = bounds(filter);
    let mixes =
        if filter.kind() == Kind::Gaussian { filter.radii().z > 0.0 } else { filter.radii().z >= least };
    // Of a folder of stacks, it is time that is assumed.
    if mixes && image.metadata().has_assumed_axes && image.shape().t == 1 {
        console::warn(format_args!(
            "{}: it does not name its axes, so its {} planes are taken as z and filtered together; say what they \
             are with --axes z, --axes c or --axes t, or give a {what} of 0 along z",
            image.path().display(),
            image.shape().z
        ));
    }
}

/// Turns radii in µm into voxels, and says what they come to.
pub fn in_voxels(filter: Filter, image: &ImageFile) -> anyhow::Result<Filter> {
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
    let Xyz { x, y, z } = filter.radii();
    let filter = filter.in_micrometres(Xyz {
        x: step('x', calibration.x, shape.x, x)?,
        y: step('y', calibration.y, shape.y, y)?,
        z: step('z', calibration.z, shape.z, z)?,
    });
    let (Xyz { x, y, z }, (what, ..)) = (filter.radii(), bounds(filter));
    console::note(format_args!("the {what} is {x},{y},{z} voxels"));
    Ok(filter)
}
