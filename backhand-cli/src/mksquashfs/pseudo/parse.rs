//! Pseudo definitions, from bytes to values. Nothing here touches the host.

use backhand::{Device, FileType, Xattr};

use crate::common::lines::TextFile;
use crate::common::numbers::parse_mode;
use crate::common::pattern::components;
use crate::common::xattrs;
use crate::failure::{Context, Result};
use crate::mksquashfs::words::Words;

/// The comment after which, and one more line, `unsquashfs -pf` puts the content of the files.
pub const DATA_MARKER: &[u8] = b"# START OF DATA - DO NOT MODIFY";

#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    /// Absolute, without empty names or `.`.
    pub path: Vec<u8>,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Create(Attributes, Node),
    Modify(Attributes),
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
pub struct Attributes {
    pub time: Option<String>,
    pub mode: u16,
    pub user: String,
    pub group: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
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

impl Node {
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
pub struct Parsed {
    pub definitions: Vec<(usize, Definition)>,
    /// Lines that may not mean what their writer meant, and why.
    pub doubts: Vec<(usize, &'static str)>,
}

/// Parses the text of a pseudo file, up to its data. `name` stands for the file in errors.
pub fn parse_file(name: &str, text: Vec<u8>) -> Result<Parsed> {
    let file = TextFile::from_bytes(name, text)?;
    let is_generated = file.all_lines().any(|line| line.text == DATA_MARKER);
    let mut lines = file.all_lines().take_while(|line| line.text != DATA_MARKER);
    let mut parsed = Parsed::default();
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
        let definition =
            parse_line(&text, is_generated).or_else(|why| Err(why).context(line.place()))?;
        let keeps_spaces =
            matches!(definition.action, Action::Xattr(_) | Action::Create(_, Node::Symlink(_)));
        if keeps_spaces && !is_generated && text.last().is_some_and(u8::is_ascii_whitespace) {
            parsed.doubts.push((line.number, "the space at the end becomes part of the value"));
        }
        parsed.definitions.push((line.number, definition));
    }
    Ok(parsed)
}

fn ends_in_backslash(text: &[u8]) -> bool {
    text.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

fn is_one_word(text: &[u8]) -> bool {
    Words(text).word("").is_err()
}

pub fn parse_definition(text: &[u8]) -> Result<Definition, String> {
    parse_line(text, false)
}

fn parse_line(text: &[u8], is_generated: bool) -> Result<Definition, String> {
    let mut words = Words(text);
    let path = normalise(&words.word("the path")?)?;
    Ok(Definition { path, action: parse_action(words, is_generated)? })
}

/// The argument of `-pd`.
pub fn parse_default_directory(text: &[u8]) -> Result<Attributes, String> {
    match parse_action(Words(text), false)? {
        Action::Create(attributes, Node::Directory) => Ok(attributes),
        _ => Err("write it as 'd MODE UID GID' or 'D TIME MODE UID GID'".into()),
    }
}

fn normalise(path: &[u8]) -> Result<Vec<u8>, String> {
    let names: Vec<&[u8]> = components(path).filter(|name| name != b".").collect();
    if path.is_empty() || names.contains(&&b".."[..]) {
        return Err("a path in the image cannot be empty or have '..' in it".into());
    }
    Ok([b"/".to_vec(), names.join(&b'/')].concat())
}

fn parse_action(mut words: Words<'_>, is_generated: bool) -> Result<Action, String> {
    let letter = words.text("the type")?;
    let rest = |words: &Words<'_>, what: &str| match words.rest() {
        [] => Err(format!("{what} is missing")),
        rest => Ok(rest.to_vec()),
    };
    let action = match letter.as_str() {
        "x" => return Ok(Action::Xattr(xattrs::parse(words.rest())?)),
        "L" => Action::Link(normalise(&words.word("the path to link to")?)?),
        "l" | "h" => {
            Action::HostLink { file: words.word("the file to link to")?, follow: letter == "h" }
        }
        "m" | "M" => Action::Modify(parse_attributes(&mut words, letter == "M")?),
        "d" | "D" | "b" | "B" | "c" | "C" | "i" | "I" | "s" | "S" | "f" | "F" | "R" => {
            let lower = letter.to_ascii_lowercase();
            let attributes = parse_attributes(&mut words, lower != letter)?;
            let node = match lower.as_str() {
                "s" => Node::Symlink(rest(&words, "the link's target")?),
                "f" => Node::Command(rest(&words, "the command")?),
                other => parse_node(other, &mut words, is_generated)?,
            };
            if matches!(node, Node::Symlink(_) | Node::Command(_)) {
                words = Words(b"");
            }
            Action::Create(attributes, node)
        }
        _ => {
            return Err(format!(
                "'{letter}' is not a type of definition (quote a path that has spaces in it)"
            ));
        }
    };
    words.end().map(|()| action)
}

fn parse_attributes(words: &mut Words<'_>, has_time: bool) -> Result<Attributes, String> {
    Ok(Attributes {
        time: has_time.then(|| words.text("the time")).transpose()?,
        mode: parse_mode(&words.text("the mode")?)?,
        user: words.text("the uid")?,
        group: words.text("the gid")?,
    })
}

fn parse_node(letter: &str, words: &mut Words<'_>, is_generated: bool) -> Result<Node, String> {
    let mut device = || {
        let major: u32 = words.number("the major number")?;
        let minor = words.number("the minor number")?;
        // squashfs-tools writes the stored number cut at its lowest byte, even if the minor is longer.
        if is_generated && (1 << 12..1 << 24).contains(&major) && minor < 1 << 8 {
            return Ok(Device::from(major << 8 | minor));
        }
        Device::new(major, minor).map_err(|error| error.to_string())
    };
    Ok(match letter {
        "b" => Node::BlockDevice(device()?),
        "c" => Node::CharDevice(device()?),
        "i" => match words.text("'s' or 'f'")?.as_str() {
            "s" => Node::Socket,
            "f" => Node::Fifo,
            other => return Err(format!("'{other}' is neither 's' (socket) nor 'f' (fifo)")),
        },
        "r" => {
            let (len, offset) = (words.number("the size")?, words.number("the offset")?);
            // Holes are found from the content, so the flag for them adds nothing.
            if !words.rest().is_empty() {
                words.number::<u8>("the sparse flag")?;
            }
            Node::Data { len, offset }
        }
        _ => Node::Directory,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(text: &str) -> Vec<String> {
        let parsed = parse_file("pf", text.into()).unwrap();
        parsed.definitions.into_iter().map(|it| String::from_utf8(it.1.path).unwrap()).collect()
    }

    #[test]
    fn names_are_unquoted_and_targets_are_not() {
        let found = parse_definition(br#" ./a\ b//"c d"/ S "1 jan" 777 root 0 x  "y\ "#).unwrap();
        let time = Some("1 jan".into());
        let attributes = Attributes { time, mode: 0o777, user: "root".into(), group: "0".into() };
        let action = Action::Create(attributes, Node::Symlink(br#"x  "y\ "#.to_vec()));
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
        let parsed = parse_file("pf", b"d d 755 0 0 \ns s 777 0 0 target \n".to_vec()).unwrap();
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
            let message = parse_file("pf", format!("# x\n\n{line}").into()).unwrap_err().message;
            assert!(message.starts_with("pf, line 3: ") && message.contains(why), "{message}");
        }
    }
}
