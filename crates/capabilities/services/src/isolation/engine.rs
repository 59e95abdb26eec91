//! Podman or Docker, and what it can enforce here.

use std::process::Command;

use plugwright_manifest::network::PROXY_VARIABLES;
use plugwright_sandbox::probe::{self, ProbeCache};
use serde_json::Value;

use super::limit::Limit;
use crate::ServiceSettings;

/// What an engine's command needs to find its daemon, storage, logins and proxy. No container gets them.
const VARIABLES: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "TMPDIR",
    "REGISTRY_AUTH_FILE",
    "DBUS_SESSION_BUS_ADDRESS",
    "SSH_AUTH_SOCK",
    "XDG_RUNTIME_DIR",
    "DOCKER_HOST",
    "DOCKER_CONFIG",
    "CONTAINER_HOST",
];
const VARIABLE_PREFIXES: &[&str] =
    &["XDG_", "DOCKER_", "CONTAINER", "PODMAN_", "STORAGE_", "SSL_CERT_"];

#[derive(Clone)]
pub(crate) struct Engine {
    /// The program and the arguments that go before a subcommand.
    command: Vec<String>,
    pub(crate) is_podman: bool,
    #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix maps users into a container"))]
    pub(crate) is_rootless: bool,
    pub(crate) limits_memory: bool,
    pub(crate) limits_cpu: bool,
}

impl Engine {
    pub(crate) fn find(settings: &ServiceSettings) -> Result<Self, String> {
        static CACHE: ProbeCache<Engine> = ProbeCache::new();
        let path = match &settings.engine {
            Some(name) => probe::find_program(name)?,
            None => probe::find_program("podman")
                .or_else(|_| probe::find_program("docker"))
                .map_err(|_| "neither `podman` nor `docker` is installed")?,
        };
        let command = [&[path.to_string_lossy().into_owned()][..], &settings.engine_args].concat();
        CACHE.get_or_try(command.clone(), || {
            let failed = |cause: String| format!("`{} info` fails: {cause}", path.display());
            let mut query = Command::new(&path);
            settings.variables.pass_to(&mut query);
            query.args(&settings.engine_args).args(["info", "--format", "{{json .}}"]);
            let info = probe::output(&mut query).map_err(failed)?;
            let info = serde_json::from_str(&info).map_err(|error| failed(error.to_string()))?;
            Ok(Self::from_info(command, &info))
        })
    }

    /// Reads the engine's `info`, since `docker` is often Podman under another name.
    fn from_info(command: Vec<String>, info: &Value) -> Self {
        let lists = |list: &Value, name: &str| {
            list.as_array().is_some_and(|list| list.iter().any(|item| item == name))
        };
        let host = &info["host"];
        let is_rootless = host["security"]["rootless"] == true
            || lists(&info["SecurityOptions"], "name=rootless");
        // Under cgroup v1, Podman without root lists controllers that it cannot use.
        let has = |name| {
            lists(&host["cgroupControllers"], name)
                && !(is_rootless && host["cgroupVersion"] == "v1")
        };
        Self {
            command,
            is_podman: host.is_object(),
            is_rootless,
            limits_memory: has("memory") || info["MemoryLimit"] == true,
            limits_cpu: has("cpu") || info["CpuCfsQuota"] == true,
        }
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Vec<String> {
        self.command
            .iter()
            .cloned()
            .chain(arguments.iter().map(|argument| (*argument).to_owned()))
            .collect()
    }

    /// The command that kills and removes a container.
    pub(crate) fn removal(&self, name: &str) -> Vec<String> {
        // Podman would wait for it to stop; Docker kills it at once and has no such option.
        let at_once: &[&str] = if self.is_podman { &["--time", "0"] } else { &[] };
        self.command(&[&["rm", "--force", "--volumes"], at_once, &[name]].concat())
    }

    /// The names of the host's variables that its command is given.
    pub(crate) fn variables() -> Vec<String> {
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let is_needed = |name: &String| {
            VARIABLE_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
                || name.to_ascii_uppercase().ends_with("_PROXY")
        };
        // The launcher looks the names up, in the variables that may replace this process's.
        let always = VARIABLES.iter().chain(PROXY_VARIABLES).map(|name| (*name).to_owned());
        always.chain(names.filter(is_needed)).collect()
    }

    pub(super) fn enforces(
        &self,
        limit: Limit,
        settings: &ServiceSettings,
    ) -> Result<String, String> {
        let name = if self.is_podman { "Podman" } else { "Docker" };
        let overridden_by = match limit {
            Limit::Memory if !self.limits_memory => {
                return Err(format!("{name} has no memory cgroup here"));
            }
            Limit::Cpu if !self.limits_cpu => return Err(format!("{name} has no cpu cgroup here")),
            Limit::Memory | Limit::Cpu
                if run_option(settings, &["--cgroups"]).any(|value| value == "disabled") =>
            {
                Some("--cgroups")
            }
            Limit::Network if chosen_networks(settings).any(|name| name != "none") => {
                Some("--network")
            }
            Limit::Memory | Limit::Cpu | Limit::Network => None,
            Limit::Environment => first_given(settings, &["--env-host"]),
            Limit::PrivateFiles => first_given(
                settings,
                &["--privileged", "--pid", "--volume", "-v", "--mount", "--volumes-from"],
            ),
            Limit::ReadOnlyPackage | Limit::Tmp => first_given(settings, &["--privileged"]),
        };
        overridden_by.map_or(Ok(name.to_owned()), |option| {
            Err(format!("`services.run_args` has `{option}`"))
        })
    }
}

/// The networks that the user's own arguments ask for.
pub(crate) fn chosen_networks(settings: &ServiceSettings) -> impl Iterator<Item = &str> {
    run_option(settings, &["--network", "--net"])
}

fn first_given(settings: &ServiceSettings, options: &[&'static str]) -> Option<&'static str> {
    options.iter().copied().find(|option| run_option(settings, &[option]).next().is_some())
}

/// The values of an option in `run_args`, whether they follow `=` or come next.
fn run_option<'a>(
    settings: &'a ServiceSettings,
    names: &[&str],
) -> impl Iterator<Item = &'a str> + use<'a> {
    let arguments = &settings.run_args;
    let values = arguments.iter().enumerate().filter_map(|(index, argument)| {
        let next = arguments.get(index + 1).map_or("", String::as_str);
        let (name, value) = argument.split_once('=').unwrap_or((argument, next));
        names.contains(&name).then_some(value)
    });
    values.collect::<Vec<_>>().into_iter()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_limit_is_claimed_that_the_engine_or_the_users_arguments_undo() {
        let podman = |rootless, version| json!({ "host": { "cgroupControllers": ["memory"], "cgroupVersion": version, "security": { "rootless": rootless } } });
        let docker = json!({ "MemoryLimit": false, "CpuCfsQuota": true });
        for (info, arguments, limit, holds) in [
            (podman(true, "v2"), "", Limit::Memory, true),
            (podman(true, "v2"), "", Limit::Cpu, false),
            (podman(true, "v1"), "", Limit::Memory, false),
            (podman(false, "v1"), "--cgroups=disabled", Limit::Memory, false),
            (docker.clone(), "", Limit::Memory, false),
            (docker.clone(), "", Limit::Cpu, true),
            (docker.clone(), "--network none", Limit::Network, true),
            (docker.clone(), "--net=host", Limit::Network, false),
            (docker, "-v /a:/a", Limit::PrivateFiles, false),
        ] {
            let run_args = arguments.split_whitespace().map(str::to_owned).collect();
            let settings = ServiceSettings { run_args, ..ServiceSettings::default() };
            assert_eq!(
                Engine::from_info(Vec::new(), &info).enforces(limit, &settings).is_ok(),
                holds,
                "{limit} with {info} {arguments}"
            );
        }
    }
}
