//! Usage, as a goal counts it.

use plugwright::Host;
use plugwright::agent::*;
use plugwright::goals::{GoalStatus, Goals};
use plugwright::registry::TokenUsage;
use serde_json::json;

use crate::rig::*;

#[tokio::test]
async fn a_goal_counts_the_tokens_of_its_agent_and_of_every_descendant() {
    let home = tempfile::tempdir().unwrap();
    let builder = Host::builder(home.path());
    let host =
        builder.with_thread_defaults(|settings| settings.working_folder = home.path().into());
    let host = host.build().unwrap();
    let costing = |mut reply: Reply, tokens| {
        reply.usage = Some(TokenUsage::new(0, 0, tokens));
        [reply]
    };
    let model = Queue::default();
    model.add("/root", costing(delegate(json!({})), 1));
    model.add("/root/a", costing(delegate(json!({})), 20));
    model.add("/root/a/a", costing(Reply::text("found it"), 300));
    let mut agent = host.start_agent(model).await;
    let (goals, id) = (Goals::new(home.path().join("goals")), agent.thread().settings().id.clone());
    goals.create(&id, "Chart the bay.", Some(100)).unwrap();
    agent.run("go").await.unwrap();
    let goal = goals.get(&id).unwrap().unwrap();
    assert_eq!((goal.tokens_used, goal.status), (321, GoalStatus::BudgetLimited));
}
