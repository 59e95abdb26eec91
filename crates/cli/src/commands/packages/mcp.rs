//! `plugwright mcp`.

use std::path::Path;

use clap::Subcommand;
use plugwright::manager::{InstallOptions, OptionChange};
use plugwright::manifest::variables::{has_password, is_secret_name};
use plugwright::manifest::{Severity, text};
use plugwright::marketplace::WebAddress;
use serde_json::{Map, Value, json};

use super::options;
use crate::commands::lifecycle::consent;
use crate::commands::lifecycle::report::Report;
use crate::context::Context;
use crate::failure::{CommandResult, Failure};
use crate::render::text::count;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Install and trust a server, given its address or the command that starts it; `list`, `info`
    /// and `remove` then treat it as any plugin
    #[command(override_usage = "plugwright mcp add [OPTIONS] <NAME> <URL>\n       \
        plugwright mcp add [OPTIONS] <NAME> -- <COMMAND>...")]
    Add(AddArgs),
}

#[derive(clap::Args)]
struct AddArgs {
    /// The name of the server, and of its plugin
    name: String,
    /// The address of a remote server
    // Several words are taken, so that a command without its `--` gets a message that says so.
    #[arg(required_unless_present = "command", conflicts_with = "env")]
    url: Vec<String>,
    /// The command that starts a local server
    #[arg(last = true)]
    command: Vec<String>,
    /// A variable for the command; a name alone asks for the value. May be repeated
    #[arg(short, long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// A header for the address; a name alone asks for the value. May be repeated
    #[arg(short = 'H', long, value_name = "NAME[: VALUE]", conflicts_with = "command")]
    header: Vec<String>,
    /// How the server is reached; without it, that is found out
    #[arg(short, long, value_enum, ignore_case = true)]
    transport: Option<Transport>,
    /// Accept a secret among the command's arguments, which every user of the machine can read
    #[arg(long, conflicts_with = "url")]
    allow_secrets_in_args: bool,
    #[command(flatten)]
    sandbox: consent::SandboxFlags,
    /// Add it to this project, without its secrets, instead of for you alone
    #[arg(long)]
    project: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Transport {
    Stdio,
    Http,
    Sse,
}

/// The values that stay out of the manifest, each as a sensitive option of the plugin.
#[derive(Default)]
struct Secrets {
    declared: Map<String, Value>,
    changes: Vec<OptionChange>,
}

pub(crate) fn run(Args { action: Action::Add(args) }: Args, context: &Context) -> CommandResult {
    let manager = &context.manager;
    let name = &args.name;
    let mut secrets = Secrets::default();
    let server = match &args.url[..] {
        [] => local_server(&args, &mut secrets)?,
        [url] if url.contains("://") && args.command.is_empty() => {
            remote_server(url, &args, &mut secrets)?
        }
        _ => {
            let message = "give one address that starts with `https://`, or put `--` before a \
                command, as in `plugwright mcp add NAME -- npx -y server`";
            return Err(Failure::Usage(message.to_owned()));
        }
    };
    if args.transport.is_some_and(|kind| (kind == Transport::Stdio) != args.url.is_empty()) {
        let message = "`--transport stdio` goes with a command, and the others with an address";
        return Err(Failure::Usage(message.to_owned()));
    }
    let mut manifest = json!({ "name": name, "description": format!("The MCP server {name}") });
    if !secrets.declared.is_empty() {
        manifest["userConfig"] = json!(secrets.declared);
    }
    manifest["mcpServers"] = json!({ name: server });

    let source = manager.server_source(name, &manifest, args.project)?;
    let mut plan = manager.plan_install_from(source, &[name], &InstallOptions::default())?;
    let planned = plan.candidates().find(|candidate| candidate.is_asked_for());
    let planned = planned.map(|candidate| (candidate.id().clone(), candidate.package().clone()));
    if let Some((_, package)) = &planned
        && package.declarations.mcp_servers.is_empty()
        && let Some(cause) =
            package.declarations.diagnostics.iter().find(|one| one.severity() > Severity::Note)
    {
        return Err(cause.clone().into());
    }
    args.sandbox.apply_to_plan(&mut plan)?;
    // The user has typed all that the plugin can run, so there is nothing more to review.
    consent::gather(&mut plan, true, context);
    let mut report = Report::new(context);
    report.is_single = true;
    report.commit(plan)?;

    if let Some((id, package)) = planned.filter(|(id, _)| manager.store().contains(id)) {
        let config = manager.config()?;
        for key in config.plugin_options(id.as_str()).into_iter().flat_map(Map::keys) {
            if !secrets.declared.contains_key(key) {
                secrets.changes.push(OptionChange::Unset { key: key.clone() });
            }
        }
        let is_value = |change: &&OptionChange| matches!(change, OptionChange::SetSecret { .. });
        let saved = secrets.changes.iter().filter(is_value).count();
        if args.allow_secrets_in_args {
            secrets.changes.push(OptionChange::AllowSecretsInArguments);
        }
        if !secrets.changes.is_empty() {
            manager.change_options(&id, &secrets.changes)?;
        }
        if saved > 0 {
            let file = manager.home().join("env");
            let values = count(saved, "value");
            context.terminal.note(format!("saved {values} in `{}`", file.display()));
        }
        options::ask_for_missing(&id, &package.manifest.user_config, context)?;
        if args.project {
            context.terminal.hint("commit the folder `.plugwright` too; it holds no secret");
        }
    }
    report.finish()
}

fn remote_server(url: &str, args: &AddArgs, secrets: &mut Secrets) -> Result<Value, Failure> {
    let mut url = url.to_owned();
    if !url.contains("${") {
        let address: WebAddress =
            url.parse().map_err(|error| Failure::Usage(format!("{error}")))?;
        if text::without_credentials(&url).split('?').next() != url.split('?').next() {
            let message = "the address has a user name; use `--header 'Authorization: …'` instead";
            return Err(Failure::Usage(message.to_owned()));
        }
        // An address is shown without the parts of its query that look like credentials.
        if address.to_string() != address.as_str()
            && let Some((base, query)) = url.split_once('?')
        {
            url = format!("{base}?{}", secrets.keep("query", "The address's query", Some(query))?);
        }
    }
    let kind = if args.transport == Some(Transport::Sse) { "sse" } else { "http" };
    let mut server = json!({ "type": kind, "url": url });
    for header in &args.header {
        let (name, value) = name_and_value(header, &[':', '=']);
        let is_token = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        if name.is_empty() || !name.chars().all(is_token) {
            return Err(Failure::Usage("write a header as `--header 'Name: value'`".to_owned()));
        }
        let value = value.map(str::trim);
        if value.is_some_and(|value| value.contains(char::is_control)) {
            return Err(Failure::Usage(format!("the header `{name}` must be one line of text")));
        }
        server["headers"][name] =
            json!(secrets.keep(name, &format!("The header {name}"), value)?);
    }
    Ok(server)
}

fn local_server(args: &AddArgs, secrets: &mut Secrets) -> Result<Value, Failure> {
    if let [line] = &args.command[..]
        && let Some((program, _)) = line.split_once(char::is_whitespace)
        && !program.contains(['/', '\\'])
        && !Path::new(line).exists()
    {
        let message = "write the command and its arguments without quotes around the whole";
        return Err(Failure::Usage(message.to_owned()));
    }
    let mut words = Vec::new();
    for (position, word) in args.command.iter().enumerate() {
        let previous = position.checked_sub(1).map_or("", |before| &args.command[before]);
        if !is_secret_argument(word, previous) {
            words.push(if args.project { word.clone() } else { anchored(word) });
        } else if args.allow_secrets_in_args {
            let key = format!("secret_argument_{position}");
            words.push(secrets.keep(&key, &format!("Argument {position}"), Some(word))?);
        } else {
            return Err(Failure::Usage(format!(
                "argument {position} of the command looks like a secret, which every user of this \
                 machine could read; pass it with `--env`, or add `--allow-secrets-in-args`"
            )));
        }
    }
    let mut server = json!({ "command": words.first(), "args": words.get(1..) });
    for variable in &args.env {
        let (name, value) = name_and_value(variable, &['=']);
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err(Failure::Usage("write a variable as `--env NAME=value`".to_owned()));
        }
        server["env"][name] = json!(secrets.keep(name, &format!("The variable {name}"), value)?);
    }
    Ok(server)
}

fn name_and_value<'a>(text: &'a str, separators: &[char]) -> (&'a str, Option<&'a str>) {
    let (name, value) = text.split_once(separators).unzip();
    (name.unwrap_or(text).trim(), value)
}

/// Whether `word` is like `API_KEY=…`, follows a flag like `--token`, or has a password in a URL.
fn is_secret_argument(word: &str, previous: &str) -> bool {
    let is_label = |name: &str| {
        name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
            && !name.starts_with("--no-")
            && is_secret_name(name)
    };
    let is_assigned = word.split_once(['=', ':']).is_some_and(|(name, _)| is_label(name));
    let follows_flag = previous.starts_with('-') && is_label(previous) && !word.starts_with('-');
    !word.contains("${") && (is_assigned || follows_flag || has_password(word))
}

/// Makes a path to something here absolute, since the server will start in other folders.
fn anchored(word: &str) -> String {
    let path = Path::new(word);
    let is_explicit = word.starts_with("./") || word.starts_with("../");
    // A bare word such as `node` or `build` is seldom meant as a path, even if one exists.
    let is_file = word.contains(['.', '/']) && path.is_file();
    if path.is_relative()
        && (is_file || (is_explicit && path.exists()))
        && let Ok(absolute) = std::path::absolute(path)
    {
        return absolute.to_string_lossy().into_owned();
    }
    word.to_owned()
}

impl Secrets {
    /// The text that stands for `value` in the manifest. Without a value, the user is asked later.
    ///
    /// Any value may be a secret, whatever its name. One that names a variable stays as it is.
    fn keep(&mut self, name: &str, purpose: &str, value: Option<&str>) -> Result<String, Failure> {
        if let Some(value) = value.filter(|value| value.is_empty() || names_variable(value)) {
            return Ok(value.to_owned());
        }
        let key = name.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let option = json!({
            "type": "string",
            "title": name,
            "description": purpose,
            "required": true,
            "sensitive": true,
        });
        if self.declared.insert(key.clone(), option).is_some() {
            return Err(Failure::Usage(format!("`{name}` is given twice")));
        }
        if let Some(value) = value {
            self.changes
                .push(OptionChange::SetSecret { key: key.clone(), value: value.to_owned() });
        }
        Ok(format!("${{user_config.{key}}}"))
    }
}

/// Whether the text has a `${NAME}` in capitals, which a password is unlikely to have by chance.
fn names_variable(text: &str) -> bool {
    let names = text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    names.filter_map(|name| name.split(":-").next()).any(|name| {
        name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
    })
}
