//! Works out a run's budgets from the developer's options and the settings.

use countersign_review::runs::{Budget, Budgets, Run};
use countersign_review::settings::Settings;
use countersign_workspace::{Error, Result};

/// The budgets that the developer sets for one run.
#[derive(Clone, Copy, Debug, Default)]
pub struct BudgetOptions {
    pub steps: Option<u32>,
    pub tokens: Option<u32>,
    pub seconds: Option<u32>,
    /// In US dollars.
    pub cost: Option<f64>,
    /// On a resume, doubles each budget that is used up and that is not set here.
    pub raise: bool,
}

impl BudgetOptions {
    /// A new run's budgets.
    pub fn budgets(self, settings: &Settings) -> Budgets {
        let budget = |limit: Option<u32>, usual| Budget { used: 0, limit: limit.unwrap_or(usual) };
        let usual = settings.budgets;
        Budgets {
            steps: budget(self.steps, usual.steps),
            tokens: Some(budget(self.tokens, usual.tokens)),
            seconds: budget(self.seconds, usual.seconds),
            cost: self.cost.or(usual.cost).map(|limit| Budget { used: 0.0, limit }),
            refused: None,
        }
    }

    /// A resumed run's budgets, or a refusal if one of them leaves it no room.
    pub fn raised(self, run: &Run, settings: &Settings) -> Result<Budgets> {
        let old = run.budgets().unwrap_or_else(|| self.budgets(settings));
        let (tokens, dollars) = old.refused.unwrap_or_default();
        let raised = |Budget { used, limit }: Budget<u32>, refused: u32, given: Option<u32>| {
            let wanted = used.saturating_add(refused);
            let doubled = (self.raise && wanted >= limit).then(|| wanted.saturating_mul(2).max(1));
            Budget { used, limit: given.or(doubled).unwrap_or(limit) }
        };
        let used = old.cost.map_or(0.0, |cost| cost.used);
        let limit = old.cost.map(|cost| cost.limit);
        let wanted = used + dollars;
        let limit = limit.map(|it| if self.raise && wanted >= it { wanted * 2.0 } else { it });
        let budgets = Budgets {
            steps: raised(old.steps, 0, self.steps),
            tokens: old.tokens.map(|old| raised(old, tokens, self.tokens)),
            seconds: raised(old.seconds, 0, self.seconds),
            cost: self.cost.or(limit).map(|limit| Budget { used, limit }),
            refused: old.refused,
        };
        let Some(budget) = budgets.used_up() else {
            return Ok(Budgets { refused: None, ..budgets });
        };
        Err(Error::conflict(format!("its budget of {budget} is used up"))
            .hint("resume it with that budget doubled")
            .terminal_hint(format!(
                "double it with `countersign resume {} --raise`, or give a higher --max-…",
                run.id
            )))
    }
}
