//! The store as the crates above this one use it for records of their own.

use std::marker::PhantomData;

use countersign_workspace::Result;

use super::{Record, Store};

/// A record of a crate above this one. Those of this crate change only through their subjects.
pub trait OwnRecord: Record {}

pub struct Table<'a, R>(&'a Store, PhantomData<R>);

impl<'a, R: OwnRecord> Table<'a, R> {
    pub(crate) fn new(store: &'a Store) -> Self {
        Self(store, PhantomData)
    }

    pub fn insert(&self, make: impl FnOnce(R::Id) -> Result<R>) -> Result<R> {
        self.0.insert(make)
    }

    pub fn put(&self, record: &R) -> Result<()> {
        self.0.put(record)
    }

    pub fn find(&self, id: R::Id) -> Result<Option<R>> {
        self.0.find(id)
    }

    /// The records that meet an SQL `condition`.
    pub fn select<const N: usize>(&self, condition: &str, values: [&str; N]) -> Result<Vec<R>> {
        self.0.select(condition, rusqlite::params_from_iter(values))
    }

    pub fn delete(&self, id: R::Id) -> Result<()> {
        self.0.delete::<R>(id)
    }
}
