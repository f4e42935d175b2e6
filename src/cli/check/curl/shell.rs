//! The words of a command as a browser copies it: for bash, with `$'...'`, which shlex does not read, or for cmd.

use std::iter::Peekable;
use std::str::Chars;

const UNCLOSED: &str = "the command has a quote that is not closed; give `-`, and paste it into standard input";

/// Nothing is expanded, and a pipe ends the command.
pub fn words(pasted: &str) -> Result<Vec<String>, &'static str> {
    let pasted = pasted.trim().trim_start_matches("$ ");
    let is_for_cmd = pasted.split('\'').next().is_some_and(|start| start.contains(" ^\"") || start.contains(" ^\n"));
    let line = if is_for_cmd { without_carets(pasted) } else { pasted.to_owned() };
    let (mut words, mut word, mut chars) = (Vec::new(), None::<String>, line.chars().peekable());
    while let Some(c) = chars.next() {
        match c {
            '|' => break,
            ';' => words.extend(word.take()),
            _ if c.is_whitespace() => words.extend(word.take()),
            '\\' => match chars.next() {
                // A terminal may have joined the lines.
                Some(' ') if word.is_none() => {}
                Some('\n') | None => {}
                Some(escaped) => word.get_or_insert_default().push(escaped),
            },
            '\'' | '"' => quoted(&mut chars, c, word.get_or_insert_default()).ok_or(UNCLOSED)?,
            '$' if chars.next_if_eq(&'\'').is_some() => {
                word.get_or_insert_default().push_str(&with_escapes(&mut chars)?);
            }
            _ => word.get_or_insert_default().push(c),
        }
    }
    Ok(words.into_iter().chain(word).collect())
}

/// A caret escapes what follows it, and before a line's end what follows that.
fn without_carets(line: &str) -> String {
    let (mut plain, mut chars) = (String::new(), line.chars().peekable());
    while let Some(c) = chars.next() {
        if c == '^' {
            chars.next_if_eq(&'\n');
            plain.extend(chars.next());
        } else {
            plain.push(c);
        }
    }
    plain
}

fn quoted(chars: &mut Peekable<Chars>, quote: char, word: &mut String) -> Option<()> {
    loop {
        match chars.next()? {
            c if c == quote => return Some(()),
            '\\' if quote == '"' => word.push(chars.next_if(|c| "\"\\$`".contains(*c)).unwrap_or('\\')),
            c => word.push(c),
        }
    }
}

/// The rest of `$'...'`.
fn with_escapes(chars: &mut Peekable<Chars>) -> Result<String, &'static str> {
    const BINARY: &str =
        "the command holds bytes that are not text; save the body to a file, and give it as `-d @FILE`";
    let mut bytes = Vec::new();
    loop {
        let c = match chars.next().ok_or(UNCLOSED)? {
            '\'' => return String::from_utf8(bytes).map_err(|_| BINARY),
            '\\' => match chars.next().ok_or(UNCLOSED)? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'u' => char::from_u32(number(chars, 0, 16, 4)).ok_or(BINARY)?,
                kind @ ('x' | '0'..='7') => {
                    let (first, radix) = kind.to_digit(8).map_or((0, 16), |first| (first, 8));
                    bytes.push(number(chars, first, radix, 2) as u8);
                    continue;
                }
                escaped => escaped,
            },
            c => c,
        };
        bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes());
    }
}

fn number(chars: &mut Peekable<Chars>, start: u32, radix: u32, most_digits: usize) -> u32 {
    let digits = std::iter::from_fn(|| chars.next_if(|c| c.is_digit(radix))?.to_digit(radix));
    digits.take(most_digits).fold(start, |number, digit| number * radix + digit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shells_spelling_gives_the_same_words() {
        for pasted in [
            "curl 'http://a/?b=%20&c' \\\n  -d $'{\"it\\'s\":\\n\"\\u0021\\xc3\\xa9\"}' ;",
            "$ curl http://a/?b=%20\\&c \\   -d $'{\"it\\'s\":\\n\"\\041é\"}' | jq .",
            "curl \"http://a/?b=%20&c\" -d \"{\\\"it's\\\":\n\\\"!é\\\"}\"",
            "curl ^\"http://a/?b=^%^20^&c^\" ^\n  -d ^\"^{^\\^\"it's^\\^\":^\n\n^\\^\"^!é^\\^\"^}^\"",
        ] {
            assert_eq!(words(pasted).unwrap(), ["curl", "http://a/?b=%20&c", "-d", "{\"it's\":\n\"!é\"}"], "{pasted}");
        }
        assert_eq!(words("curl 'http://a"), Err(UNCLOSED));
    }
}
