//! From an optimised kernel to PTX. Nothing here needs a driver.

use warpweft_backend::{Limits, Quantity, Result};
use warpweft_ir::passes::schedule::{Hardware, Plan};
use warpweft_ir::passes::{Prologue, Tuning, hoist};
use warpweft_ir::{MathMode, Optimised};

use crate::ptx::{self, Assembly, Options, Parameters, Storage};
use crate::tensor_cores::use_tensor_cores;

/// A thread has 512 KiB of local memory, and the assembler needs some for itself.
const PRIVATE_MEMORY: u64 = 496 << 10;

/// What the compiler knows of a GPU.
#[derive(Clone, Copy)]
pub struct Gpu {
    /// The compute capability, such as 90.
    pub architecture: u32,
    /// From Hopper on, with a driver for CUDA 12.1 or later.
    pub has_vector_atomics: bool,
    /// From Hopper on, with a driver for CUDA 12.3 or later, whose graphs can hold such launches.
    pub has_dependent_launch: bool,
    /// From Ampere on, with a driver for CUDA 11.8 or later, which can transpose a fragment.
    pub has_tensor_cores: bool,
    pub multiprocessors: u32,
    pub threads_per_multiprocessor: u32,
    /// The most bytes that a group can have.
    pub shared_memory: u32,
}

impl Gpu {
    pub const HOPPER: Self = Self {
        architecture: 90,
        has_vector_atomics: true,
        has_dependent_launch: true,
        has_tensor_cores: true,
        multiprocessors: 132,
        threads_per_multiprocessor: 2048,
        shared_memory: (227 << 10) - ptx::RESERVED_SHARED,
    };

    /// All but that of its memory, which only a driver knows.
    pub fn limits(self) -> Limits {
        Limits {
            group_threads: 1024,
            shared_memory: self.shared_memory,
            binding_size: u64::MAX,
            subgroup_size: 32,
            has_f64: true,
            has_i64: true,
        }
    }

    pub fn hardware(self) -> Hardware {
        Hardware {
            resident_threads: self.multiprocessors * self.threads_per_multiprocessor,
            ..Hardware::LARGE
        }
    }

    pub fn tuning(self, math: MathMode) -> Tuning {
        Tuning {
            has_matrix_units: self.has_tensor_cores && math == MathMode::Fast,
            ..ptx::tuning(math)
        }
    }

    /// Fails if the kernel is past a limit.
    pub fn check(self, kernel: &Optimised) -> Result<()> {
        let storage = Storage::of(kernel);
        let others = [
            (Quantity::PrivateMemory, storage.private, PRIVATE_MEMORY),
            (Quantity::Bindings, kernel.slot_count() as u64, Parameters::SLOTS),
        ];
        let (limits, threads) = (self.limits(), kernel.group_threads());
        limits.check("this GPU", &kernel.name, threads, storage.shared, &others)
    }

    pub fn translate(self, kernel: &Optimised, plan: Plan, math: MathMode) -> Result<(Assembly, Prologue)> {
        let (kernel, prologue) = hoist(plan.apply(kernel)?, !plan.is_indirect)?;
        let kernel = use_tensor_cores(kernel)?;
        let options = Options {
            architecture: self.architecture,
            has_vector_atomics: self.has_vector_atomics,
            has_dependent_launch: self.has_dependent_launch,
            math,
            is_indirect: plan.is_indirect,
            registers: plan.registers(),
        };
        Ok((ptx::write(&kernel, prologue.size(), options)?, prologue))
    }
}
