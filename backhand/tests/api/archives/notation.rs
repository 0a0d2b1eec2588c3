//! Tar archives from a short text. The tests against `umoci` use it too.

/// Members are separated by commas: `dir/`, `file=content`, `link->target`, `name=>first name`,
/// `pipe|` or `device#major`. Words that follow one set its `m`ode, `u`ser and group, `t`ime or an
/// `x`attr, as in `bin/ping=code m4755 u7 t9 xuser.a=b`.
pub fn tar(members: &str) -> Vec<u8> {
    let members = members.split(',').map(str::trim).filter(|it| !it.is_empty());
    members.flat_map(member).chain([0; 1024]).collect()
}

fn member(text: &str) -> Vec<u8> {
    let mut words = text.split(' ');
    let first = words.next().unwrap();
    let forms = [("=>", b'1'), ("->", b'2'), ("=", b'0'), ("#", b'3'), ("|", b'6')];
    let form = forms.iter().find_map(|(mark, flag)| Some((first.split_once(mark)?, *flag)));
    let is_dir = first.ends_with('/');
    let ((name, value), flag) = form.unwrap_or(((first, ""), if is_dir { b'5' } else { b'0' }));
    let mut header = [0; 512];
    let mut put =
        |at: usize, field: &str| header[at..][..field.len()].copy_from_slice(field.as_bytes());
    put(0, name);
    put(100, if is_dir { "0000755" } else { "0000644" });
    put(136, "00000000001");
    match flag {
        b'1' | b'2' => put(157, value),
        b'3' => put(329, value),
        _ => {}
    }
    let mut records = String::new();
    for (letter, setting) in words.map(|word| word.split_at(1)) {
        let number = || setting.parse::<u32>().unwrap();
        match letter {
            "m" => put(100, &format!("{setting:0>7}")),
            "u" => put(108, &format!("{0:07o}\0{0:07o}", number())),
            "t" => put(136, &format!("{:011o}", number())),
            "x" => records += &format!("{} SCHILY.xattr.{setting}\n", setting.len() + 17),
            _ => panic!("{text}"),
        }
    }
    let extension = (!records.is_empty()).then(|| sealed([0; 512], b'x', &records));
    [extension.unwrap_or_default(), sealed(header, flag, if flag == b'0' { value } else { "" })]
        .concat()
}

fn sealed(mut header: [u8; 512], flag: u8, data: &str) -> Vec<u8> {
    header[124..135].copy_from_slice(format!("{:011o}", data.len()).as_bytes());
    header[148..156].fill(b' ');
    header[156] = flag;
    header[257..265].copy_from_slice(b"ustar\x0000");
    let sum: u32 = header.iter().copied().map(u32::from).sum();
    header[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
    let mut bytes = [&header, data.as_bytes()].concat();
    bytes.resize(bytes.len().next_multiple_of(512), 0);
    bytes
}
