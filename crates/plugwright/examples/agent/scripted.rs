//! One request that goes through every door, played in a throw-away home.
//!
//! Only the model is scripted, and it works from what it is given: it fails if the skill, the hint,
//! the found tool or the role's prompt does not reach it.

use plugwright::Host;
use plugwright::agent::{Call, Item, Model, ModelError, Reply, Request, async_trait};
use plugwright::manager::MarketplaceRequest;
use plugwright::registry::Approval;
use serde_json::{Value, json};

use crate::{files, show};

const PLUGINS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/agent");
const REQUEST: &str =
    "write it with $article, check the page with @browser, then have a subagent review it";
const PAGE: &str =
    "<title>Tides</title>\n<h1>Tides</h1>\n<p>The moon pulls, and the sea follows.</p>\n";

pub(crate) async fn play(print: impl Fn(String) + Send + Sync + 'static) -> anyhow::Result<()> {
    let home = tempfile::tempdir()?;
    let project = tempfile::tempdir()?;
    let host = Host::builder(home.path())
        .with_thread_defaults(|settings| settings.working_folder = project.path().to_owned())
        .with_approval(|_| Approval::Once)
        .build()?;
    host.manager().add_marketplace(&MarketplaceRequest::new(PLUGINS))?;
    let mut plan = host.manager().plan_install(&["browser@desk", "writing@desk"])?;
    for candidate in plan.candidates() {
        candidate.consent();
    }
    for attempt in plan.commit()? {
        attempt.result?;
    }

    print(format!("> {REQUEST}"));
    let mut agent = host.start_agent(Script).await;
    agent.set_tools(files::tools())?;
    agent.on_event(move |event| show::event(event).into_iter().for_each(&print));
    let ended = agent.run(REQUEST).await;
    agent.end().await;
    host.shut_down().await;
    Ok(ended.map(drop)?)
}

struct Script;

#[async_trait]
impl Model for Script {
    async fn sample(&self, request: Request<'_>) -> Result<Reply, ModelError> {
        if request.agent.is_root() { author(&request) } else { reviewer(&request) }
    }
}

fn author(request: &Request<'_>) -> Result<Reply, ModelError> {
    let Some(page) = result_of(request, "write_file") else {
        let skill = context(request, "skills.selected_skill_instructions")?;
        let file = skill
            .split('`')
            .find(|word| word.ends_with(".html"))
            .ok_or("the skill names no file")?;
        return Ok(call("write_file", json!({ "file_path": file, "content": PAGE })));
    };
    if result_of(request, "tool_search").is_none() {
        context(request, "plugins.hint")?;
        return Ok(call("tool_search", json!({ "query": "check a web page", "limit": 1 })));
    }
    let found = request.tools.iter().find(|spec| spec.tool().server.is_some());
    let checker = found.ok_or("the search put no tool on the menu")?.name();
    let Some(check) = result_of(request, checker) else {
        return Ok(call(checker, json!({ "path": page })));
    };
    if result_of(request, "spawn_agent").is_none() {
        let task = json!({ "task_name": "review", "agent_type": "reviewer", "message": "Review article.html." });
        return Ok(Reply::calls([
            Call::new("spawn_agent", task),
            Call::new("wait_agent", json!({})),
        ]));
    }
    let verdict = context(request, "agents.message")?.lines().nth(2).unwrap_or_default();
    Ok(Reply::text(format!("The article is written. {check} {verdict}")))
}

fn reviewer(request: &Request<'_>) -> Result<Reply, ModelError> {
    context(request, "agents.identity")?;
    let Some(page) = result_of(request, "read_file") else {
        return Ok(call("read_file", json!({ "file_path": "article.html" })));
    };
    let tools: Vec<_> = request.tools.iter().map(|spec| spec.name()).collect();
    let lines = page.lines().count();
    Ok(Reply::text(format!("Reviewed {lines} lines, with only {}: publish it.", tools.join(", "))))
}

fn call(tool: &str, input: Value) -> Reply {
    Reply::calls([Call::new(tool, input)])
}

/// The latest fragment of this kind.
fn context<'a>(request: &Request<'a>, kind: &str) -> Result<&'a str, ModelError> {
    let found = request.history.latest().find_map(|item| match item {
        Item::Fragment(fragment) if fragment.kind() == kind => Some(fragment.text()),
        _ => None,
    });
    found.ok_or_else(|| format!("the script was given no `{kind}`").into())
}

/// The latest result of this tool.
fn result_of(request: &Request<'_>, tool: &str) -> Option<String> {
    request.history.latest().find_map(|item| {
        let Item::Reply { calls, .. } = item else { return None };
        calls.iter().find(|(call, _)| call.name == tool).map(|(_, output)| output.to_text())
    })
}
