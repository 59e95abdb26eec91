//! Asking every provider for its catalog, side by side.

use std::sync::Arc;

use futures::future::join_all;
use plugwright_manifest::SelectedCapabilityRoot;
use plugwright_registry::{Authority, Diagnostic, ExtensionContext, Skill, SkillProvider};

use crate::{CatalogStatus, codes, settings};

#[derive(Clone)]
pub(crate) struct Catalog {
    pub(crate) provider: Arc<dyn SkillProvider>,
    pub(crate) authority: Authority,
    pub(crate) status: CatalogStatus,
    pub(crate) skills: Arc<[Skill]>,
}

/// What this turn has found so far, in the providers' order of registration.
struct Found {
    roots: Vec<SelectedCapabilityRoot>,
    catalogs: Vec<Catalog>,
}

/// Every catalog, in order of priority. A turn asks once, and again only where its roots change.
pub(crate) async fn discover(context: &ExtensionContext) -> Vec<Catalog> {
    let (earlier, roots) = (context.turn_data().get::<Found>(), &context.settings().roots);
    let providers = context.registry().all::<dyn SkillProvider>().iter().enumerate();
    let asked = providers.map(|(position, provider)| {
        let still_valid = earlier.as_ref().and_then(|earlier| {
            let catalog = earlier.catalogs.get(position)?;
            (catalog.authority == Authority::Host || earlier.roots == *roots).then_some(catalog)
        });
        ask(context, provider, still_valid)
    });
    let mut catalogs = join_all(asked.collect::<Vec<_>>()).await;
    context.turn_data().insert(Found { roots: roots.clone(), catalogs: catalogs.clone() });
    catalogs.sort_by_key(|catalog| catalog.authority);
    catalogs
}

async fn ask(
    context: &ExtensionContext,
    provider: &Arc<dyn SkillProvider>,
    earlier: Option<&Catalog>,
) -> Catalog {
    let catalog = |status, skills| Catalog {
        provider: provider.clone(),
        authority: provider.authority(),
        status,
        skills,
    };
    let answer = guarded(context, async {
        if !provider.is_enabled(context) {
            return Ok(catalog(CatalogStatus::Disabled, Arc::default()));
        }
        match earlier.filter(|earlier| earlier.status != CatalogStatus::Disabled) {
            Some(earlier) => Ok(earlier.clone()),
            None => Ok(catalog(CatalogStatus::Available, provider.catalog(context).await?)),
        }
    });
    answer.await.unwrap_or_else(|cause| {
        let message =
            format!("the skill catalog `{}` is unavailable: {}", provider.name(), cause.message());
        let failure = Diagnostic::new(codes::CATALOG_UNAVAILABLE, message)
            .with_optional_hint(cause.hint().map(str::to_owned));
        context.report(failure.clone());
        catalog(CatalogStatus::Unavailable(failure), Arc::default())
    })
}

/// Runs a provider's work, and turns a hang or a panic into a failure.
pub(crate) async fn guarded<T>(
    context: &ExtensionContext,
    work: impl Future<Output = Result<T, Diagnostic>>,
) -> Result<T, Diagnostic> {
    let limit = settings::timeout(context);
    match context.attempt(async { Ok(tokio::time::timeout(limit, work).await) }).await {
        Some(Ok(result)) => result,
        Some(Err(_)) => Err(Diagnostic::new(
            codes::CATALOG_UNAVAILABLE,
            format!("there was no answer in {limit:?}"),
        )
        .with_hint("if it is merely slow, raise `timeout_sec` under `[skills]`")),
        None => Err(Diagnostic::new(codes::CATALOG_UNAVAILABLE, "its provider panicked")),
    }
}
