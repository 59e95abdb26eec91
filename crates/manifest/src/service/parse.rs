//! Reading a contract. Unlike a vendor's manifest, any faulty field keeps the plugin from loading.

use std::collections::HashSet;
use std::time::Duration;

use super::fields::Fields;
use super::{
    ServiceAuth, ServiceCapability, ServiceContract, ServiceEndpoints, ServiceProtocol, runtime,
    schema,
};
use crate::syntax::{Fault, Kind, Node, Report};
use crate::{Dependency, Version, codes, text};

pub(super) const DEFAULT_TIMEOUT_MS: u32 = 5000;
pub(super) const DEFAULT_DISK_USAGE_MB: u32 = 128;
pub(super) const PROTOCOLS: &[&str] = &["http", "https", "container"];
const KEYS: &[&str] = &[
    "id",
    "name",
    "version",
    "description",
    "capabilities",
    "protocol",
    "endpoints",
    "runtime",
    "timeout",
    "disk_usage_mb",
    "auth",
    "debug",
    "dependencies",
];
const METADATA_KEYS: &[&str] = &["author", "homepage", "repository", "license"];
const CAPABILITY_KEYS: &[&str] = &["id", "name", "description", "input_schema", "output_schema"];

/// Whether a root `plugin.json` is meant as a contract, even one that forgot its capabilities.
pub(crate) fn is_claimed(node: &Node) -> bool {
    let has = |key| node.get(key).is_some();
    has("capabilities") || has("runtime") && has("endpoints")
}

pub(crate) fn contract(node: &Node, report: &mut Report<'_>) -> Result<ServiceContract, Fault> {
    let fields = Fields::top(node)?;
    report.unknown_keys(node, &[KEYS, METADATA_KEYS]);
    let id = id(&fields)?;
    let name = text::one_line(&fields.text("name")?);
    let version = version(&fields)?;
    let capabilities = capabilities(&fields, report)?;
    let protocol = match fields.choice("protocol", PROTOCOLS)? {
        "http" => ServiceProtocol::Http,
        "https" => ServiceProtocol::Https,
        _ => ServiceProtocol::Container,
    };
    let endpoints = fields.object("endpoints")?;
    report.unknown_keys(endpoints.node, &[&["invoke", "health"]]);
    let timeout = fields.positive("timeout")?.unwrap_or(DEFAULT_TIMEOUT_MS);
    let debug = node.flag("debug")?.unwrap_or(false);
    if debug {
        let fault = fields.fault("debug", "is on, so raw input and output are logged");
        report.add(codes::SERVICE_DEBUG, fault.hint("turn it off before publishing"));
    }
    Ok(ServiceContract {
        id,
        name,
        version,
        description: node.text("description")?,
        capabilities,
        protocol,
        endpoints: ServiceEndpoints {
            invoke: endpoint(&endpoints, "invoke")?,
            health: endpoint(&endpoints, "health")?,
        },
        runtime: runtime::parse(&fields.object("runtime")?, protocol, report)?,
        timeout: Duration::from_millis(timeout.into()),
        disk_usage_mb: fields.positive("disk_usage_mb")?.unwrap_or(DEFAULT_DISK_USAGE_MB),
        auth: node.get("auth").map(|_| auth(&fields.object("auth")?, report)).transpose()?,
        debug,
        dependencies: dependencies(&fields)?,
    })
}

fn dependencies(fields: &Fields<'_>) -> Result<Vec<Dependency>, Fault> {
    let mut dependencies = Vec::new();
    for text in fields.read("dependencies", Node::texts)?.unwrap_or_default() {
        let (name, range) = ServiceContract::parse_dependency(&text).map_err(|fault| Fault {
            line: fields.node.line_of("dependencies"),
            message: format!("`dependencies` is invalid: {}", fault.message),
            ..fault
        })?;
        let range = range.map(|range| range.as_str().to_owned());
        dependencies.push(Dependency { name, marketplace: None, range });
    }
    Ok(dependencies)
}

fn id(fields: &Fields<'_>) -> Result<String, Fault> {
    let id = fields.text("id")?;
    if ServiceContract::is_valid_id(&id) {
        return Ok(id);
    }
    let complaint = format!("is `{}`, which is not a valid id", text::shorten(&id, 128));
    Err(fields.fault("id", complaint).hint(ServiceContract::ID_RULE))
}

fn version(fields: &Fields<'_>) -> Result<Version, Fault> {
    let written = fields.text("version")?;
    written.parse::<Version>().ok().filter(|version| version.semantic().is_some()).ok_or_else(
        || {
            let complaint =
                format!("is `{}`, which is not a semantic version", text::shorten(&written, 80));
            fields
                .fault("version", complaint)
                .hint("write three numbers, such as `1.0.0`, in up to 64 characters")
        },
    )
}

fn capabilities(
    contract: &Fields<'_>,
    report: &mut Report<'_>,
) -> Result<Vec<ServiceCapability>, Fault> {
    let list = contract.required("capabilities")?;
    let Kind::List(items) = &list.kind else {
        return Err(list.mismatch("`capabilities`", "a list"));
    };
    if items.is_empty() {
        return Err(contract
            .fault("capabilities", "is empty")
            .hint("give one with `id` and `input_schema`"));
    }
    if items.len() > 1 {
        let fault = contract
            .fault("capabilities", format!("has {} entries, where one is the norm", items.len()));
        report.add(
            codes::SERVICE_MANY_CAPABILITIES,
            fault.hint("publish each as a plugin of its own"),
        );
    }
    let mut seen = HashSet::new();
    let capability = |(index, item)| {
        let fields = Fields::at(item, &format!("capabilities[{index}]"))?;
        report.unknown_keys(item, &[CAPABILITY_KEYS]);
        let id = id(&fields)?;
        if !seen.insert(id.clone()) {
            return Err(fields.fault("id", format!("repeats `{id}`")).hint("rename one of them"));
        }
        let mut schema = |key| schema::checked(fields.required(key)?, &fields.path(key), report);
        Ok(ServiceCapability {
            id,
            name: fields.read("name", Node::text)?,
            description: fields.read("description", Node::text)?,
            input_schema: schema("input_schema")?,
            output_schema: item
                .get("output_schema")
                .map(|_| schema("output_schema"))
                .transpose()?,
        })
    };
    items.iter().enumerate().map(capability).collect()
}

fn endpoint(fields: &Fields<'_>, key: &str) -> Result<String, Fault> {
    let written = fields.text(key)?;
    let path =
        written.split('?').next().unwrap_or_default().to_ascii_lowercase().replace("%2e", ".");
    let leaves = path.starts_with("//")
        || path.split('/').next().is_some_and(|first| first.contains(':'))
        || path.split('/').any(|part| part == "..");
    if leaves || written.contains(|c: char| !c.is_ascii_graphic() || matches!(c, '\\' | '#')) {
        let hint = format!("write a path such as `/{key}`, with no host, `..` or spaces");
        return Err(fields.fault(key, "must be a relative path").hint(hint));
    }
    Ok(format!("/{}", written.trim_start_matches("./").trim_start_matches('/')))
}

fn auth(fields: &Fields<'_>, report: &mut Report<'_>) -> Result<ServiceAuth, Fault> {
    report.unknown_keys(fields.node, &[&["provider", "audience"]]);
    Ok(ServiceAuth { provider: fields.text("provider")?, audience: fields.text("audience")? })
}
