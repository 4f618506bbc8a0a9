//! Chooses among the functions of one name.
//!
//! The one whose conversions cost least in all wins. That is C++'s choice wherever C++ makes one.

use std::cmp::Reverse;
use std::rc::Rc;

use super::{Instance, ResolvedParameter};
use crate::diagnostic::Diagnostic;
use crate::semantic::names::{Deduction, specificity};
use crate::semantic::{
    Failure, Lowering, Lvalue, Operand, Overload, Qualified, Result, TemplateArgument, Type, comma_list,
};
use crate::syntax::ast::{AddressSpace, Function, FunctionBody, FunctionKind, TypeKind};

/// The most candidates that an error explains.
const SHOWN_CANDIDATES: usize = 5;

/// A call, as far as it decides the choice.
pub struct Request<'r> {
    pub name: &'r str,
    pub explicit: &'r [TemplateArgument],
    pub this: Option<&'r Lvalue>,
    pub arguments: &'r [Operand],
    /// Whether an argument may be converted by a constructor or a conversion operator.
    pub may_use_code: bool,
}

impl<'r> Request<'r> {
    pub fn new(
        name: &'r str,
        explicit: &'r [TemplateArgument],
        this: Option<&'r Lvalue>,
        arguments: &'r [Operand],
    ) -> Self {
        Self {
            name,
            explicit,
            this,
            arguments,
            may_use_code: true,
        }
    }
}

pub struct Choice<'a> {
    pub instance: Rc<Instance<'a>>,
    pub cost: u32,
    /// That of the argument that fits worst.
    pub worst_cost: u32,
}

/// Breaks a tie: a plain function comes first, then the template that says most about its parameters.
pub(super) fn generality(function: &Function) -> (bool, i32) {
    let types = function.parameters.iter().map(|parameter| &parameter.ty);
    function
        .template
        .as_ref()
        .map_or((false, 0), |template| (true, -specificity(template, types, &[])))
}

/// HLSL's `half` is usually a `float`. Of two overloads that differ only so, the one for `float` is meant.
fn narrow_spellings(function: &Function) -> usize {
    let is_narrow = |name: &str| name.starts_with("half") || name.starts_with("min1");
    let kinds = function.parameters.iter().map(|parameter| &parameter.ty.kind);
    kinds
        .filter(|kind| matches!(kind, TypeKind::Named(path) if is_narrow(path.name())))
        .count()
}

impl<'a> Lowering<'a> {
    pub(super) fn choose(&mut self, overloads: &[Overload<'a>], request: &Request) -> Result<Choice<'a>> {
        let mut best: Option<Choice> = None;
        let (mut refusals, mut others) = (Vec::new(), Vec::new());
        let with_defaults = self.definitions_with_defaults(overloads);
        for &overload in overloads
            .iter()
            .chain(&with_defaults)
            .filter(|overload| !overload.is_specialization())
        {
            self.spend(1)?;
            let outcome = self.try_overload(overload, request).and_then(|choice| {
                match overloads.len() == 1 || self.takes_its_functions(&choice.instance) {
                    true => Ok(choice),
                    false => Err(self.error("a function among the template's arguments has another type")),
                }
            });
            let rank = |choice: &Choice| {
                let function = choice.instance.function;
                // What the source defines itself replaces what a stand-in header offers.
                let is_stand_in = self.sources.file(function.name.span.file).is_built_in();
                // A struct's own method replaces one of a base that `using` has brought in.
                let owner = self
                    .scopes
                    .owner_of(choice.instance.scope)
                    .filter(|_| !function.specifiers.is_friend);
                (
                    choice.cost,
                    is_stand_in,
                    generality(function),
                    narrow_spellings(function),
                    Reverse(owner.map_or(0, |owner| self.structs[owner].ancestors)),
                )
            };
            match outcome {
                Ok(choice) if best.as_ref().is_none_or(|best| rank(&choice) < rank(best)) => {
                    best = Some(choice)
                }
                Ok(choice) => others.push(choice.instance),
                Err(refusal) => refusals.push((overload.function, refusal)),
            }
        }
        self.check_budget()?;
        let best = best.ok_or_else(|| self.no_overload(request, refusals))?;
        others
            .iter()
            .try_for_each(|other| self.check_told_apart(&best.instance, other))?;
        Ok(best)
    }

    /// C++ has integer types that are one here, such as `char` and `signed char`.
    fn check_told_apart(&self, chosen: &Instance, other: &Instance) -> Result<()> {
        let text = |instance: &Instance| match &instance.function.body {
            FunctionBody::Defined(body) if instance.function.template.is_none() => {
                Some(self.sources.text(body.span))
            }
            _ => None,
        };
        let are_alike = self.rules.promotes && chosen.scope == other.scope && chosen.has_signature_of(other);
        if !are_alike || text(chosen).zip(text(other)).is_none_or(|(a, b)| a == b) {
            return Ok(());
        }
        let error = self.error(format!(
            "two definitions of `{}` take the same types",
            chosen.name()
        ));
        Err(error
            .with_label(other.function.name.span, "the other one")
            .with_note("`char` and `signed char` are one type here, as are `long` and `long long`")
            .into())
    }

    /// The definitions of some methods outside their struct, where those add default arguments.
    fn definitions_with_defaults(&mut self, overloads: &[Overload<'a>]) -> Vec<Overload<'a>> {
        let Some((first, owner)) = overloads
            .first()
            .and_then(|first| Some((first, self.scopes.owner_of(first.scope)?)))
        else {
            return Vec::new();
        };
        let mut outside = self.outside_functions(owner, first.function.name.name());
        outside.retain(|its| {
            its.function
                .parameters
                .iter()
                .any(|parameter| parameter.default.is_some())
        });
        outside
    }

    fn no_overload(&self, request: &Request, mut refusals: Vec<(&Function, Failure)>) -> Failure {
        if let [(function, _)] = refusals[..] {
            let (_, refusal) = refusals.remove(0);
            return match refusal.span == self.span {
                true => refusal.with_label(function.name.span, "declared here").into(),
                false => refusal,
            };
        }
        let types = comma_list(
            request
                .arguments
                .iter()
                .map(|argument| self.rules.decayed_type(argument)),
        );
        let error = Diagnostic::error(self.span, format!("no `{}` takes ({types})", request.name));
        let shown = refusals.into_iter().take(SHOWN_CANDIDATES);
        shown
            .fold(error, |error, (function, refusal)| {
                error.with_label(function.name.span, refusal.message)
            })
            .into()
    }

    fn try_overload(&mut self, overload: Overload<'a>, request: &Request) -> Result<Choice<'a>> {
        let deduction = self.deduce_from_call(overload, request)?;
        let instance = self.instantiate_function(overload, request.explicit, &deduction)?;
        self.check_argument_count(request.name, &instance.parameters, request.arguments.len())?;
        let (mut cost, mut worst_cost) = (self.receiver_cost(overload, request.this), 0);
        for (position, (parameter, argument)) in (1..).zip(instance.parameters.iter().zip(request.arguments))
        {
            let its = self
                .parameter_cost(parameter, argument, request.may_use_code)
                .ok_or_else(|| {
                    let given = match (argument, &parameter.ty.ty) {
                        (Operand::Lvalue(lvalue), Type::Reference(_)) => lvalue.qualified().to_string(),
                        _ => self.rules.decayed_type(argument).to_string(),
                    };
                    self.error(format!(
                        "argument {position} of `{}` must be a `{}`, not a `{given}`",
                        request.name, parameter.ty.ty
                    ))
                })?;
            (cost, worst_cost) = (cost.saturating_add(its), worst_cost.max(its));
        }
        Ok(Choice {
            instance,
            cost,
            worst_cost,
        })
    }

    pub(super) fn check_argument_count(
        &self,
        name: &str,
        parameters: &[ResolvedParameter],
        given: usize,
    ) -> Result<()> {
        let most = parameters.len();
        let least = parameters
            .iter()
            .rposition(|parameter| parameter.syntax.default.is_none())
            .map_or(0, |last| last + 1);
        if (least..=most).contains(&given) {
            return Ok(());
        }
        let expected = match (least, most) {
            (1, 1) => "1 argument".to_owned(),
            _ if least == most => format!("{most} arguments"),
            _ => format!("{least} to {most} arguments"),
        };
        Err(self.error(format!("`{name}` takes {expected}, not {given}")))
    }

    /// Qualifiers only choose among methods. What a method does with its object is checked there.
    pub(super) fn receiver_cost(&self, overload: Overload, this: Option<&Lvalue>) -> u32 {
        const MISMATCH: u32 = 50;
        let is_method =
            self.scopes.takes_this(overload) && overload.function.kind != FunctionKind::Constructor;
        let Some(this) = this.filter(|_| is_method && self.rules.has_references) else {
            return 0;
        };
        let qualifiers = overload.function.this_qualifiers;
        let space = qualifiers.address_space.unwrap_or(AddressSpace::Thread);
        let constness = match (
            this.is_const,
            qualifiers.is_const || space == AddressSpace::Constant,
        ) {
            (true, false) => MISMATCH,
            (false, true) => 1,
            _ => 0,
        };
        let category = match this.is_expiring() {
            true if qualifiers.is_lvalue && !qualifiers.is_const => MISMATCH,
            true => u32::from(qualifiers.is_lvalue),
            false if qualifiers.is_rvalue => MISMATCH,
            false => 0,
        };
        let volatility = match (this.is_volatile, qualifiers.is_volatile) {
            (true, false) => MISMATCH,
            (false, true) => 1,
            _ => 0,
        };
        constness + volatility + category + if space == this.space { 0 } else { MISMATCH }
    }

    pub(super) fn parameter_cost(
        &mut self,
        parameter: &ResolvedParameter,
        argument: &Operand,
        may_use_code: bool,
    ) -> Option<u32> {
        let specifiers = parameter.syntax.specifiers;
        let takes_base = matches!(&parameter.ty.ty, Type::Struct(base) if self.structs.is_or_derives_from(argument.ty(), base));
        if specifiers.is_out && !specifiers.is_in && !takes_base {
            let result = Lvalue::nowhere(&parameter.ty, self.span);
            return self.conversion_cost(&result.into(), argument.ty(), false);
        }
        self.conversion_cost(argument, &parameter.ty.ty, may_use_code)
    }

    fn deduce_from_call(&mut self, overload: Overload<'a>, request: &Request) -> Result<Deduction<'a>> {
        let Some(template) = &overload.function.template else {
            return Ok(Deduction::default());
        };
        let mut deduction = Deduction::new(template, request.explicit.len());
        let parameters = &overload.function.parameters;
        let pack = parameters.last().filter(|last| last.is_pack);
        let mut pairs: Vec<_> = parameters
            .iter()
            .chain(pack.into_iter().cycle())
            .zip(request.arguments)
            .collect();
        // An HLSL literal takes the type that the other arguments give.
        pairs.sort_by_key(|(_, argument)| argument.is_literal());
        for (parameter, argument) in pairs
            .into_iter()
            .filter(|(_, argument)| argument.as_list().is_none())
        {
            let (pattern, actual) = match (&parameter.ty.kind, argument) {
                (TypeKind::Reference(referent), Operand::Lvalue(lvalue)) => {
                    let actual = Qualified {
                        space: None,
                        ..lvalue.qualified()
                    };
                    if parameter.ty.is_forwarding() && !lvalue.is_expiring() {
                        (&**referent, Type::reference_to(actual).into())
                    } else {
                        (&**referent, actual)
                    }
                }
                (TypeKind::Reference(referent), _) => (&**referent, argument.ty().clone().into()),
                _ => (&parameter.ty, self.rules.deduced_by_value(argument)),
            };
            self.in_scope(overload.scope, |cx| {
                cx.deduce_type(pattern, &actual, &mut deduction)
            });
        }
        match &deduction.conflict {
            Some((a, b)) if self.rules.deduces_strictly => Err(self.error(format!(
                "a template parameter of `{}` would be both `{a}` and `{b}`",
                request.name
            ))),
            _ => Ok(deduction),
        }
    }
}
