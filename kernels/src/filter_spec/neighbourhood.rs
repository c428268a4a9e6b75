use cuda_driver::{Error, Result};

use crate::Size;

/// The largest radius of a [`Neighbourhood`], in voxels. A design limit.
pub const MAX_RADIUS: f32 = 32.0;

/// The largest radius along x and y of a [`Neighbourhood`] whose radius along z is below 1. Only the minimum and the
/// maximum take one that reaches past [`MAX_RADIUS`]. A design limit.
pub const MAX_PLANAR_RADIUS: f32 = 128.0;

/// The offsets that a filter reads around each voxel. They include 0, and are symmetric along each axis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Neighbourhood {
    runs: Vec<Run>,
    reach: Size,
}

/// The offsets `(-half_width..=half_width, dy, dz)` of a [`Neighbourhood`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Run {
    /// The offset along y.
    pub dy: i32,
    /// The offset along z.
    pub dz: i32,
    /// The greatest offset along x. It does not grow with `|dy|` or `|dz|`.
    pub half_width: u32,
}

impl Neighbourhood {
    /// ImageJ's ellipsoid with these radii along x, y and z, in voxels.
    ///
    /// # Errors
    /// If a radius is not from 0 to [`MAX_RADIUS`], or in a plane to [`MAX_PLANAR_RADIUS`].
    pub fn ellipsoid(radii: [f32; 3]) -> Result<Self> {
        // As in ImageJ the square is rounded to f32, which decides offsets that lie on the surface.
        let [wx, wy, wz] = radii.map(|r| if r < 1.0 { 2.0 } else { 1.0 / f64::from(r * r) });
        Self::new(radii, |[i, j, k]| {
            f64::from(i * i) * wx + f64::from(j * j) * wy + f64::from(k * k) * wz <= 1.0
        })
    }

    /// The box of the offsets that are at most these radii along x, y and z, in voxels.
    ///
    /// # Errors
    /// If a radius is not from 0 to [`MAX_RADIUS`], or in a plane to [`MAX_PLANAR_RADIUS`].
    pub fn cuboid(radii: [f32; 3]) -> Result<Self> {
        Self::new(radii, |offset| offset.iter().zip(radii).all(|(along, r)| along.abs() as f32 <= r))
    }

    fn new(radii: [f32; 3], is_inside: impl Fn([i32; 3]) -> bool) -> Result<Self> {
        let most = if radii[2] < 1.0 { MAX_PLANAR_RADIUS } else { MAX_RADIUS };
        if let Some(radius) = radii.iter().find(|radius| !(0.0..=most).contains(*radius)) {
            let message = format_args!(
                "a radius must be from 0 to {MAX_RADIUS}, or in a plane to {MAX_PLANAR_RADIUS}, not {radius}"
            );
            return Err(Error::invalid_input(message));
        }
        let [x, y, z] = radii.map(|radius| radius.ceil() as i32);
        let run = |(dy, dz)| {
            let half_width = (0..=x).rfind(|&dx| is_inside([dx, dy, dz]))?;
            Some(Run { dy, dz, half_width: half_width as u32 })
        };
        let runs: Vec<Run> =
            (-z..=z).flat_map(|dz| (-y..=y).map(move |dy| (dy, dz))).filter_map(run).collect();
        let most = |along: fn(&Run) -> u32| runs.iter().map(along).max().unwrap_or(0) as usize;
        let reach = [
            most(|run| run.half_width),
            most(|run| run.dy.unsigned_abs()),
            most(|run| run.dz.unsigned_abs()),
        ];
        Ok(Self { runs, reach })
    }

    /// The offsets as runs along x, in order of `dz`, then `dy`.
    #[doc(hidden)]
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// The greatest offset along x, y and z.
    pub fn reach(&self) -> Size {
        self.reach
    }

    /// How many offsets there are. The number is odd.
    pub fn count(&self) -> usize {
        self.runs.iter().map(|run| 2 * run.half_width as usize + 1).sum()
    }
}
