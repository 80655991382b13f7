//! Value types, and the macro that gives an enum its spellings.

/// An enum whose variants each have one spelling in the text form.
pub trait Named: Copy + 'static {
    /// Every variant.
    const ALL: &'static [Self];

    /// The variant's spelling.
    fn name(self) -> &'static str;

    /// The variant with this spelling.
    fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|variant| variant.name() == name)
    }
}

macro_rules! named_enum {
    ($(#[$doc:meta])* $enum:ident { $($(#[$variant_doc:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $enum {
            $(#[doc = concat!("`", $name, "`.")] $(#[$variant_doc])* $variant,)*
        }

        impl $crate::ir::Named for $enum {
            const ALL: &'static [Self] = &[$(Self::$variant),*];

            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}
pub(super) use named_enum;

named_enum! {
    /// The width of a value. Float operations read `B16`, `B32` and `B64` as IEEE binary16, 32 and 64.
    Type {
        /// The type of an instruction without a result.
        Void = "void",
        /// A predicate.
        B1 = "b1",
        B16 = "b16",
        B32 = "b32",
        B64 = "b64",
        /// Only loaded, stored, concatenated and taken apart.
        B96 = "b96",
        /// Only loaded, stored, concatenated and taken apart.
        B128 = "b128",
    }
}

impl Type {
    /// The width in bits.
    #[inline]
    pub const fn bits(self) -> u32 {
        const BITS: &[u32; 7] = &[0, 1, 16, 32, 64, 96, 128];
        BITS[self as usize]
    }

    /// The type of this width.
    pub fn with_bits(bits: u32) -> Option<Self> {
        Self::ALL.iter().copied().find(|ty| ty.bits() == bits)
    }

    /// Ones in the type's bits, as far as 64 bits reach.
    #[inline]
    pub const fn mask(self) -> u64 {
        const MASKS: &[u64; 7] = &[0, 1, 0xffff, 0xffff_ffff, u64::MAX, u64::MAX, u64::MAX];
        MASKS[self as usize]
    }

    /// The top bit of a type of 1 to 64 bits.
    #[inline]
    pub const fn sign_bit(self) -> u64 {
        self.mask() ^ (self.mask() >> 1)
    }

    /// Reads `bits` as a two's-complement number of this type.
    #[inline]
    pub const fn signed(self, bits: u64) -> i64 {
        ((bits & self.mask()) ^ self.sign_bit()).wrapping_sub(self.sign_bit()) as i64
    }
}
