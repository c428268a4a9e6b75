//! The parameters of a small change of pose, and the linear algebra on them.
//!
//! A change moves the point at `p` by `Θ [p; 1]`. The twelve entries of `Θ`, row by row, are the coordinates of all vectors
//! here, and a model is a subspace of them.

use std::array::from_fn;

use glam::{DAffine3, DMat3, DVec3};

use crate::register::Model;

pub(super) type Vector = [f64; 12];
pub(super) type Matrix = [Vector; 12];

/// The coordinates that planes and stacks use.
const USED: [&[usize]; 2] = [&[0, 1, 3, 4, 5, 7], &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]];

/// The directions that a model has.
pub(super) struct Parameters {
    model: Model,
    /// Each has up to three coordinates, with their signs.
    basis: Vec<Vec<(usize, f64)>>,
    /// How many of the first move nothing out of its plane.
    pub in_plane: usize,
    used: &'static [usize],
}

impl Parameters {
    /// Slices that are too few to show a tilt may only shift along z.
    pub fn new(model: Model, axes: usize, tilts: bool) -> Self {
        let one = |row: usize, column: usize| vec![(4 * row + column, 1.0)];
        let turn = |from: usize, to: usize| vec![(4 * to + from, 1.0), (4 * from + to, -1.0)];
        let mut basis = vec![one(0, 3), one(1, 3)];
        match model {
            Model::Translation => {}
            Model::Rigid => basis.push(turn(0, 1)),
            Model::Similarity => basis.extend([turn(0, 1), (0..axes).map(|axis| (5 * axis, 1.0)).collect()]),
            Model::Affine => basis.extend([one(0, 0), one(0, 1), one(1, 0), one(1, 1)]),
        }
        let in_plane = basis.len();
        basis.extend((axes == 3).then(|| one(2, 3)));
        match model {
            _ if axes == 2 || !tilts => {}
            Model::Translation => {}
            Model::Rigid | Model::Similarity => basis.extend([turn(0, 2), turn(1, 2)]),
            Model::Affine => basis.extend([one(2, 0), one(2, 1), one(2, 2), one(0, 2), one(1, 2)]),
        }
        Self { model, basis, in_plane, used: USED[axes - 2] }
    }

    pub fn count(&self) -> usize {
        self.basis.len()
    }

    /// Adds `by_shift ⊗ by_place` to the lower triangle of a sum.
    pub fn add(&self, sum: &mut Matrix, by_shift: &DMat3, by_place: &[[f64; 4]; 4]) {
        let by_shift = by_shift.to_cols_array_2d();
        for (number, &row) in self.used.iter().enumerate() {
            let (sums, of_shift, of_place) = (&mut sum[row], &by_shift[row / 4], &by_place[row % 4]);
            for &column in &self.used[..=number] {
                sums[column] += of_shift[column / 4] * of_place[column % 4];
            }
        }
    }

    /// A linear form in the model's directions.
    pub fn of_vector(&self, vector: &Vector) -> Vector {
        let along =
            |direction: &Vec<(usize, f64)>| direction.iter().map(|&(at, sign)| sign * vector[at]).sum();
        from_fn(|number| self.basis.get(number).map_or(0.0, along))
    }

    /// Likewise for a quadratic form, from its lower triangle.
    pub fn of_matrix(&self, lower: &Matrix) -> Matrix {
        let rows: Matrix =
            from_fn(|row| self.of_vector(&from_fn(|column| lower[row.max(column)][row.min(column)])));
        from_fn(|number| self.of_vector(&rows.map(|row| row[number])))
    }

    /// The change that so much of each direction makes, where `p` counts from `centre` in units of `radius`. It is exactly
    /// one of the model's.
    pub fn change(&self, amounts: &Vector, centre: DVec3, radius: f64) -> DAffine3 {
        let mut theta = [0.0; 12];
        for (direction, amount) in self.basis.iter().zip(amounts) {
            direction.iter().for_each(|&(at, sign)| theta[at] += sign * amount);
        }
        let column = |column: usize| DVec3::from(from_fn(|row| theta[4 * row + column]));
        let small = DMat3::from_cols(column(0), column(1), column(2)) * radius.recip();
        let linear = match self.model {
            Model::Affine => DMat3::IDENTITY + small,
            _ => {
                let turn =
                    glam::DQuat::from_scaled_axis(DVec3::new(small.y_axis.z, small.z_axis.x, small.x_axis.y));
                DMat3::from_quat(turn)
                    * DMat3::from_diagonal(DVec3::from(from_fn(|axis| small.col(axis)[axis].exp())))
            }
        };
        DAffine3::from_mat3_translation(linear, centre + column(3) - linear * centre)
    }
}

/// The Cholesky factor of a matrix's first rows and columns.
pub(super) struct Factor(Matrix, usize);

impl Factor {
    /// `None` unless they are positive definite once `ridge` times their mean diagonal is added.
    pub fn new(mut matrix: Matrix, size: usize, ridge: f64) -> Option<Self> {
        let ridge = ridge * (0..size).map(|n| matrix[n][n]).sum::<f64>() / size as f64;
        for row in 0..size {
            for column in 0..=row {
                let rest = matrix[row][column] - dot(&matrix[row][..column], &matrix[column][..column]);
                matrix[row][column] = match row == column {
                    true => Some(rest + ridge).filter(|&pivot| pivot > 0.0)?.sqrt(),
                    false => rest / matrix[column][column],
                };
            }
        }
        Some(Self(matrix, size))
    }

    pub fn solve(&self, right: &Vector) -> Vector {
        let (Self(lower, size), mut x) = (self, [0.0; 12]);
        for row in 0..*size {
            x[row] = (right[row] - dot(&lower[row][..row], &x)) / lower[row][row];
        }
        for row in (0..*size).rev() {
            x[row] = (x[row] - (row + 1..*size).map(|later| lower[later][row] * x[later]).sum::<f64>())
                / lower[row][row];
        }
        x
    }
}

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
