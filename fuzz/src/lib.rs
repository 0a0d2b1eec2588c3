//! The bodies of the fuzz targets: each module's `run` takes one input and panics on a finding.

pub mod changes;
pub mod edit;
pub mod firmware;
mod model;
pub mod read;
pub mod seeds;
mod steps;
// The library's tests have a builder for every wrapper, and their files are seeds here.
#[allow(dead_code, unexpected_cfgs, reason = "only the builders are used")]
#[path = "../../backhand/tests/api/support.rs"]
mod support;
pub mod tar;
pub mod text;
pub mod verify;
#[allow(dead_code, unexpected_cfgs, unused_imports, reason = "only the builders are used")]
#[path = "../../backhand/tests/api/wrappers/mod.rs"]
mod wrappers;
pub mod write;

use backhand::{BackhandError, Image, Limits, OpenOptions, Parallelism};

/// A target's name, its body and its seeds.
pub type Target = (&'static str, fn(&[u8]), fn() -> Vec<Vec<u8>>);

pub const TARGETS: [Target; 8] = [
    ("read", read::run, seeds::images),
    ("firmware", firmware::run, seeds::containers),
    ("verify", verify::run, seeds::images),
    ("edit", edit::run, seeds::edits),
    ("write", write::run, seeds::choices),
    ("archive", tar::run, seeds::archives),
    ("text", text::run, seeds::texts),
    ("changes", changes::run, seeds::changes),
];

/// The most content that one input may make a target handle.
const MAX_OUTPUT: u64 = 4 << 20;

/// Limits that keep every run short, so that a timeout shows a limit that does not hold.
fn options() -> OpenOptions {
    let mut limits = Limits::default();
    (limits.max_depth, limits.max_entries) = (64, 2000);
    (limits.max_metadata_bytes, limits.max_output_bytes) = (Some(1 << 20), Some(MAX_OUTPUT));
    OpenOptions::new().limits(limits)
}

fn open(input: &[u8]) -> Option<Image<'_>> {
    options().offset(0).open_source(input).ok()
}

fn is_limit(error: &BackhandError) -> bool {
    matches!(error.cause(), BackhandError::LimitExceeded { .. })
}

fn is_damage(error: &BackhandError) -> bool {
    matches!(error.cause(), BackhandError::Corrupt { .. })
}

/// Coverage must not depend on timing.
fn one_thread() -> Parallelism {
    Parallelism::threads(1)
}
