//! Members of an archive that list the digests of other members, such as `md5sum.txt`.
//!
//! A line is `DIGEST  NAME` as `md5sum` prints it, `MD5 (NAME) = DIGEST` as BSD does, or a lone digest
//! in a list called `NAME.md5`. Renewing a digest changes neither its length nor its case.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use memchr::memmem;

use super::Checksum;
use super::digest::DigestAlgorithm;
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::source::Region;

/// The list of a distribution's DVD has about a tenth of this.
const MAX_LIST_LEN: u64 = 16 << 20;
/// How much of a longer member is read to tell whether it is a list.
const SAMPLE_LEN: u64 = 4096;
/// How long a chain of lists that cover one another is followed. A circle of them can never hold.
const MAX_CHAIN_LEN: usize = 8;
const MAX_WRONG_DIGESTS: usize = 64;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Whether a member's name suggests a list. Only such members are read.
pub(super) fn is_list_name(path: &[u8]) -> bool {
    let name = split_path(path).1.to_ascii_lowercase();
    let mut words = DigestAlgorithm::ALL.iter().map(|it| it.id()).chain(["checksum"]);
    words.any(|word| memmem::find(&name, word.as_bytes()).is_some())
}

/// The lists among the regular files of an archive. A member is known by its index among those.
pub(super) struct DigestLists<'m, 'a> {
    paths: Vec<&'m [u8]>,
    /// Empty if there is no list.
    by_path: HashMap<Vec<u8>, usize>,
    lists: Vec<usize>,
    content: Box<dyn Fn(usize) -> Result<Region<'a>> + 'm>,
}

/// One line of a list that names a member.
struct ListedDigest {
    /// Where its hex digits stand in the list.
    position: usize,
    algorithm: DigestAlgorithm,
    member: usize,
}

impl<'m, 'a> DigestLists<'m, 'a> {
    /// `content` gives a member's bytes, decoded. It is asked only for lists and what they name.
    pub fn new(
        paths: impl IntoIterator<Item = &'m [u8]>,
        content: impl Fn(usize) -> Result<Region<'a>> + 'm,
    ) -> Self {
        let paths: Vec<_> = paths.into_iter().collect();
        let lists: Vec<_> = (0..paths.len()).filter(|it| is_list_name(paths[*it])).collect();
        let wanted = paths.iter().filter(|_| !lists.is_empty());
        let by_path = wanted.map(|path| normalized(path)).zip(0..).collect();
        Self { paths, by_path, lists, content: Box::new(content) }
    }

    /// The wrong digests of each list, or else the one of its longest member. `position` says where a
    /// list begins in the layer. A line that names no member is passed over.
    pub fn checksums(&self, position: impl Fn(usize) -> u64) -> Result<Vec<Checksum>> {
        let mut checksums = Vec::new();
        let mut known = HashMap::new();
        for &list in &self.lists {
            let (text, lines) = self.read(list)?;
            let count_before = checksums.len();
            let mut longest = None;
            for line in lines {
                let key = (line.member, line.algorithm);
                if let Entry::Vacant(unknown) = known.entry(key) {
                    let content = (self.content)(line.member)?;
                    unknown.insert((content.len(), line.algorithm.digest(&content)?));
                }
                let (len, computed) = known[&key].clone();
                let stored = hex::decode(line.digits(&text)).unwrap_or_default();
                let at = position(list).saturating_add(line.position as u64);
                let [member, list] =
                    [line.member, list].map(|it| String::from_utf8_lossy(self.paths[it]));
                let checksum = Checksum::new(line.algorithm.name(), at, stored, computed)
                    .of(format!("{member} in {list}"));
                if !checksum.is_valid() && checksums.len() - count_before < MAX_WRONG_DIGESTS {
                    checksums.push(checksum);
                } else if longest.as_ref().is_none_or(|(other, _)| len > *other) {
                    longest = Some((len, checksum));
                }
            }
            if checksums.len() == count_before {
                checksums.extend(longest.map(|(_, checksum)| checksum));
            }
        }
        Ok(checksums)
    }

    /// The lists that change when the members in `changed` get new content, each with its new bytes,
    /// which are as many as before. Digests of other members stay, so that damage to them still shows.
    pub fn renewed(
        &self,
        changed: impl IntoIterator<Item = (usize, Region<'a>)>,
    ) -> Result<BTreeMap<usize, Region<'a>>> {
        let mut changed: BTreeMap<_, _> = changed.into_iter().collect();
        let lists: BTreeSet<_> =
            self.lists.iter().copied().filter(|it| !changed.contains_key(it)).collect();
        let mut renewed = BTreeMap::<usize, Region<'a>>::new();
        // Only a list that names another has to be read again.
        let mut unsettled = lists.clone();
        for _ in 0..MAX_CHAIN_LEN {
            let mut digests = HashMap::new();
            let mut changed_now = BTreeMap::new();
            for list in std::mem::take(&mut unsettled) {
                let old = renewed.get(&list).cloned().map_or_else(|| (self.content)(list), Ok)?;
                let (text, lines) = self.parse(list, &old)?;
                let mut parts = Vec::new();
                let mut kept_from = 0;
                for line in lines {
                    if lists.contains(&line.member) {
                        unsettled.insert(list);
                    }
                    let Some(content) = changed.get(&line.member) else { continue };
                    let key = (line.member, line.algorithm);
                    if let Entry::Vacant(unknown) = digests.entry(key) {
                        unknown.insert(hex::encode(line.algorithm.digest(content)?));
                    }
                    let mut digits = digests[&key].clone().into_bytes();
                    if digits.eq_ignore_ascii_case(line.digits(&text)) {
                        continue;
                    }
                    if line.digits(&text).iter().any(u8::is_ascii_uppercase) {
                        digits.make_ascii_uppercase();
                    }
                    parts.push(old.slice(kept_from..line.position as u64));
                    kept_from = (line.position + digits.len()) as u64;
                    parts.push(Region::from_bytes(digits));
                }
                if !parts.is_empty() {
                    parts.push(old.slice(kept_from..));
                    changed_now.insert(list, Region::join(parts));
                }
            }
            if changed_now.is_empty() {
                break;
            }
            renewed.extend(changed_now.clone());
            changed = changed_now;
        }
        Ok(renewed)
    }

    /// The decoded bytes of any member.
    pub fn member(&self, number: usize) -> Result<Region<'a>> {
        (self.content)(number)
    }

    fn read(&self, list: usize) -> Result<(Vec<u8>, Vec<ListedDigest>)> {
        self.parse(list, &(self.content)(list)?)
    }

    fn parse(&self, list: usize, content: &Region<'_>) -> Result<(Vec<u8>, Vec<ListedDigest>)> {
        let is_too_long = content.len() > MAX_LIST_LEN;
        let text = content.slice(..if is_too_long { SAMPLE_LEN } else { MAX_LIST_LEN }).to_vec()?;
        let mut lines = Vec::new();
        let mut start = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        for line in text[start..].split(|byte| *byte == b'\n') {
            if let Some((position, algorithm, name)) = parse_line(line) {
                if is_too_long {
                    return Err(BackhandError::Unsupported(format!(
                        "the digest list {} is longer than the limit of {MAX_LIST_LEN} bytes",
                        escape(self.paths[list])
                    )));
                }
                let position = start + position;
                let member = self.resolve(list, name).filter(|member| *member != list);
                lines.extend(member.map(|member| ListedDigest { position, algorithm, member }));
            }
            start += line.len() + 1;
        }
        Ok((text, lines))
    }

    /// The member that `name` means in `list`.
    fn resolve(&self, list: usize, name: &[u8]) -> Option<usize> {
        let find = |path: &[u8]| self.by_path.get(&normalized(path)).copied();
        let (directory, list_name) = split_path(self.paths[list]);
        let beside = |name: &[u8]| find(&[directory, name].concat());
        let stem = list_name.iter().rposition(|byte| *byte == b'.').map(|dot| &list_name[..dot]);
        // `-` is what `md5sum` calls its standard input.
        if matches!(name, b"" | b"-") {
            return beside(stem?);
        }
        // A list that is named after its member may still have the path on the machine that built it.
        let file_name = split_path(name).1;
        let is_namesake = stem.is_some_and(|stem| file_name.starts_with(stem));
        beside(name).or_else(|| find(name)).or_else(|| beside(file_name).filter(|_| is_namesake))
    }
}

impl ListedDigest {
    fn digits<'t>(&self, text: &'t [u8]) -> &'t [u8] {
        &text[self.position..][..2 * self.algorithm.digest_len()]
    }
}

/// Where the digest stands in the line, its algorithm, and the name, which is empty if there is none.
fn parse_line(line: &[u8]) -> Option<(usize, DigestAlgorithm, &[u8])> {
    let line = line.trim_ascii_end();
    let leading = line.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
    if let Some(algorithm) = DigestAlgorithm::of_hex_len(leading)
        && line.get(leading).is_none_or(u8::is_ascii_whitespace)
    {
        let name = line[leading..].trim_ascii_start();
        return Some((0, algorithm, name.strip_prefix(b"*").unwrap_or(name)));
    }
    let trailing = line.iter().rev().take_while(|byte| byte.is_ascii_hexdigit()).count();
    let algorithm = DigestAlgorithm::of_hex_len(trailing)?;
    let position = line.len() - trailing;
    let before = line[..position].trim_ascii_end().strip_suffix(b"=")?.trim_ascii_end();
    let (tag, name) = before.strip_suffix(b")")?.split_at(memchr::memchr(b'(', before)?);
    // OpenSSL 3 writes `SHA2-256`.
    let tag = String::from_utf8_lossy(tag.trim_ascii()).replace("SHA2-", "SHA");
    (DigestAlgorithm::named(tag.as_bytes()) == Some(algorithm)).then_some((
        position,
        algorithm,
        name.get(1..)?,
    ))
}

/// The directory with its final slash, and the name.
fn split_path(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1))
}

fn normalized(path: &[u8]) -> Vec<u8> {
    let mut components = Vec::new();
    for component in path.split(|byte| *byte == b'/') {
        match component {
            b"" | b"." => {}
            b".." => drop(components.pop()),
            name => components.push(name),
        }
    }
    components.join(&b'/')
}
