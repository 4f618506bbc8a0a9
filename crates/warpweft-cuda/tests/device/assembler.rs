//! Valid PTX that NVIDIA's assembler gets wrong, and that the writer therefore avoids.

use warpweft_ir::{BinaryOp, Scalar, UnaryOp};

use crate::harness::Draft;
use crate::listing::machine_code;

#[test]
fn rounding_survives_a_round_trip_through_an_unsigned_integer() {
    for (rounding, instruction) in [
        (UnaryOp::Ceil, "F2I.U32.CEIL"),
        (UnaryOp::RoundEven, "F2I.U32.NTZ"),
    ] {
        let mut d = Draft::new(4);
        let given = d.word(d.id, Scalar::F32);
        let rounded = d.b.unary(rounding, given);
        let whole = d.b.convert(rounded, Scalar::U32);
        let float = d.b.convert(whole, Scalar::F32);
        let again = d.b.convert(float, Scalar::U32);
        d.report("again", again);

        let case = d.finish(1, &[0.25f32, 1.75, 2.5, -3.5].map(|x| x.to_bits().into()));
        case.check();
        for text in case.direct_and_indirect_ptx() {
            if let Some(code) = machine_code(&text, "sm_90") {
                assert!(code.contains(instruction), "{code}");
            }
        }
    }
}

#[test]
fn a_constant_is_not_shuffled() {
    let mut d = Draft::new(2);
    let [level, lane, size] = [0u32, 0, 7].map(|number| d.b.constant(number));
    let level = d.b.shuffle(level, lane);
    let size = d.b.binary(BinaryOp::Shr, size, level);
    let size = d.b.convert(size, Scalar::I32);
    let last = d.b.binary_with(BinaryOp::Add, size, -1);
    let given = d.word(d.id, Scalar::I32);
    let clamped = d.b.binary(BinaryOp::Min, last, given);
    d.report("clamped", clamped);

    let case = d.finish(1, &[3, 100]);
    case.check();
    for text in case.direct_and_indirect_ptx() {
        assert!(!text.contains("shfl"), "{text}");
    }
}
