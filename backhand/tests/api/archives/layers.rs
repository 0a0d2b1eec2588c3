//! `Editor::put_layer`.

use super::*;

fn orders<'m>(members: &[&'m str]) -> Vec<Vec<&'m str>> {
    let starting_with = |first: usize| {
        let rest = [&members[..first], &members[first + 1..]].concat();
        orders(&rest).into_iter().map(move |rest| [vec![members[first]], rest].concat())
    };
    if members.is_empty() {
        vec![vec![]]
    } else {
        (0..members.len()).flat_map(starting_with).collect()
    }
}

/// Tries every order of the layer's members, and returns the changes, which must not depend on it.
#[track_caller]
fn check(lower: &str, layer: &str, wanted: &str) -> Vec<String> {
    let mut changes = None;
    for order in orders(&layer.split(", ").collect::<Vec<_>>()) {
        let mut editor = editor_of(lower);
        editor.put_layer(&tar(&order.join(", "))[..]).unwrap();
        assert_eq!(members_of(&mut editor), wanted, "{order:?}");
        assert_eq!(*changes.get_or_insert(changes_of(&editor)), changes_of(&editor), "{order:?}");
    }
    changes.unwrap()
}

fn refusal(layer: &str) -> String {
    editor_of("d/keep").put_layer(&tar(layer)[..]).unwrap_err().to_string()
}

#[test]
fn a_whiteout_hides_only_what_is_below_the_layer() {
    let changes = check("a=1, d/x=2, keep=3", ".wh.a, .wh.d, d/.wh.x", "keep=3");
    assert_eq!(changes, ["removed /a", "removed /d (2 entries)"]);
    check("a=1", ".wh.a, a=2", "a=2");
    check("d/ m700, d/old=1", ".wh.d, d/new=2", "d/, d/new=2");
    check("", "a=1, .wh.a", "a=1");
    assert!(check("f=1", ".wh.none, no/.wh.where, f/.wh.x, no/.wh..wh..opq", "f=1").is_empty());
}

#[test]
fn an_opaque_directory_has_only_the_members_of_the_layer() {
    let lower = "d/ m711, d/old=1, d/sub/ m700, d/sub/old=2, d/sub/same=3, e=4";
    let wanted = "d/ m711, d/new=5, d/sub/, d/sub/same=3, e=4";
    let changes = check(lower, "d/.wh..wh..opq, d/new=5, d/sub/same=3", wanted);
    assert_eq!(
        changes,
        [
            "removed /d/old",
            "removed /d/sub/old",
            "added /d/new",
            "changed /d/sub (mode 0700 -> 0755)"
        ]
    );
    check(lower, ".wh..wh..opq, d/sub/ m750, ./ m711", "/ m711, d/, d/sub/ m750");
}

#[test]
fn any_type_replaces_any_other() {
    check("a/x=1, b=2", "a=3, b/ m700, b/y=4", "a=3, b/ m700, b/y=4");
    check("b=2", "b/y=4", "b/, b/y=4");
    check("a/x=1", "a=3, a/.wh.x", "a=3");
    check("d/ u1 xuser.a=1, d/f=1 u1 xuser.a=1", "d/ t5, d/f=1 t6", "d/ t5, d/f=1 t6");
}

#[test]
fn a_lower_link_is_followed_unless_the_layer_takes_its_place() {
    let lower = "lib->usr/lib, usr/lib/x=1";
    check(lower, "lib/.wh.x, lib/y=2", "lib->usr/lib, usr/, usr/lib/, usr/lib/y=2");
    check(lower, "lib/.wh..wh..opq", "lib->usr/lib, usr/, usr/lib/");
    let replaced = "lib/, lib/y=2, usr/, usr/lib/, usr/lib/x=1";
    for layer in ["lib/, lib/.wh..wh..opq, lib/y=2", ".wh.lib, lib/.wh.x, lib/y=2"] {
        check(lower, layer, replaced);
    }
    // As when /usr is merged: the whiteout is for the directory that the link replaces.
    check(
        "lib/x=1, usr/lib/x=2",
        "lib->usr/lib, lib/.wh.x",
        "lib->usr/lib, usr/, usr/lib/, usr/lib/x=2",
    );
    check("loop->loop", "loop/.wh.x", "loop->loop");
}

#[test]
fn hard_links_reach_lower_files_and_do_not_pass_changes_on() {
    check("a=1 u3", "b=>a", "a=1 u3, b=>a");
    check("b=0", "a=1, b=>a, c=>b", "a=1, b=>a, c=>a");
    check("d/a=1", ".wh.d, b=>d/a", "b=1");
    check("a=1, b=2", "a=3, b=>a", "a=3, b=>a");
    assert_eq!(check("a=1, b=>a", "a=2", "a=2, b=1"), ["replaced /a"]);
    check("a=1, b=>a", "a=1 m600", "a=1 m600, b=1");
    check("a=1, b=>a", "a=1, b=1", "a=1, b=1");
    assert!(check("a=1, b=>a", "a=1, b=>a", "a=1, b=>a").is_empty());
}

#[test]
fn the_books_of_aufs_are_left_out() {
    let layer = ".wh..wh.aufs, .wh..wh.plnk/, .wh..wh.plnk/7.8=1, a=>.wh..wh.plnk/7.8, \
        b=>.wh..wh.plnk/7.8, .wh.old=>.wh..wh.aufs";
    let mut editor = editor_of("old=0");
    editor.put_layer(&tar(layer)[..]).unwrap();
    assert_eq!(members_of(&mut editor), "a=1, b=>a");
}

#[test]
fn bad_whiteouts_and_whole_images_are_refused() {
    for name in ["d/.wh.", "d/.wh..", "d/.wh..."] {
        assert_eq!(refusal(name), format!("/{name}: this whiteout names no entry"));
    }
    assert!(refusal(".wh.d/x").contains("below a whiteout"));
    for image in ["oci-layout, index.json, blobs/sha256/0a", "0a/layer.tar, manifest.json"] {
        assert!(refusal(image).contains("a whole container image"));
    }
    check("", "manifest.json=1, index.json=2", "index.json=2, manifest.json=1");
}

#[test]
fn only_a_compressed_layer_may_lack_its_end() {
    let whole = tar("a=1");
    for (len, wanted) in [(0, ""), (513, "a=1"), (1024, "a=1")] {
        let mut editor = editor_of("");
        assert!(editor.put_layer(&whole[..len]).is_err());
        editor.put_layer(&gzipped(&whole[..len])[..]).unwrap();
        assert_eq!(members_of(&mut editor), wanted);
        assert!(editor.warnings().any(|it| it.contains("no end marker")));
    }
    for len in [100, 512, 600] {
        assert!(editor_of("").put_layer(&gzipped(&whole[..len])[..]).is_err(), "{len}");
    }
    let packed = gzipped(&whole);
    for len in [15, 15 + 1024, packed.len() - 1] {
        assert!(editor_of("").put_layer(&packed[..len]).is_err(), "{len}");
    }
    assert!(check("a=1", "", "a=1").is_empty());
}
