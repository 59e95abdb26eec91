//! Variables and tokens, which are read only when something is launched or called.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use plugwright_manifest::HostVariables;
use plugwright_manifest::network::NetworkSettings;
use tokio::sync::OnceCell;

use crate::context::catch_panic;
use crate::{Diagnostic, ExtensionContext, ExtensionRegistryBuilder, Origin};

/// Variables that every plugin may name, such as those in the home's `env` file.
pub trait UserVariables: Send + Sync {
    /// The value of a variable. It is asked for often, so it must not wait.
    fn variable(&self, name: &str) -> Option<String>;
}

/// The host's secrets for each plugin. The first contributor that answers wins.
///
/// ```
/// use std::collections::BTreeMap;
///
/// use plugwright_registry::{Credentials, Diagnostic, ExtensionContext, Origin, async_trait};
///
/// struct Vault;
///
/// #[async_trait]
/// impl Credentials for Vault {
///     async fn variables(
///         &self,
///         _: &ExtensionContext,
///         origin: &Origin,
///     ) -> Result<BTreeMap<String, String>, Diagnostic> {
///         let mut variables = BTreeMap::new();
///         if origin.plugin == "tides@sea" {
///             variables.insert("TIDES_KEY".to_owned(), "from the vault".to_owned());
///         }
///         Ok(variables)
///     }
/// }
/// ```
#[async_trait]
pub trait Credentials: Send + Sync {
    /// The variables of the plugin at `origin`, which beat all others and reach no other plugin.
    ///
    /// They are asked for at most once in a step. After a failure, nothing of the plugin is started
    /// or contacted in that step.
    async fn variables(
        &self,
        context: &ExtensionContext,
        origin: &Origin,
    ) -> Result<BTreeMap<String, String>, Diagnostic> {
        let _ = (context, origin);
        Ok(BTreeMap::new())
    }

    /// A token from `provider` for `audience`, to be sent to the plugin at `origin` alone.
    async fn token(
        &self,
        origin: &Origin,
        provider: &str,
        audience: &str,
    ) -> Result<Option<Token>, Diagnostic> {
        let _ = (origin, provider, audience);
        Ok(None)
    }
}

/// A bearer token. It is never shown.
#[derive(Clone)]
pub struct Token {
    secret: String,
    audience: String,
}

impl Token {
    /// A token, and the audience that it was issued for.
    pub fn new(secret: impl Into<String>, audience: impl Into<String>) -> Self {
        Self { secret: secret.into(), audience: audience.into() }
    }

    /// The text to send.
    pub fn secret(&self) -> &str {
        &self.secret
    }

    /// Whom the token may be sent to.
    pub fn audience(&self) -> &str {
        &self.audience
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Token").field("audience", &self.audience).finish_non_exhaustive()
    }
}

/// What the [`Credentials`] answered for one plugin.
type Answer = Result<Arc<BTreeMap<String, String>>, Diagnostic>;

/// The answers of one step.
#[derive(Default)]
struct Answers(Mutex<HashMap<Recipient, Arc<OnceCell<Answer>>>>);

/// A selected root may have the id of an installed plugin, so the id alone does not tell them apart.
#[derive(PartialEq, Eq, Hash)]
struct Recipient {
    plugin: String,
    environment_id: String,
    is_selected: bool,
}

impl ExtensionRegistryBuilder {
    /// Has every extension read these variables, and not those of this process.
    ///
    /// Give the same ones to the environments that start processes.
    pub fn set_host_variables(&mut self, variables: HostVariables) -> &mut Self {
        self.add(Arc::new(variables))
    }
}

impl ExtensionContext {
    /// This process's environment, or what the host has put in its place.
    pub fn host_variables(&self) -> HostVariables {
        let given = self.registry().all::<HostVariables>().last();
        given.map(|variables| HostVariables::clone(variables)).unwrap_or_default()
    }

    /// A variable that is not meant for one plugin.
    ///
    /// This process's environment is the user's own, and so beats the [`UserVariables`]. Variables
    /// that replace it are the operator's, and give way to them.
    pub fn variable(&self, name: &str) -> Option<String> {
        let of_user = || {
            let mut sources = self.registry().all::<dyn UserVariables>().iter();
            sources.find_map(|source| self.attempt_sync(|| Ok(source.variable(name)))?)
        };
        let of_host = self.host_variables();
        if of_host.replaces_process() {
            of_user().or_else(|| of_host.get(name))
        } else {
            of_host.get(name).or_else(of_user)
        }
    }

    /// The plugin's variables from the host's [`Credentials`], which are asked once in a step.
    ///
    /// Call this before anything that fills in a plugin's variables or options, such as
    /// [`expand`](Self::expand). Those do not wait, and see only what has been loaded.
    pub async fn load_credentials(
        &self,
        origin: &Origin,
    ) -> Result<Arc<BTreeMap<String, String>>, Diagnostic> {
        let Some(answer) = self.answer_for(origin) else { return Ok(Arc::default()) };
        let ask = || async {
            let mut variables = BTreeMap::new();
            for source in self.registry().all::<dyn Credentials>() {
                for (name, value) in catch_panic(source.variables(self, origin)).await? {
                    variables.entry(name).or_insert(value);
                }
            }
            Ok(Arc::new(variables))
        };
        answer.get_or_init(ask).await.clone()
    }

    /// One of the plugin's [loaded credentials](Self::load_credentials), else a [`variable`](Self::variable).
    pub fn plugin_variable(&self, origin: &Origin, name: &str) -> Option<String> {
        // If the credentials failed, another value of that name could be somebody else's.
        let credentials = self.loaded_credentials(origin).ok()?;
        credentials.get(name).cloned().or_else(|| self.variable(name))
    }

    /// What [`load_credentials`](Self::load_credentials) has given in this step, if it was called.
    pub fn loaded_credentials(
        &self,
        origin: &Origin,
    ) -> Result<Arc<BTreeMap<String, String>>, Diagnostic> {
        let answer = self.answer_for(origin).and_then(|answer| answer.get().cloned());
        answer.unwrap_or_else(|| Ok(Arc::default()))
    }

    /// `None` if the host has no credentials.
    fn answer_for(&self, origin: &Origin) -> Option<Arc<OnceCell<Answer>>> {
        if self.registry().all::<dyn Credentials>().is_empty() {
            return None;
        }
        let recipient = Recipient {
            plugin: origin.plugin.clone(),
            environment_id: origin.environment_id.clone(),
            is_selected: origin.is_selected,
        };
        let answers = self.step_data().get_or_default::<Answers>();
        Some(answers.0.lock().entry(recipient).or_default().clone())
    }

    /// The proxies and certificates that the [variables](Self::variable) name.
    pub fn network(&self) -> NetworkSettings {
        let mut network = NetworkSettings::from_variables(|name| self.variable(name));
        network.ignores_system_proxies = self.host_variables().replaces_process();
        network
    }

    /// The first token that the host's [`Credentials`] give. The caller checks its audience.
    pub async fn token(
        &self,
        origin: &Origin,
        provider: &str,
        audience: &str,
    ) -> Result<Option<Token>, Diagnostic> {
        for source in self.registry().all::<dyn Credentials>() {
            if let Some(token) = catch_panic(source.token(origin, provider, audience)).await? {
                return Ok(Some(token));
            }
        }
        Ok(None)
    }
}
