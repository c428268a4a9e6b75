//! Values that go by the names of their axes. There is no conversion from arrays, whose order could be either.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Index, IndexMut, Mul, Neg, Sub};

use num_traits::ConstZero;
use serde::{Deserialize, Serialize};

/// How far content moved, in pixels: `moving(p) = reference(p - shift)`.
///
/// x points right, y down and z to later planes. This is OpenCV's sign; scikit-image has the opposite one.
pub type Shift = Xyz<f64>;

/// A vector: a value for each of x, y and z, such as a shift, a position, radii or a voxel's size.
///
/// Axis 0 is x. Vectors add and subtract, and a number multiplies or divides one.
///
/// ```
/// use imagekit_core::Xyz;
///
/// assert_eq!(Xyz::all(2), Xyz { x: 2, y: 2, z: 2 });
/// assert_eq!(Xyz::xy(3, 1), Xyz { x: 3, y: 1, z: 0 });
/// assert_eq!((Xyz::xy(7.0, -8.0) - Xyz::xy(1.0, 0.0)).length(), 10.0);
/// assert_eq!((Xyz::new(1, 2, 3) * 2)[2], 6);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    pub const fn xy(x: T, y: T) -> Self
    where
        T: ConstZero,
    {
        Self::new(x, y, T::ZERO)
    }

    /// One value for every axis.
    pub const fn all(value: T) -> Self {
        Self::new(value, value, value)
    }

    /// The vector of `[x, y, z]`, which is the reverse of an array's shape.
    pub const fn from_array([x, y, z]: [T; 3]) -> Self {
        Self { x, y, z }
    }

    /// `[x, y, z]`.
    pub const fn to_array(self) -> [T; 3] {
        [self.x, self.y, self.z]
    }

    /// The value that `of` gives for each axis.
    pub fn from_fn(of: impl FnMut(usize) -> T) -> Self {
        Self::from_array(std::array::from_fn(of))
    }

    /// The values, x first.
    pub fn iter(self) -> std::array::IntoIter<T, 3> {
        self.to_array().into_iter()
    }

    /// Applies `map` to each value.
    pub fn map<U: Copy>(self, mut map: impl FnMut(T) -> U) -> Xyz<U> {
        Xyz::from_fn(|axis| map(self[axis]))
    }

    /// Combines the values of two vectors, axis by axis.
    pub fn zip_with<U: Copy, V: Copy>(self, other: Xyz<U>, mut join: impl FnMut(T, U) -> V) -> Xyz<V> {
        Xyz::from_fn(|axis| join(self[axis], other[axis]))
    }
}

impl Xyz<f64> {
    /// The origin, or no movement.
    pub const ZERO: Self = Self::all(0.0);

    /// A size or a pixel's index, given as `[x, y, z]`.
    #[inline]
    pub fn of(whole: [usize; 3]) -> Self {
        Xyz::from_array(whole).map(|along| along as f64)
    }

    /// The Euclidean length.
    #[inline]
    pub fn length(self) -> f64 {
        self.x.hypot(self.y).hypot(self.z)
    }

    /// The scalar product.
    #[inline]
    pub fn dot(self, other: Self) -> f64 {
        self.zip_with(other, f64::mul).iter().sum()
    }
}

impl<T> Index<usize> for Xyz<T> {
    type Output = T;

    fn index(&self, axis: usize) -> &T {
        [&self.x, &self.y, &self.z][axis]
    }
}

impl<T> IndexMut<usize> for Xyz<T> {
    fn index_mut(&mut self, axis: usize) -> &mut T {
        [&mut self.x, &mut self.y, &mut self.z].into_iter().nth(axis).expect("an axis from 0 to 2")
    }
}

macro_rules! operators {
    ($($Trait:ident $method:ident $Other:ty: $spread:expr;)*) => {$(
        impl<T: Copy + $Trait<Output = T>> $Trait<$Other> for Xyz<T> {
            type Output = Self;

            fn $method(self, other: $Other) -> Self {
                self.zip_with($spread(other), T::$method)
            }
        }
    )*};
}

operators! {
    Add add Xyz<T>: std::convert::identity;
    Sub sub Xyz<T>: std::convert::identity;
    Mul mul T: Xyz::all;
    Div div T: Xyz::all;
}

impl<T: Copy + Add<Output = T>> AddAssign for Xyz<T> {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Neg for Xyz<f64> {
    type Output = Self;

    /// Zero stays 0, and does not become -0.
    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

impl Sum for Xyz<f64> {
    fn sum<I: Iterator<Item = Self>>(vectors: I) -> Self {
        vectors.fold(Self::ZERO, Add::add)
    }
}

/// Prints `(x, y)`, or `(x, y, z)` if z is not 0, to three decimals unless told otherwise.
impl fmt::Display for Xyz<f64> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Adding zero turns -0 into 0.
        let (Self { x, y, z }, decimals) = (*self + Self::ZERO, f.precision().unwrap_or(3));
        let z = if z == 0.0 { String::new() } else { format!(", {z:.decimals$}") };
        write!(f, "({x:.decimals$}, {y:.decimals$}{z})")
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

    /// `[x, y]`.
    pub fn to_array(self) -> [T; 2] {
        [self.x, self.y]
    }
}
