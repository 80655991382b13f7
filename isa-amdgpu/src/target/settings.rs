//! The part of a target id after the chip's name, as in `gfx90a:sramecc+:xnack-`.

use std::fmt;

use super::{Feature, Target};

/// The modes of a device that code may depend on: name, feature, and the position of its bits in `e_flags`.
const MODES: [(&str, Feature, u32); 2] = [("sramecc", Feature::SramEcc, 10), ("xnack", Feature::Xnack, 8)];

/// Which modes of the device code needs on or off. It runs with any state of the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Settings([Option<bool>; MODES.len()]);

impl Settings {
    /// Code that runs in every mode.
    pub const ANY: Self = Self([None; MODES.len()]);

    /// Splits a target id into the chip's name and its settings, unless a mode is unknown or repeated.
    pub fn split(id: &str) -> (&str, Option<Self>) {
        let mut parts = id.split(':');
        let chip = parts.next().unwrap_or_default();
        let settings = parts.try_fold(Self::ANY, |mut settings, part| {
            let name = part.strip_suffix(['+', '-'])?;
            let state = &mut settings.0[MODES.iter().position(|mode| mode.0 == name)?];
            state.replace(part.ends_with('+')).is_none().then_some(settings)
        });
        (chip, settings)
    }

    /// Those that an ELF header's `e_flags` states.
    pub fn from_elf_flags(flags: u32) -> Self {
        Self(MODES.map(|(_, _, shift)| (flags >> shift & 2 != 0).then_some(flags >> shift & 1 != 0)))
    }

    /// Each mode that is stated, and whether it is on.
    pub fn stated(self) -> impl Iterator<Item = (&'static str, bool)> {
        MODES.into_iter().zip(self.0).filter_map(|((name, ..), state)| Some((name, state?)))
    }

    /// Whether code and a device agree on every mode that both state.
    pub fn agree_with(self, other: Self) -> bool {
        self.0
            .into_iter()
            .zip(other.0)
            .all(|(own, other)| own.zip(other).is_none_or(|(own, other)| own == other))
    }

    pub(super) fn elf_flags(self, target: &Target) -> u32 {
        let bits = |((_, feature, shift), state): ((_, Feature, u32), Option<bool>)| {
            state.map_or(target.has(feature).into(), |on| 2 + u32::from(on)) << shift
        };
        MODES.into_iter().zip(self.0).map(bits).sum()
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.stated().try_for_each(|(name, on)| write!(f, ":{name}{}", if on { '+' } else { '-' }))
    }
}

impl Target {
    /// The same chip with some modes fixed, unless it lacks one of them. Code for a mode that is off need
    /// not allow for it.
    pub fn with_settings(&self, settings: Settings) -> Option<Target> {
        let mut features = self.features;
        for ((_, feature, _), state) in MODES.into_iter().zip(settings.0) {
            match state {
                Some(_) if !self.has(feature) => return None,
                Some(false) => features = features.without(&[feature]),
                _ => {}
            }
        }
        Some(Target { settings, features, ..*self })
    }

    /// Whether its code loads on the chip of this name.
    pub fn runs_on(&self, chip: &str) -> bool {
        self.name == chip || self.members.contains(&chip)
    }
}

#[test]
fn settings_reach_the_elf_header_and_come_back() {
    let settings = Settings::split("gfx90a:xnack-:sramecc+").1.unwrap();
    let target = super::GFX90A.with_settings(settings).unwrap();
    assert_eq!((settings.to_string().as_str(), target.elf_flags()), (":sramecc+:xnack-", 0xe3f));
    assert_eq!(Settings::from_elf_flags(0xe3f), settings);
    assert!(!target.has(Feature::Xnack));
    assert!(super::GFX1100.with_settings(settings).is_none());
    assert_eq!(["a:xnack", "a:xnack+:xnack-", "a:ecc+", "a:"].map(Settings::split), [("a", None); 4]);
}
