//! Command lines that clap parses.

use std::ffi::OsString;

use backhand::text::escape_path;
use clap::Parser;

/// Parses the words after the program's name, or ends the process with the help or a complaint.
pub fn parse<P: Parser>(program: &str, words: Vec<OsString>) -> P {
    let line = || std::iter::once(program.into()).chain(words.iter().cloned());
    P::try_parse_from(line()).unwrap_or_else(|complaint| {
        // Clap quotes a word as it is, and one from a shell pattern may have control characters.
        let escaped = P::try_parse_from(line().map(escape_path)).err();
        escaped.filter(|it| it.kind() == complaint.kind()).unwrap_or(complaint).exit()
    })
}
