//! A change and what it reaches: the Review Map and the Change Tour.

mod indexed;
mod neighbours;
mod order;
mod review_map;
mod role;
mod set;
mod tour;
mod users;

pub use indexed::{IndexedChange, TouchedSymbol};
pub use neighbours::{Group, Neighbour};
pub use review_map::{MapEntry, ReviewMap, ReviewMapError, ReviewMapQuery};
pub use role::FileRole;
pub use set::{ChangeSet, Citation, DiffSide, Spot};
pub use tour::{Placement, Prerequisite, Tour, TourFinding, TourStep, TourUser, TourUsers};

/// Follows every statement that the index has no edge.
const NOT_PROOF: &str = "That is incomplete context, not proof that there is none.";
