//! Every way in which an access is found to be contiguous, at the edges where it stops being so.

use warpweft_ir::{Axis, BinaryOp, Builder, Grid, Input, Scalar, Value};

use crate::{allocate, assert_agrees, compile, launch, new_buffer, processor, read};

const THREADS: u32 = 150;

/// A function of a thread's place.
type Form = fn(&mut Builder, Value) -> Value;

/// Each index, and whether no two threads share it.
const INDICES: [(Form, bool); 12] = [
    (|_, place| place, true),
    (|b, place| b.binary_with(BinaryOp::Sub, place, 21), true),
    (|b, place| b.binary_with(BinaryOp::Mul, place, 2), true),
    (|b, place| b.binary_with(BinaryOp::Xor, place, 5), true),
    (|b, place| shifted(b, place, Scalar::I32), true),
    (|b, place| shifted(b, place, Scalar::I64), true),
    (clamped, false),
    (|b, place| b.binary_with(BinaryOp::And, place, 63), false),
    (|b, place| b.binary_with(BinaryOp::Shr, place, 6), false),
    (|b, place| b.binary_with(BinaryOp::Rem, place, 70), false),
    (
        |b, place| {
            let signed = shifted(b, place, Scalar::I32);
            b.binary_with(BinaryOp::Div, signed, 70)
        },
        false,
    ),
    (|b, _| b.constant(3u32), false),
];

const CONDITIONS: [Form; 5] = [
    |b, _| b.constant(true),
    |b, place| {
        let edge = b.constant(101u32);
        b.lt(place, edge)
    },
    |b, place| {
        let (signed, zero) = (shifted(b, place, Scalar::I32), b.zero(Scalar::I32));
        b.gt(signed, zero)
    },
    |b, place| {
        let edge = b.constant(40u32);
        b.ne(place, edge)
    },
    |b, place| {
        let remainder = b.binary_with(BinaryOp::Rem, place, 3);
        b.convert(remainder, Scalar::Bool)
    },
];

/// The scalar, how many move together, and the stride.
const ELEMENTS: [(Scalar, usize, u32); 11] = [
    (Scalar::U32, 1, 4),
    (Scalar::U8, 1, 1),
    (Scalar::I16, 1, 2),
    (Scalar::I8, 3, 3),
    (Scalar::U8, 4, 4),
    (Scalar::U32, 2, 8),
    (Scalar::U32, 1, 12),
    (Scalar::U32, 3, 28),
    (Scalar::U32, 4, 16),
    (Scalar::U64, 1, 8),
    (Scalar::I64, 3, 24),
];

fn shifted(b: &mut Builder, place: Value, ty: Scalar) -> Value {
    let signed = b.convert(place, ty);
    b.binary_with(BinaryOp::Sub, signed, 19)
}

fn clamped(b: &mut Builder, place: Value) -> Value {
    let signed = shifted(b, place, Scalar::I32);
    let raised = b.binary_with(BinaryOp::Max, signed, 0);
    b.binary_with(BinaryOp::Min, raised, 90)
}

#[test]
fn loads_and_stores_agree_with_the_interpreter() {
    // The second grid has ids so large that addresses are computed in 64 bits.
    let grids = [3, u32::MAX - THREADS].map(|start| Grid {
        threads: [u32::MAX, 1, 1],
        start: [start, 0, 0],
        end: [start + THREADS, 1, 1],
    });
    for (row, (index, is_distinct)) in INDICES.into_iter().enumerate() {
        for (column, (ty, count, stride)) in ELEMENTS.into_iter().enumerate() {
            let mut b = Builder::new("accesses", [64, 1, 1]);
            let [source, gathered, scattered] = [(); 3].map(|()| new_buffer(&mut b, stride));
            let (id, start) = (
                b.input(Input::GlobalId(Axis::X)),
                b.input(Input::RangeStart(Axis::X)),
            );
            let place = b.sub(id, start);
            let (index, condition) = (
                index(&mut b, place),
                CONDITIONS[(row + column) % 5](&mut b, place),
            );
            b.when(condition, |b| {
                let mut moves = vec![(source(b, index), gathered(b, place))];
                moves.extend(is_distinct.then(|| (source(b, place), scattered(b, index))));
                for (from, to) in moves {
                    let values = b.load(&from, ty, count);
                    b.store(&to, &values);
                }
            });
            let sizes = [117, 160, 109].map(|elements| u64::from(elements * stride));
            assert_agrees(&b.finish().unwrap(), &grids, &sizes);
        }
    }
}

#[test]
fn a_buffer_beyond_four_gibibytes_is_addressed_exactly() {
    const STRIDE: u32 = 1 << 12;
    const FIRST: u32 = (1 << 20) - 20;
    let mut b = Builder::new("large", [64, 1, 1]);
    let element = new_buffer(&mut b, STRIDE);
    let id = b.input(Input::GlobalId(Axis::X));
    let scrambled = b.binary_with(BinaryOp::Xor, id, 3);
    for (index, offset) in [(id, 0), (scrambled, 4)] {
        let index = b.binary_with(BinaryOp::Add, index, FIRST);
        let address = element(&mut b, index).offset_by(offset);
        let old = b.load(&address, Scalar::U32, 1)[0];
        let new = b.add(old, index);
        b.store(&address, &[new]);
    }
    let device = processor();
    let program = compile(&*device, &b.finish().unwrap());
    // Only the pages that are touched take memory.
    let bindings = [allocate(&*device, u64::from(FIRST + 50) * u64::from(STRIDE))];
    for _ in 0..2 {
        launch(&*device, &program, Grid::of_threads([64, 1, 1]), &bindings).unwrap();
    }
    for index in FIRST..FIRST + 50 {
        let start = u64::from(index) * u64::from(STRIDE);
        assert_eq!(
            read(&*device, &bindings[0], start..start + 8),
            [(2 * index).to_le_bytes(); 2].concat()
        );
    }
}
