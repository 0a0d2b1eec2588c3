//! Colour on standard output.

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::sync::LazyLock;

use anstyle::{AnsiColor, Style};

pub const BOLD: Style = Style::new().bold();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const BLUE: Style = AnsiColor::Blue.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// Asked once, instead of stripping styles from the stream: that would also alter a patch's bytes.
static IS_WANTED: LazyLock<bool> = LazyLock::new(|| {
    io::stdout().is_terminal()
        && anstyle_query::term_supports_color()
        && !anstyle_query::no_color()
        && anstyle_query::windows::enable_ansi_colors() != Some(false)
});

/// The text, in `style` if standard output is a terminal that wants colour.
pub fn paint(style: Style, text: impl Display) -> String {
    if *IS_WANTED { format!("{style}{text}{style:#}") } else { text.to_string() }
}
