//! Who approves a tool call that is made through the command line.

use plugwright::gateway::ClientApproval;
use plugwright::registry::{
    Approval, ApprovalCause, ApprovalContributor, ApprovalRequest, ExtensionContext, async_trait,
};
use tokio::sync::Mutex;

use crate::terminal::Terminal;

/// Decides where a hook or an approval mode asks for a person's word. For any other call, the
/// caller's request is the approval.
pub(crate) enum Approver {
    /// The user has answered beforehand, with `--yes`.
    Yes,
    /// The person at this terminal, if there is one. The lock keeps questions apart.
    Person(Mutex<Terminal>),
    /// Stdin belongs to a client, as in `serve`, which asks through that client if it can.
    Nobody,
}

impl Approver {
    pub(crate) fn on(terminal: Terminal) -> Self {
        Self::Person(Mutex::new(terminal))
    }
}

#[async_trait]
impl ApprovalContributor for Approver {
    async fn review(
        &self,
        context: &ExtensionContext,
        request: &ApprovalRequest,
    ) -> Option<Approval> {
        if request.cause == ApprovalCause::FirstUse {
            return Some(Approval::Once);
        }
        Some(match self {
            Self::Yes => Approval::Once,
            Self::Person(terminal) => ask(&*terminal.lock().await, request).await,
            Self::Nobody => ClientApproval.review(context, request).await.unwrap_or_else(|| {
                Approval::Denied(format!(
                    "{}, and this client cannot ask the user\nhint: {}",
                    cause(request),
                    hint_for_a_client(request)
                ))
            }),
        })
    }
}

async fn ask(terminal: &Terminal, request: &ApprovalRequest) -> Approval {
    let cause = cause(request);
    if !terminal.can_ask() {
        return Approval::Denied(format!(
            "{cause}, and there is no terminal to ask on\nhint: to approve it, add `--yes`"
        ));
    }
    terminal.say(format!("{} waits, because {cause}. Its input:", request.tool));
    for line in format!("{:#}", request.input).lines() {
        terminal.say(format!("  {line}"));
    }
    // On another thread, so that Ctrl-C is heard meanwhile.
    let terminal = terminal.clone();
    match tokio::task::spawn_blocking(move || terminal.confirm("Run it?")).await {
        Ok(true) => Approval::Once,
        Ok(false) | Err(_) => Approval::Denied("the user did not approve it".to_owned()),
    }
}

fn cause(request: &ApprovalRequest) -> String {
    match (request.cause, &request.reason) {
        (ApprovalCause::Hook, Some(reason)) => format!("a hook asks for approval ({reason})"),
        (ApprovalCause::Hook, None) => "a hook asks for approval".to_owned(),
        (ApprovalCause::Redefined, _) => {
            "its server has changed the tool (`plugwright audit` shows how)".to_owned()
        }
        _ => "its approval mode (`prompt` or `writes`) asks for approval".to_owned(),
    }
}

/// A model reads this, so it is told what the user can do, and not how to approve the call itself.
fn hint_for_a_client(request: &ApprovalRequest) -> String {
    let by_hand =
        format!("the user can run `plugwright tools call {}` in a terminal", request.tool);
    if request.cause == ApprovalCause::Hook {
        return by_hand;
    }
    if request.cause == ApprovalCause::Redefined {
        return format!("{by_hand}, or review the change with `plugwright audit`");
    }
    format!("{by_hand}, or set the tool's `approval_mode` to `auto` in `config.toml`")
}
