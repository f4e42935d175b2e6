//! Keeps text from users and servers as text, wherever it is shown.

/// Control characters, those that reorder the text around them, and those that XML forbids.
fn is_hidden(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// One line, with nothing that a terminal would act on.
pub fn line(text: &str) -> String {
    let shown = |c| match c {
        '\n' | '\r' | '\t' => ' ',
        c if is_hidden(c) => '\u{fffd}',
        c => c,
    };
    text.chars().map(shown).collect()
}

/// A whole page without the hidden characters that a template's own escaping lets through.
pub fn page(html: &str) -> String {
    html.replace(|c: char| is_hidden(c) && !c.is_ascii_whitespace(), "\u{fffd}")
}

/// A CSV cell that a spreadsheet will not take for a formula, even where it splits cells at semicolons.
/// Quoting is left to the CSV writer.
pub fn cell(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    let mut at_start = true;
    for c in line(text).chars() {
        if at_start && matches!(c, '=' | '+' | '-' | '@') {
            safe.push('\'');
        }
        at_start = c == ';' || at_start && (c.is_whitespace() || c == '"');
        safe.push(c);
    }
    safe
}

/// Text or an attribute's value, in XML or HTML. Line ends are kept.
pub fn xml(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '&' | '<' | '>' | '"' | '\'' | '\n' => safe += &format!("&#{};", u32::from(c)),
            c if is_hidden(c) => safe.push('\u{fffd}'),
            c => safe.push(c),
        }
    }
    safe
}

/// One line of GitHub's Markdown, in a table or out of one, that makes no markup, link or mention.
pub fn markdown(text: &str) -> String {
    without_markup(line(text).trim())
}

fn without_markup(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let numbers_a_list = || after.starts_with(' ') && before.bytes().all(|byte| byte.is_ascii_digit());
        let is_markup = match c {
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '#' | '$' => true,
            '-' | '+' | '=' => at == 0,
            ':' => after.starts_with("//"),
            '.' => before.ends_with("www") || numbers_a_list(),
            ')' => numbers_a_list(),
            _ => false,
        };
        if is_markup {
            safe.push('\\');
        }
        safe.push(c);
        // GitHub finds mentions and references after it has read the backslashes.
        if c == '@' || c == '#' {
            safe += "&#8203;";
        }
    }
    safe
}

/// Our own sentences put code between backticks. Text alternates with code, unless the backticks do not pair up.
fn pieces(sentence: &str) -> Vec<&str> {
    let pieces: Vec<_> = sentence.split('`').collect();
    match &pieces[..] {
        [_, inner @ .., _] if inner.len() % 2 == 1 && inner.iter().all(|piece| !piece.is_empty()) => pieces,
        _ => vec![sentence],
    }
}

/// HTML in which what stands between backticks is code.
pub fn html_prose(sentence: &str) -> String {
    let shown = |(at, piece)| if at % 2 == 1 { format!("<code>{}</code>", xml(piece)) } else { xml(piece) };
    pieces(sentence).into_iter().enumerate().map(shown).collect()
}

/// As `markdown`, but what stands between backticks stays code. Not for a table, where a bar ends even code.
pub fn markdown_prose(sentence: &str) -> String {
    let shown = |(at, piece)| if at % 2 == 1 { format!("`{piece}`") } else { without_markup(piece) };
    pieces(line(sentence).trim()).into_iter().enumerate().map(shown).collect()
}

/// A fenced block of Markdown that nothing in it can close.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let lines: String = text.lines().map(|text| line(text) + "\n").collect();
    format!("{fence}{language}\n{lines}{fence}\n")
}

/// JSON that cannot end the script element that holds it.
pub fn script_json(value: &serde_json::Value) -> String {
    value.to_string().replace('<', "\\u003c")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_holds_no_escape_sequence_or_change_of_direction() {
        assert_eq!(line("a\x1b[2J\r\n\u{202e}\u{9b}é"), "a\u{fffd}[2J  \u{fffd}\u{fffd}é");
    }

    #[test]
    fn a_cell_never_begins_a_formula() {
        assert_eq!(cell("=1+1"), "'=1+1");
        assert_eq!(cell("\t @SUM(A1)"), "  '@SUM(A1)");
        assert_eq!(cell("a;-2+3"), "a;'-2+3");
        assert_eq!(cell("web-5c9d=x"), "web-5c9d=x");
    }

    #[test]
    fn xml_holds_no_markup_and_nothing_that_a_parser_refuses() {
        assert_eq!(xml("<a b=\"&\">\0\n"), "&#60;a b=&#34;&#38;&#34;&#62;\u{fffd}&#10;");
    }

    #[test]
    fn markdown_makes_no_image_link_mention_list_or_cell() {
        assert_eq!(markdown("![x](http://h) | <b>\n@all"), r"!\[x\](http\://h) \| \<b\> @&#8203;all");
        assert_eq!(markdown("    - www.h"), r"\- www\.h");
        assert_eq!(markdown("1. web-1 lost 0.5 s (of 2)."), r"1\. web-1 lost 0.5 s (of 2).");
    }

    #[test]
    fn only_backticks_that_pair_up_make_code() {
        assert_eq!(html_prose("Add `<a>` <b>"), "Add <code>&#60;a&#62;</code> &#60;b&#62;");
        assert_eq!(markdown_prose(r"Add \`<a>` <b>"), r"Add \\`<a>` \<b\>");
        assert_eq!(markdown_prose("`a``<b>`"), r"\`a\`\`\<b\>\`");
        assert_eq!(markdown_prose("one ` <b>"), r"one \` \<b\>");
    }

    #[test]
    fn a_fence_is_longer_than_any_in_its_text() {
        assert_eq!(fenced("yaml", "a: 1\n````\n"), "`````yaml\na: 1\n````\n`````\n");
    }

    #[test]
    fn json_cannot_close_its_script() {
        assert_eq!(script_json(&"</script><!--".into()), r#""\u003c/script>\u003c!--""#);
    }
}
