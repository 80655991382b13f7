//! Global memory: regions with exact bounds, placed so that address mistakes fault.

use std::ops::Range;

use crate::error::{Error, FaultKind, Space};

/// The bytes that all regions together may hold.
pub const CAPACITY: u64 = 4 << 30;
const FIRST_ADDRESS: u64 = 0x6001 << 32;
/// Below this, each reservation lies across its own 4 GiB boundary. Above, they are packed.
const LAST_SPREAD_ADDRESS: u64 = 0x7000 << 32;
const GAP: u64 = 1 << 20;
/// A scalar load may run on to a multiple of this, as LLVM widens aligned ones.
const SCALAR_OVERRUN: usize = 16;

/// What uninitialised storage holds: reproducible, and different everywhere.
pub(crate) fn garbage(seed: u64) -> u32 {
    let mixed = (seed ^ 0x5bd1_e995).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed >> 32) ^ (mixed >> 11)) as u32
}

/// Extends `bytes` to `size` with garbage.
pub(crate) fn grow_with_garbage(bytes: &mut Vec<u8>, size: usize, seed: u64) {
    let start = bytes.len();
    bytes.resize(size, 0);
    for (chunk, at) in bytes[start..].chunks_mut(4).zip(start as u64..) {
        chunk.copy_from_slice(&garbage(seed.wrapping_add(at)).to_le_bytes()[..chunk.len()]);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    /// From `Device::allocate`.
    Buffer,
    Data,
    ReadOnly,
}

struct Region {
    start: u64,
    bytes: Vec<u8>,
    usage: Use,
    /// A bit for each byte that the scalar cache may hold an old copy of; empty if there is none.
    stored: Vec<u64>,
}

pub(crate) struct Memory {
    /// Ascending and disjoint.
    regions: Vec<Region>,
    next: u64,
    used: u64,
}

impl Memory {
    pub fn new() -> Memory {
        Memory { regions: Vec::new(), next: FIRST_ADDRESS, used: 0 }
    }

    /// Picks addresses for `size` bytes. A lost carry, or a lost high half, then misses them.
    pub fn reserve(&mut self, size: u64, alignment: u64) -> Result<u64, Error> {
        let free = CAPACITY.saturating_sub(self.used);
        if size > free {
            return Err(Error::OutOfMemory { size, free });
        }
        let start = if self.next < LAST_SPREAD_ADDRESS {
            (((self.next >> 32) + 3) << 32) - (size / 2 / alignment).max(1) * alignment
        } else {
            self.next.next_multiple_of(alignment)
        };
        self.next = start + size + GAP;
        Ok(start)
    }

    pub fn map(&mut self, start: u64, bytes: Vec<u8>, usage: Use) {
        self.used += bytes.len() as u64;
        let index = self.regions.partition_point(|region| region.start <= start);
        self.regions.insert(index, Region { start, bytes, usage, stored: Vec::new() });
    }

    /// The bytes of the region, if there was one.
    pub fn unmap(&mut self, start: u64, usage: Use) -> Option<Vec<u8>> {
        let index = self.regions.iter().position(|region| region.start == start && region.usage == usage);
        let bytes = self.regions.remove(index?).bytes;
        self.used -= bytes.len() as u64;
        Some(bytes)
    }

    fn find(&self, address: u64, size: usize) -> Result<(usize, Range<usize>), FaultKind> {
        let found = || {
            let index = self.regions.partition_point(|region| region.start <= address).checked_sub(1)?;
            let offset = usize::try_from(address - self.regions[index].start).ok()?;
            let end = offset.checked_add(size).filter(|&end| end <= self.regions[index].bytes.len())?;
            Some((index, offset..end))
        };
        found().ok_or(FaultKind::OutOfBounds { space: Space::Global, address, size })
    }

    pub fn bytes(&self, address: u64, size: usize) -> Result<&[u8], FaultKind> {
        self.find(address, size).map(|(index, range)| &self.regions[index].bytes[range])
    }

    /// The host may write even what kernels may not.
    pub fn bytes_for_host(&mut self, address: u64, size: usize) -> Result<&mut [u8], FaultKind> {
        self.find(address, size).map(|(index, range)| &mut self.regions[index].bytes[range])
    }

    /// The target of a vector store, which the scalar cache does not see.
    pub fn bytes_for_store(&mut self, address: u64, size: usize) -> Result<&mut [u8], FaultKind> {
        let (index, range) = self.find(address, size)?;
        let region = &mut self.regions[index];
        if region.usage == Use::ReadOnly {
            return Err(FaultKind::ReadOnly { address });
        }
        if region.stored.is_empty() {
            region.stored = vec![0; region.bytes.len().div_ceil(64)];
        }
        range.clone().for_each(|byte| region.stored[byte / 64] |= 1 << (byte % 64));
        Ok(&mut region.bytes[range])
    }

    /// Reads through the scalar cache. Bytes of `out` in the tolerated overrun stay as they are.
    pub fn scalar_load(&self, address: u64, out: &mut [u8]) -> Result<(), FaultKind> {
        let outside = FaultKind::OutOfBounds { space: Space::Global, address, size: out.len() };
        let (index, first) = self.find(address, 1).map_err(|_| outside)?;
        let (region, end) = (&self.regions[index], first.start + out.len());
        if end > region.bytes.len().next_multiple_of(SCALAR_OVERRUN) {
            return Err(outside);
        }
        let range = first.start..end.min(region.bytes.len());
        let stored =
            |byte: &usize| region.stored.get(byte / 64).is_some_and(|word| word >> (byte % 64) & 1 != 0);
        if let Some(byte) = range.clone().find(stored) {
            return Err(FaultKind::StaleScalarRead { address: region.start + byte as u64 });
        }
        out[..range.len()].copy_from_slice(&region.bytes[range]);
        Ok(())
    }

    pub fn invalidate_scalar_cache(&mut self) {
        self.regions.iter_mut().for_each(|region| region.stored = Vec::new());
    }
}
