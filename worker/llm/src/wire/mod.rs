//! The JSON of chat completions, as the servers that claim to speak it really write and read it.

mod body;
mod completion;
mod failure;

pub(crate) use body::{Dialect, request_body};
pub(crate) use completion::Completion;
pub(crate) use failure::{Failure, excerpt};
