//! Search as the command line, the Builder, MCP and Ask use it: the index, and the embedding model
//! that the settings name.

use std::time::{Duration, Instant};

use countersign_knowledge::{Ranked, Space};
use countersign_review::Peer;
use countersign_workspace::{Error, Result, Workspace, count};
use tokio::time::timeout;

use crate::models::Model;
pub use countersign_knowledge::{By, Index, Passage, Progress, Query};

pub struct Search {
    pub index: Index,
    /// The embedding model, as `PROVIDER:NAME`.
    pub model: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Found {
    /// Best first.
    pub passages: Vec<Passage>,
    /// The ranking that was used, which is words only if vectors failed.
    pub by: By,
    /// Why the ranking is not the one that was asked for, or is incomplete.
    pub notice: Option<String>,
}

/// Small enough for any server's limit on one request, and for a CPU within the idle time-out.
const BATCH: usize = 32;
/// A local server may first have to load the model.
const QUERY_LIMIT: Duration = Duration::from_secs(30);
/// How long one search spends on passages that have no vector yet.
const CATCH_UP: Duration = Duration::from_secs(10);
/// More of a query than this is not embedded.
const LONGEST_QUERY: usize = 2048;

impl Search {
    pub fn new(peer: &Peer, workspace: &Workspace) -> Result<Self> {
        let model = peer.settings(workspace)?.embedding_model;
        Ok(Self { index: Index::new(&peer.home, workspace), model })
    }

    pub fn with_progress(self, progress: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        Self { index: self.index.with_progress(progress), ..self }
    }

    /// Brings the index up to date and searches it. Where vectors fail, words still answer.
    pub async fn find(&self, query: &Query) -> Result<Found> {
        let notice = match &self.model {
            _ if query.by == By::Words || query.text.trim().is_empty() => None,
            None if query.by == By::Both => None,
            None => Some("Searched by words only: no embedding_model is set.".to_owned()),
            Some(name) => match self.find_with(name, query).await {
                Ok(found) => return Ok(found),
                Err(error) => Some(format!("Searched by words only: {}.", error.cause)),
            },
        };
        Ok(Found { passages: self.rank(query, None).await?.passages, by: By::Words, notice })
    }

    /// Gives every indexed passage a vector, if there is a model.
    pub async fn embed_all(&self) -> Result<()> {
        let Some(name) = &self.model else { return Ok(()) };
        let (model, space, _) = connect(name, "dimensions").await?;
        self.embed(&model, &space, Duration::MAX).await
    }

    async fn find_with(&self, name: &str, query: &Query) -> Result<Found> {
        let text = &query.text[..query.text.floor_char_boundary(LONGEST_QUERY)];
        let (model, space, vector) = within_limit(name, connect(name, text)).await?;
        let rank = || self.rank(query, Some((space.clone(), vector.clone())));
        let mut ranked = rank().await?;
        if ranked.unembedded > 0 {
            // A slow server is not an error: the finished vectors are kept, and a notice counts the
            // missing ones.
            let catch_up = timeout(QUERY_LIMIT, self.embed(&model, &space, CATCH_UP));
            catch_up.await.unwrap_or(Ok(()))?;
            ranked = rank().await?;
        }
        let notice = (ranked.unembedded > 0).then(|| {
            let passages = count(ranked.unembedded, "passage");
            format!("There is no vector yet for {passages}; `countersign index` makes them all.")
        });
        Ok(Found { passages: ranked.passages, by: query.by, notice })
    }

    async fn rank(&self, query: &Query, vector: Option<(Space, Vec<f32>)>) -> Result<Ranked> {
        let query = query.clone();
        self.on_thread(move |index| {
            index.search(&query, vector.as_ref().map(|(space, vector)| (space, &vector[..])))
        })
        .await
    }

    async fn embed(&self, model: &Model, space: &Space, limit: Duration) -> Result<()> {
        let (started, own) = (Instant::now(), space.clone());
        let ids = self.on_thread(move |index| index.unembedded(&own)).await?;
        let (mut done, total) = (0, ids.len());
        for batch in ids.chunks(BATCH).take_while(|_| started.elapsed() < limit) {
            let (ids, space) = (batch.to_vec(), space.clone());
            let texts = self.on_thread(move |index| index.texts_to_embed(&ids)).await?;
            let vectors = model.embed(&texts).await?;
            self.on_thread(move |index| index.keep_vectors(&space, &texts, &vectors)).await?;
            done += batch.len();
            self.index.report(Progress::Embedding { done, total });
        }
        Ok(())
    }

    async fn on_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Index) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let index = self.index.clone();
        crate::runtime::on_thread(move || work(&index)).await
    }
}

/// The model, and its vector for `text`, which tells its dimensions.
async fn connect(name: &str, text: &str) -> Result<(Model, Space, Vec<f32>)> {
    let model = Model::resolve(Some(name)).await?;
    let vector = model.embed(&[text.to_owned()]).await?.pop().unwrap_or_default();
    let space = Space { model: model.name().to_owned(), dimensions: vector.len() };
    Ok((model, space, vector))
}

async fn within_limit<T>(name: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Err(Error::new(format!("{name} took more than {QUERY_LIMIT:?}")));
    timeout(QUERY_LIMIT, work).await.unwrap_or_else(late)
}
