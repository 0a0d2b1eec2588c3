//! The saved difference of any two trees turns the first into the second.

use backhand::{Device, ImagePath, NodeHeader, SpecialFile, Xattr};
use proptest::prelude::*;
use proptest::sample::select;

use super::*;

/// Few enough that two trees meet at most paths, and each awkward for a script, git or a host.
const NAMES: &[&[u8]] = &[b"a", b"A", b"b", b".git", b"* #\"\n\xff"];
const LINES: &[&[u8]] = &[
    b"a\n",
    b"b\n",
    b"c\r\n",
    b"\n",
    b"-- x\n",
    b"\\ y\n",
    b"\xef\xbb\xbf\xff\n",
    b"\r",
    b"base-lines \n",
];

#[derive(Debug, Clone)]
enum Step {
    File(Vec<u8>),
    Directory,
    Symlink(Vec<u8>),
    Special(SpecialFile),
    /// To the entry of this number, counted round.
    HardLink(usize),
    Remove,
    Header(u16, u32, u32),
    Xattr(&'static str, &'static [u8]),
}

fn path() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(select(NAMES), 0..3)
        .prop_map(|names| [b"/".to_vec(), names.join(&b'/')].concat())
}

fn steps() -> impl Strategy<Value = Vec<(Vec<u8>, Step)>> {
    let ending = select(vec![&b""[..], b"", b"no newline", b"\0"]);
    let content = (prop::collection::vec(select(LINES), 0..20), ending);
    let device = |minor| Device::new(4, minor).unwrap();
    let specials = [0, 1]
        .map(|it| [SpecialFile::BlockDevice(device(it)), SpecialFile::CharacterDevice(device(it))]);
    let specials = [specials.concat(), vec![SpecialFile::NamedPipe, SpecialFile::Socket]].concat();
    let step = prop_oneof![
        5 => content.prop_map(|(lines, ending)| Step::File([&lines.concat(), ending].concat())),
        1 => Just(Step::Directory),
        2 => path().prop_map(Step::Symlink),
        2 => select(specials).prop_map(Step::Special),
        5 => (0..99usize).prop_map(Step::HardLink),
        2 => Just(Step::Remove),
        2 => (0..0o10000u16, 0..3u32, 0..3u32).prop_map(|(mode, uid, gid)| Step::Header(mode, uid, gid)),
        2 => (select(vec!["user.a", "trusted.a=b"]), select(vec![&b""[..], b"none", b"->", b"0x\0\xff"]))
            .prop_map(|(name, value)| Step::Xattr(name, value)),
    ];
    prop::collection::vec((path(), step), 0..25)
}

/// Many steps are impossible, such as one below a file, and are passed over.
fn after(base: &Image<'static>, steps: &[(Vec<u8>, Step)]) -> Image<'static> {
    let mut editor = Editor::new(base).unwrap();
    for (path, step) in steps {
        let path = ImagePath::new(path);
        let mut existing = Vec::new();
        editor.writer().visit("/", |path, _| existing.push(path.to_owned())).unwrap();
        if matches!(step, Step::Symlink(_) | Step::Special(_) | Step::HardLink(_) | Step::Directory)
        {
            editor.remove(&path).ok();
        }
        let outcome = match step.clone() {
            Step::File(content) => editor.write_file(path, content),
            Step::Directory => editor.create_dir_all(path),
            Step::Symlink(target) => editor.symlink(ImagePath::new(&target), path),
            Step::Special(node) => editor.make_node(path, node),
            Step::HardLink(number) => editor.hard_link(&existing[number % existing.len()], path),
            Step::Remove => editor.remove(path),
            Step::Header(mode, uid, gid) => {
                editor.change_header(path, |it| *it = NodeHeader::new(mode, uid, gid, 9))
            }
            Step::Xattr(name, value) => editor.set_xattr(path, Xattr::new(name, value)),
        };
        outcome.ok();
    }
    Image::from_bytes(bytes_of(editor.writer_mut())).unwrap()
}

fn assert_round_trip(old: &Image<'static>, new: &Image<'static>) {
    let directory = saved(old, new);
    let changes = ChangeSet::open(&directory).unwrap();
    // The second time, every change has been made already.
    for start in [old, new] {
        let mut editor = Editor::new(start).unwrap();
        editor.apply_changes(&changes).unwrap_or_else(|error| panic!("{error}\n{changes}"));
        let result = Image::from_bytes(bytes_of(editor.writer_mut())).unwrap();
        assert_eq!(without_times(&result), without_times(new), "{changes}");
    }
}

proptest! {
    #[test]
    fn a_saved_difference_gives_the_new_tree(first in steps(), second in steps(), is_related: bool) {
        let empty = made_by("");
        let old = after(&empty, &first);
        assert_round_trip(&old, &after(if is_related { &old } else { &empty }, &second));
    }
}

#[test]
fn so_it_does_for_an_empty_file() {
    let [empty, filled] = [&b""[..], b"a\n"].map(|content| with_files(&[("f", content)]));
    assert_round_trip(&empty, &filled);
    assert_round_trip(&filled, &empty);
}

#[test]
fn so_it_does_for_a_name_that_leaves_one_link_and_gets_another() {
    let old = made_by("write /a text\nlink /a /b");
    assert_round_trip(&old, &made_by("write /a text\nwrite /b other\nlink /b /c"));
}

#[test]
fn so_it_does_for_real_images() {
    let [plain, firmware] =
        ["gzip.sqfs", "firmware.bin"].map(|name| Image::open(asset(name)).unwrap());
    assert_round_trip(&firmware, &edited(&firmware, "rm /usr\nsub /etc/passwd root admin"));
    assert_round_trip(&edited(&plain, "rm /*"), &plain);
}
