//! Expressions, as values and as places.

use warpweft_ir::{self as ir, Constant, Scalar};

use super::call::{Callable, plain_path};
use super::value::{Borrow, Place, Value};
use super::{Flow, Lowering, unit};
use crate::data::{Kind, Type};
use crate::quotation::tree::{Expression, Operator, Syntax};
use crate::quotation::{Target, Witness};

impl Lowering {
    /// Runs `build` with the place of `expression` on what it emits or reports.
    fn at<T>(&mut self, expression: &Expression, build: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let (outer, file) = (self.builder.span(), self.frame.callee.file.clone());
        let (line, column) = (expression.line as u32, expression.column as u32);
        self.builder.set_place(ir::SourceLocation {
            file,
            line,
            column,
            text: None,
            allowed: self.frame.callee.function.allowed_on(line as usize),
        });
        let result = match self.builder.error() {
            Some(error) => self.fail(error.to_string()),
            None => build(self),
        };
        self.builder.set_span(outer);
        result
    }

    pub(super) fn evaluate(&mut self, expression: &Expression) -> Flow<Value> {
        self.at(expression, |this| this.value_of(expression))
    }

    pub(super) fn evaluate_all(&mut self, expressions: &[Expression]) -> Flow<Vec<Value>> {
        expressions
            .iter()
            .map(|expression| self.evaluate(expression))
            .collect()
    }

    pub(super) fn evaluate_scalar(&mut self, expression: &Expression) -> Flow<ir::Value> {
        let value = self.evaluate(expression)?;
        self.scalar(&value)
    }

    pub(super) fn evaluate_or_unit(&mut self, expression: Option<&Expression>) -> Flow<Value> {
        expression.map_or_else(|| Ok(unit()), |expression| self.evaluate(expression))
    }

    fn value_of(&mut self, expression: &Expression) -> Flow<Value> {
        match &expression.kind {
            Syntax::Local { .. }
            | Syntax::Constant { .. }
            | Syntax::Dereference { .. }
            | Syntax::Field { .. }
            | Syntax::Index { .. } => {
                let place = self.place(expression)?;
                self.copy(&place)
            }
            Syntax::Number { digits, ty } => {
                let ty = ty.and_then(|ty| self.witnessed_type(ty).number());
                self.number(digits, ty.expect("a number outside a cast has a numeric type"))
                    .map(Value::Scalar)
            }
            Syntax::Bool { value } => Ok(Value::Scalar(self.builder.constant(*value))),
            Syntax::Ignore => self.fail("`_` has no value"),

            Syntax::Unary {
                operator,
                witness,
                operand,
            } => {
                let operand = self.evaluate(operand)?;
                self.unary(
                    *operator,
                    witness.map_or(Witness::Builtin, |witness| self.witness(witness)),
                    operand,
                )
            }
            Syntax::Binary {
                operator,
                witness,
                left,
                right,
            } => {
                let (left, right) = (self.evaluate(left)?, self.evaluate(right)?);
                self.binary(*operator, self.witness(*witness), left, right)
            }
            Syntax::Compound {
                operator,
                witness,
                order,
                left,
                right,
            } => {
                let order = order.map(|order| self.witness(order));
                let (place, right) = if let Some(Witness::RightFirst(true)) = order {
                    let right = self.evaluate(right)?;
                    (self.place_for(left, Borrow::Mutable)?, right)
                } else {
                    (self.place_for(left, Borrow::Mutable)?, self.evaluate(right)?)
                };
                let witness = self.witness(*witness);
                self.at(left, |this| this.compound(*operator, witness, place, right))?;
                Ok(unit())
            }
            Syntax::Assign { left, right } => {
                let value = self.evaluate(right)?;
                self.assign(left, value).map(|()| unit())
            }
            Syntax::Cast { value, ty } => self.cast(value, &self.witnessed_type(*ty)),
            Syntax::Borrow { is_mutable, target } => {
                if *is_mutable {
                    let place = self.place_for(target, Borrow::Mutable)?;
                    self.borrow_mutably(place)
                } else {
                    Ok(Value::reference(Borrow::Shared, self.place(target)?))
                }
            }

            Syntax::Tuple { elements } => self.evaluate_all(elements).map(|parts| self.tuple(parts)),
            Syntax::Array { elements } => {
                let elements = self.evaluate_all(elements)?;
                self.array(elements)
            }
            Syntax::Repeat { element, ty } => {
                let (element, ty) = (self.evaluate(element)?, self.witnessed_type(*ty));
                self.check_size(&ty)?;
                self.structure(&ty, vec![element; ty.parts().len()])
            }
            Syntax::Range {
                start,
                end,
                is_inclusive,
            } => self.range(start.as_deref(), end.as_deref(), *is_inclusive),
            Syntax::Struct {
                variant,
                fields,
                base,
                ty,
            } => self.struct_literal(&self.witnessed_type(*ty), variant, fields, base.as_deref()),
            Syntax::Construct {
                variant,
                fields,
                witness,
            } => {
                let (ty, fields) = (
                    self.constructed_type(variant, *witness)?,
                    self.evaluate_all(fields)?,
                );
                self.construct(&ty, variant, fields)
            }

            Syntax::Named { name, witness } => match self.witness(*witness) {
                Witness::Function(..) => {
                    let (ty, variant) = (self.constructed_type(name, *witness)?, name.clone());
                    Ok(Value::Callable(Callable::Constructor { ty, variant }.into()))
                }
                _ => {
                    let place = self.constant(*witness)?;
                    self.read(&place)
                }
            },
            Syntax::Function { name, witness } => Ok(self.function(name, self.witness(*witness))),
            Syntax::Closure {
                routine,
                moved,
                borrowed,
            } => {
                if let Some(flag) = routine.stale_flag {
                    self.begin_borrows(flag, borrowed);
                }
                self.closure(self.frame.clone(), routine, moved)
            }
            Syntax::Overwrite { stale_flag, witness } => {
                if let Witness::Detached(true) = self.witness(*witness) {
                    self.local(*stale_flag)
                        .map(|flag| flag.get_or_init(|| Place::Value(unit())));
                }
                Ok(unit())
            }
            Syntax::Call { callee, arguments } => {
                let callee = self.place(callee)?;
                let (callee, arguments) = (self.read(&callee)?, self.evaluate_all(arguments)?);
                self.call(&callee, arguments)
            }
            Syntax::Method {
                name,
                witness,
                receiver,
                arguments,
            } => self.method(name, self.witness(*witness), receiver, arguments),
            Syntax::Print {
                pieces,
                arguments,
                fails,
            } => {
                let arguments = self.evaluate_all(arguments)?;
                self.print(pieces, &arguments, *fails).map(|()| unit())
            }
            control => self.control(control),
        }
    }

    pub(super) fn place(&mut self, expression: &Expression) -> Flow<Place> {
        self.place_for(expression, Borrow::Shared)
    }

    /// `borrow` decides between a user's `Index` and `IndexMut`.
    pub(super) fn place_for(&mut self, expression: &Expression, borrow: Borrow) -> Flow<Place> {
        self.at(expression, |this| match &expression.kind {
            Syntax::Local { local } => match this.local(*local).and_then(|cell| cell.get()) {
                Some(place) => Ok(place.clone()),
                None => this.fail("this variable is used before it is assigned"),
            },
            Syntax::Constant { witness } => this.constant(*witness),
            Syntax::Dereference { pointer, ty } => {
                let pointer = this.place_for(pointer, borrow)?;
                let pointer = this.read(&pointer)?;
                let pointer = this.coerce(pointer, &this.witnessed_type(*ty))?;
                this.follow(&Place::Value(pointer))
            }
            Syntax::Field { base, name } => {
                let base = this.peeled_place(base, borrow)?;
                this.refuse_hidden_field(&this.type_at(&base), name)?;
                this.field(&base, name)
            }
            Syntax::Index { base, index, witness } => {
                let (base, index) = (this.peeled_place(base, borrow)?, this.evaluate(index)?);
                let Some(Witness::Index(shared, mutable)) = witness.map(|witness| this.witness(witness))
                else {
                    return this.index(&base, &index);
                };
                let (method, base) = match borrow {
                    Borrow::Shared => (shared(), Value::reference(borrow, base)),
                    _ => (mutable(), this.borrow_mutably(base)?),
                };
                let element = this.call_quoted(this.own_method(method)?, vec![base, index])?;
                this.follow(&Place::Value(element))
            }
            _ => this.value_of(expression).map(Place::Value),
        })
    }

    /// rustc passes over a field that is private, and goes on through the struct's `Deref`.
    fn refuse_hidden_field(&self, ty: &Type, name: &str) -> Flow<()> {
        let private = ty.private_fields.iter().find(|field| field.name == name);
        if private.is_some_and(|field| !field.is_visible_in(self.frame.callee.function.module)) {
            return self.fail(format!(
                "the `{name}` of `{ty}` is private here, so the host takes the one behind its `Deref`, which a \
                 kernel cannot see through; write a `#[callable]` method instead"
            ));
        }
        Ok(())
    }

    pub(super) fn peeled_place(&mut self, expression: &Expression, borrow: Borrow) -> Flow<Place> {
        let place = self.place_for(expression, borrow)?;
        self.peel(place)
    }

    pub(super) fn constant(&mut self, witness: usize) -> Flow<Place> {
        let Witness::Constant(index) = self.witness(witness) else {
            unreachable!("the macro pairs this node with a constant")
        };
        let callee = self.frame.callee.clone();
        match &callee.function.constants[index] {
            Ok(constant) => Ok(self.place_of_constant(constant)),
            Err(error) => self.fail(format!("this constant cannot be used in a kernel: {error}")),
        }
    }

    pub(super) fn number(&mut self, digits: &str, ty: Scalar) -> Flow<ir::Value> {
        let (least, greatest) = ty.range();
        let constant = match ty {
            Scalar::F32 => digits.parse::<f32>().ok().map(Constant::from),
            Scalar::F64 => digits.parse::<f64>().ok().map(Constant::from),
            _ => {
                let integer = digits
                    .parse::<i128>()
                    .ok()
                    .filter(|number| (least..=greatest).contains(number));
                integer.map(|number| Constant::from_bits(ty, number as u64))
            }
        };
        match constant {
            Some(constant) => Ok(self.builder.constant(constant)),
            None => self.fail(format!("{digits} does not fit `{ty}`")),
        }
    }

    /// The operand of a cast, where a number without a suffix takes its type from the cast if it can.
    fn cast_operand(&mut self, operand: &Expression, to: Scalar) -> Flow<Value> {
        match &operand.kind {
            Syntax::Number { digits, ty: None } => {
                let ty = match (digits.contains(['.', 'e', 'E']), to.is_float()) {
                    (true, false) => Scalar::F64,
                    (false, true) => Scalar::I32,
                    _ => to,
                };
                self.number(digits, ty).map(Value::Scalar)
            }
            Syntax::Unary {
                operator,
                witness: None,
                operand,
            } => {
                let operand = self.cast_operand(operand, to)?;
                self.unary(*operator, Witness::Builtin, operand)
            }
            _ => self.evaluate(operand),
        }
    }

    fn cast(&mut self, operand: &Expression, ty: &Type) -> Flow<Value> {
        let Kind::Scalar(to) = ty.kind else {
            let value = self.evaluate(operand)?;
            return self.coerce(value, ty);
        };
        let number = match self.cast_operand(operand, to)? {
            Value::Aggregate(
                Type {
                    kind: Kind::Enum(discriminants),
                    ..
                },
                parts,
            ) => {
                let is_signed = discriminants.iter().any(|&discriminant| discriminant < 0);
                let tag = self.scalar(&parts[0])?;
                if is_signed {
                    self.builder.convert(tag, Scalar::I32)
                } else {
                    tag
                }
            }
            value => self.scalar(&value)?,
        };
        Ok(Value::Scalar(self.builder.convert(number, to)))
    }

    fn assign(&mut self, target: &Expression, value: Value) -> Flow<()> {
        match &target.kind {
            Syntax::Ignore => Ok(()),
            Syntax::Tuple { elements }
            | Syntax::Array { elements }
            | Syntax::Construct { fields: elements, .. } => {
                let parts = self.parts(&value)?;
                let has_rest = elements
                    .iter()
                    .any(|element| matches!(element.kind, Syntax::Range { .. }));
                if has_rest || parts.len() != elements.len() {
                    return self.fail("in a kernel, an assignment names every part; use `_` for the others");
                }
                elements
                    .iter()
                    .zip(parts.iter())
                    .try_for_each(|(target, part)| self.assign(target, part.clone()))
            }
            Syntax::Struct { fields, .. } => fields.iter().try_for_each(|(name, target)| {
                let field = self.field(&Place::Value(value.clone()), name)?;
                let field = self.read(&field)?;
                self.assign(target, field)
            }),
            Syntax::Local { local } if self.local(*local).is_some_and(|cell| cell.get().is_none()) => {
                // Each branch may assign it, so nothing of this value can stay outside memory.
                let variable = self.whole_variable("variable", value)?;
                self.local(*local).map(|cell| cell.get_or_init(|| variable));
                Ok(())
            }
            _ => {
                let place = self.place_for(target, Borrow::Mutable)?;
                self.at(target, |this| this.write(&place, value))
            }
        }
    }

    fn compound(&mut self, operator: Operator, witness: Witness, place: Place, right: Value) -> Flow<()> {
        if let Witness::Operator(quotation) = witness {
            let left = self.borrow_mutably(place)?;
            return self.call_quoted(quotation, vec![left, right]).map(drop);
        }
        let old = self.read(&place)?;
        let new = self.binary(operator, witness, old, right)?;
        self.write(&place, new)
    }

    pub(super) fn range_parts(
        &mut self,
        range: &Value,
    ) -> Flow<(Option<ir::Value>, Option<ir::Value>, bool)> {
        let range = self.peeled(range)?;
        let (ty, parts) = (self.type_of(&range), self.parts(&range)?);
        let Kind::Range { is_inclusive } = ty.kind else {
            return self.unexpected("a range", &ty);
        };
        let [start, end] = ["start", "end"].map(|name| {
            let position = ty.fields.iter().position(|field| field.name == name);
            position.map(|position| self.scalar(&parts[position])).transpose()
        });
        Ok((start?, end?, is_inclusive))
    }

    fn range(
        &mut self,
        start: Option<&Expression>,
        end: Option<&Expression>,
        is_inclusive: bool,
    ) -> Flow<Value> {
        let (mut names, mut bounds) = (Vec::new(), Vec::new());
        for (name, bound) in [("start", start), ("end", end)] {
            if let Some(bound) = bound {
                names.push(name);
                bounds.push(self.evaluate(bound)?);
            }
        }
        let bound = self.type_of(bounds.first().unwrap_or(&unit()));
        Ok(Value::Aggregate(
            Type::range(&names, &bound, is_inclusive),
            bounds.into(),
        ))
    }

    pub(super) fn array(&mut self, elements: Vec<Value>) -> Flow<Value> {
        let element = self.type_of(elements.first().unwrap_or(&unit()));
        self.structure(&Type::array(element, elements.len()), elements)
    }

    /// The type of a call of the capitalised `name`, unless that is a function after all.
    fn constructed_type(&self, name: &str, witness: usize) -> Flow<Type> {
        let Witness::Function(Target::Builtin(describe), path) = self.witness(witness) else {
            unreachable!("the macro pairs this node with a constructor")
        };
        let (ty, path) = (describe(), plain_path(path));
        let own = match ty.kind {
            Kind::Enum(_) => format!("::{}::{name}", ty.name),
            _ => format!("::{}", ty.name),
        };
        let is_positional = match ty.kind {
            Kind::Struct => ty.fields.first().is_none_or(|field| field.name == "0"),
            _ => matches!(ty.kind, Kind::Enum(_)),
        };
        // What rustc adds to the path of a constructor, and not to that of a function of the same name.
        let mark = std::any::type_name_of_val(&Some::<()>).rsplit("Some").next();
        if !(is_positional && path.ends_with(&(own + mark.unwrap_or_default()))) {
            return self.fail(format!(
                "`{name}` is no tuple struct or variant of `{ty}`; name a function in lower case"
            ));
        }
        Ok(ty)
    }

    pub(super) fn construct(&mut self, ty: &Type, variant: &str, fields: Vec<Value>) -> Flow<Value> {
        match ty.kind {
            Kind::Enum(_) => self.variant(ty, self.position_of(ty, variant)? - 1, fields),
            _ => self.structure(ty, fields),
        }
    }

    fn struct_literal(
        &mut self,
        ty: &Type,
        variant: &str,
        given: &[(String, Expression)],
        base: Option<&Expression>,
    ) -> Flow<Value> {
        let variant = self.variant_name(ty, variant)?;
        let shape = match ty.kind {
            Kind::Enum(_) => &ty.fields[self.position_of(ty, variant)?].ty,
            _ => ty,
        };
        let given = given
            .iter()
            .map(|(name, field)| Ok((self.position_of(shape, name)?, self.evaluate(field)?)));
        let given = given.collect::<Flow<Vec<_>>>()?;
        let base = match base {
            Some(base) => self.evaluate(base)?,
            None => self.zeroed(shape),
        };
        let mut fields = self.parts(&base)?.to_vec();
        for (position, field) in given {
            fields[position] = field;
        }
        match ty.kind {
            Kind::Enum(_) => self.construct(ty, variant, fields),
            _ => self.structure(ty, fields),
        }
    }
}
