//! The command that starts a `container` service, and questions to its engine.

use std::time::Duration;

use futures::AsyncReadExt;
use plugwright_manifest::{ContainerRuntime, text};
use plugwright_registry::{ExtensionContext, InheritedVariables, Origin, ProcessRequest};

use super::scratch::{INNER_SOCKET_FOLDER, SOCKET_FILE, Scratch};
use super::{address_variable, child, uses_socket, variables};
use crate::isolation::engine::{Engine, chosen_networks};
use crate::isolation::{
    CPU_PERIOD_MICROSECONDS, CPU_QUOTA_MICROSECONDS, MEMORY_BYTES, is_cut_off, tmp_bytes,
};
use crate::result::Failure;
use crate::service::Definition;

const INNER_PACKAGE: &str = "/plugin";
const INNER_DATA: &str = "/plugin-data";
const ENGINE_PATIENCE: Duration = Duration::from_secs(15);

/// The engine stays attached, so its exit is the container's. The container is kept until the run
/// is cleared away, so that it can be asked why it ended.
pub(super) fn request(
    definition: &Definition,
    runtime: &ContainerRuntime,
    engine: &Engine,
    scratch: &Scratch,
    context: &ExtensionContext,
) -> Result<ProcessRequest, Failure> {
    let (contract, origin, settings) =
        (&definition.contract, &definition.origin, &definition.settings);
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
        add(&["--memory", &MEMORY_BYTES.to_string(), "--memory-swap", &MEMORY_BYTES.to_string()]);
    }
    if engine.limits_cpu {
        add(&[
            "--cpu-period",
            &CPU_PERIOD_MICROSECONDS.to_string(),
            "--cpu-quota",
            &CPU_QUOTA_MICROSECONDS.to_string(),
        ]);
    }
    if is_cut_off(contract) && chosen_networks(settings).next().is_none() {
        add(&["--network", "none"]);
    }
    let address = match runtime.ports.first().filter(|_| !uses_socket(contract)) {
        Some(_) if chosen_networks(settings).any(|network| network == "none") => {
            return Err(Failure::unavailable(
                "the service listens on a port, but `services.run_args` has `--network none`",
            ));
        }
        Some(first) => {
            runtime
                .ports
                .iter()
                .for_each(|port| add(&["--publish", &format!("127.0.0.1::{port}")]));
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
    (inside.root, inside.data_root) =
        (INNER_PACKAGE.to_owned(), data.map(|_| INNER_DATA.to_owned()));
    let mut variables = variables::declared(&runtime.env, &inside, &definition.secrets, context)?;
    variables.insert(address_variable(contract).to_owned(), address);
    let lines: Result<String, _> =
        variables.iter().map(|(name, value)| env_line(name, value)).collect();

    let mut request = engine_request(command);
    // On its input, the variables neither show in a process list nor act on the engine itself.
    request.input = Some(lines?.into_bytes());
    // Podman's monitor leaves a file in the working folder after a kill for memory.
    request.working_folder = Some(scratch.path().to_string_lossy().into_owned());
    Ok(request)
}

/// The container runs as the host's user, who can then reach its socket and keep its data.
#[cfg(unix)]
fn user(engine: &Engine) -> Option<String> {
    let (user, group) = (rustix::process::geteuid(), rustix::process::getegid());
    let ids = if engine.is_rootless { (0, 0) } else { (user.as_raw(), group.as_raw()) };
    Some(format!("--user={}:{}", ids.0, ids.1))
}

#[cfg(not(unix))]
fn user(_: &Engine) -> Option<String> {
    None
}

/// Both engines read a mount as a line of CSV, so quotes keep a path in one piece.
fn bind(source: &str, place: &str) -> String {
    format!(r#"type=bind,"source={}",target={place}"#, source.replace('"', r#""""#))
}

fn env_line(name: &str, value: &str) -> Result<String, Failure> {
    match name.starts_with('#')
        || name.contains(char::is_whitespace)
        || value.contains(['\n', '\r'])
    {
        true => Err(Failure::unavailable(format!(
            "`{name}` in `runtime.env` must have a plain name and a value of one line to reach a container"
        ))),
        false => Ok(format!("{name}={value}\n")),
    }
}

fn engine_request(command: Vec<String>) -> ProcessRequest {
    let mut request = child::request(command);
    request.inherited = InheritedVariables::Only(Engine::variables());
    request.input = Some(Vec::new());
    request
}

/// The output of one of the engine's commands, if it succeeds.
pub(super) async fn ask(origin: &Origin, command: Vec<String>) -> Option<String> {
    let mut process = origin.start(engine_request(command)).await.ok()?;
    let (mut output, mut complaints) = (Vec::new(), Vec::new());
    let finished = async {
        tokio::join!(
            process.stdout.read_to_end(&mut output),
            process.stderr.read_to_end(&mut complaints),
            process.control.wait()
        )
    };
    let (.., code) = tokio::time::timeout(ENGINE_PATIENCE, finished).await.ok()?;
    (code.ok()? == 0).then(|| text::decode(&output).0.trim().to_owned())
}

pub(super) async fn inspect(
    definition: &Definition,
    engine: &Engine,
    name: &str,
    format: &str,
) -> Option<String> {
    ask(&definition.origin, engine.command(&["container", "inspect", "--format", format, name]))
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
