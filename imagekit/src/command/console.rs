//! Results go to standard output, and all else to standard error. Unlike `println!`, nothing here panics when
//! the reader has gone away.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::Warning;
use anyhow::Context;
use indicatif::{
    HumanDuration, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressState, ProgressStyle,
};

use crate::command::wording;

/// Prints a result and a newline. A closed pipe is no failure: the command still writes its files.
pub fn print(result: impl Display) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    match writeln!(stdout, "{result}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

/// Whether notes and progress bars are left out.
pub static IS_QUIET: AtomicBool = AtomicBool::new(false);

/// Whether messages go with the results.
pub static HAS_ONE_STREAM: AtomicBool = AtomicBool::new(false);

/// Prints a message.
pub fn alert(line: impl Display) {
    let stream: &mut dyn Write =
        if HAS_ONE_STREAM.load(Relaxed) { &mut io::stdout() } else { &mut io::stderr() };
    _ = writeln!(stream, "{line}");
}

/// Likewise, unless the command is to be quiet.
pub fn note(line: impl Display) {
    if !IS_QUIET.load(Relaxed) {
        alert(line);
    }
}

/// Prints a warning.
pub fn warn(line: impl Display) {
    alert(format_args!("warning: {line}"));
}

/// Prints the library's warnings, about a file if one is given.
pub fn warn_all(file: Option<&Path>, warnings: &[Warning]) {
    let about = file.map(|file| format!("{}: ", file.display())).unwrap_or_default();
    warnings.iter().for_each(|warning| warn(format_args!("{about}{}", wording::warning(warning))));
}

/// A progress bar of `steps` steps, drawn only on a terminal, and erased when dropped.
pub fn progress(label: &'static str, steps: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {msg} {wide_bar} {percent:>3}%{left}")
        .expect("a valid template")
        .with_key("left", time_left);
    let bar =
        ProgressBar::new(steps).with_style(style).with_message(label).with_finish(ProgressFinish::AndClear);
    if IS_QUIET.load(Relaxed) {
        bar.set_draw_target(ProgressDrawTarget::hidden());
    } else if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}

/// A [`progress`] bar, and a function that sets it to a share from 0 to 1.
pub fn fraction_bar(label: &'static str) -> (ProgressBar, impl FnMut(f64) + Send) {
    const STEPS: u64 = 10_000;
    let bar = progress(label, STEPS);
    (bar.clone(), move |share| bar.set_position((share * STEPS as f64) as u64))
}

/// The estimate at the mean rate so far, once there is a rate.
fn time_left(state: &ProgressState, out: &mut dyn fmt::Write) {
    let done = f64::from(state.fraction());
    if done > 0.0 && done < 1.0 {
        _ = write!(out, ", {:#} left", HumanDuration(state.elapsed().mul_f64((1.0 - done) / done)));
    }
}
