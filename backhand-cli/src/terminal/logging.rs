//! Logging to standard error, switched on by `RUST_LOG`.

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Installs a subscriber if `RUST_LOG` is set, as in `debug` or `backhand::extract=trace`.
pub fn init() {
    let Ok(directives) = std::env::var("RUST_LOG") else { return };
    match directives.parse::<Targets>() {
        Ok(_) if directives.is_empty() => {}
        Ok(targets) => {
            let format = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
            // A subcommand that passes through to another command gets here twice.
            let _ = tracing_subscriber::registry().with(format).with(targets).try_init();
        }
        Err(error) => super::notice("RUST_LOG", format_args!("ignored: {error}")),
    }
}
