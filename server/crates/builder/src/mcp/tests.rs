//! Checks the MCP client against real server processes.

use std::{collections::BTreeMap, fs, path::Path, process::Stdio, time::Duration};

use countersign_review::settings::{McpServer, ToolScope};
use countersign_workspace::Result;
use serde_json::json;
use tempfile::tempdir;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{McpClient, McpReply};
use crate::command::tests::{START_CHILDREN, children_end, children_start, until};

const SERVER: &str = include_str!("test_server.cjs");
const PATIENCE: Duration = Duration::from_secs(120);

/// A server that runs the shell line `before`, then the scripted server.
fn server(before: &str) -> McpServer {
    let line = format!("{before}; exec node -e \"$0\"");
    let command = ["bash", "-c", &line, SERVER].map(String::from).into();
    McpServer { command, ..McpServer::default() }
}

async fn connect<const N: usize>(folder: &Path, servers: [(&str, McpServer); N]) -> McpClient {
    let servers = BTreeMap::from(servers.map(|(name, server)| (name.to_owned(), server)));
    McpClient::connect(&servers, folder, &[("COUNTERSIGN_RUN", "7")], PATIENCE).await
}

async fn call(client: &McpClient, name: &str) -> Result<McpReply> {
    client.call(name, json!({ "word": "hello" }), PATIENCE, 10_000).await
}

fn problems(client: &McpClient) -> Vec<&str> {
    client.problems.iter().map(|problem| problem.cause.as_str()).collect()
}

#[tokio::test]
async fn scopes_come_from_the_settings_alone() {
    let folder = tempdir().unwrap();
    let scopes = [("fail".into(), ToolScope::Write), ("typo".into(), ToolScope::Write)].into();
    let declared = McpServer { scope: Some(ToolScope::Read), scopes, ..server(":") };
    let client = connect(folder.path(), [("a", declared), ("b", server(":"))]).await;
    let scopes = ["a__echo", "a__fail", "b__echo"].map(|name| client.tool(name).unwrap().scope);
    assert_eq!(scopes, [Some(ToolScope::Read), Some(ToolScope::Write), None]);
    assert_eq!(problems(&client), ["the MCP server `a` has no tool `typo`"]);
}

#[tokio::test]
async fn a_server_without_initialize_is_discovered() {
    let folder = tempdir().unwrap();
    let client = connect(folder.path(), [("a", server("export DISCOVER_ONLY=1"))]).await;
    assert_eq!(client.problems, []);
    assert_eq!(call(&client, "a__echo").await.unwrap().text, "hello");
}

#[tokio::test]
async fn replies_become_capped_text() {
    let folder = tempdir().unwrap();
    let client = connect(folder.path(), [("a", server(":"))]).await;
    assert_eq!(call(&client, "a__echo").await.unwrap().text, "hello");
    assert_eq!(call(&client, "a__picture").await.unwrap().text, "[image/png left out]\n{\"n\":1}");
    assert!(call(&client, "a__fail").await.unwrap().is_error);
    let long = client.call("a__echo", json!({ "word": "x".repeat(1000) }), PATIENCE, 4).await;
    assert_eq!(long.unwrap().text, "xx\n[996 bytes left out]\nxx");
}

#[tokio::test]
async fn a_server_gets_only_a_minimal_environment_and_its_settings() {
    let folder = tempdir().unwrap();
    let env = [("OWN_TOKEN".into(), "given".into())].into();
    connect(folder.path(), [("a", McpServer { env, ..server("env > seen") })]).await;
    let seen = fs::read_to_string(folder.path().join("seen")).unwrap();
    assert!(seen.contains("OWN_TOKEN=given") && seen.contains("COUNTERSIGN_RUN=7"), "{seen}");
    // Cargo sets this one for the test, as a shell would set an API key.
    assert!(std::env::var_os("CARGO_PKG_NAME").is_some() && !seen.contains("CARGO_PKG_NAME"));
}

#[tokio::test]
async fn a_broken_server_costs_only_its_own_tools() {
    let folder = tempdir().unwrap();
    let env = [("TOKEN".into(), "hunter2-hunter2".into())].into();
    let servers = [
        ("crashes", McpServer { env, ..server("echo bad token $TOKEN >&2; exit 1") }),
        ("empty", McpServer::default()),
        ("missing", McpServer { command: vec!["./gone".into()], ..McpServer::default() }),
        ("noisy", server("echo a banner; head -c 20000000 /dev/zero >&2")),
        ("other", server(":")),
    ];
    let client = connect(folder.path(), servers).await;
    let [crashes, empty, missing] = problems(&client)[..] else { panic!("{:?}", client.problems) };
    assert!(crashes.ends_with("it wrote: bad token [from the settings]"), "{crashes}");
    assert!(empty.contains("`empty` is left out: it needs either"), "{empty}");
    assert!(missing.contains("cannot start `./gone`"), "{missing}");

    let error = call(&client, "other__exit").await.unwrap_err();
    assert!(error.cause.ends_with("the server has stopped; it wrote: goodbye"), "{error}");
    assert_eq!(call(&client, "noisy__echo").await.unwrap().text, "hello");
}

#[tokio::test]
async fn a_server_that_never_answers_meets_the_time_limit() {
    let folder = tempdir().unwrap();
    let servers = [("mute".into(), server("yes >&2"))].into();
    let client = McpClient::connect(&servers, folder.path(), &[], Duration::from_millis(300)).await;
    let [problem] = problems(&client)[..] else { panic!("{:?}", client.problems) };
    assert!(problem.contains("within 300ms") && problem.len() < 3000, "{problem}");
}

#[tokio::test]
async fn a_call_past_its_time_limit_is_cancelled_and_the_server_still_serves() {
    let folder = tempdir().unwrap();
    let client = connect(folder.path(), [("a", server(":"))]).await;
    let late = client.call("a__hang", json!({}), Duration::from_millis(300), 100).await;
    assert!(late.unwrap_err().cause.ends_with("did not answer within 300ms"));
    until("the server is told", || folder.path().join("cancelled").exists()).await;
    assert_eq!(call(&client, "a__echo").await.unwrap().text, "hello");
}

#[tokio::test]
async fn dropping_or_closing_the_client_ends_a_server_and_its_children() {
    for is_closed in [false, true] {
        let folder = tempdir().unwrap();
        let client = connect(folder.path(), [("a", server(START_CHILDREN))]).await;
        children_start(folder.path()).await;
        if is_closed {
            client.close().await
        } else {
            drop(client)
        }
        children_end(folder.path()).await;
    }
}

#[tokio::test]
async fn headers_go_to_an_http_server_and_follow_no_redirect_elsewhere() {
    let folder = tempdir().unwrap();
    let mut process = tokio::process::Command::new("node")
        .args(["-e", SERVER, "http"])
        .current_dir(&folder)
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
    let port = lines.next_line().await.unwrap().unwrap();
    let at = |path: &str, key: &str| McpServer {
        url: Some(format!("http://127.0.0.1:{port}/{path}")),
        headers: [("X-Key".into(), key.into())].into(),
        ..McpServer::default()
    };
    let servers = [("a", at("moved", "right")), ("b", at("", "wrong")), ("c", at("away", "right"))];
    let client = connect(folder.path(), servers).await;
    assert_eq!(call(&client, "a__echo").await.unwrap().text, "hello");
    let [refused, redirected] = problems(&client)[..] else { panic!("{:?}", client.problems) };
    assert!(refused.contains("401") && redirected.contains("307"), "{refused}\n{redirected}");
}
