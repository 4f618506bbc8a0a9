//! What products of matrices become with fast math. Small integers keep them exact.

use warpweft_ir::{Address, BinaryOp, Input, MathMode, Scalar, SubgroupMatrix};

use crate::harness::{Case, Draft, noise};
use crate::listing::{machine_code, operations};

/// The products of 2×2 blocks by 2×2, from a tile in shared memory whose rows are `stride` apart.
fn products(ty: Scalar, stride: u32, math: MathMode) -> Case {
    let mut d = Draft::new(64);
    let tile = Address::start_of(d.b.shared("tile", 32 * stride * ty.size()));
    let own = d.b.input(Input::LocalIndex);
    for first in (0..32 * stride).step_by(64) {
        let index = d.b.binary_with(BinaryOp::Add, own, first);
        let word = d.word(index, Scalar::I32);
        let number = d.b.binary_with(BinaryOp::Rem, word, 5);
        let (number, address) = (
            d.b.convert(number, ty),
            d.b.element(&tile, index, ty.size(), None),
        );
        d.b.store(&address, &[number]);
    }
    d.b.barrier();
    let mut block = |row: u32, column: u32, transposes: bool| {
        let start = tile.offset_by(8 * (row * stride + column) * ty.size());
        let (stride, transposes) = (d.b.constant(stride), d.b.constant(transposes));
        d.b.load_matrix(&start, ty, stride, transposes)
    };
    let left = [0, 1].map(|row| [0, 1].map(|k| block(row, k, false)));
    let right = [0, 1].map(|column| [0, 1].map(|k| block(2 + k, column, column == 1)));
    let zeros = SubgroupMatrix([d.b.zero(Scalar::F32); 2]);
    let mut sums = Vec::new();
    for (a, b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
        sums.extend(
            (0..2)
                .fold(zeros, |sum, k| {
                    d.b.multiply_matrices([a[k], b[k], sum], Scalar::F32)
                })
                .0,
        );
    }
    for sum in sums {
        let whole = d.b.convert(sum, Scalar::I32);
        d.report("sum", whole);
    }
    let mut case = d.finish(2, &noise(32 * u64::from(stride)));
    case.math = math;
    case
}

/// Checks the results, and counts the products, the loads of matrices and their transposes.
fn instructions(case: &Case) -> [usize; 3] {
    case.check();
    let text = case.ptx();
    let counts = ["mma.sync", "ldmatrix", "movmatrix"].map(|name| text.matches(name).count());
    if let Some(code) = machine_code(&text, "sm_90") {
        assert_eq!(
            operations(&code).filter(|&name| name == "HMMA").count(),
            counts[0],
            "{code}"
        );
    }
    counts
}

#[test]
fn four_products_of_16_bit_numbers_are_one_instruction() {
    for ty in [Scalar::F16, Scalar::BF16] {
        assert_eq!(instructions(&products(ty, 24, MathMode::Fast)), [2, 3, 0]);
    }
}

#[test]
fn rows_that_are_not_aligned_are_loaded_lane_by_lane() {
    assert_eq!(
        instructions(&products(Scalar::F16, 18, MathMode::Fast)),
        [2, 0, 4]
    );
}

#[test]
fn a_product_of_floats_takes_three_of_tf32() {
    assert_eq!(
        instructions(&products(Scalar::F32, 16, MathMode::Fast)),
        [12, 0, 8]
    );
}

#[test]
fn precise_math_leaves_the_tensor_cores_alone() {
    assert_eq!(
        instructions(&products(Scalar::F16, 24, MathMode::Precise)),
        [0, 0, 0]
    );
}

#[test]
fn rows_that_would_meet_in_the_same_banks_get_gaps() {
    let bytes = |stride: u32| {
        let case = products(Scalar::F16, stride, MathMode::Fast);
        case.check();
        let text = case.ptx();
        let declared = text
            .split("group_memory[")
            .nth(1)
            .and_then(|rest| rest.split(']').next());
        declared.unwrap().parse::<u32>().unwrap()
    };
    assert_eq!([bytes(24), bytes(64)], [32 * 48, 32 * (128 + 16)]);
}
