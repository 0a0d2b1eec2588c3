//! Standard output and standard error: results, messages, progress and logging.

mod bar;
pub mod escaping;
pub mod logging;
pub mod output;
pub mod progress;

pub use output::notice;
