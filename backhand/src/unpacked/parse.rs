//! From text to a [`Manifest`].

use super::layout::MANIFEST;
use super::manifest::{
    Manifest, ManifestEntry, ManifestSettings, PLAIN_VERSION, SIGNATURE, TYPES, VERSION,
};
use super::words::{number, quoted, unescape, unescape_value};
use crate::error::{BackhandError, Result};
use crate::kind::Kind;
use crate::model::{Compressor, Device, FileType, MAX_BLOCK_SIZE, NodeHeader, Xattr, name};
use crate::text::TextFile;
use crate::text::words::{Quoting, Words};

/// The error is a message, to which the caller adds the line number.
type LineResult<T> = Result<T, String>;

/// What the lines so far have said.
#[derive(Default)]
struct PartialManifest {
    original: Option<(u64, Kind)>,
    selector: Option<String>,
    kind: Option<Kind>,
    compressor: Option<Compressor>,
    block_size: Option<u32>,
    time: Option<u32>,
    execute_bits: Option<u32>,
    portable: Option<()>,
    entries: Vec<ManifestEntry>,
}

pub(super) fn at_line(line: usize, fault: impl std::fmt::Display) -> BackhandError {
    BackhandError::invalid(format!("line {line}: {fault}"))
}

impl Manifest {
    /// Checks and reads the text of a manifest, without touching anything else.
    ///
    /// # Errors
    ///
    /// If a line is invalid, a setting is missing, a path is listed twice or a hard link leads
    /// nowhere. The message names the line and the cause.
    pub fn parse(text: &[u8]) -> Result<Self> {
        let file = TextFile::new(MANIFEST, with_nuls_spelled(text))?;
        let mut version = None;
        let mut found = PartialManifest::default();
        for line in file.lines() {
            let words = Words::split(line.text, Quoting::MANIFEST)?;
            let words: Vec<&[u8]> = words.iter().map(AsRef::as_ref).collect();
            match version {
                None => check_version(&words).map(|it| version = Some(it)),
                Some(_) => found.add(line.number, &words),
            }
            .map_err(|fault| at_line(line.number, fault))?;
        }
        let version = version.ok_or_else(|| at_line(1, not_a_manifest()))?;
        let missing = |name| BackhandError::invalid(format!("the line for '{name}' is missing"));
        let settings = ManifestSettings {
            original: found.original.ok_or_else(|| missing("original"))?,
            selector: found.selector,
            kind: found.kind.ok_or_else(|| missing("kind"))?,
            compressor: found.compressor.ok_or_else(|| missing("compressor"))?,
            block_size: found.block_size.ok_or_else(|| missing("block-size"))?,
            time: found.time.ok_or_else(|| missing("time"))?,
            execute_bits: found.execute_bits.unwrap_or(0) & 0o111,
            is_portable: found.portable.is_some(),
        };
        found.entries.sort_by(|one, other| one.path.cmp(&other.path));
        let manifest = Self { version, settings, entries: found.entries };
        manifest.check_names().map(|()| manifest)
    }

    fn check_names(&self) -> Result<()> {
        if let Some([first, again]) = self.entries.windows(2).find(|it| it[0].path == it[1].path) {
            let fault = format!("{} has a line already: {}", quoted(&again.path), first.line);
            return Err(at_line(again.line, fault));
        }
        for record in &self.entries {
            let Some(first) = &record.link else { continue };
            let is_linkable =
                |it: &ManifestEntry| it.link.is_none() && it.file_type != FileType::Dir;
            if !self.find(first).is_some_and(is_linkable) {
                let fault = format!("{} needs a line of any type but d and h", quoted(first));
                return Err(at_line(record.line, fault));
            }
        }
        Ok(())
    }
}

/// A NUL typed as it is, as at the end of an SELinux label, means the same as `\x00`, but a
/// [`TextFile`] takes none. One among the first bytes belongs to UTF-16 instead.
fn with_nuls_spelled(text: &[u8]) -> Vec<u8> {
    if text.iter().take(4).any(|byte| *byte == 0) {
        return text.to_vec();
    }
    text.split(|byte| *byte == 0).collect::<Vec<_>>().join(&br"\x00"[..])
}

fn not_a_manifest() -> String {
    format!("expected '{SIGNATURE} {PLAIN_VERSION}': this is not a manifest")
}

fn check_version(words: &[&[u8]]) -> LineResult<u32> {
    match words {
        [signature, version] if *signature == SIGNATURE.as_bytes() => {
            match number(version, 10, u32::MAX, "a version")? {
                version @ 1..=VERSION => Ok(version),
                other => {
                    Err(format!("this backhand reads versions 1 to {VERSION}, not version {other}"))
                }
            }
        }
        _ => Err(not_a_manifest()),
    }
}

impl PartialManifest {
    fn add(&mut self, line: usize, words: &[&[u8]]) -> LineResult<()> {
        match *words {
            [b"original", offset, kind] => set(&mut self.original, (value(offset)?, value(kind)?)),
            [b"select", selector] => set(&mut self.selector, value(&unescape(selector)?)?),
            [b"kind", kind] => set(&mut self.kind, value(kind)?),
            [b"compressor", name] => set(&mut self.compressor, value(name)?),
            [b"block-size", size] => set(&mut self.block_size, block_size(size)?),
            [b"time", seconds] => set(&mut self.time, time(seconds)?),
            [b"execute-bits", bits] => {
                set(&mut self.execute_bits, number(bits, 8, 0o111, "0111 or a part of it")?)
            }
            [b"portable"] => set(&mut self.portable, ()),
            [b"original", ..] => Err("expected 'original OFFSET KIND'".into()),
            [
                b"select" | b"kind" | b"compressor" | b"block-size" | b"time" | b"execute-bits",
                ..,
            ] => Err("a setting takes one value".into()),
            _ => {
                self.entries.push(record(line, words)?);
                Ok(())
            }
        }
    }
}

fn set<T>(setting: &mut Option<T>, value: T) -> LineResult<()> {
    setting.replace(value).map_or(Ok(()), |_| Err("this setting has a line already".into()))
}

fn value<T: std::str::FromStr<Err: std::fmt::Display>>(word: &[u8]) -> LineResult<T> {
    String::from_utf8_lossy(word).parse().map_err(|error| format!("{}: {error}", quoted(word)))
}

fn block_size(word: &[u8]) -> LineResult<u32> {
    let what = "a block size: a power of two in digits, up to 1048576";
    let size = number(word, 10, MAX_BLOCK_SIZE, what)?;
    if size.is_power_of_two() { Ok(size) } else { Err(format!("{size} is not {what}")) }
}

fn time(word: &[u8]) -> LineResult<u32> {
    number(word, 10, u32::MAX, "a time in seconds since 1970")
}

fn path(word: &[u8]) -> LineResult<Vec<u8>> {
    let bytes = unescape(word)?;
    if !bytes.starts_with(b"/") {
        return Err(format!("the path {} does not begin with /", quoted(word)));
    }
    let mut path = b"/".to_vec();
    for component in name::components(&bytes) {
        if let Some(fault) = name::fault(component) {
            return Err(format!("a name in {} {fault}", quoted(word)));
        }
        name::push(&mut path, component);
    }
    Ok(path)
}

fn record(line: usize, words: &[&[u8]]) -> LineResult<ManifestEntry> {
    let bare = |path, file_type, header| ManifestEntry {
        line,
        path,
        file_type,
        header,
        device: None,
        xattrs: Vec::new(),
        link: None,
        target: None,
        stored_name: None,
    };
    let known = TYPES.iter().find(|(letter, _)| words[0] == [*letter]).map(|it| it.1);
    let (mut record, options) = match (known, words) {
        (_, [b"h", own, first, options @ ..])
            if options.iter().all(|it| it.starts_with(b"as=")) =>
        {
            let record = bare(path(own)?, FileType::File, NodeHeader::default());
            (ManifestEntry { link: Some(path(first)?), ..record }, options)
        }
        (_, [b"h", ..]) => return Err("expected 'h PATH FIRST-PATH'".into()),
        (Some(file_type), [_, mode, uid, gid, mtime, own, options @ ..]) => {
            let header = NodeHeader {
                permissions: number(mode, 8, 0o7777, "a mode in octal")? as u16,
                uid: number(uid, 10, u32::MAX, "a numeric uid")?,
                gid: number(gid, 10, u32::MAX, "a numeric gid")?,
                mtime: time(mtime)?,
            };
            (bare(path(own)?, file_type, header), options)
        }
        (Some(_), _) => return Err("expected 'TYPE MODE UID GID TIME PATH'".into()),
        (None, _) => {
            let first = quoted(words[0]);
            return Err(format!("{first} is neither a setting nor one of the types dflcbpsh"));
        }
    };
    options.iter().try_for_each(|word| add_option(&mut record, word))?;
    let is_device = matches!(record.file_type, FileType::BlockDevice | FileType::CharDevice);
    if is_device != record.device.is_some() {
        return Err("the types c and b, and no others, take device=MAJOR,MINOR".into());
    }
    if record.target.is_some() && record.file_type != FileType::Symlink {
        return Err("only the type l takes target=TARGET".into());
    }
    if record.path == b"/" && record.file_type != FileType::Dir {
        return Err("the root must be a directory".into());
    }
    Ok(record)
}

fn split(word: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = word.iter().position(|byte| *byte == separator)?;
    Some((&word[..at], &word[at + 1..]))
}

fn add_option(record: &mut ManifestEntry, word: &[u8]) -> LineResult<()> {
    if let Some((major, minor)) = word.strip_prefix(b"device=").and_then(|it| split(it, b',')) {
        let part = |word| number(word, 10, u32::MAX, "a device number");
        let device = Device::new(part(major)?, part(minor)?).map_err(|error| error.to_string())?;
        record.device = Some(device);
    } else if let Some(target) = word.strip_prefix(b"target=") {
        record.target = Some(unescape(target)?);
    } else if let Some(stored) = word.strip_prefix(b"as=") {
        let stored = unescape(stored)?;
        if let Some(fault) = name::fault(&stored) {
            return Err(format!("the name in {} {fault}", quoted(word)));
        }
        record.stored_name = Some(stored);
    } else if let Some((name, value)) = word.strip_prefix(b"xattr=").and_then(|it| split(it, b'='))
    {
        let xattr = Xattr::new(unescape(name)?, unescape_value(value)?);
        // An image may hold more than we would store, so the rest is checked against the original.
        if xattr.is_foreign() || xattr.split_name().is_none() {
            return Err(format!("SquashFS cannot hold the xattr {}", quoted(name)));
        }
        record.xattrs.push(xattr);
    } else {
        return Err(format!(
            "expected device=MAJOR,MINOR, target=TARGET, as=NAME or xattr=NAME=VALUE, not {}; \
             write a space as \\x20",
            quoted(word)
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "# note\nbackhand-manifest 2\noriginal 0 le_v4_0\nkind le_v4_0\n\n\
        compressor xz\nblock-size 4096\ntime 0 # late\n f 0644 0 0 0\t/\"é# xattr=user.a=b\\x00\n";

    #[test]
    fn every_way_of_saving_reads_the_same() {
        let wanted = Manifest::parse(TEXT.as_bytes()).unwrap();
        let entry = wanted.find("/\"é#".as_bytes()).unwrap();
        assert_eq!((entry.line, &entry.xattrs[..]), (9, &[Xattr::new("user.a", "b\0")][..]));
        let marked = format!("\u{feff}{}", TEXT.replace('\n', "\r\n"));
        for saved in [
            TEXT.replace('\n', "\r").into_bytes(),
            TEXT.replace("\\x00", "\0").into_bytes(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            TEXT.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            marked.into_bytes(),
        ] {
            assert_eq!(Manifest::parse(&saved).unwrap(), wanted);
        }
    }

    #[test]
    fn an_empty_text_is_no_manifest() {
        let error = Manifest::parse(b"# nothing\n").unwrap_err().to_string();
        assert!(error.starts_with("line 1: expected 'backhand-manifest 2'"), "{error}");
    }
}
