//! Clang offload bundles: the container in which HIP takes code objects for several GPUs.
//!
//! After the magic comes the number of entries, and for each its offset, its size, and the length and
//! text of its id. All numbers are little-endian and 64 bits wide.

use std::ops::Range;

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
/// HIP ignores this empty entry, but clang always writes one.
const HOST_ID: &str = "host-x86_64-unknown-linux-gnu-";
/// What precedes the target id of a code object of version 4 or later. We write the first.
const DEVICE_PREFIXES: [&str; 2] = ["hipv4-amdgcn-amd-amdhsa--", "hip-amdgcn-amd-amdhsa--"];
/// Each code object starts at a multiple of this, as in clang's bundles.
pub const ALIGNMENT: usize = 4096;

/// One GPU's part of a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    /// Such as `gfx900` or `gfx90a:xnack-`.
    pub target_id: &'a str,
    /// The code object.
    pub code_object: &'a [u8],
}

/// The bytes begin as a bundle does, but are not one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed clang offload bundle")]
pub struct Malformed;

/// Whether these bytes claim to be a bundle.
pub fn is_bundle(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

/// A bundle of these entries, and where each one's code object lies in it.
pub fn write(entries: &[Entry]) -> (Vec<u8>, Vec<Range<usize>>) {
    let devices = entries.iter().map(|e| (format!("{}{}", DEVICE_PREFIXES[0], e.target_id), e.code_object));
    let parts = Vec::from_iter(std::iter::once((HOST_ID.to_owned(), &[][..])).chain(devices));
    let mut end = MAGIC.len() + 8 + parts.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();
    let (mut bundle, mut ranges) = (MAGIC.to_vec(), Vec::new());
    bundle.extend((parts.len() as u64).to_le_bytes());
    for (id, contents) in &parts {
        let start = end.next_multiple_of(ALIGNMENT);
        end = start + contents.len();
        ranges.push(start..end);
        bundle.extend([start, contents.len(), id.len()].into_iter().flat_map(|n| (n as u64).to_le_bytes()));
        bundle.extend(id.as_bytes());
    }
    for ((_, contents), range) in parts.iter().zip(&ranges) {
        bundle.resize(range.start, 0);
        bundle.extend(*contents);
    }
    (bundle, ranges.split_off(1))
}

/// The entries of an uncompressed bundle that are for AMD GPUs.
pub fn read(bundle: &[u8]) -> Result<Vec<Entry<'_>>, Malformed> {
    fn number(rest: &mut &[u8]) -> Result<usize, Malformed> {
        let (bytes, tail) = rest.split_first_chunk().ok_or(Malformed)?;
        *rest = tail;
        usize::try_from(u64::from_le_bytes(*bytes)).map_err(|_| Malformed)
    }
    let rest = &mut bundle.strip_prefix(MAGIC).ok_or(Malformed)?;
    let mut entries = Vec::new();
    for _ in 0..number(rest)? {
        let (offset, size, id_length) = (number(rest)?, number(rest)?, number(rest)?);
        let id = rest.split_off(..id_length).and_then(|id| str::from_utf8(id).ok()).ok_or(Malformed)?;
        if let Some(target_id) = DEVICE_PREFIXES.iter().find_map(|prefix| id.strip_prefix(prefix)) {
            let code_object = bundle.get(offset..).and_then(|tail| tail.get(..size)).ok_or(Malformed)?;
            entries.push(Entry { target_id, code_object });
        }
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENTRIES: [Entry; 2] = [
        Entry { target_id: "gfx900", code_object: &[1; 5000] },
        Entry { target_id: "gfx90a:xnack-", code_object: b"second" },
    ];

    #[test]
    fn entries_are_aligned_and_read_back() {
        let (bundle, ranges) = write(&ENTRIES);
        assert_eq!(ranges, [4096..9096, 12288..12294]);
        assert_eq!(read(&bundle).unwrap(), ENTRIES);
    }

    #[test]
    fn a_truncated_bundle_is_refused() {
        let (bundle, _) = write(&ENTRIES);
        assert!((0..bundle.len()).all(|length| read(&bundle[..length]) == Err(Malformed)));
    }
}
