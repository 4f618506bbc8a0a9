//! Sizes, alignments and the scalars that make up a type.

use std::sync::Arc;

use warpweft_ir::{self as ir, Layout, Leaf, Scalar, Shape};

use super::Field;
use crate::limits::{MAX_OBJECT_SIZE, MAX_VALUE_SCALARS};
use crate::semantic::{Lowering, MatrixType, Result, Rules, Type, Value};
use crate::syntax::ast::Variable;

/// The room that a type takes.
#[derive(Clone, Copy, Debug)]
pub struct Measure {
    pub size: u32,
    pub align: u32,
    /// The scalars in a value.
    pub parts: usize,
}

/// A pointer is kept as its two parts, so it takes more room than `sizeof` admits.
const POINTER: Measure = Measure {
    size: 16,
    align: 8,
    parts: 2,
};

impl Rules {
    /// The type in which memory holds a scalar.
    pub fn stored_scalar(&self, scalar: Scalar) -> Scalar {
        match scalar {
            Scalar::Bool => self.stored_bool,
            other => other,
        }
    }

    fn measure_vector(&self, scalar: Scalar, count: u32, is_aligned: bool) -> Measure {
        let component = self.stored_scalar(scalar).size();
        let size = component
            * if is_aligned {
                count.next_power_of_two()
            } else {
                count
            };
        Measure {
            size,
            align: if is_aligned { size } else { component },
            parts: count as usize,
        }
    }

    /// The distance between the vectors that memory holds a matrix as.
    pub fn matrix_stride(&self, matrix: MatrixType) -> u32 {
        let length = if matrix.is_transposed {
            matrix.vectors
        } else {
            matrix.length
        };
        self.measure_vector(matrix.scalar, length, self.aligns_vectors)
            .size
    }

    pub fn leaf(&self, ty: Scalar, offset: u32) -> Leaf {
        Leaf {
            offset,
            ty,
            stored: self.stored_scalar(ty),
            component: 0,
        }
    }
}

impl<'a> Lowering<'a> {
    pub(in crate::semantic) fn measure(&mut self, ty: &Type) -> Result<Measure> {
        Ok(match ty {
            Type::Scalar(scalar) | Type::Atomic(scalar) => self.rules.measure_vector(*scalar, 1, false),
            Type::Enum(ty) => self.rules.measure_vector(ty.underlying, 1, false),
            Type::Vector(scalar, count) => {
                self.rules
                    .measure_vector(*scalar, *count, self.rules.aligns_vectors)
            }
            Type::Packed(scalar, count) => self.rules.measure_vector(*scalar, *count, false),
            Type::Matrix(matrix) => {
                let vector =
                    self.rules
                        .measure_vector(matrix.scalar, matrix.length, self.rules.aligns_vectors);
                Measure {
                    size: vector.size * matrix.vectors,
                    parts: ty.components() as usize,
                    ..vector
                }
            }
            Type::Array(element, length) => {
                let element = self.measure(element)?;
                let size = self.checked_size(u64::from(element.size) * u64::from(*length))?;
                Measure {
                    size,
                    align: element.align,
                    parts: element.parts.saturating_mul(*length as usize),
                }
            }
            Type::Struct(ty) => self.struct_body(ty)?.measure,
            Type::Pointer(_) | Type::Reference(_) => POINTER,
            Type::Object(object) => self.rules.measure_vector(Scalar::U32, object.handles, false),
            Type::Lambda(_) | Type::FunctionName(_) | Type::Null => Measure {
                size: 1,
                align: 1,
                parts: 0,
            },
            Type::Void | Type::Function { .. } | Type::Text | Type::List => {
                return Err(self.error(format!("an object cannot have the type `{ty}`")));
            }
        })
    }

    pub fn size_of(&mut self, ty: &Type) -> Result<u32> {
        Ok(self.measure(ty)?.size)
    }

    pub(in crate::semantic) fn checked_size(&self, size: u64) -> Result<u32> {
        let fitting = u32::try_from(size).ok().filter(|size| *size <= MAX_OBJECT_SIZE);
        fitting.ok_or_else(|| {
            self.error(format!(
                "this takes {size} bytes, and the limit is {MAX_OBJECT_SIZE}"
            ))
        })
    }

    /// The number of parts in a value, which counts towards the limits.
    pub(in crate::semantic) fn count_parts(&mut self, ty: &Type) -> Result<usize> {
        let parts = self.measure(ty)?.parts;
        if parts > MAX_VALUE_SCALARS {
            let limit = MAX_VALUE_SCALARS;
            return Err(self.error(format!(
                "a `{ty}` is too large to copy: the limit is {limit} scalars"
            )));
        }
        self.spend(parts / 4)?;
        Ok(parts)
    }

    /// Where each part of a value lies.
    pub fn leaves(&mut self, ty: &Type) -> Result<Vec<Leaf>> {
        let mut leaves = Vec::with_capacity(self.count_parts(ty)?);
        self.collect_leaves(ty, 0, &mut leaves)?;
        Ok(leaves)
    }

    fn collect_leaves(&mut self, ty: &Type, offset: u32, leaves: &mut Vec<Leaf>) -> Result<()> {
        let mut add_run = |scalar: Scalar, count: u32, start: u32, step: Option<u32>| {
            let step = step.unwrap_or(self.rules.stored_scalar(scalar).size());
            leaves.extend((0..count).map(|index| self.rules.leaf(scalar, offset + start + index * step)));
        };
        match ty {
            Type::Scalar(scalar) | Type::Atomic(scalar) => add_run(*scalar, 1, 0, None),
            Type::Enum(ty) => add_run(ty.underlying, 1, 0, None),
            Type::Vector(scalar, count) | Type::Packed(scalar, count) => add_run(*scalar, *count, 0, None),
            Type::Object(object) => add_run(Scalar::U32, object.handles, 0, None),
            Type::Pointer(_) | Type::Reference(_) => {
                add_run(Scalar::U32, 1, 0, None);
                add_run(Scalar::I64, 1, POINTER.align, None);
            }
            Type::Matrix(matrix) => {
                let (stride, component) = (
                    self.rules.matrix_stride(*matrix),
                    self.rules.stored_scalar(matrix.scalar).size(),
                );
                let (outer, inner) = if matrix.is_transposed {
                    (component, stride)
                } else {
                    (stride, component)
                };
                for vector in 0..matrix.vectors {
                    add_run(matrix.scalar, matrix.length, vector * outer, Some(inner));
                }
            }
            Type::Array(element, length) => {
                let element_measure = self.measure(element)?;
                for index in (0..*length).take_while(|_| element_measure.parts > 0) {
                    self.collect_leaves(element, offset + index * element_measure.size, leaves)?;
                }
            }
            Type::Struct(ty) => {
                let body = self.struct_body(ty)?;
                match &body.union_words {
                    Some(words) => self.collect_leaves(words, offset, leaves)?,
                    None if body.measure.parts == 0 => {}
                    None => {
                        for (start, ty) in body.fields.iter().flat_map(Field::stored) {
                            self.collect_leaves(&ty, offset + start, leaves)?;
                        }
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The type of each part of a value.
    pub fn part_types(&mut self, ty: &Type) -> Result<Vec<Scalar>> {
        match ty {
            Type::Void => Ok(Vec::new()),
            _ => Ok(self.leaves(ty)?.iter().map(|leaf| leaf.ty).collect()),
        }
    }

    /// The value whose bytes are all zero.
    pub fn zero(&mut self, ty: &Type) -> Result<Value> {
        let types = self.part_types(ty)?;
        Ok(Value::new(
            ty.clone(),
            types.into_iter().map(|scalar| self.builder.zero(scalar)),
        ))
    }

    /// The named fields of a struct, those of its bases included. Bit-fields count as the words that they fill.
    pub fn struct_fields(&mut self, ty: &Type) -> Result<Vec<(&'a Variable, Type)>> {
        let Type::Struct(ty) = ty else {
            return Ok(Vec::new());
        };
        let mut fields = Vec::new();
        for field in &self.struct_body(ty)?.fields {
            self.budget.scan(1);
            match field.variable {
                Some(variable) => fields.extend(field.stored().map(|(_, ty)| (variable, ty))),
                None => fields.extend(self.struct_fields(&field.ty.ty)?),
            }
        }
        Ok(fields)
    }

    /// How the host sees a type. Fails for one that is not plain data.
    pub fn layout(&mut self, ty: &Type) -> Result<Layout> {
        self.spend(1)?;
        let Measure { size, align, .. } = self.measure(ty)?;
        let component = |scalar| Layout {
            shape: Shape::Scalar(scalar),
            ..Layout::scalar(self.rules.stored_scalar(scalar))
        };
        let shape = match ty {
            Type::Scalar(scalar) | Type::Atomic(scalar) => Shape::Scalar(*scalar),
            Type::Enum(ty) => Shape::Scalar(ty.underlying),
            &Type::Vector(scalar, count @ 5..) => Layout::array(component(scalar), count).shape,
            &Type::Vector(scalar, count) | &Type::Packed(scalar, count) => Shape::Vector {
                component: Arc::new(component(scalar)),
                count,
            },
            &Type::Matrix(matrix) => {
                let MatrixType { vectors, length, .. } = matrix;
                let (columns, rows) = if self.rules.has_column_matrices {
                    (vectors, length)
                } else {
                    (length, vectors)
                };
                Shape::Matrix {
                    component: Arc::new(component(matrix.scalar)),
                    columns,
                    rows,
                    stride: self.rules.matrix_stride(matrix),
                    row_major: !self.rules.has_column_matrices && !matrix.is_transposed,
                }
            }
            Type::Array(element, count) => Layout::array(self.layout(element)?, *count).shape,
            Type::Struct(declared) => {
                let mut fields = Vec::new();
                self.collect_field_layouts(ty, 0, &mut fields)?;
                Shape::Struct {
                    name: Arc::from(&*declared.name),
                    fields: fields.into(),
                }
            }
            _ => return Err(self.unsupported(format_args!("a `{ty}` in memory that the host fills"))),
        };
        Ok(Layout { size, align, shape })
    }

    fn collect_field_layouts(&mut self, ty: &Type, start: u32, fields: &mut Vec<ir::Field>) -> Result<()> {
        let Type::Struct(ty) = ty else { return Ok(()) };
        let body = self.struct_body(ty)?;
        // The host fills a union through its first member.
        let shown = if body.union_words.is_some() { 1 } else { usize::MAX };
        for field in body.fields.iter().take(shown) {
            for (offset, ty) in field.stored() {
                let offset = start + offset;
                match field.name() {
                    Some(name) => fields.push(ir::Field {
                        name: name.as_str().into(),
                        offset,
                        layout: self.layout(&ty)?,
                    }),
                    None => self.collect_field_layouts(&ty, offset, fields)?,
                }
            }
        }
        Ok(())
    }
}
