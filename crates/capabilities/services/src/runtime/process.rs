//! The command that starts a `process` service inside its limits.

use std::collections::BTreeMap;

use std::path::{Path, PathBuf};

use plugwright_manifest::ProcessRuntime;
use plugwright_registry::{ExtensionContext, InheritedVariables, Origin, ProcessRequest};
use tokio::fs;

use super::scratch::{INNER_SOCKET_FOLDER, SOCKET_FILE, Scratch};
use super::{child, variables};
use crate::blocking;
use crate::definition::Definition;
use crate::isolation::cgroup::{Controller, Controls};
use crate::isolation::sandbox::{Bubblewrap, View};
use crate::isolation::{is_network_isolated, tmp_bytes};
use crate::result::CallError;

/// Notes its id in the folder `$1` and joins the cgroups `$2` and `$3` before any of the service runs.
const JOIN: &str = r#"echo $$ > "$1/pid"
for group in "$2" "$3"; do [ -z "$group" ] || echo $$ > "$group/cgroup.procs" || exit 125; done
shift 3"#;
const RUN: &str = r#"exec "$@""#;
/// The shell stays, because `--die-with-parent` follows the thread that started bubblewrap, and a
/// host's threads come and go.
const RUN_SANDBOX: &str = r#""$@" 3<&0 </dev/null; exit $?"#;
/// How `systemd-run` finds the user's manager.
const SCOPE_VARIABLES: [&str; 2] = ["XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"];

pub(super) struct Launch<'a> {
    pub(super) definition: &'a Definition,
    pub(super) runtime: &'a ProcessRuntime,
    pub(super) sandbox: Option<&'a Bubblewrap>,
    pub(super) controls: &'a Controls,
    pub(super) scratch: &'a Scratch,
    pub(super) port: Option<u16>,
}

impl Launch<'_> {
    pub(super) async fn request(
        &self,
        context: &ExtensionContext,
    ) -> Result<ProcessRequest, CallError> {
        let origin = self.resolved_origin().await?;
        let variables = self.variables(&origin, context).await?;
        // Arguments can be read by every user of the machine, so they get no secrets.
        let expand = |text: &String| {
            let text = plugwright_manifest::variables::expand_roots(
                text,
                &origin.root,
                origin.data_root.as_deref(),
            );
            let address = self.definition.address_variable();
            text.replace(&format!("${{{address}}}"), &variables[address])
        };
        let name = expand(&self.runtime.command);
        let path = variables.get("PATH").cloned();
        let root = PathBuf::from(&origin.root);
        let program = blocking(move || find_program(&name, path.as_ref(), &root)).await??;
        let service: Vec<_> =
            [path_text(&program)].into_iter().chain(self.runtime.args.iter().map(expand)).collect();

        let mut command = self.wrapper()?;
        let mut request = match self.sandbox {
            Some(sandbox) => {
                command.push(path_text(&sandbox.program));
                command.extend(["--args", "3", "--"].map(str::to_owned));
                let (sandbox, view) = (sandbox.clone(), self.view(program, &origin));
                let mut options = blocking(move || sandbox.options(&view)).await?;
                // Set by bubblewrap, the variables neither show in a process list nor act outside the sandbox.
                for (name, value) in variables {
                    options.extend(["--setenv".to_owned(), name, value]);
                }
                let mut request = child::request(command.into_iter().chain(service));
                // `--args` reads options that each end in a NUL.
                request.input = Some((options.join("\0") + "\0").into_bytes());
                request
            }
            None => {
                if !self.controls.scope().is_empty() {
                    command.push("/usr/bin/env".to_owned());
                    for name in SCOPE_VARIABLES {
                        command.extend(["-u", name].map(str::to_owned));
                    }
                }
                let mut request = child::request(command.into_iter().chain(service));
                request.variables = variables;
                request.input = Some(Vec::new());
                request
            }
        };
        let inherited: &[&str] = match self.controls.scope() {
            // Windows cannot open a socket without it.
            [] if cfg!(windows) => &["SystemRoot"],
            [] => &[],
            _ => &SCOPE_VARIABLES,
        };
        request.inherited =
            InheritedVariables::Only(inherited.iter().map(|name| (*name).to_owned()).collect());
        request.working_folder = Some(origin.root);
        Ok(request)
    }

    /// The origin with its folders free of links, which may lead through places that a sandbox lacks.
    async fn resolved_origin(&self) -> Result<Origin, CallError> {
        let mut origin = Origin::clone(&self.definition.origin);
        if self.sandbox.is_some() {
            let root = fs::canonicalize(&origin.root).await;
            origin.root = path_text(&root.map_err(|error| {
                CallError::unavailable(format!("cannot read `{}`: {error}", origin.root))
            })?);
            // On a read-only home the service goes without a data folder.
            if let Some(folder) = origin.data_root.take()
                && fs::create_dir_all(&folder).await.is_ok()
            {
                origin.data_root = fs::canonicalize(folder).await.ok().as_deref().map(path_text);
            }
        }
        Ok(origin)
    }

    async fn variables(
        &self,
        origin: &Origin,
        context: &ExtensionContext,
    ) -> Result<BTreeMap<String, String>, CallError> {
        let (tmp, socket_folder) = match self.sandbox {
            Some(_) => ("/tmp".into(), INNER_SOCKET_FOLDER.into()),
            None => (self.scratch.path().join("tmp"), self.scratch.socket_folder()),
        };
        fs::create_dir_all(&tmp).await.map_err(|error| {
            CallError::unavailable(format!("cannot make `{}`: {error}", tmp.display()))
        })?;
        let path =
            std::env::var("PATH").unwrap_or_else(|_| "/usr/local/bin:/usr/bin:/bin".to_owned());
        let basics = [
            ("PATH", path),
            ("HOME", path_text(&tmp)),
            ("TMPDIR", path_text(&tmp)),
            ("LANG", "C.UTF-8".to_owned()),
        ];
        let mut all = BTreeMap::from(basics.map(|(name, value)| (name.to_owned(), value)));
        all.extend(variables::declared(
            &self.runtime.env,
            origin,
            &self.definition.secrets,
            context,
        )?);
        let address = self
            .port
            .map_or_else(|| path_text(&socket_folder.join(SOCKET_FILE)), |port| port.to_string());
        all.insert(self.definition.address_variable().to_owned(), address);
        Ok(all)
    }

    /// Makes the run's cgroups, and gives the start of a command that enters them.
    fn wrapper(&self) -> Result<Vec<String>, CallError> {
        if !cfg!(unix) {
            return Ok(Vec::new());
        }
        let script = format!("{JOIN}\n{}", if self.sandbox.is_some() { RUN_SANDBOX } else { RUN });
        let mut command = ["/bin/sh", "-c", &script, "service"].map(str::to_owned).to_vec();
        command.push(path_text(self.scratch.path()));
        let groups = self.controls.groups(self.scratch.name());
        for (group, controller) in groups.into_iter().zip([Controller::Memory, Controller::Cpu]) {
            let limited = group.as_ref().map_or(Ok(()), |group| group.limit(controller));
            limited.map_err(|error| {
                CallError::unavailable(format!("cannot make a cgroup for the service: {error}"))
            })?;
            command.push(group.map(|group| path_text(&group.folder)).unwrap_or_default());
        }
        command.extend_from_slice(self.controls.scope());
        Ok(command)
    }

    fn view(&self, program: PathBuf, origin: &Origin) -> View {
        let mut writable = Vec::new();
        if let Some(folder) = &origin.data_root {
            writable.push((folder.into(), folder.into()));
        }
        if self.port.is_none() {
            writable.push((self.scratch.socket_folder(), INNER_SOCKET_FOLDER.into()));
        }
        View {
            program,
            package: origin.root.clone().into(),
            writable,
            readable: self.definition.settings.readable_paths.clone(),
            private: self.definition.home.iter().cloned().collect(),
            tmp_bytes: tmp_bytes(&self.definition.contract),
            has_network: !is_network_isolated(&self.definition.contract),
        }
    }
}

/// A program on the `PATH`, else in the package.
fn find_program(command: &str, path: Option<&String>, root: &Path) -> Result<PathBuf, CallError> {
    let found = which::which_in(command, path, root)
        .or_else(|_| which::which_in(command, Some(root), root));
    found.map_err(|_| {
        let cause = if root.join(command).is_file() {
            "is not executable"
        } else {
            "is not found; install it and put it on the PATH"
        };
        CallError::unavailable(format!("the service's command `{command}` {cause}"))
    })
}

fn path_text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
