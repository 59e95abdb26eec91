//! Every key that some host knows, and what becomes of it in Plugwright.
//!
//! Invariant: a parser learns which keys are known from [`KNOWN`] alone, and each row says whether
//! its keys are used. So a key is used, only describes, or gets a diagnostic.

use self::Effect::{Describes, Ignored, OnceTrusted, Partly, Used};
use self::Holder::{Folder, HookHandler, Manifest, Role, Server, Skill, SkillText};
use crate::syntax::{Node, Report, is_comment};
use crate::{codes, text};

/// What a key is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    /// A vendor's manifest, or a catalog entry.
    Manifest,
    /// The plugin's folder. Its keys are the names of files and folders.
    Folder,
    /// The front matter of a skill or command.
    Skill,
    /// The body of a skill or command. Its one key is [`SHELL_COMMAND`].
    SkillText,
    /// The front matter of an agent role.
    Role,
    /// An MCP server in a vendor's format.
    Server,
    /// A hook handler.
    HookHandler,
}

/// What a key does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Plugwright acts on it.
    Used,
    /// It is for people, and asks nothing of a host.
    Describes,
    /// It takes effect in these places.
    Partly(&'static [&'static str]),
    /// It takes effect in these places alone, and only once the plugin is trusted.
    OnceTrusted(&'static [&'static str]),
    /// It takes effect nowhere.
    Ignored,
}

/// The key that stands for `` !`command` `` in the text of a skill.
pub const SHELL_COMMAND: &str = "!`command`";

const AGENT_LOOP: &str = "Plugwright's agent loop";
const GATEWAY: &str = "Plugwright's gateway";
const CLAUDE: &str = "a connected Claude Code";
const CONNECTED: &str = "connected agents";
const COMMAND_FILES: &str = "the commands of a connected Gemini CLI or OpenCode";

/// The keys, by what holds them and what they do.
#[rustfmt::skip]
pub const KNOWN: &[(Holder, Effect, &[&str])] = &[
    (Manifest, Used, &[
        "name", "version", "description", "keywords", "interface", "extensions", "skills",
        "commands", "agents", "mcpServers", "hooks", "apps", "dependencies", "userConfig",
        "variables", "onboardingSkill", "permissions", "author", "homepage", "displayName", "icon", "logo",
        "category", "privacyPolicyUrl", "termsOfServiceUrl", "source", "policy", "strict",
        "rules",
    ]),
    (Manifest, Describes, &[
        "repository", "license", "metadata", "documentationUrl", "supportUrl", "publisher", "tags",
    ]),
    (Manifest, OnceTrusted(&[CLAUDE]), &["lspServers", "outputStyles"]),
    (Manifest, Ignored, &[
        "workflows", "channels", "themes", "monitors", "experimental", "settings", "types",
        "defaultEnabled", "minClientVersions", "relevance",
    ]),

    (Folder, OnceTrusted(&[CLAUDE]), &["bin", ".lsp.json", "output-styles"]),
    (Folder, Ignored, &["settings.json", "workflows", "monitors", "themes", "policies"]),

    (Skill, Used, &[
        "name", "description", "argument-hint", "argumentHint", "arguments", "metadata",
        "disable-model-invocation", "user-invocable",
    ]),
    (Skill, Describes, &[
        "license", "compatibility", "version", "author", "maintainer", "homepage", "tags",
        "keywords",
    ]),
    (Skill, OnceTrusted(&[AGENT_LOOP, CLAUDE]), &["allowed-tools"]),
    (Skill, OnceTrusted(&[CLAUDE]), &["hooks", "shell"]),
    (Skill, Partly(&[AGENT_LOOP, CLAUDE]), &["context", "agent"]),
    (Skill, Partly(&[CLAUDE]), &[
        "when_to_use", "disallowed-tools", "model", "effort", "background", "paths",
    ]),
    (SkillText, OnceTrusted(&[AGENT_LOOP, CLAUDE, COMMAND_FILES]), &[SHELL_COMMAND]),

    (Role, Used, &[
        "name", "description", "tools", "disallowedTools", "model", "effort", "maxTurns",
        "max_turns",
    ]),
    (Role, Describes, &["license", "version", "author", "metadata", "tags"]),
    (Role, Partly(&[CLAUDE]), &["skills", "background", "color"]),
    (Role, Partly(&[CONNECTED]), &["readonly"]),
    (Role, OnceTrusted(&[CLAUDE]), &["memory", "isolation", "initialPrompt"]),
    // Claude Code takes the first three from a user's own roles, but not from a plugin's.
    (Role, Ignored, &["hooks", "mcpServers", "permissionMode", "is_background", "mode"]),

    (Server, Used, &[
        "type", "command", "args", "env", "env_vars", "cwd", "url", "headers", "http_headers",
        "env_http_headers", "bearer_token", "bearer_token_env_var", "oauth", "auth", "scopes",
        "oauth_resource", "startup_timeout_sec", "startup_timeout_ms", "tool_timeout_sec", "timeout",
    ]),
    (Server, Used, crate::ServerPolicy::KEYS),
    (Server, Describes, &["description", "note"]),
    (Server, Ignored, &[
        "required", "supports_parallel_tool_calls", "startup_readiness", "alwaysLoad",
        "headersHelper", "http_headers_helper",
    ]),

    (HookHandler, Used, &[
        "type", "timeout", "statusMessage", "onFailure", "if", "once", "command", "commandWindows",
        "args", "shell", "async", "asyncRewake", "rewakeMessage", "rewakeSummary", "server", "tool",
        "input", "url", "headers", "allowedEnvVars", "matcher", "failClosed", "prompt", "model",
        "continueOnBlock",
    ]),
    (HookHandler, Describes, &["description"]),
    (HookHandler, Ignored, &["additionalContextLimit", "loop_limit"]),
];

/// Front matter often has keys of the author's own. Only a near miss of one of these is a warning,
/// since it would change what a model sees or may do.
const GUARDED_KEYS: &[&str] = &[
    "name",
    "description",
    "disable-model-invocation",
    "user-invocable",
    "allowed-tools",
    "disallowed-tools",
    "tools",
    "disallowedTools",
    "maxTurns",
];
/// A value up to this long may be shown with its key, as in `context: fork`.
const MAX_WORD_BYTES: usize = 12;

/// Words an effect for a diagnostic: [`Effect::describe`] or [`Effect::describe_standalone`].
pub(crate) type Describe = fn(Effect, &str) -> Option<String>;

impl Effect {
    /// Says where `subject` does and does not take effect. `None` if there is nothing to say.
    pub(crate) fn describe(self, subject: &str) -> Option<String> {
        let (places, needs_trust) = match self {
            Used | Describes => return None,
            Ignored => {
                return Some(format!(
                    "{subject} is ignored: it takes effect neither in Plugwright nor in a connected agent"
                ));
            }
            Partly(places) => (places, false),
            OnceTrusted(places) => (places, true),
        };
        let listed = places.join(" and in ");
        let mut message = if needs_trust {
            format!("{subject} takes effect once the plugin is trusted, and only in {listed}")
        } else {
            format!("{subject} takes effect in {listed}")
        };
        message += match (places.contains(&AGENT_LOOP), places.contains(&GATEWAY)) {
            (false, false) => "; Plugwright's agent loop and gateway ignore it",
            (false, true) => "; Plugwright's agent loop ignores it",
            (true, false) => "; Plugwright's gateway ignores it",
            (true, true) => "",
        };
        Some(message)
    }

    /// The same for a skill outside a plugin, which is never trusted or delivered.
    pub(crate) fn describe_standalone(self, subject: &str) -> Option<String> {
        match self {
            Partly(places) if places.contains(&AGENT_LOOP) => {
                Partly(&[AGENT_LOOP]).describe(subject)
            }
            Used | Describes => None,
            _ => Some(format!("{subject} has no effect in Plugwright on a skill outside a plugin")),
        }
    }
}

impl Holder {
    /// Each key that this can hold, and what it does.
    pub fn keys(self) -> impl Iterator<Item = (&'static str, Effect)> {
        let rows = KNOWN.iter().filter(move |(holder, ..)| *holder == self);
        rows.flat_map(|(_, effect, keys)| keys.iter().map(move |key| (*key, *effect)))
    }

    /// What `key` does, in any letter case. `None` if no host knows it.
    pub fn effect(self, key: &str) -> Option<Effect> {
        self.keys().find(|(known, _)| known.eq_ignore_ascii_case(key)).map(|(_, effect)| effect)
    }

    /// Reports each key of `node` that is unknown, or that does not take effect everywhere.
    pub(crate) fn report(self, node: &Node, report: &mut Report<'_>) {
        self.report_unknown(node, report);
        self.report_unused(node, report);
    }

    pub(crate) fn report_unknown(self, node: &Node, report: &mut Report<'_>) {
        if !matches!(self, Skill | Role) {
            let known: Vec<_> = self.keys().map(|(key, _)| key).collect();
            return report.unknown_keys(node, &[&known]);
        }
        for (key, value) in node.pairs() {
            if is_comment(key) || self.effect(key).is_some() {
                continue;
            }
            let unknown =
                value.fault(format!("unknown key `{}` is ignored", text::shorten(key, 80)));
            match self.guarded_key_near(key, node) {
                Some(near) => {
                    report
                        .add(codes::KEY_MISSPELT, unknown.hint(format!("did you mean `{near}`?")));
                }
                None => report.add(codes::KEY_UNKNOWN, unknown),
            }
        }
    }

    pub(crate) fn report_unused(self, node: &Node, report: &mut Report<'_>) {
        self.report_unused_with(Effect::describe, node, report);
    }

    pub(crate) fn report_unused_with(
        self,
        describe: Describe,
        node: &Node,
        report: &mut Report<'_>,
    ) {
        for (key, value) in node.pairs().iter().filter(|(_, value)| !value.is_null()) {
            let Some(effect) = self.effect(key) else { continue };
            if matches!(effect, Used | Describes) {
                continue;
            }
            let subject = match value.as_text() {
                Some(word) if self == Skill && is_short_word(word) => format!("`{key}: {word}`"),
                _ => format!("`{key}`"),
            };
            if let Some(message) = describe(effect, &subject) {
                report.add(codes::FEATURE_UNSUPPORTED, value.fault(message));
            }
        }
    }

    fn guarded_key_near(self, key: &str, node: &Node) -> Option<&'static str> {
        let guarded = GUARDED_KEYS.iter().copied().filter(|known| self.effect(known).is_some());
        let near = text::closest(key, guarded)?;
        if node.get(near).is_none() { Some(near) } else { None }
    }
}

/// Whether some host may act on this key of front matter, however it is spelt.
pub(crate) fn is_front_matter_key(key: &str) -> bool {
    fn letters(key: &str) -> impl Iterator<Item = u8> {
        key.bytes().filter(|byte| !b"-_".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    Skill.keys().chain(Role.keys()).any(|(known, _)| letters(known).eq(letters(key)))
}

fn is_short_word(text: &str) -> bool {
    (1..=MAX_WORD_BYTES).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_lowercase())
}
