//! The name of a function as an argument, and the function type that its parameter asks for.

use super::Instance;
use super::instances::stand_in;
use crate::semantic::names::{Symbol, overloads_among};
use crate::semantic::{Lowering, Overload, Qualified, Result, TemplateArgument, Type};
use crate::syntax::ast::{self, Path, TemplateParameterKind};

/// A function's name, with the template arguments that follow it. A call chooses one of the overloads.
#[derive(Clone)]
pub(super) struct FunctionSet<'a> {
    pub overloads: Vec<Overload<'a>>,
    pub explicit: Vec<TemplateArgument>,
}

impl<'a> Lowering<'a> {
    /// The set of functions that a path names.
    pub(in crate::semantic) fn function_argument(
        &mut self,
        path: &'a Path,
        found: &[Symbol<'a>],
    ) -> Result<Option<usize>> {
        let overloads = match found.last() {
            Some(&Symbol::Functions(id)) => return Ok(Some(id)),
            Some(Symbol::Function(_)) => overloads_among(found),
            _ => return Ok(None),
        };
        let explicit = self.explicit_arguments(path.last())?;
        Ok(Some(self.number_set(FunctionSet { overloads, explicit })))
    }

    fn number_set(&mut self, new: FunctionSet<'a>) -> usize {
        let sets = &mut self.instances.sets;
        let is_same = |set: &FunctionSet| {
            set.overloads[0].is_same(new.overloads[0])
                && set.overloads.len() == new.overloads.len()
                && set.explicit == new.explicit
        };
        sets.iter().position(is_same).unwrap_or_else(|| {
            sets.push(new);
            sets.len() - 1
        })
    }

    /// The part of a set that a template's parameter of this type stands for.
    pub(in crate::semantic) fn narrow_set(&mut self, id: usize, ty: &'a ast::Type) -> usize {
        if self.instances.sets[id].overloads.len() == 1 {
            return id;
        }
        match self.members_of_type(id, ty) {
            Some(set) if !set.overloads.is_empty() => self.number_set(set),
            _ => id,
        }
    }

    /// The part of a set that a function pointer of this type stands for.
    pub(in crate::semantic) fn narrow_set_for(&mut self, id: usize, pointer: &Type) -> usize {
        let set = self.members_fitting(id, pointer);
        if set.overloads.is_empty() {
            id
        } else {
            self.number_set(set)
        }
    }

    /// Whether each function among a template's arguments has the type that its parameter asks for. That may be
    /// all that tells two overloads apart.
    pub(super) fn takes_its_functions(&mut self, instance: &Instance<'a>) -> bool {
        let parameters = instance
            .function
            .template
            .iter()
            .flat_map(|template| &template.parameters);
        let single = parameters.take_while(|parameter| !parameter.is_pack);
        single.zip(&instance.arguments).all(|(parameter, argument)| {
            let (TemplateParameterKind::Value(ty), &TemplateArgument::Function(id)) =
                (&parameter.kind, argument)
            else {
                return true;
            };
            let members = self.in_scope(instance.scope, |cx| cx.members_of_type(id, ty));
            members.is_none_or(|set| !set.overloads.is_empty())
        })
    }

    /// None if the type is `auto`, and so takes any.
    fn members_of_type(&mut self, id: usize, ty: &'a ast::Type) -> Option<FunctionSet<'a>> {
        let ty = self
            .resolve_type(Some(ty).filter(|ty| !ty.contains_auto())?)
            .ok()?;
        Some(self.members_fitting(id, &ty.ty))
    }

    /// Whether a function pointer of this type can point to a member of a set.
    pub(in crate::semantic) fn has_member_for(&mut self, id: usize, pointer: &Type) -> bool {
        !self.members_fitting(id, pointer).overloads.is_empty()
    }

    /// `ty` is a function's type, or a pointer or a reference to one.
    fn members_fitting(&mut self, id: usize, ty: &Type) -> FunctionSet<'a> {
        let function = match ty {
            Type::Pointer(function) | Type::Reference(function) => &function.ty,
            _ => ty,
        };
        let FunctionSet {
            mut overloads,
            explicit,
        } = self.instances.sets[id].clone();
        overloads.retain(|&overload| {
            let Type::Function { result, parameters } = function else {
                return false;
            };
            !overload.is_specialization()
                && self
                    .instance_with_parameters(overload, &explicit, parameters)
                    .is_ok_and(|instance| {
                        instance.takes(parameters.iter())
                            && self.takes_its_functions(&instance)
                            && result
                                .as_ref()
                                .is_none_or(|result| self.gives(overload, &instance, result))
                    })
        });
        FunctionSet { overloads, explicit }
    }

    /// Whether an instance has this result. If only its body tells, a call that never runs finds out.
    fn gives(&mut self, overload: Overload<'a>, instance: &Instance<'a>, wanted: &Type) -> bool {
        if let Some(result) = &instance.result {
            return result.ty == *wanted;
        }
        let id = self.number_set(FunctionSet {
            overloads: vec![overload],
            explicit: instance.arguments.clone(),
        });
        let arguments = instance
            .parameter_types()
            .map(|ty| stand_in(ty, self.span).into())
            .collect();
        let result = self.unevaluated(|cx| cx.call_function_set(id, arguments));
        result.is_ok_and(|result| *result.ty() == Qualified::from(wanted.clone()).referent().ty)
    }
}
