//! argon2id, with 46 MiB and one pass.

use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use argon2::{Argon2, Params};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Semaphore;

use crate::error::{AppError, Result};

pub const MIN_CHARACTERS: usize = 12;
const MAX_CHARACTERS: usize = 1_000;

/// Of OWASP's equally strong settings, the one above 32 MiB. glibc keeps a smaller block when it is
/// freed, so that each sign-in would leave the process that much larger.
const COST: Params = match Params::new(46 * 1024, 1, 1, None) {
    Ok(cost) => cost,
    Err(_) => panic!("the cost is out of range"),
};

/// Bounds the memory that a flood of sign-ins can take.
static TURNS: Semaphore = Semaphore::const_new(2);

async fn in_turn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let turn = TURNS.acquire().await.map_err(AppError::internal)?;
    let held = move || {
        let _turn = turn;
        work()
    };
    tokio::task::spawn_blocking(held).await.map_err(AppError::internal)
}

pub async fn hash(password: SecretString) -> Result<String> {
    if !(MIN_CHARACTERS..=MAX_CHARACTERS).contains(&password.expose_secret().chars().count()) {
        return Err(AppError::invalid(format!(
            "A password has {MIN_CHARACTERS} to {MAX_CHARACTERS} characters."
        )));
    }
    let hashed =
        in_turn(move || Argon2::from(COST).hash_password(password.expose_secret().as_bytes())).await?;
    Ok(hashed.map_err(AppError::internal)?.to_string())
}

/// Takes as long without a stored hash, so that the time does not tell which logins exist.
pub async fn verify(password: SecretString, stored: Option<String>) -> Result<bool> {
    in_turn(move || {
        let password = password.expose_secret().as_bytes();
        match stored.and_then(|stored| PasswordHash::new(&stored).ok()) {
            Some(stored) => Argon2::from(COST).verify_password(password, &stored).is_ok(),
            None => {
                std::hint::black_box(Argon2::from(COST).hash_password(password)).ok();
                false
            }
        }
    })
    .await
}
