//! `plugwright marketplace`.

use clap::Subcommand;
use plugwright::manager::{Marketplace, MarketplaceChange, MarketplaceRequest};
use plugwright::manifest::{Diagnostic, Severity};
use plugwright::store::Change;
use serde_json::{Value, json};

use crate::context::{Batch, Context};
use crate::failure::CommandResult;
use crate::render::text::count;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Add a marketplace
    Add {
        /// Any source that `add` takes, or the address of a catalog file
        source: String,
        /// Use this name instead of the catalog's own
        #[arg(long)]
        name: Option<String>,
        /// The branch, tag or commit to use
        #[arg(long = "ref", value_name = "REF")]
        reference: Option<String>,
        /// Check out only this folder and the catalog; may be repeated
        #[arg(long, value_name = "PATH")]
        sparse: Vec<String>,
    },
    /// List the marketplaces
    List,
    /// Fetch marketplaces again; installed plugins stay as they are
    Update {
        /// The marketplaces to fetch [default: all]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
    /// Forget marketplaces; their plugins stay installed
    Remove {
        /// The marketplaces to forget
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let manager = &context.manager;
    let mut batch = context.batch("marketplaces", "name");
    match args.action {
        Action::Add { source, name, reference, sparse } => {
            let mut request = MarketplaceRequest::new(source);
            request.name = name;
            request.reference = reference;
            request.sparse_paths = sparse;
            report(&manager.add_marketplace(&request)?, &mut batch, context);
        }
        Action::List => return list(context),
        Action::Update { mut names } => {
            if names.is_empty() {
                names.extend(all(context)?.into_iter().map(|marketplace| marketplace.name));
            }
            for name in names {
                match manager.update_marketplace(&name) {
                    Ok(updated) => report(&updated, &mut batch, context),
                    Err(error) => batch.failed(&name, &error),
                }
            }
        }
        Action::Remove { names } => {
            for name in names {
                match manager.remove_marketplace(&name) {
                    Ok(left) => {
                        let mut line = format!("Removed marketplace {name}");
                        if !left.is_empty() {
                            let plugins = count(left.len(), "plugin");
                            line += &format!("; still installed from it: {plugins}");
                        }
                        batch.done(&name, line, json!({ "installed": left }));
                    }
                    Err(error) => batch.failed(&name, &error),
                }
            }
        }
    }
    batch.finish()
}

/// Every marketplace, with a hint on how to get one if there is none.
pub(super) fn all(context: &Context) -> Result<Vec<Marketplace>, crate::failure::Failure> {
    let marketplaces = context.manager.marketplaces()?;
    if marketplaces.is_empty() && !context.json {
        context.terminal.say("There are no marketplaces");
        context.terminal.hint("add one with `plugwright marketplace add SOURCE`");
    }
    Ok(marketplaces)
}

fn report(
    MarketplaceChange { marketplace, change, .. }: &MarketplaceChange,
    batch: &mut Batch<'_>,
    context: &Context,
) {
    let name = &marketplace.name;
    let plugins = count(marketplace.entries().count(), "plugin");
    let line = match change {
        Change::Installed => format!("Added marketplace {name}: {plugins}"),
        Change::Unchanged => format!("Marketplace {name} is up to date: {plugins}"),
        _ => format!("Updated marketplace {name}: {plugins}"),
    };
    let mut fields = fields(marketplace);
    fields["change"] = json!(change);
    batch.done(name, line, fields);
    for problem in
        diagnostics(marketplace).iter().filter(|diagnostic| diagnostic.severity() > Severity::Note)
    {
        context.terminal.diagnostic(Some(name), problem);
    }
    if *change == Change::Installed && !context.json {
        context.terminal.hint(format!("see them with `plugwright list --available -m {name}`"));
    }
}

fn list(context: &Context) -> CommandResult {
    let marketplaces = all(context)?;
    if context.json {
        context
            .terminal
            .json(&json!({ "marketplaces": marketplaces.iter().map(fields).collect::<Vec<_>>() }));
    } else if !marketplaces.is_empty() {
        let rows = marketplaces.iter().map(|marketplace| {
            let plugins = marketplace
                .catalog
                .as_ref()
                .map_or("error".to_owned(), |_| marketplace.entries().count().to_string());
            [
                marketplace.name.clone(),
                plugins,
                marketplace.source.iter().map(ToString::to_string).collect(),
            ]
        });
        context.terminal.table(["MARKETPLACE", "PLUGINS", "SOURCE"], rows);
        report_unusable(&marketplaces, context);
    }
    Ok(())
}

pub(super) fn report_unusable(marketplaces: &[Marketplace], context: &Context) {
    for marketplace in marketplaces {
        if let Err(error) = &marketplace.catalog {
            context.terminal.diagnostic(Some(&marketplace.name), &error.to_diagnostic());
        }
    }
}

fn diagnostics(marketplace: &Marketplace) -> Vec<Diagnostic> {
    marketplace
        .catalog
        .as_ref()
        .map_or_else(|error| vec![error.to_diagnostic()], |catalog| catalog.diagnostics().to_vec())
}

fn fields(marketplace: &Marketplace) -> Value {
    json!({
        "name": marketplace.name,
        "source": marketplace.source.as_ref().map(ToString::to_string),
        "root": marketplace.catalog.as_ref().ok().map(|catalog| catalog.root().to_string_lossy()),
        "plugins": marketplace.entries().count(),
        "error": marketplace.catalog.as_ref().err().map(ToString::to_string),
        "diagnostics": diagnostics(marketplace),
    })
}
