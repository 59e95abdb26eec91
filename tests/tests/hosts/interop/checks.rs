//! Assertions that let a test go on, since one conversation checks many things and is slow to repeat.

use std::fmt::Debug;

use crate::rig::Conversation;

#[derive(Default)]
pub(super) struct Checks {
    /// What the test is doing, for the report.
    pub(super) stage: &'static str,
    failures: Vec<String>,
}

impl Checks {
    pub(super) fn equal<T: PartialEq + Debug>(
        &mut self,
        conversation: &Conversation,
        what: &str,
        found: T,
        expected: T,
    ) {
        if found != expected {
            let failure = format!(
                "{}, {}: {what}: {found:?}, not {expected:?}",
                conversation.host.key(),
                self.stage
            );
            // A later panic would hide the list.
            eprintln!("{failure}");
            self.failures.push(failure);
        }
    }

    /// Checks that the texts of `workshop` and `signs` arrive once, that its guard blocks, and
    /// that its tool runs once for each of `servers`.
    pub(super) fn workshop_works(&mut self, conversation: &mut Conversation, servers: usize) {
        for text in ["SESSION_TEXT", "RULE_TEXT"] {
            self.equal(conversation, text, conversation.first.count(text), 1);
        }
        let calls = conversation.call_server_tools("tally");
        self.equal(conversation, "calls of the tool", calls, servers);
        conversation.shell("touch blocked-by-status");
        let is_blocked =
            conversation.shell_shows("test -e blocked-by-* || echo NOT''_MADE", "NOT_MADE");
        self.equal(conversation, "the guard blocks", is_blocked, true);
    }

    #[track_caller]
    pub(super) fn assert_all_passed(self) {
        assert!(self.failures.is_empty(), "{} checks failed", self.failures.len());
    }
}
