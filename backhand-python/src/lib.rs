//! The module `backhand._native`. The classes that users see are Python, in `python/backhand`.
//!
//! Paths in an image cross the border as bytes. Whatever reads an image runs without the GIL: that
//! lets other threads work, and a source that is a Python file needs the GIL on any of our threads.

mod editor;
mod errors;
mod extract;
mod image;
mod inspect;
mod interrupt;
mod read_ahead;
mod reading;
mod source;
mod stat;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::editor::Editor;
    #[pymodule_export]
    use crate::extract::extract;
    #[pymodule_export]
    use crate::image::{Image, open, scan};
    #[pymodule_export]
    use crate::inspect::{diff, info, verify_file, verify_image};
    #[pymodule_export]
    use crate::reading::{Entries, Reader};
    #[pymodule_export]
    use crate::stat::Stat;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
