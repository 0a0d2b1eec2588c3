//! Selects paths as `.gitignore` does.

use crate::common::pattern::components;
use crate::common::wildcard::Wildcard;

/// A pattern for each component; `None` is `**`, which stands for any number of them.
#[derive(Clone)]
pub struct Glob(Vec<Option<Wildcard>>);

impl Glob {
    /// A pattern with no slash but at its end matches at any depth, any other from the root.
    pub fn new(text: &[u8]) -> Result<Self, String> {
        if text.is_empty() {
            return Err("the pattern is empty".into());
        }
        let names: Vec<_> = components(text).collect();
        let floats = names.len() == 1 && !text.starts_with(b"/");
        let names = names.into_iter().filter(|name| *name != b".");
        let parts = names.map(|name| (name != b"**").then(|| Wildcard::new(name)));
        Ok(Self(floats.then_some(None).into_iter().chain(parts).collect()))
    }

    /// Whether the pattern matches the path or a directory above it.
    pub fn selects(&self, path: &[u8]) -> bool {
        let names: Vec<_> = components(path).collect();
        // Each stretch between two `**` takes its earliest place, which never has to be undone.
        let mut rest = names.as_slice();
        self.0.split(Option::is_none).enumerate().all(|(index, stretch)| {
            let Some(slack) = rest.len().checked_sub(stretch.len()) else { return false };
            let fits = |at: &usize| {
                stretch.iter().flatten().zip(&rest[*at..]).all(|(part, name)| part.matches(name))
            };
            let place = (0..=if index == 0 { 0 } else { slack }).find(fits);
            place.inspect(|at| rest = &rest[at + stretch.len()..]).is_some()
        })
    }
}

#[test]
fn patterns_float_or_start_at_the_root() {
    let selects = |text: &str| Glob::new(text.as_bytes()).unwrap().selects(b"/usr/lib/lua/a.so");
    for text in ["*.so", "lib", "lib/", "/usr", "./usr", "usr/*/lua", "/**/lua/*.so", "usr/**", "/"]
    {
        assert!(selects(text), "{text}");
    }
    for text in ["*.ko", "/lib", "lib/lua", "/*.so", "usr/**/bin", "/usr/lib/lua/a.so/x"] {
        assert!(!selects(text), "{text}");
    }
}
