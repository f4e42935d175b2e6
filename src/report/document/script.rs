//! A page's one script.

use base64::Engine;

/// What every page runs.
pub const FRAME: &str = concat!("\"use strict\";\n", include_str!("../../../templates/page/frame.js"));

pub struct Script {
    pub text: String,
    /// Lets the browser run this script and no other.
    pub hash: String,
}

impl Script {
    pub fn of(parts: &[&str]) -> Self {
        // A browser hashes the script after it has dropped the carriage returns that a checkout can have added.
        let text = parts.concat().replace('\r', "");
        let hash = ring::digest::digest(&ring::digest::SHA256, text.as_bytes());
        Self { hash: base64::engine::general_purpose::STANDARD.encode(hash), text }
    }
}
