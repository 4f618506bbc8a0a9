//! Encodes instructions with `iced-x86`, and resolves labels.

use iced_x86::{Code, Encoder, Instruction, OpKind, Register};

use crate::machine::Label;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Memory {
    pub base: Register,
    pub index: Register,
    pub scale: u8,
    /// From the start of the image, if the base is `RIP`.
    pub displacement: i32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    Register(Register),
    Memory(Memory),
    Immediate(OpKind, i64),
}

impl Operand {
    pub fn at(base: Register, displacement: i32) -> Self {
        Self::Memory(Memory {
            base,
            index: Register::None,
            scale: 1,
            displacement,
        })
    }

    pub fn byte(byte: u8) -> Self {
        Self::Immediate(OpKind::Immediate8, byte.into())
    }

    pub fn is_register(self) -> bool {
        matches!(self, Self::Register(_))
    }
}

/// What a masked instruction does with the other words of its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Masking {
    Merges,
    Zeroes,
}

pub(super) struct Assembler {
    encoder: Encoder,
    length: usize,
    labels: Vec<usize>,
    /// The ends of the instructions whose last four bytes are the distance to a label.
    references: Vec<(usize, Label)>,
}

impl Assembler {
    /// Starts an image with `data`, and with this many labels in use.
    pub fn new(data: Vec<u8>, label_count: usize) -> Self {
        let (mut encoder, length) = (Encoder::new(64), data.len());
        encoder.set_buffer(data);
        Self {
            encoder,
            length,
            labels: vec![0; label_count],
            references: Vec::new(),
        }
    }

    pub fn position(&self) -> usize {
        self.length
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn place(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.length;
    }

    pub fn emit(&mut self, code: Code, operands: &[Operand]) {
        self.encode(&instruction(code, operands));
    }

    pub fn emit_locked(&mut self, code: Code, operands: &[Operand]) {
        let mut instruction = instruction(code, operands);
        instruction.set_has_lock_prefix(true);
        self.encode(&instruction);
    }

    pub fn emit_masked(&mut self, code: Code, operands: &[Operand], mask: Operand, masking: Masking) {
        let Operand::Register(mask) = mask else {
            unreachable!("a mask is given a register");
        };
        let mut instruction = instruction(code, operands);
        instruction.set_op_mask(mask);
        instruction.set_zeroing_masking(masking == Masking::Zeroes);
        self.encode(&instruction);
    }

    /// A jump, conditional or not, with a 32-bit distance.
    pub fn jump(&mut self, code: Code, to: Label) {
        let mut instruction = instruction(code, &[]);
        instruction.set_op0_kind(OpKind::NearBranch64);
        self.encode(&instruction);
        self.references.push((self.length, to));
    }

    pub fn load_address(&mut self, register: Operand, of: Label) {
        self.emit(Code::Lea_r64_m, &[register, Operand::at(Register::RIP, 0)]);
        self.references.push((self.length, of));
    }

    /// Pads with few, long no-operations.
    pub fn align(&mut self, alignment: usize) {
        while !self.length.is_multiple_of(alignment) {
            match self.length.next_multiple_of(alignment) - self.length {
                7.. => self.emit(Code::Nop_rm32, &[Operand::at(Register::RAX, 0x100)]),
                3.. => self.emit(Code::Nop_rm32, &[Operand::at(Register::RAX, 0)]),
                _ => self.emit(Code::Nopd, &[]),
            }
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        let mut image = self.encoder.take_buffer();
        for (end, label) in self.references {
            let distance = self.labels[label.0 as usize].wrapping_sub(end) as u32;
            image[end - 4..end].copy_from_slice(&distance.to_le_bytes());
        }
        image
    }

    fn encode(&mut self, instruction: &Instruction) {
        let encoded = self.encoder.encode(instruction, self.length as u64);
        self.length += encoded.expect("the emitter gives an instruction only the operands that it takes");
    }
}

fn instruction(code: Code, operands: &[Operand]) -> Instruction {
    let mut instruction = Instruction::default();
    instruction.set_code(code);
    for (position, &operand) in (0..).zip(operands) {
        match operand {
            Operand::Register(register) => {
                instruction.set_op_kind(position, OpKind::Register);
                instruction.set_op_register(position, register);
            }
            Operand::Memory(memory) => {
                instruction.set_op_kind(position, OpKind::Memory);
                instruction.set_memory_base(memory.base);
                instruction.set_memory_index(memory.index);
                instruction.set_memory_index_scale(memory.scale.into());
                instruction.set_memory_displacement64(i64::from(memory.displacement) as u64);
                instruction.set_memory_displ_size(u32::from(
                    memory.displacement != 0 || memory.base == Register::RIP,
                ));
            }
            Operand::Immediate(kind, number) => {
                instruction.set_op_kind(position, kind);
                instruction.set_immediate_i64(position, number);
            }
        }
    }
    instruction
}
