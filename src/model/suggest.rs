//! What a user probably meant.

use std::fmt::Display;

/// Letter case, hyphens and underscores make no difference between words.
pub fn folded(word: &str) -> String {
    word.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = folded(&typed.chars().take(100).collect::<String>());
    let distances = known.into_iter().map(|word| (strsim::osa_distance(&typed, &folded(word)), word));
    distances
        .filter(|(distance, word)| *distance <= word.len().div_ceil(4))
        .min_by_key(|near| near.0)
        .map(|near| near.1)
}

/// The end of a message: the nearest of the known words, or else all of them.
pub fn advice(typed: &str, known: &[impl AsRef<str>]) -> String {
    let (start, words) = (folded(typed), || known.iter().map(AsRef::as_ref));
    match nearest(typed, words()).or_else(|| words().find(|word| start.len() > 3 && folded(word).starts_with(&start))) {
        Some(word) => format!("did you mean `{word}`?"),
        None => format!("use {}", either(words())),
    }
}

/// As "`a`, `b` or `c`".
pub fn either(words: impl IntoIterator<Item = impl Display>) -> String {
    let words: Vec<_> = words.into_iter().map(|word| format!("`{word}`")).collect();
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => words.concat(),
    }
}

/// A typed value, short enough for a message, and without what could be a URL's secrets.
pub fn quoted(typed: &str) -> String {
    let public = &typed[..secret_start(typed).unwrap_or(typed.len())];
    let shown: String = public.chars().take_while(|c| *c != '\n').take(60).collect();
    format!("`{shown}{}`", if shown.len() < typed.len() { "..." } else { "" })
}

/// Where text that may be a URL can begin to hold a password, a token or a query.
pub fn secret_start(text: &str) -> Option<usize> {
    let password = text.find(':').filter(|colon| text[*colon..].contains('@'));
    let marks = [text.find("://").map(|at| at + 2), text.find('?'), password];
    marks.into_iter().flatten().min().map(|at| at + 1)
}

/// One of an enum's values, by its name in any letter case.
pub fn choose<T: strum::IntoEnumIterator + Display>(what: &str, typed: &str) -> Result<T, String> {
    T::iter()
        .find(|choice| folded(&choice.to_string()) == folded(typed))
        .ok_or_else(|| format!("{} is not {what}; {}", quoted(typed), advice(typed, &names::<T>())))
}

pub fn names<T: strum::IntoEnumIterator + Display>() -> Vec<String> {
    T::iter().map(|choice| choice.to_string()).collect()
}
