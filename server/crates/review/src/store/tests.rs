use std::time::Duration;

use countersign_workspace::{Error, Hash, Home, Result};
use serde::{Deserialize, Serialize};

use super::Store;
use crate::{EditorId, record};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Note {
    id: EditorId,
    text: String,
}

record!(Note, EditorId, "editors", "note");

fn open() -> (tempfile::TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&Home::at(folder.path()).unwrap()).unwrap();
    (folder, store)
}

fn add(store: &Store, text: &str) -> Result<Note> {
    store.insert(|id| Ok(Note { id, text: text.to_owned() }))
}

#[test]
fn a_failed_transaction_leaves_nothing_of_what_it_nested() {
    let (_folder, store) = open();
    let failed = store.write(|| {
        add(&store, "nested")?;
        store.keep(b"content")?;
        Err::<(), _>(Error::new("no"))
    });
    assert_eq!(failed.unwrap_err().cause, "no");
    assert_eq!(store.all::<Note>().unwrap(), []);
    assert!(store.content(&Hash::of(b"content")).is_err());
}

#[test]
fn an_id_is_never_used_twice() {
    let (_folder, store) = open();
    let first = add(&store, "first").unwrap().id;
    store.delete::<Note>(first).unwrap();
    assert_ne!(add(&store, "second").unwrap().id, first);
    assert_eq!(store.get::<Note>(first).unwrap_err().cause, "there is no note e1");
}

#[test]
fn a_waiting_peer_sees_what_another_writes() {
    let (_folder, store) = open();
    let (home, mut writer) = (store.home.clone(), None);
    let written = store.wait(Some(Duration::from_secs(60)), || {
        let notes = store.all::<Note>()?;
        let home = home.clone();
        writer.get_or_insert_with(|| std::thread::spawn(move || add(&Store::open(&home)?, "news")));
        Ok(notes.into_iter().next())
    });
    assert_eq!(written.unwrap(), Some(writer.unwrap().join().unwrap().unwrap()));
}

#[test]
fn a_store_of_a_later_format_is_refused_untouched() {
    let (_folder, store) = open();
    store.execute("PRAGMA user_version = 99", []).unwrap();
    let refusal = Store::open(&store.home).err().unwrap();
    assert!(refusal.cause.ends_with("a newer Countersign wrote this store (format 99)"));
    assert_eq!(store.values::<u32>("PRAGMA user_version", []).unwrap(), [99]);
}

#[test]
fn a_content_comes_back_as_it_was_or_is_called_damaged() {
    let (_folder, store) = open();
    let noise = Vec::from_iter((0..200_u8).flat_map(|at| Hash::of(&[at]).0.into_bytes()));
    for content in [Vec::new(), b"short".to_vec(), noise, b"a line\n".repeat(100_000)] {
        assert_eq!(store.content(&store.keep(&content).unwrap()).unwrap(), content);
    }
    let hash = store.keep(&b"a line\n".repeat(1000)).unwrap();
    let cut = "UPDATE contents SET bytes = substr(bytes, 1, length(bytes) - 1) WHERE hash = ?";
    store.execute(cut, [&hash.0]).unwrap();
    assert!(store.content(&hash).unwrap_err().cause.ends_with("is damaged"));
}

#[test]
fn a_restored_content_that_a_snapshot_has_too_outlives_that_copy() {
    let ((_folder, store), (other, backup)) = (open(), open());
    let hash = backup.keep(b"content").unwrap();
    store.keep_copies(&[(&hash, b"content")]).unwrap();
    assert_eq!(store.copied_contents().unwrap(), [hash]);
    store.absorb(&other.path().join("store.db"), || Ok(())).unwrap();
    assert_eq!(store.copied_contents().unwrap(), []);
}
