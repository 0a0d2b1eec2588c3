//! Verifying, comparing, measuring and converting.

mod boot;
mod damage;
mod diff;
mod encoded;
mod patch;
mod reports;
mod review;
mod rules;
mod streams;
mod tar;
mod usage;

use backhand::{BackhandError, Image, Limits, OpenOptions};

/// The image under one lowered limit.
fn limited(bytes: &[u8], lower: impl FnOnce(&mut Limits)) -> Image<'_> {
    let mut limits = Limits::default();
    lower(&mut limits);
    OpenOptions::new().limits(limits).open_source(bytes).unwrap()
}

#[track_caller]
fn assert_exceeds<T: std::fmt::Debug>(result: Result<T, BackhandError>, name: &str) {
    let error = result.unwrap_err();
    assert!(
        matches!(error.cause(), BackhandError::LimitExceeded { limit, .. } if *limit == name),
        "{error}"
    );
}
