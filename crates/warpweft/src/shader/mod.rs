//! Unity `.compute`, HLSL and Metal files, behind one API.
//!
//! What the host sets is kept by name in a `table`, of which a kernel sees three: its own, its shader's and
//! the globals. `arguments` resolves them against one compiled `variant` of the kernel.

mod access;
mod arguments;
mod compatibility;
mod constants;
mod kernel;
mod layout;
mod options;
mod reflection;
mod setters;
mod table;
mod variant;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use warpweft_shader::{Module, Report};

pub use access::{IndexedResource, Indexing, ResourceAccess};
pub use kernel::ShaderKernel;
pub use layout::{Layout, LayoutKind, LayoutPart, Number, ScalarType};
pub use options::{Language, ShaderOptions};
pub use reflection::{BufferKind, Parameter, ParameterKind};
pub use setters::Key;
use table::{SharedTable, Value};
use variant::Variant;

use crate::error::{Diagnostic, Error, Place, Result, suggest};

/// A shader file with its includes: Unity's `ComputeShader`, Metal's `MTLLibrary`.
///
/// It belongs to no device. What is set on it holds for all of its kernels, unless a kernel has a value of
/// its own. A clone is another handle to the same shader.
#[derive(Clone)]
pub struct Shader(Arc<Loaded>);

struct Loaded {
    module: Module,
    table: SharedTable,
    globals: Globals,
    variants: Mutex<FxHashMap<(usize, warpweft_shader::Variant), Arc<Variant>>>,
}

impl Shader {
    /// Reads a `.compute`, `.hlsl` or `.metal` file. [`ShaderOptions`] has the other ways.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        ShaderOptions::new().load(path)
    }

    /// Reads text. Diagnostics show `name`, and its extension picks the language.
    pub fn from_source(name: &str, text: &str) -> Result<Self> {
        ShaderOptions::new().from_source(name, text)
    }

    fn new(module: Module, globals: Globals) -> Self {
        Self(Arc::new(Loaded {
            module,
            table: SharedTable::default(),
            globals,
            variants: Mutex::default(),
        }))
    }

    /// The name that diagnostics show.
    pub fn name(&self) -> &str {
        self.0.module.name()
    }

    /// The language that the source was read as.
    pub fn language(&self) -> Language {
        self.0.module.language()
    }

    /// The kernels in source order. A Unity file can list one name several times, with different macros.
    pub fn kernel_names(&self) -> &[String] {
        &self.0.module.outline().kernels
    }

    /// Compiles the first kernel with this name. Each call gives a kernel with arguments of its own.
    pub fn kernel(&self, name: &str) -> Result<ShaderKernel> {
        self.kernel_at(self.0.module.find_kernel(name)?)
    }

    /// Compiles the kernel at an index of [`kernel_names`](Self::kernel_names).
    pub fn kernel_at(&self, index: usize) -> Result<ShaderKernel> {
        ShaderKernel::new(self, index)
    }

    /// Every file that was read, which is what to watch in order to reload.
    pub fn files(&self) -> &[PathBuf] {
        &self.0.module.outline().files
    }

    /// The keywords of Unity's `multi_compile` sets.
    pub fn keywords(&self) -> impl Iterator<Item = &str> {
        let all = self.0.module.outline().keyword_sets.iter().flatten();
        all.map(String::as_str)
            .filter(|keyword| keyword.chars().any(|character| character != '_'))
    }

    /// The sets themselves. One keyword of each is on at a time, by default the first, and `_` stands for none.
    pub fn keyword_sets(&self) -> impl Iterator<Item = &[String]> {
        self.0.module.outline().keyword_sets.iter().map(Vec::as_slice)
    }

    /// The names of Metal's function constants. They are set as any other value is.
    pub fn function_constants(&self) -> impl Iterator<Item = &str> {
        self.0
            .module
            .outline()
            .function_constants
            .iter()
            .map(|constant| constant.name.as_str())
    }

    /// What reading the source warned of. Each kernel has [warnings](ShaderKernel::warnings) too.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.0.module.outline().warnings.iter().map(diagnostic).collect()
    }

    setters::setters!(&str);

    fn store(&self, path: &str, value: Value) -> Result<()> {
        if !self.0.table.read().holds_like(path, &value) {
            self.check(path, &value)?;
        }
        self.0.table.insert(path, value);
        Ok(())
    }

    /// Refuses a value that no kernel would take.
    fn check(&self, path: &str, value: &Value) -> Result<()> {
        if self.check_variant_choice(path, value)? {
            return Ok(());
        }
        // A parameter may be declared only under a keyword that is off for now.
        let plain = (0..self.kernel_names().len()).map(|index| self.kernel_at(index));
        let with_keywords = self.keywords().map(|keyword| {
            let kernel = self.kernel_at(0)?;
            kernel.set_keyword(keyword, true)?;
            Ok(kernel)
        });
        let (name, mut names) = (table::root_of(path), Vec::new());
        let (mut refusal, mut compile_error) = (None, None);
        for kernel in plain.chain(with_keywords) {
            match kernel.and_then(|kernel| Ok((kernel.parameters()?, kernel))) {
                Ok((parameters, kernel))
                    if parameters
                        .iter()
                        .any(|parameter| table::root_of(&parameter.name) == name) =>
                {
                    match kernel.store(path.into(), value.clone()) {
                        Ok(()) => return Ok(()),
                        Err(error) => refusal = refusal.or(Some(error)),
                    }
                }
                Ok((parameters, _)) => names.extend(parameters.into_iter().map(|parameter| parameter.name)),
                Err(error) => compile_error = compile_error.or(Some(error)),
            }
        }
        Err(refusal
            .or(compile_error.filter(|_| names.is_empty()))
            .unwrap_or_else(|| {
                names.sort();
                names.dedup();
                let hint = suggest(name, names.iter().map(String::as_str));
                Error::argument(format!("{} has no parameter `{name}`: {hint}", self.name()))
            }))
    }

    /// Checks a value if it is for a keyword or a function constant, and says whether it is.
    fn check_variant_choice(&self, path: &str, value: &Value) -> Result<bool> {
        if let Value::Keyword(_) = value {
            if self.keywords().any(|keyword| keyword == path) {
                return Ok(true);
            }
            let hint = suggest(path, self.keywords());
            return Err(Error::argument(format!(
                "{} has no keyword `{path}`: {hint}",
                self.name()
            )));
        }
        match self.function_constant(table::root_of(path)) {
            Some(constant) => variant::function_constant_value(constant, [(path, value)]).map(|_| true),
            None => Ok(false),
        }
    }

    fn function_constant(&self, name: &str) -> Option<&warpweft_shader::FunctionConstant> {
        self.0
            .module
            .outline()
            .function_constants
            .iter()
            .find(|constant| constant.name == name)
    }
}

impl fmt::Debug for Shader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shader")
            .field("name", &self.name())
            .field("kernels", &self.kernel_names())
            .finish()
    }
}

/// Values that several shaders share: Unity's `Shader.SetGlobalFloat` and its kin.
///
/// A shader that was loaded with [`ShaderOptions::globals`] takes from here whatever it has a parameter or a
/// keyword for and no value of its own. A clone is another handle to the same values.
#[derive(Clone, Default)]
pub struct Globals(Arc<SharedTable>);

impl Globals {
    /// No values.
    pub fn new() -> Self {
        Self::default()
    }

    setters::setters!(&str);

    fn store(&self, path: &str, value: Value) -> Result<()> {
        self.0.insert(path, value);
        Ok(())
    }
}

impl fmt::Debug for Globals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set()
            .entries(self.0.read().entries().map(|(path, _)| path))
            .finish()
    }
}

fn diagnostic(report: &Report) -> Diagnostic {
    Diagnostic {
        is_error: report.is_error,
        message: report.message.clone(),
        place: report.place.as_ref().map(Place::new),
        rendered: report.rendered.clone(),
    }
}

#[doc(hidden)]
impl From<warpweft_shader::Error> for Error {
    fn from(error: warpweft_shader::Error) -> Self {
        Self::Compile(error.reports.iter().map(diagnostic).collect())
    }
}
