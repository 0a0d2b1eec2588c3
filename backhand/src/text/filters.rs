//! Types and permissions as `find` asks for them.

use std::str::FromStr;

use super::mode::ModeChange;
use crate::error::{BackhandError, Result};
use crate::model::FileType;

/// A condition on the twelve permission bits, written as for `find -perm`. The mode is octal, or in
/// `chmod`'s symbols.
///
/// | Text | Matches |
/// |---|---|
/// | `644`, `u=rw,go=r` | exactly these bits |
/// | `-4000`, `-u+s` | all of these bits, and perhaps more |
/// | `/6000`, `/go+w` | any of these bits; everything, if there is none |
///
/// ```
/// let writable_by_others: backhand::text::ModeFilter = "/go+w".parse()?;
/// assert!(writable_by_others.matches(0o664, false));
/// assert!(!writable_by_others.matches(0o755, false));
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModeFilter {
    wanted: WantedBits,
    mode: ModeChange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum WantedBits {
    Exactly,
    All,
    Any,
}

impl FromStr for ModeFilter {
    type Err = BackhandError;

    fn from_str(text: &str) -> Result<Self> {
        let (wanted, mode) = match text.split_at_checked(1) {
            Some(("-", mode)) => (WantedBits::All, mode),
            Some(("/", mode)) => (WantedBits::Any, mode),
            _ => (WantedBits::Exactly, text),
        };
        Ok(Self { wanted, mode: mode.parse()? })
    }
}

impl ModeFilter {
    /// Whether `mode` passes. `X` stands for the execute bits only if it is that of a directory.
    pub fn matches(&self, mode: u16, is_dir: bool) -> bool {
        let bits = self.mode.apply(0, is_dir);
        match self.wanted {
            WantedBits::Exactly => mode & 0o7777 == bits,
            WantedBits::All => mode & bits == bits,
            WantedBits::Any => mode & bits != 0 || bits == 0,
        }
    }
}

/// A type by its letter in `find -type`, or by its [name](FileType::name), in which `-` may stand for
/// the space.
///
/// ```
/// use backhand::text::parse_file_type;
///
/// assert_eq!(parse_file_type("c")?, parse_file_type("character-device")?);
/// # Ok::<(), backhand::BackhandError>(())
/// ```
///
/// # Errors
///
/// If it is neither.
pub fn parse_file_type(text: &str) -> Result<FileType> {
    use FileType::*;
    const LETTERS: [(&str, FileType); 7] = [
        ("f", File),
        ("d", Dir),
        ("l", Symlink),
        ("b", BlockDevice),
        ("c", CharDevice),
        ("p", Fifo),
        ("s", Socket),
    ];
    let name = text.replace('-', " ");
    let found = LETTERS.iter().find(|(letter, it)| text == *letter || name == it.name());
    found.map(|(_, it)| *it).ok_or_else(|| {
        let choices = LETTERS.map(|(letter, it)| format!("{letter} ({})", it.name())).join(", ");
        BackhandError::invalid(format!("'{text}' is not a type: choose among {choices}"))
    })
}
