//! Each test runs on every kind of host: see `hosts`. What a guard must refuse is also done without the sandbox, where
//! it must succeed, and is aimed only at files, sockets and processes that the test has made.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "all of it is test code")]

mod files;
mod hosts;
mod lifetime;
mod limits;
mod network;
mod processes;
mod running;
mod site;
mod toolchains;
