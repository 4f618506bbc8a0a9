//! Struct instances, their members and their fields' offsets.

use std::rc::Rc;

use warpweft_ir::Scalar;

use super::templates::names_parameter;
use super::{Deduction, Overload, ScopeId, ScopeKind, Symbol, Wanted};
use crate::diagnostic::Diagnostic;
use crate::limits::{MAX_BASES, STEPS_OF_AN_INSTANCE};
use crate::semantic::calls::overloads_among;
use crate::semantic::copies::Copying;
use crate::semantic::memory::Measure;
use crate::semantic::types::{StructType, comma_list};
use crate::semantic::{Lowering, Qualified, Result, TemplateArgument, Type};
use crate::syntax::ast::{Attribute, Decl, FunctionBody, FunctionKind, Name, Struct, Variable};

/// Names of deeply nested template instances are cut here, since they can double at each level.
const LONGEST_NAME: usize = 200;

pub struct StructEntry<'a> {
    pub ty: StructType,
    pub definition: &'a Struct,
    /// Holds the members.
    pub scope: ScopeId,
    pub generic: usize,
    pub arguments: Vec<TemplateArgument>,
    pub bases: Vec<StructType>,
    /// Whether each of its bases is written with a parameter of its template.
    pub has_dependent_bases: bool,
    /// Its direct and indirect bases, with repeats.
    ancestors: usize,
    pub constructors: Vec<Overload<'a>>,
    pub conversions: Vec<Overload<'a>>,
    body: Option<Rc<StructBody<'a>>>,
    is_being_laid_out: bool,
}

/// What a struct holds. It is worked out only when an object of the struct is needed.
pub struct StructBody<'a> {
    pub fields: Vec<Field<'a>>,
    pub measure: Measure,
    /// For a union, the scalars that its bytes are carried in.
    pub union_words: Option<Type>,
    /// Whether an object that is declared without an initialiser is still given values.
    pub initializes_itself: bool,
    pub holds_array: bool,
    pub holds_mutable: bool,
    /// Whether it holds one of Metal's pointers, references, textures or samplers.
    pub holds_handle: bool,
    /// The most that a field is aligned to, if the struct is packed.
    pub packing: Option<u32>,
    /// What it takes as a base. Unless it is plain data, later fields may lie in the padding at its end.
    size_as_base: u32,
    pub copying: Copying<'a>,
}

pub struct Field<'a> {
    /// `None` for a base, or for a nameless struct or union: its fields are reached as the owner's.
    pub variable: Option<&'a Variable>,
    pub ty: Qualified,
    pub offset: u32,
    /// Zero for an empty base.
    pub size: u32,
    pub align: u32,
    pub first_part: usize,
}

impl<'a> Field<'a> {
    pub fn name(&self) -> Option<&'a Name> {
        self.variable.map(|variable| &variable.name.name)
    }

    pub fn is_mutable(&self) -> bool {
        self.variable
            .is_some_and(|variable| variable.specifiers.is_mutable)
    }
}

fn is_field(variable: &Variable) -> bool {
    !variable.specifiers.is_static && variable.template.is_none()
}

impl<'a> Lowering<'a> {
    pub(super) fn add_struct(
        &mut self,
        definition: &'a Struct,
        parent: ScopeId,
        generic: usize,
        arguments: &[TemplateArgument],
    ) -> StructType {
        let mut name = definition.name.name.to_string();
        if !arguments.is_empty() {
            let list = comma_list(arguments);
            name += &format!("<{}>", if list.len() > LONGEST_NAME { "..." } else { &list });
        }
        let ty = StructType {
            id: self.structs.len(),
            name: name.into(),
        };
        let scope = self.new_scope(Some(parent), ScopeKind::Struct(ty.id));
        self.structs.push(StructEntry {
            ty: ty.clone(),
            definition,
            scope,
            generic,
            arguments: arguments.to_vec(),
            bases: Vec::new(),
            has_dependent_bases: definition.template.as_ref().is_some_and(|template| {
                definition
                    .bases
                    .iter()
                    .all(|base| names_parameter(template, base))
            }),
            ancestors: 0,
            constructors: Vec::new(),
            conversions: Vec::new(),
            body: None,
            is_being_laid_out: false,
        });
        ty
    }

    pub(super) fn declare_members(&mut self, ty: &StructType) -> Result<()> {
        let StructEntry {
            definition, scope, ..
        } = self.structs[ty.id];
        self.bind(
            scope,
            &definition.name.name,
            Symbol::Type(Type::Struct(ty.clone()).into()),
        );
        self.in_scope(scope, |cx| {
            for written in &definition.bases {
                match cx.resolve_type(written)?.ty {
                    Type::Struct(base) if base != *ty && !cx.derives_from(&base, ty) => {
                        cx.structs[ty.id].ancestors += 1 + cx.structs[base.id].ancestors;
                        if cx.structs[ty.id].ancestors > MAX_BASES {
                            let message = format!("the number of bases is past the limit of {MAX_BASES}");
                            return Err(Diagnostic::error(written.span, message).into());
                        }
                        cx.import(scope, cx.structs[base.id].scope);
                        cx.structs[ty.id].bases.push(base);
                    }
                    other => {
                        return Err(
                            Diagnostic::error(written.span, format!("`{other}` cannot be a base")).into(),
                        );
                    }
                }
            }
            let outside = cx
                .outside_members
                .get(definition.name.name.as_str())
                .map_or(0, Vec::len);
            cx.spend(2 * definition.members.as_ref().map_or(0, Vec::len) + STEPS_OF_AN_INSTANCE * outside)?;
            definition
                .members
                .iter()
                .flatten()
                .for_each(|member| cx.declare_member(ty.id, member));
            cx.adopt_outside_members(ty.id);
            Ok(())
        })
    }

    fn declare_member(&mut self, id: usize, member: &'a Decl) {
        let scope = self.scope;
        match member {
            Decl::Variable(field) if is_field(field) => self.bind(scope, &field.name.name, Symbol::Field),
            Decl::Variable(constant) => self.declare_global(constant, None),
            Decl::Function(function) => self.add_method(id, Overload { function, scope }),
            Decl::Struct(inner) if inner.is_transparent => {
                self.declare(member);
                self.bind_transparent_fields(inner);
            }
            // `using Base::Base;`
            Decl::Using(path) if matches!(&path.segments[..], [.., a, b] if a.ident.name == b.ident.name) => {
                for base in self.structs[id].bases.clone() {
                    let inherited = self.structs[base.id].constructors.clone();
                    self.structs[id].constructors.extend(inherited);
                }
            }
            other => self.declare(other),
        }
    }

    fn bind_transparent_fields(&mut self, inner: &'a Struct) {
        for member in inner.members.iter().flatten() {
            match member {
                Decl::Variable(field) => self.bind(self.scope, &field.name.name, Symbol::Field),
                Decl::Struct(deeper) if deeper.is_transparent => self.bind_transparent_fields(deeper),
                _ => {}
            }
        }
    }

    fn add_method(&mut self, id: usize, overload: Overload<'a>) {
        let entry = &mut self.structs[id];
        match overload.function.kind {
            FunctionKind::Constructor => entry.constructors.push(overload),
            FunctionKind::Conversion => entry.conversions.push(overload),
            _ => {
                let scope = entry.scope;
                self.bind(
                    scope,
                    &overload.function.name.last().ident.name,
                    Symbol::Function(overload),
                );
            }
        }
    }

    /// Adds the methods that are defined after the struct, as `void S::f() {}`.
    fn adopt_outside_members(&mut self, id: usize) {
        let StructEntry {
            definition, scope, ..
        } = self.structs[id];
        let arguments = self.structs[id].arguments.clone();
        let outside = self.outside_members.get(definition.name.name.as_str()).cloned();
        for Overload {
            function,
            scope: written_in,
        } in outside.into_iter().flatten()
        {
            let segments = &function.name.segments;
            let patterns = segments[segments.len() - 2].arguments.as_deref().unwrap_or(&[]);
            let is_visible = self
                .namespaces_of(scope)
                .ends_with(&self.namespaces_of(written_in));
            let bound = match &function.owner_template {
                Some(template) => {
                    let mut deduction = Deduction::new(template, 0);
                    self.deduce_arguments(patterns, &arguments, &mut deduction);
                    self.bind_template(template, scope, &[], &deduction)
                        .ok()
                        .map(|(bound, _)| bound)
                }
                None => Some(scope),
            };
            let Some(bound) = bound.filter(|_| is_visible) else {
                continue;
            };
            let written = self.in_scope(bound, |cx| cx.template_arguments(patterns));
            if written.is_ok_and(|written| written.iter().zip(&arguments).all(|(a, b)| a.matches(b))) {
                let scope = self.joined(bound, written_in);
                self.add_method(id, Overload { function, scope });
            }
        }
    }

    /// Whether `base` is a direct or indirect base of `derived`.
    pub(in crate::semantic) fn derives_from(&self, derived: &StructType, base: &StructType) -> bool {
        self.scan(1);
        self.structs[derived.id]
            .bases
            .iter()
            .any(|direct| direct == base || self.derives_from(direct, base))
    }

    pub(in crate::semantic) fn is_or_derives_from(&self, ty: &Type, base: &StructType) -> bool {
        matches!(ty, Type::Struct(own) if own == base || self.derives_from(own, base))
    }

    pub(in crate::semantic) fn struct_body(&mut self, ty: &StructType) -> Result<Rc<StructBody<'a>>> {
        let entry = &mut self.structs[ty.id];
        if let Some(body) = &entry.body {
            return Ok(body.clone());
        }
        if entry.definition.members.is_none() {
            return Err(self.error(format!("`{}` is declared but not defined", ty.name)));
        }
        if std::mem::replace(&mut entry.is_being_laid_out, true) {
            return Err(self.error(format!("`{}` contains itself", ty.name)));
        }
        let scope = entry.scope;
        let body = self
            .in_template(|cx| cx.in_scope(scope, |cx| cx.lay_out(ty.id)))
            .map(Rc::new);
        let entry = &mut self.structs[ty.id];
        (entry.body, entry.is_being_laid_out) = (body.as_ref().ok().cloned(), false);
        let body = body?;
        for member in entry.definition.members.iter().flatten() {
            if let Decl::StaticAssert(assertion) = member {
                self.in_scope(scope, |cx| cx.check_assertion(assertion))?;
            }
        }
        Ok(body)
    }

    fn lay_out(&mut self, id: usize) -> Result<StructBody<'a>> {
        let definition = self.structs[id].definition;
        let is_packed = definition
            .attributes
            .iter()
            .any(|attribute| attribute.name.name.trim_matches('_') == "packed");
        let packing = is_packed.then_some(1).or(definition.packing);
        let mut whole = Measure {
            size: 0,
            align: self.requested_alignment(&definition.attributes)?,
            parts: 0,
        };
        let mut initializes_itself = self.has_constructors(id);
        let mut holds_array = definition.is_union;
        self.check_destructor(id)?;
        let mut fields = self.collect_fields(id)?;
        let (mut holds_handle, mut holds_mutable) = (false, false);
        for field in &mut fields {
            let span = field.variable.map_or(definition.span, |variable| variable.span);
            let mut measure = self.nested(span, |cx| cx.measure(&field.ty.ty))?;
            if field.variable.is_none() && measure.parts == 0 {
                measure.size = 0;
            } else if let (None, Type::Struct(base)) = (field.variable, &field.ty.ty)
                && self.structs[id].bases.contains(base)
            {
                measure.size = self.struct_body(base)?.size_as_base;
            }
            let attributes = field.variable.map_or(&[][..], |variable| &variable.attributes);
            let align = self
                .requested_alignment(attributes)?
                .max(measure.align.min(packing.unwrap_or(u32::MAX)));
            (field.size, field.align) = (measure.size, align);
            if !definition.is_union {
                (field.offset, field.first_part) = (whole.size.next_multiple_of(align), whole.parts);
            }
            if field.offset % self.widest_scalar(&field.ty.ty)? != 0 {
                return Err(
                    Diagnostic::unsupported(span, "a field that is not aligned to its scalars").into(),
                );
            }
            whole.size = whole
                .size
                .max(self.checked_size(u64::from(field.offset) + u64::from(measure.size))?);
            whole.align = whole.align.max(align);
            whole.parts = whole.parts.saturating_add(measure.parts);
            holds_handle |= self.holds_handle(&field.ty.ty)?;
            holds_mutable |= field.is_mutable() || self.holds_mutable(&field.ty.ty)?;
            holds_array |= self.holds_array(&field.ty.ty)?;
            initializes_itself |= field
                .variable
                .is_some_and(|variable| variable.initializer.is_some())
                || self.initializes_itself(&field.ty.ty)?;
        }
        if definition.is_union {
            for pair in fields.windows(2) {
                self.nested(definition.name.span, |cx| {
                    cx.check_reinterpretation(&pair[0].ty.ty, &pair[1].ty.ty)
                })?;
            }
        }
        let data_size = whole.size;
        whole.size = whole
            .size
            .max(u32::from(self.is_metal()))
            .next_multiple_of(whole.align);
        let union_words = definition.is_union.then(|| {
            let word = [Scalar::U32, Scalar::U16, Scalar::U8]
                .into_iter()
                .find(|word| word.size() <= whole.align);
            let word = word.unwrap_or(Scalar::U8);
            whole.parts = (whole.size / word.size()) as usize;
            Type::Array(Rc::new(Type::Scalar(word)), whole.parts as u32)
        });
        let copying = self.find_copying(id, &fields)?;
        let is_plain_data = !self.is_metal()
            || (definition.bases.is_empty() && !initializes_itself && !copying.assignment_runs_code);
        Ok(StructBody {
            size_as_base: if is_plain_data { whole.size } else { data_size },
            copying,
            fields,
            measure: whole,
            union_words,
            initializes_itself,
            holds_array,
            holds_mutable,
            holds_handle,
            packing,
        })
    }

    /// Refuses a destructor that does anything, wherever it is defined.
    fn check_destructor(&self, id: usize) -> Result<()> {
        let name = format!("~{}", self.structs[id].definition.name.name);
        for Overload { function, .. } in self.own_methods(id, &name) {
            if matches!(&function.body, FunctionBody::Defined(body) if !body.statements.is_empty()) {
                return Err(Diagnostic::unsupported(function.name.span, "a destructor").into());
            }
        }
        Ok(())
    }

    /// The methods of a name that a struct declares itself, rather than inherits.
    pub(in crate::semantic) fn own_methods(&self, id: usize, name: &str) -> Vec<Overload<'a>> {
        let symbols = self.scope_at(self.structs[id].scope).names.get(name);
        symbols.map_or_else(Vec::new, |symbols| overloads_among(symbols))
    }

    /// The functions that are declared inside the structs in use, other than templates' instances.
    pub fn methods(&self) -> Vec<Overload<'a>> {
        let mut methods = Vec::new();
        for entry in self
            .structs
            .iter()
            .filter(|entry| entry.definition.template.is_none())
        {
            let (definition, scope) = (entry.definition, entry.scope);
            for member in definition.members.iter().flatten() {
                if let Decl::Function(function) = member {
                    methods.push(Overload { function, scope });
                }
            }
        }
        methods
    }

    fn widest_scalar(&mut self, ty: &Type) -> Result<u32> {
        Ok(match ty {
            Type::Array(element, _) => self.widest_scalar(element)?,
            Type::Struct(_) => self.measure(ty)?.align.min(4),
            other => other.scalar().map_or(1, Scalar::size),
        })
    }

    /// The bases and fields in order, without their offsets.
    fn collect_fields(&mut self, id: usize) -> Result<Vec<Field<'a>>> {
        let field = |variable, ty| Field {
            variable,
            ty,
            offset: 0,
            size: 0,
            align: 1,
            first_part: 0,
        };
        let bases = self.structs[id].bases.iter();
        let mut fields: Vec<_> = bases
            .map(|base| field(None, Type::Struct(base.clone()).into()))
            .collect();
        for member in self.structs[id].definition.members.iter().flatten() {
            match member {
                Decl::Variable(variable) if variable.bit_width.is_some() => {
                    return Err(Diagnostic::unsupported(variable.span, "a bit-field").into());
                }
                Decl::Variable(variable) if is_field(variable) => {
                    fields.push(field(Some(&**variable), self.resolve_type(&variable.ty)?));
                }
                Decl::Struct(inner) if inner.is_transparent => {
                    if let Some(Symbol::Generic(generic)) =
                        self.lookup_in(self.scope, &inner.name.name, Wanted::Type).pop()
                        && let Symbol::Type(ty) = self.instantiate(generic, Vec::new())?
                    {
                        fields.push(field(None, ty));
                    }
                }
                _ => {}
            }
        }
        Ok(fields)
    }

    fn requested_alignment(&mut self, attributes: &'a [Attribute]) -> Result<u32> {
        let mut align = 1;
        for attribute in attributes {
            if let ("alignas" | "aligned", [argument]) =
                (attribute.name.name.trim_matches('_'), &attribute.arguments[..])
            {
                let bytes = u32::try_from(self.constant_integer(argument)?).ok();
                let bytes = bytes.filter(|bytes| bytes.is_power_of_two() && *bytes <= 1 << 16);
                align = align.max(bytes.ok_or_else(|| {
                    Diagnostic::error(argument.span, "an alignment must be a power of two, up to 65536")
                })?);
            }
        }
        Ok(align)
    }

    /// Whether a struct has a constructor that is neither defaulted nor deleted.
    pub(in crate::semantic) fn has_constructors(&self, id: usize) -> bool {
        let mut bodies = self.structs[id]
            .constructors
            .iter()
            .map(|constructor| &constructor.function.body);
        bodies.any(|body| matches!(body, FunctionBody::Defined(_) | FunctionBody::Declared))
    }

    /// Whether a part of an object of this type can change, even if the object is const.
    pub(in crate::semantic) fn holds_mutable(&mut self, ty: &Type) -> Result<bool> {
        match ty.innermost() {
            Type::Struct(ty) => Ok(self.struct_body(ty)?.holds_mutable),
            _ => Ok(false),
        }
    }

    /// Whether declaring an object of this type without an initialiser runs any code.
    pub(in crate::semantic) fn initializes_itself(&mut self, ty: &Type) -> Result<bool> {
        match ty {
            Type::Struct(ty) => Ok(self.struct_body(ty)?.initializes_itself),
            Type::Array(element, _) => self.initializes_itself(element),
            _ => Ok(false),
        }
    }
}
