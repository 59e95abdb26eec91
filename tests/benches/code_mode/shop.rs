//! A made-up shop and chat, as three tools.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use plugwright::registry::{Tool, ToolOutput};
use serde_json::{Value, json};

const NAMES: [&str; 6] = ["Harbour", "Meadow", "Summit", "Lantern", "Willow", "Anchor"];
const CITIES: [&str; 5] = ["Leeds", "Ghent", "Porto", "Graz", "Turku"];

pub(crate) struct Shop {
    orders: Vec<Value>,
    customers: Vec<Value>,
    posts: Arc<Mutex<Vec<Value>>>,
}

impl Shop {
    /// There is one customer for every five orders, and no fewer than five.
    pub(crate) fn generate(orders: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let mut customers = Vec::new();
        for id in 0..(orders / 5).max(5) {
            let name = format!("{} Trading {id}", NAMES[random.usize(..NAMES.len())]);
            let city = CITIES[random.usize(..CITIES.len())];
            let email = format!("buyer{id}@example.com");
            customers.push(json!({ "id": id, "name": name, "email": email, "city": city }));
        }
        let order = |id| {
            let status = ["paid", "unpaid"][random.usize(..2)];
            json!({
                "id": id,
                "customerId": random.usize(..customers.len()),
                "date": format!("2030-{:02}-{:02}", random.u8(1..=12), random.u8(1..=28)),
                "status": status,
                "items": random.u8(1..10),
                "total": random.u64(10..2000),
            })
        };
        Self { orders: (0..orders).map(order).collect(), customers, posts: Arc::default() }
    }

    pub(crate) fn tools(&self) -> Arc<[Tool]> {
        let posts = self.posts.clone();
        let text = json!({ "type": "string" });
        let schema = json!({ "type": "object", "properties": { "channel": text, "text": text }, "required": ["channel", "text"] });
        let mut post =
            Tool::new("post_message", "Posts a message to a channel.", schema, move |_, input| {
                posts.lock().unwrap().push(input);
                async { Ok(ToolOutput::text("Posted.")) }
            });
        post.server = Some("chat".to_owned());
        let orders =
            listing("orders", "Lists all orders. A status is `paid` or `unpaid`.", &self.orders);
        [orders, listing("customers", "Lists all customers.", &self.customers), post].into()
    }

    pub(crate) fn expected_post(&self) -> Value {
        let mut totals = BTreeMap::<u64, u64>::new();
        for order in self.orders.iter().filter(|order| order["status"] == "unpaid") {
            let customer = order["customerId"].as_u64().unwrap();
            *totals.entry(customer).or_default() += order["total"].as_u64().unwrap();
        }
        let mut totals = Vec::from_iter(totals);
        totals.sort_by_key(|(_, total)| Reverse(*total));
        let line = |(id, total): &(u64, u64)| {
            format!("{}: {total}", self.customers[*id as usize]["name"].as_str().unwrap())
        };
        let lines: Vec<_> = totals.iter().take(3).map(line).collect();
        json!({ "channel": "#sales", "text": lines.join(", ") })
    }

    pub(crate) fn take_posts(&self) -> Vec<Value> {
        std::mem::take(&mut self.posts.lock().unwrap())
    }
}

/// A tool that returns these rows. It has an output schema, so a script knows their fields.
fn listing(what: &str, description: &str, rows: &[Value]) -> Tool {
    let mut row = json!({ "type": "object" });
    for (key, value) in rows[0].as_object().unwrap() {
        row["properties"][key]["type"] = if value.is_string() { "string" } else { "number" }.into();
    }
    let output =
        json!({ "type": "object", "properties": { what: { "type": "array", "items": row } } });
    let result = json!({ what: rows });
    let input = json!({ "type": "object", "properties": {} });
    let mut tool = Tool::new(format!("list_{what}"), description, input, move |_, _: Value| {
        std::future::ready(Ok(ToolOutput::json(result.clone())))
    });
    tool.server = Some("shop".to_owned());
    Arc::make_mut(&mut tool.details).insert("outputSchema".to_owned(), output);
    tool
}
