//! The accuracy suite: how often an answer is wrong but `ok`, or right but doubted, by kind of specimen and of nuisance.

mod field;
mod microscope;
mod specimen;
mod tally;
mod trial;

use imagekit::{Engine, Shift};
use rayon::prelude::*;

use self::microscope::NUISANCES;
use self::specimen::KINDS;
use self::tally::{Tally, WRONG};
pub use self::trial::Job;
use self::trial::{Answer, Trial, registrars};
use crate::peers;

/// So many trials cross every kind of specimen with every kind of nuisance.
const ROUND: usize = KINDS.len() * NUISANCES.len();
/// Each job, and its rounds: those for tuning, and those that are held out.
fn jobs() -> [(Job, &'static str, [Vec<usize>; 2]); 3] {
    let by_turns = || [0, 1].map(|first| (first..10).step_by(2).collect());
    let pairs = [0, 1000].map(|first| (first..first + 140).collect());
    [(Job::Pair, "pairs", pairs), (Job::Movie, "movies", by_turns()), (Job::Scan, "scans", by_turns())]
}

/// The scenes that the pipeline was calibrated on, and those that nobody looked at meanwhile.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Half {
    Tuning,
    HeldOut,
    Both,
}

struct Outcome {
    trial: Trial,
    /// Those of `robust`, `fast`, scikit-image and OpenCV, as far as they were asked.
    answers: Vec<Vec<Answer>>,
    /// Whether a right answer should be trusted: there are 100 photons or more, and it is not right by luck alone.
    deserves_trust: bool,
}

/// Prints the tables of all jobs, or of `only` some. With `lists`, the trials that went wrong are named on standard error.
pub fn run(
    engine: &Engine,
    half: Half,
    only: &[Job],
    python: Option<&str>,
    lists: bool,
) -> anyhow::Result<()> {
    for (job, name, [tuning, held_out]) in
        jobs().into_iter().filter(|(job, ..)| only.is_empty() || only.contains(job))
    {
        let rounds = match half {
            Half::Tuning => tuning,
            Half::HeldOut => held_out.clone(),
            Half::Both => [&tuning[..], &held_out].concat(),
        };
        let mut outcomes = outcomes(engine, job, numbers(rounds))?;
        if let Some(python) = python.filter(|_| job == Job::Pair) {
            outcomes.chunks_mut(10 * ROUND).try_for_each(|outcomes| ask_peers(python, outcomes))?;
        }
        print(name, &outcomes, &held_out);
        for Outcome { trial: Trial { number, specimen, microscope, .. }, answers, deserves_trust } in
            outcomes.iter().filter(|_| lists)
        {
            for (method, answers) in ["robust", "fast"].into_iter().zip(answers) {
                let count = |is_ok: bool| {
                    answers
                        .iter()
                        .filter(|answer| answer.is_ok == is_ok && (answer.error > WRONG) == is_ok)
                        .count()
                };
                let worst = answers
                    .iter()
                    .filter(|answer| answer.is_ok)
                    .map(|answer| answer.error)
                    .fold(0.0, f64::max);
                if count(true) + count(false) * usize::from(*deserves_trust) > 0
                    && !specimen.is_exact_lattice()
                {
                    let (kind, nuisance, size, photons) =
                        (specimen.kind, microscope.nuisance, microscope.size, microscope.photons);
                    eprintln!(
                        "{name} {number} {method} {kind:?} {nuisance:?} {size:?} {photons}: {} wrong but ok ({worst:.1} px), {} right but doubted",
                        count(true),
                        count(false)
                    );
                }
            }
        }
    }
    Ok(())
}

fn numbers(rounds: impl IntoIterator<Item = usize>) -> impl Iterator<Item = usize> {
    rounds.into_iter().flat_map(|round| round * ROUND..(round + 1) * ROUND)
}

fn outcomes(
    engine: &Engine,
    job: Job,
    numbers: impl Iterator<Item = usize>,
) -> imagekit::Result<Vec<Outcome>> {
    let numbers: Vec<_> = numbers.collect();
    let run = |numbers: &[usize]| {
        let registrars = &mut registrars(engine)?;
        let trials = numbers.iter().map(|&number| Trial::new(job, number));
        trials
            .map(|trial| {
                trial.run(engine, registrars).map(|answers| Outcome {
                    deserves_trust: trial.microscope.photons >= 100.0 && !trial.specimen.is_straight(),
                    trial,
                    answers,
                })
            })
            .collect()
    };
    let parts: Vec<Vec<_>> = numbers.par_chunks(KINDS.len()).map(run).collect::<imagekit::Result<_>>()?;
    Ok(parts.into_iter().flatten().collect())
}

/// The peers have no status, so they get only the pairs that have a shift.
fn ask_peers(python: &str, outcomes: &mut [Outcome]) -> anyhow::Result<()> {
    let related: Vec<_> = outcomes
        .par_iter_mut()
        .filter_map(|Outcome { trial, answers, .. }| {
            let (images, truth) = trial.pair();
            Some((images, truth?, answers))
        })
        .collect();
    let sizes: Vec<_> =
        related.iter().flat_map(|(images, ..)| [images[0].nrows(), images[0].ncols()]).collect();
    let pixels: Vec<_> = related
        .iter()
        .flat_map(|(images, ..)| images)
        .map(|image| bytemuck::cast_slice(image.as_slice().expect("in standard layout")))
        .collect();
    let found = peers::run(python, include_str!("../../peers/accuracy.py"), &sizes, &pixels)?;
    for ((_, truth, answers), of_pair) in related.into_iter().zip(found.chunks_exact(4)) {
        let answer = |shift: &[(String, f64)]| {
            vec![Answer { is_ok: true, error: (Shift::xy(shift[0].1, shift[1].1) - truth).length() }]
        };
        answers.extend(of_pair.chunks_exact(2).map(answer));
    }
    Ok(())
}

/// One method's answers to the trials that `count`.
fn tally(outcomes: &[Outcome], method: usize, counts: impl Fn(&Trial) -> bool) -> Tally {
    let mut tally = Tally::default();
    for outcome in outcomes.iter().filter(|outcome| counts(&outcome.trial) && method < outcome.answers.len())
    {
        tally.add(&outcome.answers[method], outcome.deserves_trust);
    }
    tally
}

fn print(job: &str, outcomes: &[Outcome], held_out: &[usize]) {
    let methods = outcomes.iter().map(|outcome| outcome.answers.len()).max().unwrap_or(0);
    let columns = [
        "`robust`: wrong but `ok`, % | right but doubted, % | missed, % | RMS error, px",
        "`fast`: wrong but `ok`, % | right but doubted, %",
        "scikit-image: missed, % | RMS error, px",
        "OpenCV: missed, % | RMS error, px",
    ];
    let head = format!("{job} | trials | {}", columns[..methods].join(" | "));
    println!("| {head} |\n|---|{}", "---:|".repeat(head.matches('|').count()));
    let row = |name: &str, is_aside: bool, counts: &dyn Fn(&Trial) -> bool| {
        let of = |method| {
            tally(outcomes, method, |trial| trial.specimen.is_exact_lattice() == is_aside && counts(trial))
        };
        let cells = (0..methods).map(|method| match (method, of(method)) {
            (0, own) => format!(
                "{:.2} | {:.2} | {:.1} | {:.3}",
                own.wrong_but_ok(),
                own.right_but_doubted(),
                own.missed(),
                own.rms_error()
            ),
            (1, own) => format!("{:.2} | {:.1}", own.wrong_but_ok(), own.right_but_doubted()),
            (_, peer) => format!("{:.1} | {:.3}", peer.missed(), peer.rms_error()),
        });
        println!("| {name} | {} | {} |", of(0).trials, cells.collect::<Vec<_>>().join(" | "));
    };
    row("all", false, &|_| true);
    row("the held-out half", false, &|trial| held_out.contains(&(trial.number / ROUND)));
    KINDS.into_iter().for_each(|(kind, name)| row(name, false, &|trial| trial.specimen.kind == kind));
    NUISANCES.into_iter().for_each(|(kind, name)| {
        row(&format!("nuisance: {name}"), false, &|trial| trial.microscope.nuisance == kind)
    });
    row("exact lattices, set aside", true, &|_| true);
    let by_luck = outcomes
        .iter()
        .filter(|outcome| outcome.trial.microscope.photons >= 100.0 && !outcome.deserves_trust)
        .count();
    println!("\nRight but doubted leaves out {by_luck} trials of straight fibres.\n");
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each stands for a kind: slow ripple, fibres under a narrow window, rims, dust, a pattern that is not there,
    /// and a lattice that also matches at zero or in a corner.
    #[test]
    fn hard_trials_are_right_or_doubted() {
        let pairs = [
            734, 1292, 2056, 2703, 3415, 3581, 3692, 3834, 5634, 6072, 6536, 9195, 14984, 45534, 46513,
            53127, 58553,
        ];
        for (job, numbers) in
            [(Job::Pair, &pairs[..]), (Job::Scan, &[206, 346]), (Job::Movie, &[47, 615, 866, 1454])]
        {
            for Outcome { trial, answers, .. } in
                outcomes(&Engine::cpu(), job, numbers.iter().copied()).unwrap()
            {
                assert!(answers[0].iter().all(|answer| !answer.is_ok || answer.error <= WRONG), "{trial:?}");
            }
        }
    }

    /// So few trials cannot show a rate of 0.2%, so each count may pass its target by three standard deviations.
    #[test]
    fn a_part_of_the_suite_is_within_its_targets() {
        for (job, rounds) in [(Job::Pair, 8), (Job::Movie, 1), (Job::Scan, 1)] {
            let numbers =
                numbers((0..rounds).map(|round| 2 * round)).step_by(if job == Job::Movie { 4 } else { 1 });
            let outcomes = outcomes(&Engine::cpu(), job, numbers).unwrap();
            let [robust, fast] =
                [0, 1].map(|method| tally(&outcomes, method, |trial| !trial.specimen.is_exact_lattice()));
            let is_within =
                |rate: f64, target: f64| rate <= target + 3.0 * (100.0 * target / robust.trials).sqrt();
            assert!(
                is_within(robust.wrong_but_ok(), 0.2),
                "{job:?}: {}% wrong but ok",
                robust.wrong_but_ok()
            );
            assert!(
                is_within(robust.right_but_doubted(), 5.0),
                "{job:?}: {}% right but doubted",
                robust.right_but_doubted()
            );
            assert!(
                job == Job::Scan || is_within(fast.wrong_but_ok(), 1.0),
                "{job:?}: {}% wrong but ok with fast",
                fast.wrong_but_ok()
            );
        }
    }
}
