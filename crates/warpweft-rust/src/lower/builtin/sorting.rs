//! Searching and sorting a slice within one thread, and the methods of `Ordering`.

use warpweft_ir::{self as ir, BinaryOp, Scalar};

use super::{Call, table};
use crate::data::Kind;
use crate::lower::value::{Borrow, Place, Value};
use crate::lower::{Flow, Lowering, unit};

table! {
    fn(this: &mut Lowering, call: &Call) -> Value;

    [Slice] {
        partition_point => {
            let below = |this: &mut Lowering, element| {
                let holds = this.holds(&call.arguments[1], element)?;
                Ok(Order { is_less: holds, is_greater: this.builder.not(holds) })
            };
            let position = search(this, call, &below)?.1;
            this.size(position)
        },
        binary_search | binary_search_by | binary_search_by_key => {
            let (is_found, position) = search(this, call, &|this, element| probe(this, call, element))?;
            let position = this.size(position);
            let found = this.variant(&call.result, 0, vec![position.clone()])?;
            let missing = this.variant(&call.result, 1, vec![position])?;
            this.select(is_found, &found, &missing)?
        },
        sort | sort_by | sort_by_key | sort_unstable | sort_unstable_by | sort_unstable_by_key => sort(this, call)?,
        reverse => {
            let slice = this.receiver(call)?;
            let (length, zero) = (this.length(&slice)?, this.builder.zero(Scalar::U32));
            let half = this.builder.binary_with(BinaryOp::Shr, length, 1);
            let last = this.builder.binary_with(BinaryOp::Sub, length, 1);
            this.count(None, zero, half, &mut |this, front, _| {
                let back = this.builder.sub(last, front);
                let (front, back) = (this.element(&slice, front)?, this.element(&slice, back)?);
                this.swap(&front, &back)
            })?
        },
        contains => {
            let (slice, wanted) = (this.receiver(call)?, this.peeled(&call.arguments[1])?);
            let ty = this.type_of(&wanted);
            if ty.number().is_none() {
                return this.fail(format!("a kernel's `contains` finds numbers and vectors, not `{ty}`; use `any`"));
            }
            let elements = this.elements(&slice, None)?;
            let [yes, no] = [true, false].map(|answer| Value::Scalar(this.builder.constant(answer)));
            this.scope(None, |this, found| {
                this.for_each(&elements, None, &mut |this, element, _| {
                    let is_wanted = this.equal(&element, &wanted)?;
                    this.when(is_wanted, |this| this.leave(found, yes.clone()).map(drop))
                })?;
                Ok(no)
            })?
        },
    }

    [Ordering] {
        is_lt | is_le | is_eq | is_ne | is_ge | is_gt => {
            let order = order_of(this, &call.arguments[0])?;
            let holds = match call.name {
                "is_lt" | "is_ge" => order.is_less,
                "is_gt" | "is_le" => order.is_greater,
                _ => order.is_equal(&mut this.builder),
            };
            let is_opposite = matches!(call.name, "is_ge" | "is_le" | "is_ne");
            Value::Scalar(if is_opposite { this.builder.not(holds) } else { holds })
        },
        reverse => {
            let (tag, zero) = (this.flatten(&call.arguments[0])?[0], this.builder.zero(Scalar::U32));
            let opposite = this.builder.sub(zero, tag);
            this.unflatten(&call.result, &[opposite])?
        },
        then | then_with => {
            let is_tied = order_of(this, &call.arguments[0])?.is_equal(&mut this.builder);
            let next = |this: &mut Lowering| match call.name {
                "then" => Ok(call.arguments[1].clone()),
                _ => this.call(&call.arguments[1], Vec::new()),
            };
            this.branch(is_tied, next, |this| this.peeled(&call.arguments[0]))?
        },
    }
}

/// An `Ordering`.
#[derive(Clone, Copy)]
pub(super) struct Order {
    is_less: ir::Value,
    pub is_greater: ir::Value,
}

impl Order {
    fn is_equal(self, builder: &mut ir::Builder) -> ir::Value {
        let differs = builder.or(self.is_less, self.is_greater);
        builder.not(differs)
    }
}

pub(super) fn order_of(this: &mut Lowering, ordering: &Value) -> Flow<Order> {
    let tag = this.flatten(ordering)?[0];
    let [less, greater] = [u32::MAX, 1].map(|tag| this.builder.constant(tag));
    Ok(Order {
        is_less: this.builder.eq(tag, less),
        is_greater: this.builder.eq(tag, greater),
    })
}

/// `Ord::cmp`, for the types whose order is the standard library's.
pub(super) fn compare(this: &mut Lowering, a: &Value, b: &Value) -> Flow<Order> {
    match (this.peeled(a)?, this.peeled(b)?) {
        (Value::Scalar(a), Value::Scalar(b)) => Ok(Order {
            is_less: this.builder.lt(a, b),
            is_greater: this.builder.gt(a, b),
        }),
        (Value::Aggregate(ty, a), Value::Aggregate(_, b))
            if matches!(ty.kind, Kind::Tuple | Kind::Array(..)) =>
        {
            let never = this.builder.constant(false);
            let mut order = Order {
                is_less: never,
                is_greater: never,
            };
            for (a, b) in a.iter().zip(b.iter()) {
                let (is_tied, next) = (order.is_equal(&mut this.builder), compare(this, a, b)?);
                order.is_less = this.builder.select(is_tied, next.is_less, order.is_less);
                order.is_greater = this.builder.select(is_tied, next.is_greater, order.is_greater);
            }
            Ok(order)
        }
        (other, _) => this.fail(format!(
            "a kernel orders integers, and tuples and arrays of them, but not `{}`; compare by a key",
            this.type_of(&other)
        )),
    }
}

/// How a reference to an element compares with what a binary search seeks.
fn probe(this: &mut Lowering, call: &Call, element: Value) -> Flow<Order> {
    match call.name {
        "binary_search" => compare(this, &element, &call.arguments[1]),
        "binary_search_by" => {
            let ordering = this.call(&call.arguments[1], vec![element])?;
            order_of(this, &ordering)
        }
        _ => {
            let key = this.call(&call.arguments[2], vec![element])?;
            compare(this, &key, &call.arguments[1])
        }
    }
}

/// Whether an element is found, and its position or the one where it would belong.
///
/// It halves as the standard library does, so that both find the same one of equal elements.
fn search(
    this: &mut Lowering,
    call: &Call,
    probe: &dyn Fn(&mut Lowering, Value) -> Flow<Order>,
) -> Flow<(ir::Value, ir::Value)> {
    let slice = this.receiver(call)?;
    let (length, slice) = (this.length(&slice)?, Place::Memory(this.in_memory(&slice)?));
    let probe_at = |this: &mut Lowering, position| {
        let element = this.element(&slice, position)?;
        probe(this, Value::reference(Borrow::Shared, element))
    };
    let [zero, one] = [0_u32, 1].map(|number| this.builder.constant(number));
    let narrowed = |this: &mut Lowering| {
        let base = this.repeat(None, &[zero, length], |this, done, state| {
            let (base, size) = (state[0], state[1]);
            let is_single = this.builder.le(size, one);
            this.when(is_single, |this| this.leave(done, Value::Scalar(base)).map(drop))?;
            let half = this.builder.binary_with(BinaryOp::Shr, size, 1);
            let middle = this.builder.add(base, half);
            let is_past = probe_at(this, middle)?.is_greater;
            Ok(vec![
                this.builder.select(is_past, base, middle),
                this.builder.sub(size, half),
            ])
        })?;
        let base = this.scalar(&base)?;
        let order = probe_at(this, base)?;
        let step = this.builder.convert(order.is_less, Scalar::U32);
        let outcome = [order.is_equal(&mut this.builder), this.builder.add(base, step)];
        Ok(this.tuple(outcome.map(Value::Scalar).into()))
    };
    let (is_any, never) = (this.builder.ne(length, zero), this.builder.constant(false));
    let outcome = this.branch(is_any, narrowed, |this| {
        Ok(this.tuple([never, zero].map(Value::Scalar).into()))
    })?;
    let outcome = this.flatten(&outcome)?;
    Ok((outcome[0], outcome[1]))
}

fn is_less(this: &mut Lowering, call: &Call, a: &Value, b: &Value) -> Flow<ir::Value> {
    let [a, b] = [a, b].map(|element| element.clone().borrowed());
    let order = match call.arguments.get(1) {
        None => compare(this, &a, &b)?,
        Some(key) if call.name.ends_with("key") => {
            let (a, b) = (this.call(key, vec![a])?, this.call(key, vec![b])?);
            compare(this, &a, &b)?
        }
        Some(function) => {
            let ordering = this.call(function, vec![a, b])?;
            order_of(this, &ordering)?
        }
    };
    Ok(order.is_less)
}

/// An insertion sort: it is stable, needs no memory, and suits the few elements that one thread sorts.
fn sort(this: &mut Lowering, call: &Call) -> Flow<Value> {
    let slice = this.receiver(call)?;
    let (length, slice) = (this.length(&slice)?, this.borrow_mutably(slice)?);
    let slice = this.follow(&Place::Value(slice))?;
    let [zero, one] = [0_u32, 1].map(|number| this.builder.constant(number));
    this.count(None, one, length, &mut |this, next, _| {
        let element = this.element(&slice, next)?;
        let element = this.read(&element)?;
        let gap = this.repeat(None, &[next], |this, done, gap| {
            let stop = |this: &mut Lowering| this.leave(done, Value::Scalar(gap[0]));
            let is_first = this.builder.eq(gap[0], zero);
            this.branch(is_first, stop, |_| Ok(unit()))?;
            let before = this.builder.sub(gap[0], one);
            let earlier = this.element(&slice, before)?;
            let earlier = this.read(&earlier)?;
            let moves = is_less(this, call, &element, &earlier)?;
            this.branch(moves, |_| Ok(unit()), stop)?;
            let target = this.element(&slice, gap[0])?;
            this.write(&target, earlier).map(|()| vec![before])
        })?;
        let gap = this.scalar(&gap)?;
        let target = this.element(&slice, gap)?;
        this.write(&target, element).map(|()| unit())
    })
}
