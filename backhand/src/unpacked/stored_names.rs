//! Names in the tree for entries whose own names some host, or git, cannot hold.
//!
//! The manifest gives each in full, so packing needs none of these rules.

use std::collections::{HashMap, HashSet};

use crate::error::Result;
use crate::host::names::{fault_anywhere, folded, is_device_name, is_forbidden};
use crate::image::{DirEntry, Image};
use crate::model::name;
use crate::output::is_git_name;

/// Leaves room for a number within the 255 bytes of a name.
const MAX_SPELLED_LEN: usize = 200;

/// By the path in the image.
pub(super) type StoredNames = HashMap<Vec<u8>, Vec<u8>>;

/// Chooses for each entry that `is_in_tree`, and whose name is unfit or has a twin.
pub(super) fn choose(
    image: &Image<'_>,
    is_in_tree: impl Fn(&DirEntry) -> bool,
) -> Result<StoredNames> {
    let mut chosen = StoredNames::new();
    // The directories on the way to the current entry, each with its path and its names so far.
    let mut open: Vec<(Vec<u8>, Vec<Vec<u8>>)> = Vec::new();
    for entry in image.walk() {
        let entry = entry?;
        open.drain(entry.depth()..).for_each(|(path, names)| settle(&path, &names, &mut chosen));
        if let Some((_, names)) = open.last_mut().filter(|_| is_in_tree(&entry)) {
            names.push(entry.name_bytes().to_vec());
        }
        if entry.metadata.is_dir() {
            open.push((entry.path, Vec::new()));
        }
    }
    open.iter().for_each(|(path, names)| settle(path, names, &mut chosen));
    Ok(chosen)
}

/// Every name that can stay is taken first, so that no chosen one is another entry's own.
fn settle(directory: &[u8], names: &[Vec<u8>], chosen: &mut StoredNames) {
    let mut taken = HashSet::new();
    let mut take = |name: &[u8]| {
        fault_anywhere(name).is_none()
            && !is_git_name(name)
            && taken.insert(folded(name).into_owned())
    };
    let unfit: Vec<_> = names.iter().filter(|name| !take(name)).collect();
    let mut number = 1;
    for own in unfit {
        let spelled = spell(own);
        let (stem, extension) = spelled.split_at(spelled.rfind('.').unwrap_or(spelled.len()));
        let mut stored = spelled.clone();
        while !take(stored.as_bytes()) {
            number += 1;
            stored = format!("{stem}%{number}{extension}");
        }
        let mut path = directory.to_vec();
        name::push(&mut path, own);
        chosen.insert(path, stored.into_bytes());
    }
}

/// The name with `%NN` for each byte that is in the way.
fn spell(name: &[u8]) -> String {
    let mut spelled = String::new();
    for chunk in name.utf8_chunks() {
        for character in chunk.valid().chars() {
            match is_forbidden(character) || character == '~' {
                true => spelled += &format!("%{:02X}", u32::from(character)),
                false => spelled.push(character),
            }
        }
        spelled.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02X}")));
    }
    spelled.truncate(spelled.floor_char_boundary(MAX_SPELLED_LEN));
    if let Some(last @ (b'.' | b' ')) = spelled.bytes().next_back() {
        spelled.pop();
        spelled += &format!("%{last:02X}");
    }
    let is_reserved = is_device_name(&spelled) || is_git_name(spelled.as_bytes());
    if is_reserved { format!("%{spelled}") } else { spelled }
}

#[test]
fn chosen_names_are_fit_and_free() {
    let long = vec![b'n'; 256];
    let names: [&[u8]; 14] = [
        b"..\\x",
        b".Git",
        b"A.h",
        b"a%2.h",
        b"a%3Ab",
        b"a.h",
        b"a:b",
        b"aux.c",
        b"caf\xe9",
        b"end.",
        b"e\xcc\x81",
        b"p~1",
        b"\xc3\xa9",
        &long,
    ];
    let mut chosen = StoredNames::new();
    settle(b"/", &names.map(<[u8]>::to_vec), &mut chosen);
    let stored = names.map(|name| chosen.get(&[b"/", name].concat()).map_or(name, |it| it));
    let wanted =
        "..%5Cx %.Git A.h a%2.h a%3Ab a%3.h a%3Ab%4 %aux.c caf%E9 end%2E e\u{301} p%7E1 é%5";
    assert_eq!(String::from_utf8_lossy(&stored[..13].join(&b' ')), wanted);
    assert_eq!(stored[13].len(), MAX_SPELLED_LEN);
}
