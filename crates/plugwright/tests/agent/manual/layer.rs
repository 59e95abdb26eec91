use plugwright::registry::async_trait;
use plugwright::turn::{CallLayer, CallStatus, Next, ToolRun};

struct RetryOnce;

#[async_trait]
impl CallLayer for RetryOnce {
    async fn call(&self, next: Next<'_>) -> ToolRun {
        let run = next.run().await;
        let may_repeat = next.spec().tool().annotations().is_safe_to_repeat();
        if run.status == CallStatus::TimedOut && may_repeat { next.run().await } else { run }
    }
}
