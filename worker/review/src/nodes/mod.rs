//! The seven nodes, each of which records its own steps.

pub mod code_analyst;
pub mod context_resolver;
pub mod planner;
pub mod report_composer;
pub mod repository_retriever;
pub mod risk_reviewer;
pub mod verifier;
