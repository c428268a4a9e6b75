//! Values that go by the names of their axes. There is no conversion from arrays, whose order could be either.

/// A value for each of x, y and z: radii, a voxel's size, a pixel's place.
///
/// ```
/// use imagekit::Xyz;
///
/// assert_eq!(Xyz::all(2), Xyz { x: 2, y: 2, z: 2 });
/// assert_eq!(Xyz::xy(3, 1), Xyz { x: 3, y: 1, z: 0 });
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Xyz<T> {
    /// To the right: the last axis of an array.
    pub x: T,
    /// Down: the axis before the last.
    pub y: T,
    /// Across planes.
    pub z: T,
}

impl<T: Copy> Xyz<T> {
    /// A value for each axis, x first.
    pub const fn new(x: T, y: T, z: T) -> Self {
        Self { x, y, z }
    }

    /// Values within the plane, with 0 for z.
    pub fn xy(x: T, y: T) -> Self
    where
        T: Default,
    {
        Self::new(x, y, T::default())
    }

    /// One value for every axis.
    pub const fn all(value: T) -> Self {
        Self::new(value, value, value)
    }

    pub(crate) fn from_array([x, y, z]: [T; 3]) -> Self {
        Self { x, y, z }
    }

    pub(crate) fn to_array(self) -> [T; 3] {
        [self.x, self.y, self.z]
    }
}

/// A value for each of x and y, where there is no z.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Xy<T> {
    /// To the right: the last axis of an array.
    pub x: T,
    /// Down: the axis before the last.
    pub y: T,
}

impl<T: Copy> Xy<T> {
    /// A value for each axis, x first.
    pub const fn new(x: T, y: T) -> Self {
        Self { x, y }
    }

    /// One value for both axes.
    pub const fn all(value: T) -> Self {
        Self::new(value, value)
    }

    pub(crate) fn to_array(self) -> [T; 2] {
        [self.x, self.y]
    }
}
