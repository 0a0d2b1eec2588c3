//! The library and the commands on any system. `scripts/check-target` runs this under QEMU and Wine,
//! so it needs no shell, and keeps its files small.

mod creating;
mod editing;
mod extracting;
mod large;
#[allow(dead_code)]
#[path = "../support/run.rs"]
mod run;
mod support;
mod unpacking;
