//! Reads and writes lvalues, and gives them addresses.

use std::cell::RefCell;
use std::rc::Rc;

use warpweft_ir::{self as ir, Access, Address, Builder, Leaf, Op, ResourceKind, Values};

use crate::semantic::value::Frozen;
use crate::semantic::{Failure, Lowering, Lvalue, Operand, Origin, Result, Storage, Type, Value, error_at};
use crate::syntax::ast::AddressSpace;

/// One access never crosses a multiple of this many bytes within a value, so that it can be aligned.
const WIDEST_ACCESS: u32 = 16;

/// The indices of the leaves in the order of their offsets, split into those that one access moves.
fn runs(leaves: &[Leaf]) -> Vec<Vec<usize>> {
    let mut order: Vec<usize> = (0..leaves.len()).collect();
    order.sort_by_key(|&index| leaves[index].offset);
    let follows = |&a: &usize, &b: &usize| {
        let (a, b) = (&leaves[a], &leaves[b]);
        a.stored == b.stored && b.offset == a.offset + a.stored.size() && b.offset % WIDEST_ACCESS != 0
    };
    order
        .chunk_by(follows)
        .flat_map(|run| run.chunks(4))
        .map(<[usize]>::to_vec)
        .collect()
}

fn access(address: &Address, leaf: &Leaf, coherent: bool) -> Access {
    Access {
        coherent,
        ..Access::new(address.offset_by(leaf.offset), leaf.stored)
    }
}

impl Lowering<'_> {
    /// The value of an operand. A packed vector becomes an ordinary one.
    pub fn load(&mut self, operand: impl Into<Operand>) -> Result<Value> {
        let mut value = match operand.into() {
            Operand::Value(value) => value,
            Operand::Lvalue(lvalue) => self.value_of(lvalue)?,
        };
        if let Type::Packed(scalar, count) = value.ty {
            value.ty = Type::Vector(scalar, count);
        }
        Ok(value)
    }

    fn value_of(&mut self, lvalue: Lvalue) -> Result<Value> {
        let origin = match (&lvalue.earlier, &lvalue.storage) {
            (Some(value), _) => return Ok(Value::clone(value)),
            (_, Storage::Frozen { root, first: 0, .. }) if lvalue.ty == root.value.ty => {
                return Ok(root.value.clone());
            }
            (_, Storage::Bits(_, bits)) if bits.width < 32 => Origin::NarrowBits,
            _ => Origin::Computed,
        };
        let parts = self.read(&lvalue)?;
        Ok(Value::new(lvalue.ty, parts).with_origin(origin))
    }

    fn read(&mut self, lvalue: &Lvalue) -> Result<Values> {
        Ok(match &lvalue.storage {
            Storage::Memory(address) | Storage::Scattered(address, _) => {
                let leaves = self.leaves_of_lvalue(lvalue)?;
                read_memory(&mut self.builder, address, &leaves, lvalue.is_coherent())
            }
            Storage::Frozen { root, first, .. } => {
                root.value.parts[*first..][..self.count_parts(&lvalue.ty)?].into()
            }
            Storage::Cell { cell, first } => cell.borrow()[*first..][..self.count_parts(&lvalue.ty)?].into(),
            Storage::Components(whole, indices) => {
                let parts = self.read(whole)?;
                indices.iter().map(|&index| parts[index as usize]).collect()
            }
            Storage::Chosen(whole, index) => {
                let (parts, width) = (self.read(whole)?, lvalue.ty.components() as usize);
                let index = self.note_index(*index, parts.len() / width, false);
                let choices = |offset| {
                    parts
                        .iter()
                        .copied()
                        .skip(offset)
                        .step_by(width)
                        .collect::<Values>()
                };
                (0..width)
                    .map(|offset| self.builder.pick(&choices(offset), index))
                    .collect()
            }
            Storage::Bits(words, bits) => Values::from_elem(self.read_bits(words, *bits, &lvalue.ty)?, 1),
            Storage::Element(element) => self.dialect.load_element(self, &element.0, &element.1)?.parts,
        })
    }

    pub(super) fn leaves_of_lvalue(&mut self, lvalue: &Lvalue) -> Result<Vec<Leaf>> {
        match (&lvalue.storage, lvalue.ty.scalar()) {
            (Storage::Scattered(_, offsets), Some(scalar)) => Ok(offsets
                .iter()
                .map(|&offset| self.rules.leaf(scalar, offset))
                .collect()),
            _ => self.leaves(&lvalue.ty),
        }
    }

    /// Converts a value and writes it, as an assignment does. Gives the value that was written.
    pub fn store(&mut self, lvalue: &Lvalue, value: impl Into<Operand>) -> Result<Value> {
        self.check_writable(lvalue)?;
        let value = self.convert(value, &lvalue.ty)?.settled();
        self.write(lvalue, &value.parts)?;
        match lvalue.storage {
            Storage::Bits(..) => self.load(lvalue.clone()),
            _ => Ok(value),
        }
    }

    pub fn check_writable(&self, lvalue: &Lvalue) -> Result<()> {
        if lvalue.is_const {
            Err(self.read_only(lvalue))
        } else {
            Ok(())
        }
    }

    fn read_only(&self, lvalue: &Lvalue) -> Failure {
        let cause = match lvalue.space {
            AddressSpace::Constant if self.rules.has_pointers => "in the `constant` address space",
            AddressSpace::Thread => "const",
            _ if self.rules.has_pointers => "const",
            _ => "a part of an input",
        };
        let message = format!(
            "cannot write to `{}`: it is read-only ({cause})",
            self.quote(lvalue.span)
        );
        error_at(lvalue.span, message)
    }

    /// Writes the parts of a value of the lvalue's type, whether or not the lvalue is const.
    pub(in crate::semantic) fn write(&mut self, lvalue: &Lvalue, parts: &[ir::Value]) -> Result<()> {
        match &lvalue.storage {
            Storage::Frozen { .. } if parts.is_empty() => {}
            Storage::Cell { cell, first } => {
                cell.borrow_mut()[*first..][..parts.len()].copy_from_slice(parts)
            }
            Storage::Components(whole, indices) => {
                let mut all = self.read(whole)?;
                indices
                    .iter()
                    .zip(parts)
                    .for_each(|(&index, &part)| all[index as usize] = part);
                self.write(whole, &all)?;
            }
            Storage::Chosen(whole, index) => {
                let mut all = self.read(whole)?;
                let index = self.note_index(*index, all.len() / parts.len(), true);
                for (position, element) in (0u32..).zip(all.chunks_mut(parts.len())) {
                    let position = self.builder.constant(position);
                    let is_chosen = self.builder.eq(index, position);
                    for (old, &new) in element.iter_mut().zip(parts) {
                        *old = self.builder.select(is_chosen, new, *old);
                    }
                }
                self.write(whole, &all)?;
            }
            Storage::Bits(words, bits) => self.write_bits(words, *bits, parts[0])?,
            Storage::Frozen { .. } => return Err(self.read_only(lvalue)),
            _ if self.is_compile_time() => {
                return Err(self.error("a constant expression cannot write to memory"));
            }
            Storage::Memory(address) | Storage::Scattered(address, _) => {
                let kind = address
                    .target
                    .fixed()
                    .map(|id| &self.builder.kernel().resource(id).kind);
                if matches!(
                    kind,
                    Some(ResourceKind::Constant(_) | ResourceKind::Uniform { .. })
                ) {
                    return Err(self.read_only(lvalue));
                }
                // The kernel has only a copy of an argument buffer.
                let is_copy = matches!(kind, Some(ResourceKind::Private { size: 1.. }));
                if lvalue.space == AddressSpace::Device && (is_copy || lvalue.is_beside_handles) {
                    return Err(self.unsupported("writing to a field of an argument buffer"));
                }
                let leaves = self.leaves_of_lvalue(lvalue)?;
                self.note_store(lvalue);
                for run in runs(&leaves) {
                    let stored = run
                        .iter()
                        .map(|&index| self.builder.convert(parts[index], leaves[index].stored));
                    let store = Op::Store(
                        access(address, &leaves[run[0]], lvalue.is_coherent()),
                        stored.collect(),
                    );
                    self.builder.emit(store, &[]);
                }
            }
            Storage::Element(element) => {
                let value = Value::new(lvalue.ty.clone(), parts.iter().copied());
                self.dialect.store_element(self, &element.0, &element.1, value)?;
            }
        }
        Ok(())
    }

    /// A new variable of the thread, which holds zeros when the kernel starts.
    pub fn new_variable(&mut self, name: &str, ty: &Type) -> Result<Lvalue> {
        let storage = if self.is_compile_time() {
            Storage::Cell {
                cell: Rc::new(RefCell::new(self.zero(ty)?.parts)),
                first: 0,
            }
        } else if self.is_unevaluated() {
            return Ok(Lvalue::nowhere(&ty.clone().into(), self.span));
        } else {
            let size = self.size_of(ty)?;
            Storage::Memory(Address::start_of(self.builder.private(name, size)))
        };
        Ok(Lvalue::new(ty.clone(), storage, AddressSpace::Thread, self.span))
    }

    /// A new variable of the thread, which holds a value. An object that may point into itself stays put.
    pub fn private_copy(&mut self, name: &str, value: Value) -> Result<Lvalue> {
        if let Origin::Built(object) = value.origin {
            return Ok(Rc::unwrap_or_clone(object));
        }
        let lvalue = self.new_variable(name, &value.ty)?;
        self.write(&lvalue, &value.parts)?;
        Ok(lvalue)
    }

    /// Where an lvalue lies. A value that never changes is put in memory for the purpose.
    pub fn address_of(&mut self, lvalue: &Lvalue) -> Result<Address> {
        match &lvalue.storage {
            Storage::Memory(address) => Ok(address.clone()),
            Storage::Frozen { root, offset, .. } => Ok(self.thaw(root, lvalue)?.offset_by(*offset)),
            Storage::Chosen(whole, index) if self.rules.has_pointers => {
                let (base, stride) = (self.address_of(whole)?, self.size_of(&lvalue.ty)?);
                let count = whole.ty.components() / lvalue.ty.components();
                Ok(self.builder.element(&base, *index, stride, Some(count)))
            }
            Storage::Components(whole, indices) if indices.windows(2).all(|pair| pair[1] == pair[0] + 1) => {
                let offset = self.leaves(&whole.ty)?[indices[0] as usize].offset;
                Ok(self.address_of(whole)?.offset_by(offset))
            }
            _ => Err(self.error(format!("`{}` has no address", self.quote(lvalue.span)))),
        }
    }

    fn thaw(&mut self, root: &Frozen, lvalue: &Lvalue) -> Result<Address> {
        if let Some(&table) = root.table.get() {
            return Ok(Address::start_of(table));
        }
        let name = self.quote(lvalue.span);
        let Some(constants) = self.constants_of(&root.value) else {
            let copy = self.private_copy(&name, root.value.clone())?;
            return self.address_of(&copy);
        };
        let size = self.size_of(&root.value.ty)? as usize;
        self.budget.scan(size / 4);
        self.check_budget()?;
        let mut bytes = vec![0; size];
        for (leaf, constant) in self.leaves(&root.value.ty)?.iter().zip(constants) {
            leaf.write(&mut bytes, constant);
        }
        Ok(Address::start_of(
            *root.table.get_or_init(|| self.builder.table(name, bytes)),
        ))
    }
}

fn read_memory(builder: &mut Builder, address: &Address, leaves: &[Leaf], coherent: bool) -> Values {
    let mut parts = vec![None; leaves.len()];
    for run in runs(leaves) {
        let loaded = builder.load_through(access(address, &leaves[run[0]], coherent), run.len());
        for (index, stored) in run.into_iter().zip(loaded) {
            parts[index] = Some(builder.convert(stored, leaves[index].ty));
        }
    }
    parts.into_iter().flatten().collect()
}
