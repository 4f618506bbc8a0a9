//! Lets a resource start at any byte: counts its addresses from its slot's, and claims no more alignment than is left.

use crate::passes::rewrite;
use crate::{
    Access, BinaryOp, Builder, Error, Instruction, Kernel, Op, Query, Scalar, SlotKey, Specialisation, Term,
    Value, Values,
};

/// Runs once bounds are explicit, since they count from the resource's own start.
pub(crate) fn apply_shifts(kernel: Kernel, specialisation: &Specialisation) -> Result<Kernel, Error> {
    let is_affected = |key: &&SlotKey| key.shifted || key.alignment.is_some();
    if !specialisation.slots.iter().any(|key| is_affected(&key)) {
        return Ok(kernel);
    }
    let mut refusal = None;
    let kernel = rewrite(kernel, |b, Instruction { op, results, .. }| {
        let id = op.access().and(op.resource())?;
        let slot = b.kernel().resource(id).slot()?;
        let key = specialisation.slots.get(slot as usize).filter(is_affected)?;
        let alignment = key.alignment.map_or(16, u32::from);

        let mut op = op.clone();
        let access = op.access_mut()?;
        if key.shifted {
            let bytes = b.query(id, Query::Shift);
            let steps = b.binary_with(BinaryOp::Shr, bytes, alignment.ilog2());
            access.address.terms.push(Term {
                index: b.convert(steps, Scalar::I64),
                stride: alignment,
                limit: None,
            });
        }
        access.align = access.align.min(alignment);
        let size = access.element.size();
        Some(match &op {
            _ if size <= alignment => b.emit_like(op, results),
            Op::Load(access) if !access.coherent => load_in_pieces(b, access, results.len()),
            Op::Store(access, values) if !access.coherent => store_in_pieces(b, access, values),
            _ => {
                let name = b.kernel().resource(id).name.clone();
                refusal = Some(Error::MisalignedAtomic { name, size });
                return None;
            }
        })
    })?;
    refusal.map_or(Ok(kernel), Err)
}

/// The aligned pieces of an access's scalar number `position`, each after the number of bits below it.
fn pieces(access: &Access, position: usize) -> impl Iterator<Item = (u32, Access)> {
    let size = access.element.size();
    let element = match access.align {
        1 => Scalar::U8,
        2 => Scalar::U16,
        _ => Scalar::U32,
    };
    (0..size).step_by(access.align as usize).map(move |byte| {
        let piece = Access {
            address: access.address.offset_by(position as u32 * size + byte),
            element,
            ..*access
        };
        (8 * byte, piece)
    })
}

fn load_in_pieces(b: &mut Builder, access: &Access, count: usize) -> Values {
    let ty = access.element.widened();
    let load = |position| {
        let mut bits = b.zero(ty.unsigned());
        for (shift, piece) in pieces(access, position) {
            let piece = b.emit(Op::Load(piece), &[Scalar::U32])[0];
            let piece = b.convert(piece, ty.unsigned());
            let piece = b.binary_with(BinaryOp::Shl, piece, shift);
            bits = b.or(bits, piece);
        }
        match access.element.is_narrow() {
            true => b.wrap_to(bits, access.element),
            false => b.bitcast(bits, ty),
        }
    };
    (0..count).map(load).collect()
}

fn store_in_pieces(b: &mut Builder, access: &Access, values: &[Value]) -> Values {
    for (position, &value) in values.iter().enumerate() {
        let bits = b.bitcast(value, access.element.widened().unsigned());
        for (shift, piece) in pieces(access, position) {
            let part = b.binary_with(BinaryOp::Shr, bits, shift);
            let part = b.convert(part, Scalar::U32);
            b.emit(Op::Store(piece, Values::from_elem(part, 1)), &[]);
        }
    }
    Values::new()
}
