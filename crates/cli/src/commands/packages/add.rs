//! `plugwright add`.

use std::path::{Path, PathBuf};

use plugwright::manager::{InstallOptions, InstallPlan, ManagerError, MarketplaceRequest};
use plugwright::manifest::{PluginId, VersionRange};
use plugwright::marketplace::GitError;

use super::choose::{self, Choice};
use super::options;
use crate::commands::lifecycle::consent::{self, SandboxFlags};
use crate::commands::lifecycle::report::Report;
use crate::context::Context;
use crate::failure::{CommandResult, Failure};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// `owner/repo[/folder]`, a git or browser address, `./folder`, an archive or `npm:NAME`; or
    /// `plugin@marketplace`, or a bare name that only one marketplace has
    #[arg(value_name = "SOURCE|ID", required_unless_present_any = ["all", "link"])]
    targets: Vec<String>,
    /// Install everything in the source, or in the marketplace given with -m
    #[arg(long, conflicts_with_all = ["plugin", "skill"])]
    all: bool,
    /// Install this plugin of the source; may be repeated
    #[arg(short, long, value_name = "NAME")]
    plugin: Vec<String>,
    /// Install this skill of the source, alone; may be repeated
    #[arg(short, long, value_name = "NAME")]
    skill: Vec<String>,
    /// Show what the source offers, and install nothing
    #[arg(long, conflicts_with_all = ["all", "plugin", "skill", "link"])]
    list: bool,
    /// The name for the source, which follows the `@` in its plugins' ids
    #[arg(long)]
    name: Option<String>,
    /// The branch, tag or commit of the source
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// The marketplace for --all and for bare names
    #[arg(short, long, value_name = "NAME")]
    marketplace: Option<String>,
    /// Use the plugin in this folder in place, so that edits show at once; may be repeated
    #[arg(long, value_name = "DIR")]
    link: Vec<PathBuf>,
    /// Let their servers, hooks and services run, without asking
    #[arg(long)]
    trust: bool,
    #[command(flatten)]
    sandbox: SandboxFlags,
    /// Install a version in this range, such as `2.1.0` or `^2`, and stay in it; `*` lifts that
    #[arg(long, value_name = "RANGE", value_parser = range, conflicts_with_all = ["all", "link"])]
    version: Option<VersionRange>,
    /// Take a lower major version if none is in the range
    #[arg(long, requires = "version")]
    allow_downgrade: bool,
    /// Add them to this project's plugwright.toml and plugwright.lock, instead of for you alone
    #[arg(long, conflicts_with = "link")]
    project: bool,
}

fn range(text: &str) -> Result<VersionRange, String> {
    text.parse::<VersionRange>().map_err(|error| error.hint().to_owned())
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let manager = &context.manager;
    let (sources, names): (Vec<_>, Vec<_>) =
        args.targets.iter().map(String::as_str).partition(|target| args.is_source(target));
    args.check_usage(&sources, &names)?;
    if args.list
        && let [source] = sources[..]
    {
        choose::list(&manager.fetch_source(&args.request(source), args.project)?, context);
        return Ok(());
    }
    let ids = args.ids(&names, context)?;
    let mut report = Report::new(context);
    report.is_single = ids.len() + sources.len() + args.link.len() == 1;
    if !ids.is_empty() {
        let plan = manager.plan_install_with(&ids, &args.install_options())?;
        install(plan, &args, &mut report, context)?;
    }
    for source in sources {
        match plan_source(source, &args, context) {
            Ok(Some(plan)) => {
                report.is_single &= plan.attempts().len() == 1;
                install(plan, &args, &mut report, context)?;
            }
            Ok(None) => {}
            Err(error) => report.add(&shown(source), Err(with_skill_hint(error, source))),
        }
    }
    for folder in &args.link {
        let linked = manager.link(folder).and_then(|mut linked| {
            args.sandbox.apply(&mut linked.review)?;
            if args.trusts_all(context) || consent::ask_about(&mut linked.review, context)? {
                manager.trust(&linked.review)?;
                linked.plugin = manager.installed(linked.review.id().as_str())?;
            }
            Ok(linked)
        });
        let plugin = linked.as_ref().ok().map(|linked| &linked.plugin);
        let declared = plugin.and_then(|plugin| plugin.id.clone().zip(plugin.manifest.clone()));
        report.add(&folder.to_string_lossy(), linked);
        if let Some((id, manifest)) = declared {
            options::ask_for_missing(&id, &options::to_ask(&manifest, true), context)?;
        }
    }
    report.finish()
}

/// `None` if nothing in the source is chosen.
fn plan_source<'a>(
    source: &str,
    args: &Args,
    context: &'a Context,
) -> Result<Option<InstallPlan<'a>>, ManagerError> {
    let pending = context.manager.fetch_source(&args.request(source), args.project)?;
    let choice = Choice { all: args.all, plugins: &args.plugin, skills: &args.skill };
    let names = choice.of(&pending, context)?;
    if names.is_empty() {
        return Ok(None);
    }
    context.manager.plan_install_from(pending, &names, &args.install_options()).map(Some)
}

fn install(
    mut plan: InstallPlan<'_>,
    args: &Args,
    report: &mut Report<'_>,
    context: &Context,
) -> CommandResult {
    let manager = &context.manager;
    let mut asked = Vec::new();
    for candidate in plan.candidates().filter(|one| one.is_asked_for() || one.is_new()) {
        let options = options::to_ask(&candidate.package().manifest, candidate.is_new());
        asked.push((candidate.id().clone(), options));
    }
    args.sandbox.apply_to_plan(&mut plan)?;
    consent::gather(&mut plan, args.trusts_all(context), context);
    report.commit(plan)?;
    if !args.project && manager.project_root().is_some() {
        let config = manager.config()?;
        for (id, _) in asked.iter().filter(|(id, _)| config.is_pinned(id)) {
            context.terminal.note(format!("this project keeps the revision of {id} that it pins"));
        }
    }
    for (id, declared) in asked {
        if !declared.is_empty() && manager.store().contains(&id) {
            options::ask_for_missing(&id, &declared, context)?;
        }
    }
    Ok(())
}

impl Args {
    fn trusts_all(&self, context: &Context) -> bool {
        self.trust || self.sandbox.implies_trust(context)
    }

    fn is_about_source(&self) -> bool {
        let chooses = !self.plugin.is_empty() || !self.skill.is_empty() || self.list;
        chooses || self.name.is_some() || self.reference.is_some()
    }

    /// A bare word is a plugin's name, unless it is an archive here or only a source would make sense.
    fn is_source(&self, target: &str) -> bool {
        let path = Path::new(target);
        if target.contains(['/', '\\', ':']) || target.trim_start().starts_with(['.', '~']) {
            return true;
        }
        let is_archive = path.is_file() && path.extension().is_some();
        let needs_source = self.is_about_source() || (self.all && self.marketplace.is_none());
        self.marketplace.is_none()
            && target.parse::<PluginId>().is_err()
            && (is_archive || (needs_source && path.exists()))
    }

    fn check_usage(&self, sources: &[&str], names: &[&str]) -> CommandResult {
        let message = if self.is_about_source() && (sources.len() != 1 || !names.is_empty()) {
            "`--plugin`, `--skill`, `--list`, `--name` and `--ref` go with one source, such as `owner/repo`"
        } else if self.all
            && (!names.is_empty() || sources.is_empty() == self.marketplace.is_none())
        {
            "`--all` goes either with a source or with `--marketplace`, and not with a plugin's name"
        } else {
            return Ok(());
        };
        Err(Failure::Usage(message.to_owned()))
    }

    fn request(&self, source: &str) -> MarketplaceRequest {
        let mut request = MarketplaceRequest::new(source);
        request.name.clone_from(&self.name);
        request.reference.clone_from(&self.reference);
        request.takes_any_name = self.list;
        request
    }

    fn install_options(&self) -> InstallOptions {
        let mut options = InstallOptions::default();
        options.version.clone_from(&self.version);
        options.allow_downgrade = self.allow_downgrade;
        options.project = self.project;
        options
    }

    fn ids(&self, names: &[&str], context: &Context) -> Result<Vec<String>, Failure> {
        let mut ids: Vec<_> = names.iter().map(ToString::to_string).collect();
        let Some(marketplace) = &self.marketplace else { return Ok(ids) };
        if self.all {
            ids = choose::everything(&context.manager.marketplace(marketplace)?, context);
        }
        for id in ids.iter_mut().filter(|id| !id.contains('@')) {
            *id += &format!("@{marketplace}");
        }
        Ok(ids)
    }
}

/// A source as it was typed, less the user name, password and query, which may be credentials.
fn shown(source: &str) -> String {
    plugwright::manifest::text::without_credentials(source.split('?').next().unwrap_or(source))
}

/// `npx skills add` reads `owner/repo@NAME` as one skill, so READMEs write that.
fn with_skill_hint(error: ManagerError, source: &str) -> ManagerError {
    if let ManagerError::Git(GitError::Failed { is_unknown_revision: true, .. }) = &error
        && !source.contains(':')
        && let Some((repository, name)) = source.split_once('@')
    {
        let hint = format!(
            "`@` names a branch, tag or commit; for a skill, run `plugwright add {repository} --skill {name}`"
        );
        return error.to_diagnostic().with_hint(hint).into();
    }
    error
}
