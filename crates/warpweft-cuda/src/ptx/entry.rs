//! The module's declarations, and the code around the kernel's body.

use warpweft_ir::passes::schedule::IndirectGrid;
use warpweft_ir::{Axis, Input, Op, Scalar, Value};

use super::control::has_subgroup_op;
use super::operand::Operand;
use super::{Assembly, Writer};

/// The newest architecture before Hopper whose instructions are used. The driver compiles its PTX for all later ones.
const NEWEST: u32 = 80;

/// The shared memory in which the threads of an indirect launch tell one another that they are still at work.
pub(crate) const RESERVED_SHARED: u32 = 16;

impl Writer<'_> {
    pub(super) fn entry(&mut self) {
        emit!(self, "mov.pred %false, 0");
        emit!(self, "not.pred %true, %false");
        self.load_addresses();
        self.number_thread();
        if self.options.has_dependent_launch {
            self.await_earlier_kernel();
        }
        if self.options.is_indirect {
            self.loop_over_tiles();
        } else {
            self.tile();
        }
        emit!(self, "ret");
    }

    fn number_thread(&mut self) {
        let [width, height, depth] = self.kernel.group_size;
        emit!(self, "mov.u32 %thread, %tid.x");
        for (axis, size, stride) in [("y", height, width), ("z", depth, width * height)] {
            if size > 1 {
                let id = self.temporary(Scalar::U32);
                emit!(self, "mov.u32 {id}, %tid.{axis}");
                emit!(self, "mad.lo.u32 %thread, {id}, {stride}, %thread");
            }
        }
    }

    /// Waits until the kernel before has ended and its writes can be seen.
    ///
    /// No kernel lets the next one start before its own groups end: groups that are placed on a busy GPU crowd onto a
    /// few multiprocessors, and then take up to 2.5 times as long.
    ///
    /// The assembler takes a read-only load to be valid at any time, so it is free to schedule one above the wait. The
    /// wait is therefore in a loop of its own, which runs once.
    fn await_earlier_kernel(&mut self) {
        emit!(self, ".reg .b32 %groups");
        emit!(self, ".reg .pred %never");
        emit!(self, "mov.u32 %groups, %nctaid.x");
        emit!(self, "setp.eq.u32 %never, %groups, 0");
        emit!(self, "earlier_kernel: griddepcontrol.wait");
        emit!(self, "@%never bra.uni earlier_kernel");
    }

    /// Runs the body once.
    fn tile(&mut self) {
        self.zero_memory();
        if has_subgroup_op(&self.kernel.body) {
            emit!(self, "mov.u32 %leaving, 0");
            if self.kernel.group_threads().is_multiple_of(32) {
                emit!(self, "mov.u32 %active, -1");
            } else {
                emit!(self, "vote.sync.ballot.b32 %active, %true, -1");
            }
        }
        self.body_of_kernel();
    }

    /// CUDA has no indirect launch, so as many groups as the device holds take the tiles in turn.
    fn loop_over_tiles(&mut self) {
        let [tiles, stride, left] = [(); 3].map(|()| self.temporary(Scalar::U32));
        let is_done = self.temporary(Scalar::Bool);
        let (next, end, grid) = (
            self.new_target(),
            self.new_target(),
            self.parameters.grid_offset(),
        );
        emit!(self, "ld.param.u64 %grid, [parameters+{grid}]");
        emit!(self, "ld.global.nc.u32 {tiles}, [%grid+{}]", IndirectGrid::TILES);
        emit!(self, "mov.u32 %tile, %ctaid.x");
        emit!(self, "mov.u32 {stride}, %nctaid.x");
        if self.groups_wait() {
            emit!(self, "mov.u32 %phase, 0");
            emit!(self, "st.shared.u64 [working], 0");
            emit!(self, "bar.sync 0");
        }
        self.mark(next);
        emit!(self, "setp.ge.u32 {is_done}, %tile, {tiles}");
        emit!(self, "@{is_done} bra.uni {end}");
        self.tile();
        if self.groups_wait() {
            self.await_group();
        }
        // The step is cut short at the end, so that the counter cannot wrap.
        emit!(self, "sub.u32 {left}, {tiles}, %tile");
        emit!(self, "min.u32 {left}, {left}, {stride}");
        emit!(self, "add.u32 %tile, %tile, {left}");
        emit!(self, "bra.uni {next}");
        self.mark(end);
    }

    /// Whether a group must finish one tile of an indirect launch before it starts the next.
    fn groups_wait(&self) -> bool {
        let shares_memory = self.storage.shared > 0 && self.kernel.scratch.is_none();
        self.options.is_indirect && (shares_memory || self.kernel.body.ops().any(Op::holds_barrier))
    }

    /// A thread that is done with its tile arrives at each barrier of the others, until none has signed for one.
    /// `barrier.red` cannot tell it that: lanes of one warp that arrive from two places lose their votes.
    fn await_group(&mut self) {
        let (again, signed, is_working) = (
            self.new_target(),
            self.temporary(Scalar::U32),
            self.temporary(Scalar::Bool),
        );
        self.mark(again);
        let word = self.next_phase();
        emit!(self, "barrier.sync 0");
        emit!(self, "ld.volatile.shared.u32 {signed}, [{word}]");
        emit!(self, "setp.eq.u32 {is_working}, {signed}, %phase");
        emit!(self, "@{is_working} bra {again}");
    }

    /// Counts a barrier, and gives the word in which working threads sign for it. Two words take turns, since a
    /// quick thread may sign for the next barrier before a slow one has read the last.
    fn next_phase(&mut self) -> Operand {
        let [parity, word] = [(); 2].map(|()| self.temporary(Scalar::U32));
        emit!(self, "add.u32 %phase, %phase, 1");
        emit!(self, "and.b32 {parity}, %phase, 1");
        emit!(self, "mov.u32 {word}, working");
        emit!(self, "mad.lo.u32 {word}, {parity}, 4, {word}");
        word
    }

    pub(super) fn barrier(&mut self) {
        if self.options.is_indirect {
            let word = self.next_phase();
            emit!(self, "st.volatile.shared.u32 [{word}], %phase");
        }
        if self.options.is_indirect || self.is_in_divergent_region() {
            emit!(self, "barrier.sync 0");
        } else {
            emit!(self, "bar.sync 0");
        }
    }

    pub(super) fn input(&mut self, input: Input, result: Value) {
        let d = self.operand(result);
        let name = |axis: Axis| ["x", "y", "z"][axis as usize];
        match (input, self.options.is_indirect) {
            (Input::LocalId(axis), _) => emit!(self, "mov.u32 {d}, %tid.{}", name(axis)),
            (Input::GroupId(axis), false) => emit!(self, "mov.u32 {d}, %ctaid.{}", name(axis)),
            (Input::GroupId(Axis::X), true) => emit!(self, "mov.u32 {d}, %tile"),
            (Input::GroupId(_) | Input::RangeStart(_), true) => emit!(self, "mov.u32 {d}, 0"),
            (Input::ThreadCount(axis) | Input::RangeEnd(axis), true) => {
                let offset = IndirectGrid::THREADS + 4 * axis as u32;
                emit!(self, "ld.global.nc.u32 {d}, [%grid+{offset}]");
            }
            (Input::SubgroupSize, _) => emit!(self, "mov.u32 {d}, 32"),
            (Input::SubgroupLane, _) => emit!(self, "and.b32 {d}, %thread, 31"),
            (Input::SubgroupId, _) => emit!(self, "shr.u32 {d}, %thread, 5"),
            _ => self.refuse(&Op::Input(input)),
        }
    }

    pub(super) fn finish(self) -> Assembly {
        let entry = identifier(&self.kernel.name);
        let (version, architecture) = match self.uses_vector_atomics || self.options.has_dependent_launch {
            true => ("8.1", 90),
            false if self.uses_tensor_cores => ("7.8", NEWEST),
            false => ("7.0", self.options.architecture.min(NEWEST)),
        };
        let [width, height, depth] = self.kernel.group_size;
        // Told the group's size, the driver's linker spends registers on a thread as if its group ran alone. So it
        // is told only where the most that a thread can have would not fit.
        let bound = match (self.options.registers, self.kernel.group_threads()) {
            (Some(count), _) => format!(".maxnreg {count}\n"),
            (None, ..=256) => String::new(),
            _ => format!(".reqntid {width}, {height}, {depth}\n"),
        };
        let mut own_shared = String::new();
        if self.groups_wait() {
            own_shared += &format!(".shared .align 16 .b8 working[{RESERVED_SHARED}];\n\n");
        }
        let text = format!(
            ".version {version}\n.target sm_{architecture}\n.address_size 64\n\n{tables}{shared}\
             .visible .entry {entry}(.param .align 16 .b8 parameters[{size}])\n\
             {bound}{{\n\
             {registers}    .reg .pred %false, %true;\n    .reg .b32 %thread, %tile, %phase, %active, %leaving;\n    \
             .reg .b64 %arguments, %grid, %slot<{slots}>;\n{private}\n{body}}}\n",
            tables = self.storage.table_declarations(self.kernel),
            shared = own_shared + &self.storage.shared_declaration(),
            size = self.parameters.size(),
            registers = self.registers.declarations(),
            slots = self.kernel.slot_count().max(1),
            private = self.storage.private_declaration(),
            body = self.body,
        );
        Assembly {
            text,
            entry,
            parameters: self.parameters,
            private: self.storage.private,
            dynamic_shared: self.storage.dynamic_shared(),
            is_dependent: self.options.has_dependent_launch,
        }
    }
}

/// The kernel's name, as profilers will show it. The prefix keeps it apart from PTX's words and our own.
fn identifier(name: &str) -> String {
    let characters = name.chars().take(200);
    let safe = characters.map(|character| {
        if character.is_ascii_alphanumeric() {
            character
        } else {
            '_'
        }
    });
    format!("kernel_{}", safe.collect::<String>())
}
