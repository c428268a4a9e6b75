/// Who releases a raw handle that is given to a `from_raw` function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ownership {
    /// This crate does, after the last use. If `from_raw` fails, the handle stays the caller's.
    Owned,
    /// The caller does, and keeps it valid until the wrapper and all that holds the wrapper are dropped.
    /// A [`Graph`](crate::Graph) holds what it has captured. A drop inside a host function does not count.
    Borrowed,
}
