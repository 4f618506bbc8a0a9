//! The IR as text, for people and for snapshot tests.

use std::fmt::{self, Write};

use crate::analysis::Resources;
use crate::{
    Access, Block, Bounds, Exit, Instruction, Kernel, Note, Op, ResourceKind, Space, Target, TextureAction,
    Value,
};

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "kernel {} group {:?} {{", self.name, self.group_size)?;
        let resources = Resources::of(self);
        for (id, resource) in (0..).map(crate::ResourceId).zip(&self.resources) {
            // Most variables are promoted, and would only be noise.
            match &resource.kind {
                _ if resource.is_private() && !resources[id].is_accessed() => {}
                ResourceKind::Constant(bytes) => {
                    writeln!(f, "  {} = Constant {bytes:02x?}", self.target(id.into()))?
                }
                kind => writeln!(f, "  {} = {kind:?}", self.target(id.into()))?,
            }
        }
        self.write_block(f, &self.body, 1)?;
        writeln!(f, "}}")
    }
}

impl Kernel {
    fn write_block(&self, f: &mut fmt::Formatter<'_>, block: &Block, depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        for instruction in &block.instructions {
            write!(f, "{indent}{}", self.headline(instruction))?;
            for (position, inner) in instruction.op.blocks().enumerate() {
                if position == 0 || *inner != Block::default() {
                    f.write_str(if position == 0 { " {\n" } else { " else {\n" })?;
                    self.write_block(f, inner, depth + 1)?;
                    write!(f, "{indent}}}")?;
                }
            }
            writeln!(f)?;
        }
        let exit = match &block.exit {
            Exit::Yield(values) if values.is_empty() => return Ok(()),
            Exit::Yield(values) => format!("yield {}", self.list(values)),
            Exit::Break(label, values) => format!("break '{} {}", label.0, self.list(values)),
            Exit::Return => "return".into(),
        };
        writeln!(f, "{indent}{}", exit.trim_end())
    }

    /// An instruction on one line, without its blocks.
    pub fn headline(&self, instruction: &Instruction) -> String {
        let typed = |&value: &Value| format!("{}: {}", self.value(value), self.type_of(value));
        let results: Vec<_> = instruction.results.iter().map(typed).collect();
        let operation = self.operation(&instruction.op);
        if results.is_empty() {
            operation
        } else {
            format!("{} = {operation}", results.join(", "))
        }
    }

    fn operation(&self, op: &Op) -> String {
        let name = match op {
            Op::Input(input) => return snake_case(input),
            Op::Query(target, query) => return format!("{} {}", snake_case(query), self.target(*target)),
            Op::Argument(offset) => return format!("argument {offset}"),
            Op::Load(access) => return format!("load {}", self.access(access)),
            Op::Store(access, values) => {
                return format!("store {} <- {}", self.access(access), self.list(values));
            }
            Op::Atomic(op, access, values) => {
                return format!(
                    "atomic_{} {} <- {}",
                    snake_case(op),
                    self.access(access),
                    self.list(values)
                );
            }
            Op::Loop {
                label,
                parameters,
                initial,
                ..
            } => {
                return format!(
                    "loop '{} ({}) = ({})",
                    label.0,
                    self.list(parameters),
                    self.list(initial)
                );
            }
            Op::Note(note) => return format!("note {}", self.note(note)),
            Op::Scope { label, .. } => format!("scope '{}", label.0),
            Op::If { .. } => "if".into(),
            Op::Check { check, .. } => format!("check {:?}", self.checks[*check as usize].message),
            Op::Unary(op, _) => snake_case(op),
            Op::Binary(op, ..) => snake_case(op),
            Op::Compare(op, ..) => snake_case(op),
            Op::Math(function, _) => snake_case(function),
            Op::Subgroup(op, _) => format!("subgroup_{}", snake_case(op)),
            Op::Matrix(op, _) => format!("matrix_{}", snake_case(op)),
            Op::LoadMatrices { rows, transposes } => {
                let suffix = if *transposes { "_transposed" } else { "" };
                return format!("load_matrices{suffix} {}", self.access(rows));
            }
            Op::Texture(op) => format!("{} {}", self.texture_action(&op.action), self.target(op.texture)),
            _ => snake_case(op).split('(').next().unwrap_or_default().into(),
        };
        format!("{name} {}", self.list(&op.operands())).trim_end().into()
    }

    fn note(&self, note: &Note) -> String {
        match note {
            &Note::Unset(variable) => format!("{} is unset", self.target(variable.into())),
            Note::Orders(spaces) => {
                let ordered = Space::ALL.iter().filter(|&&space| spaces.contains(space));
                format!(
                    "orders [{}]",
                    ordered.map(snake_case).collect::<Vec<_>>().join(", ")
                )
            }
            Note::Index { index, length, .. } => format!("{} < {length}", self.value(*index)),
            Note::Rewrites { vector, length } => format!("rewrites {length} x {}", self.access(vector)),
            Note::Needed(Some(condition)) => format!("needed if {}", self.value(*condition)),
            Note::Needed(None) => "end of needed".into(),
            Note::Names(name, values) => format!("{name} = {}", self.list(values)),
        }
    }

    fn texture_action(&self, action: &TextureAction) -> String {
        match action {
            TextureAction::Read => "read_texel".into(),
            TextureAction::Write(_) => "write_texel".into(),
            TextureAction::Atomic(op, _) => format!("atomic_{}_texel", snake_case(op)),
            TextureAction::Sample(sampling) => format!("sample({})", self.target(sampling.sampler)),
            TextureAction::Gather(sampling, channel) => {
                format!("gather({}, {channel})", self.target(sampling.sampler))
            }
        }
    }

    fn access(&self, access: &Access) -> String {
        let mut parts = Vec::new();
        for term in &access.address.terms {
            let limit = term.limit.map(|limit| format!(" < {limit}")).unwrap_or_default();
            parts.push(format!("{}{limit} * {}", self.value(term.index), term.stride));
        }
        if access.address.offset != 0 || parts.is_empty() {
            parts.push(access.address.offset.to_string());
        }
        let mut text = format!(
            "{} {}[{}]",
            access.element,
            self.target(access.address.target),
            parts.join(" + ")
        );
        if access.align != access.element.size() {
            let _ = write!(text, " align {}", access.align);
        }
        if access.coherent {
            text.push_str(" coherent");
        }
        match access.bounds {
            Bounds::Checked => text,
            Bounds::Guarded(guard) => format!("{text} if {}", self.value(guard)),
            Bounds::Proved => format!("{text} proved"),
        }
    }

    fn target(&self, target: Target) -> String {
        match target {
            Target::Fixed(id) => {
                let name = self
                    .resources
                    .get(id.index())
                    .map_or("?", |resource| &resource.name);
                format!("@{name}.{}", id.0)
            }
            Target::Chosen(handle) => format!("@({})", self.value(handle)),
        }
    }

    fn value(&self, value: Value) -> String {
        self.constant_of(value)
            .map_or_else(|| format!("%{}", value.index()), |constant| constant.to_string())
    }

    fn list(&self, values: &[Value]) -> String {
        values
            .iter()
            .map(|&value| self.value(value))
            .collect::<Vec<_>>()
            .join(", ")
    }
}

fn snake_case(item: &impl fmt::Debug) -> String {
    let mut text = String::new();
    for character in format!("{item:?}").chars() {
        if character.is_uppercase() && text.ends_with(char::is_alphabetic) {
            text.push('_');
        }
        text.push(character.to_ascii_lowercase());
    }
    text
}
