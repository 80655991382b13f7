//! The dotted words of a mnemonic, as bit sets: modifiers here, and types in [`types`].

use std::ops::BitAnd;

/// A set of modifiers. Each constant below is a set of one, or a group of alternatives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Modifiers(pub u128);

impl BitAnd for Modifiers {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Modifiers {
    pub const NONE: Self = Self(0);

    /// The first spelling of each member.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        SPELLINGS
            .iter()
            .filter(move |(modifier, _)| self & *modifier != Self::NONE)
            .map(|(_, names)| names[0])
    }
}

macro_rules! modifiers {
    ($($name:ident = $($text:literal)|+),* $(,)?) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Index { $($name),* }
        $(pub(super) const $name: Modifiers = Modifiers(1 << Index::$name as u32);)*
        pub(super) const SPELLINGS: &[(Modifiers, &[&str])] = &[$(($name, &[$($text),+])),*];
    };
}

macro_rules! groups {
    ($($name:ident = $($member:ident)|+;)*) => {
        $(pub(super) const $name: Modifiers = Modifiers($($member.0)|+);)*
    };
}

modifiers! {
    RN = ".rn", RZ = ".rz", RM = ".rm", RP = ".rp", RNA = ".rna",
    RNI = ".rni", RZI = ".rzi", RMI = ".rmi", RPI = ".rpi",
    FTZ = ".ftz", NOFTZ = ".noftz", SAT = ".sat", SATFINITE = ".satfinite", RELU = ".relu",
    APPROX = ".approx", FULL = ".full", KEEP_NAN = ".NaN", XORSIGN = ".xorsign", ABS = ".abs",
    LO = ".lo", HI = ".hi", WIDE = ".wide", CC = ".cc", SHIFTAMT = ".shiftamt", PACK = ".pack",
    LEFT = ".l", RIGHT = ".r", CLAMP = ".clamp", WRAP = ".wrap",
    F4E = ".f4e", B4E = ".b4e", RC8 = ".rc8", ECL = ".ecl", ECR = ".ecr", RC16 = ".rc16",
    EQ = ".eq", NE = ".ne", LT = ".lt", LE = ".le", GT = ".gt", GE = ".ge", LS = ".ls", HS = ".hs",
    EQU = ".equ", NEU = ".neu", LTU = ".ltu", LEU = ".leu", GTU = ".gtu", GEU = ".geu",
    NUM = ".num", NAN = ".nan",
    FINITE = ".finite", INFINITE = ".infinite", NUMBER = ".number", NOTANUMBER = ".notanumber",
    NORMAL = ".normal", SUBNORMAL = ".subnormal",
    AND = ".and", OR = ".or", XOR = ".xor", ADD = ".add", MIN = ".min", MAX = ".max",
    INC = ".inc", DEC = ".dec", EXCH = ".exch", CAS = ".cas",
    GLOBAL = ".global", CONST = ".const", LOCAL = ".local", SHARED = ".shared" | ".shared::cta",
    PARAM = ".param" | ".param::func", PARAM_ENTRY = ".param::entry", TO = ".to",
    V2 = ".v2", V4 = ".v4", V8 = ".v8",
    WEAK = ".weak", VOLATILE = ".volatile", RELAXED = ".relaxed", ACQUIRE = ".acquire", RELEASE = ".release",
    ACQ_REL = ".acq_rel", SC = ".sc",
    CTA = ".cta", GPU = ".gpu" | ".cluster", GL = ".gl", SYS = ".sys",
    NC = ".nc", CG = ".cg", CV = ".cv", WT = ".wt", LOAD_HINT = ".ca" | ".lu", CS = ".cs", WB = ".wb",
    L1_PRIORITY = ".L1::evict_normal" | ".L1::evict_unchanged" | ".L1::evict_first" | ".L1::evict_last"
        | ".L1::no_allocate",
    L2_PRIORITY = ".L2::evict_normal" | ".L2::evict_unchanged" | ".L2::evict_first" | ".L2::evict_last",
    PREFETCH_SIZE = ".L2::64B" | ".L2::128B" | ".L2::256B",
    CACHE_POLICY = ".L2::cache_hint", CACHE_LEVEL = ".L1" | ".L2", FRACTIONAL = ".fractional",
    UNI = ".uni", IDX = ".idx", SYNC = ".sync", ALIGNED = ".aligned",
}

groups! {
    ROUNDING = RN | RZ | RM | RP;
    TO_INTEGER = RNI | RZI | RMI | RPI;
    ORDER = EQ | NE | LT | LE | GT | GE;
    UNSIGNED_ORDER = ORDER | LO | LS | HI | HS;
    FLOAT_ORDER = ORDER | EQU | NEU | LTU | LEU | GTU | GEU | NUM | NAN;
    COMBINER = AND | OR | XOR;
    SPACE = GLOBAL | CONST | LOCAL | SHARED | PARAM | PARAM_ENTRY;
    VECTOR = V2 | V4 | V8;
    SCOPE = CTA | GPU | SYS;
    SEMANTICS = RELAXED | ACQUIRE | RELEASE | ACQ_REL;
}

/// Sets of types.
pub(super) mod types {
    use crate::ast::Type;

    #[derive(Clone, Copy)]
    pub struct Types(pub u32);

    impl Types {
        pub fn contains(self, ty: Type) -> bool {
            self.0 >> ty as u32 & 1 != 0
        }
    }

    macro_rules! sets {
        ($($name:ident = $($ty:ident)|+;)*) => {
            $(pub const $name: Types = Types($(1 << Type::$ty as u32)|+);)*
        };
    }

    sets! {
        PRED = Pred; B32 = B32; B64 = B64; B128 = B128;
        U16 = U16; U32 = U32; U64 = U64; S16 = S16; S32 = S32; U16X2 = U16x2; S16X2 = S16x2;
        F16 = F16; F16X2 = F16x2; BF16 = Bf16; BF16X2 = Bf16x2; TF32 = Tf32; F32 = F32; F64 = F64;

        BYTES = U8 | S8;
        BITS = B16 | B32 | B64;
        UNSIGNED = U16 | U32 | U64;
        SIGNED = S16 | S32 | S64;
        INTEGERS = U16 | U32 | U64 | S16 | S32 | S64;
        INT32 = U32 | S32;
        INT64 = U64 | S64;
        HALVES = F16 | F16x2;
        BFLOATS = Bf16 | Bf16x2;
        FP8X2 = E4m3x2 | E5m2x2;
        SCALARS = B16 | B32 | B64 | U16 | U32 | U64 | S16 | S32 | S64 | F32 | F64;
        STORABLE = B8 | B16 | B32 | B64 | B128 | U8 | U16 | U32 | U64 | S8 | S16 | S32 | S64 | F32 | F64;
    }
}
