//! `plugwright model download`.

use plugwright::ModelLocation;
use plugwright::embeddings::Model;
use plugwright::embeddings::download::{DownloadError, DownloadProgress, Downloaded, Hub};
use plugwright::install_contributors::install_env_file;
use plugwright::registry::{
    ExtensionContext, ExtensionRegistryBuilder, LifecycleEvent, ThreadSettings,
};
use serde_json::json;

use super::{KEY, configured_name, failed, index};
use crate::context::Context;
use crate::failure::{CommandResult, Failure};
use crate::hosting;

const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";
const MEGABYTE: u64 = 1_000_000;

pub(super) fn run(name: Option<String>, context: &Context) -> CommandResult {
    let terminal = &context.terminal;
    let configured = configured_name(context)?;
    let name = name.or(configured.clone()).unwrap_or_else(|| DEFAULT_MODEL.to_owned());
    let ModelLocation { folder, hub_name, .. } = ModelLocation::new(&context.manager, &name);
    let Some(name) = hub_name else {
        return Err(failed(format!("`{name}` is not the name of a model on Hugging Face"))
            .with_hint(format!(
                "write OWNER/NAME, such as `{DEFAULT_MODEL}`; a folder needs no download"
            ))
            .into());
    };

    let is_present = Model::load(&folder).and_then(|model| model.embed_query("test")).is_ok();
    let downloaded = if is_present { None } else { Some(download(&name, &folder, context)?) };
    if configured.is_none() {
        context.manager.set_setting(KEY, &name)?;
    }
    let is_in_use = configured.is_none_or(|configured| configured == name);
    if context.json {
        terminal.json(&json!({
            "model": name,
            "folder": folder.to_string_lossy(),
            "downloaded": downloaded.is_some(),
            "commit": downloaded.as_ref().map(|downloaded| &downloaded.commit),
            "sha256": downloaded.as_ref().map(|downloaded| &downloaded.sha256),
        }));
    } else {
        terminal.line(match downloaded {
            Some(Downloaded { sha256, .. }) => format!("Downloaded {name} (sha256:{sha256})"),
            None => format!("{name} is already downloaded"),
        });
    }
    if is_in_use {
        index(None, context)?;
        terminal.say("Search now goes by meaning too");
    } else {
        terminal.hint(format!("to use it, run `plugwright config set {KEY} {name}`"));
    }
    Ok(())
}

fn download(
    name: &str,
    folder: &std::path::Path,
    context: &Context,
) -> Result<Downloaded, Failure> {
    let terminal = &context.terminal;
    let refuse = |error: DownloadError| {
        failed(format!("cannot download `{name}`: {error}")).with_hint(error.hint())
    };
    let show = |progress: DownloadProgress| {
        let step = format!("Fetching {}", progress.file);
        if progress.done == 0 {
            terminal.long_step(&step, "");
        } else if let Some(total) = progress.total {
            let [done, total] =
                [progress.done, total].map(|bytes| bytes.div_ceil(MEGABYTE) as usize);
            terminal.progress(&format!("{step} (MB)"), Some((done, total)));
        } else {
            terminal.long_step(&step, &format!("{} MB", progress.done / MEGABYTE));
        }
    };
    hosting::block_on(async {
        let variables = variables(context).await;
        let hub = Hub::from_variables(|name| variables.variable(name)).map_err(refuse)?;
        tokio::select! {
            downloaded = hub.download(name, folder, show) => Ok(downloaded.map_err(refuse)?),
            Ok(()) = tokio::signal::ctrl_c() => Err(Failure::Reported),
        }
    })
}

/// The environment and the home's `env`. If that file is ignored the user is told, since it may name a mirror.
async fn variables(context: &Context) -> ExtensionContext {
    let mut registry = ExtensionRegistryBuilder::new();
    install_env_file(&mut registry, context.manager.home().join("env"));
    let variables = ExtensionContext::new(registry.build(), ThreadSettings::new("download"));
    variables.notify(LifecycleEvent::ThreadStarted).await;
    context.terminal.diagnostics(&variables.take_diagnostics());
    variables
}
