//! `plugwright tools search`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use plugwright::SearchModel;
use plugwright::manifest::Diagnostic;
use plugwright::turn::{ToolIndex, codes};
use serde_json::{Value, json};

use crate::commands::runtime::roots::Roots;
use crate::commands::runtime::{input, model, report};
use crate::context::Context;
use crate::failure::{CommandResult, Failure};
use crate::hosting;
use crate::render::text::count;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What the tool should do, or its name; `-` reads one query per line from stdin
    #[arg(required = true)]
    query: Vec<String>,
    /// Show at most this many for a query
    #[arg(long, value_name = "N", default_value = "8")]
    limit: NonZeroUsize,
    /// Search this result of an MCP `tools/list` instead of the installed tools
    #[arg(long, value_name = "FILE", conflicts_with = "folders")]
    from: Option<PathBuf>,
    #[command(flatten)]
    roots: Roots,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let query = args.query.join(" ");
    let limit = args.limit.get();
    let is_batch = query == input::STDIN;
    if is_batch && args.from.as_ref().is_some_and(|file| file == input::STDIN) {
        return Err(Failure::Usage(
            "the queries and the tools cannot both come from stdin".to_owned(),
        ));
    }
    let listing = args.from.as_deref().map(|file| listing(file, context)).transpose()?;
    let lines;
    let queries: Vec<&str> = if is_batch {
        lines = input::text(Path::new(input::STDIN))?;
        lines.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).collect()
    } else {
        vec![&query]
    };

    if let Some(tools) = listing {
        // A file of tools can be searched by words even if the config is unreadable.
        let model = model::for_search(context).ok();
        let index = ToolIndex::of_listing(&tools)
            .with_embedder(model.as_ref().and_then(SearchModel::embedder));
        for query in queries {
            let found = index.search(query, limit.min(tools.len())).into_iter();
            show(query, found.map(|position| tools[position].clone()).collect(), is_batch, context);
        }
        context.terminal.diagnostics(&model.and_then(|model| model.take_problem()));
        return Ok(());
    }
    let model = model::for_search(context)?;
    hosting::run(
        hosting::builder(&context.manager).with_search_model(model.clone()),
        async |host| {
            let (settings, failures) = args.roots.select(host).await?;
            let thread = host.threads().start(settings).await;
            let router = thread.router().await;
            for query in queries {
                show(
                    query,
                    router.search(query, limit).into_iter().map(|spec| json!(spec)).collect(),
                    is_batch,
                    context,
                );
            }
            context.terminal.diagnostics(&model.take_problem());
            report::diagnostics(
                &context.terminal,
                &[failures.clone(), thread.take_diagnostics()].concat(),
            );
            report::status(failures.is_empty())
        },
    )
}

/// The tools of a result, of the whole JSON-RPC response, or of the bare list.
fn listing(file: &Path, context: &Context) -> Result<Vec<Value>, Diagnostic> {
    let mut json = input::json(file)?;
    let name = input::shown(file);
    let list = ["/tools", "/result/tools", ""]
        .iter()
        .find_map(|place| Some(std::mem::take(json.pointer_mut(place)?.as_array_mut()?)));
    let mut tools = list.ok_or_else(|| {
        Diagnostic::new(codes::LISTING_INVALID, format!("`{name}` has no list `tools`")).with_hint(
            r#"it should read {"tools": [{"name": …, "description": …, "inputSchema": …}]}"#,
        )
    })?;
    let before = tools.len();
    tools.retain(|tool| tool["name"].is_string());
    if tools.len() < before {
        let message =
            format!("skipped {} of `{name}` without a `name`", count(before - tools.len(), "item"));
        context.terminal.diagnostic(None, &Diagnostic::new(codes::LISTING_ITEM_SKIPPED, message));
    }
    Ok(tools.into_iter().map(described).collect())
}

/// The members that count. An SDK that saves its own objects writes `input_schema`.
fn described(mut tool: Value) -> Value {
    let mut take = |key: &str| tool.get_mut(key).map(Value::take).filter(|value| !value.is_null());
    let schema = take("inputSchema").or_else(|| take("input_schema")).unwrap_or(json!({}));
    let mut kept = json!({ "name": take("name"), "description": take("description").unwrap_or(json!("")), "inputSchema": schema });
    if let Some(title) = take("title") {
        kept["title"] = title;
    }
    kept
}

fn show(query: &str, tools: Vec<Value>, is_batch: bool, context: &Context) {
    let terminal = &context.terminal;
    if context.json {
        return terminal.json(&json!({ "query": query, "tools": tools }));
    }
    if is_batch {
        terminal.lines([format!("== {query}")]);
    }
    if tools.is_empty() {
        return terminal.say(format!("No tool matches `{query}`"));
    }
    let rows = tools.iter().map(|tool| {
        let text = |key| tool[key].as_str().unwrap_or_default();
        [text("name").to_owned(), super::brief(text("description"))]
    });
    terminal.table(["TOOL", "DESCRIPTION"], rows);
}
