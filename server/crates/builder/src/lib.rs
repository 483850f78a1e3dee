//! The Builder: its loop, models, tools and sandbox.

pub mod acp;
pub mod ask;
pub mod budgets;
pub mod build;
pub mod command;
mod context;
pub mod driver;
mod feedback;
pub mod fetch;
pub mod launch;
mod mcp;
pub mod models;
pub mod plans;
pub mod recipes;
pub mod repair;
pub mod runtime;
pub mod sandbox;
pub mod search;
pub mod tools;
mod turns;
mod web;
