//! Numbers and lists as sentences give them.

use crate::model::{MILLISECOND, Micros, SECOND, milliseconds, seconds};

pub fn number(count: u64) -> String {
    let digits = count.to_string();
    let mut text = String::new();
    for (position, digit) in digits.chars().enumerate() {
        if position > 0 && (digits.len() - position).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 request`, `2,400 requests`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// `1 request was`, `2 requests were`.
pub fn were(count: u64, noun: &str) -> String {
    format!("{} {}", counted(count, noun), if count == 1 { "was" } else { "were" })
}

/// A time in a termination, which is not known to better than a hundredth of a second.
pub fn secs(length: Micros) -> String {
    let length = length.max(0);
    let decimals = if length < SECOND { 2 } else { 1 };
    format!("{:.decimals$} s", seconds(length))
}

/// A setting, as it was made.
pub fn setting(length: Micros) -> String {
    format!("{} s", seconds(length))
}

pub fn latency(length: Micros) -> String {
    match length {
        SECOND.. => format!("{:.2} s", seconds(length)),
        _ if length >= 100 * MILLISECOND => format!("{:.0} ms", milliseconds(length)),
        _ if length >= 10 * MILLISECOND => format!("{:.1} ms", milliseconds(length)),
        _ => format!("{:.2} ms", milliseconds(length)),
    }
}

/// `a`, `a and b`, `a, b and c`.
pub fn listed(items: impl IntoIterator<Item = impl ToString>, conjunction: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {conjunction} {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// Makes a sentence of a clause, or of text that someone else has already ended.
pub fn ended(text: &str) -> String {
    format!("{}.", text.trim_end().trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_have_separators_and_plurals() {
        assert_eq!([1, 999, 1_234_567].map(|count| counted(count, "pod")), ["1 pod", "999 pods", "1,234,567 pods"]);
    }
}
