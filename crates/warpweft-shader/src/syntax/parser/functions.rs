//! Functions, constructors, operators and their parameters.

use std::sync::Arc;

use super::attributes::refuse_vector_attribute;
use super::declarations::{Head, Site};
use super::names::Meaning;
use super::types::Modifiers;
use super::{Parse, Parser};
use crate::syntax::ast::{
    Decl, Function, FunctionBody, FunctionKind, Ident, MemberInitializer, Parameter, Path, PathSegment,
    Qualifiers, Type, TypeKind,
};
use crate::syntax::token::TokenKind;

impl Parser {
    /// Whether a constructor, destructor or conversion starts here. These have no result type.
    pub(super) fn at_special_member(&mut self, site: Site) -> bool {
        match site {
            Site::Block => false,
            Site::Struct(name) => {
                matches!(self.text(), "operator" | "~")
                    || (self.at(name)
                        && self.look_ahead(|parser| {
                            parser.type_path().is_ok_and(|path| path.segments.len() == 1) && parser.at("(")
                        }))
            }
            Site::Namespace => {
                matches!(self.peek_at(1).text.as_str(), "::" | "<")
                    && self.look_ahead(|parser| {
                        parser
                            .type_path()
                            .is_ok_and(|path| match path.segments.as_slice() {
                                [.., owner, last] if owner.ident.name == last.ident.name => parser.at("("),
                                _ => parser.at("::"),
                            })
                    })
            }
        }
    }

    /// The name in a declarator: a path, which may end in an operator or a destructor.
    pub(super) fn declared_name(&mut self) -> Parse<(Path, FunctionKind)> {
        let start = self.span();
        let mut segments = Vec::new();
        if !matches!(self.text(), "operator" | "~") {
            // In HLSL, `<` after a variable's name opens an annotation.
            let path = match self.attempt(|parser| parser.type_path().ok()) {
                Some(path) => path,
                None => Path::from_ident(self.ident()?),
            };
            if !self.eat("::") {
                return Ok((path, FunctionKind::Ordinary));
            }
            segments = path.segments;
        }
        let (ident, kind) = if self.eat("~") {
            let owner = self.ident()?;
            (
                Ident::new(format!("~{}", owner.name), owner.span),
                FunctionKind::Destructor,
            )
        } else if self.at("operator") && self.peek_at(1).is_identifier() {
            (self.word(), FunctionKind::Conversion)
        } else {
            (self.operator_name()?, FunctionKind::Operator)
        };
        let has_arguments = kind == FunctionKind::Operator && self.at("<");
        let arguments = has_arguments.then(|| self.template_arguments()).transpose()?;
        segments.push(PathSegment { ident, arguments });
        Ok((
            Path {
                is_global: false,
                segments,
                span: self.span_from(start),
            },
            kind,
        ))
    }

    pub(super) fn operator_name(&mut self) -> Parse<Ident> {
        let start = self.span();
        self.expect("operator")?;
        if self.peek().kind != TokenKind::Punctuation {
            return Err(self.expected("an operator"));
        }
        let length = if matches!(self.text(), "(" | "[") || self.at_shift_right() {
            2
        } else {
            1
        };
        let symbol: String = (0..length)
            .map(|distance| self.peek_at(distance).text.as_str())
            .collect();
        self.skip(length);
        Ok(Ident::new(format!("operator{symbol}"), self.span_from(start)))
    }

    /// Tells `T f(U);` from `T x(value);` at the opening parenthesis.
    pub(super) fn at_parameters(&mut self, site: Site) -> bool {
        if self.is_hlsl() || site != Site::Namespace {
            return self.is_hlsl() || site != Site::Block;
        }
        let ends_declaration = self.look_ahead(|parser| {
            parser.skip_group();
            matches!(parser.text(), ";" | ",")
        });
        !ends_declaration
            || self.look_ahead(|parser| {
                parser.scoped(Self::parameters).is_ok_and(|parameters| {
                    parameters
                        .first()
                        .is_none_or(|first| first.name.is_some() || parser.is_surely_type(&first.ty))
                })
            })
    }

    /// What follows a function's name.
    pub(super) fn function(
        &mut self,
        mut head: Head,
        mut result: Type,
        name: Path,
        kind: FunctionKind,
    ) -> Parse<Decl> {
        if kind == FunctionKind::Conversion {
            let base = self.specified_type(&mut Modifiers::default())?;
            result = self.indirect(base)?;
        }
        head.give_template_to_owner(&name);
        if kind == FunctionKind::Ordinary && head.template.is_some() {
            self.names.declare(name.name(), Meaning::Template);
        }
        let Modifiers {
            mut attributes,
            specifiers,
            ..
        } = head.modifiers;
        self.scoped(|parser| {
            let parameters = parser.parameters()?;
            let mut this_qualifiers = Qualifiers::default();
            while parser.qualifier(&mut this_qualifiers) || matches!(parser.text(), "noexcept" | "&" | "&&") {
                this_qualifiers.is_lvalue |= parser.eat("&");
                this_qualifiers.is_rvalue |= parser.eat("&&");
                if parser.eat("noexcept") && parser.at("(") {
                    parser.skip_group();
                }
            }
            parser.attributes(&mut attributes)?;
            refuse_vector_attribute(&attributes)?;
            if parser.eat("->") {
                result = parser.type_id()?;
            }
            // A semantic on the result means something only to the graphics stages.
            parser.annotations()?;
            let member_initializers = parser.member_initializers()?;
            let body = parser.function_body()?;
            Ok(Decl::Function(Arc::new(Function {
                template: head.template,
                owner_template: head.owner_template,
                attributes,
                specifiers,
                kind,
                result,
                name,
                parameters,
                this_qualifiers,
                member_initializers,
                body,
                position: parser.position,
                span: parser.span_from(head.start),
            })))
        })
    }

    fn member_initializers(&mut self) -> Parse<Vec<MemberInitializer>> {
        let mut initializers = Vec::new();
        while self.eat(if initializers.is_empty() { ":" } else { "," }) {
            let target = self.type_path()?;
            initializers.push(MemberInitializer {
                target,
                initializer: self.direct_initializer()?,
            });
        }
        Ok(initializers)
    }

    fn function_body(&mut self) -> Parse<FunctionBody> {
        let body = match (self.text(), self.peek_at(1).text.as_str()) {
            ("{", _) => return Ok(FunctionBody::Defined(self.block()?)),
            (";", _) => return self.expect(";").map(|()| FunctionBody::Declared),
            ("=", "default") => FunctionBody::Defaulted,
            ("=", "delete") => FunctionBody::Deleted,
            _ => return Err(self.expected("`{` or `;`")),
        };
        self.skip(2);
        self.expect(";").map(|()| body)
    }

    /// A parenthesised list, whose names are declared in the current scope.
    pub(super) fn parameters(&mut self) -> Parse<Vec<Parameter>> {
        self.expect("(")?;
        if self.at("void") && self.peek_at(1).is(")") {
            self.bump();
        }
        let parameters = self.list(")", Self::parameter)?;
        self.check_parameter_count(parameters.len());
        for name in parameters.iter().filter_map(|parameter| parameter.name.as_ref()) {
            self.names.declare_local(&name.name, Meaning::Value);
        }
        Ok(parameters)
    }

    fn parameter(&mut self) -> Parse<Parameter> {
        let start = self.span();
        let mut modifiers = Modifiers {
            attributes: self.leading_attributes()?,
            ..Modifiers::default()
        };
        let base = self.specified_type(&mut modifiers)?;
        let ty = self.indirect(base)?;
        let is_pack = self.eat("...");
        let (mut ty, name) = self.declarator(ty, &mut modifiers.attributes)?;
        // A function is passed as a pointer to it.
        if matches!(ty.kind, TypeKind::Function { .. }) {
            let span = ty.span;
            ty = Type::unqualified(TypeKind::Pointer(Box::new(ty)), span);
        }
        let annotations = self.annotations()?;
        let default = self.after("=", Self::assignment)?;
        let Modifiers {
            attributes,
            specifiers,
            ..
        } = modifiers;
        refuse_vector_attribute(&attributes)?;
        Ok(Parameter {
            attributes,
            specifiers,
            ty,
            is_pack,
            name,
            annotations,
            default,
            span: self.span_from(start),
        })
    }
}
