//! Turns stored values into what a person reads.

pub mod advisory;
pub mod diff;
pub mod evaluation;
pub mod export;
pub mod fix;
pub mod gate;
pub mod markdown;
pub mod session;
pub mod source;
pub mod spreadsheet;
pub mod trace;
pub mod urls;

use std::fmt::Display;

use askama::filters::Safe;
use tracegate_domain::Timestamp;
use tracegate_store::now;

pub use tracegate_domain::{counted, grouped};
pub use tracegate_store::Linked;

/// `no_model` as "no model".
pub fn words(keyword: impl Display) -> String {
    keyword.to_string().replace('_', " ")
}

pub fn date(at: Timestamp) -> String {
    jiff::Timestamp::from_millisecond(at.0).unwrap_or_default().strftime("%Y-%m-%d %H:%M UTC").to_string()
}

pub trait When {
    fn ago(&self) -> Safe<String>;
    fn date(&self) -> String;
}

impl When for Timestamp {
    fn ago(&self) -> Safe<String> {
        let minutes = (now().since(*self).as_secs() / 60) as usize;
        let relative = match minutes {
            0 => "just now".to_owned(),
            1..60 => format!("{minutes} min ago"),
            60..1440 => format!("{} ago", counted(minutes / 60, "hour")),
            _ => format!("{} ago", counted(minutes / 1440, "day")),
        };
        Safe(format!("<span title=\"{}\">{relative}</span>", date(*self)))
    }

    fn date(&self) -> String {
        date(*self)
    }
}

pub fn duration(millis: u64) -> String {
    match millis {
        0..1_000 => format!("{millis} ms"),
        1_000..60_000 => format!("{:.1} s", millis as f64 / 1000.0),
        _ => format!("{} min {} s", millis / 60_000, millis / 1000 % 60),
    }
}

/// An address from outside becomes a link only if following it can do nothing but navigate.
pub fn web_link(url: &str) -> Option<&str> {
    (url.starts_with("https://") || url.starts_with("http://")).then_some(url)
}
