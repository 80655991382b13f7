//! The dotted words of a mnemonic, as bit sets: modifiers here, and types in [`types`].

use std::ops::BitAnd;

/// A set of modifiers. Each constant below is a set of one, or a group of alternatives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Modifiers([u64; 3]);

impl BitAnd for Modifiers {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self([self.0[0] & other.0[0], self.0[1] & other.0[1], self.0[2] & other.0[2]])
    }
}

impl Modifiers {
    pub const NONE: Self = Self([0; 3]);

    /// The modifier at this position of [`SPELLINGS`].
    const fn nth(index: usize) -> Self {
        let mut words = [0; 3];
        words[index / 64] = 1 << (index % 64);
        Self(words)
    }

    pub const fn or(self, other: Self) -> Self {
        Self([self.0[0] | other.0[0], self.0[1] | other.0[1], self.0[2] | other.0[2]])
    }

    pub fn without(self, other: Self) -> Self {
        self & Self([!other.0[0], !other.0[1], !other.0[2]])
    }

    pub fn is_empty(self) -> bool {
        self.0[0] | self.0[1] | self.0[2] == 0
    }

    pub fn len(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    /// What this modifier means after `earlier` ones: a few may come twice, and then order counts.
    pub fn after(self, earlier: Self) -> Self {
        if (earlier & LAYOUT.or(L2_PRIORITY)).is_empty() {
            return self;
        }
        match self {
            ROW => SECOND_ROW,
            COL => SECOND_COL,
            L2_PRIORITY => SECOND_PRIORITY,
            _ => self,
        }
    }

    /// The first spelling of each member.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        SPELLINGS
            .iter()
            .filter(move |(modifier, _)| !(self & *modifier).is_empty())
            .map(|(_, names)| names[0])
    }
}

macro_rules! modifiers {
    ($($name:ident = $($text:literal)|+),* $(,)?) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Index { $($name),* }
        $(pub(super) const $name: Modifiers = Modifiers::nth(Index::$name as usize);)*
        pub(super) const SPELLINGS: &[(Modifiers, &[&str])] = &[$(($name, &[$($text),+])),*];
    };
}

macro_rules! groups {
    ($($name:ident = $($member:ident)|+;)*) => {
        $(pub(super) const $name: Modifiers = Modifiers::NONE$(.or($member))+;)*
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
    ACQ_REL = ".acq_rel", SC = ".sc", MMIO = ".mmio",
    CTA = ".cta", GPU = ".gpu" | ".cluster", GL = ".gl", SYS = ".sys",
    NC = ".nc", CG = ".cg", CV = ".cv", WT = ".wt", CA = ".ca", LU = ".lu", CS = ".cs", WB = ".wb",
    L1_PRIORITY = ".L1::evict_normal" | ".L1::evict_unchanged" | ".L1::evict_first" | ".L1::evict_last"
        | ".L1::no_allocate",
    L2_PRIORITY = ".L2::evict_normal" | ".L2::evict_unchanged" | ".L2::evict_first" | ".L2::evict_last",
    PREFETCH_SIZE = ".L2::64B" | ".L2::128B" | ".L2::256B",
    CACHE_POLICY = ".L2::cache_hint", CACHE_LEVEL = ".L1" | ".L2", FRACTIONAL = ".fractional",
    UNI = ".uni", IDX = ".idx", SYNC = ".sync", ALIGNED = ".aligned",
    RANGE = ".range", CVT = ".cvt", MASK = ".mask", GRID_ACTION = ".launch_dependents" | ".wait",
    PROXY = ".proxy", ALIAS = ".alias", PLUS_ONE = ".po", SHR7 = ".shr7", SHR15 = ".shr15",
    UP = ".up", DOWN = ".down", BFLY = ".bfly", ALL = ".all", ANY = ".any", BALLOT = ".ballot",
    WARP = ".warp", ARRIVE = ".arrive", RED = ".red", POPC = ".popc",
    ASYNC = ".async", COMMIT_GROUP = ".commit_group", WAIT_GROUP = ".wait_group", WAIT_ALL = ".wait_all",
    MBARRIER = ".mbarrier", NOINC = ".noinc", INIT = ".init", INVAL = ".inval", ARRIVE_DROP = ".arrive_drop",
    NO_COMPLETE = ".noComplete", TEST_WAIT = ".test_wait", TRY_WAIT = ".try_wait", PARITY = ".parity",
    PENDING_COUNT = ".pending_count",
    LOAD = ".load", STORE = ".store", MMA = ".mma", A = ".a", B = ".b", C = ".c", D = ".d",
    X1 = ".x1", X2 = ".x2", X4 = ".x4", TRANS = ".trans", ROW = ".row", COL = ".col", M8N8 = ".m8n8",
    M8N8K4 = ".m8n8k4", M8N8K16 = ".m8n8k16", M8N8K32 = ".m8n8k32", M8N8K128 = ".m8n8k128",
    M16N8K4 = ".m16n8k4", M16N8K8 = ".m16n8k8", M16N8K16 = ".m16n8k16", M16N8K32 = ".m16n8k32",
    M16N8K64 = ".m16n8k64", M16N8K128 = ".m16n8k128", M16N8K256 = ".m16n8k256",
    M16N16K8 = ".m16n16k8", M16N16K16 = ".m16n16k16", M8N32K16 = ".m8n32k16", M32N8K16 = ".m32n8k16",
    // Only `Modifiers::after` gives these.
    SECOND_ROW = ".row", SECOND_COL = ".col", SECOND_PRIORITY = ".L2::evict_first",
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
    LOAD_HINT = CA | LU;
    LAYOUT = ROW | COL;
    SECOND_LAYOUT = SECOND_ROW | SECOND_COL;
    WMMA_K16 = M16N16K16 | M8N32K16 | M32N8K16;
    SCOPE = CTA | GPU | SYS;
    SEMANTICS = RELAXED | ACQUIRE | RELEASE | ACQ_REL;
}

/// Sets of types.
pub(super) mod types {
    use crate::ast::Type;

    #[derive(Clone, Copy)]
    pub struct Types(pub u64);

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
        PRED = Pred; B1 = B1; B16 = B16; B32 = B32; B64 = B64; B128 = B128;
        U16 = U16; U32 = U32; U64 = U64; S16 = S16; S32 = S32; U16X2 = U16x2; S16X2 = S16x2;
        F16 = F16; F16X2 = F16x2; BF16 = Bf16; BF16X2 = Bf16x2; TF32 = Tf32; F32 = F32; F64 = F64;

        CRUMBS = U2 | S2;
        NIBBLES = U4 | S4;
        BYTES = U8 | S8;
        BITS = B16 | B32 | B64;
        UNSIGNED = U16 | U32 | U64;
        SIGNED = S16 | S32 | S64;
        INTEGERS = U16 | U32 | U64 | S16 | S32 | S64;
        INT32 = U32 | S32;
        INT64 = U64 | S64;
        HALVES = F16 | F16x2;
        BFLOATS = Bf16 | Bf16x2;
        FP8 = E4m3 | E5m2;
        FP8X2 = E4m3x2 | E5m2x2;
        SCALARS = B16 | B32 | B64 | U16 | U32 | U64 | S16 | S32 | S64 | F32 | F64;
        STORABLE = B8 | B16 | B32 | B64 | B128 | U8 | U16 | U32 | U64 | S8 | S16 | S32 | S64 | F32 | F64;
    }
}
