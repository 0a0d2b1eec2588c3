//! Tar members of every form, with blank checksums for the target to fill in.

fn put(block: &mut [u8], position: usize, bytes: impl AsRef<[u8]>) {
    block[position..][..bytes.as_ref().len()].copy_from_slice(bytes.as_ref());
}

fn member(flag: u8, name: &str, link: &str, data: &[u8]) -> Vec<u8> {
    let mut bytes = vec![0; 512 + data.len().next_multiple_of(512)];
    let numbers = format!("0000644\x000001750\x000000012\0{:011o}\x0014000000000\0", data.len());
    put(&mut bytes, 0, name);
    put(&mut bytes, 100, numbers + "        ");
    put(&mut bytes, 156, [&[flag], link.as_bytes()].concat());
    put(&mut bytes, 257, "ustar\x0000root");
    put(&mut bytes, 329, "0000001\x000000003");
    put(&mut bytes, 512, data);
    bytes
}

fn pax(flag: u8, records: &str) -> Vec<u8> {
    let record = |pair: &str| format!("{:02} {pair}\n", pair.len() + 4);
    member(flag, "pax", "", records.split(' ').map(record).collect::<String>().as_bytes())
}

pub fn archives() -> Vec<Vec<u8>> {
    let (file, special) =
        (|name| member(b'0', name, "", b"data"), |flag, name| member(flag, name, "d/f", b""));
    let mut old_sparse = member(b'S', "sparse", "", b"data");
    put(&mut old_sparse, 257, "ustar  ");
    put(&mut old_sparse, 386, "00000010000\x0000000000004");
    put(&mut old_sparse, 483, "00004000000");
    let map = [&b"1\n4096\n4\n"[..], &[0; 503], b"data"].concat();
    let archives = [
        vec![special(b'5', "./"), special(b'5', "d/"), file("d/f"), special(b'1', "hard")],
        vec![special(b'2', "l"), special(b'3', "c"), special(b'4', "../b"), special(b'6', "/p")],
        vec![file("d/f/g"), special(b'2', "l"), file("l/h"), file("d/f"), special(b'D', "d")],
        vec![file("skip"), member(b'1', "a", "skip", b""), member(b'1', "b", "skip", b"")],
        vec![member(b'L', "", "", b"long/name\0"), member(b'K', "", "", b"to"), special(b'2', "l")],
        vec![pax(b'g', "uid=7 gname=g mtime=-1.5"), pax(b'x', "path=p/q size=4 gid=8"), file("f")],
        vec![
            pax(b'x', "linkpath=x SCHILY.devmajor=1 SCHILY.devminor=2 uname="),
            special(b'3', "c"),
        ],
        vec![
            pax(b'x', "SCHILY.xattr.user.a%3d=1 LIBARCHIVE.xattr.user.b=YQ SCHILY.acl.access=u"),
            file("f"),
        ],
        vec![pax(b'x', "GNU.sparse.size=9999 GNU.sparse.map=0,2,5000,2"), file("f")],
        vec![pax(b'x', "GNU.sparse.size=99 GNU.sparse.offset=9 GNU.sparse.numbytes=4"), file("f")],
        vec![
            pax(b'x', "GNU.sparse.major=1 GNU.sparse.name=s GNU.sparse.realsize=999999"),
            member(b'0', "f", "", &map),
        ],
        vec![old_sparse, vec![0; 1024], special(b'V', "label"), file("f")],
    ];
    archives.iter().map(|members| members.concat()).collect()
}
