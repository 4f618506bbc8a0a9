//! Template arguments, and how they bind to parameters.

use super::deduce::Deduction;
use super::{ScopeId, ScopeKind, Symbol, Wanted};
use crate::semantic::{Lowering, Operand, Result, TemplateArgument, Type, Value};
use crate::syntax::ast::{
    self, ExprKind, Path, Template, TemplateParameter, TemplateParameterKind, TypeKind, TypeOrExpr,
};

/// The state of one `pattern...`, whose pattern is evaluated once for each element of the packs in it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Expansion {
    index: usize,
    /// Known once the pattern has named a pack.
    length: Option<usize>,
}

impl<'a> Lowering<'a> {
    /// Evaluates a pattern for each element of the packs that it names.
    pub(in crate::semantic) fn expand<T>(
        &mut self,
        mut pattern: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut elements = Vec::new();
        loop {
            let outer = self.expansion.replace(Expansion {
                index: elements.len(),
                length: None,
            });
            let element = pattern(self);
            let length = std::mem::replace(&mut self.expansion, outer).and_then(|state| state.length);
            if length == Some(0) {
                return Ok(elements);
            }
            elements.push(element?);
            if elements.len() >= length.ok_or_else(|| self.error("`...` follows no parameter pack"))? {
                return Ok(elements);
            }
        }
    }

    /// The length of the pack that a pattern names and does not expand itself, if there is one.
    pub(in crate::semantic) fn length_of_pattern<T>(
        &mut self,
        pattern: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Option<usize> {
        self.for_element(0, |cx| {
            // An empty pack makes the pattern fail, after its length has been noted.
            drop(cx.unevaluated(pattern));
            cx.expansion?.length
        })
    }

    /// Runs `body` with each pack standing for one of its elements.
    pub(in crate::semantic) fn for_element<T>(
        &mut self,
        index: usize,
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.expansion.replace(Expansion { index, length: None });
        let result = body(self);
        self.expansion = outer;
        result
    }

    /// Replaces a pack with the element that is being expanded.
    pub(super) fn pick_from_pack(&mut self, found: Vec<Symbol<'a>>) -> Result<Vec<Symbol<'a>>> {
        let Some(Symbol::Pack(elements)) = found.last() else {
            return Ok(found);
        };
        let element = self.expansion.as_mut().and_then(|state| {
            state.length = Some(elements.len());
            elements.get(state.index)
        });
        element
            .map(|element| vec![element.clone()])
            .ok_or_else(|| self.error("a parameter pack needs `...`"))
    }

    pub(in crate::semantic) fn template_arguments(
        &mut self,
        written: &'a [TypeOrExpr],
    ) -> Result<Vec<TemplateArgument>> {
        let mut arguments = Vec::with_capacity(written.len());
        for argument in written {
            match argument {
                TypeOrExpr::PackExpansion(pattern) => {
                    arguments.extend(self.expand(|cx| cx.template_argument(pattern))?)
                }
                single => arguments.push(self.template_argument(single)?),
            }
        }
        Ok(arguments)
    }

    fn template_argument(&mut self, written: &'a TypeOrExpr) -> Result<TemplateArgument> {
        let value = match written {
            TypeOrExpr::Type(ty) => return Ok(TemplateArgument::Type(self.resolve_type(ty)?)),
            TypeOrExpr::Path(path) => return self.nested(path.span, |cx| cx.path_argument(path)),
            TypeOrExpr::Expr(only) if let ExprKind::Path(path) = &only.kind => {
                return self.path_argument(path);
            }
            TypeOrExpr::Expr(expression) => self.constant_value(expression)?,
            TypeOrExpr::PackExpansion(_) => return Err(self.error("a pack cannot be expanded here")),
        };
        self.value_argument(value)
    }

    fn path_argument(&mut self, path: &'a Path) -> Result<TemplateArgument> {
        let found = self.lookup_path(path, Wanted::Anything)?;
        match found.last() {
            Some(&Symbol::Generic(id))
                if path.last().arguments.is_none() && self.generics[id].is_template() =>
            {
                return Ok(TemplateArgument::Template(id));
            }
            _ if self.names_a_type(&found, path.name()) => {
                return Ok(TemplateArgument::Type(self.path_type(path)?));
            }
            // `ConstantBuffer<Frame> Frame;`
            Some(Symbol::Global(_)) if found.iter().any(|symbol| matches!(symbol, Symbol::Generic(_))) => {
                return Ok(TemplateArgument::Type(self.path_type(path)?));
            }
            _ => {}
        }
        if let Some(id) = self.function_argument(path, &found)? {
            return Ok(TemplateArgument::Function(id));
        }
        let value = self.at_compile_time(|cx| cx.path_operand(path).and_then(|operand| cx.load(operand)))?;
        self.value_argument(value)
    }

    fn value_argument(&mut self, value: Value) -> Result<TemplateArgument> {
        match (&value.ty, self.constants_of(&value).as_deref()) {
            (Type::Scalar(_) | Type::Enum(_), Some(&[constant])) => {
                Ok(TemplateArgument::Value(value.ty, constant))
            }
            _ => Err(self.error("a template argument must be a type or a constant scalar")),
        }
    }

    /// Binds a template's parameters in a new scope: to the explicit arguments, then to what was deduced,
    /// then to their defaults. Gives that scope and the complete list of arguments.
    pub(in crate::semantic) fn bind_template(
        &mut self,
        template: &'a Template,
        parent: ScopeId,
        explicit: &[TemplateArgument],
        deduced: &Deduction,
    ) -> Result<(ScopeId, Vec<TemplateArgument>)> {
        let scope = self.scopes.open(parent, ScopeKind::Block);
        let mut remaining = explicit.iter().cloned();
        let mut bound = Vec::new();
        for parameter in &template.parameters {
            let mut given: Vec<_> = remaining
                .by_ref()
                .take(if parameter.is_pack { usize::MAX } else { 1 })
                .collect();
            if given.is_empty() {
                given = deduced.arguments_of(parameter).to_vec();
            }
            if given.is_empty() && !parameter.is_pack {
                let name = parameter.name.as_ref().map_or("", |name| name.name.as_str());
                let default = parameter.default.as_ref();
                let default = default
                    .ok_or_else(|| self.error(format!("the template argument `{name}` is missing")))?;
                given.push(self.in_scope(scope, |cx| cx.template_argument(default))?);
            }
            let mut symbols = Vec::new();
            for argument in given {
                let argument = self.in_scope(scope, |cx| cx.fit_argument(parameter, argument))?;
                symbols.push(self.symbol_of_argument(&argument));
                bound.push(argument);
            }
            self.scopes
                .bind_parameter(scope, parameter.name.as_ref(), parameter.is_pack, symbols);
        }
        if remaining.next().is_some() {
            let (most, given) = (template.parameters.len(), explicit.len());
            return Err(self.error(format!("this template takes {most} arguments, not {given}")));
        }
        Ok((scope, bound))
    }

    fn fit_argument(
        &mut self,
        parameter: &'a TemplateParameter,
        argument: TemplateArgument,
    ) -> Result<TemplateArgument> {
        let argument = match argument {
            TemplateArgument::Named(_, number) => TemplateArgument::Value(Type::INT, number.into()),
            other => other,
        };
        match (&parameter.kind, &argument) {
            (TemplateParameterKind::Value(ty), TemplateArgument::Value(_, constant))
                if !ty.contains_auto() =>
            {
                let ty = self.resolve_type(ty)?.ty;
                let scalar = match &ty {
                    Type::Scalar(scalar) => *scalar,
                    Type::Enum(ty) => ty.underlying,
                    other => return Err(self.error(format!("a template parameter cannot be a `{other}`"))),
                };
                Ok(TemplateArgument::Value(ty, constant.convert(scalar)))
            }
            (TemplateParameterKind::Value(ty), &TemplateArgument::Function(id)) => {
                Ok(TemplateArgument::Function(self.narrow_set(id, ty)))
            }
            (TemplateParameterKind::Type, TemplateArgument::Type(_))
            | (TemplateParameterKind::Template, TemplateArgument::Template(_))
            | (TemplateParameterKind::Value(_), TemplateArgument::Value(..)) => Ok(argument),
            (TemplateParameterKind::Value(_), _) => {
                Err(self.error(format!("expected a constant, not `{argument}`")))
            }
            _ => Err(self.error(format!("expected a type, not `{argument}`"))),
        }
    }

    fn symbol_of_argument(&mut self, argument: &TemplateArgument) -> Symbol<'a> {
        match argument {
            TemplateArgument::Type(ty) => Symbol::Type(ty.clone()),
            TemplateArgument::Value(ty, constant) => Symbol::Operand(Operand::Value(Value::new(
                ty.clone(),
                [self.builder.constant(*constant)],
            ))),
            TemplateArgument::Named(_, number) => Symbol::Operand(self.constant(*number).into()),
            TemplateArgument::Template(id) => Symbol::Generic(*id),
            TemplateArgument::Function(id) => Symbol::Functions(*id),
        }
    }
}

/// Whether a type is plainly written with one of a template's parameters.
pub(super) fn names_parameter(template: &Template, ty: &ast::Type) -> bool {
    matches!(&ty.kind, TypeKind::Named(path) if path_names_parameter(template, path))
}

fn path_names_parameter(template: &Template, path: &Path) -> bool {
    let mut names = template
        .parameters
        .iter()
        .filter_map(|parameter| parameter.name.as_ref());
    let mut arguments = path
        .segments
        .iter()
        .flat_map(|segment| segment.arguments.iter().flatten());
    names.any(|name| name.name == path.segments[0].ident.name)
        || arguments.any(|argument| match argument {
            TypeOrExpr::Type(ty) => names_parameter(template, ty),
            TypeOrExpr::Path(path) => path_names_parameter(template, path),
            TypeOrExpr::Expr(_) => false,
            TypeOrExpr::PackExpansion(_) => true,
        })
}

/// How much a pattern says about the types that match it. Of two templates that match, the one whose
/// patterns say more is taken, which agrees with C++ wherever C++ finds one more specialised.
pub fn specificity<'p>(
    template: &Template,
    types: impl IntoIterator<Item = &'p ast::Type>,
    arguments: &[TypeOrExpr],
) -> i32 {
    let mut measure = Specificity {
        template,
        seen: Vec::new(),
        score: 0,
    };
    types.into_iter().for_each(|ty| measure.add_type(ty));
    arguments
        .iter()
        .for_each(|argument| measure.add_argument(argument));
    measure.score
        - template
            .parameters
            .iter()
            .filter(|parameter| parameter.is_pack)
            .count() as i32
}

struct Specificity<'t> {
    template: &'t Template,
    seen: Vec<usize>,
    score: i32,
}

impl Specificity<'_> {
    fn add_type(&mut self, ty: &ast::Type) {
        match &ty.kind {
            TypeKind::Named(path) => self.add_path(path),
            TypeKind::Reference(referent) => {
                self.score +=
                    i32::from(referent.qualifiers.is_const) + i32::from(referent.qualifiers.is_volatile);
                self.add_type(referent);
            }
            TypeKind::Pointer(inner) | TypeKind::Array { element: inner, .. } => {
                self.score +=
                    4 + i32::from(inner.qualifiers.is_const) + i32::from(inner.qualifiers.is_volatile);
                self.add_type(inner);
            }
            _ => {}
        }
    }

    fn add_path(&mut self, path: &Path) {
        let names = |parameter: &TemplateParameter| {
            parameter
                .name
                .as_ref()
                .zip(path.as_ident())
                .is_some_and(|(a, b)| a.name == b.name)
        };
        match self.template.parameters.iter().position(names) {
            Some(index) if !self.seen.contains(&index) => self.seen.push(index),
            Some(_) => self.score += 2,
            None => {
                self.score += 4;
                path.last()
                    .arguments
                    .iter()
                    .flatten()
                    .for_each(|argument| self.add_argument(argument));
            }
        }
    }

    fn add_argument(&mut self, argument: &TypeOrExpr) {
        match argument {
            TypeOrExpr::Type(ty) => {
                self.score +=
                    i32::from(ty.qualifiers.is_const) + i32::from(ty.qualifiers.address_space.is_some());
                self.add_type(ty);
            }
            TypeOrExpr::Path(path) => self.add_path(path),
            TypeOrExpr::Expr(_) => self.score += 4,
            TypeOrExpr::PackExpansion(_) => {}
        }
    }
}
