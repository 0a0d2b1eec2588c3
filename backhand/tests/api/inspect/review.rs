//! Renames, scopes and digests in a comparison, and allowed findings.

use backhand::compression::Compressor::Gzip;
use backhand::inspect::{DiffOptions, VerifyOptions};
use backhand::{Image, Parallelism};

use super::diff::outline;
use super::{assert_exceeds, limited};
use crate::support::{DIR, FILE, asset, bytes_of, text, writer_with};

/// An image of entries such as `dir/file=content`, `link>target` and `name+linked/file`.
fn tree(entries: &str) -> Image<'static> {
    let mut writer = writer_with(Gzip, 4096);
    for entry in entries.split_whitespace() {
        let (path, rest) = entry.split_at(entry.find(['=', '>', '+']).unwrap());
        if let Some((parent, _)) = path.rsplit_once('/') {
            writer.push_dir_all(parent, DIR).unwrap();
        }
        match rest.split_at(1) {
            ("=", content) => writer.push_file(content.as_bytes(), path, FILE).unwrap(),
            (">", target) => writer.push_symlink(target, path, FILE).unwrap(),
            (_, first) => writer.push_hard_link(first, path).unwrap(),
        }
    }
    Image::from_bytes(bytes_of(&mut writer)).unwrap()
}

fn renames(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(tree);
    let with = |threads| {
        let options = DiffOptions::new().renames(true).parallelism(Parallelism::threads(threads));
        outline(&old.diff(&new, &options).unwrap()).join(", ")
    };
    assert_eq!(with(1), with(3));
    with(1)
}

#[test]
fn renames_need_evidence() {
    assert_eq!(renames("a=one b=two", "c=two d=one"), "/b>/c, /a>/d");
    assert_eq!(renames("a=one", "b=ONE"), "-/a, +/b");
    assert_eq!(renames("a= l>busybox", "b= m>busybox"), "-/a, +/b, -/l, +/m");
    assert_eq!(renames("a=one", "a=one b=one"), "+/b");
    assert_eq!(renames("d/k=k d/l>busybox", "d/k=k l>busybox"), "/d/l>/l");
}

#[test]
fn equal_files_pair_by_name_and_then_in_order() {
    assert_eq!(renames("a=x b=x c=x d/k=k", "d/k=k d/c=x e=x"), "-/b, /c>/d/c, /a>/e");
}

#[test]
fn a_directory_takes_along_what_is_empty_or_changed() {
    let old = "d/a=1 d/b=2 d/c=3 d/empty= d/gone= d/sub/e=4";
    let new = "n/a=1 n/b=changed n/c2=3 n/empty= n/sub/e=4";
    let wanted = "-/d/gone, /d>/n, /d/a>/n/a, /d/b>/n/b content, /d/c>/n/c2, /d/empty>/n/empty, \
                  /d/sub>/n/sub, /d/sub/e>/n/sub/e";
    assert_eq!(renames(old, new), wanted);
    let differences = tree(old).diff(&tree(new), &DiffOptions::new().renames(true)).unwrap();
    let following: Vec<_> = differences.iter().map(|it| it.follows_directory).collect();
    assert_eq!(following, [false, false, true, true, false, true, true, true]);

    let unrelated = renames("d/COPYING=gpl d/a=1 d/b=2", "n/COPYING=gpl n/a=3");
    assert_eq!(unrelated, "-/d, -/d/a, -/d/b, +/n, /d/COPYING>/n/COPYING, +/n/a");
}

#[test]
fn a_hard_link_survives_the_rename_of_its_first_name() {
    assert_eq!(renames("a=x z+a", "b=x z+b"), "/a>/b");
    assert_eq!(renames("a=x z+a", "b=x z=x"), "/a>/b, /z hard-link");
}

/// An image with the files `/big` and `/small`.
fn with_big_file(seed: u64) -> Vec<u8> {
    let mut writer = writer_with(Gzip, 4096);
    writer.push_file(&text(seed, 100_000)[..], "big", FILE).unwrap();
    writer.push_file(&text(seed, 100)[..], "small", FILE).unwrap();
    bytes_of(&mut writer)
}

#[test]
fn digests_keep_to_the_limits() {
    let bytes = with_big_file(1);
    let new = limited(&bytes, |limits| limits.max_output_bytes = Some(1000));
    assert_eq!(tree("").diff(&new, &DiffOptions::new()).unwrap().len(), 2);
    assert_exceeds(tree("").diff(&new, &DiffOptions::new().sha256(true)), "max-output");
}

#[cfg(feature = "tools")]
#[test]
fn a_scope_reads_nothing_outside_it() {
    use backhand::select::{Glob, GlobScope};

    let glob = |text| Glob::filter(text).unwrap();
    let bytes = [1, 2].map(with_big_file);
    let [old, new] = bytes.each_ref().map(|it| limited(it, |it| it.max_output_bytes = Some(1000)));
    let options = DiffOptions::new().sha256(true).renames(true);
    assert_exceeds(old.diff(&new, &options), "max-output");
    for scope in [GlobScope::new().include(glob("sm*")), GlobScope::new().exclude(glob("big"))] {
        let differences = old.diff(&new, &options.clone().scope(scope)).unwrap();
        assert_eq!(outline(&differences), ["/small content"]);
    }

    let scope = GlobScope::new().include(glob("*.c")).include(glob("/e")).exclude(glob("x"));
    let new = tree("a.c=1 d/b.c=1 d/b.h=1 d/x/c.c=1 e/f=1 e/x=1");
    let differences = tree("").diff(&new, &DiffOptions::new().scope(scope)).unwrap();
    assert_eq!(outline(&differences), ["+/a.c", "+/d/b.c", "+/e", "+/e/f"]);
}

#[cfg(all(unix, feature = "tools"))]
#[test]
fn a_directory_may_hold_what_the_old_dialect_cannot() {
    use backhand::{DirectoryImage, DirectoryOptions};

    let directory = tempfile::tempdir().unwrap();
    let content = text(1, 300_000);
    std::fs::write(directory.path().join("first"), &content).unwrap();
    std::fs::hard_link(directory.path().join("first"), directory.path().join("second")).unwrap();
    for path in crate::support::assets() {
        let old = Image::open(&path).unwrap();
        let new = DirectoryImage::read(&directory, &old, &DirectoryOptions::new()).unwrap().image;
        assert!(new.read("second").unwrap() == content, "{path:?}");
        assert_eq!(new.metadata("first").unwrap().nlink(), 2, "{path:?}");
        assert_eq!(new.walk().count(), 3, "{path:?}");
    }
    let file = directory.path().join("first");
    let error = DirectoryImage::read(file, &tree(""), &DirectoryOptions::new()).unwrap_err();
    assert_eq!(error.io_kind(), std::io::ErrorKind::NotADirectory);
}

#[test]
fn every_documented_rule_but_two_can_be_allowed_and_damage_still_fails() {
    let manual = std::fs::read_to_string(asset("../docs/inspecting.md")).unwrap();
    let table = manual.split("\n| Rule |").nth(1).unwrap().split("\n\n").next().unwrap();
    let cells = table.lines().skip(2).map(|row| row.split('|').nth(1).unwrap());
    let mut options = VerifyOptions::new();
    let mut refused = Vec::new();
    for rule in cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)) {
        match options.clone().allow(rule) {
            Ok(wider) => options = wider,
            Err(_) => refused.push(rule),
        }
    }
    assert_eq!(refused, ["damage", "unsupported"]);

    let mut bytes = with_big_file(1);
    bytes[200] ^= 1;
    for damaged in [&bytes[..], &bytes[..300]] {
        assert!(!backhand::OpenOptions::new().verify(damaged, &options).unwrap().is_ok());
    }
}
