//! The globals that the host sets: constants, buffers, textures and samplers.
//!
//! A global gets its slots, or its place in the uniform block, when a kernel first reaches it.

mod blocks;
mod namesakes;
mod objects;
mod packing;

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};
use warpweft_ir::{self as ir, Address, Builder, Constant, Layout, ResourceId, ResourceKind, Scalar, Target};

use self::objects::Objects;
use super::types;
use crate::limits::{MAX_RESOURCES, MAX_UNIFORM_BYTES};
use crate::options::Variant;
use crate::reflection::{Parameter, ParameterKind, place_of};
use crate::semantic::{Lowering, Lvalue, Operand, Qualified, Result, Type, Value, error_at};
use crate::syntax::ast::{self, AddressSpace, ConstantBuffer, Decl, Name, Variable};

/// The most resources that Direct3D 11 binds. A longer array is a bindless table, which hosts fill in part.
const MAX_BOUND_WHOLE: u32 = 128;

pub struct Bindings {
    global_names: FxHashSet<Name>,
    qualified_names: FxHashMap<*const Variable, String>,

    array_lengths: Vec<(String, u32)>,
    /// The names of the `cbuffer`s and `ConstantBuffer`s that are read from buffers.
    constants_in_buffers: Vec<String>,
    buffers_in_textures: Vec<String>,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    /// The parameters of each global that is reached. A struct that holds resources has several.
    parameters: FxHashMap<*const Variable, Vec<Parameter>>,
    uniform_size: u32,
    open_arrays: Vec<(String, u32)>,
    /// The `cbuffer`s that are read from buffers, and are reached.
    block_buffers: FxHashMap<*const ConstantBuffer, (Layout, ResourceId)>,
    coherent: FxHashSet<ResourceId>,
    /// The type of each typed buffer that is reached, and whether it is a texture.
    typed_buffers: Vec<(Type, bool)>,
    /// The buffers that can have a counter, and the counters that are used.
    counters: Vec<(ResourceId, Option<ResourceId>)>,
    /// Maps a buffer's id to its counter's, for buffers that are chosen at run time.
    counter_table: Option<ResourceId>,
}

/// One global, while its parameters are listed.
struct Global<'a> {
    variable: &'a Variable,
    block: Option<&'a ConstantBuffer>,
    is_reached: bool,
    parameters: Vec<Parameter>,
}

impl Global<'_> {
    fn add(&mut self, cx: &Lowering, name: &str, ty: &Type, kind: ParameterKind) {
        self.parameters.push(Parameter {
            name: name.to_owned(),
            type_name: ty.to_string(),
            index: self.variable.annotations.register,
            place: place_of(self.variable.name.span, cx.sources),
            is_reached: self.is_reached,
            kind,
        });
    }
}

/// The globals that the host sets, in order, each with its `cbuffer`.
fn external_globals<'a>(
    declarations: &'a [Decl],
    block: Option<&'a ConstantBuffer>,
) -> Vec<(&'a Variable, Option<&'a ConstantBuffer>)> {
    let of_one = |declaration: &'a Decl| match declaration {
        Decl::Variable(variable) if is_external(variable) => vec![(&**variable, block)],
        Decl::ConstantBuffer(block) => external_globals(&block.members, Some(block)),
        Decl::Namespace(namespace) => external_globals(&namespace.declarations, block),
        _ => Vec::new(),
    };
    declarations.iter().flat_map(of_one).collect()
}

fn is_external(variable: &Variable) -> bool {
    !variable.specifiers.is_static
        && variable.owner.is_empty()
        && without_arrays(&variable.ty).qualifiers.address_space.is_none()
}

fn without_arrays(mut ty: &ast::Type) -> &ast::Type {
    while let ast::TypeKind::Array { element, .. } = &ty.kind {
        ty = element;
    }
    ty
}

impl Bindings {
    pub fn new(declarations: &[Decl], variant: &Variant) -> Self {
        let globals = external_globals(declarations, None).into_iter();
        let global_names = globals.map(|(variable, _)| variable.name.name.clone()).collect();
        Self {
            global_names,
            qualified_names: namesakes::qualified_names(declarations),
            array_lengths: variant.array_lengths.clone(),
            constants_in_buffers: variant.constants_in_buffers.clone(),
            buffers_in_textures: variant.buffers_in_textures.clone(),
            state: RefCell::default(),
        }
    }

    /// The name by which the host sets a global.
    fn name_of<'s>(&'s self, variable: &'s Variable) -> &'s str {
        let qualified = self.qualified_names.get(&std::ptr::from_ref(variable));
        qualified.map_or(variable.name.name.as_str(), String::as_str)
    }

    /// What a global means in the kernel, unless it is `static` or `groupshared`.
    pub fn reach<'a>(
        &self,
        cx: &mut Lowering<'a>,
        variable: &'a Variable,
        block: Option<&'a ConstantBuffer>,
    ) -> Result<Option<Operand>> {
        if !is_external(variable) {
            return Ok(None);
        }
        if let (Some(offset), None) = (variable.annotations.pack_offset, block) {
            return Err(error_at(
                offset.span,
                "only a member of a `cbuffer` can have a `packoffset`",
            ));
        }
        let mut global = Global {
            variable,
            block,
            is_reached: true,
            parameters: Vec::new(),
        };
        let operand = self.declare(cx, &mut global)?;
        self.state
            .borrow_mut()
            .parameters
            .insert(variable, global.parameters);
        let name = variable.name.name.as_str();
        if cx.rules.copies_written_constants
            && matches!(operand, Operand::Lvalue(_))
            && cx.usages.unit.may_write(name)
        {
            let value = cx.load(operand)?;
            return Ok(Some(cx.private_copy(name, value)?.into()));
        }
        Ok(Some(operand))
    }

    /// Every parameter, reached or not; the size of the uniform block; and the open arrays.
    pub fn finish<'a>(
        &self,
        cx: &mut Lowering<'a>,
        declarations: &'a [Decl],
    ) -> (Vec<Parameter>, u32, Vec<(String, u32)>) {
        self.fill_counter_table(&mut cx.builder);
        let mut parameters = Vec::new();
        for (variable, block) in external_globals(declarations, None) {
            let reached = self
                .state
                .borrow_mut()
                .parameters
                .remove(&std::ptr::from_ref(variable));
            parameters.extend(reached.unwrap_or_else(|| {
                // Only what a kernel reaches can be refused.
                let mut global = Global {
                    variable,
                    block,
                    is_reached: false,
                    parameters: Vec::new(),
                };
                self.declare(cx, &mut global)
                    .map(|_| global.parameters)
                    .unwrap_or_default()
            }));
        }
        // A source may declare again what a stand-in header has. The last declaration is the one in use.
        let last: FxHashMap<_, _> = parameters
            .iter()
            .map(|its| (its.name.clone(), its.place.clone()))
            .collect();
        parameters.retain(|parameter| parameter.is_reached || last[&parameter.name] == parameter.place);
        self.list_blocks(cx, declarations, &mut parameters);
        let state = self.state.borrow();
        let slot_of = |id: ResourceId| cx.builder.kernel().resource(id).slot();
        let counted = state
            .counters
            .iter()
            .filter_map(|&(buffer, counter)| slot_of(buffer).zip(slot_of(counter?)));
        let counted: FxHashMap<u32, u32> = counted.collect();
        for parameter in &mut parameters {
            if let ParameterKind::Buffer {
                slots, counter_slots, ..
            } = &mut parameter.kind
            {
                *counter_slots = slots
                    .iter()
                    .filter_map(|slot| counted.get(slot).copied())
                    .collect();
            }
        }
        (parameters, state.uniform_size, state.open_arrays.clone())
    }

    fn declare<'a>(&self, cx: &mut Lowering<'a>, global: &mut Global<'a>) -> Result<Operand> {
        let variable = global.variable;
        let name = self.name_of(variable);
        let ty = cx.resolve_type(&variable.ty)?.ty;
        if cx.contents(&ty)?.handles {
            let ty = self.with_length(name, ty);
            let parts = self.declare_parts(cx, global, name, &ty)?;
            return Ok(Value::new(ty, parts).into());
        }
        if let Some(operand) = self.declare_in_buffer(cx, global, &ty)? {
            return Ok(operand);
        }
        let Some(initializer) = &variable.initializer else {
            return self.declare_constant(cx, global, name, &ty, None);
        };
        if !global.is_reached {
            // An initialiser could reach other globals, so only an array's length is taken from it.
            let ty = match ty {
                Type::Array(_, 0) => cx.initial_value(&ty, initializer)?.ty,
                complete => complete,
            };
            return self.declare_constant(cx, global, name, &ty, None);
        }
        let value = cx.initial_value(&ty, initializer)?;
        let Some(constants) = cx.constants_of(&value) else {
            return Ok(Lvalue::frozen(value, cx.span).into());
        };
        let initial = in_leaf_order(cx, &value.ty, &constants)?;
        self.declare_constant(cx, global, name, &value.ty, Some(initial))
    }

    /// An array of resources without a length is long enough for those that the host has set.
    fn with_length(&self, name: &str, ty: Type) -> Type {
        let Type::Array(row, 0) = &ty else { return ty };
        let (element, per_row) = innermost(row);
        if element.as_object().is_none() {
            return ty;
        }
        let count = self.open_array(name, MAX_RESOURCES as u32);
        Type::Array(row.clone(), count.div_ceil(per_row.max(1)))
    }

    /// Leaves it to the host how many of an array's resources it sets, and gives that number.
    fn open_array(&self, name: &str, most: u32) -> u32 {
        self.state.borrow_mut().open_arrays.push((name.to_owned(), most));
        let set = self.array_lengths.iter().find(|(array, _)| array == name);
        set.map_or(1, |&(_, count)| count.min(most))
    }

    /// How many of the `count` resources of a global, or of a part of one, the host must bind.
    fn bound_count(&self, global: &Global, name: &str, count: u32) -> u32 {
        let has_length = !matches!(global.variable.ty.kind, ast::TypeKind::Array { length: None, .. });
        if count > MAX_BOUND_WHOLE && has_length && self.name_of(global.variable) == name {
            self.open_array(name, count)
        } else {
            count
        }
    }

    fn declare_constant(
        &self,
        cx: &mut Lowering,
        global: &mut Global,
        name: &str,
        ty: &Type,
        initial: Option<Vec<Constant>>,
    ) -> Result<Operand> {
        if matches!(ty, Type::Array(_, 0)) {
            return Err(cx.error(format!("the array `{name}` needs a length")));
        }
        let layout = cx.layout(ty)?;
        let (size, block) = (layout.size, global.block.map(|block| block.name.name.to_string()));
        // Aligned like this, a vector is one load.
        let offset = self
            .state
            .borrow()
            .uniform_size
            .next_multiple_of(size.next_power_of_two().clamp(4, 16));
        let offset = if global.is_reached { offset } else { 0 };
        global.add(
            cx,
            name,
            ty,
            ParameterKind::Constant {
                packed: blocks::is_constant_buffer(global.variable).then(|| packing::pack_whole(&layout)),
                layout,
                offset,
                initial,
                block,
            },
        );
        if !global.is_reached {
            return Ok(Value::void().into());
        }
        let end = offset.saturating_add(size);
        if end > MAX_UNIFORM_BYTES {
            let message = format!(
                "with `{name}` the kernel's constants take {end} bytes, and the limit is {MAX_UNIFORM_BYTES}"
            );
            return Err(cx.error(message));
        }
        self.state.borrow_mut().uniform_size = end;
        let address = Address::start_of(cx.builder.uniform(name, offset, size));
        Ok(constant_at(cx, ty, address))
    }

    /// Declares a type that holds objects piece by piece, and gives the parts of its value.
    fn declare_parts<'a>(
        &self,
        cx: &mut Lowering<'a>,
        global: &mut Global<'a>,
        name: &str,
        ty: &Type,
    ) -> Result<Vec<ir::Value>> {
        let (element, count) = innermost(ty);
        if count == 0 {
            return Err(cx.error(format!("the array `{name}` needs a length")));
        }
        if !cx.contents(element)?.handles {
            let constant = self.declare_constant(cx, global, name, ty, None)?;
            return Ok(cx.load(constant)?.parts.to_vec());
        }
        if (count as usize).saturating_add(global.parameters.len()) > MAX_RESOURCES {
            return Err(cx.error(format!("`{name}` holds more than {MAX_RESOURCES} resources")));
        }
        let pieces: Vec<(String, Type)> = match (types::class_of(element), ty) {
            (Some(class), _) => {
                let objects = Objects {
                    name,
                    ty,
                    element,
                    class,
                    count: self.bound_count(global, name, count),
                };
                let mut handles = self.declare_objects(cx, global, &objects)?;
                // Elements that the host leaves out name no resource.
                let each = handles.len() / objects.count as usize;
                handles.resize(each * count as usize, cx.builder.constant(u32::MAX));
                return Ok(handles);
            }
            (None, Type::Array(inner, length)) => (0..*length)
                .map(|index| (format!("{name}[{index}]"), Type::clone(inner)))
                .collect(),
            (None, _) => {
                let fields = cx.struct_fields(ty)?.into_iter();
                fields
                    .map(|(field, ty)| (format!("{name}.{}", field.name.name), ty))
                    .collect()
            }
        };
        let mut parts = Vec::new();
        for (name, ty) in pieces {
            parts.extend(cx.nested(cx.span, |cx| self.declare_parts(cx, global, &name, &ty))?);
        }
        Ok(parts)
    }

    /// Whether a buffer is, or may be, `globallycoherent`.
    pub fn is_coherent(&self, target: Target) -> bool {
        let coherent = &self.state.borrow().coherent;
        target
            .fixed()
            .map_or(!coherent.is_empty(), |resource| coherent.contains(&resource))
    }

    /// Where a buffer's counter lies.
    pub fn counter(&self, builder: &mut Builder, buffer: Target) -> Address {
        let mut state = self.state.borrow_mut();
        let is_alone = |id: ResourceId| !builder.kernel().resource(id).name.contains('[');
        let entry = state
            .counters
            .iter_mut()
            .find(|(id, _)| buffer.fixed() == Some(*id) && is_alone(*id));
        if let Some(entry) = entry {
            return Address::start_of(ensure_counter(builder, entry));
        }
        // The elements of an array have counters all or none, so they too go through the table.
        let table = *state
            .counter_table
            .get_or_insert_with(|| builder.table("the counters", Vec::new()));
        let handle = builder.handle(buffer);
        let address = builder.element(&Address::start_of(table), handle, 4, None);
        Address::start_of(Target::Chosen(builder.load(&address, Scalar::U32, 1)[0]))
    }

    fn fill_counter_table(&self, builder: &mut Builder) {
        let mut state = self.state.borrow_mut();
        let Some(table) = state.counter_table else { return };
        let mut words = vec![u32::MAX; builder.kernel().resources.len()];
        for entry in &mut state.counters {
            let counter = ensure_counter(builder, entry);
            builder.handle(counter.into());
            words[entry.0.index()] = counter.0;
        }
        let bytes = words.into_iter().flat_map(u32::to_le_bytes).collect();
        builder.kernel_mut().resources[table.index()].kind = ResourceKind::Constant(bytes);
    }
}

fn constant_at(cx: &Lowering, ty: &Type, address: Address) -> Operand {
    let ty = Qualified {
        is_const: true,
        space: Some(AddressSpace::Constant),
        ..ty.clone().into()
    };
    Lvalue::in_memory(&ty, address, cx.span).into()
}

/// What an array of any number of dimensions holds, and how many.
fn innermost(ty: &Type) -> (&Type, u32) {
    let (mut element, mut count) = (ty, 1u32);
    while let Type::Array(inner, length) = element {
        (element, count) = (inner, count.saturating_mul(*length));
    }
    (element, count)
}

fn ensure_counter(
    builder: &mut Builder,
    (buffer, counter): &mut (ResourceId, Option<ResourceId>),
) -> ResourceId {
    *counter.get_or_insert_with(|| {
        let name = format!("the counter of {}", builder.kernel().resource(*buffer).name);
        builder.buffer(name, true, 4)
    })
}

/// A value's parts list a matrix by rows, and a layout's leaves by columns.
fn in_leaf_order<T: Copy>(cx: &mut Lowering, ty: &Type, parts: &[T]) -> Result<Vec<T>> {
    let members = match ty {
        Type::Matrix(matrix) => {
            let columns = (0..matrix.length as usize)
                .map(|column| parts[column..].iter().step_by(matrix.length as usize));
            return Ok(columns.flatten().copied().collect());
        }
        Type::Array(element, length) => vec![Type::clone(element); *length as usize],
        Type::Struct(_) => cx.struct_fields(ty)?.into_iter().map(|(_, ty)| ty).collect(),
        _ => return Ok(parts.to_vec()),
    };
    let mut leaves = Vec::new();
    for member in members {
        let count = cx.part_types(&member)?.len();
        leaves.extend(in_leaf_order(cx, &member, &parts[leaves.len()..][..count])?);
    }
    Ok(leaves)
}
