//! The Builder's view of a run's plan: the graph of what its steps need and produce, the ledger,
//! and the plan as a document and as a report.

mod checklist;
mod document;
pub(crate) mod graph;
mod ledger;
mod outside;
mod remedy;
mod report;
mod rounds;

pub use self::checklist::edit_plan;
pub use self::document::plan_document;
pub use self::ledger::{Plan, Requirement, RequirementState};
pub(crate) use self::ledger::{has, has_for_gaps};
pub use self::outside::{raise_gap, report_steps};
pub(crate) use self::remedy::Remedy;
pub use self::report::Report;
pub(crate) use self::rounds::{Rounds, Stall};
