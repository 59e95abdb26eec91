use std::sync::{Arc, Mutex};

use plugwright_registry::*;
use plugwright_turn::{Thread, ThreadManager, ThreadState};

/// One section with the text that was last set. `fail` fails, `hang` hangs, and no text is no section.
#[derive(Clone, Default)]
struct Tide(Arc<Mutex<&'static str>>);

#[async_trait]
impl ContextContributor for Tide {
    async fn sections(&self, _: &ExtensionContext) -> Result<Vec<Section>, Diagnostic> {
        let fragment = |text| Fragment::new(Role::Developer, "tide", "t", text);
        let text = *self.0.lock().unwrap();
        match text {
            "" => Ok(Vec::new()),
            "fail" => Err(Diagnostic::new(codes::CONTRIBUTOR_FAILED, "no gauge")),
            "hang" => std::future::pending().await,
            text => {
                Ok(vec![Section::new("tide", fragment(text)).with_withdrawal(fragment("gone"))])
            }
        }
    }
}

#[async_trait]
impl TurnInputContributor for Tide {
    async fn fragments(
        &self,
        _: &ExtensionContext,
        input: &TurnInput,
    ) -> Result<Vec<Fragment>, Diagnostic> {
        Ok(input
            .text
            .strip_prefix('!')
            .map(|text| Fragment::new(Role::User, "echo", "t", text))
            .into_iter()
            .collect())
    }
}

impl Tide {
    fn threads(&self) -> ThreadManager {
        let mut builder = ExtensionRegistryBuilder::new();
        builder.add_context(self.clone()).add_turn_input(self.clone());
        ThreadManager::new(builder.build())
    }

    async fn sent(&self, thread: &Thread, text: &'static str) -> Vec<String> {
        *self.0.lock().unwrap() = text;
        bodies(thread.turn("").await.step().await.fragments())
    }
}

fn bodies(fragments: &[Fragment]) -> Vec<String> {
    fragments.iter().map(|fragment| fragment.text().lines().nth(1).unwrap().to_owned()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_section_is_sent_when_it_appears_changes_or_goes() {
    let tide = Tide::default();
    let thread = tide.threads().start(ThreadSettings::new("t")).await;
    for (text, expected) in [
        ("", &[][..]),
        ("high", &["high"]),
        ("high", &[]),
        ("fail", &[]),
        ("hang", &[]),
        ("high", &[]),
        ("low", &["low"]),
        ("", &["gone"]),
        ("", &[]),
        ("low", &["low"]),
    ] {
        assert_eq!(tide.sent(&thread, text).await, expected, "at `{text}`");
    }
    let codes: Vec<_> = thread.take_diagnostics().iter().map(|one| one.code().to_owned()).collect();
    assert_eq!(codes, ["contributor-failed", "contributor-slow"]);
}

#[tokio::test]
async fn compaction_brings_back_only_what_it_dropped() {
    let tide = Tide::default();
    let thread = tide.threads().start(ThreadSettings::new("t")).await;
    tide.sent(&thread, "high").await;
    thread.compacted(["<t>\nhigh\n</t>"]);
    assert!(tide.sent(&thread, "high").await.is_empty());
    thread.compacted(["a summary"]);
    assert_eq!(tide.sent(&thread, "high").await, ["high"]);
}

#[tokio::test]
async fn a_resumed_thread_is_not_told_again() {
    let tide = Tide::default();
    let thread = tide.threads().start(ThreadSettings::new("first")).await;
    tide.sent(&thread, "high").await;
    let saved = serde_json::to_string(&thread.state()).unwrap();
    let resumed = tide
        .threads()
        .resume(ThreadSettings::new("other"), serde_json::from_str(&saved).unwrap())
        .await;
    assert_eq!(resumed.settings().id, "first");
    assert!(tide.sent(&resumed, "high").await.is_empty());
    assert_eq!(tide.sent(&resumed, "").await, ["gone"]);

    let newer =
        serde_json::from_str::<ThreadState>(&saved.replace(r#""format":1"#, r#""format":2"#));
    assert!(newer.unwrap_err().to_string().contains("newer than this program"));
}

#[tokio::test]
async fn a_messages_fragments_follow_world_state_once() {
    let tide = Tide(Arc::new(Mutex::new("high")));
    let turn = tide.threads().start(ThreadSettings::new("t")).await.turn("!ahoy").await;
    assert_eq!(bodies(turn.step().await.fragments()), ["high", "ahoy"]);
    assert!(turn.step().await.fragments().is_empty());
}
