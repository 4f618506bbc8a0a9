//! Patterns. The variants of an enum do not overlap, so matching branches only to stay inside a slice.

use warpweft_ir::{self as ir, BinaryOp, CompareOp};

use super::value::{Borrow, Place, Value, borrow_of};
use super::{Flow, Lowering};
use crate::data::{Kind, Type};
use crate::quotation::tree::{Bound, Mode, Pattern};

/// A variable that a pattern will bind.
struct Binding<'a> {
    local: usize,
    name: &'a str,
    is_mutable: bool,
    source: Subject,
}

/// What a pattern is matched against.
#[derive(Clone)]
struct Subject {
    place: Place,
    /// How its names bind, once the pattern has looked through a reference.
    borrow: Option<Borrow>,
    /// Whether the place exists, if it lies in a slice that may be too short.
    exists: Option<ir::Value>,
}

impl Subject {
    fn new(place: Place) -> Self {
        Self {
            place,
            borrow: None,
            exists: None,
        }
    }

    fn with(&self, place: Place) -> Self {
        Self { place, ..*self }
    }
}

/// Whether `name` can be a value of `ty` that has no fields.
fn is_unit(ty: &Type, name: &str) -> bool {
    match ty.kind {
        Kind::Enum(_) => {
            (ty.fields.iter()).any(|variant| variant.name == name && variant.ty.fields.is_empty())
        }
        _ => ty.kind == Kind::Struct && ty.fields.is_empty(),
    }
}

impl Lowering {
    /// Binds the variables of `pattern`, and says whether it matches.
    pub(super) fn match_pattern(&mut self, pattern: &Pattern, place: Place) -> Flow<ir::Value> {
        let mut bindings = Vec::new();
        let matches = self.test(pattern, Subject::new(place), &mut bindings)?;
        for Binding {
            local,
            name,
            is_mutable,
            source,
        } in bindings
        {
            let source = self.readable(&source)?;
            let place = if is_mutable {
                let value = self.copy(&source)?;
                self.variable(name, value)?
            } else {
                self.immutable(name, &source)?
            };
            if let Place::Value(value) = &place {
                self.note_name(name, value);
            }
            self.set_local(local, Some(place));
        }
        Ok(matches)
    }

    /// Lets a trace show a variable that needs no memory, if it is a number or a flat list of them.
    fn note_name(&mut self, name: &str, value: &Value) {
        let parts = match value {
            Value::Aggregate(_, parts) => &parts[..],
            other => std::slice::from_ref(other),
        };
        let scalar = |part: &Value| match *part {
            Value::Scalar(scalar) => Some(scalar),
            _ => None,
        };
        if let Some(scalars) = parts.iter().map(scalar).collect::<Option<ir::Values>>()
            && scalars
                .iter()
                .any(|&scalar| self.builder.constant_of(scalar).is_none())
        {
            self.builder.note(ir::Note::Names(name.into(), scalars));
        }
    }

    /// The subject's place, or a copy that is zero where there is no such place.
    fn readable(&mut self, subject: &Subject) -> Flow<Place> {
        let (Some(exists), Place::Memory(memory)) = (subject.exists, &subject.place) else {
            return Ok(subject.place.clone());
        };
        let copy = self.branch(
            exists,
            |this| this.read(&subject.place),
            |this| Ok(this.zeroed(&memory.ty)),
        );
        copy.map(Place::Value)
    }

    fn read_subject(&mut self, subject: &Subject) -> Flow<Value> {
        let place = self.readable(subject)?;
        self.read(&place)
    }

    /// `let pattern;`
    pub(super) fn declare(&mut self, pattern: &Pattern) {
        match pattern {
            Pattern::Bind { local, .. } => self.set_local(*local, None),
            Pattern::Typed { inner, .. } => self.declare(inner),
            Pattern::Sequence { before, after, .. } => {
                before
                    .iter()
                    .chain(after.iter().flatten())
                    .for_each(|inner| self.declare(inner));
            }
            Pattern::Struct { fields, .. } => fields.iter().for_each(|(_, inner)| self.declare(inner)),
            _ => {}
        }
    }

    fn test<'a>(
        &mut self,
        pattern: &'a Pattern,
        subject: Subject,
        bindings: &mut Vec<Binding<'a>>,
    ) -> Flow<ir::Value> {
        let always = self.builder.constant(true);
        match pattern {
            Pattern::Ignore => Ok(always),
            Pattern::Capture { local, .. } => {
                self.set_local(*local, Some(subject.place));
                Ok(always)
            }
            Pattern::Bind {
                local,
                name,
                mode,
                inner,
            } => {
                let place = subject.place.clone();
                let source = match (mode, subject.borrow) {
                    (Mode::Variable, _) | (Mode::Copy, None) => place,
                    (Mode::Borrow, _) | (Mode::Copy, Some(Borrow::Shared)) => {
                        Place::Value(Value::reference(Borrow::Shared, place))
                    }
                    _ => Place::Value(self.borrow_mutably(place)?),
                };
                bindings.push(Binding {
                    local: *local,
                    name,
                    is_mutable: *mode == Mode::Variable,
                    source: subject.with(source),
                });
                inner
                    .as_ref()
                    .map_or(Ok(always), |inner| self.test(inner, subject, bindings))
            }
            Pattern::Dereference { inner } => {
                let reference = self.readable(&subject)?;
                let target = Subject {
                    place: self.follow(&reference)?,
                    borrow: None,
                    exists: subject.exists,
                };
                self.test(inner, target, bindings)
            }
            Pattern::Typed { ty, inner } => {
                self.refuse_own_deref(&self.type_at(&subject.place), &self.witnessed_type(*ty))?;
                self.test(inner, subject, bindings)
            }
            Pattern::Unit { name } => {
                let ty = self.type_at(&subject.place);
                let name = self.variant_name(ty.innermost(), name)?;
                if !is_unit(ty.innermost(), name) {
                    return self.fail(format!(
                        "`{name}` is no variant of `{ty}`; in a kernel's pattern, name a constant in capitals, \
                         a variable in lower case, and a variant as `Type::Variant`"
                    ));
                }
                Ok(self.open(subject, name)?.0)
            }
            Pattern::Equal { value } => {
                let found = self.read_subject(&subject)?;
                let wanted = self.bound(value, &found)?;
                self.equal(&found, &wanted)
            }
            Pattern::Range {
                start,
                end,
                is_inclusive,
            } => {
                let found = self.read_subject(&subject)?;
                let [start, end] = [start, end].map(|bound| {
                    let bound = bound
                        .as_ref()
                        .map(|bound| self.bound(bound, &found))
                        .transpose()?;
                    bound.map(|bound| self.scalar(&bound)).transpose()
                });
                let number = self.scalar(&found)?;
                Ok(self.is_between(number, start?, end?, *is_inclusive))
            }
            Pattern::Any { cases } => self.test_any(cases, &subject, bindings),
            Pattern::Sequence {
                variant,
                before,
                after,
            } => {
                let (matches, mut subject) = self.open(subject, variant)?;
                let (fits, parts) =
                    self.sequence_parts(&subject.place, before.len(), after.as_ref().map(Vec::len))?;
                if fits != always {
                    subject.exists = Some(self.builder.and(subject.exists.unwrap_or(always), fits));
                }
                let patterns = before.iter().chain(after.iter().flatten());
                patterns
                    .zip(parts)
                    .try_fold(self.builder.and(matches, fits), |so_far, (inner, part)| {
                        let matches = self.test(inner, subject.with(part), bindings)?;
                        Ok(self.builder.and(so_far, matches))
                    })
            }
            Pattern::Struct { variant, fields } => {
                let (matches, subject) = self.open(subject, variant)?;
                fields.iter().try_fold(matches, |so_far, (name, inner)| {
                    let field = self.field(&subject.place, name)?;
                    let matches = self.test(inner, subject.with(field), bindings)?;
                    Ok(self.builder.and(so_far, matches))
                })
            }
        }
    }

    pub(super) fn is_between(
        &mut self,
        number: ir::Value,
        start: Option<ir::Value>,
        end: Option<ir::Value>,
        is_inclusive: bool,
    ) -> ir::Value {
        let (always, below) = (
            self.builder.constant(true),
            if is_inclusive {
                CompareOp::Le
            } else {
                CompareOp::Lt
            },
        );
        let is_above = start.map_or(always, |start| self.builder.le(start, number));
        let is_below = end.map_or(always, |end| self.builder.compare(below, number, end));
        self.builder.and(is_above, is_below)
    }

    fn bound(&mut self, bound: &Bound, like: &Value) -> Flow<Value> {
        match bound {
            Bound::Number { digits } => {
                let like = self.scalar(like)?;
                self.number(digits, self.builder.type_of(like)).map(Value::Scalar)
            }
            Bound::Constant { witness } => {
                let place = self.constant(*witness)?;
                self.read(&place)
            }
        }
    }

    /// Each variable of `a | b` takes its value from the first alternative that matches.
    fn test_any<'a>(
        &mut self,
        cases: &'a [Pattern],
        subject: &Subject,
        bindings: &mut Vec<Binding<'a>>,
    ) -> Flow<ir::Value> {
        let (mut any, mut chosen) = (self.builder.constant(false), Vec::<Binding>::new());
        for case in cases.iter().rev() {
            let mut own = Vec::new();
            let matches = self.test(case, subject.clone(), &mut own)?;
            any = self.builder.or(any, matches);
            for binding in &mut own {
                if let Some(later) = chosen.iter().find(|later| later.local == binding.local) {
                    let (first, later) = (
                        self.read_subject(&binding.source)?,
                        self.read_subject(&later.source)?,
                    );
                    binding.source = Subject::new(Place::Value(self.select(matches, &first, &later)?));
                }
            }
            chosen = own;
        }
        bindings.append(&mut chosen);
        Ok(any)
    }

    /// The name in `Name` or `Name:Enum,Other`. The second is a variant only of the enums that it lists.
    pub(super) fn variant_name<'n>(&self, ty: &Type, written: &'n str) -> Flow<&'n str> {
        let Some((name, enums)) = written.split_once(':') else {
            return Ok(written);
        };
        let is_like_variant =
            matches!(ty.kind, Kind::Enum(_)) && ty.fields.iter().any(|its| its.name == name);
        if is_like_variant && !enums.split(',').any(|each| each == ty.name) {
            return self.fail(format!(
                "`{name}` may come from another crate, where a kernel cannot see what it names; \
                 write `{}::{name}`, or the variant that it stands for",
                ty.name
            ));
        }
        Ok(name)
    }

    /// Looks through references and into an enum's variant. Says whether it is that variant.
    fn open(&mut self, mut subject: Subject, variant: &str) -> Flow<(ir::Value, Subject)> {
        let mut ty = self.type_at(&subject.place);
        while ty.referent().is_some() {
            let borrow = subject
                .borrow
                .filter(|&borrow| borrow == Borrow::Shared)
                .unwrap_or(borrow_of(&ty));
            let reference = self.readable(&subject)?;
            subject.place = self.follow(&reference)?;
            subject.borrow = Some(borrow);
            ty = self.type_at(&subject.place);
        }
        let Kind::Enum(discriminants) = &ty.kind else {
            return Ok((self.builder.constant(true), subject));
        };
        let position = self.position_of(&ty, self.variant_name(&ty, variant)?)?;
        let tag = self.part(&subject.place, 0)?;
        let (tag, wanted) = (
            self.read_subject(&subject.with(tag))?,
            self.builder.constant(discriminants[position - 1] as u32),
        );
        let (tag, fields) = (self.scalar(&tag)?, self.part(&subject.place, position)?);
        Ok((self.builder.eq(tag, wanted), subject.with(fields)))
    }

    /// Whether `place` has room for the patterns before and after a `..`, and the parts that they match.
    fn sequence_parts(
        &mut self,
        place: &Place,
        before: usize,
        after: Option<usize>,
    ) -> Flow<(ir::Value, Vec<Place>)> {
        let (ty, last) = (self.type_at(place), after.unwrap_or(0));
        if ty.element().is_none() {
            let positions = (0..before).chain(ty.fields.len() - last..ty.fields.len());
            let parts = positions
                .map(|position| self.part(place, position))
                .collect::<Flow<_>>()?;
            return Ok((self.builder.constant(true), parts));
        }
        let (length, needed) = (self.length(place)?, self.builder.constant((before + last) as u32));
        let fits = if after.is_some() {
            self.builder.le(needed, length)
        } else {
            self.builder.eq(needed, length)
        };
        let mut indices: Vec<_> = (0..before as u32)
            .map(|index| self.builder.constant(index))
            .collect();
        indices.extend(
            (1..=last as u32)
                .rev()
                .map(|back| self.builder.binary_with(BinaryOp::Sub, length, back)),
        );
        Ok((
            fits,
            indices
                .into_iter()
                .map(|index| self.element(place, index))
                .collect::<Flow<_>>()?,
        ))
    }
}
