//! Specifiers, types and declarators.

use super::attributes::refuse_vector_attribute;
use super::names::Meaning;
use super::{Parse, Parser};
use crate::source::Span;
use crate::syntax::ast::{
    AddressSpace, Attribute, Ident, MatrixOrder, Normalization, Path, Qualifiers, Specifiers, Type, TypeKind,
};

use crate::syntax::legacy_type;

/// The words around a declaration's base type.
#[derive(Clone, Default)]
pub(super) struct Modifiers {
    pub attributes: Vec<Attribute>,
    pub specifiers: Specifiers,
    pub qualifiers: Qualifiers,
    pub is_typedef: bool,
}

/// A `*` or `&` in a declarator.
type Indirection = (fn(Box<Type>) -> TypeKind, Qualifiers);

pub(super) fn named_type(name: Ident) -> Type {
    let span = name.span;
    Type::unqualified(TypeKind::Named(Path::from_ident(name)), span)
}

pub(super) fn void_type(span: Span) -> Type {
    named_type(Ident::new("void", span))
}

fn apply_indirections(mut ty: Type, indirections: Vec<Indirection>) -> Type {
    for (wrap, qualifiers) in indirections {
        let (span, kind) = (ty.span, wrap(Box::new(ty)));
        ty = Type {
            kind,
            qualifiers,
            span,
        };
    }
    ty
}

impl Parser {
    /// Reads one qualifier, if one is here.
    pub(super) fn qualifier(&mut self, qualifiers: &mut Qualifiers) -> bool {
        let precedes_word = self.peek_at(1).is_identifier();
        match (self.text(), self.is_hlsl()) {
            ("const", _) => qualifiers.is_const = true,
            ("volatile", _) => qualifiers.is_volatile = true,
            ("__restrict" | "__restrict__", _) => {}
            ("restrict", false) if precedes_word => {}
            ("thread", false) => qualifiers.address_space = Some(AddressSpace::Thread),
            ("device", false) => qualifiers.address_space = Some(AddressSpace::Device),
            ("constant", false) => qualifiers.address_space = Some(AddressSpace::Constant),
            ("threadgroup", false) | ("groupshared", true) => {
                qualifiers.address_space = Some(AddressSpace::Threadgroup);
            }
            ("threadgroup_imageblock" | "ray_data" | "object_data", false) if precedes_word => {
                qualifiers.address_space = Some(AddressSpace::Graphics);
            }
            ("row_major", true) => qualifiers.matrix_order = Some(MatrixOrder::RowMajor),
            ("column_major", true) => qualifiers.matrix_order = Some(MatrixOrder::ColumnMajor),
            ("unorm", true) if precedes_word => qualifiers.normalization = Some(Normalization::Unsigned),
            ("snorm", true) if precedes_word => qualifiers.normalization = Some(Normalization::Signed),
            _ => return false,
        }
        self.bump();
        true
    }

    /// Reads one specifier, if one is here.
    pub(super) fn specifier(&mut self, modifiers: &mut Modifiers) -> bool {
        let specifiers = &mut modifiers.specifiers;
        match (self.text(), self.is_hlsl()) {
            ("static", _) => specifiers.is_static = true,
            ("extern", _) => specifiers.is_extern = true,
            ("typedef", _) => modifiers.is_typedef = true,
            ("inline", _) | ("__inline" | "__inline__" | "__extension__", false) => {}
            ("mutable", false) => specifiers.is_mutable = true,
            ("constexpr", false) => specifiers.is_constexpr = true,
            ("explicit", false) => specifiers.is_explicit = true,
            ("friend", false) => specifiers.is_friend = true,
            ("coherent", false) if matches!(self.peek_at(2).text.as_str(), "device" | "system") => {
                modifiers.qualifiers.is_volatile = true;
                self.skip(3);
            }
            _ => return self.contextual_specifier(modifiers),
        }
        self.bump();
        true
    }

    /// Words such as `out`, `sample` and `kernel` are names too, except before another word.
    fn contextual_specifier(&mut self, modifiers: &mut Modifiers) -> bool {
        let next = self.peek_at(1);
        let precedes_word =
            next.is_identifier() || (next.is("[") && self.at("kernel") && !self.is_value("kernel"));
        if !precedes_word {
            return false;
        }
        let specifiers = &mut modifiers.specifiers;
        match (self.text(), self.is_hlsl()) {
            ("in", true) => specifiers.is_in = true,
            ("out", true) => specifiers.is_out = true,
            ("inout", true) => (specifiers.is_in, specifiers.is_out) = (true, true),
            ("uniform", true) => {}
            ("precise", true) => self.unit.declares_precise = true,
            ("globallycoherent" | "reordercoherent", true) => specifiers.is_coherent = true,
            _ if self.names.meaning(self.text()) == Some(Meaning::Type) => return false,
            (
                "shared" | "export" | "linear" | "centroid" | "sample" | "nointerpolation" | "noperspective",
                true,
            )
            | ("point" | "line" | "triangle" | "lineadj" | "triangleadj", true)
            | ("vertices" | "indices" | "primitives" | "payload", true) => {}
            ("kernel" | "vertex" | "fragment", false) => {
                let name = self.word();
                modifiers.attributes.push(Attribute {
                    span: name.span,
                    name,
                    arguments: Vec::new(),
                });
                return true;
            }
            _ => return false,
        }
        self.bump();
        true
    }

    /// Reads any attributes, specifiers and qualifiers.
    pub(super) fn modifiers(&mut self, modifiers: &mut Modifiers) -> Parse<()> {
        loop {
            self.attributes(&mut modifiers.attributes)?;
            if !self.qualifier(&mut modifiers.qualifiers) && !self.specifier(modifiers) {
                return Ok(());
            }
        }
    }

    /// Reads the modifiers that follow a base type, and gives the type all the qualifiers.
    pub(super) fn qualify(&mut self, base: Type, modifiers: &mut Modifiers) -> Parse<Type> {
        self.modifiers(modifiers)?;
        let mut qualifiers = modifiers.qualifiers;
        if let Some(order) = self.layouts.matrix_order_before(self.position)
            && self.is_matrix(&base)
        {
            qualifiers.matrix_order.get_or_insert(order);
        }
        Ok(Type { qualifiers, ..base })
    }

    /// A base type with the modifiers on both sides of it.
    pub(super) fn specified_type(&mut self, modifiers: &mut Modifiers) -> Parse<Type> {
        self.modifiers(modifiers)?;
        let base = self.base_type()?;
        self.qualify(base, modifiers)
    }

    /// A type with no qualifier, `*` or `[]`.
    pub(super) fn base_type(&mut self) -> Parse<Type> {
        let start = self.span();
        let kind = match self.text() {
            "unsigned" | "signed" => return Ok(self.integer_type()),
            "long" | "short" if !self.is_hlsl() => return Ok(self.integer_type()),
            "auto" if self.names.meaning("auto").is_none() => {
                self.bump();
                TypeKind::Auto
            }
            "decltype" | "__typeof__" | "__typeof" if !self.is_hlsl() => self.decltype()?,
            "typename" | "struct" | "class" | "enum" => {
                self.bump();
                return self.nested(Self::base_type);
            }
            _ if self.is_name_at(0) || self.at("::") => TypeKind::Named(self.type_path()?),
            _ => return Err(self.expected("a type")),
        };
        Ok(Type::unqualified(kind, self.span_from(start)))
    }

    fn decltype(&mut self) -> Parse<TypeKind> {
        let is_typeof = self.word().name != "decltype";
        self.expect("(")?;
        if self.eat("auto") {
            return self.expect(")").map(|()| TypeKind::DecltypeAuto);
        }
        let operand = Box::new(self.bracketed(false, Self::expression)?);
        self.expect(")")?;
        if is_typeof {
            return Ok(TypeKind::TypeOf(operand));
        }
        let members = if self.at("::") {
            self.type_path()?.segments
        } else {
            Vec::new()
        };
        Ok(TypeKind::Decltype { operand, members })
    }

    /// Turns C's spellings of several words into one.
    fn integer_type(&mut self) -> Type {
        let start = self.span();
        let mut is_unsigned = false;
        let mut stem = "int".to_owned();
        loop {
            match self.text() {
                "unsigned" => is_unsigned = true,
                "signed" | "int" => {}
                word @ ("char" | "short" | "long" | "int1" | "int2" | "int3" | "int4") => {
                    stem = word.to_owned()
                }
                _ => break,
            }
            self.bump();
        }
        let name = match stem.as_str() {
            _ if is_unsigned => format!("u{stem}"),
            "char" => "signed char".to_owned(),
            _ => stem,
        };
        named_type(Ident::new(name, self.span_from(start)))
    }

    /// A type without a name, as in a cast or a template's argument.
    pub(super) fn type_id(&mut self) -> Parse<Type> {
        let mut attributes = Vec::new();
        let ty = self.attributed_type_id(&mut attributes)?;
        refuse_vector_attribute(&attributes).map(|()| ty)
    }

    /// A type without a name, whose attributes join a list.
    pub(super) fn attributed_type_id(&mut self, attributes: &mut Vec<Attribute>) -> Parse<Type> {
        let mut modifiers = Modifiers::default();
        let base = self.specified_type(&mut modifiers)?;
        attributes.append(&mut modifiers.attributes);
        let ty = self.indirect(base)?;
        if !self.is_surely_type(&ty) {
            return Ok(ty);
        }
        if self.at_parenthesized_declarator() && !self.is_name_at(2) {
            return Ok(self.declarator(ty, attributes)?.0);
        }
        self.array_suffixes(ty)
    }

    /// Whether what was parsed as a type could not as well be an expression.
    pub(super) fn is_surely_type(&self, ty: &Type) -> bool {
        match &ty.kind {
            TypeKind::Named(path) => {
                let is_legacy = |ident: &Ident| {
                    legacy_type(&ident.name).is_some() && self.names.meaning(&ident.name).is_none()
                };
                ty.qualifiers != Qualifiers::default()
                    || self.names.is_type(path)
                    || (self.is_hlsl() && path.as_ident().is_some_and(is_legacy))
            }
            _ => true,
        }
    }

    fn indirections(&mut self) -> Parse<Vec<Indirection>> {
        let mut indirections = Vec::<Indirection>::new();
        while !self.is_hlsl() && matches!(self.text(), "*" | "&" | "&&") {
            let wrap = if self.at("*") {
                TypeKind::Pointer
            } else {
                TypeKind::Reference
            };
            let mut qualifiers = Qualifiers {
                is_rvalue: self.at("&&"),
                ..Qualifiers::default()
            };
            self.bump();
            self.grow()?;
            while self.qualifier(&mut qualifiers) {}
            indirections.push((wrap, qualifiers));
        }
        Ok(indirections)
    }

    /// Applies any `*` and `&` to a type.
    pub(super) fn indirect(&mut self, base: Type) -> Parse<Type> {
        self.nested(|parser| Ok(apply_indirections(base, parser.indirections()?)))
    }

    pub(super) fn array_suffixes(&mut self, element: Type) -> Parse<Type> {
        if !self.at("[") || self.at_double_bracket() {
            return Ok(element);
        }
        self.bump();
        let length = if self.at("]") {
            None
        } else {
            Some(Box::new(self.bracketed(false, Self::expression)?))
        };
        self.expect("]")?;
        let element = Box::new(self.nested(|parser| parser.array_suffixes(element))?);
        let span = element.span;
        Ok(Type::unqualified(TypeKind::Array { element, length }, span))
    }

    /// Whether `(&name)[..]`, `(*name)(..)` or `(name)(..)` starts here.
    pub(super) fn at_parenthesized_declarator(&mut self) -> bool {
        !self.is_hlsl()
            && self.at("(")
            && self.look_ahead(|parser| {
                parser.bump();
                let is_indirect = parser.indirections().is_ok_and(|found| !found.is_empty());
                let is_named = parser.optional_ident().is_some();
                (is_indirect || is_named)
                    && parser.eat(")")
                    && (parser.at("(") || (is_indirect && parser.at("[")))
            })
    }

    /// What follows the base type of a parameter or alias, where the name is optional.
    pub(super) fn declarator(
        &mut self,
        base: Type,
        attributes: &mut Vec<Attribute>,
    ) -> Parse<(Type, Option<Ident>)> {
        let ty = self.indirect(base)?;
        let is_parenthesized = self.at_parenthesized_declarator();
        let mut inner = Vec::new();
        if is_parenthesized {
            self.bump();
            inner = self.indirections()?;
        }
        let name = self.optional_ident();
        if is_parenthesized {
            self.expect(")")?;
        }
        self.attributes(attributes)?;
        let ty = self.function_suffix(ty)?;
        let ty = self.array_suffixes(ty)?;
        self.attributes(attributes)?;
        Ok((apply_indirections(ty, inner), name))
    }

    /// Makes `result` the result of a function type, if parameters follow.
    pub(super) fn function_suffix(&mut self, result: Type) -> Parse<Type> {
        if self.is_hlsl() || !self.at("(") {
            return Ok(result);
        }
        let parameters = self.scoped(Self::parameters)?;
        let (span, result) = (result.span, Box::new(result));
        Ok(Type::unqualified(TypeKind::Function { result, parameters }, span))
    }
}
