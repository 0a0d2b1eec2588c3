//! What makes `backhand diff` and `verify` fit for a review: directories, digests, globs, renames, layers
//! and allowed findings.

use std::fs;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Desk, NOBODY, Outcome, Run, asset, is_root, our_commands, ours};

const USER_NOTICE: &str = "taken as an ordinary user's tree";

fn parsed(outcome: Outcome) -> Value {
    serde_json::from_slice(&outcome.stdout).unwrap()
}

fn sha256(content: &str) -> String {
    hex::encode(Sha256::digest(content))
}

/// Extracts `in` to `tree` as a user who is not root, passing over what such a user cannot make.
fn extract_as_user(desk: &Desk) {
    let install = desk.run(Run::new("install"), "-m 755").arg(our_commands().join("unsquashfs"));
    install.arg(".").succeeds();
    desk.shell_as_user("./unsquashfs -q -no-exit-code -d tree in").succeeds();
}

#[test]
fn an_extracted_tree_equals_its_image_in_every_dialect() {
    let dialects = fs::read_dir(asset("dialects")).unwrap().map(|it| it.unwrap().path());
    let dialects = dialects.filter(|it| it.extension().is_some_and(|it| it == "bin"));
    let images: Vec<_> = dialects.chain(["zstd.sqfs", "firmware.bin"].map(asset)).collect();
    assert!(images.len() > 10);
    for image in images {
        let desk = Desk::with(&image);
        extract_as_user(&desk);
        desk.backhand_as_user("diff in tree").succeeds().says(USER_NOTICE);
        desk.run(ours("unsquashfs"), "-q -no-exit-code -d own in").succeeds();
        desk.backhand("diff in own").succeeds();
        desk.backhand_as_user("unpack in work").succeeds();
        assert_eq!(desk.backhand_as_user("diff in work").succeeds().stderr, "", "{image:?}");
    }
}

#[test]
fn a_users_tree_shows_what_the_user_did_and_no_more() {
    let desk = Desk::with(asset("gzip.sqfs"));
    extract_as_user(&desk);
    let changes = "cd tree; echo x > bin/ping; chmod 750 bin/su; echo new > etc/motd; rm data/empty
        mkdir .git; echo ref > .git/HEAD";
    desk.shell_as_user(&format!("umask 022; {changes}")).succeeds();
    let wanted = "changed  /bin/ping
         content    4500 bytes -> 2 bytes
changed  /bin/su
         mode       4755 -> 4750
removed  /data/empty  (file of 0 bytes, 0400, 0:0)
added    /etc/motd  (file of 4 bytes, 0644, 0:0)
1 added, 1 removed, 2 changed
";
    let diff = |words| desk.backhand_as_user(&format!("diff in tree --ignore-times {words}"));
    assert_eq!(diff("--exclude .git").exits(1).says(USER_NOTICE).text(), wanted);
    assert_eq!(desk.backhand("diff in tree --ignore-times --exclude .git").exits(1).text(), wanted);
    assert!(diff("").exits(1).text().starts_with("added    /.git  (directory, 0755, 0:0)\n"));
    diff("--glob /bin/su --ignore-modes").succeeds();

    let exact = diff("--extracted-by root").exits(1);
    assert!(exact.text().contains("removed  /dev/null") && exact.text().contains("owner      0:0"));
    assert_eq!(exact.stderr, "");
}

#[test]
fn what_a_user_cannot_read_is_unchanged_only_while_its_time_and_length_are() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.backhand("edit in -o in --chmod 0 /etc/passwd --chmod 311 /etc/deep").succeeds();
    extract_as_user(&desk);
    let outcome = desk.backhand_as_user("diff in tree").succeeds();
    outcome.says("/etc/passwd cannot be read").says("/etc/deep cannot be read");
    desk.shell_as_user("touch tree/etc/passwd").succeeds();
    desk.backhand_as_user("diff in tree").exits(2).says("tree/etc/passwd").says("denied");
    desk.backhand_as_user("diff in tree --glob /bin").succeeds();
    desk.chmod("tree/etc/deep", 0o755);
}

#[test]
fn the_owners_of_a_tree_decide_how_it_is_taken() {
    let desk = Desk::with(asset("gzip.sqfs"));
    extract_as_user(&desk);
    desk.backhand("diff in tree").succeeds().says(USER_NOTICE);
    let given_away = std::os::unix::fs::chown(desk.at("tree/data/empty"), Some(0), None);
    // One file that root has put there does not make the user's ownership a change.
    desk.backhand("diff in tree").succeeds().says(USER_NOTICE);
    let given_away =
        given_away.and_then(|()| std::os::unix::fs::chown(desk.at("tree"), Some(0), None));
    assert_eq!(given_away.is_ok(), is_root());
    let outcome = desk.backhand("diff in tree").exits(is_root().into());
    assert_eq!(outcome.text().contains(&format!("0:0 -> {NOBODY}:{NOBODY}")), is_root());
    desk.backhand("diff in tree --extracted-by user").succeeds();
}

#[test]
fn an_unpacked_directory_is_what_pack_would_make() {
    let desk = Desk::with(asset("gzip.sqfs"));
    let script = "backhand unpack in work; echo x > work/root/bin/ping; rm -r work/root/etc/deep
        echo new > work/root/motd; sed -i '/dev.null/d' work/manifest; backhand pack work out";
    desk.shell_as_user(script).succeeds();
    let diff = |new| desk.backhand(&format!("diff in {new} --sha256 --text")).exits(1).text();
    assert_eq!(diff("work"), diff("out"));
    assert!(diff("work").contains("removed  /dev/null"));
    assert_eq!(diff("work --glob /etc"), diff("out --glob /etc"));
    desk.backhand("diff out work").succeeds();
    desk.backhand("diff in work/root").exits(1).says("the manifest beside it is not read");
}

#[test]
fn options_that_do_not_suit_the_inputs_are_refused() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.write("tree/file", "");
    desk.backhand("diff tree in").exits(2).says("OLD must be an image");
    desk.backhand("diff in tree --new-offset 0").exits(2).says("need an image as NEW");
    desk.backhand("diff in in --extracted-by user").exits(2).says("need a directory as NEW");
    desk.backhand("diff in in --glob").arg("").exits(2).says("the pattern is empty");
    desk.backhand("diff in in --glob /ect").succeeds().says("nothing matches");
    assert_eq!(desk.backhand("diff in in --glob /etc").succeeds().stderr, "");
}

#[test]
fn digests_pin_content() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.write("other", "NEW\n");
    desk.backhand("edit in -o in --put new /a --put new /b --put new /c").succeeds();
    desk.backhand("edit in -o out --put other /a --chmod 600 /b --rm /c --put other /d").succeeds();
    let [new, other] = ["new\n", "NEW\n"].map(sha256);
    let wanted = format!(
        "changed  /a
         content    4 bytes -> other bytes of the same length
         sha256     {new} -> {other}
changed  /b
         mode       0644 -> 0600
         sha256     {new}
removed  /c  (file of 4 bytes, 0644, 0:0)
         sha256     {new}
added    /d  (file of 4 bytes, 0644, 0:0)
         sha256     {other}
1 added, 1 removed, 2 changed
"
    );
    assert_eq!(desk.backhand("diff in out --sha256").exits(1).text(), wanted);
    let report = parsed(desk.backhand("diff in out --sha256 --json --glob /a").exits(1));
    let [only] = &report["differences"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!((&only["old"]["sha256"], &only["new"]["sha256"]), (&json!(new), &json!(other)));
    assert!(!desk.backhand("diff in out --json").exits(1).text().contains("sha256"));
}

#[test]
fn a_moved_directory_takes_one_line() {
    let desk = Desk::with(asset("gzip.sqfs"));
    let edit = "edit in -o out --mv /indexed /list --mv /bin/su /su --chmod 755 /su";
    desk.backhand(edit).succeeds();
    let moved = desk.image("out").walk_from("/list").count();
    let wanted = format!(
        "renamed  /indexed -> /list  (directory, with its content)
renamed  /bin/su -> /su
         mode       4755 -> 0755
0 added, 0 removed, 0 changed, {} renamed
",
        moved + 1
    );
    assert_eq!(desk.backhand("diff in out --renames").exits(1).text(), wanted);
    let report = parsed(desk.backhand("diff in out --renames --json").exits(1));
    let differences = &report["differences"];
    let keys = ["status", "old_path", "path", "changes", "follows_directory"];
    let last = keys.map(|key| differences[moved][key].clone());
    assert_eq!(json!(last), json!(["renamed", "/bin/su", "/su", ["mode"], false]));
    assert_eq!(differences[1]["follows_directory"], true);
}

#[test]
fn an_allowed_finding_is_shown_and_does_not_fail() {
    let verify = |words: &str| -> Run {
        ours("backhand").words("verify --for u-boot").words(words).arg(asset("firmware.bin"))
    };
    verify("--allow padding").exits(1);
    let text = verify("--allow padding,codec --allow checksum").succeeds().text();
    assert!(text.starts_with("allowed  codec  xz is not supported [u-boot]\n"), "{text}");
    assert!(text.contains(": ok for u-boot, 1 finding allowed ("), "{text}");
    let report = parsed(verify("--allow codec --json").succeeds());
    let finding = &report["filesystems"][0]["findings"][0];
    assert_eq!(json!([report["ok"], finding["allowed"]]), json!([true, true]));
    assert!(!verify("--json").exits(1).text().contains("allowed"));
    verify("--allow codecs").exits(2).says("unknown rule").says("xz-check");
    verify("--allow damage").exits(2).says("cannot be allowed");
    verify("--allow unsupported").exits(2).says("cannot be allowed");
}

#[test]
fn layers_are_compared_on_request() {
    let desk = Desk::with(asset("firmware.bin"));
    desk.backhand("edit in -o out --put new /new").succeeds();
    let text = desk.backhand("diff in out --layers").exits(1).text();
    assert!(text.ends_with("0 changed, 0 differences outside the filesystem\n"), "{text}");
    desk.backhand("unpack out work").succeeds();
    desk.backhand("diff in work --layers --exclude /new").succeeds();
    desk.backhand("diff in work/root --layers").exits(2).says("an extracted tree has no layers");

    let filesystem = fs::read(asset("xz.sqfs")).unwrap();
    desk.write("a", [b"old kernel", &filesystem[..]].concat());
    desk.write("b", [b"new kernel", &filesystem[..]].concat());
    let plain = desk.backhand("diff a b --json").succeeds();
    assert_eq!(plain.text(), "{\"differences\":[],\"equal\":true}\n");
    let [old, new] = ["old kernel", "new kernel"].map(sha256);
    let wanted = format!(
        "changed  [file] bytes before the filesystem
         content    10 bytes -> other bytes of the same length
         sha256     {old} -> {new}
0 added, 0 removed, 0 changed, 1 difference outside the filesystem
"
    );
    assert_eq!(desk.backhand("diff a b --layers --sha256").exits(1).text(), wanted);
    let wanted = json!({"differences": [], "equal": false, "layers": [{
        "layer": "file", "part": "before", "name": "bytes before the filesystem", "status": "changed",
        "old": {"size": 10, "sha256": old}, "new": {"size": 10, "sha256": new},
    }]});
    assert_eq!(parsed(desk.backhand("diff a b --layers --json").exits(1)), wanted);
}
