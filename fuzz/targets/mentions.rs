//! Any message, over a skill whose body and description are that same text: markers stay whole.
#![no_main]

use std::sync::{Arc, LazyLock};

use plugwright::registry::{
    Contribution, Diagnostic, ExtensionContext, ExtensionRegistryBuilder, Origin, PluginSummary,
    Skill, SkillProvider, ThreadSettings, async_trait,
};
use plugwright::turn::ThreadManager;
use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());

struct Shelf(Arc<[Skill]>);

#[async_trait]
impl SkillProvider for Shelf {
    fn name(&self) -> &str {
        "shelf"
    }

    async fn catalog(&self, _: &ExtensionContext) -> Result<Arc<[Skill]>, Diagnostic> {
        Ok(self.0.clone())
    }
}

libfuzzer_sys::fuzz_target!(|message: &str| {
    let skills = ["p:a", "p:b", "q:b"].map(|name| {
        let mut skill = Skill::new(name, message, format!("skill://{name}"));
        skill.body = Some(message.to_owned());
        skill
    });
    let plugin = Contribution::new(PluginSummary::new(message, None, true), Origin::new("p", "/p"));
    let mut builder = ExtensionRegistryBuilder::new();
    builder.add_skills(Shelf(skills.into())).add_provider(vec![plugin]);
    plugwright::skills::install(&mut builder);
    plugwright::hints::install(&mut builder);
    RUNTIME.block_on(async {
        let thread = ThreadManager::new(builder.build()).start(ThreadSettings::new("fuzz")).await;
        for fragment in thread.turn(message).await.step().await.fragments() {
            let closing = fragment.text().lines().last().unwrap();
            assert_eq!(fragment.text().matches(closing).count(), 1);
        }
    });
});
