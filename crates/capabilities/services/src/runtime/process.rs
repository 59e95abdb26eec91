//! The command that starts a `process` service inside its limits.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use plugwright_manifest::ProcessRuntime;
use plugwright_registry::{ExtensionContext, InheritedVariables, Origin, ProcessRequest};

use super::scratch::{INNER_SOCKET_FOLDER, SOCKET_FILE, Scratch};
use super::{address_variable, child, variables};
use crate::blocking;
use crate::isolation::cgroup::{Controller, Controls};
use crate::isolation::sandbox::{Bubblewrap, View};
use crate::isolation::{is_cut_off, tmp_bytes};
use crate::result::Failure;
use crate::service::Definition;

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
    ) -> Result<ProcessRequest, Failure> {
        let origin = self.resolved_origin()?;
        let variables = self.variables(&origin, context)?;
        // Arguments can be read by every user of the machine, so they get no secrets.
        let expand = |text: &String| {
            let text = plugwright_manifest::variables::expand_roots(
                text,
                &origin.root,
                origin.data_root.as_deref(),
            );
            let address = address_variable(&self.definition.contract);
            text.replace(&format!("${{{address}}}"), &variables[address])
        };
        let program = find_program(
            &expand(&self.runtime.command),
            variables.get("PATH"),
            Path::new(&origin.root),
        )?;
        let service: Vec<_> =
            [text(&program)].into_iter().chain(self.runtime.args.iter().map(expand)).collect();

        let mut command = self.wrapper()?;
        let mut request = match self.sandbox {
            Some(sandbox) => {
                command.extend([
                    text(&sandbox.program),
                    "--args".to_owned(),
                    "3".to_owned(),
                    "--".to_owned(),
                ]);
                let (sandbox, view) = (sandbox.clone(), self.view(program, &origin));
                let mut options = blocking(move || sandbox.options(&view)).await?;
                // Set by bubblewrap, the variables neither show in a process list nor act outside the sandbox.
                options.extend(
                    variables
                        .into_iter()
                        .flat_map(|(name, value)| ["--setenv".to_owned(), name, value]),
                );
                let mut request = child::request(command.into_iter().chain(service));
                request.input = Some(
                    options
                        .into_iter()
                        .flat_map(|option| option.into_bytes().into_iter().chain([0]))
                        .collect(),
                );
                request
            }
            None => {
                if !self.controls.scope().is_empty() {
                    command.push("/usr/bin/env".to_owned());
                    command.extend(
                        SCOPE_VARIABLES
                            .iter()
                            .flat_map(|name| ["-u".to_owned(), (*name).to_owned()]),
                    );
                }
                let mut request = child::request(command.into_iter().chain(service));
                (request.variables, request.input) = (variables, Some(Vec::new()));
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
    fn resolved_origin(&self) -> Result<Origin, Failure> {
        let mut origin = Origin::clone(&self.definition.origin);
        if self.sandbox.is_some() {
            let root = fs::canonicalize(&origin.root);
            origin.root = text(&root.map_err(|error| {
                Failure::unavailable(format!("cannot read `{}`: {error}", origin.root))
            })?);
            // On a read-only home the service goes without a data folder.
            let data = origin.data_root.and_then(|folder| {
                fs::create_dir_all(&folder).and_then(|()| fs::canonicalize(folder)).ok()
            });
            origin.data_root = data.as_deref().map(text);
        }
        Ok(origin)
    }

    fn variables(
        &self,
        origin: &Origin,
        context: &ExtensionContext,
    ) -> Result<BTreeMap<String, String>, Failure> {
        let (tmp, socket_folder) = match self.sandbox {
            Some(_) => ("/tmp".into(), INNER_SOCKET_FOLDER.into()),
            None => (self.scratch.path().join("tmp"), self.scratch.socket_folder()),
        };
        fs::create_dir_all(&tmp).map_err(|error| {
            Failure::unavailable(format!("cannot make `{}`: {error}", tmp.display()))
        })?;
        let path =
            std::env::var("PATH").unwrap_or_else(|_| "/usr/local/bin:/usr/bin:/bin".to_owned());
        let basics = [
            ("PATH", path),
            ("HOME", text(&tmp)),
            ("TMPDIR", text(&tmp)),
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
            .map_or_else(|| text(&socket_folder.join(SOCKET_FILE)), |port| port.to_string());
        all.insert(address_variable(&self.definition.contract).to_owned(), address);
        Ok(all)
    }

    /// Makes the run's cgroups, and gives the start of a command that enters them.
    fn wrapper(&self) -> Result<Vec<String>, Failure> {
        if !cfg!(unix) {
            return Ok(Vec::new());
        }
        let script = format!("{JOIN}\n{}", if self.sandbox.is_some() { RUN_SANDBOX } else { RUN });
        let mut command = vec![
            "/bin/sh".to_owned(),
            "-c".to_owned(),
            script,
            "service".to_owned(),
            text(self.scratch.path()),
        ];
        for (group, controller) in self
            .controls
            .groups(self.scratch.name())
            .into_iter()
            .zip([Controller::Memory, Controller::Cpu])
        {
            let limited = group.as_ref().map_or(Ok(()), |group| group.limit(controller));
            limited.map_err(|error| {
                Failure::unavailable(format!("cannot make a cgroup for the service: {error}"))
            })?;
            command.push(group.map(|group| text(&group.folder)).unwrap_or_default());
        }
        command.extend_from_slice(self.controls.scope());
        Ok(command)
    }

    fn view(&self, program: PathBuf, origin: &Origin) -> View {
        let data = origin.data_root.iter().map(|folder| (folder.into(), folder.into()));
        let socket =
            self.port.is_none().then(|| (self.scratch.socket_folder(), INNER_SOCKET_FOLDER.into()));
        View {
            program,
            package: origin.root.clone().into(),
            writable: data.chain(socket).collect(),
            readable: self.definition.settings.readable_paths.clone(),
            private: self.definition.home.iter().cloned().collect(),
            tmp_bytes: tmp_bytes(&self.definition.contract),
            has_network: !is_cut_off(&self.definition.contract),
        }
    }
}

/// A program on the `PATH`, else in the package.
fn find_program(command: &str, path: Option<&String>, root: &Path) -> Result<PathBuf, Failure> {
    which::which_in(command, path, root).or_else(|_| which::which_in(command, Some(root), root)).map_err(|_| {
        Failure::unavailable(match root.join(command).is_file() {
            true => format!("the service's command `{command}` is not executable"),
            false => format!("the service's command `{command}` is not found; install it and put it on the PATH"),
        })
    })
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
