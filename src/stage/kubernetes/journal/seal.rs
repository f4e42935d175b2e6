//! Keeping a workload's values from those who may read only Leases.
//!
//! What the journal says of a workload is encrypted, and the key is a label on that workload for as long as there is
//! something to undo. So it takes the right to read the workload, which shows the same values, and no right to Secrets.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::rand::{SystemRandom, generate};

/// Not an annotation: controllers copy those to their revisions, and `kubectl rollout undo` copies them back.
pub const KEY_LABEL: &str = "draingauge/journal-key";

/// 128 random bits, as 32 characters.
pub fn new_key() -> Option<String> {
    Some(format!("{:032x}", u128::from_le_bytes(generate(&SystemRandom::new()).ok()?.expose())))
}

fn cipher(key: &str) -> Option<LessSafeKey> {
    UnboundKey::new(&CHACHA20_POLY1305, key.as_bytes()).ok().map(LessSafeKey::new)
}

pub fn seal(key: &str, mut bytes: Vec<u8>) -> Option<String> {
    let nonce: [u8; NONCE_LEN] = generate(&SystemRandom::new()).ok()?.expose();
    cipher(key)?.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes).ok()?;
    Some(STANDARD.encode([&nonce[..], &bytes].concat()))
}

/// Gives nothing for another key, or for text that has been altered.
pub fn open(key: &str, sealed: &str) -> Option<Vec<u8>> {
    let mut bytes = STANDARD.decode(sealed).ok()?;
    let (nonce, rest) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
    Some(cipher(key)?.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), rest).ok()?.to_vec())
}
