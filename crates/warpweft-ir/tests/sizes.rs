//! What the sizes of a launch let the compiler leave out. The suite shows that results are right either way.

use warpweft_ir::check::CheckKind;
use warpweft_ir::passes::{Prover, Tuning, optimise};
use warpweft_ir::{
    Address, Axis, Builder, Extent, Grid, Input, InputBounds, Kernel, Op, Scalar, SizeArgument,
    Specialisation,
};

/// `values[y * width + x] = x`, in 64 bits, with `width` as the only uniform.
fn picture() -> Kernel {
    let mut b = Builder::new("picture", [16, 16, 1]);
    let (values, width) = (b.buffer("values", true, 4), b.uniform("width", 0, 8));
    b.kernel_mut().size_arguments.push(SizeArgument {
        offset: 0,
        is_signed: false,
    });
    let width = b.load(&Address::start_of(width), Scalar::U64, 1)[0];
    let ids = [Axis::X, Axis::Y].map(|axis| b.input(Input::GlobalId(axis)));
    let [x, y] = ids.map(|id| b.convert(id, Scalar::U64));
    let (index, length) = (b.fma(y, width, x), b.length(values, 4));
    let length = b.convert(length, Scalar::U64);
    let is_within = b.lt(index, length);
    b.check(is_within, CheckKind::Always, "index out of bounds", ("", &[]));
    let low = b.convert(index, Scalar::U32);
    let element = b.element(&Address::start_of(values), low, 4, None);
    b.store(&element, &ids[..1]);
    b.finish().unwrap()
}

#[test]
fn checks_are_proved_exactly_when_the_launch_fits() {
    let prover = Prover::new(&picture(), [16, 16, 1]).unwrap();
    let proves = |grid: Option<&Grid>, width: u64, length: u64| {
        let (uniforms, extent) = (width.to_le_bytes(), Extent::buffer(4 * length));
        let facts: Vec<_> = prover.facts(&uniforms, |_| &extent).collect();
        prover.proves(grid, &facts).unwrap()
    };
    let grid = Grid::of_threads([40, 30, 1]);
    assert!(proves(Some(&grid), 40, 1200));
    assert!(!proves(Some(&grid), 40, 1199));
    assert!(!proves(Some(&grid), 41, 1200));
    assert!(!proves(Some(&grid), (1 << 32) + 40, 1200));
    assert!(!proves(None, 40, 1200));
}

#[test]
fn a_product_of_small_sizes_is_computed_in_32_bits() {
    let multiplies_wide = |threads, width: u64| {
        let mut kernel = picture();
        kernel.add_report();
        kernel.input_bounds = InputBounds {
            threads: InputBounds::on_threads(threads),
            arguments: InputBounds::on_arguments(&kernel.size_arguments, &width.to_le_bytes()),
            ..InputBounds::default()
        };
        let kernel = optimise(&kernel, &Specialisation::default(), &Tuning::GPU).unwrap();
        kernel.body.any(&|op| {
            matches!(*op, Op::Binary(warpweft_ir::BinaryOp::Mul, a, _) if kernel.type_of(a) == Scalar::U64)
        })
    };
    assert!(!multiplies_wide([32_768, 32_768, 1], 32_768));
    assert!(multiplies_wide([32_768, 32_768, 1], 1 << 20));
    assert!(multiplies_wide([8, 1 << 20, 1], 32_768));
}
