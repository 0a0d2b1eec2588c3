//! Xattrs written as `NAME=VALUE`.

use backhand::Xattr;
use backhand::text::escape;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64;

pub fn parse(text: &[u8]) -> Result<Xattr, String> {
    let equals = text.iter().position(|&byte| byte == b'=');
    let (name, value) = text.split_at(equals.ok_or("write the xattr as NAME=VALUE")?);
    let value = match &value[1..] {
        [b'0', b'x' | b'X', digits @ ..] => from_hex(digits).ok_or("pairs of hex digits"),
        [b'0', b's' | b'S', digits @ ..] => BASE64.decode(digits).or(Err("base64")),
        [b'0', b't' | b'T', text @ ..] => from_text(text).ok_or("text with \\000 to \\377 escapes"),
        text if name == b"security.capability" => {
            let xattr = str::from_utf8(text).ok().and_then(Xattr::from_capabilities);
            xattr.map(|it| it.value).ok_or("a list of capabilities, such as cap_net_raw=ep")
        }
        plain => Ok(plain.to_vec()),
    };
    let value = value.map_err(|form| format!("the value of {} is not {form}", escape(name)))?;
    Some(Xattr::new(name, value)).filter(Xattr::is_storable).ok_or_else(|| {
        format!(
            "SquashFS cannot hold the xattr {}: names start with user., trusted. or security. \
             and have at most 255 bytes, values at most 65536",
            escape(name)
        )
    })
}

fn number(digits: &[u8], radix: u32) -> Option<u8> {
    let add = |sum, &digit| Some(sum * radix + char::from(digit).to_digit(radix)?);
    digits.iter().try_fold(0, add)?.try_into().ok()
}

fn from_hex(digits: &[u8]) -> Option<Vec<u8>> {
    digits.chunks(2).map(|pair| number(pair, 16).filter(|_| pair.len() == 2)).collect()
}

fn from_text(mut text: &[u8]) -> Option<Vec<u8>> {
    let mut value = Vec::new();
    loop {
        let (byte, rest) = match text {
            [] => return Some(value),
            [b'\\', b'0'..=b'7', ..] => (number(text.get(1..4)?, 8)?, &text[4..]),
            [b'\\'] => return None,
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
        };
        value.push(byte);
        text = rest;
    }
}

#[test]
fn every_encoding_gives_the_same_value() {
    for value in ["a\\=\n", "0x615c3D0a", "0sYVw9Cg==", "0SYVw9Cg", r"0ta\\=\012"] {
        let xattr = parse(format!("user.x={value}").as_bytes());
        assert_eq!(xattr, Ok(Xattr::new("user.x", "a\\=\n")), "{value}");
    }
    let capability = parse(b"security.capability=cap_net_raw=ep").unwrap();
    assert_eq!(capability.capabilities().unwrap(), "cap_net_raw=ep");
    for text in [
        "security.capability=raw",
        "user.x",
        "system.x=1",
        "user.x=0x1",
        "user.x=0s!",
        r"user.x=0t\400",
    ] {
        assert!(parse(text.as_bytes()).is_err(), "{text}");
    }
}
