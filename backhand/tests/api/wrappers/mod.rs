//! The wrappers around a filesystem, a file each.

mod every_style;
mod fit;
mod older;
mod own;
mod support;
mod ubi;

fn styles() -> impl Iterator<Item = &'static support::Style> {
    #[rustfmt::skip]
    let lists = [
        fit::STYLES,
        older::STYLES,
        ubi::STYLES,
    ];
    lists.into_iter().flatten()
}
