//! The layout of a kernel's one parameter.

/// The block holds the arguments, or their address if they are too large; then the address of each slot that
/// is accessed; then, for an indirect launch, that of its grid.
#[derive(Clone, Debug)]
pub(crate) struct Parameters {
    /// The size of the argument block.
    pub arguments: u32,
    /// Whether the arguments lie in device memory.
    pub is_spilled: bool,
    slots: Vec<u32>,
    is_indirect: bool,
}

impl Parameters {
    /// The most bytes that every driver passes.
    pub const LIMIT: usize = 4096;
    /// The most slots whose addresses fit, beside those of the arguments and the grid.
    pub const SLOTS: u64 = Self::LIMIT as u64 / 8 - 2;

    pub(super) fn new(slots: &[u32], arguments: u32, is_indirect: bool) -> Self {
        let mut parameters = Self {
            arguments,
            is_spilled: false,
            slots: slots.to_vec(),
            is_indirect,
        };
        parameters.is_spilled = parameters.size() > Self::LIMIT;
        parameters
    }

    /// Each slot that is accessed, with the offset of its address.
    pub fn slots(&self) -> impl Iterator<Item = (u32, usize)> {
        self.slots.iter().copied().zip((self.slots_offset()..).step_by(8))
    }

    /// The offset of the address of an indirect launch's grid.
    pub fn grid_offset(&self) -> usize {
        self.slots_offset() + 8 * self.slots.len()
    }

    /// Never zero, which PTX does not allow.
    pub fn size(&self) -> usize {
        (self.grid_offset() + 8 * usize::from(self.is_indirect)).max(8)
    }

    fn slots_offset(&self) -> usize {
        if self.is_spilled {
            8
        } else {
            self.arguments as usize
        }
    }
}
