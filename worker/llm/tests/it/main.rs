mod answers;
mod failures;
mod journal;
mod limits;
mod masking;
mod support;
mod tools;
