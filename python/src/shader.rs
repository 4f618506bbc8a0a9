//! Shader files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyIterator, PyList, PyString};
use warpweft::{Error, Language, Layout, LayoutKind, ParameterKind, ShaderOptions};

use crate::dtype::dtype_of;
use crate::error::{choose, diagnostics, exception, refusal};
use crate::kernel::{Kernel, layout_of};
use crate::process::{Inherited, detached};

/// Plain `hlsl` leaves the dialect to the text.
const LANGUAGES: [(&str, Option<Language>); 4] = [
    ("metal", Some(Language::Metal)),
    ("hlsl", None),
    ("unity", Some(Language::UnityHlsl)),
    ("hlsl2021", Some(Language::Hlsl2021)),
];

/// A shader file with its includes, which `load` and `compile` make. `shader[name]` is one of its kernels.
#[pyclass(frozen, module = "warpweft")]
pub struct Shader {
    shader: Inherited<warpweft::Shader>,
    /// Those that have been asked for, by name.
    kernels: Py<PyDict>,
}

/// Reads a `.metal`, `.compute` or `.hlsl` file.
///
/// `language` is as for `compile`, and overrides the extension. `defines` are macros, and `include_dirs` are more
/// folders to search. `native_16bit_types` makes HLSL's `half` 16 bits wide.
#[pyfunction]
#[pyo3(signature = (path, language = None, *, defines = None, include_dirs = None, native_16bit_types = false))]
pub fn load(
    py: Python<'_>,
    path: PathBuf,
    language: Option<&str>,
    defines: Option<BTreeMap<String, Bound<'_, PyAny>>>,
    include_dirs: Option<Vec<PathBuf>>,
    native_16bit_types: bool,
) -> PyResult<Shader> {
    // This raises the `FileNotFoundError` that Python programs expect.
    let bytes = path.as_path().into_pyobject(py)?.call_method0("read_bytes")?;
    let mut options = options(defines, include_dirs)?.native_16bit_types(native_16bit_types);
    if let Some(name) = language {
        options = options.language(language_of(name, &String::from_utf8_lossy(bytes.extract()?))?);
    }
    Shader::new(py, || options.load(path))
}

/// Reads source text in a `language`, which is `metal` or `hlsl`.
///
/// HLSL is read as Unity does if it has a `#pragma kernel`, and otherwise as HLSL 2021; the languages `unity` and
/// `hlsl2021` choose. Errors show `name`. The other options are those of `load`.
#[pyfunction]
#[pyo3(signature = (
    text, language, *, name = "<source>", defines = None, include_dirs = None, native_16bit_types = false
))]
pub fn compile(
    py: Python<'_>,
    text: &str,
    language: &str,
    name: &str,
    defines: Option<BTreeMap<String, Bound<'_, PyAny>>>,
    include_dirs: Option<Vec<PathBuf>>,
    native_16bit_types: bool,
) -> PyResult<Shader> {
    let options = options(defines, include_dirs)?.native_16bit_types(native_16bit_types);
    let options = options.language(language_of(language, text)?);
    Shader::new(py, || options.from_source(name, text))
}

fn language_of(name: &str, text: &str) -> PyResult<Language> {
    let names_a_kernel = |line: &str| {
        let directive = line.trim_start_matches(['\u{feff}', ' ', '\t']).strip_prefix('#');
        directive.is_some_and(|words| words.split_whitespace().take(2).eq(["pragma", "kernel"]))
    };
    Ok(match choose("language", name, &LANGUAGES)? {
        Some(language) => language,
        None if text.lines().any(names_a_kernel) => Language::UnityHlsl,
        None => Language::Hlsl2021,
    })
}

fn options(
    defines: Option<BTreeMap<String, Bound<'_, PyAny>>>,
    include_dirs: Option<Vec<PathBuf>>,
) -> PyResult<ShaderOptions> {
    let mut options = ShaderOptions::new();
    for (name, value) in defines.into_iter().flatten() {
        options = match value.cast::<PyBool>() {
            Ok(truth) => options.define(name, if truth.is_true() { "1" } else { "0" }),
            Err(_) if value.is_none() => options.define(name, ""),
            Err(_) => options.define(name, value.str()?.to_str()?),
        };
    }
    Ok(include_dirs
        .into_iter()
        .flatten()
        .fold(options, ShaderOptions::include_dir))
}

impl Shader {
    fn new(
        py: Python<'_>,
        read: impl FnOnce() -> warpweft::Result<warpweft::Shader> + Send,
    ) -> PyResult<Self> {
        let shader = detached(py, || {
            let shader = read()?;
            // A library may have hundreds of kernels, and one that is at fault should not keep anyone from the others.
            let mut outcomes = (0..shader.kernel_names().len()).map(|index| shader.kernel_at(index));
            match outcomes.next() {
                Some(Err(error)) if outcomes.all(|outcome| outcome.is_err()) => Err(error),
                _ => Ok(shader.clone()),
            }
        })?;
        Ok(Self {
            shader: Inherited::new(shader),
            kernels: PyDict::new(py).unbind(),
        })
    }
}

#[pymethods]
impl Shader {
    /// The name that errors show.
    #[getter]
    fn name(&self) -> &str {
        self.shader.name()
    }

    /// The keywords of Unity's `multi_compile` sets. A launch turns one on with `KEYWORD=True`.
    #[getter]
    fn keywords(&self) -> Vec<&str> {
        self.shader.keywords().collect()
    }

    /// The names of Metal's function constants. A launch gives them as it does any other argument.
    #[getter]
    fn function_constants(&self) -> Vec<&str> {
        self.shader.function_constants().collect()
    }

    /// What reading the source warned of.
    #[getter]
    fn warnings<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        diagnostics(py, &self.shader.warnings())
    }

    /// The structured dtype, with the shader's offsets and size, of a struct that some parameter holds.
    fn dtype<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        let mut structs = Vec::new();
        detached(py, || {
            for index in 0..self.shader.kernel_names().len() {
                let mut parameters = self
                    .shader
                    .kernel_at(index)
                    .and_then(|it| it.parameters())
                    .unwrap_or_default();
                // HLSL packs a struct in another way if it is a constant.
                parameters.sort_by_key(|it| !matches!(it.kind, ParameterKind::Buffer { .. }));
                parameters
                    .iter()
                    .filter_map(layout_of)
                    .for_each(|layout| find_structs(layout, &mut structs));
            }
            Ok(())
        })?;
        match structs.iter().find(|layout| layout.to_string() == name) {
            Some(layout) => dtype_of(py, layout),
            None => {
                let names: Vec<_> = structs.iter().map(|layout| format!("`{layout}`")).collect();
                let known = if names.is_empty() {
                    "none".into()
                } else {
                    names.join(", ")
                };
                Err(refusal(format!(
                    "no parameter of {} holds a struct `{name}`: they hold {known}",
                    self.name()
                )))
            }
        }
    }

    fn __getitem__<'py>(&self, name: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyAny>> {
        let (py, kernels) = (name.py(), self.kernels.bind(name.py()));
        if let Some(kernel) = kernels.get_item(name)? {
            return Ok(kernel);
        }
        let text = name.to_str()?;
        let index = self.shader.kernel_names().iter().position(|known| known == text);
        let kernel = match (detached(py, || Ok(self.shader.kernel(text)))?, index) {
            (Ok(kernel), _) => Bound::new(py, Kernel::new(kernel))?,
            (Err(Error::Compile(errors)), None) => {
                return Err(PyKeyError::new_err(errors[0].message.clone()));
            }
            (Err(error), _) => return Err(exception(py, error)),
        };
        kernels.set_item(name, &kernel)?;
        Ok(kernel.into_any())
    }

    /// The names of the kernels, in the order of the source.
    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        PyList::new(py, self.shader.kernel_names())?.try_iter()
    }

    fn __repr__(&self) -> String {
        format!(
            "<warpweft.Shader {} with {}>",
            self.name(),
            self.shader.kernel_names().join(", ")
        )
    }
}

fn find_structs(layout: &Layout, found: &mut Vec<Layout>) {
    let is_struct = layout.kind() == LayoutKind::Struct;
    if is_struct && !found.contains(layout) {
        found.push(layout.clone());
    }
    let parts = layout.parts();
    for part in parts.iter().take(if is_struct { parts.len() } else { 1 }) {
        find_structs(&part.layout, found);
    }
}
