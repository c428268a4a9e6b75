/// Settings for a [`Filterer`](super::Filterer). None of them changes a result.
///
/// ```
/// let options = imagekit::filter::Options::new().memory_limit(64 << 20);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Options {
    pub(super) memory_limit: Option<usize>,
}

impl Options {
    /// The default bound on memory.
    pub fn new() -> Self {
        Self::default()
    }

    /// Bounds the memory for slabs and scratch, in bytes, on the host and on the device each.
    ///
    /// The default is the [executor](crate::Executor)'s; or else 256 MiB, or 1 GiB of the engine's memory where the image and the output both lie,
    /// tightly packed, in that or in the host's. It doubles, up to 4 GiB, while the halos would have the image read over 4 times.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: Some(bytes) }
    }
}
