//! Images on both sides of each rule for U-Boot and GRUB. This uses nothing but the library and
//! `encoded`, so that the outside tests can include it.

pub mod craft;
mod entries;
mod layout;
mod streams;

pub use entries::{directories, inodes, links};
pub use layout::tables;
pub use streams::streams;

use craft::{Craft, Node, dir, file};

pub type Findings = &'static [&'static str];

pub struct Case {
    pub name: String,
    pub image: Vec<u8>,
    /// Each as `rule targets`, with `?` after a warning's rule.
    pub findings: Findings,
}

fn case_with(name: &str, root: Node, change: impl FnOnce(&mut Craft), findings: Findings) -> Case {
    let mut craft = Craft::new(root);
    change(&mut craft);
    Case { name: name.into(), image: craft.build(), findings }
}

fn case(name: &str, root: Node, findings: Findings) -> Case {
    case_with(name, root, |_| {}, findings)
}

/// A root with `node` as `/m`, between two ordinary files.
fn among_files(node: Node) -> Node {
    dir([("a", file("first")), ("m", node), ("z", file("last"))])
}

fn folder() -> Node {
    dir([("inner", file("inner"))])
}

fn ordinary() -> Node {
    among_files(folder())
}
