//! Where the fields of a struct or enum lie on a device, worked out at compile time.

/// The room that a type takes on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    pub size: usize,
    pub align: usize,
    /// Whether the host's bytes are the device's: no padding, and every bit pattern is a value.
    pub plain: bool,
}

impl Footprint {
    /// Of a type that is never stored.
    pub const NONE: Self = Self {
        size: 0,
        align: 1,
        plain: false,
    };

    /// Of a reference that is stored as an `i64` offset, a resource and a length.
    pub(crate) const POINTER: Self = Self {
        size: 16,
        align: 8,
        plain: false,
    };

    /// The size of the largest value that a shared reference may be stored as.
    pub(crate) const LARGEST_COPIED: usize = 256;

    /// Room for a shared reference to this type, whichever way it is stored.
    pub(crate) const fn of_reference(self) -> Self {
        if self.size <= Self::POINTER.size || self.size > Self::LARGEST_COPIED {
            Self::POINTER
        } else {
            Self {
                size: self.size,
                ..Self::POINTER
            }
            .padded()
        }
    }

    /// Of a type with the host's size and alignment.
    pub const fn of_host<T>(plain: bool) -> Self {
        Self {
            size: size_of::<T>(),
            align: align_of::<T>(),
            plain,
        }
    }

    /// The offset of this type as the next field of a struct that is `self.size` bytes so far.
    pub(super) const fn append(&mut self, field: Self) -> usize {
        let offset = self.size.next_multiple_of(field.align);
        self.size = offset + field.size;
        if field.align > self.align {
            self.align = field.align;
        }
        offset
    }

    pub(super) const fn padded(self) -> Self {
        Self {
            size: self.size.next_multiple_of(self.align),
            ..self
        }
    }
}

/// A field's footprint on a device, and its offset and size on the host.
#[derive(Clone, Copy)]
pub struct Position(pub Footprint, pub usize, pub usize);

/// The device layout of `N` fields.
#[derive(Clone, Copy)]
pub struct Placement<const N: usize> {
    pub footprint: Footprint,
    pub offsets: [usize; N],
}

/// Fails to compile for a type that a kernel would have to drop.
pub const fn refuse_drop<T>() {
    assert!(
        !std::mem::needs_drop::<T>(),
        "a type that implements `Drop` cannot be used in a kernel"
    );
}

impl<const N: usize> Placement<N> {
    /// One field after another, each at its alignment.
    pub const fn in_order(fields: [Footprint; N]) -> Self {
        let (mut footprint, mut offsets, mut index) = (Footprint::NONE, [0; N], 0);
        while index < N {
            offsets[index] = footprint.append(fields[index]);
            index += 1;
        }
        Self {
            footprint: footprint.padded(),
            offsets,
        }
    }

    /// The offsets that `T` has on the host, unless some field has another size on a device.
    pub const fn of_struct<T>(fields: [Position; N]) -> Self {
        let (mut footprints, mut offsets) = ([Footprint::NONE; N], [0; N]);
        let (mut fits, mut plain, mut filled, mut index) = (true, true, 0, 0);
        while index < N {
            let Position(field, offset, host_size) = fields[index];
            (footprints[index], offsets[index]) = (field, offset);
            fits &= field.size == host_size && offset % field.align == 0 && field.align <= align_of::<T>();
            plain &= field.plain;
            filled += field.size;
            index += 1;
        }
        if fits {
            Self {
                footprint: Footprint::of_host::<T>(plain && filled == size_of::<T>()),
                offsets,
            }
        } else {
            Self::in_order(footprints)
        }
    }
}
