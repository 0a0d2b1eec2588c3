//! Real firmware files after an edit, with their checksums taken by other programs.

use crate::support::*;

const MARKER: [u8; 4] = [0xde, 0xad, 0xc0, 0xde];

fn number(bytes: &[u8], at: usize, from: fn([u8; 4]) -> u32) -> usize {
    from(bytes[at..at + 4].try_into().unwrap()) as usize
}

fn first_word(program: &str, input: &[u8]) -> String {
    Run::new(program).stdin(input).succeeds().text().split(' ').next().unwrap().to_owned()
}

fn check_trx(file: &[u8]) {
    assert_eq!((number(file, 4, u32::from_le_bytes), file.len() % 4096), (file.len(), 0));
    let gzip = Run::new("gzip").arg("-1").stdin(&file[12..]).succeeds().stdout;
    let crc = !(number(&gzip, gzip.len() - 8, u32::from_le_bytes) as u32);
    assert_eq!(file[8..12], crc.to_le_bytes());
}

fn check_md5(file: &[u8], salt: u128) {
    assert_eq!(number(file, 0x7c, u32::from_be_bytes), file.len());
    let salted = [&file[..0x4c], &salt.to_be_bytes(), &file[0x5c..]].concat();
    let stored = u128::from_be_bytes(file[0x4c..0x5c].try_into().unwrap());
    assert_eq!(first_word("md5sum", &salted), format!("{stored:032x}"));
}

fn check_tplink(file: &[u8]) {
    check_md5(file, 0xdcd73aa5c39598fbddf9e7f40eae4738);
}

fn check_tplink_with_boot_loader(file: &[u8]) {
    check_tplink(&file[0x20200..]);
    check_md5(file, 0x8cef335bd5c5cefaa79c28dab2e90f42);
}

fn check_avm(file: &[u8]) {
    let (body, record) = file.split_at(file.len() - 8);
    assert!(body.len() % 256 == 0 && record.starts_with(&[0x23, 0xde, 0x53, 0xc4]));
    assert_eq!(first_word("cksum", body), number(record, 4, u32::from_le_bytes).to_string());
}

fn end_of_filesystem(desk: &Desk, name: &str) -> usize {
    let image = desk.image(name);
    (image.offset() + image.superblock().bytes_used) as usize
}

fn first_marker(desk: &Desk, name: &str) -> Option<usize> {
    let end = end_of_filesystem(desk, name);
    desk.read(name)[end..].windows(4).position(|it| it == MARKER).map(|at| end + at)
}

#[test]
fn every_firmware_file_grows_and_shrinks_with_its_checksums_right() {
    type Check = fn(&[u8]);
    let files: [(&str, &str, Check); 8] = [
        ("v2.76-le-lzma0-avm-speedport-w501v-fw", "AVM", check_avm),
        ("v3.0-le-lzma0-openwrt-brcm24-fw", "TRX", check_trx),
        ("v3.0-le-lzma4-hsqt-ddwrt-fw", "TRX", check_trx),
        ("v3.1-be-lzma13-qshs-tplink-wr841nv7-fw", "TP-Link", check_tplink),
        ("v4.0-le-lzma13-1m-tplink-wr841nv9-fw", "boot loader", check_tplink_with_boot_loader),
        ("v4.0-le-xz-lede17-newopts-wr841-fw", "TP-Link", check_tplink),
        ("v4.0-le-xz-openwrt-oldopts-wr703n-fw", "TP-Link", check_tplink),
        ("v4.0-le-gzip-appimagetool-appimage", "AppImage", |file| {
            assert!(file.starts_with(b"\x7fELF"))
        }),
    ];
    for (name, container, check) in files {
        let desk = Desk::with(shared(&format!("images/{name}.bin")));
        let old = desk.read("in");
        let offset = desk.image("in").offset() as usize;
        desk.write("large", noise(140_000, 1));
        for (edit, output) in
            [("in --put large /large", "grown"), ("grown --rm /large --rm /usr", "shrunk")]
        {
            let summary = desk.backhand("edit -o").arg(output).words(edit).succeeds().text();
            assert!(summary.contains(container), "{summary}");
            let new = desk.read(output);
            let end = end_of_filesystem(&desk, output);
            check(&new);
            let changed = old[..offset].iter().zip(&new).filter(|(was, is)| was != is);
            let changed: Vec<_> = changed.map(|(_, is)| *is).collect();
            if container == "AppImage" {
                // Its digest, its signature and its key are zeroed.
                assert!(changed.len() > 16 && changed.iter().all(|byte| *byte == 0));
            } else {
                // Two digests and a length at most.
                assert!(changed.len() <= 32, "{name}");
            }
            let boundary = first_marker(&desk, "in").map(|_| end.next_multiple_of(64 << 10));
            assert_eq!(first_marker(&desk, output), boundary, "{name}");
            let is_padding = |byte: &u8| [0, 0xff].contains(byte) || MARKER.contains(byte);
            assert!(new[end..new.len().max(end + 8) - 8].iter().all(is_padding), "{name}");
            if old.starts_with(&[1, 0, 0, 0]) {
                let [was, is] = [&old, &new].map(|file| number(file, 0x8c, u32::from_be_bytes));
                let is_own_length = was == end_of_filesystem(&desk, "in") - offset;
                assert_eq!(
                    (is, new.len()),
                    (if is_own_length { end - offset } else { was }, old.len())
                );
            }
        }
    }
}

#[test]
fn an_unknown_wrapper_keeps_every_byte_in_its_place() {
    let desk = Desk::with(shared("images/v4.0-le-gzip-busybox-sif.bin"));
    // Without its magic it is no SIF.
    let mut old = desk.read("in");
    old[32..41].copy_from_slice(b"NOT_KNOWN");
    desk.write("in", &old);
    desk.backhand("edit in -o out --rm /bin").succeeds().says("unknown wrapper");
    let new = desk.read("out");
    assert!(old[..0x9000] == new[..0x9000] && old[0xb5000..] == new[0xb5000..]);
    assert!(!describe(Mount::image_at(&desk.at("out"), 0x9000).path()).contains_key("bin"));
    desk.write("large", noise(10_000, 1));
    desk.backhand("edit in -o out --put large /large").exits(1).says("bytes too large");
}

#[test]
fn a_uimage_comes_out_as_mkimage_makes_it() {
    let desk = Desk::with(asset("xz.sqfs"));
    desk.write("large", noise(20_000, 1));
    desk.write("kernel", noise(1001, 2));
    desk.backhand("edit in -o edited --put large /large").succeeds();
    for parts in ["filesystem -d FS", "multi -d kernel:FS"] {
        let mkimage = |filesystem, output| {
            let run = desk.run(Run::new("mkimage"), "-A mips -O linux -C none -T");
            run.words(&parts.replace("FS", filesystem)).arg(output).succeeds()
        };
        mkimage("in", "uimage");
        mkimage("edited", "wanted");
        let summary = desk.backhand("edit uimage --in-place --put large /large").succeeds().text();
        assert!(
            summary.contains("uImage") && desk.read("uimage") == desk.read("wanted"),
            "{parts}"
        );
    }
}
