//! Each catalog stands or falls alone.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use plugwright_manifest::{ReadError, SelectedCapabilityRoot};
use plugwright_registry::*;
use serde_json::json;

use crate::support::{codes, *};

struct Moody(&'static str);

#[async_trait]
impl SkillProvider for Moody {
    fn name(&self) -> &str {
        self.0
    }

    async fn catalog(&self, _: &ExtensionContext) -> Result<Arc<[Skill]>, Diagnostic> {
        match self.0 {
            "fails" => Err(ReadError::NotFound.at("shelf")),
            "panics" => panic!("on purpose"),
            _ => std::future::pending().await,
        }
    }
}

struct Counted(Authority, Arc<AtomicUsize>);

#[async_trait]
impl SkillProvider for Counted {
    fn name(&self) -> &str {
        "counted"
    }

    fn authority(&self) -> Authority {
        self.0
    }

    async fn catalog(&self, _: &ExtensionContext) -> Result<Arc<[Skill]>, Diagnostic> {
        let count = self.1.fetch_add(1, Ordering::Relaxed);
        Ok([skill(&format!("p:version{count}"), "New.")].into())
    }
}

#[tokio::test(start_paused = true)]
async fn an_unavailable_catalog_leaves_the_others_whole() {
    let shelf = host([skill("p:a", "A.")]);
    let mut builder = builder([shelf.clone()], json!({}));
    builder
        .add_skills(Moody("fails"))
        .add_skills(Moody("hangs"))
        .add_skills(Moody("hangs too"))
        .add_skills(Moody("panics"));
    let (context, start) = (testing::context(builder), tokio::time::Instant::now());
    assert_eq!(catalog(&context).await, catalog(&thread([shelf], json!({}))).await);
    // On the paused clock, two hangs cost one time-out only if they are waited for together.
    assert!(start.elapsed() < Duration::from_secs(11));
    let statuses: Vec<_> = plugwright_skills::report(&context)
        .await
        .catalogs
        .iter()
        .map(|catalog| catalog.status.to_string())
        .collect();
    assert_eq!(
        statuses,
        ["available", "available", "unavailable", "unavailable", "unavailable", "unavailable"]
    );
    assert_eq!(
        codes(&context).iter().filter(|code| *code == "skill-catalog-unavailable").count(),
        4
    );
}

#[tokio::test]
async fn a_turn_asks_once_and_again_only_where_its_roots_change() {
    let counts = [Arc::<AtomicUsize>::default(), Arc::default()];
    let asked = || counts.each_ref().map(|count| count.load(Ordering::Relaxed));
    let mut builder = builder([], json!({}));
    builder
        .add_skills(Counted(Authority::Host, counts[0].clone()))
        .add_skills(Counted(Authority::Executor, counts[1].clone()));
    let context = testing::context(builder);
    assert_eq!(catalog(&context).await, catalog(&context.next_step()).await);
    assert_eq!(asked(), [1, 1]);
    let rooted = context.next_step_with(
        ThreadSettings::new("test")
            .with_root(SelectedCapabilityRoot::new("r", "local", "/r"), Trust::Untrusted),
    );
    assert!(catalog(&rooted).await.contains("p:version1"));
    assert_eq!(asked(), [1, 2]);
    assert!(catalog(&rooted.next_turn()).await.contains("p:version2"));
    assert_eq!(asked(), [2, 3]);
}

#[tokio::test]
async fn a_selected_skill_hides_the_hosts_of_that_name() {
    let local = skill("p:a", "Local.");
    let link = format!("[$a]({})", local.locator);
    let context = thread([host([local]), executor([remote("p:a")])], json!({}));
    assert!(!catalog(&context).await.contains("Local."));
    assert!(matches!(
        &listings(&context).await[1],
        plugwright_skills::Listing::Hidden { by, .. } if *by == remote("p:a").locator
    ));
    let both = injected(&context, format!("{link} and $a")).await;
    assert!(both.len() == 1 && both[0].contains(r#""authority":"executor""#), "{both:?}");
    assert!(injected(&context.next_turn(), link).await[0].contains("<path>/home/"));
}
