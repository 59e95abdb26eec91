use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use plugwright_registry::*;
use serde_json::{Value, json};

use crate::{context, reported};

struct Layer<Make>(Make);

impl<Make: Fn() -> Result<Value, Diagnostic> + Send + Sync> ConfigContributor for Layer<Make> {
    fn config(&self, _: &ExtensionContext) -> Result<Arc<Value>, Diagnostic> {
        self.0().map(Arc::new)
    }
}

#[test]
fn later_layers_win_key_by_key_and_the_thread_is_last() {
    let lower = json!({ "tides": { "days": 1, "ports": ["a", "b"], "unit": { "height": "m", "time": "h" } } });
    let upper = json!({ "Tides": { "days": 2, "ports": ["c"], "unit": { "height": "ft" } } });
    let first = context(|builder| builder.add_config(Arc::new(lower)).add_config(Arc::new(upper)));
    assert_eq!(
        first.setting(&["tides"]),
        Some(json!({ "days": 2, "ports": ["c"], "unit": { "height": "ft", "time": "h" } }))
    );

    let mut settings = ThreadSettings::new("test");
    settings.config.insert("tides".to_owned(), json!({ "DAYS": 3 }));
    assert_eq!(first.next_step_with(settings).setting(&["tides", "days"]), Some(3));
    assert_eq!(first.setting(&["tides", "days"]), Some(2));
    assert_eq!(first.setting::<u8>(&["tides", "weeks"]), None);
    assert!(reported(&first).is_empty());
}

#[test]
fn a_value_of_the_wrong_kind_is_named_but_not_quoted() {
    let context = context(|builder| {
        builder.add_config(Arc::new(json!({ "tides": { "days": "secret, expected secret" } })))
    });
    assert_eq!(context.setting::<u8>(&["tides", "days"]), None);
    assert_eq!(reported(&context), ["the setting `tides.days` is ignored: expected u8"]);
}

#[test]
fn a_layer_is_read_once_in_a_step() {
    let reads = AtomicU32::new(0);
    let first = context(|builder| {
        builder
            .add_config(Layer(move || Ok(json!({ "read": reads.fetch_add(1, Ordering::Relaxed) }))))
    });
    assert_eq!(
        [&first, &first, &first.next_step()].map(|step| step.setting(&["read"])),
        [Some(0), Some(0), Some(1)]
    );
}

#[test]
fn a_layer_that_fails_costs_only_itself() {
    let context = context(|builder| {
        builder.add_config(Layer(|| panic!("torn"))).add_config(Arc::new(json!({ "days": 1 })));
        builder.add_config(Layer(|| Err(Diagnostic::new(codes::CONTRIBUTOR_FAILED, "unreadable"))))
    });
    assert_eq!(context.setting(&["days"]), Some(1));
    assert_eq!(reported(&context), ["an extension panicked: torn", "unreadable"]);
}

#[test]
fn a_value_where_a_table_belongs_is_named() {
    let context = context(|builder| builder.add_config(Arc::new(json!({ "tides": true }))));
    assert_eq!(context.setting::<u32>(&["tides", "days"]), None);
    assert_eq!(reported(&context), ["the setting `tides` is ignored: expected a table"]);
}
