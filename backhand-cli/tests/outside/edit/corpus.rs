//! Every reference image is edited in its own dialect, and converted to the standard one.

use std::fs;

use crate::support::*;

/// How many of the edited images each outside program reads right.
#[derive(Debug, Default)]
struct Judged {
    squashfs_tools: usize,
    seven_zip: usize,
}

/// Each image with its offset and its major version.
fn images() -> Vec<(String, String, char)> {
    let index = fs::read_to_string(shared("images/INDEX.tsv")).unwrap();
    let rows = index.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>());
    rows.map(|row| (row[0].into(), row[1].into(), row[2].chars().next().unwrap())).collect()
}

fn contents(tree: &Tree) -> Vec<(&String, &String)> {
    tree.iter().filter(|(_, it)| it.kind == 'f').map(|(name, it)| (name, &it.detail)).collect()
}

/// A judge that gets the files of the original right must get those of the edit right.
fn agrees(desk: &Desk, trees: [&Tree; 2], extract: impl Fn(&str) -> Run) -> bool {
    let is_right = |image: &str, wanted: &Tree| {
        let status = extract(image).output().status;
        let found = desk.at("x").exists().then(|| describe(&desk.at("x")));
        let _ = fs::remove_dir_all(desk.at("x"));
        let has = |found: &Tree, (name, digest)| {
            found.get::<String>(name).map(|it| &it.detail) == Some(digest)
        };
        (status, found.is_some_and(|found| contents(wanted).into_iter().all(|it| has(&found, it))))
    };
    let edited = is_right("out.fs", trees[1]);
    if edited == (Some(0), true) {
        return true;
    }
    let original = is_right("in.fs", trees[0]);
    assert!(!original.1 || edited == original, "{:?}", extract("out.fs").command);
    edited.1
}

fn edit_and_judge(versions: &str) -> Judged {
    let mut judged = Judged::default();
    for (name, offset, _) in images().iter().filter(|it| versions.contains(it.2)) {
        println!("{name}");
        let path = shared("images").join(name);
        let desk = Desk::with(&path);
        let manifest = read_manifest(&path);
        // The SIF has hardly any room, and every other image takes a block and a fragment.
        let content = prose(if name.contains("-sif") { 900 } else { 70_000 });
        desk.write("new", &content);
        let mut edit = desk.backhand("edit in -o out --put new /added");
        let is_plain_file = |name: &&String| manifest[*name].kind == 'f' && !name.contains('\\');
        let victim = manifest.keys().rfind(is_plain_file);
        let mut wanted = manifest.clone();
        if let Some(victim) = victim {
            edit = edit.arg("--rm").arg(victim);
            wanted.remove(victim);
        }
        edit.succeeds();
        wanted.insert("added".into(), Entry::file(&content));
        assert_same_tree(&wanted, &as_in(&manifest, desk.tree("out")));
        // A manifest has no xattrs and no hard links.
        let differences = desk.backhand("diff in out").exits(1).text();
        let mut is_removed = false;
        for line in differences.lines() {
            is_removed = line.starts_with("removed") || is_removed && line.starts_with(' ');
            assert!(is_removed || !line.contains("xattr"), "{differences}");
        }
        let other_names = victim.map_or(0, |it| desk.image("in").metadata(it).unwrap().nlink() - 1);
        let changed = differences.lines().filter(|line| line.starts_with("changed"));
        assert!(changed.count() <= other_names as usize, "{differences}");

        let [old, new] = ["in", "out"].map(|name| desk.image(name));
        let dialect = |image: &backhand::Image| {
            let it = image.superblock();
            let options = image.compression_option_bytes().unwrap();
            (image.kind(), image.compressor(), it.compressor, it.flags, it.block_size, options)
        };
        assert_eq!((dialect(&old), offset), (dialect(&new), &new.offset().to_string()));

        for name in ["in", "out"] {
            desk.write(&format!("{name}.fs"), &desk.read(name)[new.offset() as usize..]);
        }
        let unsquashfs = |image: &str| desk.run(theirs("unsquashfs"), "-d x").arg(image);
        judged.squashfs_tools += usize::from(agrees(&desk, [&manifest, &wanted], unsquashfs));
        let seven_zip = |image: &str| desk.run(Run::new("7zz"), "x -ox -tsquashfs").arg(image);
        judged.seven_zip += usize::from(agrees(&desk, [&manifest, &wanted], seven_zip));
    }
    judged
}

#[test]
fn versions_2_and_3_survive_an_edit() {
    let judged = edit_and_judge("23");
    assert!(judged.squashfs_tools >= 12 && judged.seven_zip >= 24, "{judged:?}");
}

#[test]
fn version_4_survives_an_edit() {
    let judged = edit_and_judge("4");
    assert!(judged.squashfs_tools >= 18 && judged.seven_zip >= 21, "{judged:?}");
}

#[test]
fn the_kernel_mounts_other_dialects_after_conversion() {
    let mut kinds = std::collections::HashSet::new();
    for (name, _, version) in images() {
        let path = shared("images").join(&name);
        let desk = Desk::with(&path);
        let image = desk.image("in");
        let dialect = (
            image.kind().to_string(),
            image.compressor(),
            image.compression_option_bytes().unwrap(),
        );
        // Recompressing the large firmware files would take minutes in an unoptimised build.
        if image.superblock().bytes_used > 1 << 20 || !kinds.insert(dialect) {
            continue;
        }
        println!("{name}");
        if version == '1' {
            desk.backhand("edit in -o out --put new /new")
                .exits(1)
                .says("read-only")
                .says("le_v4_0");
        }
        desk.backhand("edit in -o out --bare --kind le_v4_0").succeeds();
        let manifest = read_manifest(&path);
        let mount = Mount::image(&desk.at("out"));
        assert_same_tree(&manifest, &as_in(&manifest, describe(mount.path())));
    }
    assert!(kinds.len() > 25, "{}", kinds.len());
}

#[test]
fn the_kernel_mounts_an_edit_with_openwrts_options() {
    let path = shared("images/v4.0-le-xz-lede17-newopts-wr841-fw.bin");
    let desk = Desk::with(&path);
    let mut wanted = read_manifest(&path);
    desk.write("new", prose(300_000));
    desk.backhand("edit in -o out --bare --put new /added").succeeds();
    wanted.insert("added".into(), Entry::file(prose(300_000)));
    let mount = Mount::image(&desk.at("out"));
    assert_same_tree(&wanted, &as_in(&read_manifest(&path), describe(mount.path())));
}

#[test]
fn a_new_block_size_keeps_openwrts_xz_options() {
    let desk = Desk::with(shared("images/v4.0-le-xz-lede17-newopts-wr841-fw.bin"));
    desk.backhand("edit in --bare -o out --rm /usr --rm /lib --block-size 512K").succeeds();
    assert!(desk.backhand("info out").succeeds().text().contains("-Xpreset 9 -Xe"));
}
