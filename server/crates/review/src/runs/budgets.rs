//! What a run may spend, and has spent.

use std::fmt::{self, Display};

use countersign_workspace::count;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Budgets {
    pub steps: Budget<u32>,
    pub tokens: Option<Budget<u32>>,
    pub seconds: Budget<u32>,
    /// In US dollars.
    pub cost: Option<Budget<f64>>,
    /// The tokens and dollars of a turn that did not start, because its input would not fit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(skip)]
    pub refused: Option<(u32, f64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Budget<T> {
    pub used: T,
    pub limit: T,
}

impl Budgets {
    /// The first budget that leaves no room, such as "25 steps".
    pub fn used_up(&self) -> Option<String> {
        let (tokens, dollars) = self.refused.unwrap_or_default();
        let tokens = self.tokens.map(|it| Budget { used: it.used.saturating_add(tokens), ..it });
        let counted =
            [(Some(self.steps), "step"), (tokens, "token"), (Some(self.seconds), "second")];
        let mut counted = counted.into_iter().filter_map(|(budget, noun)| Some((budget?, noun)));
        let counted = counted.find(|(budget, _)| budget.used >= budget.limit);
        let cost = self.cost.filter(|cost| cost.used + dollars >= cost.limit);
        counted
            .map(|(budget, noun)| count(budget.limit as usize, noun))
            .or(cost.map(|cost| format!("${:.2}", cost.limit)))
    }
}

impl Display for Budgets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { steps, tokens, seconds, cost, .. } = self;
        write!(f, "{} of {} steps, ", steps.used, steps.limit)?;
        tokens.iter().try_for_each(|it| write!(f, "{} of {} tokens, ", it.used, it.limit))?;
        write!(f, "{} of {} seconds", seconds.used, seconds.limit)?;
        cost.iter().try_for_each(|cost| write!(f, ", ${:.2} of ${:.2}", cost.used, cost.limit))
    }
}
