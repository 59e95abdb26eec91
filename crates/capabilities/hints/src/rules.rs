//! Gives the model the plugins' rules and context files.

use plugwright_manifest::{RuleDeclaration, invisible, variables};
use plugwright_registry::{
    ContextContributor, Contribution, Diagnostic, ExtensionContext, Fragment, Role, Section,
    async_trait,
};

use crate::codes;

const KIND: &str = "plugins.rules";
const MARKER: &str = "plugin_rules";
const OPENING: &str = "The user's plugins have these rules.";
const WITHDRAWAL: &str = "The rules of the user's plugins no longer apply.";
/// The default of `rules.budget`. It is the 32 KiB that Codex allows a project's instructions.
const DEFAULT_BUDGET_TOKENS: usize = 8000;

pub(crate) struct Rules;

#[async_trait]
impl ContextContributor for Rules {
    async fn sections(&self, context: &ExtensionContext) -> Result<Vec<Section>, Diagnostic> {
        let rules = context.provided::<RuleDeclaration>().await;
        if rules.is_empty() {
            return Ok(Vec::new());
        }
        let budget = context.setting(&["rules", "budget"]).unwrap_or(DEFAULT_BUDGET_TOKENS);
        let mut room = budget.saturating_sub(fragment(OPENING).tokens());

        // Every rule is named before any is quoted, so that a long one does not hide the others.
        let mut paragraphs = Vec::new();
        for rule in rules.iter() {
            let paragraph = pointer(rule);
            let Some(rest) = room.checked_sub(Fragment::tokens_in(&paragraph)) else { break };
            room = rest;
            paragraphs.push(paragraph);
        }
        if paragraphs.len() < rules.len() {
            let left_out = rules.len() - paragraphs.len();
            let message = format!("{left_out} of the plugins' rules do not fit in {budget} tokens");
            let warning = Diagnostic::new(codes::RULES_CUT, message);
            context.report(warning.with_hint("disable a plugin that you do not need"));
        }
        for (paragraph, rule) in paragraphs.iter_mut().zip(rules.iter()) {
            let Some(quoted) = quotation(rule) else { continue };
            let available = room + Fragment::tokens_in(paragraph);
            if let Some(rest) = available.checked_sub(Fragment::tokens_in(&quoted)) {
                room = rest;
                *paragraph = quoted;
            }
        }
        if paragraphs.is_empty() {
            return Ok(Vec::new());
        }
        let section = Section::new(KIND, fragment(&format!("{OPENING}{}", paragraphs.concat())));
        Ok(vec![section.with_withdrawal(fragment(WITHDRAWAL))])
    }
}

/// The text is the plugin's, so it does not speak as the host.
fn fragment(body: &str) -> Fragment {
    Fragment::new(Role::User, KIND, MARKER, body)
}

fn pointer(Contribution { item: rule, origin, .. }: &Contribution<RuleDeclaration>) -> String {
    let mut sentence = rule.pointer(&format!("{}/{}", origin.root, rule.path));
    if !origin.is_local() {
        sentence += &format!(" It is in the environment `{}`.", origin.environment_id);
    }
    format!("\n\n{}", invisible::remove(&sentence))
}

fn quotation(
    Contribution { item: rule, origin, .. }: &Contribution<RuleDeclaration>,
) -> Option<String> {
    let body =
        variables::expand_roots(rule.text.as_ref()?, &origin.root, origin.data_root.as_deref());
    let quoted = format!("From `{}/{}`:\n{body}", origin.root, rule.path);
    Some(format!("\n\n{}", Fragment::escape(MARKER, &invisible::remove(&quoted))))
}
