//! Maps of a commit's code, as nodes and edges for `static/map.js` to draw.
//!
//! Invariants:
//! - No file, network, clock or random source is touched: the same snapshot gives the same map.
//! - Nothing is left out silently. A map has its totals, and a cursor for what it does not show.
//! - A node's id is made of paths and qualified names, so it means the same at another commit.
//! - An edge keeps the certainty that the index gave it.

mod change;
mod id;
mod map;
mod repository;

pub use change::{
    ChangeSet, Citation, DiffSide, FileRole, Group, IndexedChange, MapEntry, Neighbour, Placement,
    Prerequisite, ReviewMap, ReviewMapError, ReviewMapQuery, Spot, TouchedSymbol, Tour, TourFinding,
    TourStep, TourUser, TourUsers,
};
pub use map::{Map, MapEdge, MapNode, NodeKind, Relation};
pub use repository::{Atlas, Depth, MapError, MapQuery};
