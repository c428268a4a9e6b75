//! Sixteen complex numbers that are worked on together.

use std::ops::{Add, Mul, Sub};

use bytemuck::{Pod, Zeroable};
use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use num_complex::Complex;

pub(super) const LANES: usize = 16;

/// In memory: the real parts, and then the imaginary ones.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Point(pub [[f32; LANES]; 2]);

impl Point {
    pub const ZERO: Self = Self([[0.0; LANES]; 2]);

    #[inline(always)]
    pub fn part<S: Simd>(&self, simd: S, part: usize) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0[part])
    }

    /// With `SWAP` the parts change places, here and in [`store`](Self::store).
    #[inline(always)]
    pub fn load<S: Simd, const SWAP: bool>(&self, simd: S) -> Lanes<S> {
        Lanes { re: self.part(simd, usize::from(SWAP)), im: self.part(simd, usize::from(!SWAP)) }
    }

    #[inline(always)]
    pub fn store<S: Simd, const SWAP: bool>(&mut self, lanes: Lanes<S>) {
        lanes.re.store_array(&mut self.0[usize::from(SWAP)]);
        lanes.im.store_array(&mut self.0[usize::from(!SWAP)]);
    }
}

/// In registers.
#[derive(Clone, Copy)]
pub(super) struct Lanes<S: Simd> {
    pub re: f32x16<S>,
    pub im: f32x16<S>,
}

impl<S: Simd> Lanes<S> {
    /// `self + i other` and `self - i other`.
    #[inline(always)]
    pub fn plus_minus_i(self, other: Self) -> (Self, Self) {
        (
            Self { re: self.re - other.im, im: self.im + other.re },
            Self { re: self.re + other.im, im: self.im - other.re },
        )
    }

    /// `self + other · factor`.
    #[inline(always)]
    pub fn plus_scaled(self, other: Self, factor: f32) -> Self {
        Self { re: other.re.mul_add(factor, self.re), im: other.im.mul_add(factor, self.im) }
    }
}

impl<S: Simd> Add for Lanes<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<S: Simd> Sub for Lanes<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

impl<S: Simd> Mul<Complex<f32>> for Lanes<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, by: Complex<f32>) -> Self {
        Self { re: self.re.mul_sub(by.re, self.im * by.im), im: self.im.mul_add(by.re, self.re * by.im) }
    }
}

/// Four perfect shuffles transpose a square of sixteen.
#[inline(always)]
pub(super) fn transposed<S: Simd>(rows: [f32x16<S>; LANES]) -> [f32x16<S>; LANES] {
    shuffled(shuffled(shuffled(shuffled(rows))))
}

#[inline(always)]
fn shuffled<S: Simd>(rows: [f32x16<S>; LANES]) -> [f32x16<S>; LANES] {
    let mut out = rows;
    for row in 0..LANES / 2 {
        (out[2 * row], out[2 * row + 1]) = rows[row].interleave(rows[row + LANES / 2]);
    }
    out
}
