use crate::support::*;

#[test]
fn every_operation_does_what_it_says_and_no_more() {
    for name in ["gzip.sqfs", "xz.sqfs", "lzo.sqfs", "lz4.sqfs"] {
        let desk = Desk::with(asset(name));
        let summary = desk.backhand("edit in -o out").words(EVERY_OPERATION).succeeds().text();
        assert_same_tree(&after_every_operation(desk.tree("in")), &desk.tree("out"));
        assert!(
            summary.contains("6 added, 2 replaced, 10 removed, 1 moved, 7 changed"),
            "{summary}"
        );
        desk.backhand("verify out --for linux").succeeds();
        let [old, new] = ["in", "out"].map(|name| desk.image(name));
        let settings = |image: &backhand::Image| {
            let it = image.superblock();
            let options = image.compression_option_bytes().unwrap();
            (it.flags, it.block_size, it.mod_time, it.compressor, options)
        };
        assert_eq!(settings(&old), settings(&new), "{name}");
    }
}

#[test]
fn scripts_options_pipes_and_threads_give_the_same_bytes() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.backhand("edit in -o typed --threads 1").words(EVERY_OPERATION).succeeds();
    let script = format!("\u{feff}# all{}", EVERY_OPERATION.replace("--", "\r\n\r\n  "));
    desk.write("script", script.replace("/srv/su", "'/srv/su' # quoted"));
    desk.backhand("edit in -o scripted --script script --threads 8").succeeds();
    assert!(desk.read("typed") == desk.read("scripted"));
    let piped = desk.backhand("edit - -o - --script script").stdin(desk.read("in")).succeeds();
    assert!(piped.says("blocks").stdout == desk.read("typed"));
}

#[test]
fn options_and_scripts_are_applied_in_the_order_given() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.write("script", "mv /a \"/b c\"\nmkdir /a");
    desk.backhand("edit --put new /a in --script script --rm /a --put new /a --in-place")
        .succeeds();
    let tree = desk.tree("in");
    assert_eq!([&tree["a"], &tree["b c"]], [&Entry::file("new\n"); 2]);
}

#[test]
fn new_entries_never_take_their_time_from_the_clock() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.backhand("edit in -o out --mkdir /a").env("SOURCE_DATE_EPOCH", "").succeeds();
    assert_eq!(desk.tree("out")["a"].mtime, 1_700_000_000);
    desk.backhand("edit in -o out --mtime 5 --owner 3:4 --put new /a/b --touch /tmp").succeeds();
    let tree = desk.tree("out");
    let attributes = ["a", "a/b", "tmp"].map(|it| (tree[it].uid, tree[it].gid, tree[it].mtime));
    assert_eq!(attributes, [(0, 0, 5), (3, 4, 5), (0, 0, 5)]);
    desk.backhand("edit in -o out")
        .env("SOURCE_DATE_EPOCH", "soon")
        .exits(1)
        .says("SOURCE_DATE_EPOCH");
}

#[test]
fn a_name_that_exists_is_no_pattern() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.backhand("edit in -o out --mkdir /t/[ab] --mkdir /t/a --rm /t/[ab] --rm /**/le?f")
        .succeeds();
    let tree = desk.tree("out");
    let is_there = ["t/a", "t/[ab]", "etc/deep/er/leaf"].map(|name| tree.contains_key(name));
    assert_eq!(is_there, [true, false, false]);
}

#[test]
fn recompression_and_conversion_keep_the_tree() {
    let desk = Desk::with(asset("gzip.sqfs"));
    let summary = desk.backhand("edit in -o out --comp xz --block-size 64K").succeeds().text();
    assert!(summary.contains(" 0 copied"), "{summary}");
    let image = desk.image("out");
    assert_eq!((image.compressor().name(), image.superblock().block_size), ("xz", 65536));
    assert_same_tree(&desk.tree("in"), &desk.tree("out"));
    assert!(desk.backhand("edit in -o out --comp gzip").succeeds().text().contains(" 0 encoded"));
    desk.backhand("edit in -o out --kind le_v3_0").exits(1).says("/bin/ping").says("xattrs");

    let desk = Desk::with(asset("dialects/v1.0-be-gzip-synthetic.bin"));
    desk.backhand("edit in -o out --mkdir /x").exits(1).says("read-only").says("le_v4_0");
    desk.backhand("edit in -o out --input-kind be_v1_0 --kind le_v4_0").succeeds();
    assert_same_tree(&desk.tree("in"), &desk.tree("out"));
    desk.backhand("verify out --for linux").succeeds();
}

#[test]
fn a_firmware_file_is_written_back_whole() {
    let desk = Desk::with(asset("firmware.bin"));
    let offset = 30161;
    let old = desk.read("in");
    let outcome = desk.backhand("edit in -o out --rm /usr --put new /etc/banner").succeeds();
    let summary = outcome.says("unknown wrapper").text();
    let new = desk.read("out");
    let end = offset + desk.image("out").superblock().bytes_used as usize;
    let trailer = old.len() - 32;
    assert!(new[..offset] == old[..offset] && new[trailer..] == old[trailer..]);
    assert!(new[end..trailer].iter().all(|byte| *byte == 0xff));
    assert!(summary.contains(&format!("room left   {} bytes", trailer - end)), "{summary}");

    desk.backhand("edit in -o bare --bare --rm /usr --put new /etc/banner").succeeds();
    let bare = desk.read("bare");
    assert!(
        bare.starts_with(&new[offset..end]) && bare.len() == (end - offset).next_multiple_of(4096)
    );

    desk.write("large", noise(100_000, 1));
    desk.backhand("edit in -o bare --bare --pad-len 0 --put large /large").succeeds();
    let excess = offset + desk.read("bare").len() - trailer;
    desk.backhand("edit in -o out --put large /large")
        .exits(1)
        .says(&format!(" {excess} bytes too"));
    desk.backhand("edit in -o out --max-size 319K").exits(1).says(" 1024 bytes too");
    assert!(desk.read("out") == new);
}

#[test]
fn several_filesystems_need_an_offset() {
    let desk = Desk::with(asset("xz.sqfs"));
    let one = desk.read("in");
    desk.write("in", [&one[..], &one[..]].concat());
    desk.backhand("edit in -o out --rm /etc").exits(1).says("0, 8192").says("--offset");
    desk.backhand("edit in -o out --rm /etc --offset 0").succeeds();
    assert!(desk.read("out")[8192..] == one && !desk.tree("out").contains_key("etc"));
    desk.backhand("edit in -o out --rm /etc --offset 8K").succeeds();
    assert!(desk.read("out")[..8192] == one && desk.read("out")[8192..] != one);
}

#[test]
fn a_dry_run_tells_the_same_and_writes_nothing() {
    let desk = Desk::with(asset("firmware.bin"));
    let dry = desk.backhand("edit in --in-place --dry-run --rm /www").succeeds().text();
    assert!(desk.read("in") == std::fs::read(asset("firmware.bin")).unwrap());
    let real = desk.backhand("edit in --in-place --rm /www").succeeds().text();
    assert_eq!(dry.replace("nothing: this is a dry run", "in"), real);
}

#[test]
fn a_pattern_that_ends_in_a_slash_matches_directories_alone() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.backhand("edit in -o out --rm /etc/*/").succeeds();
    let tree = desk.tree("out");
    assert!(tree.contains_key("etc/passwd") && !tree.contains_key("etc/deep"));
}

#[test]
fn a_second_filesystem_is_never_passed_over_in_silence() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.write("two", desk.read("in").repeat(2));
    desk.backhand("diff in two").exits(2).says("choose one with --offset");
    desk.backhand("ls two").succeeds().says("there is another at");
}
