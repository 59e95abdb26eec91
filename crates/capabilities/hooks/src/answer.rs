//! What a handler's exit code and output mean.

use plugwright_manifest::{hook_event, text};
use plugwright_registry::{Decision, Diagnostic, HookOutcome};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::codes;
use crate::event::EventType;
use crate::failure::HookError;
use crate::json::parse_json;

pub(crate) const MAX_REPLY_BYTES: usize = 4 << 20;
pub(crate) const MAX_CHARACTERS: usize = 10_000;
pub(crate) const BLOCKING_EXIT: u8 = 2;

/// What a handler of any type gave back.
#[derive(Default)]
pub(crate) struct Reply {
    pub(crate) code: i32,
    /// Over [`MAX_REPLY_BYTES`] only if there was more.
    pub(crate) output: Vec<u8>,
    pub(crate) errors: String,
    /// Why more output may have been meant than has arrived.
    pub(crate) loss: Option<String>,
}

/// A handler that fails may still have given a usable outcome.
#[derive(Default)]
pub(crate) struct Answer {
    pub(crate) outcome: HookOutcome,
    pub(crate) failure: Option<HookError>,
}

impl Answer {
    pub(crate) fn failed(failure: HookError) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }

    /// `translate` puts an answer in JSON into the common form.
    pub(crate) fn read(
        kind: EventType<'_>,
        reply: &Reply,
        translate: impl FnOnce(&mut Value),
    ) -> Self {
        let output = text::decode(&reply.output).0;
        let output = output.trim();
        let errors = reply.errors.trim();
        let mut answer = Self::default();
        let looks_like_json = output.starts_with('{');
        let is_context = kind.facts.takes_plain_context() && !looks_like_json;
        match parse_json(output) {
            Ok(mut json @ Value::Object(_)) => {
                translate(&mut json);
                answer.read_json(kind, &json);
            }
            _ if reply.output.len() > MAX_REPLY_BYTES && !is_context => answer.fail_internally(
                format!("its answer is over {} MiB", MAX_REPLY_BYTES >> 20),
                "have the hook print less",
            ),
            _ if reply.loss.is_some() && !is_context => answer.fail_internally(
                format!("its answer is lost: {}", reply.loss.as_deref().unwrap_or_default()),
                "try again, and have the hook leave no process behind that holds its output",
            ),
            Err(error) if looks_like_json && serde_json::from_str::<&RawValue>(output).is_ok() => {
                answer.fail_internally(
                    format!("its answer is JSON that cannot be read here: {error}"),
                    "have the hook nest less deeply",
                );
            }
            _ if reply.code != 0 => {}
            Err(error)
                if looks_like_json
                    && (output.ends_with('}') || !kind.facts.takes_plain_context()) =>
            {
                answer.fail(format!("its answer is not valid JSON: {error}"));
            }
            _ if kind.facts.takes_plain_context() => {
                answer.outcome.additional_context.extend(non_blank(output));
            }
            _ if output.lines().last().is_some_and(is_meant_as_answer) => {
                answer.fail("it printed other text before its JSON answer".to_owned())
            }
            _ => {}
        }
        match reply.code {
            0 => {}
            code if code == i32::from(BLOCKING_EXIT)
                && kind.name != hook_event::PERMISSION_REQUEST =>
            {
                let outcome = &mut answer.outcome;
                if outcome.decision != Some(Decision::Deny) || outcome.reason.is_none() {
                    outcome.reason = non_blank(errors);
                }
                outcome.decision = Some(Decision::Deny);
            }
            code => {
                let meaning = match code {
                    126 => " (not executable)",
                    127 => " (program not found)",
                    _ => "",
                };
                let detail =
                    non_blank(errors).map(|errors| format!(": {errors}")).unwrap_or_default();
                answer.fail(format!("it exited with code {code}{meaning}{detail}"));
            }
        }
        answer
    }

    fn fail(&mut self, cause: String) {
        self.failure.get_or_insert(HookError::Handler(Diagnostic::new(codes::HOOK_FAILED, cause)));
    }

    fn fail_internally(&mut self, cause: String, hint: &str) {
        let cause = Diagnostic::new(codes::HOOK_FAILED, cause).with_hint(hint);
        self.failure = Some(HookError::Internal(cause));
    }

    fn read_json(&mut self, kind: EventType<'_>, json: &Value) {
        let specific = &json["hookSpecificOutput"];
        let request = &specific["decision"];
        // The members in snake case are Cursor's.
        let to_agent = first_text(json, &["agent_message", "agentMessage"]);
        let to_user = first_text(json, &["user_message", "userMessage"]);
        self.decide(&json["decision"], first_text(json, &["reason"]));
        self.decide(&json["permission"], to_agent.or(to_user.clone()));
        self.decide(
            &specific["permissionDecision"],
            first_text(specific, &["permissionDecisionReason"]).or(first_text(json, &["reason"])),
        );
        self.decide(&request["behavior"], first_text(request, &["message"]));
        if kind.is_stop()
            && let Some(prompt) = first_text(json, &["followup_message"])
        {
            self.outcome.merge(HookOutcome::decided(Decision::Deny, prompt));
        }
        let inputs = [&specific["updatedInput"], &request["updatedInput"], &json["updated_input"]];
        match inputs.into_iter().find(|input| !input.is_null()) {
            Some(input @ Value::Object(_)) => self.outcome.updated_input = Some(input.clone()),
            Some(_) => self.fail("its `updatedInput` is not an object".to_owned()),
            None => {}
        }
        let outcome = &mut self.outcome;
        if kind.has_tool_result() {
            // The second is Claude Code's older name, and the third is Cursor's.
            let names = ["updatedToolOutput", "updatedMCPToolOutput", "updated_mcp_tool_output"];
            let mut outputs = names.into_iter().flat_map(|name| [&specific[name], &json[name]]);
            outcome.updated_output = outputs.find(|output| !output.is_null()).cloned();
        }
        if json["continue"] == false
            || request["interrupt"] == true && outcome.decision == Some(Decision::Deny)
        {
            let stated =
                first_text(json, &["stopReason"]).or(to_user.clone()).or(outcome.reason.clone());
            outcome.stop_reason = Some(stated.unwrap_or_default());
        }
        // Plugins for several hosts give the same text in each host's place.
        let context = first_text(specific, &["additionalContext"])
            .or_else(|| first_text(json, &["additional_context", "additionalContext"]));
        outcome.additional_context.extend(context);
        outcome
            .system_messages
            .extend(first_text(json, &["systemMessage"]).into_iter().chain(to_user));
    }

    fn decide(&mut self, verdict: &Value, reason: Option<String>) {
        let decision =
            match verdict.as_str().map(|word| word.trim().to_ascii_lowercase()).as_deref() {
                None if verdict.is_null() => return,
                Some("") => return,
                Some("allow" | "approve") => Decision::Allow,
                // A call cannot be put off here, so it waits for approval instead.
                Some("ask" | "defer") => Decision::Ask,
                Some("deny" | "block") => Decision::Deny,
                _ => {
                    return self.fail(format!(
                        "its decision {verdict} is not `allow`, `ask`, `deny` or `block`"
                    ));
                }
            };
        if Some(decision) >= self.outcome.decision {
            if Some(decision) > self.outcome.decision || reason.is_some() {
                self.outcome.reason = reason;
            }
            self.outcome.decision = Some(decision);
        }
    }
}

/// Cuts each text to the limit, and says whether any was over it.
pub(crate) fn cut_texts(outcome: &mut HookOutcome) -> bool {
    let lists = outcome.additional_context.iter_mut().chain(&mut outcome.system_messages);
    let texts = lists.chain(&mut outcome.reason).chain(&mut outcome.stop_reason);
    let mut was_cut = false;
    for long in texts.filter(|text| text.chars().nth(MAX_CHARACTERS).is_some()) {
        *long = text::shorten(long, MAX_CHARACTERS).into_owned();
        was_cut = true;
    }
    was_cut
}

fn is_meant_as_answer(line: &str) -> bool {
    let members = ["hookSpecificOutput", "decision", "permission", "continue"];
    parse_json(line).is_ok_and(|json| members.iter().any(|member| json.get(member).is_some()))
}

fn first_text(object: &Value, members: &[&str]) -> Option<String> {
    members.iter().find_map(|member| non_blank(object[member].as_str()?))
}

fn non_blank(text: &str) -> Option<String> {
    if text.trim().is_empty() { None } else { Some(text.to_owned()) }
}
