//! Where each resource lives, and the loads, stores and atomics that reach it.

use std::fmt;

use warpweft_ir::analysis::Resources;
use warpweft_ir::passes::schedule::reads_fresh_shared_memory;
use warpweft_ir::{Access, AtomicOp, BinaryOp, Bounds, Constant, Kernel, Op, ResourceKind, Scalar, Value};

use super::Writer;
use super::operand::{Operand, typed, untyped};

/// The most shared memory that a module can declare. More is asked for at the launch.
const STATIC_SHARED_LIMIT: u64 = (48 << 10) - super::RESERVED_SHARED as u64;

/// Memory is zeroed in pieces of this size, and every resource starts on one.
const PIECE: u64 = 16;

/// The resources that a kernel accesses. All shared ones lie in one array, and so do all private ones.
pub(crate) struct Storage {
    /// For each resource that is accessed.
    homes: Vec<Option<Home>>,
    pub slots: Vec<u32>,
    pub shared: u64,
    pub private: u64,
}

#[derive(Clone, Copy)]
enum Home {
    Slot { slot: u32, is_written: bool },
    Arguments { offset: u64 },
    Table,
    Shared { offset: u64 },
    Private { offset: u64 },
}

impl Storage {
    pub fn of(kernel: &Kernel) -> Self {
        let resources = Resources::of(kernel);
        let mut storage = Self {
            homes: vec![None; kernel.resources.len()],
            slots: Vec::new(),
            shared: 0,
            private: 0,
        };
        for (id, resource) in resources.accessed(kernel) {
            storage.homes[id.index()] = storage.place(&resource.kind, resources[id].is_written);
        }
        storage
    }

    fn place(&mut self, kind: &ResourceKind, is_written: bool) -> Option<Home> {
        let reserve = |used: &mut u64, size: u32| {
            std::mem::replace(used, *used + u64::from(size).next_multiple_of(PIECE))
        };
        Some(match *kind {
            ResourceKind::Buffer { slot, .. } | ResourceKind::Texture { slot, .. } => {
                self.slots.push(slot);
                Home::Slot { slot, is_written }
            }
            ResourceKind::Uniform { offset, .. } => Home::Arguments {
                offset: offset.into(),
            },
            ResourceKind::Constant(_) => Home::Table,
            ResourceKind::Shared { size } => Home::Shared {
                offset: reserve(&mut self.shared, size.max(1)),
            },
            ResourceKind::Private { size } => Home::Private {
                offset: reserve(&mut self.private, size.max(1)),
            },
            ResourceKind::Sampler { .. } | ResourceKind::FixedSampler(_) => return None,
        })
    }

    pub fn dynamic_shared(&self) -> u32 {
        if self.shared > STATIC_SHARED_LIMIT {
            self.shared as u32
        } else {
            0
        }
    }

    pub fn shared_declaration(&self) -> String {
        match self.shared {
            0 => String::new(),
            size @ ..=STATIC_SHARED_LIMIT => format!(".shared .align 16 .b8 group_memory[{size}];\n\n"),
            _ => ".extern .shared .align 16 .b8 group_memory[];\n\n".into(),
        }
    }

    pub fn private_declaration(&self) -> String {
        match self.private {
            0 => String::new(),
            size => format!("    .local .align 16 .b8 thread_memory[{size}];\n"),
        }
    }

    /// Tables lie in global memory: the constant bank is small, and slow when lanes read different entries.
    pub fn table_declarations(&self, kernel: &Kernel) -> String {
        let mut text = String::new();
        for (index, (resource, home)) in kernel.resources.iter().zip(&self.homes).enumerate() {
            let (ResourceKind::Constant(bytes), Some(_)) = (&resource.kind, home) else {
                continue;
            };
            let word = |bytes| Constant::from_bytes(Scalar::U32, bytes).to_string();
            let mut words: Vec<_> = bytes.chunks(4).map(word).collect();
            words.resize(words.len().max(1), "0".into());
            let (count, words) = (words.len(), words.join(", "));
            text += &format!(".global .align 16 .b32 table{index}[{count}] = {{{words}}};\n\n");
        }
        text
    }
}

/// An address, computed, and the condition under which it is used.
pub(super) struct Location {
    pub space: &'static str,
    is_read_only: bool,
    pub base: Operand,
    offset: i64,
    pub guard: Guard,
}

impl Location {
    pub fn at(&self, bytes: u32) -> String {
        format!("[{}+{}]", self.base, self.offset + i64::from(bytes))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Guard(pub Option<Operand>);

impl fmt::Display for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.map_or(Ok(()), |guard| write!(f, "@{guard} "))
    }
}

impl Writer<'_> {
    pub(super) fn load_addresses(&mut self) {
        if self.parameters.is_spilled {
            emit!(self, "ld.param.u64 %arguments, [parameters]");
        }
        for (slot, offset) in self.parameters.clone().slots() {
            emit!(self, "ld.param.u64 %slot{slot}, [parameters+{offset}]");
        }
    }

    pub(super) fn argument(&mut self, offset: u32, result: Value) {
        let (ty, d) = (untyped(self.kernel.type_of(result)), self.operand(result));
        if self.parameters.is_spilled {
            emit!(self, "ld.global.nc.{ty} {d}, [%arguments+{offset}]");
        } else {
            emit!(self, "ld.param.{ty} {d}, [parameters+{offset}]");
        }
    }

    pub(super) fn zero_memory(&mut self) {
        if self.storage.private > 0 && !self.kernel.fills_private {
            let first = Operand::integer(Scalar::U32, 0);
            self.zero_pieces("local", "thread_memory", self.storage.private, first, 1);
        }
        if reads_fresh_shared_memory(self.kernel) {
            let first = self.temporary(Scalar::U32);
            emit!(self, "mov.u32 {first}, %thread");
            self.zero_pieces(
                "shared",
                "group_memory",
                self.storage.shared,
                first,
                self.kernel.group_threads(),
            );
            self.barrier();
        }
    }

    /// Zeroes every `step`th piece of an array, from piece `first`.
    fn zero_pieces(&mut self, space: &str, array: &str, size: u64, first: Operand, step: u32) {
        let [piece, start, address] = [(); 3].map(|()| self.temporary(Scalar::U32));
        let (is_within, again, pieces) = (self.temporary(Scalar::Bool), self.new_target(), size / PIECE);
        emit!(self, "mov.u32 {start}, {array}");
        emit!(self, "mov.u32 {piece}, {first}");
        emit!(self, "setp.lt.u32 {is_within}, {piece}, {pieces}");
        self.mark(again);
        emit!(self, "mad.lo.u32 {address}, {piece}, {PIECE}, {start}");
        emit!(self, "@{is_within} st.{space}.v4.u32 [{address}], {{0, 0, 0, 0}}");
        if pieces > step.into() {
            emit!(self, "add.u32 {piece}, {piece}, {step}");
            emit!(self, "setp.lt.u32 {is_within}, {piece}, {pieces}");
            emit!(self, "@{is_within} bra {again}");
        }
    }

    pub(super) fn access(&mut self, op: &Op, results: &[Value]) {
        let Some(location) = op.access().and_then(|access| self.locate(access)) else {
            return self.refuse(op);
        };
        if location.guard.0.is_some() {
            for &result in results {
                let d = self.operand(result);
                emit!(self, "mov.{} {d}, 0", untyped(self.kernel.type_of(result)));
            }
        }
        match op {
            Op::Load(access) => self.transfer("ld", access, &location, results),
            Op::Store(access, values) => self.transfer("st", access, &location, values),
            Op::Atomic(op, access, operands) => {
                let (d, operands) = (self.operand(results[0]), self.operands(operands));
                let old = (self.is_used[results[0].index()] || op.operator().is_none()).then_some(d);
                let is_precise = !self.kernel.is_relaxed;
                let is_identity = operands[0].constant() == Some((-0.0f32).into());
                match (location.space, op, access.element) {
                    ("local", ..) => self.private_atomic(*op, access.element, &location, d, &operands),
                    // What fills up a vector is not worth an instruction of its own.
                    (_, AtomicOp::Add, _) if is_identity && old.is_none() => {}
                    ("global", AtomicOp::Add, Scalar::F32) if is_precise => {
                        self.add_keeping_subnormals(&location, old, operands[0]);
                    }
                    _ => self.atomic(*op, access.element, &location, old, &operands),
                }
            }
            _ => self.refuse(op),
        }
    }

    pub(super) fn locate(&mut self, access: &Access) -> Option<Location> {
        let guard = match access.bounds {
            Bounds::Checked => return None,
            Bounds::Guarded(guard) => Guard(Some(self.operand(guard))),
            Bounds::Proved => Guard(None),
        };
        let index = access.address.target.fixed()?.index();
        let (space, is_read_only, start, offset) = match self.storage.homes[index]? {
            Home::Slot { slot, is_written } => ("global", !is_written, format!("%slot{slot}"), 0),
            Home::Arguments { offset } if self.parameters.is_spilled => {
                ("global", true, "%arguments".into(), offset)
            }
            Home::Arguments { offset } => ("param", true, "parameters".into(), offset),
            Home::Table => ("global", true, format!("table{index}"), 0),
            Home::Shared { offset } => ("shared", false, "group_memory".into(), offset),
            Home::Private { offset } => ("local", false, "thread_memory".into(), offset),
        };
        let width = if matches!(space, "shared" | "local") {
            Scalar::U32
        } else {
            Scalar::U64
        };
        let base = self.temporary(width);
        emit!(self, "mov.{} {base}, {start}", typed(width));
        for term in &access.address.terms {
            self.add_term(base, width, term.index, term.stride);
        }
        // An instruction holds 32 bits of offset.
        let mut offset = access.address.offset.wrapping_add_unsigned(offset);
        if offset.unsigned_abs() >= 1 << 30 {
            let whole = Operand::integer(width, std::mem::take(&mut offset));
            self.binary(BinaryOp::Add, width, base, base, whole);
        }
        Some(Location {
            space,
            is_read_only,
            base,
            offset,
            guard,
        })
    }

    fn add_term(&mut self, base: Operand, width: Scalar, index: Value, stride: u32) {
        let (ty, index) = (self.kernel.type_of(index), self.operand(index));
        if ty.size() < width.size() && i32::try_from(stride).is_ok() {
            // The assembler makes one instruction of these two, and up to four of a `mad.wide`.
            let product = self.temporary(width);
            emit!(self, "mul.wide.{} {product}, {index}, {stride}", typed(ty));
            return emit!(self, "add.s64 {base}, {base}, {product}");
        }
        let fitted = self.temporary(width);
        self.convert(ty, width, fitted, index);
        emit!(self, "mad.lo.{} {base}, {fitted}, {stride}, {base}", typed(width));
    }

    /// Loads or stores, in the widest vectors that the alignment allows.
    fn transfer(&mut self, verb: &str, access: &Access, location: &Location, values: &[Value]) {
        let Location { space, guard, .. } = *location;
        let is_coherent = access.coherent && matches!(space, "global" | "shared");
        let order = if is_coherent { ".relaxed.gpu" } else { "" };
        let cache = if location.is_read_only && space == "global" && !is_coherent {
            ".nc"
        } else {
            ""
        };
        let (size, operands) = (access.element.size(), self.operands(values));
        let mut rest = &operands[..];
        while !rest.is_empty() {
            let fits =
                |&count: &usize| count <= rest.len() && count as u32 * size <= access.align && !is_coherent;
            let count = [4, 2].into_iter().find(fits).unwrap_or(1);
            let address = location.at((operands.len() - rest.len()) as u32 * size);
            let (vector, registers) = match rest[..count] {
                [a, b, c, d] => (".v4", format!("{{{a}, {b}, {c}, {d}}}")),
                [a, b] => (".v2", format!("{{{a}, {b}}}")),
                _ => ("", rest[0].to_string()),
            };
            let (to, from) = if verb == "ld" {
                (registers, address)
            } else {
                (address, registers)
            };
            emit!(
                self,
                "{guard}{verb}{order}.{space}{cache}{vector}.{} {to}, {from}",
                typed(access.element)
            );
            rest = &rest[count..];
        }
    }
}
