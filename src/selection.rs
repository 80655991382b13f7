//! Which kernels the user means by a name.

use std::sync::atomic::{AtomicBool, Ordering};

use cpp_demangle::{DemangleOptions, Symbol};

/// The names of [`Options::kernel`](crate::Options::kernel), and whether each has met a kernel.
pub(crate) struct Selection<'a>(Vec<(&'a str, AtomicBool)>);

impl<'a> Selection<'a> {
    pub(crate) fn new(names: &'a [String]) -> Self {
        Self(names.iter().map(|name| (name.as_str(), AtomicBool::new(false))).collect())
    }

    pub(crate) fn is_everything(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn takes(&self, kernel: &str) -> bool {
        let matching = self.0.iter().filter(|(name, _)| names_kernel(name, kernel));
        matching.map(|(_, found)| found.store(true, Ordering::Relaxed)).count() > 0 || self.is_everything()
    }

    /// The names that no kernel given to [`Self::takes`] has had.
    pub(crate) fn absent(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(|(_, found)| !found.load(Ordering::Relaxed)).map(|&(name, _)| name)
    }
}

pub(crate) fn no_such_kernel(name: &str) -> String {
    format!("there is no kernel `{name}`; `ptx2gcn --list` shows those of a file")
}

/// Whether `name` is a kernel's symbol or its C++ name. That may lack namespaces, template arguments and parameters.
#[doc(hidden)]
pub fn names_kernel(name: &str, symbol: &str) -> bool {
    let Some(parsed) = symbol.starts_with("_Z").then(|| Symbol::new(symbol).ok()).flatten() else {
        return name == symbol;
    };
    let squeezed = |text: &str| text.replace(' ', "");
    let bare = DemangleOptions::new().no_return_type();
    let [whole, signature, instance] = [DemangleOptions::new(), bare, bare.no_params()]
        .map(|options| squeezed(&parsed.demangle_with_options(&options).unwrap_or_default()));
    let template = instance.split('<').next().unwrap_or_default();
    let name = squeezed(name);
    let ends_in_name = |form: &str| {
        // A `::` between brackets belongs to an argument, which leaves a bracket open.
        let is_scope = |scope: &str| scope.ends_with("::") && !scope.contains('<');
        form.strip_suffix(&name).is_some_and(|scope| scope.is_empty() || is_scope(scope))
    };
    !name.is_empty() && [symbol, &whole, &signature, &instance, template].into_iter().any(ends_in_name)
}

#[test]
fn a_kernel_answers_to_each_form_of_its_name() {
    let symbol = "_ZN2ns5scaleIfLi4EEEvPT_";
    for name in [symbol, "scale", "ns::scale", "scale<float,4>", "void ns::scale<float, 4>(float*)"] {
        assert!(names_kernel(name, symbol), "{name}");
    }
    for name in ["", "ns", "cale", "scale<float, 8>", "other::scale", "float"] {
        assert!(!names_kernel(name, symbol), "{name}");
    }
    assert!(names_kernel("f", "f") && !names_kernel("f", "ff"));
}
