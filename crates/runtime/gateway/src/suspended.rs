//! Requests that wait for the answers of a client that cannot be sent requests.
//!
//! Such a client gets `input_required` and repeats its request with the answers. The first request
//! then goes on, so no hook runs twice, and an approval holds for the very input that was shown.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::ErrorData;
use serde_json::{Map, Value, json};
use tokio_util::task::AbortOnDropHandle;

use crate::exchange::{Exchange, subject_of};
use crate::message::RawRequest;
use crate::request::Reply;
use crate::token::random_hex;

/// Tells our `requestState` from a server's own.
const STATE_PREFIX: &str = "plugwright:";
const MAX_SUSPENDED: usize = 1024;
/// Other clients may have to wait for a server while its question is open.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(15 * 60);

/// By their `requestState`, which nobody but the client that was asked can know.
#[derive(Default)]
pub(crate) struct SuspendedExchanges(Arc<Mutex<HashMap<String, Suspended>>>);

struct Suspended {
    exchange: Exchange,
    _expiry: AbortOnDropHandle<()>,
}

impl SuspendedExchanges {
    /// Keeps the exchange, and returns the result that puts its questions.
    pub(crate) fn suspend(&self, exchange: Exchange) -> Reply {
        let random =
            random_hex().map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        let state = format!("{STATE_PREFIX}{random}");
        let questions = Map::from_iter(exchange.open_questions.iter().map(|(key, question)| {
            (key.clone(), json!({ "method": question.method, "params": question.params }))
        }));
        let mut all = self.0.lock();
        if all.len() >= MAX_SUSPENDED {
            let reason = format!("{MAX_SUSPENDED} requests are waiting for input already");
            return Err(ErrorData::internal_error(reason, None));
        }
        let expiry = tokio::spawn(expire(Arc::downgrade(&self.0), state.clone()));
        all.insert(state.clone(), Suspended { exchange, _expiry: AbortOnDropHandle::new(expiry) });
        Ok(
            json!({ "resultType": "input_required", "inputRequests": questions, "requestState": state }),
        )
    }

    /// The exchange that this request continues, with its answers delivered.
    pub(crate) fn resume(&self, request: &RawRequest) -> Result<Option<Exchange>, ErrorData> {
        let state = request.params["requestState"].as_str().unwrap_or_default();
        if !state.starts_with(STATE_PREFIX) {
            return Ok(None);
        }
        let suspended = self.0.lock().remove(state);
        let exchange = suspended.map(|suspended| suspended.exchange);
        let Some(mut exchange) =
            exchange.filter(|exchange| exchange.subject == subject_of(request))
        else {
            let reason =
                "this `requestState` is unknown or has expired; send the request without it";
            return Err(ErrorData::invalid_params(reason, None));
        };
        for (key, question) in std::mem::take(&mut exchange.open_questions) {
            match &request.params["inputResponses"][&key] {
                answer @ Value::Object(_) => _ = question.answer.send(Ok(answer.clone())),
                _ => exchange.open_questions.push((key, question)),
            }
        }
        Ok(Some(exchange))
    }

    /// An exchange holds its session, which holds this table, so someone must empty it at the end.
    pub(crate) fn cancel_on_drop(&self) -> CancelOnDrop<'_> {
        CancelOnDrop(self)
    }
}

pub(crate) struct CancelOnDrop<'a>(&'a SuspendedExchanges);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        let all = std::mem::take(&mut *self.0.0.lock());
        drop(all);
    }
}

async fn expire(all: std::sync::Weak<Mutex<HashMap<String, Suspended>>>, state: String) {
    tokio::time::sleep(ANSWER_TIMEOUT).await;
    if let Some(all) = all.upgrade() {
        let expired = all.lock().remove(&state);
        drop(expired);
    }
}
