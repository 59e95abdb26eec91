//! Starting what a plugin declares for a capability from outside.

use plugwright_manifest::ExtensionProcess;
use plugwright_manifest::variables::BASIC_NAMES;

use crate::{Contribution, Diagnostic, ExtensionContext, InheritedVariables, ProcessRequest};

impl ExtensionContext {
    /// The processes that plugins declare under `extensions.<extension>.processes`.
    ///
    /// Those of untrusted plugins are among them, and do not start. Those that have changed since
    /// their plugin was trusted are left out.
    pub async fn extension_processes(
        &self,
        extension: &str,
    ) -> Vec<Contribution<ExtensionProcess>> {
        let all = self.provided::<ExtensionProcess>().await;
        all.iter()
            .filter(|one| one.item.extension.eq_ignore_ascii_case(extension))
            .cloned()
            .collect()
    }

    /// The process as the trust review showed it, with its variables filled in and in its plugin's
    /// sandbox. Give it its input, and pass it to [`Origin::start`](crate::Origin::start).
    pub async fn process_request(
        &self,
        Contribution { item, origin }: &Contribution<ExtensionProcess>,
    ) -> Result<ProcessRequest, Diagnostic> {
        // First, so that no secret is fetched for a plugin that may not have it.
        origin.require_trust()?;
        self.load_credentials(origin).await?;
        let words = std::iter::once(&item.command).chain(&item.args);
        self.refuse_secrets_in_arguments(origin, &format!("the process `{}`", item.name), words)?;
        let arguments = item.args.iter().map(|argument| self.expand(origin, argument));
        let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
        let mut request = ProcessRequest::new(self.expand(origin, &item.command)?, arguments);
        for (name, value) in &item.env {
            request.variables.insert(name.clone(), self.expand(origin, value)?);
        }
        for (name, folder) in self.folder_variables(origin) {
            if !folder.is_empty() {
                request.variables.insert(name.to_owned(), folder);
            }
        }
        request.inherited =
            InheritedVariables::Only(BASIC_NAMES.iter().map(ToString::to_string).collect());
        let project = &self.settings().working_folder;
        if origin.is_local() && project.is_dir() {
            request.working_folder = project.to_str().map(str::to_owned);
        }
        request.confinement = self.confinement(origin);
        Ok(request)
    }
}
