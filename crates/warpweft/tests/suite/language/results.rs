//! `Result`, and constructors as functions.

use warpweft::prelude::*;

use super::{agrees, assert_refused};

#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
enum Fault {
    Singular,
    Odd(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, GpuStruct)]
struct Code(u32);

#[callable]
impl From<Fault> for Code {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Singular => Self(0),
            Fault::Odd(n) => Self(100 + n),
        }
    }
}

#[callable]
fn halve(n: u32) -> Result<u32, Fault> {
    let n = n.checked_sub(1).ok_or(Fault::Singular)? + 1;
    if n % 2 == 1 { Err(Fault::Odd(n)) } else { Ok(n / 2) }
}

#[test]
fn the_question_mark_passes_an_error_on() {
    #[callable]
    fn eighth(n: u32) -> Result<Vec2, Code> {
        let narrow: Result<u32, u8> = if n == 16 { Err(7) } else { Ok(n) };
        let wide = (|| -> Result<u32, u32> { Ok(narrow? + 8) })();
        Ok(vec2(halve(halve(halve(wide.map_err(Code)? - 8)?)?)? as f32, 1.0))
    }
    agrees!(eighth, 0..25);
}

#[test]
fn an_error_that_converts_itself_unseen_is_refused() {
    #[derive(Clone, Copy, GpuStruct)]
    struct Silent;

    impl From<Fault> for Silent {
        fn from(_: Fault) -> Self {
            Self
        }
    }

    #[callable]
    fn convert(n: u32) -> Result<u32, Silent> {
        Ok(halve(n)? + 1)
    }
    assert_refused(
        &kernel_closure!(|id: u32| assert!(convert(id).is_ok())),
        "`impl From` needs",
    );
}

#[test]
#[allow(
    clippy::type_complexity,
    clippy::unnecessary_unwrap,
    reason = "it is what is tested"
)]
fn methods() {
    #[callable]
    fn all(given: Result<u32, u32>) -> ([u32; 7], [Result<u32, u32>; 5], [Option<u32>; 2], bool) {
        let numbers = [
            given.unwrap_or(9),
            given.unwrap_or_else(|error| error + 20),
            given.map_or(8, |n| n + 1),
            given.is_ok_and(|n| n > 1).into(),
            given.is_err_and(|n| n > 1).into(),
            if given.is_err() {
                0
            } else {
                given.expect("it is there")
            },
            match given {
                Ok(n) | Err(n @ 2..) => n,
                Err(_) => 77,
            },
        ];
        let results = [
            given.map(|n| n * 2),
            given.and_then(|n| n.checked_sub(2).ok_or_else(|| n + 5)),
            given.or_else(|n| if n > 1 { Ok(n) } else { Err(4) }),
            given.or(Err(3)),
            given.map(Ok).unwrap_or_else(Err),
        ];
        (numbers, results, [given.ok(), given.err()], given == Ok(2))
    }
    agrees!(all, [Ok(1), Ok(2), Err(1), Err(2)]);
}

#[test]
fn a_constructor_is_a_function() {
    #[callable]
    fn wrap(n: u32) -> ([Option<u32>; 2], Option<Fault>, [Code; 1], Fault) {
        let odd = (n % 2 == 1).then_some(n).map(Fault::Odd);
        (
            [n, 1].map(Some),
            odd,
            [n].map(Code),
            odd.unwrap_or(Fault::Singular),
        )
    }
    agrees!(wrap, 0..3);
}

#[test]
#[allow(non_snake_case, reason = "it is what is tested")]
fn a_variable_may_be_named_as_in_a_formula() {
    const Q7: u32 = 3;

    #[callable]
    fn volume(n: u32) -> f32 {
        let F = Mat2::from_diagonal(Vec2::splat(n as f32));
        let Some(F_inv) = F.try_inverse() else { return 0.0 };
        match (n, Some(F_inv.determinant()), F) {
            (Q7, ..) => -1.0,
            (_, Some(J), R0) if J < 1.0 => J * R0.x_axis.x,
            _ => 5.0,
        }
    }
    agrees!(volume, 0..5);
}
