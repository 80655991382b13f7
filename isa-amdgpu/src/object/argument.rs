//! Kernel arguments: those that the caller passes, and the hidden ones that the runtime adds.

/// One entry of a kernel's argument list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// Bytes from the start of the argument segment.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
    /// Who supplies it.
    pub kind: ArgumentKind,
}

/// The `.value_kind` of an argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    /// Bytes that the caller passes.
    ByValue,
    /// A pointer to global memory that the caller passes.
    GlobalBuffer,
    /// A value that the runtime fills in.
    Hidden(Hidden),
    /// A kind that only other producers write, by its name.
    Other(String),
}

impl ArgumentKind {
    /// Its name in the metadata.
    pub fn name(&self) -> &str {
        match self {
            Self::ByValue => "by_value",
            Self::GlobalBuffer => "global_buffer",
            Self::Hidden(hidden) => hidden.name(),
            Self::Other(name) => name,
        }
    }

    /// Whether the caller of a launch supplies it.
    pub fn is_explicit(&self) -> bool {
        !self.name().starts_with("hidden_")
    }

    pub(super) fn from_name(name: &str) -> Self {
        let hidden = Hidden::ALL.iter().copied().map(Self::Hidden);
        let mut known = [Self::ByValue, Self::GlobalBuffer].into_iter().chain(hidden);
        known.find(|kind| kind.name() == name).unwrap_or_else(|| Self::Other(name.to_owned()))
    }
}

macro_rules! hidden_arguments {
    ($($variant:ident $name:literal $offset:literal $size:literal,)*) => {
        /// A hidden argument of code object v5, in the order of LLVM's layout.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Hidden {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl Hidden {
            const ALL: &[Self] = &[$(Self::$variant),*];
            const ROWS: &[(&str, u32, u32)] = &[$(($name, $offset, $size)),*];
        }
    };
}

hidden_arguments! {
    BlockCountX "hidden_block_count_x" 0 4,
    BlockCountY "hidden_block_count_y" 4 4,
    BlockCountZ "hidden_block_count_z" 8 4,
    GroupSizeX "hidden_group_size_x" 12 2,
    GroupSizeY "hidden_group_size_y" 14 2,
    GroupSizeZ "hidden_group_size_z" 16 2,
    RemainderX "hidden_remainder_x" 18 2,
    RemainderY "hidden_remainder_y" 20 2,
    RemainderZ "hidden_remainder_z" 22 2,
    GlobalOffsetX "hidden_global_offset_x" 40 8,
    GlobalOffsetY "hidden_global_offset_y" 48 8,
    GlobalOffsetZ "hidden_global_offset_z" 56 8,
    GridDims "hidden_grid_dims" 64 2,
    PrintfBuffer "hidden_printf_buffer" 72 8,
    HostcallBuffer "hidden_hostcall_buffer" 80 8,
    MultigridSyncArg "hidden_multigrid_sync_arg" 88 8,
    Heap "hidden_heap_v1" 96 8,
    DefaultQueue "hidden_default_queue" 104 8,
    CompletionAction "hidden_completion_action" 112 8,
    DynamicLdsSize "hidden_dynamic_lds_size" 120 4,
    PrivateBase "hidden_private_base" 192 4,
    SharedBase "hidden_shared_base" 196 4,
    QueuePtr "hidden_queue_ptr" 200 8,
}

impl Hidden {
    /// The grid's size in groups, by axis.
    pub const BLOCK_COUNT: [Self; 3] = [Self::BlockCountX, Self::BlockCountY, Self::BlockCountZ];
    /// A group's size in threads, by axis.
    pub const GROUP_SIZE: [Self; 3] = [Self::GroupSizeX, Self::GroupSizeY, Self::GroupSizeZ];

    /// Its name in the metadata.
    pub fn name(self) -> &'static str {
        Self::ROWS[self as usize].0
    }

    /// Its offset in the argument segment, when the explicit arguments end at `explicit_end`.
    pub fn offset(self, explicit_end: u32) -> u32 {
        explicit_end.next_multiple_of(8) + Self::ROWS[self as usize].1
    }

    /// Its size in bytes.
    pub fn size(self) -> u32 {
        Self::ROWS[self as usize].2
    }
}
