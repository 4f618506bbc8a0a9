//! One entry point of a shader, with its arguments.

use std::fmt;
use std::sync::Mutex;

use warpweft_backend::lock;
use warpweft_shader::GroupSize;

use super::arguments::Arguments;
use super::table::{Table, Tables, Value, root_of};
use super::variant::{Variant, is_constant, is_typed_buffer};
use super::{Indexing, Key, Parameter, ResourceAccess, Shader, setters};
use crate::error::{Diagnostic, Error, Result, suggest};
use crate::{Device, EmitOptions, Grid};

/// A kernel of a [`Shader`], with the values that have been set for it.
///
/// Values stay set from one dispatch to the next, and a dispatch takes them as they are then. Only the
/// parameters that the kernel's code reaches need one. An HLSL constant that is not set has its initialiser,
/// or is zero.
pub struct ShaderKernel {
    shader: Shader,
    index: usize,
    state: Mutex<State>,
}

struct State {
    own: Table,
    arguments: Arguments,
    /// The versions of the globals and of the shader's table that `arguments` reflects. None if it is stale.
    seen: Option<[u64; 2]>,
}

impl ShaderKernel {
    pub(super) fn new(shader: &Shader, index: usize) -> Result<Self> {
        let own = Table::default();
        let (arguments, seen) = resolve(shader, index, &own)?;
        Ok(Self {
            shader: shader.clone(),
            index,
            state: Mutex::new(State {
                own,
                arguments,
                seen: Some(seen),
            }),
        })
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.shader.kernel_names()[self.index]
    }

    /// The shader that the kernel is part of.
    pub fn shader(&self) -> &Shader {
        &self.shader
    }

    /// The size of a group, if the source fixes it: Unity's `GetKernelThreadGroupSizes`.
    pub fn group_size(&self) -> Option<[u32; 3]> {
        self.inspect(|arguments| match arguments.variant.group_size {
            GroupSize::Declared(size) => Some(size),
            GroupSize::AtDispatch { .. } => None,
        })
    }

    /// The size of a group in a dispatch over `grid`, whether the source, the grid or warpweft chooses it.
    pub fn group_size_for(&self, device: &Device, grid: impl Into<Grid>) -> Result<[u32; 3]> {
        let limit = device.info().limits.group_threads;
        self.with_state(|state| {
            state
                .arguments
                .variant
                .runnable
                .group_size_for(&grid.into(), limit)
        })
    }

    /// Everything that can be set, in the order of the source, for the keywords and function constants as they
    /// are now.
    pub fn parameters(&self) -> Result<Vec<Parameter>> {
        self.with_state(|state| {
            let variant = &state.arguments.variant;
            let declared = variant.parameters.iter().filter_map(Parameter::new);
            let function_constants =
                self.shader
                    .0
                    .module
                    .outline()
                    .function_constants
                    .iter()
                    .map(|constant| {
                        let is_set = state.arguments.function_constants.contains(&constant.name);
                        let is_needed = variant
                            .find(&constant.name)
                            .is_some_and(|at| variant.parameters[at].is_reached);
                        Parameter::function_constant(constant, is_set || is_needed)
                    });
            Ok(declared.chain(function_constants).collect())
        })
    }

    /// What the code does with each buffer and texture that it reaches.
    pub fn accesses(&self) -> Result<Vec<ResourceAccess>> {
        self.with_state(|state| state.arguments.variant.accesses())
    }

    /// Whether the code compares or subtracts pointers, and so may depend on where in a buffer its ranges lie.
    pub fn compares_pointers(&self) -> bool {
        self.inspect(|arguments| arguments.variant.compares_pointers)
    }

    /// Whether the code casts pointers to integers and back, and so cannot take different ranges of one buffer.
    pub fn rebuilds_pointers(&self) -> bool {
        self.inspect(|arguments| arguments.variant.rebuilds_pointers)
    }

    /// Which of the resources that are set now the kernel indexes by its thread id, and how many threads cover
    /// each, given the constants as they are now. `group_size` is for a kernel whose source has none.
    pub fn indexing(&self, group_size: Option<[u32; 3]>) -> Result<Indexing> {
        self.with_state(|state| state.arguments.indexing(group_size))
    }

    /// What compiling warned of.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.inspect(|arguments| arguments.variant.warnings.clone())
    }

    /// A warning for each HLSL constant that a dispatch would now read as zero, because it has neither a value
    /// nor an initialiser.
    pub fn unset_constants(&self) -> Vec<Diagnostic> {
        self.inspect(Arguments::unset_constants)
    }

    setters::setters!(impl Into<Key<'k>>, 'k);

    /// Forgets the buffers and textures that were set on this kernel, so that it does not keep them alive.
    pub fn unset_resources(&self) {
        let state = &mut *lock(&self.state);
        state.own.remove_resources();
        state.arguments.release_resources();
        // Shared values may now show through, and the code may have been chosen for what is gone.
        state
            .seen
            .take_if(|seen| *seen != [0; 2] || state.arguments.variant.depends_on_resources());
    }

    /// Queues a run of the kernel. The first on a device compiles it for that device.
    ///
    /// Give [`Grid::groups`] for Unity's `Dispatch`, or plain numbers for exactly that many threads.
    pub fn dispatch(&self, device: &Device, grid: impl Into<Grid>) -> Result<()> {
        self.with_state(|state| state.arguments.launch(device, &grid.into()))
    }

    /// The kernel's generated code, for the formats and samplers that are set now. It needs no device.
    pub fn emit(&self, options: impl Into<EmitOptions>) -> Result<Vec<u8>> {
        self.with_state(|state| state.arguments.emit(&options.into()))
    }

    pub(super) fn store(&self, key: Key<'_>, value: Value) -> Result<()> {
        let mut state = lock(&self.state);
        // An array may be given hundreds of resources in a row, and is compiled for its length only after them.
        if let Key::Name(path) = key
            && state.arguments.variant.open_length(root_of(path)).is_some()
            && let Some(index) = state.arguments.variant.find(path)
        {
            state.seen = None;
            state.arguments.apply(index, path, &value)?;
            state.own.insert(path, value);
            return Ok(());
        }
        // What is wrong with a shared value is reported by a dispatch, since this value may override it.
        let is_current = self.refresh(&mut state).is_ok();
        let variant = state.arguments.variant.clone();
        let path = match key {
            Key::Name(path) => path.into(),
            Key::Index(index) => state.arguments.path_at(index, &value)?,
        };
        let name = root_of(&path);
        let parameter = variant.find(&path);
        let is_choice = self.shader.check_variant_choice(&path, &value)?;
        if !is_choice && parameter.is_none() && !variant.may_grow(name) {
            return Err(self.no_parameter(&variant, name));
        }

        match parameter.filter(|_| is_current && !self.changes_variant(&variant, name, &value)) {
            Some(index) => {
                state
                    .arguments
                    .apply(index, &path, &value)
                    .inspect_err(|_| state.seen = None)?;
                state.own.insert(&path, value);
            }
            None => {
                let mut own = state.own.clone();
                own.insert(&path, value);
                let (arguments, seen) = resolve(&self.shader, self.index, &own)?;
                if !is_choice && arguments.variant.find(&path).is_none() {
                    return Err(self.no_parameter(&arguments.variant, &path));
                }
                *state = State {
                    own,
                    arguments,
                    seen: Some(seen),
                };
            }
        }
        Ok(())
    }

    fn no_parameter(&self, variant: &Variant, name: &str) -> Error {
        let declared = variant.parameters.iter().map(|parameter| parameter.name.as_str());
        let hint = suggest(name, declared.chain(self.shader.function_constants()));
        Error::argument(format!(
            "kernel `{}` has no parameter `{name}`: {hint}",
            self.name()
        ))
    }

    fn with_state<T>(&self, action: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        let mut state = lock(&self.state);
        self.refresh(&mut state)?;
        action(&mut state)
    }

    /// Looks at the latest arguments that could be resolved. If newer ones cannot, a dispatch says why.
    fn inspect<T>(&self, look: impl FnOnce(&Arguments) -> T) -> T {
        let mut state = lock(&self.state);
        self.refresh(&mut state).ok();
        look(&state.arguments)
    }

    /// Takes in what has been set on the shader and the globals since the last time.
    fn refresh(&self, state: &mut State) -> Result<()> {
        if state.seen == Some([self.shader.0.globals.0.version(), self.shader.0.table.version()]) {
            return Ok(());
        }
        if let Some(seen) = state.seen.take() {
            let (globals, shared) = (self.shader.0.globals.0.read(), self.shader.0.table.read());
            let changes = || {
                globals
                    .entries_since(seen[0])
                    .chain(shared.entries_since(seen[1]))
            };
            let variant = state.arguments.variant.clone();
            if !changes().any(|(path, value)| self.changes_variant(&variant, root_of(path), value)) {
                for index in changes().filter_map(|(path, _)| variant.find(path)) {
                    state
                        .arguments
                        .resolve(index, Tables([&globals, &shared, &state.own]))?;
                }
                state.seen = Some([globals.version(), shared.version()]);
                return Ok(());
            }
        }
        let (arguments, seen) = resolve(&self.shader, self.index, &state.own)?;
        (state.arguments, state.seen) = (arguments, Some(seen));
        Ok(())
    }

    /// Whether giving a parameter this value may call for other code.
    fn changes_variant(&self, variant: &Variant, name: &str, value: &Value) -> bool {
        match value {
            Value::Keyword(_) => true,
            _ if variant.may_grow(name) => true,
            _ if variant.compares_pointers
                && (matches!(value, Value::Buffer { .. }) || variant.merges_buffers) =>
            {
                true
            }
            Value::Texture(_) => variant
                .parameters
                .iter()
                .any(|it| is_typed_buffer(it) && root_of(&it.name) == name),
            _ if variant
                .buffers_in_textures
                .iter()
                .any(|other| root_of(other) == name) =>
            {
                true
            }
            Value::Buffer { .. } => variant
                .find(name)
                .is_some_and(|index| is_constant(&variant.parameters[index])),
            _ => {
                variant.constants_in_buffers.iter().any(|other| other == name)
                    || self.shader.function_constant(name).is_some()
            }
        }
    }
}

/// A kernel's arguments from nothing, and the versions of the shared tables that went into them.
fn resolve(shader: &Shader, index: usize, own: &Table) -> Result<(Arguments, [u64; 2])> {
    // Copies, so that other threads can set values and dispatch while this one compiles.
    let globals = shader.0.globals.0.read().clone();
    let shared = shader.0.table.read().clone();
    let arguments = Arguments::new(shader, index, Tables([&globals, &shared, own]))?;
    Ok((arguments, [globals.version(), shared.version()]))
}

impl fmt::Debug for ShaderKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ShaderKernel({} of {})", self.name(), self.shader.name())
    }
}
