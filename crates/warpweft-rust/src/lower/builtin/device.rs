//! Images, append buffers, and the free functions that kernels know by their paths.

use warpweft_ir::{
    self as ir, AtomicOp, Axis, BinaryOp, Dimension, Input, Query, Sampling, Scalar, SubgroupOp, Target,
    TextureAction, TextureOp, TextureType,
};

use super::{Call, constructors, table};
use crate::data::{Kind, Type};
use crate::lower::value::{Borrow, Memory, Place, Value};
use crate::lower::{Flow, Lowering, unit};

table! {
    fn(this: &mut Lowering, call: &Call) -> Value;

    [Image] {
        size => {
            let ty = image(this, call)?.0;
            let axes = Axis::ALL[..ty.dimension.axes()].iter().map(|&axis| Query::Texels(axis));
            query(this, call, axes.chain(ty.arrayed.then_some(Query::Layers)))?
        },
        width => query(this, call, [Query::Texels(Axis::X)])?,
        height => query(this, call, [Query::Texels(Axis::Y)])?,
        levels => query(this, call, [Query::Levels])?,
        read | read_level => texels(this, call, &call.arguments[1..], TextureAction::Read)?,
        write => {
            let (ty, target) = image(this, call)?;
            let mut channels = this.flatten(&call.arguments[2])?;
            let missing =
                (channels.len()..4).map(|channel| ir::Constant::from_i64(ty.texel, (channel == 3).into()));
            channels.extend(missing.map(|channel| this.builder.constant(channel)));
            this.written.insert(target);
            texels(this, call, &call.arguments[1..2], TextureAction::Write(channels.into()))?
        },
        sample | sample_level => {
            let Value::Resource(_, sampler) = this.peeled(&call.arguments[1])? else {
                return this.unexpected("a sampler", &this.type_of(&call.arguments[1]));
            };
            let sampling = Sampling { sampler, offset: ir::Values::new(), reference: None };
            texels(this, call, &call.arguments[2..], TextureAction::Sample(sampling))?
        },
    }

    [Append] {
        push => {
            let (parts, one) = (this.parts(&call.arguments[0])?, Value::Scalar(this.builder.constant(1u32)));
            let items = this.follow(&Place::Value(parts[0].clone()))?;
            let index = this.atomic("add", &[parts[1].clone(), one])?;
            let (index, capacity) = (this.scalar(&index)?, this.length(&items)?);
            let most = this.builder.constant(u32::MAX);
            let is_counted = this.builder.ne(index, most);
            this.require(is_counted, "more items were pushed than a `u32` counts", ("", &[]));
            let (fits, slot) = (this.builder.lt(index, capacity), this.element(&items, index)?);
            let store = |this: &mut Lowering| this.write(&slot, call.arguments[1].clone()).map(|()| unit());
            this.branch(fits, store, |_| Ok(unit()))?
        },
    }
}

fn image(this: &mut Lowering, call: &Call) -> Flow<(TextureType, Target)> {
    match this.peeled(&call.arguments[0])? {
        Value::Resource(
            Type {
                kind: Kind::Image(ty),
                ..
            },
            target,
        ) => Ok((ty, target)),
        other => this.unexpected("an image", &this.type_of(&other)),
    }
}

fn query(this: &mut Lowering, call: &Call, queries: impl IntoIterator<Item = Query>) -> Flow<Value> {
    let target = image(this, call)?.1;
    let answers: Vec<_> = queries
        .into_iter()
        .map(|query| this.builder.query(target, query))
        .collect();
    this.unflatten(&call.result, &answers)
}

/// A texture operation at `position`: the coordinates, with any layer last, and perhaps a level.
fn texels(this: &mut Lowering, call: &Call, position: &[Value], action: TextureAction) -> Flow<Value> {
    let (ty, texture) = image(this, call)?;
    let mut coordinates = this.flatten(&position[0])?;
    for coordinate in &mut coordinates {
        if this.builder.type_of(*coordinate) == Scalar::U64 {
            *coordinate = this.saturated(*coordinate);
        }
    }
    let has_layer =
        ty.arrayed || (ty.dimension == Dimension::Cube && !matches!(action, TextureAction::Sample(_)));
    let layer = coordinates.pop_if(|_| has_layer).map(|layer| {
        let nearest = this.builder.round_even(layer);
        this.builder.convert(nearest, Scalar::U32)
    });
    let level = position.get(1).map(|level| this.scalar(level)).transpose()?;
    let op = TextureOp {
        texture,
        action,
        coordinates: coordinates.into(),
        layer,
        level,
    };
    let channels = this.builder.texture_op(op, ty.texel);
    this.unflatten(&call.result, &channels[..call.result.scalar_count()])
}

fn subgroup_operator(name: &str) -> Option<BinaryOp> {
    Some(match name {
        "sum" => BinaryOp::Add,
        "product" => BinaryOp::Mul,
        "min" => BinaryOp::Min,
        "max" => BinaryOp::Max,
        "and" => BinaryOp::And,
        "or" => BinaryOp::Or,
        "xor" => BinaryOp::Xor,
        _ => return None,
    })
}

impl Lowering {
    /// A function that has no quotation. The call's name is its whole path.
    pub(in crate::lower) fn foreign_function(&mut self, call: &Call) -> Flow<Value> {
        let Call {
            name: path,
            result,
            arguments,
        } = call;
        let found = match path.split("::").collect::<Vec<_>>()[..] {
            ["glam", ..] if constructors::paths().any(|known| known == *path) => {
                Some(self.converted(&self.tuple(arguments.clone()), result)?)
            }
            ["core", "mem", "swap" | "replace"] => {
                let place = self.follow(&Place::Value(arguments[0].clone()))?;
                Some(if path.ends_with("swap") {
                    let other = self.follow(&Place::Value(arguments[1].clone()))?;
                    self.swap(&place, &other)?
                } else {
                    let old = self.copy(&place)?;
                    self.write(&place, arguments[1].clone()).map(|()| old)?
                })
            }
            ["core", "cmp", name @ ("min" | "max")] => Some(self.builtin(
                result,
                &Call {
                    name,
                    result: result.clone(),
                    arguments: arguments.clone(),
                },
            )?),
            ["core", "array", "from_fn"] => {
                self.check_size(result)?;
                let elements = (0..result.parts().len() as u64).map(|index| {
                    let index = Value::Scalar(self.builder.constant(index));
                    self.call(&arguments[0], vec![index])
                });
                let elements = elements.collect::<Flow<_>>()?;
                Some(self.structure(result, elements)?)
            }
            ["core", "iter", .., name] => self.iterator_function(name, call)?,
            ["warpweft_rust", .., "atomic", name] => Some(self.atomic(name, arguments)?),
            ["warpweft_rust", .., "derivative", _] => Some(self.with_derivative(call)?),
            ["warpweft_rust", .., "subgroup", name] => self.subgroup(name, call)?,
            ["warpweft_rust", .., "thread", name] => self.thread(name, result)?,
            _ => None,
        };
        found.map_or_else(
            || {
                self.fail(format!(
                    "`{path}` cannot be called from a kernel; put `#[callable]` on it"
                ))
            },
            Ok,
        )
    }

    /// Without a surrogate, this is `detach`.
    fn with_derivative(&mut self, call: &Call) -> Flow<Value> {
        let mut values = self.flatten(&call.arguments[0])?;
        let surrogates = call.arguments.get(1).map(|it| self.flatten(it)).transpose()?;
        for (position, value) in values.iter_mut().enumerate() {
            *value = match &surrogates {
                _ if self.builder.type_of(*value) == ir::Scalar::Bool => *value,
                Some(surrogates) => self.builder.with_derivative(*value, surrogates[position]),
                None => self.builder.detach(*value),
            };
        }
        self.unflatten(&call.result, &values)
    }

    fn thread(&mut self, name: &str, result: &Type) -> Flow<Option<Value>> {
        let input = match name {
            "global_id" => Input::GlobalId,
            "local_id" => Input::LocalId,
            "group_id" => Input::GroupId,
            "group_size" => Input::GroupSize,
            "group_count" => Input::GroupCount,
            "thread_count" => Input::ThreadCount,
            "local_index" => {
                let index = self.builder.input(Input::LocalIndex);
                return Ok(Some(self.size(index)));
            }
            "barrier" | "fence" => {
                self.builder.emit(
                    if name == "fence" {
                        ir::Op::Fence
                    } else {
                        ir::Op::Barrier
                    },
                    &[],
                );
                return Ok(Some(unit()));
            }
            "shared" => {
                let ty = result.referent().unwrap_or(result);
                let memory = self
                    .builder
                    .shared("shared memory", u32::try_from(ty.size).unwrap_or(u32::MAX));
                return Ok(Some(Value::reference(
                    Borrow::Owner,
                    Place::Memory(Memory::whole(memory, ty.clone())),
                )));
            }
            _ => return Ok(None),
        };
        let coordinates = Axis::ALL.map(|axis| self.builder.input(input(axis)));
        self.unflatten(result, &coordinates).map(Some)
    }

    fn atomic(&mut self, name: &str, arguments: &[Value]) -> Flow<Value> {
        let place = self.peel(Place::Value(arguments[0].clone()))?;
        if name == "load" {
            let Place::Memory(Memory { address, ty, .. }) = place else {
                return self
                    .fail("`atomic::load` needs a place borrowed in the call, such as `&flags[index]`");
            };
            return Ok(Value::Scalar(
                self.builder.load_value(&address, &ty.layout(), true)[0],
            ));
        }
        let Memory { address, ty, .. } = self.writable(&place)?;
        if !ty.fields.is_empty() {
            let olds =
                self.parts(&arguments[1])?
                    .to_vec()
                    .into_iter()
                    .enumerate()
                    .map(|(position, operand)| {
                        let component = Value::reference(Borrow::Mutable, self.part(&place, position)?);
                        self.atomic(name, &[component, operand])
                    });
            return Ok(Value::Aggregate(ty, olds.collect::<Flow<_>>()?));
        }
        let mut operand = self.scalar(&arguments[1])?;
        let op = match name {
            "store" => {
                self.builder.store_value(&address, &ty.layout(), &[operand], true);
                return Ok(unit());
            }
            "compare_exchange" => {
                let new = self.scalar(&arguments[2])?;
                return Ok(Value::Scalar(
                    self.builder.compare_exchange(&address, operand, new),
                ));
            }
            "sub" => {
                operand = self.builder.neg(operand);
                AtomicOp::Add
            }
            "add" => AtomicOp::Add,
            "min" => AtomicOp::Min,
            "max" => AtomicOp::Max,
            "and" => AtomicOp::And,
            "or" => AtomicOp::Or,
            "xor" => AtomicOp::Xor,
            _ => AtomicOp::Exchange,
        };
        Ok(Value::Scalar(self.builder.atomic(op, &address, operand)))
    }

    fn subgroup(&mut self, name: &str, call: &Call) -> Flow<Option<Value>> {
        let mut operands = self.flatten(&self.tuple(call.arguments.clone()))?;
        let builder = &mut self.builder;
        let results = match name {
            "size" => vec![builder.input(Input::SubgroupSize)],
            "lane" => vec![builder.input(Input::SubgroupLane)],
            "id" => vec![builder.input(Input::SubgroupId)],
            "is_first" => vec![builder.is_first_lane()],
            "any" => vec![builder.subgroup_any(operands[0])],
            "all" => vec![builder.subgroup_all(operands[0])],
            "ballot" => vec![builder.ballot(operands[0])],
            "matrix_place" => builder.matrix_place().to_vec(),
            "multiply_matrices" => {
                let matrices =
                    [0, 2, 4].map(|first| ir::SubgroupMatrix([operands[first], operands[first + 1]]));
                builder.multiply_matrices(matrices, Scalar::F32).0.to_vec()
            }
            "barrier" => builder.emit(ir::Op::SubgroupBarrier, &[]).to_vec(),
            "broadcast_first" => operands
                .iter()
                .map(|&operand| builder.broadcast_first(operand))
                .collect(),
            "shuffle" => {
                let lane = operands.remove(operands.len() - 1);
                operands
                    .iter()
                    .map(|&operand| builder.shuffle(operand, lane))
                    .collect()
            }
            _ => {
                let (scan, operator) = name.split_once('_').unwrap_or(("", name));
                let Some(operator) = subgroup_operator(operator) else {
                    return Ok(None);
                };
                let op = match scan {
                    "inclusive" => SubgroupOp::InclusiveScan(operator),
                    "exclusive" => SubgroupOp::ExclusiveScan(operator),
                    _ => SubgroupOp::Reduce(operator),
                };
                operands
                    .iter()
                    .map(|&operand| builder.subgroup(op, operand))
                    .collect()
            }
        };
        self.unflatten(&call.result, &results).map(Some)
    }
}
