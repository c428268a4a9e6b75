use glam::DAffine3;

use super::misfit::nearest;
use super::pyramid::Pyramid;
use crate::Xyz;
use crate::register::{Model, Options};

/// A turn is within the maximum to this many degrees, as a shift is to the nearest pixel.
const LEEWAY: f64 = 0.5;

/// What is asked of some pairs.
#[derive(Clone, Copy, Debug)]
pub(in crate::register) struct Job {
    pub model: Model,
    pub(super) voxel: Xyz<f64>,
    /// In degrees.
    pub(super) max_turn: Option<f64>,
    pub(super) max_shift: f64,
    /// Whether one reference serves every pair.
    pub(super) shares_reference: bool,
    /// Whether an answer is doubted if a wider model shows it to be pixels off.
    pub names_model: bool,
}

impl Job {
    pub fn new(options: &Options, shares_reference: bool, names_model: bool) -> Self {
        Self {
            model: options.model,
            voxel: options.voxel_size.unwrap_or(Xyz::all(1.0)),
            max_turn: options.max_turn,
            max_shift: options.max_shift.unwrap_or(f64::INFINITY),
            shares_reference,
            names_model,
        }
    }

    pub(super) fn allows_turn(&self, radians: f64) -> bool {
        self.max_turn.is_none_or(|most| radians.to_degrees() <= most + LEEWAY)
    }

    /// Whether a pose is within the maximum turn, and moves the reference's middle by no more than the maximum shift.
    pub(super) fn allows(&self, pyramid: &Pyramid, map: DAffine3) -> bool {
        let shift = (map.transform_point3(pyramid.centre(0)) - pyramid.centre(0)) / pyramid.voxel;
        let angle = || {
            let turn = nearest(map.matrix3, Model::Rigid, pyramid.axes);
            (0.5 * (turn.x_axis.x + turn.y_axis.y + turn.z_axis.z - 1.0)).clamp(-1.0, 1.0).acos()
        };
        shift.abs().max_element() <= self.max_shift + 0.5
            && (self.max_turn.is_none() || self.allows_turn(angle()))
    }
}
