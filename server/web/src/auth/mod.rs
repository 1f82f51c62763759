mod access;
mod address;
mod gate;
pub mod password;
mod scope;
mod session;

pub use access::{
    Access, Admin, FindingAccess, FixAccess, Level, Maintainer, Member, PullAccess, RunAccess, SessionAccess,
};
pub use address::ClientAddress;
pub use gate::{Caller, Standing, gate, is_public};
pub use session::{Browser, SignIn, session_layer, sign_in, signed_in_user};
