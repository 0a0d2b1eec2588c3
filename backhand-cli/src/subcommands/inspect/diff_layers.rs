//! The differences outside the filesystem, in words.

use std::io::{self, Write};

use backhand::container::{LayerDifference, LayerPartKind, LayerValue};
use backhand::text::escape;

use super::diff_entries::{detail, print_digests, status_word};
use super::text::counted;

/// The layer, and the part of it.
pub fn subject(difference: &LayerDifference) -> String {
    let name = escape(difference.name.as_bytes());
    let part = match difference.part {
        LayerPartKind::Layer => "the layer".into(),
        LayerPartKind::Member => format!("member {name}"),
        _ => name,
    };
    format!("[{}] {part}", difference.layer)
}

pub fn print(out: &mut impl Write, difference: &LayerDifference, sha256: bool) -> io::Result<()> {
    write!(out, "{}  {}", status_word(difference.status()), subject(difference))?;
    let sides = || difference.old.iter().chain(&difference.new);
    match &sides().map(described).collect::<Vec<_>>()[..] {
        [old, new] => {
            let label = if difference.part == LayerPartKind::Field { "value" } else { "content" };
            let new = if old == new { "other bytes of the same length" } else { new };
            writeln!(out)?;
            detail(out, label, format_args!("{old} -> {new}"))?;
        }
        only => writeln!(out, "  ({})", only.concat())?,
    }
    let digest = |value: &LayerValue| match value {
        LayerValue::Bytes { sha256: digest, .. } if sha256 => Some(*digest),
        _ => None,
    };
    print_digests(out, sides().map(digest))
}

fn described(value: &LayerValue) -> String {
    match value {
        LayerValue::Text(text) => escape(text.as_bytes()),
        LayerValue::Bytes { len, .. } => counted(*len, "byte", "bytes"),
        other => format!("{other:?}"),
    }
}
