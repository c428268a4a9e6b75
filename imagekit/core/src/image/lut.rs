use std::fmt;
use std::sync::Arc;

/// A look-up table: the colours, as red, green and blue, that are spread evenly over a channel's
/// [range](super::ChannelInfo::range). With no range, a `u8` sample is the number of its colour among 256.
///
/// ```
/// use imagekit_core::image::Lut;
///
/// let green = Lut::ramp([0, 255, 0]);
/// assert_eq!((green.colors()[100], green.color()), ([0, 100, 0], Some([0, 255, 0])));
/// assert_eq!(Lut::inverted().colors()[0], [255; 3]);
/// ```
#[derive(Clone)]
pub struct Lut {
    colors: Arc<[[u8; 3]]>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Ramp,
    Table,
    Palette,
}

impl Lut {
    /// A table for measured values, unless it has fewer than two colours.
    pub fn new(colors: impl IntoIterator<Item = [u8; 3]>) -> Option<Self> {
        Some(Self { colors: colors.into_iter().collect(), kind: Kind::Table })
            .filter(|lut| lut.colors.len() > 1)
    }

    /// A table whose order means nothing, so that the samples are only the numbers of colours.
    pub fn palette(colors: impl IntoIterator<Item = [u8; 3]>) -> Option<Self> {
        Self::new(colors).map(|lut| Self { kind: Kind::Palette, ..lut })
    }

    /// 256 steps from black to a channel's colour.
    pub fn ramp(color: [u8; 3]) -> Self {
        let step = |n: u32| color.map(|full| ((u32::from(full) * n + 127) / 255) as u8);
        Self { colors: (0..256).map(step).collect(), kind: Kind::Ramp }
    }

    /// 256 steps from white to black: TIFF's min-is-white.
    pub fn inverted() -> Self {
        Self { colors: (0..=255).rev().map(|grey| [grey; 3]).collect(), kind: Kind::Table }
    }

    /// Its colours: at least two.
    pub fn colors(&self) -> &[[u8; 3]] {
        &self.colors
    }

    /// Whether it was given colour by colour, and not as a [`ramp`](Self::ramp).
    pub fn is_table(&self) -> bool {
        self.kind != Kind::Ramp
    }

    /// Whether it is a [palette](Self::palette). Averaging such samples gives unrelated colours.
    pub fn is_palette(&self) -> bool {
        self.kind == Kind::Palette
    }

    /// Whether it serves only the values that it was made for: a palette, or the few greys of a low bit depth.
    pub(super) fn is_tied_to_values(&self) -> bool {
        let upper = &self.colors[self.colors.len() / 2 - 1..];
        self.is_palette() || upper.iter().all(|color| *color == upper[0])
    }

    /// Whether it is the [inverted](Self::inverted) grey.
    pub fn is_inverted(&self) -> bool {
        self.colors.iter().copied().eq((0..=255).rev().map(|grey| [grey; 3]))
    }

    /// The colour that it is a [ramp](Self::ramp) to, up to rounding.
    pub fn color(&self) -> Option<[u8; 3]> {
        let (steps, last) = (self.colors.len() - 1, *self.colors.last()?);
        let is_on_ramp = |(n, color): (usize, &[u8; 3])| {
            color
                .iter()
                .zip(last)
                .all(|(&own, full)| (usize::from(own) * steps).abs_diff(usize::from(full) * n) <= steps)
        };
        self.colors.iter().enumerate().all(is_on_ramp).then_some(last)
    }

    /// `count` colours, evenly taken from the first to the last.
    pub fn resampled(&self, count: usize) -> impl Iterator<Item = [u8; 3]> + Clone {
        let (steps, last) = (count.saturating_sub(1).max(1) as u64, self.colors.len() as u64 - 1);
        (0..count as u64).map(move |n| self.colors[((n * last + steps / 2) / steps) as usize])
    }
}

impl PartialEq for Lut {
    fn eq(&self, other: &Self) -> bool {
        self.colors == other.colors && self.is_palette() == other.is_palette()
    }
}

impl fmt::Debug for Lut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, count) = (if self.is_palette() { "Palette" } else { "Lut" }, self.colors.len());
        write!(f, "{kind}({count} colours from {:?} to {:?})", self.colors[0], self.colors[count - 1])
    }
}
