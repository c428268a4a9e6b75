use std::fmt;

/// A size along three axes, in elements or threads. Width is the axis that is contiguous in memory.
///
/// `n`, `[width, height]` and `[width, height, depth]` convert to it; a missing axis is 1.
/// **Width comes first**: the shapes of ndarray and NumPy, and cuFFT's C functions, list it last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extent {
    /// The size along x.
    pub width: usize,
    /// The size along y.
    pub height: usize,
    /// The size along z. In a layered array or a cubemap it counts layers or faces.
    pub depth: usize,
}

impl Extent {
    /// `width × height × depth`, or `None` if that overflows.
    pub fn volume(self) -> Option<usize> {
        if self.is_empty() { Some(0) } else { self.width.checked_mul(self.height)?.checked_mul(self.depth) }
    }

    /// Whether any axis is 0.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.width == 0 || self.height == 0 || self.depth == 0
    }

    /// `[width, height, depth]`.
    #[inline]
    pub fn to_array(self) -> [usize; 3] {
        [self.width, self.height, self.depth]
    }
}

impl From<usize> for Extent {
    #[inline]
    fn from(width: usize) -> Self {
        Self { width, height: 1, depth: 1 }
    }
}

impl From<[usize; 1]> for Extent {
    #[inline]
    fn from([width]: [usize; 1]) -> Self {
        width.into()
    }
}

impl From<[usize; 2]> for Extent {
    #[inline]
    fn from([width, height]: [usize; 2]) -> Self {
        Self { width, height, depth: 1 }
    }
}

impl From<[usize; 3]> for Extent {
    #[inline]
    fn from([width, height, depth]: [usize; 3]) -> Self {
        Self { width, height, depth }
    }
}

impl From<Extent> for [usize; 3] {
    #[inline]
    fn from(extent: Extent) -> Self {
        extent.to_array()
    }
}

/// As `640×480`, without the trailing axes that are 1.
impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_array() {
            [width, 1, 1] => write!(f, "{width}"),
            [width, height, 1] => write!(f, "{width}×{height}"),
            [width, height, depth] => write!(f, "{width}×{height}×{depth}"),
        }
    }
}
