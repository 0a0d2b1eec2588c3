//! The wrappers around a filesystem, a file each.

mod archives;
mod comparing;
pub mod compressed;
mod disk_support;
mod disks;
mod every_style;
mod fit;
mod fwtool;
mod iso;
mod nesting;
mod older;
mod own;
mod sealed;
pub mod support;
mod tplink;
mod ubi;
mod vendors;

pub fn styles() -> impl Iterator<Item = &'static support::Style> {
    #[rustfmt::skip]
    let lists = [
        fit::STYLES,
        archives::STYLES,
        older::STYLES,
        disks::STYLES,
        iso::STYLES,
        sealed::STYLES,
        ubi::STYLES,
        fwtool::STYLES,
        tplink::STYLES,
        vendors::STYLES,
    ];
    lists.into_iter().flatten()
}
