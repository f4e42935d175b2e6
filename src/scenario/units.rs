//! Lengths of time, rates and shares, as people type them.

use std::time::Duration;

use super::limits;
use crate::model::quantity::{leading_number, number, seconds_in, timespan};
use crate::model::suggest::quoted;

/// Reads `30`, `30s`, `1.5 s`, `250ms` or `1m30s`. A bare number is seconds.
pub fn parse_duration(typed: &str) -> Result<Duration, String> {
    let seconds = number(typed.trim())
        .or_else(|| timespan(typed))
        .ok_or_else(|| format!("{} is not a duration; write it as `30s`, `250ms` or `1m30s`", quoted(typed)))?;
    if seconds > limits::DURATION.as_secs_f64() {
        return Err(format!("{} is longer than the limit of {}h", quoted(typed), limits::DURATION.as_secs() / 3600));
    }
    Ok(Duration::from_micros((seconds * 1e6).round() as u64))
}

/// The form that `parse_duration` reads back.
pub fn format_duration(length: Duration) -> String {
    match length.as_micros() {
        micros @ 1..1_000_000 => format!("{}ms", micros as f64 / 1e3),
        micros => format!("{}s", micros as f64 / 1e6),
    }
}

/// Reads `200`, `200/s`, `200 rps` or `30/min` as requests a second.
pub fn parse_rate(typed: &str) -> Result<f64, String> {
    let text = typed.trim().to_lowercase();
    let with_unit = || {
        let (count, unit) = leading_number(&text)?;
        match unit.split_once('/').map(|(what, per)| (what.trim(), per.trim())) {
            None if matches!(unit, "rps" | "qps") => Some(count),
            Some(("" | "r" | "req" | "requests", per)) => Some(count / seconds_in(per).or_else(|| timespan(per))?),
            _ => None,
        }
    };
    match number(&text).or_else(with_unit) {
        Some(rate) if (limits::LEAST_RATE..=limits::RATE).contains(&rate) => Ok(rate),
        Some(_) => Err(format!(
            "the rate {} is outside the limits of {} to {} requests a second",
            quoted(typed),
            limits::LEAST_RATE,
            limits::RATE
        )),
        None => Err(format!("{} is not a rate; write requests a second, as `200` or `200/s`", quoted(typed))),
    }
}

/// Reads `1000`, `64KiB/s` or `2 MB/s` as bytes a second.
pub fn parse_byte_rate(typed: &str) -> Result<u64, String> {
    let text = typed.trim().to_lowercase();
    let rate = leading_number(text.trim_end_matches("/s")).and_then(|(count, unit)| {
        let bytes = match unit.strip_suffix('b').unwrap_or(unit) {
            "" => 1,
            "k" => 1_000,
            "ki" => 1 << 10,
            "m" => 1_000_000,
            "mi" => 1 << 20,
            _ => return None,
        };
        Some(count * f64::from(bytes))
    });
    rate.filter(|rate| (1.0..=1e10).contains(rate))
        .map(|rate| rate as u64)
        .ok_or_else(|| format!("{} is not a speed; write bytes a second, as `1000` or `64KiB/s`", quoted(typed)))
}

/// Reads `1%` or `0.01`. All of the requests is no share to tolerate, and a bare `1` may have meant 1%.
pub fn parse_share(typed: &str) -> Result<f64, String> {
    let text = typed.trim();
    let share = text.strip_suffix('%').map_or_else(|| number(text), |percent| Some(number(percent.trim())? / 100.0));
    share
        .filter(|share| *share < 1.0)
        .ok_or_else(|| format!("{} is not a share below 100%; write it as `1%` or `0.01`", quoted(typed)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_may_be_typed_in_many_ways() {
        for typed in ["90", "90s", "90 S", "1m30s", "1m 30s", "1.5 min", "90000ms", " 90 seconds "] {
            assert_eq!(parse_duration(typed), Ok(Duration::from_secs(90)), "{typed}");
        }
    }

    #[test]
    fn an_ambiguous_or_endless_duration_is_refused() {
        for typed in ["", "s", "-1s", "1,5s", "1m30", "1:30", "inf", "NaN", "1e99", "25h", "2 weeks"] {
            assert!(parse_duration(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn a_rate_is_read_as_requests_a_second() {
        for typed in ["200", "200/s", "200 / S", "200rps", "200 req/s", "12000/min", "2000/10s", "2e2"] {
            assert_eq!(parse_rate(typed), Ok(200.0), "{typed}");
        }
        for typed in ["0", "-5", "1,000", "fast", "1e9", "5/0s", "0/0s"] {
            assert!(parse_rate(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn speeds_and_shares_take_their_units() {
        assert_eq!((parse_byte_rate("64KiB/s"), parse_byte_rate("2 MB")), (Ok(65_536), Ok(2_000_000)));
        assert_eq!((parse_share("5 %"), parse_share("0.05")), (Ok(0.05), Ok(0.05)));
        assert!(parse_share("1").is_err() && parse_byte_rate("0").is_err());
    }
}
