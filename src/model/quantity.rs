//! Numbers and lengths of time, as people type them in keys, flags and gates.

/// Reads `30s`, `1.5 s`, `250ms` or `1m30s` as seconds. Each number needs its unit.
pub fn timespan(text: &str) -> Option<f64> {
    let text = text.to_lowercase();
    let (mut rest, mut total) = (text.trim(), None);
    while !rest.is_empty() {
        let (count, after) = leading_number(rest)?;
        let (unit, after) = after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
        total = Some(total.unwrap_or(0.0) + count * seconds_in(unit)?);
        rest = after.trim_start();
    }
    total
}

pub fn seconds_in(unit: &str) -> Option<f64> {
    Some(match unit {
        "us" | "µs" | "μs" => 1e-6,
        "ms" | "msec" | "millisecond" | "milliseconds" => 1e-3,
        "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
        "h" | "hr" | "hour" | "hours" => 3600.0,
        "d" | "day" | "days" => 86_400.0,
        _ => return None,
    })
}

/// Rust's own parser also takes signs, `inf` and `NaN`.
pub fn number(text: &str) -> Option<f64> {
    let is_unsigned = text.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    text.replace('_', "").parse().ok().filter(|_| is_unsigned)
}

pub fn leading_number(text: &str) -> Option<(f64, &str)> {
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.' && c != '_').unwrap_or(text.len());
    Some((number(&text[..end])?, text[end..].trim_start()))
}
