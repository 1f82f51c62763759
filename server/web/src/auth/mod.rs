mod access;
mod address;
mod gate;
pub mod password;
mod session;

pub use access::{
    Access, Admin, FindingAccess, FixAccess, Level, Maintainer, Member, PullAccess, RunAccess, SessionAccess,
};
pub use address::ClientAddress;
pub use gate::{Caller, Standing, gate, is_public};
pub use session::{session_layer, sign_in};
