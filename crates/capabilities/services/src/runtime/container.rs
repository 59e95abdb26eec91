//! The command that starts a `container` service, and questions to its engine.

use plugwright_manifest::ContainerRuntime;
use plugwright_registry::{ExtensionContext, Origin, ProcessRequest};
use plugwright_sandbox::cgroup::{CPU_PERIOD_MICROSECONDS, CPU_QUOTA_MICROSECONDS};

use super::child::{engine_output, engine_request};
use super::scratch::{SOCKET_FILE, Scratch};
use super::variables;
use crate::definition::Definition;
use crate::isolation::engine::{Engine, chosen_networks};
use crate::isolation::{is_network_isolated, memory_and_tmp_bytes, tmp_bytes};
use crate::result::CallError;

const INNER_PACKAGE: &str = "/plugin";
const INNER_DATA: &str = "/plugin-data";
const INNER_SOCKET_FOLDER: &str = "/run/plugin";

/// The engine stays attached, so its exit is the container's. The container is kept until the run
/// is cleared away, so that it can be asked why it ended.
pub(super) fn request(
    definition: &Definition,
    runtime: &ContainerRuntime,
    engine: &Engine,
    scratch: &Scratch,
    context: &ExtensionContext,
) -> Result<ProcessRequest, CallError> {
    let Definition { contract, origin, settings, .. } = definition;
    let data = origin.data_root.as_ref().filter(|folder| std::fs::create_dir_all(folder).is_ok());
    let mut command = engine.command(&["run"]);
    command.extend(user(engine));
    // Of two values for one option the later wins, so the limits come last.
    command.extend_from_slice(&settings.run_args);
    let mut add = |words: &[&str]| command.extend(words.iter().map(|word| (*word).to_owned()));
    add(&["--name", scratch.name(), "--env-file", "/dev/stdin", "--read-only"]);
    add(&["--cap-drop", "ALL", "--security-opt", "no-new-privileges"]);
    add(&["--tmpfs", &format!("/tmp:rw,exec,mode=1777,size={}", tmp_bytes(contract))]);
    add(&["--mount", &format!("{},readonly", bind(&origin.root, INNER_PACKAGE))]);
    if let Some(data) = data {
        add(&["--mount", &bind(data, INNER_DATA)]);
    }
    if engine.is_podman {
        add(&["--http-proxy=false", "--read-only-tmpfs=false"]);
    }
    if engine.limits_memory {
        let bytes = &memory_and_tmp_bytes(contract).to_string();
        add(&["--memory", bytes, "--memory-swap", bytes]);
    }
    if engine.limits_cpu {
        add(&[
            "--cpu-period",
            &CPU_PERIOD_MICROSECONDS.to_string(),
            "--cpu-quota",
            &CPU_QUOTA_MICROSECONDS.to_string(),
        ]);
    }
    if is_network_isolated(contract) && chosen_networks(settings).next().is_none() {
        add(&["--network", "none"]);
    }
    let first_port = if definition.uses_socket() { None } else { runtime.ports.first() };
    let address = match first_port {
        Some(_) if chosen_networks(settings).any(|network| network == "none") => {
            return Err(CallError::unavailable(
                "the service listens on a port, but `services.run_args` has `--network none`",
            ));
        }
        Some(first) => {
            for port in &runtime.ports {
                add(&["--publish", &format!("127.0.0.1::{port}")]);
            }
            first.to_string()
        }
        None => {
            add(&[
                "--mount",
                &bind(&scratch.socket_folder().to_string_lossy(), INNER_SOCKET_FOLDER),
            ]);
            format!("{INNER_SOCKET_FOLDER}/{SOCKET_FILE}")
        }
    };
    add(&[&runtime.image]);

    let mut inside = Origin::clone(origin);
    inside.root = INNER_PACKAGE.to_owned();
    inside.data_root = data.map(|_| INNER_DATA.to_owned());
    let mut variables = variables::declared(&runtime.env, &inside, &definition.secrets, context)?;
    variables.insert(definition.address_variable().to_owned(), address);
    let lines: Result<String, _> =
        variables.iter().map(|(name, value)| env_line(name, value)).collect();

    let mut request = engine_request(command);
    // Sent on the engine's stdin, the variables neither show in a process list nor act on the engine itself.
    request.input = Some(lines?.into_bytes());
    // Podman's monitor leaves a file in the working folder after a kill for memory.
    request.working_folder = Some(scratch.path().to_string_lossy().into_owned());
    Ok(request)
}

/// The container runs as the host's user, who can then reach its socket and keep its data.
#[cfg(unix)]
fn user(engine: &Engine) -> Option<String> {
    if engine.is_rootless {
        // A rootless engine maps root in the container to the host's user.
        return Some("--user=0:0".to_owned());
    }
    let user = rustix::process::geteuid().as_raw();
    Some(format!("--user={user}:{}", rustix::process::getegid().as_raw()))
}

#[cfg(not(unix))]
fn user(_: &Engine) -> Option<String> {
    None
}

/// Both engines read a mount as a line of CSV, so quotes keep a path in one piece.
fn bind(source: &str, place: &str) -> String {
    format!(r#"type=bind,"source={}",target={place}"#, source.replace('"', r#""""#))
}

fn env_line(name: &str, value: &str) -> Result<String, CallError> {
    let is_plain_name = !name.starts_with('#') && !name.contains(char::is_whitespace);
    if !is_plain_name || value.contains(['\n', '\r']) {
        return Err(CallError::unavailable(format!(
            "`{name}` in `runtime.env` must have a plain name and a value of one line to reach a container"
        )));
    }
    Ok(format!("{name}={value}\n"))
}

pub(super) async fn inspect(
    definition: &Definition,
    engine: &Engine,
    name: &str,
    format: &str,
) -> Option<String> {
    engine_output(
        &definition.origin,
        engine.command(&["container", "inspect", "--format", format, name]),
    )
    .await
}

/// The loopback port that the engine has bound for the container's first one.
pub(super) async fn published_port(
    definition: &Definition,
    runtime: &ContainerRuntime,
    engine: &Engine,
    name: &str,
) -> Option<u16> {
    let port = runtime.ports.first()?;
    // Podman picks the port before it holds it; once the container runs, the port is its own.
    let format = format!(
        r#"{{{{if .State.Running}}}}{{{{json (index .NetworkSettings.Ports "{port}/tcp")}}}}{{{{end}}}}"#
    );
    let bindings: serde_json::Value =
        serde_json::from_str(&inspect(definition, engine, name, &format).await?).ok()?;
    bindings[0]["HostPort"].as_str()?.parse().ok()
}
