//! Register allocation, in one walk over the code.
//!
//! When registers run out, the value whose next use is furthest away goes to memory. At a label, the usual
//! way in decides what is where, and the other ways are given moves that make them agree. Cold code therefore
//! costs the hot path nothing.

mod lifetimes;
mod loops;
mod slots;
mod state;

use self::lifetimes::Lifetimes;
use self::state::{State, members};
use crate::machine::{Class, Code, Instruction, Label, Location, Op, Reg};

/// What a processor's instructions ask of their registers.
pub trait Constraints {
    /// Which operands have to be in registers, given where they are now.
    fn needs_registers(&self, op: Op, places: &[Location; 4]) -> [bool; 4];

    /// Whether the instruction is cheaper if its result replaces an operand.
    fn overwrites_operand(&self, op: Op) -> bool;

    /// Whether the result may take the register of the operand at `position`.
    fn can_replace(&self, op: Op, position: usize) -> bool;
}

#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub class: Class,
    pub to: Location,
    pub from: Location,
}

impl Move {
    fn new(class: Class, to: Location, from: Location) -> Self {
        Self { class, to, from }
    }
}

/// An instruction whose registers have places.
#[derive(Clone, Debug)]
pub struct Step {
    pub op: Op,
    pub result: Location,
    pub operands: [Location; 4],
    /// What happens on the way, if this jumps or enters a loop.
    pub moves: Vec<Move>,
    pub is_cold: bool,
}

pub struct Allocated {
    pub steps: Vec<Step>,
    /// The bytes of the frame, spill slots included.
    pub frame_size: u32,
}

/// Spill slots go in the frame, from `slots_start` on.
pub fn allocate(code: &Code, constraints: &dyn Constraints, slots_start: u32) -> Allocated {
    let mut allocator = Allocator {
        code,
        constraints,
        lifetimes: Lifetimes::of(code),
        position: 0,
        state: State::EMPTY,
        is_reached: true,
        steps: Vec::with_capacity(code.instructions.len() * 3 / 2),
        arrivals: vec![Vec::new(); code.label_count],
        loops: Vec::new(),
        carries: Vec::new(),
        destinations: Reg::all(code.registers.len()).collect(),
        last_register: vec![None; code.registers.len()],
    };
    for instruction in &code.instructions {
        if matches!(instruction.op, Op::Carry | Op::Copy(_)) {
            allocator.destinations[instruction.operands[0].index()] = instruction.result;
        }
    }
    for (position, instruction) in code.instructions.iter().enumerate() {
        allocator.position = position;
        allocator.instruction(instruction);
    }
    let mut allocated = Allocated {
        steps: allocator.steps,
        frame_size: 0,
    };
    slots::assign(code, &allocator.lifetimes, &mut allocated, slots_start);
    allocated
}

struct Allocator<'a> {
    code: &'a Code,
    constraints: &'a dyn Constraints,
    lifetimes: Lifetimes,
    position: usize,
    state: State,
    /// Whether control falls through to this position.
    is_reached: bool,
    steps: Vec<Step>,
    /// For each label, the steps that jump to it and the states that they bring.
    arrivals: Vec<Vec<(usize, State)>>,
    /// The start of each open loop, and its state there.
    loops: Vec<(usize, State)>,
    /// The parameters and values for the `Loop` or `Repeat` to come.
    carries: Vec<(Reg, Reg)>,
    /// What each value is copied to in the end, or itself. It is best computed in that one's register.
    destinations: Vec<Reg>,
    last_register: Vec<Option<u8>>,
}

impl Allocator<'_> {
    fn instruction(&mut self, instruction: &Instruction) {
        match instruction.op {
            Op::Carry => self.carries.push((instruction.result, instruction.operands[0])),
            Op::Label(label) => self.arrive(label),
            Op::Loop(_) => self.enter_loop(instruction.op),
            Op::Repeat(_) => self.close_loop(instruction.op),
            Op::Copy(class) if self.rename(class, instruction) => {}
            op => {
                self.compute(instruction);
                if let Op::Jump(label) | Op::Branch(.., label) = op
                    && self.is_reached
                {
                    self.arrivals[label.0 as usize].push((self.steps.len() - 1, self.state));
                    self.is_reached = !matches!(op, Op::Jump(_));
                }
            }
        }
    }

    fn push(&mut self, op: Op, result: Location, operands: [Location; 4], moves: Vec<Move>) {
        if self.is_reached || matches!(op, Op::Label(_) | Op::Loop(_)) {
            self.steps.push(Step {
                op,
                result,
                operands,
                moves,
                is_cold: self.code.instructions[self.position].is_cold,
            });
        }
    }

    fn push_control(&mut self, op: Op, moves: Vec<Move>) {
        self.push(op, Location::Nowhere, [Location::Nowhere; 4], moves);
    }

    fn push_copy(&mut self, class: Class, to: Location, from: Location) {
        self.push(
            Op::Copy(class),
            to,
            [from, Location::Nowhere, Location::Nowhere, Location::Nowhere],
            Vec::new(),
        );
    }

    fn arrive(&mut self, label: Label) {
        let arrivals = std::mem::take(&mut self.arrivals[label.0 as usize]);
        let falls_through = self.is_reached;
        if !falls_through {
            let usual = arrivals
                .iter()
                .rev()
                .min_by_key(|(step, _)| self.steps[*step].is_cold);
            self.state = usual.map_or(State::EMPTY, |&(_, state)| state);
            self.is_reached = usual.is_some();
        }
        let is_live = |reg| self.lifetimes.get(reg).end > self.position;
        self.state.retain(is_live);
        // What another hot way in would have to load may never be wanted.
        let held = self.state;
        for (class, number, reg) in held.contents() {
            let lacks = |(step, state): &(usize, State)| {
                !self.steps[*step].is_cold && state.find(class, reg).is_none()
            };
            match arrivals.iter().any(lacks) {
                true if falls_through => self.evict(class, number),
                true => self.state.free(class, number),
                false => {}
            }
        }
        let is_live = |reg| self.lifetimes.get(reg).end > self.position;
        for (step, state) in arrivals {
            self.steps[step].moves = state.moves_to(&self.state, self.code, &[], is_live);
        }
        self.push_control(Op::Label(label), Vec::new());
    }

    fn enter_loop(&mut self, op: Op) {
        let head = self.plan_loop();
        let is_live = |reg| self.lifetimes.get(reg).end > self.position;
        let moves = self.state.moves_to(&head, self.code, &self.carries, is_live);
        self.push_control(op, moves);
        for (_, number, reg) in head.contents() {
            self.last_register[reg.index()] = Some(number);
        }
        self.carries.clear();
        self.state = head;
        self.loops.push((self.position, head));
    }

    fn close_loop(&mut self, op: Op) {
        let (start, head) = self.loops.pop().expect("a loop's end follows its start");
        let is_live =
            |reg| self.lifetimes.get(reg).start < start && self.lifetimes.get(reg).end >= self.position;
        let moves = self.state.moves_to(&head, self.code, &self.carries, is_live);
        self.push_control(op, moves);
        self.carries.clear();
        self.is_reached = false;
    }

    /// Copies a value that dies here by giving its register to the copy.
    fn rename(&mut self, class: Class, instruction: &Instruction) -> bool {
        let (to, from) = (instruction.result, instruction.operands[0]);
        let Some(number) = self.state.find(class, from).filter(|_| self.dies_here(from)) else {
            return false;
        };
        if let Some(previous) = self.state.find(class, to) {
            self.state.free(class, previous);
        }
        self.define(class, number, to);
        true
    }

    /// Whether this is the last use. What a loop keeps alive ends at its `Repeat`, which uses nothing here.
    fn dies_here(&self, reg: Reg) -> bool {
        self.lifetimes.get(reg).end <= self.position
    }

    fn define(&mut self, class: Class, number: u8, reg: Reg) {
        self.state.set(class, number, reg, true);
        self.last_register[reg.index()] = Some(number);
        if self.dies_here(reg) {
            self.state.free(class, number);
        }
    }

    fn compute(&mut self, instruction: &Instruction) {
        let Instruction {
            op, result, operands, ..
        } = *instruction;
        let mut places = operands.map(|reg| self.state.place_of(self.code, reg));
        let mut pinned = [0; Class::COUNT];
        for place in places {
            if let Location::Register(class, number) = place {
                pinned[class as usize] |= 1 << number;
            }
        }
        let needs_registers = self.constraints.needs_registers(op, &places);
        for (position, is_needed) in needs_registers.into_iter().enumerate() {
            let reg = operands[position];
            let is_placed = matches!(
                places[position],
                Location::Register(..)
                    | Location::Nowhere
                    | Location::ContextPointer
                    | Location::FramePointer
            );
            if is_needed && !is_placed {
                let class = self.code.registers[reg.index()].class;
                let number = self.take_register(class, reg, pinned[class as usize]);
                self.push_copy(class, Location::Register(class, number), places[position]);
                self.state.set(class, number, reg, false);
                pinned[class as usize] |= 1 << number;
                places = operands.map(|reg| self.state.place_of(self.code, reg));
            }
        }

        let mut freed = [0u32; Class::COUNT];
        for (position, (reg, place)) in operands.into_iter().zip(places).enumerate() {
            if let Location::Register(class, number) = place
                && self.dies_here(reg)
            {
                self.state.free(class, number);
                freed[class as usize] |= u32::from(self.constraints.can_replace(op, position)) << number;
            }
        }
        if op.clobbers_registers() {
            let before = self.state;
            before
                .contents()
                .for_each(|(class, number, _)| self.evict(class, number));
        }
        if result == Reg::NONE {
            return self.push(op, Location::Nowhere, places, Vec::new());
        }

        let class = self.code.registers[result.index()].class;
        let reusable = freed[class as usize];
        let number = match self.state.find(class, result) {
            Some(number) => number,
            None if self.constraints.overwrites_operand(op) && reusable != 0 => {
                let hint = self.hint(result).filter(|hint| reusable >> hint & 1 == 1);
                hint.unwrap_or(reusable.trailing_zeros() as u8)
            }
            None => self.take_register(class, result, pinned[class as usize] & !reusable),
        };
        self.push(op, Location::Register(class, number), places, Vec::new());
        self.define(class, number, result);
    }

    fn hint(&self, reg: Reg) -> Option<u8> {
        let destination = self.destinations[reg.index()];
        let onwards = self.destinations[destination.index()];
        [onwards, destination, reg]
            .into_iter()
            .find_map(|reg| self.last_register[reg.index()])
    }

    /// A free register for `reg` that is not `pinned`.
    fn take_register(&mut self, class: Class, reg: Reg, pinned: u32) -> u8 {
        let allowed = self.code.description.registers[class as usize] & !pinned;
        let free = allowed & !self.state.occupied(class);
        if let Some(hint) = self.hint(reg).filter(|hint| free >> hint & 1 == 1) {
            return hint;
        }
        // The next iteration wants its own registers back.
        let promised = self.loops.last().map_or(0, |(_, head)| head.occupied(class));
        if let Some(number) = members(free & !promised).chain(members(free)).next() {
            return number;
        }
        let victim = members(allowed)
            .max_by_key(|&number| self.distance(class, number))
            .expect("an instruction has fewer operands than there are registers");
        self.evict(class, victim);
        victim
    }

    /// How little it matters to take a register from its value.
    fn distance(&self, class: Class, number: u8) -> usize {
        let reg = self.state.holder(class, number);
        let mut next = self
            .lifetimes
            .next_use(reg, self.position)
            .unwrap_or(self.code.instructions.len());
        if let Some((start, head)) = self.loops.last()
            && head.find(class, reg).is_some()
        {
            next = next.min(self.lifetimes.loop_end(*start));
        }
        // A value that is in memory already needs no store, and can often be used from there.
        (next - self.position) * if self.state.is_dirty(class, number) { 1 } else { 2 }
    }

    fn evict(&mut self, class: Class, number: u8) {
        let reg = self.state.holder(class, number);
        if self.state.is_dirty(class, number) && !self.dies_here(reg) {
            self.push_copy(class, Location::Slot(reg), Location::Register(class, number));
        }
        self.state.free(class, number);
    }
}
