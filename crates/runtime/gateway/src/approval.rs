//! Asking the user of a client whether a call may run.

use plugwright_manifest::{Remedy, text};
use plugwright_mcp::McpPeer;
use plugwright_registry::{
    Approval, ApprovalCause, ApprovalContributor, ApprovalRequest, ExtensionContext, async_trait,
};
use serde_json::{Value, json};

use crate::exchange::RequestPeer;

const ELICIT: &str = "elicitation/create";
const MAX_INPUT_CHARS: usize = 10_000;

/// Puts a gateway call that needs approval to the user of the client that made it, as an elicitation.
///
/// In the default approval mode, the client's request is the approval. If the call comes from no
/// gateway, or its client cannot be asked, the next contributor decides.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClientApproval;

#[async_trait]
impl ApprovalContributor for ClientApproval {
    async fn review(&self, _: &ExtensionContext, request: &ApprovalRequest) -> Option<Approval> {
        let peer = RequestPeer::current()?;
        let cause = match (request.cause, &request.reason) {
            (ApprovalCause::FirstUse, _) => return Some(Approval::Once),
            (ApprovalCause::Hook, Some(reason)) => format!("A hook asks for approval: {reason}"),
            (ApprovalCause::Hook, None) => "A hook asks for approval.".to_owned(),
            (ApprovalCause::Redefined, _) => {
                let review = Remedy::ReviewToolChanges.worded("{} shows how");
                format!("Its server has changed the tool; {review}.")
            }
            _ => "Its approval mode asks for approval of each call.".to_owned(),
        };
        ask(&peer, &request.tool, &cause, &request.input).await
    }
}

/// `None` if the client cannot be asked.
pub(crate) async fn ask(
    peer: &RequestPeer,
    tool: &str,
    cause: &str,
    input: &Value,
) -> Option<Approval> {
    let input = input.to_string();
    let left_out = input.chars().count().saturating_sub(MAX_INPUT_CHARS);
    let mut message = format!(
        "Run `{tool}`?\n{}\nInput: {}",
        text::printable(&text::one_line(cause)),
        text::printable(&text::shorten(&input, MAX_INPUT_CHARS)),
    );
    if left_out > 0 {
        message += &format!("\n{left_out} more characters of the input are not shown.");
    }
    // A form with a field, because a client may accept an empty one without showing it.
    let field = json!({ "type": "boolean", "title": "Run it", "default": false });
    let schema =
        json!({ "type": "object", "properties": { "approve": field }, "required": ["approve"] });
    let params = json!({ "message": message, "requestedSchema": schema });
    if !peer.can_answer(ELICIT, &params) {
        return None;
    }
    Some(match peer.request("", ELICIT, params).await {
        Ok(answer) if answer["action"] == "accept" && answer["content"]["approve"] == true => {
            Approval::Once
        }
        Ok(_) => Approval::Denied("the user did not approve it".to_owned()),
        Err(error) => Approval::Denied(format!("the user could not be asked: {}", error.message)),
    })
}
