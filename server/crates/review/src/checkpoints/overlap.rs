//! Books a change when several commands could have made it, or one that may never have run.

use std::collections::HashSet;
use std::mem::take;

use countersign_workspace::{Result, Workspace};

use super::checkpoint::{Changes, Checkpoint, Held};
use crate::journal::{Draft, Entry, Journal, Origin};
use crate::store::Store;

/// Changes that are ready to be booked to a command.
pub(super) struct Booking {
    changes: Changes,
    drafts: Vec<Draft>,
}

impl Booking {
    pub fn new(store: &Store, running: &Checkpoint, changes: Changes) -> Result<Self> {
        let own = if running.is_asked_about { Changes::default() } else { changes.clone() };
        Ok(Self { drafts: drafts(store, running, own)?, changes })
    }
}

/// Books changes to `running`, and shares them with the other runs whose commands were open.
/// Returns the last entry that `running` got.
pub(super) fn book(store: &Store, running: &Checkpoint, booking: Booking) -> Result<Option<Entry>> {
    let Booking { changes, drafts } = booking;
    let mut rivals = store.all::<Checkpoint>()?;
    rivals.retain(|other| running.competes_with(other));
    if running.is_asked_about {
        let held = (!changes.is_empty()).then_some(Held::Unbooked(changes));
        let asked = rivals.iter().chain([running]).filter(|open| open.is_asked_about);
        return asked.into_iter().try_for_each(|open| hold(store, open, &held)).map(|()| None);
    }
    release(store, running)?;
    let entries = record(store, drafts)?;
    let booked = Vec::from_iter(entries.iter().map(|entry| Held::Booked(entry.id)));
    for rival in &rivals {
        match rival.is_asked_about {
            true => hold(store, rival, &booked)?,
            false => entries.iter().try_for_each(|it| share(store, it, rival))?,
        }
    }
    Ok(entries.into_iter().next_back())
}

/// Books what was held back for a command, now that it is known to have run.
fn release(store: &Store, command: &Checkpoint) -> Result<()> {
    for held in store.find::<Checkpoint>(command.id)?.into_iter().flat_map(|open| open.held) {
        match &held {
            Held::Booked(entry) => share(store, &store.get(*entry)?, command)?,
            Held::Unbooked(changes) => {
                let entries = record(store, drafts(store, command, changes.clone())?)?;
                // Another command that was asked about may turn out to have run as well.
                for mut other in store.all::<Checkpoint>()? {
                    let Some(at) = other.held.iter().position(|it| *it == held) else { continue };
                    other.held.splice(at..=at, entries.iter().map(|it| Held::Booked(it.id)));
                    store.put(&other)?;
                }
            }
        }
    }
    Ok(())
}

fn hold<'a>(
    store: &Store,
    command: &Checkpoint,
    held: impl IntoIterator<Item = &'a Held>,
) -> Result<()> {
    let Some(mut open) = store.find::<Checkpoint>(command.id)? else { return Ok(()) };
    open.held.extend(held.into_iter().cloned());
    store.put(&open)
}

/// An entry names a file only once, so one that was edited both before and after version control
/// moved it takes several.
fn drafts(store: &Store, command: &Checkpoint, mut changes: Changes) -> Result<Vec<Draft>> {
    let mut drafts = Vec::new();
    while !changes.is_empty() {
        let mut seen = HashSet::new();
        let writes = changes.writes.extract_if(.., |it| seen.insert(it.path.clone())).collect();
        let origin = Origin::Command {
            command: command.command.clone(),
            uncovered: take(&mut changes.uncovered),
            ignored: take(&mut changes.ignored),
            twins: Vec::new(),
        };
        drafts.push(Draft::new(store, command.run, command.step, origin, writes)?);
    }
    Ok(drafts)
}

fn record(store: &Store, drafts: Vec<Draft>) -> Result<Vec<Entry>> {
    drafts.into_iter().map(|draft| draft.record(store)).collect()
}

fn share(store: &Store, entry: &Entry, with: &Checkpoint) -> Result<()> {
    Journal { store }.share(entry.id, with.run, with.step, &with.command, &with.workspace)
}

impl Checkpoint {
    /// Whether what this checkpoint sees may be the doing of the `other` command.
    pub(super) fn competes_with(&self, other: &Self) -> bool {
        // A work tree is no part of the workspace in whose folder it lies.
        let is_around = other.workspace.contains(&self.workspace.root)
            && !Workspace::is_repository(&self.workspace.root);
        other.ready
            && other.id != self.id
            && (self.workspace.contains(&other.workspace.root) || is_around)
            && !self.callers.contains(&other.id)
            && !other.callers.contains(&self.id)
    }
}
