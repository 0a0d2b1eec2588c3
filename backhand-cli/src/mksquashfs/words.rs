//! The quoting of names in pseudo, exclude and sort files.

/// The words of a line, in which double quotes and backslashes protect spaces.
pub struct Words<'a>(pub &'a [u8]);

impl<'a> Words<'a> {
    /// The next word; `what` names it if it is missing.
    pub fn word(&mut self, what: &str) -> Result<Vec<u8>, String> {
        let mut bytes = self.rest().iter();
        if bytes.len() == 0 {
            return Err(format!("{what} is missing"));
        }
        let (mut word, mut quoted) = (Vec::new(), false);
        while let Some(&byte) = bytes.next() {
            match byte {
                b'"' => quoted = !quoted,
                b'\\' => word.push(*bytes.next().ok_or("nothing follows the backslash")?),
                _ if byte.is_ascii_whitespace() && !quoted => break,
                _ => word.push(byte),
            }
        }
        self.0 = bytes.as_slice();
        if quoted { Err(format!("{what} has no closing quote")) } else { Ok(word) }
    }

    pub fn text(&mut self, what: &str) -> Result<String, String> {
        Ok(String::from_utf8_lossy(&self.word(what)?).into_owned())
    }

    pub fn number<T: std::str::FromStr>(&mut self, what: &str) -> Result<T, String> {
        let text = self.text(what)?;
        text.parse().map_err(|_| format!("'{text}' is not a number that fits {what}"))
    }

    /// What is left of the line, as it stands.
    pub fn rest(&self) -> &'a [u8] {
        self.0.trim_ascii_start()
    }

    pub fn end(&self) -> Result<(), String> {
        match self.rest() {
            [] => Ok(()),
            rest => Err(format!("unexpected '{}' at the end", String::from_utf8_lossy(rest))),
        }
    }
}

/// Removes the backslash from each escaped character.
pub fn unescape(text: &[u8]) -> Vec<u8> {
    let mut bytes = text.iter().copied();
    let next = || bytes.next().map(|b| if b == b'\\' { bytes.next().unwrap_or(b) } else { b });
    std::iter::from_fn(next).collect()
}
