//! Declarations in files, namespaces, structs and blocks.

use std::sync::Arc;

use super::attributes::refuse_vector_attribute;
use super::names::{Meaning, is_matrix_type};
use super::types::{Modifiers, void_type};
use super::{Parse, Parser};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{
    Alias, Attribute, ConstantBuffer, Decl, Expr, FunctionKind, Ident, Initializer, Instantiation, Name,
    Namespace, Path, StaticAssert, Template, Type, TypeKind, Variable,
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

impl Head {
    /// In `template <typename T> int Owner<T>::name`, the one header is the owner's.
    pub fn give_template_to_owner(&mut self, name: &Path) {
        let mut owners = name.segments.iter().rev().skip(1);
        if self.owner_template.is_none() && owners.any(|owner| owner.arguments.is_some()) {
            self.owner_template = self.template.take();
        }
    }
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
            let (start, known, noted) = (self.position, declarations.len(), self.unit.mentions.len());
            let result = self.nested(|parser| {
                let attributes = parser.leading_attributes()?;
                parser.declaration(site, attributes, &mut declarations)
            });
            if let Err(error) = result {
                self.report(*error);
                self.recover(start);
            } else if site == Site::Namespace && self.unit.mentions.len() == noted {
                let words = self.tokens[start..self.position]
                    .iter()
                    .filter(|token| token.is_identifier());
                let words: Arc<[Name]> = words.map(|token| token.text.clone()).collect();
                let mentions = declarations[known..]
                    .iter()
                    .map(|new| (new.clone(), words.clone()));
                self.unit.mentions.extend(mentions);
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
            "public" | "private" | "protected" if next.is(":") => {
                self.access.is_private = !self.at("public");
                self.skip(2);
            }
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
            _ if site == Site::Namespace && self.at_effect_block() => self.skip_effect_block(),
            "template" if next.is("<") => self.template_declaration(site, attributes, output)?,
            "template" => output.push(self.instantiation(attributes)?),
            _ => {
                let head = self.head(attributes);
                self.plain_declaration(site, head, output)?;
            }
        }
        Ok(())
    }

    /// Whether a technique or a render state starts here. Only the effect framework reads those.
    fn at_effect_block(&self) -> bool {
        const KEYWORDS: [&str; 7] = [
            "technique",
            "technique10",
            "technique11",
            "fxgroup",
            "BlendState",
            "DepthStencilState",
            "RasterizerState",
        ];
        self.is_hlsl()
            && KEYWORDS.iter().any(|word| word.eq_ignore_ascii_case(self.text()))
            && self.names.meaning(self.text()).is_none()
            && matches!(
                self.peek_at(1 + usize::from(self.is_name_at(1))).text.as_str(),
                "{" | "<"
            )
    }

    fn skip_effect_block(&mut self) {
        while !self.at("{") && !self.at_end() {
            self.skip_group();
        }
        self.skip_group();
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
                self.names.declare(function.name.name(), Meaning::Template);
            }
            Some(Decl::Variable(variable)) if variable.template.is_some() => {
                self.names.declare(&variable.name.name, Meaning::Template)
            }
            Some(Decl::Struct(record)) => self.names.declare(&record.name.name, Meaning::Type),
            _ => {}
        }
        Ok(())
    }

    fn instantiation(&mut self, attributes: Vec<Attribute>) -> Parse<Decl> {
        self.bump();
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
        let attributes = modifiers.attributes;
        let instantiation = Instantiation { attributes, name, ty };
        Ok(Decl::Instantiation(Arc::new(instantiation)))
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
        // The members of an inline namespace join the one around it, so its name only has to lead there.
        if is_inline && !names.is_empty() {
            output.append(&mut declarations);
            let span = self.span();
            let around = Path {
                is_global: false,
                segments: Vec::new(),
                span,
            };
            declarations.push(Decl::UsingNamespace(around));
        }
        for segment in names.into_iter().rev() {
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
        let message = self.after(",", Self::string)?;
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

    fn using(&mut self, mut head: Head, output: &mut Vec<Decl>) -> Parse<Decl> {
        self.bump();
        let declaration = if self.eat("namespace") {
            Decl::UsingNamespace(self.type_path()?)
        } else if matches!(self.peek_at(1).text.as_str(), "=" | "[" | "__attribute__") {
            let name = self.ident()?;
            self.attributes(&mut head.modifiers.attributes)?;
            self.expect("=")?;
            let ty = match self.aliased_definition(output)? {
                Some(ty) => ty,
                None => self.attributed_type_id(&mut head.modifiers.attributes)?,
            };
            let ty = self.function_suffix(ty)?;
            self.alias(head, name, ty)
        } else {
            self.eat("typename");
            Decl::Using(self.declared_name()?.0)
        };
        self.expect(";")?;
        Ok(declaration)
    }

    /// The type in `using Name = struct { .. };`, whose declaration goes to `output`.
    fn aliased_definition(&mut self, output: &mut Vec<Decl>) -> Parse<Option<Type>> {
        // Without a body, `struct S` only names a type.
        let has_body = self.look_ahead(|parser| {
            while !matches!(parser.text(), ";" | "{") && !parser.at_end() {
                parser.skip_group();
            }
            parser.at("{")
        });
        let mut head = self.head(Vec::new());
        head.modifiers.is_typedef = true;
        let defined = has_body
            .then(|| self.type_definition(&mut head, output))
            .transpose()?;
        let Some(base) = defined.flatten() else {
            return Ok(None);
        };
        let base = self.qualify(base, &mut head.modifiers)?;
        let ty = self.indirect(base)?;
        self.array_suffixes(ty).map(Some)
    }

    fn alias(&mut self, head: Head, name: Ident, ty: Type) -> Decl {
        if ty.qualifiers.matrix_order.is_none() && self.is_matrix(&ty) {
            self.names.matrix_aliases.insert(name.name.clone());
        }
        self.names.declare(&name.name, Meaning::Type);
        Decl::Alias(Arc::new(Alias {
            template: head.template,
            attributes: head.modifiers.attributes,
            name,
            ty,
        }))
    }

    /// Whether a type is a matrix, and so takes the order of a `#pragma pack_matrix` unless it has its own.
    pub(super) fn is_matrix(&self, ty: &Type) -> bool {
        match &ty.kind {
            TypeKind::Array { element, .. } => {
                element.qualifiers.matrix_order.is_none() && self.is_matrix(element)
            }
            TypeKind::Named(path) => {
                let name = path.name();
                is_matrix_type(name)
                    || (name.eq_ignore_ascii_case("matrix") && self.names.meaning(name).is_none())
                    || (self.names.matrix_aliases.contains(name) && self.names.is_type(path))
            }
            _ => false,
        }
    }

    /// Modifiers, a type (which may be defined here), and any number of declarators.
    fn plain_declaration(&mut self, site: Site, mut head: Head, output: &mut Vec<Decl>) -> Parse<()> {
        if self.at("using") {
            let declaration = self.using(head, output)?;
            output.push(declaration);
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
            return self
                .variable(site, head, ty, Path::from_ident(name))
                .map(Decl::Variable);
        }
        if self.at(":") && matches!(site, Site::Struct(_)) {
            let padding = Ident::new("", self.span());
            return self
                .variable(site, head, ty, Path::from_ident(padding))
                .map(Decl::Variable);
        }
        if self.at("[") && !self.is_hlsl() {
            return Err(self.unsupported("a structured binding"));
        }
        let (path, kind) = self.declared_name()?;
        self.attributes(&mut head.modifiers.attributes)?;
        if self.at("(") && (kind != FunctionKind::Ordinary || self.at_parameters(site)) {
            return self.function(head, ty, path, kind);
        }

        let ty = self.array_suffixes(ty)?;
        self.variable(site, head, ty, path).map(Decl::Variable)
    }

    /// What follows a variable's declarator.
    fn variable(&mut self, site: Site, mut head: Head, ty: Type, path: Path) -> Parse<Arc<Variable>> {
        head.give_template_to_owner(&path);
        let mut owner = path.segments;
        let last = owner.remove(owner.len() - 1);
        let (name, specialization) = (last.ident, last.arguments);
        if !owner.is_empty() && site != Site::Namespace {
            return Err(Diagnostic::error(path.span, "a member cannot be defined here").into());
        }
        let Modifiers {
            mut attributes,
            specifiers,
            ..
        } = head.modifiers;
        self.attributes(&mut attributes)?;
        let annotations = self.annotations()?;
        let has_width = matches!(site, Site::Struct(_)) && self.eat(":");
        let bit_width = has_width.then(|| self.conditional()).transpose()?;
        let initializer = self.variable_initializer()?;
        self.attributes(&mut attributes)?;
        refuse_vector_attribute(&attributes)?;
        let is_field = matches!(site, Site::Struct(_)) && !specifiers.is_static;
        self.access.has_private_fields |= is_field && self.access.is_private;
        let shadows_type = site != Site::Block && self.names.meaning(&name.name) == Some(Meaning::Type);
        if !shadows_type && owner.is_empty() {
            self.names.declare(&name.name, Meaning::Value);
        }
        Ok(Arc::new(Variable {
            position: self.position,
            template: head.template,
            owner,
            owner_template: head.owner_template,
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
        self.variable(Site::Block, head, ty, Path::from_ident(name))
    }
}
