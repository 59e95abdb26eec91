//! Starting what a plugin declares, with a data folder that is thrown away afterwards.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::future::join_all;
use plugwright_executor::EnvironmentManager;
use plugwright_executor_contributors::process_launcher;
use plugwright_install_contributors::install_env_file;
use plugwright_manager::{LINK_MARKETPLACE, PluginsManager};
use plugwright_manifest::{
    Diagnostic, LOCAL_ENVIRONMENT, McpServerDeclaration, PackagePath, PluginManifest,
    ServiceContract,
};
use plugwright_mcp::{Mcp, McpOptions};
use plugwright_registry::{
    ExtensionContext, ExtensionRegistryBuilder, McpServer, Origin, ThreadSettings, UserConfig,
};
use plugwright_services::{ServiceSettings, unenforced_limits};
use serde_json::Value;

use super::release::temporary_folder_error;
use super::{PluginValidation, Validation, remove_repeats};
use crate::codes;
use crate::files::{ParsedPlugin, PluginFiles};

/// The parts of a plugin that can be started and asked whether they work.
#[derive(Debug)]
pub(super) struct LiveCheck {
    root: PathBuf,
    manifest: PluginManifest<PackagePath>,
    servers: Vec<McpServerDeclaration>,
    service: Option<ServiceContract>,
}

impl Validation {
    /// Starts or contacts each MCP server and service, asks for its tools or health, and stops it.
    ///
    /// This runs the plugins' code whether or not it is trusted. Settings and variables are read
    /// from the manager's home; its logins are not used. It needs a Tokio runtime.
    pub async fn check_live(&mut self, manager: &PluginsManager) -> Result<(), Diagnostic> {
        let config =
            Arc::new(manager.config().map_err(|error| error.to_diagnostic())?.json().clone());
        for plugin in &mut self.plugins {
            if let Some(live_check) = plugin.live_check.take() {
                live_check.check(plugin, manager.home(), config.clone()).await?;
                remove_repeats(&mut plugin.diagnostics);
            }
        }
        Ok(())
    }
}

impl LiveCheck {
    pub(super) fn of(
        files: &PluginFiles,
        ParsedPlugin { manifest, declarations, .. }: &ParsedPlugin,
    ) -> Option<Self> {
        let servers: Vec<_> = declarations
            .mcp_servers
            .iter()
            .filter(|server| server.policy.is_enabled())
            .cloned()
            .collect();
        if servers.is_empty() && declarations.service.is_none() {
            return None;
        }
        Some(Self {
            root: files.root.clone(),
            manifest: manifest.clone(),
            servers,
            service: declarations.service.as_deref().cloned(),
        })
    }

    async fn check(
        self,
        plugin: &mut PluginValidation,
        home: &Path,
        config: Arc<Value>,
    ) -> Result<(), Diagnostic> {
        let data = tempfile::tempdir().map_err(temporary_folder_error)?;
        let origin = Arc::new(self.origin(data.path()));
        let mut builder = ExtensionRegistryBuilder::new();
        install_env_file(builder.add_config(UserConfig(config)), home.join("env"));
        let mcp = plugwright_mcp::install(&mut builder, McpOptions::default());
        let services = plugwright_services::install(&mut builder, Some(home));
        let context = ExtensionContext::new(builder.build(), ThreadSettings::new("validate"));

        let servers = self.servers.into_iter().map(|mut server| {
            server.bind_roots(&origin.root, origin.data_root.as_deref());
            list_tools(&mcp, &context, McpServer::new(server, origin.clone()))
        });
        for listed in join_all(servers).await {
            match listed {
                Ok(tools) => plugin.tools.extend([tools]),
                Err(error) => plugin.diagnostics.push(error),
            }
        }
        if let Some(contract) = self.service {
            let failure = services.check_live(&context, &contract, &origin).await.err();
            plugin.healthy = Some(failure.is_none());
            if let Some(failure) = failure {
                plugin.diagnostics.push(failure);
            }
            let settings = ServiceSettings::read(&context);
            let limits =
                tokio::task::spawn_blocking(move || unenforced_limits(&contract, &settings)).await;
            for limit in limits.into_iter().flatten() {
                let message = format!("on this machine, {limit}");
                plugin.diagnostics.push(Diagnostic::new(codes::LIMIT_UNENFORCED, message));
            }
        }
        context.registry().shut_down().await;
        plugin.diagnostics.extend(context.take_diagnostics());
        Ok(())
    }

    /// As if the plugin were linked, so that the options which the author set for that apply.
    fn origin(&self, data: &Path) -> Origin {
        let mut origin = Origin::new(
            format!("{}@{LINK_MARKETPLACE}", self.manifest.name),
            self.root.to_string_lossy(),
        );
        origin.name.clone_from(&self.manifest.name);
        origin.dialect = Some(self.manifest.dialect);
        origin.options.clone_from(&self.manifest.user_config);
        origin.data_root = Some(data.to_string_lossy().into_owned());
        origin.is_trusted = true;
        origin.launcher =
            Some(process_launcher(&EnvironmentManager::with_local(), LOCAL_ENVIRONMENT));
        origin
    }
}

async fn list_tools(
    mcp: &Mcp,
    context: &ExtensionContext,
    server: McpServer,
) -> Result<(String, Vec<String>), Diagnostic> {
    // Unlike a listing, a refresh waits for as long as the server may take to start.
    mcp.refresh(context, &server).await?;
    let tools = match context.mcp() {
        Some(access) => access.tools(context, &server).await?,
        None => Arc::default(),
    };
    Ok((server.item.name.clone(), tools.iter().map(|tool| tool.name.clone()).collect()))
}
