//! The contract of a service plugin: what it can do, and how it is started and reached.

mod fields;
mod image;
pub(crate) mod parse;
mod published;
mod runtime;
mod schema;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::syntax::{Fault, Report};
use crate::{
    Dependency, Diagnostic, Dialect, PackagePath, PluginId, PluginManifest, Version, VersionRange,
    codes,
};

/// The `plugin.json` of a service plugin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ServiceContract {
    /// The plugin's name in its catalog, such as `weather.current`.
    pub id: String,
    /// The name to show a person.
    pub name: String,
    /// A semantic version.
    pub version: Version,
    /// What the service is for.
    pub description: Option<String>,
    /// What it can do: at least one thing.
    pub capabilities: Vec<ServiceCapability>,
    /// How it is spoken to.
    pub protocol: ServiceProtocol,
    /// The paths that it answers on.
    pub endpoints: ServiceEndpoints,
    /// How it runs.
    pub runtime: ServiceRuntime,
    /// How long one call may take.
    pub timeout: Duration,
    /// The size of its `/tmp`, in MiB.
    pub disk_usage_mb: u32,
    /// The token that it needs.
    pub auth: Option<ServiceAuth>,
    /// Whether raw input and output are logged.
    pub debug: bool,
    /// The services that it needs, besides those that its catalog's entry names.
    pub dependencies: Vec<Dependency>,
}

/// One thing that a service can do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ServiceCapability {
    /// What a call names.
    pub id: String,
    /// The name to show a person.
    pub name: Option<String>,
    /// When a model should use it.
    pub description: Option<String>,
    /// The draft-07 schema of its parameters, as JSON text.
    pub input_schema: String,
    /// The draft-07 schema of its result, as JSON text.
    pub output_schema: Option<String>,
}

/// How a service is spoken to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ServiceProtocol {
    /// HTTP over TCP.
    Http,
    /// HTTP over TLS.
    Https,
    /// HTTP over the Unix socket whose path is in `PLUGIN_SOCKET`.
    Container,
}

/// The paths that a service answers on. Each starts with one `/`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ServiceEndpoints {
    /// Takes calls.
    pub invoke: String,
    /// Answers 200 while the service is well.
    pub health: String,
}

/// How a service runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ServiceRuntime {
    /// As a child process in the package's root.
    Process(ProcessRuntime),
    /// In a container.
    Container(ContainerRuntime),
    /// Somewhere else; nothing is started.
    Lambda(LambdaRuntime),
}

/// A service that runs as a child process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ProcessRuntime {
    /// The program.
    pub command: String,
    /// Its arguments.
    pub args: Vec<String>,
    /// Variables to set.
    pub env: BTreeMap<String, String>,
    /// Whether it may use the network.
    pub network: bool,
}

/// A service that runs in a container.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ContainerRuntime {
    /// The image, which starts with its registry. A name that was written without one has `docker.io`.
    pub image: String,
    /// The ports that it listens on inside the container. Empty only with the socket.
    pub ports: Vec<u16>,
    /// Variables to set.
    pub env: BTreeMap<String, String>,
    /// Whether it may use the network.
    pub network: bool,
}

/// A service that somebody else runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LambdaRuntime {
    /// HTTPS, or HTTP on loopback.
    pub url: String,
}

/// The token that a service needs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ServiceAuth {
    /// Whom the host gets it from.
    pub provider: String,
    /// What its audience must be, exactly.
    pub audience: String,
}

impl ServiceContract {
    /// The contract's file, in the package's root.
    pub const FILE: &str = "plugin.json";
    /// What a valid plugin or capability id looks like.
    pub const ID_RULE: &str = "join two or more parts of lower-case letters, digits and hyphens with dots, such as `weather.current`";

    /// Reads the bytes of a contract, adding its warnings to `diagnostics`.
    pub fn parse(bytes: &[u8], diagnostics: &mut Vec<Diagnostic>) -> Result<Self, Diagnostic> {
        Report::json(Self::FILE, bytes, diagnostics, |node, report| {
            parse::contract(&node, report)
                .map_err(|fault| report.diagnostic(codes::MANIFEST_INVALID, fault))
        })
    }

    /// Whether `id` can name a service or a capability.
    pub fn is_valid_id(id: &str) -> bool {
        id.contains('.')
            && PluginId::check_plugin_name(id).is_ok()
            && !id.contains(|c: char| c == '_' || c.is_ascii_uppercase())
            && !id.split('.').any(|part| part.starts_with('-'))
    }

    /// Reads a dependency: `id`, `id@version` or `id@range`. The fault has no line.
    pub fn parse_dependency(text: &str) -> Result<(String, Option<VersionRange>), Fault> {
        let (id, range) = text.split_once('@').unzip();
        let id = id.unwrap_or(text).trim();
        if !Self::is_valid_id(id) {
            let fault =
                Fault::new(0, format!("the dependency `{text}` does not start with a valid id"));
            return Err(fault.hint("write `id@version` or `id@range`, with no wildcard in the id"));
        }
        let range = range.map(str::parse::<VersionRange>).transpose();
        let range = range.map_err(|error| {
            Fault::new(0, format!("in the dependency `{text}`, {error}")).hint(error.hint())
        })?;
        Ok((id.to_owned(), range))
    }

    /// The draft-07 JSON Schema of the contract's file, as indented JSON text.
    pub fn json_schema() -> String {
        format!("{:#}\n", published::schema())
    }

    /// The capability with this id.
    pub fn capability(&self, id: &str) -> Option<&ServiceCapability> {
        self.capabilities.iter().find(|capability| capability.id == id)
    }

    /// Refuses an image on Docker Hub, for a user who has not allowed those.
    pub fn refuse_docker_hub(&self) -> Result<(), Diagnostic> {
        let ServiceRuntime::Container(container) = &self.runtime else { return Ok(()) };
        if !container.is_on_docker_hub() {
            return Ok(());
        }
        let message = format!(
            "`{}` has its image `{}` on Docker Hub, which is not allowed",
            self.id, container.image
        );
        Err(Diagnostic::new(codes::SERVICE_IMAGE_REFUSED, message).with_hint(
            "start the image's name with another registry, or set `services.allow_docker_hub = true`",
        ))
    }

    pub(crate) fn manifest(&self) -> PluginManifest<PackagePath> {
        let mut manifest = PluginManifest::new(Dialect::Service, &self.id);
        manifest.version = Some(self.version.to_string());
        manifest.description =
            self.description.clone().or_else(|| self.capabilities.first()?.description.clone());
        manifest.interface.display_name = Some(self.name.clone());
        manifest.dependencies.clone_from(&self.dependencies);
        manifest
    }
}

impl ContainerRuntime {
    /// The registry's host, with its port if it has one.
    pub fn registry(&self) -> &str {
        self.image.split('/').next().unwrap_or_default()
    }

    /// Whether the image is on Docker Hub, which only policy can allow.
    pub fn is_on_docker_hub(&self) -> bool {
        let host = self.registry().split(':').next().unwrap_or_default().to_ascii_lowercase();
        let host = format!(".{}", host.trim_end_matches('.'));
        host.ends_with(".docker.io") || host.ends_with(".hub.docker.com")
    }
}
