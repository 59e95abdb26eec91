//! The table `[updates]`.

use std::time::Duration;

use plugwright_manifest::syntax::Kind;
use plugwright_manifest::{Diagnostic, Remedy};

use super::PluginsConfig;
use crate::codes;

pub(super) const DURATION_RULE: &str = "a duration with its unit, such as `3d`, `12h` or `2 weeks`";

impl PluginsConfig {
    /// How long a revision must have been on offer before an update takes it.
    ///
    /// A value that cannot be read is an error, since to go on would take what it should hold back.
    pub(crate) fn min_age(&self) -> Result<Duration, Diagnostic> {
        let Some(node) = self.tree.get("updates").and_then(|updates| updates.get("min_age")) else {
            return Ok(Duration::ZERO);
        };
        let min_age = match &node.kind {
            Kind::Text(text) | Kind::Number(text) => duration(text),
            _ => None,
        };
        min_age.ok_or_else(|| {
            let message = format!("`updates.min_age` must be {DURATION_RULE}");
            Diagnostic::new(codes::SETTING_REFUSED, message)
                .in_file(self.base.join("config.toml").display())
                .at_line(node.line)
                .with_hint(
                    Remedy::Set {
                        key: "updates.min_age".to_owned(),
                        example: Some("3d".to_owned()),
                    }
                    .run(),
                )
        })
    }
}

pub(super) fn duration(text: &str) -> Option<Duration> {
    humantime::parse_duration(text.trim()).ok()
}
