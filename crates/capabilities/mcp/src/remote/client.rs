//! An HTTP client that sends the stored login, and renews it when it is refused.

use std::collections::HashMap;
use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use http::{HeaderName, HeaderValue};
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpPostResponse, StreamableHttpResponseLimits,
};
use sse_stream::Sse;

use super::{HttpError, is_unauthorized, post};
use crate::MAX_MESSAGE_BYTES;
use crate::budget::MAX_VALUES;
use crate::oauth::Tokens;

type Headers = HashMap<HeaderName, HeaderValue>;

#[derive(Clone)]
pub(crate) struct Authorized {
    pub(crate) client: reqwest::Client,
    /// `None` if the declaration has credentials of its own.
    pub(crate) tokens: Option<Arc<Tokens>>,
}

impl Authorized {
    async fn post(
        &self,
        uri: Arc<str>,
        message: &ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let Some(id) = post::id_of_large_request(message) else {
            // A value takes at least two bytes, so these answers need no count.
            let mut limits = StreamableHttpResponseLimits::default();
            limits.max_json_response_size = 2 * MAX_VALUES;
            limits.max_sse_event_size = 2 * MAX_VALUES;
            let message = message.clone();
            return self
                .client
                .post_message_with_response_limits(uri, message, session, token, headers, limits)
                .await;
        };
        let mut request =
            self.client.post(&*uri).json(message).headers(headers.into_iter().collect());
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        if let Some(session) = &session {
            request = request.header(post::SESSION_HEADER, &**session);
        }
        post::send(request, id, session.is_some()).await
    }

    async fn with_token<T, Sending>(
        &self,
        send: impl Fn(Option<String>) -> Sending,
    ) -> Result<T, HttpError>
    where
        Sending: Future<Output = Result<T, HttpError>>,
    {
        let Some(tokens) = &self.tokens else { return send(None).await };
        let Some(token) = tokens.current().await else { return send(None).await };
        let refusal = match send(Some(token.clone())).await {
            Err(error) if is_unauthorized(&error) => error,
            answer => return answer,
        };
        match tokens.renew(token).await? {
            Some(renewed) => send(Some(renewed)).await,
            None => Err(refusal),
        }
    }
}

impl StreamableHttpClient for Authorized {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let posted = self.with_token(|token| {
            self.post(uri.clone(), &message, session.clone(), token, headers.clone())
        });
        let mut answer = posted.await?;
        if let StreamableHttpPostResponse::Json(ServerJsonRpcMessage::Error(refusal), _) =
            &mut answer
        {
            if session.is_some() && is_unknown_session(&refusal.error.message) {
                return Err(HttpError::SessionExpired);
            }
            // An error from in front of the server has no id, and the request would wait for ever.
            if let ClientJsonRpcMessage::Request(request) = &message {
                refusal.id = Some(request.id.clone());
            }
        }
        Ok(answer)
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.with_token(|token| {
            self.client.delete_session(uri.clone(), session.clone(), token, headers.clone())
        })
        .await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<BoxStream<'static, Result<Sse, SseError>>, HttpError> {
        let opened = self.with_token(|token| {
            let (uri, session, last_event, headers) =
                (uri.clone(), session.clone(), last_event.clone(), headers.clone());
            self.client.get_stream_with_max_sse_event_size(
                uri,
                session,
                last_event,
                token,
                headers,
                MAX_MESSAGE_BYTES,
            )
        });
        let events = opened.await?;
        Ok(events.try_filter(|event| std::future::ready(!post::is_too_dense(event))).boxed())
    }
}

/// The protocol says 404, but servers built from the SDKs' examples answer 400 with these words.
fn is_unknown_session(message: &str) -> bool {
    let message = message.to_ascii_lowercase();
    message.starts_with("bad request") && message.contains("session")
}
