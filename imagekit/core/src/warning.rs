use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;

/// A line that a user should read. It displays, and dereferences, as the text for a Rust programmer.
///
/// A setting that would help is kept apart, so that each front end can [name it in its own words](Self::worded).
#[derive(Clone, PartialEq, Eq)]
pub struct Warning {
    text: String,
    /// With the length of the text before it.
    remedy: Option<(usize, Remedy)>,
}

/// A setting that mends what a [`Warning`] or an error tells of. It displays as advice to a Rust programmer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Replacing a file.
    Overwrite,
    /// Choosing one of a file's images.
    Series,
    /// Reading a TIFF file's bare pages.
    IgnoreDescription,
    /// Taking samples as values, though they number the colours of a palette.
    IgnorePalette,
    /// Stating the axes, perhaps as one of these.
    Axes(Vec<String>),
    /// Writing ImageJ's layout for large stacks.
    SingleIfd,
    /// Stating the size of the tiles' pixels.
    PixelSize,
    /// Stating a grid's columns and rows, perhaps as these.
    GridSize([usize; 2]),
    /// Checking a grid's size and first number.
    GridNumbers,
    /// Giving a pattern of names and an overlap.
    Pattern,
    /// Telling which channel, slice or time point each file holds.
    Parts,
    /// Aligning later rounds of imaging to the first.
    Rounds,
    /// [`Parts`](Self::Parts), or else [`Rounds`](Self::Rounds).
    PartsOrRounds,
    /// Taking the stage's axes as the layout has them.
    KeepAxes,
    /// Making one mosaic of several scenes.
    OneMosaic,
    /// Giving a measured flat image.
    Flat,
}

impl Warning {
    /// A cause with a remedy.
    pub fn new(cause: impl fmt::Display, remedy: Remedy) -> Self {
        let Self { text, .. } = cause.to_string().into();
        Self { text: format!("{text}; {remedy}"), remedy: Some((text.len(), remedy)) }
    }

    /// The text without its [`remedy`](Self::remedy).
    pub fn cause(&self) -> &str {
        self.remedy.as_ref().map_or(&self.text, |&(len, _)| &self.text[..len])
    }

    /// The setting that would help.
    pub fn remedy(&self) -> Option<&Remedy> {
        self.remedy.as_ref().map(|(_, remedy)| remedy)
    }

    /// The text, with the remedy in the words that `word` gives.
    pub fn worded(&self, word: impl Fn(&Remedy) -> String) -> String {
        self.remedy()
            .map_or_else(|| self.text.clone(), |remedy| format!("{}; {}", self.cause(), word(remedy)))
    }

    /// The same, after the name of what it is about.
    pub fn about(&self, subject: impl fmt::Display) -> Self {
        let cause = format!("{subject}: {}", self.cause());
        self.remedy().map_or_else(|| cause.as_str().into(), |remedy| Self::new(&cause, remedy.clone()))
    }
}

/// Control characters, which names and metadata may hold, are escaped.
impl From<&str> for Warning {
    fn from(text: &str) -> Self {
        let escaped = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
        Self { text: text.chars().map(escaped).collect(), remedy: None }
    }
}

impl From<String> for Warning {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl Deref for Warning {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl Borrow<str> for Warning {
    fn borrow(&self) -> &str {
        self
    }
}

impl PartialEq<&str> for Warning {
    fn eq(&self, text: &&str) -> bool {
        self.text == *text
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl fmt::Debug for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.text)
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Overwrite => {
                f.write_str("choose another name, or replace it with `WriteOptions::overwrite`")
            }
            Self::Series => f.write_str("choose with `ReadOptions::series`"),
            Self::IgnoreDescription => {
                f.write_str("or read its bare pages with `ReadOptions::ignore_description`")
            }
            Self::IgnorePalette => f.write_str("for the numbers, give `false` to `ReadOptions::apply_palette`"),
            Self::Axes(examples) => {
                write!(f, "state the axes with `ReadOptions::axes`, as in {}", examples.join(" or "))
            }
            Self::SingleIfd => f.write_str("`TiffLayout::SingleIfd` opens without"),
            Self::PixelSize => f.write_str("state it with `Layout::pixel_size`"),
            Self::GridSize([x, y]) => {
                write!(f, "state its columns and rows with `Grid::size`, such as {x} and {y}")
            }
            Self::GridNumbers => f.write_str("check `Grid::size` and `Grid::first_index`"),
            Self::Parts => f.write_str(
                "say which is which by a pattern with {ch}, {z} or {t}, or a table with the columns channel, slice or time",
            ),
            Self::Rounds => f.write_str("if they are rounds of imaging, open each as a scan, and align them with `FirstRound`"),
            Self::PartsOrRounds => write!(f, "{}; {}", Self::Parts, Self::Rounds),
            Self::KeepAxes => f.write_str("`Layout::keep_axes` takes them as they are"),
            Self::OneMosaic => f.write_str("for one mosaic of them all, use `Layout::one_mosaic`"),
            Self::Flat => f.write_str("give a measured image with `FuseOptions::flat`"),
            Self::Pattern => f.write_str("give a layout file, or a folder with a `Grid`"),
        }
    }
}
