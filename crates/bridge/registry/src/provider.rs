//! Declarations that packages offer to the capability that runs them.

use std::sync::Arc;

use async_trait::async_trait;
use plugwright_manifest::Guard;

use crate::context::catch_panic;
use crate::{Diagnostic, ExtensionContext, Origin};

/// Offers declarations of one type, which [`ExtensionContext::provided`] gathers.
///
/// Both lines provide [`HookHandler`](plugwright_manifest::HookHandler),
/// [`AppDeclaration`](plugwright_manifest::AppDeclaration),
/// [`AgentDeclaration`](plugwright_manifest::AgentDeclaration) and
/// [`ServiceContract`](plugwright_manifest::ServiceContract), of untrusted packages too. A fixed list
/// is a provider:
///
/// ```
/// use plugwright_registry::{Contribution, ExtensionRegistryBuilder, Origin};
///
/// #[derive(Clone)]
/// struct Theme(&'static str);
///
/// let themes = vec![Contribution::new(Theme("dusk"), Origin::host("built-in"))];
/// ExtensionRegistryBuilder::new().add_provider(themes);
/// ```
#[async_trait]
pub trait Provider<T>: Send + Sync {
    /// The declarations at this step. A provider must not ask the context for declarations of its own type.
    async fn provide(&self, context: &ExtensionContext)
    -> Result<Vec<Contribution<T>>, Diagnostic>;
}

/// A declaration and the package that it comes from. Cloning is cheap.
#[derive(Debug)]
#[non_exhaustive]
pub struct Contribution<T> {
    /// The declaration.
    pub item: Arc<T>,
    /// Its package.
    pub origin: Arc<Origin>,
}

/// What a model may be told about an active plugin. Its texts are the plugin's own, not escaped.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PluginSummary {
    /// The name to show.
    pub display_name: String,
    /// What the plugin is for.
    pub description: Option<String>,
    /// Whether the plugin may have a usable skill.
    pub has_skills: bool,
    /// The name of the skill that introduces the plugin and sets it up.
    pub onboarding_skill: Option<String>,
}

/// An app of a plugin whose connector is accessible and enabled.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UsableApp {
    /// The name to show.
    pub name: String,
    /// The id by which the host knows the connector.
    pub connector_id: String,
}

/// A trusted guard that cannot be asked, because its plugin or its trust does not load.
///
/// Provide one to have the calls denied that the guard would have seen.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnavailableGuard {
    /// The calls that the guard covers.
    pub guard: Guard,
    /// What is broken, with a hint on how to repair it.
    pub cause: Diagnostic,
}

/// What the providers of one type answered at a step.
struct Provided<T> {
    contributions: Arc<Vec<Contribution<T>>>,
    failures: Vec<Diagnostic>,
}

impl UnavailableGuard {
    /// A guard with the reason why it cannot be asked.
    pub fn new(guard: Guard, cause: Diagnostic) -> Self {
        Self { guard, cause }
    }
}

impl<T> Contribution<T> {
    /// Joins a declaration with its package.
    pub fn new(item: T, origin: impl Into<Arc<Origin>>) -> Self {
        Self { item: Arc::new(item), origin: origin.into() }
    }
}

impl<T> Clone for Contribution<T> {
    fn clone(&self) -> Self {
        Self { item: self.item.clone(), origin: self.origin.clone() }
    }
}

impl PluginSummary {
    /// A summary from its parts.
    pub fn new(
        display_name: impl Into<String>,
        description: Option<String>,
        has_skills: bool,
    ) -> Self {
        Self { display_name: display_name.into(), description, has_skills, onboarding_skill: None }
    }
}

impl UsableApp {
    /// An app from its parts.
    pub fn new(name: impl Into<String>, connector_id: impl Into<String>) -> Self {
        Self { name: name.into(), connector_id: connector_id.into() }
    }
}

#[async_trait]
impl<T: Send + Sync> Provider<T> for Vec<Contribution<T>> {
    async fn provide(&self, _: &ExtensionContext) -> Result<Vec<Contribution<T>>, Diagnostic> {
        Ok(self.clone())
    }
}

impl ExtensionContext {
    /// Every declaration of type `T` at this step, in the providers' order of registration.
    pub async fn provided<T: Send + Sync + 'static>(&self) -> Arc<Vec<Contribution<T>>> {
        self.gather_provided::<T>().await.contributions.clone()
    }

    /// Why [`provided`](Self::provided) may lack something: the error or panic of each provider of
    /// `T` that failed at this step. They have been reported already.
    pub async fn provider_failures<T: Send + Sync + 'static>(&self) -> Vec<Diagnostic> {
        self.gather_provided::<T>().await.failures.clone()
    }

    async fn gather_provided<T: Send + Sync + 'static>(&self) -> Arc<Provided<T>> {
        let gathered = async {
            self.prepare().await;
            let providers = self.registry().all::<dyn Provider<T>>().iter();
            let pending: Vec<_> =
                providers.map(|provider| catch_panic(provider.provide(self))).collect();
            let mut contributions = Vec::new();
            let mut failures = Vec::new();
            for result in crate::join::join_all(pending).await {
                match result {
                    Ok(provided) => contributions.extend(provided),
                    Err(failure) => {
                        self.report(failure.clone());
                        failures.push(failure);
                    }
                }
            }
            Provided { contributions: Arc::new(contributions), failures }
        };
        self.step_data().once(gathered).await
    }
}
