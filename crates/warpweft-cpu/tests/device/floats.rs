//! The shortcuts that floats are allowed: for zeros whose sign cannot show, and for sums without locks.

use warpweft_ir::{AtomicOp, Axis, BinaryOp, Builder, Grid, Input, MathMode, Scalar, Value};

use crate::{allocate, assert_agrees, compile_for, launch, new_buffer, processor_with, read};

/// Zero, negative if this bit of `id` is set.
fn signed_zero(b: &mut Builder, id: Value, bit: u32) -> Value {
    let lowered = b.binary_with(BinaryOp::Shr, id, bit);
    let sign = b.binary_with(BinaryOp::Shl, lowered, 31);
    b.bitcast(sign, Scalar::F32)
}

#[test]
fn the_sign_of_an_extreme_zero_is_right_wherever_it_shows() {
    let uses: [fn(&mut Builder, Value) -> Value; 4] = [
        |_, zero| zero,
        |b, zero| b.add(zero, zero),
        |b, zero| {
            let (one, none) = (b.constant(1f32), b.constant(0f32));
            let infinity = b.div(one, zero);
            let is_negative = b.lt(infinity, none);
            b.convert(is_negative, Scalar::F32)
        },
        |b, zero| {
            let (id, five) = (b.input(Input::GlobalId(Axis::X)), b.constant(5u32));
            let is_early = b.lt(id, five);
            b.begin_if(is_early);
            let three = b.constant(3f32);
            let tripled = b.mul(zero, three);
            b.begin_else(&[tripled]);
            b.end_if(&[zero])[0]
        },
    ];
    for op in [BinaryOp::Min, BinaryOp::Max] {
        for use_it in uses {
            let mut b = Builder::new("zeros", [64, 1, 1]);
            let (element, id) = (new_buffer(&mut b, 4), b.input(Input::GlobalId(Axis::X)));
            let (first, second) = (signed_zero(&mut b, id, 0), signed_zero(&mut b, id, 1));
            let extreme = b.binary(op, first, second);
            let (address, shown) = (element(&mut b, id), use_it(&mut b, extreme));
            b.store(&address, &[shown]);
            assert_agrees(&b.finish().unwrap(), &[Grid::of_threads([64, 1, 1])], &[256]);
        }
    }
}

/// Every thread adds small whole numbers, whose sum is exact, to a row of four floats.
#[test]
fn no_addition_is_lost_on_one_core_or_in_private_copies() {
    const THREADS: u32 = 100_000;
    const ROWS: u32 = 250;
    let mut b = Builder::new("sums", [64, 1, 1]);
    let (element, id) = (new_buffer(&mut b, 16), b.input(Input::GlobalId(Axis::X)));
    let scattered = b.binary_with(BinaryOp::Mul, id, 7);
    let row = b.binary_with(BinaryOp::Rem, scattered, ROWS);
    for column in 0..4u8 {
        let (address, addend) = (element(&mut b, row), b.constant(f32::from(column + 1)));
        b.atomic(AtomicOp::Add, &address.offset_by(4 * i64::from(column)), addend);
    }
    let kernel = b.finish().unwrap();
    for (cores, math) in [
        (1, MathMode::Precise),
        (3, MathMode::Precise),
        (3, MathMode::Fast),
    ] {
        let device = processor_with(cores);
        // The last row is out of range.
        let size = 16 * u64::from(ROWS - 1);
        let (program, bindings) = (compile_for(&*device, &kernel, math), [allocate(&*device, size)]);
        launch(&*device, &program, Grid::of_threads([THREADS, 1, 1]), &bindings).unwrap();
        let row = [1, 2, 3, 4].map(|addend| ((addend * THREADS / ROWS) as f32).to_le_bytes());
        assert!(read(&*device, &bindings[0], 0..size) == row.concat().repeat(ROWS as usize - 1));
    }
}
