//! The sandbox of a plugin's hooks and stdio servers, as the registry's [`Confiner`].

mod denied_path;
mod variables;

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};
use std::time::Instant;

use parking_lot::Mutex;
use plugwright_manifest::Permissions;
use plugwright_registry::{
    Confinement, Confiner, Diagnostic, ExtensionContext, ExtensionRegistryBuilder, Origin, Process,
    ProcessControl, ProcessLauncher, ProcessRequest, async_trait, unblock,
};

use crate::refusal::Refusal;
use crate::view::View;
use crate::{
    Backend, Launch, Network, Places, Profile, Refusals, RunFolder, Sandbox, SandboxError,
    SandboxSettings, Supervision,
};

const RUN_FOLDER_PREFIX: &str = "plugwright-sandbox-";

/// Lets the hooks and stdio servers of sandboxed plugins run. `home` is the Plugwright home, and
/// `is_required` says whether policy holds every plugin to the sandbox.
pub fn install(
    builder: &mut ExtensionRegistryBuilder,
    home: &Path,
    is_required: impl Fn() -> bool + Send + Sync + 'static,
) {
    builder.add::<dyn Confiner>(Arc::new(Sandboxes {
        home: home.to_owned(),
        is_required: Box::new(is_required),
        refusals: Mutex::default(),
    }));
}

struct Sandboxes {
    home: PathBuf,
    is_required: Box<dyn Fn() -> bool + Send + Sync>,
    refusals: Mutex<HashMap<String, Arc<Refusals>>>,
}

#[derive(Clone)]
struct PluginSandbox {
    plugin: String,
    /// The plugin's environment, unless it is this machine.
    remote_environment: Option<String>,
    settings: SandboxSettings,
    places: Places,
    permissions: Permissions,
    network: Network,
    variables: BTreeMap<String, String>,
    refusals: Arc<Refusals>,
}

/// A process together with all that must last as long as it does.
struct Supervised {
    control: Box<dyn ProcessControl>,
    _supervision: Supervision,
    _folder: Arc<RunFolder>,
}

impl Confiner for Sandboxes {
    fn confinement(
        &self,
        context: &ExtensionContext,
        origin: &Origin,
        permissions: &Permissions,
    ) -> Arc<dyn Confinement> {
        let mut refusals = self.refusals.lock();
        let refusals = refusals
            .entry(origin.plugin.clone())
            .or_insert_with(|| Arc::new(Refusals::new(&origin.plugin, Some(&self.home))));
        let variables = variables::of_user(context, origin, permissions);
        let mut readable: Vec<_> = origin.support_folders.iter().map(PathBuf::from).collect();
        readable.extend(variables::certificate_paths(&variables));
        Arc::new(PluginSandbox {
            plugin: origin.plugin.clone(),
            remote_environment: if origin.is_local() {
                None
            } else {
                Some(origin.environment_id.clone())
            },
            settings: SandboxSettings::read(context),
            places: Places {
                package: PathBuf::from(&origin.root),
                readable,
                own: origin.data_root.iter().map(PathBuf::from).collect(),
                project: Some(context.settings().working_folder.clone()),
                user_home: context.host_variables().home_folder(),
                private: Some(self.home.clone()),
            },
            permissions: permissions.clone(),
            network: Network::Proxy(context.network()),
            variables,
            refusals: refusals.clone(),
        })
    }

    fn is_required(&self) -> bool {
        (self.is_required)()
    }
}

#[async_trait]
impl Confinement for PluginSandbox {
    async fn start(
        &self,
        launcher: &dyn ProcessLauncher,
        request: ProcessRequest,
    ) -> Result<Process, Diagnostic> {
        self.start_inside(launcher, request).await.map_err(|error| {
            let diagnostic = error.to_diagnostic(&self.plugin);
            tracing::warn!(activity = "sandbox", plugin = self.plugin, "{}", diagnostic.message());
            diagnostic
        })
    }

    async fn explain(&self, failure: &str, since: Instant) -> Option<Diagnostic> {
        let failures = denied_path::failures(failure);
        if !failures.is_empty() && self.remote_environment.is_none() {
            let sandbox = self.clone();
            unblock(move || {
                let mut view = View::new(&sandbox.places, &sandbox.permissions);
                view.prepare_to_run(Path::new("/bin/sh"));
                for refusal in failures.iter().filter_map(|failure| failure.refusal(&view)) {
                    sandbox.refusals.record(refusal);
                }
            })
            .await;
        }
        if self.refusals.since(since).is_none()
            && let Some(refusal) = Refusal::without_proxy(failure)
        {
            let refusals = self.refusals.clone();
            unblock(move || refusals.record(refusal)).await;
        }
        self.refusals.since(since)
    }
}

impl PluginSandbox {
    async fn start_inside(
        &self,
        launcher: &dyn ProcessLauncher,
        request: ProcessRequest,
    ) -> Result<Process, SandboxError> {
        if let Some(environment) = &self.remote_environment {
            let cause = format!("the environment `{environment}` has none");
            return Err(SandboxError::Unavailable(cause));
        }
        if self.settings.helper.is_none() {
            return Err(SandboxError::NoHelper);
        }
        let request = Arc::new(request);
        let mut first_failure = None;
        if let Some(sandbox) = Sandbox::untried(&self.settings) {
            match self.start_with(sandbox, launcher, request.clone()).await {
                Err(failure @ SandboxError::Start(_)) => first_failure = Some(failure),
                result => return result,
            }
        }
        let settings = self.settings.clone();
        let sandbox = unblock(move || Sandbox::find(&settings)).await?;
        match first_failure {
            Some(failure) if sandbox.backend() == Backend::Bubblewrap => Err(failure),
            _ => self.start_with(sandbox, launcher, request).await,
        }
    }

    async fn start_with(
        &self,
        sandbox: Sandbox,
        launcher: &dyn ProcessLauncher,
        request: Arc<ProcessRequest>,
    ) -> Result<Process, SandboxError> {
        let backend = sandbox.backend();
        tracing::debug!(plugin = self.plugin, %backend, "starting in the sandbox");
        let own = self.clone();
        let inner = request.clone();
        let (launch, folder) = unblock(move || own.prepare(&sandbox, &inner)).await?;
        let folder = Arc::new(folder);
        // The plugin's variables reach only its own program, where `LD_PRELOAD` can do no harm.
        let mut outer = ProcessRequest::new(&launch.command[0], &launch.command[1..]);
        outer.working_folder = Some("/".to_owned());
        outer.input.clone_from(&request.input);
        outer.keep_alive = Some(Arc::new((request.keep_alive.clone(), folder.clone())));
        // Its namespace takes them along, so nobody has to search for them.
        outer.leaves_descendants = backend == Backend::Bubblewrap;
        let mut process = launcher.start(outer).await?;
        let _supervision = launch.supervise(&mut process, &self.refusals).await?;
        process.control =
            Box::new(Supervised { control: process.control, _supervision, _folder: folder });
        Ok(process)
    }

    fn prepare(
        self,
        sandbox: &Sandbox,
        request: &ProcessRequest,
    ) -> Result<(Launch, RunFolder), SandboxError> {
        let mut variables = self.variables;
        variables.extend(request.variables.clone());
        let working_folder =
            request.working_folder.as_ref().map_or(self.places.package.clone(), PathBuf::from);
        let program = which::which_in(&request.program, variables.get("PATH"), &working_folder)
            .map_err(|_| SandboxError::ProgramNotFound(request.program.clone()))?;
        let folder = new_run_folder()?;
        let mut places = self.places;
        variables::point_at_cache(&mut variables, &mut places, folder.path())?;
        let profile = Profile {
            program,
            arguments: request.arguments.clone(),
            variables,
            working_folder,
            places,
            permissions: self.permissions,
            network: self.network,
            tmp_bytes: None,
            needs_unix_socket: false,
        };
        Ok((sandbox.prepare(profile, folder.path())?, folder))
    }
}

/// The first call also deletes, in the background, the folders that killed hosts have left.
fn new_run_folder() -> io::Result<RunFolder> {
    static SWEEP: Once = Once::new();
    let sweep = || {
        for (folder, _lock) in RunFolder::abandoned(RUN_FOLDER_PREFIX) {
            // What cannot be deleted now is tried again by the next host.
            let _ = std::fs::remove_dir_all(folder);
        }
    };
    SWEEP.call_once(|| drop(std::thread::Builder::new().spawn(sweep)));
    RunFolder::new(RUN_FOLDER_PREFIX)
}

#[async_trait]
impl ProcessControl for Supervised {
    async fn wait(&mut self) -> io::Result<i32> {
        self.control.wait().await
    }

    async fn kill(&mut self) {
        self.control.kill().await;
    }
}
