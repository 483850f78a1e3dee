//! Checks that a build ends within its caps, whatever the model replies.

use std::sync::Arc;

use crate::plans::{RequirementState, Rounds};
use countersign_review::steps::{NewStep, StepState};
use countersign_workspace::Home;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use super::*;
use crate::launch::LiveRun;
use crate::plans::Plan;
use countersign_review::runs::Status;

const STEPS: u32 = 4;
const TURNS: u32 = 8;
/// Planning, the first step, each completed step and each escalation begin a new count of turns.
const MOST_TURNS: u32 = (2 + STEPS + Rounds::CAP) * TURNS + Rounds::CAP * escalation::TURNS;
const NAMES: [&str; 5] = ["a.txt", "b.txt", "c.txt", "notes", "the real totals"];

fn drafts() -> impl Strategy<Value = Vec<NewStep>> {
    let names = || subsequence(NAMES.map(str::to_owned).to_vec(), 0..=1);
    let draft = ("[A-Z]", names(), names());
    let draft = draft.prop_map(|(title, needs, produces)| NewStep { title, needs, produces });
    prop::collection::vec(draft, 1..=3)
}

/// Every tool gets every argument, and takes those that it knows.
fn call() -> impl Strategy<Value = Value> {
    let tools = "plan replan complete_step complete_step finish raise_requirement write_file \
        insert_steps insert_steps narrow narrow surrender read_file nonsense";
    let tools: Vec<_> = tools.split(' ').collect();
    (select(tools), select(&NAMES[..]), drafts(), any::<bool>()).prop_map(
        |(tool, name, steps, bare)| {
            let steps =
                if bare { json!([{"title": "Make it", "produces": [name]}]) } else { json!(steps) };
            json!({"name": tool, "arguments": {
                "steps": steps, "unmet": "It", "missing": name, "path": name, "content": "x",
                "title": format!("Without {name}"), "left_out": name, "summary": "All done",
            }})
        },
    )
}

/// The replies go round for as many turns as the caps allow, and no longer.
async fn check(recipe: Option<Vec<NewStep>>, replies: Vec<Vec<Value>>) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (home, root) = (Home::at(&folder.path().join("home"))?, folder.path().join("work"));
    std::fs::create_dir_all(&home.settings).unwrap();
    std::fs::create_dir(&root).unwrap();
    let budgets = format!("[budgets]\nsteps = {STEPS}\nturns = {TURNS}\ntokens = 4000000000\n");
    std::fs::write(home.settings.join("config.toml"), budgets).unwrap();
    let script = replies.iter().cycle().take(MOST_TURNS as usize);
    let script = Value::from_iter(script.map(|calls| json!({ "calls": calls }))).to_string();
    let recipe =
        recipe.map(|steps| Recipe { name: "r".into(), goal: "G".into(), mode: None, steps });
    let request = BuildRequest {
        goal: Some("Goal".to_owned()),
        recipe: recipe.clone(),
        model: ModelChoice::Given(Model::scripted(&script)?),
        mode: Some(Mode::Autopilot),
        start: true,
        ..BuildRequest::default()
    };
    let builder =
        LiveRun::build(home.clone(), &Workspace::at(&root)?, request, Arc::new(|_| {})).await?;
    // A script that runs out is an error.
    let run = builder.work().await?;
    let plan = Plan::of(&Peer::open(home)?, &run)?;

    assert!(plan.escalations.begun <= Rounds::CAP);
    let has = |name: &String| !name.ends_with(".txt") || root.join(name).exists();
    for step in run.steps.iter().filter(|step| step.state == StepState::Done) {
        assert!(step.needs.iter().chain(&step.produces).all(has), "{run:#?}");
        let mut own = plan.ledger.iter().filter(|entry| entry.step == Some(step.id));
        assert!(own.all(|it| it.state == RequirementState::Resolved), "{run:#?}");
    }
    if run.status == Status::Done {
        assert!(run.steps.iter().all(|step| step.state == StepState::Done), "{run:#?}");
        assert!(plan.ledger.iter().all(|it| it.state == RequirementState::Resolved), "{run:#?}");
        let steps = recipe.iter().flat_map(|recipe| &recipe.steps);
        assert!(steps.flat_map(|step| &step.needs).all(has), "{run:#?}");
    } else {
        assert_eq!(run.status, Status::Paused);
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 100, ..ProptestConfig::with_cases(64) })]

    #[test]
    fn any_replies_end_within_the_caps_and_never_hide_a_gap(
        recipe in prop::option::of(drafts()),
        replies in prop::collection::vec(prop::collection::vec(call(), 0..=3), 1..40),
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(check(recipe, replies)).unwrap();
    }
}
