//! `plugwright model`.

#[cfg(feature = "semantic")]
mod download;

use std::path::{Path, PathBuf};

use plugwright::delivery::SkillList;
use plugwright::manifest::{Diagnostic, Remedy};
use plugwright::search::{Document, Passage, Wait};
use plugwright::{ModelLocation, SearchModel};
use serde_json::json;

use super::input;
use crate::context::Context;
use crate::failure::{CommandResult, Failure};
use crate::hosting;
use crate::render::text::count;

const KEY: &str = "search.model";
/// This many take seconds to make, so that even a log should say what is going on.
const MANY_VECTORS: usize = 250;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Download a model from Hugging Face, and search with it unless search.model names another
    Download {
        /// OWNER/NAME [default: search.model, else sentence-transformers/all-MiniLM-L6-v2]
        name: Option<String>,
    },
    /// Say whether search goes by meaning; exits with 1 if the model that is named cannot be used
    Status,
    /// Make the vectors of the installed skills now
    Index {
        /// Take the skills from a connected agent's list
        #[arg(long, value_name = "FILE", hide = true)]
        skill_list: Option<PathBuf>,
    },
    /// Delete a downloaded model
    Remove {
        /// OWNER/NAME [default: search.model]
        name: Option<String>,
    },
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    match args.action {
        #[cfg(feature = "semantic")]
        Action::Download { name } => download::run(name, context),
        #[cfg(not(feature = "semantic"))]
        Action::Download { name } => {
            let name = name.map_or("a model".to_owned(), |name| format!("`{name}`"));
            let refusal = failed(format!("this build cannot run {name}, so nothing is downloaded"));
            Err(refusal.with_hint("build it with `--features semantic`").into())
        }
        Action::Status => status(context),
        Action::Index { skill_list } => {
            let skills = index(skill_list.as_deref(), context)?;
            if context.json {
                context.terminal.json(&json!({ "skills": skills }));
            } else {
                context.terminal.line(format!("Indexed {}", count(skills, "skill")));
            }
            Ok(())
        }
        Action::Remove { name } => remove(name, context),
    }
}

/// The model for a command whose whole job is a search, and which therefore waits for it.
pub(super) fn for_search(context: &Context) -> Result<SearchModel, Failure> {
    let terminal = context.terminal.clone();
    let show = move |done, total| {
        if done == 0 && total >= MANY_VECTORS {
            terminal.long_step(&format!("Indexing {total} new texts by meaning"), "");
        } else if done < total {
            terminal.progress("Indexing by meaning", Some((done, total)));
        } else {
            terminal.clear_progress();
        }
    };
    let config = context.manager.config()?;
    Ok(SearchModel::configured_with_progress(&context.manager, &config, Wait::ForVectors, show))
}

fn configured_name(context: &Context) -> Result<Option<String>, Failure> {
    Ok(context.manager.config()?.search_model()?)
}

/// Runs the model once, which also makes the vectors that these passages lack.
fn try_model(passages: &[Passage], context: &Context) -> Result<Option<Diagnostic>, Failure> {
    let model = for_search(context)?;
    model.embedder().ok_or_else(no_model)?;
    Ok(model.try_on(passages))
}

fn status(context: &Context) -> CommandResult {
    let terminal = &context.terminal;
    let name = configured_name(context)?;
    let folder = name.as_ref().map(|name| ModelLocation::new(&context.manager, name).folder);
    let problem = if name.is_some() { try_model(&[], context)? } else { None };
    let is_usable = name.is_some() && problem.is_none();
    if context.json {
        let folder = folder.as_ref().map(|folder| folder.to_string_lossy());
        terminal.json(&json!({ "model": name, "folder": folder, "usable": is_usable }));
    } else if let Some(folder) = &folder {
        if is_usable {
            terminal.line(format!("Search goes by words and meaning, with `{}`", folder.display()));
        }
    } else {
        terminal.line(format!("Search goes by words, because `{KEY}` is not set"));
        terminal.hint("get a model with `plugwright model download`");
    }
    terminal.diagnostics(&problem);
    super::report::status(problem.is_none())
}

/// Makes the vectors of the skills in `list`, or of the installed ones. Returns how many skills there are.
fn index(list: Option<&Path>, context: &Context) -> Result<usize, Failure> {
    let passage = |name: &str, text: &str| Document::new(name).with_description(text).passage();
    let passages: Vec<_> = match list {
        Some(file) => {
            let list: SkillList = serde_json::from_value(input::json(file)?)
                .map_err(|error| failed(format!("the list of skills is damaged: {error}")))?;
            list.skills.iter().map(|skill| passage(&skill.name, &skill.description)).collect()
        }
        None => {
            // Skills are listed without starting a server.
            let builder = hosting::builder(&context.manager).with_thread_defaults(|settings| {
                settings.config.insert("mcp".to_owned(), json!({ "start_to_list": false }));
            });
            let report = hosting::run(builder, async |host| {
                Ok(plugwright::skills::report(host.router().await.context()).await)
            })?;
            let skills = report.skills.iter().map(|listed| &listed.skill);
            skills.map(|skill| passage(&skill.name, &skill.description)).collect()
        }
    };
    match try_model(&passages, context)? {
        Some(problem) => Err(problem.into()),
        None => Ok(passages.len()),
    }
}

fn remove(name: Option<String>, context: &Context) -> CommandResult {
    let configured = configured_name(context)?;
    let name = name.or(configured.clone()).ok_or_else(no_model)?;
    let location = ModelLocation::new(&context.manager, &name);
    if location.hub_name.is_none() {
        return Err(failed(format!("`{name}` is a folder of your own, so it is not deleted"))
            .with_hint(format!("to stop using it, run `plugwright config unset {KEY}`"))
            .into());
    }
    let is_configured = configured.as_ref() == Some(&name);
    if location.folder.exists() {
        std::fs::remove_dir_all(&location.folder).map_err(|error| {
            failed(format!("cannot delete `{}`: {error}", location.folder.display()))
        })?;
    } else if !is_configured {
        return Err(failed(format!("`{name}` is not downloaded")).into());
    }
    if is_configured {
        context.manager.unset_setting(KEY)?;
    }
    if context.json {
        context.terminal.json(&json!({ "model": name }));
    } else {
        context.terminal.line(format!("Removed {name}"));
    }
    Ok(())
}

fn no_model() -> Diagnostic {
    failed(format!("`{KEY}` is not set")).with_hint(Remedy::DownloadModel.run())
}

fn failed(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(SearchModel::FAILED, message.into())
}
