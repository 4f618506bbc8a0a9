//! Callables of every kind.

use std::ops::{Add, AddAssign, Mul, Neg};

use warpweft::Numeric;
use warpweft::prelude::*;

use super::agrees;

#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
struct Complex(f32, f32);

#[callable]
impl Complex {
    const I: Self = Self(0.0, 1.0);

    fn real(value: f32) -> Self {
        Self(value, 0.0)
    }

    fn norm(&self) -> f32 {
        self.0 * self.0 + self.1 * self.1
    }

    fn conjugate(&mut self) -> &mut Self {
        self.1 = -self.1;
        self
    }
}

#[callable]
impl Add for Complex {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

#[callable]
impl AddAssign<f32> for Complex {
    fn add_assign(&mut self, other: f32) {
        *self = *self + other.into();
    }
}

#[callable]
impl Mul<Complex> for f32 {
    type Output = Complex;

    fn mul(self, other: Complex) -> Complex {
        Complex(self * other.0, self * other.1)
    }
}

#[callable]
impl Neg for Complex {
    type Output = Self;

    fn neg(self) -> Self {
        -1.0 * self
    }
}

#[callable]
impl From<f32> for Complex {
    fn from(value: f32) -> Self {
        Self::real(value)
    }
}

#[test]
fn methods_and_operators() {
    #[callable]
    fn compute(x: f32) -> (Complex, f32) {
        let mut z = 2.0 * Complex::I + -Complex::from(x);
        z += 0.5;
        z.conjugate().0 *= 2.0;
        (z, Complex::norm(&z) + z.norm())
    }
    agrees!(compute, [0.0, 1.5, -3.0]);
}

mod shapes {
    use warpweft::prelude::*;

    #[callable]
    pub trait Field {
        fn distance(&self, p: Vec2) -> f32;

        fn contains(&self, p: Vec2) -> bool {
            self.distance(p) < 0.0
        }
    }

    #[derive(Clone, Copy, GpuStruct)]
    pub struct Circle(pub f32);

    #[derive(Clone, Copy, GpuStruct)]
    pub struct Moved<F>(pub F, pub Vec2);

    #[callable]
    impl Field for Circle {
        fn distance(&self, p: Vec2) -> f32 {
            p.length() - self.0
        }
    }

    #[callable]
    impl<F: Field> Field for Moved<F> {
        fn distance(&self, p: Vec2) -> f32 {
            self.0.distance(p - self.1)
        }
    }

    #[callable]
    pub fn union(a: &impl Field, b: &impl Field, p: Vec2) -> f32 {
        a.distance(p).min(b.distance(p))
    }
}

#[test]
fn traits_dispatch_statically() {
    use shapes::{Circle, Field, Moved, union as either};

    #[callable]
    fn scene(p: Vec2) -> (f32, f32, bool) {
        let twice = Moved(Moved(Circle(1.0), Vec2::X), Vec2::Y);
        (
            either(&Circle(0.5), &twice, p),
            shapes::union(&twice, &twice, p),
            twice.contains(p),
        )
    }
    agrees!(scene, [vec2(0.0, 0.0), vec2(1.0, 1.0), vec2(4.0, 5.0)]);
}

#[test]
fn generics_are_inferred_or_given() {
    #[callable]
    fn twice<T: Add<Output = T> + Copy>(value: T) -> T {
        value + value
    }

    #[callable]
    fn horner<T: Numeric, const N: usize>(coefficients: [T; N], x: T) -> T {
        let mut sum = T::ZERO;
        for coefficient in coefficients {
            sum = sum * x + coefficient;
        }
        if sum < x { x.greater(T::ONE) } else { sum }
    }

    #[callable]
    fn scaled<const FACTOR: u32>(n: u32) -> u32 {
        n * FACTOR
    }

    #[callable]
    fn mixed(n: u32) -> (u32, Vec2, Complex, f32, u32) {
        let x = n as f32;
        (
            twice(scaled::<3>(n)),
            twice(Vec2::splat(x)),
            twice(Complex::I),
            horner([1.0, -4.0], x),
            horner([1, 2, 3], n),
        )
    }
    agrees!(mixed, 0..6);
}

#[test]
fn closures_capture_and_are_passed() {
    #[callable]
    fn slope(curve: impl Fn(f32) -> f32, x: f32) -> f32 {
        curve(x + 0.5) - curve(x - 0.5)
    }

    #[callable]
    fn repeat<F: FnMut(u32)>(count: u32, mut action: F) {
        for index in 0..count {
            action(index);
        }
    }

    #[callable]
    fn cube(x: f32) -> f32 {
        x * x * x
    }

    #[callable]
    fn higher(n: u32) -> (f32, u32, u32) {
        let (x, mut total) = (n as f32, 1);
        let frozen = move || total;
        repeat(n, |index| total += index);
        (
            slope(|t| t * t * x, x) + slope(cube, x) + slope(f32::abs, x),
            total,
            frozen(),
        )
    }
    agrees!(higher, 0..5);
}

#[test]
fn a_compound_assignment_evaluates_its_sides_in_the_hosts_order() {
    #[callable]
    fn next(counter: &mut usize) -> usize {
        *counter += 1;
        *counter
    }

    #[callable]
    fn generic<T: Numeric>(numbers: [T; 3]) -> [T; 3] {
        let (mut sums, mut counter) = (numbers, 0);
        sums[next(&mut counter)] += numbers[next(&mut counter)];
        sums
    }

    #[callable]
    fn orders(numbers: [u32; 3]) -> [[u32; 3]; 3] {
        let (mut by_value, mut counter) = (numbers, 0);
        by_value[next(&mut counter)] += numbers[next(&mut counter)];
        let (mut by_reference, mut counter) = (numbers, 0);
        by_reference[next(&mut counter)] += &numbers[next(&mut counter)];
        [by_value, by_reference, generic(numbers)]
    }
    agrees!(orders, [[1, 10, 100]]);
}
