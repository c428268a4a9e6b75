use std::fmt;

use imagekit_core::executor;

use super::matcher::{self, Matcher, Trial};
use super::overview::{self, Overview};
use super::slide::{self, Slide};
use super::{Alignment, Footing, channel};
use crate::register::{Model, RegistrarState};
use crate::stitch::place::{self, naming};
use crate::stitch::{PlaceOptions, Placement, Scan, StageAxes};
use crate::{Engine, Remedy, Result, Transform, Xyz};

/// The fractions of the work that are done once a round is placed, and once the slide is found.
const STAGES: [f64; 2] = [0.25, 0.4];

/// The first round of imaging of a slide, to which later rounds are aligned. Keep it for all of them: it holds an overview,
/// plans and scratch memory.
///
/// ```no_run
/// # #[cfg(feature = "io")] {
/// use imagekit::stitch::{FirstRound, FuseOptions, Layout, Mosaic, PlaceOptions, Scan, place};
/// use imagekit::{Engine, io::WriteOptions};
///
/// let (first, second) = (Scan::open(&Layout::read("round0.czi")?)?, Scan::open(&Layout::read("round1.czi")?)?);
/// let engine = Engine::auto();
/// let placement = place(&engine, &first, PlaceOptions::new(), |_| {})?;
/// let mut anchor = FirstRound::new(&engine, &first, &placement, PlaceOptions::new())?;
/// let alignment = anchor.align(&second, PlaceOptions::new(), |_| {})?;
///
/// Mosaic::new(&first, placement.positions(), FuseOptions::new())?
///     .with_round(&second, &alignment, FuseOptions::new())?
///     .write("both.ome.tif", WriteOptions::new(), |_| {})?;
/// # }
/// # Ok::<(), imagekit::Error>(())
/// ```
pub struct FirstRound<'a> {
    engine: Engine,
    slide: Slide<'a>,
    channel: usize,
    stage_axes: StageAxes,
    /// With its step.
    overview: Option<(f64, Overview)>,
    registrar: RegistrarState,
}

impl<'a> FirstRound<'a> {
    /// A scan as it was placed, with these options. A few tiles are read, to find what stays with the camera.
    ///
    /// # Errors
    /// If the placement is another scan's, an option is out of range, a tile cannot be read, or the GPU fails.
    pub fn new(
        engine: &Engine,
        scan: &'a Scan<'a>,
        placement: &Placement,
        options: PlaceOptions,
    ) -> Result<Self> {
        scan.check_placed_by(&placement.positions)?;
        let channel = options.channel.unwrap_or(placement.channel);
        options.clone().channel(channel).channel_in(scan)?;
        Ok(Self {
            engine: engine.clone(),
            slide: Slide::new(scan, placement.positions.clone(), channel, &options)?,
            channel,
            stage_axes: placement.stage_axes,
            overview: None,
            registrar: matcher::registrar(engine)?,
        })
    }

    /// Finds where each tile of a later round lies on this one, with its turn and scale. The slide may have moved by any distance
    /// and angle, and the round may have another grid, tile size and pixel size.
    ///
    /// Unless `options` choose a channel, the one with the name or else the number of this round's is registered; if that does not
    /// match, up to seven others are tried. `progress` is told the fraction that is done, from 0 to 1.
    ///
    /// # Errors
    /// As [`place`](crate::stitch::place()) and [`Scan::check_round`]. Tiles that do not match are no error: see
    /// [`Alignment::warnings`].
    pub fn align(
        &mut self,
        later: &Scan<'_>,
        options: PlaceOptions,
        progress: impl FnMut(f64) + Send,
    ) -> Result<Alignment> {
        self.slide.scan.check_round(later)?;
        let (mut tell, mut most) = (executor::progress(progress), 0.0);
        let progress = &mut |done: f64| {
            most = done.max(most);
            tell(most);
        };
        let likely = || channel::candidates(&self.slide.scan.metadata, self.channel, &later.metadata);
        let channels = options.channel.map_or_else(likely, |chosen| vec![chosen]);
        let mut alignment = self.align_on(later, &options.clone().channel(channels[0]), progress)?;
        for &channel in &channels[1..] {
            if !alignment.has_failed() {
                break;
            }
            let mut other = self.align_on(later, &options.clone().channel(channel), progress)?;
            if !other.has_failed() {
                let cause = format!(
                    "channel {} does not match the first round, so channel {channel} is registered",
                    channels[0]
                );
                other.warnings.push(cause.into());
                alignment = other;
            }
        }
        explain(later, &mut alignment);
        progress(1.0);
        Ok(alignment)
    }

    fn align_on(
        &mut self,
        scan: &Scan<'_>,
        options: &PlaceOptions,
        progress: &mut dyn FnMut(f64),
    ) -> Result<Alignment> {
        let Self { engine, slide: first, registrar, .. } = self;
        let mut placement = place::run(engine, scan, options, &mut |done| progress(STAGES[0] * done))?;
        // Where no overlap shows which way the stage's axes run, they run as in the first round.
        if let Some(layout) =
            scan.unconfirmed.filter(|_| placement.has_failed && placement.stage_axes == StageAxes::default())
        {
            placement.stage_axes = self.stage_axes;
            placement
                .positions
                .iter_mut()
                .for_each(|position| *position = self.stage_axes.apply(*position, layout.aspect));
        }
        let by_stage = Alignment::of_stage(first.scan, &first.positions, scan, placement);
        let placement = &by_stage.placement;
        let later =
            &Slide::new(scan, placement.positions.clone(), placement.channel, options)?.without_ripple();

        let scale = slide::scale(first.scan, scan);
        let step = overview::step(first, later, scale);
        let kept = self.overview.take().filter(|&(its, _)| its == step);
        let (_, of_first) = &*self.overview.insert(match kept {
            Some(same) => same,
            None => (step, Overview::new(first, Xyz::all(step))?),
        });
        let of_later = &Overview::new(later, scale.map(|scale| step / scale))?;

        let (mut matcher, mut best) = (Matcher { first, later, placement, registrar }, None::<Trial<'_>>);
        for model in [Some(Model::Similarity), Some(Model::Translation), None] {
            let guess = match model {
                Some(model) => of_first.guess(engine, of_later, model)?.map(|guess| {
                    let ([x, y, _], [.., z]) = (guess.rows(), by_stage.to_first.rows());
                    Transform::from_rows([x, y, z])
                }),
                None => Some(by_stage.to_first),
            };
            let Some(guess) = guess else { continue };
            let trial = matcher.try_guess(guess, [of_first, of_later])?;
            let [sure, tried] = trial.score;
            if sure > best.as_ref().map_or(0, |best| best.score[0]) {
                best = Some(trial);
                if 2 * sure > tried {
                    break;
                }
            }
        }
        progress(STAGES[1]);
        let Some(trial) = best else { return Ok(by_stage) };
        let (to_first, tiles) =
            matcher.finish(trial, &mut |done| progress(STAGES[1] + (1.0 - STAGES[1]) * done))?;
        Ok(Alignment { to_first, tiles, ..by_stage })
    }
}

/// Adds the warnings. Those of the round's own links matter only if they are all that places it.
fn explain(scan: &Scan<'_>, alignment: &mut Alignment) {
    let has_failed = alignment.has_failed();
    let Alignment { placement, tiles, warnings, .. } = alignment;
    warnings.extend(
        placement
            .warnings
            .iter()
            .filter(|warning| has_failed || warning.remedy() == Some(&Remedy::KeepAxes))
            .cloned(),
    );
    if has_failed {
        let cause = "no tile matches the first round, so the round lies where the stage puts it; check that it shows the same slide, and shares a stain with the first";
        warnings.push(cause.into());
    }
    for (footing, what) in [
        (
            Footing::Neighbours,
            "nothing matches the first round, as where tissue is lost, so aligned by their neighbours",
        ),
        (Footing::Outside, "outside the first round, so aligned by their neighbours"),
        (Footing::Imprecise, "faint, sparse or deformed tissue, so the alignment may be imprecise"),
    ] {
        let named = scan.tiles.iter().zip(&*tiles).filter(|(_, aligned)| aligned.footing == footing);
        warnings.extend(naming(what, named.map(|(tile, _)| tile)));
    }
}

impl fmt::Debug for FirstRound<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FirstRound")
            .field("scan", self.slide.scan)
            .field("channel", &self.channel)
            .finish_non_exhaustive()
    }
}
