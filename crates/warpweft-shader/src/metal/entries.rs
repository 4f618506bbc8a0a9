//! The kernels of a library: its `kernel` functions, and the explicit instances of its kernel templates.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::Diagnostic;
use crate::reflection::GroupSize;
use crate::semantic::{Instance, Lowering, Result, Type, error_at};
use crate::source::Span;
use crate::syntax::ast::{
    Attribute, Decl, Expr, ExprKind, Function, FunctionBody, Instantiation, Literal, Path,
};
use crate::syntax::{LINKED, Parsed, UnitIndex};

pub struct Entry {
    /// What the host asks for.
    pub name: String,
    pub span: Span,
    source: Source,
}

enum Source {
    Function(Arc<Function>),
    Instantiation(Arc<Instantiation>),
}

pub fn find_attribute<'a>(attributes: &'a [Attribute], name: &str) -> Option<&'a Attribute> {
    attributes.iter().find(|attribute| attribute.name.name == name)
}

/// The argument of an attribute that takes one.
pub fn only_argument(attribute: &Attribute) -> Result<&Expr> {
    match &attribute.arguments[..] {
        [only] => Ok(only),
        _ => Err(error_at(
            attribute.span,
            format!("`{}` takes one argument", attribute.name.name),
        )),
    }
}

/// The value of an attribute's argument, which counts something.
pub fn count<'a>(cx: &mut Lowering<'a>, argument: &'a Expr) -> Result<u32> {
    let value = cx.constant_integer(argument)?;
    u32::try_from(value).map_err(|_| error_at(argument.span, format!("{value} is out of range here")))
}

/// As [`count`], but `None` if that waits for a function constant which has no value yet.
pub fn count_if_known<'a>(cx: &mut Lowering<'a>, argument: &'a Expr) -> Result<Option<u32>> {
    match count(cx, argument) {
        Err(_) if cx.is_unknown_integer(argument) => Ok(None),
        counted => counted.map(Some),
    }
}

/// In source order.
pub fn list(parsed: &Parsed) -> Vec<Entry> {
    let mut search = Search {
        parsed,
        entries: Vec::new(),
        declared: FxHashSet::default(),
    };
    search.visit(&parsed.unit.declarations, "");
    search.entries
}

pub fn check_names(entries: &[Entry]) -> Result<()> {
    let mut seen = FxHashMap::default();
    for entry in entries {
        if let Some(first) = seen.insert(&entry.name, entry.span) {
            let error = Diagnostic::error(entry.span, format!("two kernels are named `{}`", entry.name));
            return Err(error.with_label(first, "the first").into());
        }
    }
    Ok(())
}

struct Search<'a> {
    parsed: &'a Parsed,
    entries: Vec<Entry>,
    /// The names of the kernel templates so far.
    declared: FxHashSet<&'a str>,
}

impl<'a> Search<'a> {
    fn visit(&mut self, declarations: &'a [Decl], prefix: &str) {
        let is_kernel = |attributes| find_attribute(attributes, "kernel").is_some();
        for declaration in declarations {
            match declaration {
                Decl::Namespace(inner) if inner.name.name.starts_with(LINKED) => {}
                Decl::Namespace(inner) => {
                    self.visit(&inner.declarations, &format!("{prefix}{}::", inner.name.name))
                }
                Decl::Function(function) if is_kernel(&function.attributes) => {
                    if function
                        .template
                        .as_ref()
                        .is_some_and(|template| !template.parameters.is_empty())
                    {
                        self.declared.insert(function.name.name());
                    } else if matches!(function.body, FunctionBody::Defined(_)) {
                        self.add(
                            Source::Function(function.clone()),
                            &function.attributes,
                            &function.name,
                            prefix,
                        );
                    }
                }
                Decl::Instantiation(instantiation) => {
                    let Instantiation { attributes, name, .. } = &**instantiation;
                    if is_kernel(attributes) || self.declared.contains(name.name().as_str()) {
                        self.add(
                            Source::Instantiation(instantiation.clone()),
                            attributes,
                            name,
                            prefix,
                        );
                    }
                }
                _ => {}
            }
        }
    }

    fn add(&mut self, source: Source, attributes: &[Attribute], path: &Path, prefix: &str) {
        let host_name =
            find_attribute(attributes, "host_name").and_then(|attribute| attribute.arguments.first());
        let name = match host_name.map(|name| &name.kind) {
            Some(ExprKind::Literal(Literal::String(name))) => String::from_utf8_lossy(name).into_owned(),
            _ if path.last().arguments.is_none() => format!("{prefix}{}", path.name()),
            _ => format!("{prefix}{}", self.parsed.sources.text(path.span)),
        };
        self.entries.push(Entry {
            name,
            span: path.span,
            source,
        });
    }
}

impl Entry {
    /// The declarations that the kernel may need.
    pub fn excerpt(&self, index: &UnitIndex) -> Vec<Decl> {
        match &self.source {
            Source::Function(function) => index.excerpt(function.name.name(), None),
            Source::Instantiation(own) => index.excerpt(own.name.name(), Some(own)),
        }
    }

    /// The function that is the kernel.
    pub fn instance<'a>(&'a self, cx: &mut Lowering<'a>) -> Result<Rc<Instance<'a>>> {
        let instance = match &self.source {
            Source::Function(function) => {
                let overload = cx
                    .declared
                    .functions
                    .iter()
                    .find(|overload| std::ptr::eq(overload.function, &**function));
                overload.copied().map(|overload| cx.instance_of(overload))
            }
            Source::Instantiation(instantiation) => {
                let known = cx
                    .declared
                    .instantiations
                    .iter()
                    .find(|(known, _)| std::ptr::eq(*known, &**instantiation));
                known
                    .copied()
                    .map(|(_, scope)| cx.in_scope(scope, |cx| cx.instantiate_explicitly(instantiation)))
            }
        };
        let instance = instance.ok_or_else(|| cx.error(format!("`{}` is not declared", self.name)))??;
        match &instance.result {
            Some(result) if result.ty != Type::Void => {
                let message = format!(
                    "the kernel `{}` must return `void`, not `{}`",
                    self.name, result.ty
                );
                Err(error_at(instance.function.result.span, message))
            }
            _ => Ok(instance),
        }
    }

    pub fn group_size<'a>(&'a self, cx: &mut Lowering<'a>, instance: &Instance<'a>) -> Result<GroupSize> {
        let own: &'a [Attribute] = match &self.source {
            Source::Function(_) => &[],
            Source::Instantiation(instantiation) => &instantiation.attributes,
        };
        let find =
            |name| find_attribute(own, name).or_else(|| find_attribute(&instance.function.attributes, name));
        cx.in_scope(instance.scope, |cx| {
            if let Some(required) = find("required_threads_per_threadgroup") {
                let mut size = [1; 3];
                for (threads, argument) in size.iter_mut().zip(&required.arguments) {
                    *threads = thread_count(cx, argument)?.unwrap_or(1);
                }
                return Ok(GroupSize::Declared(size));
            }
            let most = find("max_total_threads_per_threadgroup")
                .map(only_argument)
                .transpose()?;
            Ok(GroupSize::AtDispatch {
                max_threads: most.map(|most| thread_count(cx, most)).transpose()?.flatten(),
            })
        })
    }
}

fn thread_count<'a>(cx: &mut Lowering<'a>, argument: &'a Expr) -> Result<Option<u32>> {
    match count_if_known(cx, argument)? {
        Some(0) => Err(error_at(argument.span, "a threadgroup needs at least one thread")),
        threads => Ok(threads),
    }
}
