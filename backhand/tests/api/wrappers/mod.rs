//! The wrappers around a filesystem, a file each.

mod every_style;
mod older;
mod own;
mod support;

fn styles() -> impl Iterator<Item = &'static support::Style> {
    #[rustfmt::skip]
    let lists = [
        older::STYLES,
    ];
    lists.into_iter().flatten()
}
