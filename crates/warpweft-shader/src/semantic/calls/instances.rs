//! Functions with their template arguments bound and their signatures resolved.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::function_sets::FunctionSet;
use super::overloads::generality;
use crate::limits::STEPS_OF_AN_INSTANCE;
use crate::semantic::names::{Deduction, Symbol, Wanted, overloads_among};
use crate::semantic::spelling::Spellings;
use crate::semantic::{
    Binding, Lowering, Lvalue, Overload, Qualified, Result, ScopeId, TemplateArgument, Type,
};
use crate::source::Span;
use crate::syntax::ast::{AddressSpace, Function, FunctionBody, Instantiation, Parameter, Path};

/// A function, or one instance of a function template.
#[derive(Debug)]
pub struct Instance<'a> {
    pub(in crate::semantic) id: usize,
    pub function: &'a Function,
    /// Where its template's parameters are bound.
    pub scope: ScopeId,
    pub arguments: Vec<TemplateArgument>,
    /// A pack gives one for each of its elements.
    pub parameters: Vec<ResolvedParameter<'a>>,
    /// `None` if the body decides.
    pub result: Option<Qualified>,
}

#[derive(Clone, Debug)]
pub struct ResolvedParameter<'a> {
    pub syntax: &'a Parameter,
    pub ty: Qualified,
}

impl Instance<'_> {
    pub fn parameter_types(&self) -> impl Iterator<Item = &Qualified> {
        self.parameters.iter().map(|parameter| &parameter.ty)
    }

    pub fn ty(&self) -> Type {
        Type::Function {
            result: self.result.as_ref().map(|result| Rc::new(result.ty.clone())),
            parameters: self.parameter_types().cloned().collect(),
        }
    }

    pub fn name(&self) -> &str {
        self.function.name.name()
    }

    pub(super) fn takes<'t>(&self, types: impl IntoIterator<Item = &'t Qualified>) -> bool {
        let own = self.parameter_types().map(|its| &its.ty);
        own.eq(types.into_iter().map(|its| &its.ty))
    }

    fn spellings(&self) -> Spellings {
        Spellings::of_types(self.parameter_types())
    }

    /// Whether two declarations are of one function.
    pub(super) fn has_signature_of(&self, other: &Self) -> bool {
        let (mine, theirs) = (self.function.this_qualifiers, other.function.this_qualifiers);
        // Conversion operators, and specialisations, may differ in nothing else.
        let results = self.result.as_ref().zip(other.result.as_ref());
        mine == theirs
            && results.is_none_or(|(mine, theirs)| mine.ty.has_same_parts(&theirs.ty))
            && self.takes(other.parameter_types())
    }
}

/// The instances that have been made.
#[derive(Default)]
pub struct Instances<'a> {
    all: Vec<Rc<Instance<'a>>>,
    ids: FxHashMap<(*const Function, ScopeId, Vec<TemplateArgument>, Spellings), usize>,
    pub(super) sets: Vec<FunctionSet<'a>>,
}

impl<'a> Instances<'a> {
    /// Whether a function that is no template has been a candidate for a call, or is the kernel.
    pub fn has(&self, overload: Overload<'a>) -> bool {
        let key = (
            std::ptr::from_ref(overload.function),
            overload.scope,
            Vec::new(),
            Spellings::default(),
        );
        self.ids.contains_key(&key)
    }

    pub fn get(&self, id: usize) -> Rc<Instance<'a>> {
        self.all[id].clone()
    }
}

impl Overload<'_> {
    pub fn is_same(self, other: Self) -> bool {
        std::ptr::eq(self.function, other.function) && self.scope == other.scope
    }

    /// Whether this is `template <> void f(..)`, which is found only through its template.
    pub fn is_specialization(self) -> bool {
        self.function
            .template
            .as_ref()
            .is_some_and(|template| template.parameters.is_empty())
    }
}

/// Whether two lists agree as far as both go.
fn are_alike(a: &[TemplateArgument], b: &[TemplateArgument]) -> bool {
    a.iter().zip(b).all(|(a, b)| a.matches(b)) && Spellings::of(a).agree_with(&Spellings::of(b))
}

/// What a parameter of a type names, in code that never runs.
pub(super) fn stand_in(ty: &Qualified, span: Span) -> Lvalue {
    let lvalue = Lvalue::nowhere(ty.referent(), span);
    match &ty.ty {
        Type::Reference(referent) => lvalue.bound(Binding::of_name(referent)),
        _ => lvalue,
    }
}

impl<'a> Lowering<'a> {
    /// The instance of a function that is no template, or whose template parameters all have defaults.
    pub fn instance_of(&mut self, overload: Overload<'a>) -> Result<Rc<Instance<'a>>> {
        self.instantiate_function(overload, &[], &Deduction::default())
    }

    pub(super) fn instantiate_function(
        &mut self,
        overload: Overload<'a>,
        explicit: &[TemplateArgument],
        deduced: &Deduction,
    ) -> Result<Rc<Instance<'a>>> {
        let function = overload.function;
        let (scope, arguments) = match &function.template {
            Some(template) => self.bind_template(template, overload.scope, explicit, deduced)?,
            None if explicit.is_empty() => (overload.scope, Vec::new()),
            None => return Err(self.error("this function is not a template")),
        };
        let spellings = Spellings::of(&arguments);
        let key = (std::ptr::from_ref(function), overload.scope, arguments, spellings);
        if let Some(&id) = self.instances.ids.get(&key) {
            if function.template.is_some() {
                self.scopes.forget_names(scope);
            }
            return Ok(self.instances.get(id));
        }
        self.spend(STEPS_OF_AN_INSTANCE)?;
        let (parameters, result) = self.in_template(|cx| {
            cx.in_scope(scope, |cx| {
                let is_deduced = function.result.contains_auto() || function.result.depends_on_expression();
                let result = (!is_deduced)
                    .then(|| cx.resolve_type(&function.result))
                    .transpose()?;
                let parameters = cx.resolve_parameters(&function.parameters)?;
                // That of a method may name fields, and so waits for an object.
                if function.result.depends_on_expression() && !cx.scopes.takes_this(overload) {
                    let result = cx.result_from_parameters(function, &parameters)?;
                    return Ok((parameters, Some(result)));
                }
                Ok((parameters, result))
            })
        })?;
        let id = self.instances.all.len();
        self.instances.all.push(Rc::new(Instance {
            id,
            function,
            scope,
            arguments: key.2.clone(),
            parameters,
            result,
        }));
        self.instances.ids.insert(key, id);
        Ok(self.instances.get(id))
    }

    /// A result that is written with `decltype`. If it makes no sense, a template is no candidate.
    fn result_from_parameters(
        &mut self,
        function: &'a Function,
        parameters: &[ResolvedParameter<'a>],
    ) -> Result<Qualified> {
        self.in_block(|cx| {
            for written in &function.parameters {
                let own = parameters.iter().filter(|its| std::ptr::eq(its.syntax, written));
                let symbols = own
                    .map(|its| Symbol::Operand(stand_in(&its.ty, cx.span).into()))
                    .collect();
                cx.scopes
                    .bind_parameter(cx.scope, written.name.as_ref(), written.is_pack, symbols);
            }
            let expansion = cx.expansion.take();
            let result = cx.resolve_type(&function.result);
            cx.expansion = expansion;
            result
        })
    }

    pub(in crate::semantic) fn resolve_parameters(
        &mut self,
        written: &'a [Parameter],
    ) -> Result<Vec<ResolvedParameter<'a>>> {
        let mut parameters = Vec::with_capacity(written.len());
        for syntax in written {
            let resolve = |cx: &mut Self| {
                Ok(ResolvedParameter {
                    syntax,
                    ty: cx.parameter_type(syntax)?,
                })
            };
            if syntax.is_pack {
                parameters.extend(self.expand(resolve)?);
            } else {
                parameters.push(resolve(self)?);
            }
        }
        parameters.retain(|parameter| parameter.ty.ty != Type::Void);
        Ok(parameters)
    }

    /// In Metal, a parameter that is written as an array is a pointer.
    fn parameter_type(&mut self, syntax: &'a Parameter) -> Result<Qualified> {
        let ty = self.resolve_type(&syntax.ty)?;
        Ok(match &ty.ty {
            Type::Array(element, _) if self.rules.has_pointers => {
                Type::pointer_to(ty.with_type(Type::clone(element))).into()
            }
            // HLSL passes `groupshared` memory by reference.
            _ if !self.rules.has_references && ty.space == Some(AddressSpace::Threadgroup) => {
                Type::reference_to(ty).into()
            }
            _ => ty,
        })
    }

    /// The instance of a function template whose parameters have these types.
    pub(super) fn instance_with_parameters(
        &mut self,
        overload: Overload<'a>,
        explicit: &[TemplateArgument],
        types: &[Qualified],
    ) -> Result<Rc<Instance<'a>>> {
        let mut deduction = Deduction::of_function(overload.function, explicit.len());
        for (parameter, ty) in overload.function.parameters.iter().zip(types) {
            self.in_scope(overload.scope, |cx| {
                cx.deduce_type(&parameter.ty, ty, &mut deduction)
            });
        }
        self.instantiate_function(overload, explicit, &deduction)
    }

    /// The function whose body runs when a declaration is called: its explicit specialisation, itself, or its
    /// definition.
    pub fn definition_of(
        &mut self,
        declared: &Rc<Instance<'a>>,
        overloads: &[Overload<'a>],
    ) -> Rc<Instance<'a>> {
        let is_defined =
            |function: &Function| matches!(function.body, FunctionBody::Defined(_) | FunctionBody::Defaulted);
        let is_template = !declared.arguments.is_empty();
        // A `using` declaration holds only the overloads that came before it.
        let mut candidates = match self.scopes.owner_of(declared.scope) {
            Some(owner) if !declared.function.specifiers.is_friend => {
                self.outside_functions(owner, declared.name())
            }
            _ if is_defined(declared.function) && !is_template => return declared.clone(),
            Some(_) => overloads.to_vec(),
            None => self.scopes.functions_from(declared.scope, declared.name()),
        };
        let home = self.scopes.owner_of(declared.scope);
        let is_at_home =
            |overload: &&Overload| home.is_some() && self.scopes.owner_of(overload.scope) == home;
        candidates.extend(
            overloads
                .iter()
                .filter(is_at_home)
                .filter(|its| its.is_specialization()),
        );
        candidates.retain(|overload| is_defined(overload.function));
        let definitions = || candidates.iter().copied();
        let is_for_one_struct = |overload: &Overload| {
            overload
                .function
                .owner_template
                .as_ref()
                .is_some_and(|template| template.parameters.is_empty())
        };
        let specializes = |overload: &Overload| {
            overload.is_specialization()
                || (is_for_one_struct(overload) && overload.function.template.is_none())
        };
        // `template <> void Alias::f()`, where the alias names an instance of a struct template.
        let is_in_instance = home.is_some_and(|owner| !self.structs[owner].arguments.is_empty());
        let is_by_alias = |overload: &Overload| {
            let is_plain = overload.function.owner_template.is_none()
                && overload.function.name.last().arguments.is_none();
            is_in_instance && is_plain && overload.is_specialization()
        };
        for overload in definitions().filter(|its| {
            if is_template {
                specializes(its)
            } else {
                is_by_alias(its)
            }
        }) {
            let written = self.in_scope(overload.scope, |cx| {
                cx.explicit_arguments(overload.function.name.last())
            });
            if let Ok(written) = written
                && are_alike(&written, &declared.arguments)
                && let Ok(special) = self.instance_of(overload)
                && special.has_signature_of(declared)
                && special.spellings().agree_with(&declared.spellings())
                && !self.specializes_another(&special, &written, declared, overloads)
            {
                return special;
            }
        }
        if let Some(special) = self.definition_among(declared, definitions().filter(is_for_one_struct)) {
            return special;
        }
        if is_defined(declared.function) {
            return declared.clone();
        }
        self.definition_among(declared, definitions())
            .or_else(|| self.definition_among(declared, self.linked_definitions(declared)))
            .unwrap_or_else(|| declared.clone())
    }

    /// Whether an explicit specialisation with the signature of `declared` is still not of that instance: it is
    /// of the most specialised template before it, with the arguments that are written, deduced or default.
    fn specializes_another(
        &mut self,
        special: &Instance<'a>,
        written: &[TemplateArgument],
        declared: &Instance<'a>,
        overloads: &[Overload<'a>],
    ) -> bool {
        let types: Vec<_> = special.parameter_types().cloned().collect();
        let mut instances = Vec::new();
        for &primary in overloads
            .iter()
            .filter(|its| its.function.template.is_some() && !its.is_specialization())
        {
            let instance = self.instance_with_parameters(primary, written, &types).ok();
            instances.extend(instance.filter(|its| its.has_signature_of(special)));
        }
        // Nothing is deduced from a result, so the template of `declared` may be missing here.
        let own = instances
            .iter()
            .find(|its| std::ptr::eq(its.function, declared.function));
        let earlier = instances
            .iter()
            .filter(|its| its.function.position < special.function.position);
        let best = earlier.map(|its| generality(its.function)).min();
        own.zip(best).is_some_and(|(own, best)| {
            best != generality(own.function) || !are_alike(&own.arguments, &declared.arguments)
        })
    }

    fn definition_among(
        &mut self,
        declared: &Instance<'a>,
        candidates: impl IntoIterator<Item = Overload<'a>>,
    ) -> Option<Rc<Instance<'a>>> {
        for overload in candidates
            .into_iter()
            .filter(|overload| !overload.is_specialization())
        {
            if let Ok(defined) =
                self.instantiate_function(overload, &declared.arguments, &Deduction::default())
                && defined.has_signature_of(declared)
            {
                return Some(defined);
            }
        }
        None
    }

    /// The functions that any file defines under the same name and namespaces.
    fn linked_definitions(&self, declared: &Instance<'a>) -> Vec<Overload<'a>> {
        self.budget.scan(self.declared.functions.len());
        let namespaces = self.scopes.namespaces_of(declared.scope);
        let is_same = |overload: &Overload<'a>| {
            let function = overload.function;
            function
                .name
                .as_ident()
                .is_some_and(|name| name.name == declared.name())
                && matches!(function.body, FunctionBody::Defined(_))
                && !function.specifiers.is_static
                && self.scopes.namespaces_of(overload.scope) == namespaces
        };
        self.declared
            .functions
            .iter()
            .copied()
            .filter(|overload| self.scopes.owner_of(declared.scope).is_none() && is_same(overload))
            .collect()
    }

    /// The function that a path names without calling it.
    pub(in crate::semantic) fn named_function(&mut self, path: &'a Path) -> Result<Option<Rc<Instance<'a>>>> {
        let found = self.lookup_path(path, Wanted::Anything)?;
        match found.last() {
            Some(Symbol::Function(_)) => self.pick_function(path, &overloads_among(&found), None).map(Some),
            _ => Ok(None),
        }
    }

    /// The function that an explicit instantiation stands for.
    pub fn instantiate_explicitly(&mut self, instantiation: &'a Instantiation) -> Result<Rc<Instance<'a>>> {
        let Type::Function { parameters, .. } = self.resolve_type(&instantiation.ty)?.ty else {
            return Err(self.error("this instantiation is not of a function"));
        };
        let overloads = overloads_among(&self.lookup_path(&instantiation.name, Wanted::Function)?);
        self.pick_function(&instantiation.name, &overloads, Some(&parameters))
    }

    /// The first overload that takes a path's template arguments, and has these parameters if any has.
    fn pick_function(
        &mut self,
        path: &'a Path,
        overloads: &[Overload<'a>],
        types: Option<&[Qualified]>,
    ) -> Result<Rc<Instance<'a>>> {
        let explicit = self.explicit_arguments(path.last())?;
        let mut best = None;
        for &overload in overloads.iter().filter(|overload| !overload.is_specialization()) {
            let instance = self.instance_with_parameters(overload, &explicit, types.unwrap_or(&[]));
            if let Ok(found) = &instance
                && types.is_none_or(|types| found.takes(types))
                && (overloads.len() == 1 || self.takes_its_functions(found))
            {
                best = Some(instance);
                break;
            }
            if best.as_ref().is_none_or(Result::is_err) {
                best = Some(instance);
            }
        }
        let instance = best.ok_or_else(|| self.undeclared(&path.last().ident))??;
        Ok(self.definition_of(&instance, overloads))
    }
}
