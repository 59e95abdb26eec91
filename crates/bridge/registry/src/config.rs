//! The settings that extensions read, in layers.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Diagnostic, ExtensionContext, codes};

/// Supplies one layer of settings, such as the user's `config.toml`. A later layer wins.
///
/// ```
/// use plugwright_registry::{ExtensionContext, ExtensionRegistryBuilder, ThreadSettings};
///
/// let mut builder = ExtensionRegistryBuilder::new();
/// builder.add_config(std::sync::Arc::new(serde_json::json!({ "tides": { "days": 3 } })));
/// let context = ExtensionContext::new(builder.build(), ThreadSettings::new("t"));
/// assert_eq!(context.setting::<u32>(&["tides", "days"]), Some(3));
/// ```
pub trait ConfigContributor: Send + Sync {
    /// The layer at this step. It is asked for once, and must not itself read a setting. Read files
    /// beforehand, in [`prepare_step`](crate::LifecycleContributor::prepare_step).
    fn config(&self, context: &ExtensionContext) -> Result<Arc<Value>, Diagnostic>;

    /// Whether `${VAR}` in the value of a plugin's option reads a variable, as it does in the user's
    /// own file. Otherwise the value is literal, so a host may pass on whatever somebody typed.
    fn expands_options(&self) -> bool {
        false
    }
}

/// A layer that the user wrote, in which an option's value may be `${VAR}`.
#[derive(Clone)]
pub struct UserConfig(pub Arc<Value>);

impl ConfigContributor for UserConfig {
    fn config(&self, _: &ExtensionContext) -> Result<Arc<Value>, Diagnostic> {
        Ok(self.0.clone())
    }

    fn expands_options(&self) -> bool {
        true
    }
}

impl ConfigContributor for Arc<Value> {
    fn config(&self, _: &ExtensionContext) -> Result<Arc<Value>, Diagnostic> {
        Ok(self.clone())
    }
}

struct Layers(Vec<Layer>);

struct Layer {
    settings: Arc<Value>,
    expands_options: bool,
}

impl ExtensionContext {
    /// The setting at a path of keys, with the tables of all layers merged.
    ///
    /// Keys on the path match in any letter case. A value of the wrong kind is reported and
    /// counts as absent.
    pub fn setting<T: DeserializeOwned>(&self, path: &[&str]) -> Option<T> {
        let layers = self.step_data().get_or_insert_with(|| self.layers());
        let values = layers.0.iter().filter_map(|layer| self.value_at(&layer.settings, path));
        let value = values.cloned().reduce(merge).filter(|value| !value.is_null())?;
        let parsed = T::deserialize(&value).map_err(|error| {
            // Serde quotes the value, which may be a secret, before it says what it expected.
            let error = error.to_string();
            let cause = error
                .rsplit_once(", expected")
                .map_or(error.clone(), |(_, wanted)| format!("expected{wanted}"));
            self.ignore_setting(path, &cause);
        });
        parsed.ok()
    }

    /// Whether `${VAR}` in the value that is set for this option reads a variable. A value from the
    /// host is literal.
    pub fn expands_option(&self, plugin: &str, key: &str) -> bool {
        let layers = self.step_data().get_or_insert_with(|| self.layers());
        let path = ["plugins", plugin, "options", key];
        let winner = layers.0.iter().rfind(|layer| self.value_at(&layer.settings, &path).is_some());
        winner.is_some_and(|layer| layer.expands_options)
    }

    fn value_at<'a>(&self, layer: &'a Value, path: &[&str]) -> Option<&'a Value> {
        path.iter().enumerate().try_fold(layer, |table, (depth, key)| {
            if depth > 0 && !table.is_object() && !table.is_null() {
                self.ignore_setting(&path[..depth], "expected a table");
            }
            member(table, key)
        })
    }

    fn ignore_setting(&self, path: &[&str], cause: &str) {
        let message = format!("the setting `{}` is ignored: {cause}", path.join("."));
        self.report(
            Diagnostic::new(codes::SETTING_DEFAULTED, message)
                .with_hint("correct it in `config.toml`"),
        );
    }

    fn layers(&self) -> Layers {
        let contributors = self.registry().all::<dyn ConfigContributor>().iter();
        let layers = contributors.filter_map(|contributor| {
            let settings = self.attempt_sync(|| contributor.config(self))?;
            Some(Layer { settings, expands_options: contributor.expands_options() })
        });
        let settings = Arc::new(self.settings().config.clone().into());
        Layers(layers.chain([Layer { settings, expands_options: false }]).collect())
    }
}

fn member<'a>(table: &'a Value, key: &str) -> Option<&'a Value> {
    let table = table.as_object()?;
    table.get(key).or_else(|| {
        table.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value)
    })
}

fn merge(lower: Value, upper: Value) -> Value {
    let (Value::Object(mut lower), Value::Object(_)) = (lower, &upper) else { return upper };
    for (key, value) in upper.as_object().into_iter().flatten() {
        let slot = lower.entry(key).or_insert(Value::Null);
        *slot = merge(slot.take(), value.clone());
    }
    lower.into()
}
