//! FITs from `mkimage`, after an edit: `dumpimage` extracts them, and since it checks no hash,
//! Python takes each for comparison with what `fdtget` reads.

use crate::support::*;

const ALGORITHMS: [&str; 7] = ["crc16-ccitt", "crc32", "md5", "sha1", "sha256", "sha384", "sha512"];
const IMAGES: [&str; 3] = ["kernel", "root", "after"];

const HASH: &str = r#"
import binascii, hashlib, sys
data = open(sys.argv[1], "rb").read()
for name in sys.argv[2:]:
    if name == "crc16-ccitt": value = binascii.crc_hqx(data, 0).to_bytes(2, "big")
    elif name == "crc32": value = binascii.crc32(data).to_bytes(4, "big")
    else: value = hashlib.new(name, data).digest()
    print(*value)
"#;

fn source(compression: &str, signature: &str) -> String {
    let hashes = ALGORITHMS.map(|name| format!(r#"hash-{name} {{ algo = "{name}"; }};"#)).concat();
    let image = |name: &str, image_type: &str, compression: &str| {
        format!(
            r#"{name} {{ description = "{name}"; data = /incbin/("{name}"); type = "{image_type}";
            arch = "arm"; os = "linux"; load = <0>; entry = <0>; compression = "{compression}";
            {hashes} }};"#
        )
    };
    let images = [
        image("kernel", "kernel", "none"),
        image("root", "filesystem", compression),
        image("after", "firmware", "none"),
    ];
    format!(
        r#"/dts-v1/; / {{ description = "test"; #address-cells = <1>; images {{ {} }};
        configurations {{ default = "one"; one {{ kernel = "kernel"; loadables = "root";
        {signature} }}; }}; }};"#,
        images.concat()
    )
}

fn desk_with_images() -> Desk {
    let desk = Desk::with(asset("xz.sqfs"));
    desk.write("kernel", noise(9001, 1));
    desk.write("after", noise(777, 2));
    desk.write("tree/old", noise(50_000, 3));
    desk.write("big", noise(200_000, 4));
    desk.run(theirs("mksquashfs"), "tree root -quiet -no-progress").succeeds();
    desk
}

/// Extracts each image as `NAME.out`, and returns whether all hashes hold.
fn extract(desk: &Desk, file: &str) -> bool {
    let holds = |(index, image): (usize, &&str)| {
        desk.shell(&format!("dumpimage -T flat_dt -p {index} -o {image}.out {file}")).succeeds();
        let nodes = ALGORITHMS.map(|name| format!("/images/{image}/hash-{name} value ")).concat();
        let stored = desk.shell(&format!("fdtget -t bu {file} {nodes}")).succeeds().text();
        let python = desk.run(Run::new("python3"), "-c").arg(HASH).arg(format!("{image}.out"));
        stored == python.args(ALGORITHMS).succeeds().text()
    };
    IMAGES.iter().enumerate().all(holds)
}

#[test]
fn dumpimage_extracts_edited_images_whose_hashes_hold() {
    for (options, compression) in [
        ("", "none"),
        ("-E", "none"),
        ("-E -B 0x1000", "none"),
        ("-E -B 0x1000 -p 0x2000", "none"),
        ("-E -B 0x200", "gzip"),
    ] {
        let desk = desk_with_images();
        if compression == "gzip" {
            desk.shell("gzip root; mv root.gz root").succeeds();
        }
        desk.write("its", source(compression, ""));
        desk.shell(&format!("mkimage {options} -f its made.itb")).succeeds();
        for (operation, names) in [("--put big /big", "big\nold\n"), ("--rm /old", "")] {
            desk.shell("rm -rf out files").succeeds();
            desk.backhand(&format!("edit made.itb --strict -o out {operation}")).succeeds();
            assert!(extract(&desk, "out"), "{options} {operation}");
            desk.shell("cmp kernel kernel.out; cmp after after.out; zcat -f root.out > fs")
                .succeeds();
            desk.run(theirs("unsquashfs"), "-d files fs").succeeds();
            assert_eq!(desk.shell("ls files").succeeds().text(), names);
            assert!(names.is_empty() || desk.read("files/big") == desk.read("big"));
        }
    }
}

#[test]
fn a_stale_hash_would_be_noticed() {
    let desk = desk_with_images();
    desk.write("its", source("none", ""));
    desk.shell("mkimage -E -f its made.itb").succeeds();
    assert!(extract(&desk, "made.itb"));
    let mut stale = desk.read("made.itb");
    let root = stale.windows(4).position(|it| it == b"hsqs").unwrap();
    stale[root + 8] ^= 1;
    desk.write("stale.itb", stale);
    assert!(!extract(&desk, "stale.itb"));
    assert_ne!(desk.backhand("verify stale.itb").output().status, Some(0));
}

#[test]
fn a_signed_configuration_is_warned_of_and_can_be_signed_again() {
    let desk = desk_with_images();
    let signature = r#"signature-1 { algo = "sha256,rsa2048"; key-name-hint = "key";
        sign-images = "kernel", "loadables"; };"#;
    desk.write("its", source("none", signature));
    desk.shell("openssl genrsa -out key.key 2048; mkimage -k . -f its made.itb").succeeds();
    desk.backhand("edit made.itb --strict -o out --rm /old").exits(1).says("signature");
    desk.backhand("edit made.itb -o out --rm /old").succeeds().says("signature");
    let value = || desk.shell("fdtget out /configurations/one/signature-1 value").succeeds().text();
    let stale = value();
    desk.shell("mkimage -F -k . out").succeeds();
    assert!(value() != stale && extract(&desk, "out"));
}
