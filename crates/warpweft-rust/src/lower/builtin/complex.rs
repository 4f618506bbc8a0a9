//! The operators and methods of `num_complex`'s numbers. Their scalars are the real and the imaginary part.

use warpweft_ir::BinaryOp;

use super::{Family, Numbers as N, floats, table};
use crate::data::Type;

table! {
    fn<'a>([a, b, _]: [N<'a>; 3], _: &[N<'a>], _: &Type) -> N<'a>;

    [Complex] {
        new => N::join([a, b]),
        i => N::join([a.like(0.0), a.like(1.0)]),
        from_polar => from_polar(a, b),
        cis => from_polar(a.like(1.0), a),
        to_polar => N::join([norm(a), argument(a)]),
        norm => norm(a),
        arg => argument(a),
        norm_sqr => norm_squared(a),
        l1_norm => a.at(0).abs() + a.at(1).abs(),
        conj => conjugate(a),
        inv => conjugate(a) / norm_squared(a),
        scale => a * b,
        unscale => a / b,
        exp => exponential(a),
        ln => N::join([real("ln", norm(a), a), argument(a)]),
        sqrt => square_root(a),
        powf => {
            let one = N::join([a.like(1.0), a.like(0.0)]);
            b.eq(0.0).select(one, from_polar(real("powf", norm(a), b), argument(a) * b))
        },
        is_nan => a.ne(a).any(),
        is_finite => a.is_finite().all(),
    }
}

/// The method of floats with this name.
fn real<'a>(name: &str, a: N<'a>, b: N<'a>) -> N<'a> {
    let found = floats::find(Family::Float, name, [a, b, b], &[a, b], &Type::scalar(a.ty()));
    found.ok().flatten().expect("floats have this method")
}

fn conjugate(z: N) -> N {
    N::join([z.at(0), -z.at(1)])
}

fn norm_squared(z: N) -> N {
    z.at(0) * z.at(0) + z.at(1) * z.at(1)
}

fn norm(z: N) -> N {
    real("hypot", z.at(0), z.at(1))
}

fn argument(z: N) -> N {
    real("atan2", z.at(1), z.at(0))
}

fn from_polar<'a>(radius: N<'a>, angle: N<'a>) -> N<'a> {
    let (sin, cos) = angle.sin_cos();
    N::join([radius * cos, radius * sin])
}

fn exponential(z: N) -> N {
    let [re, im] = z.split();
    let usual = from_polar(real("exp", re, re), im);
    // Where a product of 0 and infinity, or the sine of infinity, would lose what the limit keeps.
    let vanishes = re.eq(f64::NEG_INFINITY) & !im.is_finite();
    let stays = (re.eq(f64::INFINITY) & !im.is_finite()) | (!re.is_finite() & !re.lt(0.0) & im.eq(0.0));
    let kept = N::join([re, im.is_finite().select(im, f64::NAN)]);
    vanishes.select(N::join([re.like(0.0); 2]), stays.select(kept, usual))
}

/// It is exact on the axes.
fn square_root(z: N) -> N {
    let [re, im] = z.split();
    let signed = |size| real("copysign", size, im);
    let (of_real, of_imaginary) = (re.abs().sqrt(), (im.abs() / 2.0).sqrt());
    let on_real = re
        .is_sign_negative()
        .select(N::join([re.like(0.0), signed(of_real)]), N::join([of_real, im]));
    let elsewhere = from_polar(norm(z).sqrt(), argument(z) / 2.0);
    im.eq(0.0).select(
        on_real,
        re.eq(0.0)
            .select(N::join([of_imaginary, signed(of_imaginary)]), elsewhere),
    )
}

/// An operator, where one side may be a real number.
pub(in crate::lower) fn complex_arithmetic<'a>(op: BinaryOp, a: N<'a>, b: N<'a>) -> Option<N<'a>> {
    let (is_real, zero) = ([a, b].map(|number| number.count() == 1), a.like(0.0));
    Some(match (op, is_real) {
        (BinaryOp::Rem, _) => return None,
        (BinaryOp::Add | BinaryOp::Sub, [false, true]) => N::join([a.at(0).binary(op, b), a.at(1)]),
        (BinaryOp::Add, [true, false]) => N::join([a + b.at(0), b.at(1)]),
        (BinaryOp::Sub, [true, false]) => N::join([a, zero]) - b,
        (BinaryOp::Div, [true, false]) => {
            let quotient = a * b / norm_squared(b);
            N::join([quotient.at(0), zero - quotient.at(1)])
        }
        (BinaryOp::Mul, [false, false]) => product(a, b),
        (BinaryOp::Div, [false, false]) => product(a, conjugate(b)) / norm_squared(b),
        _ => a.binary(op, b),
    })
}

fn product<'a>(a: N<'a>, b: N<'a>) -> N<'a> {
    let ([a_re, a_im], [b_re, b_im]) = (a.split(), b.split());
    N::join([a_re * b_re - a_im * b_im, a_re * b_im + a_im * b_re])
}
