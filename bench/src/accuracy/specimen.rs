//! Endless specimens, whose bright parts have a brightness of about 1.

use std::f64::consts::{PI, TAU};

use fastrand::Rng;
use imagekit::ndarray::{Array2, Zip};

use super::field::{View, at_node, log_uniform, profile, uniform};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Texture,
    Beads,
    Cells,
    Fibres,
    Lattice,
    Blurry,
    BrightField,
}

pub const KINDS: [(Kind, &str); 7] = [
    (Kind::Texture, "texture"),
    (Kind::Beads, "beads"),
    (Kind::Cells, "cells"),
    (Kind::Fibres, "fibres"),
    (Kind::Lattice, "lattices"),
    (Kind::Blurry, "blurry"),
    (Kind::BrightField, "bright field"),
];

#[derive(Clone, Copy, Debug)]
pub struct Specimen {
    pub kind: Kind,
    /// Draws what the whole slide has in common, such as the size of its beads.
    pub style: u64,
    /// Draws what lies where.
    pub content: u64,
    /// The pixels of a field of view, which set how dense beads are.
    pub field: f64,
}

impl Specimen {
    /// One lattice in four has dots that are all alike, so that no method can tell its periods apart.
    pub fn is_exact_lattice(&self) -> bool {
        self.kind == Kind::Lattice && self.style.is_multiple_of(4)
    }

    /// One specimen of fibres in four is a single family of straight ones, along which no method can tell a shift.
    pub fn is_straight(&self) -> bool {
        self.kind == Kind::Fibres && self.style.is_multiple_of(4)
    }

    pub fn light(&self, view: View) -> Array2<f32> {
        let (style, seed) =
            (&mut Rng::with_seed(self.style), |layer: u64| self.content.wrapping_add(layer << 40));
        match self.kind {
            Kind::Texture => {
                let (finest, growth) = (uniform(style, 2.2, 5.0), uniform(style, 0.8, 1.6) as f32);
                let octave =
                    |n: i32| view.noise(seed(n as u64), finest * 2.3_f64.powi(n)) * (0.07 * growth.powi(n));
                (octave(0) + octave(1) + octave(2) + 0.7).mapv(|light| light.max(0.0))
            }
            Kind::Beads => {
                let (count, sigma) = (log_uniform(style, 5.0, 150.0), uniform(style, 1.0, 3.0));
                view.scattered(seed(0), self.field / count, sigma) + uniform(style, 0.02, 0.3) as f32
            }
            Kind::Cells => self.cells(view, style) + 0.05,
            Kind::Fibres => {
                let is_straight = self.is_straight();
                let mut light = view.map(|_, _| 0.1);
                for family in 0..if is_straight { 1 } else { style.u64(1..=3) } {
                    let ((sin, cos), width) = (uniform(style, 0.0, PI).sin_cos(), uniform(style, 2.5, 6.0));
                    let (bends, stain) =
                        (view.noise(seed(3 * family), 40.0), view.noise(seed(3 * family + 1), 20.0));
                    let (across, freedom) =
                        (view.map(|x, y| (x * cos + y * sin) as f32), f32::from(!is_straight));
                    Zip::from(&mut light).and(&across).and(&bends).and(&stain).for_each(
                        |light, across, bend, stain| {
                            let ridge = profile(
                                seed(3 * family + 2),
                                f64::from(across + 2.0 * freedom * bend) / width,
                            );
                            *light += 3.0 * ridge.max(0.0).powi(2) * (1.0 + 0.25 * freedom * stain).max(0.0);
                        },
                    );
                }
                light
            }
            Kind::Lattice => {
                let (period, spread) = (
                    uniform(style, 9.0, 24.0),
                    if self.is_exact_lattice() { 0.0 } else { uniform(style, 0.1, 0.6) },
                );
                let sigma = period * uniform(style, 0.11, 0.18);
                view.spots(period, sigma, |square| {
                    Some(([0.5; 2], sigma, 1.0 + spread * uniform(&mut at_node(seed(0), square), -1.0, 1.0)))
                }) + 0.1
            }
            Kind::Blurry => {
                let spacing = uniform(style, 8.0, 18.0);
                (view.noise(seed(0), spacing) * 0.2 + view.noise(seed(1), 2.7 * spacing) * 0.15 + 0.8)
                    .mapv(|light| light.max(0.0))
            }
            Kind::BrightField => {
                let (contrast, phase) = (uniform(style, 0.08, 0.3) as f32, uniform(style, 0.0, TAU));
                // Oblique light shows a cell's slope beside its density.
                let aside = View {
                    origin: [view.origin[0] + 2.0 * phase.cos(), view.origin[1] + 2.0 * phase.sin()],
                    ..view
                };
                let [here, there] = [view, aside].map(|view| self.cells(view, &mut style.clone()));
                1.0 + (there - here * 1.6) * contrast
            }
        }
    }

    /// Grainy patches with soft edges, which cover from a tenth to half of the slide.
    fn cells(&self, view: View, style: &mut Rng) -> Array2<f32> {
        let (size, level) = (uniform(style, 7.0, 20.0), uniform(style, 0.0, 1.2) as f32);
        let (shape, grain) = (view.noise(self.content, size), view.noise(!self.content, 2.6));
        Zip::from(&shape).and(&grain).map_collect(|shape, grain| {
            (1.0 + 0.15 * grain) / (1.0 + (0.4 * size as f32 * (level - shape)).exp())
        })
    }
}
