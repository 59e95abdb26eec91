//! Fetches every provider's catalog concurrently.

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

/// The catalogs that this turn has fetched, in the providers' order of registration.
struct TurnCatalogs {
    roots: Vec<SelectedCapabilityRoot>,
    catalogs: Vec<Catalog>,
}

/// Every catalog, in order of priority. Cached for the turn, unless the selected roots change.
pub(crate) async fn discover(context: &ExtensionContext) -> Vec<Catalog> {
    let cached = context.turn_data().get::<TurnCatalogs>();
    let roots = &context.settings().roots;
    let providers = context.registry().all::<dyn SkillProvider>().iter().enumerate();
    let requests = providers.map(|(position, provider)| {
        let still_valid = cached.as_ref().and_then(|cached| {
            let is_valid =
                |catalog: &&Catalog| catalog.authority == Authority::Host || cached.roots == *roots;
            cached.catalogs.get(position).filter(is_valid)
        });
        fetch_skills(context, provider, still_valid)
    });
    let mut catalogs = join_all(requests.collect::<Vec<_>>()).await;
    context.turn_data().insert(TurnCatalogs { roots: roots.clone(), catalogs: catalogs.clone() });
    catalogs.sort_by_key(|catalog| catalog.authority);
    catalogs
}

async fn fetch_skills(
    context: &ExtensionContext,
    provider: &Arc<dyn SkillProvider>,
    cached: Option<&Catalog>,
) -> Catalog {
    let catalog = |status, skills| Catalog {
        provider: provider.clone(),
        authority: provider.authority(),
        status,
        skills,
    };
    let answer = with_timeout(context, async {
        if !provider.is_enabled(context) {
            return Ok(catalog(CatalogStatus::Disabled, Arc::default()));
        }
        if let Some(cached) = cached
            && cached.status != CatalogStatus::Disabled
        {
            return Ok(cached.clone());
        }
        let started = std::time::Instant::now();
        let skills = provider.catalog(context).await?;
        let elapsed = started.elapsed();
        tracing::debug!(
            provider = provider.name(),
            count = skills.len(),
            ?elapsed,
            "listed skills"
        );
        Ok(catalog(CatalogStatus::Available, skills))
    });
    answer.await.unwrap_or_else(|cause| {
        let message =
            format!("the skill catalog `{}` is unavailable: {}", provider.name(), cause.message());
        let failure = Diagnostic::new(codes::CATALOG_UNAVAILABLE, message)
            .with_optional_hint(cause.to_hint());
        context.report(failure.clone());
        catalog(CatalogStatus::Unavailable(failure), Arc::default())
    })
}

/// Runs a provider's work, and turns a hang or a panic into a failure.
pub(crate) async fn with_timeout<T>(
    context: &ExtensionContext,
    work: impl Future<Output = Result<T, Diagnostic>>,
) -> Result<T, Diagnostic> {
    let limit = settings::timeout(context);
    match context.attempt(async { Ok(tokio::time::timeout(limit, work).await) }).await {
        Some(Ok(result)) => result,
        Some(Err(_)) => {
            let message = format!("there was no answer in {limit:?}");
            let hint = "if it is merely slow, raise `timeout_sec` under `[skills]`";
            Err(Diagnostic::new(codes::CATALOG_UNAVAILABLE, message).with_hint(hint))
        }
        None => Err(Diagnostic::new(codes::CATALOG_UNAVAILABLE, "its provider panicked")),
    }
}
