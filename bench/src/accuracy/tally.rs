//! Counting answers.

use super::trial::Answer;

/// An answer that is further than this from the truth, in pixels, is wrong.
pub const WRONG: f64 = 1.0;

/// Each trial counts once, and its frames or tiles share that.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub trials: f64,
    wrong_but_ok: f64,
    /// Of the trials that deserve trust.
    deserving: f64,
    right_but_doubted: f64,
    /// Of the answers that have a shift to find.
    related: f64,
    right: f64,
    squares: f64,
}

impl Tally {
    pub fn add(&mut self, answers: &[Answer], deserves_trust: bool) {
        let share = 1.0 / answers.len() as f64;
        for &Answer { is_ok, error } in answers {
            let is_right = error <= WRONG;
            let part = |holds: bool| share * f64::from(holds);
            self.wrong_but_ok += part(is_ok && !is_right);
            self.right_but_doubted += part(deserves_trust && is_right && !is_ok);
            self.related += part(error.is_finite());
            self.right += part(is_right);
            self.squares += if is_right { share * error * error } else { 0.0 };
        }
        self.trials += 1.0;
        self.deserving += f64::from(deserves_trust);
    }

    /// In percent, like the next two.
    pub fn wrong_but_ok(&self) -> f64 {
        100.0 * self.wrong_but_ok / self.trials
    }

    pub fn right_but_doubted(&self) -> f64 {
        100.0 * self.right_but_doubted / self.deserving
    }

    /// Whatever their status.
    pub fn missed(&self) -> f64 {
        100.0 * (1.0 - self.right / self.related)
    }

    /// Of the answers that are right, in pixels.
    pub fn rms_error(&self) -> f64 {
        (self.squares / self.right).sqrt()
    }
}
