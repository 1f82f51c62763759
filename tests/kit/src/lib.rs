//! Fakes and builders for tests. No product crate depends on this one, except as a dev-dependency.

