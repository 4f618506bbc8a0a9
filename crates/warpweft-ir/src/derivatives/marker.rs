//! Values whose derivative is that of another.
//!
//! Such a value is a select on the *marker*, a table that holds `true`. So every device runs it as it is, and the
//! passes fold it away. While a kernel is differentiated the table is opaque, and the selects stay.

use rustc_hash::FxHashSet;

use crate::{Address, Builder, CompareOp, Instruction, Kernel, Op, ResourceId, ResourceKind, Scalar, Value};

/// No source can spell this.
const NAME: &str = "the marker of derivatives";

fn table() -> ResourceKind {
    ResourceKind::Constant(1u32.to_le_bytes().into())
}

fn find(kernel: &Kernel) -> Option<ResourceId> {
    let position = kernel.resources.iter().position(|it| it.name == NAME)?;
    Some(ResourceId(position as u32))
}

fn declare(kernel: &mut Kernel) -> ResourceId {
    find(kernel).unwrap_or_else(|| kernel.add_resource(NAME, table()))
}

impl Builder {
    /// `value`, with the derivative of `surrogate`, which has the same type.
    pub fn with_derivative(&mut self, value: Value, surrogate: Value) -> Value {
        let marker = declare(self.kernel_mut());
        let word = self.load(&Address::start_of(marker), Scalar::U32, 1)[0];
        let always = self.convert(word, Scalar::Bool);
        self.select(always, value, surrogate)
    }

    /// `value`, with no derivative.
    pub fn detach(&mut self, value: Value) -> Value {
        let zero = self.zero(self.type_of(value));
        self.with_derivative(value, zero)
    }
}

pub(super) fn hide(kernel: &mut Kernel) {
    let marker = declare(kernel);
    kernel.resources[marker.index()].kind = ResourceKind::Uniform { offset: 0, size: 4 };
}

pub(super) fn reveal(kernel: &mut Kernel) {
    let marker = declare(kernel);
    kernel.resources[marker.index()].kind = table();
}

pub(super) fn is_marker(kernel: &Kernel, id: ResourceId) -> bool {
    kernel.resource(id).name == NAME
}

/// The conditions of the selects.
pub(super) fn conditions(kernel: &Kernel) -> FxHashSet<Value> {
    let (marker, mut found) = (find(kernel), FxHashSet::default());
    kernel.body.walk(&mut |Instruction { op, results, .. }| {
        let is_marker = match *op {
            Op::Load(_) => op.resource() == marker,
            Op::Convert(word) | Op::Compare(CompareOp::Ne, word, _) => found.contains(&word),
            _ => false,
        };
        if is_marker {
            found.insert(results[0]);
        }
    });
    found
}
