//! Structs, unions and enums.

use std::sync::Arc;

use super::declarations::{Head, Site};
use super::names::Meaning;
use super::types::named_type;
use super::{Parse, Parser};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{Decl, Enum, Ident, Namespace, Struct, Type};

/// What the labels `public:` and `private:` have said so far in one struct.
#[derive(Clone, Copy, Default)]
pub(super) struct Access {
    pub is_private: bool,
    pub has_private_fields: bool,
}

impl Parser {
    /// Reads a struct's or enum's declaration into `output` if one starts here, and returns its type.
    pub(super) fn type_definition(&mut self, head: &mut Head, output: &mut Vec<Decl>) -> Parse<Option<Type>> {
        let is_record = matches!(self.text(), "struct" | "class") || (self.at("union") && !self.is_hlsl());
        if !(is_record || self.at("enum")) || !self.look_ahead(Self::defines_type) {
            return Ok(None);
        }
        let name = if is_record {
            self.record(head, output)?
        } else {
            self.enumeration(head, output)?
        };
        Ok(Some(named_type(name)))
    }

    /// Tells `struct S { .. }` and `struct S;` from `struct S s;`.
    fn defines_type(&mut self) -> bool {
        while matches!(self.text(), "struct" | "class" | "union" | "enum") {
            self.bump();
        }
        let is_well_formed =
            self.attributes(&mut Vec::new()).is_ok() && (!self.is_name_at(0) || self.type_path().is_ok());
        !is_well_formed || matches!(self.text(), "{" | ":" | ";" | "final")
    }

    /// A name for a type that has none. In `typedef struct { .. } S;` it is `S`.
    fn invent_name(&mut self, head: &Head) -> Ident {
        let mut name = None;
        if head.modifiers.is_typedef {
            self.look_ahead(|parser| {
                parser.skip_group();
                name = parser.optional_ident().filter(|_| parser.at(";"));
                true
            });
        }
        name.unwrap_or_else(|| {
            self.anonymous_count += 1;
            Ident::new(format!("(unnamed type {})", self.anonymous_count), self.span())
        })
    }

    fn record(&mut self, head: &mut Head, output: &mut Vec<Decl>) -> Parse<Ident> {
        let packing = self.layouts.packing_at(self.position).filter(|_| !self.is_hlsl());
        let keyword = self.word().name;
        let is_union = keyword == "union";
        let mut attributes = Vec::new();
        self.attributes(&mut attributes)?;
        let namespaces = self.namespaces_before_name()?;
        let written = self.optional_ident();
        let is_named = written.is_some();
        let name = written.unwrap_or_else(|| self.invent_name(head));
        self.names.declare(&name.name, Meaning::Type);
        let specialization = self.at("<").then(|| self.template_arguments()).transpose()?;
        self.eat("final");

        let mut bases = Vec::new();
        while self.eat(if bases.is_empty() { ":" } else { "," }) {
            while matches!(self.text(), "public" | "protected" | "private") {
                self.bump();
            }
            bases.push(self.base_type()?);
        }
        let access = Access {
            is_private: keyword == "class",
            has_private_fields: false,
        };
        let outer = std::mem::replace(&mut self.access, access);
        let members = (!self.at(";"))
            .then(|| self.scoped(|parser| parser.braced_declarations(Site::Struct(&name.name))));
        let Access {
            has_private_fields, ..
        } = std::mem::replace(&mut self.access, outer);
        let members = members.transpose()?;
        self.attributes(&mut attributes)?;
        // Those before the keyword belong to the variable, if one follows.
        if self.at(";") || head.modifiers.is_typedef {
            attributes.extend(head.modifiers.attributes.iter().cloned());
        }
        if self.peek().starts_line && self.peek_at(1).is_identifier() {
            // The next declaration has begun.
            self.expect(";")?;
        }
        let is_transparent = !is_named && !head.modifiers.is_typedef && self.at(";");
        self.access.has_private_fields |= is_transparent && self.access.is_private;
        if !head.modifiers.specifiers.is_friend {
            let record = Decl::Struct(Arc::new(Struct {
                template: head.template.take(),
                attributes,
                is_union,
                name: name.clone(),
                specialization,
                is_transparent,
                bases,
                has_private_fields,
                packing,
                members,
                span: self.span_from(head.start),
            }));
            let enclose = |inner, name| {
                Decl::Namespace(Arc::new(Namespace {
                    name,
                    declarations: vec![inner],
                }))
            };
            output.push(namespaces.into_iter().rev().fold(record, enclose));
        }
        Ok(name)
    }

    /// The `a::b::` of `template <> struct a::b::Limits<half>`.
    fn namespaces_before_name(&mut self) -> Parse<Vec<Ident>> {
        let mut namespaces = Vec::new();
        while self.is_name_at(0) && self.peek_at(1).is("::") {
            if self.names.meaning(self.text()) == Some(Meaning::Type) {
                return Err(self.unsupported("defining a struct outside the struct that declares it"));
            }
            self.grow()?;
            namespaces.push(self.word());
            self.bump();
        }
        Ok(namespaces)
    }

    fn enumeration(&mut self, head: &Head, output: &mut Vec<Decl>) -> Parse<Ident> {
        self.bump();
        let is_scoped = self.eat("class") || self.eat("struct");
        let mut attributes = Vec::new();
        self.attributes(&mut attributes)?;
        let written = self.optional_ident();
        let underlying = self.after(":", Self::base_type)?;
        let name = written.unwrap_or_else(|| self.invent_name(head));
        self.names.declare(&name.name, Meaning::Type);
        let mut enumerators = Vec::new();
        if self.eat("{") {
            enumerators = self.list("}", |parser| {
                let name = parser.ident()?;
                parser.attributes(&mut Vec::new())?;
                if !is_scoped {
                    parser.names.declare(&name.name, Meaning::Value);
                }
                Ok((name, parser.after("=", Self::conditional)?))
            })?;
        }
        self.attributes(&mut attributes)?;
        if attributes
            .iter()
            .any(|its| matches!(its.word(), "alignas" | "aligned"))
        {
            return Err(Diagnostic::unsupported(name.span, "an enum with an alignment of its own").into());
        }
        output.push(Decl::Enum(Arc::new(Enum {
            name: name.clone(),
            is_scoped,
            is_packed: attributes.iter().any(|attribute| attribute.word() == "packed"),
            underlying,
            enumerators,
        })));
        Ok(name)
    }
}
