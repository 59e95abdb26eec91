use std::sync::{Arc, Mutex};

use futures::executor::block_on;
use plugwright_registry::*;
use serde_json::{Value, json};

use crate::{context, pause, reported};

type Log = Arc<Mutex<Vec<&'static str>>>;

/// A contributor of several kinds that acts as its name says, and logs that it was asked.
struct Actor(&'static str, Log);

impl Actor {
    async fn act(&self) -> Result<&'static str, Diagnostic> {
        self.1.lock().unwrap().push(self.0);
        match self.0 {
            "fails" => return Err(Diagnostic::new(codes::CONTRIBUTOR_FAILED, "no luck")),
            "panics" => panic!("out of {}", self.0.len()),
            "slow" => pause().await,
            _ => {}
        }
        Ok(self.0)
    }
}

#[async_trait]
impl Provider<&'static str> for Actor {
    async fn provide(
        &self,
        _: &ExtensionContext,
    ) -> Result<Vec<Contribution<&'static str>>, Diagnostic> {
        Ok(vec![Contribution::new(self.act().await?, Origin::host("test"))])
    }
}

#[async_trait]
impl McpServerContributor for Actor {
    async fn contribute(
        &self,
        _: &ExtensionContext,
    ) -> Result<Vec<McpServerContribution>, Diagnostic> {
        let package = Contribution::new(PluginSummary::default(), Origin::host(self.act().await?));
        Ok(vec![McpServerContribution::SelectedPluginPackage(package)])
    }
}

#[async_trait]
impl Interceptor for Actor {
    async fn intercept(
        &self,
        _: &ExtensionContext,
        _: &HookEvent,
    ) -> Result<HookOutcome, Diagnostic> {
        Ok(HookOutcome::decided(Decision::Ask, self.act().await?))
    }
}

#[async_trait]
impl LifecycleContributor for Actor {
    async fn notify(&self, _: &ExtensionContext, _: &LifecycleEvent) -> Result<(), Diagnostic> {
        self.act().await.map(drop)
    }

    async fn shut_down(&self) {
        let _ = self.act().await;
    }
}

const CAST: [&str; 4] = ["slow", "fails", "panics", "quick"];
const FAULTS: [&str; 2] = ["no luck", "an extension panicked: out of 6"];

fn cast() -> (ExtensionContext, Log) {
    let log = Log::default();
    let context = context(|builder| {
        CAST.iter().fold(builder, |builder, name| {
            let actor = || Actor(name, log.clone());
            builder
                .add_provider(actor())
                .add_mcp_servers(actor())
                .add_interceptor(actor())
                .add_lifecycle(actor())
        })
    });
    (context, log)
}

#[test]
fn declarations_come_in_order_of_registration_without_those_that_failed() {
    let (context, _) = cast();
    let provided = block_on(context.provided::<&str>());
    assert_eq!(provided.iter().map(|one| *one.item).collect::<Vec<_>>(), ["slow", "quick"]);
    assert_eq!(reported(&context), FAULTS);
    assert!(block_on(context.provided::<u8>()).is_empty());

    let plugins = block_on(context.plugins());
    assert_eq!(plugins.iter().map(|one| &one.origin.plugin).collect::<Vec<_>>(), ["slow", "quick"]);
    assert_eq!(reported(&context), FAULTS);
}

#[test]
fn an_event_gets_the_answers_of_the_interceptors_that_work() {
    let (context, _) = cast();
    let outcome = block_on(context.fire(&HookEvent::new("Stop", json!({}))));
    assert_eq!(outcome, HookOutcome::decided(Decision::Ask, "slow\nquick"));
    assert_eq!(reported(&context), FAULTS);
}

#[test]
fn the_strongest_verdict_stands_in_either_order() {
    let deny = HookOutcome::decided(Decision::Deny, "no");
    for weaker in [
        HookOutcome::default(),
        HookOutcome::decided(Decision::Allow, "yes"),
        HookOutcome::decided(Decision::Ask, "maybe"),
    ] {
        for (mut first, second) in [(weaker.clone(), deny.clone()), (deny.clone(), weaker)] {
            first.merge(second);
            assert_eq!(first, deny);
        }
    }
}

#[test]
fn everybody_hears_of_events_and_of_the_end_whoever_fails() {
    let (context, log) = cast();
    block_on(context.notify(LifecycleEvent::TurnStarted));
    assert_eq!(reported(&context), FAULTS);
    block_on(context.registry().shut_down());
    assert_eq!(*log.lock().unwrap(), CAST.repeat(2));
}

#[test]
fn contributors_are_asked_once_in_a_step_however_many_callers_wait() {
    let (context, log) = cast();
    let ask = |step: &ExtensionContext| {
        let clone = step.clone();
        let (first, second, ..) = block_on(async {
            futures::join!(
                step.provided::<&str>(),
                clone.provided::<&str>(),
                step.mcp_servers(),
                clone.plugins()
            )
        });
        assert!(Arc::ptr_eq(&first, &second));
        std::mem::take(&mut *log.lock().unwrap())
    };
    assert_eq!(ask(&context), CAST.repeat(2));
    assert!(ask(&context).is_empty());
    assert_eq!(ask(&context.next_step()), CAST.repeat(2));
    assert_eq!(reported(&context), FAULTS, "a repeat is dropped until the host takes it");
}

#[test]
fn a_host_can_register_a_trait_of_its_own() {
    type Label = dyn AsRef<str> + Send + Sync;
    let context =
        context(|builder| builder.add::<Label>(Arc::new("b")).add::<Label>(Arc::new("a")));
    let labels: Vec<&str> =
        context.registry().all::<Label>().iter().map(|label| (**label).as_ref()).collect();
    assert_eq!(labels, ["b", "a"]);
}

#[test]
fn a_tool_that_panics_or_is_misused_gives_a_diagnostic() {
    let tool = Tool::new("pick", "", json!({}), |_, place: usize| async move {
        Ok(ToolOutput::text(["only"][place]))
    });
    let run = |input: Value| {
        block_on(tool.run(&context(|builder| builder), input))
            .map_err(|error| error.code().to_owned())
    };
    assert_eq!(run(json!(1)).unwrap_err(), "contributor-failed");
    assert_eq!(run(json!("x")).unwrap_err(), "tool-input-invalid");
    assert_eq!(run(json!(0)).unwrap().to_text(), "only");
}
