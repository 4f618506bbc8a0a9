//! A kernel in which each thread fills a row of named results.

use warpweft_backend::Backend;
use warpweft_checked::Options;
use warpweft_differential::{Buffer, Case};
use warpweft_ir::{Address, Axis, Builder, Constant, Grid, Input, Scalar, Value};

const ROW_SIZE: u32 = 1024;

pub struct Table {
    pub b: Builder,
    pub id: Value,
    inputs: Address,
    row: Address,
    columns: Vec<Column>,
}

struct Column {
    name: String,
    ty: Scalar,
    tolerance: f64,
}

/// A finished [`Table`].
pub struct Trial {
    pub case: Case,
    columns: Vec<Column>,
}

impl Table {
    pub fn new(group_size: u32) -> Self {
        let mut b = Builder::new("table", [group_size, 1, 1]);
        let inputs = Address::start_of(b.buffer("inputs", false, 8));
        let rows = Address::start_of(b.buffer("rows", true, ROW_SIZE));
        let id = b.input(Input::GlobalId(Axis::X));
        let row = b.element(&rows, id, ROW_SIZE, None);
        Self {
            b,
            id,
            inputs,
            row,
            columns: Vec::new(),
        }
    }

    /// The low bits of an input.
    pub fn input(&mut self, index: Value, ty: Scalar) -> Value {
        let address = self.b.element(&self.inputs, index, 8, None);
        self.b.load(&address, ty, 1)[0]
    }

    pub fn exactly(&mut self, name: impl Into<String>, value: Value) {
        self.within(name, value, 0.0);
    }

    /// A result that may be off by `tolerance`, absolute or relative.
    pub fn within(&mut self, name: impl Into<String>, mut value: Value, tolerance: f64) {
        if self.b.type_of(value) == Scalar::Bool {
            value = self.b.convert(value, Scalar::U32);
        }
        let ty = self.b.type_of(value);
        self.b
            .store(&self.row.offset_by(8 * self.columns.len() as u32), &[value]);
        self.columns.push(Column {
            name: name.into(),
            ty,
            tolerance,
        });
    }

    pub fn finish(self, threads: u32, inputs: &[u64]) -> Trial {
        let inputs = inputs.iter().flat_map(|bits| bits.to_le_bytes()).collect();
        let buffers = [inputs, vec![0; (threads * ROW_SIZE) as usize]];
        let case = Case {
            kernel: self.b.finish().unwrap(),
            grid: Grid::of_threads([threads, 1, 1]),
            is_indirect: false,
            buffers: buffers
                .map(|bytes| Buffer {
                    bytes,
                    ..Buffer::default()
                })
                .into(),
            uniforms: Vec::new(),
        };
        Trial {
            case,
            columns: self.columns,
        }
    }
}

impl Trial {
    pub fn check_on(&self, device: &dyn Backend) {
        self.check(
            &self.case.run(device).unwrap()[1],
            device.info().limits.subgroup_size,
        );
    }

    /// Compares rows with the interpreter's, whose subgroups are made as wide.
    pub fn check(&self, rows: &[u8], subgroup_size: u32) {
        let interpreter = warpweft_checked::open(Options {
            subgroup_size: subgroup_size.max(1),
            ..Options::unchecked()
        });
        let expected = &self.case.run(&*interpreter).unwrap()[1];
        let mut complaints = String::new();
        for (position, Column { name, ty, tolerance }) in self.columns.iter().enumerate() {
            let cell = |row: &[u8]| Constant::from_bytes(*ty, &row[8 * position..][..ty.size() as usize]);
            let pairs = rows
                .chunks(ROW_SIZE as usize)
                .zip(expected.chunks(ROW_SIZE as usize));
            let mut cells = pairs
                .map(|(found, expected)| (cell(found), cell(expected)))
                .enumerate();
            if let Some((row, (found, expected))) = cells.find(|(_, (a, b))| !is_close(*a, *b, *tolerance)) {
                complaints += &format!("\n{name} in thread {row}: {found} instead of {expected}");
            }
        }
        assert!(complaints.is_empty(), "{complaints}");
    }
}

/// Shader languages do not promise the sign of a zero.
fn is_close(found: Constant, expected: Constant, tolerance: f64) -> bool {
    let (a, b) = (found.as_f64(), expected.as_f64());
    let is_near =
        a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= tolerance * b.abs().clamp(1.0, f64::MAX);
    found == expected || (found.ty.is_float() && is_near)
}

/// Bits without a pattern.
pub fn scrambled(count: u64) -> Vec<u64> {
    let scramble = |bits: u64| (bits ^ (bits >> 31)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (1..=count)
        .map(|number| scramble(scramble(scramble(number))) >> 1)
        .collect()
}
