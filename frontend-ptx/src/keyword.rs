//! Enumerations of PTX's dotted keywords: types and state spaces.

/// Declares an enumeration together with the spelling of each variant.
macro_rules! keywords {
    ($(#[$meta:meta])* $vis:vis enum $name:ident { $($variant:ident = $text:literal),* $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $vis enum $name { $(#[doc = concat!("`", $text, "`")] $variant),* }

        impl $name {
            /// Every variant, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The spelling in PTX.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $text),* }
            }

            /// The variant with this spelling.
            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($text => Some(Self::$variant),)* _ => None }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}

keywords! {
    /// The type of a variable or an instruction.
    pub enum Type {
        Pred = ".pred",
        B8 = ".b8", B16 = ".b16", B32 = ".b32", B64 = ".b64", B128 = ".b128",
        U8 = ".u8", U16 = ".u16", U32 = ".u32", U64 = ".u64", U16x2 = ".u16x2",
        S8 = ".s8", S16 = ".s16", S32 = ".s32", S64 = ".s64", S16x2 = ".s16x2",
        F16 = ".f16", F16x2 = ".f16x2", F32 = ".f32", F64 = ".f64",
        Bf16 = ".bf16", Bf16x2 = ".bf16x2", Tf32 = ".tf32", E4m3x2 = ".e4m3x2", E5m2x2 = ".e5m2x2",
        B1 = ".b1", U2 = ".u2", S2 = ".s2", U4 = ".u4", S4 = ".s4", E4m3 = ".e4m3", E5m2 = ".e5m2",
        Texref = ".texref", Samplerref = ".samplerref", Surfref = ".surfref",
    }
}

/// What the bits of a [`Type`] mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// True or false.
    Predicate,
    /// Untyped bits.
    Bits,
    /// Unsigned integers.
    Unsigned,
    /// Two's complement integers.
    Signed,
    /// Floating-point numbers.
    Float,
    /// A handle of a texture, sampler or surface.
    Opaque,
}

impl Type {
    /// The width, counting both halves of a packed type.
    pub const fn bits(self) -> u32 {
        use Type::*;
        match self {
            Pred | B1 => 1,
            U2 | S2 => 2,
            U4 | S4 => 4,
            B8 | U8 | S8 | E4m3 | E5m2 => 8,
            B16 | U16 | S16 | F16 | Bf16 | E4m3x2 | E5m2x2 => 16,
            B32 | U32 | S32 | F32 | Tf32 | U16x2 | S16x2 | F16x2 | Bf16x2 => 32,
            B64 | U64 | S64 | F64 | Texref | Samplerref | Surfref => 64,
            B128 => 128,
        }
    }

    /// The size in memory.
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// What the bits mean.
    pub const fn class(self) -> Class {
        use Type::*;
        match self {
            Pred => Class::Predicate,
            B1 | B8 | B16 | B32 | B64 | B128 => Class::Bits,
            U2 | U4 | U8 | U16 | U32 | U64 | U16x2 => Class::Unsigned,
            S2 | S4 | S8 | S16 | S32 | S64 | S16x2 => Class::Signed,
            F16 | F16x2 | F32 | F64 | Bf16 | Bf16x2 | Tf32 | E4m3x2 | E5m2x2 | E4m3 | E5m2 => Class::Float,
            Texref | Samplerref | Surfref => Class::Opaque,
        }
    }

    /// The type of each half of a packed 32-bit type. Any other type is its own lane.
    pub const fn lane(self) -> Self {
        match self {
            Self::U16x2 => Self::U16,
            Self::S16x2 => Self::S16,
            Self::F16x2 => Self::F16,
            Self::Bf16x2 => Self::Bf16,
            _ => self,
        }
    }

    /// Whether this is a signed integer type.
    pub const fn is_signed(self) -> bool {
        matches!(self.class(), Class::Signed)
    }

    /// Whether this is a floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self.class(), Class::Float)
    }

    /// Whether a variable may have this type. The others are formats that only instructions name.
    pub const fn is_declarable(self) -> bool {
        use Type::*;
        !matches!(
            self,
            U16x2 | S16x2 | Bf16 | Bf16x2 | Tf32 | E4m3x2 | E5m2x2 | B1 | U2 | S2 | U4 | S4 | E4m3 | E5m2
        )
    }
}

keywords! {
    /// Where a variable lives.
    pub enum StateSpace {
        Reg = ".reg", Param = ".param", Local = ".local", Shared = ".shared",
        Const = ".const", Global = ".global", Tex = ".tex",
    }
}

keywords! {
    /// How a name is seen from other modules.
    pub enum Linkage { Extern = ".extern", Visible = ".visible", Weak = ".weak", Common = ".common" }
}
