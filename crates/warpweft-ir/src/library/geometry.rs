//! Builtins on vectors, which are slices of one to four values.

use crate::{BinaryOp, Builder, MathFn, Scalar, Value};

impl Builder {
    /// `op` on each pair of components.
    pub fn zip(&mut self, op: BinaryOp, a: &[Value], b: &[Value]) -> Vec<Value> {
        a.iter().zip(b).map(|(&a, &b)| self.binary(op, a, b)).collect()
    }

    pub fn scale(&mut self, vector: &[Value], factor: Value) -> Vec<Value> {
        vector
            .iter()
            .map(|&component| self.mul(component, factor))
            .collect()
    }

    /// Whether any component is not zero.
    pub fn any(&mut self, vector: &[Value]) -> Value {
        self.fold_truths(BinaryOp::Or, false, vector)
    }

    /// Whether no component is zero.
    pub fn all(&mut self, vector: &[Value]) -> Value {
        self.fold_truths(BinaryOp::And, true, vector)
    }

    fn fold_truths(&mut self, op: BinaryOp, start: bool, vector: &[Value]) -> Value {
        let start = self.constant(start);
        vector.iter().fold(start, |so_far, &component| {
            let truth = self.convert(component, Scalar::Bool);
            self.binary(op, so_far, truth)
        })
    }

    /// Of floats or integers, summed from the first component. 16-bit floats are rounded once, at the end.
    pub fn dot(&mut self, a: &[Value], b: &[Value]) -> Value {
        let mut sum = None;
        for (&a, &b) in a.iter().zip(b) {
            let (a, b) = (self.widen(a), self.widen(b));
            sum = Some(match sum {
                Some(sum) => self.fma(a, b, sum),
                None => self.mul(a, b),
            });
        }
        match sum {
            Some(sum) => self.convert(sum, self.type_of(a[0])),
            None => self.zero(Scalar::F32),
        }
    }

    pub fn magnitude(&mut self, vector: &[Value]) -> Value {
        if let &[only] = vector {
            return self.abs(only);
        }
        let square = self.wide_square(vector);
        let magnitude = self.sqrt(square);
        self.convert(magnitude, self.type_of(vector[0]))
    }

    pub fn distance(&mut self, a: &[Value], b: &[Value]) -> Value {
        let difference = self.zip(BinaryOp::Sub, a, b);
        self.magnitude(&difference)
    }

    pub fn normalize(&mut self, vector: &[Value]) -> Vec<Value> {
        let square = self.wide_square(vector);
        let factor = self.math(MathFn::Rsqrt, &[square]);
        let scale = |&component: &Value| {
            let wide = self.widen(component);
            let scaled = self.mul(wide, factor);
            self.convert(scaled, self.type_of(component))
        };
        vector.iter().map(scale).collect()
    }

    /// The square of a 16-bit vector's length overflows long before the length does.
    fn wide_square(&mut self, vector: &[Value]) -> Value {
        let wide: Vec<_> = vector.iter().map(|&component| self.widen(component)).collect();
        self.dot(&wide, &wide)
    }

    /// Of two vectors of three components. Nothing is fused, so that `cross(a, a)` is exactly zero.
    pub fn cross(&mut self, a: &[Value], b: &[Value]) -> Vec<Value> {
        let component = |(i, j): (usize, usize)| {
            let (forward, backward) = (self.mul(a[i], b[j]), self.mul(a[j], b[i]));
            self.sub(forward, backward)
        };
        [(1, 2), (2, 0), (0, 1)].into_iter().map(component).collect()
    }

    pub fn reflect(&mut self, incident: &[Value], normal: &[Value]) -> Vec<Value> {
        let cosine = self.dot(normal, incident);
        let factor = self.binary_with(BinaryOp::Mul, cosine, -2.0);
        incident
            .iter()
            .zip(normal)
            .map(|(&incident, &normal)| self.fma(factor, normal, incident))
            .collect()
    }

    /// Zero where the ray is totally reflected.
    pub fn refract(&mut self, incident: &[Value], normal: &[Value], eta: Value) -> Vec<Value> {
        let (zero, one) = (self.constant_like(eta, 0.0), self.constant_like(eta, 1.0));
        let cosine = self.dot(normal, incident);
        let (minus_cosine, eta_squared) = (self.neg(cosine), self.mul(eta, eta));
        let (sine_squared, minus_eta_squared) = (self.fma(minus_cosine, cosine, one), self.neg(eta_squared));
        let discriminant = self.fma(minus_eta_squared, sine_squared, one);
        let (reflected, clamped) = (self.lt(discriminant, zero), self.max(discriminant, zero));
        let root = self.sqrt(clamped);
        let bend = self.fma(eta, cosine, root);
        let bend = self.neg(bend);
        let component = |(&incident, &normal): (&Value, &Value)| {
            let along = self.mul(eta, incident);
            let refracted = self.fma(bend, normal, along);
            self.select(reflected, zero, refracted)
        };
        incident.iter().zip(normal).map(component).collect()
    }

    /// `normal` if `dot(reference, incident) < 0`, else `-normal`.
    pub fn face_forward(&mut self, normal: &[Value], incident: &[Value], reference: &[Value]) -> Vec<Value> {
        let cosine = self.dot(reference, incident);
        let zero = self.constant_like(cosine, 0.0);
        let faces = self.lt(cosine, zero);
        let component = |&component: &Value| {
            let flipped = self.neg(component);
            self.select(faces, component, flipped)
        };
        normal.iter().map(component).collect()
    }
}
