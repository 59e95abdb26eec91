//! The command that starts a `process` service inside its limits.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use plugwright_manifest::{Permission, PermissionKind, ProcessRuntime};
use plugwright_registry::{ExtensionContext, InheritedVariables, Origin, Process, ProcessRequest};
use plugwright_sandbox::cgroup::{Controller, Controls};
use plugwright_sandbox::{Network, Places, Profile, Sandbox, SandboxError, Supervision};
use tokio::fs;

use super::scratch::{SOCKET_FILE, Scratch};
use super::{child, variables};
use crate::blocking;
use crate::definition::Definition;
use crate::isolation::{
    MEMORY_BYTES, is_network_isolated, memory_and_tmp_bytes, tmp_bytes, wants_network,
};
use crate::result::CallError;

/// Notes its id in the folder `$1` and joins the cgroups `$2` and `$3` before any of the service runs.
const JOIN: &str = r#"echo $$ > "$1/pid"
for group in "$2" "$3"; do [ -z "$group" ] || echo $$ > "$group/cgroup.procs" || exit 125; done
shift 3
exec "$@""#;
/// How `systemd-run` finds the user's manager.
const SCOPE_VARIABLES: [&str; 2] = ["XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"];

pub(super) struct Launch<'a> {
    pub(super) definition: &'a Definition,
    pub(super) runtime: &'a ProcessRuntime,
    pub(super) sandbox: Option<&'a Sandbox>,
    pub(super) controls: &'a Controls,
    pub(super) scratch: &'a Scratch,
    pub(super) port: Option<u16>,
}

impl Launch<'_> {
    pub(super) async fn start(
        &self,
        context: &ExtensionContext,
    ) -> Result<(Process, Supervision), CallError> {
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
        let arguments: Vec<_> = self.runtime.args.iter().map(expand).collect();

        let Some(sandbox) = self.sandbox.cloned() else {
            let mut command = Vec::new();
            if self.is_in_scope() {
                command.push("/usr/bin/env".to_owned());
                for name in SCOPE_VARIABLES {
                    command.extend(["-u", name].map(str::to_owned));
                }
            }
            command.push(path_text(&program));
            command.extend(arguments);
            let mut request = self.request(command, &origin)?;
            request.variables = variables;
            return Ok((child::start(&origin, request).await?, Supervision::default()));
        };
        let profile = Profile {
            program,
            arguments,
            variables,
            working_folder: PathBuf::from(&origin.root),
            places: self.places(&origin),
            permissions: origin.sandbox.clone().unwrap_or_default(),
            network: self.network(context),
            tmp_bytes: Some(tmp_bytes(&self.definition.contract)),
            needs_unix_socket: self.port.is_none(),
        };
        let failed =
            |error: SandboxError| CallError::unavailable(format!("{error}; {}", error.hint()));
        let folder = self.scratch.path().to_owned();
        let launch = blocking(move || sandbox.prepare(profile, &folder)).await?.map_err(failed)?;
        let mut request = self.request(launch.command.clone(), &origin)?;
        request.input = Some(launch.input.clone().unwrap_or_default());
        let mut process = child::start(&origin, request).await?;
        let supervising = launch.supervise(&mut process, &self.definition.refusals);
        let supervision = supervising.await.map_err(failed)?;
        Ok((process, supervision))
    }

    /// A request that runs `command` in the run's cgroups, with no input.
    fn request(&self, command: Vec<String>, origin: &Origin) -> Result<ProcessRequest, CallError> {
        let mut request = child::request(self.wrapper()?.into_iter().chain(command));
        let inherited: &[&str] = if self.is_in_scope() {
            &SCOPE_VARIABLES
        } else if cfg!(windows) {
            // Windows cannot open a socket without it.
            &["SystemRoot"]
        } else {
            &[]
        };
        request.inherited =
            InheritedVariables::Only(inherited.iter().map(|name| (*name).to_owned()).collect());
        request.working_folder = Some(origin.root.clone());
        request.input = Some(Vec::new());
        Ok(request)
    }

    fn is_in_scope(&self) -> bool {
        !self.controls.scope(self.memory_bytes()).is_empty()
    }

    fn memory_bytes(&self) -> u64 {
        if self.sandbox.is_some_and(Sandbox::limits_tmp) {
            memory_and_tmp_bytes(&self.definition.contract)
        } else {
            MEMORY_BYTES
        }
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
        let path = context
            .host_variables()
            .get("PATH")
            .unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".to_owned());
        let mut all =
            BTreeMap::from([("PATH".to_owned(), path), ("LANG".into(), "C.UTF-8".into())]);
        // A sandbox sets these two itself.
        if self.sandbox.is_none() {
            let tmp = self.scratch.path().join("tmp");
            fs::create_dir_all(&tmp).await.map_err(|error| {
                CallError::unavailable(format!("cannot make `{}`: {error}", tmp.display()))
            })?;
            all.extend(["HOME", "TMPDIR"].map(|name| (name.to_owned(), path_text(&tmp))));
        }
        for name in
            origin.sandbox.iter().flat_map(|granted| granted.values(PermissionKind::Variable))
        {
            if let Some(value) = context.plugin_variable(origin, &name) {
                self.definition.secrets.add_variable(&value);
                all.insert(name, value);
            }
        }
        all.extend(variables::declared(
            &self.runtime.env,
            origin,
            &self.definition.secrets,
            context,
        )?);
        let socket = self.scratch.socket_folder().join(SOCKET_FILE);
        let address = self.port.map_or_else(|| path_text(&socket), |port| port.to_string());
        all.insert(self.definition.address_variable().to_owned(), address);
        Ok(all)
    }

    /// Makes the run's cgroups, and gives the start of a command that enters them.
    fn wrapper(&self) -> Result<Vec<String>, CallError> {
        if !cfg!(unix) {
            return Ok(Vec::new());
        }
        let mut command = ["/bin/sh", "-c", JOIN, "service"].map(str::to_owned).to_vec();
        command.push(path_text(self.scratch.path()));
        let groups = self.controls.groups(self.scratch.name());
        for (group, controller) in groups.into_iter().zip([Controller::Memory, Controller::Cpu]) {
            let limited =
                group.as_ref().map_or(Ok(()), |group| group.limit(controller, self.memory_bytes()));
            limited.map_err(|error| {
                CallError::unavailable(format!("cannot make a cgroup for the service: {error}"))
            })?;
            command.push(group.map(|group| path_text(&group.folder)).unwrap_or_default());
        }
        command.extend(self.controls.scope(self.memory_bytes()));
        Ok(command)
    }

    fn places(&self, origin: &Origin) -> Places {
        let mut own: Vec<_> = origin.data_root.iter().map(PathBuf::from).collect();
        if self.port.is_none() {
            own.push(self.scratch.socket_folder());
        }
        let mut readable = self.definition.settings.readable_paths.clone();
        readable.extend(origin.support_folders.iter().map(PathBuf::from));
        Places {
            package: PathBuf::from(&origin.root),
            readable,
            own,
            // One run serves every thread, so it has no project.
            project: None,
            user_home: self.definition.settings.variables.home_folder(),
            private: self.definition.home.clone(),
        }
    }

    fn network(&self, context: &ExtensionContext) -> Network {
        let contract = &self.definition.contract;
        let Some(granted) = &self.definition.origin.sandbox else {
            return if is_network_isolated(contract) { Network::None } else { Network::Host };
        };
        let has_host = granted.iter().any(|permission| matches!(permission, Permission::Host(_)));
        if has_host || wants_network(contract) {
            Network::Proxy(context.network())
        } else {
            Network::None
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
