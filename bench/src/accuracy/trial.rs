//! A pair, a movie or a scan with a known answer, and what imagekit makes of it.

use fastrand::Rng;
use imagekit::drift::{self, Tracker};
use imagekit::ndarray::Array2;
use imagekit::register::{Method, Options, Registrar, Status};
use imagekit::stitch::{Basis, PlaceOptions, Position, Scan, place};
use imagekit::{Batch, Engine, Result, Shift};

use super::field::{normal, uniform};
use super::microscope::{Microscope, NUISANCES};
use super::specimen::{KINDS, Specimen};
use crate::stitch::scramble;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Job {
    Pair,
    Movie,
    Scan,
}

/// An answer, and how far it is from the truth in pixels. That is infinite where there is no shift to find.
#[derive(Clone, Copy, Debug)]
pub struct Answer {
    pub is_ok: bool,
    pub error: f64,
}

#[derive(Debug)]
pub struct Trial {
    pub job: Job,
    pub number: usize,
    pub specimen: Specimen,
    pub microscope: Microscope,
    random: Rng,
}

impl Trial {
    /// Every 70 numbers cross all kinds of specimen with all kinds of nuisance. The rest is drawn at random.
    pub fn new(job: Job, number: usize) -> Self {
        let mut random = Rng::with_seed(scramble((job as u64) << 32 | number as u64));
        let sizes: &[_] = match job {
            Job::Pair => &[[64, 64], [96, 96], [128, 100], [192, 160], [256, 256]],
            Job::Movie => &[[96, 96], [128, 100], [160, 160]],
            Job::Scan => &[[160, 128], [256, 192]],
        };
        let (size, photons) =
            (sizes[random.usize(..sizes.len())], [10.0, 100.0, 1000.0, 10_000.0][random.usize(..4)]);
        let (kind, nuisance) =
            (KINDS[number % KINDS.len()].0, NUISANCES[number / KINDS.len() % NUISANCES.len()].0);
        // A scan's fields of view are its overlaps.
        let field = (size[0] * size[1]) as f64 * if job == Job::Scan { 0.2 } else { 1.0 };
        let specimen = Specimen { kind, style: random.u64(..), content: random.u64(..), field };
        Self {
            job,
            number,
            specimen,
            microscope: Microscope { nuisance, camera: random.u64(..), size, photons },
            random,
        }
    }

    /// Two images, and the shift between them. One pair in five is unrelated, and one in twenty has its contrast inverted.
    pub fn pair(&self) -> ([Array2<f32>; 2], Option<Shift>) {
        let (random, sides) = (&mut self.random.clone(), self.microscope.size.map(|side| side as f64));
        let mut shift = match random.u8(..8) {
            0 => [0.0; 2].map(|_| uniform(random, -1.5, 1.5)),
            1..5 => sides.map(|side| side * uniform(random, -0.12, 0.12)),
            5..7 => sides.map(|side| side * uniform(random, -0.4, 0.4)),
            _ => [uniform(random, 0.65, 0.85) * sides[0], uniform(random, -0.05, 0.05) * sides[1]],
        };
        shift[0] *= if random.bool() { 1.0 } else { -1.0 };
        let (is_related, is_inverted) = (random.u8(..5) > 0, random.u8(..20) == 0);
        let other = Specimen {
            content: if is_related { self.specimen.content } else { random.u64(..) },
            ..self.specimen
        };
        let [reference, moving] = [(self.specimen, [0.0; 2]), (other, shift.map(|along| -along))]
            .map(|(specimen, origin)| self.microscope.expose(&specimen, origin, random));
        (
            [reference, if is_inverted { -moving } else { moving }],
            is_related.then_some(Shift::xy(shift[0], shift[1])),
        )
    }

    /// Frames, with their shifts. They stand still, creep, drift or shake, and one may show another place.
    pub fn movie(&self) -> (Vec<Array2<f32>>, Vec<Option<Shift>>) {
        let random = &mut self.random.clone();
        let (count, (drift, shake)) = (
            random.usize(8..=24),
            [(0.0, 0.0), (3.0, 0.1), (12.0, 0.5), (25.0, 0.5), (0.0, 2.0)][random.usize(..5)],
        );
        let (step, stray) =
            ([(); 2].map(|()| drift * uniform(random, -1.0, 1.0) / count as f64), random.usize(..4 * count));
        let frame = |t: usize| {
            let [x, y] = step.map(|step| step * t as f64 + shake * f64::from(normal(random)));
            let specimen =
                Specimen { content: self.specimen.content ^ u64::from(t == stray) << 60, ..self.specimen };
            (self.microscope.expose(&specimen, [-x, -y], random), (t != stray).then_some(Shift::xy(x, y)))
        };
        (0..count).map(frame).unzip()
    }

    /// Tiles, with the positions that the stage reports and the true ones. A row has no loops to check its links.
    pub fn scan(&self) -> Vec<(Array2<f32>, [Position; 2])> {
        let random = &mut self.random.clone();
        let ([columns, rows], overlap, error) = (
            [[5, 1], [3, 2], [3, 3]][random.usize(..3)],
            uniform(random, 0.18, 0.35),
            uniform(random, 2.0, 8.0),
        );
        let step = self.microscope.size.map(|side| ((1.0 - overlap) * side as f64).round());
        let tile = |n: usize| {
            let nominal = [(n % columns) as f64 * step[0], (n / columns) as f64 * step[1]];
            let truth = nominal.map(|along| along + uniform(random, -error, error));
            (
                self.microscope.expose(&self.specimen, truth, random),
                [nominal, truth].map(|[x, y]| Position::xy(x, y)),
            )
        };
        (0..columns * rows).map(tile).collect()
    }

    /// The answers of each method, for every frame or tile. A scan has one method.
    pub fn run(&self, engine: &Engine, registrars: &mut [Registrar; 2]) -> Result<Vec<Vec<Answer>>> {
        match self.job {
            Job::Pair => {
                let ([reference, moving], truth) = self.pair();
                let answer = |registrar: &mut Registrar| {
                    let found = registrar.pair(&reference, &moving)?;
                    let error = found
                        .best_guess()
                        .zip(truth)
                        .map_or(f64::INFINITY, |(guess, truth)| (guess - truth).length());
                    Ok(vec![Answer { is_ok: found.status() == Status::Ok, error }])
                };
                registrars.iter_mut().map(answer).collect()
            }
            Job::Movie => {
                let (frames, truth) = self.movie();
                let answers = |method| {
                    let drift = Tracker::new(engine, drift::Options::new().method(method))?
                        .track(Batch::from_arrays(&frames)?)?;
                    let miss = |(frame, truth): (&drift::Frame, &Option<Shift>)| {
                        (frame.status() == Status::Ok, truth.map(|truth| frame.shift() - truth))
                    };
                    Ok(relative(drift.frames().iter().zip(&truth).map(miss).collect()))
                };
                METHODS.into_iter().map(answers).collect()
            }
            Job::Scan => {
                let tiles = self.scan();
                let scan = Scan::from_arrays(tiles.iter().map(|(pixels, [nominal, _])| (pixels, *nominal)))?;
                let placement = place(engine, &scan, PlaceOptions::new(), |_| ())?;
                let found = placement.bases().iter().zip(placement.positions()).zip(&tiles);
                Ok(vec![relative(
                    found
                        .map(|((&basis, &position), (_, [_, truth]))| {
                            (basis == Basis::Links, Some(position - *truth))
                        })
                        .collect(),
                )])
            }
        }
    }
}

pub const METHODS: [Method; 2] = [Method::Robust, Method::Fast];

pub fn registrars(engine: &Engine) -> Result<[Registrar; 2]> {
    let [robust, fast] = METHODS.map(|method| Registrar::new(engine, Options::new().method(method)));
    Ok([robust?, fast?])
}

/// A movie or a scan may lie anywhere, so errors count from the median of those that are `ok`, or else of all.
fn relative(misses: Vec<(bool, Option<Shift>)>) -> Vec<Answer> {
    let any_ok = misses.iter().any(|&(is_ok, miss)| is_ok && miss.is_some());
    let common = Shift::from_fn(|axis| {
        let mut along: Vec<_> = misses
            .iter()
            .filter(|(is_ok, _)| *is_ok == any_ok)
            .filter_map(|(_, miss)| miss.map(|miss| miss[axis]))
            .collect();
        along.sort_by(f64::total_cmp);
        along[along.len() / 2]
    });
    misses
        .into_iter()
        .map(|(is_ok, miss)| Answer {
            is_ok,
            error: miss.map_or(f64::INFINITY, |miss| (miss - common).length()),
        })
        .collect()
}
