//! Where a variable that can change is kept.
//!
//! The passes promote private memory to values only if none of it is indexed, and a reference in memory hides
//! its resource from them. So a struct with an array or a reference gets a place for each field, and its
//! references stay out of memory. Those are guesses: where one turns out wrong, the lowering starts again.

use super::value::{Borrow, Memory, Place, Value};
use super::{Flow, Lowering, Stop};
use crate::data::{Kind, Type};

/// The guesses that have turned out wrong.
#[derive(Default)]
pub(super) struct Storage {
    /// Structs that a pointer has to reach.
    whole: Vec<Type>,
    /// References that are assigned to as fields, and iterators that are assigned to.
    thawed: Vec<Type>,
}

/// Starts again, if `ty` is new to `list`.
fn learn(list: &mut Vec<Type>, ty: &Type) -> Flow<()> {
    if list.contains(ty) {
        return Ok(());
    }
    list.push(ty.clone());
    Err(Stop::Restart)
}

impl Storage {
    pub fn keep_whole(&mut self, ty: &Type) -> Flow<()> {
        learn(&mut self.whole, ty)
    }

    pub fn thaw(&mut self, ty: &Type) -> Flow<()> {
        learn(&mut self.thawed, ty)
    }

    fn is_split(&self, ty: &Type) -> bool {
        let gains = ty.contains(&|kind| kind.is_reference() || matches!(kind, Kind::Array(..)));
        matches!(ty.kind, Kind::Struct | Kind::Tuple)
            && (!ty.is_storable() || (gains && !self.whole.contains(ty)))
    }
}

impl Lowering {
    /// A place that can be assigned to, which starts as `value`.
    pub(super) fn variable(&mut self, name: &str, value: Value) -> Flow<Place> {
        match value {
            Value::Aggregate(ty, parts) if self.storage.is_split(&ty) => {
                let parts = parts.iter().map(|part| match part {
                    Value::Reference(..) if !self.storage.thawed.contains(&self.type_of(part)) => {
                        Ok(Place::Value(part.clone()))
                    }
                    _ => self.variable(name, part.clone()),
                });
                Ok(Place::Fields(ty, parts.collect::<Flow<_>>()?))
            }
            Value::Iterator(ref stream) if self.storage.thawed.contains(&self.type_of(&value)) => {
                Ok(Place::Value(Value::Iterator(self.assignable(stream)?)))
            }
            Value::Iterator(stream) => Ok(Place::Value(Value::Iterator(self.resumable(&stream)?))),
            _ => self.whole_variable(name, value),
        }
    }

    /// The same in one piece. What has no form in memory stays as it is.
    pub(super) fn whole_variable(&mut self, name: &str, value: Value) -> Flow<Place> {
        let ty = self.type_of(&value);
        if !ty.is_storable() || matches!(value, Value::Reference(Borrow::Owner, _)) {
            return Ok(Place::Value(value));
        }
        let memory = Memory::whole(self.builder.private(name, ty.size as u32), ty);
        self.store(&memory, value)?;
        Ok(Place::Memory(memory))
    }
}
