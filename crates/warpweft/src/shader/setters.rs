//! The methods that set parameters, which kernels, shaders and globals have alike.

/// Which parameter of a kernel is meant: a name, or Metal's binding index or HLSL's register number.
///
/// A name can go on into a struct or an array, as in `lights[2].colour`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Key<'a> {
    /// The name in the source.
    Name(&'a str),
    /// The index among the buffers, textures, samplers or threadgroup arguments.
    Index(u32),
}

impl<'a> From<&'a str> for Key<'a> {
    fn from(name: &'a str) -> Self {
        Self::Name(name)
    }
}

impl<'a> From<&'a String> for Key<'a> {
    fn from(name: &'a String) -> Self {
        Self::Name(name)
    }
}

impl From<u32> for Key<'_> {
    fn from(index: u32) -> Self {
        Self::Index(index)
    }
}

/// Defines the setters in terms of `self.store(key, value)`. Each gives `self` back, so that calls chain.
macro_rules! setters {
    ($key:ty $(, $lifetime:lifetime)?) => {
        /// Sets a constant or a function constant to a number, a vector, a matrix, an array or a struct. A
        /// whole `cbuffer` is set as a struct is.
        ///
        /// Each scalar is converted to its declared type and put where the shader expects it, so the Rust
        /// type needs no padding. Fields are matched by name if the Rust struct has them all, and otherwise
        /// in order. A number that does not fit is an error.
        pub fn set<$($lifetime,)? T: $crate::GpuData>(&self, key: $key, value: T) -> $crate::Result<&Self> {
            self.store(key.into(), Value::of_data(&[value], false)?).map(|()| self)
        }

        /// Sets an array, or fills a buffer that the kernel only reads, as [`set`](Self::set) does. What lies
        /// beyond the values is zero.
        pub fn set_slice<$($lifetime,)? T: $crate::GpuData>(&self, key: $key, values: &[T]) -> $crate::Result<&Self> {
            self.store(key.into(), Value::of_data(values, true)?).map(|()| self)
        }

        /// Sets a constant from all of its scalars in memory order, with no padding.
        pub fn set_numbers<$($lifetime)?>(&self, key: $key, numbers: &[$crate::Number]) -> $crate::Result<&Self> {
            self.store(key.into(), Value::Numbers(numbers.into())).map(|()| self)
        }

        /// Binds a buffer. It is an error if `T` is not laid out as the shader's element is, except that a
        /// `Buffer<u8>` suits any element. A `cbuffer` takes a buffer too, as with Unity's `SetConstantBuffer`.
        pub fn set_buffer<$($lifetime,)? T: $crate::GpuData>(
            &self,
            key: $key,
            buffer: &$crate::Buffer<T>,
        ) -> $crate::Result<&Self> {
            self.store(key.into(), Value::of_buffer(buffer)).map(|()| self)
        }

        /// Binds a texture.
        pub fn set_texture<$($lifetime)?>(&self, key: $key, texture: &$crate::Texture) -> $crate::Result<&Self> {
            self.store(key.into(), Value::Texture(texture.clone())).map(|()| self)
        }

        /// Sets a sampler that the source does not describe.
        pub fn set_sampler<$($lifetime)?>(&self, key: $key, sampler: $crate::Sampler) -> $crate::Result<&Self> {
            self.store(key.into(), Value::Sampler(sampler)).map(|()| self)
        }

        /// Sets the size in bytes of a Metal `threadgroup` pointer argument.
        pub fn set_threadgroup_bytes<$($lifetime)?>(&self, key: $key, bytes: usize) -> $crate::Result<&Self> {
            self.store(key.into(), Value::ThreadgroupBytes(bytes)).map(|()| self)
        }

        /// Turns a keyword of a Unity `multi_compile` set on or off. The one turned on last stands for its set.
        pub fn set_keyword(&self, keyword: &str, enabled: bool) -> $crate::Result<&Self> {
            self.store(keyword.into(), Value::Keyword(enabled)).map(|()| self)
        }
    };
}

pub(super) use setters;
