//! `backhand grep` beside GNU grep, and the filters of `backhand ls` beside GNU find.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use crate::support::{Desk, Dice, Run, asset, noise, sample_tree, theirs};

const BLOCK: usize = 4096;
const WORDS: [&[u8]; 12] =
    [b"a", b"b", b"ab", b"A", b"foo", b"Bar", b" ", b"\t", b"_", b"-", b".", b"\xe9"];
/// What POSIX's extended syntax and the regex crate's both have, with one meaning.
const ATOMS: [&[u8]; 14] = [
    b"a",
    b"b",
    b"foo",
    b"bar",
    b".",
    b"[^a]",
    b"[a-f]",
    br"\s",
    br"\W",
    br"\w",
    br"\.",
    b"-",
    b"[[:upper:]]",
    b"\xe9",
];
const ANCHORS: [&[u8]; 6] = [b"^", b"$", b"^", b"$", br"\b", br"\<"];

fn pick<T: Copy>(dice: &mut Dice, choices: &[T]) -> T {
    choices[dice.below(choices.len())]
}

fn content(dice: &mut Dice) -> Vec<u8> {
    let len = pick(dice, &[0, 1, 30, 900, BLOCK - 1, BLOCK, BLOCK + 1, 2 * BLOCK, 3 * BLOCK + 70]);
    let words_in_line = pick(dice, &[2, 5, 40, 256]);
    let ending = pick(dice, &[&b"\n"[..], b"\n", b"\r\n", b"", b"\0"]);
    let mut content = Vec::new();
    while content.len() < len {
        content.extend(if dice.below(words_in_line) == 0 { ending } else { pick(dice, &WORDS) });
    }
    content.truncate(len);
    if dice.below(5) == 0 {
        let at = len.min(dice.below(3) * BLOCK);
        content.splice(at..at, vec![0; 2 * BLOCK + pick(dice, &[0, 5])]);
    }
    content
}

fn pattern(dice: &mut Dice, depth: usize) -> Vec<u8> {
    let mut text = Vec::new();
    for _ in 0..dice.below(5) + depth {
        match dice.below(8) {
            0 if depth == 0 => {
                text.extend([b"(", &*pattern(dice, 1), b"|", &pattern(dice, 1), b")"].concat());
            }
            1 | 2 if depth == 0 => {
                text.extend(pick(dice, &ANCHORS));
                continue;
            }
            _ => text.extend(pick(dice, &ATOMS)),
        }
        text.extend(pick(dice, &["", "", "", "", "*", "+", "?", "{2}"]).bytes());
    }
    text
}

fn make_tree(desk: &Desk, dice: &mut Dice) {
    for number in 0..24 {
        desk.write(&format!("source/{}/{number}", dice.below(3)), content(dice));
    }
    let repeated = [content(dice), content(dice)].concat();
    desk.write("source/first", &repeated);
    desk.write("source/z/twin", &repeated);
    desk.write("source/z/longer", [&repeated[..], b"foo"].concat());
    fs::hard_link(desk.at("source/first"), desk.at("source/z/hard")).unwrap();
    symlink("first", desk.at("source/link")).unwrap();
}

/// The lines in the order of their paths, less `prefix`. Those of one file keep their order.
fn by_path<'a>(output: &'a [u8], prefix: &str) -> Vec<&'a [u8]> {
    let lines = output.split_inclusive(|byte| *byte == b'\n');
    let mut lines: Vec<_> = lines.map(|it| it.strip_prefix(prefix.as_bytes()).unwrap()).collect();
    lines.sort_by_key(|line| line.split(|byte| *byte == b':').next());
    lines
}

#[test]
fn grep_agrees_with_gnu_grep() {
    let mut statuses = [0; 2];
    for (seed, layout) in (0..8).zip(["-tailends", "-no-tailends", "-no-fragments"].iter().cycle())
    {
        let desk = Desk::with(asset("gzip.sqfs"));
        let mut dice = Dice(noise(1 << 20, seed).into_iter());
        make_tree(&desk, &mut dice);
        desk.run(theirs("mksquashfs"), "source image -b 4K").arg(layout).succeeds();
        desk.run(theirs("unsquashfs"), "-d tree image").succeeds();
        for _ in 0..60 {
            let flags = ["-i", "-F", "-l", "-n", "-c", "-a"].into_iter();
            let flags: Vec<_> = flags.filter(|_| dice.below(3) == 0).collect();
            let patterns: Vec<_> = (0..=dice.below(4) / 3).map(|_| pattern(&mut dice, 0)).collect();
            let patterns = patterns.iter().flat_map(|it| [OsStr::new("-e"), OsStr::from_bytes(it)]);
            let words: Vec<_> = flags.iter().map(OsStr::new).chain(patterns).collect();

            let gnu = desk.run(Run::new("grep"), if flags.contains(&"-F") { "-r" } else { "-rE" });
            let gnu = gnu.env("LC_ALL", "C").args(&words).arg("tree").output();
            let status = gnu.status.unwrap();
            let ours = desk.backhand(&format!("grep --threads {}", 1 + dice.below(4)));
            let ours = ours.args(&words).arg("image").exits(status);
            assert!(by_path(&ours.stdout, "") == by_path(&gnu.stdout, "tree"), "{seed}: {words:?}");
            assert_eq!(
                by_path(ours.stderr.as_bytes(), "backhand grep: "),
                by_path(gnu.stderr.as_bytes(), "grep: tree"),
                "{seed}: {words:?}"
            );
            statuses[status as usize] += 1;
        }
    }
    assert!(statuses.iter().all(|count| *count > 40), "{statuses:?}");
}

#[test]
fn ls_agrees_with_gnu_find() {
    let desk = Desk::with(asset("gzip.sqfs"));
    sample_tree(&desk.at("tree"));
    let mut dice = Dice(noise(1000, 1).into_iter());
    for number in 0..100 {
        let name = format!("tree/modes/{number}.m");
        desk.write(&name, "");
        desk.chmod(&name, (dice.below(64) << 6 | dice.below(64)) as u32);
    }
    desk.run(theirs("mksquashfs"), "tree image").succeeds();
    let modes = "644 0 6755 4000 6000 111 u+s g=w o+t ug+s a+x u=rw,go=r +X u=rwx,go=u-w =r";
    let modes =
        modes.split(' ').flat_map(|it| ["", "-", "/"].map(|how| format!("-perm {how}{it}")));
    let others =
        "-type f;-type d;-type l;-type b,c;-type p,s;-name 1*.m;-type f -perm -u+s -name *.m";
    for test in modes.chain(others.split(';').map(String::from)) {
        let found = desk.run(Run::new("find"), "tree").words(&test).args(["-printf", r"/%P\n"]);
        let found = found.succeeds().text();
        let flags = test.replace("-name", "--glob").replace("-type", "--type");
        let listed = desk.backhand("ls --json image").words(&flags.replace("-perm", "--perm"));
        let listed: Vec<serde_json::Value> =
            serde_json::from_slice(&listed.succeeds().stdout).unwrap();
        let mut listed: Vec<_> = listed.iter().map(|it| it["path"].as_str().unwrap()).collect();
        let mut found: Vec<_> = found.lines().collect();
        listed.sort_unstable();
        found.sort_unstable();
        assert_eq!(listed, found, "{test}");
    }
}
