//! Atomic functions.

use warpweft_ir::{self as ir, Address, AtomicOp, Builder, Scalar};

use super::{Special, simd, values};
use crate::semantic::{Call, Lowering, Lvalue, Result, Type, Value};
use crate::syntax::ast::AddressSpace;

pub const SPECIAL: &[Special] = &[
    ("atomic_load_explicit", load),
    ("atomic_store_explicit", store),
    ("atomic_exchange_explicit", |cx, call| {
        update(cx, call, AtomicOp::Exchange, false)
    }),
    ("atomic_fetch_add_explicit", |cx, call| {
        update(cx, call, AtomicOp::Add, false)
    }),
    ("atomic_fetch_sub_explicit", |cx, call| {
        update(cx, call, AtomicOp::Add, true)
    }),
    ("atomic_fetch_and_explicit", |cx, call| {
        update(cx, call, AtomicOp::And, false)
    }),
    ("atomic_fetch_or_explicit", |cx, call| {
        update(cx, call, AtomicOp::Or, false)
    }),
    ("atomic_fetch_xor_explicit", |cx, call| {
        update(cx, call, AtomicOp::Xor, false)
    }),
    ("atomic_fetch_min_explicit", |cx, call| {
        update(cx, call, AtomicOp::Min, false)
    }),
    ("atomic_fetch_max_explicit", |cx, call| {
        update(cx, call, AtomicOp::Max, false)
    }),
    ("atomic_min_explicit", |cx, call| {
        update(cx, call, AtomicOp::Min, false).map(|_| Value::void())
    }),
    ("atomic_max_explicit", |cx, call| {
        update(cx, call, AtomicOp::Max, false).map(|_| Value::void())
    }),
    ("atomic_compare_exchange_weak_explicit", compare_exchange),
    ("atomic_thread_fence", |cx, call| {
        simd::barrier(cx, call, Builder::fence)
    }),
];

/// A call, taken apart.
struct Operation {
    /// The atomic object, as the scalar that it holds.
    object: Lvalue,
    operands: Vec<Value>,
    /// Whether a memory order other than `memory_order_relaxed` is asked for.
    is_ordered: bool,
}

impl Operation {
    fn of(cx: &mut Lowering, call: &Call, operand_count: usize) -> Result<Self> {
        let (name, mut operands) = (call.name, values(cx, call)?);
        if operands.len() < operand_count + 2 {
            return Err(cx.error(format!(
                "`{name}` takes {} arguments and then a memory order",
                operand_count + 1
            )));
        }
        let orders = operands.split_off(operand_count + 1);
        let object = cx.dereference(&operands.remove(0))?;
        let (&Type::Atomic(scalar), AddressSpace::Device | AddressSpace::Threadgroup) =
            (&object.ty, object.space)
        else {
            let given = object.qualified();
            return Err(cx.error(format!(
                "`{name}` needs a `device` or `threadgroup` atomic, not a `{given}`"
            )));
        };
        let is_relaxed = cx
            .constants_of(&orders[0])
            .is_some_and(|order| order.iter().all(|order| order.bits == 0));
        let span = cx.span;
        Ok(Self {
            object: Lvalue {
                ty: Type::Scalar(scalar),
                is_volatile: true,
                span,
                ..object
            },
            operands,
            is_ordered: !is_relaxed,
        })
    }

    /// Runs `access`, between fences if it is ordered.
    fn perform<T>(&self, cx: &mut Lowering, access: impl FnOnce(&mut Lowering) -> Result<T>) -> Result<T> {
        if self.is_ordered {
            cx.builder.fence();
        }
        let result = access(cx);
        if self.is_ordered {
            cx.builder.fence();
        }
        result
    }

    fn address(&self, cx: &mut Lowering) -> Result<Address> {
        cx.check_writable(&self.object)?;
        cx.address_of(&self.object)
    }

    fn operand(&self, cx: &mut Lowering, index: usize) -> Result<ir::Value> {
        Ok(cx.convert(self.operands[index].clone(), &self.object.ty)?.parts[0])
    }
}

fn load(cx: &mut Lowering, call: &Call) -> Result<Value> {
    let operation = Operation::of(cx, call, 0)?;
    operation.perform(cx, |cx| cx.load(operation.object.clone()))
}

fn store(cx: &mut Lowering, call: &Call) -> Result<Value> {
    let operation = Operation::of(cx, call, 1)?;
    operation.perform(cx, |cx| {
        cx.store(&operation.object, operation.operands[0].clone())
    })?;
    Ok(Value::void())
}

fn update(cx: &mut Lowering, call: &Call, op: AtomicOp, negates: bool) -> Result<Value> {
    let operation = Operation::of(cx, call, 1)?;
    if operation.object.ty == Type::FLOAT && matches!(op, AtomicOp::And | AtomicOp::Or | AtomicOp::Xor) {
        return Err(cx.error(format!("`{}` cannot take an `atomic_float`", call.name)));
    }
    let (address, operand) = (operation.address(cx)?, operation.operand(cx, 0)?);
    let operand = if negates { cx.builder.neg(operand) } else { operand };
    let old = operation.perform(cx, |cx| Ok(cx.builder.atomic(op, &address, operand)))?;
    Ok(Value::new(operation.object.ty, [old]))
}

fn compare_exchange(cx: &mut Lowering, call: &Call) -> Result<Value> {
    let operation = Operation::of(cx, call, 2)?;
    let (address, desired, ty) = (
        operation.address(cx)?,
        operation.operand(cx, 1)?,
        &operation.object.ty,
    );
    let guess = cx.dereference(&operation.operands[0])?;
    let expected = cx.convert(guess.clone(), ty)?.parts[0];
    let found = operation.perform(cx, |cx| {
        Ok(cx.builder.compare_exchange(&address, expected, desired))
    })?;
    cx.store(&guess, Value::new(ty.clone(), [found]))?;
    let word: Scalar = cx.builder.type_of(found).unsigned();
    let [found, expected] = [found, expected].map(|value| cx.builder.bitcast(value, word));
    Ok(Value::new(Type::BOOL, [cx.builder.eq(found, expected)]))
}
