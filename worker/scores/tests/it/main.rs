#![allow(clippy::unwrap_used)]

mod cases;
mod published;
mod summary;
