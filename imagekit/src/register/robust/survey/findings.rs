//! What a survey finds.

use crate::register::robust::refine::distance;
use crate::register::robust::search::SAME;

/// The evidence for each kind of match, as the logarithm of the odds that it is no accident.
pub(super) mod evidence {
    pub const SURE: f64 = 36.0;
    pub const RIVAL: f64 = 18.0;
    pub const ONLY_SPOT: f64 = 7.0;
    pub const ONE_OF_SEVERAL: f64 = 4.0;
    pub const FAINT: f64 = 2.0;
}

/// A shift that fits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Match {
    pub shift: [f64; 3],
    /// The standard error, in pixels.
    pub error: f64,
    /// Of the whitened overlaps.
    pub correlation: f64,
    /// The logarithm of the odds that it is no accident, as far as the pair can tell.
    pub evidence: f64,
}

/// The matches of a pair.
#[derive(Clone, Debug, Default)]
pub(crate) struct Findings {
    pub matches: Vec<Match>,
    /// Whether there is one match, beyond doubt.
    pub is_sure: bool,
    /// Whether either image holds more than noise, shading and stripes. Only a thorough search tells.
    pub has_content: bool,
}

impl Findings {
    /// Adds what another search found. A sure match stands alone, and of two alike the better one stays.
    pub fn absorb(&mut self, other: Self) {
        self.has_content |= other.has_content;
        if other.is_sure && !self.is_sure {
            (self.matches, self.is_sure) = (other.matches, true);
        } else if !self.is_sure {
            for new in other.matches {
                match self.matches.iter_mut().find(|old| distance(old.shift, new.shift) <= SAME) {
                    Some(old) if old.evidence < new.evidence => *old = new,
                    Some(_) => {}
                    None => self.matches.push(new),
                }
            }
        }
    }
}
