//! What a device is, and what it can do.

/// The family of a device, which users pick it by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Cuda,
    Vulkan,
    Metal,
    Dx12,
    Cpu,
    Checked,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Info {
    pub kind: Kind,
    /// The device's place among those of its kind.
    pub index: u32,
    /// The hardware's own name.
    pub name: String,
    /// Whether this is a GPU's interface emulated on the CPU.
    pub is_software: bool,
    /// Whether precise results match the reference interpreter's to the bit.
    pub is_exact: bool,
    pub limits: Limits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most threads in a group.
    pub group_threads: u32,
    /// The most bytes of shared memory in a group.
    pub shared_memory: u32,
    /// The most bytes in a buffer or texture that a kernel uses.
    pub binding_size: u64,
    /// The threads in a subgroup, or 0 without subgroup operations.
    pub subgroup_size: u32,
    pub has_f64: bool,
    pub has_i64: bool,
}

impl Limits {
    /// Those of a device that runs on the host. They are shared, so that `checked` takes what `cpu` takes.
    pub const fn of_host(subgroup_size: u32) -> Self {
        Self {
            group_threads: 1024,
            shared_memory: 1 << 20,
            binding_size: isize::MAX as u64,
            subgroup_size,
            has_f64: true,
            has_i64: true,
        }
    }
}
