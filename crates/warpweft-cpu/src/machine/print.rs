//! Machine code as text, for people and for snapshot tests.

use std::fmt;

use super::{Class, Code, Location, Op, Reg};

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for instruction in &self.instructions {
            let mut line = format!("{:?}", instruction.op);
            if instruction.result != Reg::NONE {
                line = format!("{} = {line}", self.name_of(instruction.result));
            }
            for operand in instruction.inputs() {
                line += &format!(" {}", self.name_of(operand));
            }
            let indent = match instruction.op {
                _ if instruction.is_cold => "  cold ",
                Op::Label(_) | Op::Loop(_) => "",
                _ => "  ",
            };
            writeln!(f, "{indent}{line}")?;
        }
        Ok(())
    }
}

impl Code {
    fn name_of(&self, reg: Reg) -> String {
        let info = self.registers[reg.index()];
        match (info.home, info.class) {
            (Location::Slot(_), Class::Scalar) => format!("s{}", reg.index()),
            (Location::Slot(_), Class::Vector) => format!("v{}", reg.index()),
            (Location::Slot(_), Class::Mask) => format!("m{}", reg.index()),
            (Location::Immediate(number), _) => number.to_string(),
            (Location::Constant(first), _) => match self.constant(first) {
                words if words.iter().all(|&word| word == words[0]) => {
                    format!("[{:x}; {}]", words[0], words.len())
                }
                words => format!("{words:x?}"),
            },
            (home, _) => format!("{home:?}"),
        }
    }
}
