//! Finds the code that a device can run in what the caller loads.

use ptx2gcn_isa_amdgpu::object::CodeObject;

use crate::{Error, Result};

/// The features that a code object can depend on, and where `e_flags` keeps the two bits of each.
const FEATURES: [(&str, u32); 2] = [("sramecc", 10), ("xnack", 8)];

/// The code object for a device of architecture `arch`: `image` itself, or an entry of that bundle.
pub(crate) fn select<'a>(image: &'a [u8], arch: &str) -> Result<(&'a [u8], CodeObject<'a>)> {
    let object = CodeObject::parse(image).map_err(Error::invalid_image)?;
    let needed = target_id(&object);
    if !runs_on(&needed, arch) {
        return Err(Error::WrongArch { device: arch.into(), available: vec![needed] });
    }
    Ok((image, object))
}

/// The chip, and each feature that the object needs on or off.
fn target_id(object: &CodeObject) -> String {
    let settings = FEATURES.iter().filter_map(|(name, shift)| match object.elf_flags >> shift & 3 {
        2 => Some(format!(":{name}-")),
        3 => Some(format!(":{name}+")),
        _ => None,
    });
    settings.fold(object.target.name.into(), |id, setting| id + &setting)
}

/// The chips must be the same. A feature that either side leaves out may be in any state.
fn runs_on(code: &str, device: &str) -> bool {
    let (mut needs, mut has) = (code.split(':'), device.split(':'));
    let feature = |setting| str::trim_end_matches(setting, ['+', '-']);
    needs.next() == has.next()
        && needs.all(|need| has.clone().all(|state| state == need || feature(state) != feature(need)))
}

/// A copy of a code object that HIP can read in place as ELF structures.
pub(crate) struct AlignedImage {
    words: Vec<u64>,
    len: usize,
}

impl AlignedImage {
    pub fn new(bytes: &[u8]) -> AlignedImage {
        let mut words = vec![0; bytes.len().div_ceil(8)];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        AlignedImage { words, len: bytes.len() }
    }

    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len]
    }
}

#[cfg(test)]
mod tests {
    use super::runs_on;

    #[test]
    fn code_runs_where_the_chip_and_every_stated_feature_agree() {
        let device = "gfx90a:sramecc+:xnack-";
        for code in ["gfx90a", "gfx90a:xnack-", "gfx90a:sramecc+", device] {
            assert!(runs_on(code, device) && runs_on(code, "gfx90a"), "{code}");
        }
        for code in ["gfx90", "gfx900", "gfx90a:xnack+", "gfx90a:sramecc-:xnack-"] {
            assert!(!runs_on(code, device), "{code}");
        }
    }
}
