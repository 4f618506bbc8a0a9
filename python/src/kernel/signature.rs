//! What the names of a call mean to a kernel. That is worked out once for each set of them.

use pyo3::prelude::*;
use pyo3::types::PyString;
use warpweft::{
    BufferKind, Parameter, ParameterKind, ResourceAccess, Result, Shader, ShaderKernel, TextureKind,
};

use super::Argument;
use super::call::Leftovers;
use super::constant::{Form, Numbers};
use crate::dtype::Element;
use crate::process::detached;

/// A value that picks the kernel's code, and so has to be known before its parameters are.
#[derive(Clone, PartialEq)]
pub enum Choice {
    Keyword(bool),
    FunctionConstant(Numbers),
}

pub enum Role {
    /// A choice, or a parameter that the code does not reach.
    Settled,
    /// The element is that of a buffer which is bound in its place.
    Constant(Form, Option<Element>),
    Buffer {
        /// None if it takes any bytes.
        element: Option<Element>,
        /// That of the numbers which can stand for a buffer that is only read.
        form: Form,
        is_written: bool,
        is_counted: bool,
    },
    Texture {
        kind: TextureKind,
        has_integers: bool,
        is_written: bool,
    },
    Sampler,
    Threadgroup,
    /// An array of resources, or a struct that holds some. Each part is a parameter of its own.
    Compound,
    /// No parameter has the name.
    Unknown,
}

/// A kernel for calls with these names and choices. Each such call gives every value, so none sees another's.
pub struct Signature {
    keys: Vec<Py<PyString>>,
    choices: Vec<(String, Choice)>,
    pub roles: Vec<(String, Role)>,
    pub kernel: ShaderKernel,
    pub leftovers: Leftovers,
    pub has_run: bool,
}

impl Signature {
    pub fn new(
        py: Python<'_>,
        base: &ShaderKernel,
        arguments: &[Argument<'_>],
        choices: Vec<(String, Choice)>,
    ) -> PyResult<Self> {
        let (kernel, parameters, accesses) = detached(py, || specialise(base, &choices))?;
        let mut roles = Vec::new();
        for (key, _) in arguments {
            let name = key.to_str()?;
            let role = match choices.iter().any(|choice| choice.0 == name) {
                true => Role::Settled,
                false => role_of(name, &parameters, &accesses),
            };
            roles.push((name.to_owned(), role));
        }
        Ok(Self {
            keys: arguments.iter().map(|(key, _)| key.clone().unbind()).collect(),
            choices,
            roles,
            kernel,
            leftovers: Leftovers::default(),
            has_run: false,
        })
    }

    pub fn suits(&self, arguments: &[Argument<'_>], choices: &[(String, Choice)]) -> bool {
        // The names in a program's text are interned.
        let is_same = |(index, (key, _)): (usize, &Argument<'_>)| {
            key.is(&self.keys[index]) || *key == *self.roles[index].0
        };
        self.keys.len() == arguments.len()
            && arguments.iter().enumerate().all(is_same)
            && self.choices == choices
    }
}

/// The arguments that are keywords or function constants.
pub fn choices_among(shader: &Shader, arguments: &[Argument<'_>]) -> PyResult<Vec<(String, Choice)>> {
    let mut choices = Vec::new();
    if shader
        .keywords()
        .chain(shader.function_constants())
        .next()
        .is_none()
    {
        return Ok(choices);
    }
    for (key, value) in arguments {
        let name = key.to_str()?;
        if shader.keywords().any(|keyword| keyword == name) {
            choices.push((name.to_owned(), Choice::Keyword(value.is_truthy()?)));
        } else if shader.function_constants().any(|constant| constant == name) {
            choices.push((
                name.to_owned(),
                Choice::FunctionConstant(Form::Loose.numbers(name, value)?),
            ));
        }
    }
    Ok(choices)
}

/// A new kernel like `base` with these choices, and what it takes.
pub fn specialise(
    base: &ShaderKernel,
    choices: &[(String, Choice)],
) -> Result<(ShaderKernel, Vec<Parameter>, Vec<ResourceAccess>)> {
    let kernel = base.shader().kernel(base.name())?;
    for (name, choice) in choices {
        match choice {
            Choice::Keyword(is_on) => kernel.set_keyword(name, *is_on)?,
            Choice::FunctionConstant(numbers) => kernel.set_numbers(name, numbers)?,
        };
    }
    let (parameters, accesses) = (kernel.parameters()?, kernel.accesses()?);
    Ok((kernel, parameters, accesses))
}

fn role_of(name: &str, parameters: &[Parameter], accesses: &[ResourceAccess]) -> Role {
    // Every element of an array is like the first, which may be the only one listed.
    let first = with_first_elements(name);
    let is_named = |parameter: &&Parameter| match parameter.array_length {
        Some(_) => [name, &first].contains(&&*format!("{}[0]", parameter.name)),
        None => parameter.name == name,
    };
    let found = parameters.iter().find(is_named);
    let Some(parameter) = found.or_else(|| {
        parameters
            .iter()
            .find(|it| it.array_length.is_none() && it.name == first)
    }) else {
        let holds = |parameter: &Parameter| lies_in(&parameter.name, &first);
        let is_part_of = |parameter: &Parameter| lies_in(&first, &parameter.name);
        return match (parameters.iter().any(holds), parameters.iter().any(is_part_of)) {
            (true, _) => Role::Compound,
            (false, true) => Role::Constant(Form::Loose, None),
            (false, false) => Role::Unknown,
        };
    };

    // Until an array of resources has its length, only the declaration says what the code does with an element.
    let is_element = name.contains('[');
    let access = accesses.iter().find(|access| access.name == parameter.name);
    let is_written = |writable: bool| writable && (is_element || access.is_some_and(|it| it.is_written));
    match &parameter.kind {
        _ if !parameter.is_used && !is_element => Role::Settled,
        ParameterKind::Constant { layout, .. } => {
            Role::Constant(Form::of(layout), Some(Element::new(&parameter.type_name, layout)))
        }
        ParameterKind::Buffer {
            element,
            kind,
            writable,
            ..
        } => Role::Buffer {
            element: (*kind != BufferKind::Bytes).then(|| Element::new(&parameter.type_name, element)),
            form: Form::Array(Box::new(Form::of(element)), None),
            is_written: is_written(*writable),
            is_counted: access.is_some_and(|access| access.counts_up || access.counts_down),
        },
        ParameterKind::Texture {
            kind,
            format,
            writable,
            ..
        } => Role::Texture {
            kind: *kind,
            has_integers: format.is_integer(),
            is_written: is_written(*writable),
        },
        ParameterKind::Sampler { .. } => Role::Sampler,
        ParameterKind::Threadgroup { .. } => Role::Threadgroup,
        _ => Role::Constant(Form::Loose, None),
    }
}

/// Whether a path is `outer`, or leads on from it.
fn lies_in(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// `lists[2].items[1]` as `lists[0].items[0]`.
fn with_first_elements(path: &str) -> String {
    let steps = path.split('[').map(|step| match step.split_once(']') {
        Some((_, rest)) => format!("0]{rest}"),
        None => step.to_owned(),
    });
    steps.collect::<Vec<_>>().join("[")
}
