//! One HTML page that shows how a movie drifted, and what undoing that gives.

mod chart;
mod means;

use askama::Template;

use self::chart::Chart;
use self::means::Means;
use super::{Correction, Drift, Frame, Model};
use crate::register::{self, Doubt, Status};
use crate::{Engine, Result, Shift, Source};

/// The most rows in the table of marked frames. Heuristic.
const MAX_RUNS: usize = 500;
/// Of Okabe and Ito's colours, which people with any common colour blindness tell apart.
const COLOURS: [&str; 3] = ["#56b4e9", "#f0e442", "#cc79a7"];

#[derive(Template)]
#[template(path = "report/drift.html")]
struct Page {
    title: String,
    summary: String,
    warnings: Vec<String>,
    charts: Vec<Chart>,
    means: Means,
    runs: Vec<Run>,
}

/// Consecutive frames that are marked for one reason.
struct Run {
    first: usize,
    last: usize,
    status: Status,
    reason: String,
}

/// A self-contained HTML page, with a movie's `name` in its title: the track, the correlation over time, the marked frames, and
/// the mean image before and after the correction.
///
/// The means are of `channel`, or else the first that has content, and of up to 500 frames from all over the movie.
///
/// # Errors
/// As [`Correction::corrected`]; and if there is no such channel, or the source fails.
pub fn report(
    engine: &Engine,
    correction: Correction<'_>,
    movie: &dyn Source,
    channel: Option<usize>,
    name: &str,
) -> Result<String> {
    let (drift, means) = (correction.drift, Means::new(engine, correction, movie, channel)?);
    let (frames, marked) = (drift.frames(), drift.marked().count());
    let furthest = frames.iter().map(|frame| frame.shift().length()).fold(0.0, f64::max);
    let warning = (marked > 0).then(|| {
        format!("{marked} of {} frames are not corrected for certain; the table below says why", frames.len())
    });
    let origin =
        if frames.first().is_some_and(|first| first.shift() != Shift::ZERO) { "reference" } else { "first" };
    let page = Page {
        title: format!("Drift of {name}"),
        summary: format!(
            "{} frames, {marked} marked; up to {furthest:.2} px from the {origin}.",
            frames.len()
        ),
        warnings: Vec::from_iter(warning),
        charts: charts(drift),
        means,
        runs: runs(drift),
    };
    Ok(page.to_string())
}

fn charts(drift: &Drift) -> Vec<Chart> {
    let (frames, marked) = (drift.frames(), &Vec::from_iter(drift.marked()));
    let along =
        |axis: usize| (["x", "y", "z"][axis], Vec::from_iter(frames.iter().map(|frame| frame.shift()[axis])));
    let track = Vec::from_iter((0..if drift.size[2] > 1 { 3 } else { 2 }).map(along));
    let correlation = [("correlation", frames.iter().map(Frame::correlation).collect())];
    let each = |of: &dyn Fn(usize) -> f64| Vec::from_iter((0..frames.len()).map(of));
    let of_model = match drift.model() {
        Model::Translation => None,
        Model::Rigid => Some(("The turn in the plane, in degrees", each(&|t| drift.transform(t).degrees()))),
        Model::Piecewise => {
            let span = |[least, most]: [Shift; 2]| (most - least).iter().fold(0.0, f64::max);
            Some((
                "The deformation: the span of its field's knots, in pixels",
                each(&|t| drift.field(t).map_or(0.0, |field| span(field.range()))),
            ))
        }
    };
    let mut charts = vec![Chart::new("The track, in pixels", &track, marked)];
    charts.extend(of_model.map(|(title, values)| Chart::new(title, &[(title, values)], marked)));
    charts.push(Chart::new("Correlation with the reference", &correlation, marked));
    charts
}

fn runs(drift: &Drift) -> Vec<Run> {
    let why = |t: usize| (drift.frames()[t].status(), drift.frames()[t].doubt());
    let run = |run: &[usize]| {
        let (status, doubt) = why(run[0]);
        let reason = match doubt {
            Some(Doubt::Turned(model)) if model > register::Model::Rigid => {
                "the frame is stretched, which leaves the corners pixels off; use the model 'piecewise'"
                    .into()
            }
            Some(doubt) => doubt.to_string(),
            None if status == Status::NoSignal => "the frame is blank".into(),
            None => "the table that was applied says so".into(),
        };
        Run { first: run[0], last: run[run.len() - 1], status, reason }
    };
    Vec::from_iter(drift.marked()).chunk_by(|&a, &b| a + 1 == b && why(a) == why(b)).map(run).collect()
}
