pub mod admin;
pub mod doctor;
pub mod index;
pub mod migrate;
pub mod review;
pub mod server;
pub mod up;
pub mod worker;
