//! `plugwright call`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use plugwright::Host;
use plugwright::manifest::text::decode;
use plugwright::manifest::{Diagnostic, ServiceContract};
use plugwright::registry::codes::UNTRUSTED;
use plugwright::services::{ServiceCall, ServiceCallResult, ServiceCallStatus, ServicePlan, codes};
use plugwright::turn::ToolRouter;
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::{CommandResult, Failure};
use crate::hosting;

/// Room for a plan of a hundred requests of the largest size.
const INPUT_BYTES: u64 = 16 << 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The capability, and the versions of its plugin that will do, as in `weather.current@^2.0.0`
    #[arg(value_name = "CAPABILITY[@RANGE]", required_unless_present = "plan")]
    capability: Option<String>,
    /// Its parameters as a JSON object, or `-` to read them from stdin
    #[arg(long, value_name = "JSON", default_value = "{}")]
    input: String,
    /// Accept a lower major version than RANGE asks for
    #[arg(long)]
    allow_downgrade: bool,
    /// Make each call of a plan instead; `-` reads it from stdin
    #[arg(long, value_name = "FILE", conflicts_with_all = ["capability", "input", "allow_downgrade"])]
    plan: Option<PathBuf>,
    /// Approve the call if a hook asks for approval
    #[arg(long, short = 'y')]
    yes: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    // A call needs the router, but no MCP server has to start for that.
    let builder = hosting::builder_for_calls(context, args.yes).with_thread_defaults(|settings| {
        settings.config.insert("mcp".to_owned(), json!({ "start_to_list": false }));
    });
    let results = match &args.plan {
        Some(file) => {
            let plan = plan(file)?;
            let results = hosting::run(builder, async |host| {
                let caller = Caller::new(host, context).await;
                Ok(plan.run(async |request| caller.call(request).await).await)
            })?;
            context.terminal.json(&results);
            results
        }
        None => {
            let request = request(&args)?;
            let result = hosting::run(builder, async |host| {
                Ok(Caller::new(host, context).await.call(request).await)
            })?;
            context.terminal.json(&result);
            vec![result]
        }
    };
    if results.iter().all(ServiceCallResult::is_success) { Ok(()) } else { Err(Failure::Reported) }
}

fn request(args: &Args) -> Result<ServiceCall, Failure> {
    let input = match args.input.as_str() {
        "-" => read(Path::new("-"))
            .map_err(|error| Failure::Usage(format!("cannot read the input: {error}")))?,
        given => given.into(),
    };
    let parameters: Value = serde_json::from_str(&decode(&input).0).map_err(|error| {
        let is_file = Path::new(&args.input).is_file();
        let advice = if is_file { "; to read a file, write `--input - < FILE`" } else { "" };
        Failure::Usage(format!("`--input` is not JSON: {error}{advice}"))
    })?;
    let wanted = args.capability.as_deref().unwrap_or_default();
    let (id, version) =
        wanted.split_once('@').map_or((wanted, None), |(id, range)| (id, Some(range)));
    let mut request = ServiceCall::new(id.trim(), parameters);
    request.version = version.map(str::to_owned);
    request.allow_downgrade = args.allow_downgrade;
    Ok(request)
}

fn plan(file: &Path) -> Result<ServicePlan, Diagnostic> {
    let unreadable =
        |error| Diagnostic::new(codes::PLAN_INVALID, format!("cannot read the plan: {error}"));
    let plan = read(file).map_err(unreadable).and_then(|bytes| ServicePlan::parse(&bytes));
    plan.map_err(|error| if file == Path::new("-") { error } else { error.in_file(file.display()) })
}

/// A file, or stdin for `-`.
fn read(file: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if file == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(file)?) };
    let mut bytes = Vec::new();
    match source.take(INPUT_BYTES + 1).read_to_end(&mut bytes)? as u64 {
        ..=INPUT_BYTES => Ok(bytes),
        _ => Err(io::Error::other(format!("it is over the limit of {} MiB", INPUT_BYTES >> 20))),
    }
}

/// Makes calls through the router, so hooks see them as they see a model's.
struct Caller<'a> {
    host: &'a Host,
    context: &'a Context,
    router: ToolRouter,
}

impl<'a> Caller<'a> {
    async fn new(host: &'a Host, context: &'a Context) -> Self {
        let caller = Self { host, context, router: host.router().await };
        // These say why some tool is not offered. If it is the one called, so does the result.
        let absences = [
            UNTRUSTED,
            plugwright::manifest::codes::SERVICE_IMAGE_REFUSED,
            codes::UNAVAILABLE,
            codes::CAPABILITY_CONFLICT,
            codes::SCHEMA_INVALID,
        ];
        caller.report(|diagnostic| absences.iter().all(|code| diagnostic.code() != code.name()));
        caller
    }

    async fn call(&self, request: ServiceCall) -> ServiceCallResult {
        let terminal = &self.context.terminal;
        let route = async |capability: &str, input| {
            let mut specs = self.router.tools().iter();
            let spec =
                specs.find(|spec| spec.tool().server.is_none() && spec.tool().name == capability);
            let routed = self.router.call(spec.map_or(capability, |spec| spec.name()), input).await;
            // What follows the tool's own text was added by hooks.
            let remarks =
                routed.output.content.iter().skip(1).filter_map(|block| block["text"].as_str());
            for remark in routed.system_messages.iter().map(String::as_str).chain(remarks) {
                terminal.note(remark);
            }
            routed.output
        };
        let result = self.host.services().call_through(self.router.context(), request, route).await;
        self.report(|_| true);
        match result.status {
            ServiceCallStatus::NotFound => self.name_disabled_plugins(&result.capability_id),
            ServiceCallStatus::Untrusted => self.name_limits(&result.capability_id).await,
            _ => {}
        }
        result
    }

    fn report(&self, is_wanted: impl Fn(&Diagnostic) -> bool) {
        for diagnostic in self.host.take_diagnostics().into_iter().filter(is_wanted) {
            self.context.terminal.diagnostic(None, &diagnostic);
        }
    }

    /// The result asks for trust, so the user is told what would not hold.
    async fn name_limits(&self, capability: &str) {
        let services = self.router.context().provided::<ServiceContract>().await;
        if let Some(service) =
            services.iter().find(|service| service.item.capability(capability).is_some())
        {
            super::name_unenforced_limits(self.context, &service.origin.plugin, &service.item);
        }
    }

    fn name_disabled_plugins(&self, capability: &str) {
        let Ok(snapshot) = self.context.manager.snapshot() else { return };
        for plugin in snapshot.outcome().plugins().iter().filter(|plugin| !plugin.enabled) {
            let id = &plugin.config_name;
            // A disabled plugin is not read, and a capability is usually named as its plugin is.
            if id.split('@').next() == Some(capability) {
                self.context
                    .terminal
                    .hint(format!("{id} is disabled; turn it on with `plugwright enable {id}`"));
            }
        }
    }
}
