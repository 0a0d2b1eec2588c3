//! Pseudo definitions, from bytes to values. Nothing here touches the host.

use crate::error::{BackhandError, Result};
use crate::model::name::components;
use crate::model::{Device, FileType, Xattr};
use crate::text::words::{Quoting, Words};
use crate::text::{Locate, TextFile, parse_mode, parse_xattr};

/// `unsquashfs -pf` writes this comment, one more line, and then the content of all files.
pub(super) const DATA_MARKER: &[u8] = b"# START OF DATA - DO NOT MODIFY";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Definition {
    /// Absolute, without empty names or `.`.
    pub path: Vec<u8>,
    pub action: PseudoAction,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum PseudoAction {
    Create(PseudoAttributes, PseudoNode),
    Modify(PseudoAttributes),
    Xattr(Xattr),
    /// A hard link to another path in the image.
    Link(Vec<u8>),
    HostLink {
        file: Vec<u8>,
        follow: bool,
    },
}

/// As written: names and dates are for the host to interpret.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct PseudoAttributes {
    pub time: Option<String>,
    pub mode: u16,
    pub user: String,
    pub group: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum PseudoNode {
    Directory,
    BlockDevice(Device),
    CharDevice(Device),
    Symlink(Vec<u8>),
    Fifo,
    Socket,
    /// A file with the output of a command.
    Command(Vec<u8>),
    /// A file with a range of the data that follows the definitions.
    Data {
        len: u64,
        offset: u64,
    },
}

impl PseudoNode {
    pub fn file_type(&self) -> FileType {
        match self {
            Self::Directory => FileType::Dir,
            Self::BlockDevice(_) => FileType::BlockDevice,
            Self::CharDevice(_) => FileType::CharDevice,
            Self::Symlink(_) => FileType::Symlink,
            Self::Fifo => FileType::Fifo,
            Self::Socket => FileType::Socket,
            Self::Command(_) | Self::Data { .. } => FileType::File,
        }
    }
}

/// The definitions of a file, each with its line number.
#[derive(Debug, Default)]
pub(super) struct ParsedPseudoFile {
    pub definitions: Vec<(usize, Definition)>,
    /// Lines that may not mean what their writer meant, and why.
    pub doubts: Vec<(usize, &'static str)>,
}

/// Parses the text of a pseudo file, up to its data.
pub(super) fn parse_file(file: &TextFile) -> Result<ParsedPseudoFile> {
    // What `unsquashfs -pf` writes has the marker, and follows slightly different rules.
    let is_generated = file.all_lines().any(|line| line.text == DATA_MARKER);
    let mut lines = file.all_lines().take_while(|line| line.text != DATA_MARKER);
    let mut parsed = ParsedPseudoFile::default();
    while let Some(line) = lines.next() {
        let mut text = line.text.trim_ascii_start().to_vec();
        if matches!(text[..], [] | [b'#', ..]) {
            if is_generated && !text.starts_with(b"# ") && parse_definition(&text).is_ok() {
                parsed
                    .doubts
                    .push((line.number, "taken as a comment; a name would start with \\#"));
            }
            continue;
        }
        // People continue a line with a backslash. `unsquashfs` never does, but writes a line
        // break within a name in that way.
        let mut last = line.text.trim_ascii_start();
        while ends_in_backslash(last) && (!is_generated || is_one_word(last)) {
            let Some(next) = lines.next() else { break };
            if is_generated {
                text.push(b'\n');
            } else {
                text.pop();
            }
            last = next.text;
            text.extend(last);
        }
        let definition = parse_line(&text, is_generated).located(line.place())?;
        let keeps_spaces = matches!(
            definition.action,
            PseudoAction::Xattr(_) | PseudoAction::Create(_, PseudoNode::Symlink(_))
        );
        if keeps_spaces && !is_generated && text.last().is_some_and(u8::is_ascii_whitespace) {
            parsed.doubts.push((line.number, "the space at the end becomes part of the value"));
        }
        parsed.definitions.push((line.number, definition));
    }
    Ok(parsed)
}

/// Whether the last byte is a backslash that no other protects.
pub(super) fn ends_in_backslash(text: &[u8]) -> bool {
    text.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

/// Whether the line ends within its first word, the path.
fn is_one_word(text: &[u8]) -> bool {
    Words::new(text, Quoting::PSEUDO).word("").is_err()
}

pub(super) fn parse_definition(text: &[u8]) -> Result<Definition> {
    parse_line(text, false)
}

fn parse_line(text: &[u8], is_generated: bool) -> Result<Definition> {
    let mut words = Words::new(text, Quoting::PSEUDO);
    let path = normalise(&words.word("the path")?)?;
    Ok(Definition { path, action: parse_action(words, is_generated)? })
}

/// The argument of `-pd`.
pub(super) fn parse_default_directory(text: &[u8]) -> Result<PseudoAttributes> {
    match parse_action(Words::new(text, Quoting::PSEUDO), false)? {
        PseudoAction::Create(attributes, PseudoNode::Directory) => Ok(attributes),
        _ => Err(BackhandError::invalid("write it as 'd MODE UID GID' or 'D TIME MODE UID GID'")),
    }
}

fn normalise(path: &[u8]) -> Result<Vec<u8>> {
    let names: Vec<&[u8]> = components(path).collect();
    if path.is_empty() || names.contains(&&b".."[..]) {
        return Err(BackhandError::invalid(
            "a path in the image cannot be empty or have '..' in it",
        ));
    }
    Ok([b"/".to_vec(), names.join(&b'/')].concat())
}

fn parse_action(mut words: Words<'_>, is_generated: bool) -> Result<PseudoAction> {
    let letter = words.text("the type")?;
    let action = match letter.as_str() {
        "x" => return Ok(PseudoAction::Xattr(parse_xattr(words.rest())?)),
        "L" => PseudoAction::Link(normalise(&words.word("the path to link to")?)?),
        "l" | "h" => PseudoAction::HostLink {
            file: words.word("the file to link to")?,
            follow: letter == "h",
        },
        "m" | "M" => PseudoAction::Modify(parse_attributes(&mut words, letter == "M")?),
        "d" | "D" | "b" | "B" | "c" | "C" | "i" | "I" | "s" | "S" | "f" | "F" | "R" => {
            let lower = letter.to_ascii_lowercase();
            let attributes = parse_attributes(&mut words, lower != letter)?;
            let node = match lower.as_str() {
                "s" => PseudoNode::Symlink(words.take_rest("the link's target")?),
                "f" => PseudoNode::Command(words.take_rest("the command")?),
                other => parse_node(other, &mut words, is_generated)?,
            };

            PseudoAction::Create(attributes, node)
        }
        _ => {
            return Err(BackhandError::invalid(format!(
                "'{letter}' is not a type of definition (quote a path that has spaces in it)"
            )));
        }
    };
    words.end().map(|()| action)
}

fn parse_attributes(words: &mut Words<'_>, has_time: bool) -> Result<PseudoAttributes> {
    Ok(PseudoAttributes {
        time: has_time.then(|| words.text("the time")).transpose()?,
        mode: parse_mode(&words.text("the mode")?)?,
        user: words.text("the uid")?,
        group: words.text("the gid")?,
    })
}

fn parse_node(letter: &str, words: &mut Words<'_>, is_generated: bool) -> Result<PseudoNode> {
    let mut device = || {
        let major: u32 = words.number("the major number")?;
        let minor = words.number("the minor number")?;
        // squashfs-tools prints the stored number as `n >> 8` and `n & 0xff`, so the high bits of a
        // minor number above 255 arrive within the major one.
        if is_generated && (1 << 12..1 << 24).contains(&major) && minor < 1 << 8 {
            return Ok(Device::from(major << 8 | minor));
        }
        Device::new(major, minor)
    };
    Ok(match letter {
        "b" => PseudoNode::BlockDevice(device()?),
        "c" => PseudoNode::CharDevice(device()?),
        "i" => match words.text("'s' or 'f'")?.as_str() {
            "s" => PseudoNode::Socket,
            "f" => PseudoNode::Fifo,
            other => {
                return Err(BackhandError::invalid(format!(
                    "'{other}' is neither 's' (socket) nor 'f' (fifo)"
                )));
            }
        },
        "r" => {
            let len = words.number("the size")?;
            let offset = words.number("the offset")?;
            // Holes are found from the content, so the flag for them adds nothing.
            if !words.rest().is_empty() {
                words.number::<u8>("the sparse flag")?;
            }
            PseudoNode::Data { len, offset }
        }
        _ => PseudoNode::Directory,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<ParsedPseudoFile> {
        parse_file(&TextFile::new("pf", text)?)
    }

    fn paths(text: &str) -> Vec<String> {
        let parsed = parse(text).unwrap();
        parsed.definitions.into_iter().map(|it| String::from_utf8(it.1.path).unwrap()).collect()
    }

    #[test]
    fn names_are_unquoted_and_targets_are_not() {
        let found = parse_definition(br#" ./a\ b//"c d"/ S "1 jan" 777 root 0 x  "y\ "#).unwrap();
        let time = Some("1 jan".into());
        let attributes =
            PseudoAttributes { time, mode: 0o777, user: "root".into(), group: "0".into() };
        let action = PseudoAction::Create(attributes, PseudoNode::Symlink(br#"x  "y\ "#.to_vec()));
        assert_eq!(found, Definition { path: b"/a b/c d".to_vec(), action });
    }

    #[test]
    fn a_final_backslash_continues_a_line_unless_unsquashfs_wrote_it() {
        assert_eq!(paths("a\\\nb d 755 \\\n 0 0\n"), ["/ab"]);
        let generated = "a\\\nb D 1 755 0 0\ns S 1 777 0 0 t\\\nc D 1 755 0 0\n";
        let marker = std::str::from_utf8(DATA_MARKER).unwrap();
        assert_eq!(paths(&format!("{generated}#\n{marker}\n#\n")), ["/a\nb", "/s", "/c"]);
    }

    #[test]
    fn an_invisible_space_in_a_target_is_pointed_out() {
        let parsed = parse("d d 755 0 0 \ns s 777 0 0 target \n").unwrap();
        assert!(matches!(parsed.doubts[..], [(2, _)]));
    }

    #[test]
    fn mistakes_give_the_line() {
        for (line, why) in [
            ("a d 755 0", "the gid is missing"),
            ("a d 855 0 0", "octal"),
            ("a d 755 0 0 0", "unexpected '0'"),
            ("a b c d", "octal"),
            ("my file d 755 0 0", "'file' is not a type"),
            ("a c 600 0 0 4096 0", "4095"),
            ("\"a d 755 0 0", "closing quote"),
            ("../a d 755 0 0", "'..'"),
            ("a f 644 0 0 ", "the command is missing"),
        ] {
            let message = parse(&format!("# x\n\n{line}")).unwrap_err().to_string();
            assert!(message.starts_with("pf, line 3: ") && message.contains(why), "{message}");
        }
    }
}
