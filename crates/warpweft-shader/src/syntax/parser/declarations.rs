//! Declarations in files, namespaces, structs and blocks.

use std::sync::Arc;

use super::names::Meaning;
use super::types::{Modifiers, void_type};
use super::{Parse, Parser};
use crate::source::Span;
use crate::syntax::ast::{
    Alias, Attribute, ConstantBuffer, Decl, Expr, FunctionKind, Ident, Initializer, Instantiation, Name,
    Namespace, StaticAssert, Template, Type, TypeKind, TypeOrExpr, Variable,
};
use crate::syntax::token::TokenKind;

/// Where a declaration stands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Site<'a> {
    Namespace,
    /// In the struct of this name.
    Struct(&'a Name),
    Block,
}

/// All that precedes a declaration's declarators.
#[derive(Clone)]
pub(super) struct Head {
    pub start: Span,
    first_token: usize,
    pub template: Option<Template>,
    pub owner_template: Option<Template>,
    pub modifiers: Modifiers,
}

impl Parser {
    pub(super) fn file(&mut self) -> Vec<Decl> {
        let mut declarations = self.declarations(Site::Namespace);
        while !self.at_end() {
            self.report(*self.error("this `}` closes nothing"));
            self.bump();
            declarations.extend(self.declarations(Site::Namespace));
        }
        declarations
    }

    /// Declarations up to a closing brace.
    fn declarations(&mut self, site: Site) -> Vec<Decl> {
        let mut declarations = Vec::new();
        while !self.at("}") && !self.at_end() {
            let start = self.position;
            let result = self.nested(|parser| {
                let attributes = parser.leading_attributes()?;
                parser.declaration(site, attributes, &mut declarations)
            });
            if let Err(error) = result {
                self.report(*error);
                self.recover(start);
            }
        }
        declarations
    }

    pub(super) fn braced_declarations(&mut self, site: Site) -> Parse<Vec<Decl>> {
        let open = self.span();
        self.expect("{")?;
        let declarations = self.declarations(site);
        self.close_brace(open)?;
        Ok(declarations)
    }

    pub(super) fn close_brace(&mut self, open: Span) -> Parse<()> {
        self.expect("}")
            .map_err(|error| error.with_label(open, "this `{` is never closed").into())
    }

    pub(super) fn declaration(
        &mut self,
        site: Site,
        attributes: Vec<Attribute>,
        output: &mut Vec<Decl>,
    ) -> Parse<()> {
        let next = self.peek_at(1);
        let precedes_string = next.kind == TokenKind::String;
        match self.text() {
            ";" => self.bump(),
            "public" | "private" | "protected" if next.is(":") => self.skip(2),
            "namespace" => self.namespace(output)?,
            "inline" if next.is("namespace") => self.namespace(output)?,
            "extern" if precedes_string => {
                self.skip(2);
                if self.at("{") {
                    output.extend(self.braced_declarations(site)?);
                }
            }
            "static_assert" | "_Static_assert" => output.push(self.static_assert()?),
            "cbuffer" | "tbuffer" if self.is_hlsl() => output.push(self.constant_buffer()?),
            "Shader" if precedes_string => {
                let error = self.unsupported("ShaderLab");
                return Err(error
                    .with_note("only compute shaders are compiled, not vertex or fragment stages")
                    .into());
            }
            "interface" if self.is_hlsl() && self.is_name_at(1) => {
                return Err(self.unsupported("`interface`"));
            }
            "template" if next.is("<") => self.template_declaration(site, attributes, output)?,
            "template" => output.push(self.instantiation(attributes)?),
            _ => {
                let head = self.head(attributes);
                self.plain_declaration(site, head, output)?;
            }
        }
        Ok(())
    }

    fn head(&self, attributes: Vec<Attribute>) -> Head {
        let modifiers = Modifiers {
            attributes,
            ..Modifiers::default()
        };
        Head {
            start: self.span(),
            first_token: self.position,
            template: None,
            owner_template: None,
            modifiers,
        }
    }

    fn template_declaration(
        &mut self,
        site: Site,
        attributes: Vec<Attribute>,
        output: &mut Vec<Decl>,
    ) -> Parse<()> {
        let first = output.len();
        self.scoped(|parser| {
            let mut head = parser.head(attributes);
            head.template = Some(parser.template_header()?);
            if parser.at("template") {
                head.owner_template = head.template.replace(parser.template_header()?);
            }
            head.modifiers.attributes.extend(parser.leading_attributes()?);
            parser.plain_declaration(site, head, output)
        })?;
        // The template's own name outlives the scope of its parameters.
        match output.get(first) {
            Some(Decl::Function(function)) if function.kind == FunctionKind::Ordinary => {
                self.names
                    .declare(&function.name.last().ident.name, Meaning::Template);
            }
            Some(Decl::Variable(variable)) => self.names.declare(&variable.name.name, Meaning::Template),
            Some(Decl::Struct(record)) => self.names.declare(&record.name.name, Meaning::Type),
            _ => {}
        }
        Ok(())
    }

    fn instantiation(&mut self, attributes: Vec<Attribute>) -> Parse<Decl> {
        let start = self.word().span;
        let mut modifiers = Modifiers {
            attributes,
            ..Modifiers::default()
        };
        let base = self.specified_type(&mut modifiers)?;
        let ty = self.indirect(base)?;
        // `template struct S<int>;` has no declarator.
        let name = match &ty.kind {
            TypeKind::Named(path) if self.at(";") => path.clone(),
            _ => self.type_path()?,
        };
        let ty = self.function_suffix(ty)?;
        self.attributes(&mut modifiers.attributes)?;
        self.expect(";")?;
        let span = self.span_from(start);
        Ok(Decl::Instantiation(Arc::new(Instantiation {
            attributes: modifiers.attributes,
            name,
            ty,
            span,
        })))
    }

    fn namespace(&mut self, output: &mut Vec<Decl>) -> Parse<()> {
        let is_inline = self.eat("inline");
        self.bump();
        let names = if self.at("{") {
            Vec::new()
        } else {
            self.type_path()?.segments
        };
        let mut declarations = if self.eat("=") {
            let target = self.type_path()?;
            self.expect(";")?;
            vec![Decl::UsingNamespace(target)]
        } else {
            self.braced_declarations(Site::Namespace)?
        };
        for segment in names.into_iter().rev().filter(|_| !is_inline) {
            self.grow()?;
            declarations = vec![Decl::Namespace(Arc::new(Namespace {
                name: segment.ident,
                declarations,
            }))];
        }
        output.append(&mut declarations);
        Ok(())
    }

    fn static_assert(&mut self) -> Parse<Decl> {
        let start = self.word().span;
        self.expect("(")?;
        let condition = self.assignment()?;
        let message = if self.eat(",") { Some(self.string()?) } else { None };
        self.expect(")")?;
        self.expect(";")?;
        Ok(Decl::StaticAssert(Arc::new(StaticAssert {
            condition,
            message,
            span: self.span_from(start),
        })))
    }

    fn constant_buffer(&mut self) -> Parse<Decl> {
        let keyword = self.word();
        let name = self.optional_ident().unwrap_or(keyword);
        let annotations = self.annotations()?;
        let members = self.braced_declarations(Site::Namespace)?;
        Ok(Decl::ConstantBuffer(Arc::new(ConstantBuffer {
            name,
            annotations,
            members,
        })))
    }

    fn using(&mut self, head: Head) -> Parse<Decl> {
        self.bump();
        let declaration = if self.eat("namespace") {
            Decl::UsingNamespace(self.type_path()?)
        } else if self.peek_at(1).is("=") {
            let name = self.ident()?;
            self.bump();
            let ty = self.type_id()?;
            let ty = self.function_suffix(ty)?;
            self.alias(head, name, ty)
        } else {
            self.eat("typename");
            Decl::Using(self.declared_name()?.0)
        };
        self.expect(";")?;
        Ok(declaration)
    }

    fn alias(&mut self, head: Head, name: Ident, ty: Type) -> Decl {
        self.names.declare(&name.name, Meaning::Type);
        Decl::Alias(Arc::new(Alias {
            template: head.template,
            attributes: head.modifiers.attributes,
            name,
            ty,
        }))
    }

    /// Modifiers, a type (which may be defined here), and any number of declarators.
    fn plain_declaration(&mut self, site: Site, mut head: Head, output: &mut Vec<Decl>) -> Parse<()> {
        if self.at("using") {
            output.push(self.using(head)?);
            return Ok(());
        }
        self.modifiers(&mut head.modifiers)?;
        if self.is_hlsl() && self.at("[") {
            head.modifiers.attributes.extend(self.leading_attributes()?);
            self.modifiers(&mut head.modifiers)?;
        }
        if self.at_special_member(site) {
            let (result, (name, kind)) = (void_type(self.span()), self.declared_name()?);
            let kind = if kind == FunctionKind::Ordinary {
                FunctionKind::Constructor
            } else {
                kind
            };
            output.push(self.function(head, result, name, kind)?);
            return Ok(());
        }
        let defined = self.type_definition(&mut head, output)?;
        let is_definition = defined.is_some();
        let base = defined.map_or_else(|| self.base_type(), Ok)?;
        let base = self.qualify(base, &mut head.modifiers)?;
        if is_definition && self.eat(";") {
            return Ok(());
        }
        let head_length = self.position - head.first_token;
        loop {
            let declaration = if head.modifiers.is_typedef {
                self.typedef(head.clone(), base.clone())?
            } else {
                Some(self.variable_or_function(site, head.clone(), base.clone())?)
            };
            let is_function = matches!(declaration, Some(Decl::Function(_)));
            output.extend(declaration);
            if is_function {
                return Ok(());
            }
            if !self.eat(",") {
                return self.expect(";");
            }
            // Each declarator holds a copy of the head.
            self.charge(head_length);
        }
    }

    /// `None` for `typedef struct S S;`, which adds nothing.
    fn typedef(&mut self, mut head: Head, base: Type) -> Parse<Option<Decl>> {
        let (ty, name) = self.declarator(base, &mut head.modifiers.attributes)?;
        let name = name.ok_or_else(|| self.expected("the type's new name"))?;
        let renames_itself = matches!(&ty.kind, TypeKind::Named(path)
            if path.as_ident().is_some_and(|old| old.name == name.name));
        Ok((!renames_itself).then(|| self.alias(head, name, ty)))
    }

    fn variable_or_function(&mut self, site: Site, mut head: Head, base: Type) -> Parse<Decl> {
        let ty = self.indirect(base)?;
        self.attributes(&mut head.modifiers.attributes)?;
        if self.at_parenthesized_declarator() {
            let (ty, name) = self.declarator(ty, &mut head.modifiers.attributes)?;
            let name = name.ok_or_else(|| self.expected("a name"))?;
            return self.variable(site, head, ty, name, None).map(Decl::Variable);
        }
        if self.at("[") && !self.is_hlsl() {
            return Err(self.unsupported("a structured binding"));
        }
        let (mut path, kind) = self.declared_name()?;
        self.attributes(&mut head.modifiers.attributes)?;
        if self.at("(") && (kind != FunctionKind::Ordinary || self.at_parameters(site)) {
            return self.function(head, ty, path, kind);
        }
        let last = path.segments.remove(path.segments.len() - 1);
        let ty = self.array_suffixes(ty)?;
        self.variable(site, head, ty, last.ident, last.arguments)
            .map(Decl::Variable)
    }

    /// What follows a variable's declarator.
    fn variable(
        &mut self,
        site: Site,
        head: Head,
        ty: Type,
        name: Ident,
        specialization: Option<Vec<TypeOrExpr>>,
    ) -> Parse<Arc<Variable>> {
        let Modifiers {
            mut attributes,
            specifiers,
            ..
        } = head.modifiers;
        self.attributes(&mut attributes)?;
        let annotations = self.annotations()?;
        let bit_width = if matches!(site, Site::Struct(_)) && self.eat(":") {
            Some(self.conditional()?)
        } else {
            None
        };
        let initializer = self.variable_initializer()?;
        self.attributes(&mut attributes)?;
        let shadows_type = site != Site::Block && self.names.meaning(&name.name) == Some(Meaning::Type);
        if !shadows_type {
            self.names.declare(&name.name, Meaning::Value);
        }
        Ok(Arc::new(Variable {
            position: self.position,
            template: head.template,
            attributes,
            specifiers,
            ty,
            name,
            specialization,
            annotations,
            bit_width,
            initializer,
            span: self.span_from(head.start),
        }))
    }

    fn variable_initializer(&mut self) -> Parse<Option<Initializer>> {
        if self.at("=") && self.peek_at(1).is("sampler_state") {
            self.skip(2);
        } else if self.eat("=") {
            return Ok(Some(Initializer::Value(self.assignment()?)));
        }
        match self.text() {
            "{" if self.is_hlsl() => Ok(Some(Initializer::SamplerState(self.sampler_state()?))),
            "{" | "(" if !self.is_hlsl() => self.direct_initializer().map(Some),
            _ => Ok(None),
        }
    }

    /// `(a, b)` or `{a, b}`.
    pub(super) fn direct_initializer(&mut self) -> Parse<Initializer> {
        match self.text() {
            "{" => Ok(Initializer::Value(self.braced_list()?)),
            _ => Ok(Initializer::Arguments(self.arguments()?)),
        }
    }

    fn sampler_state(&mut self) -> Parse<Vec<(Ident, Expr)>> {
        self.expect("{")?;
        let mut states = Vec::new();
        while !self.eat("}") {
            let name = self.ident()?;
            self.expect("=")?;
            let is_angled = self.eat("<");
            states.push((name, self.bracketed(is_angled, Self::conditional)?));
            if is_angled {
                self.expect(">")?;
            }
            self.expect(";")?;
        }
        Ok(states)
    }

    /// One variable without a `;`, as in `for (T x : range)` and `if (T x = value)`.
    pub(super) fn lone_variable(&mut self) -> Parse<Arc<Variable>> {
        let mut head = self.head(Vec::new());
        let base = self.specified_type(&mut head.modifiers)?;
        let (ty, name) = (self.indirect(base)?, self.ident()?);
        self.variable(Site::Block, head, ty, name, None)
    }
}
