#![allow(clippy::unwrap_used)]

#[cfg(target_os = "linux")]
mod against_bash;
mod commands;
mod language;
mod limits;
mod programs;
mod summary;
