//! Shell wildcards on one name, as `fnmatch` with `FNM_PERIOD | FNM_EXTMATCH` in the C locale.
//!
//! Matching tracks the set of positions that each prefix of the pattern can reach, so a row of
//! stars costs no backtracking.

use super::clue_index::{Clue, clue_of_choice};

/// Deeper groups are taken literally, which bounds recursion.
const MAX_NESTING: usize = 16;

#[derive(Clone, Debug)]
pub(crate) struct Wildcard {
    pub text: Vec<u8>,
    tokens: Vec<Token>,
}

#[derive(Clone, Debug)]
enum Token {
    Byte(u8),
    Set(Box<ByteSet>),
    Star,
    /// `?(a|b)`, `*(a|b)`, `+(a|b)`, `@(a|b)` or `!(a|b)`.
    Group(u8, Vec<Vec<Token>>),
}

pub(super) type ByteSet = [bool; 256];

impl Wildcard {
    /// Every pattern is valid: an unclosed bracket or group stands for itself.
    pub fn new(pattern: &[u8]) -> Self {
        Self { text: pattern.to_vec(), tokens: tokens(pattern, 0) }
    }

    /// The one name that the pattern matches, if it has no wildcard in it.
    pub fn literal(&self) -> Option<Vec<u8>> {
        self.tokens.iter().map(Token::byte).collect()
    }

    /// What every name that matches starts with.
    pub fn fixed_start(&self) -> Vec<u8> {
        self.tokens.iter().map_while(Token::byte).collect()
    }

    pub(super) fn clues(&self) -> Vec<Clue> {
        clues(&self.tokens)
    }

    /// A leading dot is matched only by a dot in the pattern.
    pub fn matches(&self, name: &[u8]) -> bool {
        // Most names fail on a fixed start or end, which is much quicker to see.
        starts_alike(self.tokens.iter(), name.iter())
            && starts_alike(self.tokens.iter().rev(), name.iter().rev())
            && ends(&self.tokens, name, 0)[name.len()]
    }
}

impl Token {
    fn byte(&self) -> Option<u8> {
        if let Self::Byte(byte) = self { Some(*byte) } else { None }
    }
}

fn clues(tokens: &[Token]) -> Vec<Clue> {
    let runs = tokens.split(|token| token.byte().is_none()).filter(|run| !run.is_empty());
    let choices = tokens.iter().filter_map(|token| match token {
        Token::Group(b'@' | b'+', branches) => clue_of_choice(branches.iter().map(|it| clues(it))),
        _ => None,
    });
    runs.map(|run| vec![run.iter().filter_map(Token::byte).collect()]).chain(choices).collect()
}

/// Whether the name fits the tokens up to the first one that has no fixed length.
fn starts_alike<'t>(
    tokens: impl Iterator<Item = &'t Token>,
    mut name: impl Iterator<Item = &'t u8>,
) -> bool {
    for token in tokens {
        match (token, name.next()) {
            (Token::Star | Token::Group(..), _) => return true,
            (Token::Byte(wanted), Some(byte)) if wanted == byte => {}
            (Token::Set(set), Some(&byte)) if set[usize::from(byte)] => {}
            _ => return false,
        }
    }
    name.next().is_none()
}

fn tokens(mut pattern: &[u8], depth: usize) -> Vec<Token> {
    let mut found = Vec::new();
    while let [first, rest @ ..] = pattern {
        let (token, rest) = match (first, rest) {
            (b'?' | b'*' | b'+' | b'@' | b'!', [b'(', inside @ ..])
                if depth < MAX_NESTING
                    && let Some((branches, rest)) = group(inside) =>
            {
                let branches = branches.iter().map(|branch| tokens(branch, depth + 1)).collect();
                (Token::Group(*first, branches), rest)
            }
            (b'[', _) if let Some((set, rest)) = bracket(rest, true) => (Token::Set(set), rest),
            (b'\\', [quoted, rest @ ..]) => (Token::Byte(*quoted), rest),
            (b'?', _) => (Token::Set(Box::new([true; 256])), rest),
            (b'*', _) => (Token::Star, rest),
            _ => (Token::Byte(*first), rest),
        };
        found.push(token);
        pattern = rest;
    }
    found
}

/// Splits `a|b)rest` into its branches and the rest.
fn group(text: &[u8]) -> Option<(Vec<&[u8]>, &[u8])> {
    let mut branches = Vec::new();
    let mut start = 0;
    let mut at = 0;
    let mut depth = 0;
    loop {
        match text.get(at)? {
            b'\\' => at += 1,
            b'[' if let Some((_, rest)) = bracket(&text[at + 1..], true) => {
                at = text.len() - rest.len() - 1;
            }
            b'(' => depth += 1,
            b')' if depth > 0 => depth -= 1,
            separator @ (b'|' | b')') if depth == 0 => {
                branches.push(&text[start..at]);
                start = at + 1;
                if *separator == b')' {
                    return Some((branches, &text[start..]));
                }
            }
            _ => {}
        }
        at += 1;
    }
}

/// Parses what follows a `[`. Only the shell's form negates with `!` and quotes with `\`.
pub(super) fn bracket(text: &[u8], shell: bool) -> Option<(Box<ByteSet>, &[u8])> {
    let negated = text.first().is_some_and(|&byte| byte == b'^' || (shell && byte == b'!'));
    let members = &text[usize::from(negated)..];
    let mut set = Box::new([negated; 256]);
    let mut rest = members;
    loop {
        match rest {
            [b']', after @ ..] if rest.len() < members.len() => return Some((set, after)),
            [b'[', b':', name @ ..] if let Some(end) = name.windows(2).position(|w| w == b":]") => {
                let is_member = class(&name[..end])?;
                (0..=255).filter(is_member).for_each(|byte| set[usize::from(byte)] = !negated);
                rest = &name[end + 2..];
            }
            _ => {
                let (low, after) = member(rest, shell)?;
                let (high, after) = match after {
                    [b'-', end @ ..] if end.first() != Some(&b']') => member(end, shell)?,
                    _ => (low, after),
                };
                (low..=high).for_each(|byte| set[usize::from(byte)] = !negated);
                rest = after;
            }
        }
    }
}

/// One byte of a bracket expression: itself, protected, or as `[.x.]` or `[=x=]`.
fn member(text: &[u8], shell: bool) -> Option<(u8, &[u8])> {
    match text {
        [b'\\', byte, rest @ ..] if shell => Some((*byte, rest)),
        [b'[', b'.', byte, b'.', b']', rest @ ..]
        | [b'[', b'=', byte, b'=', b']', rest @ ..]
        | [byte, rest @ ..] => Some((*byte, rest)),
        [] => None,
    }
}

fn class(name: &[u8]) -> Option<fn(&u8) -> bool> {
    Some(match name {
        b"alnum" => u8::is_ascii_alphanumeric,
        b"alpha" => u8::is_ascii_alphabetic,
        b"blank" => |byte| b" \t".contains(byte),
        b"cntrl" => u8::is_ascii_control,
        b"digit" => u8::is_ascii_digit,
        b"graph" => u8::is_ascii_graphic,
        b"lower" => u8::is_ascii_lowercase,
        b"print" => |byte| (b' '..=b'~').contains(byte),
        b"punct" => u8::is_ascii_punctuation,
        b"space" => |byte| b" \t\n\x0b\x0c\r".contains(byte),
        b"upper" => u8::is_ascii_uppercase,
        b"xdigit" => u8::is_ascii_hexdigit,
        _ => return None,
    })
}

/// For each position in `name`, whether `tokens` match from `start` up to there.
fn ends(tokens: &[Token], name: &[u8], start: usize) -> Vec<bool> {
    let mut reached = vec![false; name.len() + 1];
    reached[start] = true;
    let mut next = reached.clone();
    for token in tokens {
        next.fill(false);
        for at in start..=name.len() {
            // A repeating group starts again wherever it has just ended.
            let repeats = matches!(token, Token::Group(b'*' | b'+', _)) && next[at];
            if !reached[at] && !repeats {
                continue;
            }
            let hidden = at == 0 && name.first() == Some(&b'.');
            match (token, name.get(at)) {
                (Token::Byte(wanted), Some(byte)) => next[at + 1] = wanted == byte,
                (Token::Set(set), Some(&byte)) => next[at + 1] = set[usize::from(byte)] && !hidden,
                (Token::Star, _) if !hidden => {
                    next[at..].fill(true);
                    break;
                }
                (Token::Group(operator, branches), _) => {
                    let matched: Vec<_> = branches.iter().map(|b| ends(b, name, at)).collect();
                    for end in at..=name.len() {
                        next[end] |= matched.iter().any(|ends| ends[end]) != (*operator == b'!');
                    }
                    next[at] |= matches!(operator, b'?' | b'*');
                }
                _ => {}
            }
        }
        std::mem::swap(&mut reached, &mut next);
    }
    reached
}

#[test]
fn wildcards_match_as_in_the_shell() {
    let cases: [(&str, &[&str], &[&str]); 10] = [
        ("*.so*", &["a.so", "libc.so.6"], &[".so", "aso"]),
        ("?[a-c]", &["xb"], &[".b", "xd", "b"]),
        ("[![:digit:]]x", &["ax"], &["1x"]),
        ("[]a-]", &["]", "-", "a"], &["b"]),
        (r"a\*[", &["a*["], &["ab["]),
        ("@(a|b*)z", &["az", "bccz"], &["z", "aaz"]),
        ("+(ab|c)", &["ab", "cabc"], &["", "a"]),
        ("x*(a)?(b)", &["x", "xaab"], &["xbb"]),
        ("!(*.c|lib)", &["a.h", "libs"], &["a.c", "lib"]),
        (&"*a".repeat(40), &[&"a".repeat(60)], &[&("a".repeat(200) + "b")]),
    ];
    for (pattern, yes, no) in cases {
        let wildcard = Wildcard::new(pattern.as_bytes());
        yes.iter().for_each(|name| assert!(wildcard.matches(name.as_bytes()), "{pattern} {name}"));
        no.iter().for_each(|name| assert!(!wildcard.matches(name.as_bytes()), "{pattern} {name}"));
    }
}
