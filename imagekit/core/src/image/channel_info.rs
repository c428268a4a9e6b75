use super::Lut;

/// What light a channel saw, and how it is shown. `None` is unknown, and the default knows nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChannelInfo {
    /// The colours that its samples are shown in. A channel's colour is a [ramp](Lut::ramp) from black.
    pub lut: Option<Lut>,
    /// The stored values that get the first and the last colour.
    pub range: Option<[f64; 2]>,
    /// The wavelength that excited it, in nm.
    pub excitation: Option<f64>,
    /// The wavelength that it detected, in nm.
    pub emission: Option<f64>,
}

/// How ImageJ shows several channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DisplayMode {
    /// All at once.
    Composite,
    /// One at a time, in its colours.
    Color,
    /// One at a time, in grey.
    Grayscale,
}

impl ChannelInfo {
    /// The one colour, as red, green and blue, that stands for the channel where a table cannot be held.
    pub fn color(&self) -> Option<[u8; 3]> {
        self.lut.as_ref().and_then(Lut::color)
    }

    /// What holds for planes of both channels together: what they agree on, and a range that spans both.
    #[must_use]
    pub fn shared_with(self, other: &Self) -> Self {
        Self {
            lut: self.lut.filter(|lut| Some(lut) == other.lut.as_ref()),
            range: self.range.zip(other.range).map(|(a, b)| [a[0].min(b[0]), a[1].max(b[1])]),
            excitation: self.excitation.filter(|_| self.excitation == other.excitation),
            emission: self.emission.filter(|_| self.emission == other.emission),
        }
    }
}
